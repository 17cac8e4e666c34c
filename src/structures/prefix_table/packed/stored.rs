//! An array as it is stored, and the checks on one that is read.

use super::super::bits;
use super::super::select::select_zero;
use super::{MAX_WIDTH, PAGE_SLOT_BITS, Packed, room_for};
use crate::base::codec::{DecodeError, require};
use crate::base::simd;

impl<const GROUPS: usize> Packed<GROUPS> {
    /// Appends the slot bits, the width, the ends and the words in use, all little-endian.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let used_words = if self.len() == 0 { 0 } else { self.used_bits().div_ceil(64) };
        let words = &self.words[..used_words];
        out.extend_from_slice(&[self.slot_bits, self.width]);
        out.extend_from_slice(self.ends.map(u16::to_le_bytes).as_flattened());
        if cfg!(target_endian = "little") {
            out.extend_from_slice(bytemuck::cast_slice(words));
        } else {
            out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        }
    }

    /// Takes what [`Self::write_to`] wrote from the front of `bytes`, with at most `most` entries.
    pub fn read_from(bytes: &mut &[u8], most: usize) -> Result<Self, DecodeError> {
        let mut take = |len: usize| bytes.split_off(..len).ok_or(DecodeError::Malformed);
        let slot_bits = take(1)?[0];
        let width = take(1)?[0];
        let least_slot_bits = if GROUPS == 1 { 1 } else { PAGE_SLOT_BITS };
        require((least_slot_bits..=PAGE_SLOT_BITS).contains(&slot_bits.into()), "slot count")?;
        require((1..=MAX_WIDTH).contains(&width.into()), "entry width")?;
        let ends = take(2 * GROUPS)?.as_chunks().0;
        let mut packed = Self {
            ends: std::array::from_fn(|group| u16::from_le_bytes(ends[group])),
            width,
            ..Self::empty(slot_bits.into())
        };
        require(packed.ends.is_sorted() && packed.len() <= most, "entry count")?;
        if packed.len() > 0 {
            let stored = take(packed.used_bits().div_ceil(64) * 8)?.as_chunks().0;
            packed.words = vec![0; room_for(packed.used_bits())].into();
            packed.words.iter_mut().zip(stored).for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
        }
        require(packed.is_well_formed(), "entries").map(|()| packed)
    }

    fn is_well_formed(&self) -> bool {
        let slots = self.group_slots();
        // A group's run lengths end with the zero of its last slot.
        let has_its_runs = |number| {
            let group = self.group(number);
            select_zero(simd::level(), &self.words, group.start, slots - 1) == group.entries_at - 1
        };
        (0..GROUPS).all(has_its_runs)
            && bits::read(&self.words, self.used_bits()) == 0
            && self.entries().iter().all(|entry| entry.bits != 0)
    }
}
