//! A sketch of the last so many seconds: a ring of *slices*, each a sketch of one stretch of time.
//!
//! 1. An add goes to the newest slice, the *open* one. If that slice's time is over, the ring *turns*: it is *closed*,
//!    and a new one is opened. A stretch with no adds has no slice.
//! 2. A read takes the slices that are *live* at its moment. So it does not matter when the others are freed.
//! 3. The closed slices change only as the ring turns or ages. Their union is kept, and a read looks at two sketches.

mod past;
mod stored;
mod window;

pub use past::Parts;
pub use stored::{StoredSlice, VERSION};
pub use window::Window;

use crate::base::limits::MAX_WORK;
use crate::base::memory::{Demand, Footprint, MemoryRule, OutOfMemory, Relocator, discard};
use crate::base::time::Millis;
use past::{Numbered, Past};

/// A sketch that can be the open slice of a ring.
pub trait Slice: Footprint + Clone + Send + 'static {
    /// All that it takes to make an empty one.
    type Shape: Copy + Send;
    /// What is kept of it once it takes no more adds.
    type Closed: Footprint + Clone + Send + 'static;

    fn empty(shape: Self::Shape, rule: MemoryRule) -> Result<Self, OutOfMemory>;
    fn shape(&self) -> Self::Shape;
    fn close(self) -> Self::Closed;
    /// One sketch in place of several, or `None` to read them one by one. Every copy must choose alike, unless the
    /// answers are the same either way.
    fn unite(shape: Self::Shape, closed: &[&Self::Closed]) -> Option<Self::Closed>;
    /// About what a ring takes in which every slice is full.
    fn steady_bytes(shape: Self::Shape, slices: u64) -> Result<u64, OutOfMemory>;

    /// The work of closing a slice and uniting all of them.
    fn work_of_a_turn(_shape: Self::Shape, _slices: u64) -> u64 {
        0
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RingRefusal {
    #[error(
        "a window of this size would hold the server for seconds at each slice; make it smaller, or use fewer SLICES"
    )]
    TooMuchWork,
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
}

pub struct Ring<S: Slice> {
    pub window: Window,
    pub shape: S::Shape,
    /// From `EX`. Each add renews it.
    pub time_to_live: Option<Millis>,
    /// One more than the number of the newest slice that there has been, or 0. Ageing leaves it alone, so it is the
    /// same on every copy.
    next: u64,
    /// It has the number `next - 1`. Without it there are no closed ones.
    open: Option<S>,
    past: Past<S::Closed>,
}

/// The slices of a ring that are live at one moment.
pub struct View<'r, S: Slice> {
    pub open: Option<&'r S>,
    shape: S::Shape,
    past: &'r Past<S::Closed>,
    oldest: u64,
}

impl<'r, S: Slice> View<'r, S> {
    /// The closed slices in as few sketches as can be. This may add to the ring's memory. The parts of an earlier
    /// moment must have been dropped.
    #[inline]
    pub fn closed(&self) -> Parts<'r, S::Closed> {
        self.past.parts_since(self.oldest, |closed| S::unite(self.shape, closed))
    }

    pub fn each_closed(&self) -> impl Iterator<Item = &'r S::Closed> + use<'r, S> {
        self.past.since(self.oldest).iter().map(|slice| &slice.sketch)
    }
}

impl<S: Slice> Ring<S> {
    /// It has no slice yet, and `rule` is asked for all that it will come to hold.
    pub fn new(
        window: Window,
        shape: S::Shape,
        time_to_live: Option<Millis>,
        rule: MemoryRule,
    ) -> Result<Self, RingRefusal> {
        rule(Demand::new_value(S::steady_bytes(shape, window.slices())?))?;
        if S::work_of_a_turn(shape, window.slices()) > MAX_WORK {
            return Err(RingRefusal::TooMuchWork);
        }
        Ok(Self { window, shape, time_to_live, next: 0, open: None, past: Past::new(Vec::new()) })
    }

