//! The commands on GCRA keys.

use super::commit::commit;
use super::reply::{self, reply, tally};
use crate::command::args::Args;
use crate::command::number;
use crate::families::limiter::core::gcra::{Allowance, Found, Gcra, Quota, Rate};
use crate::families::limiter::core::{MAX_COUNT, Record, Verdict};
use crate::host::{Arg, Call, Context, Error, Key, Outcome, WriteKey, now_ns, quoted};
use crate::memory::Demand;
use crate::types::GcraType;
use smallvec::SmallVec;

/// Reads `max_burst count period`.
#[inline(always)]
fn quota(args: &mut Args) -> Outcome<Quota> {
    let limit = number::integer("max_burst", args.word()?, 0..=MAX_COUNT - 1)? + 1;
    let count = number::integer("count", args.word()?, 1..=MAX_COUNT)?;
    let rate = Rate { count, period_ns: number::period_ns(args.word()?)? };
    Quota::new(limit, rate).ok_or_else(|| {
        Error::new(
            "at this rate the burst takes over 100 million years to come back; lower max_burst or raise the rate",
        )
    })
}

#[inline(always)]
pub(super) fn find(key: &Key) -> Outcome<Found> {
    match key.get::<GcraType>() {
        Some(state) => Ok(Found::State(state.unpack())),
        None if key.is_missing() => Ok(Found::Nothing),
        None => find_redis_cell(key).ok_or_else(Error::wrong_type),
    }
}

#[cold]
fn find_redis_cell(key: &Key) -> Option<Found> {
    key.string_len().filter(|&len| len == Found::REDIS_CELL_DIGITS)?;
    let expiry_ms = key.expiry_ms()?;
    Found::from_redis_cell(key.string()?, expiry_ms)
}

/// Refuses a new key when the server is out of memory.
#[inline(always)]
fn check_room(context: Context, found: Found) -> Outcome {
    match found {
        Found::Nothing => Ok(context.check_any_growth(Demand::new_value(size_of::<Gcra>() as u64))?),
        Found::State(_) | Found::RedisCell { .. } => Ok(()),
    }
}

#[inline(always)]
pub(super) fn store(key: &mut WriteKey, state: Gcra) {
    if key.get_mut::<GcraType>().map(|mut stored| *stored = state.into()).is_none() {
        key.put::<GcraType>(state.into());
    }
    key.expire_at(state.expiry_ms());
}

pub fn throttle(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, quota) = (args.next()?, quota(&mut args)?);
    let (quantity, unit) = reply::quantity_and_unit(args)?;
    let mut key = keys.write(name);
    let found = find(&key)?;
    let allowance = Allowance::new(quota, found, now_ns());
    let verdict = allowance.judge(quantity);
    if let Some(state) = allowance.settle(if verdict.is_allowed() { quantity } else { 0 }) {
        check_room(context, found)?;
        store(&mut key, state);
        drop(key);
        commit(&mut keys, c"cl.throttle", name.alone(), &Record::of(&[state]));
    }
    if quantity > 0 {
        tally(&verdict);
    }
    reply(context, verdict, unit, None);
    Ok(())
}

pub fn peek(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, quota) = (args.next()?, quota(&mut args)?);
    let (quantity, unit) = reply::quantity_and_unit(args)?;
    let allowance = Allowance::new(quota, find(&keys.read(name))?, now_ns());
    reply(context, allowance.judge(quantity), unit, None);
    Ok(())
}

/// Reads `numkeys key...`.
fn counted_keys<'a>(args: &mut Args<'a>) -> Outcome<&'a [Arg]> {
    let count = number::integer("numkeys", args.word()?, 1..=i32::MAX as u64)?;
    args.take(count as usize)
}

pub fn multi_throttle(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let names = counted_keys(&mut args);
    if context.declare_keys(|| 2..2 + names.as_ref().map_or(0, |names| names.len())) {
        return Ok(());
    }
    let names = names?;
    if args.rest().len() < 4 * names.len() {
        return Err(args.wrong_number().followed_by("; give each key its max_burst, count, period and quantity"));
    }
    let mut requests = SmallVec::<[_; 4]>::new();
    for _ in names {
        requests.push((quota(&mut args)?, reply::quantity(args.word()?)?));
    }
    let unit = reply::unit(args)?;

    let twice = |name| Error::new(format_args!("key {} is named twice; give each limit its own key", quoted(name)));
    let mut open = keys.write_all(names).map_err(twice)?;
    let now_ns = now_ns();
    let mut limits = SmallVec::<[_; 4]>::new();
    for (key, &(quota, quantity)) in open.iter().zip(&requests) {
        let found = find(key)?;
        limits.push((found, Allowance::new(quota, found, now_ns), quantity));
    }
    let verdicts = limits.iter().map(|(_, allowance, quantity)| allowance.judge(*quantity));
    let (position, verdict) = Verdict::deciding(verdicts).expect("there is at least one limit");

    let (mut written, mut states) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
    for (index, &(found, allowance, quantity)) in limits.iter().enumerate() {
        if let Some(state) = allowance.settle(if verdict.is_allowed() { quantity } else { 0 }) {
            check_room(context, found)?;
            written.push(index);
            states.push(state);
        }
    }
    written.iter().zip(&states).for_each(|(&index, &state)| store(&mut open[index], state));
    drop(open);
    if !written.is_empty() {
        Arg::gather(written.iter().map(|&index| &names[index]), |names| {
            commit(&mut keys, c"cl.throttle", names, &Record::of(&states))
        });
    }
    if requests.iter().any(|&(_, quantity)| quantity > 0) {
        tally(&verdict);
    }
    reply(context, verdict, unit, Some(position));
    Ok(())
}

pub fn refund(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, quantity] = Args::new(argv).exactly()?;
    let quantity = reply::quantity(quantity.bytes())?;
    let mut key = keys.write(name);
    let found = find(&key)?;
    match found {
        Found::State(state) if quantity > 0 => {
            let refunded = state.refunded(quantity, now_ns());
            match refunded {
                Some(state) => store(&mut key, state),
                None => key.delete(),
            }
            drop(key);
            match refunded {
                Some(state) => commit(&mut keys, c"cl.refund", name.alone(), &Record::of(&[state])),
                None => keys.commit(c"cl.refund", name.alone(), |replicator| replicator.command(c"DEL", name.alone())),
            }
        }
        Found::RedisCell { .. } => {
            return Err(Error::new(
                "redis-cell wrote this key and stored no rate; call CL.THROTTLE on it first, with quantity 0",
            ));
        }
        Found::State(_) | Found::Nothing => {}
    }
    context.reply_integer(matches!(found, Found::State(_)).into());
    Ok(())
}
