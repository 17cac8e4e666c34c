//! Encoding for everything that is stored or replicated. The only module that names bincode.

use crate::memory::OutOfMemory;
use bincode::config;
use serde::Serialize;
use serde::de::DeserializeOwned;
use smallvec::SmallVec;

/// The version of every format in docs/formats.md, as written by this release.
pub const FORMAT_VERSION: u8 = 1;

/// No record is longer; bulk arrays are written raw, outside records.
const MAX_RECORD_BYTES: usize = 1 << 20;

/// Why stored data was refused.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("unknown format version {0}; load it with the release that wrote it, or a later one")]
    UnknownVersion(i64),
    #[error("the data is cut short or malformed")]
    Malformed,
    #[error("the data is damaged: bad {0}")]
    Field(&'static str),
    #[error("{0}")]
    Unsupported(&'static str),
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
}

/// Refuses the data, naming `field`, unless it is `valid`.
pub fn require(valid: bool, field: &'static str) -> Result<(), DecodeError> {
    valid.then_some(()).ok_or(DecodeError::Field(field))
}

/// Short records stay on the stack.
pub type Encoded = SmallVec<[u8; SHORT_RECORD_BYTES]>;
const SHORT_RECORD_BYTES: usize = 128;

/// A version byte, then `value` with variable-length integers.
pub fn encode(value: &impl Serialize) -> Encoded {
    lend_encoded(value, Encoded::from_slice)
}

/// [`encode`] without a copy.
#[inline(always)]
pub fn lend_encoded<T>(value: &impl Serialize, borrower: impl FnOnce(&[u8]) -> T) -> T {
    let mut short = [FORMAT_VERSION; SHORT_RECORD_BYTES];
    // Several times as fast as appending field by field, which only a long record needs.
    if let Ok(len) = bincode::serde::encode_into_slice(value, &mut short[1..], config::standard()) {
        return borrower(&short[..=len]);
    }
    let mut long = Vec::with_capacity(4 * SHORT_RECORD_BYTES);
    append(&(FORMAT_VERSION, value), &mut long, config::standard());
    borrower(&long)
}

/// Reads what [`encode`] wrote, and nothing more.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    match decode_prefix(bytes)? {
        (value, []) => Ok(value),
        _ => Err(DecodeError::Malformed),
    }
}

/// Reads what [`encode`] wrote, and returns the bytes after it too.
pub fn decode_prefix<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), DecodeError> {
    match bytes {
        [FORMAT_VERSION, body @ ..] => take(body, config::standard().with_limit::<MAX_RECORD_BYTES>()),
        [version, ..] => Err(DecodeError::UnknownVersion((*version).into())),
        [] => Err(DecodeError::Malformed),
    }
}

/// Appends `value` as a packed little-endian C struct.
pub fn pack(value: &impl Serialize, out: &mut Vec<u8>) {
    append(value, out, config::legacy());
}

/// Reads a packed little-endian C struct, and returns the bytes after it too.
pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), DecodeError> {
    take(bytes, config::legacy().with_limit::<MAX_RECORD_BYTES>())
}

fn append(value: &impl Serialize, out: &mut Vec<u8>, config: impl config::Config) {
    bincode::serde::encode_into_std_write(value, out, config).expect("plain data encodes into memory");
}

fn take<T: DeserializeOwned>(bytes: &[u8], config: impl config::Config) -> Result<(T, &[u8]), DecodeError> {
    let (value, len) = bincode::serde::decode_from_slice(bytes, config).map_err(|_| DecodeError::Malformed)?;
    Ok((value, &bytes[len..]))
}

/// Takes the fields of a value: an RDB file, or a digest.
pub trait Sink {
    fn unsigned(&mut self, value: u64);
    fn double(&mut self, value: f64);
    fn bytes(&mut self, value: &[u8]);
}

/// Gives back the fields that a [`Sink`] took.
pub trait Source {
    fn unsigned(&mut self) -> Result<u64, DecodeError>;
    fn double(&mut self) -> Result<f64, DecodeError>;
    fn bytes(&mut self) -> Result<Box<[u8]>, DecodeError>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wire_format_is_pinned() {
        let value = (7u64, 300u64, Some(0.5f64), vec![1u16]);
        let bytes = [1, 7, 251, 44, 1, 1, 0, 0, 0, 0, 0, 0, 0xe0, 0x3f, 1, 1];
        assert_eq!(encode(&value)[..], bytes);
        assert_eq!(decode(&bytes), Ok(value));
    }

    #[test]
    fn refuses_other_versions_trailing_bytes_and_huge_lengths() {
        assert_eq!(decode::<u8>(&[2, 0]), Err(DecodeError::UnknownVersion(2)));
        assert_eq!(decode::<u8>(&[1, 0, 0]), Err(DecodeError::Malformed));
        assert_eq!(decode::<Vec<u64>>(&encode(&u64::MAX)), Err(DecodeError::Malformed));
    }
}
