//! A quota: so many requests until a fixed time, such as the end of a day or a month.

use super::meter::Meter;
use crate::codec::{DecodeError, require};
use crate::limits::MAX_COUNT;
use crate::time::{Millis, Nanos};

/// What a key stores.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quota {
    pub used: u64,
    pub reset_at: Millis,
    pub locked_until: Nanos,
}

impl Quota {
    pub fn expiry(&self) -> Millis {
        (if self.used > 0 { self.reset_at } else { Millis::ZERO }).max(self.locked_until.ceil())
    }

    /// The state with `requests` given back, or `None` if nothing is then left to remember.
    pub fn refunded(self, requests: u64, now: Nanos) -> Option<Self> {
        Some(Self { used: self.used.saturating_sub(requests), ..self }).filter(|quota| quota.expiry() > now.floor())
    }

    pub fn validated(self) -> Result<Self, DecodeError> {
        require(self.used <= MAX_COUNT, "count")?;
        require((Millis(1)..=Millis::LATEST).contains(&self.reset_at), "reset time")?;
        Ok(self)
    }
}

pub struct QuotaMeter {
    limit: u64,
    now: Millis,
    state: Quota,
}

impl QuotaMeter {
    /// The first charge fixes `reset_at`; a later caller's is ignored until then.
    pub fn new(limit: u64, reset_at: Millis, found: Option<Quota>, now: Nanos) -> Self {
        let now = now.floor();
        let state = match found {
            Some(state) if state.used > 0 && state.reset_at > now => state,
            _ => Quota { used: 0, reset_at, locked_until: found.map_or(Nanos::ZERO, |state| state.locked_until) },
        };
        Self { limit, now, state }
    }
}

impl Meter for QuotaMeter {
    type Change = Quota;

    fn limit(&self) -> u64 {
        self.limit
    }

    fn remaining(&self) -> u64 {
        self.limit.saturating_sub(self.state.used)
    }

    fn wait_for(&self, _quantity: u64) -> Millis {
        self.state.reset_at - self.now
    }

    fn reset_after(&self, charged: u64) -> Millis {
        if self.state.used + charged > 0 { self.state.reset_at - self.now } else { Millis::ZERO }
    }

    fn locked_until(&self) -> Nanos {
        self.state.locked_until
    }

    /// A period that has just ended has nothing left to count toward.
    fn charge(&self, quantity: u64) -> Option<Quota> {
        let Quota { used, reset_at, .. } = self.state;
        (quantity > 0 && reset_at > self.now).then_some(Quota {
            used: used + quantity,
            reset_at,
            locked_until: Nanos::ZERO,
        })
    }

    fn refuse(&self, locked_until: Nanos) -> Option<Quota> {
        (locked_until != self.state.locked_until).then_some(Quota { locked_until, ..self.state })
    }
}
