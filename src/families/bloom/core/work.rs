//! The limit on what one call may cost. A filter of many layers or hashes takes fewer items a call.

use super::chain::Chain;
use super::layout::{Layer, LayerHeader, Layout, MAX_LAYERS, Probe, Refusal};
use crate::memory::Buffer;

/// In rough nanoseconds. It admits ten million items on a new default filter, which grows to hold them.
const MAX_WORK: u64 = 2_000_000_000;
/// So few items are quick on any filter, and summing its layers would slow a single add.
const ALWAYS_ALLOWED: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    LookUp,
    Add,
}

/// The most that one item can cost in a layer.
fn work<L: Layout>(layer: &LayerHeader<L>) -> u64 {
    const FITS_CACHE: u64 = 2 << 20;
    const PAGE_TABLES_FIT_CACHE: u64 = 1 << 30;
    let each_step = match layer.bytes {
        ..FITS_CACHE => 3,
        FITS_CACHE..PAGE_TABLES_FIT_CACHE => 12,
        PAGE_TABLES_FIT_CACHE.. => 48,
    };
    u64::from(layer.probe.steps()) * each_step
}

impl<L: Layout> Chain<L> {
    /// Refuses a call that would hold the server for too long. An add is judged with the layers
    /// that it would append if every item were new, so that it is never stopped part way.
    #[inline]
    pub fn check_work(&self, operation: Operation, items: usize) -> Result<(), Refusal> {
        if items <= ALWAYS_ALLOWED {
            return Ok(());
        }
        match self.most_items(operation, items as u64) {
            most if most < items as u64 => Err(Refusal::TooMuchWork(most)),
            _ => Ok(()),
        }
    }

    /// The most items that a call may have, or any number from `wanted` up.
    fn most_items(&self, operation: Operation, wanted: u64) -> u64 {
        let mut total_work: u64 = self.layers.iter().map(|layer| work(&layer.header())).sum();
        let last = &self.layers[self.layers.len() - 1];
        let mut room = if operation == Operation::Add { last.capacity.saturating_sub(last.items) } else { u64::MAX };
        let mut planned: Vec<Layer<L>> = Vec::new();
        let mut most = 0;
        while room < wanted.min(MAX_WORK / total_work) {
            most = room;
            let without_bits = |header: LayerHeader<L>| header.with_bits(Buffer::Whole(Box::default()));
            if planned.is_empty() {
                planned.extend(self.layers.iter().map(Layer::header).map(without_bits));
            }
            // Where the filter can grow no further, the add stops by itself.
            let Some(next) =
                self.layout.next_layer(&planned, self.newest_epoch()).ok().filter(|_| planned.len() < MAX_LAYERS)
            else {
                break;
            };
            (total_work, room) = (total_work + work(&next), room.saturating_add(next.capacity));
            planned.push(without_bits(next));
        }
        most.max(MAX_WORK / total_work)
    }
}
