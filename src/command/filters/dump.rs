//! Moving a filter in chunks.

use super::classic::ClassicType;
use super::dump_watch::{DumpCall, FilterState};
use super::family::FilterFamily;
use super::key;
use super::own_type::OwnType;
use super::window::MaybeWindowed;
use crate::command::params::{DATA, KEY};
use crate::command::{Args, number};
use crate::host::{Aof, Call, Command, CommandResult, Context, Effect, Error, Origin, Param, WriteKey, handler};
use crate::in_either_layout;
use crate::structures::filter::chunks::{self, Chunk, Chunked, DumpError, HEADER_ITERATOR};
use crate::structures::filter::{Partial, Stored};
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
    (if F::Blocked::CAN_HAVE_WINDOW { command.changes_with_time() } else { command })
        .docs(c"Returns the next chunk of a filter's dump.", COST)
}

fn scan<F: FilterFamily>(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name, after] = Args::new(argv).exactly()?;
    let after = number::count(&ITERATOR, after.bytes())?;
    let key = keys.read(name);
    let filter = key::existing::<F>(&key)?;
    let dump = DumpCall::new(context, F::NAMES.own_type, name);
    let moves = in_either_layout!(filter, filter => filter.moves());
    dump.check(after, FilterState { address: key.value_address(), moves })?;
    let chunk = in_either_layout!(filter, filter => chunks::scan(filter, after))?;
    if chunk.is_none() {
        dump.end();
    }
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

fn load<F: FilterFamily>(Call { context, mut keys, argv }: Call) -> CommandResult {
    let [name, iterator, data] = Args::new(argv).exactly()?;
    let iterator = number::count(&ITERATOR, iterator.bytes())?;
    keys.write(name, F::NAMES.load_chunk, |key| {
        match iterator {
            HEADER_ITERATOR => begin_load::<F>(context, key, data.bytes())?,
            _ => continue_load::<F>(context, key, iterator, data.bytes())?,
        }
        Ok(Effect::Verbatim)
    })?;
    context.reply_ok();
    Ok(())
}

fn begin_load<F: FilterFamily>(context: Context, key: &mut WriteKey, header: &[u8]) -> CommandResult {
    // A load that was given up may be started again.
    if !key::is_loading::<F>(key) {
        key::check_missing::<F>(key)?;
    }
    let partial = Partial::begin(F::from_header(header, &context.memory_rule())?);
    key.put::<OwnType<F>>(Stored::Loading(Box::new(partial)));
    Ok(())
}

fn continue_load<F: FilterFamily>(context: Context, key: &mut WriteKey, iterator: u64, chunk: &[u8]) -> CommandResult {
    if let Some(mut filter) = key.get_mut::<ClassicType<F>>() {
        // A RedisBloom primary can be part way through a load when it sends its snapshot, and its type cannot say so.
        return match context.origin() {
            Origin::Replay => Ok(chunks::overwrite(&mut *filter, iterator, chunk)?),
            Origin::Client => Err(DumpError::Complete.into()),
        };
    }
    let mut stored = key.value_mut::<OwnType<F>>()?.ok_or_else(Error::not_found)?;
    let complete = stored.load_chunk(iterator, chunk, &context.memory_rule())?;
    drop(stored);
    if let Some(filter) = complete {
        key.keeping_expiry(|key| key::put::<F>(key, filter));
    }
    Ok(())
}

/// Writes a filter to a rewritten AOF.
pub fn rewrite<'a, F: FilterFamily>(chunks: impl Iterator<Item = Chunk<'a>>, aof: &mut Aof) {
    for (iterator, data) in chunks {
        aof.emit(F::NAMES.load_chunk, &[aof.key(), iterator.to_string().as_bytes(), &data]);
    }
}
