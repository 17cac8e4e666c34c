//! What the commands of every family share: reading arguments, and common parameters.

mod args;
mod creation;
pub mod number;
mod options;
pub mod params;
mod rows;
mod sync_value;

pub use args::{Args, KeyList, numbered};
pub use creation::{create, time_to_live};
pub use options::{Options, choose, unknown};
pub use rows::{check_work_in_rows, read_rows};
pub use sync_value::SYNC_VALUE;
