//! Every register, at six bits each, laid out so that vectors unpack them without shuffles.
//!
//! A group of 256 registers is three rows of 64 bytes. Registers 0 to 191 are the top six bits of
//! those bytes in order. Register 192 + i is spread over the low two bits of byte i of each row,
//! highest bits first.

use super::precision::{Precision, Register};

pub const ROW: usize = 64;
pub const GROUP_REGISTERS: usize = 4 * ROW;
pub const GROUP_BYTES: usize = 3 * ROW;

#[derive(Clone)]
pub struct Dense(pub Box<[[u8; GROUP_BYTES]]>);

/// Precisions below 8 leave the rest of one group zero.
pub fn groups(precision: Precision) -> usize {
    precision.registers().div_ceil(GROUP_REGISTERS)
}

impl Dense {
    pub fn empty(precision: Precision) -> Self {
        Self(vec![[0; GROUP_BYTES]; groups(precision)].into())
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }

    /// Raises a register, and returns the value it had if that was lower.
    #[inline(always)]
    pub fn raise(&mut self, (index, value): Register) -> Option<u8> {
        let group = &mut self.0[index / GROUP_REGISTERS];
        let (row, column) = (index % GROUP_REGISTERS / ROW, index % ROW);
        let [a, b, c] = [0, 1, 2].map(|row| u32::from(group[row * ROW + column]));
        // All four registers of the column, one to a byte, so that picking one needs no branch.
        let spread = (a & 3) << 4 | (b & 3) << 2 | c & 3;
        let old = ((a | b << 8 | c << 16 | spread << 26) >> (8 * row + 2)) as u8 & 63;
        if value <= old {
            return None;
        }
        if row < 3 {
            let byte = &mut group[row * ROW + column];
            *byte = *byte & 3 | value << 2;
        } else {
            for (row, bits) in [value >> 4, value >> 2, value].into_iter().enumerate() {
                let byte = &mut group[row * ROW + column];
                *byte = *byte & !3 | bits & 3;
            }
        }
        Some(old)
    }
}
