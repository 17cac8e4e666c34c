//! Version 1, which has no locks, quotas or leases.

use super::record::StoredChange;
use super::state::{StoredEntries, StoredGcra, StoredTerms};
use crate::base::time::{Millis, Nanos};
use serde::Deserialize;

pub const VERSION: u8 = 1;

#[derive(Deserialize)]
pub struct Gcra(u128, u64, Nanos);

#[derive(Deserialize)]
pub enum Record {
    Gcra(Vec<Gcra>),
    Step { now: Millis, period: Millis, quantity: u64 },
    Requests { period: Millis, entries: Vec<(Millis, u64)> },
}

impl From<Gcra> for StoredGcra {
    fn from(Gcra(full_at, count, period): Gcra) -> Self {
        Self { full_at, count, period, faster_since: None, locked_until: Nanos::ZERO }
    }
}

impl From<Record> for Vec<StoredChange> {
    fn from(record: Record) -> Self {
        let terms = |period| StoredTerms { period, limit: 0, locked_until: Nanos::ZERO };
        match record {
            Record::Gcra(states) => states.into_iter().map(|state| StoredChange::Gcra(state.into())).collect(),
            Record::Step { now, period, quantity } => {
                vec![StoredChange::WindowCall { now, terms: terms(period), quantity }]
            }
            Record::Requests { period, entries } => {
                vec![StoredChange::WindowEntries(StoredEntries { terms: terms(period), entries })]
            }
        }
    }
}
