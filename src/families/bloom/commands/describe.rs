//! Commands that describe a filter.

use super::super::core::{Describe, PartStats};
use super::super::family::Bloom;
use crate::command::filters::key::{self, FilterRef};
use crate::command::filters::stats::{self, Stats, bytes_of};
use crate::command::params::KEY;
use crate::command::{Args, choose};
use crate::host::{Call, Command, CommandResult, Param, handler, now_ms};
use crate::in_either_layout;
use std::ffi::CStr;

const COST: &CStr = c"O(layers)";

fn described(filter: FilterRef<'_, Bloom>) -> &dyn Describe {
    in_either_layout!(filter, filter => filter)
}

pub const CARD: Command = Command::read(c"bf.card", &[KEY], handler(card))
    .fast()
    .changes_with_time()
    .docs(c"Returns the number of items added to a Bloom filter.", COST);

fn card(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    context.reply_count(key::filter::<Bloom>(&key)?.map_or(0, |filter| described(filter).totals(now_ms()).items));
    Ok(())
}

const CAPACITY: Param = Param::word(c"CAPACITY");
const SIZE: Param = Param::word(c"SIZE");
const FILTERS: Param = Param::word(c"FILTERS");
const ITEMS: Param = Param::word(c"ITEMS");
const EXPANSION: Param = Param::word(c"EXPANSION");
const FIELD: Param = Param::one_of(c"field", &[CAPACITY, SIZE, FILTERS, ITEMS, EXPANSION]).optional();

pub const INFO: Command = Command::read(c"bf.info", &[KEY, FIELD], handler(info))
    .fast()
    .changes_with_time()
    .docs(c"Returns a Bloom filter's capacity, size and counts.", COST);

/// Has exactly RedisBloom's five fields, since some clients fail on any other.
fn info(Call { context, mut keys, argv }: Call) -> CommandResult {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let chosen = match args.rest() {
        [] => None,
        [field] => Some(choose(&FIELD, field.bytes())?),
        _ => return Err(args.wrong_number()),
    };
    let key = keys.read(name);
    let filter = key::existing::<Bloom>(&key)?;
    let totals = described(filter).totals(now_ms());
    let fields = [
        (&CAPACITY, c"Capacity", Some(totals.capacity)),
        (&SIZE, c"Size", Some(bytes_of::<Bloom>(filter))),
        (&FILTERS, c"Number of filters", Some(totals.parts)),
        (&ITEMS, c"Number of items inserted", Some(totals.items)),
        (&EXPANSION, c"Expansion rate", totals.expansion),
    ];
    let has_names = chosen.is_none() || context.has_maps();
    match chosen {
        None => context.reply_map(fields.len()),
        Some(_) if has_names => context.reply_map(1),
        Some(_) => context.reply_array(1),
    }
    for (_, name, value) in fields.into_iter().filter(|&(field, ..)| chosen.is_none_or(|chosen| chosen == field)) {
        if has_names {
            context.reply_field(name);
        }
        context.reply_optional_count(value);
    }
    Ok(())
}

pub const STATS: Command = Command::read(c"bf.stats", &[KEY], handler(stats))
    .fast()
    .changes_with_time()
    .docs(c"Returns a Bloom filter's layout, error rates, size and window.", COST);

fn stats(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let filter = key::existing::<Bloom>(&key)?;
    let now = now_ms();
    let totals = described(filter).totals(now);
    let stats = Stats {
        requested_error: Some(described(filter).requested_error()),
        estimated_error: described(filter).estimated_error(now),
        capacity: totals.capacity,
        reserved_capacity: totals.reserved_capacity,
        items: totals.items,
        layers: totals.parts,
        window_seconds: totals.window_seconds.map(|seconds| seconds.get().into()),
    };
    stats::reply::<Bloom>(context, filter, stats);
    Ok(())
}

pub const DEBUG: Command = Command::read(c"bf.debug", &[KEY], handler(debug))
    .changes_with_time()
    .docs(c"Describes each part of a Bloom filter.", COST);

fn debug(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let filter = key::existing::<Bloom>(&key)?;
    let now = now_ms();
    let parts = described(filter).part_stats(now);
    context.reply_array(1 + parts.len());
    context.reply_bytes(format!("size:{}", described(filter).totals(now).items).as_bytes());
    for PartStats { bytes, hashes, capacity, items, error } in parts {
        let bits = bytes * 8;
        let ratio = six_digits(error);
        let line = format!(
            "bytes:{bytes} bits:{bits} hashes:{hashes} hashwidth:64 capacity:{capacity} size:{items} ratio:{ratio}"
        );
        context.reply_bytes(line.as_bytes());
    }
    Ok(())
}

/// A rate between 0 and 1 as C's `%g` writes it.
fn six_digits(rate: f64) -> String {
    let scientific = format!("{rate:.5e}");
    let (digits, exponent) = scientific.split_once("e-").unwrap_or(("1", "0"));
    let trimmed = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent.parse::<usize>() {
        Ok(zeros @ ..=4) => trimmed(&format!("{rate:.*}", 5 + zeros)),
        _ => format!("{}e-{exponent:0>2}", trimmed(digits)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rates_print_as_in_c() {
        let rates = [0.25, 0.0003125, 0.0001, 7.8125e-5, 9.765625e-6, 1e-6, 5e-301];
        assert_eq!(
            rates.map(super::six_digits),
            ["0.25", "0.0003125", "0.0001", "7.8125e-05", "9.76563e-06", "1e-06", "5e-301"]
        );
    }
}
