//! The pages of a table, addressed by linear hashing.
//!
//! Pages are split one at a time, in the order of their indexes, however full each is. A *round* ends when all have
//! been split, and the table has doubled. A page's *depth* is the number of bits in its address.
//!
//! With 2^d + s pages, the first s and the last s have the depth d + 1, and the others d. A page's index is its address
//! with the bits reversed, so that splitting page s appends page 2^d + s.
//!
//! ```text
//! index      0    1    2    3    4        five pages: the page with the address 00 has been split
//! address    000  10   01   11   001
//! ```
//!
//! Litwin, "Linear Hashing: A New Tool for File and Table Addressing": <https://en.wikipedia.org/wiki/Linear_hashing>

use super::hints::Hints;
use super::packed::{PAGE_SLOT_BITS, Page, Query};
use crate::base::memory::{self, Footprint, Relocator, size_class};

/// Pages are kept in shelves, so that the directory never copies more than one shelf to grow.
const SHELF_PAGES: usize = 512;
/// The records of a smaller directory stay in the cache, and need neither prefetching nor hints.
const LARGE_PAGES: usize = 8192;
pub const MAX_DEPTH: u32 = 32;

/// A page, as the table now stands.
#[derive(Clone, Copy, PartialEq)]
pub struct PageId {
    pub index: usize,
    pub depth: u32,
}

impl PageId {
    #[inline(always)]
    pub fn query(self, hash: u128) -> Query {
        Query {
            slot: (hash >> (128 - PAGE_SLOT_BITS)) as usize,
            bits: (hash << (PAGE_SLOT_BITS + self.depth) >> 64) as u64,
        }
    }

    /// Its address, in the top bits of the word.
    pub fn address(self) -> u64 {
        (self.index as u64).reverse_bits()
    }
}

/// The bits of a hash from which its page's address is taken.
#[inline(always)]
pub fn address_of(hash: u128) -> u64 {
    (hash << PAGE_SLOT_BITS >> 64) as u64
}

#[derive(Default)]
pub struct Directory {
    shelves: Vec<Vec<Page>>,
    len: usize,
    /// Of the pages' words.
    word_bytes: usize,
    /// Of all but the words. It is kept, since every write asks for it twice.
    own_bytes: usize,
    /// One for each page of a large directory.
    hints: Option<Box<Hints>>,
}

/// The copy's pages are elsewhere, so its hints are made afresh.
impl Clone for Directory {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        for page in self.shelves.iter().flatten() {
            copy.push(page.clone());
        }
        copy
    }
}

impl Directory {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many pages there were when this round began.
    #[inline(always)]
    fn round(&self) -> usize {
        1 << self.len.ilog2()
    }

    #[inline(always)]
    pub fn id_at(&self, index: usize) -> PageId {
        let round = self.round();
        let is_split = index % round < self.len - round;
        PageId { index, depth: round.ilog2() + u32::from(is_split) }
    }

    /// The page that holds an address, which is given from the top of the word.
    #[inline(always)]
    pub fn locate(&self, address: u64) -> PageId {
        let round = self.round();
        let once_split = ((address >> 32) as u32).reverse_bits() as usize % (2 * round);
        let index = std::hint::select_unpredictable(once_split < self.len, once_split, once_split % round);
        self.id_at(index)
    }

    /// The page that is split next.
    pub fn next_to_split(&self) -> PageId {
        self.id_at(self.len - self.round())
    }

    /// The two pages that were split last. There must be two pages.
    pub fn last_split(&self) -> [PageId; 2] {
        let last = self.len - 1;
        [last - (1 << last.ilog2()), last].map(|index| self.id_at(index))
    }

    #[inline(always)]
    pub fn page(&self, id: PageId) -> &Page {
        &self.shelves[id.index / SHELF_PAGES][id.index % SHELF_PAGES]
    }

