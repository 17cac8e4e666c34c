//! The t-digest, against the sorted values.

use crate::UNLIMITED;
use fastrand::Rng;
use sluice::families::tdigest::core::Digest;
use sluice::memory::Footprint;

pub fn digest_of(values: &[f64], compression: u32, batch: usize) -> Digest {
    let mut digest = Digest::new(compression);
    for batch in values.chunks(batch) {
        digest.add(&mut batch.to_vec(), UNLIMITED).unwrap();
        assert!(digest.centroids.len() as u64 <= digest.capacity());
    }
    digest
}

#[test]
fn ranks_are_close_and_closest_in_the_tails() {
    let mut random = Rng::with_seed(1);
    let mut values: Vec<f64> = (0..200_000).map(|_| random.f64().powi(3) * 1e3).collect();
    let parts: Vec<_> = values.chunks(10_000).map(|part| digest_of(part, 100, 100)).collect();
    let union = Digest::union_of(&parts.iter().collect::<Vec<_>>(), 100, UNLIMITED).unwrap();
    let digests = [digest_of(&values, 100, 1), digest_of(&values, 100, 100), digest_of(&values, 100, 200_000), union];
    values.sort_by(f64::total_cmp);
    // The centroids of merged digests overlap, which costs some accuracy.
    for (distribution, room) in digests.iter().map(Digest::distribution).zip([1.0, 1.0, 1.0, 3.0]) {
        for (quantile, most) in
            [(0.001, 0.0003), (0.1, 0.005), (0.5, 0.01), (0.9, 0.005), (0.99, 0.001), (0.999, 0.0003)]
        {
            let (rank, total) = (quantile * values.len() as f64, values.len() as f64);
            let found = values.partition_point(|&value| value < distribution.value_at(rank)) as f64;
            let errors = [found, distribution.rank_of(values[rank as usize])].map(|other| (other - rank).abs() / total);
            assert!(errors.iter().all(|&error| error <= room * most), "{quantile}: {errors:?}");
        }
    }
}

#[test]
fn few_distinct_values_stay_exact() {
    let mut random = Rng::with_seed(3);
    let mut values: Vec<f64> = (0..100_000).map(|_| f64::from(random.u8(..60)).powi(2)).collect();
    let digest = digest_of(&values, 100, 7);
    let distribution = digest.distribution();
    values.sort_by(f64::total_cmp);
    assert!((0u32..).zip(values).all(|(rank, value)| distribution.value_at(rank.into()) == value));
}

#[test]
fn answers_never_go_backwards() {
    let mut random = Rng::with_seed(2);
    for _ in 0..300 {
        let kinds = random.u32(1..1000);
        let values: Vec<f64> = (0..random.usize(1..3000)).map(|_| f64::from(random.u32(..kinds))).collect();
        let digest = digest_of(&values, random.u32(1..200), random.usize(1..50));
        let distribution = digest.distribution();
        assert!(
            (0..=2000)
                .map(|step| distribution.value_at(f64::from(step) / 2000.0 * values.len() as f64))
                .is_sorted_by(|a, b| *a <= b + 1e-9)
        );
        assert!(
            (-1..2 * kinds as i32)
                .map(|step| distribution.rank_of(f64::from(step) / 2.0))
                .is_sorted_by(|a, b| *a <= b + 1e-9)
        );
    }
}

#[test]
fn memory_follows_the_values_and_ties_take_no_more() {
    let values: Vec<f64> = (0..1_000_000).map(f64::from).collect();
    assert!(digest_of(&values[..10], 100, 1).heap_bytes() <= 256);
    assert!(digest_of(&values, 100, 100).heap_bytes() <= 3072);
    let [distinct, tied] = [values, vec![7.0; 1_000_000]].map(|values| digest_of(&values, 1000, 100).compressions);
    assert!(tied <= distinct + distinct / 10, "{tied} {distinct}");
}

#[test]
fn the_mean_of_negative_zero_keeps_its_sign() {
    assert!(digest_of(&[-0.0], 100, 1).distribution().trimmed_mean(0.0, 1.0).is_sign_negative());
}
