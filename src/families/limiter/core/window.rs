//! An exact sliding window: one entry for each millisecond in which requests were admitted.
//!
//! Callers may disagree on a key's limit and period. So that a short period forgives nothing under a
//! long one, the key remembers requests for the longest period that it has met. It needs no more of
//! them than the largest limit, which bounds its size.

use super::meter::Meter;
use crate::codec::{DecodeError, require};
use crate::limits::MAX_COUNT;
use crate::memory::{Demand, Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use crate::time::{MAX_SECONDS, Millis, Nanos};
use std::collections::VecDeque;

#[derive(Debug, Clone, Copy)]
struct Entry {
    at: Millis,
    /// A wrapping count of all requests up to and including these, so that any span is one subtraction.
    through: u64,
}

/// What a window remembers beside its entries.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Terms {
    pub period: Millis,
    pub limit: u64,
    pub locked_until: Nanos,
}

impl Terms {
    pub fn validated(self) -> Result<Self, DecodeError> {
        require((Millis(1)..=Millis::from_seconds(MAX_SECONDS)).contains(&self.period), "period")?;
        require(self.limit <= MAX_COUNT, "limit")?;
        Ok(self)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Window {
    /// With the longest period and the largest limit.
    terms: Terms,
    /// The `through` of the last request to have been dropped.
    dropped: u64,
    entries: VecDeque<Entry>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum WindowChange {
    /// One call, with the caller's terms. It admits `quantity`, which may be 0.
    Call { now: Millis, terms: Terms, quantity: u64 },
    /// Gives back the newest requests.
    Refund { now: Millis, quantity: u64 },
    /// Stored requests: for each entry, its time and its quantity.
    Append { terms: Terms, entries: Vec<(Millis, u64)> },
}

impl Window {
    pub const EMPTY: Self = Self {
        terms: Terms { period: Millis::ZERO, limit: 0, locked_until: Nanos::ZERO },
        dropped: 0,
        entries: VecDeque::new(),
    };

    pub fn terms(&self) -> Terms {
        self.terms
    }

    /// Each entry's time and quantity, oldest first.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (Millis, u64)> {
        let quantity = |index, entry: &Entry| entry.through.wrapping_sub(self.through_before(index));
        self.entries.iter().enumerate().map(move |(index, entry)| (entry.at, quantity(index, entry)))
    }

    /// When nothing is left to remember; `None` if that is so already.
    #[inline]
    pub fn expiry(&self) -> Option<Millis> {
        let lock = (self.terms.locked_until > Nanos::ZERO).then(|| self.terms.locked_until.ceil());
        self.entries.back().map(|last| last.at + self.terms.period).max(lock)
    }

    /// Whether [`Self::apply`] would refuse `change`, and what it would allocate.
    #[inline]
    pub fn check(&self, change: &WindowChange) -> Result<Option<Demand>, DecodeError> {
        let more_entries = match change {
            &WindowChange::Call { now, quantity, .. } => {
                let is_full = self.entries.len() == self.entries.capacity();
                usize::from(
                    is_full && self.needs_entry(now, quantity) && self.first_within(self.terms.period, now) == 0,
                )
            }
            WindowChange::Refund { .. } => 0,
            WindowChange::Append { entries, .. } => {
                self.check_order(entries)?;
                entries.len()
            }
        };
        let needed = self.entries.len() + more_entries;
        let bytes = || size_class(needed * size_of::<Entry>()) as u64;
        Ok((needed > self.entries.capacity())
            .then(|| Demand { total: bytes(), extra: bytes() - self.heap_bytes() as u64 }))
    }

    fn check_order(&self, entries: &[(Millis, u64)]) -> Result<(), DecodeError> {
        let times = self.entries.back().map(|last| last.at).into_iter().chain(entries.iter().map(|&(at, _)| at));
        require(times.chain([Millis::LATEST]).is_sorted_by(|a, b| a < b), "entry order")?;
        require(entries.iter().all(|&(_, quantity)| quantity > 0), "entry")?;
        let held = entries.iter().map(|&(_, quantity)| quantity).fold(self.held_from(0), u64::saturating_add);
        require(held <= MAX_COUNT, "quantity")
    }

    /// Takes the memory that [`Self::check`] named. It grows by the allocator's size classes, a
    /// quarter at most, where doubling would waste half.
    pub fn reserve(&mut self, demand: Demand, rule: MemoryRule) -> Result<(), OutOfMemory> {
        rule(demand)?;
        let more = demand.total as usize / size_of::<Entry>() - self.entries.len();
        self.entries.try_reserve_exact(more).map_err(|_| OutOfMemory::Allocator(demand.total))
    }

    /// `change` has passed [`Self::check`].
    #[inline]
    pub fn apply(&mut self, change: &WindowChange) {
        match *change {
            WindowChange::Call { now, terms, quantity } => self.call(now, terms, quantity),
            WindowChange::Refund { now, quantity } => self.refund(now, quantity),
            WindowChange::Append { terms, ref entries } => {
                for &(at, quantity) in entries {
                    self.entries.push_back(Entry { at, through: self.through().wrapping_add(quantity) });
                }
                self.terms = Terms { limit: terms.limit.max(self.held_from(0)), ..terms };
                return;
            }
        }
        if self.entries.len() < self.entries.capacity() / 4 {
            self.entries.shrink_to(self.entries.len() * 2);
        }
    }

    #[inline]
    fn call(&mut self, now: Millis, terms: Terms, quantity: u64) {
        let needs_entry = self.needs_entry(now, quantity);
        let (at, through) = (self.clock(now), self.through().wrapping_add(quantity));
        self.drop_oldest(self.first_within(self.terms.period, now));
        let before = if self.entries.is_empty() { Terms::default() } else { self.terms };
        if needs_entry {
            if self.entries.capacity() == 0 {
                self.entries.reserve_exact(1);
            }
            self.entries.push_back(Entry { at, through });
        } else if let Some(last) = self.entries.back_mut() {
            last.through = through;
        }
        // A record of format 1 has no limit, but what it admitted shows the least that it can have been.
        let limit = if terms.limit == 0 {
            self.held_from(self.first_within(terms.period, now)).min(MAX_COUNT)
        } else {
            terms.limit
        };
        self.terms = Terms { period: before.period.max(terms.period), limit: before.limit.max(limit), ..terms };
        if self.held_from(0) > self.terms.limit {
            let limit = self.terms.limit;
            self.drop_oldest(self.gallop(0, |entry| through.wrapping_sub(entry.through) >= limit));
            self.dropped = through.wrapping_sub(limit);
        }
    }

    fn refund(&mut self, now: Millis, quantity: u64) {
        self.drop_oldest(self.first_within(self.terms.period, now));
        let (kept, dropped) = (self.held_from(0).saturating_sub(quantity), self.dropped);
        let last_kept = self.entries.partition_point(|entry| entry.through.wrapping_sub(dropped) < kept);
        self.entries.truncate(last_kept + usize::from(kept > 0));
        if let Some(last) = self.entries.back_mut() {
            last.through = dropped.wrapping_add(kept);
        }
        if self.terms.locked_until.ceil() <= now {
            self.terms.locked_until = Nanos::ZERO;
        }
    }

    #[inline]
    fn drop_oldest(&mut self, count: usize) {
        if count > 0 {
            self.dropped = self.through_before(count);
            self.entries.drain(..count);
        }
    }

    #[inline]
    fn needs_entry(&self, now: Millis, quantity: u64) -> bool {
        quantity > 0 && self.entries.back().is_none_or(|last| last.at < now)
    }

    /// The window's own time, which never steps back.
    #[inline]
    fn clock(&self, now: Millis) -> Millis {
        self.entries.back().map_or(now, |last| last.at.max(now))
    }

    /// The first entry of the last `period`.
    #[inline]
    fn first_within(&self, period: Millis, now: Millis) -> usize {
        let now = self.clock(now);
        self.gallop(0, |entry| entry.at + period <= now)
    }

    #[inline]
    fn through(&self) -> u64 {
        self.through_before(self.entries.len())
    }

    #[inline]
    fn through_before(&self, index: usize) -> u64 {
        index.checked_sub(1).map_or(self.dropped, |before| self.entries[before].through)
    }

    #[inline]
    fn held_from(&self, first: usize) -> u64 {
        self.through().wrapping_sub(self.through_before(first))
    }

    /// The first entry from `start` that is not `passed`, in time logarithmic in its distance.
    fn gallop(&self, mut start: usize, passed: impl Fn(&Entry) -> bool) -> usize {
        let passes = |index: usize| self.entries.get(index).is_some_and(&passed);
        let mut stride = 1;
        while passes(start + stride - 1) {
            start += stride;
            stride *= 2;
        }
        while stride > 1 {
            stride /= 2;
            if passes(start + stride - 1) {
                start += stride;
            }
        }
        start
    }
}

impl Footprint for Window {
    #[inline]
    fn heap_bytes(&self) -> usize {
        size_class(self.entries.capacity() * size_of::<Entry>())
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        // Larger blocks have their pages to themselves.
        if self.heap_bytes() < 16 << 10 {
            let mut entries = Vec::from(std::mem::take(&mut self.entries));
            relocator.vec(&mut entries);
            self.entries = entries.into();
        }
    }
}

pub struct WindowMeter<'a> {
    window: &'a Window,
    limit: u64,
    period: Millis,
    now: Millis,
    /// The first entry in the caller's period, and the requests from there on.
    first: usize,
    held: u64,
}

impl<'a> WindowMeter<'a> {
    /// The period is rounded up to whole milliseconds. Requests that have left the stored period do
    /// not return under a longer one.
    #[inline]
    pub fn new(limit: u64, period: Nanos, window: &'a Window, now: Nanos) -> Self {
        let (period, now) = (period.ceil(), now.floor());
        let first = window.first_within(window.terms.period.min(period), now);
        Self { window, limit, period, now, first, held: window.held_from(first) }
    }

