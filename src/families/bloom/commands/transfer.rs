//! Moving bits between filters: dumps, merges and replicated changes.

use super::key;
use crate::command::args::Args;
use crate::command::number;
use crate::families::bloom::core::{Change, Stored};
use crate::host::{Call, Error, Outcome, quoted};
use std::collections::HashSet;
use std::ffi::CStr;

pub const SYNC: &CStr = c"bf.sync";

fn iterator(word: &[u8]) -> Outcome<u64> {
    number::integer("iterator", word, 0..=i64::MAX as u64)
}

pub fn scan_dump(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, after] = Args::new(argv).exactly()?;
    let after = iterator(after.bytes())?;
    let key = keys.read(name);
    let (iterator, data) = key::existing(&key)?.scan(after)?.unwrap_or_default();
    context.reply_array(2);
    context.reply_count(iterator);
    context.reply_bytes(&data);
    Ok(())
}

pub fn load_chunk(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, position, data] = Args::new(argv).exactly()?;
    let (iterator, data) = (iterator(position.bytes())?, data.bytes());
    let mut key = keys.write(name);
    if iterator == Stored::HEADER_ITERATOR {
        // A load that was given up may be started again.
        if let Some(Stored::Ready(_)) = key::stored(&key)? {
            return Err(key::already_exists());
        }
        key::put(&mut key, Stored::begin_load(data, &|demand| context.check_memory(demand))?);
    } else {
        let mut stored = key::stored_mut(&mut key)?;
        let classic = stored.load_chunk(iterator, data, context.is_replayed())?;
        drop(stored);
        if let Some(classic) = classic {
            let expiry_ms = key.expiry_ms();
            key::put(&mut key, classic);
            expiry_ms.into_iter().for_each(|unix_ms| key.expire_at(unix_ms));
        }
    }
    drop(key);
    keys.commit(c"bf.loadchunk", name.alone(), |replicator| replicator.verbatim());
    context.reply_ok();
    Ok(())
}

pub fn merge(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, source_names) = (args.next()?, args.one_or_more()?);
    for source in source_names {
        if keys.read(source).is_missing() {
            return Err(key::not_found().followed_by(format_args!(": source {}", quoted(source.bytes()))));
        }
    }
    let (mut key, source_keys) = keys.write_from(name, source_names);
    let mut sources = source_keys.iter().map(key::existing).collect::<Outcome<Vec<_>>>()?;
    let mut seen = HashSet::new();
    sources.retain(|&filter| seen.insert(std::ptr::from_ref(filter)));

    let (forced, rule) = (context.is_replayed(), |demand| context.check_memory(demand));
    let created = key.is_missing();
    let counts = if created {
        let (first, others) = sources.split_first().ok_or_else(key::not_found)?;
        let mut filter = first.try_clone(&rule)?;
        let counts = filter.merge(others, forced, &rule)?;
        key::put(&mut key, Stored::Ready(filter));
        counts
    } else {
        key::update(&mut key, |filter| Ok(filter.merge(&sources, forced, &rule)?))?
    };
    drop((key, source_keys));
    if created || counts.is_some() {
        keys.commit(c"bf.merge", name.alone(), |replicator| {
            replicator.verbatim();
            counts.iter().for_each(|counts| replicator.record(SYNC, &counts.encode(), name.alone()));
        });
    }
    context.reply_ok();
    Ok(())
}

pub fn sync(Call { context, mut keys, argv }: Call) -> Outcome {
    let [record, name] = Args::new(argv).exactly()?;
    let change = Change::decode(record.bytes())?;
    let rule = |demand| context.check_memory(demand);
    let mut key = keys.write(name);
    match change {
        // A writable replica may have a key of its own there, and the primary's wins.
        Change::Create(_) if !context.is_replayed() && key::stored(&key)?.is_some() => Err(key::already_exists()),
        Change::Create(header) => {
            header.allocate(&rule).map(|filter| key::put(&mut key, Stored::Ready(filter))).map_err(Error::from)
        }
        Change::Grow(layer) => key::update(&mut key, |filter| Ok(filter.apply_growth(&layer, &rule)?)),
        Change::Counts(counts) => key::update(&mut key, |filter| Ok(filter.apply_counts(&counts)?)),
    }?;
    drop(key);
    keys.commit(SYNC, name.alone(), |replicator| replicator.verbatim());
    context.reply_ok();
    Ok(())
}
