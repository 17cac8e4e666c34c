//! GCRA against a naive token bucket.

use crate::seeded;
use proptest::prelude::*;
use sluice::families::limiter::core::gcra::{Allowance, Found, Quota, Rate};
use sluice::families::limiter::core::{Verdict, Wait};

const START_NS: u64 = 1_800_000_000_123_456_789;
const MS: u64 = 1_000_000;
const SECOND: u64 = 1000 * MS;

/// A key, with the server's expiry.
#[derive(Clone, Copy)]
struct Key(Found);

impl Key {
    fn allowance(self, limit: u64, rate: Rate, now: u64) -> Allowance {
        let expired = matches!(self.0, Found::State(state) if now / MS > state.expiry_ms());
        Allowance::new(Quota::new(limit, rate).unwrap(), if expired { Found::Nothing } else { self.0 }, now)
    }

    fn peek(self, limit: u64, rate: Rate, quantity: u64, now: u64) -> Verdict {
        self.allowance(limit, rate, now).judge(quantity)
    }

    fn call(&mut self, limit: u64, rate: Rate, quantity: u64, now: u64) -> Verdict {
        let allowance = self.allowance(limit, rate, now);
        let verdict = allowance.judge(quantity);
        self.0 = allowance.settle(if verdict.is_allowed() { quantity } else { 0 }).map_or(self.0, Found::State);
        verdict
    }
}

/// Holds tokens in units of 1/period, and never expires.
struct Bucket {
    limit: u64,
    rate: Rate,
    tokens: u128,
}

impl Bucket {
    fn new(limit: u64, rate: Rate) -> Self {
        Self { limit, rate, tokens: u128::from(limit) * u128::from(rate.period_ns) }
    }

    fn wait(&mut self, ns: u64) {
        self.tokens =
            (self.tokens + u128::from(ns) * u128::from(self.rate.count)).min(Self::new(self.limit, self.rate).tokens);
    }

    fn whole_tokens(&self) -> u64 {
        (self.tokens / u128::from(self.rate.period_ns)) as u64
    }

    fn take(&mut self, quantity: u64) -> bool {
        let allowed = quantity <= self.whole_tokens();
        self.tokens -= u128::from(if allowed { quantity } else { 0 }) * u128::from(self.rate.period_ns);
        allowed
    }
}

/// From one request a year to 10^10 a second.
fn rates() -> impl Strategy<Value = Rate> {
    let counts = prop_oneof![1..20u64, 1..10_000_000_000u64, Just(10_000_000_000)];
    let periods = prop::sample::select(vec![SECOND, SECOND / 3 * 4, 60 * SECOND, 86_400 * SECOND, 31_557_600 * SECOND]);
    (counts, periods).prop_map(|(count, period_ns)| Rate { count, period_ns })
}

/// Pauses and quantities as fractions, so that they suit any quota.
fn calls() -> impl Strategy<Value = Vec<(f64, f64)>> {
    prop::collection::vec((prop_oneof![Just(0.0), 0.0..0.4], 0.0..1.1), 1..60)
}

fn pause_ns(fraction: f64, limit: u64, rate: Rate) -> u64 {
    ((fraction * limit as f64 * rate.period_ns as f64 / rate.count as f64) as u64).min(31_557_600 * SECOND)
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn admits_exactly_what_a_token_bucket_does(rate in rates(), limit in prop_oneof![1..12u64, 1..50_000_000u64], calls in calls()) {
        let (mut key, mut bucket, mut now) = (Key(Found::Nothing), Bucket::new(limit, rate), START_NS);
        for (pause, quantity) in calls {
            let (pause, quantity) = (pause_ns(pause, limit, rate), (quantity * quantity * limit as f64).round() as u64);
            now += pause;
            bucket.wait(pause);
            let peeked = key.peek(limit, rate, quantity, now);
            let verdict = key.call(limit, rate, quantity, now);
            prop_assert_eq!(peeked, verdict);
            prop_assert_eq!((verdict.is_allowed(), verdict.remaining), (bucket.take(quantity), bucket.whole_tokens()));
            prop_assert_eq!(verdict.wait == Wait::Never, quantity > limit);

            let admits_after = |quantity, ms: u64| key.peek(limit, rate, quantity, now + ms * MS).is_allowed();
            let is_exact = |quantity, ms: u64| ms > 1 << 42 || (admits_after(quantity, ms) && (ms == 0 || !admits_after(quantity, ms - 1)));
            prop_assert!(is_exact(limit, verdict.reset_ms));
            if let Wait::Milliseconds(ms) = verdict.wait {
                prop_assert!(is_exact(quantity, ms));
            }
        }
    }

    #[test]
    fn a_clock_step_back_gives_nothing_and_locks_no_longer_than_the_step(
        rate in rates(), limit in 1..12u64, calls in calls(), step in 1..10_000 * SECOND,
    ) {
        let (mut key, mut bucket, mut now) = (Key(Found::Nothing), Bucket::new(limit, rate), START_NS);
        key.call(limit, rate, limit.div_ceil(2), now);
        bucket.take(limit.div_ceil(2));
        now -= step;
        for (pause, quantity) in calls {
            let (pause, quantity) = (pause_ns(pause, limit, rate), (quantity * limit as f64) as u64);
            now += pause;
            bucket.wait(pause);
            let verdict = key.call(limit, rate, quantity, now);
            if verdict.is_allowed() {
                prop_assert!(bucket.take(quantity), "handed out allowance");
            } else if let Wait::Milliseconds(ms) = verdict.wait && quantity <= bucket.whole_tokens() {
                prop_assert!(ms <= step.div_ceil(MS), "locked for {} ms", ms);
            }
        }
    }

    #[test]
    fn a_new_quota_carries_over_requests(old in rates(), new in rates(), spent in 1..100u64, limit in 1..100u64) {
        let mut key = Key(Found::Nothing);
        key.call(100, old, spent, START_NS);
        let verdict = key.call(limit, new, 1000, START_NS);
        prop_assert_eq!(verdict.remaining, limit.saturating_sub(spent));

        let mut fresh = Key(Found::Nothing);
        fresh.call(limit, new, spent.min(limit), START_NS);
        let later = START_NS + pause_ns(0.3, limit, new);
        prop_assert_eq!(key.peek(limit, new, 1, later), fresh.peek(limit, new, 1, later));
    }

    #[test]
    fn several_limits_allow_only_if_all_do(limits in prop::collection::vec((rates(), 1..9u64, 0..9u64, 0..6u64), 1..5)) {
        let verdicts: Vec<_> = limits.into_iter().map(|(rate, limit, spent, quantity)| {
            let mut key = Key(Found::Nothing);
            key.call(limit, rate, spent, START_NS);
            key.peek(limit, rate, quantity, START_NS)
        }).collect();
        let (position, deciding) = Verdict::deciding(verdicts.iter().copied()).unwrap();
        prop_assert_eq!(deciding, verdicts[position]);
        prop_assert_eq!(deciding.is_allowed(), verdicts.iter().all(Verdict::is_allowed));
        prop_assert!(verdicts.iter().all(|other| other.wait <= deciding.wait));
        prop_assert!(!deciding.is_allowed() || verdicts.iter().all(|other| other.remaining >= deciding.remaining));
    }
}
