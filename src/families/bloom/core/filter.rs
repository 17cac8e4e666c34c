//! A filter of any layout, and the changes that replicate it.

use super::MAX_CAPACITY;
use super::batch::Added;
use super::blocked::Blocked;
use super::chain::{Chain, ChainHeader};
use super::classic::Classic;
use super::layout::{Growth, LayerHeader, Layout, Refusal, Stamp};
use super::windowed::Windowed;
use super::work::Operation;
use crate::codec::{self, DecodeError, Encoded, require};
use crate::memory::{Buffer, Footprint, MemoryRule, OutOfMemory, Relocator};
use serde::{Deserialize, Serialize};

/// The rarer layouts are boxed, so that a default filter takes 48 bytes beside its bits.
pub enum Filter {
    Blocked(Chain<Blocked>),
    Windowed(Box<Chain<Windowed>>),
    Classic(Box<Chain<Classic>>),
}

/// A filter without its bits.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Header {
    Blocked(ChainHeader<Blocked>),
    Windowed(ChainHeader<Windowed>),
    Classic(ChainHeader<Classic>),
}

/// Evaluates `$body` on the contents of whichever variant of `$enum` that `$value` is.
macro_rules! any_layout {
    ($enum:ident, $value:expr, $inner:ident => $body:expr) => {
        match $value {
            $enum::Blocked($inner) => $body,
            $enum::Windowed($inner) => $body,
            $enum::Classic($inner) => $body,
        }
    };
}
pub(super) use any_layout;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Blocked,
    Windowed { seconds: u32 },
    Classic,
}

/// What a client asks for.
#[derive(Debug, Clone, Copy)]
pub struct Spec {
    pub kind: Kind,
    pub error: f64,
    pub capacity: u64,
    /// 0 means non-scaling too.
    pub expansion: u16,
    pub non_scaling: bool,
}

/// A decision that depends on the clock, a setting or floating point, replicated as its result.
#[derive(Serialize, Deserialize)]
pub enum Change {
    /// An empty filter.
    Create(Header),
    /// An empty layer: an encoded [`LayerHeader`] of the filter's layout.
    Grow(Vec<u8>),
    /// Each layer's item count after a merge.
    Counts(Vec<u64>),
}

impl Header {
    pub fn validate(&self) -> Result<(), DecodeError> {
        any_layout!(Header, self, header => header.validate())
    }

    /// A filter of this shape with every bit clear.
    pub fn allocate(&self, rule: MemoryRule) -> Result<Filter, OutOfMemory> {
        Ok(match self {
            Self::Blocked(header) => Filter::Blocked(header.allocate(rule)?),
            Self::Windowed(header) => Filter::Windowed(header.allocate(rule)?.into()),
            Self::Classic(header) => Filter::Classic(header.allocate(rule)?.into()),
        })
    }
}

