//! A limiter's reply, and the counts of `INFO`.

use super::super::core::{Verdict, Wait};
use crate::base::time::Millis;
use crate::command::Options;
use crate::host::{Context, Counter, Param};

pub const REPLYMS: Param = Param::word(c"REPLYMS").optional();

pub static ALLOWED: Counter = Counter::new("requests_allowed");
pub static REFUSED: Counter = Counter::new("requests_refused");

/// The unit of the times in a reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Seconds,
    Milliseconds,
}

impl Unit {
    #[inline]
    pub fn of(options: &Options) -> Self {
        if options.has(&REPLYMS) { Self::Milliseconds } else { Self::Seconds }
    }
}

/// Counts a call that asked for something.
#[inline]
pub fn tally(verdict: &Verdict) {
    let counter = if verdict.is_allowed() { &ALLOWED } else { &REFUSED };
    counter.increment();
}

/// Five integers, and a sixth if there is one.
#[inline(always)]
pub fn reply(context: Context, verdict: Verdict, unit: Unit, sixth: Option<u64>) {
    let time = |time: Millis| if unit == Unit::Milliseconds { time.0 } else { time.ceil_seconds() };
    context.reply_array(5 + usize::from(sixth.is_some()));
    context.reply_integer((!verdict.is_allowed()).into());
    context.reply_count(verdict.limit);
    context.reply_integer(verdict.remaining as i64 - verdict.debt as i64);
    match verdict.wait {
        Wait::Refused(wait) | Wait::Booked(wait) => context.reply_count(time(wait)),
        Wait::Allowed | Wait::Never => context.reply_integer(-1),
    }
    context.reply_count(time(verdict.reset));
    if let Some(sixth) = sixth {
        context.reply_count(sixth);
    }
}
