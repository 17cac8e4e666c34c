//! The layout that forgets.
//!
//! Time is cut into epochs of half a window. Adds go to the generation of layers that belongs to
//! the current epoch, and a generation lives for three epochs: so an item stays for at least one
//! window and at most one and a half. Each generation has a third of the error budget.

use super::block::BlockProbe;
use super::blocked::{Blocked, series};
use super::layout::{Layer, LayerHeader, Layout, Refusal, Stamp, expanded, newest_generation};
use super::{MAX_CAPACITY, sizing};
use crate::codec::{DecodeError, require};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Windowed {
    pub base: Blocked,
    /// The items expected in one window.
    pub capacity: u64,
    pub seconds: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    epoch: u64,
    renewed: u64,
}

impl Stamp for Generation {
    fn epoch(&self) -> u64 {
        self.epoch
    }

    fn renewed(&self) -> u64 {
        self.renewed
    }

    fn set_renewed(&mut self, count: u64) {
        self.renewed = count;
    }
}

impl Windowed {
    /// The first layer of a generation. Steady traffic brings half the capacity in an epoch, and
    /// all of it where every item keeps returning; the epoch before tells which to expect.
    pub fn first_layer(&self, epoch: u64, previous_items: u64) -> LayerHeader<Self> {
        let steady = self.capacity.div_ceil(2) + self.capacity / 40;
        let expected = previous_items.saturating_add(previous_items / 20);
        self.layer(expected.clamp(steady, self.capacity), 0, epoch)
    }

    fn layer(&self, capacity: u64, position: usize, epoch: u64) -> LayerHeader<Self> {
        let stamp = Generation { epoch, renewed: 0 };
        LayerHeader::empty(capacity, sizing::geometry(capacity, self.share(position)), stamp)
    }

    /// The error rate of the layer at `position` in its generation.
    fn share(&self, position: usize) -> f64 {
        let part = match position {
            0 => 0.7,
            1 => 0.2,
            later => 0.1 * series(later - 2),
        };
        f64::from(self.base.error) * part / Self::GENERATIONS as f64
    }
}

impl Layout for Windowed {
    type Probe = BlockProbe;
    type Stamp = Generation;
    const GENERATIONS: u64 = 3;

    fn validate(&self) -> Result<(), DecodeError> {
        require((1..=MAX_CAPACITY).contains(&self.capacity), "capacity")?;
        require(self.seconds > 0, "window")?;
        self.base.validate()
    }

    fn next_layer(&self, layers: &[Layer<Self>], epoch: u64) -> Result<LayerHeader<Self>, Refusal> {
        let generation = &layers[newest_generation(layers)..];
        let last = &layers[layers.len() - 1];
        let sum = |field: fn(&Layer<Self>) -> u64| generation.iter().map(field).fold(0, u64::saturating_add);
        match epoch.saturating_sub(last.stamp.epoch) {
            0 => {}
            1 => return Ok(self.first_layer(epoch, sum(|layer| layer.items))),
            _ => return Ok(self.first_layer(epoch, 0)),
        }
        let capacity = match self.capacity.saturating_sub(sum(|layer| layer.capacity)) {
            0 => expanded(last.capacity.max(self.capacity), self.expansion())?,
            rest => rest,
        };
        Ok(self.layer(capacity, generation.len(), last.stamp.epoch))
    }

    fn error(&self, _layers: &[Layer<Self>]) -> f64 {
        self.base.requested_error()
    }

    fn layer_error(&self, layers: &[Layer<Self>], index: usize) -> f64 {
        self.share(index - newest_generation(&layers[..=index]))
    }

    fn expansion(&self) -> Option<u64> {
        self.base.expansion()
    }

    fn epoch(&self, clock: impl FnOnce() -> u64) -> u64 {
        clock() / (u64::from(self.seconds) * 500)
    }
}
