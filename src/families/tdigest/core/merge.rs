//! Merging sorted lists of centroids.
//!
//! A merged centroid's running total is the sum of the two lists' totals so far, so no weight is worked out.
//!
//! Each step of a merge waits for the comparison before it. So the result is cut into stretches, a search finds where
//! each starts in the two lists, and the stretches take their steps in turn, which the processor overlaps. This is known
//! as the merge path.

use super::centroid::{Centroid, total};
use super::search::first_that;
use std::borrow::Cow;
use std::hint::select_unpredictable;

const STRETCHES: usize = 4;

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

fn merge_two(left: &[Centroid], right: &[Centroid]) -> Vec<Centroid> {
    let len = left.len() + right.len();
    let steps = len.div_ceil(STRETCHES);
    // The last stretches may overlap, and then write the same centroids.
    let starts: [usize; STRETCHES] = std::array::from_fn(|stretch| (stretch * steps).min(len - steps));
    let mut taken_from_left = starts.map(|start| count_from_left(left, right, start));
    let mut merged = vec![Centroid::default(); len];
    for step in 0..steps {
        for (start, from_left) in starts.iter().zip(&mut taken_from_left) {
            let place = start + step;
            let left_mean = mean_at(left, *from_left);
            let right_mean = mean_at(right, place - *from_left);
            let is_left_next = left_mean <= right_mean;
            *from_left += usize::from(is_left_next);
            let from_right = place + 1 - *from_left;
            let mean = f64::from_bits(select_unpredictable(is_left_next, left_mean.to_bits(), right_mean.to_bits()));
            merged[place] = Centroid { mean, end: total(&left[..*from_left]) + total(&right[..from_right]) };
        }
    }
    merged
}

/// Past the end of the list it is above every mean.
#[inline(always)]
fn mean_at(list: &[Centroid], index: usize) -> f64 {
    list.get(index).map_or(f64::INFINITY, |centroid| centroid.mean)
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
