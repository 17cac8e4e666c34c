//! The values that a list of centroids stands for.
//!
//! A centroid of one value is that value. The *anchors* are the heavier ones and the two ends. An anchor
//! spreads half its weight evenly towards the anchor on each side, over any single values between them.
//! But one that is at an end, or has the same mean as a neighbour, has all its weight at its mean. So
//! the answers are exact while every value is its own centroid, or a tie.

use super::centroid::{Centroid, total};
use std::ops::Range;

/// An anchor is mostly within this many centroids, where looking at each beats a search.
const NEAR: usize = 8;

pub struct Distribution<'a> {
    centroids: &'a [Centroid],
    total: f64,
    min: f64,
    max: f64,
}

/// How far `value` is along the way from `low` to `high`, from 0 to 1. Halves cannot overflow.
fn share_of(value: f64, low: f64, high: f64) -> f64 {
    let (low, high) = (low / 2.0, high / 2.0);
    if low < high { (value / 2.0 - low) / (high - low) } else { 0.0 }
}

/// The first index of `range` that passes, or else its end. All that pass come after all that do not.
#[inline]
fn first_that(range: Range<usize>, passes: impl Fn(usize) -> bool) -> usize {
    let (mut first, mut len) = (range.start, range.len());
    while len > 0 {
        let half = len.div_ceil(2);
        first = std::hint::select_unpredictable(passes(first + half - 1), first, first + half);
        len -= half;
    }
    first
}

impl<'a> Distribution<'a> {
    #[inline]
    pub(super) fn new(centroids: &'a [Centroid], min: f64, max: f64) -> Self {
        Self { centroids, total: total(centroids), min, max }
    }

    /// How many values there are. Nothing else may be asked of a distribution with none.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// The weight of all before a centroid.
    fn start(&self, index: usize) -> f64 {
        total(&self.centroids[..index])
    }

    fn is_anchor(&self, index: usize) -> bool {
        index == 0 || index == self.centroids.len() - 1 || self.centroids[index].end - self.start(index) > 1.0
    }

    /// This rises at each heavier centroid, and is level over single values. So anchors can be searched for.
    fn surplus(&self, index: usize) -> f64 {
        self.centroids[index].end - index as i64 as f64
    }

    /// The last anchor up to `index`.
    fn anchor_up_to(&self, index: usize) -> usize {
        let search = || first_that(0..index, |other| self.surplus(other) >= self.surplus(index));
        (0..=index).rev().take(NEAR).find(|&near| self.is_anchor(near)).unwrap_or_else(search)
    }

    /// The first anchor from `index` on.
    fn anchor_from(&self, index: usize) -> usize {
        let search = || first_that(index..self.centroids.len() - 1, |other| self.surplus(other) > self.surplus(index));
        (index..).take(NEAR).find(|&near| self.is_anchor(near)).unwrap_or_else(search)
    }

    /// The weight that an anchor spreads to each side.
    fn spread(&self, anchor: usize) -> f64 {
        let Centroid { mean, end } = self.centroids[anchor];
        let is_apart = |neighbour: usize| self.centroids.get(neighbour).is_some_and(|neighbour| neighbour.mean != mean);
        if is_apart(anchor.wrapping_sub(1)) && is_apart(anchor + 1) { (end - self.start(anchor)) / 2.0 } else { 0.0 }
    }

    /// The weight below a centroid's mean, and that up to and including it. It is one of two anchors
    /// that have none between them, or lies between them.
    #[inline(always)]
    fn ranks_at(&self, index: usize, (low, high): (usize, usize)) -> (f64, f64) {
        let (Centroid { mean, end }, start) = (self.centroids[index], self.start(index));
        if index == low || index == high {
            let spread = self.spread(index);
            return (start + spread, end - spread);
        }
        let share = share_of(mean, self.centroids[low].mean, self.centroids[high].mean);
        let below = start - self.spread(low) + (self.spread(low) + self.spread(high)) * share;
        (below, below + 1.0)
    }

    /// The value with `rank` of the weight below it.
    pub fn value_at(&self, rank: f64) -> f64 {
        if rank < 1.0 || rank >= self.total - 1.0 {
            return if rank < 1.0 { self.min } else { self.max };
        }
        let holder = self.centroids.partition_point(|centroid| centroid.end <= rank);
        let is_in_lower_half = self.is_anchor(holder) && self.ranks_at(holder, (holder, holder)).0 > rank;
        let near = holder - usize::from(is_in_lower_half);
        if near == self.centroids.len() - 1 {
            return self.centroids[near].mean;
        }
        let anchors = (self.anchor_up_to(near), self.anchor_from(near + 1));
        let next = first_that(anchors.0 + 1..anchors.1, |index| self.ranks_at(index, anchors).0 > rank);
        let (low, start) = (self.centroids[next - 1].mean, self.ranks_at(next - 1, anchors).1);
        if rank < start {
            return low;
        }
        let (high, share) = (self.centroids[next].mean, share_of(rank, start, self.ranks_at(next, anchors).0));
        (low * (1.0 - share) + high * share).clamp(low, high)
    }

    /// The weight below `value`, and half of that equal to it.
    pub fn rank_of(&self, value: f64) -> f64 {
        let first = self.centroids.partition_point(|centroid| centroid.mean < value);
        if self.centroids.get(first).is_some_and(|centroid| centroid.mean == value) {
            let last = self.centroids.partition_point(|centroid| centroid.mean <= value) - 1;
            let ranks_at = |index| self.ranks_at(index, (self.anchor_up_to(index), self.anchor_from(index)));
            return (ranks_at(first).0 + ranks_at(last).1) / 2.0;
        }
        if first == 0 || first == self.centroids.len() {
            return if first == 0 { 0.0 } else { self.total };
        }
        let anchors = (self.anchor_up_to(first - 1), self.anchor_from(first));
        let (start, end) = (self.ranks_at(first - 1, anchors).1, self.ranks_at(first, anchors).0);
        start + (end - start) * share_of(value, self.centroids[first - 1].mean, self.centroids[first].mean)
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
        let first = self.centroids.partition_point(|centroid| centroid.end <= start);
        let last = self.centroids.partition_point(|centroid| centroid.end < end);
        let sum = |scale: f64| {
            let (mut sum, mut counted) = (-0.0, start);
            for centroid in &self.centroids[first..last] {
                (sum, counted) = (sum + centroid.mean * ((centroid.end - counted) * scale), centroid.end);
            }
            sum + self.centroids[last].mean * ((end - counted) * scale)
        };
        // Dividing last rounds less, and dividing first cannot overflow.
        Some(sum(1.0) / (end - start))
            .filter(|mean| mean.is_finite())
            .unwrap_or_else(|| sum(1.0 / (end - start)))
            .clamp(self.min, self.max)
    }
}
