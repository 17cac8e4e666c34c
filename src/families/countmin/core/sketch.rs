//! The count-min sketch of Cormode and Muthukrishnan (2005), <https://doi.org/10.1016/j.jalgor.2003.12.001>.
//!
//! An increment goes to the item's cell in each row, and the item's count is the least of those cells. A
//! *conservative* update (Estan and Varghese, 2002, <https://doi.org/10.1145/633025.633056>) works out the new count
//! first, and raises only the cells that are below it.

use super::cell::{CellSize, cell, largest, read, sized};
use crate::base::limits::MAX_COUNT;
use crate::base::memory::{Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use crate::structures::grid::GridShape;

/// Which of an item's cells an increment raises.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Update {
    Plain,
    /// A cell then no longer holds the sum of its items, so nothing may be taken from it.
    Conservative,
}

/// All that a sketch is made with.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shape {
    pub rows: GridShape,
    pub cell_size: CellSize,
    pub update: Update,
}

impl Shape {
    /// Whether every RedisBloom can hold such a sketch.
    pub fn is_classic(self) -> bool {
        self.cell_size == CellSize::Four && self.update == Update::Plain
    }
}

#[derive(Clone)]
pub struct Sketch {
    pub rows: GridShape,
    pub cell_size: CellSize,
    pub update: Update,
    /// The sum of all increments.
    pub total: u64,
    pub cells: Box<[u8]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OutOfRange {
    Overflow,
    Underflow,
}

/// What an increment does where a cell cannot hold the sum.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OnOverflow {
    Refuse,
    /// Refuses it, and reports no later item.
    Stop,
    /// As RedisBloom does.
    Saturate,
}

impl Sketch {
    pub fn new(rows: GridShape, cell_size: CellSize, update: Update, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        let cells = rows.allocate(cell_size as usize, 0, rule)?;
        Ok(Self { rows, cell_size, update, total: 0, cells })
    }

    pub fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        let mut copy = Self::new(self.rows, self.cell_size, self.update, rule)?;
        copy.cells.copy_from_slice(&self.cells);
        Ok(Self { total: self.total, ..copy })
    }

    /// Reports each item's count.
    pub fn query<'a>(&self, items: impl Iterator<Item = &'a [u8]>, mut report: impl FnMut(u64)) {
        self.query_located(items, |count, _| report(count));
    }

    /// [`Self::query`], which also reports the index of the item's cell in each row.
    #[inline]
    pub fn query_located<'a>(&self, items: impl Iterator<Item = &'a [u8]>, report: impl FnMut(u64, &[u32])) {
        sized!(self.cell_size, query(self, items, report));
    }

    /// The least of these cells.
    #[inline(always)]
    pub(super) fn count_at(&self, places: &[u32]) -> u64 {
        sized!(self.cell_size, count_at(self, places))
    }

    /// Adds in order, and reports each item's new count. An increment that is refused changes nothing.
    pub fn add<'a>(
        &mut self,
        increments: impl Iterator<Item = (&'a [u8], i64)>,
        on_overflow: OnOverflow,
        mut report: impl FnMut(Result<u64, OutOfRange>),
    ) {
        self.add_located(increments, on_overflow, |count, _| report(count));
    }

    /// [`Self::add`], which also reports the index of the item's cell in each row.
    #[inline]
    pub fn add_located<'a>(
        &mut self,
        increments: impl Iterator<Item = (&'a [u8], i64)>,
        on_overflow: OnOverflow,
        report: impl FnMut(Result<u64, OutOfRange>, &[u32]),
    ) {
        match self.update {
            Update::Plain => sized!(self.cell_size, add_plainly(self, increments, on_overflow, report)),
            Update::Conservative => sized!(self.cell_size, add_conservatively(self, increments, on_overflow, report)),
        }
    }
}

#[inline(always)]
fn least_count<const BYTES: usize>(cells: &[[u8; BYTES]], places: &[u32]) -> u64 {
    places.iter().map(|&place| read(cells[place as usize])).fold(u64::MAX, u64::min)
}

