//! The most frequent items: `TOPK.*`.
//!
//! The algorithm is HeavyKeeper (Gong and others, 2018). An item has a *bucket* in each row of a grid,
//! which holds one item's *fingerprint* and count. Other items wear that count down, with a chance that
//! falls as it grows, so frequent items come to own their buckets. The k items with the highest counts
//! are the *leaders*. Only their bytes are kept.

mod commands;
pub mod core;
pub mod format;

use crate::host::{Family, Replaces, Type, data_type};

data_type!(TopKType(core::TopK), c"TopK-TYPE", "topk", versions: 0..=0, is_redisblooms: true,
    save: format::save, load: format::load, copy: crate::memory::cloned);

pub(crate) static FAMILY: Family = Family {
    category: c"topk",
    replaces: Replaces::RedisBloom,
    commands: commands::ALL,
    types: &[Type::of::<TopKType>()],
    settings: &[],
    counters: &[],
};
