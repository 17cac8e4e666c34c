//! Commands that create a top-k or add to one.

use super::super::core::{BUCKET_WORK, Dimensions, MAX_K, Shape, TopK};
use super::super::types::Frequent;
use crate::command::params::{DATA, DEPTH, EX, FRAMING, INCREMENT, INCREMENTS, ITEM, KEY, NOCREATE, ROW_WIDTH};
use crate::command::sketches::{self, AddCall, Creation, ITEMS_OR_WEIGHTED, Items, SLICES, WINDOW, WindowFamily};
use crate::command::{self, Args, Options, check_work_in_grid, number};
use crate::host::{Call, Command, CommandResult, Context, Effect, Origin, Param, ReplicatedCommand, handler};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::CStr;

const ADD_COST: &CStr = c"O(depth + log k) for each item";

const K: Param = Param::integer(c"k");
const K_OPTION: Param = K.after(c"K").optional();
const DECAY: Param = Param::double(c"decay");

fn read_k(param: &Param, word: &[u8]) -> CommandResult<u32> {
    number::integer(param, word, 1..=MAX_K.into()).map(|k| k as u32)
}

pub const RESERVE: Command = Command::insert(
    c"topk.reserve",
    &[KEY, K, Param::block(c"shape", &[ROW_WIDTH, DEPTH, DECAY]).optional(), WINDOW, SLICES, EX],
    handler(reserve),
)
.docs(c"Creates an empty list of the k most frequent items.", c"O(k)");

fn reserve(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let k = args.value(&K, read_k)?;
    let has_shape = args.clone().optional_number().is_some();
    let grid = match call.context.origin() {
        _ if has_shape => read_shape(&mut args)?,
        Origin::Client => Shape::suited_to(k),
        // We replicate the shape, so this call is RedisBloom's.
        Origin::Replay => Shape::redisblooms_default(),
    };
    let creation = Creation::<Frequent>::new(Dimensions { k, grid }, &Options::read(&mut args, RESERVE.params)?)?;
    let with_shape = ReplicatedCommand::new(c"TOPK.RESERVE")
        .arg(name)
        .number(k)
        .number(grid.rows.width())
        .number(grid.rows.depth())
        .bytes(format!("{:e}", grid.decay));
    creation.reserve(call, name, RESERVE.name, Effect::Command(with_shape))
}

fn read_shape(args: &mut Args) -> CommandResult<Shape> {
    let rows = command::read_grid_shape(args)?;
    let decay = number::real(&DECAY, args.word()?, "above 0 and at most 1", Shape::is_decay)?;
    Ok(Shape { rows, decay })
}

fn creation_by_options(options: &Options) -> CommandResult<Creation<Frequent>> {
    const DEFAULT_K: u32 = 10;
    let k = options.value(&K_OPTION, read_k)?.unwrap_or(DEFAULT_K);
    Creation::new(Dimensions { k, grid: Shape::suited_to(k) }, options)
}

/// A call's items, with their increments read.
struct Batch<'a> {
    items: Items<'a>,
    /// Empty unless the items are weighted.
    increments: SmallVec<[u32; 128]>,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    fn new(items: Items<'a>) -> Self {
        Self { items, increments: SmallVec::new() }
    }

    /// Call it before adding weighted items. It fills the batch in place, since returning one copies its whole buffer.
    ///
    /// We refuse a whole call for one bad increment, so such a call in a log is RedisBloom's. It applied the increments
    /// before the first that it does not take, and replicated the call as it came.
    #[inline(always)]
    fn read_increments(&mut self, context: Context) -> CommandResult {
        const REDISBLOOMS_LARGEST: u32 = 100_000;
        let Items::Weighted(pairs) = self.items else { return Ok(()) };
        let increments = &mut self.increments;
        increments.reserve(pairs.len());
        for [_, word] in pairs {
            match number::integer(&INCREMENT, word.bytes(), 0..=u32::MAX.into()) {
                Ok(increment) => increments.push(increment as u32),
                Err(error) if context.origin() == Origin::Client => return Err(error),
                Err(_) => {
                    let applied = increments.iter().take_while(|&&increment| increment <= REDISBLOOMS_LARGEST).count();
                    increments.truncate(applied);
                    break;
                }
            }
        }
        self.items = Items::Weighted(&pairs[..increments.len()]);
        Ok(())
    }

    fn is_change(&self) -> bool {
        match self.items {
            Items::Weighted(_) => self.increments.iter().any(|&increment| increment > 0),
            items => !items.is_empty(),
        }
    }

    /// Calls `begin` once nothing can refuse the call, and then `report` with the leader that each item pushed out.
    #[inline(always)]
    fn add(
        &self,
        context: Context,
        top: &mut TopK,
        begin: impl FnOnce(),
        report: impl FnMut(Option<&[u8]>),
    ) -> CommandResult {
        check_work_in_grid(context, top.shape.rows, self.items, BUCKET_WORK)?;
        match self.items {
            Items::Single(items) => {
                add_weighted(context, top, items.iter().map(|item| (item.bytes(), 1)), begin, report)
            }
            Items::Weighted(pairs) => {
                let items = pairs.iter().map(|[item, _]| item.bytes());
                add_weighted(context, top, items.zip(self.increments.iter().copied()), begin, report)
            }
            Items::Bulk(bulk, _) => add_weighted(context, top, bulk.items().map(|(_, item)| (item, 1)), begin, report),
        }
    }
}

