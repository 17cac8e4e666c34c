//! Applying changes to keys, all or none. Calls and replicated records both come through here.

use super::super::core::Change;
use super::super::core::leases::{LeaseChange, Leases};
use super::super::core::window::{Window, WindowChange};
use super::super::format;
use super::super::types::{FixedType, GcraType, LeasesType, LockType, QuotaType, WindowType};
use crate::base::memory::Demand;
use crate::base::time::Millis;
use crate::host::{CommandResult, Context, DataType, Effect, WriteKey};
use std::ffi::CStr;
use std::{mem, slice};

/// The server hashes this name for each allowed request, and an eighth letter would cost a round more.
pub const SYNC_NAME: &CStr = c"cl.sync";

/// [`store`] for one key.
#[inline(always)]
pub fn store_one<'a>(
    context: Context<'a>,
    key: &mut WriteKey,
    change: &mut Option<Change>,
) -> CommandResult<Effect<'a>> {
    store(context, slice::from_mut(key), slice::from_mut(change))
}

/// For a value too small to measure. It is refused only where the server may take no memory at all.
const SMALL: Demand = Demand { total: 0, extra: 0 };

/// Makes the change at each key's position. The result is replicated, since the call itself would
/// be judged again by another clock.
#[inline(always)]
pub fn store<'a>(
    context: Context<'a>,
    keys: &mut [WriteKey],
    changes: &mut [Option<Change>],
) -> CommandResult<Effect<'a>> {
    if changes.iter().all(Option::is_none) {
        return Ok(Effect::Unchanged);
    }
    for (key, change) in keys.iter_mut().zip(changes.iter_mut()) {
        if let Some(change) = change {
            make_room(context, key, change)?;
        }
    }
    for (key, change) in keys.iter_mut().zip(changes.iter()) {
        if let Some(change) = change {
            apply(key, change);
        }
    }
    Ok(Effect::record(context, SYNC_NAME, format::encode_changes(changes), &[]))
}

/// Does all that can fail. Over `maxmemory`, a change that needs no memory still goes through, and a window's
/// is altered so that it needs none.
#[inline(always)]
fn make_room(context: Context, key: &mut WriteKey, change: &mut Change) -> CommandResult {
    match change {
        Change::Delete => {}
        Change::Gcra(_) | Change::Quota(_) | Change::Fixed(_) | Change::Lock(_) => {
            if key.is_missing() {
                context.check_any_growth(SMALL)?;
            }
        }
        Change::Window(change) => make_room_in_window(context, key, change)?,
        Change::Leases(LeaseChange::Release { .. } | LeaseChange::Lock { .. }) => {}
        Change::Leases(LeaseChange::Hold { holder, .. }) => {
            if let Some(demand) = key.get::<LeasesType>().map_or(Some(SMALL), |leases| leases.demand_for(holder)) {
                context.check_any_growth(demand)?;
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn make_room_in_window(context: Context, key: &mut WriteKey, change: &mut WindowChange) -> CommandResult {
    let Some(window) = key.get::<WindowType>() else {
        let demand = Window::EMPTY.check(change)?.unwrap_or(SMALL);
        return Ok(context.check_any_growth(demand)?);
    };
    if let Some(demand) = window.check(change)? {
        let mut window = key.get_mut::<WindowType>().expect("it was just found");
        window.make_room(change, demand, &|demand| context.check_any_growth(demand))?;
    }
    Ok(())
}

#[inline]
fn apply(key: &mut WriteKey, change: &Change) {
    match change {
        Change::Delete => key.delete(),
        &Change::Gcra(state) => {
            replace::<GcraType>(key, state.into());
            key.expire_at(state.expiry());
        }
        &Change::Quota(state) => {
            let before = replace::<QuotaType>(key, state.into()).map(|old| old.unpack().expiry());
            move_expiry(key, Expiries { before, after: Some(state.expiry()) });
        }
        &Change::Fixed(state) => {
            let before = replace::<FixedType>(key, state.into()).map(|old| old.unpack().expiry());
            move_expiry(key, Expiries { before, after: Some(state.expiry()) });
        }
        &Change::Lock(lock) => {
            replace::<LockType>(key, lock);
            key.expire_at(lock.until.ceil());
        }
        // These come from a rewritten AOF, in which the server's own PEXPIREAT follows.
        Change::Window(entries @ WindowChange::Append { .. }) => {
            let expiries = edit::<WindowType>(key, |window| window.apply(entries), Window::expiry);
            if expiries.after.is_none() {
                key.delete();
            }
        }
        Change::Window(change) => {
            let expiries = edit::<WindowType>(key, |window| window.apply(change), Window::expiry);
            move_expiry(key, expiries);
        }
        Change::Leases(change) => {
            let expiries = edit::<LeasesType>(key, |leases| leases.apply(change), Leases::expiry);
            move_expiry(key, expiries);
        }
    }
}

/// Returns the value that was there, if it was a `T`.
#[inline(always)]
fn replace<T: DataType>(key: &mut WriteKey, value: T::Value) -> Option<T::Value> {
    if let Some(mut stored) = key.get_mut::<T>() {
        return Some(mem::replace(&mut stored, value));
    }
    key.put::<T>(value);
    None
}

/// A value's expiry on each side of a change. It is `None` where the value has nothing to remember.
struct Expiries {
    before: Option<Millis>,
    after: Option<Millis>,
}

/// Changes the key's value, or a new one.
#[inline]
fn edit<T: DataType<Value: Default>>(
    key: &mut WriteKey,
    change: impl FnOnce(&mut T::Value),
    expiry: impl Fn(&T::Value) -> Option<Millis>,
) -> Expiries {
    if key.get::<T>().is_none() {
        key.put::<T>(Default::default());
    }
    let mut value = key.get_mut::<T>().expect("it was just put there");
    let before = expiry(&value);
    change(&mut value);
    Expiries { before, after: expiry(&value) }
}

#[inline]
fn move_expiry(key: &mut WriteKey, Expiries { before, after }: Expiries) {
    match after {
        None => key.delete(),
        Some(time) if after != before => key.expire_at(time),
        // A busy key has many calls in each millisecond, and only the first need set the expiry.
        Some(_) => {}
    }
}
