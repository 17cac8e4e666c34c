//! RedisBloom's cuckoo filter: a chain of tables, which gains one whenever an item finds no room.
//!
//! Tables, buckets and slots are tried in RedisBloom's order, so that the same calls give the same bytes.

pub use super::bucket_table::BucketTable;
use super::bucket_table::{FINGERPRINTS, hash};
use super::deleting::Deleting;
use crate::base::codec::{DecodeError, require};
use crate::base::limits::{MAX_CLASSIC_ARRAY_BYTES, MAX_EXPANSION, MAX_WORK, work_of_a_probe};
use crate::base::memory::{Demand, Footprint, MemoryRule, OneOrMany, OutOfMemory, Relocator};
use crate::base::time::Millis;
use crate::structures::batch::{Batch, Hash, ItemMask, Progress, Refusal, Repeats, each};
use crate::structures::filter::chunks::MAX_CHUNK_BYTES;
use crate::structures::filter::work::check_memory;
use crate::structures::filter::{Adding, Membership};

/// The most that RedisBloom's settings allow.
pub const MAX_TABLES: usize = 1 << 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tuning {
    /// The slots in a bucket, from 1.
    pub bucket_size: u8,
    /// How many fingerprints an add may move.
    pub max_iterations: u16,
    /// Each table has this many times the buckets of the one before: a power of two, or 0 for no growth.
    pub expansion: u16,
}

impl Tuning {
    pub const DEFAULT: Self = Self { bucket_size: 2, max_iterations: 20, expansion: 1 };

    pub fn validated(self) -> Result<Self, DecodeError> {
        require(self.bucket_size > 0, "bucket size")?;
        require(self.expansion.count_ones() <= 1 && self.expansion <= MAX_EXPANSION, "expansion").map(|()| self)
    }

    /// The buckets of each table that a filter can have, as far as RedisBloom's type can hold them.
    pub fn table_sizes(self, first_buckets: u64) -> impl Iterator<Item = u64> + Clone {
        let fits = move |&buckets: &u64| {
            buckets.is_power_of_two() && buckets <= MAX_CLASSIC_ARRAY_BYTES / u64::from(self.bucket_size)
        };
        std::iter::successors(Some(first_buckets), move |buckets| buckets.checked_mul(self.expansion.into()))
            .take_while(fits)
            .take(MAX_TABLES)
    }
}

pub struct Classic {
    pub tuning: Tuning,
    pub items: u64,
    /// Since the last compaction.
    pub deletes: u64,
    /// Oldest first. There is at least one.
    pub tables: OneOrMany<BucketTable>,
    /// As `Chunked::moves`. It is not stored.
    pub moves: u32,
}

impl Classic {
    pub fn create(capacity: u64, tuning: Tuning, rule: MemoryRule) -> Result<Self, Refusal> {
        let buckets = (capacity / u64::from(tuning.bucket_size)).next_power_of_two();
        if tuning.table_sizes(buckets).next().is_none() {
            return Err(Refusal::ClassicLayerTooLarge(buckets.saturating_mul(tuning.bucket_size.into())));
        }
        Ok(Self::allocate([buckets].into_iter(), tuning, rule)?)
    }

    /// An empty filter. `sizes` are the first few of [`Tuning::table_sizes`].
    pub fn allocate(
        sizes: impl Iterator<Item = u64> + Clone,
        tuning: Tuning,
        rule: MemoryRule,
    ) -> Result<Self, OutOfMemory> {
        let bytes = sizes
            .clone()
            .map(|buckets| buckets * u64::from(tuning.bucket_size) + size_of::<BucketTable>() as u64)
            .sum();
        check_memory(Demand::new_value(bytes), rule)?;
        let tables =
            sizes.map(|buckets| BucketTable::allocate(buckets, tuning.bucket_size)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { tuning, items: 0, deletes: 0, tables: tables.into(), moves: 0 })
    }

    fn newest(&self) -> &BucketTable {
        &self.tables[self.tables.len() - 1]
    }

    #[inline]
    fn note_move_if(&mut self, may_cross_chunks: bool) {
        self.moves = self.moves.wrapping_add(may_cross_chunks.into());
    }

    pub fn slots(&self) -> u64 {
        self.tables.iter().map(|table| table.slots.size() as u64).sum()
    }

    #[inline]
    fn add_one(&mut self, hash: Hash, rule: MemoryRule) -> Result<(), Refusal> {
        while !self.tables.iter_mut().rev().any(|table| table.put(hash)) {
            let newest = self.tables.len() - 1;
            if self.tables[newest].put_by_evicting(hash, self.tuning.max_iterations) {
                self.note_move_if(self.tables[newest].slots.size() > MAX_CHUNK_BYTES);
                break;
            }
            self.grow(rule)?;
        }
        self.items = self.items.saturating_add(1);
        Ok(())
    }

