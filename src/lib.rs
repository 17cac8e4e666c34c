//! Bloom filters, rate limiters and HyperLogLogs for Redis and Valkey.
//!
//! Imports run downwards only:
//!
//! ```text
//! commands                   one table of commands; parsing; a file or folder for each family
//! types                      each module type's callbacks
//! host | bloom, hll, limit   the module API | the algorithms, which know no server and no clock
//! bulk, codec, murmur, simd  what the families share
//! memory                     the allocator and buffers
//! ```
//!
//! `unsafe` is denied outside `host` and `memory`. What is public is so for tests and fuzzing; the
//! product is the commands.

pub mod bulk;
pub mod codec;
mod command;
mod hash;
mod host;
pub mod memory;
mod simd;
mod types;

pub mod families {
    pub mod bitmap;
    pub mod bloom;
    pub mod hll;
    pub mod limiter;
}

use command::{settings, table};
use host::{Arg, Command, Error, Module, Outcome};
use std::ffi::CStr;
use types::{ClassicType, FilterType, GcraType, SketchType, WindowType};

const NAME: &CStr = c"sluice";

host::entry_point!(NAME, load);

fn load(module: &Module, args: &[Arg]) -> Outcome {
    let options = settings::apply_load_arguments(args)?;
    let register = |commands: &[Command], category: Option<&CStr>| {
        commands.iter().all(|command| module.register_command(command, category))
    };

    if options.bloom {
        let registered = module.register_type::<ClassicType>()
            && module.register_type::<FilterType>()
            && register(table::FILTERS, module.add_category(c"bloom"));
        if !registered {
            return Err(Error::new(
                "another module, such as RedisBloom (bundled with Redis 8), already provides BF.*: remove its loadmodule \
                 line, or load sluice with the arguments 'bloom no' to leave out BF.* and keep the rest",
            ));
        }
        module.register_settings(NAME, &settings::SETTINGS)?;
    }

    let registered = module.register_type::<GcraType>()
        && module.register_type::<WindowType>()
        && module.register_type::<SketchType>()
        && register(table::LIMITERS, module.add_category(c"limiter"))
        && register(table::SKETCHES, Some(c"hyperloglog"))
        && register(table::BITMAPS, Some(c"bitmap"));
    if !registered {
        return Err(Error::new(
            "another module, such as redis-cell, already provides one of CL.*, PF.* and BM.*: remove its loadmodule line",
        ));
    }
    module.register_info(command::report);
    Ok(())
}
