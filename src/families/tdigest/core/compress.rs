//! Joining neighbouring centroids. No sum here can overflow, however large the values.

use std::f64::consts::TAU;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Centroid {
    pub mean: f64,
    /// A whole number from 1.
    pub weight: f64,
}

/// We compress more often than RedisBloom, which loses a little each time. Smaller centroids make up for that.
const FINENESS: f64 = 1.3;
/// No centroid weighs more than this many times total / compression. The scale function alone lets those in the
/// middle grow to a seventh of the values.
const MOST_SHARES: f64 = 3.5;

/// Shortens sorted centroids of `total` weight, and gives each result to `emit`.
#[inline]
pub fn compress(centroids: &[Centroid], total: f64, compression: u32, mut emit: impl FnMut(Centroid)) {
    let steps = centroids.iter().zip(centroids.iter().skip(1)).filter(|(a, b)| a.mean != b.mean).count();
    if steps > compression as usize * 3 / 5 {
        return join_neighbours(centroids.iter().copied(), total, compression, emit);
    }
    // So few distinct values, such as status codes, stay exact. Two centroids with one mean show that it is a tie.
    for (first, rest) in centroids.chunk_by(|a, b| a.mean == b.mean).filter_map(<[_]>::split_first) {
        emit(*first);
        if !rest.is_empty() {
            emit(Centroid { weight: rest.iter().map(|tied| tied.weight).sum(), ..*first });
        }
    }
}

/// A centroid from rank a to rank b may weigh as much as the smaller of a(total − a) and b(total − b), times a
/// factor: the scale function that the paper calls k₂. So the first and the last always stay alone.
#[inline]
fn join_neighbours(
    mut centroids: impl Iterator<Item = Centroid>,
    total: f64,
    compression: u32,
    mut emit: impl FnMut(Centroid),
) {
    let Some(mut first) = centroids.next() else { return };
    let cost = FINENESS * f64::from(compression) * total / (TAU * libm::log(total));
    let most_room = cost * MOST_SHARES * total / f64::from(compression);
    let scale = 1.0 / total;
    // The open centroid: its last mean, its weight, and half its values' distances from its first mean, over `total`.
    let (mut last_mean, mut weight, mut distances) = (first.mean, first.weight, 0.0);
    let (mut before, mut room) = (0.0, 0.0);
    let joined = |first: Centroid, last_mean: f64, weight: f64, distances: f64| {
        let half = distances / (scale * weight);
        Centroid { mean: (first.mean + half + half).min(last_mean), weight }
    };
    for next in centroids {
        let (together, end) = (weight + next.weight, before + weight + next.weight);
        if together * cost <= f64::min(room, end * (total - end)) {
            distances += (next.mean * 0.5 - first.mean * 0.5) * (next.weight * scale);
            (last_mean, weight) = (next.mean, together);
        } else {
            emit(if weight == first.weight { first } else { joined(first, last_mean, weight, distances) });
            before += weight;
            room = f64::min(before * (total - before), most_room);
            (first, last_mean, weight, distances) = (next, next.mean, next.weight, 0.0);
        }
    }
    emit(joined(first, last_mean, weight, distances));
}
