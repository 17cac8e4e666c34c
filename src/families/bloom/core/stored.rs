//! What a filter's key holds, complete or still loading, and its `sluice-bf` RDB value.

use super::dump::{self, Chunk, DumpError};
use super::filter::{Filter, Header, Kind};
use crate::codec::{self, DecodeError, Sink, Source, require};
use crate::memory::{Buffer, Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use std::ops::Range;

/// Bounds the scratch memory that the server takes to compress a string.
const RDB_PIECE_BYTES: usize = 256 << 10;
const MAX_GAPS: usize = 4096;

/// Sorted, disjoint offsets that no chunk has covered yet.
type Gaps = Vec<Range<u64>>;

pub enum Stored {
    Ready(Filter),
    /// Answers nothing: a missing chunk would show as false negatives.
    Loading(Box<Loading>),
}

pub struct Loading {
    filter: Filter,
    gaps: Gaps,
}

impl Stored {
    /// The iterator of a dump's first chunk, its header.
    pub const HEADER_ITERATOR: u64 = dump::HEADER_ITERATOR;

    fn new(filter: Filter, gaps: Gaps) -> Self {
        if gaps.is_empty() { Self::Ready(filter) } else { Self::Loading(Box::new(Loading { filter, gaps })) }
    }

    fn parts(&self) -> (&Filter, &[Range<u64>]) {
        match self {
            Self::Ready(filter) => (filter, &[]),
            Self::Loading(loading) => (&loading.filter, &loading.gaps),
        }
    }

    /// Whether RedisBloom's type can hold this value. It cannot record missing chunks.
    pub fn is_classic(&self) -> bool {
        matches!(self, Self::Ready(filter) if filter.kind() == Kind::Classic)
    }

    /// Starts a load from a dump's header.
    pub fn begin_load(header: &[u8], rule: MemoryRule) -> Result<Self, DecodeError> {
        let filter = dump::decode_header(header)?.allocate(rule)?;
        let everything = 0..filter.size();
        Ok(Self::new(filter, vec![everything]))
    }

    /// Takes one chunk, in any order. A complete filter takes one only where it is `forced` to: a
    /// RedisBloom primary can be part way through a load when it sends its snapshot.
    ///
    /// The last chunk of a classic filter moves it out of `self` and returns it, for its key to be
    /// given RedisBloom's type.
    pub fn load_chunk(&mut self, iterator: u64, chunk: &[u8], forced: bool) -> Result<Option<Self>, DumpError> {
        let loading = match self {
            Self::Loading(loading) => loading,
            Self::Ready(filter) if forced => {
                let (covered, data) = filter.place_chunk(iterator, chunk)?;
                filter.fill(covered.start, data);
                return Ok(None);
            }
            Self::Ready(_) => return Err(DumpError::Complete),
        };
        let (covered, data) = loading.filter.place_chunk(iterator, chunk)?;
        let either_side =
            |gap: &Range<u64>| [gap.start..gap.end.min(covered.start), gap.start.max(covered.end)..gap.end];
        let gaps: Gaps = loading.gaps.iter().flat_map(either_side).filter(|gap| !gap.is_empty()).collect();
        if gaps.len() > MAX_GAPS {
            return Err(DumpError::Scattered);
        }
        loading.filter.fill(covered.start, data);
        loading.gaps = gaps;
        if loading.gaps.is_empty() {
            let complete = Self::Ready(loading.filter.take());
            if complete.is_classic() {
                return Ok(Some(complete));
            }
            *self = complete;
        }
        Ok(None)
    }

    /// The chunks that rebuild this value, header first.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        let (filter, gaps) = self.parts();
        let mark = filter.mark();
        let starts = [0].into_iter().chain(gaps.iter().map(|gap| gap.end));
        let ends = gaps.iter().map(|gap| gap.start).chain([filter.size()]);
        let mut present = starts.zip(ends).map(|(start, end)| start..end).peekable();
        let data = std::iter::from_fn(move || {
            while present.next_if(Range::is_empty).is_some() {}
            filter.take_chunk(present.peek_mut()?, &mark)
        });
        [filter.header_chunk()].into_iter().chain(data)
    }

    pub fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        let (filter, gaps) = self.parts();
        Ok(Self::new(filter.try_clone(rule)?, gaps.into()))
    }

    pub fn save(&self, sink: &mut dyn Sink) {
        let (filter, gaps) = self.parts();
        sink.bytes(&codec::encode(1, &(filter.header(), gaps)));
        for bits in filter.buffers() {
            for range in rdb_pieces(bits.size()) {
                let piece = bits.read(range);
                sink.bytes(if Buffer::is_blank(&piece) { &[] } else { &piece });
            }
        }
    }

    pub fn load(source: &mut dyn Source, rule: MemoryRule) -> Result<Self, DecodeError> {
        let (header, gaps): (Header, Gaps) = codec::decode(1, &source.bytes()?)?;
        header.validate()?;
        let mut filter = header.allocate(rule)?;
        let size = filter.size();
        require(gaps.len() <= MAX_GAPS && gaps.iter().all(|gap| !gap.is_empty() && gap.end <= size), "missing range")?;
        require(gaps.is_sorted_by(|gap, next| gap.end < next.start), "missing range")?;
        require(!gaps.is_empty() || filter.kind() != Kind::Classic, "layout")?;
        for bits in filter.buffers_mut() {
            for range in rdb_pieces(bits.size()) {
                let piece = source.bytes()?;
                require(piece.is_empty() || piece.len() == range.len(), "piece length")?;
                bits.fill(range.start, &piece);
            }
        }
        Ok(Self::new(filter, gaps))
    }
}

fn rdb_pieces(size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..size).step_by(RDB_PIECE_BYTES).map(move |start| start..size.min(start + RDB_PIECE_BYTES))
}

impl Footprint for Stored {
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

impl Footprint for Loading {
    fn heap_bytes(&self) -> usize {
        self.filter.heap_bytes() + size_class(self.gaps.capacity() * size_of::<Range<u64>>())
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.filter.relocate(relocator);
        relocator.vec(&mut self.gaps);
    }
}
