//! Data that a release stored must load in every later one. Never regenerate these fixtures: a new
//! format version gets new files beside them.

use crate::families::found;
use crate::support::{Client, Setup, items};
use std::collections::HashMap;

/// Starts a server from the RDB, the AOF and the rewritten AOF of that name in turn.
fn check_each_file(name: &str, check: fn(&mut Client)) {
    let from_rdb = Setup::new().without_aof().fixture(&format!("{name}.rdb"), "dump.rdb");
    let from_aofs = ["", "-rewritten"].map(|kind| Setup::new().replaying(&format!("{name}{kind}.aof")));
    for setup in [from_rdb].into_iter().chain(from_aofs) {
        check(&mut setup.start().client());
    }
}

fn assert_version_1(client: &mut Client) {
    let (present, absent) = (items("item", 0..500), items("absent", 0..20_000));
    for (key, false_positives) in
        [("blocked", 30), ("fixed", 749), ("feed", 23), ("strict", 0), ("classic", 129), ("merged", 30)]
    {
        assert_eq!((client.hits(key, &present), client.hits(key, &absent)), (500, false_positives), "{key}");
    }
    client.refuses("BF.EXISTS loading a", "not completely loaded");
    client.check("PF.COUNT tiny", "5");
    client.check("PF.COUNT sparse", "50");
    client.check("PF.COUNT dense", "513");
    assert!(client.run("CL.PEEK gcra 9 1 3155760000 0").starts_with("0 10 7 "));
    assert!(client.run("CL.WINDOW window 10 3155760000 0").starts_with("0 10 5 "));
    assert!(!client.run_with("BM.EXISTS bitmap 0.01 20", &present[..20]).contains('0'));
}

#[test]
fn version_1_loads_from_an_rdb_and_both_kinds_of_aof() {
    check_each_file("sluice-1", assert_version_1);
}

#[test]
fn filters_of_version_1_go_on_growing_and_merge_with_new_ones() {
    let server = Setup::new().without_aof().fixture("sluice-1.rdb", "dump.rdb").start();
    let mut client = server.client();
    let (all, absent) = (items("item", 0..200_000), items("absent", 0..200_000));
    client.setup("COPY blocked union\nBF.MADD new a b\nBF.MERGE union new\nBF.MERGE new blocked");
    for key in ["blocked", "feed", "strict", "merged", "union", "new"] {
        client.get_with::<u64>(&format!("BF.BULKADD {key} LINES"), all[500..].join("\n"));
        client.setup("DEBUG RELOAD");
        let stats: HashMap<String, Option<String>> = client.get(&format!("BF.STATS {key}"));
        let expected = stats["requested_error_rate"].as_ref().unwrap().parse::<f64>().unwrap() * absent.len() as f64;
        assert_eq!(client.hits(key, &all), all.len(), "{key}");
        assert!(client.hits(key, &absent) as f64 <= expected + 4.0 * expected.sqrt() + 1.0, "{key}");
    }
}

fn assert_release_2(client: &mut Client) {
    let (present, absent) = (items("item", 0..2000), items("absent", 0..20_000));
    for (words, false_positives) in FALSE_POSITIVES_IN_RELEASE_2 {
        assert_eq!((found(client, words, &present), found(client, words, &absent)), (2000, false_positives), "{words}");
    }
    for (words, reply) in [
        ("BF.MEXISTS small item-0 item-9 item-10", "1 1 0"),
        ("CF.COUNT deleting repeated", "19"),
        ("CMS.QUERY counts a b", "7 0"),
        ("CMS.QUERY short-counts a b", "7 0"),
        ("TOPK.LIST top WITHCOUNT", "a 5 b 2"),
        ("TDIGEST.BYRANK digest 0 1999", "0 1999"),
        ("PF.COUNT tiny", "5"),
        ("PF.COUNT sparse", "50"),
        ("PF.COUNT dense", "1947"),
    ] {
        client.check(words, reply);
    }
    for (words, start_of_reply) in [
        ("CL.PEEK gcra 9 1 3155760000 0", "0 10 7 "),
        ("CL.PEEK locked 9 1 3155760000", "1 10 0 "),
        ("CL.PEEK window WINDOW 10 3155760000 0", "0 10 5 "),
        ("CL.PEEK quota QUOTA 10 4900000000 0", "0 10 6 "),
        ("CL.ACQUIRE leases 2 60 c", "1 2 0 "),
    ] {
        assert!(client.run(words).starts_with(start_of_reply), "{words}");
    }
}

const FALSE_POSITIVES_IN_RELEASE_2: [(&str, u64); 5] = [
    ("BF.MEXISTS grown", 21),
    ("BF.MEXISTS layered", 128),
    ("BF.MEXISTS feed", 11),
    ("CF.MEXISTS deleting", 21),
    ("CF.MEXISTS cuckoo", 645),
];

