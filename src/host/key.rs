//! An open key and its value.

use super::arg::Arg;
use super::clock::now_ms;
use super::context::Context;
use super::data_type::{DataType, Tally, hand_over, handle, recount, reschedule};
use super::error::{CommandResult, Error};
use super::server;
use super::whole_value::{self, ErasedType, Rebuilding};
use crate::base::time::Millis;
use redis_module::raw;
use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

/// An open key, which closes as it is dropped. It comes from a [`Keyspace`](super::keyspace::Keyspace), which never
/// opens a key again while it is open for writing.
pub struct Key<'a> {
    /// Null for a missing key that was opened for reading; the server's getters accept that.
    raw: *mut raw::RedisModuleKey,
    name: &'a Arg,
    context: Context<'a>,
}

/// A [`Key`] that is open for writing too.
pub struct WriteKey<'a> {
    key: Key<'a>,
    /// Whether anything was done that could change it.
    pub(super) is_touched: bool,
}

impl<'a> Key<'a> {
    #[inline]
    fn open(context: Context<'a>, name: &'a Arg, mode: u32) -> Self {
        // SAFETY: the context and the name are live.
        let raw = unsafe { api!(RedisModule_OpenKey)(context.raw(), name.raw(), mode as i32) };
        Self { raw, name, context }
    }

    #[inline]
    pub(super) fn for_reading(context: Context<'a>, name: &'a Arg) -> Self {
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

    #[inline]
    fn pointer_to<T: DataType>(&self) -> *mut T::Value {
        // SAFETY: the key is open or null. Its type is null unless it holds a module's value.
        unsafe {
            let found = api!(RedisModule_ModuleTypeGetType)(self.raw);
            if found.is_null() || found != handle::<T>() {
                return ptr::null_mut();
            }
            api!(RedisModule_ModuleTypeGetValue)(self.raw).cast()
        }
    }

    /// The value, if it is a `T`.
    #[inline]
    pub fn get<T: DataType>(&self) -> Option<&T::Value> {
        // SAFETY: a value of type `T` is a `T::Value`, and nothing changes it during the borrow.
        unsafe { self.pointer_to::<T>().as_ref() }
    }

    /// Where its value is, as `DataType::note_new_address` gives it. 0 unless that is a module's value.
    pub fn value_address(&self) -> usize {
        // SAFETY: the key is open or null.
        unsafe { api!(RedisModule_ModuleTypeGetValue)(self.raw) }.addr()
    }

    /// `None` for a missing key, and an error for a value of another type.
    #[inline]
    pub fn value<T: DataType>(&self) -> CommandResult<Option<&T::Value>> {
        match self.get::<T>() {
            None if !self.is_missing() => Err(Error::wrong_type()),
            found => Ok(found),
        }
    }

    /// [`Self::value`], for a `read` that may fill a cache in the value. Keeps its type's byte count up to date.
    #[inline]
    pub fn read_with_cache<'k, T: DataType, R>(
        &'k self,
        read: impl FnOnce(&'k T::Value) -> R,
    ) -> CommandResult<Option<R>> {
        let Some(value) = self.value::<T>()? else { return Ok(None) };
        let bytes_before = Tally::of::<T>(value);
        let result = read(value);
        recount::<T>(bytes_before, Tally::of::<T>(value));
        Ok(Some(result))
    }

    /// The length of a string; `None` for any other value.
    pub fn string_len(&self) -> Option<usize> {
        // SAFETY: a key that holds a string is open.
        self.is_of(raw::REDISMODULE_KEYTYPE_STRING).then(|| unsafe { api!(RedisModule_ValueLength)(self.raw) })
    }

    /// The bytes of a string; `None` for any other value.
    pub fn string(&self) -> Option<Cow<'_, [u8]>> {
        const LONGEST_INTEGER: usize = 20;
        // A short string is copied by `GET`. The server may keep it as an integer, and to lend its bytes would turn it
        // into a larger encoding for good.
        if self.string_len()? <= LONGEST_INTEGER
            // Before Redis 6.2.6, a call within a call could expire the key under this handle.
            && self.expiry().is_none_or(|expiry| expiry > now_ms() + Millis::from_seconds(1))
            // SAFETY: the context is live, and the command changes no key.
            && let Ok(reply) = unsafe { server::call(self.context.raw(), c"GET", &[self.name]) }
        {
            return Some(reply.bytes().to_vec().into());
        }
        // SAFETY: the bytes stay where they are until the key is changed, which needs `&mut self`.
        self.lend_string(raw::REDISMODULE_READ).map(|(start, len)| unsafe { slice::from_raw_parts(start, len) }.into())
    }

