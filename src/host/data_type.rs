//! A module type, as a safe trait, and the life of its values in the server's keeping.

use super::ageing::{self, Ageing};
use super::io::Aof;
use crate::base::codec::{DecodeError, Sink, Source};
use crate::base::memory::{Footprint, MemoryRule, OutOfMemory, size_class};
use crate::base::time::Millis;
use redis_module::raw;
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// A module type. It is implemented on a unit struct and not on the value, since two types may share a value.
pub trait DataType: Sized + 'static {
    /// `Send`, because the server frees large values on another thread.
    type Value: Footprint + Send + 'static;
    /// Exactly nine characters.
    const NAME: &'static CStr;
    /// What `INFO` calls its values; empty for a type that has none.
    const LABEL: &'static str;
    /// The version that `save` writes, and the oldest that `load` reads.
    const VERSION: i32;
    const OLDEST_VERSION: i32 = 1;
    /// The newest version that `load` reads. RedisBloom may write a later one than `save` does.
    const NEWEST_VERSION: i32 = Self::VERSION;
    /// Whether RedisBloom has this type too, so that its values must travel in a form that it knows.
    const IS_REDISBLOOMS: bool = false;
    /// Writes a value to a rewritten AOF in pieces. Without it, the value goes there whole.
    const REWRITE: Option<fn(&Self::Value, &mut Aof)> = None;
    /// Whether its commands give every key a time to live, so that a `volatile-*` policy can evict them all.
    const ALWAYS_EXPIRES: bool = false;
    /// Whether `forgets_at` can give a time.
    const AGES: bool = false;

    /// Where the host keeps this type's handle and counts. Write it with [`own_slot!`].
    fn slot() -> &'static TypeSlot<Self>;
    /// Writes the value to an RDB, a `SLUICE.SYNC` record or a digest.
    fn save(value: &Self::Value, sink: &mut dyn Sink);
    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Self::Value, DecodeError>;
    /// For `COPY`.
    fn copy(value: &Self::Value, rule: MemoryRule) -> Result<Self::Value, OutOfMemory>;

    /// Whether the value has grown beyond what it was created for. `INFO` counts those that have.
    fn is_past_capacity(_value: &Self::Value) -> bool {
        false
    }

    /// When a part of the value ages out. `forget` is then called, whether or not the key is used.
    fn forgets_at(_value: &Self::Value) -> Option<Millis> {
        None
    }

    /// Frees what has aged out. Every copy does this by itself, so it must change no answer.
    fn forget(_value: &mut Self::Value, _now: Millis) {}

    /// Hears that defragmentation has moved a value, or with `None` that it is about to be freed, on any thread.
    fn note_new_address(_from: usize, _to: Option<usize>) {}
}

/// The body of [`DataType::slot`]. A static cannot be generic, so each type has to declare its own.
macro_rules! own_slot {
    ($type:ty) => {{
        static SLOT: $crate::host::TypeSlot<$type> = $crate::host::TypeSlot::new();
        &SLOT
    }};
}
pub(crate) use own_slot;

/// A type's handle in the server. Only the registration of `T` fills a slot for `T`, so a value
/// with this handle is a `T::Value`, whatever `DataType::slot` does.
pub struct TypeSlot<T> {
    pub(super) state: TypeState,
    owner: PhantomData<fn() -> T>,
}

pub(super) struct TypeState {
    pub handle: AtomicPtr<raw::RedisModuleType>,
    pub values: AtomicUsize,
    pub bytes: AtomicUsize,
}

impl<T> TypeSlot<T> {
    pub const fn new() -> Self {
        let state = TypeState {
            handle: AtomicPtr::new(ptr::null_mut()),
            values: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
        };
        Self { state, owner: PhantomData }
    }
}

#[inline]
pub(super) fn handle<T: DataType>() -> *mut raw::RedisModuleType {
    T::slot().state.handle.load(Relaxed)
}

pub(super) fn boxed_bytes<V: Footprint>(value: &V) -> usize {
    size_class(size_of::<V>()) + value.heap_bytes()
}

/// The values of all types that are past their capacity now.
pub(super) static PAST_CAPACITY: AtomicUsize = AtomicUsize::new(0);

/// What one value adds to the figures of `INFO`. The default is that of no value.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    bytes: usize,
    past_capacity: usize,
}

impl Tally {
    #[inline]
    pub fn of<T: DataType>(value: &T::Value) -> Self {
        Self { bytes: boxed_bytes(value), past_capacity: T::is_past_capacity(value).into() }
    }
}

#[inline]
pub(super) fn recount<T: DataType>(before: Tally, after: Tally) {
    let adjust = |total: &AtomicUsize, before: usize, after: usize| {
        if before != after {
            // The difference and the sum both wrap, so a figure that falls is subtracted.
            total.fetch_add(after.wrapping_sub(before), Relaxed);
        }
    };
    adjust(&T::slot().state.bytes, before.bytes, after.bytes);
    adjust(&PAST_CAPACITY, before.past_capacity, after.past_capacity);
}

/// Counts a value and boxes it for the server, which ends its life by [`take_back`].
pub(super) fn hand_over<T: DataType>(value: T::Value) -> *mut c_void {
    T::slot().state.values.fetch_add(1, Relaxed);
    recount::<T>(Tally::default(), Tally::of::<T>(&value));
    let due = T::forgets_at(&value);
    let address = Box::into_raw(Box::new(value));
    // SAFETY: the value was just boxed for `T`, and `due` was read from it.
    unsafe { reschedule::<T>(address, None, due) };
    address.cast()
}

/// # Safety
/// `value` came from [`hand_over`] for `T`, and the server gives it up. This may be any thread.
pub(super) unsafe fn take_back<T: DataType>(value: *mut c_void) {
    let address = value.cast::<T::Value>();
    if T::AGES {
        // SAFETY: the value is a live box. It is read under the schedule's lock, so the main thread is not ageing it.
        ageing::cancel(value, || T::forgets_at(unsafe { &*address }));
    }
    T::note_new_address(value.addr(), None);
    // SAFETY: `hand_over` boxed the value, and neither the server nor the schedule has it any more.
    let value = unsafe { Box::from_raw(address) };
    T::slot().state.values.fetch_sub(1, Relaxed);
    recount::<T>(Tally::of::<T>(&value), Tally::default());
}

/// Moves a value's place in the schedule of ageing.
///
/// # Safety
/// Unless `after` is `None`, `value` came from [`hand_over`] for `T`, and forgets at `after`.
#[inline]
pub(super) unsafe fn reschedule<T: DataType>(value: *mut T::Value, before: Option<Millis>, after: Option<Millis>) {
    if T::AGES && before != after {
        ageing::cancel(value.cast(), || before);
        if let Some(due) = after {
            // SAFETY: the value is a `T::Value` that lives until `take_back`, which cancels this first.
            unsafe { ageing::schedule(value.cast(), due, Ageing(forget::<T>)) };
        }
    }
}

unsafe fn forget<T: DataType>(value: *mut c_void, now: Millis) -> Option<Millis> {
    // SAFETY: `reschedule` pairs this function only with a `T::Value`. The schedule runs between commands, so nothing
    // else borrows it.
    let value = unsafe { &mut *value.cast::<T::Value>() };
    let before = Tally::of::<T>(value);
    T::forget(value, now);
    recount::<T>(before, Tally::of::<T>(value));
    T::forgets_at(value)
}
