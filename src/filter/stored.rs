//! What a filter's key holds, complete or still loading, and its RDB value under our own types.
//!
//! ```text
//! the header of a dump | the record of the gaps | each array in pieces | each table in chunks
//! ```

use super::chunks::{Blank, Chunk, Chunked, DumpError, Fitted, HEADER_ITERATOR, Part, Stamp, stamp_of, take_chunk};
use crate::codec::{self, DecodeError, Sink, Source, require};
use crate::memory::{Buffer, Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use crate::prefix_table::{ADDRESSES, Pieces};
use std::ops::Range;

/// Bounds the scratch memory that the server takes to compress a string.
const RDB_PIECE_BYTES: usize = 256 << 10;
const MAX_GAPS: usize = 4096;
const GAPS_VERSION: u8 = 1;

/// Sorted, disjoint positions that no chunk has covered yet.
pub type Gaps = Vec<Range<u64>>;

pub enum Stored<F> {
    Ready(F),
    /// Answers nothing: a missing chunk would show as false negatives.
    Loading(Box<Loading<F>>),
}

pub struct Loading<F> {
    filter: F,
    fingerprint: Option<u64>,
    gaps: Gaps,
}

impl<F: Chunked> Blank<F> {
    /// The positions that its chunks will cover.
    fn positions(&self) -> u64 {
        let parts = self.filter.parts();
        parts.iter().filter(|part| self.has_tables || matches!(part, Part::Array(_))).map(Part::positions).sum()
    }
}

impl<F: Chunked> Stored<F> {
    fn new(filter: F, fingerprint: Option<u64>, gaps: Gaps) -> Self {
        if gaps.is_empty() {
            Self::Ready(filter)
        } else {
            Self::Loading(Box::new(Loading { filter, fingerprint, gaps }))
        }
    }

    fn contents(&self) -> (&F, Option<Stamp>, &[Range<u64>]) {
        match self {
            Self::Ready(filter) => (filter, stamp_of(filter), &[]),
            Self::Loading(loading) => {
                let stamp = loading.fingerprint.map(|fingerprint| Stamp { fingerprint, stage: 1 });
                (&loading.filter, stamp, &loading.gaps)
            }
        }
    }

    /// Whether RedisBloom's type can hold this value. It cannot record missing chunks.
    pub fn is_classic(&self) -> bool {
        matches!(self, Self::Ready(filter) if filter.is_classic())
    }

    /// Starts a load from a dump's header.
    pub fn begin_load(header: &[u8], rule: MemoryRule) -> Result<Self, DecodeError> {
        let blank = F::from_header(header, rule)?;
        let everything = 0..blank.positions();
        Ok(Self::new(blank.filter, blank.fingerprint, vec![everything]))
    }

    /// Takes one chunk, in any order. The last one moves the filter out of `self` and returns it.
    pub fn load_chunk(&mut self, iterator: u64, chunk: &[u8], rule: MemoryRule) -> Result<Option<F>, DumpError> {
        let Self::Loading(loading) = self else { return Err(DumpError::Complete) };
        let fitted = Fitted::new(&loading.filter, loading.fingerprint, iterator, chunk)?;
        let covered = fitted.positions.clone();
        let either_side =
            |gap: &Range<u64>| [gap.start..gap.end.min(covered.start), gap.start.max(covered.end)..gap.end];
        let gaps: Gaps = loading.gaps.iter().flat_map(either_side).filter(|gap| !gap.is_empty()).collect();
        if gaps.len() > MAX_GAPS {
            return Err(DumpError::Scattered);
        }
        if fitted.can_be_repeated()
            || loading.gaps.iter().any(|gap| gap.start <= covered.start && covered.end <= gap.end)
        {
            fitted.write_to(&mut loading.filter, rule)?;
        } else if gaps != loading.gaps {
            return Err(DumpError::Misplaced);
        }
        loading.gaps = gaps;
        Ok(loading.gaps.is_empty().then(|| std::mem::take(&mut loading.filter)))
    }

    /// Writes a chunk into a complete classic filter. A RedisBloom primary can be part way through a
    /// load when it sends its snapshot, and its type cannot say so.
    pub fn overwrite(filter: &mut F, iterator: u64, chunk: &[u8]) -> Result<(), DumpError> {
        Ok(Fitted::new(filter, None, iterator, chunk)?.write_to(filter, &|_| Ok(()))?)
    }

    /// The chunks that rebuild this value, header first.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        let (filter, stamp, gaps) = self.contents();
        let starts = [0].into_iter().chain(gaps.iter().map(|gap| gap.end));
        let ends = gaps.iter().map(|gap| gap.start).chain([u64::MAX]);
        let present = starts.zip(ends).flat_map(move |(start, end)| {
            let mut range = start..end;
            std::iter::from_fn(move || take_chunk(filter, &mut range, stamp))
        });
        [(HEADER_ITERATOR, filter.header(stamp.map(|stamp| stamp.fingerprint)).into())].into_iter().chain(present)
    }

    pub fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        let (filter, stamp, gaps) = self.contents();
        Ok(Self::new(filter.try_clone(rule)?, stamp.map(|stamp| stamp.fingerprint), gaps.into()))
    }

    pub fn save(&self, sink: &mut dyn Sink) {
        let (filter, stamp, gaps) = self.contents();
        sink.bytes(&filter.header(stamp.map(|stamp| stamp.fingerprint)));
        sink.bytes(&codec::encode(GAPS_VERSION, &gaps));
        for part in filter.parts() {
            match part {
                Part::Array(bytes) => save_array(bytes, sink),
                Part::Table(table) => {
                    let (mut addresses, mut chunk) = (0..ADDRESSES, Vec::new());
                    while !addresses.is_empty() {
                        chunk.clear();
                        table.write_chunk(&mut addresses, RDB_PIECE_BYTES, &mut chunk);
                        sink.bytes(&chunk);
                    }
                }
            }
        }
    }

    pub fn load(source: &mut dyn Source, rule: MemoryRule) -> Result<Self, DecodeError> {
        let blank = F::from_header(&source.bytes()?, rule)?;
        let gaps = codec::decode(GAPS_VERSION, &source.bytes()?)?;
        Self::load_parts(blank, gaps, source, rule)
    }

    /// Reads what follows the header and the gaps.
    pub fn load_parts(
        mut blank: Blank<F>,
        gaps: Gaps,
        source: &mut dyn Source,
        rule: MemoryRule,
    ) -> Result<Self, DecodeError> {
        let end = blank.positions();
        require(gaps.len() <= MAX_GAPS && gaps.iter().all(|gap| !gap.is_empty() && gap.end <= end), "missing range")?;
        require(gaps.is_sorted_by(|gap, next| gap.end < next.start), "missing range")?;
        require(!gaps.is_empty() || !blank.filter.is_classic(), "layout")?;
        for part in blank.filter.parts_mut() {
            match part {
                Part::Array(bytes) => load_array(bytes, source)?,
                Part::Table(table) => {
                    let mut next = if blank.has_tables { 0 } else { ADDRESSES };
                    while next < ADDRESSES {
                        let pieces = Pieces::decode(&source.bytes()?)?;
                        require(pieces.range.start == next, "page address")?;
                        next = pieces.range.end;
                        table.read_chunk(pieces, rule)?;
                    }
                }
            }
        }
        Ok(Self::new(blank.filter, blank.fingerprint, gaps))
    }
}

