//! The limiters' arithmetic. A decision is a pure function of state, request and time, in exact integers.

mod decision;
pub mod gcra;
pub mod leases;
mod meter;
mod packed;
pub mod quota;
mod verdict;
pub mod window;

pub use decision::{Change, Decision, Request, decide};
pub use meter::Meter;
pub use packed::{PackedGcra, PackedQuota};
pub use verdict::{Verdict, Wait};
