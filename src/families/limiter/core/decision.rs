//! The one decision, for every kind of limit and every option.

use super::gcra::Gcra;
use super::leases::LeaseChange;
use super::meter::Meter;
use super::quota::Quota;
use super::verdict::{Verdict, Wait};
use super::window::WindowChange;
use crate::time::{Millis, Nanos};

#[derive(Debug, Clone, Copy, Default)]
pub struct Request {
    /// 0 only looks.
    pub quantity: u64,
    /// Whether to grant as much of the quantity as fits.
    pub is_partial: bool,
    /// How far ahead it may be booked.
    pub max_wait: Option<Nanos>,
    /// For how long a refusal locks the key.
    pub block: Option<Nanos>,
}

impl Request {
    pub fn plain(quantity: u64) -> Self {
        Self { quantity, ..Self::default() }
    }
}

/// What happens to one key.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Delete,
    Gcra(Gcra),
    Window(WindowChange),
    Quota(Quota),
    Leases(LeaseChange),
}

pub struct Decision<C> {
    pub verdict: Verdict,
    pub granted: u64,
    pub change: Option<C>,
}

impl<C> Decision<C> {
    #[inline(always)]
    pub fn map<D>(self, convert: impl FnOnce(C) -> D) -> Decision<D> {
        Decision { verdict: self.verdict, granted: self.granted, change: self.change.map(convert) }
    }
}

#[inline(always)]
pub fn decide<M: Meter>(meter: &M, request: Request, now: Nanos) -> Decision<M::Change> {
    let limit = meter.limit();
    if limit == 0 {
        return Decision { verdict: Verdict::NOTHING_ALLOWED, granted: 0, change: None };
    }
    let (remaining, is_locked) = (meter.remaining(), meter.locked_until() > now);
    // A partial request is refused only where not even one fits.
    let needed = if request.is_partial { request.quantity.min(1) } else { request.quantity };
    let booking = || {
        let longest = request.max_wait.filter(|_| needed <= limit)?.ceil();
        meter.booking_delay(needed).filter(|&delay| delay <= longest)
    };
    let admit = |granted, wait| Decision {
        verdict: Verdict {
            wait,
            limit,
            remaining: remaining.saturating_sub(granted),
            reset: meter.reset_after(granted),
        },
        granted,
        change: meter.charge(granted),
    };
    if !is_locked && needed <= remaining {
        return admit(request.quantity.min(remaining), Wait::Allowed);
    }
    if !is_locked && let Some(delay) = booking() {
        return admit(needed, Wait::Booked(delay));
    }

    // A refusal during the lock does not extend it.
    let locked_until = request.block.filter(|_| !is_locked).map_or(meter.locked_until(), |block| now + block);
    let lock = (locked_until - now).ceil();
    let wait = if needed > limit {
        Wait::Never
    } else if needed > remaining {
        Wait::Refused(meter.wait_for(needed).max(lock))
    } else {
        Wait::Refused(lock)
    };
    let remaining = if lock > Millis::ZERO { 0 } else { remaining };
    Decision {
        verdict: Verdict { wait, limit, remaining, reset: meter.reset_after(0).max(lock) },
        granted: 0,
        change: if needed == 0 { None } else { meter.refuse(locked_until) },
    }
}
