//! The weighted sum of sketches.

use super::cell::{CellSize, cell, largest, read, sized};
use super::sketch::{Shape, Sketch, Update};
use crate::base::limits::MAX_COUNT;
use crate::base::memory::{self, Demand, MemoryRule, OutOfMemory};
use crate::base::simd;
use crate::structures::ring::Slice;
use fearless_simd::dispatch;

#[derive(Debug, PartialEq)]
pub enum MergeError {
    OtherShape,
    OtherCellSize,
    /// The sum would take negative increments, and its counts could then be too low.
    ConservativeIntoPlain,
    OutOfRange,
    Memory(OutOfMemory),
}

impl Shape {
    /// Whether a sketch of this shape may be the sum of some of the shape `source`.
    pub fn check_source(self, source: Self) -> Result<(), MergeError> {
        if source.rows != self.rows {
            return Err(MergeError::OtherShape);
        }
        if source.cell_size != self.cell_size {
            return Err(MergeError::OtherCellSize);
        }
        if self.update == Update::Plain && source.update == Update::Conservative {
            return Err(MergeError::ConservativeIntoPlain);
        }
        Ok(())
    }
}

impl Sketch {
    /// The sum of `parts`, each times its weight. They have this sketch's shape.
    pub fn weighted_sum(&self, parts: &[(&Self, i128)], rule: MemoryRule) -> Result<Self, MergeError> {
        parts.iter().try_for_each(|(part, _)| self.shape().check_source(part.shape()))?;
        let total = exact_sum(parts, |part| part.total).ok_or(MergeError::OutOfRange)?;
        // The old cells go as soon as these replace them.
        let bytes = self.cells.len();
        rule(Demand::new_value(bytes as u64)).map_err(MergeError::Memory)?;
        let mut cells = memory::zeroed(bytes).map_err(MergeError::Memory)?;
        sized!(self.cell_size, sum_cells(&mut cells, parts)).ok_or(MergeError::OutOfRange)?;
        Ok(Self { total, cells, ..*self })
    }
}

/// `None` if it is negative, or does not fit an integer reply.
fn exact_sum(parts: &[(&Sketch, i128)], count: impl Fn(&Sketch) -> u64) -> Option<u64> {
    let mut sum = 0i128;
    for &(part, weight) in parts {
        let term = weight.checked_mul(count(part).into())?;
        sum = sum.checked_add(term)?;
    }
    u64::try_from(sum).ok().filter(|&sum| sum <= MAX_COUNT)
}

/// `None` if a sum does not fit its cell.
fn sum_cells<const BYTES: usize>(out: &mut [u8], parts: &[(&Sketch, i128)]) -> Option<()> {
    /// The sums of a piece stay in the first-level cache.
    const PIECE: usize = 1024;
    let out = out.as_chunks_mut::<BYTES>().0;
    let all_weights = parts.iter().fold(0u128, |sum, (_, weight)| sum.saturating_add(weight.unsigned_abs()));
    let may_wrap = BYTES == 8 || all_weights.saturating_mul(largest(BYTES).into()) > i64::MAX as u128;
    if may_wrap {
        for (index, out) in out.iter_mut().enumerate() {
            let sum = exact_sum(parts, |part| read(part.cells.as_chunks::<BYTES>().0[index]));
            *out = cell(sum.filter(|&sum| sum <= largest(BYTES))?);
        }
        return Some(());
    }
    // No sum can wrap, and a negative one has its top bits set.
    let all_bits = dispatch!(simd::level(), _simd => {
        let mut all_bits = 0;
        for (start, out) in (0..).step_by(PIECE).zip(out.chunks_mut(PIECE)) {
            let mut sums = [0u64; PIECE];
            for &(part, weight) in parts {
                let cells = part.cells.as_chunks::<BYTES>().0;
                for (sum, &count) in sums.iter_mut().zip(&cells[start..]) {
                    *sum = sum.wrapping_add(read(count).wrapping_mul(weight as u64));
                }
            }
            for (out, sum) in out.iter_mut().zip(sums) {
                *out = cell(sum);
                all_bits |= sum;
            }
        }
        all_bits
    });
    (all_bits <= largest(BYTES)).then_some(())
}
