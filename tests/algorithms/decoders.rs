//! Every decoder, cut at every byte and with damaged fields.

use crate::bloom::filter;
use crate::decode::{Decoder, NOW_MS, change_window, taped};
use crate::{UNLIMITED, in_batches, seeded};
use proptest::prelude::*;
use sluice::families::bloom::core::{Change, Kind, Stored, redisbloom};
use sluice::families::hll::core::{Operand, Precision, Sketch, Union, builtin};
use sluice::families::limiter::core::gcra::{Found, Rate, RateMeter};
use sluice::families::limiter::core::leases::Leases;
use sluice::families::limiter::core::quota::QuotaMeter;
use sluice::families::limiter::core::window::{Window, WindowChange, WindowMeter};
use sluice::families::limiter::core::{self as limits, Meter};
use sluice::families::limiter::format as limit_format;
use sluice::time::{Millis, Nanos};
use std::sync::LazyLock;

type Sample = (Decoder, Vec<u8>);

fn filter_samples(kind: Kind) -> Vec<Sample> {
    let mut filter = filter(kind, 0.01, 4, 2, NOW_MS);
    let mut changes = vec![Change::Create(filter.header())];
    in_batches(0..10, |items| changes.extend(filter.add(items, || NOW_MS, UNLIMITED, |_| ()).grown));
    changes.push(Change::Counts(vec![1; changes.len()]));

    let stored = Stored::Ready(filter);
    let chunks: Vec<_> = stored.chunks().collect();
    let mut loading = Stored::begin_load(&chunks[0].1, UNLIMITED).unwrap();
    loading.load_chunk(chunks[1].0, &chunks[1].1, false).unwrap();
    let dump = taped(|tape| {
        tape.bytes(&chunks[0].1);
        for (iterator, data) in &chunks[1..] {
            tape.unsigned(*iterator);
            tape.bytes(data);
        }
    });
    vec![
        match kind {
            Kind::Classic => (Decoder::RedisBloomRdb, taped(|tape| redisbloom::save(&stored, tape))),
            _ => (Decoder::FilterRdb, taped(|tape| stored.save(tape))),
        },
        (Decoder::FilterRdb, taped(|tape| loading.save(tape))),
        (Decoder::Dump, dump),
        (Decoder::FilterChanges, taped(|tape| changes.iter().for_each(|change| tape.bytes(&change.encode())))),
    ]
}

fn sketch_samples() -> Vec<Sample> {
    let sketch = |bits, count| {
        let mut sketch = Sketch::new(Precision::new(bits).unwrap());
        in_batches(0..count, |items| _ = sketch.add(items));
        sketch
    };
    let string = |count| builtin::encode(&Union::of(vec![Operand::Native(&sketch(14, count))], Precision::BUILTIN));
    let native = [(4, 1), (4, 99), (9, 999), (14, 20)]
        .map(|(bits, count)| (Decoder::Sketch, sketch(bits, count).encode().to_vec()));
    native.into_iter().chain([20, 9999].map(|count| (Decoder::Builtin, string(count)))).collect()
}

