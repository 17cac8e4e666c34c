//! The memory rule, accounting and leaks.

use crate::families::module_kinds;
use crate::support::{Client, Server, Setup, command, items, skip, wait_until};
use crate::workload::Workload;
use redis::Value;

fn start() -> (Server, Client) {
    // An AOF's buffer would come and go beside the data.
    crate::start_with(Setup::new().without_maxmemory().without_aof())
}

/// Runs `template` with `%` replaced by each number, pipelined.
pub fn repeat(client: &mut Client, template: &str, numbers: std::ops::Range<u32>) {
    for start in numbers.clone().step_by(200) {
        let mut pipeline = redis::pipe();
        for number in start..numbers.end.min(start + 200) {
            template
                .lines()
                .for_each(|line| _ = pipeline.add_command(command(&line.replace('%', &number.to_string()))));
        }
        pipeline.exec(&mut client.0).unwrap();
    }
}

#[test]
fn a_filter_larger_than_the_limit_is_refused_on_every_path() {
    let (_server, mut client) = start();
    client.setup("BF.INSERT big CAPACITY 2e7 ITEMS a\nBF.INSERT classic CAPACITY 2e7 LAYOUT CLASSIC ITEMS a");
    let header = client.get::<(u64, Vec<u8>)>("BF.SCANDUMP big 0").1;
    let payloads: [Vec<u8>; 2] = ["big", "classic"].map(|key| client.get(&format!("DUMP {key}")));
    client.refuses("BF.RESERVE k 0.01 1e12", " has ");
    client.setup("FLUSHALL SYNC\nSET bystander 1\nCONFIG SET maxmemory 20mb");
    for policy in ["noeviction", "allkeys-lru"] {
        client.setup(&format!("CONFIG SET maxmemory-policy {policy}"));
        client.refuses("BF.RESERVE k 0.01 100000000", "OOM the value needs 13");
        client.refuses("BF.RESERVE k 0.01 10000000 WINDOW 60", "OOM");
        for call in [
            "CF.RESERVE k 1e8",
            "CF.RESERVE k 1e8 LAYOUT CLASSIC",
            "CMS.INITBYDIM k 1000000 9",
            "TOPK.RESERVE k 1000000 1 1 1",
        ] {
            client.refuses(call, "OOM");
        }
        client.refuses_with("BF.LOADCHUNK k 1", &header, "OOM");
        payloads.iter().for_each(|payload| client.refuses_with("RESTORE k 0", payload, "Bad data format"));

        let all = items("n", 0..2000);
        assert!(
            client
                .run_with("BF.INSERT grows CAPACITY 1000 EXPANSION 32768 LAYOUT CLASSIC ITEMS", &all)
                .contains(" OOM ")
        );
        client.refuses("BF.ADD grows one-more", "OOM");
        assert_eq!(client.hits("grows", &all[..1000]), 1000);
    }
    client.check("GET bystander", "1");
}

#[test]
fn under_noeviction_a_large_allocation_may_not_cross_the_limit() {
    let (_server, mut client) = start();
    client.setup("CONFIG SET maxmemory 20mb\nBF.INSERT first CAPACITY 9e6 ITEMS a");
    client.refuses("BF.RESERVE second 0.01 9e6", "more bytes");
    client.refuses("BF.MERGE second first", "more bytes");
    client.refuses("COPY first second", "failed to copy");
    client.check("BF.RESERVE small 0.01 1000", "OK");
}

#[test]
fn over_maxmemory_existing_limits_keep_working() {
    let (_server, mut client) = start();
    client.setup("CL.THROTTLE g 9 1 3600\nCL.WINDOW w 1 3600\nCL.ACQUIRE l 9 3600 a\nSETRANGE ballast 5000000 x");
    client.setup("CL.WINDOW roomy 9 3600\nCONFIG SET maxmemory 2mb");
    crate::sleep_ms(2);
    for (call, start_of_reply) in [
        ("CL.THROTTLE g 9 1 3600", "0 10 8 "),
        ("CL.REFUND g 1", "1"),
        ("CL.THROTTLE new 0 1 60 2", "1 1 1 -1 0"),
        ("CL.WINDOW w 1 3600", "1 1 0 "),
        ("CL.WINDOW roomy 9 3600", "0 9 7 "),
        ("CL.ACQUIRE l 9 3600 a", "0 9 8 "),
    ] {
        assert!(client.run(call).starts_with(start_of_reply), "{call}");
    }
    for needs_memory in [
        "CL.THROTTLE new 1 1 60",
        "CL.WINDOW new 1 60",
        "CL.FIXED new 1 60",
        "CL.LOCK new 60",
        "CL.ACQUIRE l 9 3600 b",
        "CL.MTHROTTLE 2 g new 9 1 3600 1 1 1 1 1",
    ] {
        client.refuses(needs_memory, "OOM");
    }
}

