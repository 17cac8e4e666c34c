//! What sketches store.

pub const VERSION: u8 = 1;
