//! The migration of docs/migration.md under Sentinel, there and back, under load.

use super::redisbloom;
use crate::families::found;
use crate::support::{Client, Server, Setup, command, profile, skip, wait_until};
use redis::Value;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

fn primary_port(sentinel: &mut Client) -> u16 {
    sentinel.get::<(String, u16)>("SENTINEL GET-MASTER-ADDR-BY-NAME main").1
}

/// Writes an item to a key of each type. Returns whether the replica has it too.
fn write(server: &Server, item: &str) -> Option<bool> {
    let mut client = Client::try_connect(&server.url(), 2)?;
    for words in
        ["BF.ADD bloom %", "CF.ADD cuckoo %", "CMS.INCRBY counts % 1", "TOPK.ADD top hot", "TDIGEST.ADD digest 1"]
    {
        command(&words.replace('%', item)).query::<Value>(&mut client.0).ok()?;
    }
    command("WAIT 1 200").query(&mut client.0).ok()
}

#[test]
#[ignore = "needs the peers"]
fn failing_over_and_back_loses_no_acknowledged_write() {
    if profile::is_production() {
        return skip("Sentinel needs the commands that the profile renames");
    }
    let theirs = redisbloom().start();
    theirs
        .client()
        .setup("CF.RESERVE cuckoo 100000\nCMS.INITBYDIM counts 2000 5\nTOPK.RESERVE top 3\nTDIGEST.CREATE digest");
    let ours = theirs.replica(Setup::without_modules().sluice("bf-layout classic"));
    let sentinel = Setup::sentinel_of(&theirs).start();
    let (acknowledged, done) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let make_progress = || {
        let goal = acknowledged.lock().unwrap().len() + 200;
        wait_until("writes go on", || acknowledged.lock().unwrap().len() > goal);
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut sentinel = sentinel.client();
            for item in (0..100_000).take_while(|_| !done.load(SeqCst)).map(|number| format!("item-{number}")) {
                let primary = if primary_port(&mut sentinel) == ours.port() { &ours } else { &theirs };
                if write(primary, &item) == Some(true) {
                    acknowledged.lock().unwrap().push(item);
                }
                crate::sleep_ms(1);
            }
        });
        for (old, new) in [(&theirs, &ours), (&ours, &theirs)] {
            make_progress();
            wait_until("Sentinel starts a failover", || sentinel.client().run("SENTINEL FAILOVER main") == "OK");
            wait_until("the old primary follows", || {
                let info = Client::try_connect(&old.url(), 2)
                    .and_then(|mut client| command("INFO").query::<String>(&mut client.0).ok());
                info.is_some_and(|info| info.contains("master_link_status:up"))
            });
            make_progress();
            assert_eq!(primary_port(&mut sentinel.client()), new.port());
            let written = acknowledged.lock().unwrap().clone();
            for mut client in [old.client(), new.client()] {
                let count = written.len() as u64;
                assert_eq!(
                    ["BF.MEXISTS bloom", "CF.MEXISTS cuckoo"].map(|words| found(&mut client, words, &written)),
                    [count; 2]
                );
                let counts = [
                    client.field("CMS.INFO counts", "count"),
                    client.field("TOPK.LIST top WITHCOUNT", "hot"),
                    client.field("TDIGEST.INFO digest", "Observations"),
                ];
                assert!(counts.iter().all(|&held| held >= count), "{counts:?} of {count}");
            }
        }
        done.store(true, SeqCst);
    });
}
