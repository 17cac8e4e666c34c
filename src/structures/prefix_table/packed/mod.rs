//! Entries, sorted by slot and packed into one array of bits.
//!
//! ```text
//! | run lengths | entries | run lengths | entries | ...        a pair for each group of slots
//! ```
//!
//! A slot's *run* is its entries, newest first. Its length is written in unary: a one for each entry, then a zero. So
//! `110 0 10` says that the first slot has two entries, the second none and the third one. To find the run of slot s:
//!
//! 1. *Select* the zero that ends the slot before it. The ones after that zero are the run's length.
//! 2. The ones before that zero, its *rank*, are the entries before the run.
//!
//! All entries have one width. Each is its hash bits, then a *closing one*, then zeros to fill. At width 5, the hash
//! bits `01` are `01100`.
//!
//! This is a rank-and-select quotient filter with no empty slots: an add moves the later bits along. Pandey, Bender,
//! Johnson and Patro, "A General-Purpose Counting Filter: Making Every Bit Count":
//! <https://doi.org/10.1145/3035918.3035963>

mod stored;

use super::bits::{self, low_bits};
use super::gaps::{EntryGaps, LANES};
use super::select::select_zero;
use super::weight::Weight;
use crate::base::memory::{self, Footprint, Relocator, size_class};
use fearless_simd::{Level, Simd};

pub const PAGE_SLOT_BITS: u32 = 9;
/// Of the processor's cache.
pub const LINE_BYTES: usize = 64;
/// Enough for most changes. The end of a loop over only the lines that are needed would be mispredicted.
const PREFETCHED_LINES: usize = 8;
const PAGE_GROUPS: usize = 8;
/// An add moves bits by one more than the width, which must be less than a word.
pub const MAX_WIDTH: u32 = 62;

/// A page has groups, so that a look-up reads little of it. A small table is one group.
pub type Page = Packed<PAGE_GROUPS>;
pub type Small = Packed<1>;

/// An entry out of its array.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    pub slot: u16,
    /// From the top: the hash bits, then the closing one.
    pub bits: u64,
}

impl Entry {
    /// The closing one alone. It matches everything in its slot.
    pub const NO_BITS: u64 = 1 << 63;

    /// The number of hash bits.
    #[inline(always)]
    pub fn len(self) -> u32 {
        63 - self.bits.trailing_zeros()
    }
}

/// What is left of a hash once its slot and its page are known.
#[derive(Clone, Copy)]
pub struct Query {
    pub slot: usize,
    /// From the top.
    pub bits: u64,
}

/// A niche: the enums around a small table keep their tags in this byte's 255 unused values, and so take no more room.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Niche {
    Byte,
}

#[derive(Clone)]
pub struct Packed<const GROUPS: usize> {
    /// As many as the allocator would give anyway. Those past the entries are zeros.
    words: Box<[u64]>,
    /// For each group, the entries in it and before it.
    ends: [u16; GROUPS],
    width: u8,
    slot_bits: u8,
    _niche: Niche,
}

/// Where a group lies.
#[derive(Clone, Copy)]
struct Group {
    /// In bits from the start of the array. Its run lengths come first.
    start: usize,
    entries_at: usize,
    /// How many entries the groups before it have.
    before: usize,
    len: usize,
}

/// Where a slot's run lies, in bits from the start of the array.
#[derive(Clone, Copy)]
pub struct Run {
    group: usize,
    group_at: usize,
    unary_at: usize,
    entries_at: usize,
    len: usize,
}

impl Run {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// The word from which a change moves bits, and the gaps of the entry at `entry_at`, counted from that word.
    /// It is the group's first word, so that the processor can start loading before it has found the run, or an earlier
    /// one if that leaves less than a vector of the `used_words`.
    #[inline(always)]
    fn gaps(self, entry_at: usize, width: u32, used_words: usize) -> (usize, EntryGaps) {
        let word = (self.group_at / 64).min(used_words.saturating_sub(LANES));
        (word, EntryGaps { first: self.unary_at - 64 * word, second: entry_at - 64 * word, width: width as usize })
    }
}

