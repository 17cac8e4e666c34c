//! A table of pages, which splits one as it fills and joins two as it empties.

use super::directory::{Directory, MAX_DEPTH, PageId, address_of};
use super::packed::{Entry, MAX_WIDTH, PAGE_SLOT_BITS, Page};
use super::plan::PrefixPlan;
use super::weight::Weight;
use crate::base::memory::{self, Demand, Footprint, MemoryRule, OutOfMemory, Relocator};
use crate::base::simd;
use crate::structures::batch::{BATCH_ITEMS, ItemMask, Refusal, Repeats, each};
use arrayvec::ArrayVec;
use fearless_simd::Simd;
use std::collections::BTreeMap;

/// The average load at which a page is split: 512 × ln 2, where the run lengths take the least room for their error.
pub const SPLIT_AT: u64 = 354;
const JOIN_AT: u64 = SPLIT_AT / 2;
/// Bounds the work of an add. By chance, no page comes near it.
pub const MAX_PAGE_ENTRIES: usize = 4096;
/// The copies of an item beyond about this many are counted, and not stored one by one.
pub const MOST_COPIES: usize = 8;
/// The memory rule is asked for this many pages at a time.
const PAGES_AT_A_TIME: usize = 256;

/// A hash with its slot moved to the end, so that the keys of one page are neighbours.
pub type CounterKey = (u64, u64);

pub fn counter_key(hash: u128) -> CounterKey {
    (address_of(hash), hash.rotate_left(PAGE_SLOT_BITS) as u64)
}

#[derive(Clone)]
pub struct Paged {
    pub pages: Directory,
    pub entries: u64,
    /// How many entries stand for no item of their own: a prefix with no bit left to give goes to
    /// both halves of a split.
    pub doubled: u64,
    pub weight: Weight,
    /// For each item with many copies, how many it has beyond its entries. A counter starts at zero, together with an
    /// entry, and ends when that entry is removed.
    pub counters: BTreeMap<CounterKey, u64>,
    /// The sum of the counters.
    pub counted_copies: u64,
}

/// The two pages that `page` becomes, at least `least_width` wide. An entry's first bit picks its side, and one with no
/// bits goes to both.
pub fn split_in_two(page: &Page, least_width: u32) -> [Page; 2] {
    let entries = page.entries();
    let mut sides = [entries.clone(), entries.clone()];
    let mut lens = [0; 2];
    for Entry { slot, bits } in entries {
        let has_no_bits = bits == Entry::NO_BITS;
        let starts_with_one = bits >> 63 == 1;
        let shorter = Entry { slot, bits: if has_no_bits { bits } else { bits << 1 } };
        // It is written to both sides and kept by moving a length on, since a branch would be mispredicted.
        sides[0][lens[0]] = shorter;
        sides[1][lens[1]] = shorter;
        lens[0] += usize::from(has_no_bits | !starts_with_one);
        lens[1] += usize::from(starts_with_one);
    }
    let width = (page.width() - 1).max(least_width);
    [0, 1].map(|side| Page::from_entries(PAGE_SLOT_BITS, width, &sides[side][..lens[side]]))
}

/// The page that `halves` were split from, unless it would be too full or too wide.
fn joined(halves: [&Page; 2]) -> Option<Page> {
    if halves[0].len() + halves[1].len() > MAX_PAGE_ENTRIES || halves.iter().any(|half| half.width() == MAX_WIDTH) {
        return None;
    }
    let longer = |side: usize| {
        let entries = halves[side].entries().into_iter();
        entries.map(move |Entry { slot, bits }| Entry { slot, bits: (side as u64) << 63 | bits >> 1 })
    };
    let mut entries: Vec<_> = longer(0).chain(longer(1)).collect();
    entries.sort_by_key(|entry| entry.slot);
    Some(Page::narrowest(&entries))
}

impl Paged {
    pub fn of_page(page: Page) -> Self {
        let entries = page.len() as u64;
        let weight = page.weight(0);
        let mut pages = Directory::default();
        pages.push(page);
        Self { pages, entries, doubled: 0, weight, counters: BTreeMap::new(), counted_copies: 0 }
    }

