//! RedisBloom's module type, which holds a complete classic filter.

use super::super::{FilterFamily, dump, dump_watch};
use super::ClassicFilter;
use crate::base::codec::{DecodeError, Sink, Source};
use crate::base::memory::{MemoryRule, OutOfMemory};
use crate::host::{Aof, DataType, TypeSlot};
use crate::structures::filter::chunks::Chunked;
use crate::structures::filter::{Contents, Membership};
use std::ffi::CStr;
use std::marker::PhantomData;

pub struct ClassicType<F>(PhantomData<F>);

impl<F: FilterFamily> DataType for ClassicType<F> {
    type Value = F::Classic;
    const NAME: &'static CStr = F::Classic::TYPE_NAME;
    const LABEL: &'static str = F::Classic::LABEL;
    const VERSION: i32 = 4;
    const OLDEST_VERSION: i32 = F::Classic::OLDEST_VERSION;
    const IS_REDISBLOOMS: bool = true;
    const REWRITE: Option<fn(&F::Classic, &mut Aof)> =
        Some(|filter, aof| dump::rewrite::<F>(Contents::of_complete(filter).chunks(), aof));

    #[inline]
    fn slot() -> &'static TypeSlot<Self> {
        F::Classic::slot()
    }

    fn save(filter: &F::Classic, sink: &mut dyn Sink) {
        filter.save(sink);
    }

    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<F::Classic, DecodeError> {
        F::Classic::load(source, version, rule)
    }

    fn copy(filter: &F::Classic, rule: MemoryRule) -> Result<F::Classic, OutOfMemory> {
        filter.try_clone(rule)
    }

    #[inline]
    fn is_past_capacity(filter: &F::Classic) -> bool {
        filter.is_past_capacity()
    }

    fn note_new_address(from: usize, to: Option<usize>) {
        dump_watch::follow_value(from, to);
    }
}
