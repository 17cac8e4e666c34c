//! `BF.SCANDUMP` and `BF.LOADCHUNK`.

use crate::support::{Setup, items};
use crate::{sleep_ms, start};

#[test]
fn a_large_filter_comes_in_bounded_chunks_that_load_in_any_order() {
    let (_server, mut client) = start();
    let present = items("in", 0..10_000);
    for layout in ["BLOCKED", "CLASSIC"] {
        client.setup("FLUSHALL");
        client.get_with::<u64>(&format!("BF.BULKADD k CAPACITY 3e7 LAYOUT {layout} LINES"), present.join("\n"));
        let mut chunks = client.scan_dump("k");
        assert!(
            chunks.len() == 4
                && chunks.iter().all(|(iterator, data)| *iterator < 1 << 53 && data.len() <= (16 << 20) + 8)
        );
        chunks[1..].reverse();
        client.load_chunks("copy", &chunks);
        assert_eq!(client.hits("copy", &present), present.len());
    }
}

#[test]
fn a_filter_answers_nothing_until_its_last_chunk_even_across_restarts() {
    for (layout, final_type) in [("BLOCKED", "sluice-bf"), ("CLASSIC", "MBbloom--")] {
        let mut server = Setup::new().config("appendonly yes\naof-use-rdb-preamble no").start();
        let mut client = server.client();
        let present = items("in", 0..1000);
        client.get_with::<u64>(&format!("BF.BULKADD source LAYOUT {layout} LINES"), present.join("\n"));
        let mut chunks = client.scan_dump("source");
        let held_back = chunks.remove(2);
        client.load_chunks("k", &chunks);
        client.setup("EXPIRE k 1000\nDEBUG RELOAD");
        client.rewrite_aof();
        server = server.stop().start();

        let mut client = server.client();
        for words in ["EXISTS k a", "ADD k a", "CARD k", "SCANDUMP k 0", "MERGE other k"] {
            client.refuses(&format!("BF.{words}"), "not completely loaded");
        }
        client.load_chunks("k", &[held_back]);
        assert_eq!(client.hits("k", &present), present.len());
        client.check("TYPE k", final_type);
        assert!(client.get::<i64>("TTL k") > 0);
        client.refuses_with("BF.LOADCHUNK k 1", &chunks[0].1, "item exists");
        client.refuses_with(&format!("BF.LOADCHUNK k {}", chunks[1].0), &chunks[1].1, "complete");
    }
}

#[test]
fn a_source_that_grew_or_aged_is_never_loaded_wrong() {
    let (_server, mut client) = start();
    for options in ["", "WINDOW 1"] {
        client.setup(&format!("FLUSHALL\nBF.INSERT k {options} ITEMS a"));
        let before = client.scan_dump("k");
        sleep_ms(500);
        let more = if options.is_empty() { 200 } else { 1 };
        client.get_with::<u64>("BF.BULKADD k LINES", items("more", 0..more).join("\n"));
        client.refuses(&format!("BF.SCANDUMP k {}", before[1].0), "grew or aged");
        let after = client.scan_dump("k");
        client.load_chunks("copy", &before[..1]);
        client.refuses_with(&format!("BF.LOADCHUNK copy {}", after[1].0), &after[1].1, "grew or aged");
        client.refuses_with(&format!("BF.LOADCHUNK copy {}", before[1].0), &after[1].1, "grew or aged");
        client.refuses_with(&format!("BF.LOADCHUNK copy {}", before[1].0 + 1), &before[1].1, "does not fit");
    }
}
