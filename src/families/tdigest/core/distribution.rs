//! The values that a list of centroids stands for.
//!
//! A centroid of one value is that value. The *anchors* are the heavier ones and the two ends. An anchor
//! spreads half its weight evenly towards the anchor on each side, over any single values between them.
//! But one that is at an end, or has the same mean as a neighbour, has all its weight at its mean. So
//! the answers are exact while every value is its own centroid, or a tie.

use super::compress::Centroid;

pub struct Distribution<'a> {
    centroids: &'a [Centroid],
    /// For each centroid, the weight of all those before it. Integers add up faster.
    before: Vec<i64>,
    /// Their indices.
    anchors: Vec<u32>,
    total: f64,
    min: f64,
    max: f64,
}

/// How far `value` is along the way from `low` to `high`, from 0 to 1. Halves cannot overflow.
fn share_of(value: f64, low: f64, high: f64) -> f64 {
    let (low, high) = (low / 2.0, high / 2.0);
    if low < high { (value / 2.0 - low) / (high - low) } else { 0.0 }
}

/// A whole number from 1 to 2^53, from its bits. A cast would check for what a weight cannot be.
#[inline]
fn whole(weight: f64) -> i64 {
    const FRACTION_BITS: u64 = 52;
    const BIAS: u64 = 1023;
    let (digits, exponent) =
        (weight.to_bits() % (1 << FRACTION_BITS) + (1 << FRACTION_BITS), weight.to_bits() >> FRACTION_BITS);
    (digits >> (BIAS + FRACTION_BITS - exponent)) as i64
}

impl<'a> Distribution<'a> {
    #[inline]
    pub(super) fn new(centroids: &'a [Centroid], min: f64, max: f64) -> Self {
        let (len, mut found, mut total) = (centroids.len(), 0, 0);
        let (mut before, mut anchors) = (vec![0; len], vec![0; len]);
        for (index, (centroid, before)) in centroids.iter().zip(&mut before).enumerate() {
            let weight = whole(centroid.weight);
            // Each is written, and only an anchor is kept, since which are cannot be predicted.
            (*before, anchors[found]) = (total, index as u32);
            found += usize::from((weight > 1) | (index == 0) | (index == len - 1));
            total += weight;
        }
        anchors.truncate(found);
        Self { centroids, before, anchors, total: total as f64, min, max }
    }

    /// How many values there are. Nothing else may be asked of a distribution with none.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// The weight that an anchor spreads to each side.
    fn spread(&self, anchor: usize) -> f64 {
        let Centroid { mean, weight } = self.centroids[anchor];
        let is_apart = |neighbour: usize| self.centroids.get(neighbour).is_some_and(|neighbour| neighbour.mean != mean);
        if is_apart(anchor.wrapping_sub(1)) && is_apart(anchor + 1) { weight / 2.0 } else { 0.0 }
    }

    /// The weight below a centroid's mean, and that up to and including it.
    fn ranks_at(&self, index: usize) -> (f64, f64) {
        let (Centroid { mean, weight }, before) = (self.centroids[index], self.before[index] as f64);
        if weight > 1.0 || index == 0 || index == self.centroids.len() - 1 {
            let spread = self.spread(index);
            return (before + spread, before + weight - spread);
        }
        let next = self.anchors.partition_point(|&anchor| (anchor as usize) < index);
        let (low, high) = (self.anchors[next - 1] as usize, self.anchors[next] as usize);
        let share = share_of(mean, self.centroids[low].mean, self.centroids[high].mean);
        let below = before - self.spread(low) + (self.spread(low) + self.spread(high)) * share;
        (below, below + 1.0)
    }

    /// The value with `rank` of the weight below it.
    pub fn value_at(&self, rank: f64) -> f64 {
        if rank < 1.0 || rank >= self.total - 1.0 {
            return if rank < 1.0 { self.min } else { self.max };
        }
        // Search the anchors for the last one that starts by this rank, and then the centroids up to the next.
        let next = self.anchors.partition_point(|&anchor| self.before[anchor as usize] as f64 <= rank);
        let next = next - usize::from(self.ranks_at(self.anchors[next - 1] as usize).0 > rank);
        let (mut index, mut end) = (
            self.anchors[next - 1] as usize,
            self.anchors.get(next).map_or(self.centroids.len(), |&anchor| anchor as usize),
        );
        while end - index > 1 {
            let middle = index.midpoint(end);
            (index, end) = if self.ranks_at(middle).0 <= rank { (middle, end) } else { (index, middle) };
        }
        let (low, start) = (self.centroids[index].mean, self.ranks_at(index).1);
        if rank < start || end == self.centroids.len() {
            return low;
        }
        let (high, share) = (self.centroids[end].mean, share_of(rank, start, self.ranks_at(end).0));
        (low * (1.0 - share) + high * share).clamp(low, high)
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
        let (start, end) = (self.ranks_at(first - 1).1, self.ranks_at(first).0);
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
        let sum = |scale: f64| {
            let within = |weight: f64, before: f64| ((before + weight).min(end) - before.max(start)).max(0.0);
            self.centroids
                .iter()
                .zip(&self.before)
                .map(|(centroid, &before)| centroid.mean * (within(centroid.weight, before as f64) * scale))
                .sum::<f64>()
        };
        // Dividing last rounds less, and dividing first cannot overflow.
        Some(sum(1.0) / (end - start))
            .filter(|mean| mean.is_finite())
            .unwrap_or_else(|| sum(1.0 / (end - start)))
            .clamp(self.min, self.max)
    }
}
