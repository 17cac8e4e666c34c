//! Filters with a `WINDOW`, on the real clock. tests/algorithms holds them to the millisecond.

use crate::support::{Client, Server, Setup, items};
use crate::{now_ms, sleep_ms};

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
    let [_, _, from_aof] = copies;
    assert_eq!(from_aof.kill().start().client().digest(), digest, "a later restart has the same generations");
}

#[test]
fn the_memory_of_a_burst_comes_back() {
    let (_server, mut client) = crate::start();
    let burst = items("burst", 0..50_000);
    client.get_with::<u64>("BF.BULKADD feed CAPACITY 1000 WINDOW 1 LINES", burst.join("\n"));
    let grown: u64 = client.get("MEMORY USAGE feed");
    sleep_ms(1500);
    assert_eq!(client.hits("feed", &burst), 0);
    client.check("BF.CARD feed", "0");
    client.check("BF.ADD feed next", "1");
    assert!(client.get::<u64>("MEMORY USAGE feed") < grown / 20);
    assert!(client.run("BF.STATS feed").ends_with("window 1"));
}
