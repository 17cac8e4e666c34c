//! An add to a window as it is replicated: with the slice that the primary's clock chose. Its form is frozen.
//!
//! ```text
//! SYNC record key word...        the words are the call's own items, pairs or bulk data
//! ```

use super::family::{WindowFamily, WindowType};
use super::items::Items;
use crate::base::bulk::{Bulk, Framing};
use crate::base::codec::{self, DecodeError, Tape, require};
use crate::base::time::Millis;
use crate::command::Args;
use crate::command::params::{ITEM, KEY, RECORD};
use crate::host::{Call, CommandResult, Context, Effect, Error, Param};
use crate::structures::ring::{self, Ring};
use serde::{Deserialize, Serialize};
use std::num::NonZeroUsize;

pub const SYNC_PARAMS: &[Param] = &[RECORD, KEY, ITEM.many().optional()];

#[derive(Serialize, Deserialize)]
pub(super) struct AddRecord {
    /// The stored fields of the empty ring, if the call created it.
    pub created: Option<Vec<u8>>,
    /// The number of the slice that took the items, if there were any.
    pub slice: Option<u64>,
    /// When the key now expires, if the call set that.
    pub expiry: Option<Millis>,
    words: Words,
    /// What [`WindowFamily::choose_names`] gave. A copy may have freed the slices that the choice came from.
    pub names: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
enum Words {
    Single,
    Weighted,
    Lines,
    Width(NonZeroUsize),
}

impl AddRecord {
    #[inline]
    pub fn of(items: Items) -> Self {
        let words = match items {
            Items::Single(_) => Words::Single,
            Items::Weighted(_) => Words::Weighted,
            Items::Bulk(bulk, _) => match bulk.framing() {
                Framing::Lines => Words::Lines,
                Framing::Width(width) => Words::Width(width),
            },
        };
        Self { created: None, slice: None, expiry: None, words, names: Vec::new() }
    }

    #[inline]
    pub fn into_effect<'a, F: WindowFamily>(self, context: Context<'a>, items: Items<'a>) -> Effect<'a> {
        Effect::record(context, F::SYNC, codec::encode(ring::VERSION, &self), items.words())
    }

    fn read_items<'a>(&self, args: Args<'a>) -> CommandResult<Items<'a>> {
        let framing = match self.words {
            Words::Single => return Ok(Items::Single(args.rest())),
            Words::Weighted => return args.pairs().map(Items::Weighted),
            Words::Lines => Framing::Lines,
            Words::Width(width) => Framing::Width(width),
        };
        let [data] = args.exactly()?;
        Ok(Items::Bulk(Bulk::new(data.bytes(), framing).map_err(Error::new)?, data))
    }
}

/// The handler of a family's `SYNC`. `add` adds the items to a slice, and replies nothing.
pub fn sync<'a, F: WindowFamily>(
    Call { context, mut keys, argv }: Call<'a>,
    add: impl FnOnce(&mut F::Sketch, Items<'a>) -> CommandResult,
) -> CommandResult {
    let mut args = Args::new(argv);
    let record = args.word()?;
    let name = args.next()?;
    let record: AddRecord = codec::decode(ring::VERSION, record)?;
    let items = record.read_items(args)?;
    let rule = context.memory_rule();
    let fill = |ring: &mut Ring<F::Sketch>| {
        let Some(number) = record.slice else { return Ok(()) };
        require(ring.may_add_to(number), "slice number")?;
        ring.add(number, &rule, |slice, _| add(slice, items).map(|()| F::keep_names(slice, &record.names)))
    };
    keys.write(name, F::ADD_EVENT, |key| {
        match &record.created {
            Some(_) if !key.is_missing() => return Err(Error::already_exists()),
            Some(fields) => {
                let mut tape = Tape(&fields[..]);
                let mut ring = Ring::load(&mut tape, &rule)?;
                if !tape.0.is_empty() {
                    return Err(DecodeError::Malformed.into());
                }
                fill(&mut ring)?;
                key.put::<WindowType<F>>(ring);
            }
            None => fill(&mut *key.value_mut::<WindowType<F>>()?.ok_or_else(Error::not_found)?)?,
        }
        key.expire_if(record.expiry);
        Ok(Effect::Verbatim)
    })?;
    context.reply_ok();
    Ok(())
}
