//! What a filter says about itself. Generations that have aged out are left out.

use super::classic::Classic;
use super::filter::Filter;
use super::layer::{Layer, Probe};
use super::set::{Budget, Reservation, Set};
use crate::base::limits::{MAX_COUNT, as_written};
use crate::base::memory::Footprint;
use crate::base::time::Millis;
use std::num::NonZeroU32;

#[derive(Debug, PartialEq)]
pub struct Totals {
    /// What it was reserved for, or has grown to.
    pub capacity: u64,
    pub reserved_capacity: u64,
    pub items: u64,
    /// Its layers, and its tables that are in use.
    pub parts: u64,
    pub expansion: Option<u64>,
    pub window_seconds: Option<NonZeroU32>,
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

pub trait Describe {
    fn totals(&self, now: Millis) -> Totals;
    fn requested_error(&self) -> f64;
    /// The false-positive rate that its items lead one to expect.
    fn estimated_error(&self, now: Millis) -> f64;
    /// Oldest first.
    fn part_stats(&self, now: Millis) -> Vec<PartStats>;
}

/// The chance that any of some independent parts passes an absent item.
fn combined_error(errors: impl Iterator<Item = f64>) -> f64 {
    errors.fold(0.0, |any, part| any + (1.0 - any) * part.min(1.0))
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
        let table = self.table();
        let layers_capacity = total(self.layers().iter().map(|layer| layer.capacity));
        let layers_error: f64 = self.layers().iter().map(|layer| layer.error).sum();
        let capacity = budget.capacity.saturating_sub(layers_capacity).max(table.items());
        let error = (budget.error - layers_error).max(0.0);
        PartStats { bytes: table.heap_bytes() as u64, hashes: 1, capacity, items: table.items(), error }
    }

    fn capacity(&self, budget: Budget) -> u64 {
        total(self.layers().iter().map(|layer| layer.capacity).chain([self.table_stats(budget).capacity]))
    }
}

impl Filter {
    fn reservation(&self) -> Reservation {
        match self {
            Self::Plain(reservation, _) => *reservation,
            Self::Windowed(windowed) => windowed.reservation,
        }
    }

    /// What each of its sets may hold.
    fn budget(&self) -> Budget {
        match self {
            Self::Plain(reservation, _) => reservation.budget(),
            Self::Windowed(windowed) => windowed.budget(),
        }
    }

    /// Newest first.
    fn live_sets(&self, now: Millis) -> &[Set] {
        match self {
            Self::Plain(..) => self.sets(),
            Self::Windowed(windowed) => windowed.live(now),
        }
    }

    /// A plain filter without a layer is its table, even before the first item.
    fn uses_table(&self, set: &Set) -> bool {
        !set.table().is_empty() || matches!(self, Self::Plain(..)) && set.is_unused()
    }

    /// An item that was renewed counts in its newest generation only.
    fn items(&self, now: Millis) -> u64 {
        match self {
            Self::Plain(_, set) => set.items().min(MAX_COUNT),
            Self::Windowed(windowed) => {
                let renewed = [0].into_iter().chain(windowed.generations.renewed);
                total(windowed.live(now).iter().zip(renewed).map(|(set, renewed)| set.items().saturating_sub(renewed)))
            }
        }
    }
}

impl Describe for Filter {
    fn totals(&self, now: Millis) -> Totals {
        let reservation = self.reservation();
        let sets = self.live_sets(now);
        let capacity = match self {
            Self::Plain(_, set) => set.capacity(self.budget()),
            Self::Windowed(windowed) => windowed.most_in_a_window().clamp(reservation.capacity, MAX_COUNT),
        };
        Totals {
            capacity,
            reserved_capacity: reservation.capacity,
            items: self.items(now),
            parts: total(sets.iter().map(|set| set.layers().len() as u64 + u64::from(self.uses_table(set)))),
            expansion: reservation.is_scaling().then_some(reservation.expansion.into()),
            window_seconds: if let Self::Windowed(windowed) = self { Some(windowed.seconds) } else { None },
        }
    }

    fn requested_error(&self) -> f64 {
        as_written(self.reservation().error)
    }

    fn estimated_error(&self, now: Millis) -> f64 {
        let sets = self.live_sets(now);
        let of_layers = sets.iter().flat_map(Set::layers).map(Layer::estimated_error);
        let of_tables = sets.iter().map(|set| set.table().weight().rate());
        combined_error(of_layers.chain(of_tables))
    }

    fn part_stats(&self, now: Millis) -> Vec<PartStats> {
        let mut parts = Vec::new();
        for set in self.live_sets(now).iter().rev() {
            parts.extend(set.layers().iter().map(layer_stats));
            parts.extend(self.uses_table(set).then(|| set.table_stats(self.budget())));
        }
        parts
    }
}

impl Describe for Classic {
    fn totals(&self, _now: Millis) -> Totals {
        Totals {
            capacity: total(self.layers.iter().map(|layer| layer.capacity)),
            reserved_capacity: self.layers[0].capacity,
            items: total(self.layers.iter().map(|layer| layer.items)),
            parts: self.layers.len() as u64,
            expansion: self.options.expansion(),
            window_seconds: None,
        }
    }

    fn requested_error(&self) -> f64 {
        self.layers[0].error / self.options.first_share()
    }

    fn estimated_error(&self, _now: Millis) -> f64 {
        combined_error(self.layers.iter().map(Layer::estimated_error))
    }

    fn part_stats(&self, _now: Millis) -> Vec<PartStats> {
        self.layers.iter().map(layer_stats).collect()
    }
}
