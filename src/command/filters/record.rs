//! An add as it is replicated where the call itself would not do. Its form is frozen.
//!
//! ```text
//! SYNC record key item...        or, with a framing, the bulk data as one argument
//! ```

use super::family::FilterFamily;
use crate::base::bulk::{Bulk, Framing};
use crate::base::codec;
use crate::base::time::Millis;
use crate::host::{Arg, Context, Effect, ReplicatedCommand};
use crate::structures::batch::Repeats;
use crate::structures::filter::Adding;
use serde::{Deserialize, Serialize};
use std::slice;

#[derive(Default, Serialize, Deserialize)]
pub struct AddRecord {
    /// The dump header of the empty filter, if the call created it.
    pub header: Option<DumpHeader>,
    /// The generation that a filter with a window started before the add.
    pub turn: Option<Vec<u8>>,
    /// When the key now expires, if the call set that.
    pub expiry: Option<Millis>,
    pub counts_repeats: bool,
    pub framing: StoredFraming,
}

#[derive(Serialize, Deserialize)]
pub struct DumpHeader(#[serde(with = "codec::as_bytes")] pub Vec<u8>);

#[derive(Default, Serialize, Deserialize)]
pub enum StoredFraming {
    #[default]
    Arguments,
    Lines,
    Width(u64),
}

impl AddRecord {
    /// Whether the call did nothing but add items.
    pub fn is_empty(&self) -> bool {
        self.header.is_none() && self.turn.is_none() && self.expiry.is_none()
    }
}

/// How a call holds its items.
#[derive(Clone, Copy)]
pub enum ItemList<'a> {
    /// Straight after the key, in a command that every replica understands.
    Plain(&'a [Arg]),
    AfterOptions(&'a [Arg]),
    /// With the argument that holds the data.
    Bulk(Bulk<'a>, &'a Arg),
}

/// An add that has been made, and is still to be replicated.
pub struct AppliedAdd<'a> {
    pub context: Context<'a>,
    pub name: &'a Arg,
    pub list: ItemList<'a>,
    /// How many of the items were dealt with.
    pub applied: usize,
    pub adding: Adding,
    pub record: AddRecord,
}

impl<'a> AppliedAdd<'a> {
    #[inline(never)]
    pub fn into_record<F: FilterFamily>(self) -> Effect<'a> {
        let framing = match self.list {
            ItemList::Plain(_) | ItemList::AfterOptions(_) => StoredFraming::Arguments,
            ItemList::Bulk(bulk, _) => match bulk.framing() {
                Framing::Lines => StoredFraming::Lines,
                Framing::Width(width) => StoredFraming::Width(width.get() as u64),
            },
        };
        let counts_repeats = self.adding.repeats == Repeats::Count;
        let record = codec::encode(F::VERSION, &AddRecord { counts_repeats, framing, ..self.record });
        let sync = F::NAMES.sync;
        match self.list {
            ItemList::Plain(items) | ItemList::AfterOptions(items) => {
                Effect::record(self.context, sync, record, &items[..self.applied])
            }
            ItemList::Bulk(bulk, data) if self.applied == bulk.places() => {
                Effect::record(self.context, sync, record, slice::from_ref(data))
            }
            ItemList::Bulk(bulk, _) => Effect::Command(
                ReplicatedCommand::new(sync).bytes(record).arg(self.name).bytes(bulk.prefix(self.applied)),
            ),
        }
    }
}
