//! Probing layers for a batch of items. All the cache lines of a step are asked for before any is read.

use super::layer::{Layer, Probe};
use crate::filter::{Hash, Members, each};

/// A batch this small cannot hide one step's wait behind its other items.
const FEW: usize = 4;

/// Those of `members` that any of `layers` holds.
#[inline]
pub fn find_in_any<P: Probe>(layers: &[Layer<P>], hashes: &[Hash], members: Members) -> Members {
    if hashes.len() <= FEW {
        return find_one_by_one(layers, hashes, members);
    }
    let mut left = members;
    for layer in layers.iter().rev() {
        if left != 0 {
            left &= !find(layer, hashes, left);
        }
    }
    members & !left
}

/// Overlaps the waits of all layers, where there are too few items to overlap theirs.
#[inline]
fn find_one_by_one<P: Probe>(layers: &[Layer<P>], hashes: &[Hash], members: Members) -> Members {
    let Some((newest, older)) = layers.split_last() else { return 0 };
    prefetch_all(newest, hashes, members);
    for layer in older.iter().rev() {
        prefetch(layer, hashes, members, 0);
    }
    let holds = |layer: &Layer<P>, hash| {
        let passes = |step| layer.probe.test(&layer.bits, hash, step);
        passes(0) && (1..layer.probe.steps()).all(passes)
    };
    let is_held = |&index: &usize| layers.iter().rev().any(|layer| holds(layer, hashes[index]));
    each(members).filter(is_held).fold(0, |found, index| found | 1 << index)
}

/// Those of `members` that `layer` holds. An absent item drops out after a step or two.
#[inline]
fn find<P: Probe>(layer: &Layer<P>, hashes: &[Hash], members: Members) -> Members {
    // The first step is apart, so that it is compiled knowing that it is the first.
    let mut left = sift(layer, hashes, members, 0);
    let mut step = 1;
    while left != 0 && step < layer.probe.steps() {
        left = sift(layer, hashes, left, step);
        step += 1;
    }
    left
}

#[inline(always)]
fn sift<P: Probe>(layer: &Layer<P>, hashes: &[Hash], members: Members, step: u32) -> Members {
    prefetch(layer, hashes, members, step);
    let mut passed = 0;
    for index in each(members) {
        passed |= Members::from(layer.probe.test(&layer.bits, hashes[index], step)) << index;
    }
    passed
}

/// What is left of a batch after some layers have had their turn.
pub struct Filled {
    /// The members that set a bit.
    pub new: Members,
    /// Those that no layer holds, and for which none has room.
    pub left_over: Members,
}

/// Adds `members` in order, filling one layer after another.
#[inline]
pub fn fill<P: Probe>(layers: &mut [Layer<P>], hashes: &[Hash], members: Members) -> Filled {
    // A log of format 1 appends the layers that a batch needs before it sends the batch.
    let last_used = layers.iter().rposition(|layer| layer.items > 0);
    let first_open = last_used.map_or(0, |used| used + usize::from(layers[used].is_full()));
    let (closed, open) = layers.split_at_mut(first_open);
    let mut filled = Filled { new: 0, left_over: members & !find_in_any(closed, hashes, members) };
    for layer in open {
        if filled.left_over != 0 {
            fill_one(layer, hashes, &mut filled);
        }
    }
    filled
}

#[inline]
fn fill_one<P: Probe>(layer: &mut Layer<P>, hashes: &[Hash], filled: &mut Filled) {
    prefetch_all(layer, hashes, filled.left_over);
    for index in each(filled.left_over) {
        let is_new = layer.probe.insert(&mut layer.bits, hashes[index]);
        filled.new |= Members::from(is_new) << index;
        layer.items += u64::from(is_new);
        if layer.is_full() {
            filled.left_over &= !1 << index;
            filled.left_over &= !find(layer, hashes, filled.left_over);
            return;
        }
    }
    filled.left_over = 0;
}

#[inline(always)]
fn prefetch_all<P: Probe>(layer: &Layer<P>, hashes: &[Hash], members: Members) {
    if layer.bits.size() >= P::MIN_PREFETCH_BYTES {
        prefetch(layer, hashes, members, 0);
        for step in 1..layer.probe.steps() {
            prefetch(layer, hashes, members, step);
        }
    }
}

#[inline(always)]
fn prefetch<P: Probe>(layer: &Layer<P>, hashes: &[Hash], members: Members, step: u32) {
    if layer.bits.size() >= P::MIN_PREFETCH_BYTES {
        for index in each(members) {
            layer.probe.prefetch(&layer.bits, hashes[index], step);
        }
    }
}
