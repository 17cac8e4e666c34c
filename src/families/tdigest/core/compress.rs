//! Joining neighbouring centroids. No sum here can overflow, however large the values.
//!
//! One pass from the lowest centroid joins each to the one before it, unless a rule forbids that:
//!
//! 1. **Rank.** A centroid from rank a to rank b may weigh as much as the smaller of a(total − a) and b(total − b),
//!    times a factor. So the first and the last stay alone. This is the scale function k₂ of Dunning and Ertl,
//!    <https://arxiv.org/abs/1902.04023>.
//! 2. **Value.** The means that are joined lie within a ratio of each other, as in a bucket of DDSketch,
//!    <https://arxiv.org/abs/1908.10693>. Between a cache's hits and its misses, a small error in rank would
//!    otherwise be a huge one in value.
//! 3. **Gaps.** Where neighbours are far apart, both stay alone. They show a read where the values end.
//! 4. **Ties.** Two centroids with one mean show a read that all their values are equal, so both keep that mean.
//!
//! If the result is too long, the pass is made again with a wider ratio, and in the end by rank alone.

use super::centroid::{Centroid, total};
use super::ratio::Ratio;
use std::f64::consts::TAU;

/// We compress more often than RedisBloom, which loses a little each time. Smaller centroids make up for that.
const FINENESS: f64 = 1.3;
/// No centroid weighs more than this many times total / compression. The scale function alone lets those in the
/// middle grow to a seventh of the values.
const MOST_SHARES: f64 = 2.0;
/// From the strictest. Where centroids are wide, a gap must be wider still, or every step would be one.
const VALUE_RULES: [ValueRule; 7] = [
    ValueRule { width: Ratio::CLOSE, gap: Ratio::CLOSE },
    ValueRule::new(1.2, 1.3),
    ValueRule::new(1.4, 1.6),
    ValueRule::new(1.8, 1.9),
    ValueRule::new(2.0, 4.0),
    ValueRule::new(4.0, 16.0),
    ValueRule::new(32.0, 1024.0),
];

/// A longer list must be compressed, and no compressed one is longer.
pub fn most_centroids(compression: u32) -> usize {
    compression as usize * 9 / 5 + 10
}

/// Replaces `out` with a shorter form of `list`, which is not empty.
pub fn compress(list: &[Centroid], compression: u32, out: &mut Vec<Centroid>) {
    if has_few_means(list, compression) {
        return join_ties(list, out);
    }
    let mut by_rank = RankRule::new(total(list), compression);
    // The rest is left for new values, so that the list is not compressed too often.
    let most_by_value = compression as usize * 17 / 10;
    for by_value in VALUE_RULES {
        if join_neighbours(list, by_rank, Some(by_value), most_by_value, out) {
            return;
        }
    }
    // Only a tiny compression with a huge total needs a second round.
    while !join_neighbours(list, by_rank, None, most_centroids(compression), out) {
        by_rank = by_rank.loosened();
    }
}

/// Whether there are so few distinct values, such as status codes, that they can stay exact.
fn has_few_means(list: &[Centroid], compression: u32) -> bool {
    let mut steps = list.windows(2).filter(|pair| pair[0].mean != pair[1].mean);
    steps.nth(compression as usize * 3 / 5).is_none()
}

/// Leaves at most two centroids for each mean. Two with one mean show a read that it is a tie.
fn join_ties(list: &[Centroid], out: &mut Vec<Centroid>) {
    out.clear();
    for tie in list.chunk_by(|a, b| a.mean == b.mean) {
        out.push(tie[0]);
        if tie.len() > 1 {
            out.push(Centroid { mean: tie[0].mean, end: total(tie) });
        }
    }
}

#[derive(Clone, Copy)]
struct RankRule {
    total: f64,
    /// Turns rank × (total − rank) into a weight.
    factor: f64,
    heaviest: f64,
}

