//! Filters: `sluice-bf`, and RedisBloom's `MBbloom--` for complete classic ones.

use crate::codec::{DecodeError, Sink, Source};
use super::core::{Stored, redisbloom};
use crate::host::{Aof, DataType, type_slot};
use crate::memory::{MemoryRule, OutOfMemory};
use std::ffi::CStr;

pub const LOAD_CHUNK: &CStr = c"bf.loadchunk";

pub struct FilterType;

impl DataType for FilterType {
    type Value = Stored;
    const NAME: &'static CStr = c"sluice-bf";
    const VERSION: i32 = 1;
    const LABEL: &'static str = "filter";
    const REWRITE: Option<fn(&Stored, &mut Aof)> = Some(rewrite);
    type_slot!(FilterType);

    fn save(value: &Stored, sink: &mut dyn Sink) {
        value.save(sink);
    }

    fn load(source: &mut dyn Source, _version: i32, rule: MemoryRule) -> Result<Stored, DecodeError> {
        Stored::load(source, rule)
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
    const LABEL: &'static str = "classic_filter";
    const IS_REDISBLOOMS: bool = true;
    const REWRITE: Option<fn(&Stored, &mut Aof)> = Some(rewrite);
    type_slot!(ClassicType);

    fn save(value: &Stored, sink: &mut dyn Sink) {
        redisbloom::save(value, sink);
    }

    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Stored, DecodeError> {
        redisbloom::load(source, version, rule).map(Stored::Ready)
    }

    fn copy(value: &Stored, rule: MemoryRule) -> Result<Stored, OutOfMemory> {
        value.try_clone(rule)
    }
}

fn rewrite(value: &Stored, aof: &mut Aof) {
    for (iterator, data) in value.chunks() {
        aof.emit(LOAD_CHUNK, &[aof.key(), iterator.to_string().as_bytes(), &data]);
    }
}
