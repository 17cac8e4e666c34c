//! The commands. Each one parses, opens its keys, decides, changes, commits and replies, in that
//! order, and everything that can fail comes before the change.
//!
//! To add one, write its function and give it a row in [`table`].

pub mod args;
mod errors;
pub mod number;
mod report;
pub mod settings;
pub mod table;

pub use report::report;
