//! The `TOPK.*` commands.

use super::TopKType;
use super::core::{MAX_K, Shape, TopK};
use crate::command::params::{DEPTH, EX, INCREMENT, INCREMENTS, ITEM, KEY, ROW_WIDTH};
use crate::command::{self, Args, Options, check_work_in_rows, number};
use crate::host::{Arg, Call, Command, Effect, Error, Key, Origin, Outcome, Param, Words, handler};
use smallvec::SmallVec;
use std::ffi::CStr;

pub const ALL: &[Command] = &[RESERVE, ADD, ADD_BY, QUERY, COUNT, LIST, INFO];

const ADD_COST: &CStr = c"O(depth + log k) for each item";
/// The work in a bucket for one unit, and for more.
const UNIT_WORK: u64 = 3;
const UNITS_WORK: u64 = 50;

fn missing() -> Error {
    Error::as_written("TopK: key does not exist")
}

fn existing<'k>(key: &'k Key) -> Outcome<&'k TopK> {
    key.value::<TopKType>()?.ok_or_else(missing)
}

const K: Param = Param::integer(c"k");
const DECAY: Param = Param::double(c"decay");
const RESERVE: Command = Command::insert(
    c"topk.reserve",
    &[KEY, K, Param::block(c"shape", &[ROW_WIDTH, DEPTH, DECAY]).optional(), EX],
    handler(reserve),
)
.docs(c"Creates an empty list of the k most frequent items.", c"O(k)");

fn reserve(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, k) = (args.next()?, number::integer(&K, args.word()?, 1..=MAX_K.into())? as u32);
    let shape = match (args.clone().optional_number(), context.origin()) {
        (Some(_), _) => {
            let rows = command::read_rows(&mut args)?;
            Shape { rows, decay: number::real(&DECAY, args.word()?, "above 0 and at most 1", Shape::is_decay)? }
        }
        (None, Origin::Client) => Shape::suited_to(k),
        // We replicate the shape, so this call is RedisBloom's.
        (None, Origin::Log) => Shape::redisblooms_default(),
    };
    let time_to_live = command::time_to_live(&Options::read(&mut args, RESERVE.params)?)?;
    keys.write(name, RESERVE.name, |key| {
        if key.value::<TopKType>()?.is_some() {
            return Err(Error::as_written("TopK: key already exists"));
        }
        let top = TopK::new(k, shape, &|demand| context.check_memory(demand))?;
        let words =
            Words::new(c"TOPK.RESERVE").arg(name).number(k).number(shape.rows.width()).number(shape.rows.depth());
        Ok((
            (),
            command::create::<TopKType>(
                key,
                top,
                time_to_live,
                Effect::Command(words.bytes(format!("{:e}", shape.decay))),
            ),
        ))
    })?;
    context.reply_ok();
    Ok(())
}

/// Replies with the leader that each item pushed out, or nil.
fn add_all<'a>(
    Call { context, mut keys, .. }: Call<'a>,
    name: &'a Arg,
    items: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
    increments: impl Iterator<Item = u32>,
    largest_increment: u32,
) -> Outcome {
    keys.write(name, ADD.name, |key| {
        let mut top = key.value_mut::<TopKType>()?.ok_or_else(missing)?;
        check_work_in_rows(
            context,
            top.rows,
            items.clone(),
            if largest_increment > 1 { UNITS_WORK } else { UNIT_WORK },
        )?;
        context.reply_array(items.len());
        top.add(items.zip(increments), |pushed_out| match pushed_out {
            Some(item) => context.reply_bytes(item),
            None => context.reply_null(),
        });
        Ok(((), Effect::verbatim_if(largest_increment > 0)))
    })
}

const ADD: Command =
    Command::insert(c"topk.add", &[KEY, ITEM.many()], handler(add)).fast().docs(c"Counts items in a top-k.", ADD_COST);

fn add(call: Call) -> Outcome {
    let mut args = Args::new(call.argv);
    add_all(call, args.next()?, args.one_or_more()?.iter().map(Arg::bytes), std::iter::repeat(1), 1)
}

const ADD_BY: Command = Command::insert(c"topk.incrby", &[KEY, INCREMENTS], handler(add_by))
    .fast()
    .docs(c"Counts items in a top-k, each several times.", ADD_COST);

fn add_by(call: Call) -> Outcome {
    let mut args = Args::new(call.argv);
    let (name, pairs) = (args.next()?, args.pairs()?);
    let mut increments = SmallVec::<[u32; 128]>::with_capacity(pairs.len());
    for [_, increment] in pairs {
        increments.push(number::integer(&INCREMENT, increment.bytes(), 0..=u32::MAX.into())? as u32);
    }
    let largest = increments.iter().copied().fold(0, u32::max);
    add_all(call, name, pairs.iter().map(|[item, _]| item.bytes()), increments.iter().copied(), largest)
}

const QUERY: Command = Command::read(c"topk.query", &[KEY, ITEM.many()], handler(query))
    .fast()
    .docs(c"Tells which items are among the k most frequent.", c"O(1) for each item");

fn query(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, items) = (args.next()?, args.one_or_more()?);
    let key = keys.read(name);
    let leaders = &existing(&key)?.leaders;
    context.reply_array(items.len());
    for item in items {
        context.reply_bool(leaders.count_of(item.bytes()).is_some());
    }
    Ok(())
}

const COUNT: Command = Command::read(c"topk.count", &[KEY, ITEM.many()], handler(count))
    .fast()
    .docs(c"Returns the counts of items in a top-k.", c"O(depth) for each item");

fn count(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, items) = (args.next()?, args.one_or_more()?.iter().map(Arg::bytes));
    let key = keys.read(name);
    let top = existing(&key)?;
    check_work_in_rows(context, top.rows, items.clone(), UNIT_WORK)?;
    context.reply_array(items.len());
    top.counts(items, |count| context.reply_count(count.into()));
    Ok(())
}

const WITHCOUNT: Param = Param::word(c"WITHCOUNT").optional();
const LIST: Command = Command::read(c"topk.list", &[KEY, WITHCOUNT], handler(list))
    .docs(c"Returns the k most frequent items.", c"O(k log k)");

fn list(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, has_counts) = (args.next()?, Options::read(&mut args, LIST.params)?.has(&WITHCOUNT));
    let key = keys.read(name);
    let list = existing(&key)?.list();
    context.reply_array(list.len() * (1 + usize::from(has_counts)));
    for (item, count) in list {
        context.reply_bytes(item);
        if has_counts {
            context.reply_count(count.into());
        }
    }
    Ok(())
}

const INFO: Command =
    Command::read(c"topk.info", &[KEY], handler(info)).fast().docs(c"Returns a top-k's k and shape.", c"O(1)");

fn info(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name] = Args::new(argv).exactly()?;
    let key = keys.read(name);
    let top = existing(&key)?;
    context.reply_map(4);
    context.reply_field(c"k").reply_count(top.leaders.k() as u64);
    context.reply_field(c"width").reply_count(top.rows.width().into());
    context.reply_field(c"depth").reply_count(top.rows.depth().into());
    context.reply_field(c"decay").reply_double(top.decay.base());
    Ok(())
}