    #[inline(always)]
    pub fn items(&self) -> u64 {
        self.entries.saturating_add(self.counted_copies).saturating_sub(self.doubled)
    }

    #[inline(always)]
    pub fn page_of(&self, hash: u128) -> PageId {
        self.pages.locate(address_of(hash))
    }

    /// Whether to prefetch the pages' words. Those of a smaller table are in the cache after a few items anyway.
    #[inline(always)]
    fn words_outgrow_cache(&self) -> bool {
        self.pages.len() >= 512
    }

    /// Starts fetching what adding or removing each of `hashes` will move.
    #[inline(always)]
    pub fn prefetch_changes(&self, hashes: impl Iterator<Item = u128>) {
        if self.words_outgrow_cache() {
            for hash in hashes {
                let id = self.page_of(hash);
                self.pages.page(id).prefetch_change(id.query(hash).slot);
            }
        }
    }

    /// Those of `selected` that it seems to hold.
    ///
    /// One look-up is a long chain of steps that wait for each other. So each loop takes one step for all the
    /// items, and the processor overlaps them.
    #[inline(always)]
    pub fn find<S: Simd>(&self, simd: S, selected: ItemMask, hash_of: impl Fn(usize) -> u128) -> ItemMask {
        let mut located = ArrayVec::<_, BATCH_ITEMS>::new();
        let mut runs = ArrayVec::<_, BATCH_ITEMS>::new();
        for hash in each(selected).map(hash_of) {
            let id = self.page_of(hash);
            located.push((self.pages.page(id), id.query(hash)));
        }
        if self.words_outgrow_cache() {
            for (page, query) in &located {
                page.prefetch(query.slot);
            }
        }
        for (page, query) in &located {
            runs.push(page.run(simd.level(), query.slot));
        }
        let mut found = 0;
        for ((index, (page, query)), &run) in each(selected).zip(&located).zip(&runs) {
            found |= ItemMask::from(page.contains(run, query.bits)) << index;
        }
        found
    }

    pub fn count(&self, hash: u128) -> u64 {
        let id = self.page_of(hash);
        let page = self.pages.page(id);
        let query = id.query(hash);
        let counted = self.counters.get(&counter_key(hash)).copied().unwrap_or(0);
        let run = page.run(simd::level(), query.slot);
        counted.saturating_add(page.matches(run, query.bits).count() as u64)
    }