    fn until_gone(&self, admitted_at: Millis) -> Millis {
        admitted_at + self.period - self.now
    }

    fn call(&self, quantity: u64, locked_until: Nanos) -> WindowChange {
        WindowChange::Call {
            now: self.now,
            terms: Terms { period: self.period, limit: self.limit, locked_until },
            quantity,
        }
    }
}

impl Meter for WindowMeter<'_> {
    type Change = WindowChange;

    fn limit(&self) -> u64 {
        self.limit
    }

    fn remaining(&self) -> u64 {
        self.limit.saturating_sub(self.held)
    }

    fn wait_for(&self, quantity: u64) -> Millis {
        let (excess, base) = (self.held + quantity - self.limit, self.window.through_before(self.first));
        let last_to_go = self.window.gallop(self.first, |entry| entry.through.wrapping_sub(base) < excess);
        self.until_gone(self.window.entries[last_to_go].at)
    }

    #[inline]
    fn reset_after(&self, charged: u64) -> Millis {
        match self.window.entries.back() {
            _ if charged > 0 => self.until_gone(self.window.clock(self.now)),
            Some(last) if self.held > 0 => self.until_gone(last.at),
            _ => Millis::ZERO,
        }
    }

    fn locked_until(&self) -> Nanos {
        self.window.terms.locked_until
    }

    fn charge(&self, quantity: u64) -> Option<WindowChange> {
        (quantity > 0).then(|| self.call(quantity, Nanos::ZERO))
    }

    /// A longer period is stored, or the requests that caused the refusal would be forgotten too soon.
    fn refuse(&self, locked_until: Nanos) -> Option<WindowChange> {
        let is_longer = self.held > 0 && self.period > self.window.terms.period;
        (is_longer || locked_until != self.locked_until()).then(|| self.call(0, locked_until))
    }
}
