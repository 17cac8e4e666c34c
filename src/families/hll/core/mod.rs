//! HyperLogLog, with the hash, registers and estimator of the server's own, so that counts agree.

pub mod builtin;
pub mod dense;
mod kernels;
mod overlap;
mod precision;
mod registers;
mod sketch;
pub mod sparse;
mod summary;
pub mod tiny;
mod union;

pub use overlap::Overlap;
pub use precision::Precision;
pub use registers::Registers;
pub use sketch::{Encoding, Form, Sketch};
pub use summary::Summary;
pub use union::{Operand, union_of};
