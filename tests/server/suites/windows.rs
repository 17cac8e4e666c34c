//! Sketches with a `WINDOW`, and their one way to add. tests/algorithms holds the ring to the millisecond.

use super::replication::assert_follows;
use crate::support::aof::commands_of;
use crate::support::{Client, Server, Setup, items, named_library, skip, wait_until};
use crate::{now_ms, sleep_ms, start};

/// A family, and how to ask how many values a key of it holds. They are distinct numbers, and few.
struct Sketch {
    family: &'static str,
    label: &'static str,
    stats: &'static str,
    count: fn(&mut Client, key: &str) -> u64,
}

const SKETCHES: [Sketch; 4] = [
    Sketch { family: "PF", label: "hyperloglog", stats: "INFO", count: |client, key| client.get_with("PF.COUNT", key) },
    Sketch {
        family: "CMS",
        label: "countmin",
        stats: "STATS",
        count: |client, key| client.get::<Vec<u64>>(&format!("CMS.QUERY {key} 1 2 3 4 5 6 7 8")).iter().sum(),
    },
    Sketch {
        family: "TOPK",
        label: "topk",
        stats: "STATS",
        count: |client, key| client.get_with::<Vec<String>>("TOPK.LIST", key).len() as u64,
    },
    Sketch {
        family: "TDIGEST",
        label: "tdigest",
        stats: "STATS",
        count: |client, key| client.field(&format!("TDIGEST.INFO {key}"), "Observations"),
    },
];

/// In slices of 8.3 years, so that no test sees one end.
const LASTING: &str = "WINDOW 3155760000";

fn lasting_slice_now() -> u64 {
    now_ms() * 12 / 3_155_760_000_000
}

/// What a primary sends for an add of plain items to the slice `number`.
fn record(number: u64) -> Vec<u8> {
    [&[1, 0, 1, 253][..], &number.to_le_bytes(), &[0, 0, 0]].concat()
}

/// Adds as a primary whose clock is in the slice `number`.
fn add_in_slice(client: &mut Client, family: &str, key: &str, number: u64, items: &str) -> String {
    let items: Vec<_> = items.split(' ').collect();
    client.run_with(&format!("{family}.WINDOW.SYNC"), (record(number), key, items))
}

/// A lasting window with some items in each of the slices up to the present one.
fn fill_slices(client: &mut Client, create: &str, slices: &[&str]) {
    client.setup(&format!("{create} {LASTING}"));
    let (family, rest) = create.split_once('.').unwrap();
    let key = rest.split(' ').nth(1).unwrap();
    for (number, items) in (lasting_slice_now() + 1 - slices.len() as u64..).zip(slices) {
        assert_eq!(add_in_slice(client, family, key, number, items), "OK");
    }
}

#[test]
fn every_copy_forgets_at_the_same_moment_and_frees_the_slices_with_no_call() {
    let primary = Setup::new().config("appendonly yes\nappendfsync always").start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    // An item lives to the end of the fourth slice of 250 ms after its own. The adds must fall in slices that follow
    // each other, so a stall starts them over.
    let slice = || now_ms() / 250;
    let first = loop {
        client.setup("FLUSHALL");
        let first = slice() + 1;
        let is_on_time = (0..3).all(|step| {
            wait_until("the next slice starts", || slice() >= first + step);
            for Sketch { family, .. } in SKETCHES {
                client.setup(&format!("{family}.INSERT {family} WINDOW 1 SLICES 4 ITEMS {}", step + 1));
            }
            slice() == first + step
        });
        if is_on_time {
            break first;
        }
    };
    primary.sync(&replica);
    let copies = [replica, primary.kill().start()];
    let live_in = |slice: u64| (first + 7).saturating_sub(slice).min(3);
    let mut clients: Vec<Client> = copies.iter().map(Server::client).collect();
    while slice() <= first + 7 {
        for (client, sketch) in [0, 1].into_iter().flat_map(|client| SKETCHES.map(|sketch| (client, sketch))) {
            let most = live_in(slice());
            let count = (sketch.count)(&mut clients[client], sketch.family);
            assert!((live_in(slice())..=most).contains(&count), "{}: {count} of {most}", sketch.family);
        }
        sleep_ms(10);
    }
    for client in &mut clients {
        for Sketch { family, label, stats, count } in SKETCHES {
            wait_until("the memory is back", || {
                (1..300).contains(&client.info(&format!("sluice_windowed_{label}_bytes")))
            });
            assert_eq!(count(client, family), 0);
            assert!(client.run(&format!("{family}.{stats} {family}")).contains("window 1 slices 4 "));
        }
    }
}

