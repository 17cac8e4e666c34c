//! The union of sketches and built-in strings, of any precisions.

use super::builtin::Builtin;
use super::dense::Dense;
use super::precision::Precision;
use super::registers::Registers;
use super::sketch::{Form, Sketch};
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

/// The union at `precision`, which no operand's may be below.
pub fn union_of(mut operands: Vec<Operand>, precision: Precision) -> Registers {
    // Highest precision first, so that each step down folds once.
    operands.sort_unstable_by_key(|operand| Reverse(operand.precision()));
    let mut union = Registers::empty(operands.first().map_or(precision, Operand::precision));
    for alike in operands.chunk_by(|a, b| a.precision() == b.precision()) {
        union = union.fold(alike[0].precision());
        // Dense ones are faster together.
        let mut dense = Vec::with_capacity(alike.len());
        for operand in alike {
            match operand {
                Operand::Native(Sketch(Form::Dense(.., source))) => dense.push(source),
                Operand::Native(sketch) => sketch.raise_plain(&mut union),
                Operand::Builtin(string) => string.raise_plain(&mut union),
            }
        }
        Dense::raise_plain(&mut dense, &mut union);
    }
    union.fold(precision)
}
