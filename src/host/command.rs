//! Declaring a command to the server, and the way in from it.

use super::arg::Arg;
use super::context::Context;
use super::error::{Error, Outcome, c_string};
use super::keyspace::Keyspace;
use super::module::{Module, RawArgs, RawContext};
use super::syntax::{self, Param};
use redis_module::raw;
use std::ffi::{CStr, c_int};
use std::mem;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a handler gets. It replies through `context`, or returns an error.
pub struct Call<'a> {
    pub context: Context<'a>,
    pub keys: Keyspace<'a>,
    /// The command's name, then its arguments.
    pub argv: &'a [Arg],
}

pub struct Command {
    pub name: &'static CStr,
    pub handler: Handler,
    pub access: Access,
    pub speed: Speed,
    pub keys: Keys,
    pub params: &'static [Param],
    pub summary: &'static CStr,
    pub complexity: &'static CStr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Adds to a value; refused over `maxmemory`.
    Insert,
    /// Reads and changes a value; runs over `maxmemory` too, and checks what it allocates.
    Update,
    /// May replace a value; refused over `maxmemory`.
    Replace,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Speed {
    Fast,
    Slow,
}

/// Which arguments are keys.
#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    First,
    All,
    AfterFirst,
    /// The first is written and the rest are read.
    DestinationAndSources,
    /// The first argument says how many follow it.
    Counted,
}

#[derive(Clone, Copy)]
pub struct Handler(unsafe extern "C" fn(RawContext, RawArgs, c_int) -> c_int);

/// Gives a function its own C entry point, so that a call needs no look-up.
pub const fn handler<F: Fn(Call) -> Outcome + Copy>(_function: F) -> Handler {
    const { assert!(size_of::<F>() == 0, "a handler is a function, or a closure that captures nothing") };
    Handler(enter::<F>)
}

unsafe extern "C" fn enter<F: Fn(Call) -> Outcome + Copy>(raw: RawContext, argv: RawArgs, argc: c_int) -> c_int {
    // SAFETY: the server's context and arguments outlive the call. `F` has no bytes and is `Copy`,
    // and `handler` was shown a value of it.
    let (context, argv, function) = unsafe { (Context::new(raw), Arg::slice(argv, argc), mem::zeroed::<F>()) };
    match catch_unwind(AssertUnwindSafe(|| function(Call { context, keys: Keyspace(context), argv }))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => context.reply_error(&error),
        Err(_) => {
            context.reply_error(&Error::new("internal error in sluice; please report the line in the server's log"))
        }
    }
    raw::REDISMODULE_OK as c_int
}

impl Context<'_> {
    /// Answers the server if it only wants to know where the keys of a [`Keys::Counted`] call are.
    #[inline]
    pub fn declare_keys(self, positions: impl FnOnce() -> Range<usize>) -> bool {
        // SAFETY: the context is live.
        unsafe {
            let asked = api!(RedisModule_IsKeysPositionRequest)(self.raw) != 0;
            if asked {
                positions().for_each(|position| api!(RedisModule_KeyAtPos)(self.raw, position as c_int));
            }
            asked
        }
    }
}

impl Module<'_> {
    /// Adds an ACL category, or returns `None` where the server cannot.
    pub fn add_category(&self, name: &'static CStr) -> Option<&'static CStr> {
        // SAFETY: the module is loading. The call fails only if another module has added the name.
        unsafe { raw::RedisModule_AddACLCategory?(self.0.raw, name.as_ptr()) };
        Some(name)
    }

    /// Returns false if another module has the name.
    pub fn register_command(&self, command: &Command, category: Option<&CStr>) -> bool {
        let (first, last) = match command.keys {
            Keys::First => (1, 1),
            Keys::All | Keys::DestinationAndSources => (1, -1),
            Keys::AfterFirst => (2, -1),
            Keys::Counted => (0, 0),
        };
        let (name, flags) = (command.name.as_ptr(), c_string(command.flags()));
        // SAFETY: the module is loading. The server copies the strings and the description.
        unsafe {
            let create = api!(RedisModule_CreateCommand);
            if create(self.0.raw, name, Some(command.handler.0), flags.as_ptr(), first, last, first.min(1)) != 0 {
                return false;
            }
            let Some(registered) = raw::RedisModule_GetCommand.map(|get| get(self.0.raw, name)) else {
                return true;
            };
            let described = command.describe(|info| api!(RedisModule_SetCommandInfo)(registered, info));
            assert_eq!(described, 0, "the description of {:?} is invalid", command.name);
            if let Some(set) = raw::RedisModule_SetCommandACLCategories {
                set(registered, c_string(command.categories(category)).as_ptr());
            }
        }
        true
    }
}

impl Command {
    fn flags(&self) -> String {
        let access = match self.access {
            Access::Read => "readonly",
            Access::Insert | Access::Replace => "write deny-oom",
            Access::Update => "write",
        };
        let speed = if self.speed == Speed::Fast { " fast" } else { "" };
        let keys = if self.keys == Keys::Counted { " getkeys-api" } else { "" };
        [access, speed, keys].concat()
    }

    fn categories(&self, family: Option<&CStr>) -> Vec<u8> {
        let access = if self.access == Access::Read { c"read" } else { c"write" };
        let speed = if self.speed == Speed::Fast { c"fast" } else { c"slow" };
        [access, speed].into_iter().chain(family).map(CStr::to_bytes).collect::<Vec<_>>().join(&b' ')
    }

    fn describe<T>(&self, with: impl FnOnce(&raw::RedisModuleCommandInfo) -> T) -> T {
        let version = raw::RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<raw::RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
        };
        let mut key_specs = match self.keys {
            Keys::First => vec![key_spec(self.access, 1, Some(0))],
            Keys::All => vec![key_spec(self.access, 1, Some(-1))],
            Keys::AfterFirst => vec![key_spec(self.access, 2, Some(-1))],
            Keys::DestinationAndSources => vec![key_spec(self.access, 1, Some(0)), key_spec(Access::Read, 2, Some(-1))],
            Keys::Counted => vec![key_spec(self.access, 1, None)],
        };
        // SAFETY: the struct is integers and pointers; all zeros end the list.
        key_specs.push(unsafe { mem::zeroed() });
        let mut arena = Vec::new();
        with(&raw::RedisModuleCommandInfo {
            version: &version,
            summary: self.summary.as_ptr(),
            complexity: self.complexity.as_ptr(),
            since: std::ptr::null(),
            history: std::ptr::null_mut(),
            tips: std::ptr::null(),
            arity: syntax::arity(self.params),
            key_specs: key_specs.as_mut_ptr(),
            args: syntax::describe(self.params, &mut arena),
        })
    }
}

/// Keys from `start`, up to `last` beyond it (-1 for all), or else counted by the word at `start`.
fn key_spec(access: Access, start: c_int, last: Option<c_int>) -> raw::RedisModuleCommandKeySpec {
    // SAFETY: the struct is integers and pointers.
    let mut spec: raw::RedisModuleCommandKeySpec = unsafe { mem::zeroed() };
    spec.flags = u64::from(match access {
        Access::Read => raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS,
        Access::Insert => raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_INSERT,
        Access::Update | Access::Replace => {
            raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_ACCESS | raw::REDISMODULE_CMD_KEY_UPDATE
        }
    });
    spec.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    spec.bs.index.pos = start;
    if let Some(last) = last {
        spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
        spec.fk.range.lastkey = last;
        spec.fk.range.keystep = 1;
    } else {
        spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
        spec.fk.keynum.firstkey = 1;
        spec.fk.keynum.keystep = 1;
    }
    spec
}
