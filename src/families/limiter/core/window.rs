//! An exact sliding window: one entry for each millisecond in which requests were admitted.

use super::verdict::{Verdict, Wait};
use super::{MAX_COUNT, MAX_PERIOD_NS, MAX_TIME_MS, NS_PER_MS, Record};
use crate::codec::{self, DecodeError, Sink, Source, require};
use crate::memory::{Demand, Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const ENTRIES_PER_RECORD: usize = 8192;
const MAX_PERIOD_MS: u64 = MAX_PERIOD_NS / NS_PER_MS;

#[derive(Debug, Clone, Copy)]
struct Entry {
    at_ms: u64,
    /// A wrapping count of all requests up to and including these, so that any span is one subtraction.
    through: u64,
}

#[derive(Debug, Clone, Default)]
pub struct Window {
    period_ms: u64,
    /// The `through` of the last entry to have been dropped.
    dropped: u64,
    entries: VecDeque<Entry>,
}

/// A call, as it is applied and replicated.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Step {
    pub now_ms: u64,
    pub period_ms: u64,
    pub quantity: u64,
}

/// Consecutive entries: for each, the milliseconds since the one before (or since 1970), and its requests.
#[derive(Serialize, Deserialize)]
pub struct Requests {
    period_ms: u64,
    entries: Vec<(u64, u64)>,
}

impl Step {
    /// A period is rounded up to whole milliseconds.
    pub fn new(now_ns: u64, period_ns: u64, quantity: u64) -> Self {
        Self { now_ms: now_ns / NS_PER_MS, period_ms: period_ns.div_ceil(NS_PER_MS), quantity }
    }

    pub(super) fn validate(&self) -> Result<(), DecodeError> {
        require((1..=MAX_PERIOD_MS).contains(&self.period_ms), "period")?;
        require(self.now_ms <= MAX_TIME_MS, "time")?;
        require(self.quantity <= MAX_COUNT, "quantity")
    }
}

impl Window {
    /// When the last request leaves the window; `None` if it holds none.
    pub fn expiry_ms(&self) -> Option<u64> {
        self.entries.back().map(|last| last.at_ms + self.period_ms)
    }

    /// Whether a step must be recorded even if it admits nothing.
    pub fn is_requoted_by(&self, step: Step) -> bool {
        !self.entries.is_empty() && self.period_ms != step.period_ms
    }

    /// Whether the count stays in range with `step`, as it does for any that [`Self::judge`] allows.
    pub fn can_count(&self, step: Step) -> bool {
        self.held_from(self.first_live(step)) + step.quantity <= MAX_COUNT
    }

    pub fn judge(&self, limit: u64, step: Step) -> Verdict {
        let first = self.first_live(step);
        let held = self.held_from(first);
        let until_gone = |at_ms: u64| at_ms + step.period_ms - step.now_ms;
        // A lowered limit can leave more held than it allows; a quantity of 0 still only looks.
        let excess = if step.quantity == 0 { 0 } else { (held + step.quantity).saturating_sub(limit) };
        let (wait, admitted) = if excess == 0 {
            (Wait::Allowed, step.quantity)
        } else if step.quantity <= limit {
            let base = self.through_before(first);
            let last_to_go = self.gallop(first, |entry| entry.through.wrapping_sub(base) < excess);
            (Wait::Milliseconds(until_gone(self.entries[last_to_go].at_ms)), 0)
        } else {
            (Wait::Never, 0)
        };
        let reset_ms = match self.entries.back() {
            _ if admitted > 0 => until_gone(self.clock(step)),
            Some(last) if held > 0 => until_gone(last.at_ms),
            _ => 0,
        };
        Verdict { wait, limit, remaining: limit.saturating_sub(held + admitted), reset_ms }
    }

    /// Drops the requests that have left the window and admits those of `step`, or changes nothing.
    pub fn record(&mut self, step: Step, rule: MemoryRule) -> Result<(), OutOfMemory> {
        let (first, at_ms) = (self.first_live(step), self.clock(step));
        let needs_entry = step.quantity > 0 && self.entries.back().is_none_or(|last| last.at_ms < at_ms);
        if needs_entry && first == 0 {
            self.make_room(1, rule)?;
        }
        let through = self.through_before(self.entries.len()).wrapping_add(step.quantity);
        self.dropped = self.through_before(first);
        self.entries.drain(..first);
        self.period_ms = step.period_ms;
        if needs_entry {
            self.entries.push_back(Entry { at_ms, through });
        } else if let Some(last) = self.entries.back_mut() {
            last.through = through;
        }
        if self.entries.len() < self.entries.capacity() / 4 {
            self.entries.shrink_to(self.entries.len() * 2);
        }
        Ok(())
    }

