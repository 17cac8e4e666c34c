//! The commands that `BF.*` and `CF.*` have in common, written once for any [`FilterFamily`].
//!
//! `key` finds a filter under either of a family's two module types. `own_type` is one of those. All that is
//! particular to the other, RedisBloom's, is in `classic`.

pub mod add;
pub mod classic;
pub mod creation;
pub mod dump;
mod dump_watch;
mod family;
pub mod key;
pub mod look_up;
pub mod own_type;
mod record;
pub mod stats;
pub mod sync;
mod window;

pub use family::{FilterFamily, Names};
pub use window::MaybeWindowed;

/// The complexity of a command that takes items.
pub const COST_OF_ITEMS: &std::ffi::CStr = c"O(1) for each item; O(layers) in a classic filter";
