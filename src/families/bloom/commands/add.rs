//! Creating filters and adding to them.

use super::creation::{Creation, Syntax};
use super::key::{self, now_ms};
use crate::command::{Args, Options, numbered};
use super::super::core::{Added, Filter, Operation, Refusal};
use crate::host::{Arg, Call, Effect, Error, Outcome};
use smallvec::SmallVec;

pub fn reserve(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let creation = Creation::parse(context, &mut args, Syntax::Reserve)?;
    keys.write(name, c"bf.reserve", |key| {
        if key::stored(key)?.is_some() {
            return Err(Error::already_exists());
        }
        Ok((creation.create(context, key, &|_| Ok(()))?, Effect::WholeValue))
    })?;
    context.reply_ok();
    Ok(())
}

pub fn add(mut call: Call) -> Outcome {
    let [name, item] = Args::new(call.argv).exactly()?;
    let mut is_new = false;
    let batch = Batch { name, creation: &Creation::default(), items: numbered(std::slice::from_ref(item)) };
    if let Some((_, refusal)) = batch.add(&mut call, |new| is_new = new)? {
        return Err(refusal.into());
    }
    call.context.reply_bool(is_new);
    Ok(())
}

pub fn multi_add(call: Call) -> Outcome {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    add_arguments(call, name, &Creation::default(), args.one_or_more()?)
}

pub fn insert(call: Call) -> Outcome {
    let mut args = Args::new(call.argv);
    let name = args.next()?;
    let creation = Creation::parse(call.context, &mut args, Syntax::Insert)?;
    if creation.ended_by.is_none() {
        return Err(Error::new("the items must follow the word ITEMS"));
    }
    add_arguments(call, name, &creation, args.one_or_more()?)
}

fn add_arguments<'a>(mut call: Call<'a>, name: &'a Arg, creation: &Creation, items: &[Arg]) -> Outcome {
    // The length of the reply is not known until the batch has ended.
    let mut results = SmallVec::<[bool; 256]>::with_capacity(items.len());
    let batch = Batch { name, creation, items: numbered(items) };
    let stopped = batch.add(&mut call, |is_new| results.push(is_new))?;
    call.context.reply_array(results.len() + usize::from(stopped.is_some()));
    results.iter().for_each(|&is_new| call.context.reply_bool(is_new));
    stopped.map_or(Ok(()), |(_, refusal)| Err(refusal.into()))
}

pub fn bulk_add(mut call: Call) -> Outcome {
    let argv = call.argv;
    let mut args = Args::new(argv);
    let name = args.next()?;
    let creation = Creation::parse(call.context, &mut args, Syntax::BulkAdd)?;
    let bulk = { let mut options = Options::default(); options.ended_by = creation.ended_by; options.bulk(args)? };
    let mut new_items = 0;
    let batch = Batch { name, creation: &creation, items: bulk.items() };
    if let Some((applied, refusal)) = batch.add(&mut call, |is_new| new_items += u64::from(is_new))? {
        return Err(
            Error::from(refusal).followed_by(format_args!("; got through {applied} items, {new_items} of them new"))
        );
    }
    call.context.reply_count(new_items);
    Ok(())
}

struct Batch<'a, 'c, I> {
    name: &'a Arg,
    creation: &'c Creation,
    items: I,
}

impl<'a, 'i, I: Iterator<Item = (usize, &'i [u8])> + Clone> Batch<'a, '_, I> {
    /// Adds the items and commits. If it stops early, it returns after how many and why.
    fn add(self, call: &mut Call<'a>, report: impl FnMut(bool)) -> Outcome<Option<(usize, Refusal)>> {
        let (Self { name, creation, items }, context) = (self, call.context);
        call.keys.write(name, c"bf.add", |key| {
            let check = |filter: &Filter| key::check_work(context, filter, Operation::Add, &items);
            let created = key.is_missing().then(|| creation.create(context, key, &check)).transpose()?;
            let is_empty = items.size_hint().1 == Some(0);
            // A replica is told when a generation starts; a clock of 0 keeps it from starting its own.
            let clock = || if is_empty || context.origin() == crate::host::Origin::Log { 0 } else { now_ms() };
            let Added { applied, changed, grown, stopped } = key::update(key, |filter| {
                if created.is_none() {
                    key::check_work(context, filter, Operation::Add, &items)?;
                }
                Ok(filter.add(items, clock, &|demand| context.check_memory(demand), report))
            })?;
            let is_decided_here = created.is_some() || !grown.is_empty() || changed && stopped.is_some();
            let effect = if is_decided_here { Effect::WholeValue } else { Effect::verbatim_if(changed) };
            Ok((stopped.map(|refusal| (applied, refusal)), effect))
        })
    }
}
