//! A command's argument, borrowed from the server.

use redis_module::raw::RedisModuleString;
use std::ffi::c_int;
use std::slice;

/// Valid for as long as it is borrowed. A clone must not outlive the call, which is why only
/// [`Arg::gather`] makes one.
#[repr(transparent)]
pub struct Arg(pub(super) *mut RedisModuleString);

impl Arg {
    /// # Safety
    /// `argv` holds `argc` strings that outlive `'a`.
    pub(super) unsafe fn slice<'a>(argv: *mut *mut RedisModuleString, argc: c_int) -> &'a [Self] {
        if argc <= 0 {
            return &[];
        }
        // SAFETY: `Arg` is a transparent wrapper, and the caller vouches for the rest.
        unsafe { slice::from_raw_parts(argv.cast(), argc as usize) }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        let mut len = 0;
        // SAFETY: the string is alive while `self` is borrowed, and the server does not change it.
        unsafe {
            let start = api!(RedisModule_StringPtrLen)(self.0, &mut len);
            slice::from_raw_parts(start.cast(), len)
        }
    }

    #[inline(always)]
    pub fn alone(&self) -> &[Self] {
        slice::from_ref(self)
    }

    /// Calls `with` on the chosen arguments as one slice.
    pub fn gather<'a, T>(args: impl Iterator<Item = &'a Self>, with: impl FnOnce(&[Self]) -> T) -> T {
        with(&args.map(|arg| Self(arg.0)).collect::<smallvec::SmallVec<[_; 8]>>())
    }
}
