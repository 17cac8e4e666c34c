//! Quotas and locks against a plain counter.

use crate::seeded;
use proptest::prelude::*;
use sluice::families::limiter::core::quota::QuotaMeter;
use sluice::families::limiter::core::{Request, Wait, decide};
use sluice::time::{Millis, Nanos};

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn admits_exactly_what_a_counter_with_a_lock_does(
        calls in prop::collection::vec((-20..40i64, 1..20u64, 0..9u64, any::<bool>(), prop::option::weighted(0.1, 1..60u64)), 1..100),
    ) {
        let (mut stored, mut now) = (None, 1_000_000u64);
        let (mut used, mut ends, mut locked_until) = (0, 0, 0);
        for (step, limit, quantity, is_partial, block) in calls {
            now = now.saturating_add_signed(step);
            let (reset_at, nanos) = ((now / 100 + 1) * 100, |ms| Nanos(ms * 1_000_000));
            // The server expires the key, and a step back does not bring it back.
            if now >= ends.max(locked_until) {
                (stored, used, ends, locked_until) = (None, 0, 0, 0);
            }
            let held = if now < ends { used } else { 0 };
            let room = if now < locked_until { 0 } else { limit.saturating_sub(held) };
            let expected = if is_partial { quantity.min(room) } else if quantity <= room { quantity } else { 0 };

            let request = Request { quantity, is_partial, max_wait: None, block: block.map(nanos) };
            let decision = decide(&QuotaMeter::new(limit, Millis(reset_at), stored, nanos(now)), request, nanos(now));
            stored = decision.change.or(stored);
            prop_assert_eq!(decision.granted, expected);
            if expected > 0 {
                (used, ends, locked_until) = (held + expected, if held > 0 { ends } else { reset_at }, 0);
            } else if let Some(block) = block.filter(|_| quantity > 0 && now >= locked_until) {
                (used, ends, locked_until) = (held, if held > 0 { ends } else { 0 }, now + block);
            }
            if let Wait::Refused(wait) = decision.verdict.wait {
                prop_assert!(now + wait.0 >= locked_until && now + wait.0 <= locked_until.max(ends));
            }
        }
    }
}
