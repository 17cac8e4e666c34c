//! Ending a limiter's write.

use crate::families::limiter::core::Record;
use crate::host::{Arg, Keyspace};
use crate::types::SYNC_LIMIT;
use std::ffi::CStr;

/// Replicates `record`, since the call itself would be judged again by another clock.
#[inline(always)]
pub fn commit(keys: &mut Keyspace, event: &CStr, names: &[Arg], record: &Record) {
    record.encode(|record| keys.commit(event, names, |replicator| replicator.record(SYNC_LIMIT, record, names)));
}
