//! The module type of sketches.

use super::core::Sketch;
use super::format;
use crate::codec::{DecodeError, Sink, Source};
use crate::host::{DataType, type_slot};
use crate::memory::{self, MemoryRule, OutOfMemory};
use std::ffi::CStr;

pub struct SketchType;

impl DataType for SketchType {
    type Value = Sketch;
    const NAME: &'static CStr = c"sluice-pf";
    const LABEL: &'static str = "hyperloglog";
    const VERSION: i32 = format::VERSION as i32;
    type_slot!(SketchType);

    fn save(value: &Sketch, sink: &mut dyn Sink) {
        sink.bytes(&value.encode());
    }

    fn load(source: &mut dyn Source, _version: i32, _rule: MemoryRule) -> Result<Sketch, DecodeError> {
        Sketch::decode(&source.bytes()?)
    }

    fn copy(value: &Sketch, rule: MemoryRule) -> Result<Sketch, OutOfMemory> {
        memory::cloned(value, rule)
    }
}
