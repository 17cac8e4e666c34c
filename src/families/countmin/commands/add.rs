//! Adding to counts.

use super::super::core::{Earlier, OnOverflow, OutOfRange, Sketch, Update};
use super::super::types::CountMin;
use super::create::{CELL_SIZE, CONSERVATIVE, ERROR, PROBABILITY, creation_by_options};
use super::{check_signs, check_work};
use crate::command::params::{DATA, EX, FRAMING, INCREMENT, INCREMENTS, KEY, NOCREATE};
use crate::command::sketches::{self, AddCall, ITEMS_OR_WEIGHTED, Items, SLICES, WINDOW, WindowFamily};
use crate::command::{Args, Options, number};
use crate::host::{Arg, Call, Command, CommandResult, Context, Effect, Error, Origin, ReplicatedCommand, handler};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::CStr;

const COST: &CStr = c"O(depth) for each item";

/// A call's items, with their increments read.
struct Batch<'a> {
    items: Items<'a>,
    /// Empty unless the items are weighted.
    increments: SmallVec<[i64; 128]>,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    fn new(items: Items<'a>) -> Self {
        Self { items, increments: SmallVec::new() }
    }

    /// Call it before adding weighted items. It fills the batch in place, since returning one copies its whole buffer.
    #[inline(always)]
    fn read_increments(&mut self) -> CommandResult {
        if let Items::Weighted(pairs) = self.items {
            self.increments.reserve(pairs.len());
            for [_, increment] in pairs {
                self.increments.push(number::signed(&INCREMENT, increment.bytes(), -i64::MAX..=i64::MAX)?);
            }
        }
        Ok(())
    }

    /// `earlier` is `None` for a plain sketch.
    #[inline]
    fn check(&self, context: Context, sketch: &Sketch, earlier: Option<&Earlier>) -> CommandResult {
        check_work(context, sketch.rows, self.items, earlier.map_or(0, Earlier::sketch_count))?;
        if earlier.is_some() && self.increments.iter().any(|&increment| increment < 0) {
            return Err(Error::new("a sketch with a WINDOW takes no negative increment; its counts fall as they age"));
        }
        if sketch.update == Update::Conservative {
            check_signs(&self.increments, "increment")?;
        }
        Ok(())
    }

    /// Adds a list, and replies with each count. Returns the indexes of the items that were refused.
    #[inline(always)]
    fn add_and_reply(
        &self,
        context: Context,
        sketch: &mut Sketch,
        on_overflow: OnOverflow,
        count_of: impl Fn(u64, &[u32]) -> u64,
    ) -> Vec<usize> {
        let mut refused = Vec::new();
        let mut index = 0;
        context.reply_array(self.items.count());
        self.add(sketch, on_overflow, |count, places| {
            match count {
                Ok(count) => context.reply_count(count_of(count, places)),
                Err(cause) => {
                    context.reply_error(&cause.into());
                    refused.push(index);
                }
            }
            index += 1;
        });
        refused
    }

    #[inline(always)]
    fn add(&self, sketch: &mut Sketch, on_overflow: OnOverflow, report: impl FnMut(Result<u64, OutOfRange>, &[u32])) {
        if let Items::Weighted(pairs) = self.items {
            let items = pairs.iter().map(|[item, _]| item.bytes());
            sketch.add_located(items.zip(self.increments.iter().copied()), on_overflow, report);
        } else {
            sketch.add_located(self.items.words().iter().map(|item| (item.bytes(), 1)), on_overflow, report);
        }
    }

    fn is_applied(&self, index: usize, refused: &[usize]) -> bool {
        self.increments.get(index) != Some(&0) && refused.binary_search(&index).is_err()
    }

    fn has_changed(&self, refused: &[usize]) -> bool {
        (0..self.items.count()).any(|index| self.is_applied(index, refused))
    }

    /// What was applied, in RedisBloom's words.
    fn as_incrby(&self, name: &'a Arg, refused: &[usize]) -> Effect<'a> {
        let command = ReplicatedCommand::new(c"CMS.INCRBY").arg(name).then_list(2);
        let is_applied = |index: &usize| self.is_applied(*index, refused);
        let applied = (0..self.items.count()).filter(is_applied);
        Effect::Command(match self.items {
            Items::Weighted(pairs) => command.args(applied.flat_map(|index| &pairs[index])),
            items if refused.is_empty() => command.each_followed_by(items.words(), b"1"),
            items => command.each_followed_by(applied.map(|index| &items.words()[index]), b"1"),
        })
    }
}

