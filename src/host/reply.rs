//! Replies, written straight to the client's buffer.
//!
//! Each call counts the values that its client still expects, so that an error or a panic part way through an array
//! can fill the rest of it.

use super::context::Context;
use super::error::{Error, c_string};
use super::fault;
use redis_module::raw::{self, RedisModuleCtx};
use std::ffi::{CStr, c_long};

impl Context<'_> {
    /// Counts one value of the reply as sent, and returns the context to send it through. An array or a map makes the
    /// client expect `elements` more.
    #[inline]
    fn count_reply(self, elements: usize) -> *mut RedisModuleCtx {
        let owed = &self.state.replies_owed;
        owed.set(owed.get() + elements - 1);
        self.raw()
    }

    #[inline]
    pub fn reply_integer(self, value: i64) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithLongLong)(self.count_reply(0), value) };
    }

    #[inline]
    pub fn reply_count(self, value: u64) {
        self.reply_integer(value.try_into().unwrap_or(i64::MAX));
    }

    pub fn reply_optional_count(self, value: Option<u64>) {
        match value {
            Some(value) => self.reply_count(value),
            None => self.reply_null(),
        }
    }

    /// Redis 6.2 gives modules no booleans, so there it is 1 or 0 in RESP3 too.
    #[inline]
    pub fn reply_bool(self, value: bool) {
        // SAFETY: the context is live.
        unsafe {
            match raw::RedisModule_ReplyWithBool {
                Some(reply) => _ = reply(self.count_reply(0), value.into()),
                None => self.reply_integer(value.into()),
            }
        }
    }

    pub fn reply_double(self, value: f64) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithDouble)(self.count_reply(0), value) };
    }

    pub fn reply_optional_double(self, value: Option<f64>) {
        match value {
            Some(value) => self.reply_double(value),
            None => self.reply_null(),
        }
    }

    #[inline]
    pub fn reply_null(self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithNull)(self.count_reply(0)) };
    }

    pub fn reply_ok(self) {
        self.reply_word(c"OK");
    }

    /// A simple string.
    pub fn reply_word(self, word: &CStr) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.count_reply(0), word.as_ptr()) };
    }

    pub fn reply_bytes(self, bytes: &[u8]) {
        // SAFETY: the context is live, and the server copies the bytes.
        unsafe { api!(RedisModule_ReplyWithStringBuffer)(self.count_reply(0), bytes.as_ptr().cast(), bytes.len()) };
    }

    #[inline]
    pub fn reply_array(self, len: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray)(self.count_reply(len), len as c_long) };
        fault::reach(fault::Point::Reply);
    }

    /// A flat array in RESP2, and on Redis 6.2.
    pub fn reply_map(self, pairs: usize) {
        // SAFETY: the context is live.
        unsafe {
            match raw::RedisModule_ReplyWithMap {
                Some(reply) => _ = reply(self.count_reply(2 * pairs), pairs as c_long),
                None => self.reply_array(2 * pairs),
            }
        }
    }

    /// The name of a map's field; the next reply is its value.
    pub fn reply_field(self, name: &CStr) -> Self {
        self.reply_word(name);
        self
    }

    /// A map of names to counts.
    pub fn reply_counts(self, fields: &[(&CStr, u64)]) {
        self.reply_map(fields.len());
        for &(name, count) in fields {
            self.reply_field(name).reply_count(count);
        }
    }

    pub fn reply_error(self, error: &Error) {
        // SAFETY: the context is live, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithError)(self.count_reply(0), c_string(error.text()).as_ptr()) };
    }

    /// Sends `error` in place of every value that the client still expects, which keeps it in step.
    #[cold]
    pub(super) fn finish_with(self, error: &Error) {
        while self.state.replies_owed.get() > 0 {
            self.reply_error(error);
        }
    }

    /// Whether the client speaks RESP3.
    pub fn has_maps(self) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_RESP3)
    }
}
