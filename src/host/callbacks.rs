//! The C callbacks through which the server reaches a module type.
//!
//! A panic while loading or copying is caught and fails that value. A panic while saving is not:
//! going on would pass a damaged file as good.

use super::arg::Arg;
use super::data_type::{DataType, TypeState, boxed_bytes, hand_over, reschedule, take_back};
use super::error::c_string;
use super::io::{Aof, DigestSink, Rdb};
use super::whole_value::{self, ErasedType};
use super::{memory_rule, server};
use crate::base::codec::DecodeError;
use crate::base::memory::{Footprint, Relocator};
use redis_module::raw::{self, RedisModuleIO, RedisModuleString};
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr};

/// A module type as a family lists it.
#[derive(Clone, Copy)]
pub struct Type {
    pub(super) label: &'static str,
    pub(super) state: fn() -> &'static TypeState,
    /// Takes the context in which the module loads. Returns false if another module has the name.
    pub(super) register: unsafe fn(*mut raw::RedisModuleCtx) -> bool,
}

impl Type {
    pub const fn of<T: DataType>() -> Self {
        Self { label: T::LABEL, state: || &T::slot().state, register: register::<T> }
    }
}

unsafe fn register<T: DataType>(loading: *mut raw::RedisModuleCtx) -> bool {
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
    let handle = unsafe { api!(RedisModule_CreateDataType)(loading, T::NAME.as_ptr(), T::VERSION, &mut methods) };
    if !handle.is_null() {
        T::slot().state.handle.store(handle, Relaxed);
        whole_value::register(ErasedType::of::<T>());
    }
    !handle.is_null()
}

/// # Safety
/// The server passed `value` to a callback of `T`, which has not returned.
unsafe fn borrow<'a, T: DataType>(value: *const c_void) -> &'a T::Value {
    // SAFETY: the server passes a callback of `T` only values that `hand_over` boxed for `T`.
    unsafe { &*value.cast() }
}

unsafe extern "C" fn load<T: DataType>(stream: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    let loaded = catch_unwind(|| {
        // SAFETY: the server keeps the stream until this callback returns.
        let mut rdb = unsafe { Rdb::new(stream) };
        // SAFETY: the server keeps the stream until this callback returns.
        let rule = unsafe { memory_rule::ForLoading::new(stream) };
        let value = whole_value::load::<T>(&mut rdb, version, &|demand| rule.check_before(demand))?;
        rule.check_after(value.heap_bytes() as u64, rdb.bytes_read)?;
        Ok(value)
    });
    match loaded.unwrap_or(Err(DecodeError::Malformed)) {
        Ok(value) => hand_over::<T>(value),
        Err(cause) => {
            let message = c_string(format!("cannot load a {} value: {cause}", T::NAME.to_string_lossy()));
            // SAFETY: the stream is live, and the message is an argument, never the format.
            unsafe { api!(RedisModule_LogIOError)(stream, c"warning".as_ptr(), c"%s".as_ptr(), message.as_ptr()) };
            ptr::null_mut()
        }
    }
}

unsafe extern "C" fn save<T: DataType>(stream: *mut RedisModuleIO, value: *mut c_void) {
    // SAFETY: this is a callback of `T`, and the server keeps the stream until it returns.
    unsafe { T::save(borrow::<T>(value), &mut Rdb::new(stream)) };
}

unsafe extern "C" fn rewrite<T: DataType>(stream: *mut RedisModuleIO, key: *mut RedisModuleString, value: *mut c_void) {
    // SAFETY: this is a callback of `T`.
    let value = unsafe { borrow::<T>(value) };
    // SAFETY: the server keeps the key's name until this callback returns.
    let key = unsafe { Arg::new(key) };
    // SAFETY: the server keeps the stream until this callback returns.
    let aof = &mut unsafe { Aof::new(stream, &key) };
    match T::REWRITE {
        Some(rewrite) => rewrite(value, aof),
        // The server itself adds the time to live.
        None => {
            let (name, args) = whole_value::command::<T>(key.bytes(), value, None);
            aof.emit(name, &args.iter().map(Vec::as_slice).collect::<Vec<_>>());
        }
    }
}

unsafe extern "C" fn digest<T: DataType>(digest: *mut raw::RedisModuleDigest, value: *mut c_void) {
    // SAFETY: this is a callback of `T`, and the digest is live.
    unsafe {
        T::save(borrow::<T>(value), &mut DigestSink::new(digest));
        api!(RedisModule_DigestEndSequence)(digest);
    }
}

unsafe extern "C" fn memory_usage<T: DataType>(value: *const c_void) -> usize {
    // The server wraps each value in a pair of pointers that it does not count itself.
    const WRAPPER_BYTES: usize = 16;
    // SAFETY: this is a callback of `T`.
    WRAPPER_BYTES + boxed_bytes(unsafe { borrow::<T>(value) })
}

/// The work of freeing a value, counted here in pages of memory. Above 64 the server may do it off the main thread.
unsafe extern "C" fn free_effort<T: DataType>(_key: *mut RedisModuleString, value: *const c_void) -> usize {
    // SAFETY: this is a callback of `T`.
    1 + unsafe { borrow::<T>(value) }.heap_bytes() / 4096
}

unsafe extern "C" fn free<T: DataType>(value: *mut c_void) {
    // SAFETY: this is a callback of `T`, and the server gives up the value.
    unsafe { take_back::<T>(value) };
}

unsafe extern "C" fn copy<T: DataType>(
    _from: *mut RedisModuleString,
    _to: *mut RedisModuleString,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: this is a callback of `T`.
    let value = unsafe { borrow::<T>(value) };
    match catch_unwind(AssertUnwindSafe(|| T::copy(value, &memory_rule::check_copy))) {
        Ok(Ok(copy)) => return hand_over::<T>(copy),
        Ok(Err(cause)) => server::warn(&format!("cannot copy a {} value: {cause}", T::NAME.to_string_lossy())),
        Err(_logged_panic) => {}
    }
    ptr::null_mut()
}

/// The server calls this again and again for a large value, with the cursor that it was last given.
unsafe extern "C" fn defrag<T: DataType>(
    context: *mut raw::RedisModuleDefragCtx,
    _key: *mut RedisModuleString,
    value: *mut *mut c_void,
) -> c_int {
    // SAFETY: this is a callback of `T`, so `value` points at a box that nothing else uses now.
    // `DefragAlloc` does what `Relocator` asks of a mover. The value is scheduled at its new address.
    unsafe {
        let mut cursor = 0;
        let can_resume = api!(RedisModule_DefragCursorGet)(context, &mut cursor) == 0;
        let mut mover = |block| api!(RedisModule_DefragAlloc)(context, block);
        let should_stop = || can_resume && api!(RedisModule_DefragShouldStop)(context) != 0;
        let mut relocator = Relocator::new(&mut mover, &should_stop, cursor as usize);

        let due = T::forgets_at(borrow::<T>(*value));
        reschedule::<T>((*value).cast(), due, None);
        let old_address = (*value).addr();
        (*value.cast::<Box<T::Value>>()).relocate(&mut relocator);
        T::note_new_address(old_address, Some((*value).addr()));
        reschedule::<T>((*value).cast(), None, due);

        let stopped_at = relocator.stopped_at();
        api!(RedisModule_DefragCursorSet)(context, stopped_at.unwrap_or(0) as _);
        stopped_at.is_some().into()
    }
}
