//! The context of one command: who sent it, and the state of the server.

use super::error::c_string;
use super::memory_rule;
use crate::memory::{Demand, OutOfMemory};
use redis_module::raw;
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr;
use std::sync::OnceLock;

/// The id of the client that replays the AOF.
const AOF_CLIENT: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(super) raw: *mut raw::RedisModuleCtx,
    call: PhantomData<&'a ()>,
}

impl Context<'_> {
    /// # Safety
    /// `raw` is a context that the server passed in, and it outlives this value.
    pub(super) unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self { raw, call: PhantomData }
    }

    /// Whether the command comes from a primary, an AOF or a slot migration. It has happened
    /// elsewhere already, so no limit of ours may refuse it and no clock of ours may alter it.
    pub fn is_replayed(self) -> bool {
        // SAFETY: the context is live.
        unsafe {
            match valkey_must_obey() {
                Some(must_obey) => must_obey(self.raw) != 0,
                None => {
                    api!(RedisModule_GetClientId)(self.raw) == AOF_CLIENT
                        || flags(self.raw) & raw::REDISMODULE_CTX_FLAGS_REPLICATED != 0
                }
            }
        }
    }

    /// The memory rule, for a command that the server already refuses when it is over `maxmemory`.
    pub fn check_memory(self, demand: Demand) -> Result<(), OutOfMemory> {
        memory_rule::check(demand, || self.is_replayed())
    }

    /// The memory rule, for a command that runs over `maxmemory` too as long as it takes no more.
    pub fn check_any_growth(self, demand: Demand) -> Result<(), OutOfMemory> {
        // SAFETY: the context is live.
        let flags = unsafe { flags(self.raw) };
        // An evicting cache hovers around its limit, and will make room.
        let stuck = flags & raw::REDISMODULE_CTX_FLAGS_OOM != 0 && flags & raw::REDISMODULE_CTX_FLAGS_EVICT == 0;
        if stuck && !self.is_replayed() {
            return Err(OutOfMemory::OverLimit);
        }
        self.check_memory(demand)
    }
}

/// # Safety
/// `context` is live, or null for the flags of the server alone.
pub(super) unsafe fn flags(context: *mut raw::RedisModuleCtx) -> u32 {
    // SAFETY: by the caller.
    unsafe { api!(RedisModule_GetContextFlags)(context) as u32 }
}

type MustObey = unsafe extern "C" fn(*mut raw::RedisModuleCtx) -> c_int;

/// Valkey's own test, which also knows the client of an atomic slot migration.
fn valkey_must_obey() -> Option<MustObey> {
    static FUNCTION: OnceLock<Option<MustObey>> = OnceLock::new();
    *FUNCTION.get_or_init(|| {
        let mut function: Option<MustObey> = None;
        // SAFETY: the server stores a function of this type, or leaves the slot alone.
        unsafe {
            api!(RedisModule_GetApi)(c"ValkeyModule_MustObeyClient".as_ptr(), (&raw mut function).cast::<c_void>())
        };
        function
    })
}

/// Writes a warning to the server's log.
pub(super) fn warn(context: Option<Context>, message: &str) {
    let context = context.map_or(ptr::null_mut(), |context| context.raw);
    // SAFETY: the context is live or null, and the message is an argument, never the format.
    unsafe { api!(RedisModule_Log)(context, c"warning".as_ptr(), c"%s".as_ptr(), c_string(message).as_ptr()) }
}

/// Unix time, from the clock that the server expires keys by. Its cached copy stands still in a
/// transaction or a script, and would date a request too early.
#[inline]
pub fn now_ns() -> u64 {
    // `SystemTime` adds a checked subtraction and three calls, which shows in a limiter's speed.
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &mut time) };
    u64::try_from(time.tv_sec).map_or(0, |seconds| seconds * 1_000_000_000 + time.tv_nsec as u64)
}

pub fn now_ms() -> u64 {
    now_ns() / 1_000_000
}
