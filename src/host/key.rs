//! An open key and its value.

use super::arg::Arg;
use super::context::{Context, now_ms};
use super::data_type::{DataType, TypeSlot};
use crate::memory::Footprint;
use redis_module::raw;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

/// Borrows the [`Keyspace`](super::Keyspace), which never opens a key again while it is open for writing.
pub struct Key<'a> {
    /// Null for a missing key that was opened for reading; the server's getters accept that.
    raw: *mut raw::RedisModuleKey,
    keyspace: PhantomData<&'a ()>,
}

pub struct WriteKey<'a>(Key<'a>);

impl Key<'_> {
    #[inline(always)]
    fn open(context: Context, name: &Arg, mode: u32) -> Self {
        // SAFETY: the context and the name are live.
        let raw = unsafe { api!(RedisModule_OpenKey)(context.raw, name.0, mode as i32) };
        Self { raw, keyspace: PhantomData }
    }

    #[inline(always)]
    pub(super) fn for_reading(context: Context, name: &Arg) -> Self {
        Self::open(context, name, raw::REDISMODULE_READ)
    }

    /// Compared as an integer: newer servers have types that the bindings do not know.
    #[inline]
    fn is_of(&self, key_type: isize) -> bool {
        // SAFETY: the key is open or null.
        unsafe { api!(RedisModule_KeyType)(self.raw) as isize == key_type }
    }

    #[inline]
    pub fn is_missing(&self) -> bool {
        self.is_of(raw::REDISMODULE_KEYTYPE_EMPTY)
    }

    #[inline(always)]
    fn value_of<T: DataType>(&self) -> *mut T::Value {
        // SAFETY: the key is open or null. Its type is null unless it holds a module's value.
        unsafe {
            let found = api!(RedisModule_ModuleTypeGetType)(self.raw);
            if found.is_null() || found != T::slot().raw() {
                return ptr::null_mut();
            }
            api!(RedisModule_ModuleTypeGetValue)(self.raw).cast()
        }
    }

    #[inline(always)]
    pub fn get<T: DataType>(&self) -> Option<&T::Value> {
        // SAFETY: a value of type `T` is a `T::Value`, and nothing changes it during the borrow.
        unsafe { self.value_of::<T>().as_ref() }
    }

    /// The length of a string; `None` for any other value.
    pub fn string_len(&self) -> Option<usize> {
        // SAFETY: a key that holds a string is open.
        self.is_of(raw::REDISMODULE_KEYTYPE_STRING).then(|| unsafe { api!(RedisModule_ValueLength)(self.raw) })
    }

    /// The server re-encodes a short string to lend it, so check [`Self::string_len`] first.
    pub fn string(&self) -> Option<&[u8]> {
        // SAFETY: the bytes stay where they are until the key is changed, which needs `&mut self`.
        self.lend_string(raw::REDISMODULE_READ).map(|(start, len)| unsafe { slice::from_raw_parts(start, len) })
    }

    fn lend_string(&self, mode: u32) -> Option<(*mut u8, usize)> {
        let mut len = self.string_len()?;
        // SAFETY: the key is open and holds a string.
        let start = unsafe { api!(RedisModule_StringDMA)(self.raw, &mut len, mode as i32) };
        Some((start.cast(), len))
    }

    /// In Unix milliseconds.
    pub fn expiry_ms(&self) -> Option<u64> {
        if self.is_missing() {
            return None;
        }
        // SAFETY: the key is open.
        unsafe {
            match raw::RedisModule_GetAbsExpire {
                Some(get) => get(self.raw).try_into().ok(),
                None => u64::try_from(api!(RedisModule_GetExpire)(self.raw)).ok().map(|left| left + now_ms()),
            }
        }
    }
}

impl Drop for Key<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the key is open or null, and is not used again.
        unsafe { api!(RedisModule_CloseKey)(self.raw) }
    }
}

impl<'a> Deref for WriteKey<'a> {
    type Target = Key<'a>;

    fn deref(&self) -> &Key<'a> {
        &self.0
    }
}

impl WriteKey<'_> {
    #[inline(always)]
    pub(super) fn open(context: Context, name: &Arg) -> Self {
        Self(Key::open(context, name, raw::REDISMODULE_READ | raw::REDISMODULE_WRITE))
    }

    #[inline(always)]
    pub fn get_mut<T: DataType>(&mut self) -> Option<ValueMut<'_, T::Value>> {
        // SAFETY: a value of type `T` is a `T::Value`, and this is the only handle on its key.
        let value = unsafe { self.value_of::<T>().as_mut()? };
        Some(ValueMut { bytes_before: value.heap_bytes(), value, slot: T::slot() })
    }

    /// Replaces whatever the key holds, and clears its time to live.
    pub fn put<T: DataType>(&mut self, value: T::Value) {
        // SAFETY: the key is open for writing. The server owns the value from here, and gives it
        // back to the `free` callback of `T`.
        unsafe { api!(RedisModule_ModuleTypeSetValue)(self.raw, T::slot().raw(), T::slot().enlist(value)) };
    }

    pub fn delete(&mut self) {
        // SAFETY: the key is open for writing.
        unsafe { api!(RedisModule_DeleteKey)(self.raw) };
    }

    pub fn string_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the server unshares the string, and this is the only handle on its key.
        self.lend_string(raw::REDISMODULE_WRITE).map(|(start, len)| unsafe { slice::from_raw_parts_mut(start, len) })
    }

    /// Replaces the bytes of a string, and keeps its time to live.
    pub fn overwrite_string(&mut self, bytes: &[u8]) {
        // SAFETY: the key is open for writing.
        unsafe { api!(RedisModule_StringTruncate)(self.raw, bytes.len()) };
        self.string_mut().expect("the key holds a string").copy_from_slice(bytes);
    }

    /// Sets a time to live if there is one, and returns when it ends.
    pub fn expire_in(&mut self, seconds: Option<u32>) -> Option<u64> {
        seconds.map(|seconds| now_ms() + u64::from(seconds) * 1000).inspect(|&unix_ms| self.expire_at(unix_ms))
    }

    #[inline]
    pub fn expire_at(&mut self, unix_ms: u64) {
        // SAFETY: the key is open for writing. The cap keeps the server's unchecked sum in range.
        unsafe {
            let unix_ms = unix_ms.min(1 << 62);
            match raw::RedisModule_SetAbsExpire {
                Some(set) => set(self.raw, unix_ms as i64),
                None => api!(RedisModule_SetExpire)(self.raw, unix_ms.saturating_sub(now_ms()) as i64),
            };
        }
    }
}

/// A value that is being changed in place. Keeps its type's byte count up to date.
pub struct ValueMut<'a, V: Footprint> {
    value: &'a mut V,
    bytes_before: usize,
    slot: &'static TypeSlot,
}

impl<V: Footprint> Deref for ValueMut<'_, V> {
    type Target = V;

    fn deref(&self) -> &V {
        self.value
    }
}

impl<V: Footprint> DerefMut for ValueMut<'_, V> {
    fn deref_mut(&mut self) -> &mut V {
        self.value
    }
}

impl<V: Footprint> Drop for ValueMut<'_, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.slot.resize(self.bytes_before, self.value.heap_bytes());
    }
}
