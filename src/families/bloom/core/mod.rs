//! Bloom filters: a chain of layers that grows as it fills, in one of three layouts.
//!
//! A [`Probe`](layout::Probe) says where an item's bits lie in one layer, and a
//! [`Layout`](layout::Layout) says which layer comes next. Everything else is written once for all.

mod batch;
mod block;
mod blocked;
mod chain;
mod classic;
mod dump;
mod filter;
mod group;
mod kernels;
mod layout;
mod merge;
pub mod redisbloom;
mod sizing;
mod stats;
mod stored;
mod windowed;
mod work;

pub use batch::Added;
pub use dump::DumpError;
pub use filter::{Change, Filter, Kind, Spec};
pub use layout::{MAX_LAYERS, Refusal};
pub use merge::MergeError;
pub use stats::{LayerStats, Totals};
pub use stored::Stored;
pub use work::Operation;

/// The lowest error rate that a client may ask for.
pub const MIN_ERROR: f64 = 1e-15;
/// Higher error rates count as this one.
pub const MAX_ERROR: f64 = 0.25;
pub const MAX_EXPANSION: u16 = 32_768;
/// Capacities and counts must fit an integer reply.
pub const MAX_CAPACITY: u64 = i64::MAX as u64;
