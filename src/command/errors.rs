//! The reply for each error of the algorithms.

use crate::bulk::BulkError;
use crate::codec::DecodeError;
use crate::families::bloom::core::{DumpError, MergeError, Refusal};
use crate::families::hll::core::builtin::Invalid;
use crate::host::Error;
use crate::memory::OutOfMemory;

impl From<OutOfMemory> for Error {
    fn from(cause: OutOfMemory) -> Self {
        Self::with_code("OOM", cause)
    }
}

/// `ERR` and the error's text, or `OOM` for its `Memory` variant.
macro_rules! reply_with_text {
    ($($error:ident $(or $memory:ident)?),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                $(if let $error::$memory(cause) = error {
                    return cause.into();
                })?
                Self::new(error)
            }
        }
    )*};
}

reply_with_text!(BulkError, DumpError, DecodeError or Memory, MergeError or Memory, Refusal or Memory);

/// The server's own texts.
impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        match invalid {
            Invalid::NotHyperLogLog => Self::with_code("WRONGTYPE", "Key is not a valid HyperLogLog string value."),
            Invalid::Corrupt => Self::with_code("INVALIDOBJ", "Corrupted HLL object detected"),
        }
    }
}
