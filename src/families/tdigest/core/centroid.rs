//! A sorted list of centroids, and putting values into it.

use crate::simd;
use fearless_simd::{dispatch, f64x8, prelude::*};

/// It holds the running total and not its own weight, so that a read can search the list and need not sum it.
#[derive(Debug, Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Centroid {
    pub mean: f64,
    /// Its weight and that of all before it. Each weight is a whole number from 1.
    pub end: f64,
}

/// A centroid out of its list.
#[derive(Clone, Copy)]
pub struct Weighted {
    pub mean: f64,
    pub weight: f64,
}

/// `sorted` is in order of mean.
pub fn list_of(sorted: Vec<Weighted>) -> Vec<Centroid> {
    let mut end = 0.0;
    let place = |Weighted { mean, weight }| {
        end += weight;
        Centroid { mean, end }
    };
    sorted.into_iter().map(place).collect()
}

pub fn weighted(list: &[Centroid]) -> impl Iterator<Item = Weighted> {
    let mut start = 0.0;
    list.iter().map(move |&Centroid { mean, end }| Weighted { mean, weight: end - std::mem::replace(&mut start, end) })
}

#[inline(always)]
pub fn total(list: &[Centroid]) -> f64 {
    list.last().map_or(0.0, |last| last.end)
}

/// Merges sorted `values` into the first `held` centroids, from the back. There is just room for them.
pub fn insert(list: &mut [Centroid], held: usize, values: &[f64]) {
    /// Where values are this far apart, searching for each and moving a block beats a step for every centroid.
    const SPARSE: usize = 4;
    if held > SPARSE * values.len() { insert_few(list, held, values) } else { insert_many(list, held, values) }
}

fn insert_few(list: &mut [Centroid], mut held: usize, values: &[f64]) {
    dispatch!(simd::level(), simd => {
        for (others, &value) in values.iter().enumerate().rev() {
            let (moved_by, weight_added) = (others + 1, (others + 1) as f64);
            if list[..held].last().is_some_and(|last| last.mean > value) {
                let place = list[..held].partition_point(|centroid| centroid.mean <= value);
                move_up(simd, &mut list[place..held + moved_by], moved_by);
                held = place;
            }
            list[held + others] = Centroid { mean: value, end: total(&list[..held]) + weight_added };
        }
    });
}

/// Makes way for `count` single values at the front of `list`, which has room for them at its back.
#[inline(always)]
fn move_up<S: Simd>(simd: S, list: &mut [Centroid], count: usize) {
    const LANES: usize = 8;
    let (mut left, weight) = (list.len() - count, count as f64);
    // Adding −0 changes no mean.
    let added = f64x8::from_slice(simd, [[-0.0, weight]; LANES / 2].as_flattened());
    let (numbers, distance): (&mut [f64], _) = (bytemuck::cast_slice_mut(list), 2 * count);
    while left >= LANES {
        left -= LANES;
        let span = &mut numbers[2 * left..][..distance + 2 * LANES];
        let (low, high) = span[..2 * LANES].split_at(LANES);
        let (low, high) = (f64x8::from_slice(simd, low) + added, f64x8::from_slice(simd, high) + added);
        high.store_slice(&mut span[distance + LANES..]);
        low.store_slice(&mut span[distance..distance + LANES]);
    }
    for index in (0..left).rev() {
        list[index + count] = Centroid { end: list[index].end + weight, ..list[index] };
    }
}

fn insert_many(list: &mut [Centroid], mut held: usize, values: &[f64]) {
    let mut left = values.len();
    while left > 0 && held > 0 {
        let (old, new) = (list[held - 1], values[left - 1]);
        let is_old_last = old.mean > new;
        let mean = std::hint::select_unpredictable(is_old_last, old.mean, new);
        list[held + left - 1] = Centroid { mean, end: old.end + left as i64 as f64 };
        (held, left) = (held - usize::from(is_old_last), left - usize::from(!is_old_last));
    }
    for (index, &mean) in values[..left].iter().enumerate() {
        list[index] = Centroid { mean, end: (index + 1) as f64 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inserting_equals_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..2000 {
            let (held, added) = (random.usize(..60), random.usize(1..20));
            let mut sorted = |count: usize, heaviest: u8| {
                let mut one = |_| Weighted { mean: random.i8(-9..9).into(), weight: random.u8(1..=heaviest).into() };
                let mut centroids: Vec<_> = (0..count).map(&mut one).collect();
                centroids.sort_by(|a, b| a.mean.total_cmp(&b.mean));
                centroids
            };
            let (old, new) = (sorted(held, 5), sorted(added, 1));
            let mut all = [&old[..], &new].concat();
            all.sort_by(|a, b| a.mean.total_cmp(&b.mean));

            let mut list = list_of(old);
            list.resize(held + added, Centroid::default());
            insert(&mut list, held, &new.iter().map(|single| single.mean).collect::<Vec<_>>());
            assert_eq!(list, list_of(all));
        }
    }
}