    #[cold]
    fn grow(&mut self, rule: MemoryRule) -> Result<(), Refusal> {
        let Tuning { bucket_size, expansion, .. } = self.tuning;
        let buckets = self.newest().buckets * u64::from(expansion);
        let bytes = buckets * u64::from(bucket_size);
        match bytes {
            0 => return Err(Refusal::Full),
            _ if bytes > MAX_CLASSIC_ARRAY_BYTES => return Err(Refusal::ClassicLayerTooLarge(bytes)),
            _ if self.tables.len() >= MAX_TABLES => return Err(Refusal::TooManyLayers),
            _ => {}
        }
        check_memory(Demand::of_small_step(self.heap_bytes(), bytes as usize + size_of::<BucketTable>()), rule)?;
        let table = BucketTable::allocate(buckets, bucket_size)?;
        self.tables.edit(|tables| tables.push(table));
        Ok(())
    }

    /// Moves fingerprints to older tables, and drops the newest ones that this empties.
    #[cold]
    fn drain_newer_tables(&mut self, goes_on_past_a_used_table: bool) -> bool {
        let mut kept = self.tables.len();
        let mut changed = std::mem::take(&mut self.deletes) > 0;
        for index in (1..kept).rev() {
            let (older, newer) = self.tables.split_at_mut(index);
            let (moved, left) = newer[0].drain_into(older);
            self.note_move_if(moved > 0);
            changed |= moved > 0;
            if left == 0 && index + 1 == kept {
                kept = index;
                changed = true;
            } else if left > 0 && !goes_on_past_a_used_table {
                break;
            }
        }
        self.tables.edit(|tables| tables.truncate(kept));
        changed
    }
}

impl Membership for Classic {
    #[inline(always)]
    fn refill<'a>(&self, batch: &mut Batch, items: &mut impl Iterator<Item = (usize, &'a [u8])>) {
        batch.refill(items, hash);
    }

    fn prefetch(&self, batch: &Batch) {
        self.newest().prefetch(&batch.hashes, batch.all_items());
    }

    fn find(&self, hashes: &[Hash], selected: ItemMask, _now: Millis) -> ItemMask {
        let mut found = 0;
        for (age, table) in self.tables.iter().rev().enumerate() {
            if age > 0 {
                table.prefetch(hashes, selected & !found);
            }
            for index in each(selected & !found) {
                found |= ItemMask::from(table.count(hashes[index]) > 0) << index;
            }
        }
        found
    }

    fn add(&mut self, hashes: &[Hash], selected: ItemMask, adding: Adding, rule: MemoryRule) -> Progress {
        let mut progress = Progress::default();
        for index in each(selected) {
            if adding.repeats == Repeats::Skip && self.tables.iter().any(|table| table.count(hashes[index]) > 0) {
                continue;
            }
            if let Err(refusal) = self.add_one(hashes[index], rule) {
                progress.stopped = Some((index, refusal));
                break;
            }
            progress.new |= 1 << index;
        }
        Progress { changed: progress.new != 0, ..progress }
    }

    fn most_items(&self, _wanted: u64, adding: bool) -> u64 {
        let probe = |table: &BucketTable| work_of_a_probe(table.slots.size() as u64) + u64::from(table.bucket_size) / 2;
        let moves = if adding { 2 * u64::from(self.tuning.max_iterations) * probe(self.newest()) } else { 0 };
        MAX_WORK / (moves + self.tables.iter().map(|table| 2 * probe(table)).sum::<u64>())
    }

    #[inline]
    fn is_past_capacity(&self) -> bool {
        self.tables.len() > 1
    }
}

impl Deleting for Classic {
    fn count(&self, item: &[u8]) -> u64 {
        let hash = hash(item);
        self.tables.iter().map(|table| table.count(hash)).sum()
    }

    fn remove(&mut self, hashes: &[Hash], selected: ItemMask) -> ItemMask {
        let mut removed = 0;
        for index in each(selected) {
            let hash = hashes[index];
            if self.tables.iter_mut().rev().any(|table| table.remove(hash)) {
                removed |= 1 << index;
                // It may have taken another copy's fingerprint, and left that copy the one in another chunk.
                self.note_move_if(self.tables.len() > 1 || self.newest().slots.size() > MAX_CHUNK_BYTES);
                self.items = self.items.saturating_sub(1);
                self.deletes = self.deletes.saturating_add(1);
                if self.tables.len() > 1 && self.deletes as f64 > 0.1 * self.items as f64 {
                    self.drain_newer_tables(false);
                }
            }
        }
        removed
    }

    fn compact(&mut self) -> bool {
        self.drain_newer_tables(true)
    }

    /// A look-up reads two buckets of each table, taken here to be equally full.
    fn estimated_error(&self) -> f64 {
        let slots_read = 2.0 * f64::from(self.tuning.bucket_size) * self.tables.len() as f64;
        let load = (self.items as f64 / self.slots() as f64).min(1.0);
        1.0 - (1.0 - load / FINGERPRINTS as f64).powf(slots_read)
    }
}

impl Footprint for Classic {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.tables.heap_bytes()
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.tables.relocate(relocator);
    }
}
