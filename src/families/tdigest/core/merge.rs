//! Merging sorted lists of centroids.
//!
//! A merged centroid's running total is the sum of the two lists' totals so far, so no weight is worked out.
//!
//! Each step of a merge waits for the comparison before it. So the result is cut into stretches, and a search finds
//! where each ends in the two lists. The stretches then take their steps in turn, which the processor overlaps.

use super::centroid::Centroid;
use super::search::first_that;
use std::borrow::Cow;
use std::hint::select_unpredictable;

const STRETCHES: usize = 6;

/// All the centroids of `lists`, by mean. Those that are equal keep the order of their lists.
pub fn merge_all<'a>(lists: &[&'a [Centroid]]) -> Cow<'a, [Centroid]> {
    match lists {
        [] => Cow::Borrowed(&[]),
        [only] => Cow::Borrowed(only),
        _ => {
            let (first_half, second_half) = lists.split_at(lists.len() / 2);
            Cow::Owned(merge_two(&merge_all(first_half), &merge_all(second_half)))
        }
    }
}

pub fn merge_two(left: &[Centroid], right: &[Centroid]) -> Vec<Centroid> {
    let len = left.len() + right.len();
    let steps = len.div_ceil(STRETCHES);
    // The last stretches may overlap, and then write the same centroids.
    let starts: [usize; STRETCHES] = std::array::from_fn(|stretch| (stretch * steps).min(len - steps));
    // Each is filled from its back. These are how many centroids of `left` lie before its filled part.
    let mut left_counts = starts.map(|start| count_from_left(left, right, start + steps));
    let mut merged = vec![Centroid::default(); len];
    for step in (0..steps).rev() {
        for (start, left_count) in starts.iter().zip(&mut left_counts) {
            let place = start + step;
            let of_left = last_of_first(left, *left_count);
            let of_right = last_of_first(right, place + 1 - *left_count);
            let is_left_last = of_left.mean > of_right.mean;
            let mean = select_unpredictable(is_left_last, of_left.mean, of_right.mean);
            merged[place] = Centroid { mean, end: of_left.end + of_right.end };
            *left_count -= usize::from(is_left_last);
        }
    }
    merged
}

/// The last of the first `count` centroids. For none, it is below all others and weighs nothing.
#[inline(always)]
fn last_of_first(list: &[Centroid], count: usize) -> &Centroid {
    list.get(count.wrapping_sub(1)).unwrap_or(&Centroid { mean: f64::NEG_INFINITY, end: 0.0 })
}

/// How many of the first `count` merged centroids come from `left`.
fn count_from_left(left: &[Centroid], right: &[Centroid], count: usize) -> usize {
    let possible = count.saturating_sub(right.len())..count.min(left.len());
    first_that(possible, |from_left| left[from_left].mean > right[count - from_left - 1].mean)
}

#[cfg(test)]
mod tests {
    use super::super::centroid::{Weighted, with_running_totals};
    use super::*;

    #[test]
    fn merging_equals_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(9);
        let by_mean = |a: &Weighted, b: &Weighted| a.mean.total_cmp(&b.mean);
        for _ in 0..5000 {
            let mut all = Vec::new();
            let mut lists = Vec::new();
            for _ in 0..random.usize(..7) {
                let lowest = random.i8(-30..9);
                let mut list: Vec<_> = (0..random.usize(..40) / random.usize(1..20))
                    .map(|_| Weighted { mean: random.i8(lowest..lowest + 9).into(), weight: random.u8(1..).into() })
                    .collect();
                list.sort_by(by_mean);
                all.extend(&list);
                lists.push(with_running_totals(list));
            }
            all.sort_by(by_mean);
            assert_eq!(merge_all(&lists.iter().map(Vec::as_slice).collect::<Vec<_>>()), with_running_totals(all));
        }
    }
}
