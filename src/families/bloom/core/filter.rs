//! A blocked filter, with or without a window.

use super::classic::Classic;
use super::set::{Budget, Reservation, Set, sized_layer};
use super::windowed::{GENERATIONS, Windowed};
use crate::base::limits::MAX_WORK;
use crate::base::memory::{Demand, Footprint, MemoryRule, OutOfMemory, Relocator};
use crate::base::time::Millis;
use crate::structures::batch::{Batch, Hash, ItemMask, Progress, Refusal};
use crate::structures::filter::work::check_memory;
use crate::structures::filter::{Adding, ByLayout, Membership};
use crate::structures::prefix_table::PrefixTable;
use std::num::NonZeroU32;
use std::slice;

/// Up to this capacity, a small table takes no more room when full than a layer would, and less until then.
const MOST_WITHOUT_A_LAYER: u64 = 1024;

/// It takes 40 bytes, which is most of a filter of a few items.
pub enum Filter {
    Plain(Reservation, Set),
    Windowed(Windowed),
}

pub type AnyBloom = ByLayout<Filter, Classic>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Windowed { seconds: NonZeroU32, time_to_live_seconds: Option<NonZeroU32> },
}

/// What a client asks for.
#[derive(Debug, Clone, Copy)]
pub struct Spec {
    pub kind: Kind,
    pub error: f64,
    pub capacity: u64,
    /// 0 means non-scaling too.
    pub expansion: u16,
    pub non_scaling: bool,
}

impl Spec {
    pub const DEFAULT: Self = Self { kind: Kind::Plain, error: 0.01, capacity: 100, expansion: 2, non_scaling: false };

    pub(super) fn reservation(self) -> Reservation {
        Reservation {
            capacity: self.capacity,
            error: self.error as f32,
            expansion: if self.non_scaling { 0 } else { self.expansion },
        }
    }
}

impl Default for Filter {
    fn default() -> Self {
        Self::Plain(Spec::DEFAULT.reservation(), Set::default())
    }
}

impl Reservation {
    pub(super) fn budget(self) -> Budget {
        Budget { error: self.error.into(), capacity: self.capacity, is_scaling: self.is_scaling() }
    }

    /// The reserved layer's share of the error rate. The rest is for the items beyond the capacity. A
    /// smaller layer needs more, for the scatter of single filters around their expected rate.
    fn layer_share(self) -> f64 {
        match self.capacity {
            _ if !self.is_scaling() => 1.0,
            ..10_000 => 0.9,
            _ => 0.8,
        }
    }
}

impl Filter {
    pub fn create(spec: Spec, clock: impl FnOnce() -> Millis, rule: MemoryRule) -> Result<Self, Refusal> {
        let reservation = spec.reservation();
        Ok(match spec.kind {
            Kind::Plain if reservation.capacity <= MOST_WITHOUT_A_LAYER => Self::Plain(reservation, Set::default()),
            Kind::Plain => {
                let layer = sized_layer(reservation.capacity, f64::from(reservation.error) * reservation.layer_share());
                check_memory(Demand::new_value(layer.bytes), rule)?;
                Self::Plain(reservation, Set::allocate(&[layer], PrefixTable::default())?)
            }
            Kind::Windowed { seconds, time_to_live_seconds } => {
                let mut windowed = Windowed::new(reservation, seconds, time_to_live_seconds);
                let start = windowed.due(clock()).expect("it has no generation yet");
                // The memory rule must leave room for every generation, though only one is allocated now.
                let bytes = start.layer.map_or(0, |layer| layer.bytes.saturating_mul(GENERATIONS as u64));
                check_memory(Demand::new_value(bytes), rule)?;
                windowed.start(&start, &|_| Ok(()))?;
                Self::Windowed(windowed)
            }
        })
    }

    /// Newest first, whether or not they have aged out.
    #[inline]
    pub fn sets(&self) -> &[Set] {
        match self {
            Self::Plain(_, set) => slice::from_ref(set),
            Self::Windowed(windowed) => &windowed.generations.sets,
        }
    }

    pub fn try_clone(&self, rule: MemoryRule) -> Result<Self, OutOfMemory> {
        check_memory(Demand::new_value(self.heap_bytes() as u64), rule)?;
        Ok(match self {
            Self::Plain(reservation, set) => Self::Plain(*reservation, set.try_clone()?),
            Self::Windowed(windowed) => Self::Windowed(windowed.try_clone()?),
        })
    }
}

impl Membership for Filter {
    #[inline(always)]
    fn refill<'a>(&self, batch: &mut Batch, items: &mut impl Iterator<Item = (usize, &'a [u8])>) {
        batch.refill_with_xxh3(items);
    }

    #[inline]
    fn prefetch(&self, batch: &Batch) {
        self.sets().iter().for_each(|set| set.prefetch(&batch.hashes, batch.all_items()));
    }

    #[inline]
    fn find(&self, hashes: &[Hash], selected: ItemMask, now: Millis) -> ItemMask {
        match self {
            Self::Plain(_, set) => set.find(hashes, selected),
            Self::Windowed(windowed) => windowed.find(hashes, selected, now),
        }
    }

    /// A Bloom filter cannot count repeats.
    #[inline]
    fn add(&mut self, hashes: &[Hash], selected: ItemMask, adding: Adding, rule: MemoryRule) -> Progress {
        match self {
            Self::Plain(reservation, set) => {
                let budget =
                    Budget { is_scaling: reservation.is_scaling() || adding.may_overfill, ..reservation.budget() };
                set.add(hashes, selected, budget, rule)
            }
            Self::Windowed(windowed) => windowed.add(hashes, selected, rule),
        }
    }

    /// A table costs the same at any size, and the limit on bulk data bounds that.
    fn most_items(&self, _wanted: u64, _adding: bool) -> u64 {
        let work: u64 = self.sets().iter().flat_map(Set::layers).map(|layer| layer.header().work()).sum();
        MAX_WORK / work.max(1)
    }

    #[inline]
    fn is_past_capacity(&self) -> bool {
        match self {
            Self::Plain(reservation, set) => set.is_past(reservation.capacity),
            Self::Windowed(windowed) => windowed.most_in_a_window() > windowed.reservation.capacity,
        }
    }

    #[inline]
    fn can_overfill(&self) -> bool {
        matches!(self, Self::Plain(reservation, _) if !reservation.is_scaling())
    }
}

impl Footprint for Filter {
    #[inline]
    fn heap_bytes(&self) -> usize {
        match self {
            Self::Plain(_, set) => set.heap_bytes(),
            Self::Windowed(windowed) => windowed.generations.heap_bytes(),
        }
    }

    fn relocate(&mut self, relocator: &mut Relocator) {
        match self {
            Self::Plain(_, set) => set.relocate(relocator),
            Self::Windowed(windowed) => windowed.generations.relocate(relocator),
        }
    }
}
