//! Creating filters and adding to them.

use super::classic::{self, ClassicFilter, ClassicType};
use super::creation::Creation;
use super::family::FilterFamily;
use super::key::{self, FilterMut};
use super::record::{AddRecord, AppliedAdd, DumpHeader, ItemList};
use super::window::MaybeWindowed;
use crate::base::bulk::Bulk;
use crate::base::time::Millis;
use crate::command::numbered;
use crate::host::{Arg, Call, CommandResult, Context, Counter, Effect, Error, Origin, WriteKey, now_ms};
use crate::in_either_layout;
use crate::structures::batch::{Refusal, Repeats};
use crate::structures::filter::chunks::Chunked;
use crate::structures::filter::{Added, Adding, Answer, ByLayout, ITEMS_BETWEEN_CHECKS, Membership, add_all};
use smallvec::SmallVec;
use std::slice;

pub static REFUSED: Counter = Counter::new("filter_adds_refused");

/// One call that adds.
pub struct AddCall<'a, F: FilterFamily> {
    pub name: &'a Arg,
    pub creation: Creation<F::CreationOptions>,
    pub adding: Adding,
}

impl<'a, F: FilterFamily> AddCall<'a, F> {
    /// For a command that has no options.
    #[inline]
    pub fn plain(name: &'a Arg, repeats: Repeats) -> Self {
        Self { name, creation: Creation::default(), adding: Adding::plain(repeats) }
    }

    /// Replies with a boolean.
    #[inline]
    pub fn add_one(self, mut call: Call<'a>, item: &'a Arg) -> CommandResult {
        let items = slice::from_ref(item);
        let mut is_new = false;
        let added =
            self.run(&mut call, ItemList::Plain(items), numbered(items), |answer| is_new = answer == Answer::New)?;
        match added.stopped {
            Some(refusal) => return Err(F::error(refusal)),
            None => call.context.reply_bool(is_new),
        }
        Ok(())
    }

    /// Replies with an array, which ends with the error if the batch cannot finish.
    #[inline]
    pub fn add_many(self, mut call: Call<'a>, items: &'a [Arg], reply: impl Fn(Context, Answer)) -> CommandResult {
        let has_options = call.argv.len() > 2 + items.len();
        let list = if has_options { ItemList::AfterOptions(items) } else { ItemList::Plain(items) };
        // The length of the reply is not known until the batch has ended.
        let mut answers = SmallVec::<[Answer; 256]>::with_capacity(items.len());
        let added = self.run(&mut call, list, numbered(items), |answer| answers.push(answer))?;
        call.context.reply_array(answers.len() + usize::from(added.stopped.is_some()));
        for &answer in &answers {
            reply(call.context, answer);
        }
        added.stopped.map_or(Ok(()), |refusal| Err(F::error(refusal)))
    }

    /// Replies with the number of items added. The data is the call's last argument.
    pub fn add_bulk(self, mut call: Call<'a>, bulk: Bulk<'a>) -> CommandResult {
        let list = ItemList::Bulk(bulk, &call.argv[call.argv.len() - 1]);
        let mut new_items = 0;
        let added = self.run(&mut call, list, bulk.items(), |answer| new_items += u64::from(answer == Answer::New))?;
        match added {
            Added { stopped: Some(refusal), applied, .. } => {
                return Err(F::error(refusal)
                    .followed_by(format_args!("; got through {applied} items, {new_items} of them new")));
            }
            _ => call.context.reply_count(new_items),
        }
        Ok(())
    }

