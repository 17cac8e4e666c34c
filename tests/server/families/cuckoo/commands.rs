//! The replies and errors of `CF.*`.

use crate::start;
use crate::support::{Server, Setup, items};

#[test]
fn an_item_is_found_until_each_copy_is_deleted() {
    let (_server, mut client) = start();
    for (layout, type_name) in [("BLOCKED", "sluice-cf"), ("CLASSIC", "MBbloomCF")] {
        client.setup("DEL k");
        client.check(&format!("CF.INSERT k LAYOUT {layout} ITEMS a a b"), "1 1 1");
        client.check("TYPE k", type_name);
        client.check("CF.ADD k a", "1");
        client.check("CF.ADDNX k a", "0");
        client.check("CF.INSERTNX k ITEMS b c c", "0 1 0");
        client.check("CF.COUNT k a", "3");
        client.check("CF.DEL k a", "1");
        client.check("CF.MDEL k a nope b b", "1 0 1 0");
        client.check("CF.MEXISTS k a b c", "1 0 1");
        assert_eq!(client.run_with("CF.BULKDEL k LINES", "\u{feff}a\r\n\r\na\r\n"), "1");
        client.check("CF.BULKADD k WIDTH 1 dd", "2");
        client.check("CF.BULKQUERY k WIDTH 1 abcd", "2 3");
        assert!(client.run("CF.INFO k").contains("Number of items inserted 3 Number of items deleted 4"));
    }
}

#[test]
fn a_missing_key_gives_redisblooms_answers() {
    let (_server, mut client) = start();
    client.check("CF.EXISTS k a", "0");
    client.check("CF.COUNT k a", "0");
    client.check("CF.DEL k a", "Not found");
    client.check("CF.COMPACT k", "Cuckoo filter was not found");
    for words in [
        "QUERY k a",
        "BULKQUERY k LINES a",
        "MDEL k a",
        "BULKDEL k LINES a",
        "INFO k",
        "STATS k",
        "DEBUG k",
        "INSERT k NOCREATE ITEMS a",
    ] {
        client.refuses(&format!("CF.{words}"), "ERR not found");
    }
}

#[test]
fn the_tuning_is_reported_and_bad_arguments_are_named() {
    let (_server, mut client) = start();
    client.setup("CF.RESERVE exists 1000 expansion 3 BUCKETSIZE 4 MaxIterations 9 ERROR 0.001 EX 100");
    assert!(client.run("CF.INFO exists").ends_with("Bucket size 4 Expansion rate 4 Max iterations 9"));
    assert!(client.run("CF.STATS exists").starts_with("layout blocked requested_error_rate 0.001 "));
    assert!(client.get::<i64>("TTL exists") > 0);
    for (words, error) in [
        ("RESERVE exists 100", "ERR item exists"),
        ("RESERVE k 0", "capacity must be"),
        ("RESERVE k 1e18", "OOM"),
        ("RESERVE k 100 BUCKETSIZE 256", "from 1 to 255"),
        ("RESERVE k 100 MAXITERATIONS 0", "from 1 to 65535"),
        ("RESERVE k 100 BUCKET 4", "unknown option 'BUCKET'"),
        ("RESERVE k 100 ERROR 0.1 LAYOUT CLASSIC", "takes no ERROR"),
        ("RESERVE k 3 LAYOUT CLASSIC", "from 4 to 1073741824"),
        ("INSERT k CAPACITY 5", "ITEMS"),
        ("DEL k a b", "wrong number"),
    ] {
        client.refuses(&format!("CF.{words}"), error);
    }
}

#[test]
fn a_full_filter_answers_as_redisblooms_does() {
    let server = Server::start();
    let mut client = server.client();
    client.setup("CF.RESERVE k 2 EXPANSION 0 ERROR 1e-9");
    client.check("CF.INSERTNX k ITEMS a b c a", "1 1 -1 0");
    client.check("CF.INSERT k ITEMS a c", "-1 -1");
    client.check("CF.ADD k c", "Filter is full");
    client.refuses("CF.BULKADD k LINES c", "Filter is full; got through 0 items");
    if Server::at_least(7, 0) {
        server.client_speaking(3).check("CF.INSERT k ITEMS c", "false");
        server.client_speaking(3).check("CF.INSERTNX k ITEMS c a", "-1 0");
    }
    client.check("CF.DEL k a", "1");
    client.check("CF.ADD k c", "1");
}

#[test]
fn the_settings_shape_classic_filters_and_never_bind_a_replica() {
    let settings = "bf-layout classic cf-bucket-size 1 cf-initial-size 8 cf-max-iterations 3 cf-expansion-factor 2 CF_MAX_EXPANSIONS 3";
    let primary = Setup::without_modules().sluice(settings).start();
    let (replica, mut client) =
        (primary.replica(Setup::without_modules().sluice("cf-max-expansions 1")), primary.client());
    let refusal = (0..100).map(|item| client.run(&format!("CF.ADD k {item}"))).find(|reply| reply != "1");
    assert_eq!(refusal.unwrap(), "Maximum expansions reached");
    let description = client.run("CF.DEBUG k");
    assert!(
        description.starts_with("bktsize:1 buckets:8 ")
            && description.ends_with("filters:3 max_iterations:3 expansion:2")
    );
    client.get_with::<u64>("CF.BULKADD exact ERROR 0.01 LINES", items("n", 0..5000).join("\n"));
    client.check("TYPE exact", "sluice-cf");
    crate::suites::replication::assert_follows(&primary, &replica);
}

#[test]
fn repeats_cannot_make_one_call_on_a_classic_filter_run_on() {
    let (_server, mut client) = start();
    let reply = client.run_with("CF.BULKADD k CAPACITY 4 LAYOUT CLASSIC WIDTH 1", vec![0u8; 1_000_000]);
    assert!(reply.contains("split the input; got through"), "{reply}");
}
