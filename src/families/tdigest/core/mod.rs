//! The algorithm of a t-digest.

pub mod centroid;
mod compress;
mod digest;
mod distribution;
mod list;
mod merge;
mod ratio;
mod search;
mod window;

pub use digest::{DEFAULT_COMPRESSION, Digest, DigestRefusal, MAX_COMPRESSION, MAX_TOTAL};
pub use distribution::Distribution;
