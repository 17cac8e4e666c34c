//! Damaged payloads and nonsensical arguments, sent to a live server.

use crate::support::{Client, Server, Setup, command, items, render};
use crate::workload::Workload;
use fastrand::Rng;
use redis::Value;
use std::time::{Duration, Instant};

fn guarded() -> Server {
    let server = Setup::new().config("maxmemory 100mb\nmaxmemory-policy noeviction").start();
    server.client().setup("DEBUG SET-SKIP-CHECKSUM-VALIDATION 1");
    server
}

/// The bytes cut at each length, then with each byte damaged in a few ways.
fn damaged(bytes: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let cuts = (0..bytes.len()).map(|len| bytes[..len].to_vec());
    let changes = (0..bytes.len()).flat_map(move |at| {
        [0, 0xff, bytes[at] ^ 1, bytes[at] ^ 0x40].map(|byte| [&bytes[..at], &[byte], &bytes[at + 1..]].concat())
    });
    cuts.chain(changes)
}

/// Uses whatever `k` now holds in every way.
fn exercise(client: &mut Client) {
    let calls = "BF.MADD k a b c d e f\nBF.MEXISTS k a z\nBF.STATS k\nBF.DEBUG k\nBF.MERGE copy k\nPF.ADD k a\nPF.COUNT k k\nPF.EXPORT k\n\
                 CL.THROTTLE k 5 1 60\nCL.REFUND k 1\nCL.WINDOW k 5 60\nDEL k copy";
    calls.lines().for_each(|call| _ = client.run(call));
}

#[test]
fn damaged_restore_payloads_do_no_harm() {
    let server = guarded();
    let mut client = server.client();
    // A damaged length of a compressed string is the server's to check, and Redis 6.2 does not.
    client.setup("CONFIG SET rdbcompression no");
    for write in [
        "BF.INSERT k CAPACITY 2 ITEMS a b c",
        "BF.INSERT k CAPACITY 2 WINDOW 999 ITEMS a b c",
        "BF.INSERT k CAPACITY 2 LAYOUT CLASSIC ITEMS a b c",
        "CL.THROTTLE k 5 1 999",
        "CL.WINDOW k 5 999",
        "PF.ADD k a b c",
        "PF.INSERT k PRECISION 4 ITEMS a b c d e f",
    ] {
        client.setup(write);
        let payload: Vec<u8> = client.get("DUMP k");
        client.setup("DEL k");
        let (head, rest) = payload.split_at(10);
        let (value, footer) = rest.split_at(rest.len() - 10);
        for damaged in damaged(value) {
            let reply = client.run_with("RESTORE k 0", [head, &damaged, footer].concat());
            // The server lets a loader read on into the footer.
            assert!(damaged.len() + footer.len() >= value.len() || reply != "OK", "{write}: a cut payload loaded");
            if reply == "OK" {
                exercise(&mut client);
            }
        }
    }
}

/// The commands of an AOF, as their words.
fn commands_of(mut aof: &[u8]) -> Vec<Vec<Vec<u8>>> {
    let mut parser = redis::Parser::new();
    std::iter::from_fn(|| redis::from_redis_value(parser.parse_value(&mut aof).ok()?).ok()).collect()
}

fn replication_commands() -> Vec<Vec<Vec<u8>>> {
    let aofs = [&include_bytes!("../fixtures/sluice-1.aof")[..], include_bytes!("../fixtures/sluice-1-rewritten.aof")];
    let all = aofs.into_iter().flat_map(commands_of);
    all.filter(|words| words[0].ends_with(b".sync") || words[0].eq_ignore_ascii_case(b"bf.loadchunk")).collect()
}

#[test]
fn damaged_replication_commands_do_no_harm() {
    let server = guarded();
    let mut client = server.client();
    let commands = replication_commands();
    assert!(commands.len() > 20);
    for mut words in commands {
        let (record, key) = if words[0].ends_with(b".sync") { (1, 2) } else { (3, 1) };
        let (original, name) = (words[record].clone(), String::from_utf8(words[key].clone()).unwrap());
        let intact = command("").arg(&words).clone();
        words[key] = b"k".into();
        for damaged in damaged(&original).step_by(1 + original.len() / 100) {
            // The key is as the commands before have left it.
            client.setup(&format!("COPY {name} k REPLACE"));
            words[record] = damaged;
            if client.run_with("", &words) == "OK" {
                exercise(&mut client);
            }
        }
        client.call(&intact);
    }
}

#[test]
fn damaged_hyperloglog_strings_do_no_harm() {
    let server = guarded();
    let mut client = server.client();
    client.get_with::<Value>("PFADD k", items("n", 0..20));
    for damaged in damaged(&client.get::<Vec<u8>>("GET k")) {
        client.get_with::<()>("SET k", damaged);
        exercise(&mut client);
    }
}

const ODD_WORDS: &str = "0 1 -1 2 0.5 1e-15 1e-400 1e308 nan inf -0 +1 0x10 4 18 32768 4294967296 3155760000 1e9 1e18 0.000000001 \
    9223372036854775806 9223372036854775807 9223372036854775808 18446744073709551615 ITEMS CAPACITY ERROR EXPANSION NONSCALING \
    NOCREATE WINDOW EX LAYOUT CLASSIC BLOCKED WIDTH LINES REPLYMS PRECISION SIZE {t}f0 {t}g0 {t}w0 {t}h0 {t}m0 %s%n";

fn mutate(words: &mut Vec<Vec<u8>>, random: &mut Rng) {
    let odd: Vec<&str> = ODD_WORDS.split(' ').collect();
    let at = random.usize(1..=words.len().min(14));
    let word = match random.u8(..8) {
        0 => (0..random.usize(..5)).map(|_| random.u8(..)).collect(),
        _ => random.choice(odd).unwrap().into(),
    };
    match random.u8(..8) {
        _ if at == words.len() => words.push(word),
        0 => words.insert(at, word),
        1 => drop(words.remove(at)),
        2 => words.truncate(at),
        3 if !words[at].is_empty() => *random.choice(&mut words[at]).unwrap() = random.u8(..),
        _ => words[at] = word,
    }
}

/// `FUZZ_SECONDS` keeps it going with further seeds.
#[test]
fn mutated_commands_do_no_harm_and_replicate() {
    let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let (server, records) = (guarded(), replication_commands());
    let (replica, mut client) = (server.replica(Setup::new()), server.client());
    for seed in (0..).take_while(|&seed| seed < 3 || Instant::now() < deadline) {
        let mut workload = Workload::new(seed);
        for _ in 0..5000 {
            let mut words =
                if workload.0.u8(..8) == 0 { workload.0.choice(&records).unwrap().clone() } else { workload.words() };
            if words[0].contains(&b'.') {
                (0..workload.0.u8(..3)).for_each(|_| mutate(&mut words, &mut workload.0));
            }
            if let error @ Value::ServerError(_) = client.call(command("").arg(&words)) {
                let text = render(&error);
                let has_code = ["ERR ", "WRONGTYPE ", "OOM ", "INVALIDOBJ "].iter().any(|code| text.starts_with(code));
                assert!(has_code && text.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "seed {seed}: {text}");
            }
        }
        server.sync(&replica);
        // Limiters may expire between the two readings.
        for key in client.get::<Vec<Vec<u8>>>("KEYS *") {
            let [ours, copy] = [&server, &replica].map(|server| server.client().run_with("DEBUG DIGEST-VALUE", &key));
            assert!(ours == copy || client.run_with("EXISTS", &key) == "0", "seed {seed}: {}", key.escape_ascii());
        }
        client.setup("FLUSHALL");
    }
}
