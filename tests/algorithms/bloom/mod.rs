//! Bloom filters.

mod error_promise;
mod forgetting;

use crate::{ABSENT, UNLIMITED, in_batches};
use sluice::families::bloom::core::{Filter, Kind, Spec};
use std::ops::Range;

pub fn filter(kind: Kind, error: f64, capacity: u64, expansion: u16, now_ms: u64) -> Filter {
    Filter::create(Spec { kind, error, capacity, expansion, non_scaling: false }, || now_ms, UNLIMITED).unwrap()
}

fn add(filter: &mut Filter, numbers: Range<u64>, now_ms: u64) {
    in_batches(numbers, |items| assert_eq!(filter.add(items, || now_ms, UNLIMITED, |_| ()).stopped, None));
}

fn hits(filter: &Filter, numbers: Range<u64>, now_ms: u64) -> u64 {
    let mut hits = 0;
    in_batches(numbers, |items| filter.look_up(items, || now_ms, |_, found| hits += u64::from(found)));
    hits
}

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
