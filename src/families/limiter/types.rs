//! Limiters: `sluice-cl` for GCRA and `sluice-sw` for the sliding window.

use crate::codec::{DecodeError, Sink, Source};
use crate::families::limiter::core::gcra::Gcra;
use crate::families::limiter::core::window::Window;
use crate::families::limiter::core::{PackedGcra, Record};
use crate::host::{Aof, DataType};
use crate::memory::{Demand, Footprint, MemoryRule, OutOfMemory};
use crate::types::{VERSION, own_slot};
use std::ffi::CStr;

/// The server hashes this name for each allowed request, and an eighth letter would cost a round more.
pub const SYNC_LIMIT: &CStr = c"cl.sync";

pub struct GcraType;

impl DataType for GcraType {
    type Value = PackedGcra;
    const NAME: &'static CStr = c"sluice-cl";
    const VERSION: i32 = VERSION;
    own_slot!();

    fn save(value: &PackedGcra, sink: &mut dyn Sink) {
        sink.bytes(&value.unpack().encode());
    }

    fn load(source: &mut dyn Source, _version: i32, _rule: MemoryRule) -> Result<PackedGcra, DecodeError> {
        Gcra::decode(&source.bytes()?).map(Into::into)
    }

    fn rewrite(value: &PackedGcra, aof: &mut Aof) {
        Record::of(&[value.unpack()]).encode(|record| aof.record(SYNC_LIMIT, record));
    }

    fn copy(value: &PackedGcra, _rule: MemoryRule) -> Result<PackedGcra, OutOfMemory> {
        Ok(value.clone())
    }
}

pub struct WindowType;

impl DataType for WindowType {
    type Value = Window;
    const NAME: &'static CStr = c"sluice-sw";
    const VERSION: i32 = VERSION;
    own_slot!();

    fn save(value: &Window, sink: &mut dyn Sink) {
        value.save(sink);
    }

    fn load(source: &mut dyn Source, _version: i32, rule: MemoryRule) -> Result<Window, DecodeError> {
        Window::load(source, rule)
    }

    fn rewrite(value: &Window, aof: &mut Aof) {
        value.records().for_each(|record| record.encode(|record| aof.record(SYNC_LIMIT, record)));
    }

    fn copy(value: &Window, rule: MemoryRule) -> Result<Window, OutOfMemory> {
        rule(Demand::new_value(value.heap_bytes() as u64)).map(|()| value.clone())
    }
}