#[inline(always)]
fn add_list<'a>(call: Call<'a>, add: AddCall<'a, CountMin>) -> CommandResult {
    let context = call.context;
    let mut batch = Batch::new(add.items);
    batch.read_increments()?;
    let to_plain = |sketch: &mut Sketch| {
        batch.check(context, sketch, None)?;
        // We replicate only what was applied, so an overflow in a log is RedisBloom's.
        let on_overflow = if context.origin() == Origin::Replay { OnOverflow::Saturate } else { OnOverflow::Refuse };
        let refused = batch.add_and_reply(context, sketch, on_overflow, |count, _| count);
        let is_incrby = add.creation.is_none();
        Ok(if !batch.has_changed(&refused) {
            Effect::Unchanged
        } else if is_incrby && refused.is_empty() {
            Effect::Verbatim
        } else {
            batch.as_incrby(add.name, &refused)
        })
    };
    add.run(call, to_plain, |slice, before| {
        // A slice that is about to close would end the union's use at once.
        let union = before.open.is_none().then(|| before.closed());
        let earlier = match &union {
            Some(union) => Earlier::new(union.iter()),
            None => Earlier::new(before.each_closed().chain(before.open)),
        };
        batch.check(context, slice, Some(&earlier))?;
        let count_of = |count, places: &[u32]| earlier.added_to(count, places);
        Ok(batch.has_changed(&batch.add_and_reply(context, slice, OnOverflow::Refuse, count_of)))
    })
}

pub const ADD: Command = Command::insert(c"cms.incrby", &[KEY, INCREMENTS], handler(add))
    .fast()
    .docs(c"Adds to the counts of items in a count-min sketch.", COST);

fn add(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    add_list(call, AddCall { name, creation: None, items: Items::Weighted(args.pairs()?) })
}

pub const INSERT: Command = Command::insert(
    c"cms.insert",
    &[KEY, ERROR, PROBABILITY, CELL_SIZE, CONSERVATIVE, WINDOW, SLICES, EX, NOCREATE, ITEMS_OR_WEIGHTED],
    handler(insert),
)
.fast()
.docs(c"Adds to the counts of items in a count-min sketch, creating it if need be.", COST);

fn insert(call: Call) -> CommandResult {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let options = Options::read(&mut args, INSERT.params)?;
    let creation = Some(creation_by_options(&options)?);
    add_list(call, AddCall { name, creation, items: Items::listed(&options, args)? })
}

pub const BULK_ADD: Command = Command::insert(
    c"cms.bulkadd",
    &[KEY, ERROR, PROBABILITY, CELL_SIZE, CONSERVATIVE, WINDOW, SLICES, EX, NOCREATE, FRAMING, DATA],
    handler(bulk_add),
)
.docs(c"Counts lines or fixed-width items in a count-min sketch, creating it if need be.", COST);

#[derive(Clone, Copy, Default)]
struct Progress {
    added: u64,
    stopped: Option<OutOfRange>,
}

/// Adds up to the first item that a cell cannot hold. A copy stops at the same one.
fn add_bulk_data(context: Context, sketch: &mut Sketch, items: Items) -> CommandResult<Progress> {
    check_work(context, sketch.rows, items, 0)?;
    let mut progress = Progress::default();
    if let Items::Bulk(bulk, _) = items {
        sketch.add(bulk.items().map(|(_, item)| (item, 1)), OnOverflow::Stop, |count| match count {
            Ok(_) => progress.added += 1,
            Err(cause) => progress.stopped = Some(cause),
        });
    }
    Ok(progress)
}

fn bulk_add(call: Call) -> CommandResult {
    let context = call.context;
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let options = Options::read(&mut args, BULK_ADD.params)?;
    let creation = Some(creation_by_options(&options)?);
    let items = Items::in_bulk(&options, args)?;
    let progress = Cell::new(Progress::default());
    let add = |sketch: &mut Sketch| {
        progress.set(add_bulk_data(context, sketch, items)?);
        Ok(progress.get().added > 0)
    };
    AddCall { name, creation, items }.run(
        call,
        |sketch| add(sketch).map(Effect::verbatim_if),
        |slice, _| add(slice),
    )?;
    let Progress { added, stopped } = progress.get();
    // An error in a log would be taken for a fault.
    if let Some(cause) = stopped.filter(|_| context.origin() == Origin::Client) {
        return Err(Error::from(cause).followed_by(format_args!("; got through {added} items")));
    }
    context.reply_count(added);
    Ok(())
}

pub const SYNC: Command = Command::internal(CountMin::SYNC, sketches::SYNC_PARAMS, handler(sync))
    .docs(c"Internal: adds to a slice of a count-min sketch with a window.", COST);

fn sync(call: Call) -> CommandResult {
    let context = call.context;
    sketches::sync::<CountMin>(call, |slice, items| {
        if let Items::Bulk(..) = items {
            return add_bulk_data(context, slice, items).map(drop);
        }
        let mut batch = Batch::new(items);
        batch.read_increments()?;
        batch.check(context, slice, Some(&Earlier::new(std::iter::empty())))?;
        batch.add(slice, OnOverflow::Refuse, |_, _| ());
        Ok(())
    })
}

impl From<OutOfRange> for Error {
    #[cold]
    fn from(cause: OutOfRange) -> Self {
        Self::as_written(match cause {
            OutOfRange::Overflow => "CMS: INCRBY overflow",
            OutOfRange::Underflow => "CMS: INCRBY underflow",
        })
    }
}
