//! A filter of a gigabyte. It prints the figures of docs/performance.md.

use crate::support::{Client, Setup, items};
use redis::Value;

/// The server's own time for each of many calls of a hundred items, in microseconds, sorted.
fn times(client: &mut Client, words: &str) -> Vec<u64> {
    const CALLS: u64 = 20_000;
    client.setup(&format!(
        "CONFIG SET slowlog-max-len {}\nCONFIG SET slowlog-log-slower-than 0\nSLOWLOG RESET",
        CALLS + 9
    ));
    (0..CALLS).for_each(|call| _ = client.get_with::<Value>(words, items("timed", call * 100..call * 100 + 100)));
    let log: Vec<Vec<Value>> = client.get(&format!("SLOWLOG GET {CALLS}"));
    let mut times: Vec<u64> = log.into_iter().map(|entry| redis::from_redis_value_ref(&entry[2]).unwrap()).collect();
    times.sort();
    times
}

#[test]
#[ignore = "takes minutes and 2 GB: make test-huge"]
fn a_gigabyte_takes_adds_and_deletes_in_small_steps() {
    let server = Setup::new().start();
    let (mut client, mut added) = (server.client(), 0u32);
    while added == 0 || client.field("CF.INFO k", "Size") < 1 << 30 {
        let data: Vec<u8> = (added..added + 1_000_000).flat_map(u32::to_le_bytes).collect();
        added += client.get_with::<u32>("CF.BULKADD k ERROR 1e-12 WIDTH 4", data);
    }
    for words in ["CF.INSERT k ITEMS", "CF.MDEL k"] {
        let times = times(&mut client, words);
        println!(
            "{words}, with {added} items: median {} µs, longest {} µs",
            times[times.len() / 2],
            times[times.len() - 1]
        );
    }
    assert_eq!(client.field("CF.INFO k", "Number of items inserted"), u64::from(added));
}
