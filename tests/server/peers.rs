//! Against running builds of RedisBloom and redis-cell. `make test` runs these where `REDISBLOOM_SO`
//! and `REDIS_CELL_SO` name them.

use crate::support::{Client, Server, Setup, command, items, named_library, render};
use fastrand::Rng;
use redis::{Cmd, Value};

/// The server does not always compress the same bytes in the same way.
const UNCOMPRESSED: &str = "CONFIG SET rdbcompression no";

fn with_peer(setup: Setup, variable: &str) -> Setup {
    setup.module(&named_library(variable).expect(variable), "")
}

fn redisbloom() -> Setup {
    with_peer(Setup::without_modules(), "REDISBLOOM_SO")
}

fn bloom_command(random: &mut Rng) -> Cmd {
    let key = format!("k{}", random.u8(..20));
    let (error, capacity) =
        (random.choice(["0.01", "0.5", "1e-07", "1.0E-4"]).unwrap(), random.choice([1, 10, 100, 3000]).unwrap());
    let option = random.choice(["", "", "NONSCALING", "EXPANSION 0", "EXPANSION 1", "EXPANSION 3"]).unwrap();
    let (words, most) = match random.u8(..100) {
        0..2 => (format!("DEL {key}"), 0),
        2..10 => (format!("BF.RESERVE {key} {error} {capacity} {option}"), 0),
        10..22 => (format!("BF.INSERT {key} {option} ERROR {error} CAPACITY {capacity} ITEMS"), 20),
        22..26 => (format!("BF.INSERT {key} NOCREATE ITEMS"), 20),
        26..36 => (format!("BF.ADD {key}"), 1),
        36..50 => (format!("BF.MADD {key}"), 20),
        50..60 => (format!("BF.EXISTS {key}"), 1),
        60..80 => (format!("BF.MEXISTS {key}"), 60),
        80..84 => (format!("BF.CARD {key}"), 0),
        84..88 => (format!("BF.DEBUG {key}"), 0),
        88..92 => {
            (format!("BF.INFO {key} {}", random.choice(["CAPACITY", "FILTERS", "ITEMS", "EXPANSION"]).unwrap()), 0)
        }
        92..96 => (format!("BF.SCANDUMP {key} {}", random.choice([0, 1, 9, 145, 5000]).unwrap()), 0),
        _ => (format!("DUMP {key}"), 0),
    };
    with_items(&words, most, 5000, random)
}

/// `words`, then up to `most` items, of some lengths and `kinds` contents.
fn with_items(words: &str, most: usize, kinds: u16, random: &mut Rng) -> Cmd {
    let item = |random: &mut Rng| random.u16(..kinds).to_le_bytes().repeat(random.usize(..9));
    let items: Vec<Vec<u8>> = (0..random.usize(most.min(1)..=most)).map(|_| item(random)).collect();
    command(words).arg(items).clone()
}

fn cuckoo_command(random: &mut Rng) -> Cmd {
    let (key, capacity) = (format!("k{}", random.u8(20..40)), random.choice([10, 64, 100, 3000]).unwrap());
    let tuning = ["", "", "BUCKETSIZE 1", "BUCKETSIZE 5 MAXITERATIONS 3", "EXPANSION 0", "EXPANSION 0 BUCKETSIZE 3"];
    let (tuning, add) = (random.choice(tuning).unwrap(), random.choice(["ADD", "ADDNX"]).unwrap());
    let insert = random.choice(["INSERT", "INSERTNX"]).unwrap();
    let (words, most) = match random.u16(..1000) {
        0..2 => (format!("DEL {key}"), 0),
        2..200 => (format!("CF.RESERVE {key} {capacity} {tuning}"), 0),
        200..205 => (format!("CF.RESERVE {key} 3000 EXPANSION 2 BUCKETSIZE 20"), 0),
        205..210 => (format!("CF.{insert} {key} CAPACITY {capacity} ITEMS"), 20),
        210..240 => (format!("CF.{insert} {key} NOCREATE ITEMS"), 20),
        240..280 => (format!("CF.{add} {key}"), 1),
        280..700 => (format!("CF.DEL {key}"), 1),
        700..800 => (format!("CF.{} {key}", random.choice(["EXISTS", "COUNT"]).unwrap()), 1),
        800..880 => (format!("CF.MEXISTS {key}"), 60),
        880..900 => (format!("CF.COMPACT {key}"), 0),
        900..940 => (format!("CF.DEBUG {key}"), 0),
        _ => (format!("DUMP {key}"), 0),
    };
    with_items(&words, most, 60, random)
}

fn filter_command(random: &mut Rng) -> Cmd {
    if random.bool() { bloom_command(random) } else { cuckoo_command(random) }
}

fn run_bloom(client: &mut Client, seed: u64) {
    let mut random = Rng::with_seed(seed);
    (0..4000).for_each(|_| _ = client.call(&filter_command(&mut random)));
}

/// RedisBloom has no digest, so its filters are compared by their bytes.
fn payloads(server: &Server) -> Vec<Option<Vec<u8>>> {
    let mut client = server.client();
    client.setup(UNCOMPRESSED);
    let all: Vec<Option<Vec<u8>>> = (0..40).map(|key| client.get(&format!("DUMP k{key}"))).collect();
    assert!(all.iter().flatten().count() > 10);
    all
}

#[test]
#[ignore = "needs the peers"]
fn a_seeded_run_agrees_with_redisbloom() {
    for protocol in [2, 3] {
        let servers = [Setup::without_modules().sluice("bf-layout classic").start(), redisbloom().start()];
        let [mut ours, mut theirs] = servers.each_ref().map(|server| server.client_speaking(protocol));
        ours.setup(UNCOMPRESSED);
        theirs.setup(UNCOMPRESSED);
        let mut random = Rng::with_seed(protocol.into());
        for _ in 0..100_000 {
            let command = filter_command(&mut random);
            assert_eq!(ours.call(&command), theirs.call(&command), "{}", command.get_packed_command().escape_ascii());
        }
    }
}

