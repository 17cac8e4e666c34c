//! Joining neighbouring centroids. No sum here can overflow, however large the values.

use super::centroid::{Centroid, total};
use std::f64::consts::TAU;

/// We compress more often than RedisBloom, which loses a little each time. Smaller centroids make up for that.
const FINENESS: f64 = 1.3;
/// No centroid weighs more than this many times total / compression. The scale function alone lets those in the
/// middle grow to a seventh of the values.
const MOST_SHARES: f64 = 3.5;

/// Shortens a list, and gives each result to `emit`.
#[inline]
pub fn compress(list: &[Centroid], compression: u32, mut emit: impl FnMut(Centroid)) {
    let mut steps = list.iter().zip(list.iter().skip(1)).filter(|(a, b)| a.mean != b.mean);
    if steps.nth(compression as usize * 3 / 5).is_some() {
        return join_neighbours(list, compression, emit);
    }
    // So few distinct values, such as status codes, stay exact. Two centroids with one mean show that it is a tie.
    for (first, rest) in list.chunk_by(|a, b| a.mean == b.mean).filter_map(<[_]>::split_first) {
        emit(*first);
        if let Some(last) = rest.last() {
            emit(Centroid { end: last.end, ..*first });
        }
    }
}

/// A centroid from rank a to rank b may weigh as much as the smaller of a(total − a) and b(total − b), times a
/// factor: the scale function that the paper calls k₂. So the first and the last always stay alone.
#[inline]
fn join_neighbours(list: &[Centroid], compression: u32, mut emit: impl FnMut(Centroid)) {
    let Some((&(mut first), rest)) = list.split_first() else { return };
    let total = total(list);
    let cost = FINENESS * f64::from(compression) * total / (TAU * libm::log(total));
    let most_room = cost * MOST_SHARES * total / f64::from(compression);
    let scale = 1.0 / total;
    // The open centroid: its last part, its start, and half its values' distances from its first mean, over `total`.
    let (mut last, mut start, mut distances) = (first, 0.0, 0.0);
    let mut room = 0.0;
    let joined = |first: Centroid, last: Centroid, start: f64, distances: f64| {
        let half = distances / (scale * (last.end - start));
        Centroid { mean: (first.mean + half + half).min(last.mean), end: last.end }
    };
    for &next in rest {
        if (next.end - start) * cost <= f64::min(room, next.end * (total - next.end)) {
            distances += (next.mean * 0.5 - first.mean * 0.5) * ((next.end - last.end) * scale);
        } else {
            emit(if last.end == first.end { first } else { joined(first, last, start, distances) });
            (first, start, distances) = (next, last.end, 0.0);
            room = f64::min(start * (total - start), most_room);
        }
        last = next;
    }
    emit(joined(first, last, start, distances));
}
