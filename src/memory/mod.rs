//! The allocator, and the buffers that large values live in.
#![allow(unsafe_code)]

mod allocator;
mod buffer;
mod footprint;
mod list;

pub use allocator::adopt;
pub use buffer::Buffer;
pub use footprint::{Footprint, Relocator, size_class};
pub use list::OneOrMany;

/// An allocation that failed, or that the memory rule forbids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OutOfMemory {
    #[error("the allocator could not supply {0} bytes")]
    Allocator(u64),
    #[error("the value needs {needed} bytes and {limit}; make it smaller or raise the limit")]
    TooLarge { needed: u64, limit: Limit },
    #[error("the value needs {needed} more bytes, {used} are in use and {limit}; free some memory or raise the limit")]
    NoRoom { needed: u64, used: u64, limit: Limit },
    #[error("command not allowed when used memory > 'maxmemory': it needs more memory")]
    OverLimit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("maxmemory is {0}")]
    MaxMemory(u64),
    #[error("the machine has {0}")]
    Machine(u64),
    #[error("a value takes at most {0}")]
    Format(u64),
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
}

/// Asked before memory is taken.
pub type MemoryRule<'a> = &'a dyn Fn(Demand) -> Result<(), OutOfMemory>;

/// Allocates zeros without touching them, so that fresh pages cost nothing until they are written.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Box<[T]>, OutOfMemory> {
    bytemuck::try_zeroed_slice_box(len).map_err(|()| OutOfMemory::Allocator(len.saturating_mul(size_of::<T>()) as u64))
}

/// Starts fetching the cache line that holds `byte`.
#[inline(always)]
pub fn prefetch(byte: &u8) {
    let address: *const u8 = byte;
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
