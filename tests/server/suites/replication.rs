//! Replicas follow exactly, whatever their own settings and clocks.

use super::persistence::{Snapshot, assert_same_data};
use crate::support::{Server, Setup, items, wait_until};
use crate::workload::Workload;

/// A replica on which any decision of its own would differ from the primary's.
pub fn unlike_replica() -> Setup {
    Setup::without_modules().sluice("ERROR_RATE 0.2 INITIAL_SIZE 7 bf-expansion-factor 5 cf-bucket-size 7 cf-initial-size 99 cf-max-expansions 1 bf-layout classic")
}

#[track_caller]
pub fn assert_follows(primary: &Server, replica: &Server) {
    primary.sync(replica);
    assert_same_data(&mut replica.client(), &Snapshot::of(&mut primary.client()));
    let log = replica.setup.log();
    assert!(!log.contains("<sluice>"), "{log}");
}

#[test]
fn through_full_and_partial_resyncs() {
    for diskless in ["no", "yes"] {
        let primary = Setup::new().config(&format!("repl-diskless-sync {diskless}\nrepl-backlog-size 64mb")).start();
        let (mut client, mut workload) = (primary.client(), Workload::new(3));
        workload.run(&mut client, 1500);
        let replica = primary.replica(unlike_replica().config("repl-diskless-load swapdb"));
        assert_follows(&primary, &replica);

        workload.run(&mut client, 1500);
        client.check("CLIENT KILL TYPE replica", "1");
        workload.run(&mut client, 1500);
        wait_until("the replica is back", || client.info("sync_partial_ok") == 1);
        assert_follows(&primary, &replica);
        assert_eq!(client.info("sync_full"), 1);
    }
}

#[test]
fn in_transactions_and_scripts() {
    let primary = Server::start();
    let replica = primary.replica(unlike_replica());
    let (mut client, mut workload) = (primary.client(), Workload::new(4));
    for _ in 0..300 {
        client.setup("MULTI");
        workload.run(&mut client, 3);
        client.run("EXEC");
        client.run_with("EVAL", ("return redis.pcall(unpack(ARGV))", 0, workload.words()));
    }
    assert!(client.get::<u64>("DBSIZE") > 30);
    assert_follows(&primary, &replica);
}

#[test]
fn a_batch_that_ran_out_of_memory_replicates_what_it_added() {
    let primary = Setup::new().without_maxmemory().config("maxmemory 30mb").start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    let all = items("n", 0..3000);
    let options = "CAPACITY 2000 EXPANSION 32768 LAYOUT CLASSIC";
    assert!(client.run_with(&format!("BF.INSERT a {options} ITEMS"), &all).contains("1 OOM"));
    assert!(client.run_with(&format!("BF.BULKADD b {options} LINES"), all.join("\n")).starts_with("OOM"));
    assert!(client.run_with("BF.BULKADD c CAPACITY 1 NONSCALING LINES", "a\rb\nc\n").contains("got through 1 items"));
    assert_follows(&primary, &replica);
    assert_eq!(replica.client().hits("b", &all[..2000]), 2000);
}

#[test]
fn a_table_that_ran_out_of_memory_replicates_what_it_added() {
    let primary = Setup::new().without_maxmemory().without_aof().start();
    let (replica, mut client) = (primary.replica(Setup::new()), primary.client());
    let data: Vec<u8> = (0..2_000_000u32).flat_map(|number| number.to_le_bytes().into_iter().take(3)).collect();
    let limit = client.info("used_memory") + (18 << 20);
    client.setup(&format!("CONFIG SET maxmemory {limit}"));
    let reply = client.run_with("BF.BULKADD k ERROR 1e-15 WIDTH 3", &data);
    assert!(reply.starts_with("OOM") && reply.contains("got through"), "{reply}");
    assert_follows(&primary, &replica);
}

#[test]
fn a_replica_is_not_held_to_its_own_memory_limit() {
    let primary = Server::start();
    let replica = primary.replica(Setup::new().config("maxmemory 5mb"));
    let mut client = primary.client();
    client.setup(
        "BF.INSERT k CAPACITY 1e7 ITEMS a\nCOPY k copy\nBF.MERGE union k\nCL.THROTTLE g 1 1 999\nCL.WINDOW w 1 999",
    );
    let payload: Vec<u8> = client.get("DUMP k");
    client.get_with::<()>("RESTORE restored 0", payload);
    assert_follows(&primary, &replica);
}

#[test]
fn a_promoted_replica_continues_where_the_primary_stopped() {
    let primary = Server::start();
    let replica = primary.replica(unlike_replica());
    let calls = ["CL.THROTTLE g 99 1 86400", "CL.WINDOW w 100 86400", "CL.MTHROTTLE 2 a b 99 1 86400 1 999 1 86400 1"];
    let admitted = |server: &Server, tries| {
        let mut client = server.client();
        calls.map(|call| (0..tries).filter(|_| client.get::<Vec<i64>>(call)[0] == 0).count())
    };
    assert_eq!(admitted(&primary, 60), [60; 3]);
    primary.sync(&replica);
    assert!(replica.client().run("CL.PEEK g 99 1 86400 0").starts_with("0 100 40 "));
    primary.kill();
    replica.client().check("REPLICAOF NO ONE", "OK");
    assert_eq!(admitted(&replica, 100), [40; 3]);
}
