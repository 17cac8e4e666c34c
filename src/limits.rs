//! The ranges that several families have in common.

/// Capacities, limits and counts must fit an integer reply.
pub const MAX_COUNT: u64 = i64::MAX as u64;
/// The lowest error rate that a client may ask of a filter.
pub const MIN_ERROR: f64 = 1e-15;
/// Higher error rates count as this one.
pub const MAX_ERROR: f64 = 0.25;
pub const MAX_EXPANSION: u16 = 32_768;

/// Whether a stored rate is one that a client could have asked for.
pub fn is_error_rate(rate: f32) -> bool {
    (MIN_ERROR as f32..=MAX_ERROR as f32).contains(&rate)
}

/// A rate as the client wrote it: 0.01, where a plain conversion gives 0.009999999776.
pub fn as_written(rate: f32) -> f64 {
    rate.to_string().parse().unwrap_or(rate.into())
}
