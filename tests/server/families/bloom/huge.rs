//! Five billion phone numbers in one key. It prints the figures of docs/performance.md.

use crate::support::{Client, Server, Setup};
use std::time::Instant;

const NUMBERS: u64 = 5_000_000_000;
const BATCH: u64 = 1_000_000;
const FIRST: u64 = 13_000_000_000;

/// A million 11-digit numbers from `start`, a multiple of a million.
fn batch(start: u64, data: &mut Vec<u8>) -> &[u8] {
    if data.is_empty() {
        data.extend((0..BATCH).flat_map(|number| format!("{number:011}").into_bytes()));
    }
    let prefix = (start / BATCH).to_string();
    data.chunks_exact_mut(11).for_each(|number| number[..5].copy_from_slice(prefix.as_bytes()));
    data
}

/// The share of the numbers in every `step`-th batch from `first` that the filter holds.
fn found(client: &mut Client, first: u64, step: u64) -> f64 {
    let mut data = Vec::new();
    let ones = (first..first + NUMBERS).step_by((step * BATCH) as usize).map(|start| {
        let bitmap: Vec<u8> = client.get_with("BF.BULKEXISTS k WIDTH 11", batch(start, &mut data));
        bitmap.iter().map(|byte| u64::from(byte.count_ones())).sum::<u64>()
    });
    ones.sum::<u64>() as f64 / (NUMBERS / step) as f64
}

fn check(server: &Server, when: &str) -> (f64, f64) {
    let mut client = server.client();
    let (present, absent) = (found(&mut client, FIRST, 50), found(&mut client, FIRST + NUMBERS, 50));
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let peak_kb =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    let (used, peak) = (client.info("used_memory") as f64, peak_kb.unwrap() * 1024.0);
    println!(
        "{when}: of 100 million each, {present} of present and {absent} of absent found; used {used}, peak resident {peak}"
    );
    assert!(present == 1.0 && absent <= 0.01 && used <= 7e9 && peak <= 1.15 * used);
    (present, absent)
}

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    println!("{what}: {:.3?}", start.elapsed());
    result
}

#[test]
#[ignore = "takes minutes and 8 GB: make test-huge"]
fn five_billion_numbers_fit_in_one_key_and_survive_a_restart() {
    let server = Setup::new().start();
    let (mut client, mut data) = (server.client(), Vec::new());
    timed("reserve", || client.check("BF.RESERVE k 0.01 5000000000", "OK"));
    timed("fill", || {
        for start in (FIRST..FIRST + NUMBERS).step_by(BATCH as usize) {
            client.get_with::<u64>("BF.BULKADD k WIDTH 11", batch(start, &mut data));
        }
    });
    let before = check(&server, "filled");
    timed("save", || client.check("SAVE", "OK"));
    let setup = server.stop();
    let server = timed("restart", || setup.start());
    assert_eq!(check(&server, "restarted"), before);
}
