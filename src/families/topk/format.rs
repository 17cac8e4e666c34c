//! RedisBloom's `TopK-TYPE`, version 0.
//!
//! ```text
//! unsigned k, width, depth | double decay | the buckets, row by row | k heap entries | k items, each with a zero byte
//! ```

use super::core::{BUCKET_BYTES, Decay, Leaders, MAX_K, Shape, TopK, fingerprint};
use crate::codec::{self, DecodeError, Sink, Source, narrow, require};
use crate::memory::{Demand, MemoryRule};
use crate::rows::Rows;
use serde::{Deserialize, Serialize};

const ENTRY_BYTES: usize = 24;

#[derive(Serialize, Deserialize)]
struct Entry {
    fingerprint: u32,
    length: u32,
    /// RedisBloom leaves a pointer here, and its loader ignores it. Our first entry has the generator's state.
    spare: u64,
    count: u32,
    padding: u32,
}

pub fn save(top: &TopK, sink: &mut dyn Sink) {
    sink.unsigned(top.leaders.k() as u64);
    top.rows.save(sink);
    sink.double(top.decay.base());
    sink.bytes(&top.buckets);
    let (mut bytes, mut state) = (Vec::with_capacity(top.leaders.k() * ENTRY_BYTES), top.decay.state);
    for (item, count) in top.leaders.entries() {
        let fingerprint = if count > 0 { fingerprint(item) } else { 0 };
        codec::pack(
            &Entry { fingerprint, length: item.len() as u32, spare: std::mem::take(&mut state), count, padding: 0 },
            &mut bytes,
        );
    }
    sink.bytes(&bytes);
    for (item, _) in top.leaders.entries() {
        sink.bytes(&[item, &[0]].concat());
    }
}

/// RedisBloom saves an item only up to its first zero byte, so the stored length is not used.
pub fn load(source: &mut dyn Source, rule: MemoryRule) -> Result<TopK, DecodeError> {
    let (k, rows, decay): (u32, _, _) = (narrow(source, "k")?, Rows::load(source)?, source.double()?);
    require((1..=MAX_K).contains(&k), "k")?;
    require(Shape::is_decay(decay), "decay")?;
    let (buckets, heap) = (rows.load_grid(BUCKET_BYTES, source, rule)?, source.bytes()?);
    require(heap.len() == k as usize * ENTRY_BYTES, "heap length")?;
    let extra = u64::from(k) * Leaders::BYTES_EACH;
    rule(Demand { total: buckets.len() as u64 + extra, extra })?;
    let mut entries = Vec::with_capacity(k as usize);
    for entry in heap.chunks_exact(ENTRY_BYTES) {
        let mut item = source.bytes()?.into_vec();
        require(item.pop() == Some(0), "item")?;
        entries.push((item.into(), codec::unpack::<Entry>(entry)?.0.count));
    }
    let decay = Decay::new(decay, codec::unpack::<Entry>(&heap)?.0.spare);
    Ok(TopK { rows, buckets, decay, leaders: Leaders::new(entries.into_iter()) })
}
