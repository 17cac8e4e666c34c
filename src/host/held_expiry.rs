//! Times to live that are held back while eviction is stuck.
//!
//! A script may write over `maxmemory`. Under a `volatile-*` policy with nothing else to evict, a
//! key with a time to live is then gone before the next command, and a limiter would admit every
//! call. So the key gets none, and a timer ends it instead.

use super::arg::{Arg, OwnedArg};
use super::clock::now_ms;
use crate::time::Millis;
use redis_module::raw::{self, RedisModuleCtx};
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// A database, and a key's name in it.
type Place = (c_int, Box<[u8]>);

struct Held {
    until: Millis,
    /// The address of the key's module type, since another value may take its name meanwhile.
    type_address: usize,
}

static ANY: AtomicBool = AtomicBool::new(false);

fn with_held<T>(change: impl FnOnce(&mut BTreeMap<Place, Held>) -> T) -> T {
    static HELD: Mutex<BTreeMap<Place, Held>> = Mutex::new(BTreeMap::new());
    let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
    let result = change(&mut held);
    ANY.store(!held.is_empty(), Relaxed);
    result
}

#[inline]
pub fn any() -> bool {
    ANY.load(Relaxed)
}

/// # Safety
/// `context` is live, and `key` is open in it.
pub unsafe fn hold(context: *mut RedisModuleCtx, key: *mut raw::RedisModuleKey, name: &Arg, until: Millis) {
    // SAFETY: by the caller.
    unsafe {
        let place = (api!(RedisModule_GetSelectedDb)(context), Box::from(name.bytes()));
        let held = Held { until, type_address: api!(RedisModule_ModuleTypeGetType)(key).addr() };
        if with_held(|all| all.insert(place.clone(), held)).is_none() {
            set_timer(context, Box::new(place), until);
        }
    }
}

unsafe fn set_timer(context: *mut RedisModuleCtx, place: Box<Place>, until: Millis) {
    const LONGEST_WAIT: Millis = Millis::from_seconds(3600);
    let wait = (until - now_ms()).min(LONGEST_WAIT).0 as i64;
    // SAFETY: the context is live, and `end` takes the box back. A timer keeps its database.
    unsafe { api!(RedisModule_CreateTimer)(context, wait, Some(end), Box::into_raw(place).cast()) };
}

unsafe extern "C" fn end(context: *mut RedisModuleCtx, place: *mut c_void) {
    // SAFETY: the context is live, `place` is the box of `set_timer`, and the key is closed last.
    unsafe {
        let place = Box::<Place>::from_raw(place.cast());
        let Some(held) = with_held(|all| all.remove(&place)) else { return };
        if held.until > now_ms() {
            let until = held.until;
            with_held(|all| all.insert((*place).clone(), held));
            return set_timer(context, place, until);
        }
        let name = OwnedArg::new(&place.1);
        let key =
            api!(RedisModule_OpenKey)(context, name.0.0, (raw::REDISMODULE_READ | raw::REDISMODULE_WRITE) as c_int);
        if api!(RedisModule_ModuleTypeGetType)(key).addr() == held.type_address && api!(RedisModule_GetExpire)(key) < 0
        {
            api!(RedisModule_SetExpire)(key, 0);
        }
        api!(RedisModule_CloseKey)(key);
    }
}
