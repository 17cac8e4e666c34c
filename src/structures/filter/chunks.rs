//! A filter as a header and chunks, for `SCANDUMP`, `LOADCHUNK` and AOF rewrite.
//!
//! A filter's parts lie end to end: an array takes a position for each byte, and a table one for each address. A
//! chunk's iterator is 1 + the position of its end.
//!
//! A filter can have a [`Stamp`]. Then each chunk starts with a *fingerprint* of the filter's geometry, so that chunks
//! of a source that changed shape are never loaded, and each iterator carries a *stage*, so that the dump itself fails.

use crate::base::codec::DecodeError;
use crate::base::memory::{Buffer, Footprint, MemoryRule, OutOfMemory};
use crate::structures::prefix_table::{ADDRESSES, Pieces, PrefixTable};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ops::Range;

pub const HEADER_ITERATOR: u64 = 1;
/// Leaves room for a stage in an iterator, which JavaScript holds in 53 bits.
pub const MAX_FILTER_BYTES: u64 = 1 << 43;
const POSITION_BITS: u32 = 44;
pub const STAGES: u64 = 511;

pub const MAX_CHUNK_BYTES: usize = 16 << 20;
/// A table's pages are copied one by one, so a chunk of them is shorter.
const TABLE_CHUNK_BYTES: usize = 2 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DumpError {
    #[error(
        "the filter grew or aged during the dump, or the chunk is from another filter; dump it again from iterator 0"
    )]
    Changed,
    #[error("the key was replaced, or its items moved between chunks, during the dump; dump it again from iterator 0")]
    Moved,
    #[error("the chunk does not fit the filter at this iterator; pass each iterator with the data that came with it")]
    Misplaced,
    #[error(
        "the filter is complete and takes no more chunks; if its source grew during the dump, delete it and dump again"
    )]
    Complete,
    #[error("too many chunks are out of order; send them in the order of their iterators")]
    Scattered,
    #[error(transparent)]
    Damaged(#[from] DecodeError),
}

pub enum Part<Bytes, Prefixes> {
    Array(Bytes),
    Table(Prefixes),
}

pub type Parts<'a> = SmallVec<[Part<&'a Buffer, &'a PrefixTable>; 8]>;
pub type PartsMut<'a> = SmallVec<[Part<&'a mut Buffer, &'a mut PrefixTable>; 8]>;
pub type Chunk<'a> = (u64, Cow<'a, [u8]>);

/// What marks the chunks and iterators of one filter.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub fingerprint: u64,
    /// From 1 to [`STAGES`].
    pub stage: u64,
}

/// A filter as its header describes it, with nothing in it.
pub struct Blank<F> {
    pub filter: F,
    /// What its chunks will start with.
    pub fingerprint: Option<u64>,
    /// False for data from before there were tables. They then stay empty.
    pub has_tables: bool,
}

/// A filter that can be dumped.
pub trait Chunked: Footprint + Sized {
    /// The first chunk of a dump whose other chunks start with `fingerprint`.
    fn header(&self, fingerprint: Option<u64>) -> Vec<u8>;
    /// `None` where the format has no room for one.
    fn stamp(&self) -> Option<Stamp>;
    /// The arrays, then the tables.
    fn parts(&self) -> Parts<'_>;
    fn parts_mut(&mut self) -> PartsMut<'_>;
    fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory>;

    /// A number that changes whenever an item may have gone from one chunk to another.
    fn moves(&self) -> u32 {
        0
    }

    /// The first chunk of a dump that starts now.
    fn current_header(&self) -> Vec<u8> {
        self.header(self.stamp().map(|stamp| stamp.fingerprint))
    }
}

impl Part<&Buffer, &PrefixTable> {
    pub(super) fn positions(&self) -> u64 {
        match self {
            Self::Array(bytes) => bytes.size() as u64,
            Self::Table(_) => ADDRESSES,
        }
    }
}

/// The index of the part that holds `position`, and the position at which that part starts.
fn locate(parts: &Parts, position: u64) -> Option<(usize, u64)> {
    let mut start = 0;
    for (index, part) in parts.iter().enumerate() {
        if position < start + part.positions() {
            return Some((index, start));
        }
        start += part.positions();
    }
    None
}

/// The position at which the chunk of `iterator` ends.
fn position_of(iterator: u64, is_stamped: bool) -> Result<u64, DumpError> {
    (if is_stamped { iterator % (1 << POSITION_BITS) } else { iterator }).checked_sub(1).ok_or(DumpError::Misplaced)
}

