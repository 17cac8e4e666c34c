//! `BF.*`

mod add;
mod creation;
mod describe;
mod key;
mod look_up;
mod transfer;

pub use add::{add, bulk_add, insert, multi_add, reserve};
pub use describe::{card, debug, info, stats};
pub use look_up::{bulk_exists, exists, multi_exists, query};
pub use transfer::{SYNC, load_chunk, merge, scan_dump, sync};
