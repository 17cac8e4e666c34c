//! A limit on concurrency: so many holders at once, each until it releases or its lease ends.

use super::verdict::{Verdict, Wait};
use crate::hash::index_hash;
use crate::memory::{Demand, Footprint, Relocator, size_class, tree_bytes};
use crate::time::{Millis, Nanos};
use hashbrown::HashTable;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The longest name of a holder.
pub const MAX_HOLDER_BYTES: usize = 1024;

/// When it ends, and its holder.
type Lease = (Nanos, Arc<[u8]>);
/// A UUID needs no allocation.
pub type HolderName = SmallVec<[u8; 40]>;

#[derive(Clone, Default)]
pub struct Leases {
    by_holder: HashTable<Lease>,
    by_end: BTreeSet<Lease>,
    holder_bytes: usize,
}

/// Drops the leases that have ended by `now`, then gives `holder` one `until` then, or takes its away.
#[derive(Debug, Clone, PartialEq)]
pub struct LeaseChange {
    pub now: Nanos,
    pub holder: HolderName,
    pub until: Option<Nanos>,
}

fn bytes_of(holder: &[u8]) -> usize {
    const REFERENCE_COUNTS: usize = 16;
    size_class(REFERENCE_COUNTS + holder.len())
}

impl Leases {
    pub const EMPTY: Self = Self { by_holder: HashTable::new(), by_end: BTreeSet::new(), holder_bytes: 0 };

    /// Each holder with the end of its lease, soonest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Nanos, &[u8])> {
        self.by_end.iter().map(|(until, holder)| (*until, &holder[..]))
    }

    pub fn expiry(&self) -> Option<Millis> {
        self.by_end.last().map(|(until, _)| until.ceil())
    }

    /// Even of a lease that has ended.
    fn end_of(&self, holder: &[u8]) -> Option<Nanos> {
        self.by_holder.find(index_hash(holder), |(_, other)| **other == *holder).map(|&(until, _)| until)
    }

    fn holds(&self, holder: &[u8], now: Nanos) -> bool {
        self.end_of(holder).is_some_and(|until| until > now)
    }

    /// What a lease for `holder` would take, or `None` if it has one already.
    pub fn demand_for(&self, holder: &[u8]) -> Option<Demand> {
        const TREE_NODES: usize = 1024;
        let is_index_full = self.by_holder.len() == self.by_holder.capacity();
        let new_index = if is_index_full { 2 * self.by_holder.allocation_size() } else { 0 };
        let demand = || Demand::of_small_step(self.heap_bytes(), holder.len() + TREE_NODES + new_index);
        self.end_of(holder).is_none().then(demand)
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
        let change = |until| LeaseChange { now, holder: HolderName::from_slice(holder), until };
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
        self.holds(holder, now).then(|| LeaseChange { now, holder: HolderName::from_slice(holder), until: None })
    }

    pub fn apply(&mut self, LeaseChange { now, holder, until }: &LeaseChange) {
        while let Some((_, ended)) = self.by_end.first().filter(|(until, _)| until <= now).cloned() {
            self.remove(&ended);
        }
        match *until {
            Some(until) => self.grant(holder, until),
            None => self.remove(holder),
        }
        // A few places stay, or one holder who comes and goes would reallocate each time.
        if self.by_holder.allocation_size() > 16 * size_of::<Lease>() * (self.by_holder.len() + 1) {
            self.by_holder.shrink_to(2 * self.by_holder.len(), |(_, other)| index_hash(other));
        }
    }

    /// A renewal stays in its place in the index, which therefore cannot grow.
    fn grant(&mut self, holder: &[u8], until: Nanos) {
        let hash = index_hash(holder);
        if let Some(lease) = self.by_holder.find_mut(hash, |(_, other)| **other == *holder) {
            self.by_end.remove(lease);
            lease.0 = until;
            self.by_end.insert(lease.clone());
            return;
        }
        let lease = (until, Arc::from(holder));
        self.holder_bytes += bytes_of(holder);
        self.by_holder.insert_unique(hash, lease.clone(), |(_, other)| index_hash(other));
        self.by_end.insert(lease);
    }

    fn remove(&mut self, holder: &[u8]) {
        if let Ok(found) = self.by_holder.find_entry(index_hash(holder), |(_, other)| **other == *holder) {
            self.by_end.remove(&found.remove().0);
            self.holder_bytes -= bytes_of(holder);
        }
    }
}

impl Footprint for Leases {
    fn heap_bytes(&self) -> usize {
        self.holder_bytes + size_class(self.by_holder.allocation_size()) + tree_bytes::<Lease>(self.by_end.len())
    }

    /// Neither the tree nor the index lets its allocations be moved.
    fn relocate(&mut self, _relocator: &mut Relocator) {}
}
