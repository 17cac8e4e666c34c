//! Behaving as the server's own commands do.

use crate::start;
use crate::support::{Client, Server, command, render};
use redis::Value;

/// The names of the module's commands, from the server.
pub fn module_commands(client: &mut Client) -> Vec<String> {
    let all = client.get::<Vec<Vec<Value>>>("COMMAND").into_iter().map(|command| render(&command[0]).to_uppercase());
    let names: Vec<_> = all.filter(|name| name.contains('.')).collect();
    assert!(names.len() > 30);
    names
}

/// Each call changes its key the first time, with this event, and changes nothing the second.
const WRITES: [(&str, &str); 9] = [
    ("BF.ADD k a", "bf.add"),
    ("BF.INSERT k WINDOW 1000000 ITEMS a b", "bf.add"),
    ("BF.BULKADD k LINES a", "bf.add"),
    ("BF.MERGE k filter", "bf.merge"),
    ("CL.THROTTLE k 0 1 3600", "cl.throttle"),
    ("CL.WINDOW k 1 3600", "cl.window"),
    ("PF.ADD k a", "pf.add"),
    ("PF.MERGE k sketch", "pf.merge"),
    ("BM.ADD k 0.25 1 a", "setbit"),
];

#[test]
fn only_real_changes_are_written_watched_and_announced() {
    let (server, mut client) = start();
    let (mut watcher, mut listener, mut cache) = (server.client(), server.client(), server.client_speaking(3));
    client.setup("CONFIG SET notify-keyspace-events KA\nBF.ADD filter a\nPF.ADD sketch a");
    let mut events = listener.0.as_pubsub();
    events.subscribe("__keyspace@0__:k").unwrap();
    let (sender, invalidations) = std::sync::mpsc::channel();
    cache.0.set_push_sender(sender);
    cache.setup("CLIENT TRACKING ON BCAST PREFIX k");

    for (write, event) in WRITES {
        client.setup("DEL k");
        for is_change in [true, false] {
            client.setup("PUBLISH __keyspace@0__:k start");
            watcher.setup("WATCH k\nMULTI\nPING");
            cache.setup("PING\nPING");
            invalidations.try_iter().count();
            let changes = client.info("rdb_changes_since_last_save");
            client.setup(&format!("{write}\nPUBLISH __keyspace@0__:k end"));

            assert_eq!(client.info("rdb_changes_since_last_save") > changes, is_change, "{write}");
            assert_eq!(watcher.run("EXEC") == "nil", is_change, "{write}");
            cache.setup("PING\nPING");
            assert_eq!(invalidations.try_iter().count() > 0, is_change, "{write}");
            let messages = std::iter::repeat_with(|| events.get_message().unwrap().get_payload::<String>().unwrap());
            let mut seen: Vec<_> =
                messages.skip_while(|text| text != "start").skip(1).take_while(|text| text != "end").collect();
            seen.dedup();
            assert_eq!(seen, is_change.then_some(event).as_slice(), "{write}");
        }
    }
}

#[test]
fn every_command_refuses_every_other_type() {
    let (_server, mut client) = start();
    let mut makers =
        vec!["ZADD k 1 1", "XADD k * a b", "SET k hello", "INCR k", "SETBIT k 7 1", "SETEX k 999 1234567890123456789"];
    makers.extend([
        "BF.ADD k a",
        "BF.INSERT k LAYOUT CLASSIC ITEMS a",
        "CL.THROTTLE k 1 1 999",
        "CL.WINDOW k 1 999",
        "PF.ADD k a",
    ]);
    if Server::at_least(8, 8) {
        makers.push("ARSET k 0 x");
    }
    let families: [(&str, &[&str]); 5] = [
        (
            "BF.",
            &[
                "BF.RESERVE k 0.1 1",
                "BF.ADD k a",
                "BF.MADD k a",
                "BF.INSERT k ITEMS a",
                "BF.BULKADD k LINES a",
                "BF.EXISTS k a",
                "BF.MEXISTS k a",
                "BF.QUERY k a",
                "BF.BULKEXISTS k LINES a",
                "BF.CARD k",
                "BF.INFO k",
                "BF.STATS k",
                "BF.DEBUG k",
                "BF.MERGE k filter",
                "BF.MERGE filter k",
                "BF.SCANDUMP k 0",
                "BF.LOADCHUNK k 1 x",
                "BF.LOADCHUNK k 2 x",
            ],
        ),
        ("CL.THROTTLE", &["CL.THROTTLE k 2 3 5", "CL.PEEK k 2 3 5", "CL.MTHROTTLE 1 k 2 3 5 1", "CL.REFUND k 1"]),
        ("CL.WINDOW", &["CL.WINDOW k 1 1"]),
        (
            "PF.",
            &[
                "PF.ADD k a",
                "PF.INSERT k",
                "PF.BULKADD k LINES a",
                "PF.COUNT k",
                "PF.MERGE k",
                "PF.MERGE new k",
                "PF.EXPORT k",
                "PF.INFO k",
            ],
        ),
        ("SET", &["BM.ADD k 0.1 1 a", "BM.EXISTS k 0.1 1 a"]),
    ];
    for maker in makers {
        client.setup(&format!("FLUSHALL\nBF.ADD filter a\n{maker}"));
        for (_, calls) in families.iter().filter(|(own, _)| !maker.replace("INCR", "SET").starts_with(own)) {
            calls.iter().for_each(|call| client.refuses(call, "WRONGTYPE"));
        }
    }
}