#[test]
fn memory_usage_and_info_match_what_the_server_accounts() {
    let (_server, mut client) = start();
    let many = items("n", 0..900).join(" ");
    for (field, template) in [
        ("filter", "BF.RESERVE k% 0.01 300000".to_owned()),
        ("filter", format!("BF.MADD k% {many}")),
        ("filter", "BF.RESERVE k% 0.001 50000 WINDOW 60".into()),
        ("classic_filter", format!("BF.INSERT k% LAYOUT CLASSIC ITEMS {many}")),
        ("cuckoo", format!("CF.INSERT k% ITEMS {many} {many}")),
        ("classic_cuckoo", format!("CF.INSERT k% LAYOUT CLASSIC ITEMS {many}")),
        ("countmin", "CMS.INITBYDIM k% 200 5".into()),
        ("topk", format!("TOPK.RESERVE k% 50\nTOPK.ADD k% {many}")),
        ("tdigest", format!("TDIGEST.CREATE k%\nTDIGEST.ADD k% {}", many.replace("n-", ""))),
        ("windowed_topk", format!("TOPK.INSERT k% WINDOW 3155760000 ITEMS {many}")),
        ("hyperloglog", format!("PF.ADD k% {many}")),
        ("hyperloglog", format!("PF.INSERT k% PRECISION 12 ITEMS {many}")),
    ] {
        // The first round lets the client's buffers reach their size.
        repeat(&mut client, &template, 0..200);
        client.setup("FLUSHALL SYNC");
        let before = client.info("used_memory");
        repeat(&mut client, &template, 0..2000);
        let accounted = (client.info("used_memory") - before) as f64 / 2000.0;
        let (usage, bytes) =
            (client.get::<f64>("MEMORY USAGE k7"), client.info(&format!("sluice_{field}_bytes")) as f64 / 2000.0);
        assert!((usage / accounted - 1.0).abs() < 0.05, "{field}: {usage} of {accounted}");
        assert!((0.0..100.0).contains(&(usage - bytes)), "{field}: {bytes} of {usage}");
        assert_eq!(client.info(&format!("sluice_{field}_keys")), 2000);
        client.setup("FLUSHALL SYNC");
    }
}

#[test]
fn a_million_creations_and_deletions_leak_nothing() {
    let (_server, mut client) = start();
    let cycle: String = module_kinds().map(|kind| kind.small.replace("%k", "k") + "\nDEL k\n").collect();
    let cycles = 1_000_000 / module_kinds().count() as u32;
    let mut settle = |cycles, seed| {
        repeat(&mut client, &cycle, 0..cycles);
        Workload::new(seed).run(&mut client, 3000);
        repeat(&mut client, "CONFIG GET *bf-error-rate", 0..cycles / 20);
        client.setup("FLUSHALL SYNC\nSLOWLOG RESET\nCONFIG RESETSTAT");
        client.info("used_memory") - client.info("mem_clients_normal")
    };
    let (before, after) = (settle(1000, 1), settle(cycles, 2));
    assert!(after - before < 150_000, "{before} became {after}");
    for field in module_kinds().map(|kind| kind.label) {
        assert_eq!(
            [client.info(&format!("sluice_{field}_keys")), client.info(&format!("sluice_{field}_bytes"))],
            [0, 0]
        );
    }
}

#[test]
fn large_values_are_freed_off_the_main_thread() {
    let (_server, mut client) = start();
    client.setup("BF.RESERVE large 0.01 1e7\nBF.ADD small a\nUNLINK small large");
    wait_until("the value is freed", || {
        client.info("sluice_filter_keys") == 0 && client.info("lazyfreed_objects") == 1
    });
}

#[test]
fn active_defrag_moves_values_intact() {
    let (_server, mut client) = start();
    // Debian builds its server on the system's jemalloc, which cannot defragment.
    if client.run("CONFIG SET activedefrag yes") != "OK" {
        return skip("this build of the server cannot defragment");
    }
    client.setup("CONFIG SET activedefrag no");
    let keys: Vec<String> = (0..module_kinds().count()).map(|index| format!("k{index}:%")).collect();
    let writes: String = module_kinds().zip(&keys).map(|(kind, key)| kind.small.replace("%k", key) + "\n").collect();
    repeat(&mut client, &writes, 0..20_000);
    for last_digit in 1..10 {
        repeat(&mut client, &format!("DEL {}", keys.join(" ")).replace('%', &format!("%{last_digit}")), 1..2000);
    }
    // Enough holders for several pages and an index.
    repeat(&mut client, "CL.ACQUIRE crowd 9999 99999 %", 0..3000);
    repeat(&mut client, "BF.ADD dumped% a", 0..5000);
    repeat(&mut client, &(1..10).map(|last_digit| format!("DEL dumped%{last_digit}\n")).collect::<String>(), 1..500);
    let begin_dump = |key| (key, client.get::<(u64, Vec<u8>)>(&format!("BF.SCANDUMP dumped{key}0 1")).0);
    let dumps: Vec<_> = (1..200).map(begin_dump).collect();
    let (digest, before) = (client.digest(), client.info("allocator_active"));
    for setting in ["ignore-bytes 1", "threshold-lower 1", "cycle-min 50", "cycle-max 75"] {
        client.setup(&format!("CONFIG SET active-defrag-{setting}"));
    }
    client.setup("CONFIG SET activedefrag yes");
    // Our values are most of the memory, so it cannot halve unless they move.
    wait_until("memory is compact", || client.info("allocator_active") < before / 2);
    assert_eq!(client.digest(), digest);
    for (key, iterator) in dumps {
        client.setup(&format!("BF.SCANDUMP dumped{key}0 {iterator}"));
    }
}

/// Valgrind sees each block only on a server built with libc's malloc, or a shared jemalloc.
#[test]
#[ignore = "needs valgrind: make test-valgrind"]
fn valgrind_is_clean() {
    let valgrind = [
        "valgrind",
        "-q",
        "--error-exitcode=1",
        "--leak-check=full",
        "--errors-for-leak-kinds=definite",
        "--show-leak-kinds=definite",
        "--soname-synonyms=somalloc=*jemalloc*",
    ];
    // The server's compressor reads an uninitialised table by design.
    let server: Server = Setup::new().config("rdbcompression no").under(&valgrind).start();
    let mut client = server.client();
    Workload::new(6).run(&mut client, 1500);
    let digest = client.digest();
    client.get::<Value>("DEBUG RELOAD");
    assert_eq!(client.digest(), digest);
    client.setup("FLUSHALL");
    server.stop();
}
