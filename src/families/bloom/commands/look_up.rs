//! Asking filters about items.

use super::key::{self, now_ms};
use crate::command::{Args, Options, numbered};
use super::super::core::Operation;
use crate::host::{Call, Error, Outcome};
use bitvec::prelude::*;

pub fn exists(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, item] = Args::new(argv).exactly()?;
    match key::filter(&keys.read(name))? {
        Some(filter) => filter.look_up(numbered(std::slice::from_ref(item)), now_ms, |_, found| context.reply_bool(found)),
        None => context.reply_bool(false),
    }
    Ok(())
}

pub fn multi_exists(call: Call) -> Outcome {
    look_up_arguments(call, false)
}

pub fn query(call: Call) -> Outcome {
    look_up_arguments(call, true)
}

fn look_up_arguments(Call { context, mut keys, argv }: Call, must_exist: bool) -> Outcome {
    let mut args = Args::new(argv);
    let (name, items) = (args.next()?, args.one_or_more()?);
    match key::filter(&keys.read(name))? {
        Some(filter) => {
            key::check_work(context, filter, Operation::LookUp, &items.iter())?;
            context.reply_array(items.len());
            filter.look_up(numbered(items), now_ms, |_, found| context.reply_bool(found));
        }
        None if must_exist => return Err(Error::not_found()),
        None => {
            context.reply_array(items.len());
            items.iter().for_each(|_| context.reply_bool(false));
        }
    }
    Ok(())
}

pub fn bulk_exists(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let name = args.next()?;
    let bulk = Options::read(&mut args, &[crate::command::params::FRAMING])?.bulk(args)?;
    let mut bitmap = bitvec![u8, Msb0; 0; bulk.places()];
    if let Some(filter) = key::filter(&keys.read(name))? {
        let items = bulk.items();
        key::check_work(context, filter, Operation::LookUp, &items)?;
        filter.look_up(items, now_ms, |place, found| bitmap.set(place, found));
    }
    context.reply_bytes(bitmap.as_raw_slice());
    Ok(())
}