#[test]
fn a_clock_that_is_behind_its_primarys_loses_nothing() {
    let primary = Server::start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    let an_hour_ahead = (now_ms() + 3_600_000) / 5000;
    for Sketch { family, count, .. } in SKETCHES {
        client.setup(&format!("{family}.INSERT {family} WINDOW 60 ITEMS 1"));
        for (number, items) in [(0, "2 3"), (12, "4"), (13, "5 6")] {
            assert_eq!(add_in_slice(&mut client, family, family, an_hour_ahead + number, items), "OK");
        }
        // The last slice has pushed out the first two, and this add goes to it.
        client.setup(&format!("{family}.INSERT {family} ITEMS 7"));
        assert_eq!(count(&mut client, family), 4, "{family}");
        assert!(add_in_slice(&mut client, family, family, an_hour_ahead, "8").contains("slice number"));
    }
    assert_follows(&primary, &replica);
    client.setup("DEBUG RELOAD");
    assert_eq!(client.digest(), replica.client().digest());
}

#[test]
fn all_commands_read_the_slices_together_and_a_merge_is_replicated_as_its_result() {
    let primary = Setup::new().config("appendonly yes\nappendfsync always").start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    let slices = ["1 2 2 9", "2 3 3", "3 3 4"];
    for create in ["PF.INSERT pf", "CMS.INITBYDIM cms 100 3", "TOPK.RESERVE top 2", "TDIGEST.CREATE digest"] {
        fill_slices(&mut client, create, &slices);
    }
    let stored = client.digest();
    for (call, reply) in [
        ("PF.COUNT pf", "5"),
        ("PF.COUNT pf missing pf", "5"),
        ("PF.OVERLAP pf pf", "both 5 only_first 0 only_second 0 standard_error 0"),
        ("CMS.QUERY cms 2 3 5", "3 4 0"),
        ("CMS.INFO cms", "width 100 depth 3 count 10"),
        ("TOPK.LIST top WITHCOUNT", "3 4 2 3"),
        ("TOPK.QUERY top 2 4", "1 0"),
        ("TOPK.COUNT top 1 3 5", "1 4 0"),
        ("TOPK.MLIST 3 top missing top WITHCOUNT", "3 4 2 3"),
        ("TDIGEST.QUANTILE digest 0 0.5 1", "1 3 9"),
        ("TDIGEST.MQUANTILE 2 missing digest 0.2", "2"),
        ("TDIGEST.RANK digest 4", "8"),
        ("TDIGEST.MAX digest", "9"),
        ("TDIGEST.TRIMMED_MEAN digest 0.1 0.6", "2.4"),
    ] {
        assert_eq!(client.run(call).replace("2.3999999999999999", "2.4"), reply, "{call}");
    }
    assert_eq!(client.digest(), stored);
    client.check("CMS.INCRBY cms 2 10 5 1", "13 1");
    client.check("TOPK.INCRBY top 7 20 8 30", "nil nil");

    client.setup("PFADD string 5\nCMS.INITBYDIM sum 100 3");
    client.setup("PF.MERGE union pf\nPF.MERGE string pf\nCMS.MERGE sum 1 cms WEIGHTS 2\nTDIGEST.MERGE all 1 digest");
    client.check("PFCOUNT string", "6");
    client.check("CMS.QUERY sum 2 3", "26 8");
    client.check("TDIGEST.BYRANK all 0 9", "1 9");
    assert_eq!(client.run("PF.EXPORT pf"), client.run("PF.EXPORT union"));
    assert!(!logged_names(&primary).iter().any(|name| name.ends_with("MERGE")));

    for call in ["PF.MERGE pf union", "CMS.MERGE cms 1 sum", "TDIGEST.MERGE digest 1 all OVERRIDE"] {
        client.refuses(call, "destination has a WINDOW");
    }
    client.refuses("CMS.INCRBY cms 2 1 3 -1", "no negative increment");
    client.setup("TDIGEST.RESET digest");
    client.check("TDIGEST.QUANTILE digest 0.5", "nan");
    assert_follows(&primary, &replica);
}

