//! The record of `CL.SYNC`.

use super::super::core::leases::{HolderName, LeaseChange};
use super::super::core::window::{WindowCall, WindowChange};
use super::super::core::{Change, Lock};
use super::state::{StoredEntries, StoredFixed, StoredGcra, StoredQuota, StoredTerms, check_lease};
use super::{VERSION, VERSION_3, v1};
use crate::base::codec::{self, DecodeError, Encoded, require};
use crate::base::limits::MAX_COUNT;
use crate::base::time::{Millis, Nanos};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU64;

#[derive(Serialize, Deserialize)]
pub(super) enum StoredChange {
    Unchanged,
    Delete,
    Gcra(StoredGcra),
    Quota(StoredQuota),
    WindowCall {
        now: Millis,
        terms: StoredTerms,
        quantity: u64,
    },
    WindowRefund {
        now: Millis,
        quantity: u64,
    },
    WindowEntries(StoredEntries),
    Lease {
        now: Nanos,
        #[serde(with = "codec::as_bytes")]
        holder: HolderName,
        until: Option<Nanos>,
    },
    /// This and those below are from [`VERSION_3`] on.
    WindowMergingCall {
        slice: NonZeroU64,
        now: Millis,
        terms: StoredTerms,
        quantity: u64,
    },
    WindowDatedCall {
        dated: Millis,
        merge_slice: Option<NonZeroU64>,
        now: Millis,
        terms: StoredTerms,
        quantity: u64,
    },
    Fixed(StoredFixed),
    WeightedLease {
        now: Nanos,
        #[serde(with = "codec::as_bytes")]
        holder: HolderName,
        until: Nanos,
        places: u64,
    },
    LeasesLock {
        now: Nanos,
        until: Nanos,
    },
    Lock {
        until: Nanos,
    },
}

impl StoredChange {
    #[inline(always)]
    fn new(change: Option<&Change>) -> Self {
        match change {
            None => Self::Unchanged,
            Some(Change::Delete) => Self::Delete,
            Some(&Change::Gcra(state)) => Self::Gcra(state.into()),
            Some(&Change::Quota(state)) => Self::Quota(state.into()),
            Some(&Change::Window(WindowChange::Call(WindowCall { now, dated, terms, quantity, merge_slice_ms }))) => {
                let terms = terms.into();
                match merge_slice_ms {
                    merge_slice if dated != now => Self::WindowDatedCall { dated, merge_slice, now, terms, quantity },
                    None => Self::WindowCall { now, terms, quantity },
                    Some(slice) => Self::WindowMergingCall { slice, now, terms, quantity },
                }
            }
            Some(&Change::Window(WindowChange::Refund { now, quantity })) => Self::WindowRefund { now, quantity },
            Some(Change::Window(WindowChange::Append { terms, entries })) => {
                Self::WindowEntries(StoredEntries::new(*terms, entries.iter().copied()))
            }
            Some(&Change::Fixed(state)) => Self::Fixed(state.into()),
            Some(&Change::Leases(LeaseChange::Hold { now, ref holder, until, places })) => {
                let holder = holder.clone();
                match places {
                    1 => Self::Lease { now, holder, until: Some(until) },
                    _ => Self::WeightedLease { now, holder, until, places },
                }
            }
            Some(&Change::Leases(LeaseChange::Release { now, ref holder })) => {
                Self::Lease { now, holder: holder.clone(), until: None }
            }
            Some(&Change::Leases(LeaseChange::Lock { now, until })) => Self::LeasesLock { now, until },
            Some(&Change::Lock(Lock { until })) => Self::Lock { until },
        }
    }

    fn read(self) -> Result<Option<Change>, DecodeError> {
        Ok(Some(match self {
            Self::Unchanged => return Ok(None),
            Self::Delete => Change::Delete,
            Self::Gcra(state) => Change::Gcra(state.read()?),
            Self::Quota(state) => Change::Quota(state.read()?),
            Self::Fixed(state) => Change::Fixed(state.read()?),
            Self::WindowCall { now, terms, quantity } => checked_call(WindowCall::exact(now, terms.read()?, quantity))?,
            Self::WindowMergingCall { slice, now, terms, quantity } => checked_call(WindowCall {
                now,
                dated: now,
                terms: terms.read()?,
                quantity,
                merge_slice_ms: Some(slice),
            })?,
            Self::WindowDatedCall { dated, merge_slice, now, terms, quantity } => {
                checked_call(WindowCall { now, dated, terms: terms.read()?, quantity, merge_slice_ms: merge_slice })?
            }
            Self::WindowRefund { now, quantity } => Change::Window(WindowChange::Refund { now, quantity }),
            Self::WindowEntries(entries) => Change::Window(entries.read()?),
            Self::Lease { now, holder, until } => {
                check_lease(&holder, 1)?;
                Change::Leases(match until {
                    Some(until) => LeaseChange::Hold { now, holder, until, places: 1 },
                    None => LeaseChange::Release { now, holder },
                })
            }
            Self::WeightedLease { now, holder, until, places } => {
                check_lease(&holder, places)?;
                Change::Leases(LeaseChange::Hold { now, holder, until, places })
            }
            Self::LeasesLock { now, until } => Change::Leases(LeaseChange::Lock { now, until }),
            Self::Lock { until } => Change::Lock(Lock { until }),
        }))
    }
}

fn checked_call(call: WindowCall) -> Result<Change, DecodeError> {
    require((call.now..Millis::LATEST).contains(&call.dated), "time")?;
    require(call.quantity <= MAX_COUNT, "quantity")?;
    Ok(Change::Window(WindowChange::Call(call)))
}

/// The oldest version of `CL.SYNC` record that can hold `change`.
#[inline]
fn version_for(change: &Change) -> u8 {
    match change {
        Change::Window(WindowChange::Call(call)) if call.merge_slice_ms.is_some() || call.dated != call.now => {
            VERSION_3
        }
        Change::Leases(LeaseChange::Hold { places: 2.., .. } | LeaseChange::Lock { .. }) => VERSION_3,
        Change::Fixed(_) | Change::Lock(_) => VERSION_3,
        _ => VERSION,
    }
}

#[inline]
pub fn encode_changes(changes: &[Option<Change>]) -> Encoded {
    /// Encodes as a list of [`StoredChange`], without building one.
    struct List<'a>(&'a [Option<Change>]);

    impl Serialize for List<'_> {
        #[inline]
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut list = serializer.serialize_seq(Some(self.0.len()))?;
            for change in self.0 {
                list.serialize_element(&StoredChange::new(change.as_ref()))?;
            }
            list.end()
        }
    }
    let version = changes.iter().flatten().map(version_for).fold(VERSION, u8::max);
    codec::encode(version, &List(changes))
}

pub fn decode_changes(record: &[u8]) -> Result<Vec<Option<Change>>, DecodeError> {
    let stored: Vec<StoredChange> = match codec::version_of(record)? {
        v1::VERSION => codec::decode::<v1::Record>(v1::VERSION, record)?.into(),
        VERSION_3 => codec::decode(VERSION_3, record)?,
        _ => codec::decode(VERSION, record)?,
    };
    stored.into_iter().map(StoredChange::read).collect()
}
