//! What a filter says about itself. Generations that have aged out are left out.

use super::classic::Classic;
use super::filter::Filter;
use super::layer::{Layer, Probe};
use super::set::{Budget, Options, Set};
use crate::limits::{MAX_COUNT, as_written};
use crate::memory::Footprint;
use crate::time::Millis;

#[derive(Debug, PartialEq)]
pub struct Totals {
    /// What it was reserved for, or has grown to.
    pub capacity: u64,
    pub items: u64,
    /// Its layers, and its tables that are in use.
    pub parts: u64,
    pub expansion: Option<u64>,
}

/// A layer or a table.
#[derive(Debug, PartialEq)]
pub struct PartStats {
    pub bytes: u64,
    pub hashes: u32,
    pub capacity: u64,
    pub items: u64,
    /// Its part of the promised rate.
    pub error: f64,
}

fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add).min(MAX_COUNT)
}

fn layer_stats<P: Probe>(layer: &Layer<P>) -> PartStats {
    let Layer { capacity, items, error, .. } = *layer;
    PartStats { bytes: layer.bits.size() as u64, hashes: layer.probe.hashes(), capacity, items, error }
}

impl Set {
    fn table_stats(&self, budget: Budget) -> PartStats {
        let (table, layers) = (self.table(), self.layers().iter());
        let capacity =
            budget.capacity.saturating_sub(total(layers.clone().map(|layer| layer.capacity))).max(table.items());
        let error = (budget.error - layers.map(|layer| layer.error).sum::<f64>()).max(0.0);
        PartStats { bytes: table.heap_bytes() as u64, hashes: 1, capacity, items: table.items(), error }
    }

    fn capacity(&self, budget: Budget) -> u64 {
        total(self.layers().iter().map(|layer| layer.capacity).chain([self.table_stats(budget).capacity]))
    }
}

impl Filter {
    /// A blocked filter's options, the budget of each set, and the live sets, newest first.
    fn blocked(&self, now: Millis) -> Result<(Options, Budget, &[Set]), &Classic> {
        match self {
            Self::Plain(options, _) => Ok((*options, options.budget(), self.sets())),
            Self::Windowed(windowed) => Ok((windowed.options, windowed.budget(), windowed.live(now))),
            Self::Classic(classic) => Err(classic),
        }
    }

    /// A plain filter without a layer is its table, even before the first item.
    fn uses_table(&self, set: &Set) -> bool {
        !set.table().is_empty() || matches!(self, Self::Plain(..)) && set.is_void()
    }

    /// An item that was renewed counts in its newest generation only.
    pub fn items(&self, now: Millis) -> u64 {
        match self {
            Self::Plain(_, set) => set.items().min(MAX_COUNT),
            Self::Windowed(windowed) => {
                let renewed = [0].into_iter().chain(windowed.generations.renewed);
                total(windowed.live(now).iter().zip(renewed).map(|(set, renewed)| set.items().saturating_sub(renewed)))
            }
            Self::Classic(classic) => total(classic.layers.iter().map(|layer| layer.items)),
        }
    }

    pub fn totals(&self, now: Millis) -> Totals {
        let items = self.items(now);
        match self.blocked(now) {
            Ok((options, budget, sets)) => Totals {
                capacity: sets.first().map_or(options.capacity, |newest| newest.capacity(budget)),
                items,
                parts: total(sets.iter().map(|set| set.layers().len() as u64 + u64::from(self.uses_table(set)))),
                expansion: options.is_scaling().then_some(options.expansion.into()),
            },
            Err(classic) => Totals {
                capacity: total(classic.layers.iter().map(|layer| layer.capacity)),
                items,
                parts: classic.layers.len() as u64,
                expansion: classic.options.expansion(),
            },
        }
    }

    pub fn requested_error(&self) -> f64 {
        self.blocked(Millis::ZERO)
            .map_or_else(|classic| classic.requested_error(), |(options, ..)| as_written(options.error))
    }

    /// The false-positive rate that its items lead one to expect.
    pub fn estimated_error(&self, now: Millis) -> f64 {
        let either = |any: f64, part: f64| any + (1.0 - any) * part.min(1.0);
        match self.blocked(now) {
            Ok((.., sets)) => {
                let layers = sets.iter().flat_map(Set::layers).map(Layer::estimated_error);
                layers.chain(sets.iter().map(|set| set.table().weight().rate())).fold(0.0, either)
            }
            Err(classic) => classic.layers.iter().map(Layer::estimated_error).fold(0.0, either),
        }
    }

    /// Oldest first.
    pub fn part_stats(&self, now: Millis) -> Vec<PartStats> {
        match self.blocked(now) {
            Ok((_, budget, sets)) => {
                let parts = |set: &Set| {
                    let table = self.uses_table(set).then(|| set.table_stats(budget));
                    set.layers().iter().map(layer_stats).chain(table).collect::<Vec<_>>()
                };
                sets.iter().rev().flat_map(parts).collect()
            }
            Err(classic) => classic.layers.iter().map(layer_stats).collect(),
        }
    }
}
