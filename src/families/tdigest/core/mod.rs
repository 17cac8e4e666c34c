//! The algorithm of a t-digest.

mod compress;
mod digest;
mod distribution;

pub use compress::Centroid;
pub use digest::{DEFAULT_COMPRESSION, Digest, MAX_COMPRESSION, MAX_TOTAL, Refusal};
pub use distribution::Distribution;
