//! Filters with a `WINDOW`, on the real clock. tests/algorithms holds them to the millisecond.

use crate::support::{Client, Server, Setup, items, wait_until};
use crate::{now_ms, sleep_ms};
use redis::Value;

#[test]
fn every_copy_forgets_at_the_same_moment() {
    let aof = "appendonly yes\nappendfsync always";
    let primary = Setup::new().config(aof).start();
    let replica = primary.replica(Setup::new());
    let mut client = primary.client();

    // Epochs of a 4-second window are 2 seconds long, and an item lives to the end of the third.
    sleep_ms(2000 - now_ms() % 2000);
    let forgotten_at = now_ms() / 2000 * 2000 + 6000;
    client.check("BF.INSERT feed WINDOW 4 ERROR 1e-6 ITEMS old renewed", "1 1");
    sleep_ms(2000);
    client.check("BF.MADD feed renewed new", "0 1");
    client.check("BF.CARD feed", "3");
    client.setup("SAVE");
    primary.sync(&replica);
    let digest = client.digest();

    let from_rdb = Setup::new().without_aof();
    std::fs::copy(primary.setup.path("dump.rdb"), from_rdb.path("dump.rdb")).unwrap();
    let copies = [replica, from_rdb.start(), primary.kill().start()];
    let mut clients: Vec<Client> = copies.iter().map(Server::client).collect();
    assert!(clients.iter_mut().all(|client| client.digest() == digest) || now_ms() >= forgotten_at);
    let mut saw_it_forget = false;
    while !saw_it_forget {
        for client in &mut clients {
            let (before, reply, after) = (now_ms(), client.run("BF.MEXISTS feed old renewed new"), now_ms());
            assert!(after >= forgotten_at || reply == "1 1 1", "{reply}");
            assert!(before < forgotten_at || after >= forgotten_at + 2000 || reply == "0 1 1", "{reply}");
            saw_it_forget = before >= forgotten_at + 100;
        }
        sleep_ms(20);
    }
}

#[test]
fn the_memory_of_a_burst_comes_back_with_no_call_and_the_options_stay() {
    let (_server, mut client) = crate::start();
    let burst = items("burst", 0..50_000);
    for capacity in [1000, 100_000] {
        client.setup("FLUSHALL SYNC");
        client.get_with::<u64>(&format!("BF.BULKADD feed CAPACITY {capacity} WINDOW 1 LINES"), burst.join("\n"));
        assert!(client.info("sluice_filter_bytes") > 50_000);
        wait_until("the memory is back", || client.info("sluice_filter_bytes") < 300);
        assert_eq!(client.hits("feed", &burst), 0);
        client.check("BF.CARD feed", "0");
        client.check("BF.ADD feed next", "1");
        assert!(client.run("BF.STATS feed").ends_with("window 1"));
    }
}

#[test]
fn each_add_renews_the_time_to_live_which_never_ends_a_window_early() {
    let (_server, mut client) = crate::start();
    client.setup("BF.INSERT short WINDOW 1000 EX 1 ITEMS a\nBF.INSERT feed WINDOW 1 EX 2 ITEMS a");
    assert!(client.get::<i64>("TTL short") >= 999);
    for item in ["a", "b", "c"] {
        sleep_ms(900);
        client.setup(&format!("BF.ADD feed {item}"));
        assert!(client.get::<i64>("PTTL feed") > 1500);
    }
    client.setup("PERSIST feed\nBF.ADD feed d");
    client.check("TTL feed", "-1");
}

#[test]
fn a_users_feed_takes_a_few_hundred_bytes() {
    let (_server, mut client) = crate::start();
    for epoch in 0..4 {
        sleep_ms(500 - now_ms() % 500);
        client.get_with::<Value>(
            "BF.INSERT feed CAPACITY 500 WINDOW 1 ITEMS",
            items("story", epoch * 11..epoch * 11 + 11),
        );
    }
    assert!(client.get::<u64>("MEMORY USAGE feed") <= 320);
}
