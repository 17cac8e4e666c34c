//! The commands that `BF.*` and `CF.*` have in common, written once for any [`FilterFamily`].

pub mod add;
pub mod creation;
pub mod dump;
mod family;
pub mod key;
pub mod look_up;
mod record;
pub mod stats;
pub mod sync;
pub mod types;

pub use family::{FilterFamily, Names};

/// The complexity of a command that takes items.
pub const COST_OF_ITEMS: &std::ffi::CStr = c"O(1) for each item; O(layers) in a classic filter";