/// The first chunk of `range`, which it then leaves out.
pub(super) fn take_chunk<'a>(
    filter: &'a impl Chunked,
    range: &mut Range<u64>,
    stamp: Option<Stamp>,
) -> Option<Chunk<'a>> {
    let parts = filter.parts();
    let (index, base) = locate(&parts, range.start).filter(|_| !range.is_empty())?;
    let mut within = range.start - base..(range.end - base).min(parts[index].positions());
    let fingerprint = stamp.map(|stamp| stamp.fingerprint.to_le_bytes());
    let fingerprint = fingerprint.as_ref().map_or(&[][..], |bytes| bytes);
    let data = match parts[index] {
        Part::Array(bytes) => {
            let start = within.start as usize;
            within.start = within.end.min(within.start + MAX_CHUNK_BYTES as u64);
            bytes.read_after(fingerprint, start..within.start as usize)
        }
        Part::Table(table) => {
            let mut data = fingerprint.to_vec();
            table.write_chunk(&mut within, TABLE_CHUNK_BYTES, &mut data);
            data.into()
        }
    };
    range.start = base + within.start;
    Some(((stamp.map_or(0, |stamp| stamp.stage) << POSITION_BITS) + 1 + range.start, data))
}

/// The chunk after that of `iterator`, or `None` at the end. Iterator 0 gives the header.
pub fn scan(filter: &impl Chunked, iterator: u64) -> Result<Option<Chunk<'_>>, DumpError> {
    if iterator == 0 {
        return Ok(Some((HEADER_ITERATOR, filter.current_header().into())));
    }
    let stamp = filter.stamp();
    if iterator != HEADER_ITERATOR && iterator >> POSITION_BITS != stamp.map_or(0, |stamp| stamp.stage) {
        return Err(DumpError::Changed);
    }
    Ok(take_chunk(filter, &mut (position_of(iterator, stamp.is_some())?..u64::MAX), stamp))
}

/// Writes a chunk into a complete filter that has no stamp.
pub fn overwrite(filter: &mut impl Chunked, iterator: u64, chunk: &[u8]) -> Result<(), DumpError> {
    Ok(Fitted::new(filter, None, iterator, chunk)?.write_to(filter, &|_| Ok(()))?)
}

/// A chunk that fits its filter.
pub(super) struct Fitted<'a> {
    pub positions: Range<u64>,
    part: usize,
    contents: Part<(usize, &'a [u8]), Pieces>,
}

impl<'a> Fitted<'a> {
    pub fn new(
        filter: &impl Chunked,
        fingerprint: Option<u64>,
        iterator: u64,
        chunk: &'a [u8],
    ) -> Result<Self, DumpError> {
        let data = match fingerprint {
            Some(fingerprint) => chunk.strip_prefix(&fingerprint.to_le_bytes()).ok_or(DumpError::Changed)?,
            None => chunk,
        };
        let parts = filter.parts();
        let end = position_of(iterator, fingerprint.is_some())?;
        let (part, base) = end.checked_sub(1).and_then(|last| locate(&parts, last)).ok_or(DumpError::Misplaced)?;
        let (start, contents) = match parts[part] {
            Part::Array(_) => {
                let start = (end - base)
                    .checked_sub(data.len() as u64)
                    .filter(|_| !data.is_empty())
                    .ok_or(DumpError::Misplaced)?;
                (start, Part::Array((start as usize, data)))
            }
            Part::Table(_) => match Pieces::decode(data) {
                Ok(pieces) if base + pieces.range.end == end => (pieces.range.start, Part::Table(pieces)),
                _ => return Err(DumpError::Misplaced),
            },
        };
        Ok(Self { positions: base + start..end, part, contents })
    }

    /// Bits can be written twice, but entries would then count twice.
    pub fn can_be_repeated(&self) -> bool {
        matches!(self.contents, Part::Array(_))
    }

    pub fn write_to(self, filter: &mut impl Chunked, rule: MemoryRule) -> Result<(), DecodeError> {
        match (filter.parts_mut().swap_remove(self.part), self.contents) {
            (Part::Array(bytes), Part::Array((offset, data))) => bytes.fill(offset, data),
            (Part::Table(table), Part::Table(pieces)) => table.read_chunk(pieces, rule)?,
            _fitted_to_another_filter => return Err(DecodeError::Malformed),
        }
        Ok(())
    }
}
