//! The overlap of two HyperLogLogs, against the truth and against inclusion–exclusion.

use fastrand::Rng;
use sluice::families::hll::core::{Overlap, Precision, Registers};

const PRECISION: Precision = Precision::BUILTIN;

/// The registers that `items` random hashes leave. Those of a large set are drawn from their distribution.
fn part(items: u64, random: &mut Rng) -> Registers {
    let mut registers = Registers::empty(PRECISION);
    if items <= 100_000 {
        (0..items).for_each(|_| registers.raise(PRECISION.locate(&random.u64(..).to_le_bytes())));
    } else {
        let load = items as f64 / PRECISION.registers() as f64;
        registers
            .values_mut()
            .fill_with(|| ((load / -random.f64().ln()).log2().ceil() as u8).min(PRECISION.max_value()));
    }
    registers
}

fn union(parts: &[&Registers]) -> Registers {
    let mut union = Registers::empty(PRECISION);
    parts.iter().flat_map(|part| part.values().iter().copied().enumerate()).for_each(|register| union.raise(register));
    union
}

/// The root-mean-square errors of ours and of inclusion–exclusion, and the share within two standard errors.
fn trials(first: u64, second: u64, shared: u64) -> (f64, f64, f64) {
    const TRIALS: u32 = 300;
    let (mut random, mut squares, mut covered) = (Rng::with_seed(first ^ second << 20 ^ shared << 40), [0.0; 2], 0);
    for _ in 0..TRIALS {
        let [a, b, both] = [first - shared, second - shared, shared].map(|items| part(items, &mut random));
        let (first, second) = (union(&[&a, &both]), union(&[&b, &both]));
        let overlap = Overlap::of(&first, &second);
        let subtracted = (first.count() + second.count() - union(&[&first, &second]).count()).max(0) as u64;
        for (sum, estimate) in squares.iter_mut().zip([overlap.both, subtracted]) {
            *sum += (estimate.abs_diff(shared) as f64).powi(2) / f64::from(TRIALS);
        }
        covered += u32::from(overlap.both.abs_diff(shared) <= 2 * overlap.standard_error);
    }
    (squares[0].sqrt(), squares[1].sqrt(), f64::from(covered) / f64::from(TRIALS))
}

#[test]
fn it_beats_inclusion_exclusion_and_knows_its_error() {
    let sizes = [
        (10, 10),
        (300, 300),
        (3000, 3000),
        (50_000, 50_000),
        (1_000_000, 1_000_000),
        (10, 3000),
        (100, 1_000_000),
        (1000, 1_000_000),
        (10_000, 1_000_000),
        (100_000, 1_000_000),
    ];
    let mut faults = Vec::new();
    for (first, second) in sizes {
        for percent in [0, 1, 10, 50, 90, 100] {
            let (ours, subtracted, covered) = trials(first, second, first * percent / 100);
            let line = format!(
                "{first} and {second}, {percent}% shared: error {ours:.1} against {subtracted:.1}, {covered:.2} covered"
            );
            println!("{line}");
            let gain = if first >= 100_000 && (1..=10).contains(&percent) { 1.8 } else { 1.0 };
            // The room is for sampling, and for rounding to whole items.
            faults.extend((ours * gain > subtracted * 1.03 + 0.1 || covered < 0.9).then_some(line));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn any_registers_give_an_answer() {
    let mut random = Rng::with_seed(7);
    for precision in [4, 8, 14].into_iter().filter_map(Precision::new) {
        for _ in 0..200 {
            let [first, second] = [(); 2].map(|()| {
                let (mut registers, highest) = (Registers::empty(precision), random.u8(..=precision.max_value()));
                let lowest = random.u8(..=highest);
                registers.values_mut().fill_with(|| random.u8(lowest..=highest));
                registers
            });
            assert!(Overlap::of(&first, &second).standard_error <= first.count().min(second.count()) as u64);
            assert_eq!(Overlap::of(&first, &first).both, first.count() as u64);
        }
    }
}