impl Filter {
    pub fn create(spec: Spec, clock: impl FnOnce() -> u64, rule: MemoryRule) -> Result<Self, Refusal> {
        let Spec { kind, error, capacity, expansion, non_scaling } = spec;
        let scaling = !non_scaling && expansion > 0;
        let base =
            Blocked { error: error as f32, growth: if scaling { Growth::Factor(expansion) } else { Growth::Fixed } };
        Ok(match kind {
            Kind::Blocked => Self::Blocked(Chain::create(base, &base.first_layer(capacity), rule)?),
            Kind::Windowed { seconds } => {
                let layout = Windowed { base, capacity, seconds };
                let first = layout.first_layer(layout.epoch(clock), 0);
                Self::Windowed(Chain::create(layout, &first, rule)?.into())
            }
            Kind::Classic => {
                let layout = Classic::new(expansion, scaling);
                let first = layout.first_layer(capacity, error)?;
                Self::Classic(Chain::create(layout, &first, rule)?.into())
            }
        })
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Blocked(_) => Kind::Blocked,
            Self::Windowed(chain) => Kind::Windowed { seconds: chain.layout.seconds },
            Self::Classic(_) => Kind::Classic,
        }
    }

    pub fn header(&self) -> Header {
        match self {
            Self::Blocked(chain) => Header::Blocked(chain.header()),
            Self::Windowed(chain) => Header::Windowed(chain.header()),
            Self::Classic(chain) => Header::Classic(chain.header()),
        }
    }

    /// Each layer's bits, oldest first.
    pub(super) fn buffers(&self) -> Vec<&Buffer> {
        any_layout!(Self, self, chain => chain.layers.iter().map(|layer| &layer.bits).collect())
    }

    pub(super) fn buffers_mut(&mut self) -> Vec<&mut Buffer> {
        any_layout!(Self, self, chain => chain.layers.iter_mut().map(|layer| &mut layer.bits).collect())
    }

    /// Moves the layers out. What is left must be dropped.
    pub(super) fn take(&mut self) -> Self {
        match self {
            Self::Blocked(chain) => Self::Blocked(chain.take()),
            Self::Windowed(chain) => Self::Windowed(chain.take().into()),
            Self::Classic(chain) => Self::Classic(chain.take().into()),
        }
    }

    pub fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        let mut copy = self.header().allocate(rule)?;
        copy.buffers_mut().into_iter().zip(self.buffers()).for_each(|(to, from)| to.fill_from(from));
        Ok(copy)
    }

    /// See [`Chain::check_work`].
    #[inline]
    pub fn check_work(&self, operation: Operation, items: usize) -> Result<(), Refusal> {
        any_layout!(Self, self, chain => chain.check_work(operation, items))
    }

    /// See [`Chain::look_up`].
    #[inline]
    pub fn look_up<'a>(
        &self,
        items: impl Iterator<Item = (usize, &'a [u8])>,
        clock: impl FnOnce() -> u64,
        report: impl FnMut(usize, bool),
    ) {
        any_layout!(Self, self, chain => chain.look_up(items, clock, report))
    }

    /// See [`Chain::add`].
    #[inline]
    pub fn add<'a>(
        &mut self,
        items: impl Iterator<Item = (usize, &'a [u8])>,
        clock: impl FnOnce() -> u64,
        rule: MemoryRule,
        report: impl FnMut(bool),
    ) -> Added<Change> {
        any_layout!(Self, self, chain => {
            let Added { applied, changed, grown, stopped } = chain.add(items, clock, rule, report);
            let grown = grown.iter().map(|layer| Change::Grow(codec::encode(1, layer).into_vec())).collect();
            Added { applied, changed, grown, stopped }
        })
    }

    /// Appends the layer of a [`Change::Grow`].
    pub fn apply_growth(&mut self, layer: &[u8], rule: MemoryRule) -> Result<(), DecodeError> {
        any_layout!(Self, self, chain => apply_growth(chain, &codec::decode(1, layer)?, rule))
    }

    /// Takes the counts of a [`Change::Counts`].
    pub fn apply_counts(&mut self, counts: &[u64]) -> Result<(), DecodeError> {
        any_layout!(Self, self, chain => {
            require(counts.len() == chain.layers.len(), "layer count")?;
            require(counts.iter().all(|&count| count <= MAX_CAPACITY), "item count")?;
            chain.layers.iter_mut().zip(counts).for_each(|(layer, &count)| layer.items = count);
            Ok(())
        })
    }
}

fn apply_growth<L: Layout>(chain: &mut Chain<L>, layer: &LayerHeader<L>, rule: MemoryRule) -> Result<(), DecodeError> {
    layer.validate()?;
    require(layer.stamp.epoch() >= chain.newest_epoch(), "layer order")?;
    chain.grow(layer, rule).map_err(|refusal| match refusal {
        Refusal::Memory(cause) => cause.into(),
        _ => DecodeError::Field("layer count"),
    })
}

impl Change {
    pub fn encode(&self) -> Encoded {
        codec::encode(1, self)
    }

    pub fn decode(record: &[u8]) -> Result<Self, DecodeError> {
        let change = codec::decode(1, record)?;
        if let Self::Create(header) = &change {
            header.validate()?;
        }
        Ok(change)
    }
}

impl Footprint for Filter {
    #[inline]
    fn heap_bytes(&self) -> usize {
        any_layout!(Self, self, chain => chain.heap_bytes())
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        any_layout!(Self, self, chain => chain.relocate(relocator))
    }
}
