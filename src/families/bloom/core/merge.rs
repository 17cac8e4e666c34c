//! The union of filters that share their creation parameters, layer by layer.

use super::MAX_CAPACITY;
use super::chain::{Chain, bytes_of, check_memory};
use super::filter::{Change, Filter, Kind};
use super::kernels::{count_ones, or_into};
use super::layout::{Layer, Layout, Probe};
use crate::memory::{Buffer, Demand, MemoryRule, OutOfMemory};
use crate::simd;

/// The union is built in pieces that stay in the first-level cache.
const PIECE_BYTES: usize = 16 << 10;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MergeError {
    #[error("a filter with a WINDOW cannot be merged")]
    Windowed,
    #[error("the filters differ in {0}; create them all with the same parameters")]
    Mismatch(&'static str),
    #[error(
        "the union could not keep the error rate: it puts about {items} items in a layer made for {capacity}; reserve each filter for the whole union"
    )]
    Overfull { items: u64, capacity: u64 },
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
}

impl Filter {
    /// Adds the items of `sources`, or changes nothing. Returns the new counts if a bit was set.
    /// A `forced` merge, one that a primary has already made, is not held to the error rate.
    pub fn merge(&mut self, sources: &[&Self], forced: bool, rule: MemoryRule) -> Result<Option<Change>, MergeError> {
        if sources.iter().any(|source| matches!(source.kind(), Kind::Windowed { .. })) {
            return Err(MergeError::Windowed);
        }
        macro_rules! chains {
            ($layout:ident) => {
                sources
                    .iter()
                    .map(|source| match source {
                        Self::$layout(chain) => Ok::<&Chain<_>, _>(chain),
                        _ => Err(MergeError::Mismatch("layout")),
                    })
                    .collect::<Result<Vec<_>, _>>()?
            };
        }
        match self {
            Self::Blocked(chain) => chain.merge(&chains!(Blocked), forced, rule),
            Self::Classic(chain) => chain.merge(&chains!(Classic), forced, rule),
            Self::Windowed(_) => Err(MergeError::Windowed),
        }
    }
}

impl<L: Layout> Chain<L> {
    fn merge(&mut self, sources: &[&Self], forced: bool, rule: MemoryRule) -> Result<Option<Change>, MergeError> {
        let longest = sources
            .iter()
            .fold(&*self, |longest, source| if source.layers.len() > longest.layers.len() { source } else { longest });
        sources.iter().chain([&&*self]).try_for_each(|chain| chain.check_matches(longest))?;

        let missing = &longest.layers[self.layers.len()..];
        check_memory(Demand { total: bytes_of(&longest.layers), extra: bytes_of(missing) }, rule)?;
        let appended = missing.iter().map(|layer| layer.header().allocate()).collect::<Result<Vec<_>, _>>()?;

        let mut changed = !appended.is_empty();
        let mut counts = Vec::new();
        for index in 0..longest.layers.len() {
            let own = self.layers.get(index);
            let layers: Vec<_> = own.into_iter().chain(layers_at(sources, index)).collect();
            let (first_ones, ones) = ones_before_and_after(&layers);
            let unchanged = own.filter(|_| ones == first_ones);
            changed |= unchanged.is_none();
            counts.push(match unchanged {
                Some(own) => own.items,
                None => longest.union_count(index, &layers, ones, forced)?,
            });
        }
        if !changed {
            return Ok(None);
        }

        self.layers.edit(|layers| layers.extend(appended));
        for (index, layer) in self.layers.iter_mut().enumerate() {
            layer.items = counts[index];
            unite(&mut layer.bits, &layers_at(sources, index).map(|source| &source.bits).collect::<Vec<_>>());
        }
        Ok(Some(Change::Counts(counts)))
    }

    fn check_matches(&self, other: &Self) -> Result<(), MergeError> {
        let same_geometry = |(a, b): (&Layer<L>, &Layer<L>)| a.header().geometry() == b.header().geometry();
        let checks = [
            (self.layout.expansion() == other.layout.expansion(), "expansion"),
            (self.layout.error(&self.layers) == other.layout.error(&other.layers), "error rate"),
            (self.layers[0].capacity == other.layers[0].capacity, "capacity"),
            (self.layers.iter().zip(&*other.layers).all(same_geometry), "the size of a layer"),
        ];
        checks.into_iter().try_for_each(|(same, what)| same.then_some(()).ok_or(MergeError::Mismatch(what)))
    }

    /// The items in the union of `layers`, which stand at `index` and have `ones` bits set together.
    fn union_count(&self, index: usize, layers: &[&Layer<L>], ones: u64, forced: bool) -> Result<u64, MergeError> {
        let header = layers[0].header();
        let counts = || layers.iter().map(|layer| layer.items);
        let least = counts().max().unwrap_or(0);
        let most = counts().fold(0, u64::saturating_add).min(MAX_CAPACITY);
        let estimate = header.probe.items_from_ones(header.bytes, ones);
        let items = (estimate.round() as u64).clamp(least, most);
        if forced || most <= header.capacity.max(least) || self.layout.tolerates(&self.layers, index, estimate) {
            Ok(items)
        } else {
            Err(MergeError::Overfull { items, capacity: header.capacity })
        }
    }
}

fn layers_at<'a, L: Layout>(chains: &'a [&Chain<L>], index: usize) -> impl Iterator<Item = &'a Layer<L>> {
    chains.iter().filter_map(move |chain| chain.layers.get(index))
}

/// How many bits are set in the first of `layers`, and in their union.
fn ones_before_and_after<L: Layout>(layers: &[&Layer<L>]) -> (u64, u64) {
    let (level, first) = (simd::level(), &layers[0].bits);
    let mut union = Vec::new();
    let (mut before, mut after) = (0, 0);
    for (offset, piece) in first.pieces(0..first.size(), PIECE_BYTES) {
        piece.clone_into(&mut union);
        before += count_ones(level, &union);
        layers[1..].iter().for_each(|layer| or_into(level, &mut union, layer.bits.run(offset)));
        after += count_ones(level, &union);
    }
    (before, after)
}

fn unite(target: &mut Buffer, sources: &[&Buffer]) {
    let level = simd::level();
    let mut offset = 0;
    while offset < target.size() {
        for piece in target.run_mut(offset).chunks_mut(PIECE_BYTES) {
            for source in sources {
                let source = &source.run(offset)[..piece.len()];
                // Skipping blank pieces leaves the pages of an empty filter unallocated.
                if !Buffer::is_blank(source) {
                    or_into(level, piece, source);
                }
            }
            offset += piece.len();
        }
    }
}
