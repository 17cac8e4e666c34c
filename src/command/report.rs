//! What `INFO sluice` shows.

use crate::families::limiter::commands::{ALLOWED, REFUSED};
use crate::host::{DataType, Info};
use crate::simd;
use crate::types::{ClassicType, FilterType, GcraType, SketchType, WindowType};
use std::sync::atomic::Ordering::Relaxed;

pub fn report(info: &mut Info) {
    info.field("version", env!("CARGO_PKG_VERSION"));
    info.field("simd", simd::level_name());
    for (name, slot) in [
        ("filter", FilterType::slot()),
        ("classic_filter", ClassicType::slot()),
        ("gcra", GcraType::slot()),
        ("window", WindowType::slot()),
        ("hyperloglog", SketchType::slot()),
    ] {
        info.field(&format!("{name}_keys"), slot.values());
        info.field(&format!("{name}_bytes"), slot.bytes());
    }
    info.field("requests_allowed", ALLOWED.load(Relaxed));
    info.field("requests_refused", REFUSED.load(Relaxed));
}
