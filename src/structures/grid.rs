//! A grid of cells in which an item has one cell in each row, as in a count-min sketch and a top-k.
//!
//! Row r uses the column MurmurHash2(item, seed r) mod width. That hash mixes the item without its
//! seed, so all rows are hashed at once, as the lanes of a vector.

use crate::base::codec::{DecodeError, Sink, Source, narrow, require};
use crate::base::hash::murmur2;
use crate::base::limits::{MAX_CLASSIC_ARRAY_BYTES, work_of_a_probe};
use crate::base::memory::{self, Demand, MemoryLimit, MemoryRule, OutOfMemory};
use crate::base::simd;
use arrayvec::ArrayVec;
use fearless_simd::dispatch;
use smallvec::SmallVec;

const LANES: usize = 8;
/// The cells that are asked for before any is read.
const BATCH_CELLS: usize = 256;
const BATCH_ITEMS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GridShape {
    width: u32,
    depth: u32,
    /// 2^64 / width, rounded up, which turns the remainder into two multiplications (Lemire and others, 2019,
    /// <https://arxiv.org/abs/1902.01961>).
    reciprocal: u64,
}

impl GridShape {
    /// Both are at least 1.
    pub fn new(width: u32, depth: u32) -> Self {
        Self { width, depth, reciprocal: (u64::MAX / u64::from(width)).wrapping_add(1) }
    }

    pub fn width(self) -> u32 {
        self.width
    }

    pub fn depth(self) -> u32 {
        self.depth
    }

    pub fn cells(self) -> u64 {
        u64::from(self.width) * u64::from(self.depth)
    }

    /// The size of the grid. It is one string in an RDB, which bounds it, and so a cell's index fits 32 bits.
    pub fn bytes(self, cell_bytes: usize) -> Result<u64, OutOfMemory> {
        match self.cells().saturating_mul(cell_bytes as u64) {
            bytes @ ..=MAX_CLASSIC_ARRAY_BYTES => Ok(bytes),
            needed => Err(OutOfMemory::TooLarge { needed, limit: MemoryLimit::Format(MAX_CLASSIC_ARRAY_BYTES) }),
        }
    }

    /// A grid of zeros, for a value that takes `other_bytes` too.
    pub fn allocate(self, cell_bytes: usize, other_bytes: u64, rule: MemoryRule) -> Result<Box<[u8]>, OutOfMemory> {
        let bytes = self.bytes(cell_bytes)?;
        rule(Demand::new_value(bytes + other_bytes))?;
        memory::zeroed(bytes as usize)
    }

    pub fn save(self, sink: &mut dyn Sink) {
        sink.unsigned(self.width.into());
        sink.unsigned(self.depth.into());
    }

    pub fn load(source: &mut dyn Source) -> Result<Self, DecodeError> {
        let width = narrow(source, "width")?;
        Self::load_after_width(width, source)
    }

    pub fn load_after_width(width: u32, source: &mut dyn Source) -> Result<Self, DecodeError> {
        let depth = narrow(source, "depth")?;
        require(width > 0 && depth > 0, "width or depth")?;
        Ok(Self::new(width, depth))
    }

    /// The server allocates the grid as it reads it, as it does any string.
    pub fn load_grid(
        self,
        cell_bytes: usize,
        source: &mut dyn Source,
        rule: MemoryRule,
    ) -> Result<Box<[u8]>, DecodeError> {
        let bytes = self.bytes(cell_bytes)?;
        let grid = source.bytes()?;
        require(grid.len() as u64 == bytes, "cell count")?;
        rule(Demand { total: bytes, extra: 0 })?;
        Ok(grid)
    }

    /// The work of visiting `count` items. Each cell takes `cell_work` besides reaching it. `bytes` gives their
    /// total length, and is seldom asked.
    #[inline]
    pub fn work(self, count: usize, bytes: impl FnOnce() -> usize, cell_work: u64) -> u64 {
        let depth = u64::from(self.depth);
        let each_cell = cell_work + work_of_a_probe(self.cells().saturating_mul(4));
        let reaching = (count as u64).saturating_mul(depth * each_cell);
        // With fewer rows, hashing an item takes about as long as it took to arrive.
        let hashed_bytes = if depth > 4 * LANES as u64 { bytes() as u64 } else { 0 };
        let hashing = hashed_bytes.saturating_mul(depth) / 16;
        reaching.saturating_add(hashing)
    }

    /// Fills `places` with the index of the item's cell in each row, and then with some that mean nothing.
    #[inline(always)]
    fn locate(self, item: &[u8], places: &mut [[u32; LANES]]) {
        for (first_row, places) in (0u32..).step_by(LANES).zip(places) {
            let rows: [u32; LANES] = std::array::from_fn(|lane| first_row.wrapping_add(lane as u32));
            let hashes = murmur2(item, rows);
            for lane in 0..LANES {
                let fraction = self.reciprocal.wrapping_mul(hashes[lane].into());
                // The top 32 bits of fraction × width, in steps that vectors have.
                let carried = ((fraction & 0xffff_ffff) * u64::from(self.width)) >> 32;
                let column = ((fraction >> 32) * u64::from(self.width) + carried) >> 32;
                places[lane] = rows[lane].wrapping_mul(self.width).wrapping_add(column as u32);
            }
        }
    }

    /// Calls `each` with the grid, an item, what came with it, and the index of its cell in each row.
    ///
    /// Items go in batches: first all their cells are located and asked for, and only then is the first one read.
    #[inline(always)]
    pub fn visit<'a, Cell, Grid: AsRef<[Cell]>, T>(
        self,
        mut grid: Grid,
        mut items: impl Iterator<Item = (&'a [u8], T)>,
        mut each: impl FnMut(&mut Grid, &'a [u8], T, &[u32]),
    ) {
        const FITS_CACHE: usize = 256 << 10;
        let depth = self.depth as usize;
        let vectors = depth.div_ceil(LANES);
        let batch_items = (BATCH_CELLS / depth).clamp(1, BATCH_ITEMS);
        let is_large = size_of_val(grid.as_ref()) > FITS_CACHE;
        let mut batch = ArrayVec::<_, BATCH_ITEMS>::new();
        let mut places = SmallVec::<[[u32; LANES]; 2 * BATCH_CELLS / LANES]>::new();
        loop {
            batch.extend(items.by_ref().take(batch_items));
            let is_last = batch.len() < batch_items;
            places.resize(batch.len() * vectors, [0; LANES]);
            dispatch!(simd::level(), _simd => {
                for ((item, _), places) in batch.iter().zip(places.chunks_exact_mut(vectors)) {
                    self.locate(item, places);
                    if is_large {
                        for &place in &places.as_flattened()[..depth] {
                            memory::prefetch(&grid.as_ref()[place as usize]);
                        }
                    }
                }
            });
            for ((item, with_it), places) in batch.drain(..).zip(places.chunks_exact(vectors)) {
                each(&mut grid, item, with_it, &places.as_flattened()[..depth]);
            }
            if is_last {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_those_of_plain_division() {
        for (width, depth) in [(1, 1), (7, 3), (2000, 8), (65_536, 9), (1_000_003, 40), (u32::MAX, 1)] {
            let item = |length: usize| (0..length).map(|byte| (byte * length) as u8).collect::<Vec<_>>();
            for item in (0..300).map(item) {
                let mut places = vec![[0; LANES]; 5];
                GridShape::new(width, depth).locate(&item, &mut places);
                let plain = (0..depth).map(|row| row * width + murmur2(&item, [row])[0] % width);
                assert!(plain.eq(places.as_flattened()[..depth as usize].iter().copied()));
            }
        }
    }
}
