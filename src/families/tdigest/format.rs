//! RedisBloom's `TDIS-TYPE`, version 0.
//!
//! ```text
//! double compression, min, max | signed capacity, centroids, 0, compressions | double total, 0 | each mean | each weight
//! ```
//!
//! The zeros are for RedisBloom's buffer, which it empties before it saves.

use super::core::centroid::{self, Weighted};
use super::core::{Digest, MAX_COMPRESSION, MAX_TOTAL};
use crate::codec::{DecodeError, Sink, Source, narrow, require};
use crate::memory::{Demand, Footprint, MemoryRule};

pub fn save(digest: &Digest, sink: &mut dyn Sink) {
    [digest.compression.into(), digest.min, digest.max].into_iter().for_each(|field| sink.double(field));
    [digest.capacity(), digest.centroids.len() as u64, 0, digest.compressions]
        .into_iter()
        .for_each(|field| sink.signed(field as i64));
    [digest.total(), 0.0].into_iter().for_each(|field| sink.double(field));
    digest.centroids.iter().for_each(|centroid| sink.double(centroid.mean));
    centroid::weighted(&digest.centroids).for_each(|centroid| sink.double(centroid.weight));
}

pub fn load(source: &mut dyn Source, rule: MemoryRule) -> Result<Digest, DecodeError> {
    let (compression, min, max) = (source.double()?, source.double()?, source.double()?);
    require(compression.fract() == 0.0 && (1.0..=MAX_COMPRESSION.into()).contains(&compression), "compression")?;
    let (mut digest, _capacity) = (Digest::new(compression as u32), source.signed()?);
    let count: u64 = narrow(source, "centroid count")?;
    require(count <= digest.capacity() && source.signed()? == 0, "centroid count")?;
    digest.compressions = source.unsigned()?;
    let (total, _buffered) = (source.double()?, source.double()?);
    if count == 0 {
        return Ok(digest);
    }
    require(min.is_finite() && max.is_finite() && min <= max, "range")?;
    let mut centroids = Vec::new();
    for _ in 0..count {
        // Near the largest doubles, RedisBloom's means become infinite or not a number.
        let mean = Some(source.double()?).filter(|mean| !mean.is_nan()).unwrap_or(0.0).clamp(min, max);
        centroids.push(Weighted { mean, weight: 0.0 });
    }
    for centroid in &mut centroids {
        centroid.weight = source.double()?;
        require(centroid.weight >= 1.0 && centroid.weight.fract() == 0.0, "weight")?;
    }
    let sum = centroids.iter().map(|centroid| centroid.weight).sum::<f64>();
    require(total == sum && total < MAX_TOTAL, "total weight")?;
    // Its rounding can leave neighbours the wrong way round.
    centroids.sort_by(|a, b| a.mean.partial_cmp(&b.mean).expect("the means are numbers"));
    digest.centroids = centroid::list_of(centroids);
    digest.centroids.shrink_to_fit();
    rule(Demand { total: digest.heap_bytes() as u64, extra: 0 })?;
    Ok(Digest { min, max, ..digest })
}
