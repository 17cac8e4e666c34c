//! A command's arguments, as `COMMAND DOCS` describes them.

use redis_module::raw;
use std::ffi::CStr;
use std::{mem, ptr};

#[derive(Clone, Copy)]
pub struct Param {
    name: &'static CStr,
    kind: raw::RedisModuleCommandArgType,
    token: Option<&'static CStr>,
    flags: u32,
    key_spec: i32,
    parts: &'static [Param],
}

impl Param {
    const fn new(name: &'static CStr, kind: raw::RedisModuleCommandArgType) -> Self {
        Self { name, kind, token: None, flags: 0, key_spec: -1, parts: &[] }
    }

    /// A key that the command's key spec at `key_spec` finds.
    pub const fn key(name: &'static CStr, key_spec: i32) -> Self {
        Self { key_spec, ..Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY) }
    }

    pub const fn string(name: &'static CStr) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING)
    }

    pub const fn integer(name: &'static CStr) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER)
    }

    pub const fn double(name: &'static CStr) -> Self {
        Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_DOUBLE)
    }

    pub const fn word(token: &'static CStr) -> Self {
        Self::new(token, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN).after(token)
    }

    pub const fn one_of(name: &'static CStr, parts: &'static [Self]) -> Self {
        Self { parts, ..Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF) }
    }

    pub const fn block(name: &'static CStr, parts: &'static [Self]) -> Self {
        Self { parts, ..Self::new(name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK) }
    }

    pub const fn after(self, token: &'static CStr) -> Self {
        Self { token: Some(token), ..self }
    }

    pub const fn optional(self) -> Self {
        Self { flags: self.flags | raw::REDISMODULE_CMD_ARG_OPTIONAL, ..self }
    }

    pub const fn many(self) -> Self {
        Self { flags: self.flags | raw::REDISMODULE_CMD_ARG_MULTIPLE, ..self }
    }

    fn fewest_words(&self) -> i32 {
        let parts = self.parts.iter().map(Self::fewest_words);
        let own = match self.kind {
            raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN => 0,
            raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF => parts.min().unwrap_or(0),
            raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK => parts.sum(),
            _ => 1,
        };
        if self.flags & raw::REDISMODULE_CMD_ARG_OPTIONAL == 0 { own + i32::from(self.token.is_some()) } else { 0 }
    }
}

/// The number of words in a call, with its name; negative where that is a minimum.
pub(super) fn arity(params: &[Param]) -> i32 {
    let fewest = 1 + params.iter().map(Param::fewest_words).sum::<i32>();
    if params.iter().all(|param| param.flags == 0 && param.parts.is_empty()) { fewest } else { -fewest }
}

/// The zero-terminated array that the server copies. It lives as long as `arena`.
pub(super) fn describe(
    params: &[Param],
    arena: &mut Vec<Vec<raw::RedisModuleCommandArg>>,
) -> *mut raw::RedisModuleCommandArg {
    if params.is_empty() {
        return ptr::null_mut();
    }
    // SAFETY: the struct is integers and pointers.
    let zero: raw::RedisModuleCommandArg = unsafe { mem::zeroed() };
    let described = params.iter().map(|param| raw::RedisModuleCommandArg {
        name: param.name.as_ptr(),
        type_: param.kind,
        key_spec_index: param.key_spec,
        token: param.token.map_or(ptr::null(), CStr::as_ptr),
        flags: param.flags as i32,
        subargs: describe(param.parts, arena),
        ..zero
    });
    let mut array: Vec<_> = described.chain([zero]).collect();
    let start = array.as_mut_ptr();
    arena.push(array);
    start
}
