//! The numbers that commands and settings take, each with its range.

use crate::families::bloom::core::{MAX_CAPACITY, MAX_ERROR, MAX_EXPANSION, MIN_ERROR};
use crate::families::limiter::core::MAX_PERIOD_SECONDS;
use crate::host::{Error, Outcome, quoted};
use atoi::{FromRadix10, FromRadix10Checked};
use std::fmt::Display;
use std::ops::RangeInclusive;

const NS_PER_SECOND: u64 = 1_000_000_000;

#[cold]
pub fn invalid(what: &str, allowed: impl Display, word: &[u8]) -> Error {
    Error::new(format_args!("{what} must be {allowed}, not {}", quoted(word)))
}

pub fn float(word: &[u8]) -> Option<f64> {
    str::from_utf8(word).ok()?.parse().ok()
}

/// On bytes, since checking for UTF-8 first would cost more than the parsing.
#[inline(always)]
fn digits(word: &[u8]) -> Option<u64> {
    let (value, used) = if word.len() <= u64::MAX.ilog10() as usize {
        // Too few digits to overflow.
        let (value, used) = u64::from_radix_10(word);
        (Some(value), used)
    } else {
        u64::from_radix_10_checked(word)
    };
    value.filter(|_| used == word.len() && used > 0)
}

#[inline(always)]
pub fn integer(what: &str, word: &[u8], range: RangeInclusive<u64>) -> Outcome<u64> {
    within(what, word, digits(word), range)
}

#[inline(always)]
fn within(what: &str, word: &[u8], value: Option<u64>, range: RangeInclusive<u64>) -> Outcome<u64> {
    let refuse = || invalid(what, format_args!("a whole number from {} to {}", range.start(), range.end()), word);
    value.filter(|value| range.contains(value)).ok_or_else(refuse)
}

/// May be written as a float, as in `1e6`.
pub fn capacity(word: &[u8]) -> Outcome<u64> {
    let value = digits(word).or_else(|| float(word).filter(|value| value.fract() == 0.0).map(|value| value as u64));
    within("capacity", word, value, 1..=MAX_CAPACITY)
}

pub fn error_rate(word: &[u8]) -> Outcome<f64> {
    let rate = float(word).filter(|rate| (MIN_ERROR..1.0).contains(rate));
    rate.map(|rate| rate.min(MAX_ERROR)).ok_or_else(|| invalid("error rate", "at least 1e-15 and below 1", word))
}

pub fn expansion(word: &[u8]) -> Outcome<u16> {
    integer("expansion", word, 0..=MAX_EXPANSION.into()).map(|expansion| expansion as u16)
}

/// Up to a hundred years.
pub fn seconds(what: &str, word: &[u8]) -> Outcome<u32> {
    integer(what, word, 1..=MAX_PERIOD_SECONDS).map(|seconds| seconds as u32)
}

/// Seconds, perhaps with a fraction, as nanoseconds.
#[inline(always)]
pub fn period_ns(word: &[u8]) -> Outcome<u64> {
    let ns = match digits(word) {
        Some(seconds) => seconds.checked_mul(NS_PER_SECOND),
        None => float(word).map(|seconds| (seconds * NS_PER_SECOND as f64).round() as u64),
    };
    ns.filter(|ns| (1..=MAX_PERIOD_SECONDS * NS_PER_SECOND).contains(ns))
        .ok_or_else(|| invalid("period", format_args!("from 0.000000001 to {MAX_PERIOD_SECONDS} seconds"), word))
}
