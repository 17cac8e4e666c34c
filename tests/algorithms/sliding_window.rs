//! The sliding window against a naive log of every request.

use crate::{UNLIMITED, seeded};
use proptest::prelude::*;
use sluice::families::limiter::core::Wait;
use sluice::families::limiter::core::window::{Step, Window};
use sluice::memory::Footprint;

const START_MS: u64 = 1_800_000_000_000;

fn call(window: &mut Window, limit: u64, mut step: Step) -> sluice::families::limiter::core::Verdict {
    if window.expiry_ms().is_some_and(|expiry| step.now_ms > expiry) {
        *window = Window::default();
    }
    let verdict = window.judge(limit, step);
    step.quantity *= u64::from(verdict.is_allowed());
    if step.quantity > 0 || window.is_requoted_by(step) {
        window.record(step, UNLIMITED).unwrap();
    }
    verdict
}

fn calls() -> impl Strategy<Value = Vec<(u64, u64)>> {
    prop::collection::vec((prop_oneof![Just(0), 0..4u64, 0..40u64], prop_oneof![Just(1), 0..35u64]), 1..300)
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn admits_exactly_what_a_log_does(quotas in prop::collection::vec((1..30u64, 1..90u64), 1..4), calls in calls()) {
        let (mut window, mut now_ms) = (Window::default(), START_MS);
        // When each request was admitted, and the period that they were last held for.
        let (mut log, mut held_for) = (Vec::new(), 0);
        for (index, (pause, quantity)) in calls.into_iter().enumerate() {
            let (limit, period_ms) = quotas[index / 50 % quotas.len()];
            now_ms += pause;
            log.retain(|at| at + period_ms.min(held_for) > now_ms);
            held_for = period_ms;
            let held_after = |log: &[u64], ms| log.iter().filter(|&at| at + period_ms > now_ms + ms).count() as u64;
            let expected = match (0..=period_ms).find(|&ms| quantity == 0 || held_after(&log, ms) + quantity <= limit) {
                Some(0) => Wait::Allowed,
                Some(ms) => Wait::Milliseconds(ms),
                None => Wait::Never,
            };
            if expected == Wait::Allowed {
                log.extend((0..quantity).map(|_| now_ms));
            }
            let verdict = call(&mut window, limit, Step { now_ms, period_ms, quantity });
            prop_assert_eq!((verdict.wait, verdict.remaining), (expected, limit.saturating_sub(log.len() as u64)));
            prop_assert_eq!(Some(verdict.reset_ms), (0..).find(|&ms| held_after(&log, ms) == 0));
        }
    }

    #[test]
    fn a_clock_step_back_never_admits_too_many(limit in 1..30u64, period_ms in 1..90u64, step in 1..200u64, calls in calls()) {
        let (mut window, mut elapsed, mut log) = (Window::default(), 0, Vec::new());
        for (index, (pause, quantity)) in calls.into_iter().enumerate() {
            elapsed += pause;
            let now_ms = START_MS + elapsed - if index > 20 { step } else { 0 };
            match call(&mut window, limit, Step { now_ms, period_ms, quantity }).wait {
                Wait::Allowed => log.extend((0..quantity).map(|_| elapsed)),
                Wait::Milliseconds(ms) => prop_assert!(ms <= period_ms + step),
                Wait::Never => {}
            }
            prop_assert!(log.iter().filter(|&at| at + period_ms > elapsed).count() as u64 <= limit);
        }
    }
}

#[test]
fn a_million_entries_slide_in_constant_memory_and_shrink_when_idle() {
    let mut window = Window::default();
    let step = |ms, quantity| Step { now_ms: START_MS + ms, period_ms: 1_000_000, quantity };
    for ms in 0..3_000_000 {
        assert!(call(&mut window, 1_000_000, step(ms, 1)).is_allowed());
    }
    assert!(window.heap_bytes() <= 20_000_000);
    assert_eq!(call(&mut window, 1_000_000, step(2_999_999, 654_321)).wait, Wait::Milliseconds(654_321));
    call(&mut window, 1_000_000, step(3_999_990, 1));
    assert!(window.heap_bytes() < 1000);
}
