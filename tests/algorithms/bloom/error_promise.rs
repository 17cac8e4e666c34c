//! The error rate holds for the whole filter, at capacity and however far it grows.

use super::{add, assert_rate, filter, hits};
use sluice::families::bloom::core::{Kind, Stored};
use sluice::memory::Footprint;

const RATES: [f64; 6] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6];

fn holds(error: f64, capacity: u64, expansion: u16, items: u64, most_trials: u64) {
    let mut filter = filter(Kind::Blocked, error, capacity, expansion, 0);
    let seed = capacity << 32;
    add(&mut filter, seed..seed + items, 0);
    assert_eq!(hits(&filter, seed..seed + items, 0), items, "a false negative");
    assert_rate(&filter, error, ((5000.0 / error) as u64).min(most_trials), 0);
}

#[test]
fn at_capacity() {
    for error in RATES {
        for capacity in [1, 2, 10, 100, 1000, 9999, 10_000, 100_000, 3_000_000] {
            holds(error, capacity, 0, capacity, 20_000_000);
            holds(error, capacity, 2, capacity, 2_000_000);
        }
    }
}

#[test]
fn grown_a_thousandfold() {
    for error in RATES {
        for (capacity, expansion) in [(1, 2), (7, 4), (100, 2), (1000, 10), (10_000, 2)] {
            holds(error, capacity, expansion, capacity * 1000, 3_000_000);
        }
    }
}

#[test]
fn grown_to_a_thousand_layers() {
    for error in RATES {
        for capacity in [1, 30] {
            holds(error, capacity, 1, capacity * 1000, 50_000);
        }
    }
}

#[test]
fn a_large_filter_comes_close_to_its_rate() {
    let mut filter = filter(Kind::Blocked, 0.01, 1_000_000, 0, 0);
    add(&mut filter, 0..1_000_000, 0);
    let found = hits(&filter, crate::ABSENT..crate::ABSENT + 2_000_000, 0) as f64;
    assert!((found / 2e6 / filter.estimated_error(0) - 1.0).abs() < 0.04, "the model is off: {found}");
    assert!(found > 18_500.0, "the filter is larger than it need be: {found}");
}

#[test]
fn a_default_filter_takes_240_bytes() {
    assert_eq!(size_of::<Stored>() + filter(Kind::Blocked, 0.01, 100, 2, 0).heap_bytes(), 240);
}
