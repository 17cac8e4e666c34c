//! A digest, and the ways to change it.

use super::centroid::{self, Centroid, insert};
use super::compress::compress;
use super::distribution::Distribution;
use crate::memory::{Demand, Footprint, MemoryRule, OutOfMemory, Relocator, size_class};

pub const DEFAULT_COMPRESSION: u32 = 100;
pub const MAX_COMPRESSION: u32 = 1 << 28;
/// A double counts exactly up to here.
pub const MAX_TOTAL: f64 = (1u64 << 53) as f64;
/// Sorting more would hold the server for seconds.
const MOST_MERGED_CENTROIDS: usize = 20_000_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("a digest holds fewer than 2^53 values; reset it, or merge fewer")]
    TooHeavy,
    #[error("one call merges at most {MOST_MERGED_CENTROIDS} centroids; merge fewer digests at a time")]
    TooMuchWork,
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Digest {
    pub compression: u32,
    /// By mean. There are never more than [`Self::capacity`].
    pub centroids: Vec<Centroid>,
    /// The least and the greatest value. They are the wrong way round while there is none.
    pub min: f64,
    pub max: f64,
    pub compressions: u64,
}

impl Digest {
    pub fn new(compression: u32) -> Self {
        Self { compression, centroids: Vec::new(), min: f64::MAX, max: f64::MIN, compressions: 0 }
    }

    /// The centroids that RedisBloom has room for.
    pub fn capacity(&self) -> u64 {
        6 * u64::from(self.compression) + 10
    }

    /// The sum of the weights.
    pub fn total(&self) -> f64 {
        centroid::total(&self.centroids)
    }

    /// A longer list is compressed, which leaves about half of this.
    fn most_centroids(&self) -> usize {
        self.compression as usize * 9 / 5 + 10
    }

    /// What it says of the values.
    #[inline]
    pub fn distribution(&self) -> Distribution<'_> {
        Distribution::new(&self.centroids, self.min, self.max)
    }

    /// Adds finite values, at least one, or changes nothing.
    pub fn add(&mut self, values: &mut [f64], rule: MemoryRule) -> Result<(), Refusal> {
        checked_total(self.total() + values.len() as f64)?;
        let (held, wanted) = (self.centroids.len(), self.centroids.len() + values.len());
        self.make_room(wanted.min(self.most_centroids()), rule)?;
        sort(values);
        (self.min, self.max) = (self.min.min(values[0]), self.max.max(values[values.len() - 1]));
        if wanted <= self.most_centroids() {
            self.centroids.resize(wanted, Centroid::default());
            insert(&mut self.centroids, held, values);
        } else {
            let mut all = Vec::with_capacity(wanted);
            all.extend(&self.centroids);
            all.resize(wanted, Centroid::default());
            insert(&mut all, held, values);
            self.take_compressed(&all);
        }
        Ok(())
    }

    /// All the values of `parts`.
    pub fn union_of(parts: &[&Self], compression: u32, rule: MemoryRule) -> Result<Self, Refusal> {
        let (mut union, count) = (Self::new(compression), parts.iter().map(|part| part.centroids.len()).sum::<usize>());
        if count > MOST_MERGED_CENTROIDS {
            return Err(Refusal::TooMuchWork);
        }
        rule(Demand::new_value((count * size_of::<Centroid>()) as u64))?;
        let (mut all, mut total) = (Vec::with_capacity(count), 0.0);
        for part in parts {
            all.extend(centroid::weighted(&part.centroids));
            (union.min, union.max) = (union.min.min(part.min), union.max.max(part.max));
            total = checked_total(total + part.total())?;
        }
        all.sort_by(|a, b| a.mean.total_cmp(&b.mean));
        let all = centroid::list_of(all);
        if count <= union.most_centroids() {
            union.centroids = all;
        } else {
            union.take_compressed(&all);
            union.centroids.shrink_to_fit();
        }
        Ok(union)
    }

    #[inline]
    fn make_room(&mut self, wanted: usize, rule: MemoryRule) -> Result<(), OutOfMemory> {
        if wanted > self.centroids.capacity() {
            let room = wanted.max(self.centroids.capacity() * 3 / 2).next_multiple_of(4).min(self.most_centroids());
            let [total, held] = [room, self.centroids.capacity()].map(|count| (count * size_of::<Centroid>()) as u64);
            rule(Demand { total, extra: total - held })?;
            self.centroids.reserve_exact(room - self.centroids.len());
        }
        Ok(())
    }

    fn take_compressed(&mut self, all: &[Centroid]) {
        self.centroids.clear();
        compress(all, self.compression, |centroid| self.centroids.push(centroid));
        self.compressions = self.compressions.saturating_add(1);
    }
}

/// As integers of the same order, which compare faster.
fn sort(values: &mut [f64]) {
    let bits: &mut [i64] = bytemuck::cast_slice_mut(values);
    let flip_negatives = |bits: &mut [i64]| bits.iter_mut().for_each(|bits| *bits ^= (*bits >> 63) & i64::MAX);
    flip_negatives(bits);
    bits.sort_unstable();
    flip_negatives(bits);
}

fn checked_total(total: f64) -> Result<f64, Refusal> {
    if total < MAX_TOTAL { Ok(total) } else { Err(Refusal::TooHeavy) }
}

impl Footprint for Digest {
    #[inline]
    fn heap_bytes(&self) -> usize {
        size_class(self.centroids.capacity() * size_of::<Centroid>())
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        relocator.vec(&mut self.centroids);
    }
}
