//! The one loop behind every add and look-up, from a single item to ten million.

use super::chain::Chain;
use super::group::{Group, Members};
use super::layout::{LayerHeader, Layout, Refusal, Stamp, newest_generation};
use crate::memory::MemoryRule;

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
        rule: MemoryRule,
        mut report: impl FnMut(bool),
    ) -> Added<LayerHeader<L>> {
        let mut added = Added { applied: 0, changed: false, grown: Vec::new(), stopped: None };
        let epoch = self.layout.epoch(clock);
        if epoch > self.newest_epoch() {
            self.append_layer(epoch, rule, &mut added);
        }
        let mut group = Group::default();
        while added.stopped.is_none()
            && let members @ 1.. = group.refill::<L::Probe>(&mut items)
        {
            let (new, refused) = self.add_group(&group, members, rule, &mut added);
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
        rule: MemoryRule,
        added: &mut Added<LayerHeader<L>>,
    ) -> (Members, Members) {
        let current = newest_generation(&self.layers);
        let mut target = self.first_open_layer(current);
        let mut pending = members & !group.find_in_any(&self.layers[current..target], members);
        let mut new = 0;
        while pending != 0 && (target < self.layers.len() || self.append_layer(self.newest_epoch(), rule, added)) {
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
    fn append_layer(&mut self, epoch: u64, rule: MemoryRule, added: &mut Added<LayerHeader<L>>) -> bool {
        let header = self.layout.next_layer(&self.layers, epoch);
        match header.and_then(|header| self.grow(&header, rule).map(|()| header)) {
            Ok(header) => added.grown.push(header),
            Err(refusal) => added.stopped = Some(refusal),
        }
        added.stopped.is_none()
    }
}