#[inline(always)]
fn count_at<const BYTES: usize>(sketch: &Sketch, places: &[u32]) -> u64 {
    least_count(sketch.cells.as_chunks::<BYTES>().0, places)
}

#[inline]
fn query<'a, const BYTES: usize>(
    sketch: &Sketch,
    items: impl Iterator<Item = &'a [u8]>,
    mut report: impl FnMut(u64, &[u32]),
) {
    let cells = sketch.cells.as_chunks::<BYTES>().0;
    let items = items.map(|item| (item, ()));
    sketch.rows.visit(cells, items, |cells, _, (), places| report(least_count(cells, places), places));
}

#[inline]
fn add_conservatively<'a, const BYTES: usize>(
    Sketch { rows, total, cells, .. }: &mut Sketch,
    increments: impl Iterator<Item = (&'a [u8], i64)>,
    on_overflow: OnOverflow,
    mut report: impl FnMut(Result<u64, OutOfRange>, &[u32]),
) {
    let mut is_stopped = false;
    rows.visit(cells.as_chunks_mut::<BYTES>().0, increments, |cells, _, increment, places| {
        if is_stopped {
            return;
        }
        let Ok(increment) = u64::try_from(increment) else { return report(Err(OutOfRange::Underflow), places) };
        let count = least_count(cells, places).saturating_add(increment);
        if count > largest(BYTES) {
            is_stopped = on_overflow == OnOverflow::Stop;
            return report(Err(OutOfRange::Overflow), places);
        }
        for &place in places {
            let raised = read(cells[place as usize]).max(count);
            cells[place as usize] = cell(raised);
        }
        *total = total.saturating_add(increment).min(MAX_COUNT);
        report(Ok(count), places);
    });
}

#[inline]
fn add_plainly<'a, const BYTES: usize>(
    Sketch { rows, total, cells, .. }: &mut Sketch,
    increments: impl Iterator<Item = (&'a [u8], i64)>,
    on_overflow: OnOverflow,
    mut report: impl FnMut(Result<u64, OutOfRange>, &[u32]),
) {
    let mut is_stopped = false;
    rows.visit(cells.as_chunks_mut::<BYTES>().0, increments, |cells, _, increment, places| {
        if is_stopped {
            return;
        }
        // Nearly every increment fits, so it is made first, and taken back if it did not.
        let mut least = u64::MAX;
        let mut most = 0;
        for &place in places {
            let count = read(cells[place as usize]);
            cells[place as usize] = cell(count.wrapping_add_signed(increment));
            least = least.min(count);
            most = most.max(count);
        }
        let is_underflow = increment < 0 && least < increment.unsigned_abs();
        let is_overflow = most.saturating_add_signed(increment) > largest(BYTES);
        let is_refused = is_underflow || is_overflow && on_overflow != OnOverflow::Saturate;
        if is_underflow || is_overflow {
            redo(cells, places, increment, is_refused);
        }
        if is_refused {
            is_stopped = on_overflow == OnOverflow::Stop;
            return report(Err(if is_underflow { OutOfRange::Underflow } else { OutOfRange::Overflow }), places);
        }
        *total = total.saturating_add_signed(increment).min(MAX_COUNT);
        report(Ok(least.wrapping_add_signed(increment).min(largest(BYTES))), places);
    });
}

/// Takes back an increment that wrapped. Unless it is refused, each cell then gets as much of it as fits.
#[cold]
fn redo<const BYTES: usize>(cells: &mut [[u8; BYTES]], places: &[u32], increment: i64, is_refused: bool) {
    for &place in places {
        let before = cell::<BYTES>(read(cells[place as usize]).wrapping_sub(increment as u64));
        let saturated = cell(read(before).saturating_add_signed(increment).min(largest(BYTES)));
        cells[place as usize] = if is_refused { before } else { saturated };
    }
}

impl Footprint for Sketch {
    #[inline]
    fn heap_bytes(&self) -> usize {
        size_class(self.cells.len())
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        relocator.slice(&mut self.cells);
    }
}
