//! Count-min sketches: `CMS.*`.
//!
//! A sketch is a grid of counters. An item adds to one *cell* in each row, and its count is the least
//! of those cells. Other items share them, so a count may be too high, and is never too low.

mod commands;
pub mod core;
pub mod format;
mod types;

use crate::command::sketches::WindowType;
use crate::host::{Family, Replaces, Type};

pub(crate) static FAMILY: Family = Family {
    category: c"cms",
    replaces: Replaces::RedisBloom,
    commands: commands::ALL,
    types: &[
        Type::of::<types::ClassicSketchType>(),
        Type::of::<types::SizedSketchType>(),
        Type::of::<WindowType<types::CountMin>>(),
    ],
    settings: &[],
    counters: &[],
};
