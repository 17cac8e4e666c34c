//! A GCRA state as it lies in memory. There can be a key for every user, so each byte counts.

use super::NS_PER_MS;
use super::gcra::{Gcra, Rate};
use crate::memory::{Footprint, Relocator, size_class};
use std::num::NonZeroU32;

/// Sixteen bytes, and nothing else for up to 65,535 requests in whole milliseconds up to 49 days.
#[derive(Clone)]
pub struct PackedGcra(Form);

#[derive(Clone)]
enum Form {
    Narrow {
        full_at_low: u64,
        full_at_high: u16,
        count: u16,
        period_ms: NonZeroU32,
    },
    /// In words, since the server's allocator does not align a `u128`.
    Wide(Box<Wide>),
}

#[derive(Clone)]
struct Wide {
    full_at: [u64; 2],
    rate: Rate,
}

impl From<Gcra> for PackedGcra {
    #[inline]
    fn from(Gcra { full_at, rate }: Gcra) -> Self {
        let (low, high) = (full_at as u64, (full_at >> 64) as u64);
        let narrow = || {
            Some(Form::Narrow {
                full_at_low: low,
                full_at_high: high.try_into().ok()?,
                count: rate.count.try_into().ok()?,
                period_ms: NonZeroU32::new((rate.period_ns / NS_PER_MS).try_into().ok()?)
                    .filter(|_| rate.period_ns.is_multiple_of(NS_PER_MS))?,
            })
        };
        Self(narrow().unwrap_or_else(|| Form::Wide(Box::new(Wide { full_at: [low, high], rate }))))
    }
}

impl PackedGcra {
    #[inline]
    pub fn unpack(&self) -> Gcra {
        let ([low, high], rate) = match self.0 {
            Form::Narrow { full_at_low, full_at_high, count, period_ms } => (
                [full_at_low, full_at_high.into()],
                Rate { count: count.into(), period_ns: u64::from(period_ms.get()) * NS_PER_MS },
            ),
            Form::Wide(ref wide) => (wide.full_at, wide.rate),
        };
        Gcra { full_at: u128::from(high) << 64 | u128::from(low), rate }
    }
}

impl Footprint for PackedGcra {
    #[inline]
    fn heap_bytes(&self) -> usize {
        if let Form::Wide(_) = self.0 { size_class(size_of::<Wide>()) } else { 0 }
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        if let Form::Wide(wide) = &mut self.0 {
            relocator.boxed(wide);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost_on_either_side_of_each_limit() {
        assert_eq!(size_of::<PackedGcra>(), 16);
        for (full_at, count, period_ns, is_narrow) in [
            ((1 << 80) - 1, 65_535, u64::from(u32::MAX) * NS_PER_MS, true),
            (1 << 80, 1, NS_PER_MS, false),
            (1, 65_536, NS_PER_MS, false),
            (1, 1, NS_PER_MS << 32, false),
            (1, 1, NS_PER_MS + 1, false),
            (1, 1, 1, false),
        ] {
            let state = Gcra { full_at, rate: Rate { count, period_ns } };
            let packed = PackedGcra::from(state);
            assert_eq!((packed.unpack(), packed.heap_bytes() == 0), (state, is_narrow));
        }
    }
}