#[test]
fn a_windows_counts_may_pass_what_one_cell_holds() {
    let (_server, mut client) = start();
    let often = ["a"; 200].join(" ");
    fill_slices(&mut client, "CMS.INITBYDIM k 50 2 CELL_SIZE 1", &[&often, &often, &often]);
    client.check("CMS.INCRBY k a 55 a 1", "655 CMS: INCRBY overflow");
    client.check("CMS.QUERY k a b", "655 0");
}

#[test]
fn steady_items_lead_a_window_on_every_copy_though_bursts_lead_each_slice() {
    let primary = Setup::new().start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    // `periodic` misses every other slice, and so the last before the present one.
    let slice = |number: u64| {
        let bursts = (0..10).flat_map(|item| vec![format!("burst-{number}-{item}"); 100]);
        let periodic = vec!["periodic".to_owned(); if number % 2 == 1 { 90 } else { 0 }];
        bursts.chain(vec!["steady".to_owned(); 60]).chain(periodic).collect::<Vec<_>>().join(" ")
    };
    client.setup(&format!("TOPK.RESERVE k 10 {LASTING}"));
    for number in 0..5 {
        add_in_slice(&mut client, "TOPK", "k", lasting_slice_now() - 5 + number, &slice(number));
    }
    client.setup(&format!("TOPK.ADD k {}", slice(5)));
    let listed = client.run("TOPK.LIST k WITHCOUNT");
    assert!(listed.starts_with("steady 360 periodic 270 burst-"), "{listed}");
    primary.sync(&replica);
    replica.client().check("TOPK.LIST k WITHCOUNT", &listed);
    client.setup("DEBUG RELOAD");
    client.check("TOPK.LIST k WITHCOUNT", &listed);
}

#[test]
fn the_union_that_a_read_keeps_is_counted_and_given_back() {
    let (_server, mut client) = start();
    let numbers = items("", 0..900).join(" ").replace('-', "");
    let creating = ["PF.INSERT k", "CMS.INITBYDIM k 100 3", "TOPK.RESERVE k 20", "TDIGEST.CREATE k"];
    for (Sketch { label, count, .. }, create) in SKETCHES.into_iter().zip(creating) {
        let field = format!("sluice_windowed_{label}_bytes");
        fill_slices(&mut client, create, &[&numbers, &numbers, &numbers]);
        let unread = client.info(&field);
        count(&mut client, "k");
        assert!(client.info(&field) > unread + 500, "{label}");
        client.setup("COPY k copy\nFLUSHALL SYNC");
        assert_eq!(client.info(&field), 0, "{label}");
    }
}

#[test]
fn each_add_renews_the_time_to_live_which_never_ends_a_window_early() {
    let primary = Server::start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    let assert_lives = |client: &mut Client, key: &str, seconds: i64| {
        let left: i64 = client.get_with("TTL", key);
        assert!((seconds - 60..=seconds).contains(&left), "{key} has {left} s");
    };
    for Sketch { family, .. } in SKETCHES {
        client.setup("FLUSHALL");
        client.setup(&format!("{family}.INSERT short WINDOW 1000 EX 1 ITEMS 1"));
        client.setup(&format!("{family}.INSERT feed WINDOW 1 EX 2000 ITEMS 1"));
        client.setup(&format!("{family}.INSERT plain EX 2000 ITEMS 1\nEXPIRE plain 500\nEXPIRE feed 500"));
        client.setup(&format!("{family}.INSERT feed ITEMS 1\n{family}.INSERT plain EX 2000 ITEMS 2"));
        primary.sync(&replica);
        for client in [&mut client, &mut replica.client()] {
            assert_lives(client, "short", 1000);
            assert_lives(client, "feed", 2000);
            assert_lives(client, "plain", 500);
        }
        client.setup(&format!("PERSIST feed\n{family}.INSERT feed ITEMS 3"));
        client.check("TTL feed", "-1");
    }
}

