//! A module type for each kind of limit.

use super::core::leases::Leases;
use super::core::window::Window;
use super::core::{PackedGcra, PackedQuota};
use super::format;
use crate::codec::{DecodeError, Sink, Source};
use crate::host::{DataType, type_slot};
use crate::memory::{self, MemoryRule, OutOfMemory};
use std::ffi::CStr;

macro_rules! limiter_type {
    ($type:ident($value:ty), $name:literal, $label:literal, oldest: $oldest:literal, save: $save:expr, load: $load:expr) => {
        pub struct $type;

        impl DataType for $type {
            type Value = $value;
            const NAME: &'static CStr = $name;
            const LABEL: &'static str = $label;
            const VERSION: i32 = format::VERSION as i32;
            const OLDEST_VERSION: i32 = $oldest;
            type_slot!($type);

            fn save(value: &$value, sink: &mut dyn Sink) {
                $save(value, sink);
            }

            fn load(source: &mut dyn Source, _version: i32, rule: MemoryRule) -> Result<$value, DecodeError> {
                $load(source, rule)
            }

            fn copy(value: &$value, rule: MemoryRule) -> Result<$value, OutOfMemory> {
                memory::cloned(value, rule)
            }
        }
    };
}

limiter_type!(GcraType(PackedGcra), c"sluice-cl", "gcra", oldest: 1,
    save: |state: &PackedGcra, sink| format::save_gcra(state.unpack(), sink),
    load: |source, _| format::load_gcra(source).map(Into::into));
limiter_type!(QuotaType(PackedQuota), c"sluice-qt", "quota", oldest: 2,
    save: |state: &PackedQuota, sink| format::save_quota(state.unpack(), sink),
    load: |source, _| format::load_quota(source).map(Into::into));
limiter_type!(WindowType(Window), c"sluice-sw", "window", oldest: 1, save: format::save_window, load: format::load_window);
limiter_type!(LeasesType(Leases), c"sluice-ls", "lease", oldest: 2, save: format::save_leases, load: format::load_leases);
