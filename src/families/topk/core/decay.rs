//! How other items wear a bucket's count down: each unit takes 1 from a count c with chance base^c.
//!
//! The generator's state is stored with the value, and the logarithms are `libm`'s, which are the same
//! on every processor. So every copy draws alike.

use crate::memory::{Footprint, Relocator, size_class};

const TABLED_COUNTS: usize = 256;
const CERTAIN: f64 = (1u32 << 31) as f64;

#[derive(Clone)]
pub struct Decay {
    base: f64,
    log_base: f64,
    /// The chance for each small count, out of [`CERTAIN`].
    chances: Box<[u32; TABLED_COUNTS]>,
    /// Counts from here on need their chance worked out. There are none where the table ends in 0.
    first_untabled: u64,
    pub state: u64,
}

/// What is left of a bucket after another item's units.
#[derive(Debug, PartialEq)]
pub enum Worn {
    Down(u32),
    /// It passes to that item, with this count.
    Out(u32),
}

impl Decay {
    pub const HEAP_BYTES: usize = size_of::<[u32; TABLED_COUNTS]>();

    /// `base` is above 0 and at most 1.
    pub fn new(base: f64, state: u64) -> Self {
        let (mut chances, mut chance) = (Box::new([0; TABLED_COUNTS]), CERTAIN);
        for tabled in chances.iter_mut() {
            (*tabled, chance) = (chance as u32, chance * base);
        }
        let first_untabled = if chances[TABLED_COUNTS - 1] > 0 { TABLED_COUNTS as u64 } else { u64::MAX };
        Self { base, log_base: libm::log(base), chances, first_untabled, state }
    }

    pub fn base(&self) -> f64 {
        self.base
    }

    /// 31 random bits, by wyrand.
    #[inline(always)]
    fn draw(&mut self) -> u32 {
        self.state = self.state.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        let product = u128::from(self.state) * u128::from(self.state ^ 0x8bb8_4b93_962e_acc9);
        (product as u64 ^ (product >> 64) as u64) as u32 >> 1
    }

    fn chance(&self, count: u32) -> f64 {
        libm::exp(self.log_base * f64::from(count))
    }

    /// Whether one unit takes 1 from `count`.
    #[inline(always)]
    pub fn strikes(&mut self, count: u32) -> bool {
        let chance = if u64::from(count) >= self.first_untabled {
            (self.chance(count) * CERTAIN) as u32
        } else {
            self.chances[(count as usize).min(TABLED_COUNTS - 1)]
        };
        self.draw() < chance
    }

    /// Applies many units in a few steps. While few strikes are expected, it draws the number of units
    /// up to the next one. Where many are, their mean is close enough.
    pub fn wear(&mut self, mut count: u32, mut units: u32) -> Worn {
        const MANY_STRIKES: f64 = 4.0;
        loop {
            let chance = self.chance(count);
            if chance * f64::from(units) >= MANY_STRIKES {
                return self.wear_on_average(count, units, chance);
            }
            let uniform = (f64::from(self.draw()) + 0.5) / CERTAIN;
            // The first test spares most calls the logarithms.
            if 1.0 - uniform > chance * f64::from(units) {
                return Worn::Down(count);
            }
            let misses = (libm::log(uniform) / libm::log1p(-chance)) as u32;
            if misses >= units {
                return Worn::Down(count);
            }
            if count == 1 {
                return Worn::Out(units - misses);
            }
            (count, units) = (count - 1, units - misses - 1);
        }
    }

    /// From a count c, a strike takes base^-c units on average, so the units to the end are a geometric series.
    fn wear_on_average(&self, count: u32, units: u32, chance: f64) -> Worn {
        let (loss, spent) = (1.0 - self.base, f64::from(units));
        let units_to_end = if loss == 0.0 { f64::from(count) } else { (1.0 / chance - 1.0) / loss };
        if units_to_end <= spent {
            // The unit of the last strike counts for the new owner.
            return Worn::Out(((spent - units_to_end) as u32).saturating_add(1).min(units));
        }
        let strikes = if loss == 0.0 { spent } else { libm::log1p(-spent * loss * chance) / self.log_base };
        Worn::Down(count.saturating_sub((strikes + 0.5) as u32).max(1))
    }
}

impl Footprint for Decay {
    #[inline]
    fn heap_bytes(&self) -> usize {
        size_class(Self::HEAP_BYTES)
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        relocator.boxed(&mut self.chances);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The count that is left, or minus that of the new owner.
    fn mean(mut wear: impl FnMut() -> Worn) -> f64 {
        let signed = |worn| match worn {
            Worn::Down(count) => f64::from(count),
            Worn::Out(count) => -f64::from(count),
        };
        (0..2000).map(|_| signed(wear())).sum::<f64>() / 2000.0
    }

    #[test]
    fn many_units_at_once_wear_as_they_would_one_by_one() {
        for (base, count, units) in [
            (0.9, 3, 2),
            (0.9, 30, 50),
            (0.9, 30, 100),
            (0.9, 10, 900),
            (0.99, 400, 3000),
            (1.0, 70, 50),
            (1.0, 5, 9),
            (0.5, 9, 100),
        ] {
            let mut decay = Decay::new(base, 1);
            let at_once = mean(|| decay.wear(count, units));
            let one_by_one = mean(|| {
                let mut left = count;
                let last_strike = (1..=units).rev().find(|_| {
                    left -= u32::from(decay.strikes(left));
                    left == 0
                });
                last_strike.map_or(Worn::Down(left), Worn::Out)
            });
            assert!(
                (at_once - one_by_one).abs() <= 0.2 + 0.1 * one_by_one.abs(),
                "{base} {count} {units}: {at_once} {one_by_one}"
            );
        }
    }
}