#[test]
fn bad_options_are_named_and_create_nothing() {
    let (_server, mut client) = start();
    for Sketch { family, stats, .. } in SKETCHES {
        for (words, error) in [
            ("NOCREATE ITEMS 1", "not found"),
            ("WINDOW 5 NOCREATE ITEMS 1", "not found"),
            ("WINDOW 0 ITEMS 1", "WINDOW must be"),
            ("WINDOW 5 SLICES 0 ITEMS 1", "from 1 to 120"),
            ("WINDOW 5 SLICES 121 ITEMS 1", "from 1 to 120"),
            ("SLICES 5 ITEMS 1", "give WINDOW too"),
            ("WINDOW 5 ITEMS", "wrong number"),
        ] {
            client.refuses(&format!("{family}.INSERT k {words}"), error);
        }
        client.setup(&format!("{family}.INSERT a WINDOW 0.25 ITEMS 1\n{family}.INSERT b ITEMS 1"));
        client.setup(&format!("{family}.INSERT b WINDOW 9 NOCREATE ITEMS 2"));
        assert!(client.run(&format!("{family}.{stats} a")).contains("window 0.25 slices 12 "));
        assert!(client.run(&format!("{family}.{stats} b")).ends_with("window nil slices nil ex nil"));
        client.setup("FLUSHALL");
    }
    for (call, error) in [
        ("CMS.INSERT k ERROR 0.1 CONSERVATIVE", "ITEMS or WEIGHTED"),
        ("CMS.INSERT k WEIGHTED a 1 b", "wrong number"),
        ("CMS.INSERT k CONSERVATIVE WEIGHTED a -1", "no negative"),
        ("CMS.INSERT k WINDOW 9 WEIGHTED a -1", "no negative"),
        ("TOPK.INSERT k WINDOW 9 WEIGHTED a 1 b -1", "increment must be"),
        ("TOPK.RESERVE k 100000 WINDOW 9 SLICES 120", "fewer SLICES"),
        ("TOPK.MLIST 1 k WITHCOUNTS", "unknown option"),
        ("TDIGEST.INSERT k WEIGHTED 1 1 2 0.5", "count must be"),
        ("TDIGEST.INSERT k WEIGHTED 1 9007199254740991 2 1", "2^53"),
        ("TDIGEST.INSERT k WINDOW 9 WEIGHTED 1 70368744177664", "2^46"),
        ("TDIGEST.MQUANTILE 1 k 2", "from 0 to 1"),
        ("TDIGEST.MQUANTILE 2 k 0.5", "wrong number"),
    ] {
        client.refuses(call, error);
    }
}

#[test]
fn the_memory_rule_counts_a_window_at_its_steady_size() {
    let (_server, mut client) = crate::start_with(Setup::new().without_aof());
    client.setup("CMS.INITBYDIM big 100000 5 WINDOW 60");
    let payload: Vec<u8> = client.get("DUMP big");
    client.setup("CONFIG SET maxmemory 20mb");
    client.refuses_with("RESTORE k 0", payload, "Bad data format");
    for creating in ["CMS.INITBYDIM k 100000 5", "TOPK.RESERVE k 15000", "TDIGEST.CREATE k COMPRESSION 100000"] {
        client.refuses(&format!("{creating} WINDOW 60"), "OOM");
        client.setup(&format!("{creating}\nDEL k"));
    }
    client.setup("CONFIG SET maxmemory 12mb");
    client.refuses("PF.INSERT k PRECISION 18 WINDOW 60 SLICES 120 ITEMS a", "OOM");
}

/// The commands in a server's AOF, without the server's own framing.
fn logged_names(server: &Server) -> Vec<String> {
    let commands = commands_of(&server.setup.aof());
    let names = commands.iter().map(|words| String::from_utf8_lossy(&words[0]).to_uppercase());
    names.filter(|name| !["SELECT", "MULTI", "EXEC"].contains(&&**name)).collect()
}

/// Each call, with the command that a copy gets.
const PLAIN_INSERTS: [(&str, &str); 12] = [
    ("CMS.INSERT counts ITEMS a b", "RESTORE"),
    ("CMS.INSERT counts WINDOW 9 ITEMS a c", "CMS.INCRBY"),
    ("CMS.INSERT counts WEIGHTED a 5 b -9 c 4294967295", "CMS.INCRBY"),
    ("TOPK.INSERT top K 3 EX 9999 ITEMS a b", "RESTORE"),
    ("TOPK.INSERT top ITEMS a", "TOPK.ADD"),
    ("TOPK.INSERT top NOCREATE WEIGHTED c 7", "TOPK.INCRBY"),
    ("TDIGEST.INSERT digest WEIGHTED 1 5", "RESTORE"),
    ("TDIGEST.INSERT digest ITEMS 2 3", "TDIGEST.ADD"),
    ("PF.INSERT distinct ITEMS a", "PF.INSERT"),
    ("PF.INSERT distinct NOCREATE ITEMS b", "PF.ADD"),
    ("PF.BULKADD distinct WINDOW 9 WIDTH 1 cd", "PF.BULKADD"),
    ("PF.BULKADD distinct NOCREATE LINES e", "PF.BULKADD"),
];

