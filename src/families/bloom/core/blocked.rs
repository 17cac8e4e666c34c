//! The default layout: blocked layers that share one error budget however many there are.

use super::block::BlockProbe;
use super::layout::{Growth, Layer, LayerHeader, Layout, Refusal, expanded};
use super::{MAX_ERROR, MAX_EXPANSION, MIN_ERROR, sizing};
use crate::codec::{DecodeError, require};
use serde::{Deserialize, Serialize};

/// From this capacity on, the user has probably sized the filter for its job.
const DELIBERATE_CAPACITY: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Blocked {
    /// Seven digits are plenty, and they keep a small filter in a smaller size class.
    pub error: f32,
    pub growth: Growth,
}

/// A series that sums to 1 and falls slowly. Halving at each layer would cost each later one 1.44
/// more bits an item, and the later layers are the large ones.
pub fn series(index: usize) -> f64 {
    let n = index as f64 + 10.0;
    10.0 / (n * (n + 1.0))
}

impl Blocked {
    pub fn first_layer(&self, capacity: u64) -> LayerHeader<Self> {
        LayerHeader::empty(capacity, sizing::geometry(capacity, self.share(capacity, 0)), ())
    }

    /// The rate as the client wrote it: 0.01, where a plain conversion gives 0.009999999776.
    pub fn requested_error(&self) -> f64 {
        self.error.to_string().parse().unwrap_or(self.error.into())
    }

    fn share(&self, first_capacity: u64, index: usize) -> f64 {
        let first = match self.growth {
            Growth::Fixed => return self.error.into(),
            Growth::Factor(_) if first_capacity >= DELIBERATE_CAPACITY => 0.8,
            Growth::Factor(_) => 0.5,
        };
        f64::from(self.error) * index.checked_sub(1).map_or(first, |later| (1.0 - first) * series(later))
    }
}

impl Layout for Blocked {
    type Probe = BlockProbe;
    type Stamp = ();

    fn validate(&self) -> Result<(), DecodeError> {
        require((MIN_ERROR as f32..=MAX_ERROR as f32).contains(&self.error), "error rate")?;
        require(matches!(self.growth, Growth::Fixed | Growth::Factor(1..=MAX_EXPANSION)), "expansion")
    }

    fn next_layer(&self, layers: &[Layer<Self>], _epoch: u64) -> Result<LayerHeader<Self>, Refusal> {
        let capacity = expanded(layers[layers.len() - 1].capacity, self.expansion())?;
        Ok(LayerHeader::empty(capacity, sizing::geometry(capacity, self.layer_error(layers, layers.len())), ()))
    }

    fn error(&self, _layers: &[Layer<Self>]) -> f64 {
        self.requested_error()
    }

    fn layer_error(&self, layers: &[Layer<Self>], index: usize) -> f64 {
        self.share(layers[0].capacity, index)
    }

    fn expansion(&self) -> Option<u64> {
        self.growth.factor()
    }
}

#[cfg(test)]
mod tests {
    use super::super::MAX_LAYERS;
    use super::*;

    #[test]
    fn the_shares_never_sum_past_the_promise() {
        let layout = Blocked { error: 0.01, growth: Growth::Factor(1) };
        for capacity in [1, DELIBERATE_CAPACITY] {
            let sum: f64 = (0..MAX_LAYERS).map(|index| layout.share(capacity, index)).sum();
            assert!((0.0099..=0.01).contains(&sum));
        }
    }
}
