//! Creating filters and adding to them.

use super::creation::{Creation, Syntax};
use super::key;
use super::transfer::SYNC;
use crate::command::args::{Args, placed};
use crate::families::bloom::core::{Added, Filter, Operation, Refusal};
use crate::host::{Arg, Call, Error, Outcome, Replicator, now_ms};
use smallvec::SmallVec;

pub fn reserve(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let creation = Creation::parse(context, &mut args, Syntax::Reserve)?;
    let mut key = keys.write(name);
    if key::stored(&key)?.is_some() {
        return Err(key::already_exists());
    }
    let created = creation.create(context, &mut key, &|_| Ok(()))?;
    drop(key);
    keys.commit(c"bf.reserve", name.alone(), |replicator| created.replicate(replicator, name));
    context.reply_ok();
    Ok(())
}

pub fn add(mut call: Call) -> Outcome {
    let [name, item] = Args::new(call.argv).exactly()?;
    let mut is_new = false;
    let batch = Batch { name, creation: &Creation::default(), items: placed(item.alone()) };
    if let Some((_, refusal)) = batch.add(&mut call, |new| is_new = new, |_, _| ())? {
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

fn add_arguments(mut call: Call, name: &Arg, creation: &Creation, items: &[Arg]) -> Outcome {
    // The length of the reply is not known until the batch has ended.
    let mut results = SmallVec::<[bool; 256]>::with_capacity(items.len());
    let replicate_part = |replicator: Replicator, applied: usize| {
        Arg::gather([name].into_iter().chain(&items[..applied]), |args| replicator.command(c"bf.madd", args));
    };
    let batch = Batch { name, creation, items: placed(items) };
    let stopped = batch.add(&mut call, |is_new| results.push(is_new), replicate_part)?;
    call.context.reply_array(results.len() + usize::from(stopped.is_some()));
    results.iter().for_each(|&is_new| call.context.reply_bool(is_new));
    stopped.map_or(Ok(()), |(_, refusal)| Err(refusal.into()))
}

pub fn bulk_add(mut call: Call) -> Outcome {
    let argv = call.argv;
    let mut args = Args::new(argv);
    let name = args.next()?;
    let creation = Creation::parse(call.context, &mut args, Syntax::BulkAdd)?;
    let bulk = args.bulk(creation.ended_by)?;
    let mut new_items = 0;
    let replicate_part = |replicator: Replicator, applied| {
        replicator.command_ending(c"bf.bulkadd", &argv[1..argv.len() - 1], &bulk.prefix(applied));
    };
    let batch = Batch { name, creation: &creation, items: bulk.items() };
    if let Some((applied, refusal)) = batch.add(&mut call, |is_new| new_items += u64::from(is_new), replicate_part)? {
        return Err(
            Error::from(refusal).followed_by(format_args!("; got through {applied} items, {new_items} of them new"))
        );
    }
    call.context.reply_count(new_items);
    Ok(())
}

struct Batch<'a, I> {
    name: &'a Arg,
    creation: &'a Creation,
    items: I,
}

impl<'a, I: Iterator<Item = (usize, &'a [u8])> + Clone> Batch<'a, I> {
    /// Adds the items and commits. If it stops early, it returns after how many and why, and has
    /// `replicate_part` send just those.
    #[inline(always)]
    fn add(
        self,
        call: &mut Call,
        report: impl FnMut(bool),
        replicate_part: impl FnOnce(Replicator, usize),
    ) -> Outcome<Option<(usize, Refusal)>> {
        let (Self { name, creation, items }, context) = (self, call.context);
        let mut key = call.keys.write(name);
        let check = |filter: &Filter| key::check_work(context, filter, Operation::Add, &items);
        let created = key.is_missing().then(|| creation.create(context, &mut key, &check)).transpose()?;
        let is_empty = items.size_hint().1 == Some(0);
        // A replica is told when a generation starts; a clock of 0 keeps it from starting its own.
        let clock = || if is_empty || context.is_replayed() { 0 } else { now_ms() };
        let Added { applied, changed, grown, stopped } = key::update(&mut key, |filter| {
            if created.is_none() {
                key::check_work(context, filter, Operation::Add, &items)?;
            }
            Ok(filter.add(items, clock, &|demand| context.check_memory(demand), report))
        })?;
        drop(key);

        if changed || created.is_some() || !grown.is_empty() {
            call.keys.commit(c"bf.add", name.alone(), |replicator| {
                created.iter().for_each(|created| created.replicate(replicator, name));
                grown.iter().for_each(|layer| replicator.record(SYNC, &layer.encode(), name.alone()));
                match stopped {
                    _ if !changed => {}
                    None => replicator.verbatim(),
                    Some(_) => replicate_part(replicator, applied),
                }
            });
        }
        Ok(stopped.map(|refusal| (applied, refusal)))
    }
}
