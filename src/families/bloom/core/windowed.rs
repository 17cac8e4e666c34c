//! The filter that forgets.
//!
//! An item goes to the generation of the current epoch, and a generation lives for three epochs of
//! half a window. So an item stays for at least one window, and at most one and a half. Each
//! generation has a third of the error rate.

use super::block_probe::BlockProbe;
use super::layer::LayerHeader;
use super::set::{Budget, Reservation, Set, sized_layer};
use crate::base::memory::{Demand, Footprint, MemoryRule, OutOfMemory, Relocator, discard, discard_replaced};
use crate::base::time::Millis;
use crate::structures::batch::{Hash, ItemMask, Progress};
use crate::structures::filter::work::check_memory;
use crate::structures::prefix_table::PrefixTable;
use std::mem;
use std::num::NonZeroU32;

pub const GENERATIONS: usize = 3;
/// Smaller filters are mostly one to a user, and mostly far from full, so they take memory only as items come.
const LEAST_LAYER_CAPACITY: u64 = 10_000;

/// Unix time in half-windows.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Epoch(pub u64);

pub struct Windowed {
    /// Its capacity is the items expected in one window.
    pub reservation: Reservation,
    pub seconds: NonZeroU32,
    /// From `EX`. Each add renews it.
    pub time_to_live_seconds: Option<NonZeroU32>,
    pub generations: Box<Generations>,
}

pub struct Generations {
    pub newest: Epoch,
    /// By age: the newest first.
    pub sets: [Set; GENERATIONS],
    /// For each set but the newest, how many of its items have been added to a newer one since.
    pub renewed: [u64; GENERATIONS - 1],
}

/// The start of a generation. It depends on the clock, so it is replicated.
pub struct GenerationStart {
    pub epoch: Epoch,
    pub layer: Option<LayerHeader<BlockProbe>>,
}

impl Windowed {
    /// With no generation yet.
    pub fn new(reservation: Reservation, seconds: NonZeroU32, time_to_live_seconds: Option<NonZeroU32>) -> Self {
        let generations =
            Box::new(Generations { newest: Epoch(0), sets: Default::default(), renewed: [0; GENERATIONS - 1] });
        Self { reservation, seconds, time_to_live_seconds, generations }
    }

    pub fn try_clone(&self) -> Result<Self, OutOfMemory> {
        let mut copy = Self::new(self.reservation, self.seconds, self.time_to_live_seconds);
        copy.generations.newest = self.generations.newest;
        copy.generations.renewed = self.generations.renewed;
        for (to, from) in copy.generations.sets.iter_mut().zip(&self.generations.sets) {
            *to = from.try_clone()?;
        }
        Ok(copy)
    }

    fn half_window(&self) -> Millis {
        Millis(u64::from(self.seconds.get()) * 500)
    }

    fn epoch_at(&self, now: Millis) -> Epoch {
        Epoch(now.0 / self.half_window().0)
    }

    pub fn budget(&self) -> Budget {
        let Reservation { capacity, error, .. } = self.reservation;
        Budget { error: f64::from(error) / GENERATIONS as f64, capacity, is_scaling: self.reservation.is_scaling() }
    }

    /// The generations that have not aged out, newest first.
    #[inline]
    pub fn live(&self, now: Millis) -> &[Set] {
        let age = self.epoch_at(now).0.saturating_sub(self.generations.newest.0);
        &self.generations.sets[..(GENERATIONS as u64).saturating_sub(age) as usize]
    }

    /// The generation to start before an add, if any. A clock that reads earlier than the newest
    /// generation adds to that one.
    #[inline]
    pub fn due(&self, now: Millis) -> Option<GenerationStart> {
        let Generations { newest, ref sets, .. } = *self.generations;
        let epoch = Epoch(self.epoch_at(now).0.max(newest.0));
        // An unused generation is started afresh too: this server may have freed it, and a replica not.
        if epoch == newest && !sets[0].is_unused() {
            return None;
        }
        let previous_items = if epoch.0 == newest.0 + 1 { sets[0].items() } else { 0 };
        Some(GenerationStart { epoch, layer: self.layer_after(previous_items) })
    }

