//! Digests as the slices of a window.

use super::centroid::Centroid;
use super::compress::most_centroids;
use super::digest::{Digest, DigestRefusal, MAX_TOTAL, MERGE_WORK};
use crate::base::memory::{MemoryRule, OutOfMemory};
use crate::structures::ring::{Slice, Window};

/// All the slices of a window together then stay below [`MAX_TOTAL`].
const MAX_SLICE_TOTAL: f64 = MAX_TOTAL / (Window::MAX_SLICES + 1).next_power_of_two() as f64;

impl Digest {
    /// Whether a slice may take this many more values.
    #[inline]
    pub fn check_as_slice(&self, more: f64) -> Result<(), DigestRefusal> {
        if self.total() + more < MAX_SLICE_TOTAL { Ok(()) } else { Err(DigestRefusal::SliceTooHeavy) }
    }
}

impl Slice for Digest {
    /// The compression.
    type Shape = u32;
    type Closed = Self;

    fn empty(compression: u32, _: MemoryRule) -> Result<Self, OutOfMemory> {
        Ok(Self::new(compression))
    }

    #[inline]
    fn shape(&self) -> u32 {
        self.compression
    }

    fn close(mut self) -> Self {
        self.shrink_to_fit();
        self
    }

    fn unite(compression: u32, closed: &[&Self]) -> Option<Self> {
        Self::union_of(closed, compression, &|_| Ok(())).ok()
    }

    fn steady_bytes(compression: u32, slices: u64) -> Result<u64, OutOfMemory> {
        Ok((most_centroids(compression) * size_of::<Centroid>()) as u64 * (slices + 2))
    }

    fn work_of_a_turn(compression: u32, slices: u64) -> u64 {
        most_centroids(compression) as u64 * (slices + 1) * MERGE_WORK
    }
}
