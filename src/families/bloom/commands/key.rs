//! Getting a filter out of a key and into one, whichever of the two module types it has.

use crate::families::bloom::core::{Filter, Operation, Stored};
use crate::host::{Context, Error, Key, Outcome, ValueMut, WriteKey};
use crate::types::{ClassicType, FilterType};

pub fn not_found() -> Error {
    Error::new("not found")
}

pub fn already_exists() -> Error {
    Error::new("item exists")
}

#[cold]
fn still_loading() -> Error {
    Error::new("the filter is not completely loaded; send the rest of its BF.LOADCHUNK calls, or delete it")
}

#[inline(always)]
pub fn stored<'k>(key: &'k Key) -> Outcome<Option<&'k Stored>> {
    match key.get::<FilterType>().or_else(|| key.get::<ClassicType>()) {
        None if !key.is_missing() => Err(Error::wrong_type()),
        found => Ok(found),
    }
}

#[inline(always)]
pub fn stored_mut<'k>(key: &'k mut WriteKey) -> Outcome<ValueMut<'k, Stored>> {
    let is_classic = stored(key)?.ok_or_else(not_found)?.is_classic();
    if is_classic { key.get_mut::<ClassicType>() } else { key.get_mut::<FilterType>() }.ok_or_else(not_found)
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
    filter(key)?.ok_or_else(not_found)
}

/// Calls `change` on the filter that `key` must hold.
#[inline(always)]
pub fn update<T>(key: &mut WriteKey, change: impl FnOnce(&mut Filter) -> Outcome<T>) -> Outcome<T> {
    match &mut *stored_mut(key)? {
        Stored::Ready(filter) => change(filter),
        Stored::Loading(_) => Err(still_loading()),
    }
}

/// Counts the items only where the most that there could be are too many: lines may be empty.
#[inline(always)]
pub fn check_work(context: Context, filter: &Filter, operation: Operation, items: &(impl Iterator + Clone)) -> Outcome {
    if items.size_hint().1.is_some_and(|most| filter.check_work(operation, most).is_ok()) || context.is_replayed() {
        return Ok(());
    }
    Ok(filter.check_work(operation, items.clone().count())?)
}

pub fn put(key: &mut WriteKey, value: Stored) {
    if value.is_classic() { key.put::<ClassicType>(value) } else { key.put::<FilterType>(value) }
}
