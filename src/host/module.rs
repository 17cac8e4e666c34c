//! Loading the module.

use super::arg::Arg;
use super::context::{Context, warn};
use super::error::Outcome;
use redis_module::raw;
use std::ffi::{CStr, c_int};
use std::panic::{self, AssertUnwindSafe};

pub type RawContext = *mut raw::RedisModuleCtx;
pub type RawArgs = *mut *mut raw::RedisModuleString;

/// Valkey refuses `CLUSTER MIGRATESLOTS` unless every module sets this. Redis has not assigned it.
const HANDLES_ATOMIC_SLOT_MIGRATION: u32 = 1 << 5;

/// The right to register things, which lasts while the module loads.
pub struct Module<'a>(pub(super) Context<'a>);

/// # Safety
/// The first three arguments are those of `RedisModule_OnLoad`.
pub unsafe fn on_load(
    context: RawContext,
    argv: RawArgs,
    argc: c_int,
    name: &CStr,
    load: fn(&Module, &[Arg]) -> Outcome,
) -> c_int {
    const FAILED: c_int = raw::REDISMODULE_ERR as c_int;
    let options = raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS
        | raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
        | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD
        | HANDLES_ATOMIC_SLOT_MIGRATION;
    // SAFETY: by the caller. Nothing is allocated before the API, and so the allocator, is set up.
    let (context, args) = unsafe {
        if raw::Export_RedisModule_Init(context, name.as_ptr(), version(), raw::REDISMODULE_APIVER_1 as c_int) == FAILED
        {
            return FAILED;
        }
        if raw::RedisModule_DefragAlloc.map(drop).is_none() {
            warn(Some(Context::new(context)), "sluice needs Redis 6.2 or later, or Valkey; upgrade the server");
            return FAILED;
        }
        api!(RedisModule_SetModuleOptions)(context, options as c_int);
        (Context::new(context), Arg::slice(argv, argc))
    };
    panic::set_hook(Box::new(|panic| warn(None, &format!("sluice {}", panic.to_string().escape_debug()))));
    match panic::catch_unwind(AssertUnwindSafe(|| load(&Module(context), args))) {
        Ok(Ok(())) => raw::REDISMODULE_OK as c_int,
        Ok(Err(error)) => {
            warn(Some(context), error.message());
            FAILED
        }
        Err(_logged_panic) => FAILED,
    }
}

/// 1.2.3 as 10203.
fn version() -> c_int {
    let parts = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    parts.iter().fold(0, |version, part| version * 100 + part.parse().unwrap_or(0))
}