#[test]
fn the_data_of_release_2_loads_from_an_rdb_and_both_kinds_of_aof() {
    check_each_file("sluice-2", assert_release_2);
}

fn assert_limits_of_version_3(client: &mut Client) {
    for (key, start_of_info, is_locked) in [
        ("fixed", "kind fixed spent 3 holders 0 ", false),
        ("fixed-locked", "kind fixed spent 12 holders 0 ", true),
        ("sliced", "kind window spent 5 holders 0 ", false),
        ("window-in-debt", "kind window spent 50 holders 0 ", false),
        ("rate-in-debt", "kind rate spent 50 holders 0 ", false),
        ("weighted", "kind leases spent 8 holders 2 ", false),
        ("leases-locked", "kind leases spent 1 holders 1 ", true),
        ("lock", "kind lock spent 0 holders 0 ", true),
    ] {
        let info = client.run(&format!("CL.INFO {key}"));
        assert!(info.starts_with(start_of_info), "{key}: {info}");
        assert_eq!(info.contains("locked_for_ms 0 "), !is_locked, "{key}: {info}");
    }
    assert_eq!(client.get::<u64>("DBSIZE"), 8);
}

#[test]
fn limits_of_version_3_load_from_an_rdb_and_both_kinds_of_aof() {
    check_each_file("sluice-3-limits", assert_limits_of_version_3);
}

fn assert_windows_of_release_3(client: &mut Client) {
    for (words, reply) in [
        ("PF.COUNT distinct", "1059"),
        ("CMS.QUERY counts a b d e", "68 41 23 0"),
        ("TOPK.LIST top WITHCOUNT", "d 68 a 61 b 41"),
        ("TOPK.COUNT top c", "20"),
        ("TDIGEST.BYRANK digest 0 1049 1050 1999", "0 1049 5000 5000"),
        ("PF.COUNT created-PF", "2"),
        ("CMS.QUERY created-CMS 1 2 3", "1 1 0"),
        ("TOPK.LIST created-TOPK", "1 2"),
        ("TDIGEST.MAX created-TDIGEST", "2"),
        ("CMS.INCRBY counts a 2", "70"),
    ] {
        client.check(words, reply);
    }
    assert!(client.run("CMS.STATS empty").contains("window 0.5 slices 5 "));
    assert!(client.get::<i64>("TTL created-TOPK") > 0);
}

#[test]
fn the_windows_of_release_3_load_from_an_rdb_and_both_kinds_of_aof() {
    check_each_file("sluice-3-windows", assert_windows_of_release_3);
}

fn assert_other_forms_of_release_3(client: &mut Client) {
    for (words, reply) in [
        ("CMS.QUERY conservative a item-2 item-3", "70 3 1"),
        ("CMS.INFO short-cells", "width 8 depth 2 count 300 cell_size 2"),
        ("CMS.QUERY short-cells a", "300"),
        ("TOPK.LIST top WITHCOUNT", "a 50 b 40 c 30"),
        ("TOPK.COUNT top d item-2", "20 3"),
        ("TDIGEST.BYRANK digest 0 900 901", "1 10 250"),
        ("TYPE late", "sluice-qt"),
    ] {
        client.check(words, reply);
    }
    assert_eq!(client.field("CMS.STATS conservative", "conservative"), 1);
    assert_eq!(client.field("CL.INFO merged", "spent"), 40);
}

#[test]
fn the_other_forms_of_release_3_load_from_an_rdb_and_both_kinds_of_aof() {
    check_each_file("sluice-3-other", assert_other_forms_of_release_3);
}

#[test]
fn an_unknown_version_is_refused_with_a_log_line() {
    let (server, mut client) = crate::start();
    client.setup("DEBUG SET-SKIP-CHECKSUM-VALIDATION 1");
    for kind in crate::families::module_kinds() {
        client.setup("DEL k");
        kind.make_small(&mut client, "k");
        let mut payload: Vec<u8> = client.get("DUMP k");
        // The type's id fills bytes 2 to 9, and ends in the version.
        payload[9] = 9;
        client.refuses_with("RESTORE future 0", payload, "Bad data format");
        let line = format!("cannot load a {} value: unknown format version 9", client.run("TYPE k"));
        assert!(server.setup.log().contains(&line), "{}", server.setup.log());
    }
    for name in ["BF.SYNC", "CF.SYNC", "CL.SYNC", "PF.SYNC", "SLUICE.SYNC", "PF.WINDOW.SYNC", "CMS.WINDOW.SYNC"] {
        client.refuses_with(name, (b"\x09\x00", "new"), "unknown format version 9");
    }
}
