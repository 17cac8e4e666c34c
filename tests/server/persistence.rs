//! Restarts from an RDB and from each kind of AOF.

use crate::sleep_ms;
use crate::support::{Client, Server, Setup};
use crate::workload::Workload;
use std::collections::BTreeMap;

/// A digest only records whether a key expires, so the times are compared too.
fn expiry_times(client: &mut Client) -> BTreeMap<String, Option<u64>> {
    let keys: Vec<String> = client.get("KEYS *");
    let mut expiry =
        |key: &str| u64::try_from(client.get_with::<i64>("PTTL", key)).ok().map(|left| left + crate::now_ms());
    keys.into_iter().map(|key| (key.clone(), expiry(&key))).collect()
}

#[track_caller]
pub fn assert_same_data(client: &mut Client, expected: &Snapshot) {
    let found = Snapshot::of(client);
    assert_eq!(found.expiry_times.keys().collect::<Vec<_>>(), expected.expiry_times.keys().collect::<Vec<_>>());
    assert_eq!(found.digest, expected.digest);
    for ((key, a), b) in found.expiry_times.iter().zip(expected.expiry_times.values()) {
        assert!(a.unwrap_or(0).abs_diff(b.unwrap_or(0)) < 500, "{key} expires at {a:?}, not {b:?}");
    }
}

pub struct Snapshot {
    digest: String,
    expiry_times: BTreeMap<String, Option<u64>>,
}

impl Snapshot {
    pub fn of(client: &mut Client) -> Self {
        Self { digest: client.digest(), expiry_times: expiry_times(client) }
    }
}

fn survives(config: &str, before_stopping: fn(&mut Client)) {
    let server = Setup::new().config(config).start();
    let mut client = server.client();
    let mut workload = Workload::new(2);
    workload.run(&mut client, 2000);
    sleep_ms(500);
    workload.run(&mut client, 2000);
    before_stopping(&mut client);
    let before = Snapshot::of(&mut client);
    let setup = server.stop();
    sleep_ms(1000);

    // Other defaults must not show in the result.
    let server = setup.unload_modules().sluice("ERROR_RATE 0.2 INITIAL_SIZE 7 bf-layout classic").start();
    assert_same_data(&mut server.client(), &before);
}

#[test]
fn from_an_rdb() {
    survives("appendonly no", |client| client.setup("SAVE"));
}

#[test]
fn from_an_aof() {
    survives("appendonly yes\nauto-aof-rewrite-percentage 0", |_| ());
}

#[test]
fn from_an_aof_rewritten_with_a_preamble() {
    survives("appendonly yes", Client::rewrite_aof);
}

#[test]
fn from_an_aof_rewritten_as_commands() {
    survives("appendonly yes\naof-use-rdb-preamble no", Client::rewrite_aof);
}

#[test]
fn a_replayed_limiter_is_not_charged_again() {
    let server = Setup::new().config("appendonly yes").start();
    server.client().setup("CL.THROTTLE g 2 3 0.3 3\nCL.WINDOW w 3 0.3 3");
    let setup = server.stop();
    sleep_ms(500);
    let server = setup.start();
    server.client().check("CL.THROTTLE g 2 3 0.3 0", "0 3 3 -1 0");
    server.client().check("CL.WINDOW w 3 0.3 0", "0 3 3 -1 0");
}

#[test]
fn an_rdb_without_our_keys_needs_no_module() {
    let server = Server::start();
    server.client().setup("SET plain 1\nBF.ADD k a\nDEL k");
    server.save_and_stop().without_aof().unload_modules().start().client().check("GET plain", "1");
}
