//! Applying a replicated limiter change. A client can send one too, so it is checked like any input.

use super::{gcra, window};
use crate::codec::require;
use crate::command::args::Args;
use crate::families::limiter::core::Record;
use crate::host::{Call, Error, Outcome};
use crate::types::SYNC_LIMIT;

pub fn sync(Call { context, mut keys, argv }: Call) -> Outcome {
    let mut args = Args::new(argv);
    let (record, names) = (args.word()?, args.one_or_more()?);
    let record = Record::decode(record)?;
    let mut open = keys.write_all(names).map_err(|_| Error::new("a key is named twice"))?;
    match (&record, &mut open[..]) {
        (Record::Gcra(states), open) if states.len() == open.len() => {
            // The primary has judged the key already; here redis-cell's string may expire at another time.
            if !context.is_replayed() {
                open.iter().try_for_each(|key| gcra::find(key).map(drop))?;
            }
            open.iter_mut().zip(states.iter()).for_each(|(key, &state)| gcra::store(key, state));
        }
        (&Record::Step(step), [key]) => {
            require(window::inspect(key, |window| window.can_count(step))?, "quantity")?;
            window::record(context, key, step)?;
        }
        // The server's own PEXPIREAT follows the last of these.
        (Record::Requests(requests), [key]) => {
            window::inspect(key, |_| ())?;
            window::update(key, |window| Ok(window.extend(requests, &|demand| context.check_memory(demand))?))?;
        }
        _ => return Err(Error::new("the record is for another number of keys")),
    }
    drop(open);
    keys.commit(SYNC_LIMIT, names, |replicator| replicator.verbatim());
    context.reply_ok();
    Ok(())
}
