//! The options that create a filter, and creating it.

use super::super::core::{Filter, Kind, MAX_ERROR, Spec, Stored};
use super::super::settings::{self, EXPANSION, LAYOUT};
use super::key::{self, now_ms};
use crate::command::params::{CAPACITY, ERROR_RATE, EX};
use crate::command::{Args, Options, number};
use crate::host::{Context, Error, Outcome, Param, WriteKey};
use crate::time::Millis;

pub const CAPACITY_OPTION: Param = CAPACITY.after(c"CAPACITY").optional();
pub const ERROR_OPTION: Param = ERROR_RATE.after(c"ERROR").optional();
pub const NONSCALING: Param = Param::word(c"NONSCALING").optional();
pub const NOCREATE: Param = Param::word(c"NOCREATE").optional();
pub const WINDOW: Param = Param::integer(c"window").after(c"WINDOW").optional();

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Reserve,
    Insert,
    BulkAdd,
}

/// What was given; the settings supply the rest.
#[derive(Default)]
pub struct Creation {
    error: Option<f64>,
    capacity: Option<u64>,
    expansion: Option<u16>,
    non_scaling: bool,
    layout: Option<Kind>,
    window_seconds: Option<u32>,
    ttl_seconds: Option<u32>,
    forbidden: bool,
    /// The word that ended the options: `ITEMS`, `WIDTH` or `LINES`.
    pub ended_by: Option<&'static Param>,
}

impl Creation {
    pub fn parse(context: Context, args: &mut Args, syntax: Syntax) -> Outcome<Self> {
        let start = args.clone();
        let strict = Self::parse_strictly(args, syntax);
        // We never replicate `BF.RESERVE`, and RedisBloom ignores our options in it.
        if (strict.is_ok() && syntax != Syntax::Reserve) || !(context.origin() == crate::host::Origin::Log) {
            return strict;
        }
        *args = start;
        Self::parse_as_redisbloom(args, syntax).map_or(strict, Ok)
    }

    fn parse_strictly(args: &mut Args, syntax: Syntax) -> Outcome<Self> {
        let mut creation = Self::default();
        if syntax == Syntax::Reserve {
            creation.error = Some(args.value(&ERROR_RATE, number::error_rate)?);
            creation.capacity = Some(args.value(&CAPACITY, number::capacity)?);
        }
        let options = Options::read(args, [super::RESERVE, super::INSERT, super::BULK_ADD][syntax as usize])?;
        let creation = Self {
            error: creation.error.or(options.value(&ERROR_OPTION, number::error_rate)?),
            capacity: creation.capacity.or(options.value(&CAPACITY_OPTION, number::capacity)?),
            expansion: options.value(&EXPANSION, number::expansion)?,
            non_scaling: options.has(&NONSCALING),
            layout: options.value(&LAYOUT, settings::layout)?,
            window_seconds: options.value(&WINDOW, number::seconds)?,
            ttl_seconds: options.value(&EX, number::seconds)?,
            forbidden: options.has(&NOCREATE),
            ended_by: options.ended_by,
        };
        if syntax == Syntax::Reserve && creation.non_scaling && creation.expansion > Some(0) {
            return Err(Error::new("a NONSCALING filter cannot have an EXPANSION; give one of the two"));
        }
        if creation.layout == Some(Kind::Classic) && creation.window_seconds.is_some() {
            return Err(Error::new("LAYOUT CLASSIC takes no WINDOW; use LAYOUT BLOCKED"));
        }
        Ok(creation)
    }

    /// RedisBloom replicates whatever it accepted: any positive rate, stray words in `BF.RESERVE`, and
    /// options known by their first letters in `BF.INSERT`. Refusing those would lose its items.
    fn parse_as_redisbloom(args: &mut Args, syntax: Syntax) -> Option<Self> {
        let rate = |word| number::float(word).filter(|&rate| rate > 0.0).map(|rate| rate.min(MAX_ERROR));
        let mut creation = Self::default();
        if syntax == Syntax::Reserve {
            creation.error = rate(args.word().ok()?);
            creation.capacity = number::capacity(&CAPACITY, args.word().ok()?).ok();
        }
        while let Ok(word) = args.word() {
            match (syntax, &word.to_ascii_lowercase()[..]) {
                (Syntax::Insert, [b'i', ..]) => return Some(Self { ended_by: Some(&crate::command::params::ITEMS), ..creation }),
                (Syntax::Insert, [b'c', ..]) => creation.capacity = number::capacity(&CAPACITY, args.word().ok()?).ok(),
                (Syntax::Insert, [b'e', b'r', ..]) => creation.error = rate(args.word().ok()?),
                (Syntax::Insert, [b'n', _, b'c', ..]) => creation.forbidden = true,
                (Syntax::Insert, [b'n', ..]) | (_, b"nonscaling") => creation.non_scaling = true,
                (Syntax::Insert, [b'e', ..]) | (_, b"expansion") => {
                    creation.expansion = number::expansion(&EXPANSION, args.word().ok()?).ok();
                }
                _ => {}
            }
        }
        (syntax == Syntax::Reserve).then_some(creation)
    }

    /// Puts a new filter in `key`, which is missing, if it passes `check`.
    #[cold]
    pub fn create(&self, context: Context, key: &mut WriteKey, check: &dyn Fn(&Filter) -> Outcome) -> Outcome {
        if self.forbidden {
            return Err(Error::not_found());
        }
        let defaults = *settings::defaults();
        let mut spec = Spec {
            kind: self
                .window_seconds
                .map(|seconds| Kind::Windowed { seconds })
                .or(self.layout)
                .unwrap_or(defaults.kind),
            error: self.error.unwrap_or(defaults.error),
            capacity: self.capacity.unwrap_or(defaults.capacity),
            expansion: self.expansion.unwrap_or(defaults.expansion),
            non_scaling: self.non_scaling,
        };
        let mut ttl_seconds = self.ttl_seconds;
        // We replicate each creation as its result, so this one is RedisBloom's. To its `BF.INSERT`, EX is EXPANSION.
        if context.origin() == crate::host::Origin::Log {
            spec.kind = Kind::Classic;
            spec.expansion = ttl_seconds.take().and_then(|ex| ex.try_into().ok()).unwrap_or(spec.expansion);
        }
        let filter = Filter::create(spec, now_ms, &|demand| context.check_memory(demand))?;
        check(&filter)?;
        key::put(key, Stored::Ready(filter));
        key.expire_if(ttl_seconds.map(|seconds| Millis(now_ms()) + Millis::from_seconds(seconds.into())));
        Ok(())
    }
}
