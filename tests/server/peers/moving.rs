//! Data moves between RedisBloom and sluice, both ways.

use super::streams::{EXACT_KEYS, exact_command};
use super::{UNCOMPRESSED, redisbloom, with_peer};
use crate::support::{Client, Server, Setup, Zipf, items, profile, skip};
use fastrand::Rng;
use redis::Value;

/// Writes to keys of all five types. The top-k and the digest are small enough to be exact.
fn write(client: &mut Client, seed: u64) {
    let mut random = Rng::with_seed(seed);
    (0..6000).for_each(|_| _ = client.call(&exact_command(&mut random)));
    client.run("TOPK.RESERVE top 5 1000 4 0.9");
    client.run("TDIGEST.CREATE digest");
    client.get_with::<Value>("TOPK.ADD top", Zipf::new(5, 2.0, seed).items(1000));
    client.setup(&format!("TDIGEST.ADD digest {seed} 1.5 -3"));
}

/// RedisBloom has no digest, so keys are compared by their bytes, or else by their answers.
fn contents(server: &Server) -> Vec<String> {
    let mut client = server.client();
    client.setup(UNCOMPRESSED);
    let questions = ["TOPK.LIST top WITHCOUNT", "TOPK.INFO top", "TDIGEST.BYRANK digest 0 2 4 5 9"].map(String::from);
    let all: Vec<_> =
        (0..EXACT_KEYS).map(|key| format!("DUMP k{key}")).chain(questions).map(|words| client.run(&words)).collect();
    assert!(all.iter().filter(|reply| *reply != "nil").count() > 30);
    all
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
        // RedisBloom logs the adds that it refused, and complains of them as it replays.
        let theirs = redisbloom().config(config).tolerating("CRITICAL").start();
        write(&mut theirs.client(), 7);
        if rewrite {
            theirs.client().rewrite_aof();
            write(&mut theirs.client(), 8);
        }
        let before = contents(&theirs);
        let ours = theirs.save_and_stop().unload_modules().sluice("bf-layout classic").start();
        assert!(contents(&ours) == before, "{config}");

        write(&mut ours.client(), 9);
        if rewrite {
            ours.client().rewrite_aof();
        }
        let before = contents(&ours);
        let theirs = with_peer(ours.save_and_stop().unload_modules(), "REDISBLOOM_SO").start();
        assert!(contents(&theirs) == before, "{config}");
    }
}

#[test]
#[ignore = "needs the peers"]
fn we_follow_a_primary_that_runs_both() {
    let theirs = with_peer(redisbloom(), "REDIS_CELL_SO").start();
    let mut client = theirs.client();
    write(&mut client, 10);
    client.setup("CL.THROTTLE limit 9 1 3600 3");
    let ours = theirs.replica(Setup::new());
    write(&mut client, 11);
    client.setup("CL.THROTTLE limit 9 1 3600 2");
    theirs.sync(&ours);
    assert!(contents(&ours) == contents(&theirs));
    assert!(ours.client().run("CL.PEEK limit 9 1 3600 0").starts_with("0 10 5 "));
}

#[test]
#[ignore = "needs the peers"]
fn beside_redisbloom_the_load_fails_with_both_ways_out() {
    let log = redisbloom().sluice("").try_start().err().unwrap();
    let ours: Vec<_> = log.lines().filter(|line| line.contains("<sluice>")).collect();
    assert!(ours.len() == 1 && ["RedisBloom", "remove", "bloom no"].iter().all(|part| ours[0].contains(part)), "{log}");
    redisbloom()
        .sluice("bloom no")
        .start()
        .client()
        .setup("BF.ADD f a\nCF.ADD c a\nTDIGEST.CREATE t\nCL.THROTTLE g 1 1 1\nPF.ADD h a");
}

