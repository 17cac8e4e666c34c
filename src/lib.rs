//! Filters, rate limiters and sketches for Redis and Valkey.
//!
//! Imports run downwards only, and no family imports another:
//!
//! ```text
//! families/NAME          one family: its declaration, commands, algorithm (`core`) and stored format
//! filter_commands        the commands that the two families of filters share
//! command                arguments, numbers, and the parameters that many commands have
//! host                   the module API; it knows no algorithm
//! filter, prefix_table,  algorithms that two families share; from here down, nothing knows the
//! rows                   server or reads a clock
//! bulk, codec, hash,     what all may use
//! limits, simd, time
//! memory                 the allocator and buffers
//! ```
//!
//! `unsafe` is denied outside `host` and `memory`. What is public is so for tests and fuzzing; the
//! product is the commands.

pub mod bulk;
pub mod codec;
mod command;
pub mod filter;
mod filter_commands;
pub mod hash;
mod host;
pub mod limits;
mod loading;
pub mod memory;
pub mod prefix_table;
pub mod rows;
mod simd;
pub mod time;

/// Declares each family's module, and lists the families.
macro_rules! families {
    ($($name:ident,)*) => {
        pub mod families {
            $(pub mod $name;)*
        }

        static FAMILIES: &[&host::Family] = &[$(&families::$name::FAMILY),*];
    };
}

families! {
    bloom,
    cuckoo,
    countmin,
    topk,
    tdigest,
    limiter,
    hll,
    bitmap,
}

host::entry_point!(|args| loading::plan(FAMILIES, args));
