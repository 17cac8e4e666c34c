//! Rate limiters. A decision is a pure function of quota, state, time and cost, in exact integers.

pub mod gcra;
mod packed;
mod record;
mod verdict;
pub mod window;

pub use packed::PackedGcra;
pub use record::Record;
pub use verdict::{Verdict, Wait};

/// Limits and counts must fit an integer reply.
pub const MAX_COUNT: u64 = i64::MAX as u64;
/// A hundred years.
pub const MAX_PERIOD_SECONDS: u64 = 3_155_760_000;

const MAX_PERIOD_NS: u64 = MAX_PERIOD_SECONDS * 1_000_000_000;
const NS_PER_MS: u64 = 1_000_000;
/// No key expires later, which keeps the server's arithmetic on expiry times from overflowing.
const MAX_TIME_MS: u64 = 1 << 62;
