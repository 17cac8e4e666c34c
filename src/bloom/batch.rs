//! The one loop behind every add and look-up, from a single item to ten million.

use super::chain::Chain;
use super::layout::{Hash, Layer, LayerHeader, Layout, Probe, Refusal, Stamp, newest_generation};
use crate::memory::MemoryRule;

/// How many items are hashed, and their memory fetched, ahead of the one being probed.
const LOOKAHEAD: usize = 16;

/// The most that one call may cost, in [`Probe::work`]. It admits ten million items on a default
/// filter that has grown to hold them.
const MAX_WORK: u64 = 1_500_000_000;

/// What holds a client's call back. Commands from a primary or an AOF are exempt.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// The number of items in the call.
    pub items: usize,
    pub memory: MemoryRule<'a>,
    pub is_exempt: &'a dyn Fn() -> bool,
}

/// What an add did. `G` describes a layer that it appended.
pub struct Added<G> {
    /// How many items were dealt with, new or not.
    pub applied: usize,
    /// Whether any bit was set.
    pub changed: bool,
    pub grown: Vec<G>,
    /// Why the rest were not.
    pub stopped: Option<Refusal>,
}

/// Yields each item's place and hash, while running [`LOOKAHEAD`] items ahead.
struct Pipeline<I> {
    items: std::iter::Fuse<I>,
    ring: [(usize, Hash); LOOKAHEAD],
    hashed: usize,
    taken: usize,
}

impl<'a, I: Iterator<Item = (usize, &'a [u8])>> Pipeline<I> {
    #[inline(always)]
    fn new(items: I) -> Self {
        Self { items: items.fuse(), ring: Default::default(), hashed: 0, taken: 0 }
    }

    #[inline(always)]
    fn next<L: Layout>(&mut self, layers: &[Layer<L>]) -> Option<(usize, Hash)> {
        while self.hashed < self.taken + LOOKAHEAD
            && let Some((place, item)) = self.items.next()
        {
            let hash = L::Probe::hash(item);
            layers.iter().for_each(|layer| layer.probe.prefetch(&layer.bits, hash));
            self.ring[self.hashed % LOOKAHEAD] = (place, hash);
            self.hashed += 1;
        }
        (self.taken < self.hashed).then(|| {
            self.taken += 1;
            self.ring[(self.taken - 1) % LOOKAHEAD]
        })
    }
}

#[inline(always)]
fn any_contains<L: Layout>(layers: &[Layer<L>], hash: Hash) -> bool {
    layers.iter().rev().any(|layer| layer.contains(hash))
}

/// Notes that the newest of `layers` to hold the item is no longer its home.
#[inline(always)]
fn renew<L: Layout>(layers: &mut [Layer<L>], hash: Hash) -> bool {
    let found = layers.iter_mut().rev().find(|layer| layer.contains(hash));
    found.map(|layer| layer.stamp.set_renewed(layer.stamp.renewed().saturating_add(1))).is_some()
}

impl<L: Layout> Chain<L> {
    #[inline]
    pub fn check_work(&self, limits: Limits) -> Result<(), Refusal> {
        // So few items are quick on any filter, and summing its layers would slow a single add.
        if limits.items <= 128 {
            return Ok(());
        }
        let most = MAX_WORK / self.layers.iter().map(|layer| layer.probe.work()).sum::<u64>();
        if limits.items as u64 > most && !(limits.is_exempt)() {
            return Err(Refusal::TooMuchWork(most));
        }
        Ok(())
    }

    /// Reports each item's place, and whether the filter holds it.
    #[inline]
    pub fn look_up<'a>(
        &self,
        items: impl Iterator<Item = (usize, &'a [u8])>,
        clock: impl FnOnce() -> u64,
        mut report: impl FnMut(usize, bool),
    ) {
        let layers = self.live_layers(clock);
        let mut pipeline = Pipeline::new(items);
        while let Some((place, hash)) = pipeline.next(layers) {
            report(place, any_contains(layers, hash));
        }
    }

    /// Adds items in order and reports whether each was new. A clock that reads earlier than the
    /// newest generation adds to that generation.
    #[inline]
    pub fn add<'a>(
        &mut self,
        items: impl Iterator<Item = (usize, &'a [u8])>,
        clock: impl FnOnce() -> u64,
        limits: Limits,
        report: impl FnMut(bool),
    ) -> Added<LayerHeader<L>> {
        let mut added = Added { applied: 0, changed: false, grown: Vec::new(), stopped: None };
        let epoch = self.layout.epoch(clock);
        added.stopped = self.add_until_refused(items, epoch, limits, report, &mut added).err();
        added
    }

    #[inline(always)]
    fn add_until_refused<'a>(
        &mut self,
        items: impl Iterator<Item = (usize, &'a [u8])>,
        epoch: u64,
        limits: Limits,
        mut report: impl FnMut(bool),
        added: &mut Added<LayerHeader<L>>,
    ) -> Result<(), Refusal> {
        if epoch > self.newest_epoch() {
            self.append_layer(epoch, limits, added)?;
        }
        let current = newest_generation(&self.layers);
        let mut target = self.first_open_layer(current);
        let mut pipeline = Pipeline::new(items);
        while let Some((_, hash)) = pipeline.next(&self.layers) {
            let mut is_new = false;
            if !any_contains(&self.layers[current..target], hash) {
                if target == self.layers.len() {
                    self.append_layer(epoch, limits, added)?;
                }
                let layer = &mut self.layers[target];
                if layer.probe.insert(&mut layer.bits, hash) {
                    layer.items += 1;
                    target += usize::from(layer.is_full());
                    added.changed = true;
                    is_new = !renew(&mut self.layers[..current], hash);
                }
            }
            added.applied += 1;
            report(is_new);
        }
        Ok(())
    }

    /// The layer that takes the next item. It need not be the last: a replica is sent the layers
    /// that a batch appended before it is sent the batch.
    #[inline]
    fn first_open_layer(&self, from: usize) -> usize {
        let last_used = self.layers[from..].iter().rposition(|layer| layer.items > 0);
        last_used.map_or(from, |used| from + used + usize::from(self.layers[from + used].is_full()))
    }

    #[cold]
    fn append_layer(&mut self, epoch: u64, limits: Limits, added: &mut Added<LayerHeader<L>>) -> Result<(), Refusal> {
        self.check_work(limits)?;
        let header = self.layout.next_layer(&self.layers, epoch)?;
        self.grow(&header, limits.memory)?;
        added.grown.push(header);
        Ok(())
    }
}
