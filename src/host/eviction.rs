//! How much memory eviction could free. The server does not say, so this works it out.

use super::arg::{Arg, OwnedArg};
use super::error::c_string;
use super::server::{self, InfoSection};
use super::whole_value::Transfer;
use redis_module::raw;
use std::ffi::{c_int, c_void};

/// A sample ends at `volatile` keys with a time to live, or at `other` keys without.
struct SampleSize {
    volatile: usize,
    other: usize,
}

const QUICK: SampleSize = SampleSize { volatile: 64, other: 1024 };
/// Takes a few milliseconds, and can find the one huge key among small ones.
const THOROUGH: SampleSize = SampleSize { volatile: 2048, other: 16_384 };

/// A database that holds keys.
pub struct Database {
    index: c_int,
    keys: u64,
    /// The keys with a time to live, which are all that a `volatile-*` policy evicts.
    volatile: u64,
}

pub fn databases() -> Vec<Database> {
    let section = InfoSection::read(c"keyspace");
    // SAFETY: the context is live. Selecting fails past the last database.
    let exists = |&index: &c_int| unsafe { api!(RedisModule_SelectDb)(server::own_context(), index) == 0 };
    let describe = |index| {
        let line = section.text(&c_string(format!("db{index}")))?;
        let field = |name| line.split(',').find_map(|field| field.strip_prefix(name)?.parse().ok());
        Some(Database { index, keys: field("keys=")?, volatile: field("expires=")? })
    };
    (0..).take_while(exists).filter_map(describe).collect()
}

pub fn evicts_any_key(memory: &InfoSection) -> bool {
    memory.text(c"maxmemory_policy").is_some_and(|policy| policy.starts_with("allkeys"))
}

/// Whether the server is over `maxmemory` with nothing left to evict, which is when it refuses `SET`.
#[inline]
pub fn is_stuck() -> bool {
    server::has_flag(raw::REDISMODULE_CTX_FLAGS_OOM) && nothing_is_evictable()
}

#[cold]
fn nothing_is_evictable() -> bool {
    if !server::has_flag(raw::REDISMODULE_CTX_FLAGS_EVICT) {
        return true;
    }
    let databases = databases();
    databases.iter().all(|database| database.volatile == 0)
        && (databases.is_empty() || !evicts_any_key(&InfoSection::read(c"memory")))
}

/// The share of the keys that have a time to live.
pub fn volatile_share() -> f64 {
    let databases = databases();
    let sum = |count: fn(&Database) -> u64| databases.iter().map(count).sum::<u64>() as f64;
    sum(|database| database.volatile) / sum(|database| database.keys).max(1.0)
}

/// The bytes of the keys with a time to live, from a sample, leaving out those named in `except`.
/// It looks keys up, so the server must not be in the middle of one of its own commands.
pub fn volatile_bytes(except: &[Arg], hoped_for: u64) -> u64 {
    let mut databases = databases();
    databases.retain(|database| database.volatile > 0);
    let estimate =
        |size| databases.iter().map(|database| Sample::take(database, except, size).estimate(database.volatile)).sum();
    match estimate(&QUICK) {
        bytes if bytes >= hoped_for => bytes,
        _ => estimate(&THOROUGH),
    }
}

struct Sample<'a> {
    except: &'a [Arg],
    /// Each key's name, and the size that its handle shows.
    volatile: Vec<(OwnedArg, u64)>,
    other_sizes: Vec<u64>,
    volatile_left_out: u64,
}

impl<'a> Sample<'a> {
    fn take(database: &Database, except: &'a [Arg], size: &SampleSize) -> Self {
        let mut sample = Self { except, volatile: Vec::new(), other_sizes: Vec::new(), volatile_left_out: 0 };
        let context = server::own_context();
        // SAFETY: the context is live, `note` gets the sample that it expects, and the cursor is freed last.
        unsafe {
            api!(RedisModule_SelectDb)(context, database.index);
            let cursor = api!(RedisModule_ScanCursorCreate)();
            while api!(RedisModule_Scan)(context, cursor, Some(note), (&raw mut sample).cast()) != 0
                && sample.volatile.len() < size.volatile
                && sample.other_sizes.len() < size.other
            {}
            api!(RedisModule_ScanCursorDestroy)(cursor);
        }
        sample
    }

    fn estimate(mut self, volatile_keys: u64) -> u64 {
        let sizes: Vec<u64> = self.volatile.iter().map(|(name, rough)| memory_usage(name).unwrap_or(*rough)).collect();
        let unseen = volatile_keys.saturating_sub(sizes.len() as u64 + self.volatile_left_out);
        let (sum, largest) = (sizes.iter().sum::<u64>(), sizes.iter().copied().max().unwrap_or(0));
        // One huge key says nothing of the others.
        let typical = if sizes.len() > 1 {
            (sum - largest) / (sizes.len() as u64 - 1)
        } else {
            self.other_sizes.sort_unstable();
            self.other_sizes.get(self.other_sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0)
        };
        sum.saturating_add(typical.saturating_mul(unseen))
    }
}

unsafe extern "C" fn note(
    _context: *mut raw::RedisModuleCtx,
    name: *mut raw::RedisModuleString,
    key: *mut raw::RedisModuleKey,
    sample: *mut c_void,
) {
    /// About what the server takes for a key beside its value.
    const KEY_BYTES: u64 = 64;
    // SAFETY: the server passes a live name and handle, and the pointer that `take` gave it. A value
    // is read only if it is of one of our types, and is not the one that is being changed.
    unsafe {
        let (sample, name) = (&mut *sample.cast::<Sample>(), Arg(name));
        let is_volatile = api!(RedisModule_GetExpire)(key) >= 0;
        if sample.except.iter().any(|own| own.bytes() == name.bytes()) {
            sample.volatile_left_out += u64::from(is_volatile);
            return;
        }
        let size = match Transfer::with_handle(api!(RedisModule_ModuleTypeGetType)(key)) {
            Some(ours) => (ours.bytes)(api!(RedisModule_ModuleTypeGetValue)(key)),
            None => api!(RedisModule_ValueLength)(key),
        };
        if is_volatile {
            sample.volatile.push((OwnedArg::new(name.bytes()), KEY_BYTES + size as u64));
        } else {
            sample.other_sizes.push(KEY_BYTES + size as u64);
        }
    }
}

/// `None` on a Cluster, where a command can look up only the keys of its own slot.
fn memory_usage(name: &Arg) -> Option<u64> {
    if server::has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER) {
        return None;
    }
    // SAFETY: the context is live, and the command changes no key.
    let reply = unsafe { server::call(server::own_context(), c"MEMORY", &[&OwnedArg::new(b"USAGE"), name]) };
    reply.ok()?.integer()?.try_into().ok()
}