fn limiter_samples() -> Vec<Sample> {
    let (minute, before) = (Nanos::from_seconds(60), |ms: u64| Nanos((NOW_MS - ms) * 1_000_000));
    let state = RateMeter::new(10, Rate { count: 3, period: minute }, Found::Nothing, before(0)).charge(2).unwrap();
    let quota = QuotaMeter::new(10, Millis(NOW_MS + 5000), None, before(0)).charge(2).unwrap();
    let (mut window, mut leases) = (Window::default(), Leases::default());
    let mut changes = vec![limits::Change::Gcra(state), limits::Change::Quota(quota)];
    for ms in (1..4).rev() {
        let call = WindowMeter::new(10, minute, &window, before(ms)).charge(ms).unwrap();
        let lease = leases.acquire(10, minute, &[ms as u8], before(ms)).1.unwrap();
        change_window(&mut window, &call).unwrap();
        leases.apply(&lease);
        changes.extend([limits::Change::Window(call), limits::Change::Leases(lease)]);
    }
    changes.push(limits::Change::Window(WindowChange::Refund { now: Millis(NOW_MS), quantity: 2 }));
    let record = limit_format::encode_changes(&changes.into_iter().map(Some).collect::<Vec<_>>());
    vec![
        (Decoder::Gcra, taped(|tape| limit_format::save_gcra(state, tape))),
        (Decoder::Quota, taped(|tape| limit_format::save_quota(quota, tape))),
        (Decoder::WindowRdb, taped(|tape| limit_format::save_window(&window, tape))),
        (Decoder::Leases, taped(|tape| limit_format::save_leases(&leases, tape))),
        (Decoder::LimiterRecords, taped(|tape| tape.bytes(&record))),
    ]
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let filters = [Kind::Blocked, Kind::Windowed { seconds: 60 }, Kind::Classic].map(filter_samples).concat();
    [filters, sketch_samples(), limiter_samples(), vec![(Decoder::Lines, "\u{feff}a\r\n\nb".into())]].concat()
});

#[test]
fn whole_data_is_accepted_and_cut_data_is_not() {
    assert!(Decoder::ALL.iter().all(|decoder| SAMPLES.iter().any(|(sampled, _)| sampled == decoder)));
    for (decoder, bytes) in &*SAMPLES {
        assert!(decoder.run(bytes).is_some(), "{decoder:?}");
        let accepted_cuts = (0..bytes.len()).filter(|&len| decoder.run(&bytes[..len]).is_some()).count();
        // A sequence may end after any of its records.
        let most = match decoder {
            Decoder::FilterChanges | Decoder::LimiterRecords => 4,
            // The smallest sketches are lists of registers.
            Decoder::Sketch => usize::from(bytes.len() < 8),
            Decoder::Lines => bytes.len(),
            _ => 0,
        };
        assert!(accepted_cuts <= most, "{decoder:?}: {accepted_cuts}");
    }
}

/// Extreme values as they are encoded: in a byte, as a variable-length integer and in eight bytes.
fn odd_fields() -> impl Strategy<Value = Vec<u8>> {
    let numbers = || {
        prop::sample::select(vec![
            0,
            1,
            1 << 32,
            1 << 62,
            i64::MAX as u64,
            u64::MAX,
            f64::NAN.to_bits(),
            1f64.to_bits(),
        ])
    };
    prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        numbers().prop_map(|number| [&[253][..], &number.to_le_bytes()].concat()),
        numbers().prop_map(|number| number.to_le_bytes().to_vec()),
    ]
}

proptest! {
    #![proptest_config(seeded(100_000))]

    /// The assertions are in `Decoder::run`.
    #[test]
    fn damaged_data_is_refused_or_works(
        sample in any::<prop::sample::Index>(),
        damage in prop::collection::vec((any::<prop::sample::Index>(), odd_fields()), 1..4),
    ) {
        let (decoder, mut bytes) = sample.get(&SAMPLES).clone();
        for (at, field) in damage {
            let at = at.index(bytes.len().min(200));
            bytes[at..].iter_mut().zip(field).for_each(|(byte, odd)| *byte = odd);
        }
        decoder.run(&bytes);
    }
}

#[test]
#[ignore = "seeds the fuzzer: make fuzz"]
fn write_corpus() {
    let folder = std::path::PathBuf::from(std::env::var_os("FUZZ_CORPUS").expect("FUZZ_CORPUS"));
    std::fs::create_dir_all(&folder).unwrap();
    for (index, (decoder, bytes)) in SAMPLES.iter().enumerate() {
        let selector = Decoder::ALL.iter().position(|known| known == decoder).unwrap() as u8;
        std::fs::write(folder.join(format!("seed-{index}")), [&[selector], &bytes[..]].concat()).unwrap();
    }
}