    /// The window's own time, which never steps back.
    fn clock(&self, step: Step) -> u64 {
        self.entries.back().map_or(step.now_ms, |last| last.at_ms.max(step.now_ms))
    }

    /// Requests that have left the stored period do not return under a longer one.
    fn first_live(&self, step: Step) -> usize {
        let (now_ms, period_ms) = (self.clock(step), self.period_ms.min(step.period_ms));
        self.gallop(0, |entry| entry.at_ms + period_ms <= now_ms)
    }

    fn through_before(&self, index: usize) -> u64 {
        index.checked_sub(1).map_or(self.dropped, |before| self.entries[before].through)
    }

    fn held_from(&self, first: usize) -> u64 {
        self.through_before(self.entries.len()).wrapping_sub(self.through_before(first))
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

    /// Grows by the allocator's size classes, a quarter at most, where doubling would waste half.
    fn make_room(&mut self, entries: usize, rule: MemoryRule) -> Result<(), OutOfMemory> {
        let (len, each) = (self.entries.len(), size_of::<Entry>());
        if len + entries <= self.entries.capacity() {
            return Ok(());
        }
        let bytes = size_class((len + entries) * each);
        rule(Demand { total: bytes as u64, extra: (bytes - self.heap_bytes()) as u64 })?;
        self.entries.try_reserve_exact(bytes / each - len).map_err(|_| OutOfMemory::Allocator(bytes as u64))
    }

    /// The records that rebuild this window through [`Self::extend`].
    pub fn records(&self) -> impl ExactSizeIterator<Item = Record<'static>> {
        (0..self.entries.len()).step_by(ENTRIES_PER_RECORD).map(|start| {
            let mut before = Entry { at_ms: 0, through: self.through_before(start) };
            let entries = self.entries.range(start..).take(ENTRIES_PER_RECORD).map(|&entry| {
                let before = std::mem::replace(&mut before, entry);
                (entry.at_ms - before.at_ms, entry.through.wrapping_sub(before.through))
            });
            Record::Requests(Requests { period_ms: self.period_ms, entries: entries.collect() })
        })
    }

    /// Appends stored entries, or changes nothing.
    pub fn extend(&mut self, Requests { period_ms, entries }: &Requests, rule: MemoryRule) -> Result<(), DecodeError> {
        let sum = |start, field: fn(&(u64, u64)) -> u64| entries.iter().map(field).fold(start, u64::saturating_add);
        let (now_ms, quantity) = (sum(0, |entry| entry.0), sum(self.held_from(0), |entry| entry.1));
        Step { now_ms, period_ms: *period_ms, quantity }.validate()?;
        require(entries.iter().all(|&(gap, count)| gap > 0 && count > 0), "entry")?;
        let last_ms = self.entries.back().map_or(0, |last| last.at_ms);
        require(entries.first().is_some_and(|&(at_ms, _)| at_ms > last_ms), "entry order")?;
        self.make_room(entries.len(), rule)?;

        let mut last = Entry { at_ms: 0, through: self.through_before(self.entries.len()) };
        self.period_ms = *period_ms;
        self.entries.extend(entries.iter().map(|&(gap, count)| {
            last = Entry { at_ms: last.at_ms + gap, through: last.through.wrapping_add(count) };
            last
        }));
        Ok(())
    }

    pub fn save(&self, sink: &mut dyn Sink) {
        sink.unsigned(self.records().len() as u64);
        self.records().for_each(|record| record.encode(|record| sink.bytes(record)));
    }

    pub fn load(source: &mut dyn Source, rule: MemoryRule) -> Result<Self, DecodeError> {
        let mut window = Self::default();
        let records = source.unsigned()?;
        require(records > 0, "record count")?;
        for _ in 0..records {
            let Record::Requests(requests) = codec::decode(&source.bytes()?)? else {
                return Err(DecodeError::Field("record kind"));
            };
            window.extend(&requests, rule)?;
        }
        Ok(window)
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
