//! Moving bits between filters: dumps, merges and replicated changes.

use super::key;
use crate::command::Args;
use crate::command::number;
use super::super::core::{Change, Stored};
use crate::host::{Call, Effect, Error, Outcome, quoted};
use super::super::types::{ClassicType, FilterType};
use std::ffi::CStr;

pub const SYNC: &CStr = c"bf.sync";

fn iterator(word: &[u8]) -> Outcome<u64> {
    number::integer(&super::ITERATOR, word, 0..=i64::MAX as u64)
}

pub fn scan_dump(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, after] = Args::new(argv).exactly()?;
    let after = iterator(after.bytes())?;
    let key = keys.read(name);
    let (iterator, data) = key::existing(&key)?.scan(after).map_err(Error::new)?.unwrap_or_default();
    context.reply_array(2);
    context.reply_count(iterator);
    context.reply_bytes(&data);
    Ok(())
}

pub fn load_chunk(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, position, data] = Args::new(argv).exactly()?;
    let (iterator, data) = (iterator(position.bytes())?, data.bytes());
    keys.write(name, c"bf.loadchunk", |key| {
        if iterator == Stored::HEADER_ITERATOR {
            // A load that was given up may be started again.
            if let Some(Stored::Ready(_)) = key::stored(key)? {
                return Err(Error::already_exists());
            }
            key::put(key, Stored::begin_load(data, &|demand| context.check_memory(demand))?);
            return Ok(((), Effect::Verbatim));
        }
        let forced = context.origin() == crate::host::Origin::Log;
        let load = |stored: &mut Stored| stored.load_chunk(iterator, data, forced).map_err(Error::new);
        if let Some(classic) = key.change_either::<FilterType, ClassicType, _>(load)?.ok_or_else(Error::not_found)? {
            let expiry = key.expiry();
            key::put(key, classic);
            key.expire_if(expiry);
        }
        Ok(((), Effect::Verbatim))
    })?;
    context.reply_ok();
    Ok(())
}

pub fn merge(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, source_names) = (args.next()?, args.one_or_more()?);
    for source in source_names {
        if keys.read(source).is_missing() {
            return Err(Error::not_found().followed_by(format_args!(": source {}", quoted(source.bytes()))));
        }
    }
    keys.write_from(name, source_names, c"bf.merge", |key, sources| {
        let sources = sources.distinct().iter().map(key::existing).collect::<Outcome<Vec<_>>>()?;
        let (forced, rule) = (context.origin() == crate::host::Origin::Log, |demand| context.check_memory(demand));
        let changed = if key.is_missing() {
            let (first, others) = sources.split_first().ok_or_else(Error::not_found)?;
            let mut filter = first.try_clone(&rule)?;
            filter.merge(others, forced, &rule)?;
            key::put(key, Stored::Ready(filter));
            true
        } else {
            key::update(key, |filter| Ok(filter.merge(&sources, forced, &rule)?))?.is_some()
        };
        Ok(((), if changed { Effect::WholeValue } else { Effect::Unchanged }))
    })?;
    context.reply_ok();
    Ok(())
}

pub fn sync(Call { context, mut keys, argv }: Call) -> Outcome {
    let [record, name] = Args::new(argv).exactly()?;
    let change = Change::decode(record.bytes())?;
    let rule = |demand| context.check_memory(demand);
    keys.write(name, SYNC, |key| { match change {
        // A writable replica may have a key of its own there, and the primary's wins.
        Change::Create(_) if !(context.origin() == crate::host::Origin::Log) && key::stored(key)?.is_some() => Err(Error::already_exists()),
        Change::Create(header) => {
            header.allocate(&rule).map(|filter| key::put(key, Stored::Ready(filter))).map_err(Error::from)
        }
        Change::Grow(layer) => key::update(key, |filter| Ok(filter.apply_growth(&layer, &rule)?)),
        Change::Counts(counts) => key::update(key, |filter| Ok(filter.apply_counts(&counts)?)),
    }?;
Ok(((), Effect::Verbatim)) })?;
    context.reply_ok();
    Ok(())
}
