//! A limit on concurrency: so many holders at once, each until it releases or its lease ends.

use super::verdict::{Verdict, Wait};
use crate::memory::{Footprint, Relocator, size_class, tree_bytes};
use crate::time::{Millis, Nanos};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The longest name of a holder.
pub const MAX_HOLDER_BYTES: usize = 1024;

type Holder = Arc<[u8]>;

#[derive(Clone, Default)]
pub struct Leases {
    by_holder: BTreeMap<Holder, Nanos>,
    by_end: BTreeSet<(Nanos, Holder)>,
    holder_bytes: usize,
}

/// Drops the leases that have ended by `now`, then gives `holder` one `until` then, or takes its away.
#[derive(Debug, Clone, PartialEq)]
pub struct LeaseChange {
    pub now: Nanos,
    pub holder: Vec<u8>,
    pub until: Option<Nanos>,
}

fn bytes_of(holder: &[u8]) -> usize {
    const REFERENCE_COUNTS: usize = 16;
    size_class(REFERENCE_COUNTS + holder.len())
}

impl Leases {
    pub const EMPTY: Self = Self { by_holder: BTreeMap::new(), by_end: BTreeSet::new(), holder_bytes: 0 };

    /// Each holder with the end of its lease, soonest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Nanos, &[u8])> {
        self.by_end.iter().map(|(until, holder)| (*until, &holder[..]))
    }

    pub fn expiry(&self) -> Option<Millis> {
        self.by_end.last().map(|(until, _)| until.ceil())
    }

    /// Whether it has a lease, even one that has ended.
    pub fn knows(&self, holder: &[u8]) -> bool {
        self.by_holder.contains_key(holder)
    }

    fn holds(&self, holder: &[u8], now: Nanos) -> bool {
        self.by_holder.get(holder).is_some_and(|&until| until > now)
    }

    /// Each ended lease is counted once, since the change that comes with the verdict drops it.
    pub fn acquire(&self, limit: u64, lease: Nanos, holder: &[u8], now: Nanos) -> (Verdict, Option<LeaseChange>) {
        if limit == 0 {
            return (Verdict::NOTHING_ALLOWED, None);
        }
        let ended = self.iter().take_while(|&(until, _)| until <= now).count();
        let others = (self.by_end.len() - ended) as u64 - u64::from(self.holds(holder, now));
        let is_renewal = others as usize + ended < self.by_end.len();
        let last_of_others =
            self.by_end.iter().rev().find(|(_, other)| **other != *holder).map_or(now, |&(until, _)| until);
        let change = |until| LeaseChange { now, holder: holder.into(), until };
        if is_renewal || others < limit {
            let (remaining, reset) = (limit.saturating_sub(others + 1), (last_of_others - now).max(lease).ceil());
            return (Verdict { wait: Wait::Allowed, limit, remaining, reset }, Some(change(Some(now + lease))));
        }
        let (first_end, _) = self.iter().nth(ended).expect("the limit is at least 1");
        let (wait, reset) = (Wait::Refused((first_end - now).ceil()), (last_of_others - now).ceil());
        (Verdict { wait, limit, remaining: 0, reset }, (ended > 0).then(|| change(None)))
    }

    /// `None` if the holder has no lease.
    pub fn release(&self, holder: &[u8], now: Nanos) -> Option<LeaseChange> {
        self.holds(holder, now).then(|| LeaseChange { now, holder: holder.into(), until: None })
    }

    pub fn apply(&mut self, LeaseChange { now, holder, until }: &LeaseChange) {
        while let Some((_, ended)) = self.by_end.first().filter(|(until, _)| until <= now).cloned() {
            self.remove(&ended);
        }
        let known = self.remove(holder);
        if let Some(until) = *until {
            let holder = known.unwrap_or_else(|| holder[..].into());
            self.holder_bytes += bytes_of(&holder);
            self.by_holder.insert(holder.clone(), until);
            self.by_end.insert((until, holder));
        }
    }

    fn remove(&mut self, holder: &[u8]) -> Option<Holder> {
        let (holder, until) = self.by_holder.remove_entry(holder)?;
        self.holder_bytes -= bytes_of(&holder);
        self.by_end.take(&(until, holder)).map(|(_, holder)| holder)
    }
}

impl Footprint for Leases {
    fn heap_bytes(&self) -> usize {
        self.holder_bytes + 2 * tree_bytes::<(Nanos, Holder)>(self.by_end.len())
    }

    /// Leases come and go by themselves, which leaves nothing in one place for long.
    fn relocate(&mut self, _relocator: &mut Relocator) {}
}