#[test]
fn every_command_checks_its_arity_and_has_docs() {
    let (_server, mut client) = start();
    for name in module_commands(&mut client) {
        client.refuses(&name, "wrong number of arguments");
        if Server::at_least(7, 0) {
            let docs = client.run(&format!("COMMAND DOCS {name}"));
            assert!(["summary", "complexity", "key_spec_index"].iter().all(|part| docs.contains(part)), "{docs}");
        }
    }
    client.check("COMMAND GETKEYS BF.MERGE a b c", "a b c");
    client.check("COMMAND GETKEYS CL.SYNC record a b", "a b");
}

#[test]
fn acls_see_keys_and_categories() {
    let (server, mut admin) = start();
    let mut user = server.client();
    admin.setup("BF.ADD mine a\nBF.ADD theirs a\nACL SETUSER user on nopass +@all ~mine*");
    user.setup("AUTH user x");
    assert!(user.run("CL.MTHROTTLE 2 mine2 theirs2 1 1 1 1 1 1 1 1").starts_with("NOPERM"));
    assert!(user.run("BF.MERGE mine theirs").starts_with("NOPERM"));
    if Server::at_least(7, 0) {
        admin.setup("ACL SETUSER user %R~theirs");
        user.check("BF.EXISTS theirs a", "1");
        user.check("BF.MERGE mine theirs", "OK");
        assert!(user.run("BF.ADD theirs b").starts_with("NOPERM"));
    }
    if Server::at_least(7, 2) {
        admin.setup("ACL SETUSER user -@write");
        assert!(user.run("BF.ADD mine b").starts_with("NOPERM"));
        user.check("BF.EXISTS mine a", "1");
    }
    if Server::at_least(7, 4) {
        for (category, name) in [
            ("bloom", "bf.add"),
            ("limiter", "cl.window"),
            ("hyperloglog", "pf.add"),
            ("bitmap", "bm.add"),
            ("fast", "cl.peek"),
            ("read", "pf.count"),
        ] {
            assert!(admin.run(&format!("ACL CAT {category}")).contains(name), "{category}");
        }
    }
}

#[test]
fn transactions_and_scripts_can_call_it() {
    let (_server, mut client) = start();
    client.setup("MULTI\nBF.ADD f a\nCL.THROTTLE g 10 10 60\nPF.ADD h a\nBM.ADD m 0.01 10 a");
    client.check("EXEC", "1 0 11 10 -1 6 1 1");
    let script = "return {redis.call('BF.MADD', KEYS[1], 'a', 'b'), redis.call('CL.WINDOW', KEYS[2], 5, 60)}";
    assert_eq!(render(&client.call(command("EVAL").arg(script).arg(&["2", "f", "w"]))), "0 1 0 5 4 -1 60");
}

#[test]
fn info_counts_requests_and_limiters() {
    let (_server, mut client) = start();
    client.setup("CL.THROTTLE g 0 1 60\nCL.THROTTLE g 0 1 60\nCL.PEEK g 0 1 60\nCL.WINDOW w 1 60\nCL.WINDOW w 1 60 0");
    let fields = ["requests_allowed", "requests_refused", "gcra_keys", "gcra_bytes", "window_keys"];
    assert_eq!(fields.map(|field| client.info(&format!("sluice_{field}"))), [2, 1, 1, 16, 1]);
}
