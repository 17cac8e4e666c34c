//! What a filter says about itself. Layers that have aged out are left out.

use super::MAX_CAPACITY;
use super::filter::{Filter, any_layout};
use super::layout::{Layer, Layout, Probe, Stamp, newest_generation};

#[derive(Debug, PartialEq)]
pub struct Totals {
    pub capacity: u64,
    pub items: u64,
    pub layers: u64,
    pub expansion: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct LayerStats {
    pub bytes: u64,
    pub hashes: u32,
    pub capacity: u64,
    pub items: u64,
    /// The layer's part of the promised rate.
    pub error: f64,
}

fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add).min(MAX_CAPACITY)
}

/// An item that was renewed counts in its newest layer only.
fn distinct_items<L: Layout>(layers: &[Layer<L>]) -> u64 {
    total(layers.iter().map(|layer| layer.items.saturating_sub(layer.stamp.renewed())))
}

impl Filter {
    pub fn items(&self, clock: impl FnOnce() -> u64) -> u64 {
        any_layout!(Self, self, chain => distinct_items(chain.live_layers(clock)))
    }

    pub fn totals(&self, clock: impl FnOnce() -> u64) -> Totals {
        let least_capacity = if let Self::Windowed(chain) = self { chain.layout.capacity } else { 0 };
        any_layout!(Self, self, chain => {
            let live = chain.live_layers(clock);
            Totals {
                capacity: total(live[newest_generation(live)..].iter().map(|layer| layer.capacity)).max(least_capacity),
                items: distinct_items(live),
                layers: live.len() as u64,
                expansion: chain.layout.expansion(),
            }
        })
    }

    pub fn requested_error(&self) -> f64 {
        any_layout!(Self, self, chain => chain.layout.error(&chain.layers))
    }

    /// The false-positive rate that the item counts lead one to expect.
    pub fn estimated_error(&self, now_ms: u64) -> f64 {
        any_layout!(Self, self, chain => {
            let layers = chain.live_layers(|| now_ms).iter();
            let errors = layers.map(|layer| layer.probe.error(layer.bits.size() as u64, layer.items as f64));
            errors.fold(0.0, |any, layer| any + (1.0 - any) * layer)
        })
    }

    pub fn layer_stats(&self, now_ms: u64) -> Vec<LayerStats> {
        any_layout!(Self, self, chain => {
            let live = chain.live_layers(|| now_ms);
            let stats = live.iter().enumerate().map(|(index, layer)| LayerStats {
                bytes: layer.bits.size() as u64,
                hashes: layer.probe.hashes(),
                capacity: layer.capacity,
                items: layer.items,
                error: chain.layout.layer_error(live, index),
            });
            stats.collect()
        })
    }
}
