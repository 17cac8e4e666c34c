//! The values that a list of centroids stands for.
//!
//! 1. A centroid of one value is that value.
//! 2. The *anchors* are the heavier ones and the two ends. An anchor *spreads* half its weight evenly towards the
//!    anchor on each side, over any single values between them.
//! 3. But one that is at an end, or has the same mean as a neighbour, has all its weight at its mean. So the answers
//!    are exact while every value is its own centroid, or a tie.
//! 4. No weight is spread across a *gap*: two neighbours that are far apart, and spread none themselves.

use super::centroid::{Centroid, total};
use super::ratio::Ratio;
use super::search::first_that;
use std::cell::Ref;
use std::ops::Range;

/// An anchor is mostly within this many centroids, where looking at each beats a search.
const NEAR: usize = 8;

pub struct Distribution<'a> {
    centroids: Ref<'a, [Centroid]>,
    total: f64,
    min: f64,
    max: f64,
}

/// Two anchors that have none between them.
struct Stretch {
    low: usize,
    high: usize,
    /// What the low one spreads upwards.
    rising: Spread,
    /// What the high one spreads downwards.
    falling: Spread,
}

/// A weight that lies evenly between two values.
struct Spread {
    weight: f64,
    from: f64,
    to: f64,
}

/// The ranks that a centroid's mean takes up.
struct Ranks {
    /// The weight below the mean.
    start: f64,
    /// The weight up to and including it.
    end: f64,
}

impl Spread {
    fn weight_below(&self, value: f64) -> f64 {
        self.weight * share_of(value, self.from, self.to)
    }
}

/// How far `value` is along the way from `low` to `high`, from 0 to 1.
fn share_of(value: f64, low: f64, high: f64) -> f64 {
    // Differences of halves cannot overflow.
    let covered = value / 2.0 - low / 2.0;
    let whole = high / 2.0 - low / 2.0;
    if whole > 0.0 { (covered / whole).clamp(0.0, 1.0) } else { f64::from(value > low) }
}

impl<'a> Distribution<'a> {
    #[inline]
    pub(super) fn new(centroids: Ref<'a, [Centroid]>, min: f64, max: f64) -> Self {
        Self { total: total(&centroids), centroids, min, max }
    }

    /// How many values there are. Nothing else may be asked of a distribution with none.
    pub fn total(&self) -> f64 {
        self.total
    }

    fn mean(&self, index: usize) -> f64 {
        self.centroids[index].mean
    }

    fn last(&self) -> usize {
        self.centroids.len() - 1
    }

    fn weight_before(&self, index: usize) -> f64 {
        total(&self.centroids[..index])
    }

    fn weight(&self, index: usize) -> f64 {
        self.centroids[index].end - self.weight_before(index)
    }

    fn is_anchor(&self, index: usize) -> bool {
        index == 0 || index == self.last() || self.weight(index) > 1.0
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
        let search = || first_that(index..self.last(), |other| self.surplus(other) > self.surplus(index));
        (index..).take(NEAR).find(|&near| self.is_anchor(near)).unwrap_or_else(search)
    }

    /// The weight that a centroid spreads to each side.
    fn spread_weight(&self, index: usize) -> f64 {
        if index == 0 || index == self.last() || self.weight(index) == 1.0 {
            return 0.0;
        }
        let is_tie = self.mean(index - 1) == self.mean(index) || self.mean(index + 1) == self.mean(index);
        if is_tie { 0.0 } else { self.weight(index) / 2.0 }
    }

    fn is_gap_after(&self, index: usize) -> bool {
        Ratio::CLOSE.separates(self.mean(index), self.mean(index + 1))
            && self.spread_weight(index) == 0.0
            && self.spread_weight(index + 1) == 0.0
    }

    /// The stretch that holds the centroid `index` and the next.
    #[inline(always)]
    fn stretch_from(&self, index: usize) -> Stretch {
        let low = self.anchor_up_to(index);
        let high = self.anchor_from(index + 1);
        let spread_of =
            |anchor| Spread { weight: self.spread_weight(anchor), from: self.mean(low), to: self.mean(high) };
        let mut rising = spread_of(low);
        let mut falling = spread_of(high);
        let may_cross_a_gap =
            rising.weight + falling.weight > 0.0 && Ratio::CLOSE.separates(self.mean(low), self.mean(high));
        if may_cross_a_gap {
            let mut gaps = (low..high).filter(|&index| self.is_gap_after(index));
            if let Some(first_gap) = gaps.next() {
                let last_gap = gaps.next_back().unwrap_or(first_gap);
                rising.to = self.mean(first_gap);
                falling.from = self.mean(last_gap + 1);
            }
        }
        Stretch { low, high, rising, falling }
    }

