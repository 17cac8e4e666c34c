//! The list of centroids, and putting values into it.
//!
//! Putting one value in its place moves half the list. So new values wait at its end, and are sorted in together
//! when the list is next read. The result is the same whenever that happens, so copies of a digest stay equal
//! although only some of them are read.

use super::centroid::{Centroid, total};
use super::merge::merge_two;
use crate::base::simd;
use fearless_simd::{dispatch, f64x8, prelude::*};
use smallvec::SmallVec;

/// This bounds the work that adds leave to a read.
const MOST_WAITING: usize = 2048;

#[derive(Debug, Clone, Default)]
pub struct List {
    /// By mean, apart from the last `waiting`, which are single values in the order in which they came.
    pub centroids: Vec<Centroid>,
    waiting: usize,
}

impl List {
    pub fn of_sorted(centroids: Vec<Centroid>) -> Self {
        Self { centroids, waiting: 0 }
    }

    pub fn is_sorted(&self) -> bool {
        self.waiting == 0
    }

    /// Moves the centroids to a longer list. This one is left empty, and keeps its memory.
    pub fn take_with_room_for(&mut self, more: usize) -> Self {
        let mut centroids = Vec::with_capacity(self.centroids.len() + more);
        centroids.append(&mut self.centroids);
        Self { centroids, waiting: std::mem::take(&mut self.waiting) }
    }

    #[inline]
    pub fn add(&mut self, values: &[f64]) {
        // −0 equals 0, and yet is stored differently, so their order would show which values had waited together.
        let has_negative_zero = bytemuck::cast_slice(values).contains(&(-0.0f64).to_bits());
        if has_negative_zero {
            self.sort();
        }
        let mut end = total(&self.centroids);
        self.centroids.extend(values.iter().map(|&mean| {
            end += 1.0;
            Centroid { mean, end }
        }));
        self.waiting += values.len();
        if has_negative_zero || self.waiting > MOST_WAITING {
            self.sort();
        }
    }

    /// Puts the waiting values in their places, each after the centroids that equal it.
    pub fn sort(&mut self) {
        /// Where values are this far apart, searching for each and moving a block beats a step for every centroid.
        const SPARSE: usize = 4;
        let placed = self.centroids.len() - self.waiting;
        // This is faster than `collect`, which checks for room at each value.
        let mut values = SmallVec::<[f64; 128]>::from_elem(0.0, self.waiting);
        for (value, single) in values.iter_mut().zip(&self.centroids[placed..]) {
            *value = single.mean;
        }
        sort_values(&mut values);
        if placed > SPARSE * values.len() {
            insert_few(&mut self.centroids, placed, &values);
        } else {
            insert_many(&mut self.centroids, placed, &values);
        }
        self.waiting = 0;
    }
}

/// Sorts them as integers of the same order, which compare faster.
fn sort_values(values: &mut [f64]) {
    fn flip_negatives(words: &mut [i64]) {
        for word in words {
            let all_ones_if_negative = *word >> 63;
            *word ^= all_ones_if_negative & i64::MAX;
        }
    }
    let words = bytemuck::cast_slice_mut(values);
    flip_negatives(words);
    words.sort_unstable();
    flip_negatives(words);
}

/// Merges sorted `values` into the first `unmoved` centroids, from the back. `list` has just room for them.
fn insert_few(list: &mut [Centroid], mut unmoved: usize, values: &[f64]) {
    dispatch!(simd::level(), simd => {
        for (lower_values, &value) in values.iter().enumerate().rev() {
            let values_left = lower_values + 1;
            if list[..unmoved].last().is_some_and(|last| last.mean > value) {
                let place = list[..unmoved].partition_point(|centroid| centroid.mean <= value);
                move_up(simd, &mut list[place..unmoved + values_left], values_left);
                unmoved = place;
            }
            let end = total(&list[..unmoved]) + values_left as f64;
            list[unmoved + lower_values] = Centroid { mean: value, end };
        }
    });
}

/// Makes way for `count` single values at the front of `list`, which has room for them at its back.
#[inline(always)]
fn move_up<S: Simd>(simd: S, list: &mut [Centroid], count: usize) {
    const LANES: usize = 8;
    /// The centroids in two vectors.
    const BLOCK: usize = LANES;
    let weight = count as f64;
    // Adding −0 changes no mean.
    let added = f64x8::from_slice(simd, [[-0.0, weight]; LANES / 2].as_flattened());
    let mut unmoved = list.len() - count;
    while unmoved >= BLOCK {
        unmoved -= BLOCK;
        let from: &[f64] = bytemuck::cast_slice(&list[unmoved..][..BLOCK]);
        let low = f64x8::from_slice(simd, &from[..LANES]) + added;
        let high = f64x8::from_slice(simd, &from[LANES..]) + added;
        let to: &mut [f64] = bytemuck::cast_slice_mut(&mut list[unmoved + count..][..BLOCK]);
        high.store_slice(&mut to[LANES..]);
        low.store_slice(&mut to[..LANES]);
    }
    for index in (0..unmoved).rev() {
        let Centroid { mean, end } = list[index];
        list[index + count] = Centroid { mean, end: end + weight };
    }
}

/// Does what [`insert_few`] does, with a step for every centroid.
fn insert_many(list: &mut [Centroid], placed: usize, values: &[f64]) {
    let (centroids, singles) = list.split_at_mut(placed);
    for (count, (single, &mean)) in (1..).zip(singles.iter_mut().zip(values)) {
        *single = Centroid { mean, end: f64::from(count) };
    }
    let merged = merge_two(centroids, singles);
    list.copy_from_slice(&merged);
}

#[cfg(test)]
mod tests {
    use super::super::centroid::{Weighted, with_running_totals};
    use super::*;

    #[test]
    fn adding_equals_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(8);
        let by_mean = |a: &Weighted, b: &Weighted| a.mean.total_cmp(&b.mean);
        for _ in 0..2000 {
            let mut all: Vec<_> = (0..random.usize(..60))
                .map(|_| Weighted { mean: random.i8(-9..9).into(), weight: random.u8(1..=5).into() })
                .collect();
            all.sort_by(by_mean);
            let mut list = List::of_sorted(with_running_totals(all.clone()));

            let values: Vec<f64> = (0..random.usize(1..20)).map(|_| random.i8(-9..9).into()).collect();
            list.add(&values);
            list.sort();

            all.extend(values.iter().map(|&mean| Weighted { mean, weight: 1.0 }));
            all.sort_by(by_mean);
            assert_eq!(list.centroids, with_running_totals(all));
        }
    }
}
