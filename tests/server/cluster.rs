//! A real cluster on loopback.

use crate::support::cluster::{id, start_cluster};
use crate::support::{Server, command, items, profile, skip, wait_until};
use redis::Value;
use redis::cluster::{ClusterClient, ClusterConnection};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

/// The slot of the tag `{b}`, which starts on the first node.
const SLOT: u16 = 3300;

fn connect(nodes: &[Server]) -> ClusterConnection {
    ClusterClient::new(nodes.iter().map(Server::url)).unwrap().get_connection().unwrap()
}

/// Writes one item to a key of each type, again and again, while `disturb` runs. Returns how many.
fn under_load(nodes: &[Server], disturb: impl FnOnce()) -> u64 {
    let (written, done) = (AtomicU64::new(0), AtomicBool::new(false));
    let mut connection = connect(nodes);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let deadline = std::time::Instant::now() + std::time::Duration::from_secs(100);
            while !done.load(SeqCst) && std::time::Instant::now() < deadline {
                let item = format!("item-{}", written.load(SeqCst));
                for words in [
                    format!("BF.ADD {{b}}filter {item}"),
                    format!("BF.INSERT {{b}}classic LAYOUT CLASSIC ITEMS {item}"),
                    format!("BF.INSERT {{b}}feed WINDOW 3600 ITEMS {item}"),
                    format!("PF.ADD {{b}}sketch {item}"),
                    format!("BM.ADD {{b}}bitmap 0.01 100000 {item}"),
                    "CL.THROTTLE {b}gcra 999999 1 86400".into(),
                    "CL.WINDOW {b}window 1000000 86400".into(),
                ] {
                    command(&words).query::<Value>(&mut connection).expect(&words);
                }
                written.fetch_add(1, SeqCst);
            }
        });
        wait_until("the load has started", || written.load(SeqCst) > 300);
        disturb();
        let goal = written.load(SeqCst) + 300;
        wait_until("the load has gone on", || written.load(SeqCst) > goal);
        done.store(true, SeqCst);
    });
    written.into_inner()
}

fn assert_holds_everything(node: &Server, count: u64) {
    let (mut client, written) = (node.client(), items("item", 0..count));
    for key in ["{b}filter", "{b}classic", "{b}feed"] {
        assert_eq!(client.hits(key, &written), written.len(), "{key}");
    }
    assert_eq!(client.run_with("PF.ADD {b}sketch", &written), "0");
    assert!(!client.run_with("BM.EXISTS {b}bitmap 0.01 100000", &written).contains('0'));
    for look in ["CL.PEEK {b}gcra 999999 1 86400 0", "CL.WINDOW {b}window 1000000 86400 0"] {
        assert_eq!(client.get::<[i64; 5]>(look)[2] as u64, 1_000_000 - count, "{look}");
    }
}

#[test]
fn redirects_and_cross_slot_errors() {
    let nodes = start_cluster();
    let (mut owner, mut other) = (nodes[0].client(), nodes[1].client());
    for words in
        ["BF.ADD {b}f a", "CL.THROTTLE {b}g 1 1 9", "CL.MTHROTTLE 2 {b}x {b}y 1 1 9 1 1 1 9 1", "PF.COUNT {b}h {b}i"]
    {
        assert_eq!(other.run(words), format!("MOVED {SLOT} 127.0.0.1:{}", nodes[0].port()));
        owner.setup(words);
    }
    for words in
        ["BF.MERGE {b}f {c}f", "CL.MTHROTTLE 2 {b}x {c}y 1 1 1 1 1 1 1 1", "PF.COUNT {b}h {c}h", "PF.MERGE {b}h {c}h"]
    {
        owner.refuses(words, "CROSSSLOT");
    }
}

#[test]
fn resharding_under_load_loses_nothing() {
    let mut nodes = start_cluster();
    if profile::is_production() {
        // The server replicates MIGRATE as DEL, which the profile has renamed.
        nodes.pop();
    }
    let (from, to) = (&nodes[0], &nodes[1]);
    let count = under_load(&nodes, || {
        to.client().setup(&format!("CLUSTER SETSLOT {SLOT} IMPORTING {}", id(from)));
        from.client().setup(&format!("CLUSTER SETSLOT {SLOT} MIGRATING {}", id(to)));
        for key in from.client().get::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {SLOT} 100")) {
            from.client()
                .check(&format!("MIGRATE 127.0.0.1 {} {key} 0 10000 {}", to.port(), profile::migrate_login()), "OK");
            crate::sleep_ms(20);
        }
        [to, from].iter().for_each(|node| node.client().setup(&format!("CLUSTER SETSLOT {SLOT} NODE {}", id(to))));
    });
    assert_holds_everything(to, count);
}

#[test]
fn an_atomic_slot_migration_loses_nothing() {
    let nodes = start_cluster();
    let (from, to) = (&nodes[0], &nodes[1]);
    let (node, words) = match () {
        () if from.client().info_text("server_name") == "valkey" => {
            (from, format!("CLUSTER MIGRATESLOTS SLOTSRANGE {SLOT} {SLOT} NODE {}", id(to)))
        }
        () if Server::at_least(8, 4) => (to, format!("CLUSTER MIGRATION IMPORT {SLOT} {SLOT}")),
        () => return skip("the server has no atomic slot migration"),
    };
    let count = under_load(&nodes, || {
        node.client().setup(&words);
        wait_until("the slot has moved", || to.client().run("EXISTS {b}filter") == "1");
    });
    assert_holds_everything(to, count);
}

#[test]
fn failovers_lose_nothing() {
    let mut nodes = start_cluster();
    let is_primary = |node: &Server| node.client().run("EXISTS {b}filter") == "1";
    let count = under_load(&nodes, || {
        nodes[3].client().setup("CLUSTER FAILOVER");
        wait_until("the replica has taken over", || is_primary(&nodes[3]));
    });
    assert_holds_everything(&nodes[3], count);

    nodes[3].sync(&nodes[0]);
    nodes.pop().unwrap().kill();
    wait_until("the first node has taken over again", || is_primary(&nodes[0]));
    assert_holds_everything(&nodes[0], count);
}
