//! The *memory rule*: memory is checked before it is taken. The server's own check looks only at the memory in use
//! before a command, and one command can allocate any amount.
//!
//! A large value must pass three tests:
//!
//! 1. It is no larger than the limit, which is `maxmemory`, or else the machine's or the container's memory.
//! 2. What it adds fits beside all that eviction cannot free.
//! 3. The system would supply that much.

use super::eviction::{self, Asker, Lifetime, Policy};
use super::server::{self, InfoSection};
use crate::base::memory::{self, Demand, MemoryLimit, OutOfMemory};
use redis_module::raw;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A smaller value is not checked. Reading the limits takes microseconds, and no server's limit is this low.
const SMALL_VALUE: u64 = 512 << 10;
/// A smaller allocation may cross the limit, as one by a built-in command may.
const LARGE_ALLOCATION: u64 = 64 << 10;
/// Under eviction this much stays free, or the next client's buffers would evict the value itself.
const MOST_HEADROOM: u64 = 4 << 20;

/// The server's memory, and the limit on it.
struct Account {
    limit: MemoryLimit,
    policy: Policy,
    used: u64,
    /// The part of `used` that is keys and values.
    dataset: u64,
}

impl Account {
    fn read() -> Self {
        let info = InfoSection::read(c"memory");
        let used = info.number(c"used_memory");
        let (limit, used) = match info.number(c"maxmemory") {
            0 => (memory::system_limit(info.number(c"total_system_memory")), used),
            bytes => (MemoryLimit::MaxMemory(bytes), used.saturating_sub(info.number(c"mem_not_counted_for_evict"))),
        };
        Self { limit, policy: Policy::read(&info), used, dataset: info.number(c"used_memory_dataset") }
    }

    fn check_size(&self, total: u64) -> Result<(), OutOfMemory> {
        if total > self.limit.bytes() {
            Err(OutOfMemory::TooLarge { needed: total, limit: self.limit })
        } else {
            Ok(())
        }
    }

    fn check_room(&self, demand: Demand, lifetime: Lifetime) -> Result<(), OutOfMemory> {
        if demand.extra < LARGE_ALLOCATION {
            return Ok(());
        }
        let headroom = if self.policy == Policy::Nothing { 0 } else { (self.limit.bytes() / 8).min(MOST_HEADROOM) };
        self.check_fits(demand, headroom, lifetime)
    }

    /// Fails unless eviction can make room for `demand` and `headroom` more, and leave the value that asks.
    fn check_fits(&self, demand: Demand, headroom: u64, lifetime: Lifetime) -> Result<(), OutOfMemory> {
        let excess = (self.used + demand.extra + headroom).saturating_sub(self.limit.bytes());
        if excess == 0 {
            return Ok(());
        }
        let asker = Asker { bytes: demand.total.saturating_sub(demand.extra), lifetime };
        let evictable = eviction::evictable_bytes(self.policy, self.dataset, asker);
        if excess <= evictable {
            return Ok(());
        }
        Err(OutOfMemory::NoRoom { needed: demand.extra, kept: self.used.saturating_sub(evictable), limit: self.limit })
    }
}

/// Makes the three tests. `lifetime` is that of the key that asks.
pub fn check(demand: Demand, lifetime: Lifetime) -> Result<(), OutOfMemory> {
    let account = Account::read();
    account.check_size(demand.total)?;
    account.check_room(demand, lifetime)?;
    memory::check_obtainable(demand.extra)
}

/// Whether eviction has so little left to take that even a small value could be next. Set on each tick.
static IS_TIGHT: AtomicBool = AtomicBool::new(false);

/// Runs on each tick, so that calls need not read the server's memory themselves.
pub fn watch() {
    // SAFETY: the call takes no arguments, and ticks come on the main thread. It gives 0 without a `maxmemory`.
    let may_be_short = unsafe { api!(RedisModule_GetUsedMemoryRatio)() } > 0.25;
    let account = may_be_short.then(Account::read);
    let is_tight = |account: &Account| {
        let evicts = account.policy != Policy::Nothing;
        evicts && account.check_fits(Demand::new_value(2 * SMALL_VALUE), 0, Lifetime::Unlimited).is_err()
    };
    IS_TIGHT.store(account.as_ref().is_some_and(is_tight), Relaxed);
    let free_bytes = account.map_or(u64::MAX, |account| account.limit.bytes().saturating_sub(account.used));
    memory::note_free_bytes(free_bytes);
}

#[inline]
pub fn is_tight() -> bool {
    IS_TIGHT.load(Relaxed)
}

/// Fails if a value's own growth, however small, would get it evicted. An evicted limiter would forgive every request.
#[cold]
pub fn check_survives(demand: Demand, lifetime: Lifetime) -> Result<(), OutOfMemory> {
    Account::read().check_fits(demand, LARGE_ALLOCATION, lifetime)
}

/// Whether the server takes its data from a primary or a file. That has happened already, so no
/// limit of ours may refuse it.
fn is_following() -> bool {
    server::has_flag(
        raw::REDISMODULE_CTX_FLAGS_LOADING
            | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING
            | raw::REDISMODULE_CTX_FLAGS_SLAVE,
    )
}

#[inline]
pub fn is_worth_checking(demand: Demand) -> bool {
    demand.total >= SMALL_VALUE
}

pub fn check_copy(demand: Demand) -> Result<(), OutOfMemory> {
    if is_worth_checking(demand) && !is_following() { check(demand, Lifetime::Unlimited) } else { Ok(()) }
}

/// The rule for a value that comes from an RDB stream, such as the payload of `RESTORE`.
pub struct ForLoading(*mut raw::RedisModuleIO);

impl ForLoading {
    /// # Safety
    /// `stream` outlives this value.
    pub unsafe fn new(stream: *mut raw::RedisModuleIO) -> Self {
        Self(stream)
    }

    fn applies_to(&self, demand: Demand) -> bool {
        is_worth_checking(demand) && !is_following() && !self.is_importing_slot()
    }

    /// Whether the value comes by Redis 8's atomic slot migration. That only logs a value that fails to load, and
    /// completes, so a refusal would lose it.
    fn is_importing_slot(&self) -> bool {
        // SAFETY: the stream is live, and so is its key's name unless that is null.
        unsafe {
            let (Some(key_name), Some(slot_of), Some(is_served)) = (
                raw::RedisModule_GetKeyNameFromIO,
                raw::RedisModule_ClusterKeySlot,
                raw::RedisModule_ClusterCanAccessKeysInSlot,
            ) else {
                return false;
            };
            let name = key_name(self.0);
            !name.is_null() && is_served(slot_of(name.cast_mut()) as i32) == 0
        }
    }

    /// A short payload can claim any size. Whether there is room shows only once it has been read.
    pub fn check_before(&self, demand: Demand) -> Result<(), OutOfMemory> {
        if self.applies_to(demand) {
            Account::read().check_size(demand.total)?;
            memory::check_obtainable(demand.extra)?;
        }
        Ok(())
    }

    /// The payload counts as used until the command ends, and is then freed. So a value fits
    /// wherever a string of its size does.
    pub fn check_after(&self, value_bytes: u64, payload_bytes: u64) -> Result<(), OutOfMemory> {
        let demand = Demand::new_value(value_bytes);
        if !self.applies_to(demand) {
            return Ok(());
        }
        let mut account = Account::read();
        account.used = account.used.saturating_sub(value_bytes + payload_bytes);
        account.dataset = account.dataset.saturating_sub(value_bytes + payload_bytes);
        account.check_room(demand, Lifetime::Unlimited)
    }
}
