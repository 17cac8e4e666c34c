//! What a layout must provide, and the layer that all layouts share.

use super::MAX_CAPACITY;
use crate::codec::{DecodeError, require};
use crate::memory::{Buffer, Footprint, OutOfMemory, Relocator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// RedisBloom's chains end near 1,075 layers, where the error rate underflows.
pub const MAX_LAYERS: usize = 2048;
/// Leaves room for a fingerprint in a dump's iterator, which JavaScript holds in 53 bits.
pub const MAX_FILTER_BYTES: u64 = 1 << 43;

/// Why a filter was not created, did not grow or did not take a batch.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("non scaling filter is full")]
    Full,
    #[error("the filter has as many layers as it can hold; create it with a larger capacity or EXPANSION")]
    TooManyLayers,
    #[error("a classic layer must stay under 4 GiB and this one needs {0} bytes; use LAYOUT BLOCKED")]
    ClassicLayerTooLarge(u64),
    #[error(
        "this filter has so many layers or hashes that it now takes at most {0} items in one call; split the input"
    )]
    TooMuchWork(u64),
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Growth {
    Fixed,
    /// Each layer holds this many times as much as the one before.
    Factor(u16),
}

impl Growth {
    pub fn factor(self) -> Option<u64> {
        match self {
            Self::Fixed => None,
            Self::Factor(factor) => Some(factor.into()),
        }
    }
}

/// The capacity of the layer after one of `capacity`.
pub fn expanded(capacity: u64, factor: Option<u64>) -> Result<u64, Refusal> {
    Ok(capacity.saturating_mul(factor.ok_or(Refusal::Full)?).min(MAX_CAPACITY))
}

pub trait Record: Clone + PartialEq + Serialize + DeserializeOwned {}
impl<T: Clone + PartialEq + Serialize + DeserializeOwned> Record for T {}

/// Two 64-bit words, computed once an item for all layers.
pub type Hash = (u64, u64);

/// Where an item's bits lie in one layer.
pub trait Probe: Record + Copy {
    /// A smaller layer is in cache after a few items anyway.
    const MIN_PREFETCH_BYTES: usize;

    fn hash(item: &[u8]) -> Hash;
    fn allocate(bytes: usize) -> Result<Buffer, OutOfMemory>;
    /// Checks that every position falls inside `bytes`, and that a probe is of bounded cost.
    fn validate(&self, bytes: u64) -> Result<(), DecodeError>;

    /// How many cache lines an item has bits in.
    fn steps(&self) -> u32;
    fn prefetch(&self, bits: &Buffer, hash: Hash, step: u32);
    /// Whether the item's bits in one of those lines are all set.
    fn test(&self, bits: &Buffer, hash: Hash, step: u32) -> bool;
    /// Sets the item's bits, and tells whether any was clear.
    fn insert(&self, bits: &mut Buffer, hash: Hash) -> bool;

    /// Bits set for one item.
    fn hashes(&self) -> u32;
    /// The expected false-positive rate with `items` in `bytes`.
    fn error(&self, bytes: u64, items: f64) -> f64;
    /// How many items it takes to set `ones` bits.
    fn items_from_ones(&self, bytes: u64, ones: u64) -> f64;
}

/// What a layout notes on each layer to age it. `()` never ages.
pub trait Stamp: Record + Copy {
    fn epoch(&self) -> u64 {
        0
    }
    /// How many of the layer's items have since been added to a newer generation.
    fn renewed(&self) -> u64 {
        0
    }
    fn set_renewed(&mut self, _count: u64) {}
}

impl Stamp for () {}

/// A filter's creation parameters, and the growth that follows from them.
pub trait Layout: Record {
    type Probe: Probe;
    type Stamp: Stamp;
    /// How many epochs a layer stays alive.
    const GENERATIONS: u64 = 1;

    fn validate(&self) -> Result<(), DecodeError>;
    /// The layer to append to `layers` in `epoch`.
    fn next_layer(&self, layers: &[Layer<Self>], epoch: u64) -> Result<LayerHeader<Self>, Refusal>;

    /// The error rate promised for the whole filter.
    fn error(&self, layers: &[Layer<Self>]) -> f64;
    /// The part of that rate that belongs to `layers[index]`.
    fn layer_error(&self, layers: &[Layer<Self>], index: usize) -> f64;
    /// `None` where the filter does not scale.
    fn expansion(&self) -> Option<u64>;

    /// Whether `layers[index]` would keep its error rate with as many bits set as `items` set.
    fn tolerates(&self, layers: &[Layer<Self>], index: usize, items: f64) -> bool {
        let header = layers[index].header();
        header.probe.error(header.bytes, items) <= self.layer_error(layers, index)
    }

    /// The epoch by `clock`, in Unix milliseconds, which only a layout that ages needs to read.
    fn epoch(&self, _clock: impl FnOnce() -> u64) -> u64 {
        0
    }
}

pub struct Layer<L: Layout> {
    pub bits: Buffer,
    pub capacity: u64,
    pub items: u64,
    pub probe: L::Probe,
    pub stamp: L::Stamp,
}

/// A layer without its bits. Stored and replicated, so that no copy recomputes a geometry.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct LayerHeader<L: Layout> {
    pub bytes: u64,
    pub capacity: u64,
    pub items: u64,
    pub probe: L::Probe,
    pub stamp: L::Stamp,
}

impl<L: Layout> LayerHeader<L> {
    pub fn empty(capacity: u64, (bytes, probe): (u64, L::Probe), stamp: L::Stamp) -> Self {
        Self { bytes, capacity, items: 0, probe, stamp }
    }

    pub fn validate(&self) -> Result<(), DecodeError> {
        require((1..=MAX_FILTER_BYTES).contains(&self.bytes), "layer size")?;
        require((1..=MAX_CAPACITY).contains(&self.capacity), "layer capacity")?;
        require(self.items <= MAX_CAPACITY, "item count")?;
        self.probe.validate(self.bytes)
    }

    /// The same layer with nothing in it.
    pub fn geometry(mut self) -> Self {
        self.items = 0;
        self.stamp.set_renewed(0);
        self
    }

    pub fn allocate(&self) -> Result<Layer<L>, OutOfMemory> {
        Ok(self.with_bits(L::Probe::allocate(self.bytes as usize)?))
    }

    pub fn with_bits(&self, bits: Buffer) -> Layer<L> {
        Layer { bits, capacity: self.capacity, items: self.items, probe: self.probe, stamp: self.stamp }
    }
}

impl<L: Layout> Layer<L> {
    pub fn header(&self) -> LayerHeader<L> {
        LayerHeader {
            bytes: self.bits.size() as u64,
            capacity: self.capacity,
            items: self.items,
            probe: self.probe,
            stamp: self.stamp,
        }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.items >= self.capacity
    }
}

impl<L: Layout> Footprint for Layer<L> {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.bits.heap_bytes()
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.bits.relocate(relocator);
    }
}

/// The index of the first layer of the newest generation.
#[inline]
pub fn newest_generation<L: Layout>(layers: &[Layer<L>]) -> usize {
    let newest = layers.last().map_or(0, |layer| layer.stamp.epoch());
    layers.iter().take_while(|layer| layer.stamp.epoch() < newest).count()
}
