//! Leases against a plain map.

use crate::seeded;
use proptest::prelude::*;
use sluice::families::limiter::core::Wait;
use sluice::families::limiter::core::leases::Leases;
use sluice::memory::Footprint;
use sluice::time::{Millis, Nanos};
use std::collections::HashMap;

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn admits_exactly_what_a_map_does(calls in prop::collection::vec((-10..20i64, 1..6u64, 1..80u64, 0..8u8, 0..4u8), 1..100)) {
        let (mut leases, mut model, mut now) = (Leases::default(), HashMap::<u8, u64>::new(), 1_000_000u64);
        let nanos = |ms| Nanos(ms * 1_000_000);
        for (step, limit, lease, holder, action) in calls {
            now = now.saturating_add_signed(step);
            let holds = model.get(&holder).is_some_and(|&until| until > now);
            let change = if action == 0 {
                let change = leases.release(&[holder], nanos(now));
                prop_assert_eq!(change.is_some(), holds);
                model.retain(|&other, &mut until| !holds || other != holder && until > now);
                change
            } else {
                let (verdict, change) = leases.acquire(limit, nanos(lease), &[holder], nanos(now));
                model.retain(|_, until| *until > now);
                if holds || (model.len() as u64) < limit {
                    model.insert(holder, now + lease);
                    prop_assert_eq!(verdict.wait, Wait::Allowed);
                } else {
                    prop_assert_eq!(verdict.wait, Wait::Refused(Millis(model.values().min().unwrap() - now)));
                }
                prop_assert_eq!(verdict.remaining, limit.saturating_sub(model.len() as u64));
                prop_assert_eq!(verdict.reset.0, model.values().max().unwrap() - now);
                change
            };
            change.iter().for_each(|change| leases.apply(change));
            prop_assert_eq!(leases.expiry(), model.values().max().copied().map(Millis));
        }
    }
}

#[test]
fn memory_is_asked_for_before_it_is_taken_and_goes_with_the_holders() {
    let (mut leases, now, mut granted) = (Leases::default(), Nanos(1), 0);
    for holder in (0..200_000u32).map(u32::to_le_bytes) {
        granted = leases.demand_for(&holder).unwrap().total.max(granted);
        leases.apply(&leases.acquire(u64::MAX, Nanos(1000), &holder, now).1.unwrap());
        assert!(leases.demand_for(&holder).is_none());
        assert!(leases.heap_bytes() as u64 <= granted + (128 << 10));
    }
    for holder in (1..200_000u32).map(u32::to_le_bytes) {
        leases.apply(&leases.release(&holder, now).unwrap());
    }
    assert!(leases.heap_bytes() < 2000, "{}", leases.heap_bytes());
}
