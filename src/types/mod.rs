//! Each module type's callbacks. A type's stored format belongs to its algorithm.

mod filter;
mod limiter;
mod sketch;

pub use filter::{ClassicType, FilterType, LOAD_CHUNK};
pub use limiter::{GcraType, SYNC_LIMIT, WindowType};
pub use sketch::{SYNC_SKETCH, SketchType};

/// The RDB encoding version of our own types.
const VERSION: i32 = crate::codec::FORMAT_VERSION as i32;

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
use own_slot;