/// What one more entry in `group` adds to each of a page's ends: 0 before the group, and then 1. It is one load.
#[inline(always)]
fn ones_from(group: usize) -> [u16; PAGE_GROUPS] {
    static STEP: [[u16; PAGE_GROUPS]; 2] = [[0; PAGE_GROUPS], [1; PAGE_GROUPS]];
    *STEP.as_flattened()[PAGE_GROUPS - group % PAGE_GROUPS..].first_chunk().expect("half of it is left")
}

/// Starts fetching memory from `first`, and none past `last`.
#[inline(always)]
fn prefetch_lines(first: usize, last: usize) {
    for line in 0..PREFETCHED_LINES {
        let location = first.wrapping_add(line * LINE_BYTES).min(last);
        memory::prefetch_at(std::ptr::without_provenance::<u8>(location));
    }
}

/// The words to allocate for `bits`: as many as the allocator would give anyway.
fn room_for(bits: usize) -> usize {
    size_class(bits.div_ceil(64) * 8) / 8
}

/// Whether an entry is a prefix of a query of the same width: they differ only from its closing one down.
#[inline(always)]
fn is_match(entry: u64, query: u64) -> bool {
    entry ^ query <= entry ^ (entry - 1)
}

impl<const GROUPS: usize> Packed<GROUPS> {
    pub fn empty(slot_bits: u32) -> Self {
        Self { words: Box::default(), ends: [0; GROUPS], width: 1, slot_bits: slot_bits as u8, _niche: Niche::Byte }
    }

    /// `entries` are sorted by slot, and each has fewer hash bits than `width`.
    pub fn from_entries(slot_bits: u32, width: u32, entries: &[Entry]) -> Self {
        let mut packed = Self { width: width as u8, ..Self::empty(slot_bits) };
        let slots = packed.group_slots();
        packed.ends = std::array::from_fn(|group| {
            entries.partition_point(|entry| usize::from(entry.slot) < (group + 1) * slots) as u16
        });
        if !entries.is_empty() {
            packed.words = vec![0; room_for(packed.used_bits())].into();
        }
        for number in 0..GROUPS {
            let group = packed.group(number);
            let entries = &entries[group.before..][..group.len];
            for (index, entry) in entries.iter().enumerate() {
                debug_assert!(entry.len() < width);
                // Before its one come a zero for each earlier slot, and a one for each earlier entry.
                let unary_at = group.start + usize::from(entry.slot) - number * slots + index;
                packed.words[unary_at / 64] |= 1 << (unary_at % 64);
            }
            let values = entries.iter().map(|entry| entry.bits >> (64 - width));
            bits::append_all(&mut packed.words, group.entries_at, width as usize, values);
        }
        packed
    }

    /// Sorted by slot.
    pub fn entries(&self) -> Vec<Entry> {
        let slots = self.group_slots();
        let width = self.width() as usize;
        let mut entries = Vec::with_capacity(self.len());
        for number in 0..GROUPS {
            let group = self.group(number);
            let mut word_at = 0;
            let mut ones = bits::read(&self.words, group.start);
            entries.extend((0..group.len).map(|index| {
                while ones == 0 {
                    word_at += 64;
                    ones = bits::read(&self.words, group.start + word_at);
                }
                let zeros_before = word_at + ones.trailing_zeros() as usize - index;
                ones &= ones - 1;
                let slot = (number * slots + zeros_before) as u16;
                let bits = bits::read(&self.words, group.entries_at + index * width) << (64 - width);
                Entry { slot, bits }
            }));
        }
        entries
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.ends[GROUPS - 1].into()
    }

    #[inline(always)]
    pub fn width(&self) -> u32 {
        self.width.into()
    }

    #[inline(always)]
    pub fn slot_bits(&self) -> u32 {
        if GROUPS == 1 { self.slot_bits.into() } else { PAGE_SLOT_BITS }
    }

    /// The weight of its prefixes, if its address has `depth` bits.
    pub fn weight(&self, depth: u32) -> Weight {
        self.entries().into_iter().map(|entry| Weight::of(self.slot_bits() + depth + entry.len())).sum()
    }

