//! Inputs on which RedisBloom's cuckoo filter fails.

use crate::families::found;
use crate::start;
use crate::support::{Client, items};

#[test]
fn a_default_filter_takes_any_number_of_items_at_one_percent() {
    let (_server, mut client) = start();
    let present = items("in", 0..50_000);
    assert_eq!(found(&mut client, "CF.INSERT k ITEMS", &present), 50_000);
    assert_eq!(found(&mut client, "CF.MEXISTS k", &present), 50_000);
    assert!(found(&mut client, "CF.MEXISTS k", &items("out", 0..100_000)) <= 1000);
}

#[test]
fn repeats_cost_a_few_bytes_and_block_nothing() {
    let (_server, mut client) = start();
    client.setup("CF.RESERVE k 16384 EXPANSION 2");
    assert_eq!(client.run_with("CF.BULKADD k WIDTH 1", vec![b'a'; 1_000_000]), "1000000");
    assert!(client.get::<u64>("MEMORY USAGE k") < 1000);
    client.check("CF.ADD k b", "1");
    client.check("CF.COUNT k a", "1000000");
    assert_eq!(client.run_with("CF.BULKDEL k WIDTH 1", vec![b'a'; 1_000_001]), "1000000");
    client.check("CF.MEXISTS k a b", "0 1");
}

#[test]
fn a_fixed_filter_takes_its_whole_capacity() {
    let (_server, mut client) = start();
    client.setup("CF.RESERVE k 65536 EXPANSION 0");
    assert_eq!(found(&mut client, "CF.INSERT k ITEMS", &items("in", 0..65_536)), 65_536);
    client.check("CF.ADD k more", "Filter is full");
}

/// A delete has nothing to scan, since the filter holds no more than its items need.
#[test]
fn a_large_capacity_costs_a_delete_nothing() {
    let (_server, mut client) = start();
    client.setup("CF.RESERVE k 67108864\nCF.INSERT k ITEMS a a a a a a a a a");
    assert!(client.get::<u64>("MEMORY USAGE k") < 1000);
    client.check("CF.DEL k a", "1");
    client.check("CF.COUNT k a", "8");
}

#[test]
fn an_empty_filter_has_a_dump() {
    let (_server, mut client) = start();
    for layout in ["BLOCKED", "CLASSIC"] {
        client.setup(&format!("FLUSHALL\nCF.RESERVE k 1000 BUCKETSIZE 4 LAYOUT {layout}"));
        let chunks = client.scan_dump("CF", "k");
        client.load_chunks("CF", "copy", &chunks);
        assert_eq!(client.run("CF.INFO copy"), client.run("CF.INFO k"));
    }
}

/// A moved fingerprint may go from a chunk that is still to come into one that has gone.
#[test]
fn the_dump_of_a_classic_filter_fails_if_items_move_between_its_chunks() {
    let (server, mut client) = start();
    let next_chunk = |client: &mut Client, key: &str, after: u64| {
        client.get::<(u64, Vec<u8>)>(&format!("CF.SCANDUMP {key} {after}")).0
    };
    client.setup("CF.RESERVE tables 1024 LAYOUT CLASSIC");
    let all = items("in", 0..1500);
    found(&mut client, "CF.INSERT tables ITEMS", &all);
    let after_first = next_chunk(&mut client, "tables", 1);
    // These move items within the second table, which is one chunk.
    found(&mut client, "CF.INSERT tables ITEMS", &items("more", 0..100));
    next_chunk(&mut client, "tables", after_first);
    let after_first = next_chunk(&mut client, "tables", 1);
    // These start a compaction, which moves items to the first table.
    found(&mut client, "CF.MDEL tables", &all[..200]);
    client.refuses(&format!("CF.SCANDUMP tables {after_first}"), "items moved");
    let chunks = client.scan_dump("CF", "tables");
    client.load_chunks("CF", "copy", &chunks);
    assert_eq!(found(&mut client, "CF.MEXISTS copy", &all[200..]), 1300);

    let mut other = server.client();
    let after_first = next_chunk(&mut client, "tables", 1);
    // The copy goes to the first table, and the delete takes the one in the second.
    client.setup("CF.ADD tables in-1499\nCF.DEL tables in-1499");
    other.scan_dump("CF", "tables");
    client.refuses(&format!("CF.SCANDUMP tables {after_first}"), "items moved");

    client.setup("CF.RESERVE large 33554432 BUCKETSIZE 1 LAYOUT CLASSIC");
    let after_first = next_chunk(&mut client, "large", 1);
    client.get_with::<u64>("CF.BULKADD large LINES", items("in", 0..400_000).join("\n"));
    assert!(client.run(&format!("CF.SCANDUMP large {after_first}")).contains("items moved"));
}
