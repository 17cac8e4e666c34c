//! Filters: `sluice-bf`, and RedisBloom's `MBbloom--` for complete classic ones.

use crate::codec::{DecodeError, Sink, Source};
use crate::families::bloom::core::{Stored, redisbloom};
use crate::host::{Aof, DataType};
use crate::memory::{MemoryRule, OutOfMemory};
use crate::types::{VERSION, own_slot};
use std::ffi::CStr;

pub const LOAD_CHUNK: &CStr = c"bf.loadchunk";

pub struct FilterType;

impl DataType for FilterType {
    type Value = Stored;
    const NAME: &'static CStr = c"sluice-bf";
    const VERSION: i32 = VERSION;
    own_slot!();

    fn save(value: &Stored, sink: &mut dyn Sink) {
        value.save(sink);
    }

    fn load(source: &mut dyn Source, _version: i32, rule: MemoryRule) -> Result<Stored, DecodeError> {
        Stored::load(source, rule)
    }

    fn rewrite(value: &Stored, aof: &mut Aof) {
        value.chunks().for_each(|(iterator, data)| aof.chunk(LOAD_CHUNK, iterator, &data));
    }

    fn copy(value: &Stored, rule: MemoryRule) -> Result<Stored, OutOfMemory> {
        value.try_clone(rule)
    }
}

pub struct ClassicType;

impl DataType for ClassicType {
    type Value = Stored;
    const NAME: &'static CStr = c"MBbloom--";
    const VERSION: i32 = 4;
    const OLDEST_VERSION: i32 = 2;
    own_slot!();

    fn save(value: &Stored, sink: &mut dyn Sink) {
        redisbloom::save(value, sink);
    }

    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Stored, DecodeError> {
        redisbloom::load(source, version, rule).map(Stored::Ready)
    }

    fn rewrite(value: &Stored, aof: &mut Aof) {
        FilterType::rewrite(value, aof);
    }

    fn copy(value: &Stored, rule: MemoryRule) -> Result<Stored, OutOfMemory> {
        value.try_clone(rule)
    }
}
