//! The cache-blocked probe: an item's bits lie in a few 512-bit blocks, up to seven in each.

use super::layer::Probe;
use super::sizing;
use crate::codec::{DecodeError, require};
use crate::filter::Hash;
use crate::hash::reduce;
use crate::memory::{self, Buffer, OutOfMemory};
use std::num::NonZeroU8;

pub const BLOCK_BYTES: usize = 64;
pub const BLOCK_BITS: usize = BLOCK_BYTES * 8;
/// One 64-bit word holds seven 9-bit positions.
pub const MAX_BITS_PER_BLOCK: u8 = 7;
pub const MAX_BLOCKS_PER_ITEM: u8 = 24;

type Block = [u8; BLOCK_BYTES];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BlockProbe {
    pub blocks_per_item: NonZeroU8,
    pub bits_per_block: u8,
}

/// The word that picks one of an item's blocks, and the word of its positions there. Later blocks
/// mix the hash afresh, because positions that step linearly repeat themselves in a small array.
#[inline(always)]
fn words((low, high): Hash, step: u32) -> Hash {
    if step == 0 {
        return (low, high);
    }
    let mix = |a: u64, b: u64| {
        let (x, y) = (low.wrapping_add(a.wrapping_mul(step.into())), high.wrapping_add(b.wrapping_mul(step.into())));
        x.wrapping_mul(y) ^ reduce(x, y)
    };
    (mix(0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9), mix(0x94d0_49bb_1331_11eb, 0xd6e8_feb8_6659_fd93))
}

#[inline(always)]
fn block_offset(bits: &Buffer, (low, _): Hash) -> usize {
    reduce(low, (bits.size() / BLOCK_BYTES) as u64) as usize * BLOCK_BYTES
}

#[inline(always)]
fn block_of(bits: &Buffer, hash: Hash) -> &Block {
    bits.run(block_offset(bits, hash)).first_chunk().expect("segments hold whole blocks")
}

impl BlockProbe {
    /// Calls `visit` with each position in a block, above which are bits to be ignored.
    #[inline(always)]
    fn each_position(self, (_, high): Hash, mut visit: impl FnMut(usize)) {
        for i in 0..MAX_BITS_PER_BLOCK {
            visit((high >> (9 * i)) as usize);
            if i + 1 == self.bits_per_block {
                break;
            }
        }
    }

    /// Reads every bit, since stopping at a clear one is a branch that cannot be predicted.
    #[inline(always)]
    fn block_contains(self, block: &Block, words: Hash) -> bool {
        let (block, mut all) = (block.as_chunks().0, 1);
        self.each_position(words, |position| all &= u64::from_le_bytes(block[position / 64 % 8]) >> (position % 64));
        all != 0
    }

    #[inline(always)]
    fn set_block(self, bits: &mut Buffer, words: Hash) -> bool {
        let offset = block_offset(bits, words);
        let block: &mut Block = bits.run_mut(offset).first_chunk_mut().expect("segments hold whole blocks");
        // A needless store would unshare the page from a child that is saving it.
        let changes = !self.block_contains(block, words);
        if changes {
            self.each_position(words, |position| block[position / 8 % BLOCK_BYTES] |= 1 << (position % 8));
        }
        changes
    }
}

impl Probe for BlockProbe {
    const MIN_PREFETCH_BYTES: usize = 256 << 10;

    fn allocate(bytes: usize) -> Result<Buffer, OutOfMemory> {
        Buffer::segmented(bytes)
    }

    fn validate(&self, bytes: u64) -> Result<(), DecodeError> {
        require(bytes.is_multiple_of(BLOCK_BYTES as u64), "layer size")?;
        require(self.blocks_per_item.get() <= MAX_BLOCKS_PER_ITEM, "blocks per item")?;
        require((1..=MAX_BITS_PER_BLOCK).contains(&self.bits_per_block), "bits per block")
    }

    #[inline(always)]
    fn steps(&self) -> u32 {
        self.blocks_per_item.get().into()
    }

    #[inline(always)]
    fn prefetch(&self, bits: &Buffer, hash: Hash, step: u32) {
        let block = block_of(bits, words(hash, step));
        memory::prefetch(&block[0]);
        // Only jemalloc aligns a segment to a cache line; elsewhere a block spans two.
        if !block.as_ptr().addr().is_multiple_of(BLOCK_BYTES) {
            memory::prefetch(&block[BLOCK_BYTES - 1]);
        }
    }

    #[inline(always)]
    fn test(&self, bits: &Buffer, hash: Hash, step: u32) -> bool {
        let words = words(hash, step);
        self.block_contains(block_of(bits, words), words)
    }

    #[inline(always)]
    fn insert(&self, bits: &mut Buffer, hash: Hash) -> bool {
        let mut changed = self.set_block(bits, words(hash, 0));
        for step in 1..self.steps() {
            changed |= self.set_block(bits, words(hash, step));
        }
        changed
    }

    fn hashes(&self) -> u32 {
        self.steps() * u32::from(self.bits_per_block)
    }

    fn error(&self, bytes: u64, items: f64) -> f64 {
        sizing::Model::new(*self).error(bytes / BLOCK_BYTES as u64, items)
    }

    fn items_from_ones(&self, bytes: u64, ones: u64) -> f64 {
        let bits = bytes as f64 * 8.0;
        let hit = sizing::chance_of_hitting(1, self.bits_per_block) * BLOCK_BITS as f64 / bits;
        libm::log1p(-(ones as f64) / bits) / libm::log1p(-hit) / f64::from(self.steps())
    }
}
