//! Settings that production servers have: no default user, renamed commands, and I/O threads.

use super::persistence::{Snapshot, assert_same_data};
use crate::support::{Server, Setup, cluster, command, items, profile};
use crate::workload::Workload;
use std::time::{Duration, Instant};

fn restarts_whole(setup: Setup, write: impl FnOnce(&Server)) -> Server {
    let server = setup.config("appendonly yes\nauto-aof-rewrite-percentage 0").start();
    write(&server);
    let before = Snapshot::of(&mut server.client());
    let server = server.stop().start();
    assert_same_data(&mut server.client(), &before);
    server
}

#[test]
fn without_the_default_user_every_write_replays() {
    restarts_whole(Setup::new().without_default_user(), |server| Workload::new(7).run(&mut server.client(), 6000));
}

#[test]
fn writes_replay_where_the_servers_own_commands_are_renamed() {
    // The profile has renamed DEL already. It has no default user either, without which only BITFIELD can replay several bits.
    let more = if profile::is_production() { &[][..] } else { &["DEL", "BITFIELD"] };
    let renamed = ["RESTORE", "DUMP", "MEMORY"]
        .iter()
        .chain(more)
        .map(|name| format!("rename-command {name} \"\"\n"))
        .collect::<String>();
    let setup = Setup::new().config(&renamed).config("aof-use-rdb-preamble no");
    let server = restarts_whole(setup, |server| {
        let (mut client, mut workload) = (server.client(), Workload::new(8));
        workload.run(&mut client, 2000);
        client.rewrite_aof();
        workload.run(&mut client, 2000);
        client.setup("CL.THROTTLE refunded 9 1 3600\nCL.REFUND refunded 1");
    });
    server.client().check("EXISTS refunded", "0");
}

#[test]
fn a_rewritten_log_gives_a_persisted_key_no_time_to_live() {
    let server = restarts_whole(Setup::new().config("aof-use-rdb-preamble no"), |server| {
        let mut client = server.client();
        for (index, kind) in crate::families::kinds().enumerate() {
            kind.make_small(&mut client, &format!("k{index}"));
            client.setup(&format!("PERSIST k{index}"));
        }
        client.rewrite_aof();
    });
    assert!(server.client().run("INFO keyspace").contains("expires=0"));
}

#[test]
fn the_largest_calls_reach_the_replica() {
    let primary = Server::start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();
    let call = |keys: u64| {
        command("CL.MTHROTTLE")
            .arg(keys)
            .arg(items("k", 0..keys))
            .arg(["9", "70000", "360000000", "1"].repeat(keys as usize))
            .clone()
    };
    assert!(crate::support::render(&client.call(&call(100_001))).contains("at most 100000 keys"));
    assert!(crate::support::render(&client.call(&call(100_000))).starts_with("0 10 9 "));
    client.get_with::<Vec<bool>>("BM.ADD bitmap 0.01 1e7", items("n", 0..140_000));
    primary.sync(&replica);
    assert_eq!(replica.client().digest(), client.digest());
}

/// Sends `calls` from many connections at once, which is when a server wakes its I/O threads.
fn hammer(server: &Server, calls: &[&str]) {
    let mut clients: Vec<_> = (0..32).map(|_| server.client()).collect();
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(2) {
        for (client, call) in clients.iter_mut().zip(calls.iter().cycle()) {
            client.0.send_packed_command(&command(call).get_packed_command().repeat(4)).expect("the server lives");
        }
        for client in &mut clients {
            (0..4).for_each(|_| _ = client.0.recv_response().expect("the server lives"));
        }
    }
}

#[test]
fn counted_keys_do_not_crash_io_threads() {
    let threads = "io-threads 2\nio-threads-do-reads yes\nappendonly yes";
    let calls =
        ["CL.MTHROTTLE 2 {b}x {b}y 99999999 1 3600 1 99999999 1 3600 1", "SET {b}s 1", "CL.MTHROTTLE 9 {b}a 1 1 1 1"];
    hammer(&Setup::new().config(threads).start(), &calls);
    let nodes = cluster::start_cluster_with(threads);
    hammer(&nodes[0], &calls);
    nodes[0].sync(&nodes[3]);
    assert_eq!(nodes[3].client().digest(), nodes[0].client().digest());
}
