//! Moving a filter in chunks.

use super::family::FilterFamily;
use super::key;
use super::types::{ClassicType, OwnType};
use crate::command::params::{DATA, KEY};
use crate::command::{Args, number};
use crate::filter::Stored;
use crate::filter::chunks::{self, Chunked, DumpError, HEADER_ITERATOR};
use crate::host::{Call, Command, Effect, Error, Origin, Outcome, Param, handler};
use std::ffi::CStr;

const ITERATOR: Param = Param::integer(c"iterator");
const COST: &CStr = c"O(bytes of the chunk)";

impl From<DumpError> for Error {
    fn from(error: DumpError) -> Self {
        match error {
            DumpError::Damaged(cause) => cause.into(),
            error => Self::new(error),
        }
    }
}

pub const fn scan_dump<F: FilterFamily>(name: &'static CStr) -> Command {
    let command = Command::read(name, &[KEY, ITERATOR], handler(scan::<F>));
    (if F::AGES { command.changes_with_time() } else { command })
        .docs(c"Returns the next chunk of a filter's dump.", COST)
}

fn scan<F: FilterFamily>(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, after] = Args::new(argv).exactly()?;
    let after = number::count(&ITERATOR, after.bytes())?;
    let key = keys.read(name);
    let chunk = chunks::scan(key::existing::<F>(&key)?, after)?;
    context.reply_array(2);
    context.reply_count(chunk.as_ref().map_or(0, |&(iterator, _)| iterator));
    match chunk {
        Some((_, data)) => context.reply_bytes(&data),
        None if F::DUMP_ENDS_WITH_NIL => context.reply_null(),
        None => context.reply_bytes(&[]),
    }
    Ok(())
}

pub const fn load_chunk<F: FilterFamily>() -> Command {
    Command::replace(F::NAMES.load_chunk, &[KEY, ITERATOR, DATA], handler(load::<F>))
        .docs(c"Loads one chunk of a filter's dump.", COST)
}

fn load<F: FilterFamily>(Call { context, mut keys, argv }: Call) -> Outcome {
    let [name, iterator, data] = Args::new(argv).exactly()?;
    let (iterator, data) = (number::count(&ITERATOR, iterator.bytes())?, data.bytes());
    let rule = |demand| context.check_memory(demand);
    keys.write(name, F::NAMES.load_chunk, |key| {
        if iterator == HEADER_ITERATOR {
            // A load that was given up may be started again.
            if let Some(Stored::Ready(_)) = key::stored::<F>(key)? {
                return Err(Error::already_exists());
            }
            key::put::<F>(key, Stored::begin_load(data, &rule)?);
            return Ok(((), Effect::Verbatim));
        }
        let loaded = key.change_either::<OwnType<F>, ClassicType<F>, _>(|stored| match stored {
            Stored::Ready(filter) if filter.is_classic() && context.origin() == Origin::Log => {
                Ok(Stored::overwrite(filter, iterator, data).map(|()| None)?)
            }
            _ => Ok(stored.load_chunk(iterator, data, &rule)?),
        })?;
        if let Some(complete) = loaded.ok_or_else(Error::not_found)? {
            let expiry = key.expiry();
            key::put::<F>(key, Stored::Ready(complete));
            key.expire_if(expiry);
        }
        Ok(((), Effect::Verbatim))
    })?;
    context.reply_ok();
    Ok(())
}
