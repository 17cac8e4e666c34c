//! Each module type's callbacks. A type's stored format belongs to its algorithm.

pub use crate::families::bloom::types::{ClassicType, FilterType, LOAD_CHUNK};
pub use crate::families::hll::types::{SYNC_SKETCH, SketchType};
pub use crate::families::limiter::types::{GcraType, SYNC_LIMIT, WindowType};

/// The RDB encoding version of our own types.
pub const VERSION: i32 = crate::codec::FORMAT_VERSION as i32;

/// Implements `DataType::slot`.
macro_rules! own_slot {
    () => {
        #[inline(always)]
        fn slot() -> &'static $crate::host::TypeSlot {
            static SLOT: $crate::host::TypeSlot = $crate::host::TypeSlot::new();
            &SLOT
        }
    };
}
pub(crate) use own_slot;
