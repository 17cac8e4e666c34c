//! What filters that delete store and replicate. Every struct here is frozen: a change is a new version.
//!
//! ```text
//! dump header    "sluiceCF", then the record `Header`; or RedisBloom's header, for a classic filter
//! parts          the prefix table; or each table of a classic filter, oldest first
//! ```

pub mod redisbloom;

use super::core::{Counting, Filter, Options, Tuning};
use crate::codec::{self, DecodeError, require};
use crate::filter::chunks::{Blank, Chunked, Part, Parts, PartsMut, Stamp};
use crate::filter::work::check_memory;
use crate::limits::{MAX_COUNT, is_error_rate};
use crate::memory::{Demand, Footprint, MemoryRule, OutOfMemory};
use crate::prefix_table::Shape;
use serde::{Deserialize, Serialize};
use smallvec::smallvec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const VERSION: u8 = 1;
/// Where RedisBloom's header has its item count; no filter holds this many.
const MAGIC: &[u8] = b"sluiceCF";

#[derive(Serialize, Deserialize)]
struct Header {
    fingerprint: u64,
    capacity: u64,
    is_announced: bool,
    error: f32,
    bucket_size: u8,
    max_iterations: u16,
    expansion: u16,
    deletes: u64,
    pages: u64,
    doubled: u64,
}

impl Header {
    fn new(Counting { options, deletes, table }: &Counting, fingerprint: u64) -> Self {
        let Options { capacity, is_announced, error, tuning: Tuning { bucket_size, max_iterations, expansion } } =
            *options;
        let Shape { pages, doubled } = table.shape();
        Self {
            fingerprint,
            capacity,
            is_announced,
            error,
            bucket_size,
            max_iterations,
            expansion,
            deletes: *deletes,
            pages,
            doubled,
        }
    }

    fn allocate(&self, rule: MemoryRule) -> Result<Counting, DecodeError> {
        let Self {
            capacity, is_announced, error, bucket_size, max_iterations, expansion, deletes, pages, doubled, ..
        } = *self;
        require((1..=MAX_COUNT).contains(&capacity), "capacity")?;
        require(is_error_rate(error), "error rate")?;
        let (tuning, shape) =
            (Tuning { bucket_size, max_iterations, expansion }.validated()?, Shape { pages, doubled }.validated()?);
        check_memory(Demand::new_value(shape.bytes()), rule)?;
        Ok(Counting { options: Options { capacity, is_announced, error, tuning }, deletes, table: shape.allocate() })
    }
}

impl Chunked for Filter {
    fn header(&self, fingerprint: Option<u64>) -> Vec<u8> {
        match self {
            Self::Counting(counting) => {
                [MAGIC, &codec::encode(VERSION, &Header::new(counting, fingerprint.unwrap_or(0)))].concat()
            }
            Self::Classic(classic) => redisbloom::encode_header(classic),
        }
    }

    fn from_header(header: &[u8], rule: MemoryRule) -> Result<Blank<Self>, DecodeError> {
        let Some(record) = header.strip_prefix(MAGIC) else {
            return Ok(Blank {
                filter: redisbloom::decode_header(header, rule)?,
                fingerprint: None,
                has_tables: false,
            });
        };
        let header: Header = codec::decode(VERSION, record)?;
        Ok(Blank {
            filter: Self::Counting(header.allocate(rule)?),
            fingerprint: Some(header.fingerprint),
            has_tables: true,
        })
    }

    #[inline]
    fn is_classic(&self) -> bool {
        matches!(self, Self::Classic(_))
    }

    /// A table may change in any way during its dump, so there is only one stage.
    fn stamp(&self) -> Stamp {
        let options = if let Self::Counting(counting) = self { counting.options } else { Options::DEFAULT };
        Stamp { fingerprint: xxh3_64_with_seed(&options.error.to_le_bytes(), options.capacity), stage: 1 }
    }

    fn parts(&self) -> Parts<'_> {
        match self {
            Self::Counting(counting) => smallvec![Part::Table(&counting.table)],
            Self::Classic(classic) => classic.tables.iter().map(|table| Part::Array(&table.slots)).collect(),
        }
    }

    fn parts_mut(&mut self) -> PartsMut<'_> {
        match self {
            Self::Counting(counting) => smallvec![Part::Table(&mut counting.table)],
            Self::Classic(classic) => classic.tables.iter_mut().map(|table| Part::Array(&mut table.slots)).collect(),
        }
    }

    fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        match self {
            Self::Counting(counting) => {
                rule(Demand::new_value(self.heap_bytes() as u64)).map(|()| Self::Counting(counting.clone()))
            }
            Self::Classic(classic) => Ok(Self::Classic(classic.try_clone(rule)?.into())),
        }
    }
}
