//! A table of any size, and its loops over a batch.

use super::packed::{PAGE_SLOT_BITS, Small};
use super::paged::Paged;
use super::plan::PrefixPlan;
use super::small::LEAST_SLOT_BITS;
use super::weight::Weight;
use crate::base::memory::{Footprint, MemoryRule, Relocator};
use crate::base::simd;
use crate::structures::batch::{Hash, ItemMask, Progress, Refusal, Repeats, each};
use fearless_simd::{Simd, dispatch};

/// It takes 24 bytes, and nothing else until the first add.
#[derive(Clone)]
pub struct PrefixTable(pub(super) Storage);

#[derive(Clone)]
pub(super) enum Storage {
    /// One array, with about as many slots as entries.
    Small(Small),
    Paged(Box<Paged>),
}

impl Default for PrefixTable {
    fn default() -> Self {
        Self(Storage::Small(Small::empty(LEAST_SLOT_BITS)))
    }
}

#[inline(always)]
fn joined((low, high): Hash) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

impl PrefixTable {
    #[inline]
    pub fn items(&self) -> u64 {
        match &self.0 {
            Storage::Small(small) => small.len() as u64,
            Storage::Paged(paged) => paged.items(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(&self.0, Storage::Small(small) if small.len() == 0)
    }

    /// An upper bound on its false-positive rate.
    pub fn weight(&self) -> Weight {
        match &self.0 {
            Storage::Small(small) => small.weight(0),
            Storage::Paged(paged) => paged.weight,
        }
    }

    pub fn slots(&self) -> u64 {
        match &self.0 {
            Storage::Small(small) => 1 << small.slot_bits(),
            Storage::Paged(paged) => (paged.pages.len() as u64) << PAGE_SLOT_BITS,
        }
    }

    /// About what a table takes for `items` at `error`.
    pub fn bytes_for(items: u64, error: f64) -> u64 {
        /// For the run lengths, the closing one, the room to grow and the directory.
        const OTHER_BITS: u64 = 7;
        let hash_bits = u64::from(((1.0 / error) as u64).ilog2());
        items.saturating_mul(hash_bits + OTHER_BITS) / 8
    }

    /// Starts fetching the directory's record of each hash's page.
    #[inline]
    pub fn prefetch(&self, hashes: &[Hash]) {
        /// More items than this hide each other's waits, and hints would only add work.
        const FEW: usize = 4;
        if let Storage::Paged(paged) = &self.0
            && paged.pages.is_large()
        {
            for hash in hashes.iter().copied().map(joined) {
                let id = paged.page_of(hash);
                paged.pages.prefetch_record(id);
                if hashes.len() <= FEW {
                    paged.pages.prefetch_by_hint(id, id.query(hash).slot);
                }
            }
        }
    }

    /// Those of `selected` that it seems to hold.
    #[inline]
    pub fn find(&self, hashes: &[Hash], selected: ItemMask) -> ItemMask {
        if self.is_empty() || selected == 0 { 0 } else { self.find_some(hashes, selected) }
    }

    fn find_some(&self, hashes: &[Hash], selected: ItemMask) -> ItemMask {
        dispatch!(simd::level(), simd => match &self.0 {
            Storage::Small(small) => {
                let mut found = 0;
                for index in each(selected) {
                    found |= ItemMask::from(small.holds(simd.level(), joined(hashes[index]))) << index;
                }
                found
            }
            Storage::Paged(paged) => paged.find(simd, selected, |index| joined(hashes[index])),
        })
    }

    /// How often the item was added, or more.
    pub fn count(&self, hash: Hash) -> u64 {
        self.prefetch(&[hash]);
        match &self.0 {
            Storage::Small(small) => small.count(simd::level(), joined(hash)),
            Storage::Paged(paged) => paged.count(joined(hash)),
        }
    }

    /// Adds `selected` in order. `rule` is asked about the table alone.
    pub fn add(
        &mut self,
        hashes: &[Hash],
        selected: ItemMask,
        repeats: Repeats,
        plan: &PrefixPlan,
        rule: MemoryRule,
    ) -> Progress {
        dispatch!(simd::level(), simd => {
            if let Storage::Paged(paged) = &self.0 {
                paged.prefetch_changes(each(selected).map(|index| joined(hashes[index])));
            }
            let mut progress = Progress::default();
            for index in each(selected) {
                match self.add_one(simd, joined(hashes[index]), repeats, plan, rule) {
                    Ok(is_new) => progress.new |= ItemMask::from(is_new) << index,
                    Err(refusal) => {
                        progress.stopped = Some((index, refusal));
                        break;
                    }
                }
            }
            Progress { changed: progress.new != 0, ..progress }
        })
    }

    #[inline(always)]
    fn add_one<S: Simd>(
        &mut self,
        simd: S,
        hash: u128,
        repeats: Repeats,
        plan: &PrefixPlan,
        rule: MemoryRule,
    ) -> Result<bool, Refusal> {
        if let Storage::Small(small) = &mut self.0
            && let Some(result) = small.add(simd, hash, repeats, plan)
        {
            return result;
        }
        self.paged().add(simd, hash, repeats, plan, rule)
    }

    /// Its pages. A small table is turned into a paged one first.
    #[inline(always)]
    pub(super) fn paged(&mut self) -> &mut Paged {
        loop {
            match self.0 {
                Storage::Paged(ref mut paged) => return paged,
                Storage::Small(ref small) => self.0 = Storage::Paged(Box::new(Paged::of_page(small.to_page()))),
            }
        }
    }

    /// Removes one copy of each of `selected`, and returns those that it found.
    pub fn remove(&mut self, hashes: &[Hash], selected: ItemMask) -> ItemMask {
        let removed = dispatch!(simd::level(), simd => {
            let mut removed = 0;
            match &mut self.0 {
                Storage::Small(small) => {
                    for index in each(selected) {
                        removed |= ItemMask::from(small.delete(simd, joined(hashes[index]))) << index;
                    }
                }
                Storage::Paged(paged) => {
                    paged.prefetch_changes(each(selected).map(|index| joined(hashes[index])));
                    for index in each(selected) {
                        removed |= ItemMask::from(paged.delete(simd, joined(hashes[index]))) << index;
                        if paged.entries == 0 {
                            break;
                        }
                    }
                }
            }
            removed
        });
        if removed != 0 && matches!(&self.0, Storage::Paged(paged) if paged.entries == 0) {
            *self = Self::default();
        }
        removed
    }
}

impl Footprint for PrefixTable {
    #[inline]
    fn heap_bytes(&self) -> usize {
        match &self.0 {
            Storage::Small(small) => small.heap_bytes(),
            Storage::Paged(paged) => paged.heap_bytes(),
        }
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        match &mut self.0 {
            Storage::Small(small) => small.relocate(relocator),
            Storage::Paged(paged) => paged.relocate(relocator),
        }
    }
}
