//! A filter as a header and chunks, for `BF.SCANDUMP`, `BF.LOADCHUNK` and AOF rewrite.
//!
//! A chunk's iterator is 1 + the offset of its end in the concatenated layers. A classic dump is
//! RedisBloom's. In the others each chunk starts with a fingerprint of the filter's geometry, so that
//! a source that grew or aged is never loaded. Each iterator carries a stage, so that the dump
//! itself fails.

use super::filter::{Filter, Header, any_layout};
use super::redisbloom;
use crate::codec::{self, DecodeError};
use std::borrow::Cow;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

pub const MAX_CHUNK_BYTES: u64 = 16 << 20;
pub const HEADER_ITERATOR: u64 = 1;

/// Where RedisBloom's header has its item count; no filter holds this many.
const MAGIC: &[u8] = b"sluiceBF";
const OFFSET_BITS: u32 = 44;
/// With the offset, a stage fills the 53 bits that JavaScript holds.
const STAGES: u64 = 511;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DumpError {
    #[error(
        "the filter grew or aged during the dump, or the chunk is from another filter; dump it again from iterator 0"
    )]
    Changed,
    #[error("the chunk does not fit the filter at this iterator; pass each iterator with the data that came with it")]
    Misplaced,
    #[error(
        "the filter is complete and takes no more chunks; if its source grew during the dump, delete it and dump again"
    )]
    Complete,
    #[error("too many chunks are out of order; send them in the order of their iterators")]
    Scattered,
}

pub type Chunk<'a> = (u64, Cow<'a, [u8]>);

pub fn decode_header(bytes: &[u8]) -> Result<Header, DecodeError> {
    let header = match bytes.strip_prefix(MAGIC) {
        Some(record) => codec::decode(1, record)?,
        None => Header::Classic(redisbloom::decode_header(bytes)?),
    };
    header.validate().map(|()| header)
}

/// How the chunks of one filter are marked. Empty for a classic filter.
#[derive(Default)]
pub struct Mark {
    fingerprint: Vec<u8>,
    stage: u64,
}

impl Mark {
    /// The offset at which the chunk of `iterator` ends.
    fn offset(&self, iterator: u64) -> Result<u64, DumpError> {
        let position = if self.stage == 0 { iterator } else { iterator % (1 << OFFSET_BITS) };
        position.checked_sub(1).ok_or(DumpError::Misplaced)
    }
}

/// Moves on with each layer and each generation. A hash this short would miss one change in 511.
fn stage(epoch: u64, layers: usize) -> u64 {
    const EACH_EPOCH: u64 = 23;
    1 + (epoch % STAGES * EACH_EPOCH + layers as u64) % STAGES
}

impl Filter {
    pub(super) fn size(&self) -> u64 {
        any_layout!(Self, self, chain => super::chain::bytes_of(&chain.layers))
    }

    pub(super) fn mark(&self) -> Mark {
        let mut header = self.header();
        if let Header::Classic(_) = header {
            return Mark::default();
        }
        any_layout!(Header, &mut header, chain => {
            chain.layers.iter_mut().for_each(|layer| *layer = layer.clone().geometry());
        });
        let fingerprint = xxh3_64(&codec::encode(1, &header));
        let stage = any_layout!(Self, self, chain => stage(chain.newest_epoch(), chain.layers.len()));
        Mark { fingerprint: fingerprint.to_le_bytes().into(), stage }
    }

    pub(super) fn header_chunk(&self) -> Chunk<'_> {
        let bytes = match self.header() {
            Header::Classic(header) => redisbloom::encode_header(&header),
            header => [MAGIC, &codec::encode(1, &header)].concat(),
        };
        (HEADER_ITERATOR, bytes.into())
    }

    /// The layer that holds `offset`, and the offset within it.
    fn locate(&self, mut offset: u64) -> Option<(usize, usize)> {
        for (index, bits) in self.buffers().into_iter().enumerate() {
            match offset.checked_sub(bits.size() as u64) {
                Some(beyond) => offset = beyond,
                None => return Some((index, offset as usize)),
            }
        }
        None
    }

    /// The first chunk of `range`, which it then leaves out.
    pub(super) fn take_chunk(&self, range: &mut Range<u64>, mark: &Mark) -> Option<Chunk<'_>> {
        let (index, start) = self.locate(range.start).filter(|_| !range.is_empty())?;
        let bits = self.buffers()[index];
        let len = ((bits.size() - start) as u64).min(range.end - range.start).min(MAX_CHUNK_BYTES);
        range.start += len;
        let data = bits.read_after(&mark.fingerprint, start..start + len as usize);
        Some(((mark.stage << OFFSET_BITS) + 1 + range.start, data))
    }

    /// The chunk after that of `iterator`, or `None` at the end. Iterator 0 gives the header.
    pub fn scan(&self, iterator: u64) -> Result<Option<Chunk<'_>>, DumpError> {
        if iterator == 0 {
            return Ok(Some(self.header_chunk()));
        }
        let mark = self.mark();
        if iterator != HEADER_ITERATOR && iterator >> OFFSET_BITS != mark.stage {
            return Err(DumpError::Changed);
        }
        let start = mark.offset(iterator)?;
        Ok(self.take_chunk(&mut (start..u64::MAX), &mark))
    }

    /// The offsets that a chunk covers, and its bits.
    pub(super) fn place_chunk<'a>(&self, iterator: u64, chunk: &'a [u8]) -> Result<(Range<u64>, &'a [u8]), DumpError> {
        let mark = self.mark();
        let end = mark.offset(iterator)?;
        let data = chunk.strip_prefix(&mark.fingerprint[..]).ok_or(DumpError::Changed)?;
        let start = end.checked_sub(data.len() as u64).ok_or(DumpError::Misplaced)?;
        match self.locate(start) {
            Some((index, within)) if (1..=self.buffers()[index].size() - within).contains(&data.len()) => {
                Ok((start..end, data))
            }
            _ => Err(DumpError::Misplaced),
        }
    }

    /// Writes bits that [`Self::place_chunk`] placed at `start`.
    pub(super) fn fill(&mut self, start: u64, data: &[u8]) {
        let (index, within) = self.locate(start).expect("the chunk was placed");
        self.buffers_mut()[index].fill(within, data);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stage_shows_any_growth_and_ageing_that_a_dump_is_likely_to_meet() {
        for epoch in (0..STAGES).chain([u64::MAX - 20]) {
            for (aged, layers) in (0..=20).flat_map(|aged| (1..=22).map(move |layers| (aged, layers))) {
                assert_eq!(stage(epoch + aged, layers) == stage(epoch, 3), (aged, layers) == (0, 3));
            }
        }
    }
}