    #[inline(always)]
    fn group_slots(&self) -> usize {
        (1 << self.slot_bits()) / GROUPS
    }

    #[inline(always)]
    fn used_bits(&self) -> usize {
        (1 << self.slot_bits()) + self.len() * (self.width() as usize + 1)
    }

    #[inline(always)]
    fn group(&self, number: usize) -> Group {
        // A multiplication, since a branch on the first group would be mispredicted.
        let before = usize::from(self.ends[number.saturating_sub(1)]) * usize::from(number > 0);
        let len = usize::from(self.ends[number]) - before;
        let start = number * self.group_slots() + before * (self.width() as usize + 1);
        Group { start, entries_at: start + self.group_slots() + len, before, len }
    }

    /// Where its words are in memory.
    #[inline(always)]
    pub fn location(&self) -> usize {
        self.words.as_ptr().addr()
    }

    #[inline(always)]
    fn fetch(&self, bit: usize) {
        memory::prefetch_at(self.words.as_ptr().wrapping_add(bit / 64));
    }

    /// Starts fetching what a look-up in `slot` will read.
    #[inline(always)]
    pub fn prefetch(&self, slot: usize) {
        let slots = self.group_slots();
        let group = self.group(slot / slots);
        // Entries are spread evenly over the slots, give or take a few.
        let likely_index = group.len * (slot % slots) / slots;
        let likely = group.entries_at + likely_index * self.width() as usize;
        self.fetch(group.start);
        self.fetch(likely + 128);
        self.fetch(likely.saturating_sub(64));
    }

    /// Starts fetching the first lines that a change in `slot` will move.
    #[inline(always)]
    pub fn prefetch_change(&self, slot: usize) {
        let start = self.group(slot / self.group_slots()).start;
        prefetch_lines(self.location() + start / 8, self.location() + self.used_bits() / 8);
    }

    #[inline(always)]
    pub fn prefetch_all(&self) {
        self.words.iter().step_by(LINE_BYTES / 8).for_each(memory::prefetch);
    }

    #[inline(always)]
    pub fn run(&self, level: Level, slot: usize) -> Run {
        let slots = self.group_slots();
        let group = self.group(slot / slots);
        let zeros_before = slot % slots;
        let after_zero = select_zero(level, &self.words, group.start, zeros_before.saturating_sub(1)) + 1;
        let unary_at = std::hint::select_unpredictable(zeros_before == 0, group.start, after_zero);
        let mut len = bits::read(&self.words, unary_at).trailing_ones() as usize;
        if len == 64 {
            len = select_zero(level, &self.words, unary_at, 0) - unary_at;
        }
        let entries_before = unary_at - group.start - zeros_before;
        let entries_at = group.entries_at + entries_before * self.width() as usize;
        Run { group: slot / slots, group_at: group.start, unary_at, entries_at, len }
    }

    /// Whether any entry of `run` is a prefix of `query`.
    ///
    /// A short run fits in a word, whose entries are then compared all at once, as lanes:
    ///
    /// 1. Subtract one from each entry, and xor. That marks its closing one and the zeros after it, which do not count.
    /// 2. Xor each entry with the query, and clear the marked bits. An entry that matches is now zero.
    /// 3. Subtract one from each again. Only a zero borrows into a top bit that was clear.
    #[inline(always)]
    pub fn contains(&self, run: Run, query: u64) -> bool {
        /// For each width, a one at the bottom of each entry of a word.
        static BOTTOMS: [u64; 64] = {
            let mut table = [0; 64];
            let mut width = 1;
            while width < 64 {
                table[width] = (low_bits_u128(64usize.next_multiple_of(width)) / low_bits_u128(width)) as u64;
                width += 1;
            }
            table
        };
        const fn low_bits_u128(count: usize) -> u128 {
            (1 << count) - 1
        }
        let width = self.width() as usize;
        if run.len * width >= 64 {
            return self.matches(run, query).next().is_some();
        }
        let entries = bits::read(&self.words, run.entries_at);
        let bottoms = BOTTOMS[width % 64];
        let tops = bottoms << (width - 1);
        let queries = (query >> (64 - width)).wrapping_mul(bottoms);
        let ignored = entries ^ entries.wrapping_sub(bottoms);
        let differences = (entries ^ queries) & !ignored;
        let matching = differences.wrapping_sub(bottoms) & !differences & tops;
        matching & low_bits(run.len * width) != 0
    }

