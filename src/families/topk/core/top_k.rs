//! The grid of buckets, and the leaders that it feeds.

use super::decay::{Decay, Worn};
use super::leaders::Leaders;
use crate::hash::murmur2;
use crate::memory::{Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use crate::rows::Rows;
use std::hint::select_unpredictable;

/// A fingerprint, then a count, each little-endian, as they are stored.
pub const BUCKET_BYTES: usize = 8;
/// Its heap is one string in an RDB, at 24 bytes an entry.
pub const MAX_K: u32 = 1 << 27;

#[inline]
pub fn fingerprint(item: &[u8]) -> u32 {
    murmur2(item, [1919])[0]
}

/// Its owner's fingerprint, and its count.
#[inline(always)]
fn read(bucket: [u8; BUCKET_BYTES]) -> (u32, u32) {
    let word = u64::from_le_bytes(bucket);
    (word as u32, (word >> 32) as u32)
}

#[inline(always)]
fn bucket(owner: u32, count: u32) -> [u8; BUCKET_BYTES] {
    (u64::from(count) << 32 | u64::from(owner)).to_le_bytes()
}

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub rows: Rows,
    pub decay: f64,
}

impl Shape {
    /// Each leader then has a few buckets that no other leader wants.
    pub fn suited_to(k: u32) -> Self {
        Self { rows: Rows::new(k.max(8) * 16, 4), decay: 0.9 }
    }

    /// What RedisBloom takes, whatever k is.
    pub fn redisblooms_default() -> Self {
        Self { rows: Rows::new(8, 7), decay: 0.9 }
    }

    pub fn is_decay(decay: f64) -> bool {
        0.0 < decay && decay <= 1.0
    }
}

#[derive(Clone)]
pub struct TopK {
    pub rows: Rows,
    pub buckets: Box<[u8]>,
    pub decay: Decay,
    pub leaders: Leaders,
}

impl TopK {
    /// `k` is from 1 to [`MAX_K`].
    pub fn new(k: u32, Shape { rows, decay }: Shape, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        let buckets = rows.allocate(BUCKET_BYTES, u64::from(k) * Leaders::BYTES_EACH, rule)?;
        Ok(Self {
            rows,
            buckets,
            decay: Decay::new(decay, 0),
            leaders: Leaders::new((0..k).map(|_| Default::default())),
        })
    }

    /// Adds in order, and reports for each item the leader that it pushed out.
    pub fn add<'a>(
        &mut self,
        increments: impl Iterator<Item = (&'a [u8], u32)>,
        mut report: impl FnMut(Option<&[u8]>),
    ) {
        let Self { rows, buckets, decay, leaders } = self;
        rows.visit(buckets.as_chunks_mut::<BUCKET_BYTES>().0, increments, |buckets, item, increment, places| {
            if increment == 0 {
                return report(None);
            }
            let (own, mut estimate) = (fingerprint(item), 0);
            for &place in places {
                let (owner, count) = read(buckets[place as usize]);
                let (is_own, count) = if increment == 1 {
                    add_one(owner == own, count, decay)
                } else {
                    add_many(owner == own, count, increment, decay)
                };
                buckets[place as usize] = bucket(select_unpredictable(is_own, own, owner), count);
                estimate = estimate.max(select_unpredictable(is_own, count, 0));
            }
            report(leaders.offer(item, estimate).as_deref());
        });
    }

    /// Reports each item's count: the highest that its buckets or its seat give.
    pub fn counts<'a>(&self, items: impl Iterator<Item = &'a [u8]>, mut report: impl FnMut(u32)) {
        self.rows.visit(
            self.buckets.as_chunks::<BUCKET_BYTES>().0,
            items.map(|item| (item, ())),
            |buckets, item, (), places| {
                let own = fingerprint(item);
                let counts = places
                    .iter()
                    .map(|&place| read(buckets[place as usize]))
                    .map(|(owner, count)| if owner == own { count } else { 0 });
                report(counts.fold(self.leaders.count_of(item).unwrap_or(0), u32::max));
            },
        );
    }

    /// The leaders, highest count first.
    pub fn list(&self) -> Vec<(&[u8], u32)> {
        let mut list: Vec<_> = self.leaders.entries().filter(|&(_, count)| count > 0).collect();
        list.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(b.0)));
        list
    }
}

/// Whether a bucket is the item's afterwards, and its count. No branch depends on the bucket.
#[inline(always)]
fn add_one(is_own: bool, count: u32, decay: &mut Decay) -> (bool, u32) {
    let worn = count.saturating_sub(decay.strikes(count).into());
    (is_own | (worn == 0), select_unpredictable(is_own, count.saturating_add(1), worn.max(1)))
}

fn add_many(is_own: bool, count: u32, increment: u32, decay: &mut Decay) -> (bool, u32) {
    if is_own || count == 0 {
        return (true, count.saturating_add(increment));
    }
    match decay.wear(count, increment) {
        Worn::Down(count) => (false, count),
        Worn::Out(count) => (true, count),
    }
}

impl Footprint for TopK {
    #[inline]
    fn heap_bytes(&self) -> usize {
        size_class(self.buckets.len()) + self.decay.heap_bytes() + self.leaders.heap_bytes()
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        relocator.slice(&mut self.buckets);
        self.decay.relocate(relocator);
        self.leaders.relocate(relocator);
    }
}