#[test]
#[ignore = "needs the peers"]
fn dumps_cross_both_ways_and_go_on_growing_alike() {
    let servers = [Server::start(), redisbloom().start()];
    let [mut ours, mut theirs] = servers.each_ref().map(Server::client);
    theirs.get_with::<Value>("BF.INSERT large CAPACITY 20000000 ITEMS", items("n", 0..1000));
    let chunks = theirs.scan_dump("BF", "large");
    ours.load_chunks("BF", "large", &chunks);
    assert!(ours.scan_dump("BF", "large") == chunks);
    theirs.load_chunks("BF", "back", &ours.scan_dump("BF", "large"));
    assert_eq!(theirs.hits("back", &items("n", 0..1000)), 1000);

    theirs.setup("CF.RESERVE deleting 20000000 EXPANSION 2\nCF.INSERT deleting ITEMS a a a a a b\nCF.DEL deleting b\nCF.ADD deleting a");
    let chunks = theirs.scan_dump("CF", "deleting");
    ours.load_chunks("CF", "deleting", &chunks);
    assert!(chunks.len() > 3 && ours.scan_dump("CF", "deleting") == chunks);

    // Without option 1, as before 2019, new layers are rounded up to a power of two.
    theirs.setup("BF.RESERVE small 0.01 10");
    let mut chunks = theirs.scan_dump("BF", "small");
    chunks[0].1[12] &= !1;
    let [a, b] = [&mut ours, &mut theirs].map(|client| {
        client.load_chunks("BF", "rounded", &chunks);
        (client.run_with("BF.MADD rounded", items("n", 0..5000)), client.scan_dump("BF", "rounded"))
    });
    assert!(a == b);
}

#[test]
#[ignore = "needs the peers"]
fn restarting_with_the_other_module_loses_nothing() {
    for (config, rewrite) in [
        ("", false),
        ("appendonly yes", false),
        ("appendonly yes", true),
        ("appendonly yes\naof-use-rdb-preamble no", true),
    ] {
        let theirs = redisbloom().config(config).start();
        run_bloom(&mut theirs.client(), 7);
        if rewrite {
            theirs.client().rewrite_aof();
            run_bloom(&mut theirs.client(), 8);
        }
        let before = payloads(&theirs);
        let ours = theirs.save_and_stop().unload_modules().sluice("bf-layout classic").start();
        assert!(payloads(&ours) == before, "{config}");

        // The way back: the AOF is rewritten first, since RedisBloom does not know BF.SYNC.
        run_bloom(&mut ours.client(), 9);
        if !config.is_empty() {
            ours.client().rewrite_aof();
        }
        let before = payloads(&ours);
        let theirs = with_peer(ours.save_and_stop().unload_modules(), "REDISBLOOM_SO").start();
        assert!(payloads(&theirs) == before, "{config}");
    }
}

#[test]
#[ignore = "needs the peers"]
fn we_follow_a_primary_that_runs_both() {
    let theirs = with_peer(redisbloom(), "REDIS_CELL_SO").start();
    let mut client = theirs.client();
    run_bloom(&mut client, 10);
    client.setup("CL.THROTTLE limit 9 1 3600 3");
    let ours = theirs.replica(Setup::new());
    run_bloom(&mut client, 11);
    client.setup("CL.THROTTLE limit 9 1 3600 2");
    theirs.sync(&ours);
    assert!(payloads(&ours) == payloads(&theirs));
    assert!(ours.client().run("CL.PEEK limit 9 1 3600 0").starts_with("0 10 5 "));
}

#[test]
#[ignore = "needs the peers"]
fn beside_redisbloom_the_load_fails_with_both_ways_out() {
    let log = redisbloom().sluice("").try_start().err().unwrap();
    let ours: Vec<_> = log.lines().filter(|line| line.contains("<sluice>")).collect();
    assert!(ours.len() == 1 && ["RedisBloom", "remove", "bloom no"].iter().all(|part| ours[0].contains(part)), "{log}");
    redisbloom().sluice("bloom no").start().client().setup("BF.ADD f a\nCF.ADD c a\nCL.THROTTLE g 1 1 1\nPF.ADD h a");
}

#[test]
#[ignore = "needs the peers"]
fn a_seeded_run_agrees_with_redis_cell_and_takes_over_its_keys() {
    let (ours, theirs) = (Server::start(), with_peer(Setup::without_modules(), "REDIS_CELL_SO").start());
    let mut random = Rng::with_seed(12);
    let mut compare = |a: &Server, b: &Server| {
        let (mut a, mut b) = (a.client(), b.client());
        for _ in 0..10_000 {
            // Each key keeps one quota, slow enough that no request comes back during the run.
            let key = random.u32(..1500);
            let words =
                format!("CL.THROTTLE k{key} {} {} {} {}", key % 31, 1 + key % 7, 3600 * (1 + key % 5), random.u8(..8));
            let (found, expected): ([i64; 5], [i64; 5]) = (a.get(&words), b.get(&words));
            let agree = found[..3] == expected[..3] && (3..5).all(|time| found[time].abs_diff(expected[time]) <= 1);
            assert!(agree, "{words}: {found:?} {expected:?}");
        }
    };
    compare(&ours, &theirs);
    let switched = theirs.save_and_stop().unload_modules().sluice("").start();
    assert_eq!(render(&switched.client().call(&command("TYPE k30"))), "string");
    compare(&switched, &ours);
}
