//! Noticing that items have moved during a dump whose iterators have no room to say so.

use super::chunks::{DumpError, HEADER_ITERATOR};
use std::cell::Cell;

/// It follows the dump that started last. It is not stored, and changes no answer but a dump's.
#[derive(Default)]
pub struct DumpWatch(Cell<Latest>);

#[derive(Clone, Copy, Default, PartialEq)]
enum Latest {
    #[default]
    NeverStarted,
    Whole,
    MayLackItems,
}

impl DumpWatch {
    /// Notes that an item may have gone from one chunk to another.
    #[inline]
    pub fn note_move(&mut self) {
        if self.0.get() == Latest::Whole {
            self.0.set(Latest::MayLackItems);
        }
    }

    /// Whether a dump may go on to the chunk after that of `iterator`.
    pub(super) fn check(&self, iterator: u64) -> Result<(), DumpError> {
        if iterator <= HEADER_ITERATOR {
            self.0.set(Latest::Whole);
        }
        if self.0.get() == Latest::MayLackItems { Err(DumpError::Moved) } else { Ok(()) }
    }
}