    /// The ranks of an anchor, or of any centroid that nothing is spread over.
    fn own_ranks(&self, index: usize) -> Ranks {
        let spread = self.spread_weight(index);
        Ranks { start: self.weight_before(index) + spread, end: self.centroids[index].end - spread }
    }

    #[inline(always)]
    fn ranks_in(&self, stretch: &Stretch, index: usize) -> Ranks {
        if index == stretch.low || index == stretch.high {
            return self.own_ranks(index);
        }
        let mean = self.mean(index);
        let from_low_above = stretch.rising.weight - stretch.rising.weight_below(mean);
        let from_high_below = stretch.falling.weight_below(mean);
        let start = self.weight_before(index) - from_low_above + from_high_below;
        Ranks { start, end: start + 1.0 }
    }

    fn ranks(&self, index: usize) -> Ranks {
        if self.is_anchor(index) { self.own_ranks(index) } else { self.ranks_in(&self.stretch_from(index), index) }
    }

    /// The value with `rank` of the weight below it.
    pub fn value_at(&self, rank: f64) -> f64 {
        if rank < 1.0 {
            return self.min;
        }
        if rank >= self.total - 1.0 {
            return self.max;
        }
        let holder = self.centroids.partition_point(|centroid| centroid.end <= rank);
        let is_in_lower_half = self.own_ranks(holder).start > rank;
        let near = holder - usize::from(is_in_lower_half);
        if near == self.last() {
            return self.mean(near);
        }
        let stretch = self.stretch_from(near);
        let next = first_that(stretch.low + 1..stretch.high, |index| self.ranks_in(&stretch, index).start > rank);
        let low = self.mean(next - 1);
        let low_rank = self.ranks_in(&stretch, next - 1).end;
        if rank < low_rank {
            return low;
        }
        let high = self.mean(next);
        let high_rank = self.ranks_in(&stretch, next).start;
        let share = share_of(rank, low_rank, high_rank);
        (low * (1.0 - share) + high * share).clamp(low, high)
    }

    /// The weight below `value`, and half of that equal to it.
    pub fn rank_of(&self, value: f64) -> f64 {
        let next = self.centroids.partition_point(|centroid| centroid.mean < value);
        if next == self.centroids.len() {
            return self.total;
        }
        if self.mean(next) == value {
            let last_equal = self.centroids.partition_point(|centroid| centroid.mean <= value) - 1;
            return (self.ranks(next).start + self.ranks(last_equal).end) / 2.0;
        }
        if next == 0 {
            return 0.0;
        }
        let stretch = self.stretch_from(next - 1);
        let low_rank = self.ranks_in(&stretch, next - 1).end;
        let high_rank = self.ranks_in(&stretch, next).start;
        low_rank + (high_rank - low_rank) * share_of(value, self.mean(next - 1), self.mean(next))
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
        let count = end - start;
        // Dividing last rounds less, and dividing first cannot overflow.
        let mut mean = self.scaled_sum(start..end, 1.0) / count;
        if !mean.is_finite() {
            mean = self.scaled_sum(start..end, 1.0 / count);
        }
        mean.clamp(self.min, self.max)
    }

    /// The sum of the values at `ranks`, each times `scale`.
    fn scaled_sum(&self, ranks: Range<f64>, scale: f64) -> f64 {
        let first = self.centroids.partition_point(|centroid| centroid.end <= ranks.start);
        let last = self.centroids.partition_point(|centroid| centroid.end < ranks.end);
        let mut sum = -0.0;
        let mut counted = ranks.start;
        for centroid in &self.centroids[first..last] {
            sum += centroid.mean * ((centroid.end - counted) * scale);
            counted = centroid.end;
        }
        sum + self.mean(last) * ((ranks.end - counted) * scale)
    }
}
