//! Memory is checked before it is taken. The server's own check looks only at the memory in use
//! before a command, and one command can allocate any amount.

use super::context::flags;
use crate::memory::{Demand, Limit, OutOfMemory};
use redis_module::raw;
use std::ffi::CStr;
use std::ptr;

/// Reading the limits takes microseconds, and no server runs in less than this.
const SMALL_VALUE: u64 = 512 << 10;
/// A smaller allocation may cross the limit, as one by a built-in command may.
const LARGE_ALLOCATION: u64 = 64 << 10;

pub(super) fn check(demand: Demand, is_exempt: impl FnOnce() -> bool) -> Result<(), OutOfMemory> {
    if demand.total < SMALL_VALUE || is_exempt() {
        return Ok(());
    }
    let [maxmemory, machine, used, not_counted] =
        memory_info([c"maxmemory", c"total_system_memory", c"used_memory", c"mem_not_counted_for_evict"]);
    let (bytes, limit) = match (maxmemory, machine) {
        (0, 0) => return Ok(()),
        (0, _) => (machine, Limit::Machine(machine)),
        _ => (maxmemory, Limit::MaxMemory(maxmemory)),
    };
    if demand.total > bytes {
        return Err(OutOfMemory::TooLarge { needed: demand.total, limit });
    }
    let used = used.saturating_sub(not_counted);
    let evicts = server_flags() & raw::REDISMODULE_CTX_FLAGS_EVICT != 0;
    if !evicts && demand.extra >= LARGE_ALLOCATION && used + demand.extra > bytes {
        return Err(OutOfMemory::NoRoom { needed: demand.extra, used, limit });
    }
    Ok(())
}

/// The rule for `RESTORE` and `COPY`, whose callbacks are not told who asked.
pub(super) fn check_in_callback(demand: Demand) -> Result<(), OutOfMemory> {
    const FOLLOWING: u32 = raw::REDISMODULE_CTX_FLAGS_LOADING
        | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING
        | raw::REDISMODULE_CTX_FLAGS_SLAVE;
    check(demand, || server_flags() & FOLLOWING != 0)
}

fn server_flags() -> u32 {
    // SAFETY: the context may be null.
    unsafe { flags(ptr::null_mut()) }
}

/// Fields of `INFO memory`; 0 for one that the server lacks.
fn memory_info<const N: usize>(fields: [&CStr; N]) -> [u64; N] {
    // SAFETY: the context may be null, and the data is freed after its last use.
    unsafe {
        let info = api!(RedisModule_GetServerInfo)(ptr::null_mut(), c"memory".as_ptr());
        let values =
            fields.map(|field| api!(RedisModule_ServerInfoGetFieldUnsigned)(info, field.as_ptr(), ptr::null_mut()));
        api!(RedisModule_FreeServerInfo)(ptr::null_mut(), info);
        values
    }
}
