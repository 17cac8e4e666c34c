//! Each kind's value in an RDB file.

use super::super::core::fixed::Fixed;
use super::super::core::gcra::Gcra;
use super::super::core::leases::{Lease, Leases};
use super::super::core::quota::Quota;
use super::super::core::window::{Window, WindowChange};
use super::super::core::{Change, Lock};
use super::state::{StoredEntries, StoredFixed, StoredGcra, StoredQuota, check_lease};
use super::{VERSION, VERSION_3, decode_changes, v1};
use crate::base::codec::{self, DecodeError, Sink, Source, require};
use crate::base::memory::{Demand, Footprint, MemoryRule};
use crate::base::time::Nanos;

/// In place of a count of leases. An RDB file has one version for all the values of a type, so the value itself
/// must say that it needs version 3.
const EXTENDED_LEASES: u64 = u64::MAX;
const ENTRIES_PER_RECORD: usize = 8192;

pub fn save_gcra(state: Gcra, sink: &mut dyn Sink) {
    sink.bytes(&codec::encode(VERSION, &StoredGcra::from(state)));
}

pub fn load_gcra(source: &mut dyn Source) -> Result<Gcra, DecodeError> {
    let record = source.bytes()?;
    match codec::version_of(&record)? {
        v1::VERSION => StoredGcra::from(codec::decode::<v1::Gcra>(v1::VERSION, &record)?).read(),
        _ => codec::decode::<StoredGcra>(VERSION, &record)?.read(),
    }
}

pub fn save_quota(state: Quota, sink: &mut dyn Sink) {
    sink.bytes(&codec::encode(VERSION, &StoredQuota::from(state)));
}

pub fn load_quota(source: &mut dyn Source) -> Result<Quota, DecodeError> {
    codec::decode::<StoredQuota>(VERSION, &source.bytes()?)?.read()
}

pub fn save_fixed(state: Fixed, sink: &mut dyn Sink) {
    sink.bytes(&codec::encode(VERSION_3, &StoredFixed::from(state)));
}

pub fn load_fixed(source: &mut dyn Source) -> Result<Fixed, DecodeError> {
    codec::decode::<StoredFixed>(VERSION_3, &source.bytes()?)?.read()
}

pub fn save_lock(lock: Lock, sink: &mut dyn Sink) {
    sink.bytes(&codec::encode(VERSION_3, &lock.until));
}

pub fn load_lock(source: &mut dyn Source) -> Result<Lock, DecodeError> {
    Ok(Lock { until: codec::decode(VERSION_3, &source.bytes()?)? })
}

pub fn save_window(window: &Window, sink: &mut dyn Sink) {
    let mut entries = window.entries();
    let records = entries.len().div_ceil(ENTRIES_PER_RECORD).max(1);
    sink.unsigned(records as u64);
    for _ in 0..records {
        let record = StoredEntries::new(window.terms(), entries.by_ref().take(ENTRIES_PER_RECORD));
        sink.bytes(&codec::encode(VERSION, &record));
    }
}

pub fn load_window(source: &mut dyn Source, rule: MemoryRule) -> Result<Window, DecodeError> {
    let mut window = Window::default();
    let records = source.unsigned()?;
    require(records > 0, "record count")?;
    for _ in 0..records {
        let record = source.bytes()?;
        let change = match codec::version_of(&record)? {
            // Version 1 stores records of `CL.SYNC`.
            v1::VERSION => match decode_changes(&record)?.pop().flatten() {
                Some(Change::Window(entries @ WindowChange::Append { .. })) => entries,
                _ => return Err(DecodeError::Field("record kind")),
            },
            _ => codec::decode::<StoredEntries>(VERSION, &record)?.read()?,
        };
        if let Some(demand) = window.check(&change)? {
            window.reserve(demand, rule)?;
        }
        window.apply(&change);
    }
    Ok(window)
}

pub fn save_leases(leases: &Leases, sink: &mut dyn Sink) {
    let is_extended = leases.locked_until() > Nanos::ZERO || leases.iter().any(|lease| lease.places > 1);
    if is_extended {
        sink.unsigned(EXTENDED_LEASES);
        save_lock(Lock { until: leases.locked_until() }, sink);
    }
    sink.unsigned(leases.iter().count() as u64);
    for Lease { until, holder, places } in leases.iter() {
        sink.unsigned(until.0);
        sink.bytes(holder);
        if is_extended {
            sink.unsigned(places);
        }
    }
}

pub fn load_leases(source: &mut dyn Source, rule: MemoryRule) -> Result<Leases, DecodeError> {
    let first = source.unsigned()?;
    let is_extended = first == EXTENDED_LEASES;
    let mut leases = if is_extended { Leases::locked(load_lock(source)?.until) } else { Leases::EMPTY };
    let count = if is_extended { source.unsigned()? } else { first };
    for _ in 0..count {
        let until = Nanos(source.unsigned()?);
        let holder = source.bytes()?;
        let places = if is_extended { source.unsigned()? } else { 1 };
        check_lease(&holder, places)?;
        leases.restore(Lease { until, holder: &holder, places });
    }
    rule(Demand::new_value(leases.heap_bytes() as u64))?;
    Ok(leases)
}
