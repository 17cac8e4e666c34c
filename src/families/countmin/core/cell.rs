//! One counter of the grid, in any of its sizes. It is little-endian, as it is stored.

use crate::base::limits::MAX_COUNT;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CellSize {
    One = 1,
    Two = 2,
    /// RedisBloom's.
    Four = 4,
    Eight = 8,
}

impl CellSize {
    pub fn of(bytes: u64) -> Option<Self> {
        [Self::One, Self::Two, Self::Four, Self::Eight].into_iter().find(|&size| size as u64 == bytes)
    }
}

/// Calls a function that is generic over the bytes of a cell.
macro_rules! sized {
    ($size:expr, $function:ident($($argument:expr),*)) => {
        match $size {
            CellSize::One => $function::<1>($($argument),*),
            CellSize::Two => $function::<2>($($argument),*),
            CellSize::Four => $function::<4>($($argument),*),
            CellSize::Eight => $function::<8>($($argument),*),
        }
    };
}
pub(super) use sized;

/// The largest count of a cell. It must fit an integer reply.
pub const fn largest(cell_bytes: usize) -> u64 {
    if cell_bytes < 8 { (1 << (8 * cell_bytes)) - 1 } else { MAX_COUNT }
}

#[inline(always)]
pub fn read<const BYTES: usize>(cell: [u8; BYTES]) -> u64 {
    let mut word = [0; 8];
    word[..BYTES].copy_from_slice(&cell);
    u64::from_le_bytes(word)
}

#[inline(always)]
pub fn cell<const BYTES: usize>(count: u64) -> [u8; BYTES] {
    std::array::from_fn(|byte| count.to_le_bytes()[byte])
}
