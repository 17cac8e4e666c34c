//! `kill -9` in the middle of a workload.

use super::replication::{assert_follows, unlike_replica};
use crate::families::Ledger;
use crate::support::{Client, Setup, command, wait_until};
use crate::workload::Workload;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Runs the workload, with writes that can be counted afterwards, until the connection breaks.
fn write_until_killed(mut client: Client, seed: u64, acknowledged: &AtomicU64) -> Option<()> {
    let mut workload = Workload::new(seed);
    loop {
        client.try_call(&workload.command()).ok()?;
        for words in Ledger::writes(acknowledged.load(SeqCst)) {
            let reply = client.try_call(&command(&words)).ok()?;
            assert!(reply.extract_error().is_ok(), "{words}");
        }
        acknowledged.fetch_add(1, SeqCst);
    }
}

#[test]
fn every_acknowledged_write_is_there() {
    let mut server = Setup::new().config("appendonly yes\nappendfsync always\naof-use-rdb-preamble no").start();
    let replica = server.replica(unlike_replica());
    let acknowledged = AtomicU64::new(0);
    Ledger::create(&mut server.client());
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
        Ledger::assert_holds(&mut client, count, round + 1);
        wait_until("the replica is back", || client.info("connected_slaves") == 1);
        assert_follows(&server, &replica);
    }
}