    fn lend_string(&self, mode: u32) -> Option<(*mut u8, usize)> {
        let mut len = self.string_len()?;
        // SAFETY: the key is open and holds a string.
        let start = unsafe { api!(RedisModule_StringDMA)(self.raw, &mut len, mode as i32) };
        Some((start.cast(), len))
    }

    /// When the key expires; `None` for a missing key, or one with no time to live.
    pub fn expiry(&self) -> Option<Millis> {
        if self.is_missing() {
            return None;
        }
        // SAFETY: the key is open.
        unsafe {
            // Both give -1 for no expiry, which fails the conversion.
            match raw::RedisModule_GetAbsExpire {
                Some(get) => get(self.raw).try_into().ok().map(Millis),
                None => api!(RedisModule_GetExpire)(self.raw).try_into().ok().map(|left| now_ms() + Millis(left)),
            }
        }
    }

    /// The command that makes a copy of the key equal to it. `None` for a type that we never write.
    pub(super) fn rebuilding(&self) -> Option<Rebuilding> {
        let name = self.name.bytes();
        if self.is_missing() {
            return Some(whole_value::deletion(name));
        }
        if let Some(string) = self.string() {
            return Some((c"SET", vec![name.into(), string.into(), b"KEEPTTL".into()]));
        }
        // SAFETY: the key is open, and its value is of the type that has its handle.
        unsafe {
            let erased = ErasedType::with_handle(api!(RedisModule_ModuleTypeGetType)(self.raw))?;
            Some((erased.command)(name, api!(RedisModule_ModuleTypeGetValue)(self.raw), self.expiry()))
        }
    }
}

impl Drop for Key<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the key is open or null, and is not used again.
        unsafe { api!(RedisModule_CloseKey)(self.raw) }
    }
}

impl<'a> Deref for WriteKey<'a> {
    type Target = Key<'a>;

    fn deref(&self) -> &Key<'a> {
        &self.key
    }
}

impl<'a> WriteKey<'a> {
    #[inline]
    pub(super) fn open(context: Context<'a>, name: &'a Arg) -> Self {
        let key = Key::open(context, name, raw::REDISMODULE_READ | raw::REDISMODULE_WRITE);
        context.state.open_key.set(key.raw);
        Self { key, is_touched: false }
    }

    #[inline]
    fn touch(&mut self) -> *mut raw::RedisModuleKey {
        self.is_touched = true;
        self.raw
    }

