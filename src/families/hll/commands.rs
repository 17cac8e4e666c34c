//! `PF.*`, on our own sketches and on the server's HyperLogLog strings.

use crate::command::args::{Args, placed};
use crate::command::number;
use crate::families::hll::core::builtin::{self, Builtin};
use crate::families::hll::core::{Operand, Precision, Sketch, Union};
use crate::host::{Arg, Call, Error, Key, Outcome, WriteKey};
use crate::memory::Footprint;
use crate::types::{SYNC_SKETCH, SketchType};

#[inline(always)]
fn operand<'k>(key: &'k Key) -> Outcome<Option<Operand<'k>>> {
    if let Some(sketch) = key.get::<SketchType>() {
        return Ok(Some(Operand::Native(sketch)));
    }
    match key.string() {
        Some(string) => Ok(Some(Operand::Builtin(Builtin::parse(string)?))),
        None if key.is_missing() => Ok(None),
        None => Err(Error::wrong_type()),
    }
}

fn operands<'k>(keys: &'k [Key]) -> Outcome<Vec<Operand<'k>>> {
    let mut operands = Vec::with_capacity(keys.len() + 1);
    for key in keys {
        operands.extend(operand(key)?);
    }
    Ok(operands)
}

fn lowest_precision(operands: &[Operand]) -> Precision {
    operands.iter().map(Operand::precision).min().unwrap_or(Precision::BUILTIN)
}

/// The options that apply when a command creates its key.
struct Creation {
    precision: Precision,
    ttl_seconds: Option<u32>,
}

impl Creation {
    const DEFAULT: Self = Self { precision: Precision::BUILTIN, ttl_seconds: None };

    /// Also returns the word of `options` that ended them.
    fn parse(args: &mut Args, options: &[&'static str]) -> Outcome<(Self, Option<&'static str>)> {
        let mut creation = Self::DEFAULT;
        loop {
            match args.option(options)? {
                Some(option @ "PRECISION") => {
                    let range = Precision::MIN.bits().into()..=Precision::MAX.bits().into();
                    let bits = number::integer(option, args.value(option)?, range)?;
                    creation.precision = Precision::new(bits as u8).expect("the range was checked");
                }
                Some(option @ "EX") => creation.ttl_seconds = Some(number::seconds(option, args.value(option)?)?),
                ended_by => return Ok((creation, ended_by)),
            }
        }
    }
}

pub fn add(call: Call) -> Outcome {
    let mut args = Args::new(call.argv);
    add_items(call, args.next()?, Creation::DEFAULT, placed(args.rest()))
}

pub fn insert(call: Call) -> Outcome {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let (creation, ended_by) = Creation::parse(&mut args, &["PRECISION", "EX", "ITEMS"])?;
    let items = if ended_by.is_some() { args.one_or_more()? } else { &[] };
    add_items(call, name, creation, placed(items))
}

pub fn bulk_add(call: Call) -> Outcome {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let (creation, framing) = Creation::parse(&mut args, &["PRECISION", "EX", "WIDTH", "LINES"])?;
    add_items(call, name, creation, args.bulk(framing)?.items())
}

#[inline(always)]
fn add_items<'a>(
    Call { context, mut keys, .. }: Call,
    name: &Arg,
    creation: Creation,
    items: impl Iterator<Item = (usize, &'a [u8])>,
) -> Outcome {
    let mut key = keys.write(name);
    let (mut changed, mut expiry_ms) = (false, None);
    if key.get::<SketchType>().is_none() && key.is_missing() {
        key.put::<SketchType>(Sketch::new(creation.precision));
        (changed, expiry_ms) = (true, key.expire_in(creation.ttl_seconds));
    }
    changed |= if let Some(mut sketch) = key.get_mut::<SketchType>() {
        sketch.add(items)
    } else {
        add_to_string(&mut key, items)?
    };
    drop(key);
    if changed {
        keys.commit(c"pf.add", name.alone(), |replicator| {
            replicator.verbatim();
            replicator.expiry(name, expiry_ms);
        });
    }
    context.reply_integer(changed.into());
    Ok(())
}

#[inline(never)]
fn add_to_string<'a>(key: &mut WriteKey, items: impl Iterator<Item = (usize, &'a [u8])>) -> Outcome<bool> {
    let string = Builtin::parse(key.string().ok_or_else(Error::wrong_type)?)?;
    if string.is_dense() {
        return Ok(builtin::add_to_dense(key.string_mut().ok_or_else(Error::wrong_type)?, items));
    }
    Ok(string.with_items(items).map(|string| key.overwrite_string(&string)).is_some())
}

