//! Creating sketches and adding to them.

use super::super::core::builtin::{self, Builtin};
use super::super::core::{Precision, Sketch};
use super::super::format;
use super::super::types::{Distinct, SketchType};
use super::operand::operand;
use crate::base::bulk::Framing;
use crate::command::params::{DATA, EX, FRAMING, ITEM, ITEMS, KEY, NOCREATE, RECORD};
use crate::command::sketches::{self, AddCall, Creation, Items, SLICES, WINDOW, WindowFamily};
use crate::command::{self, Args, Options, number, numbered};
use crate::host::{
    Call, Command, CommandResult, Context, Effect, Error, Origin, Param, ReplicatedCommand, WriteKey, handler,
};

const PRECISION: Param = Param::integer(c"precision").after(c"PRECISION").optional();

fn creation(options: &Options) -> CommandResult<Creation<Distinct>> {
    let range = Precision::MIN.bits().into()..=Precision::MAX.bits().into();
    let bits = options.value(&PRECISION, |param, word| number::integer(param, word, range))?;
    let precision = bits.and_then(|bits| Precision::new(bits as u8)).unwrap_or(Precision::BUILTIN);
    Creation::new(precision, options)
}

pub const ADD: Command = Command::insert(c"pf.add", &[KEY, ITEM.many().optional()], handler(add))
    .fast()
    .docs(c"Adds items to a HyperLogLog, creating it if need be.", c"O(1) for each item");

fn add(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let items = args.rest();
    add_items(call, &AddCall { name, creation: None, items: Items::Single(items) }, numbered(items))
}

pub const INSERT: Command =
    Command::insert(c"pf.insert", &[KEY, PRECISION, WINDOW, SLICES, EX, NOCREATE, ITEMS.optional()], handler(insert))
        .fast()
        .docs(c"Adds items to a HyperLogLog, with options for creating it.", c"O(1) for each item");

fn insert(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let options = Options::read(&mut args, INSERT.params)?;
    let items = if options.ended_by.is_some() { args.one_or_more()? } else { &[] };
    let creation = Some(creation(&options)?);
    add_items(call, &AddCall { name, creation, items: Items::Single(items) }, numbered(items))
}

pub const BULK_ADD: Command =
    Command::insert(c"pf.bulkadd", &[KEY, PRECISION, WINDOW, SLICES, EX, NOCREATE, FRAMING, DATA], handler(bulk_add))
        .docs(c"Adds lines or fixed-width items to a HyperLogLog.", c"O(1) for each item");

fn bulk_add(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let options = Options::read(&mut args, BULK_ADD.params)?;
    let creation = Some(creation(&options)?);
    let bulk = options.bulk(args)?;
    let items = Items::Bulk(bulk, &call.argv[call.argv.len() - 1]);
    add_items(call, &AddCall { name, creation, items }, bulk.items())
}

/// `items` are those of `add`. Replies with whether a register changed, or the key was created.
#[inline]
fn add_items<'a>(
    Call { context, mut keys, .. }: Call<'a>,
    add: &AddCall<'a, Distinct>,
    items: impl Iterator<Item = (usize, &'a [u8])>,
) -> CommandResult {
    let changed = keys.write(add.name, ADD.name, |key| {
        if let Some(mut sketch) = key.get_mut::<SketchType>() {
            let changed = sketch.add(items);
            return Ok((changed, effect_on_plain(add, changed)));
        }
        add_to_other(context, key, add, items)
    })?;
    context.reply_integer(changed.into());
    Ok(())
}

/// A call on a key that is there has no use for its options, and release 0.2.0 does not know them all.
#[inline]
fn effect_on_plain<'a>(add: &AddCall<'a, Distinct>, changed: bool) -> Effect<'a> {
    let has_newer_options = |creation: &Creation<_>| creation.window.is_some() || creation.is_forbidden;
    if !changed || !add.creation.as_ref().is_some_and(has_newer_options) {
        return Effect::verbatim_if(changed);
    }
    let command = match add.items {
        Items::Bulk(bulk, _) => {
            let command = ReplicatedCommand::new(BULK_ADD.name).arg(add.name);
            match bulk.framing() {
                Framing::Lines => command.bytes("LINES"),
                Framing::Width(width) => command.bytes("WIDTH").number(width),
            }
        }
        _ => ReplicatedCommand::new(ADD.name).arg(add.name),
    };
    Effect::Command(command.args(add.items.words()))
}

/// Adds to a window, a missing key, or one of the server's strings.
#[inline(never)]
fn add_to_other<'a>(
    context: Context<'a>,
    key: &mut WriteKey,
    add: &AddCall<'a, Distinct>,
    items: impl Iterator<Item = (usize, &'a [u8])>,
) -> CommandResult<(bool, Effect<'a>)> {
    // Only a string of this length is lent for writing, since the server re-encodes a short one for that.
    if key.string_len() == Some(builtin::DENSE_STRING_BYTES)
        && let Some(string) = key.string_mut().filter(|string| Builtin::looks_dense(string))
    {
        let changed = builtin::add_to_dense(string, items);
        return Ok((changed, effect_on_plain(add, changed)));
    }
    let is_missing = key.is_missing();
    if add.is_for_window(key) {
        let mut changed = false;
        let effect = add.add_to_window(context, key, |slice, _| {
            changed = slice.add(items);
            Ok(changed)
        })?;
        return Ok((changed || is_missing, effect));
    }
    if is_missing {
        let creation = add.creation.as_ref();
        if creation.is_some_and(|creation| creation.is_forbidden) {
            return Err(Error::not_found());
        }
        let mut sketch = Sketch::new(creation.map_or(Precision::BUILTIN, |creation| creation.shape));
        sketch.add(items);
        let time_to_live = creation.and_then(|creation| creation.time_to_live);
        return Ok((true, command::create::<SketchType>(key, sketch, time_to_live, Effect::Verbatim)));
    }
    let string = key.string().ok_or_else(Error::wrong_type)?;
    let changed = Builtin::parse(string)?.with_items(items).map(|string| key.overwrite_string(&string)).is_some();
    Ok((changed, effect_on_plain(add, changed)))
}

pub const WINDOW_SYNC: Command = Command::internal(Distinct::SYNC, sketches::SYNC_PARAMS, handler(window_sync))
    .docs(c"Internal: adds to a slice of a HyperLogLog with a window.", c"O(1) for each item");

fn window_sync(call: Call) -> CommandResult {
    sketches::sync::<Distinct>(call, |slice, items| {
        match items {
            Items::Bulk(bulk, _) => slice.add(bulk.items()),
            _ => slice.add(numbered(items.words())),
        };
        Ok(())
    })
}

pub const SYNC: Command = Command::internal(c"pf.sync", &[RECORD, KEY], handler(sync))
    .docs(c"Internal: restores a HyperLogLog from an AOF of format 1.", c"O(registers)");

fn sync(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [record, name] = Args::new(argv).exactly()?;
    let sketch = format::decode(record.bytes())?;
    keys.write(name, SYNC.name, |key| {
        if context.origin() == Origin::Client && !key.is_missing() {
            return Err(if operand(key)?.is_some() { Error::already_exists() } else { Error::wrong_type() });
        }
        key.put::<SketchType>(sketch);
        Ok(Effect::Verbatim)
    })?;
    context.reply_ok();
    Ok(())
}
