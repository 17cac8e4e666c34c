//! Replies, written straight to the client's buffer.

use super::context::Context;
use super::error::{Error, c_string};
use redis_module::raw;
use std::ffi::{CStr, c_long};

impl Context<'_> {
    #[inline(always)]
    pub fn reply_integer(self, value: i64) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithLongLong)(self.raw, value) };
    }

    #[inline(always)]
    pub fn reply_count(self, value: u64) {
        self.reply_integer(value.try_into().unwrap_or(i64::MAX));
    }

    /// Redis 6.2 gives modules no booleans, so there it is 1 or 0 in RESP3 too.
    #[inline(always)]
    pub fn reply_bool(self, value: bool) {
        // SAFETY: the context is live.
        unsafe {
            match raw::RedisModule_ReplyWithBool {
                Some(reply) => _ = reply(self.raw, value.into()),
                None => self.reply_integer(value.into()),
            }
        }
    }

    pub fn reply_double(self, value: f64) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithDouble)(self.raw, value) };
    }

    pub fn reply_null(self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithNull)(self.raw) };
    }

    pub fn reply_ok(self) {
        self.reply_word(c"OK");
    }

    /// A simple string.
    pub fn reply_word(self, word: &CStr) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithSimpleString)(self.raw, word.as_ptr()) };
    }

    pub fn reply_bytes(self, bytes: &[u8]) {
        // SAFETY: the context is live, and the server copies the bytes.
        unsafe { api!(RedisModule_ReplyWithStringBuffer)(self.raw, bytes.as_ptr().cast(), bytes.len()) };
    }

    #[inline(always)]
    pub fn reply_array(self, len: usize) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplyWithArray)(self.raw, len as c_long) };
    }

    /// A flat array in RESP2, and on Redis 6.2.
    pub fn reply_map(self, pairs: usize) {
        // SAFETY: the context is live.
        unsafe {
            match raw::RedisModule_ReplyWithMap {
                Some(reply) => _ = reply(self.raw, pairs as c_long),
                None => self.reply_array(2 * pairs),
            }
        }
    }

    /// The name of a map's field; the next reply is its value.
    pub fn reply_field(self, name: &CStr) -> Self {
        self.reply_word(name);
        self
    }

    pub fn reply_error(self, error: &Error) {
        // SAFETY: the context is live, and the server copies the text.
        unsafe { api!(RedisModule_ReplyWithError)(self.raw, c_string(error.text()).as_ptr()) };
    }

    /// Whether the client speaks RESP3.
    pub fn has_maps(self) -> bool {
        // SAFETY: the context is live.
        unsafe { super::context::flags(self.raw) & raw::REDISMODULE_CTX_FLAGS_RESP3 != 0 }
    }
}
