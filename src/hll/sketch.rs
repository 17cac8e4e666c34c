//! A sketch: sparse, then dense, and its stored form.

use super::dense::{self, Dense};
use super::precision::Precision;
use super::sparse::{self, Sparse};
use super::summary::Summary;
use super::union::Union;
use crate::codec::{self, DecodeError, require};
use crate::memory::{Footprint, Relocator, size_class};

/// Dense exactly when more than [`sparse::max_entries`] registers are in use, so that equal
/// sketches are stored as equal bytes.
#[derive(Clone)]
pub struct Sketch {
    pub(super) summary: Summary,
    pub(super) registers: Registers,
}

/// The precision sits beside the tag, where it takes no room of its own.
#[derive(Clone)]
pub(super) enum Registers {
    Sparse(Precision, Sparse),
    Dense(Precision, Dense),
}

impl Sketch {
    /// An empty sketch that takes its first few `items` without growing.
    pub fn with_room(precision: Precision, items: usize) -> Self {
        let sparse = Sparse::from_sorted(precision, items.min(16), std::iter::empty());
        Self { summary: Summary::empty(precision), registers: Registers::Sparse(precision, sparse) }
    }

    pub fn precision(&self) -> Precision {
        let (Registers::Sparse(precision, _) | Registers::Dense(precision, _)) = self.registers;
        precision
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.registers, Registers::Dense(..))
    }

    pub fn count(&self) -> i64 {
        self.summary.estimate(self.precision())
    }

    /// Returns whether any register changed.
    #[inline]
    pub fn add<'a>(&mut self, mut items: impl Iterator<Item = &'a [u8]>) -> bool {
        let before = self.summary;
        if let Registers::Sparse(precision, ref mut sparse) = self.registers {
            for register in items.by_ref().map(|item| precision.locate(item)) {
                if let Some(old) = sparse.raise(precision, register) {
                    self.summary.raise(precision, old, register.1);
                    if self.summary.used(precision) > sparse::max_entries(precision) {
                        self.make_dense();
                        break;
                    }
                }
            }
        }
        if let Registers::Dense(precision, ref mut dense) = self.registers {
            for register in items.map(|item| precision.locate(item)) {
                if let Some(old) = dense.raise(register) {
                    self.summary.raise(precision, old, register.1);
                }
            }
        }
        self.summary != before
    }

    #[cold]
    fn make_dense(&mut self) {
        *self = Union::of_sketch(self).to_sketch();
    }

    /// Takes the registers of a union that includes this sketch. Returns whether any changed.
    pub fn replace_with(&mut self, union: &Union) -> bool {
        let merged = union.to_sketch();
        let changed = merged.summary != self.summary;
        if changed {
            *self = merged;
        }
        changed
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = codec::encode(&(self.precision().bits(), self.is_dense())).into_vec();
        match &self.registers {
            Registers::Sparse(precision, sparse) => {
                out.extend(sparse.used_words(*precision).iter().flat_map(|word| word.to_le_bytes()));
            }
            Registers::Dense(_, dense) => out.extend_from_slice(&dense.0),
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let ((bits, is_dense), body) = codec::decode_prefix(bytes)?;
        let precision = Precision::new(bits).ok_or(DecodeError::Field("precision"))?;
        if is_dense {
            require(body.len() == dense::groups(precision) * dense::GROUP_BYTES, "length")?;
            return Union::of_dense(precision, body)
                .as_ref()
                .map(Union::to_sketch)
                .ok_or(DecodeError::Field("register"));
        }
        let (words, odd) = body.as_chunks();
        require(odd.is_empty(), "length")?;
        let words: Vec<u16> = words.iter().copied().map(u16::from_le_bytes).collect();
        let sparse = Sparse::from_words(precision, &words).ok_or(DecodeError::Field("register"))?;
        let mut summary = Summary::empty(precision);
        sparse.for_each(precision, |(_, value)| summary.raise(precision, 0, value));
        Ok(Self { summary, registers: Registers::Sparse(precision, sparse) })
    }
}

