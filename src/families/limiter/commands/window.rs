//! The command on sliding windows.

use super::commit::commit;
use super::reply::{self, reply, tally};
use crate::command::args::Args;
use crate::command::number;
use crate::families::limiter::core::window::{Step, Window};
use crate::families::limiter::core::{MAX_COUNT, Record};
use crate::host::{Call, Context, Error, Key, Outcome, WriteKey, now_ns};
use crate::types::WindowType;

/// Calls `look` on the key's window, or on an empty one.
#[inline(always)]
pub(super) fn inspect<T>(key: &Key, look: impl FnOnce(&Window) -> T) -> Outcome<T> {
    match key.get::<WindowType>() {
        Some(window) => Ok(look(window)),
        None if key.is_missing() => Ok(look(&Window::default())),
        None => Err(Error::wrong_type()),
    }
}

/// Calls `change` on the key's window, or on a new one, and returns when the result expires. A
/// window that holds nothing is not kept.
#[inline(always)]
pub(super) fn update(key: &mut WriteKey, change: impl FnOnce(&mut Window) -> Outcome) -> Outcome<Option<u64>> {
    let mut new = None;
    let expiry_ms = {
        let mut stored = key.get_mut::<WindowType>();
        let window = stored.as_deref_mut().unwrap_or_else(|| new.insert(Window::default()));
        change(window)?;
        window.expiry_ms()
    };
    match (expiry_ms, new) {
        (None, _) => key.delete(),
        (Some(_), Some(new)) => key.put::<WindowType>(new),
        (Some(_), None) => {}
    }
    Ok(expiry_ms)
}

#[inline(always)]
pub(super) fn record(context: Context, key: &mut WriteKey, step: Step) -> Outcome {
    let mut before = None;
    let after = update(key, |window| {
        before = window.expiry_ms();
        Ok(window.record(step, &|demand| context.check_any_growth(demand))?)
    })?;
    // A busy key has many calls in each millisecond.
    if let Some(unix_ms) = after.filter(|_| after != before) {
        key.expire_at(unix_ms);
    }
    Ok(())
}

pub fn window(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let limit = number::integer("limit", args.word()?, 1..=MAX_COUNT)?;
    let period_ns = number::period_ns(args.word()?)?;
    let (quantity, unit) = reply::quantity_and_unit(args)?;

    let mut key = keys.write(name);
    let mut step = Step::new(now_ns(), period_ns, quantity);
    let (verdict, requoted) = inspect(&key, |window| (window.judge(limit, step), window.is_requoted_by(step)))?;
    if !verdict.is_allowed() {
        step.quantity = 0;
    }
    if step.quantity > 0 || requoted {
        record(context, &mut key, step)?;
        drop(key);
        commit(&mut keys, c"cl.window", name.alone(), &Record::Step(step));
    }
    if quantity > 0 {
        tally(&verdict);
    }
    reply(context, verdict, unit, None);
    Ok(())
}
