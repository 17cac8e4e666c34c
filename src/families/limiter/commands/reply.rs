//! What all limiter commands share: their last arguments, their reply and its counters.

use crate::command::args::Args;
use crate::command::number;
use crate::families::limiter::core::{MAX_COUNT, Verdict, Wait};
use crate::host::{Context, Outcome};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub static ALLOWED: AtomicU64 = AtomicU64::new(0);
pub static REFUSED: AtomicU64 = AtomicU64::new(0);

/// Counts a call that asked for something.
#[inline(always)]
pub fn tally(verdict: &Verdict) {
    let counter = if verdict.is_allowed() { &ALLOWED } else { &REFUSED };
    // The server runs one command at a time, so this needs no locked add.
    counter.store(counter.load(Relaxed) + 1, Relaxed);
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Milliseconds,
}

#[inline(always)]
pub fn quantity(word: &[u8]) -> Outcome<u64> {
    number::integer("quantity", word, 0..=MAX_COUNT)
}

/// Reads `[quantity] [REPLYMS]`.
#[inline(always)]
pub fn quantity_and_unit(mut args: Args) -> Outcome<(u64, Unit)> {
    let given = args.rest().first().is_some_and(|arg| !arg.bytes().first().is_some_and(u8::is_ascii_alphabetic));
    Ok((if given { quantity(args.word()?)? } else { 1 }, unit(args)?))
}

/// Reads `[REPLYMS]`.
#[inline(always)]
pub fn unit(mut args: Args) -> Outcome<Unit> {
    let mut unit = Unit::Seconds;
    while args.option(&["REPLYMS"])?.is_some() {
        unit = Unit::Milliseconds;
    }
    Ok(unit)
}

/// Five integers, and a sixth where there is a `position`.
#[inline(always)]
pub fn reply(context: Context, verdict: Verdict, unit: Unit, position: Option<usize>) {
    let time = |ms: u64| match unit {
        Unit::Seconds => ms.div_ceil(1000),
        Unit::Milliseconds => ms,
    };
    context.reply_array(5 + usize::from(position.is_some()));
    context.reply_integer((!verdict.is_allowed()).into());
    context.reply_count(verdict.limit);
    context.reply_count(verdict.remaining);
    match verdict.wait {
        Wait::Milliseconds(ms) => context.reply_count(time(ms)),
        Wait::Allowed | Wait::Never => context.reply_integer(-1),
    }
    context.reply_count(time(verdict.reset_ms));
    position.into_iter().for_each(|position| context.reply_count(position as u64));
}
