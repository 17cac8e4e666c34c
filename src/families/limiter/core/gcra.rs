//! The generic cell rate algorithm.
//!
//! At `count` requests a `period`, time is measured in ticks of 1/`count` nanoseconds. One request
//! then costs exactly `period` ticks, and nothing is ever rounded.

use super::verdict::{Verdict, Wait};
use super::{MAX_COUNT, MAX_PERIOD_NS, MAX_TIME_MS, NS_PER_MS};
use crate::codec::{self, DecodeError, Encoded, require};
use serde::{Deserialize, Serialize};

/// A hundred million years.
const MAX_REFILL_NS: u128 = MAX_PERIOD_NS as u128 * 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub count: u64,
    pub period_ns: u64,
}

impl Rate {
    #[inline]
    fn cost(self, requests: u64) -> u128 {
        u128::from(requests) * u128::from(self.period_ns)
    }

    #[inline]
    fn ticks(self, ns: u64) -> u128 {
        u128::from(ns) * u128::from(self.count)
    }

    #[inline]
    fn whole_ms(self, ticks: u128) -> u64 {
        let each = self.ticks(NS_PER_MS);
        quotient(ticks.saturating_add(each - 1), each)
    }
}

/// Saturates. Most spans fit in 64 bits, where dividing is one instruction and not a call.
#[inline]
fn quotient(ticks: u128, each: u128) -> u64 {
    match (u64::try_from(ticks), u64::try_from(each)) {
        (Ok(ticks), Ok(each)) => ticks / each,
        _ => (ticks / each).try_into().unwrap_or(u64::MAX),
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Quota {
    limit: u64,
    rate: Rate,
}

impl Quota {
    /// `None` where a spent allowance would take over a hundred million years to come back.
    #[inline]
    pub fn new(limit: u64, rate: Rate) -> Option<Self> {
        (rate.cost(limit) <= MAX_REFILL_NS.saturating_mul(rate.count.into())).then_some(Self { limit, rate })
    }
}

/// What a key stores. The rate is kept so that a new one carries over requests, not seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gcra {
    /// When the allowance is full again, in ticks since 1970: the theoretical arrival time.
    pub(super) full_at: u128,
    pub(super) rate: Rate,
}

impl Gcra {
    /// Rounded up, so that expiry never hands out allowance early.
    #[inline]
    pub fn expiry_ms(&self) -> u64 {
        self.rate.whole_ms(self.full_at)
    }

    /// The state with `requests` given back, or `None` if the allowance is then full.
    pub fn refunded(self, requests: u64, now_ns: u64) -> Option<Self> {
        let full_at = self.full_at.saturating_sub(self.rate.cost(requests));
        (full_at > self.rate.ticks(now_ns)).then_some(Self { full_at, ..self })
    }

    pub(super) fn validate(&self) -> Result<(), DecodeError> {
        let Rate { count, period_ns } = self.rate;
        require((1..=MAX_COUNT).contains(&count), "count")?;
        require((1..=MAX_PERIOD_NS).contains(&period_ns), "period")?;
        require(self.full_at < 1 << 127 && self.expiry_ms() <= MAX_TIME_MS, "arrival time")
    }

    pub fn encode(&self) -> Encoded {
        codec::encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let state: Self = codec::decode(bytes)?;
        state.validate().map(|()| state)
    }
}

/// What a call finds at its key.
#[derive(Debug, Clone, Copy)]
pub enum Found {
    Nothing,
    State(Gcra),
    /// redis-cell stores when the allowance is full again, and no rate.
    RedisCell {
        full_at_ns: u64,
    },
}

impl Found {
    /// The length of the strings that redis-cell writes, from 2001 to 2286.
    pub const REDIS_CELL_DIGITS: usize = 19;

    /// Recognises redis-cell's string: a time in nanoseconds, within two seconds of the key's expiry.
    pub fn from_redis_cell(string: &[u8], expiry_ms: u64) -> Option<Self> {
        let full_at_ns: u64 = str::from_utf8(string).ok()?.parse().ok()?;
        ((full_at_ns / NS_PER_MS).abs_diff(expiry_ms) <= 2000).then_some(Self::RedisCell { full_at_ns })
    }
}

/// One key at one moment, under the caller's quota.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    quota: Quota,
    now: u128,
    /// Ticks until the allowance is full; at most the cost of the whole limit.
    spent: u128,
    /// Whether the stored state no longer says this, so that even a refusal must write.
    requoted: bool,
}

impl Allowance {
    #[inline]
    pub fn new(quota: Quota, found: Found, now_ns: u64) -> Self {
        let Quota { limit, rate } = quota;
        let now = rate.ticks(now_ns);
        let (spent, new_rate) = match found {
            Found::Nothing => (0, false),
            Found::State(state) if state.rate == rate => (state.full_at.saturating_sub(now), false),
            Found::State(Gcra { full_at, rate: old }) => {
                let (ticks, each) = (full_at.saturating_sub(old.ticks(now_ns)), old.cost(1));
                let whole = (ticks / each).min(limit.into()) as u64;
                (rate.cost(whole) + (ticks % each * rate.cost(1)).div_ceil(each), true)
            }
            Found::RedisCell { full_at_ns } => (rate.ticks(full_at_ns.saturating_sub(now_ns)), true),
        };
        // More than the limit is spent after the limit was lowered, or the clock stepped back.
        let most = rate.cost(limit);
        Self { quota, now, spent: spent.min(most), requoted: new_rate || spent > most }
    }

    #[inline(always)]
    pub fn judge(&self, quantity: u64) -> Verdict {
        let Quota { limit, rate } = self.quota;
        let (most, wanted) = (rate.cost(limit), self.spent + rate.cost(quantity));
        let (wait, spent) = if wanted <= most {
            (Wait::Allowed, wanted)
        } else if quantity <= limit {
            (Wait::Milliseconds(rate.whole_ms(wanted - most)), self.spent)
        } else {
            (Wait::Never, self.spent)
        };
        Verdict { wait, limit, remaining: quotient(most - spent, rate.cost(1)), reset_ms: rate.whole_ms(spent) }
    }

    /// The state to store once `charged` requests are admitted, or `None` if nothing changes.
    #[inline]
    pub fn settle(&self, charged: u64) -> Option<Gcra> {
        let rate = self.quota.rate;
        let changes = charged > 0 || (self.requoted && self.spent > 0);
        changes.then(|| Gcra { full_at: self.now + self.spent + rate.cost(charged), rate })
    }
}
