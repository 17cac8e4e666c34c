//! Getting a filter out of a key and into one, whichever of the two module types it has.

use super::super::core::{Filter, MergeError, Operation, Refusal, Stored};
use crate::host::{Context, Error, Key, Outcome, WriteKey};
use super::super::types::{ClassicType, FilterType};

pub fn now_ms() -> u64 {
    crate::host::now_ms().0
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        if let Refusal::Memory(cause) = refusal { cause.into() } else { Self::new(refusal) }
    }
}

impl From<MergeError> for Error {
    fn from(error: MergeError) -> Self {
        if let MergeError::Memory(cause) = error { cause.into() } else { Self::new(error) }
    }
}

#[cold]
fn still_loading() -> Error {
    Error::new("the filter is not completely loaded; send the rest of its BF.LOADCHUNK calls, or delete it")
}

#[inline(always)]
pub fn stored<'k>(key: &'k Key) -> Outcome<Option<&'k Stored>> {
    key.value_of_either::<FilterType, ClassicType>()
}

#[inline(always)]
pub fn filter<'k>(key: &'k Key) -> Outcome<Option<&'k Filter>> {
    match stored(key)? {
        None => Ok(None),
        Some(Stored::Ready(filter)) => Ok(Some(filter)),
        Some(Stored::Loading(_)) => Err(still_loading()),
    }
}

pub fn existing<'k>(key: &'k Key) -> Outcome<&'k Filter> {
    filter(key)?.ok_or_else(Error::not_found)
}

/// Calls `change` on the filter that `key` must hold.
#[inline(always)]
pub fn update<T>(key: &mut WriteKey, change: impl FnOnce(&mut Filter) -> Outcome<T>) -> Outcome<T> {
    let ready = |stored: &mut Stored| if let Stored::Ready(filter) = stored { change(filter) } else { Err(still_loading()) };
    key.change_either::<FilterType, ClassicType, _>(ready)?.ok_or_else(Error::not_found)
}

/// Counts the items only where the most that there could be are too many: lines may be empty.
#[inline(always)]
pub fn check_work(context: Context, filter: &Filter, operation: Operation, items: &(impl Iterator + Clone)) -> Outcome {
    if items.size_hint().1.is_some_and(|most| filter.check_work(operation, most).is_ok()) || (context.origin() == crate::host::Origin::Log) {
        return Ok(());
    }
    Ok(filter.check_work(operation, items.clone().count())?)
}

pub fn put(key: &mut WriteKey, value: Stored) {
    if value.is_classic() { key.put::<ClassicType>(value) } else { key.put::<FilterType>(value) }
}
