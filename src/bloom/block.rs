//! The cache-blocked probe: an item's bits lie in a few 512-bit blocks, up to seven in each.

use super::layout::{Hash, Probe};
use super::sizing;
use crate::codec::{DecodeError, require};
use crate::memory::{self, Buffer, OutOfMemory};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

pub const BLOCK_BYTES: usize = 64;
pub const BLOCK_BITS: usize = BLOCK_BYTES * 8;
/// One 64-bit word holds seven 9-bit positions.
pub const MAX_BITS_PER_BLOCK: u8 = 7;
pub const MAX_BLOCKS_PER_ITEM: u8 = 24;

/// Smaller layers are in cache after a few items anyway.
const MIN_PREFETCH_BYTES: usize = 256 << 10;

type Block = [u8; BLOCK_BYTES];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockProbe {
    pub blocks_per_item: u8,
    pub bits_per_block: u8,
}

/// The two halves of XXH3-128 with seed 0, low first.
#[inline(always)]
pub fn hash(item: &[u8]) -> Hash {
    let hash = xxh3_128(item);
    (hash as u64, (hash >> 64) as u64)
}

/// Maps a uniform word onto `0..range`.
#[inline(always)]
pub fn reduce(word: u64, range: u64) -> u64 {
    ((u128::from(word) * u128::from(range)) >> 64) as u64
}

/// The hash for an item's next block. It is mixed afresh, because positions that step linearly
/// repeat themselves in a small array.
#[inline(always)]
fn rehash((low, high): Hash) -> Hash {
    let fold = |a: u64, b: u64| a.wrapping_mul(b) ^ reduce(a, b);
    (
        fold(low ^ 0x9e37_79b9_7f4a_7c15, high ^ 0xbf58_476d_1ce4_e5b9),
        fold(low ^ 0x94d0_49bb_1331_11eb, high ^ 0xd6e8_feb8_6659_fd93),
    )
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
    /// Calls `visit` with the hash of each of the item's blocks, until it returns false.
    #[inline(always)]
    fn all_blocks(self, mut hash: Hash, mut visit: impl FnMut(Hash) -> bool) -> bool {
        let mut left = self.blocks_per_item;
        while visit(hash) {
            left -= 1;
            if left == 0 {
                return true;
            }
            hash = rehash(hash);
        }
        false
    }

    /// Calls `visit` with the byte and the bit of each position in a block.
    #[inline(always)]
    fn each_bit(self, (_, high): Hash, mut visit: impl FnMut(usize, u32)) {
        for i in 0..MAX_BITS_PER_BLOCK {
            let position = high >> (9 * i);
            visit((position >> 3) as usize % BLOCK_BYTES, position as u32 % 8);
            if i + 1 == self.bits_per_block {
                break;
            }
        }
    }

    /// Reads every bit, since stopping at a clear one is a branch that cannot be predicted.
    #[inline(always)]
    fn block_contains(self, block: &Block, hash: Hash) -> bool {
        let mut all = 1;
        self.each_bit(hash, |byte, bit| all &= u32::from(block[byte]) >> bit);
        all != 0
    }
}

impl Probe for BlockProbe {
    #[inline(always)]
    fn hash(item: &[u8]) -> Hash {
        hash(item)
    }

    fn allocate(bytes: usize) -> Result<Buffer, OutOfMemory> {
        Buffer::segmented(bytes)
    }

    fn validate(&self, bytes: u64) -> Result<(), DecodeError> {
        require(bytes.is_multiple_of(BLOCK_BYTES as u64), "layer size")?;
        require((1..=MAX_BLOCKS_PER_ITEM).contains(&self.blocks_per_item), "blocks per item")?;
        require((1..=MAX_BITS_PER_BLOCK).contains(&self.bits_per_block), "bits per block")
    }

    #[inline(always)]
    fn prefetch(&self, bits: &Buffer, hash: Hash) {
        if bits.size() >= MIN_PREFETCH_BYTES {
            self.all_blocks(hash, |hash| {
                let block = block_of(bits, hash);
                memory::prefetch(&block[0]);
                // Only jemalloc aligns a segment to a cache line; elsewhere a block spans two.
                memory::prefetch(&block[BLOCK_BYTES - 1]);
                true
            });
        }
    }

    #[inline(always)]
    fn contains(&self, bits: &Buffer, hash: Hash) -> bool {
        self.all_blocks(hash, |hash| self.block_contains(block_of(bits, hash), hash))
    }

    #[inline(always)]
    fn insert(&self, bits: &mut Buffer, hash: Hash) -> bool {
        let mut changed = false;
        self.all_blocks(hash, |hash| {
            let offset = block_offset(bits, hash);
            let block: &mut Block = bits.run_mut(offset).first_chunk_mut().expect("segments hold whole blocks");
            // A needless store would unshare the page from a child that is saving it.
            if !self.block_contains(block, hash) {
                self.each_bit(hash, |byte, bit| block[byte] |= 1 << bit);
                changed = true;
            }
            true
        });
        changed
    }

    fn hashes(&self) -> u32 {
        u32::from(self.blocks_per_item) * u32::from(self.bits_per_block)
    }

    fn work(&self) -> u64 {
        3 * u64::from(self.blocks_per_item)
    }

    fn error(&self, bytes: u64, items: f64) -> f64 {
        sizing::Model::new(*self).error(bytes / BLOCK_BYTES as u64, items)
    }

    fn items_from_ones(&self, bytes: u64, ones: u64) -> f64 {
        let bits = bytes as f64 * 8.0;
        let hit = sizing::chance_of_hitting(1, self.bits_per_block) * BLOCK_BITS as f64 / bits;
        (-(ones as f64) / bits).ln_1p() / (-hit).ln_1p() / f64::from(self.blocks_per_item)
    }
}