impl RankRule {
    fn new(total: f64, compression: u32) -> Self {
        let compression = f64::from(compression);
        // By `libm`, so that every copy works out the same.
        let factor = TAU * libm::log(total) / (FINENESS * compression * total);
        Self { total, factor, heaviest: MOST_SHARES * total / compression }
    }

    fn loosened(self) -> Self {
        Self { factor: 2.0 * self.factor, heaviest: 2.0 * self.heaviest, ..self }
    }

    /// The most that a centroid may weigh if it starts or ends at `rank`.
    #[inline(always)]
    fn most_weight_at(self, rank: f64) -> f64 {
        rank * (self.total - rank) * self.factor
    }
}

#[derive(Clone, Copy)]
struct ValueRule {
    /// Means that are further apart are not joined.
    width: Ratio,
    /// Neighbours that are further apart stay alone. It is at least `width`.
    gap: Ratio,
}

impl ValueRule {
    const fn new(width: f64, gap: f64) -> Self {
        Self { width: Ratio::new(width), gap: Ratio::new(gap) }
    }
}

/// Replaces `out` with the result of one pass. Returns false as soon as that would be longer than `most`.
#[inline(always)]
fn join_neighbours(
    list: &[Centroid],
    by_rank: RankRule,
    by_value: Option<ValueRule>,
    most: usize,
    out: &mut Vec<Centroid>,
) -> bool {
    let is_gap_before = |index: usize| {
        let next = by_value.zip(list.get(index));
        next.is_some_and(|(rule, next)| rule.gap.separates(list[index - 1].mean, next.mean))
    };
    out.clear();
    let mut first = 0;
    while first < list.len() {
        if out.len() == most {
            return false;
        }
        let start = total(&list[..first]);
        let mut after = first + 1;
        if first > 0 {
            let most_weight = lesser(by_rank.most_weight_at(start), by_rank.heaviest);
            let highest_mean = by_value.map_or(f64::INFINITY, |rule| rule.width.above(list[first].mean));
            let fits = |next: &&Centroid| {
                let weight = next.end - start;
                (weight <= most_weight) & (weight <= by_rank.most_weight_at(next.end)) & (next.mean <= highest_mean)
            };
            after += list[after..].iter().take_while(fits).count();
        }
        // Many centroids have no room for another, and then need no other rule.
        if after == first + 1 || is_gap_before(first) {
            out.push(list[first]);
            first += 1;
            continue;
        }
        // A tie marks its own edge.
        if is_gap_before(after) && out[out.len() - 1].mean != list[after - 1].mean {
            after -= 1;
        }
        if marks_a_tie(list, after - 1) && list[first].mean != list[after - 1].mean {
            after -= 1;
        }
        out.push(joined(&list[first..after], start));
        first = after;
    }
    true
}

/// Whether the next centroid is heavy and has the same mean. Without this one, a read would spread its weight.
#[inline(always)]
fn marks_a_tie(list: &[Centroid], index: usize) -> bool {
    let marker = list[index];
    list.get(index + 1).is_some_and(|next| next.mean == marker.mean && next.end - marker.end > 1.0)
}

/// One centroid in place of `parts`, which have the weight `start` before them.
#[inline(always)]
fn joined(parts: &[Centroid], start: f64) -> Centroid {
    let first = parts[0];
    let last = parts[parts.len() - 1];
    if first.mean == last.mean {
        return Centroid { mean: first.mean, end: last.end };
    }
    let share_of_one = 1.0 / (last.end - start);
    // The mean distance from the first part. Half of it cannot overflow.
    let mut half_distance = 0.0;
    for pair in parts.windows(2) {
        let share = (pair[1].end - pair[0].end) * share_of_one;
        half_distance += (pair[1].mean * 0.5 - first.mean * 0.5) * share;
    }
    let mean = first.mean + half_distance + half_distance;
    Centroid { mean: lesser(mean, last.mean), end: last.end }
}

/// One instruction, where `f64::min` takes six to allow for a NaN.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
