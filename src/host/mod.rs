//! A thin, safe layer over the module API. It knows no algorithm.
//!
//! The `redis-module` crate supplies the bindings and the initialisation. Its wrappers are not
//! used: they allocate for each argument, and panic on key types and bytes that they do not expect.
#![allow(unsafe_code)]

/// A function that every supported server has. Read inside `unsafe`: the pointers are written once,
/// as the module loads. Newer functions are tested for where they are used.
macro_rules! api {
    ($function:ident) => {
        redis_module::raw::$function.expect(stringify!($function))
    };
}

mod arg;
mod command;
mod context;
mod data_type;
mod error;
mod info;
mod io;
mod key;
mod keyspace;
mod memory_rule;
mod module;
mod reply;
mod setting;
mod syntax;

pub use arg::Arg;
pub use command::{Access, Call, Command, Keys, Speed, handler};
pub use context::{Context, now_ms, now_ns};
pub use data_type::{DataType, TypeSlot};
pub use error::{Error, Outcome, quoted};
pub use info::Info;
pub use io::Aof;
pub use key::{Key, ValueMut, WriteKey};
pub use keyspace::{Keyspace, Replicator};
pub use module::{Module, RawArgs, RawContext, on_load};
pub use setting::Setting;
pub use syntax::Param;

/// Exports the function that the server calls on `loadmodule`.
macro_rules! entry_point {
    ($name:expr, $load:expr) => {
        /// # Safety
        /// Only a server may call this, as it loads the module.
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn RedisModule_OnLoad(
            context: $crate::host::RawContext,
            argv: $crate::host::RawArgs,
            argc: std::ffi::c_int,
        ) -> std::ffi::c_int {
            // SAFETY: these are the server's own arguments.
            unsafe { $crate::host::on_load(context, argv, argc, $name, $load) }
        }
    };
}
pub(crate) use entry_point;