    /// Returns whether it added the item.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        hash: u128,
        repeats: Repeats,
        plan: &PrefixPlan,
        rule: MemoryRule,
    ) -> Result<bool, Refusal> {
        loop {
            let id = self.page_of(hash);
            let page = self.pages.page(id);
            let query = id.query(hash);
            let run = page.run(simd.level(), query.slot);
            // Where copies are counted, a match matters only if the item has a counter or may need one.
            let match_matters = repeats == Repeats::Skip || run.len() >= MOST_COPIES || !self.counters.is_empty();
            let is_known = match_matters && page.contains(run, query.bits);
            if is_known && repeats == Repeats::Skip {
                return Ok(false);
            }
            if self.items() >= plan.room {
                return Err(Refusal::Full);
            }
            let width = plan.page_width(self.items(), self.weight, id.depth);
            if is_known && self.counters.contains_key(&counter_key(hash)) {
                self.count_copy(hash);
                return Ok(true);
            }
            if page.len() >= MAX_PAGE_ENTRIES {
                return Err(Refusal::Crowded);
            }
            // Splitting and widening move entries, so the loop then looks for the run again.
            if self.is_due_to_split() {
                self.grow(plan, rule)?;
            } else if page.width() < width {
                self.pages.change(id, |page| page.widen(width));
            } else {
                // The page's width costs the same whether or not the entry uses all of it.
                let len = page.width() - 1;
                if is_known && page.matches(run, query.bits).count() >= MOST_COPIES {
                    self.start_counter(hash, rule)?;
                }
                self.pages.change(
                    id,
                    #[inline(always)]
                    |page| page.insert(simd, run, query.bits, len),
                );
                self.entries += 1;
                self.weight = self.weight + Weight::of(PAGE_SLOT_BITS + id.depth + len);
                return Ok(true);
            }
        }
    }

    #[cold]
    fn start_counter(&mut self, hash: u128, rule: MemoryRule) -> Result<(), OutOfMemory> {
        rule(Demand::of_small_step(self.heap_bytes(), 4096))?;
        self.counters.insert(counter_key(hash), 0);
        Ok(())
    }

    #[cold]
    fn count_copy(&mut self, hash: u128) {
        self.counters.entry(counter_key(hash)).and_modify(|copies| *copies = copies.saturating_add(1));
        self.counted_copies = self.counted_copies.saturating_add(1);
    }

    /// Takes one copy from the item's counter, and returns whether it had one. A counter at zero ends instead.
    #[cold]
    fn uncount_copy(&mut self, hash: u128) -> bool {
        let key = counter_key(hash);
        match self.counters.get_mut(&key) {
            Some(copies @ 1..) => *copies -= 1,
            _ => {
                self.counters.remove(&key);
                return false;
            }
        }
        self.counted_copies = self.counted_copies.saturating_sub(1);
        true
    }

    /// Returns whether it found the item.
    #[inline(always)]
    pub fn delete<S: Simd>(&mut self, simd: S, hash: u128) -> bool {
        let id = self.page_of(hash);
        let page = self.pages.page(id);
        let query = id.query(hash);
        let run = page.run(simd.level(), query.slot);
        let Some((index, len)) = page.matches(run, query.bits).max_by_key(|&(_, len)| len) else {
            return false;
        };
        if self.counters.is_empty() || !self.uncount_copy(hash) {
            self.pages.change(
                id,
                #[inline(always)]
                |page| page.remove(simd, run, index),
            );
            self.entries -= 1;
            self.weight = self.weight - Weight::of(PAGE_SLOT_BITS + id.depth + len);
            if self.entries < JOIN_AT * self.pages.len() as u64 {
                self.join();
            }
        }
        true
    }

    #[inline(always)]
    fn is_due_to_split(&self) -> bool {
        self.entries >= SPLIT_AT * self.pages.len() as u64 && self.pages.len() < 1 << MAX_DEPTH
    }

    #[cold]
    fn grow(&mut self, plan: &PrefixPlan, rule: MemoryRule) -> Result<(), OutOfMemory> {
        if self.pages.len().is_multiple_of(PAGES_AT_A_TIME) {
            let held = self.heap_bytes();
            let extra = (held / self.pages.len() * PAGES_AT_A_TIME) as u64;
            rule(Demand { total: held as u64 + extra, extra })?;
        }
        let depth = self.pages.next_to_split().depth + 1;
        self.split(plan.page_width(self.items(), self.weight, depth));
        Ok(())
    }

    pub fn split(&mut self, least_width: u32) {
        let id = self.pages.next_to_split();
        let before = self.pages.page(id).len();
        let [low, high] = split_in_two(self.pages.page(id), least_width);
        let doubled = (low.len() + high.len() - before) as u64;
        self.entries += doubled;
        self.doubled = self.doubled.saturating_add(doubled);
        self.pages.change(id, |page| *page = low);
        self.pages.push(high);
    }

    /// Undoes the last split, if it can. Returns whether it did.
    #[cold]
    pub fn join(&mut self) -> bool {
        if self.pages.len() == 1 {
            return false;
        }
        let ids = self.pages.last_split();
        let Some(whole) = joined(ids.map(|id| self.pages.page(id))) else {
            return false;
        };
        self.pages.change(ids[0], |page| *page = whole);
        self.pages.pop();
        true
    }
}

impl Footprint for Paged {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.pages.heap_bytes() + memory::tree_bytes::<(CounterKey, u64)>(self.counters.len())
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.pages.relocate(relocator);
    }
}