    /// Creates the filter if need be, adds the items, renews the key, and replicates what came of it.
    #[inline]
    fn run(
        &self,
        call: &mut Call<'a>,
        list: ItemList<'a>,
        items: impl Iterator<Item = (usize, &'a [u8])> + Clone,
        report: impl FnMut(Answer),
    ) -> CommandResult<Added> {
        let context = call.context;
        let mut added = call.keys.write(self.name, F::NAMES.add, |key| {
            let mut record = if key.is_missing() { self.create(context, key, &items)? } else { AddRecord::default() };
            let is_add_to_existing = record.header.is_none() && items.size_hint().1 != Some(0);
            let mut renewal = None;
            let added = key::change::<F, _>(key, |mut filter| {
                if is_add_to_existing {
                    in_either_layout!(&filter, filter => key::check_work(context, &**filter, &items, true))?;
                    renewal = self.prepare(context, &mut filter, &mut record)?;
                }
                Ok(in_either_layout!(filter, filter => self.add_to(context, filter, items, report)))
            })?;
            let added = added.ok_or_else(Error::not_found)?;
            if let Some(time_to_live) = renewal {
                record.expiry = key.renew(time_to_live);
            }
            let effect = self.effect(context, key, list, record, &added);
            Ok((added, effect))
        })?;
        if added.stopped.is_some() || added.found_no_room {
            REFUSED.increment();
        }
        // RedisBloom logs the adds that it refused, and an error here would be taken for a fault.
        added.stopped.take_if(|refusal| *refusal == Refusal::Full && context.origin() == Origin::Replay);
        Ok(added)
    }

    /// Puts an empty filter in the key, if it could take `items` in one call. Returns the record of that.
    #[inline(never)]
    fn create(
        &self,
        context: Context,
        key: &mut WriteKey,
        items: &(impl Iterator + Clone),
    ) -> CommandResult<AddRecord> {
        let Creation { ref requested, time_to_live, is_forbidden } = self.creation;
        if is_forbidden {
            return Err(Error::not_found());
        }
        let filter = F::create(requested, time_to_live, context.origin(), &context.memory_rule())?;
        in_either_layout!(&filter, filter => key::check_work(context, filter, items, true))?;
        let renewal = if let ByLayout::Blocked(filter) = &filter { filter.renewal(None) } else { None };
        let expiry = renewal.or(time_to_live).map(|time| now_ms() + time);
        let header = Some(DumpHeader(filter.current_header()));
        key::put::<F>(key, filter);
        key.expire_if(expiry);
        Ok(AddRecord { header, expiry, ..AddRecord::default() })
    }

    /// Does what depends on this server's clock or settings, before a client adds to a filter that exists. Returns
    /// the time to live to renew.
    #[inline]
    fn prepare(
        &self,
        context: Context,
        filter: &mut FilterMut<F>,
        record: &mut AddRecord,
    ) -> CommandResult<Option<Millis>> {
        match filter {
            ByLayout::Blocked(filter) if filter.has_window() && context.origin() == Origin::Client => {
                record.turn = filter.turn(now_ms(), &context.memory_rule())?.map(SmallVec::into_vec);
                Ok(filter.renewal(self.creation.time_to_live))
            }
            ByLayout::Blocked(_) => Ok(None),
            ByLayout::Classic(filter) => filter.check_settings(context).map(|()| None),
        }
    }

    #[inline]
    fn add_to(
        &self,
        context: Context,
        filter: &mut impl Membership,
        items: impl Iterator<Item = (usize, &'a [u8])>,
        report: impl FnMut(Answer),
    ) -> Added {
        let is_long = items.size_hint().1.is_none_or(|most| most > ITEMS_BETWEEN_CHECKS);
        // Finding the origin takes time, so it is asked for only where it matters.
        let adding = Adding {
            may_overfill: filter.can_overfill() && context.origin() == Origin::Replay,
            stops_when_slow: is_long && context.origin() == Origin::Client,
            ..self.adding
        };
        add_all(filter, items, adding, &context.memory_rule(), report)
    }

    /// The call itself is the cheapest thing to replicate, and will do if it only added all its items.
    #[inline]
    fn effect(
        &self,
        context: Context<'a>,
        key: &WriteKey,
        list: ItemList<'a>,
        record: AddRecord,
        added: &Added,
    ) -> Effect<'a> {
        if record.is_empty() && !added.changed {
            return Effect::Unchanged;
        }
        let call_says_all = record.is_empty() && added.stopped.is_none();
        if call_says_all && matches!(list, ItemList::Plain(_)) {
            return Effect::Verbatim;
        }
        let add = AppliedAdd { context, name: self.name, list, applied: added.applied, adding: self.adding, record };
        match key.get::<ClassicType<F>>() {
            Some(filter) => classic::effect_of_add::<F>(add, &self.creation.requested, filter),
            None if call_says_all => Effect::Verbatim,
            None => add.into_record::<F>(),
        }
    }

    /// Creates an empty filter, and replies `OK`.
    pub fn reserve(self, Call { context, mut keys, .. }: Call<'a>) -> CommandResult {
        keys.write(self.name, F::NAMES.reserve, |key| {
            key::check_missing::<F>(key)?;
            let record = self.create(context, key, &numbered(&[]))?;
            Ok(self.effect(context, key, ItemList::AfterOptions(&[]), record, &Added::default()))
        })?;
        context.reply_ok();
        Ok(())
    }
}