impl Footprint for Sketch {
    #[inline]
    fn heap_bytes(&self) -> usize {
        size_class(match &self.registers {
            Registers::Sparse(_, sparse) => size_of_val(&*sparse.0),
            Registers::Dense(_, dense) => dense.0.len(),
        })
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        match &mut self.registers {
            Registers::Sparse(_, sparse) => relocator.slice(&mut sparse.0),
            Registers::Dense(_, dense) => relocator.slice(&mut dense.0),
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::super::Operand;
    use super::*;

    pub fn sketch_of(precision: Precision, items: std::ops::Range<u64>) -> Sketch {
        let items: Vec<[u8; 8]> = items.map(u64::to_be_bytes).collect();
        let mut sketch = Sketch::with_room(precision, 0);
        sketch.add(items.iter().map(|item| &item[..]));
        sketch
    }

    /// Holds relative `errors` to the standard error, with four deviations of room for sampling.
    /// The estimator's constant is the limit for many registers, which biases m of them by 1.1/m.
    pub fn assert_within_theory(precision: Precision, items: f64, errors: &[f64]) {
        let (trials, m) = (errors.len() as f64, precision.registers() as f64);
        let deviation = precision.standard_error() * (1.0 + 3.0 / m);
        let bias = errors.iter().sum::<f64>() / trials;
        let rms = (errors.iter().map(|error| error * error).sum::<f64>() / trials).sqrt();
        // Counts are whole numbers, so one collision among few items is a large relative error.
        let rounding = 0.5 / items;
        assert!(
            bias.abs() <= 1.2 / m + 4.0 * deviation / trials.sqrt() + rounding,
            "{precision:?} {items}: bias {bias}"
        );
        assert!(rms <= deviation * (1.0 + 4.0 / (2.0 * trials).sqrt()) + rounding, "{precision:?} {items}: rms {rms}");
    }

    #[test]
    fn bias_and_error_follow_theory_up_to_a_million() {
        for precision in (4..=18).filter_map(Precision::new) {
            assert_eq!(sketch_of(precision, 0..0).count(), 0);
            for items in [1, 10, 100, 1000, 10_000, 100_000, 1_000_000] {
                let trials = if items < 100_000 { 100 } else { 12 };
                let error = |trial: u64| {
                    sketch_of(precision, trial << 32..(trial << 32) + items).count() as f64 / items as f64 - 1.0
                };
                assert_within_theory(precision, items as f64, &(0..trials).map(error).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn folding_gives_the_registers_of_the_lower_precision() {
        for items in [0, 3, 500, 5000, 200_000] {
            for high in (4..=18).filter_map(Precision::new) {
                let source = sketch_of(high, 0..items);
                for low in (4..=high.bits()).filter_map(Precision::new) {
                    let folded = Union::of(vec![Operand::Native(&source)], low).to_sketch();
                    assert!(folded.encode() == sketch_of(low, 0..items).encode(), "{items} {high:?} {low:?}");
                }
            }
        }
    }

    #[test]
    fn a_union_equals_the_sketch_of_all_items() {
        let precision = Precision::BUILTIN;
        let parts = [(14, 0..100), (16, 50..9000), (18, 9000..9100), (14, 9100..60_000)];
        let parts = parts.map(|(bits, items)| sketch_of(Precision::new(bits).unwrap(), items));
        let union = Union::of(parts.iter().map(Operand::Native).collect(), precision);
        assert!(union.to_sketch().encode() == sketch_of(precision, 0..60_000).encode());
    }

    #[test]
    fn decoding_restores_registers_and_count() {
        for precision in (4..=18).filter_map(Precision::new) {
            for items in [0, 2, 1000, 100_000] {
                let sketch = sketch_of(precision, 0..items);
                let decoded = Sketch::decode(&sketch.encode()).unwrap();
                assert!(decoded.encode() == sketch.encode() && decoded.summary == sketch.summary);
            }
        }
    }
}
