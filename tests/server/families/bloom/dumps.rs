//! `BF.SCANDUMP` and `BF.LOADCHUNK`.

use crate::support::{Client, Setup, items};
use crate::{sleep_ms, start};
use std::ops::Range;

#[test]
fn a_large_filter_comes_in_bounded_chunks_that_load_in_any_order() {
    let (_server, mut client) = start();
    let present = items("in", 0..10_000);
    for layout in ["BLOCKED", "CLASSIC"] {
        client.setup("FLUSHALL");
        client.get_with::<u64>(&format!("BF.BULKADD k CAPACITY 3e7 LAYOUT {layout} LINES"), present.join("\n"));
        let mut chunks = client.scan_dump("BF", "k");
        assert!(
            chunks.len() >= 4
                && chunks.iter().all(|(iterator, data)| *iterator < 1 << 53 && data.len() <= (16 << 20) + 8)
        );
        chunks[1..].reverse();
        client.load_chunks("BF", "copy", &chunks);
        assert_eq!(client.hits("copy", &present), present.len());
    }
}

#[test]
fn a_filter_answers_nothing_until_its_last_chunk_even_across_restarts() {
    for (layout, final_type) in [("BLOCKED", "sluice-bf"), ("CLASSIC", "MBbloom--")] {
        let mut server = Setup::new().config("appendonly yes\naof-use-rdb-preamble no").start();
        let mut client = server.client();
        let present = items("in", 0..2000);
        client.get_with::<u64>(&format!("BF.BULKADD source CAPACITY 1025 LAYOUT {layout} LINES"), present.join("\n"));
        let mut chunks = client.scan_dump("BF", "source");
        let held_back = chunks.remove(2);
        client.load_chunks("BF", "k", &chunks);
        client.setup("EXPIRE k 1000\nDEBUG RELOAD");
        client.rewrite_aof();
        server = server.stop().start();

        let mut client = server.client();
        for words in ["EXISTS k a", "ADD k a", "CARD k", "SCANDUMP k 0", "MERGE other k"] {
            client.refuses(&format!("BF.{words}"), "not completely loaded");
        }
        client.load_chunks("BF", "k", &[held_back]);
        assert_eq!(client.hits("k", &present), present.len());
        client.check("TYPE k", final_type);
        assert!(client.get::<i64>("TTL k") > 0);
        client.refuses_with("BF.LOADCHUNK k 1", &chunks[0].1, "item exists");
        client.refuses_with(&format!("BF.LOADCHUNK k {}", chunks[1].0), &chunks[1].1, "complete");
    }
}

#[test]
fn a_source_that_aged_is_never_loaded_wrong() {
    let (_server, mut client) = start();
    for options in ["WINDOW 1", "WINDOW 1 CAPACITY 10000"] {
        client.setup(&format!("FLUSHALL\nBF.INSERT k {options} ITEMS a"));
        let before = client.scan_dump("BF", "k");
        sleep_ms(500);
        client.setup("BF.ADD k more");
        client.refuses(&format!("BF.SCANDUMP k {}", before[1].0), "grew or aged");
        let after = client.scan_dump("BF", "k");
        client.load_chunks("BF", "copy", &before[..1]);
        client.refuses_with(&format!("BF.LOADCHUNK copy {}", after[1].0), &after[1].1, "grew or aged");
        client.refuses_with(&format!("BF.LOADCHUNK copy {}", before[1].0), &after[1].1, "grew or aged");
        client.refuses_with(&format!("BF.LOADCHUNK copy {}", before[1].0 + 1), &before[1].1, "does not fit");
    }
}

#[test]
fn a_source_may_grow_during_its_dump() {
    let (_server, mut client) = start();
    let add = |client: &mut Client, numbers: Range<u32>| {
        let data: Vec<u8> = numbers.flat_map(u32::to_be_bytes).collect();
        client.get_with::<u64>("BF.BULKADD k ERROR 1e-9 WIDTH 4", &data);
        data
    };
    let present = add(&mut client, 0..1_200_000);
    let (mut chunks, mut iterator) = (Vec::new(), 0);
    for round in 2.. {
        let chunk: (u64, Vec<u8>) = client.get(&format!("BF.SCANDUMP k {iterator}"));
        iterator = chunk.0;
        if iterator == 0 {
            break;
        }
        chunks.push(chunk);
        add(&mut client, round << 20..(round << 20) + 150_000);
    }
    assert!(chunks.len() > 3);
    client.load_chunks("BF", "copy", &chunks);
    assert!(client.get_with::<Vec<u8>>("BF.BULKEXISTS copy WIDTH 4", &present).iter().all(|&bits| bits == 0xff));
}

/// An item that both filters hold may be in the layer of one, and past it in the other.
#[test]
fn a_dump_fails_if_its_key_is_replaced() {
    let (server, mut client) = start();
    let replica = server.replica(Setup::new());
    let all = items("in", 0..4000);
    for layout in ["BLOCKED", "CLASSIC"] {
        let build = |client: &mut Client, key: &str| {
            client.get_with::<u64>(&format!("BF.BULKADD {key} CAPACITY 2000 LAYOUT {layout} LINES"), all.join("\n"));
        };
        for is_renamed in [true, false] {
            client.setup("FLUSHALL");
            build(&mut client, "k");
            let (after_first, _) = client.get::<(u64, Vec<u8>)>("BF.SCANDUMP k 1");
            let next = format!("BF.SCANDUMP k {after_first}");
            // A client that spreads its reads may go on at another server.
            server.sync(&replica);
            replica.client().setup(&next);

            if is_renamed {
                build(&mut client, "new");
                client.setup("RENAME new k");
            } else {
                // The new filter probably gets the old one's address.
                client.setup("UNLINK k");
                build(&mut client, "k");
            }
            server.client().refuses(&next, "replaced");
            client.refuses(&next, "replaced");
            let chunks = client.scan_dump("BF", "k");
            client.load_chunks("BF", "copy", &chunks);
            assert_eq!(client.hits("copy", &all), all.len());
        }
    }
}