#[test]
#[ignore = "needs the peers"]
fn redisbloom_follows_us() {
    let ours = Setup::without_modules().sluice("bf-layout classic").start();
    let mut client = ours.client();
    write(&mut client, 12);
    let theirs = ours.replica(redisbloom());
    write(&mut client, 13);
    // Calls that RedisBloom lacks, on its own types.
    client.setup("DEL k0 k1 k20 k40\nBF.BULKADD k0 EX 1000 WIDTH 1 abc\nBF.BULKADD k0 WIDTH 1 de\nBF.MERGE k1 k0");
    client
        .setup("CF.BULKADD k20 EX 1000 WIDTH 1 abcd\nCF.BULKADD k20 WIDTH 1 ef\nCMS.INITBYPROB k40 0.01 0.01 EX 1000");
    client.run("CMS.INCRBY k40 a 4294967290 a 10 b 1");
    if !profile::is_production() {
        client.setup("CF.MDEL k20 a z b\nCF.BULKDEL k20 WIDTH 1 cz");
    }
    client.setup("TOPK.RESERVE shaped 100\nTDIGEST.CREATE brief EX 1000");
    ours.sync(&theirs);
    assert!(contents(&ours) == contents(&theirs));
    assert_eq!(theirs.client().run("TOPK.INFO shaped"), client.run("TOPK.INFO shaped"));
    assert!(["k0", "k20", "k40", "brief"].iter().all(|key| theirs.client().get_with::<i64>("TTL", key) > 0));
}

#[test]
#[ignore = "needs the peers"]
fn large_digests_and_top_ks_cross_both_ways() {
    let servers = [Server::start(), redisbloom().start()];
    let mut clients = servers.each_ref().map(Server::client);
    clients[0].setup("TDIGEST.CREATE digest\nTOPK.RESERVE top 20");
    let mut pages = Zipf::new(1000, 1.2, 1);
    for round in 0..6 {
        let (from, to) = (round % 2, 1 - round % 2);
        clients[from]
            .get_with::<Value>("TDIGEST.ADD digest", (0..10_007).map(|step| step * 7919 % 10_007).collect::<Vec<_>>());
        clients[from].get_with::<Value>("TDIGEST.ADD digest", (0..100).map(|step| step * 100).collect::<Vec<_>>());
        clients[from].get_with::<Value>("TOPK.ADD top", pages.items(20_000));
        for key in ["digest", "top"] {
            let payload: Vec<u8> = clients[from].get_with("DUMP", key);
            clients[to].get_with::<()>("RESTORE", (key, 0, payload, "REPLACE"));
        }
        let [median, tail]: [f64; 2] = clients[to].get("TDIGEST.QUANTILE digest 0.5 0.99");
        assert!((median - 5000.0).abs() < 500.0 && (tail - 9900.0).abs() < 20.0, "{median} {tail}");
        assert!(clients[to].run("TOPK.LIST top").starts_with("/page/0 /page/1 /page/2 "));
        clients[to].check("TOPK.QUERY top /page/9 /page/500", "1 0");
    }
}

#[test]
#[ignore = "needs the peers"]
fn a_server_with_all_of_redisblooms_settings_starts_unchanged() {
    if !Server::at_least(8, 0) {
        return skip("RedisBloom has no settings or ACL categories on this server");
    }
    let setup = redisbloom().config("appendonly yes\ncf-bucket-size 4\nbf-error-rate 0.001\nbf-expansion-factor 2");
    let theirs = setup.config("user sketches on nopass ~* +@cms +@topk +@tdigest +@cuckoo +@bloom").start();
    theirs.client().setup("CONFIG SET cf-max-expansions 64 cf-initial-size 2000 cf-max-iterations 9 cf-expansion-factor 2 bf-initial-size 50\nCONFIG REWRITE");
    write(&mut theirs.client(), 14);
    let (before, setup) = (contents(&theirs), theirs.stop());
    let file = std::fs::read_to_string(setup.path("redis.conf")).unwrap();
    let ours = format!("loadmodule {} name bf", crate::support::sluice_library().display());
    let lines: Vec<_> = file.lines().map(|line| if line.starts_with("loadmodule") { &ours } else { line }).collect();
    std::fs::write(setup.path("redis.conf"), lines.join("\n")).unwrap();

    let ours = setup.launch().unwrap();
    assert!(contents(&ours) == before);
    let mut client = ours.client();
    assert!(client.run("MODULE LIST").contains("name bf ver 81200"));
    client.check("CONFIG GET cf-max-expansions", "cf-max-expansions 64");
    client.setup("AUTH sketches x\nCF.ADD new a\nTOPK.ADD top a\nTDIGEST.MIN digest");
    assert!(client.run("CF.DEBUG new").starts_with("bktsize:4 "));
}