#[inline(always)]
fn add_weighted<'a>(
    context: Context,
    top: &mut TopK,
    weighted: impl Iterator<Item = (&'a [u8], u32)> + Clone,
    begin: impl FnOnce(),
    report: impl FnMut(Option<&[u8]>),
) -> CommandResult {
    top.check_room(weighted.clone().map(|(item, _)| item), &context.memory_rule())?;
    begin();
    top.add(weighted, report);
    Ok(())
}

/// Replies with the leader that each item pushed out, or nil. What leaves a slice need not leave its window, so a
/// window names none.
fn add_list<'a>(call: Call<'a>, add: AddCall<'a, Frequent>) -> CommandResult {
    let context = call.context;
    let mut batch = Batch::new(add.items);
    batch.read_increments(context)?;
    let add_and_reply = |top: &mut TopK, names_leaders: bool| {
        let begin = || context.reply_array(batch.items.count());
        batch.add(context, top, begin, |pushed_out| match pushed_out.filter(|_| names_leaders) {
            Some(item) => context.reply_bytes(item),
            None => context.reply_null(),
        })?;
        Ok(batch.is_change())
    };
    let to_plain = |top: &mut TopK| {
        let is_change = add_and_reply(top, true)?;
        if !is_change || add.creation.is_none() {
            return Ok(Effect::verbatim_if(is_change));
        }
        let in_redisblooms_words = if let Items::Weighted(_) = add.items { c"TOPK.INCRBY" } else { c"TOPK.ADD" };
        Ok(Effect::Command(ReplicatedCommand::new(in_redisblooms_words).arg(add.name).args(add.items.words())))
    };
    add.run(call, to_plain, |slice, _| add_and_reply(slice, false))
}

pub const ADD: Command =
    Command::insert(c"topk.add", &[KEY, ITEM.many()], handler(add)).fast().docs(c"Counts items in a top-k.", ADD_COST);

fn add(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    add_list(call, AddCall { name, creation: None, items: Items::Single(args.one_or_more()?) })
}

pub const ADD_BY: Command = Command::insert(c"topk.incrby", &[KEY, INCREMENTS], handler(add_by))
    .fast()
    .docs(c"Counts items in a top-k, each several times.", ADD_COST);

fn add_by(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    add_list(call, AddCall { name, creation: None, items: Items::Weighted(args.pairs()?) })
}

pub const INSERT: Command =
    Command::insert(c"topk.insert", &[KEY, K_OPTION, WINDOW, SLICES, EX, NOCREATE, ITEMS_OR_WEIGHTED], handler(insert))
        .fast()
        .docs(c"Counts items in a top-k, creating it if need be.", ADD_COST);

fn insert(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let options = Options::read(&mut args, INSERT.params)?;
    let creation = Some(creation_by_options(&options)?);
    add_list(call, AddCall { name, creation, items: Items::listed(&options, args)? })
}

pub const BULK_ADD: Command =
    Command::insert(c"topk.bulkadd", &[KEY, K_OPTION, WINDOW, SLICES, EX, NOCREATE, FRAMING, DATA], handler(bulk_add))
        .docs(c"Counts lines or fixed-width items in a top-k, creating it if need be.", ADD_COST);

fn bulk_add(call: Call) -> CommandResult {
    let context = call.context;
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let options = Options::read(&mut args, BULK_ADD.params)?;
    let creation = Some(creation_by_options(&options)?);
    let items = Items::in_bulk(&options, args)?;
    let batch = Batch::new(items);
    let added = Cell::new(0);
    let add = |top: &mut TopK| {
        batch.add(context, top, || (), |_| added.set(added.get() + 1))?;
        Ok(added.get() > 0)
    };
    AddCall { name, creation, items }.run(call, |top| add(top).map(Effect::verbatim_if), |slice, _| add(slice))?;
    context.reply_count(added.get());
    Ok(())
}

pub const SYNC: Command = Command::internal(Frequent::SYNC, sketches::SYNC_PARAMS, handler(sync))
    .docs(c"Internal: adds to a slice of a top-k with a window.", ADD_COST);

fn sync(call: Call) -> CommandResult {
    let context = call.context;
    sketches::sync::<Frequent>(call, |slice, items| {
        let mut batch = Batch::new(items);
        batch.read_increments(context)?;
        batch.add(context, slice, || (), |_| ())
    })
}
