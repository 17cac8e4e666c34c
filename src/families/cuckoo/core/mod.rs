//! The algorithms of filters that delete.

pub mod classic;
mod filter;

pub use classic::{Classic, Tuning};
pub use filter::{Counting, Filter, Options, remove_all};