fn rdb_pieces(size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..size).step_by(RDB_PIECE_BYTES).map(move |start| start..size.min(start + RDB_PIECE_BYTES))
}

/// A piece of zeros is an empty string.
fn save_array(bytes: &Buffer, sink: &mut dyn Sink) {
    for range in rdb_pieces(bytes.size()) {
        let piece = bytes.read(range);
        sink.bytes(if Buffer::is_blank(&piece) { &[] } else { &piece });
    }
}

fn load_array(bytes: &mut Buffer, source: &mut dyn Source) -> Result<(), DecodeError> {
    for range in rdb_pieces(bytes.size()) {
        let piece = source.bytes()?;
        require(piece.is_empty() || piece.len() == range.len(), "piece length")?;
        bytes.fill(range.start, &piece);
    }
    Ok(())
}

impl<F: Footprint> Footprint for Stored<F> {
    #[inline]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Ready(filter) => filter.heap_bytes(),
            Self::Loading(loading) => loading.heap_bytes(),
        }
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        match self {
            Self::Ready(filter) => filter.relocate(relocator),
            Self::Loading(loading) => loading.relocate(relocator),
        }
    }
}

impl<F: Footprint> Footprint for Loading<F> {
    fn heap_bytes(&self) -> usize {
        self.filter.heap_bytes() + size_class(self.gaps.capacity() * size_of::<Range<u64>>())
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.filter.relocate(relocator);
        relocator.vec(&mut self.gaps);
    }
}