pub fn count(Call { context, mut keys, argv }: Call) -> Outcome {
    let names = Args::new(argv).one_or_more()?;
    if let [name] = names
        && let Some(sketch) = keys.read(name).get::<SketchType>()
    {
        context.reply_integer(sketch.count());
        return Ok(());
    }
    let open = keys.read_all(names);
    let operands = operands(&open)?;
    let precision = lowest_precision(&operands);
    context.reply_integer(if operands.is_empty() { 0 } else { Union::of(operands, precision).count() });
    Ok(())
}

pub fn merge(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let (mut key, sources) = keys.write_from(name, args.rest());
    let destination = operand(&key)?;
    let mut operands = operands(&sources)?;
    operands.extend(destination);
    let precision = lowest_precision(&operands);
    if let Some(own) = destination.map(|destination| destination.precision()).filter(|&own| own > precision) {
        return Err(Error::new(format_args!(
            "a source has precision {}, and a merge never lowers the destination's {}; merge into a new key",
            precision.bits(),
            own.bits()
        )));
    }
    let union = Union::of(operands, precision);
    let changed = match destination {
        Some(Operand::Native(_)) => key.get_mut::<SketchType>().is_some_and(|mut sketch| sketch.replace_with(&union)),
        Some(Operand::Builtin(string)) => {
            string.replaced_with(&union).map(|string| key.overwrite_string(&string)).is_some()
        }
        None => {
            key.put::<SketchType>(union.to_sketch());
            true
        }
    };
    drop((key, sources));
    if changed {
        keys.commit(c"pf.merge", name.alone(), |replicator| replicator.verbatim());
    }
    context.reply_ok();
    Ok(())
}

pub fn export(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name] = Args::new(argv).exactly()?;
    match operand(&keys.read(name))? {
        Some(operand) if operand.precision() < Precision::BUILTIN => {
            return Err(Error::new(format_args!(
                "the built-in format needs precision 14, and this sketch's {} cannot be raised; count it with PF.COUNT",
                operand.precision().bits()
            )));
        }
        Some(operand) => context.reply_bytes(&builtin::encode(&Union::of(vec![operand], Precision::BUILTIN))),
        None => context.reply_null(),
    }
    Ok(())
}

pub fn info(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let operand = operand(&key)?.ok_or_else(|| Error::new("not found"))?;
    let (encoding, bytes) = match operand {
        Operand::Native(sketch) => {
            (if sketch.is_dense() { c"dense" } else { c"sparse" }, size_of::<Sketch>() + sketch.heap_bytes())
        }
        Operand::Builtin(string) => {
            (if string.is_dense() { c"builtin-dense" } else { c"builtin-sparse" }, key.string_len().unwrap_or(0))
        }
    };
    context.reply_map(4);
    context.reply_field(c"precision").reply_count(operand.precision().bits().into());
    context.reply_field(c"standard_error").reply_double(operand.precision().standard_error());
    context.reply_field(c"encoding").reply_word(encoding);
    context.reply_field(c"bytes").reply_count(bytes as u64);
    Ok(())
}

pub fn sync(Call { context, mut keys, argv }: Call) -> Outcome {
    let [record, name] = Args::new(argv).exactly()?;
    let sketch = Sketch::decode(record.bytes())?;
    let mut key = keys.write(name);
    if !context.is_replayed() && operand(&key)?.is_some() {
        return Err(Error::new("item exists"));
    }
    key.put::<SketchType>(sketch);
    drop(key);
    keys.commit(SYNC_SKETCH, name.alone(), |replicator| replicator.verbatim());
    context.reply_ok();
    Ok(())
}
