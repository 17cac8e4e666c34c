//! What a key holds at the moment of a call.

use super::creation::renewal;
use super::family::{ShapeOf, SketchFamily, WindowFamily, WindowType};
use crate::base::memory::Footprint;
use crate::base::time::Millis;
use crate::host::{CommandResult, Context, Error, Key};
use crate::structures::ring::{Parts, Slice, Window};

/// A plain key is as a window with an open slice alone.
pub struct Held<'k, F: WindowFamily> {
    pub shape: ShapeOf<F>,
    pub open: Option<&'k F::Sketch>,
    pub closed: Parts<'k, <F::Sketch as Slice>::Closed>,
    /// If so, what is made from it depends on the clock, and must be replicated as its result.
    pub has_window: bool,
}

impl<'k, F: WindowFamily> Held<'k, F> {
    /// `None` for a missing key, and an error for any value but a window.
    #[inline(never)]
    pub fn in_window(context: Context, key: &'k Key) -> CommandResult<Option<Self>> {
        key.read_with_cache::<WindowType<F>, _>(|ring| {
            let view = ring.view(context.call_time());
            Self { shape: ring.shape, open: view.open, closed: view.closed(), has_window: true }
        })
    }
}

impl<'k, F: SketchFamily> Held<'k, F> {
    /// `None` for a missing key.
    #[inline]
    pub fn in_key(context: Context, key: &'k Key) -> CommandResult<Option<Self>> {
        match F::plain(key) {
            Some(sketch) => {
                Ok(Some(Self { shape: sketch.shape(), open: Some(sketch), closed: Parts::NONE, has_window: false }))
            }
            None => Self::in_window(context, key),
        }
    }

    #[inline]
    pub fn existing(context: Context, key: &'k Key) -> CommandResult<Self> {
        Self::in_key(context, key)?.ok_or_else(F::missing)
    }

    /// Of those of the keys that are not missing.
    pub fn in_all(context: Context, keys: &'k [Key]) -> CommandResult<Vec<Self>> {
        keys.iter().filter_map(|key| Self::in_key(context, key).transpose()).collect()
    }
}

impl<F: WindowFamily<Sketch: Slice<Closed = F::Sketch>>> Held<'_, F> {
    /// All the sketches that make it up.
    pub fn sketches(&self) -> impl Iterator<Item = &F::Sketch> {
        self.closed.iter().chain(self.open)
    }
}

/// What is merged has no time, so it belongs in no slice.
pub fn check_destination<F: WindowFamily>(key: &Key) -> CommandResult {
    match key.get::<WindowType<F>>() {
        Some(_) => Err(Error::new("the destination has a WINDOW; merge into a key without one")),
        None => Ok(()),
    }
}

/// A key's options and size.
pub struct Stats<F: WindowFamily> {
    pub shape: ShapeOf<F>,
    pub bytes: usize,
    pub window: Option<Window>,
    /// The time to live that each add renews.
    pub renewal: Option<Millis>,
}

impl<F: WindowFamily> Stats<F> {
    pub fn of_plain(sketch: &F::Sketch) -> Self {
        Self { shape: sketch.shape(), bytes: size_of_val(sketch) + sketch.heap_bytes(), window: None, renewal: None }
    }

    /// `None` for a missing key, and an error for any value but a window.
    pub fn of_window(key: &Key) -> CommandResult<Option<Self>> {
        let ring = key.value::<WindowType<F>>()?;
        Ok(ring.map(|ring| Self {
            shape: ring.shape,
            bytes: size_of_val(ring) + ring.heap_bytes(),
            window: Some(ring.window),
            renewal: renewal(ring, None),
        }))
    }

    /// Replies with a map that starts with the family's own fields.
    pub fn reply(&self, context: Context, own_fields: usize, reply_own_fields: impl FnOnce()) {
        context.reply_map(own_fields + 4);
        reply_own_fields();
        context.reply_field(c"bytes").reply_count(self.bytes as u64);
        let seconds = self.window.map(|window| window.span().0 as f64 / 1000.0);
        context.reply_field(c"window").reply_optional_double(seconds);
        context.reply_field(c"slices").reply_optional_count(self.window.map(Window::slices));
        context.reply_field(c"ex").reply_optional_count(self.renewal.map(Millis::ceil_seconds));
    }
}

impl<F: SketchFamily> Stats<F> {
    #[inline]
    pub fn of(key: &Key) -> CommandResult<Self> {
        match F::plain(key) {
            Some(sketch) => Ok(Self::of_plain(sketch)),
            None => Self::of_window(key)?.ok_or_else(F::missing),
        }
    }
}
