//! `kill -9` in the middle of a workload.

use crate::replication::{assert_follows, unlike_replica};
use crate::support::{Client, Setup, command, items, render, wait_until};
use crate::workload::Workload;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Runs the workload, with writes that can be counted afterwards, until the connection breaks.
fn write_until_killed(mut client: Client, seed: u64, acknowledged: &AtomicU64) -> Option<()> {
    let mut workload = Workload::new(seed);
    loop {
        client.try_call(&workload.command()).ok()?;
        let item = format!("item-{}", acknowledged.load(SeqCst));
        for words in [
            format!("BF.ADD filter {item}"),
            format!("BF.INSERT feed WINDOW 3600 ITEMS {item}"),
            format!("PF.ADD sketch {item}"),
            format!("BM.ADD bitmap 0.01 10000 {item}"),
            "CL.THROTTLE gcra 999999 1 86400".into(),
            "CL.WINDOW window 1000000 86400".into(),
        ] {
            let reply = render(&client.try_call(&command(&words)).ok()?);
            assert!(reply.starts_with(['0', '1']), "{words}: {reply}");
        }
        acknowledged.fetch_add(1, SeqCst);
    }
}

#[test]
fn every_acknowledged_write_is_there() {
    let mut server = Setup::new().config("appendonly yes\nappendfsync always\naof-use-rdb-preamble no").start();
    let replica = server.replica(unlike_replica());
    let acknowledged = AtomicU64::new(0);
    for round in 0..6 {
        let (writer, mut client) = (server.client(), server.client());
        let setup = std::thread::scope(|scope| {
            scope.spawn(|| write_until_killed(writer, round, &acknowledged));
            let write_more = |count| {
                let goal = acknowledged.load(SeqCst) + count;
                wait_until("more is written", || acknowledged.load(SeqCst) >= goal);
            };
            write_more(40);
            // Until then the server would only schedule a rewrite.
            wait_until("the child of the replica's full sync has gone", || client.info("rdb_bgsave_in_progress") == 0);
            match round % 3 {
                0 => {}
                1 => client.rewrite_aof(),
                _ => {
                    // The delay holds a child with a preamble open until the kill.
                    client.setup(
                        "CONFIG SET aof-use-rdb-preamble yes\nCONFIG SET rdb-key-save-delay 100000\nBGREWRITEAOF",
                    );
                }
            }
            write_more(3);
            assert_eq!(client.info("aof_rewrite_in_progress"), i64::from(round % 3 == 2));
            server.kill()
        });
        server = setup.start();

        let (mut client, count) = (server.client(), acknowledged.load(SeqCst));
        let written = items("item", 0..count);
        assert_eq!([client.hits("filter", &written), client.hits("feed", &written)], [written.len(); 2]);
        assert_eq!(client.run_with("PF.ADD sketch", &written), "0");
        assert!(!client.run_with("BM.EXISTS bitmap 0.01 10000", &written).contains('0'));
        for look in ["CL.PEEK gcra 999999 1 86400 0", "CL.WINDOW window 1000000 86400 0"] {
            let spent = 1_000_000 - client.get::<[i64; 5]>(look)[2] as u64;
            assert!((count..=count + round + 1).contains(&spent), "{look}: {spent} of {count}");
        }
        wait_until("the replica is back", || client.info("connected_slaves") == 1);
        assert_follows(&server, &replica);
    }
}