    #[inline(always)]
    pub fn change<T>(&mut self, id: PageId, change: impl FnOnce(&mut Page) -> T) -> T {
        let page = &mut self.shelves[id.index / SHELF_PAGES][id.index % SHELF_PAGES];
        let bytes_before = page.heap_bytes();
        let location_before = page.location();
        let result = change(page);
        self.word_bytes = self.word_bytes - bytes_before + page.heap_bytes();
        if page.location() != location_before
            && let Some(hints) = &mut self.hints
        {
            hints.update(id.index, page.location());
        }
        result
    }

    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.len >= LARGE_PAGES
    }

    /// Starts fetching a page's record.
    #[inline(always)]
    pub fn prefetch_record(&self, id: PageId) {
        memory::prefetch_whole(self.page(id));
    }

    /// Starts fetching a page's words from about the group of `slot` on, without waiting for its record.
    #[inline(always)]
    pub fn prefetch_by_hint(&self, id: PageId, slot: usize) {
        let Some(hints) = &self.hints else { return };
        // A page has its share of all the words, by its depth.
        Page::prefetch_unseen(hints.get(id.index), self.word_bytes >> id.depth, slot);
    }

    pub fn push(&mut self, page: Page) {
        if self.len.is_multiple_of(SHELF_PAGES) {
            // Most tables have one shelf, and a first push would make room for four.
            self.shelves.reserve_exact(usize::from(self.shelves.is_empty()));
            self.shelves.push(Vec::new());
        }
        let shelf = self.shelves.last_mut().expect("there is a shelf with room");
        if shelf.len() == shelf.capacity() {
            let room = size_class((shelf.len() + 1) * size_of::<Page>()) / size_of::<Page>();
            shelf.reserve_exact(room.min(SHELF_PAGES) - shelf.len());
        }
        self.word_bytes += page.heap_bytes();
        self.len += 1;
        if let Some(hints) = &mut self.hints {
            hints.push(page.location());
        }
        shelf.push(page);
        if self.len == LARGE_PAGES {
            let mut hints = Hints::default();
            self.shelves.iter().flatten().for_each(|page| hints.push(page.location()));
            self.hints = Some(Box::new(hints));
        }
        self.count_own_bytes();
    }

    pub fn pop(&mut self) -> Option<Page> {
        let shelf = self.shelves.last_mut()?;
        let page = shelf.pop()?;
        if shelf.is_empty() {
            self.shelves.pop();
        } else if shelf.len() * 2 <= shelf.capacity() {
            shelf.shrink_to_fit();
        }
        if self.shelves.len() * 4 <= self.shelves.capacity() {
            self.shelves.shrink_to_fit();
        }
        self.word_bytes -= page.heap_bytes();
        self.len -= 1;
        if !self.is_large() {
            self.hints = None;
        } else if let Some(hints) = &mut self.hints {
            hints.pop();
        }
        self.count_own_bytes();
        Some(page)
    }

    fn count_own_bytes(&mut self) {
        let shelf_bytes = |pages: usize| size_class(pages * size_of::<Page>());
        let last = self.shelves.last().map_or(0, |shelf| shelf_bytes(shelf.capacity()));
        let list = size_class(self.shelves.capacity() * size_of::<Vec<Page>>());
        let full_shelves = self.shelves.len().saturating_sub(1) * shelf_bytes(SHELF_PAGES);
        let hints = self.hints.as_ref().map_or(0, Footprint::heap_bytes);
        self.own_bytes = list + full_shelves + last + hints;
    }
}

impl Footprint for Directory {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.word_bytes + self.own_bytes
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        relocator.vec(&mut self.shelves);
        if let Some(hints) = &mut self.hints {
            hints.relocate(relocator);
        }
        for (number, shelf) in self.shelves.iter_mut().enumerate() {
            relocator.step(|relocator| {
                relocator.vec(shelf);
                for (index, page) in (number * SHELF_PAGES..).zip(shelf) {
                    page.relocate(relocator);
                    if let Some(hints) = &mut self.hints {
                        hints.update(index, page.location());
                    }
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::packed::{Entry, LINE_BYTES};
    use super::*;

    fn page_of(entries: usize) -> Page {
        Page::narrowest(&vec![Entry { slot: 0, bits: Entry::NO_BITS }; entries])
    }

    #[track_caller]
    fn assert_hints_hold(directory: &Directory) {
        let hints = directory.hints.as_ref().unwrap();
        for index in 0..directory.len() {
            let line = directory.page(directory.id_at(index)).location() / LINE_BYTES;
            // Only the low bits, since a hint does not reach another heap.
            assert_eq!((hints.get(index) / LINE_BYTES) as u32, line as u32, "{index}");
        }
    }

    #[test]
    fn hints_follow_the_pages_of_a_large_directory() {
        let mut directory = Directory::default();
        (0..LARGE_PAGES + 100).for_each(|_| directory.push(page_of(1)));
        assert_hints_hold(&directory);

        for index in (0..directory.len()).step_by(7) {
            directory.change(directory.id_at(index), |page| *page = page_of(300));
        }
        directory.pop();
        directory.push(page_of(600));
        assert_hints_hold(&directory);
        assert_hints_hold(&directory.clone());

        while directory.is_large() {
            directory.pop();
        }
        assert!(directory.hints.is_none());
    }
}
