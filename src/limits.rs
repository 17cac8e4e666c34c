//! The ranges that several families have in common.

/// Capacities, limits and counts must fit an integer reply.
pub const MAX_COUNT: u64 = i64::MAX as u64;
/// The lowest error rate that a client may ask of a filter.
pub const MIN_ERROR: f64 = 1e-15;
/// Higher error rates count as this one.
pub const MAX_ERROR: f64 = 0.25;
pub const MAX_EXPANSION: u16 = 32_768;
