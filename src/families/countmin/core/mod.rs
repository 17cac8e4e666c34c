//! The algorithm of a count-min sketch.

mod cell;
mod merge;
mod sketch;
mod window;

pub use cell::CellSize;
pub use merge::MergeError;
pub use sketch::{OnOverflow, OutOfRange, Shape, Sketch, Update};
pub use window::Earlier;
