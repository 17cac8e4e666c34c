//! The union of sketches, as one byte a register.

use super::builtin::Builtin;
use super::dense::{self, Dense, GROUP_REGISTERS};
use super::kernels;
use super::precision::{Precision, Register};
use super::sketch::{Encoding, Form, Sketch};
use super::sparse::Sparse;
use super::summary::Summary;
use super::tiny::Tiny;
use crate::simd;
use std::cmp::Reverse;

#[derive(Clone)]
pub enum Operand<'a> {
    Native(&'a Sketch),
    Builtin(Builtin<'a>),
}

impl Operand<'_> {
    pub fn precision(&self) -> Precision {
        match self {
            Self::Native(sketch) => sketch.precision(),
            Self::Builtin(_) => Precision::BUILTIN,
        }
    }
}

pub struct Union {
    precision: Precision,
    /// Padded with zeros to whole groups.
    registers: Vec<u8>,
}

impl Union {
    fn empty(precision: Precision) -> Self {
        Self { precision, registers: vec![0; dense::groups(precision) * GROUP_REGISTERS] }
    }

    /// The union at `precision`, which no operand's may be below.
    pub fn of(mut operands: Vec<Operand>, precision: Precision) -> Self {
        // Highest precision first, so that each step down folds once.
        operands.sort_unstable_by_key(|operand| Reverse(operand.precision()));
        let mut union = Self::empty(operands.first().map_or(precision, Operand::precision));
        for alike in operands.chunk_by(|a, b| a.precision() == b.precision()) {
            union = union.fold(alike[0].precision());
            union.absorb(alike);
        }
        union.fold(precision)
    }

    pub(super) fn of_sketch(sketch: &Sketch) -> Self {
        Self::of(vec![Operand::Native(sketch)], sketch.precision())
    }

    /// Unpacks untrusted dense bytes, if hashes could have made them.
    pub(super) fn of_dense(precision: Precision, bytes: &[u8]) -> Option<Self> {
        let mut union = Self::empty(precision);
        kernels::absorb(simd::level(), &mut union.registers, &[bytes]);
        let (registers, padding) = union.registers.split_at(precision.registers());
        let most = |values: &[u8]| values.iter().copied().fold(0, u8::max);
        (most(registers) <= precision.max_value() && most(padding) == 0).then_some(union)
    }

    fn absorb(&mut self, operands: &[Operand]) {
        let mut dense = Vec::with_capacity(operands.len());
        for operand in operands {
            match operand {
                Operand::Native(Sketch(Form::Dense(.., source))) => dense.push(source.bytes()),
                Operand::Native(Sketch(Form::Sparse(precision, _, source))) => {
                    source.raise_plain(*precision, &mut self.registers)
                }
                Operand::Native(Sketch(Form::Tiny(_, source))) => {
                    source.registers().for_each(|register| Self::raise(&mut self.registers, register))
                }
                Operand::Builtin(string) => string.raise(&mut self.registers),
            }
        }
        kernels::absorb(simd::level(), &mut self.registers, &dense);
    }

    /// The registers that the same items give at a lower precision. The index bits that it drops
    /// become the first bits of the run of zeros that a value measures.
    fn fold(self, precision: Precision) -> Self {
        if precision == self.precision {
            return self;
        }
        let dropped = self.precision.bits() - precision.bits();
        let mut folded = Self::empty(precision);
        for (high_bits, values) in self.registers().chunks(precision.registers()).enumerate() {
            for (slot, &value) in folded.registers.iter_mut().zip(values) {
                let raised = if high_bits == 0 { value + dropped } else { high_bits.trailing_zeros() as u8 + 1 };
                *slot = if value == 0 { *slot } else { raised.max(*slot) };
            }
        }
        folded
    }

    pub(super) fn registers(&self) -> &[u8] {
        &self.registers[..self.precision.registers()]
    }

    #[inline(always)]
    fn raise(registers: &mut [u8], (index, value): Register) {
        registers[index] = registers[index].max(value);
    }

    #[inline(always)]
    pub(super) fn add<'a>(&mut self, items: impl Iterator<Item = (usize, &'a [u8])>) {
        let (precision, registers) = (self.precision, &mut self.registers[..]);
        for (_, item) in items {
            Self::raise(registers, precision.locate(item));
        }
    }

    /// The registers that are not zero, in order of index.
    pub(super) fn used(&self) -> impl Iterator<Item = Register> {
        let words = self.registers.as_chunks::<8>().0.iter().enumerate();
        words.filter(|(_, word)| **word != [0; 8]).flat_map(|(at, word)| {
            let mut left = u64::from_le_bytes(*word);
            std::iter::from_fn(move || {
                let byte = std::num::NonZero::new(left)?.trailing_zeros() as usize / 8;
                left &= !(0xff << (8 * byte));
                Some((at * 8 + byte, word[byte]))
            })
        })
    }

    pub(super) fn summary(&self) -> Summary {
        kernels::summarise(simd::level(), self.precision, &self.registers).expect("operands hold valid registers")
    }

    pub fn count(&self) -> i64 {
        self.summary().estimate(self.precision)
    }

    pub fn to_sketch(&self) -> Sketch {
        self.sketch_with(self.summary())
    }

    pub(super) fn sketch_with(&self, summary: Summary) -> Sketch {
        let (precision, used) = (self.precision, summary.used(self.precision));
        Sketch(match Encoding::for_registers(used, precision) {
            Encoding::Tiny => {
                let mut tiny = Tiny::default();
                self.used().for_each(|register| _ = tiny.raise(register));
                Form::Tiny(precision, tiny)
            }
            Encoding::Sparse => Form::Sparse(precision, summary, Sparse::from_sorted(precision, used, self.used())),
            Encoding::Dense => {
                let mut dense = Dense::empty(precision);
                kernels::pack(simd::level(), &self.registers, dense.0.as_flattened_mut());
                Form::Dense(precision, summary, dense)
            }
        })
    }
}