fn assert_inserted(client: &mut Client) {
    client.check("CMS.QUERY counts a b c", "7 1 1");
    client.check("TOPK.LIST top WITHCOUNT", "c 7 a 2 b 1");
    client.check("TDIGEST.BYRANK digest 4 5 6", "1 2 3");
    client.check("PF.COUNT distinct", "5");
}

#[test]
fn an_insert_on_a_plain_key_is_one_command_that_older_servers_know() {
    let server = Setup::new().config("appendonly yes\nappendfsync always\naof-use-rdb-preamble no").start();
    let mut client = server.client();
    PLAIN_INSERTS.iter().for_each(|(call, _)| _ = client.run(call));
    assert_inserted(&mut client);
    // Where `RESTORE` is renamed away, a whole value goes by our own command.
    let logged: Vec<_> = logged_names(&server).iter().map(|name| name.replace("SLUICE.SYNC", "RESTORE")).collect();
    assert_eq!(logged, PLAIN_INSERTS.map(|(_, logged)| logged));
    assert_inserted(&mut server.kill().start().client());
}

#[test]
fn an_insert_on_a_plain_key_reaches_the_last_release() {
    let Some(previous) = named_library("SLUICE_PREVIOUS_SO") else {
        return skip("SLUICE_PREVIOUS_SO names no library of the last release");
    };
    let primary = Server::start();
    let replica = primary.replica(Setup::without_modules().module(&previous, ""));
    PLAIN_INSERTS.iter().for_each(|(call, _)| _ = primary.client().run(call));
    primary.sync(&replica);
    assert_inserted(&mut replica.client());
}

#[test]
fn bulk_data_counts_as_its_items_do_and_stops_at_an_overflow() {
    let primary = Server::start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    for window in ["", LASTING] {
        for family in ["CMS", "TOPK"] {
            client.setup(&format!("DEL listed lines\n{family}.INSERT listed {window} ITEMS ab cd ab ef"));
            assert_eq!(client.run_with(&format!("{family}.BULKADD lines {window} LINES"), ""), "0");
            assert_eq!(client.run_with(&format!("{family}.BULKADD lines LINES"), "\u{feff}ab\r\n\r\ncd\r\n"), "2");
            client.check(&format!("{family}.BULKADD lines WIDTH 2 abef"), "2");
            assert_eq!(client.run("DEBUG DIGEST-VALUE lines"), client.run("DEBUG DIGEST-VALUE listed"));
        }
        for update in ["", "CONSERVATIVE"] {
            let key = format!("full{}{update}", window.len());
            let reply =
                client.run(&format!("CMS.BULKADD {key} CELL_SIZE 1 {update} {window} WIDTH 1 b{}c", "a".repeat(256)));
            assert_eq!(reply, "CMS: INCRBY overflow; got through 256 items");
            client.check(&format!("CMS.QUERY {key} a b c"), "255 1 0");
        }
    }
    assert_follows(&primary, &replica);
    assert_eq!(replica.client().info("unexpected_error_replies"), 0);
}

#[test]
fn keys_of_any_shapes_are_read_together_on_a_replica() {
    let primary = Server::start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    client.setup("TOPK.RESERVE one 1 50 2 0.9\nTOPK.INCRBY one a 9 b 8");
    client.setup("TOPK.INSERT two K 2 WINDOW 999 WEIGHTED b 5 c 6\nTOPK.INSERT heavy K 1 WEIGHTED a 4294967295");
    client.setup("TDIGEST.INSERT fast COMPRESSION 20 WEIGHTED 1 900000000000 7 0");
    client.setup("TDIGEST.INSERT slow WINDOW 999 WEIGHTED 50 100000000000");
    primary.sync(&replica);
    let mut reader = replica.client();
    reader.check("TOPK.MLIST 3 one missing two WITHCOUNT", "b 13 a 9");
    reader.check("TOPK.MLIST 2 one heavy WITHCOUNT", "a 4294967304");
    reader.check("TOPK.MLIST 1 missing", "");
    reader.check("TDIGEST.MQUANTILE 3 fast slow missing 0 0.89 0.91 1", "1 1 50 50");
    reader.check("TDIGEST.MQUANTILE 1 missing 0.5", "nan");
}
