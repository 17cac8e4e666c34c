//! `BM.*`: a Bloom filter in one of the server's own bitmaps.
//!
//! It has no type of its own, so a replica or an AOF needs no module. The string has no room for
//! parameters: each call repeats them, and the string's length is all that a reader needs.

mod commands;
pub mod core;

use crate::host::{Family, Replaces};

pub(crate) static FAMILY: Family = Family {
    category: c"bitmap",
    replaces: Replaces::BuiltIn,
    commands: &[commands::ADD, commands::EXISTS],
    types: &[],
    settings: &[],
    counters: &[],
};
