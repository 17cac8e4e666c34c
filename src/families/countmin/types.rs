//! RedisBloom's type for the sketches that it can read, and ours for the others and for windows.

use super::core::Sketch;
use super::format;
use crate::base::codec::{DecodeError, Sink, Source};
use crate::base::memory::{MemoryRule, OutOfMemory};
use crate::command::sketches::{SketchFamily, WindowFamily, WindowType};
use crate::host::{DataType, Error, Key, TypeSlot, WriteKey, own_slot};
use crate::structures::ring::Slice;
use std::ffi::CStr;

pub(crate) struct ClassicSketchType;

impl DataType for ClassicSketchType {
    type Value = Sketch;
    const NAME: &'static CStr = c"CMSk-TYPE";
    const LABEL: &'static str = "countmin";
    const VERSION: i32 = 0;
    const OLDEST_VERSION: i32 = 0;
    const NEWEST_VERSION: i32 = format::CLASSIC_VERSION_WITH_CELL_SIZE;
    const IS_REDISBLOOMS: bool = true;

    #[inline]
    fn slot() -> &'static TypeSlot<Self> {
        own_slot!(ClassicSketchType)
    }

    fn save(sketch: &Sketch, sink: &mut dyn Sink) {
        format::save_classic(sketch, sink);
    }

    fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Sketch, DecodeError> {
        format::load_classic(source, version, rule)
    }

    fn copy(sketch: &Sketch, rule: MemoryRule) -> Result<Sketch, OutOfMemory> {
        sketch.try_clone(rule)
    }
}

pub(crate) struct SizedSketchType;

impl DataType for SizedSketchType {
    type Value = Sketch;
    const NAME: &'static CStr = c"sluice-cm";
    const LABEL: &'static str = "sized_countmin";
    const VERSION: i32 = format::VERSION;

    #[inline]
    fn slot() -> &'static TypeSlot<Self> {
        own_slot!(SizedSketchType)
    }

    fn save(sketch: &Sketch, sink: &mut dyn Sink) {
        format::save_sized(sketch, sink);
    }

    fn load(source: &mut dyn Source, _version: i32, rule: MemoryRule) -> Result<Sketch, DecodeError> {
        format::load_sized(source, rule)
    }

    fn copy(sketch: &Sketch, rule: MemoryRule) -> Result<Sketch, OutOfMemory> {
        sketch.try_clone(rule)
    }
}

pub(crate) struct CountMin;

impl WindowFamily for CountMin {
    type Sketch = Sketch;
    const TYPE_NAME: &'static CStr = c"sluicewcm";
    const LABEL: &'static str = "windowed_countmin";
    const SYNC: &'static CStr = c"cms.window.sync";
    const ADD_EVENT: &'static CStr = c"cms.incrby";

    #[inline]
    fn slot() -> &'static TypeSlot<WindowType<Self>> {
        own_slot!(WindowType<CountMin>)
    }
}

impl SketchFamily for CountMin {
    fn missing() -> Error {
        Error::as_written("CMS: key does not exist")
    }

    fn already_exists() -> Error {
        Error::as_written("CMS: key already exists")
    }

    #[inline]
    fn plain<'k>(key: &'k Key) -> Option<&'k Sketch> {
        key.get::<ClassicSketchType>().or_else(|| key.get::<SizedSketchType>())
    }

    #[inline]
    fn change_plain<R>(key: &mut WriteKey, change: impl FnOnce(&mut Sketch) -> R) -> Option<R> {
        if let Some(mut sketch) = key.get_mut::<ClassicSketchType>() {
            return Some(change(&mut sketch));
        }
        key.get_mut::<SizedSketchType>().map(|mut sketch| change(&mut sketch))
    }

    fn put_plain(key: &mut WriteKey, sketch: Sketch) {
        if sketch.shape().is_classic() {
            key.put::<ClassicSketchType>(sketch)
        } else {
            key.put::<SizedSketchType>(sketch)
        }
    }
}
