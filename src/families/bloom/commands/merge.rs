//! Merging filters.

use super::super::core::{Filter, MergeError, Strictness};
use super::super::family::Bloom;
use crate::command::Args;
use crate::command::params::{DESTINATION, SOURCES};
use crate::filter::Stored;
use crate::filter::chunks::Chunked;
use crate::filter_commands::key;
use crate::host::{Call, Command, Effect, Error, Origin, Outcome, handler, quoted};

impl From<MergeError> for Error {
    fn from(error: MergeError) -> Self {
        match error {
            MergeError::Refused(refusal) => refusal.into(),
            error => Self::new(error),
        }
    }
}

pub const MERGE: Command = Command::insert(c"bf.merge", &[DESTINATION, SOURCES], handler(merge))
    .docs(c"Makes a Bloom filter the union of itself and others.", c"O(bytes of all the filters)");

fn merge(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (name, source_names) = (args.next()?, args.one_or_more()?);
    let rule = |demand| context.check_memory(demand);
    let strictness = match context.origin() {
        Origin::Client => Strictness::KeepErrorRate,
        Origin::Log => Strictness::Unchecked,
    };
    keys.write_from(name, source_names, MERGE.name, |key, sources| {
        for (name, index) in source_names.iter().zip(sources.as_named()) {
            if index.map_or(&**key, |index| &sources.distinct()[index]).is_missing() {
                return Err(Error::not_found().followed_by(format_args!(": source {}", quoted(name.bytes()))));
            }
        }
        let sources = sources.distinct().iter().map(key::existing::<Bloom>).collect::<Outcome<Vec<_>>>()?;
        match key::change::<Bloom, _>(key, |filter| Ok(filter.merge(&sources, strictness, &rule)?))? {
            Some(false) => return Ok(((), Effect::Unchanged)),
            Some(true) => {}
            None => key::put::<Bloom>(key, Stored::Ready(Filter::union_of(&sources, strictness, &rule)?)),
        }
        let union = key::existing::<Bloom>(key)?;
        Ok(((), if union.is_classic() { key::whole_if_small(union, || Effect::Verbatim) } else { Effect::Verbatim }))
    })?;
    context.reply_ok();
    Ok(())
}
