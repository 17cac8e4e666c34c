//! Commands that describe a filter.

use super::key::{self, now_ms};
use crate::command::{Args, choose};
use super::super::core::{Filter, Kind, LayerStats, Stored};
use crate::host::{Call, Context, Outcome, Param};
use crate::memory::Footprint;

pub const FIELD: Param = Param::one_of(c"field", &[Param::word(c"CAPACITY"), Param::word(c"SIZE"), Param::word(c"FILTERS"), Param::word(c"ITEMS"), Param::word(c"EXPANSION")]).optional();

fn bytes(filter: &Filter) -> u64 {
    (size_of::<Stored>() + filter.heap_bytes()) as u64
}

fn reply_optional(context: Context, value: Option<u64>) {
    value.map_or_else(|| context.reply_null(), |value| context.reply_count(value));
}

pub fn card(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name] = Args::new(argv).exactly()?;
    context.reply_count(key::filter(&keys.read(name))?.map_or(0, |filter| filter.items(now_ms)));
    Ok(())
}

/// Has exactly RedisBloom's five fields, since some clients fail on any other.
pub fn info(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let chosen = match args.rest() {
        [] => None,
        [field] => { let field = choose(&FIELD, field.bytes())?; FIELD.parts.iter().position(|part| part == field) },
        _ => return Err(args.wrong_number()),
    };
    let key = keys.read(name);
    let filter = key::existing(&key)?;
    let totals = filter.totals(now_ms);
    let fields = [
        (c"Capacity", Some(totals.capacity)),
        (c"Size", Some(bytes(filter))),
        (c"Number of filters", Some(totals.layers)),
        (c"Number of items inserted", Some(totals.items)),
        (c"Expansion rate", totals.expansion),
    ];
    let shown = chosen.map_or(&fields[..], |index| &fields[index..=index]);
    if chosen.is_some() && !context.has_maps() {
        context.reply_array(1);
        reply_optional(context, shown[0].1);
    } else {
        context.reply_map(shown.len());
        shown.iter().for_each(|&(name, value)| reply_optional(context.reply_field(name), value));
    }
    Ok(())
}

pub fn stats(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let (filter, now_ms) = (key::existing(&key)?, now_ms());
    let totals = filter.totals(|| now_ms);
    let (layout, window) = match filter.kind() {
        Kind::Blocked => (c"blocked", None),
        Kind::Windowed { seconds } => (c"blocked", Some(seconds.into())),
        Kind::Classic => (c"classic", None),
    };
    context.reply_map(8);
    context.reply_field(c"layout").reply_word(layout);
    context.reply_field(c"requested_error_rate").reply_double(filter.requested_error());
    context.reply_field(c"estimated_error_rate").reply_double(filter.estimated_error(now_ms));
    context.reply_field(c"capacity").reply_count(totals.capacity);
    context.reply_field(c"items").reply_count(totals.items);
    context.reply_field(c"layers").reply_count(totals.layers);
    context.reply_field(c"bytes").reply_count(bytes(filter));
    reply_optional(context.reply_field(c"window"), window);
    Ok(())
}

pub fn debug(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let (filter, now_ms) = (key::existing(&key)?, now_ms());
    let layers = filter.layer_stats(now_ms);
    context.reply_array(1 + layers.len());
    context.reply_bytes(format!("size:{}", filter.items(|| now_ms)).as_bytes());
    for LayerStats { bytes, hashes, capacity, items, error } in layers {
        let (bits, ratio) = (bytes * 8, six_digits(error));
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
