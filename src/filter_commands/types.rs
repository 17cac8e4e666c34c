//! A family's two module types: its own, and RedisBloom's for complete classic filters.

use super::family::FilterFamily;
use crate::codec::{DecodeError, Sink, Source};
use crate::filter::Stored;
use crate::host::{Aof, DataType, TypeSlot};
use crate::memory::{MemoryRule, OutOfMemory};
use crate::time::Millis;
use std::ffi::CStr;
use std::marker::PhantomData;

pub struct OwnType<F>(PhantomData<F>);
pub struct ClassicType<F>(PhantomData<F>);

fn rewrite<F: FilterFamily>(value: &Stored<F::Filter>, aof: &mut Aof) {
    for (iterator, data) in value.chunks() {
        aof.emit(F::NAMES.load_chunk, &[aof.key(), iterator.to_string().as_bytes(), &data]);
    }
}

impl<F: FilterFamily> DataType for OwnType<F> {
    type Value = Stored<F::Filter>;
    const NAME: &'static CStr = F::NAMES.own_type;
    const LABEL: &'static str = F::NAMES.own_label;
    const VERSION: i32 = F::VERSION as i32;
    const REWRITE: Option<fn(&Self::Value, &mut Aof)> = Some(rewrite::<F>);
    const AGES: bool = F::AGES;

    #[inline]
    fn slot() -> &'static TypeSlot<Self> {
        F::slots().0
    }

    fn save(value: &Self::Value, sink: &mut dyn Sink) {
        value.save(sink);
    }

    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Self::Value, DecodeError> {
        F::load(source, version, rule)
    }

    fn copy(value: &Self::Value, rule: MemoryRule) -> Result<Self::Value, OutOfMemory> {
        value.try_clone(rule)
    }

    #[inline]
    fn forgets_at(value: &Self::Value) -> Option<Millis> {
        if let Stored::Ready(filter) = value { F::forgets_at(filter) } else { None }
    }

    fn forget(value: &mut Self::Value, now: Millis) {
        if let Stored::Ready(filter) = value {
            F::forget(filter, now);
        }
    }
}

impl<F: FilterFamily> DataType for ClassicType<F> {
    type Value = Stored<F::Filter>;
    const NAME: &'static CStr = F::NAMES.classic_type;
    const LABEL: &'static str = F::NAMES.classic_label;
    const VERSION: i32 = 4;
    const OLDEST_VERSION: i32 = F::OLDEST_CLASSIC_VERSION;
    const IS_REDISBLOOMS: bool = true;
    const REWRITE: Option<fn(&Self::Value, &mut Aof)> = Some(rewrite::<F>);

    #[inline]
    fn slot() -> &'static TypeSlot<Self> {
        F::slots().1
    }

    fn save(value: &Self::Value, sink: &mut dyn Sink) {
        let Stored::Ready(filter) = value else { unreachable!("only complete filters are given RedisBloom's type") };
        F::save_classic(filter, sink);
    }

    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Self::Value, DecodeError> {
        F::load_classic(source, version, rule).map(Stored::Ready)
    }

    fn copy(value: &Self::Value, rule: MemoryRule) -> Result<Self::Value, OutOfMemory> {
        value.try_clone(rule)
    }
}
