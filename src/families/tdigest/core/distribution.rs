//! The values that a list of centroids stands for.
//!
//! A centroid is a *point*, with all its weight at its mean, if it is one value, has the same mean as a
//! neighbour, or is at an end. Any other spreads half its weight evenly towards each neighbour. So the
//! answers are exact while every value is its own centroid.

use super::compress::Centroid;
use smallvec::SmallVec;

/// A centroid, with the weight of all those before it.
#[derive(Clone, Copy)]
struct Placed {
    mean: f64,
    weight: f64,
    before: f64,
}

pub struct Distribution {
    centroids: SmallVec<[Placed; 128]>,
    weight_so_far: f64,
    total: f64,
    min: f64,
    max: f64,
}

/// The value at `share` of the way from `low` to `high`.
fn between(low: f64, high: f64, share: f64) -> f64 {
    (low * (1.0 - share) + high * share).clamp(low, high)
}

impl Distribution {
    #[inline]
    pub(super) fn empty(total: f64, min: f64, max: f64) -> Self {
        Self { centroids: SmallVec::new(), weight_so_far: 0.0, total, min, max }
    }

    #[inline]
    pub(super) fn push(&mut self, Centroid { mean, weight }: Centroid) {
        self.centroids.push(Placed { mean, weight, before: self.weight_so_far });
        self.weight_so_far += weight;
    }

    /// How many values there are. Nothing else may be asked of a distribution with none.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// The weight below a centroid's mean, and that up to and including it.
    fn ranks_at(&self, index: usize) -> (f64, f64) {
        let Placed { mean, weight, before } = self.centroids[index];
        let spreads_to = |neighbour: usize| self.centroids.get(neighbour).is_some_and(|neighbour| neighbour.mean != mean);
        if weight > 1.0 && spreads_to(index.wrapping_sub(1)) && spreads_to(index + 1) {
            (before + weight / 2.0, before + weight / 2.0)
        } else {
            (before, before + weight)
        }
    }

    /// The value with `rank` of the weight below it.
    pub fn value_at(&self, rank: f64) -> f64 {
        if rank < 1.0 || rank >= self.total - 1.0 {
            return if rank < 1.0 { self.min } else { self.max };
        }
        let index = self.centroids.partition_point(|centroid| centroid.before <= rank) - 1;
        let (below, through) = self.ranks_at(index);
        let low = match rank {
            _ if rank < below => index - 1,
            _ if rank >= through && index + 1 < self.centroids.len() => index,
            _ => return self.centroids[index].mean,
        };
        let (start, end) = (self.ranks_at(low).1, self.ranks_at(low + 1).0);
        let share = if start < end { (rank - start) / (end - start) } else { 0.0 };
        between(self.centroids[low].mean, self.centroids[low + 1].mean, share)
    }

    /// The weight below `value`, and half of that equal to it.
    pub fn rank_of(&self, value: f64) -> f64 {
        let first = self.centroids.partition_point(|centroid| centroid.mean < value);
        let end = self.centroids.partition_point(|centroid| centroid.mean <= value);
        if first < end {
            return (self.ranks_at(first).0 + self.ranks_at(end - 1).1) / 2.0;
        }
        if first == 0 || first == self.centroids.len() {
            return if first == 0 { 0.0 } else { self.total };
        }
        let (low, high) = (self.centroids[first - 1].mean / 2.0, self.centroids[first].mean / 2.0);
        let (start, end) = (self.ranks_at(first - 1).1, self.ranks_at(first).0);
        if low < high { start + (end - start) * ((value / 2.0 - low) / (high - low)) } else { start }
    }

    pub fn is_below_all(&self, value: f64) -> bool {
        value < self.min
    }

    pub fn is_above_all(&self, value: f64) -> bool {
        value > self.max
    }

    /// The mean of the values between two quantiles, the lower first.
    pub fn trimmed_mean(&self, low: f64, high: f64) -> f64 {
        let start = (self.total * low).floor().min(self.total - 1.0);
        let end = (self.total * high).ceil().max(start + 1.0);
        let within = |centroid: &Placed| ((centroid.before + centroid.weight).min(end) - centroid.before.max(start)).max(0.0);
        let weight = (end - start).max(1.0);
        let sum = |scale: f64| self.centroids.iter().map(|centroid| centroid.mean * (within(centroid) * scale)).sum::<f64>();
        // Dividing last rounds less, and dividing first cannot overflow.
        Some(sum(1.0) / weight).filter(|mean| mean.is_finite()).unwrap_or_else(|| sum(1.0 / weight)).clamp(self.min, self.max)
    }
}
