//! An array of words as a string of bits, lowest bit first. Bits past its end read as zeros.
//!
//! These are inlined into the table's loops, which are compiled once for each instruction set.

use fearless_simd::{prelude::*, u64x8};

const LANES: usize = 8;

#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    debug_assert!(count < 64);
    (1 << count) - 1
}

/// The 64 bits from `at`.
#[inline(always)]
pub fn read(words: &[u64], at: usize) -> u64 {
    let word = |index: usize| words.get(index).copied().unwrap_or(0);
    ((u128::from(word(at / 64 + 1)) << 64 | u128::from(word(at / 64))) >> (at % 64)) as u64
}

/// Sets the bits of `value` from `at`. Those that are set in it must lie inside the array.
#[inline(always)]
pub fn set(words: &mut [u64], at: usize, value: u64) {
    let spread = u128::from(value) << (at % 64);
    words[at / 64] |= spread as u64;
    if let Some(next) = words.get_mut(at / 64 + 1) {
        *next |= (spread >> 64) as u64;
    }
}

/// Moves the bits from `at` up by `count`, which is from 1 to 63, and leaves zeros in their place.
/// Bits that leave the array are lost.
#[inline(always)]
pub fn open_gap<S: Simd>(simd: S, words: &mut [u64], at: usize, count: u32) {
    let words = &mut words[at / 64..];
    let staying = words[0] & low_bits(at % 64);
    words[0] ^= staying;
    let moved = |words: &[u64], first: usize| {
        let pair = &words[first - 1..first + LANES];
        u64x8::from_slice(simd, &pair[1..]) << count | u64x8::from_slice(simd, &pair[..LANES]) >> (64 - count)
    };
    if words.len() > LANES {
        // The lowest vector is read first and written last, so that it can overlap the others.
        let (lowest, mut end) = (moved(words, 1), words.len());
        while end > 1 + LANES {
            end -= LANES;
            moved(words, end).store_slice(&mut words[end..end + LANES]);
        }
        lowest.store_slice(&mut words[1..=LANES]);
    } else {
        for index in (1..words.len()).rev() {
            words[index] = words[index] << count | words[index - 1] >> (64 - count);
        }
    }
    words[0] = words[0] << count | staying;
}

/// Removes `count` bits at `at`, from 1 to 63, and moves the rest down.
#[inline(always)]
pub fn close_gap(words: &mut [u64], at: usize, count: u32) {
    let words = &mut words[at / 64..];
    let (mask, first) = (low_bits(at % 64), words[0]);
    let last = words.len() - 1;
    for index in 0..last {
        words[index] = words[index] >> count | words[index + 1] << (64 - count);
    }
    words[last] >>= count;
    words[0] = words[0] & !mask | first & mask;
}

/// The position of the zero from `start` that has `rank` zeros before it.
#[inline(always)]
pub fn find_zero(words: &[u64], start: usize, mut rank: usize) -> usize {
    let (mut at, mut zeros) = (start, !read(words, start));
    // A page's zero is nearly always in the first three words, and which of them cannot be predicted.
    for _ in 0..2 {
        let count = zeros.count_ones() as usize;
        (at, rank) = std::hint::select_unpredictable(rank >= count, (at + 64, rank.wrapping_sub(count)), (at, rank));
        zeros = !read(words, at);
    }
    while rank >= zeros.count_ones() as usize {
        (at, rank) = (at + 64, rank - zeros.count_ones() as usize);
        zeros = !read(words, at);
    }
    at + find_one(zeros, rank as u64)
}

/// The position in `word` of the one that has `rank` ones before it.
///
/// Count the ones in each byte and sum them up, a byte to a lane. The lanes whose sum is at most
/// `rank` are the bytes before the wanted one. A table does the rest.
#[inline(always)]
fn find_one(word: u64, rank: u64) -> usize {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    const TOPS: u64 = EACH_BYTE << 7;
    static IN_BYTE: [[u8; 8]; 256] = {
        let mut table = [[0; 8]; 256];
        let mut byte = 0;
        while byte < 256 {
            let (mut left, mut rank) = (byte, 0);
            while left != 0 {
                table[byte][rank] = left.trailing_zeros() as u8;
                (left, rank) = (left & (left - 1), rank + 1);
            }
            byte += 1;
        }
        table
    };
    debug_assert!(rank < word.count_ones().into());
    let pairs = word - (word >> 1 & (EACH_BYTE * 0x55));
    let nibbles = (pairs & (EACH_BYTE * 0x33)) + (pairs >> 2 & (EACH_BYTE * 0x33));
    let sums = ((nibbles + (nibbles >> 4)) & (EACH_BYTE * 0x0f)).wrapping_mul(EACH_BYTE);
    let start = 8 * ((((rank * EACH_BYTE) | TOPS) - sums) & TOPS).count_ones();
    let before = sums << 8 >> start & 0xff;
    start as usize + usize::from(IN_BYTE[(word >> start & 0xff) as usize][(rank - before) as usize % 8])
}

#[cfg(test)]
mod tests {
    use super::*;
    use bitvec::prelude::*;
    use fearless_simd::dispatch;

    #[test]
    fn every_level_moves_and_finds_bits_as_bitvec_does() {
        let mut random = fastrand::Rng::with_seed(7);
        for (name, level) in crate::simd::available() {
            for _ in 0..5000 {
                let words: Vec<u64> = (0..random.usize(1..40)).map(|_| random.u64(..)).collect();
                let (len, count) = (words.len() * 64, random.usize(1..64));
                let (at, bits) = (random.usize(..len), words.view_bits::<Lsb0>());

                let mut opened = words.clone();
                dispatch!(level, simd => open_gap(simd, &mut opened, at, count as u32));
                let zeros = || std::iter::repeat_n(false, count);
                let expected = bits[..at].iter().by_vals().chain(zeros()).chain(bits[at..].iter().by_vals());
                assert!(opened.view_bits::<Lsb0>().iter().by_vals().eq(expected.take(len)), "{name}");

                let mut closed = words.clone();
                close_gap(&mut closed, at, count as u32);
                let expected =
                    bits[..at].iter().by_vals().chain(bits[at..].iter().by_vals().skip(count)).chain(zeros());
                assert!(closed.view_bits::<Lsb0>().iter().by_vals().eq(expected.take(len)), "{name}");

                for (rank, position) in bits[at..].iter_zeros().enumerate().step_by(7) {
                    assert_eq!(find_zero(&words, at, rank), at + position);
                }
            }
        }
    }
}