    /// The value, if it is a `T`.
    #[inline]
    pub fn get_mut<T: DataType>(&mut self) -> Option<ValueMut<'_, T>> {
        // SAFETY: a value of type `T` is a `T::Value`, and this is the only handle on its key.
        let value = unsafe { self.pointer_to::<T>().as_mut()? };
        self.is_touched = true;
        Some(ValueMut { tally_before: Tally::of::<T>(value), due_before: T::forgets_at(value), value })
    }

    /// `None` for a missing key, and an error for a value of another type.
    #[inline]
    pub fn value_mut<T: DataType>(&mut self) -> CommandResult<Option<ValueMut<'_, T>>> {
        let is_missing = self.is_missing();
        match self.get_mut::<T>() {
            None if !is_missing => Err(Error::wrong_type()),
            found => Ok(found),
        }
    }

    /// Replaces whatever the key holds, and clears its time to live.
    pub fn put<T: DataType>(&mut self, value: T::Value) {
        // SAFETY: the key is open for writing. The server owns the value from here, and gives it
        // back to the `free` callback of `T`.
        unsafe { api!(RedisModule_ModuleTypeSetValue)(self.touch(), handle::<T>(), hand_over::<T>(value)) };
    }

    /// Does what a `SLUICE.SYNC` record says.
    pub fn receive(&mut self, record: &[u8]) -> CommandResult {
        let context = self.context;
        match whole_value::receive(record, &context.memory_rule())? {
            Some(received) => {
                // SAFETY: the key is open for writing, and the value was boxed for the type that has this handle.
                unsafe { api!(RedisModule_ModuleTypeSetValue)(self.touch(), received.handle, received.value) };
                self.expire_if(received.expiry);
            }
            None => self.delete(),
        }
        Ok(())
    }

    pub fn delete(&mut self) {
        // SAFETY: the key is open for writing.
        unsafe { api!(RedisModule_DeleteKey)(self.touch()) };
    }

    pub fn string_mut(&mut self) -> Option<&mut [u8]> {
        self.touch();
        // SAFETY: the server unshares the string, and this is the only handle on its key.
        self.lend_string(raw::REDISMODULE_WRITE).map(|(start, len)| unsafe { slice::from_raw_parts_mut(start, len) })
    }

    /// Replaces the bytes of a string, and keeps its time to live.
    pub fn overwrite_string(&mut self, bytes: &[u8]) {
        // SAFETY: the key is open for writing.
        unsafe { api!(RedisModule_StringTruncate)(self.touch(), bytes.len()) };
        self.string_mut().expect("the key holds a string").copy_from_slice(bytes);
    }

    #[inline]
    pub fn expire_at(&mut self, time: Millis) {
        let time = time.min(Millis::LATEST);
        // SAFETY: the key is open for writing.
        unsafe {
            match raw::RedisModule_SetAbsExpire {
                Some(set) => set(self.touch(), time.0 as i64),
                None => api!(RedisModule_SetExpire)(self.touch(), (time - now_ms()).0 as i64),
            };
        }
    }

    /// Puts the expiry off until `time_to_live` from now, and returns that moment. A key that has been given a later
    /// expiry, or none, keeps that.
    pub fn renew(&mut self, time_to_live: Millis) -> Option<Millis> {
        let until = now_ms() + time_to_live;
        let renewed = self.expiry().is_some_and(|expiry| expiry < until).then_some(until);
        self.expire_if(renewed);
        renewed
    }

    /// Gives the key its time to live back after `replace` has put another value in it.
    pub fn keeping_expiry(&mut self, replace: impl FnOnce(&mut Self)) {
        let expiry = self.expiry();
        replace(self);
        self.expire_if(expiry);
    }

    /// Sets the expiry if `time` is given, and otherwise leaves it as it is.
    pub fn expire_if(&mut self, time: Option<Millis>) {
        if let Some(time) = time {
            self.expire_at(time);
        }
    }
}

impl Drop for WriteKey<'_> {
    #[inline]
    fn drop(&mut self) {
        self.context.state.open_key.set(ptr::null_mut());
    }
}

/// A value that is being changed in place. Keeps the figures of `INFO` and its ageing up to date.
pub struct ValueMut<'a, T: DataType> {
    value: &'a mut T::Value,
    tally_before: Tally,
    due_before: Option<Millis>,
}

impl<T: DataType> Deref for ValueMut<'_, T> {
    type Target = T::Value;

    fn deref(&self) -> &T::Value {
        self.value
    }
}

impl<T: DataType> DerefMut for ValueMut<'_, T> {
    fn deref_mut(&mut self) -> &mut T::Value {
        self.value
    }
}

impl<T: DataType> Drop for ValueMut<'_, T> {
    #[inline]
    fn drop(&mut self) {
        recount::<T>(self.tally_before, Tally::of::<T>(self.value));
        let due = T::forgets_at(self.value);
        // SAFETY: the value is a key's, so it came from `hand_over` for `T`, and `due` was just read from it.
        unsafe { reschedule::<T>(self.value, self.due_before, due) };
    }
}
