//! A family's own module type.

use super::family::{FilterFamily, StoredFilter};
use super::window::MaybeWindowed;
use super::{dump, dump_watch};
use crate::base::codec::{DecodeError, Sink, Source};
use crate::base::memory::{MemoryRule, OutOfMemory};
use crate::base::time::Millis;
use crate::host::{Aof, DataType, TypeSlot};
use crate::structures::filter::{Membership, Stored};
use std::ffi::CStr;
use std::marker::PhantomData;

pub struct OwnType<F>(PhantomData<F>);

impl<F: FilterFamily> DataType for OwnType<F> {
    type Value = StoredFilter<F>;
    const NAME: &'static CStr = F::NAMES.own_type;
    const LABEL: &'static str = F::NAMES.own_label;
    const VERSION: i32 = F::VERSION as i32;
    const REWRITE: Option<fn(&Self::Value, &mut Aof)> = Some(|value, aof| dump::rewrite::<F>(value.chunks(), aof));
    const AGES: bool = F::Blocked::CAN_HAVE_WINDOW;

    #[inline]
    fn slot() -> &'static TypeSlot<Self> {
        F::slot()
    }

    fn save(value: &Self::Value, sink: &mut dyn Sink) {
        value.save(sink);
    }

    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Self::Value, DecodeError> {
        Stored::from_partial(F::load(source, version, rule)?)
    }

    fn copy(value: &Self::Value, rule: MemoryRule) -> Result<Self::Value, OutOfMemory> {
        value.try_clone(rule)
    }

    #[inline]
    fn is_past_capacity(value: &Self::Value) -> bool {
        matches!(value, Stored::Ready(filter) if filter.is_past_capacity())
    }

    #[inline]
    fn forgets_at(value: &Self::Value) -> Option<Millis> {
        if let Stored::Ready(filter) = value { filter.forgets_at() } else { None }
    }

    fn forget(value: &mut Self::Value, now: Millis) {
        if let Stored::Ready(filter) = value {
            filter.forget(now);
        }
    }

    fn note_new_address(from: usize, to: Option<usize>) {
        dump_watch::follow_value(from, to);
    }
}
