//! RedisBloom's RDB value and dump header, read and written byte for byte.

use super::super::core::classic::BucketTable;
use super::super::core::{Classic, Tuning};
use super::MAGIC;
use crate::base::codec::{self, DecodeError, Sink, Source, narrow, require};
use crate::base::memory::{Buffer, Demand, MemoryRule, OutOfMemory};
use crate::structures::filter::chunks::{Chunked, Part, Parts, PartsMut, Stamp};
use crate::structures::filter::count_unlike;
use crate::structures::filter::work::check_memory;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct PackedHeader {
    items: u64,
    first_buckets: u64,
    deletes: u64,
    tables: u64,
    bucket_size: u16,
    max_iterations: u16,
    expansion: u16,
}

impl PackedHeader {
    fn new(&Classic { tuning, items, deletes, ref tables, .. }: &Classic) -> Self {
        let Tuning { bucket_size, max_iterations, expansion } = tuning;
        let first_buckets = tables[0].buckets;
        let tables = tables.len() as u64;
        Self { items, first_buckets, deletes, tables, bucket_size: bucket_size.into(), max_iterations, expansion }
    }

    /// The checked tuning, and the number of buckets in each table.
    fn tuning(&self) -> Result<(Tuning, impl Iterator<Item = u64> + Clone), DecodeError> {
        let bucket_size = self.bucket_size.try_into().map_err(|_| DecodeError::Field("bucket size"))?;
        let tuning =
            Tuning { bucket_size, max_iterations: self.max_iterations, expansion: self.expansion }.validated()?;
        let sizes = tuning.table_sizes(self.first_buckets).take(self.tables as usize);
        require(self.tables > 0 && sizes.clone().count() as u64 == self.tables, "table count or size")?;
        Ok((tuning, sizes))
    }
}

impl Chunked for Classic {
    fn header(&self, _fingerprint: Option<u64>) -> Vec<u8> {
        let mut out = Vec::new();
        codec::pack(&PackedHeader { items: count_unlike(MAGIC, self.items), ..PackedHeader::new(self) }, &mut out);
        out
    }

    fn stamp(&self) -> Option<Stamp> {
        None
    }

    fn moves(&self) -> u32 {
        self.moves
    }

    fn parts(&self) -> Parts<'_> {
        self.tables.iter().map(|table| Part::Array(&table.slots)).collect()
    }

    fn parts_mut(&mut self) -> PartsMut<'_> {
        self.tables.iter_mut().map(|table| Part::Array(&mut table.slots)).collect()
    }

    fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        let mut copy = Self::allocate(self.tables.iter().map(|table| table.buckets), self.tuning, rule)?;
        copy.tables.iter_mut().zip(&*self.tables).for_each(|(to, from)| to.slots.fill_from(&from.slots));
        Ok(Self { items: self.items, deletes: self.deletes, ..copy })
    }
}

pub(super) fn decode_header(bytes: &[u8], rule: MemoryRule) -> Result<Classic, DecodeError> {
    let (packed, rest) = codec::unpack::<PackedHeader>(bytes)?;
    // From 2.2.0 to 2.2.10, RedisBloom wrote eight more bytes, which mean nothing.
    require(matches!(rest.len(), 0 | 8), "header length")?;
    let (tuning, sizes) = packed.tuning()?;
    let empty = Classic::allocate(sizes, tuning, rule)?;
    Ok(Classic { items: packed.items, deletes: packed.deletes, ..empty })
}

/// Writes an `MBbloomCF` value.
pub fn save(classic: &Classic, sink: &mut dyn Sink) {
    let PackedHeader { items, first_buckets, deletes, tables, bucket_size, max_iterations, expansion } =
        PackedHeader::new(classic);
    for field in [tables, first_buckets, items, deletes, bucket_size.into(), max_iterations.into(), expansion.into()] {
        sink.unsigned(field);
    }
    for table in classic.tables.iter() {
        sink.unsigned(table.buckets);
        sink.bytes(table.slots.run(0));
    }
}

/// Reads an `MBbloomCF` value.
pub fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Classic, DecodeError> {
    if version < 4 {
        return Err(DecodeError::Unsupported(
            "the filter uses the hash of RedisBloom 2.0 and before, so its items would not be found; rebuild it from them",
        ));
    }
    let packed = PackedHeader {
        tables: source.unsigned()?,
        first_buckets: source.unsigned()?,
        items: source.unsigned()?,
        deletes: source.unsigned()?,
        bucket_size: narrow(source, "bucket size")?,
        max_iterations: narrow(source, "iteration count")?,
        expansion: narrow(source, "expansion")?,
    };
    let (tuning, sizes) = packed.tuning()?;
    let mut tables = Vec::new();
    let mut total = 0;
    for buckets in sizes {
        require(source.unsigned()? == buckets, "bucket count")?;
        // The server allocates the array as it reads it, as it does any string.
        let slots = source.bytes()?;
        require(slots.len() as u64 == buckets * u64::from(tuning.bucket_size), "table length")?;
        total += slots.len() as u64;
        check_memory(Demand { total, extra: 0 }, rule)?;
        tables.push(BucketTable { slots: Buffer::Whole(slots), buckets, bucket_size: tuning.bucket_size });
    }
    Ok(Classic { tuning, items: packed.items, deletes: packed.deletes, tables: tables.into(), moves: 0 })
}
