//! Feeds bytes to one of the decoders, and uses whatever comes out. The fuzzer shares this file.

use sluice::bulk::{Bulk, Framing};
use sluice::codec::{DecodeError, Sink, Source};
use sluice::families::bloom::core::{Change, Filter, Stored, redisbloom};
use sluice::families::hll::core::builtin::{self, Builtin};
use sluice::families::hll::core::{Operand, Precision, Sketch, Union};
use sluice::families::limiter::core::Record;
use sluice::families::limiter::core::gcra::{Allowance, Found, Gcra, Quota, Rate};
use sluice::families::limiter::core::window::{Step, Window};
use sluice::memory::{Demand, MemoryRule, OutOfMemory};

pub const NOW_MS: u64 = 1_800_000_000_000;

const RULE: MemoryRule<'static> =
    &|Demand { total, .. }| if total < 1 << 18 { Ok(()) } else { Err(OutOfMemory::OverLimit) };

/// RDB fields as plain bytes: eight for a number, and two of length before a string.
#[derive(Default)]
pub struct Tape<T>(pub T);

impl Sink for Tape<Vec<u8>> {
    fn unsigned(&mut self, value: u64) {
        self.0.extend(value.to_le_bytes());
    }

    fn double(&mut self, value: f64) {
        self.unsigned(value.to_bits());
    }

    fn bytes(&mut self, value: &[u8]) {
        self.0.extend((value.len() as u16).to_le_bytes().iter().chain(value));
    }
}

impl Tape<&[u8]> {
    fn take(&mut self, len: usize) -> Result<&[u8], DecodeError> {
        self.0.split_off(..len).ok_or(DecodeError::Malformed)
    }
}

impl Source for Tape<&[u8]> {
    fn unsigned(&mut self) -> Result<u64, DecodeError> {
        Ok(u64::from_le_bytes(self.take(8)?.try_into().unwrap()))
    }

    fn double(&mut self) -> Result<f64, DecodeError> {
        self.unsigned().map(f64::from_bits)
    }

