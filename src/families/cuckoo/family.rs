//! Filters that delete as the shared commands see them.

use super::core::{Classic, Filter, Options, Tuning};
use super::format::{self, redisbloom};
use super::settings;
use crate::codec::{DecodeError, Encoded, Sink, Source};
use crate::filter::{Adding, Refusal, Repeats, Stored};
use crate::filter_commands::creation::Layout;
use crate::filter_commands::types::{ClassicType, OwnType};
use crate::filter_commands::{FilterFamily, Names};
use crate::host::{Arg, Error, Origin, Outcome, TypeSlot, Words};
use crate::memory::MemoryRule;
use crate::time::Millis;

pub struct Cuckoo;

#[derive(Default)]
pub struct Given {
    pub capacity: Option<u64>,
    pub error: Option<f64>,
    pub bucket_size: Option<u8>,
    pub max_iterations: Option<u16>,
    pub expansion: Option<u16>,
    pub layout: Option<Layout>,
}

impl Given {
    fn options(&self) -> Options {
        let defaults = *settings::defaults();
        let expansion = self.expansion.unwrap_or(defaults.tuning.expansion);
        Options {
            capacity: self.capacity.unwrap_or(defaults.capacity),
            is_announced: self.capacity.is_some(),
            error: self.error.map_or(defaults.error, |error| error as f32),
            tuning: Tuning {
                bucket_size: self.bucket_size.unwrap_or(defaults.tuning.bucket_size),
                max_iterations: self.max_iterations.unwrap_or(defaults.tuning.max_iterations),
                expansion: if expansion == 0 { 0 } else { expansion.next_power_of_two() },
            },
        }
    }
}

/// RedisBloom refuses other capacities, and so could not follow.
fn check_classic_capacity(Options { capacity, tuning, .. }: Options) -> Outcome {
    let (least, most) = (2 * u64::from(tuning.bucket_size), 1 << 30);
    if (least..=most).contains(&capacity) {
        return Ok(());
    }
    Err(Error::new(format_args!(
        "a classic filter's capacity must be from {least} to {most}, not {capacity}; use LAYOUT BLOCKED"
    )))
}

impl FilterFamily for Cuckoo {
    type Filter = Filter;
    type Given = Given;

    const NAMES: Names = Names {
        own_type: c"sluice-cf",
        own_label: "cuckoo",
        classic_type: c"MBbloomCF",
        classic_label: "classic_cuckoo",
        reserve: c"cf.reserve",
        add: c"cf.add",
        load_chunk: c"cf.loadchunk",
        sync: c"cf.sync",
    };
    const VERSION: u8 = format::VERSION;
    const OLDEST_CLASSIC_VERSION: i32 = 1;
    const DUMP_ENDS_WITH_NIL: bool = true;

    #[inline]
    fn slots() -> (&'static TypeSlot<OwnType<Self>>, &'static TypeSlot<ClassicType<Self>>) {
        static SLOTS: (TypeSlot<OwnType<Cuckoo>>, TypeSlot<ClassicType<Cuckoo>>) = (TypeSlot::new(), TypeSlot::new());
        (&SLOTS.0, &SLOTS.1)
    }

    fn load(source: &mut dyn Source, _version: i32, rule: MemoryRule) -> Result<Stored<Filter>, DecodeError> {
        Stored::load(source, rule)
    }

    fn save_classic(filter: &Filter, sink: &mut dyn Sink) {
        redisbloom::save(filter, sink);
    }

    fn load_classic(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Filter, DecodeError> {
        redisbloom::load(source, version, rule)
    }

    /// A classic filter cannot keep an error rate, so `ERROR` wins over the setting for the layout.
    fn create(given: &Given, _time_to_live: Option<Millis>, origin: Origin, rule: MemoryRule) -> Outcome<Filter> {
        let options = given.options();
        if given.error.is_some() || Layout::chosen(given.layout, origin) == Layout::Blocked {
            return Ok(Filter::counting(options, rule)?);
        }
        if origin == Origin::Client {
            check_classic_capacity(options)?;
        }
        Ok(Filter::Classic(Classic::create(options.capacity, options.tuning, rule)?.into()))
    }

    /// RedisBloom's `CF.INSERT` would take the tuning from the replica's own settings.
    fn classic_creation<'a>(given: &Given, name: &'a Arg, adding: Option<Adding>) -> Option<Words<'a>> {
        let Options { capacity, tuning, .. } = given.options();
        adding.is_none().then(|| {
            let words =
                Words::new(c"CF.RESERVE").arg(name).number(capacity).bytes("BUCKETSIZE").number(tuning.bucket_size);
            words.bytes("MAXITERATIONS").number(tuning.max_iterations).bytes("EXPANSION").number(tuning.expansion)
        })
    }

    fn classic_add<'a>(name: &'a Arg, adding: Adding) -> Words<'a> {
        Words::new(if adding.repeats == Repeats::Count { c"CF.INSERT" } else { c"CF.INSERTNX" })
            .arg(name)
            .bytes("ITEMS")
    }

    #[inline]
    fn is_past_capacity(filter: &Filter) -> bool {
        match filter {
            Filter::Counting(counting) => counting.table.items() > counting.options.capacity,
            Filter::Classic(classic) => classic.tables.len() > 1,
        }
    }

    fn error(refusal: Refusal) -> Error {
        if refusal == Refusal::Full { Error::as_written("Filter is full") } else { refusal.into() }
    }

    #[inline]
    fn needs_preparing(filter: &Filter) -> bool {
        matches!(filter, Filter::Classic(classic) if classic.tables.len() >= settings::most_tables())
    }

    /// Only a filter that has reached the setting's number of tables gets here.
    fn prepare(_filter: &mut Filter, _rule: MemoryRule) -> Outcome<Option<Encoded>> {
        Err(Error::as_written("Maximum expansions reached"))
    }
}
