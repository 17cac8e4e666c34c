//! Probing up to 64 items at once. All their cache lines are asked for before any is read, and a
//! set of them is a bit mask, so that no branch depends on what a filter holds.

use super::layout::{Hash, Layer, Layout, Probe};
use arrayvec::ArrayVec;

/// Fewer items leave the processor waiting for the last of them.
const MOST: usize = Members::BITS as usize;
/// A group this small cannot hide one step's wait behind its other items.
const FEW: usize = 4;

/// A bit for each item of a group.
pub type Members = u64;

/// The index of each member, lowest first.
#[inline(always)]
fn each(mut members: Members) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = std::num::NonZero::new(members)?.trailing_zeros() as usize;
        members &= members - 1;
        Some(index)
    })
}

#[inline(always)]
fn holds<L: Layout>(layer: &Layer<L>, hash: Hash) -> bool {
    let passes = |step| layer.probe.test(&layer.bits, hash, step);
    passes(0) && (1..layer.probe.steps()).all(passes)
}

#[derive(Default)]
pub struct Group {
    hashes: ArrayVec<Hash, MOST>,
    pub places: ArrayVec<usize, MOST>,
}

impl Group {
    /// Takes the next items and hashes them. Returns them as members; none at the end.
    #[inline(always)]
    pub fn refill<'a, P: Probe>(&mut self, items: &mut impl Iterator<Item = (usize, &'a [u8])>) -> Members {
        self.hashes.clear();
        self.places.clear();
        while self.hashes.len() < MOST
            && let Some((place, item)) = items.next()
        {
            self.hashes.push(P::hash(item));
            self.places.push(place);
        }
        Members::MAX.unbounded_shr((MOST - self.hashes.len()) as u32)
    }

    /// Those of `members` that any of `layers` holds.
    #[inline]
    pub fn find_in_any<L: Layout>(&self, layers: &[Layer<L>], members: Members) -> Members {
        if self.hashes.len() <= FEW {
            return self.find_one_by_one(layers, members);
        }
        members
            & !layers
                .iter()
                .rev()
                .fold(members, |left, layer| if left == 0 { 0 } else { left & !self.find(layer, left) })
    }

    /// Overlaps the waits of all layers, where there are too few items to overlap theirs.
    #[inline(always)]
    fn find_one_by_one<L: Layout>(&self, layers: &[Layer<L>], members: Members) -> Members {
        let Some((newest, older)) = layers.split_last() else { return 0 };
        self.prefetch_all(newest, members);
        older.iter().rev().for_each(|layer| self.prefetch(layer, members, 0));
        let is_held = |&index: &usize| layers.iter().rev().any(|layer| holds(layer, self.hashes[index]));
        each(members).filter(is_held).fold(0, |found, index| found | 1 << index)
    }

    /// Those of `members` that `layer` holds. An absent item drops out after a step or two.
    #[inline]
    pub fn find<L: Layout>(&self, layer: &Layer<L>, members: Members) -> Members {
        // The first step is apart, so that it is compiled knowing that it is the first.
        let mut left = self.sift(layer, members, 0);
        let mut step = 1;
        while left != 0 && step < layer.probe.steps() {
            left = self.sift(layer, left, step);
            step += 1;
        }
        left
    }

    #[inline(always)]
    fn sift<L: Layout>(&self, layer: &Layer<L>, members: Members, step: u32) -> Members {
        self.prefetch(layer, members, step);
        let (hashes, mut passed) = (&self.hashes[..], 0);
        for index in each(members) {
            passed |= Members::from(layer.probe.test(&layer.bits, hashes[index], step)) << index;
        }
        passed
    }

    /// Adds the `pending` items in order, and takes them out of it, until `layer` is full. Returns
    /// those that set a bit.
    #[inline]
    pub fn insert<L: Layout>(&self, layer: &mut Layer<L>, pending: &mut Members) -> Members {
        self.prefetch_all(layer, *pending);
        let (hashes, mut inserted) = (&self.hashes[..], 0);
        for index in each(*pending) {
            let is_new = layer.probe.insert(&mut layer.bits, hashes[index]);
            inserted |= Members::from(is_new) << index;
            layer.items += u64::from(is_new);
            if layer.is_full() {
                *pending &= !1 << index;
                return inserted;
            }
        }
        *pending = 0;
        inserted
    }

    #[inline(always)]
    fn prefetch_all<L: Layout>(&self, layer: &Layer<L>, members: Members) {
        if layer.bits.size() >= L::Probe::MIN_PREFETCH_BYTES {
            self.prefetch(layer, members, 0);
            for step in 1..layer.probe.steps() {
                self.prefetch(layer, members, step);
            }
        }
    }

    #[inline(always)]
    fn prefetch<L: Layout>(&self, layer: &Layer<L>, members: Members, step: u32) {
        if layer.bits.size() >= L::Probe::MIN_PREFETCH_BYTES {
            let hashes = &self.hashes[..];
            for index in each(members) {
                layer.probe.prefetch(&layer.bits, hashes[index], step);
            }
        }
    }
}
