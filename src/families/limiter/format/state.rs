//! The stored form of each kind's state, which values and records share.

use super::super::core::fixed::Fixed;
use super::super::core::gcra::{Gcra, Rate};
use super::super::core::leases::MAX_HOLDER_BYTES;
use super::super::core::quota::{Period, Quota};
use super::super::core::window::{Terms, WindowChange};
use crate::base::codec::{DecodeError, require};
use crate::base::limits::MAX_COUNT;
use crate::base::time::{Millis, Nanos};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredGcra {
    pub full_at: u128,
    pub count: u64,
    pub period: Nanos,
    pub faster_since: Option<Nanos>,
    pub locked_until: Nanos,
}

/// A late period has no fields of its own, so that a release without such periods can read it, as a period
/// that has ended. Callers' times are whole seconds, which leaves room:
///
/// - `reset_at` is [`LATE_MARK`] past the time that the caller named;
/// - `locked_until` is rounded up to a millisecond, and has a nanosecond added for each second of lateness.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredQuota {
    pub used: u64,
    pub reset_at: Millis,
    pub locked_until: Nanos,
}

const LATE_MARK: Millis = Millis(1);

#[derive(Serialize, Deserialize)]
pub(super) struct StoredFixed {
    pub used: u64,
    pub ends_at: Millis,
    pub locked_until: Nanos,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredTerms {
    pub period: Millis,
    pub limit: u64,
    pub locked_until: Nanos,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredEntries {
    pub terms: StoredTerms,
    /// For each, the time since the one before, or since 1970, and its quantity.
    pub entries: Vec<(Millis, u64)>,
}

impl From<Gcra> for StoredGcra {
    #[inline]
    fn from(Gcra { full_at, rate: Rate { count, period }, faster_since, locked_until }: Gcra) -> Self {
        Self { full_at, count, period, faster_since, locked_until }
    }
}

impl StoredGcra {
    pub fn read(self) -> Result<Gcra, DecodeError> {
        let Self { full_at, count, period, faster_since, locked_until } = self;
        Gcra { full_at, rate: Rate { count, period }, faster_since, locked_until }.validated()
    }
}

impl From<Quota> for StoredQuota {
    #[inline]
    fn from(Quota { used, period, locked_until }: Quota) -> Self {
        match period {
            Period::EndsAt(reset_at) => Self { used, reset_at, locked_until },
            Period::Late { reset_at, seconds_late } => {
                let rounded_lock = Nanos(locked_until.ceil().0.saturating_mul(Nanos::MILLISECOND.0));
                Self { used, reset_at: reset_at + LATE_MARK, locked_until: rounded_lock + Nanos(seconds_late) }
            }
        }
    }
}

impl StoredQuota {
    pub fn read(self) -> Result<Quota, DecodeError> {
        let Self { used, reset_at, locked_until } = self;
        let is_late = Millis(reset_at.0 % 1000) == LATE_MARK;
        if !is_late {
            return Quota { used, period: Period::EndsAt(reset_at), locked_until }.validated();
        }
        let seconds_late = locked_until.0 % Nanos::MILLISECOND.0;
        let period = Period::Late { reset_at: reset_at - LATE_MARK, seconds_late };
        Quota { used, period, locked_until: locked_until - Nanos(seconds_late) }.validated()
    }
}

impl From<Fixed> for StoredFixed {
    #[inline]
    fn from(Fixed { used, ends_at, locked_until }: Fixed) -> Self {
        Self { used, ends_at, locked_until }
    }
}

impl StoredFixed {
    pub fn read(self) -> Result<Fixed, DecodeError> {
        Fixed { used: self.used, ends_at: self.ends_at, locked_until: self.locked_until }.validated()
    }
}

impl From<Terms> for StoredTerms {
    fn from(Terms { period, limit, locked_until }: Terms) -> Self {
        Self { period, limit, locked_until }
    }
}

impl StoredTerms {
    pub fn read(self) -> Result<Terms, DecodeError> {
        Terms { period: self.period, limit: self.limit, locked_until: self.locked_until }.validated()
    }
}

impl StoredEntries {
    pub fn new(terms: Terms, entries: impl Iterator<Item = (Millis, u64)>) -> Self {
        let mut previous = Millis::ZERO;
        let since_previous = |(at, quantity)| {
            let gap = at - previous;
            previous = at;
            (gap, quantity)
        };
        Self { terms: terms.into(), entries: entries.map(since_previous).collect() }
    }

    pub fn read(mut self) -> Result<WindowChange, DecodeError> {
        let mut previous = Millis::ZERO;
        for (time, _) in &mut self.entries {
            *time = previous + *time;
            previous = *time;
        }
        Ok(WindowChange::Append { terms: self.terms.read()?, entries: self.entries })
    }
}

pub(super) fn check_lease(holder: &[u8], places: u64) -> Result<(), DecodeError> {
    require(holder.len() <= MAX_HOLDER_BYTES, "holder")?;
    require((1..=MAX_COUNT).contains(&places), "places")
}
