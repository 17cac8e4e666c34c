//! The context of one call: where it comes from, and what it may take.

use super::arg::Arg;
use super::clock::now_ms;
use super::eviction::{self, Lifetime};
use super::replication::Record;
use super::whole_value::ErasedType;
use super::{memory_rule, server};
use crate::base::memory::{Demand, OutOfMemory};
use crate::base::time::Millis;
use redis_module::raw;
use std::cell::{Cell, OnceCell};
use std::ptr;

/// The id of the client that replays the AOF.
const AOF_CLIENT: u64 = u64::MAX;

/// Where a call comes from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    /// A client, directly or through a script. This server decides.
    Client,
    /// A primary, an AOF or a slot migration. Another server has decided already, so no limit of
    /// ours may refuse the call, and no clock of ours may alter it.
    Replay,
}

/// What is known of a call while it runs.
pub struct CallState<'a> {
    pub(super) raw: *mut raw::RedisModuleCtx,
    /// How many more values the client expects in the reply.
    pub(super) replies_owed: Cell<usize>,
    /// The keys that may have changed, and are not replicated yet.
    pub(super) writing: Cell<&'a [Arg]>,
    /// The key that was last opened for writing, or null once that is closed.
    pub(super) open_key: Cell<*mut raw::RedisModuleKey>,
    pub(super) record: OnceCell<Record<'a>>,
    time: OnceCell<Millis>,
}

impl CallState<'_> {
    /// # Safety
    /// `raw` is a context that the server passed in, and it outlives this value.
    pub(super) unsafe fn new(raw: *mut raw::RedisModuleCtx) -> Self {
        Self {
            raw,
            replies_owed: Cell::new(1),
            writing: Cell::new(&[]),
            open_key: Cell::new(ptr::null_mut()),
            record: OnceCell::new(),
            time: OnceCell::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(super) state: &'a CallState<'a>,
}

impl Context<'_> {
    #[inline]
    pub(super) fn raw(self) -> *mut raw::RedisModuleCtx {
        self.state.raw
    }

    pub(super) fn has_flag(self, flags: u32) -> bool {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetContextFlags)(self.raw()) as u32 & flags != 0 }
    }

    /// One moment for the whole call, so that all its keys are read at the same time.
    #[inline]
    pub fn call_time(self) -> Millis {
        *self.state.time.get_or_init(now_ms)
    }

    /// Asks the server each time, so a hot path calls it only where the answer matters.
    pub fn origin(self) -> Origin {
        let must_obey = match server::valkey_must_obey() {
            // SAFETY: the context is live.
            Some(must_obey) => unsafe { must_obey(self.raw()) != 0 },
            None => self.is_from_aof() || self.has_flag(raw::REDISMODULE_CTX_FLAGS_REPLICATED),
        };
        if must_obey { Origin::Replay } else { Origin::Client }
    }

    /// If the call is from an AOF, logs `cause` and ends the server, as an unknown command there does. After a mere
    /// error it would start without the data, and its next rewrite would lose that for good.
    pub fn stop_replay(self, cause: &str) {
        if self.is_from_aof() {
            server::warn(&format!("cannot load the AOF: {cause}"));
            std::process::exit(1);
        }
    }

    fn is_from_aof(self) -> bool {
        self.client_id() == AOF_CLIENT
    }

    pub fn client_id(self) -> u64 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetClientId)(self.raw()) }
    }

    /// The number of the client's database.
    pub fn database(self) -> u32 {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_GetSelectedDb)(self.raw()) as u32 }
    }

    /// The memory rule, for a command that the server already refuses when it is over `maxmemory`.
    pub fn check_memory(self, demand: Demand) -> Result<(), OutOfMemory> {
        if memory_rule::is_worth_checking(demand) && self.origin() == Origin::Client {
            memory_rule::check(demand, self.lifetime_of_open_key())?;
        }
        Ok(())
    }

    /// [`Self::check_memory`], to pass to an algorithm.
    #[inline]
    pub fn memory_rule(self) -> impl Fn(Demand) -> Result<(), OutOfMemory> + Copy {
        move |demand| self.check_memory(demand)
    }

    /// The memory rule, for a command that runs over `maxmemory` too as long as it takes no more.
    pub fn check_any_growth(self, demand: Demand) -> Result<(), OutOfMemory> {
        if eviction::is_stuck() && self.origin() == Origin::Client && !self.may_pass_maxmemory() {
            return Err(OutOfMemory::OverLimit);
        }
        if memory_rule::is_tight() && self.origin() == Origin::Client {
            memory_rule::check_survives(demand, self.lifetime_of_open_key())?;
        }
        self.check_memory(demand)
    }

    /// Whether the call may take memory over `maxmemory`, as a script with the `allow-oom` flag may. The server does
    /// not tell a module of that flag, so every script counts as having it. Under eviction none does, since the new
    /// key would be gone before the next command.
    fn may_pass_maxmemory(self) -> bool {
        !server::is_before_redis_7() && self.has_flag(raw::REDISMODULE_CTX_FLAGS_LUA) && !eviction::is_on()
    }

    fn lifetime_of_open_key(self) -> Lifetime {
        let key = self.state.open_key.get();
        // SAFETY: `WriteKey` clears the pointer as it closes the key, so it is null or open. Only a key that has a
        // value is asked for its expiry.
        let has_expiry = unsafe {
            api!(RedisModule_KeyType)(key) as isize != raw::REDISMODULE_KEYTYPE_EMPTY
                && api!(RedisModule_GetExpire)(key) >= 0
        };
        if !has_expiry {
            return Lifetime::Unlimited;
        }
        // SAFETY: the key is open, as above.
        match ErasedType::with_handle(unsafe { api!(RedisModule_ModuleTypeGetType)(key) }) {
            Some(ours) if ours.always_expires => Lifetime::OfItsType,
            _ => Lifetime::Given,
        }
    }
}
