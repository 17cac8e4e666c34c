//! The allocator, and the buffers that large values live in.
#![allow(unsafe_code)]

mod allocator;
mod buffer;
mod footprint;
mod list;
mod reaper;
mod system;

pub use allocator::adopt;
pub use buffer::{Buffer, Reading, Writing};
pub use footprint::{Footprint, Relocator, size_class, tree_bytes};
pub use list::OneOrMany;
pub use reaper::{discard, discard_replaced, note_free_bytes};
pub use system::{check_obtainable, system_limit};

/// An allocation that failed, or that the memory rule forbids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OutOfMemory {
    #[error("the allocator could not supply {0} bytes")]
    Allocator(u64),
    #[error("the value needs {needed} bytes and {limit}; make it smaller or raise the limit")]
    TooLarge { needed: u64, limit: MemoryLimit },
    #[error(
        "the value needs {needed} more bytes, {kept} are in use that eviction cannot free, and {limit}; free some memory or raise the limit"
    )]
    NoRoom { needed: u64, kept: u64, limit: MemoryLimit },
    #[error("command not allowed when used memory > 'maxmemory': it needs more memory")]
    OverLimit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum MemoryLimit {
    #[error("maxmemory is {0}")]
    MaxMemory(u64),
    #[error("the machine has {0}")]
    Machine(u64),
    #[error("the container has {0}")]
    Container(u64),
    #[error("a value takes at most {0}")]
    Format(u64),
}

impl MemoryLimit {
    pub fn bytes(self) -> u64 {
        let (Self::MaxMemory(bytes) | Self::Machine(bytes) | Self::Container(bytes) | Self::Format(bytes)) = self;
        bytes
    }
}

/// What a value is about to take.
#[derive(Debug, Clone, Copy)]
pub struct Demand {
    /// Its size afterwards.
    pub total: u64,
    /// How much of that is not allocated yet.
    pub extra: u64,
}

impl Demand {
    pub fn new_value(bytes: u64) -> Self {
        Self { total: bytes, extra: bytes }
    }

    /// For a value of `held` bytes that grows by about `step` at a time.
    ///
    /// Checking each step would be slow, and would refuse none, since each is small. So memory is asked for ahead, in
    /// stretches: the step that enters a new stretch asks for all of it, and the others for nothing.
    pub fn of_small_step(held: usize, step: usize) -> Self {
        const STRETCH: usize = 128 << 10;
        if held / STRETCH == (held + step) / STRETCH {
            return Self::new_value(0);
        }
        let extra = step.max(STRETCH) as u64;
        Self { total: held as u64 + extra, extra }
    }
}

/// Asked before memory is taken, and may refuse it. It is an argument so that an algorithm need not know the server.
/// `host/memory_rule.rs` has the one that commands pass.
pub type MemoryRule<'a> = &'a dyn Fn(Demand) -> Result<(), OutOfMemory>;

/// A copy of `value`, if `rule` allows it.
pub fn cloned<T: Clone + Footprint>(value: &T, rule: MemoryRule) -> Result<T, OutOfMemory> {
    rule(Demand::new_value(value.heap_bytes() as u64)).map(|()| value.clone())
}

/// Allocates zeros without touching them, so that fresh pages cost nothing until they are written.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Box<[T]>, OutOfMemory> {
    bytemuck::try_zeroed_slice_box(len).map_err(|()| OutOfMemory::Allocator(len.saturating_mul(size_of::<T>()) as u64))
}

/// Starts fetching a value that may span two cache lines.
#[inline]
pub fn prefetch_whole<T>(value: &T) {
    let start: *const T = value;
    prefetch_at(start);
    prefetch_at(start.cast::<u8>().wrapping_add(size_of::<T>() - 1));
}

/// Starts fetching the cache line that holds `item`.
#[inline]
pub fn prefetch<T>(item: &T) {
    prefetch_at(std::ptr::from_ref(item));
}

/// The address need not be valid.
#[inline]
pub fn prefetch_at<T>(address: *const T) {
    // SAFETY: a prefetch changes no state that a program can see, and SSE is part of x86-64.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: a prefetch changes no state that a program can see.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
