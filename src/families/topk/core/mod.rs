//! The algorithm of a top-k.

mod decay;
mod leaders;
mod top_k;

pub use decay::Decay;
pub use leaders::Leaders;
pub use top_k::{BUCKET_BYTES, MAX_K, Shape, TopK, fingerprint};
