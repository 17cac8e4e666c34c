//! HyperLogLog, with the hash, registers and estimator of the server's own, so that counts agree.

pub mod builtin;
mod dense;
mod kernels;
mod precision;
mod sketch;
mod sparse;
mod summary;
mod tiny;
mod union;

pub use precision::Precision;
pub use sketch::Sketch;
pub use union::{Operand, Union};
