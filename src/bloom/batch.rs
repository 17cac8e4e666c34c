//! The one loop behind every add and look-up, from a single item to ten million.

use super::chain::Chain;
use super::group::{Group, Members};
use super::layout::{LayerHeader, Layout, Probe, Refusal, Stamp, newest_generation};
use crate::memory::MemoryRule;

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
        mut items: impl Iterator<Item = (usize, &'a [u8])>,
        clock: impl FnOnce() -> u64,
        mut report: impl FnMut(usize, bool),
    ) {
        let layers = self.live_layers(clock);
        let mut group = Group::default();
        while let members @ 1.. = group.refill::<L::Probe>(&mut items) {
            let found = group.find_in_any(layers, members);
            for (index, &place) in group.places.iter().enumerate() {
                report(place, found >> index & 1 != 0);
            }
        }
    }

    /// Adds items in order and reports whether each was new. A clock that reads earlier than the
    /// newest generation adds to that generation.
    #[inline]
    pub fn add<'a>(
        &mut self,
        mut items: impl Iterator<Item = (usize, &'a [u8])>,
        clock: impl FnOnce() -> u64,
        limits: Limits,
        mut report: impl FnMut(bool),
    ) -> Added<LayerHeader<L>> {
        let mut added = Added { applied: 0, changed: false, grown: Vec::new(), stopped: None };
        let epoch = self.layout.epoch(clock);
        if epoch > self.newest_epoch() {
            self.append_layer(epoch, limits, &mut added);
        }
        let mut group = Group::default();
        while added.stopped.is_none()
            && let members @ 1.. = group.refill::<L::Probe>(&mut items)
        {
            let (new, refused) = self.add_group(&group, members, limits, &mut added);
            let applied = group.places.len().min(refused.trailing_zeros() as usize);
            added.applied += applied;
            for index in 0..applied {
                report(new >> index & 1 != 0);
            }
        }
        added
    }

    /// Returns the members that were new, and those for which there was no room.
    fn add_group(
        &mut self,
        group: &Group,
        members: Members,
        limits: Limits,
        added: &mut Added<LayerHeader<L>>,
    ) -> (Members, Members) {
        let current = newest_generation(&self.layers);
        let mut target = self.first_open_layer(current);
        let mut pending = members & !group.find_in_any(&self.layers[current..target], members);
        let mut new = 0;
        while pending != 0 && (target < self.layers.len() || self.append_layer(self.newest_epoch(), limits, added)) {
            let layer = &mut self.layers[target];
            new |= group.insert(layer, &mut pending);
            if pending != 0 {
                pending &= !group.find(layer, pending);
                target += 1;
            }
        }
        added.changed |= new != 0;
        // An item that an older generation holds was renewed, and no longer counts there.
        for layer in self.layers[..current].iter_mut().rev() {
            let renewed = group.find(layer, new);
            layer.stamp.set_renewed(layer.stamp.renewed().saturating_add(renewed.count_ones().into()));
            new &= !renewed;
        }
        (new, pending)
    }

    /// The layer that takes the next item. It need not be the last: a replica is sent the layers
    /// that a batch appended before it is sent the batch.
    #[inline]
    fn first_open_layer(&self, from: usize) -> usize {
        let last_used = self.layers[from..].iter().rposition(|layer| layer.items > 0);
        last_used.map_or(from, |used| from + used + usize::from(self.layers[from + used].is_full()))
    }

    /// Notes the layer in `added`, or else why there is none. Returns whether there is.
    #[cold]
    fn append_layer(&mut self, epoch: u64, limits: Limits, added: &mut Added<LayerHeader<L>>) -> bool {
        let header = self.check_work(limits).and_then(|()| self.layout.next_layer(&self.layers, epoch));
        match header.and_then(|header| self.grow(&header, limits.memory).map(|()| header)) {
            Ok(header) => added.grown.push(header),
            Err(refusal) => added.stopped = Some(refusal),
        }
        added.stopped.is_none()
    }
}
