//! Seeded statistical and property tests of the algorithms, with an injected clock and no server.

mod decode;
mod decoders;
mod error_promise;
mod forgetting;
mod gcra;
mod sliding_window;

use proptest::test_runner::{Config, RngSeed};
use sluice::families::bloom::core::{Filter, Kind, Spec};
use sluice::memory::MemoryRule;
use std::ops::Range;

const UNLIMITED: MemoryRule<'static> = &|_| Ok(());

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn filter(kind: Kind, error: f64, capacity: u64, expansion: u16, now_ms: u64) -> Filter {
    Filter::create(Spec { kind, error, capacity, expansion, non_scaling: false }, || now_ms, UNLIMITED).unwrap()
}

/// Calls `each` on the items with these numbers, a batch at a time.
fn in_batches(numbers: Range<u64>, mut each: impl FnMut(&mut dyn Iterator<Item = (usize, &[u8])>)) {
    for start in numbers.clone().step_by(4096) {
        let batch: Vec<_> = (start..numbers.end.min(start + 4096)).map(u64::to_be_bytes).collect();
        each(&mut batch.iter().map(|item| &item[..]).enumerate());
    }
}

fn add(filter: &mut Filter, numbers: Range<u64>, now_ms: u64) {
    in_batches(numbers, |items| assert_eq!(filter.add(items, || now_ms, UNLIMITED, |_| ()).stopped, None));
}

fn hits(filter: &Filter, numbers: Range<u64>, now_ms: u64) -> u64 {
    let mut hits = 0;
    in_batches(numbers, |items| filter.look_up(items, || now_ms, |_, found| hits += u64::from(found)));
    hits
}

/// Numbers that no test adds.
const ABSENT: u64 = 1 << 60;

/// Checks the false positives among absent items against a binomial bound: the mean and four
/// standard deviations, which a filter exactly at `error` passes 99.99% of the time.
#[track_caller]
fn assert_rate(filter: &Filter, error: f64, trials: u64, now_ms: u64) {
    let (found, mean) = (hits(filter, ABSENT..ABSENT + trials, now_ms), error * trials as f64);
    assert!(
        found as f64 <= mean + 4.0 * mean.sqrt() + 1.0,
        "{found} of {trials} at {error}: {:?}",
        filter.totals(|| now_ms)
    );
    assert!(filter.estimated_error(now_ms) <= error, "{:?}", filter.totals(|| now_ms));
}
