//! Module types: a safe trait, and the C callbacks that the server reaches it through.
//!
//! A panic while loading or copying is caught and fails that value. A panic while saving is not:
//! going on would pass a damaged file as good.

use super::arg::Arg;
use super::context::warn;
use super::error::c_string;
use super::io::{Aof, Digest, Rdb};
use super::memory_rule::check_in_callback;
use super::module::Module;
use crate::codec::{DecodeError, Sink, Source};
use crate::memory::{Footprint, MemoryRule, OutOfMemory, Relocator, size_class};
use redis_module::raw::{self, RedisModuleIO, RedisModuleString};
use std::ffi::{CStr, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

pub trait DataType {
    /// `Send`, because the server frees large values on another thread.
    type Value: Footprint + Send + 'static;
    /// Exactly nine characters.
    const NAME: &'static CStr;
    /// The version that `save` writes, and the oldest that `load` reads.
    const VERSION: i32;
    const OLDEST_VERSION: i32 = Self::VERSION;

    /// A static that belongs to this type alone.
    fn slot() -> &'static TypeSlot;
    /// Also makes the value's digest.
    fn save(value: &Self::Value, sink: &mut dyn Sink);
    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Self::Value, DecodeError>;
    fn rewrite(value: &Self::Value, aof: &mut Aof);
    fn copy(value: &Self::Value, rule: MemoryRule) -> Result<Self::Value, OutOfMemory>;
}

/// A type's handle in the server, and how many values of it there are.
pub struct TypeSlot {
    raw: AtomicPtr<raw::RedisModuleType>,
    values: AtomicUsize,
    bytes: AtomicUsize,
}

impl TypeSlot {
    pub const fn new() -> Self {
        Self { raw: AtomicPtr::new(ptr::null_mut()), values: AtomicUsize::new(0), bytes: AtomicUsize::new(0) }
    }

    pub fn values(&self) -> usize {
        self.values.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn raw(&self) -> *mut raw::RedisModuleType {
        self.raw.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn resize(&self, before: usize, after: usize) {
        if before != after {
            self.bytes.fetch_add(after.wrapping_sub(before), Relaxed);
        }
    }

    /// Counts a value and boxes it for the server.
    pub(super) fn enlist<V: Footprint>(&self, value: V) -> *mut c_void {
        self.values.fetch_add(1, Relaxed);
        self.resize(0, boxed_bytes(&value));
        Box::into_raw(Box::new(value)).cast()
    }
}

fn boxed_bytes<V: Footprint>(value: &V) -> usize {
    size_class(size_of::<V>()) + value.heap_bytes()
}

impl Module<'_> {
    /// Returns false if another module has the name.
    pub fn register_type<T: DataType>(&self) -> bool {
        let mut methods = raw::RedisModuleTypeMethods {
            version: raw::REDISMODULE_TYPE_METHOD_VERSION.into(),
            rdb_load: Some(load::<T>),
            rdb_save: Some(save::<T>),
            aof_rewrite: Some(rewrite::<T>),
            mem_usage: Some(memory_usage::<T>),
            digest: Some(digest::<T>),
            free: Some(free::<T>),
            free_effort: Some(free_effort::<T>),
            copy: Some(copy::<T>),
            defrag: Some(defrag::<T>),
            // SAFETY: the other fields are an integer and optional callbacks.
            ..unsafe { mem::zeroed() }
        };
        // SAFETY: the module is loading, and the server copies the table.
        let raw = unsafe { api!(RedisModule_CreateDataType)(self.0.raw, T::NAME.as_ptr(), T::VERSION, &mut methods) };
        T::slot().raw.store(raw, Relaxed);
        !raw.is_null()
    }
}

/// # Safety
/// `value` came from [`TypeSlot::enlist`] for `T`, and outlives `'a` unchanged. That holds for the
/// value that the server passes to a callback of `T`.
unsafe fn borrow<'a, T: DataType>(value: *const c_void) -> &'a T::Value {
    // SAFETY: by the caller.
    unsafe { &*value.cast() }
}

unsafe extern "C" fn load<T: DataType>(stream: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    let loaded = catch_unwind(|| {
        if !(T::OLDEST_VERSION..=T::VERSION).contains(&version) {
            return Err(DecodeError::UnknownVersion(version.into()));
        }
        T::load(&mut Rdb(stream), version, &check_in_callback)
    });
    match loaded.unwrap_or(Err(DecodeError::Malformed)) {
        Ok(value) => T::slot().enlist(value),
        Err(cause) => {
            let message = c_string(format!("cannot load a {} value: {cause}", T::NAME.to_string_lossy()));
            // SAFETY: the stream is live, and the message is an argument, never the format.
            unsafe { api!(RedisModule_LogIOError)(stream, c"warning".as_ptr(), c"%s".as_ptr(), message.as_ptr()) };
            ptr::null_mut()
        }
    }
}

unsafe extern "C" fn save<T: DataType>(stream: *mut RedisModuleIO, value: *mut c_void) {
    // SAFETY: this is a callback of `T`.
    T::save(unsafe { borrow::<T>(value) }, &mut Rdb(stream));
}

unsafe extern "C" fn rewrite<T: DataType>(stream: *mut RedisModuleIO, key: *mut RedisModuleString, value: *mut c_void) {
    // SAFETY: this is a callback of `T`.
    T::rewrite(unsafe { borrow::<T>(value) }, &mut Aof { stream, key: &Arg(key) });
}

unsafe extern "C" fn digest<T: DataType>(digest: *mut raw::RedisModuleDigest, value: *mut c_void) {
    // SAFETY: this is a callback of `T`, and the digest is live.
    unsafe {
        T::save(borrow::<T>(value), &mut Digest(digest));
        api!(RedisModule_DigestEndSequence)(digest);
    }
}

unsafe extern "C" fn memory_usage<T: DataType>(value: *const c_void) -> usize {
    // The server wraps each value in a pair of pointers that it does not count itself.
    const WRAPPER_BYTES: usize = 16;
    // SAFETY: this is a callback of `T`.
    WRAPPER_BYTES + boxed_bytes(unsafe { borrow::<T>(value) })
}

/// One for each page. Above 64 the server may free the value off the main thread.
unsafe extern "C" fn free_effort<T: DataType>(_key: *mut RedisModuleString, value: *const c_void) -> usize {
    // SAFETY: this is a callback of `T`.
    1 + unsafe { borrow::<T>(value) }.heap_bytes() / 4096
}

unsafe extern "C" fn free<T: DataType>(value: *mut c_void) {
    // SAFETY: this is a callback of `T`, and the server gives up the value.
    let value = unsafe { Box::<T::Value>::from_raw(value.cast()) };
    T::slot().values.fetch_sub(1, Relaxed);
    T::slot().resize(boxed_bytes(&*value), 0);
}

unsafe extern "C" fn copy<T: DataType>(
    _from: *mut RedisModuleString,
    _to: *mut RedisModuleString,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: this is a callback of `T`.
    let value = unsafe { borrow::<T>(value) };
    match catch_unwind(AssertUnwindSafe(|| T::copy(value, &check_in_callback))) {
        Ok(Ok(copy)) => return T::slot().enlist(copy),
        Ok(Err(cause)) => warn(None, &format!("cannot copy a {} value: {cause}", T::NAME.to_string_lossy())),
        Err(_logged_panic) => {}
    }
    ptr::null_mut()
}

/// Finishes in one go: a value has a few small allocations for each layer, at most.
unsafe extern "C" fn defrag<T: DataType>(
    context: *mut raw::RedisModuleDefragCtx,
    _key: *mut RedisModuleString,
    value: *mut *mut c_void,
) -> c_int {
    // SAFETY: this is a callback of `T`, so `value` points at a box that nothing else uses now.
    // `DefragAlloc` does what `Relocator` asks of a mover.
    unsafe {
        let mut mover = |block| api!(RedisModule_DefragAlloc)(context, block);
        (*value.cast::<Box<T::Value>>()).relocate(&mut Relocator::new(&mut mover));
    }
    0
}
