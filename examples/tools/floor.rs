//! The benchmark's floor: a module whose command takes any arguments, does no work and replies.
//!
//! `FLOOR.SHAPE n…` sets the replies that `FLOOR` gives in turn: each an array of n integers, or one integer for 0.
#![allow(unsafe_code)]

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};
use std::ffi::c_int;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};

static SHAPES: [AtomicI64; 8] = [const { AtomicI64::new(0) }; 8];
static SHAPE_COUNT: AtomicUsize = AtomicUsize::new(1);
static TURN: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" fn floor(context: *mut RedisModuleCtx, _: *mut *mut RedisModuleString, _: c_int) -> c_int {
    let turn = TURN.load(Relaxed);
    TURN.store(if turn + 1 < SHAPE_COUNT.load(Relaxed) { turn + 1 } else { 0 }, Relaxed);
    let elements = SHAPES[turn].load(Relaxed);
    // SAFETY: the context is the server's, and the API was initialised at load.
    unsafe {
        if elements > 0 {
            raw::RedisModule_ReplyWithArray.unwrap()(context, elements);
        }
        (0..elements.max(1)).for_each(|_| _ = raw::RedisModule_ReplyWithLongLong.unwrap()(context, 1));
    }
    0
}

unsafe extern "C" fn shape(context: *mut RedisModuleCtx, argv: *mut *mut RedisModuleString, argc: c_int) -> c_int {
    let count = (argc as usize - 1).min(SHAPES.len());
    SHAPE_COUNT.store(count, Relaxed);
    TURN.store(0, Relaxed);
    // SAFETY: as in `floor`; `argv` has `argc` strings.
    unsafe {
        for (index, shape) in SHAPES[..count].iter().enumerate() {
            raw::RedisModule_StringToLongLong.unwrap()(*argv.add(1 + index), shape.as_ptr());
        }
        raw::RedisModule_ReplyWithNull.unwrap()(context)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn RedisModule_OnLoad(
    context: *mut RedisModuleCtx,
    _: *mut *mut RedisModuleString,
    _: c_int,
) -> c_int {
    // SAFETY: the context is the server's, and the API is initialised before it is used.
    unsafe {
        raw::Export_RedisModule_Init(context, c"floor".as_ptr(), 1, raw::REDISMODULE_APIVER_1 as c_int);
        let create = raw::RedisModule_CreateCommand.unwrap();
        create(context, c"floor".as_ptr(), Some(floor), c"readonly".as_ptr(), 1, 1, 1)
            | create(context, c"floor.shape".as_ptr(), Some(shape), c"readonly".as_ptr(), 0, 0, 0)
    }
}
