//! What a ring stores. The fields are frozen.
//!
//! ```text
//! unsigned span in ms, slices, time to live in ms or 0 | the shape | unsigned next, slices held
//! for each closed slice, the oldest first: unsigned number | its sketch
//! the open slice's sketch, if any slice is held
//! ```

use super::past::{Numbered, Past};
use super::{Ring, RingRefusal, Slice, Window};
use crate::base::codec::{DecodeError, Sink, Source, require};
use crate::base::memory::{Demand, MemoryRule};
use crate::base::time::{MAX_SECONDS, Millis};

pub const VERSION: u8 = 1;

/// Each loader refuses a sketch that is not of `shape`.
pub trait StoredSlice: Slice {
    fn save_shape(shape: Self::Shape, sink: &mut dyn Sink);
    fn load_shape(source: &mut dyn Source) -> Result<Self::Shape, DecodeError>;
    fn save_open(&self, sink: &mut dyn Sink);
    fn load_open(shape: Self::Shape, source: &mut dyn Source, rule: MemoryRule) -> Result<Self, DecodeError>;
    fn save_closed(closed: &Self::Closed, sink: &mut dyn Sink);
    fn load_closed(shape: Self::Shape, source: &mut dyn Source, rule: MemoryRule) -> Result<Self::Closed, DecodeError>;
}

impl From<RingRefusal> for DecodeError {
    fn from(refusal: RingRefusal) -> Self {
        match refusal {
            RingRefusal::TooMuchWork => Self::Field("shape"),
            RingRefusal::Memory(cause) => cause.into(),
        }
    }
}

impl<S: StoredSlice> Ring<S> {
    pub fn save(&self, sink: &mut dyn Sink) {
        sink.unsigned(self.window.span().0);
        sink.unsigned(self.window.slices());
        sink.unsigned(self.time_to_live.map_or(0, |time| time.0));
        S::save_shape(self.shape, sink);
        sink.unsigned(self.next);
        sink.unsigned(self.past.slices().len() as u64 + u64::from(self.open.is_some()));
        for slice in self.past.slices() {
            sink.unsigned(slice.number);
            S::save_closed(&slice.sketch, sink);
        }
        if let Some(open) = &self.open {
            open.save_open(sink);
        }
    }

    pub fn load(source: &mut dyn Source, rule: MemoryRule) -> Result<Self, DecodeError> {
        let span = Millis(source.unsigned()?);
        let window = Window::new(span, source.unsigned()?).ok_or(DecodeError::Field("window"))?;
        let time_to_live = Some(Millis(source.unsigned()?)).filter(|&time| time > Millis::ZERO);
        require(time_to_live <= Some(Millis::from_seconds(MAX_SECONDS)), "time to live")?;
        let shape = S::load_shape(source)?;
        // Its steady size must be within the limit. Each slice asks for its own room as it is read.
        let mut ring = Self::new(window, shape, time_to_live, &|demand| rule(Demand { extra: 0, ..demand }))?;
        ring.next = source.unsigned()?;
        let Some(closed_count) = source.unsigned()?.checked_sub(1) else { return Ok(ring) };
        let newest = ring.next.checked_sub(1).ok_or(DecodeError::Field("slice number"))?;

        let mut closed = Vec::new();
        let mut least = window.oldest_during(newest);
        for _ in 0..closed_count {
            let number = source.unsigned()?;
            require((least..newest).contains(&number), "slice number")?;
            closed.push(Numbered { number, sketch: S::load_closed(shape, source, rule)? });
            least = number + 1;
        }
        closed.shrink_to_fit();
        ring.past = Past::new(closed);
        ring.open = Some(S::load_open(shape, source, rule)?);
        Ok(ring)
    }
}
