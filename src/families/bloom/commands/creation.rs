//! The options that create a filter, and creating it.

use super::key;
use super::transfer::SYNC;
use crate::command::args::Args;
use crate::command::{number, settings};
use crate::families::bloom::core::{Change, Filter, Kind, MAX_ERROR, Spec, Stored};
use crate::host::{Arg, Context, Error, Outcome, Replicator, WriteKey, now_ms};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Reserve,
    Insert,
    BulkAdd,
}

impl Syntax {
    fn options(self) -> &'static [&'static str] {
        const ALL: [&str; 11] = [
            "ITEMS",
            "CAPACITY",
            "ERROR",
            "NOCREATE",
            "EXPANSION",
            "NONSCALING",
            "WINDOW",
            "EX",
            "LAYOUT",
            "WIDTH",
            "LINES",
        ];
        match self {
            Self::Reserve => &ALL[4..9],
            Self::Insert => &ALL[..9],
            Self::BulkAdd => &ALL[1..],
        }
    }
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
    pub ended_by: Option<&'static str>,
}

/// A filter that this call made, as it is replicated.
pub struct Created {
    change: Change,
    expiry_ms: Option<u64>,
}

impl Creation {
    pub fn parse(context: Context, args: &mut Args, syntax: Syntax) -> Outcome<Self> {
        let start = args.clone();
        let strict = Self::parse_strictly(args, syntax);
        // We never replicate `BF.RESERVE`, and RedisBloom ignores our options in it.
        if (strict.is_ok() && syntax != Syntax::Reserve) || !context.is_replayed() {
            return strict;
        }
        *args = start;
        Self::parse_as_redisbloom(args, syntax).map_or(strict, Ok)
    }

    fn parse_strictly(args: &mut Args, syntax: Syntax) -> Outcome<Self> {
        let mut creation = Self::default();
        if syntax == Syntax::Reserve {
            creation.error = Some(number::error_rate(args.word()?)?);
            creation.capacity = Some(number::capacity(args.word()?)?);
        }
        while let Some(option) = args.option(syntax.options())? {
            match option {
                "CAPACITY" => creation.capacity = Some(number::capacity(args.value(option)?)?),
                "ERROR" => creation.error = Some(number::error_rate(args.value(option)?)?),
                "EXPANSION" => creation.expansion = Some(number::expansion(args.value(option)?)?),
                "LAYOUT" => creation.layout = Some(settings::layout(args.value(option)?)?),
                "WINDOW" => creation.window_seconds = Some(number::seconds(option, args.value(option)?)?),
                "EX" => creation.ttl_seconds = Some(number::seconds(option, args.value(option)?)?),
                "NONSCALING" => creation.non_scaling = true,
                "NOCREATE" => creation.forbidden = true,
                _ => {
                    creation.ended_by = Some(option);
                    break;
                }
            }
        }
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
            creation.capacity = number::capacity(args.word().ok()?).ok();
        }
        while let Ok(word) = args.word() {
            match (syntax, &word.to_ascii_lowercase()[..]) {
                (Syntax::Insert, [b'i', ..]) => return Some(Self { ended_by: Some("ITEMS"), ..creation }),
                (Syntax::Insert, [b'c', ..]) => creation.capacity = number::capacity(args.word().ok()?).ok(),
                (Syntax::Insert, [b'e', b'r', ..]) => creation.error = rate(args.word().ok()?),
                (Syntax::Insert, [b'n', _, b'c', ..]) => creation.forbidden = true,
                (Syntax::Insert, [b'n', ..]) | (_, b"nonscaling") => creation.non_scaling = true,
                (Syntax::Insert, [b'e', ..]) | (_, b"expansion") => {
                    creation.expansion = number::expansion(args.word().ok()?).ok();
                }
                _ => {}
            }
        }
        (syntax == Syntax::Reserve).then_some(creation)
    }

    /// Puts a new filter in `key`, which is missing, if it passes `check`.
    #[cold]
    pub fn create(&self, context: Context, key: &mut WriteKey, check: &dyn Fn(&Filter) -> Outcome) -> Outcome<Created> {
        if self.forbidden {
            return Err(key::not_found());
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
        if context.is_replayed() {
            spec.kind = Kind::Classic;
            spec.expansion = ttl_seconds.take().and_then(|ex| ex.try_into().ok()).unwrap_or(spec.expansion);
        }
        let filter = Filter::create(spec, now_ms, &|demand| context.check_memory(demand))?;
        check(&filter)?;
        let change = Change::Create(filter.header());
        key::put(key, Stored::Ready(filter));
        Ok(Created { change, expiry_ms: key.expire_in(ttl_seconds) })
    }
}

impl Created {
    pub fn replicate(&self, replicator: Replicator, name: &Arg) {
        replicator.record(SYNC, &self.change.encode(), name.alone());
        replicator.expiry(name, self.expiry_ms);
    }
}
