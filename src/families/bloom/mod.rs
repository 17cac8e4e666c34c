//! Bloom filters: `BF.*`.

mod commands;
pub mod core;
mod settings;
mod types;

use crate::host::{Family, Replaces, Type};

pub(crate) const FAMILY: Family = Family {
    category: c"bloom",
    replaces: Replaces::RedisBloom,
    commands: commands::ALL,
    types: &[Type::of::<types::ClassicType>(), Type::of::<types::FilterType>()],
    settings: settings::ALL,
    counters: &[],
};
