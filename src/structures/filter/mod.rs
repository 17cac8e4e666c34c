//! What every filter does below its commands: the loop over a call's items, the limit on that work, and moving a
//! filter in chunks.

pub mod chunks;
mod layouts;
mod membership;
mod partial;
pub mod work;

pub use layouts::{ByLayout, Stored, count_unlike};
pub use membership::{Added, Adding, Answer, ITEMS_BETWEEN_CHECKS, Membership, add_all, each_batch, look_up};
pub use partial::{Contents, MissingRanges, Partial, ReadHeader};
