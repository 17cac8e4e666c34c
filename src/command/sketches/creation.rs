//! The options that create a sketch, with or without a window.

use super::family::{ShapeOf, SketchFamily, WindowFamily, WindowType};
use crate::base::time::Millis;
use crate::command::params::NOCREATE;
use crate::command::{self, Options, number};
use crate::host::{Arg, Call, CommandResult, Context, Effect, Error, Param, WriteKey, now_ms};
use crate::structures::ring::{Ring, RingRefusal, Slice, Window};
use std::ffi::CStr;

pub const WINDOW: Param = Param::double(c"window").after(c"WINDOW").optional();
pub const SLICES: Param = Param::integer(c"slices").after(c"SLICES").optional();

/// What a call says of the sketch to make if its key is missing.
pub struct Creation<F: WindowFamily> {
    pub shape: ShapeOf<F>,
    pub window: Option<Window>,
    pub time_to_live: Option<Millis>,
    pub is_forbidden: bool,
}

impl From<RingRefusal> for Error {
    fn from(refusal: RingRefusal) -> Self {
        match refusal {
            RingRefusal::Memory(cause) => cause.into(),
            refusal => Self::new(refusal),
        }
    }
}

fn read_window(options: &Options) -> CommandResult<Option<Window>> {
    let slices = options.value(&SLICES, |param, word| number::integer(param, word, 1..=Window::MAX_SLICES))?;
    match options.value(&WINDOW, number::duration)? {
        Some(span) => Ok(Window::new(span.ceil(), slices.unwrap_or(Window::DEFAULT_SLICES))),
        None if slices.is_some() => Err(Error::new("SLICES cuts up a window; give WINDOW too")),
        None => Ok(None),
    }
}

/// The time to live that an add gives a window, which never ends an item's time early. `given` is the call's own `EX`.
#[inline]
pub(super) fn renewal<S: Slice>(ring: &Ring<S>, given: Option<Millis>) -> Option<Millis> {
    ring.time_to_live.or(given).map(|time| time.max(ring.window.span()))
}

impl<F: WindowFamily> Creation<F> {
    pub fn new(shape: ShapeOf<F>, options: &Options) -> CommandResult<Self> {
        Ok(Self {
            shape,
            window: read_window(options)?,
            time_to_live: command::time_to_live(options)?,
            is_forbidden: options.has(&NOCREATE),
        })
    }

    pub(super) fn ring(&self, window: Window, context: Context) -> CommandResult<Ring<F::Sketch>> {
        Ok(Ring::new(window, self.shape, self.time_to_live, &context.memory_rule())?)
    }
}

/// Puts a new window in a key. Returns when that expires.
pub(super) fn put_ring<F: WindowFamily>(key: &mut WriteKey, ring: Ring<F::Sketch>) -> Option<Millis> {
    let expiry = renewal(&ring, None).map(|time| now_ms() + time);
    key.put::<WindowType<F>>(ring);
    key.expire_if(expiry);
    expiry
}

impl<F: SketchFamily> Creation<F> {
    pub(super) fn put_plain(&self, key: &mut WriteKey, sketch: F::Sketch) {
        F::put_plain(key, sketch);
        key.expire_if(self.time_to_live.map(|time| now_ms() + time));
    }

    /// Creates an empty key, and replies `OK`. `plain_effect` is for one with no window and no time to live. Any other
    /// depends on the clock or is unknown to RedisBloom, so a copy gets its value.
    pub fn reserve<'a>(
        &self,
        Call { context, mut keys, .. }: Call<'a>,
        name: &'a Arg,
        event: &CStr,
        plain_effect: Effect<'a>,
    ) -> CommandResult {
        keys.write(name, event, |key| {
            if F::plain(key).is_some() || key.value::<WindowType<F>>()?.is_some() {
                return Err(F::already_exists());
            }
            match self.window {
                Some(window) => _ = put_ring::<F>(key, self.ring(window, context)?),
                None => self.put_plain(key, Slice::empty(self.shape, &context.memory_rule())?),
            }
            Ok(if self.window.is_none() && self.time_to_live.is_none() { plain_effect } else { Effect::WholeValue })
        })?;
        context.reply_ok();
        Ok(())
    }
}
