//! A binary search over indexes, with no branch on its outcome.

use std::hint::select_unpredictable;
use std::ops::Range;

/// The first index of `range` that passes, or else its end. All that pass come after all that do not.
#[inline]
pub fn first_that(range: Range<usize>, passes: impl Fn(usize) -> bool) -> usize {
    let mut first = range.start;
    let mut len = range.len();
    while len > 0 {
        let half = len.div_ceil(2);
        first = select_unpredictable(passes(first + half - 1), first, first + half);
        len -= half;
    }
    first
}