    /// Steady traffic brings half the capacity in an epoch, and all of it where every item keeps
    /// returning. The epoch before tells which to expect.
    fn layer_after(&self, previous_items: u64) -> Option<LayerHeader<BlockProbe>> {
        /// Of the generation's error rate. The rest is for its table.
        const SHARE: f64 = 0.7;
        let capacity = self.reservation.capacity;
        if capacity < LEAST_LAYER_CAPACITY {
            return None;
        }
        let steady = capacity.div_ceil(2) + capacity / 40;
        let expected = previous_items.saturating_add(previous_items / 20).clamp(steady, capacity);
        Some(sized_layer(expected, self.budget().error * SHARE))
    }

    /// Starts a generation and drops those that have aged out by then, or changes nothing. Its epoch is not before the
    /// newest.
    pub fn start(
        &mut self,
        GenerationStart { epoch, layer }: &GenerationStart,
        rule: MemoryRule,
    ) -> Result<(), OutOfMemory> {
        let generations = &mut *self.generations;
        let steps = (epoch.0 - generations.newest.0).min(GENERATIONS as u64) as usize;
        let bytes_of = |sets: &[Set]| sets.iter().map(Set::heap_bytes).sum::<usize>() as u64;
        let (kept, dropped) = generations.sets.split_at(GENERATIONS - steps);
        let bytes = layer.map_or(0, |layer| layer.bytes);
        let total = bytes.saturating_add(bytes_of(kept));
        let extra = bytes.saturating_sub(bytes_of(dropped));
        check_memory(Demand { total, extra }, rule)?;
        let set = Set::allocate(layer.as_slice(), PrefixTable::default())?;
        for _ in 0..steps {
            generations.sets.rotate_right(1);
            let (layers, table) = mem::take(&mut generations.sets[0]).into_parts();
            layers.into_iter().for_each(discard_replaced);
            discard(table);
            generations.renewed = [0, generations.renewed[0]];
        }
        generations.newest = *epoch;
        generations.sets[0] = set;
        Ok(())
    }

    /// The most distinct items in two generations in a row, which span one window.
    #[inline]
    pub fn most_in_a_window(&self) -> u64 {
        let Generations { sets, renewed, .. } = &*self.generations;
        let [newest, middle, oldest] = sets.each_ref().map(Set::items);
        let in_newer_pair = newest.saturating_add(middle.saturating_sub(renewed[0]));
        let in_older_pair = middle.saturating_add(oldest.saturating_sub(renewed[1]));
        // The oldest may have lost items to the newest, which its pair lacks.
        in_newer_pair.max(in_older_pair).max(oldest)
    }

    /// When the oldest generation that holds any memory ages out.
    #[inline]
    pub fn forgets_at(&self) -> Option<Millis> {
        let age = self.generations.sets.iter().rposition(|set| !set.is_unused())?;
        let end = self.generations.newest.0.saturating_add((GENERATIONS - age) as u64);
        Some(Millis(end.saturating_mul(self.half_window().0)))
    }

    pub fn forget(&mut self, now: Millis) {
        let live = self.live(now).len();
        self.generations.sets[live..].iter_mut().map(mem::take).for_each(discard);
        self.generations.renewed[live.saturating_sub(1)..].fill(0);
    }

    #[inline]
    pub fn find(&self, hashes: &[Hash], selected: ItemMask, now: Millis) -> ItemMask {
        self.live(now).iter().fold(0, |found, set| found | set.find(hashes, selected & !found))
    }

    /// Adds to the newest generation.
    pub fn add(&mut self, hashes: &[Hash], selected: ItemMask, rule: MemoryRule) -> Progress {
        let budget = self.budget();
        let Generations { sets: [newest, older @ ..], renewed, .. } = &mut *self.generations;
        let older_bytes = || older.iter().map(Set::heap_bytes).sum::<usize>() as u64;
        let with_older = |demand: Demand| rule(Demand { total: demand.total + older_bytes(), ..demand });
        let mut progress = newest.add(hashes, selected, budget, &with_older);
        // An item that an older generation holds was renewed, and no longer counts there.
        for (set, renewed) in older.iter().zip(renewed) {
            let found = set.find(hashes, progress.new);
            *renewed = renewed.saturating_add(found.count_ones().into());
            progress.new &= !found;
        }
        progress
    }
}

impl Footprint for Generations {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.sets.iter().map(Set::heap_bytes).sum()
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.sets.iter_mut().for_each(|set| set.relocate(relocator));
    }
}
