//! Filters with a window.

use super::{add, assert_rate, filter, hits, windowed};
use crate::seeded;
use proptest::prelude::*;
use sluice::base::memory::Footprint;
use sluice::base::time::Millis;
use sluice::families::bloom::core::{Describe, Filter, Kind};
use sluice::structures::filter::Membership;
use std::collections::HashMap;

const WINDOW_MS: u64 = 10_000;
const START_MS: u64 = 1_800_000_001_234;

fn feed(error: f64, capacity: u64) -> Filter {
    filter(windowed(10), error, capacity, 2, START_MS)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn items_stay_for_one_window_and_go_within_one_and_a_half(
        calls in prop::collection::vec((0..4000u64, 0..40u64, 0..8u64), 1..80),
    ) {
        let (mut filter, mut now) = (feed(1e-12, 10), START_MS);
        let mut last_added = HashMap::new();
        for (pause, first, count) in calls {
            now += pause;
            add(&mut filter, first..first + count, now);
            last_added.extend((first..first + count).map(|item| (item, now)));
            for (&item, &at) in &last_added {
                prop_assert!(at + WINDOW_MS < now || hits(&filter, item..item + 1, at + WINDOW_MS) == 1);
                prop_assert_eq!(hits(&filter, item..item + 1, now.max(at + WINDOW_MS * 3 / 2)), 0);
            }
            prop_assert_eq!(filter.totals(Millis(now)).items, hits(&filter, 0..50, now));
        }
    }

    #[test]
    fn a_clock_that_steps_back_loses_nothing(calls in prop::collection::vec((0..3000u64, 0..3u64, 0..20_000u64), 1..60)) {
        let (mut filter, mut elapsed, mut stepped) = (feed(1e-12, 10), 0, 0);
        let mut added_at = Vec::new();
        for (pause, choice, step) in calls {
            elapsed += pause;
            stepped += if choice == 0 { step } else { 0 };
            let (item, clock) = (added_at.len() as u64, START_MS + elapsed - stepped);
            add(&mut filter, item..item + 1, clock);
            added_at.push(elapsed);
            let first = added_at.partition_point(|at| at + WINDOW_MS < elapsed) as u64;
            prop_assert_eq!(hits(&filter, first..item + 1, clock), item + 1 - first);
        }
    }
}

/// Runs six windows of traffic in 600 ticks, checking the rate as it goes. Returns the most memory
/// that it took, over that of a plain filter.
fn run(error: f64, capacity: u64, traffic: impl Fn(u64) -> std::ops::Range<u64>) -> f64 {
    let (mut feed, mut most) = (feed(error, capacity), 0);
    for tick in 0..600 {
        let now = START_MS + tick * WINDOW_MS / 100;
        add(&mut feed, traffic(tick), now);
        most = most.max(feed.heap_bytes());
        if tick % 50 == 37 {
            assert_rate(&feed, error, 200_000, now);
        }
    }
    most as f64 / filter(Kind::Plain, error, capacity, 2, 0).heap_bytes() as f64
}

#[test]
fn steady_traffic_keeps_the_rate_in_about_twice_the_memory() {
    for error in [1e-2, 1e-3, 1e-6] {
        for capacity in [10_000, 300_000] {
            let each = capacity / 100;
            let fresh = run(error, capacity, |tick| tick * each..(tick + 1) * each);
            let returning = run(error, capacity, |tick| tick % 25 * 4 * each..(tick % 25 + 1) * 4 * each);
            assert!(fresh <= 2.2 && returning <= 4.0, "{error} {capacity}: {fresh} {returning}");
        }
    }
}

#[test]
fn bursts_keep_the_rate() {
    for error in [0.1, 1e-2, 1e-4] {
        assert!(run(error, 2000, |tick| tick << 20..(tick << 20) + if tick % 70 == 30 { 100_000 } else { 5 }) > 20.0);
    }
}

#[test]
fn a_users_feed_takes_a_few_hundred_bytes() {
    let mut feed = filter(windowed(1), 0.01, 500, 2, 0);
    for epoch in 0..4 {
        add(&mut feed, epoch * 11..epoch * 11 + 11, epoch * 500);
    }
    // With its key and the server's wrapper it then stays within 320.
    assert!(size_of::<Filter>() + feed.heap_bytes() <= 280, "{}", feed.heap_bytes());
}

#[test]
fn it_is_past_its_capacity_when_one_window_has_more_distinct_items() {
    for (new_each_half, returning, is_past) in [(450, 0, false), (600, 0, true), (0, 950, false), (100, 900, true)] {
        let mut filter = feed(1e-9, 1000);
        for half in 0..6 {
            let now = START_MS + half * WINDOW_MS / 2;
            let first_new = 10_000 + half * new_each_half;
            add(&mut filter, 0..returning, now);
            add(&mut filter, first_new..first_new + new_each_half, now);
            assert_eq!(filter.is_past_capacity(), is_past && half > 0, "{new_each_half} {returning} {half}");
            let in_a_window = returning + new_each_half * (half + 1).min(2);
            assert_eq!(filter.totals(Millis(now)).capacity, in_a_window.max(1000));
        }
    }
}
