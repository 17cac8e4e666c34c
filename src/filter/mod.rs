//! What the two families of filters share below their commands: batches of items, the limit on a
//! call's work, and moving a filter in chunks.

mod batch;
pub mod chunks;
mod membership;
mod refusal;
mod stored;
pub mod work;

pub use batch::{BATCH_ITEMS, Batch, Hash, Members, each};
pub use membership::{
    Added, Adding, Answer, ITEMS_BETWEEN_CHECKS, Membership, Progress, Repeats, add_all, each_batch, look_up,
};
pub use refusal::Refusal;
pub use stored::{Gaps, Stored};
