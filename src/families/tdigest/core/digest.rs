//! A digest, and the ways to change it.

use super::centroid::{self, Centroid, Weighted};
use super::compress::{compress, most_centroids};
use super::distribution::Distribution;
use super::list::List;
use super::merge::{merge_all, merge_two};
use crate::base::limits::MAX_WORK;
use crate::base::memory::{Demand, Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use smallvec::SmallVec;
use std::cell::{Ref, RefCell};

pub const DEFAULT_COMPRESSION: u32 = 100;
pub const MAX_COMPRESSION: u32 = 1 << 28;
/// A double counts exactly up to here.
pub const MAX_TOTAL: f64 = (1u64 << 53) as f64;
/// That of merging one centroid among those of other digests.
pub(super) const MERGE_WORK: u64 = 100;
const MOST_MERGED_CENTROIDS: usize = (MAX_WORK / MERGE_WORK) as usize;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DigestRefusal {
    #[error("a digest holds fewer than 2^53 values; reset it, or merge fewer")]
    TooHeavy,
    #[error("one slice of a window holds fewer than 2^46 values; use smaller counts")]
    SliceTooHeavy,
    #[error("one call merges at most {MOST_MERGED_CENTROIDS} centroids; merge fewer digests at a time")]
    TooMuchWork,
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
}

#[derive(Debug, Clone)]
pub struct Digest {
    pub compression: u32,
    /// If it is stored, never longer than [`Self::capacity`]. It is in a cell so that a read can sort it.
    list: RefCell<List>,
    /// The least and the greatest value. They are the wrong way round while there is none.
    pub min: f64,
    pub max: f64,
    pub compressions: u64,
}

impl Digest {
    pub fn new(compression: u32) -> Self {
        Self { compression, list: RefCell::default(), min: f64::MAX, max: f64::MIN, compressions: 0 }
    }

    /// The centroids that RedisBloom has room for.
    pub fn capacity(&self) -> u64 {
        6 * u64::from(self.compression) + 10
    }

    /// The number of values.
    pub fn total(&self) -> f64 {
        centroid::total(&self.list.borrow().centroids)
    }

    pub fn centroid_count(&self) -> usize {
        self.list.borrow().centroids.len()
    }

    /// In order of mean.
    #[inline]
    pub fn centroids(&self) -> Ref<'_, [Centroid]> {
        // Only a sorted list is ever lent, so nothing else borrows an unsorted one.
        if !self.list.borrow().is_sorted() {
            self.list.borrow_mut().sort();
        }
        Ref::map(self.list.borrow(), |list| list.centroids.as_slice())
    }

    /// What it says of the values.
    #[inline]
    pub fn distribution(&self) -> Distribution<'_> {
        Distribution::new(self.centroids(), self.min, self.max)
    }

    /// Adds finite values, or changes nothing.
    pub fn add(&mut self, values: &[f64], rule: MemoryRule) -> Result<(), DigestRefusal> {
        checked_total(self.total() + values.len() as f64)?;
        let wanted = self.centroid_count() + values.len();
        let most = most_centroids(self.compression);
        self.make_room(wanted.min(most), rule)?;
        for &value in values {
            self.widen_range(value, value);
        }
        let list = self.list.get_mut();
        if wanted <= most {
            list.add(values);
        } else {
            let mut all = list.take_with_room_for(values.len());
            all.add(values);
            all.sort();
            self.take_compressed(&all.centroids);
        }
        Ok(())
    }

    /// Adds finite values, each as many times as its weight, which is a whole number. Or changes nothing.
    pub fn add_weighted(&mut self, values: &[Weighted], rule: MemoryRule) -> Result<(), DigestRefusal> {
        checked_total(values.iter().fold(self.total(), |total, value| total + value.weight))?;
        let mut added = Vec::new();
        for &Weighted { mean, weight } in values {
            // Two centroids with one mean show a read that all their values are equal.
            let tie = [weight.min(1.0), weight - 1.0].into_iter().filter(|&weight| weight > 0.0);
            added.extend(tie.map(|weight| Weighted { mean, weight }));
        }
        let most = most_centroids(self.compression);
        self.make_room((self.centroid_count() + added.len()).min(most), rule)?;
        for value in values.iter().filter(|value| value.weight > 0.0) {
            self.widen_range(value.mean, value.mean);
        }
        added.sort_by(|a, b| a.mean.partial_cmp(&b.mean).expect("the means are numbers"));
        let sorted = merge_two(&self.centroids(), &centroid::with_running_totals(added));
        if sorted.len() <= most {
            self.list.get_mut().centroids.clone_from(&sorted);
        } else {
            self.take_compressed(&sorted);
        }
        Ok(())
    }

    /// All the values of `parts`, only to be read. Nothing is joined, so it is as accurate as they are.
    pub fn side_by_side(parts: &[&Self], compression: u32, rule: MemoryRule) -> Result<Self, DigestRefusal> {
        Ok(Self { compression, ..Self::union_of(parts, MAX_COMPRESSION, rule)? })
    }

    /// All the values of `parts`.
    pub fn union_of(parts: &[&Self], compression: u32, rule: MemoryRule) -> Result<Self, DigestRefusal> {
        let count: usize = parts.iter().map(|part| part.centroid_count()).sum();
        if count > MOST_MERGED_CENTROIDS {
            return Err(DigestRefusal::TooMuchWork);
        }
        rule(Demand::new_value(bytes_of(count) as u64))?;
        let mut union = Self::new(compression);
        let mut total = 0.0;
        for part in parts {
            total = checked_total(total + part.total())?;
            union.widen_range(part.min, part.max);
        }
        let borrowed: SmallVec<[_; 16]> = parts.iter().map(|part| part.centroids()).collect();
        let lists: SmallVec<[&[Centroid]; 16]> = borrowed.iter().map(|list| &**list).collect();
        union.set_centroids(merge_all(&lists).into_owned(), most_centroids(compression) as u64);
        Ok(union)
    }

    /// Takes a sorted list in place of its own, and compresses it if it is longer than `most`.
    pub fn set_centroids(&mut self, sorted: Vec<Centroid>, most: u64) {
        if sorted.len() as u64 <= most {
            *self.list.get_mut() = List::of_sorted(sorted);
        } else {
            self.take_compressed(&sorted);
        }
        self.shrink_to_fit();
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.list.get_mut().centroids.shrink_to_fit();
    }

    #[inline(always)]
    fn widen_range(&mut self, low: f64, high: f64) {
        if low < self.min {
            self.min = low;
        }
        if high > self.max {
            self.max = high;
        }
    }

    #[inline]
    fn make_room(&mut self, wanted: usize, rule: MemoryRule) -> Result<(), OutOfMemory> {
        let centroids = &mut self.list.get_mut().centroids;
        let room = centroids.capacity();
        if wanted > room {
            let grown = wanted.max(room * 3 / 2).next_multiple_of(4);
            let new_room = grown.min(most_centroids(self.compression));
            rule(Demand { total: bytes_of(new_room) as u64, extra: bytes_of(new_room - room) as u64 })?;
            centroids.reserve_exact(new_room - centroids.len());
        }
        Ok(())
    }

    /// Its own list has no waiting values.
    fn take_compressed(&mut self, sorted: &[Centroid]) {
        compress(sorted, self.compression, &mut self.list.get_mut().centroids);
        self.compressions = self.compressions.saturating_add(1);
    }
}

fn bytes_of(centroids: usize) -> usize {
    centroids * size_of::<Centroid>()
}

fn checked_total(total: f64) -> Result<f64, DigestRefusal> {
    if total < MAX_TOTAL { Ok(total) } else { Err(DigestRefusal::TooHeavy) }
}

/// Whether they would be saved alike.
impl PartialEq for Digest {
    fn eq(&self, other: &Self) -> bool {
        let header = |digest: &Self| (digest.compression, digest.min, digest.max, digest.compressions);
        header(self) == header(other) && *self.centroids() == *other.centroids()
    }
}

impl Footprint for Digest {
    #[inline]
    fn heap_bytes(&self) -> usize {
        size_class(bytes_of(self.list.borrow().centroids.capacity()))
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        relocator.vec(&mut self.list.get_mut().centroids);
    }
}