    /// The index in `run` and the number of hash bits of each entry that is a prefix of `query`.
    #[inline(always)]
    pub fn matches(&self, run: Run, query: u64) -> impl Iterator<Item = (usize, u32)> {
        let width = self.width() as usize;
        let query = query >> (64 - width);
        (0..run.len).filter_map(move |index| {
            let entry = bits::read(&self.words, run.entries_at + index * width) & low_bits(width);
            let len = width as u32 - 1 - entry.trailing_zeros();
            is_match(entry, query).then_some((index, len))
        })
    }

    /// Adds an entry with the first `len` bits of `query` to `run`. `len` is less than the width.
    #[inline(always)]
    pub fn insert<S: Simd>(&mut self, simd: S, run: Run, query: u64, len: u32) {
        debug_assert!(len < self.width());
        let width = self.width();
        let used_words = (self.used_bits() + width as usize + 1).div_ceil(64);
        if used_words > self.words.len() {
            self.resize(room_for(used_words * 64));
        }
        let (first_word, gaps) = run.gaps(run.entries_at, width, used_words);
        let closed = query >> (63 - len) | 1;
        let entry = closed << (width - 1 - len);
        gaps.fill(simd, &mut self.words[first_word..used_words], entry);
        self.ends.iter_mut().zip(ones_from(run.group)).for_each(|(end, step)| *end += step);
    }

    /// Removes the entry at `index` in `run`.
    #[inline(always)]
    pub fn remove<S: Simd>(&mut self, simd: S, run: Run, index: usize) {
        let width = self.width();
        let used_words = self.used_bits().div_ceil(64);
        // Less one, since a gap is counted as if the entry's unary one were gone.
        let (first_word, gaps) = run.gaps(run.entries_at + index * width as usize - 1, width, used_words);
        gaps.close(simd, &mut self.words[first_word..used_words]);
        self.ends.iter_mut().zip(ones_from(run.group)).for_each(|(end, step)| *end -= step);
        // It shrinks only once a third is spare, or one add and one delete could reallocate again and again.
        if self.used_bits() * 3 < self.words.len() * 64 * 2 {
            self.resize(room_for(self.used_bits()));
        }
    }

    #[cold]
    fn resize(&mut self, len: usize) {
        let mut words = Vec::with_capacity(len);
        words.extend(&self.words[..len.min(self.words.len())]);
        words.resize(len, 0);
        self.words = words.into();
    }

    #[cold]
    pub fn widen(&mut self, width: u32) {
        *self = Self::from_entries(self.slot_bits(), width, &self.entries());
    }
}

impl Page {
    /// As [`Self::prefetch_change`], for a page of which only the location is known, and about how many bytes it has.
    #[inline(always)]
    pub fn prefetch_unseen(location: usize, bytes: usize, slot: usize) {
        let group = (slot * PAGE_GROUPS) >> PAGE_SLOT_BITS;
        // It aims low, since the last of the bytes are spare.
        let start = group * bytes / (PAGE_GROUPS + 1);
        prefetch_lines(location.wrapping_add(start), location.wrapping_add(bytes));
    }

    /// A page as narrow as `entries` allow. They are sorted by slot.
    pub fn narrowest(entries: &[Entry]) -> Self {
        let width = entries.iter().map(|entry| entry.len() + 1).max().unwrap_or(1);
        Self::from_entries(PAGE_SLOT_BITS, width, entries)
    }
}

impl<const GROUPS: usize> Footprint for Packed<GROUPS> {
    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.words)
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        relocator.slice(&mut self.words);
    }
}
