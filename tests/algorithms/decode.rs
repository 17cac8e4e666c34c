//! Feeds bytes to one of the decoders, and uses whatever comes out. The fuzzer shares this file.

use sluice::bulk::{Bulk, Framing};
use sluice::codec::{DecodeError, Sink, Source, Tape};
use sluice::families::bloom::core::{Change, Filter, Stored, redisbloom};
use sluice::families::hll::core::builtin::{self, Builtin};
use sluice::families::hll::core::{Operand, Precision, Sketch, Union};
use sluice::families::limiter::core::gcra::{Found, Gcra, Rate, RateMeter};
use sluice::families::limiter::core::leases::Leases;
use sluice::families::limiter::core::quota::{Quota, QuotaMeter};
use sluice::families::limiter::core::window::{Window, WindowChange, WindowMeter};
use sluice::families::limiter::core::{self as limits, Request, decide};
use sluice::families::limiter::format as limit_format;
use sluice::memory::{Demand, MemoryRule, OutOfMemory};
use sluice::time::{Millis, Nanos};

pub const NOW_MS: u64 = 1_800_000_000_000;

const RULE: MemoryRule<'static> =
    &|Demand { total, .. }| if total < 1 << 18 { Ok(()) } else { Err(OutOfMemory::OverLimit) };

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
    Quota,
    Leases,
    LimiterRecords,
    Lines,
}

impl Decoder {
    pub const ALL: [Self; 12] = [
        Self::FilterRdb,
        Self::RedisBloomRdb,
        Self::Dump,
        Self::FilterChanges,
        Self::Sketch,
        Self::Builtin,
        Self::Gcra,
        Self::WindowRdb,
        Self::Quota,
        Self::Leases,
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
            Self::Gcra => use_gcra(limit_format::load_gcra(tape).ok()?),
            Self::Quota => use_quota(limit_format::load_quota(tape).ok()?),
            Self::Leases => use_leases(limit_format::load_leases(tape, RULE).ok()?),
            Self::WindowRdb => use_window(limit_format::load_window(tape, RULE).ok()?),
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
    let (mut window, mut leases) = (Window::default(), Leases::default());
    while !tape.0.is_empty() {
        for change in limit_format::decode_changes(&tape.bytes()?)?.into_iter().flatten() {
            match change {
                limits::Change::Delete => {}
                limits::Change::Gcra(state) => use_gcra(state),
                limits::Change::Quota(state) => use_quota(state),
                limits::Change::Window(change) => change_window(&mut window, &change)?,
                limits::Change::Leases(change) => leases.apply(&change),
            }
        }
    }
    use_leases(leases);
    Ok(window)
}

pub fn change_window(window: &mut Window, change: &WindowChange) -> Result<(), DecodeError> {
    if let Some(demand) = window.check(change)? {
        window.reserve(demand, RULE)?;
    }
    window.apply(change);
    Ok(())
}

pub fn taped(write: impl FnOnce(&mut dyn Sink)) -> Vec<u8> {
    let mut tape = Tape(Vec::new());
    write(&mut tape);
    tape.0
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
    assert!(sketch.precision() < Precision::BUILTIN || Builtin::parse(builtin::encode(&union)).is_ok());
}

const NOW: Nanos = Nanos(NOW_MS * 1_000_000);
const MOST: u64 = i64::MAX as u64;

fn requests() -> [Request; 3] {
    let (booked, locking) = (Request { max_wait: Some(Nanos(1 << 61)), ..Request::plain(1) }, Some(Nanos(1 << 61)));
    [
        booked,
        Request { block: locking, ..Request::plain(1 << 62) },
        Request { is_partial: true, ..Request::plain(MOST) },
    ]
}

fn use_gcra(state: Gcra) {
    for (limit, count, period) in [(1, 1, 1), (MOST, MOST, 1 << 61), (1000, 1, 1 << 61)] {
        let meter = RateMeter::new(limit, Rate { count, period: Nanos(period) }, Found::State(state), NOW);
        let changed = requests().map(|request| decide(&meter, request, NOW).change);
        for state in changed.into_iter().chain([state.refunded(limit, NOW)]).flatten() {
            assert_eq!(
                limit_format::load_gcra(&mut Tape(&taped(|tape| limit_format::save_gcra(state, tape))[..])),
                Ok(state)
            );
        }
    }
}

fn use_quota(state: Quota) {
    let meter = QuotaMeter::new(MOST, Millis(NOW_MS + 1), Some(state), NOW);
    for state in requests().into_iter().filter_map(|request| decide(&meter, request, NOW).change) {
        assert_eq!(state.validated(), Ok(state));
    }
}

fn use_window(mut window: Window) {
    for (limit, request) in [1, MOST].into_iter().flat_map(|limit| requests().map(|request| (limit, request))) {
        let change = decide(&WindowMeter::new(limit, Nanos(60_000_000_000), &window, NOW), request, NOW).change;
        if change.is_some_and(|change| change_window(&mut window, &change).is_ok()) {
            let saved = taped(|tape| limit_format::save_window(&window, tape));
            assert_eq!(limit_format::load_window(&mut Tape(&saved[..]), RULE).unwrap().expiry(), window.expiry());
        }
    }
}

fn use_leases(mut leases: Leases) {
    let (verdict, change) = leases.acquire(2, Nanos(1 << 61), b"a", NOW);
    change.iter().for_each(|change| leases.apply(change));
    assert_eq!(leases.release(b"a", NOW).is_some(), verdict.is_allowed());
}
