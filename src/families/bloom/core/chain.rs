//! A chain of layers: building one from its header, and growing it.

use super::layout::{Layer, LayerHeader, Layout, MAX_FILTER_BYTES, MAX_LAYERS, Refusal, Stamp};
use crate::codec::{DecodeError, require};
use crate::memory::{Demand, Footprint, Limit, MemoryRule, OneOrMany, OutOfMemory, Relocator};
use serde::{Deserialize, Serialize};

/// Layers oldest first; there is always one.
pub struct Chain<L: Layout> {
    pub layout: L,
    /// The first layer is inline, because most filters are small and never grow.
    pub layers: OneOrMany<Layer<L>>,
}

/// A chain without its bits.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ChainHeader<L: Layout> {
    pub layout: L,
    pub layers: Vec<LayerHeader<L>>,
}

/// Applies the format's own limit, then `rule`.
pub fn check_memory(demand: Demand, rule: MemoryRule) -> Result<(), OutOfMemory> {
    rule(demand)?;
    if demand.total > MAX_FILTER_BYTES {
        return Err(OutOfMemory::TooLarge { needed: demand.total, limit: Limit::Format(MAX_FILTER_BYTES) });
    }
    Ok(())
}

impl<L: Layout> ChainHeader<L> {
    pub fn validate(&self) -> Result<(), DecodeError> {
        self.layout.validate()?;
        require((1..=MAX_LAYERS).contains(&self.layers.len()), "layer count")?;
        require(self.layers.is_sorted_by_key(|layer| layer.stamp.epoch()), "layer order")?;
        // Layers are dropped as a generation starts, and an add relies on none being left to drop.
        let epochs = self.layers[self.layers.len() - 1].stamp.epoch() - self.layers[0].stamp.epoch();
        require(epochs < L::GENERATIONS, "generation")?;
        self.layers.iter().try_for_each(LayerHeader::validate)
    }

    /// A chain of this shape with every bit clear.
    pub fn allocate(&self, rule: MemoryRule) -> Result<Chain<L>, OutOfMemory> {
        let bytes = self.layers.iter().map(|layer| layer.bytes).fold(0, u64::saturating_add);
        check_memory(Demand::new_value(bytes), rule)?;
        let layers = self.layers.iter().map(LayerHeader::allocate).collect::<Result<Vec<_>, _>>()?;
        Ok(Chain { layout: self.layout.clone(), layers: layers.into() })
    }
}

impl<L: Layout> Chain<L> {
    /// Asks `rule` for as much as the filter takes once all its generations are there.
    pub fn create(layout: L, first: &LayerHeader<L>, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        check_memory(Demand::new_value(first.bytes.saturating_mul(L::GENERATIONS)), rule)?;
        Ok(Self { layout, layers: OneOrMany::One(first.allocate()?) })
    }

    pub fn take(&mut self) -> Self {
        Self { layout: self.layout.clone(), layers: std::mem::take(&mut self.layers) }
    }

    pub fn header(&self) -> ChainHeader<L> {
        ChainHeader { layout: self.layout.clone(), layers: self.layers.iter().map(Layer::header).collect() }
    }

    #[inline]
    pub fn newest_epoch(&self) -> u64 {
        self.layers.last().map_or(0, |layer| layer.stamp.epoch())
    }

    /// How many of the oldest layers have aged out by `epoch`.
    #[inline]
    pub fn expired(&self, epoch: u64) -> usize {
        self.layers.iter().take_while(|layer| epoch.saturating_sub(layer.stamp.epoch()) >= L::GENERATIONS).count()
    }

    #[inline]
    pub fn live_layers(&self, clock: impl FnOnce() -> u64) -> &[Layer<L>] {
        &self.layers[self.expired(self.layout.epoch(clock))..]
    }

    /// Appends a layer and drops those that have aged out by its epoch, or changes nothing.
    pub fn grow(&mut self, header: &LayerHeader<L>, rule: MemoryRule) -> Result<(), Refusal> {
        let expired = self.expired(header.stamp.epoch());
        let (dropped, kept) = self.layers.split_at(expired);
        if kept.len() >= MAX_LAYERS {
            return Err(Refusal::TooManyLayers);
        }
        let demand = Demand {
            total: header.bytes.saturating_add(bytes_of(kept)),
            extra: header.bytes.saturating_sub(bytes_of(dropped)),
        };
        check_memory(demand, rule)?;
        let layer = header.allocate()?;
        self.layers.edit(|layers| {
            layers.drain(..expired);
            layers.push(layer);
        });
        Ok(())
    }
}

pub fn bytes_of<L: Layout>(layers: &[Layer<L>]) -> u64 {
    layers.iter().map(|layer| layer.bits.size() as u64).sum()
}

impl<L: Layout> Footprint for Chain<L> {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.layers.heap_bytes()
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.layers.relocate(relocator);
    }
}
