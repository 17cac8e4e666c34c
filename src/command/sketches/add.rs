//! One call that adds to a key, which it may create.

use super::creation::{Creation, put_ring, renewal};
use super::family::{SketchFamily, WindowFamily, WindowType};
use super::items::Items;
use super::record::AddRecord;
use crate::base::codec::Tape;
use crate::host::{Arg, Call, CommandResult, Context, Effect, Error, WriteKey};
use crate::structures::ring::{Ring, Slice, View};

pub struct AddCall<'a, F: WindowFamily> {
    pub name: &'a Arg,
    /// `None` for a command that never creates its key.
    pub creation: Option<Creation<F>>,
    pub items: Items<'a>,
}

impl<'a, F: SketchFamily> AddCall<'a, F> {
    /// `to_plain` adds the items to a plain sketch, and says how to replicate that if the key was there before.
    /// `to_slice` is as for [`Self::add_to_window`].
    #[inline]
    pub fn run(
        &self,
        Call { context, mut keys, .. }: Call<'a>,
        to_plain: impl Fn(&mut F::Sketch) -> CommandResult<Effect<'a>>,
        to_slice: impl FnOnce(&mut F::Sketch, View<F::Sketch>) -> CommandResult<bool>,
    ) -> CommandResult {
        keys.write(self.name, F::ADD_EVENT, |key| {
            if let Some(effect) = F::change_plain(key, &to_plain) {
                return effect;
            }
            if self.is_for_window(key) {
                return self.add_to_window(context, key, to_slice);
            }
            self.create_plain(context, key, to_plain)
        })
    }

    /// A copy gets the value, since no one command of RedisBloom's both creates and adds.
    #[inline(never)]
    fn create_plain(
        &self,
        context: Context,
        key: &mut WriteKey,
        to_plain: impl Fn(&mut F::Sketch) -> CommandResult<Effect<'a>>,
    ) -> CommandResult<Effect<'a>> {
        if !key.is_missing() {
            return Err(Error::wrong_type());
        }
        let creation = self.creation.as_ref().ok_or_else(F::missing)?;
        if creation.is_forbidden {
            return Err(Error::not_found());
        }
        let mut sketch = Slice::empty(creation.shape, &context.memory_rule())?;
        _ = to_plain(&mut sketch)?;
        creation.put_plain(key, sketch);
        Ok(Effect::WholeValue)
    }
}

impl<'a, F: WindowFamily> AddCall<'a, F> {
    /// Whether the key holds a window, or this call is to create one there.
    #[inline]
    pub fn is_for_window(&self, key: &WriteKey) -> bool {
        let asks_for_one = |creation: &Creation<F>| creation.window.is_some() && !creation.is_forbidden;
        key.get::<WindowType<F>>().is_some() || self.creation.as_ref().is_some_and(asks_for_one) && key.is_missing()
    }

    /// Adds to a key that [`Self::is_for_window`]. `to_slice` adds the items to the slice of this moment, is shown
    /// those before it, and says whether it changed anything. It is not called if there are no items.
    #[inline(never)]
    pub fn add_to_window(
        &self,
        context: Context<'a>,
        key: &mut WriteKey,
        to_slice: impl FnOnce(&mut F::Sketch, View<F::Sketch>) -> CommandResult<bool>,
    ) -> CommandResult<Effect<'a>> {
        let mut record = AddRecord::of(self.items);
        if let Some(creation @ Creation { window: Some(window), .. }) = &self.creation
            && key.is_missing()
        {
            let mut ring = creation.ring(*window, context)?;
            let mut empty = Tape(Vec::new());
            ring.save(&mut empty);
            record.created = Some(empty.0);
            self.fill(context, &mut ring, &mut record, to_slice)?;
            record.expiry = put_ring::<F>(key, ring);
            return Ok(record.into_effect::<F>(context, self.items));
        }
        let mut ring = key.get_mut::<WindowType<F>>().expect("the key holds a window");
        let changed = self.fill(context, &mut ring, &mut record, to_slice)?;
        let time_to_live = renewal(&ring, self.creation.as_ref().and_then(|creation| creation.time_to_live));
        drop(ring);
        if let Some(time_to_live) = time_to_live.filter(|_| record.slice.is_some()) {
            record.expiry = key.renew(time_to_live);
        }
        Ok(if changed || record.expiry.is_some() {
            record.into_effect::<F>(context, self.items)
        } else {
            Effect::Unchanged
        })
    }

    /// Returns whether the ring changed.
    #[inline]
    fn fill(
        &self,
        context: Context,
        ring: &mut Ring<F::Sketch>,
        record: &mut AddRecord,
        to_slice: impl FnOnce(&mut F::Sketch, View<F::Sketch>) -> CommandResult<bool>,
    ) -> CommandResult<bool> {
        if self.items.is_empty() {
            return Ok(false);
        }
        let number = ring.slice_for(context.call_time());
        let turns = !ring.is_open(number);
        record.slice = Some(number);
        let changed = ring.add(number, &context.memory_rule(), to_slice)? || turns;
        if changed {
            let (slice, earlier) = ring.open_slice();
            record.names = F::choose_names(slice, &earlier, self.items);
            F::keep_names(slice, &record.names);
        }
        Ok(changed)
    }
}