    #[inline]
    pub fn view(&self, now: Millis) -> View<'_, S> {
        self.view_during(self.window.slice_at(now))
    }

    #[inline]
    fn view_during(&self, current: u64) -> View<'_, S> {
        let oldest = self.window.oldest_during(current);
        View { open: self.open.as_ref().filter(|_| self.next > oldest), shape: self.shape, past: &self.past, oldest }
    }

    /// The number of the slice for an add. A clock that has stepped back adds to the newest one. If that was freed,
    /// a copy may still have it, so the add opens the next.
    #[inline]
    pub fn slice_for(&self, now: Millis) -> u64 {
        let least = self.next - u64::from(self.open.is_some());
        self.window.slice_at(now).max(least)
    }

    /// Whether [`Self::slice_for`] could have given this number on another copy.
    pub fn may_add_to(&self, number: u64) -> bool {
        number.checked_add(1).is_some_and(|next| next >= self.next)
    }

    #[inline]
    pub fn is_open(&self, number: u64) -> bool {
        self.open.is_some() && number == self.next - 1
    }

    /// Lets `fill` add to the slice `number`, and shows it the live slices before that. If it fails, it must have
    /// changed nothing, and neither does this.
    #[inline]
    pub fn add<T, E: From<OutOfMemory>>(
        &mut self,
        number: u64,
        rule: MemoryRule,
        fill: impl FnOnce(&mut S, View<S>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut fresh = if self.is_open(number) { None } else { Some(self.empty_slice(number, rule)?) };
        let result = match &mut fresh {
            Some(slice) => fill(slice, self.view_during(number))?,
            None => {
                let (slice, earlier) = self.open_slice();
                fill(slice, earlier)?
            }
        };
        if let Some(slice) = fresh {
            self.turn(number, slice);
        }
        Ok(result)
    }

    /// The slice of the latest add, which must still be open, and those before it.
    #[inline]
    pub fn open_slice(&mut self) -> (&mut S, View<'_, S>) {
        let earlier = View { open: None, shape: self.shape, past: &self.past, oldest: 0 };
        (self.open.as_mut().expect("the slice is open"), earlier)
    }

    /// The slices that it pushes out pay for it.
    #[cold]
    fn empty_slice(&self, number: u64, rule: MemoryRule) -> Result<S, OutOfMemory> {
        let freed = self.past.bytes_before(self.window.oldest_during(number)) as u64;
        let kept = self.heap_bytes() as u64 - freed;
        S::empty(self.shape, &|Demand { total, extra }| {
            rule(Demand { total: total + kept, extra: extra.saturating_sub(freed) })
        })
    }

    #[cold]
    fn turn(&mut self, number: u64, slice: S) {
        self.drop_before(self.window.oldest_during(number));
        if let Some(ended) = self.open.replace(slice) {
            self.past.push(Numbered { number: self.next - 1, sketch: ended.close() });
        }
        self.next = number.saturating_add(1);
    }

    fn drop_before(&mut self, oldest: u64) {
        self.past.drop_before(oldest);
        if let Some(aged) = self.open.take_if(|_| self.next <= oldest) {
            discard(aged);
        }
    }

    /// Makes it as new, so that the next add goes to the slice of its own moment. Returns whether it was not.
    pub fn reset(&mut self) -> bool {
        self.drop_before(u64::MAX);
        std::mem::take(&mut self.next) > 0
    }

    /// When the oldest slice ages out.
    #[inline]
    pub fn forgets_at(&self) -> Option<Millis> {
        self.open.as_ref()?;
        let oldest = self.past.slices().first().map_or(self.next - 1, |slice| slice.number);
        Some(self.window.ages_out_at(oldest))
    }

    /// Frees the slices that no read from `now` on will take.
    pub fn forget(&mut self, now: Millis) {
        self.drop_before(self.window.oldest_during(self.window.slice_at(now)));
    }
}

impl<S: Slice> Clone for Ring<S> {
    fn clone(&self) -> Self {
        Self { open: self.open.clone(), past: Past::new(self.past.slices().to_vec()), ..*self }
    }
}

impl<S: Slice> Footprint for Ring<S> {
    #[inline]
    fn heap_bytes(&self) -> usize {
        self.open.as_ref().map_or(0, S::heap_bytes) + self.past.heap_bytes()
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        self.past.relocate(relocator);
        if let Some(open) = &mut self.open {
            open.relocate(relocator);
        }
    }
}
