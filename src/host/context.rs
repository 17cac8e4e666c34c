//! The context of one call: where it comes from, and what it may take.

use super::arg::Arg;
use super::{eviction, memory_rule, server};
use crate::memory::{Demand, OutOfMemory};
use redis_module::raw;
use std::cell::Cell;

/// The id of the client that replays the AOF.
const AOF_CLIENT: u64 = u64::MAX;

/// Where a call comes from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    /// A client, directly or through a script. This server decides.
    Client,
    /// A primary, an AOF or a slot migration. Another server has decided already, so no limit of
    /// ours may refuse the call, and no clock of ours may alter it.
    Log,
}

/// What is known of a call while it runs.
pub struct CallState<'a> {
    pub(super) raw: *mut raw::RedisModuleCtx,
    /// How many more values the client expects in the reply.
    pub(super) replies_owed: Cell<usize>,
    /// The keys that may have changed, and are not replicated yet.
    pub(super) writing: Cell<&'a [Arg]>,
    /// Whether a script was let take memory that a plain call would have been refused.
    pub(super) is_over_limit: Cell<bool>,
}

impl CallState<'_> {
    /// # Safety
    /// `raw` is a context that the server passed in, and it outlives this value.
    pub(super) unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self { raw, replies_owed: Cell::new(1), writing: Cell::new(&[]), is_over_limit: Cell::new(false) }
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a>(pub(super) &'a CallState<'a>);

impl Context<'_> {
    #[inline]
    pub(super) fn raw(self) -> *mut raw::RedisModuleCtx {
        self.0.raw
    }

    pub(super) fn has_flag(self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.raw()) as u32 & flags != 0 }
    }

    pub fn origin(self) -> Origin {
        // SAFETY: the context is live.
        let must_obey = unsafe {
            match server::valkey_must_obey() {
                Some(must_obey) => must_obey(self.raw()) != 0,
                None => {
                    api!(RedisModule_GetClientId)(self.raw()) == AOF_CLIENT
                        || self.has_flag(raw::REDISMODULE_CTX_FLAGS_REPLICATED)
                }
            }
        };
        if must_obey { Origin::Log } else { Origin::Client }
    }

    /// The memory rule, for a command that the server already refuses when it is over `maxmemory`.
    pub fn check_memory(self, demand: Demand) -> Result<(), OutOfMemory> {
        if memory_rule::is_worth_checking(demand) && self.origin() == Origin::Client {
            memory_rule::check_call(demand, self.0.writing.get())?;
        }
        Ok(())
    }

    /// The memory rule, for a command that runs over `maxmemory` too as long as it takes no more.
    pub fn check_any_growth(self, demand: Demand) -> Result<(), OutOfMemory> {
        if eviction::is_stuck() && self.origin() == Origin::Client {
            // The server does not tell a module whether a script has the `allow-oom` flag.
            if server::is_before_redis_7() || !self.has_flag(raw::REDISMODULE_CTX_FLAGS_LUA) {
                return Err(OutOfMemory::OverLimit);
            }
            self.0.is_over_limit.set(true);
        }
        self.check_memory(demand)
    }
}
