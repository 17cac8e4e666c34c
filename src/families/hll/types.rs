//! HyperLogLogs: `sluice-pf`.

use crate::codec::{DecodeError, Sink, Source};
use crate::families::hll::core::Sketch;
use crate::host::{Aof, DataType};
use crate::memory::{MemoryRule, OutOfMemory};
use crate::types::{VERSION, own_slot};
use std::ffi::CStr;

pub const SYNC_SKETCH: &CStr = c"pf.sync";

pub struct SketchType;

impl DataType for SketchType {
    type Value = Sketch;
    const NAME: &'static CStr = c"sluice-pf";
    const VERSION: i32 = VERSION;
    own_slot!();

    fn save(value: &Sketch, sink: &mut dyn Sink) {
        sink.bytes(&value.encode());
    }

    fn load(source: &mut dyn Source, _version: i32, _rule: MemoryRule) -> Result<Sketch, DecodeError> {
        Sketch::decode(&source.bytes()?)
    }

    fn rewrite(value: &Sketch, aof: &mut Aof) {
        aof.record(SYNC_SKETCH, &value.encode());
    }

    fn copy(value: &Sketch, _rule: MemoryRule) -> Result<Sketch, OutOfMemory> {
        Ok(value.clone())
    }
}