    fn bytes(&mut self) -> Result<Box<[u8]>, DecodeError> {
        let len = u16::from_le_bytes(self.take(2)?.try_into().unwrap());
        self.take(len.into()).map(Into::into)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Decoder {
    FilterRdb,
    RedisBloomRdb,
    Dump,
    FilterChanges,
    Sketch,
    Builtin,
    Gcra,
    WindowRdb,
    LimiterRecords,
    Lines,
}

impl Decoder {
    pub const ALL: [Self; 10] = [
        Self::FilterRdb,
        Self::RedisBloomRdb,
        Self::Dump,
        Self::FilterChanges,
        Self::Sketch,
        Self::Builtin,
        Self::Gcra,
        Self::WindowRdb,
        Self::LimiterRecords,
        Self::Lines,
    ];

    /// `None` if the bytes were refused.
    pub fn run(self, bytes: &[u8]) -> Option<()> {
        let tape = &mut Tape(bytes);
        match self {
            Self::FilterRdb => use_stored(Stored::load(tape, RULE).ok()?),
            Self::RedisBloomRdb => use_filter(redisbloom::load(tape, 4, RULE).ok()?),
            Self::Dump => {
                let mut stored = Stored::begin_load(&tape.bytes().ok()?, RULE).ok()?;
                while let Stored::Loading(_) = stored {
                    let classic = stored.load_chunk(tape.unsigned().ok()?, &tape.bytes().ok()?, false).ok()?;
                    stored = classic.unwrap_or(stored);
                }
                use_stored(stored);
            }
            Self::FilterChanges => use_filter(apply_changes(tape).ok()?),
            Self::Sketch => use_sketch(Sketch::decode(bytes).ok()?),
            Self::Builtin => {
                let string = Builtin::parse(bytes).ok()?;
                let changed = string.with_items(items());
                assert!(changed.is_none_or(|string| Builtin::parse(&string).is_ok()));
                use_sketch(Union::of(vec![Operand::Builtin(string)], Precision::BUILTIN).to_sketch());
            }
            Self::Gcra => use_gcra(Gcra::decode(bytes).ok()?),
            Self::WindowRdb => use_window(Window::load(tape, RULE).ok()?),
            Self::LimiterRecords => use_window(apply_records(tape).ok()?),
            Self::Lines => {
                let bulk = Bulk::new(bytes, Framing::Lines).ok()?;
                assert!(bulk.items().all(|(place, item)| place < bulk.places() && !item.contains(&b'\n')));
            }
        }
        Some(())
    }
}

fn items() -> impl Iterator<Item = (usize, &'static [u8])> {
    b"the quick brown fox jumps".windows(3).enumerate()
}

fn apply_changes(tape: &mut Tape<&[u8]>) -> Result<Filter, DecodeError> {
    let Change::Create(header) = Change::decode(&tape.bytes()?)? else {
        return Err(DecodeError::Malformed);
    };
    let mut filter = header.allocate(RULE)?;
    while !tape.0.is_empty() {
        match Change::decode(&tape.bytes()?)? {
            Change::Create(_) => {}
            Change::Grow(layer) => filter.apply_growth(&layer, RULE)?,
            Change::Counts(counts) => filter.apply_counts(&counts)?,
        }
    }
    Ok(filter)
}

fn apply_records(tape: &mut Tape<&[u8]>) -> Result<Window, DecodeError> {
    let mut window = Window::default();
    while !tape.0.is_empty() {
        match Record::decode(&tape.bytes()?)? {
            Record::Gcra(states) => states.iter().copied().for_each(use_gcra),
            Record::Step(step) if window.can_count(step) => window.record(step, RULE)?,
            Record::Step(_) => {}
            Record::Requests(requests) => window.extend(&requests, RULE)?,
        }
    }
    Ok(window)
}

fn use_stored(stored: Stored) {
    let mut chunks = stored.chunks();
    let mut copy = Stored::begin_load(&chunks.next().unwrap().1, RULE).unwrap();
    chunks.for_each(|(iterator, data)| _ = copy.load_chunk(iterator, &data, false).unwrap());
    if let Stored::Ready(filter) = stored {
        use_filter(filter);
    }
}

/// Whatever was accepted must go on working, and must not come to be something that is refused.
fn use_filter(mut filter: Filter) {
    let added = filter.add(items(), || NOW_MS, RULE, |_| ());
    filter.look_up(items().take(added.applied), || NOW_MS, |_, found| assert!(found));
    assert_eq!(filter.totals(|| NOW_MS).layers as usize, filter.layer_stats(NOW_MS).len());
    assert!((0.0..=1.0).contains(&filter.estimated_error(NOW_MS)));
    filter.header().validate().unwrap();
    if let Ok(mut twin) = filter.header().allocate(RULE)
        && twin.merge(&[&filter, &filter], false, RULE).is_ok()
    {
        twin.look_up(items().take(added.applied), || NOW_MS, |_, found| assert!(found));
        twin.header().validate().unwrap();
    }
}

fn use_sketch(mut sketch: Sketch) {
    sketch.add(items());
    assert_eq!(Sketch::decode(&sketch.encode()).unwrap().count(), sketch.count());
    let union = Union::of(vec![Operand::Native(&sketch)], sketch.precision().min(Precision::BUILTIN));
    assert!(union.count() > 0);
    assert!(sketch.precision() < Precision::BUILTIN || Builtin::parse(&builtin::encode(&union)).is_ok());
}

fn use_gcra(state: Gcra) {
    let now_ns = NOW_MS * 1_000_000;
    for (limit, count, period_ns) in [(1, 1, 1), (i64::MAX as u64, i64::MAX as u64, 1 << 61), (1000, 1, 1 << 61)] {
        let allowance =
            Allowance::new(Quota::new(limit, Rate { count, period_ns }).unwrap(), Found::State(state), now_ns);
        let charged = allowance.judge(1).is_allowed().into();
        for state in [allowance.settle(charged), state.refunded(limit, now_ns)].into_iter().flatten() {
            assert_eq!(Gcra::decode(&state.encode()), Ok(state));
        }
    }
}

fn use_window(mut window: Window) {
    for (limit, quantity) in [(1, 1), (i64::MAX as u64, 1), (i64::MAX as u64, 1 << 62)] {
        let step = Step { now_ms: NOW_MS, period_ms: 60_000, quantity };
        if window.judge(limit, step).is_allowed() && window.record(step, RULE).is_ok() {
            let mut tape = Tape::default();
            window.save(&mut tape);
            assert_eq!(Window::load(&mut Tape(&tape.0[..]), RULE).unwrap().expiry_ms(), window.expiry_ms());
        }
    }
}
