//! The module type of sketches.

use super::core::Sketch;
use super::format;
use crate::codec::{Sink, Source};
use crate::host::data_type;

data_type!(SketchType(Sketch), c"sluice-pf", "hyperloglog", versions: 1..=format::VERSION as i32, is_redisblooms: false,
    save: |sketch: &Sketch, sink: &mut dyn Sink| sink.bytes(&format::encode(sketch)),
    load: |source: &mut dyn Source, _| format::decode(&source.bytes()?), copy: crate::memory::cloned);
