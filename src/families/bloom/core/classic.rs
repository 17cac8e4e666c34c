//! RedisBloom's layout: the same bits for the same items, and the same growth.

use super::layout::{Hash, Layer, LayerHeader, Layout, Probe, Refusal, expanded};
use crate::codec::{DecodeError, require};
use crate::hash::hash64a;
use crate::memory::{self, Buffer, OutOfMemory};
use serde::{Deserialize, Serialize};

const EXACT_SIZE: u32 = 1;
const HASH_64: u32 = 4;
const NON_SCALING: u32 = 8;

/// A layer is one string in an RDB, and Redis 6.2 cannot load one of 4 GiB.
const MAX_LAYER_BYTES: u64 = (4 << 30) - 1;
/// What the smallest positive error rate comes to.
const MAX_HASHES: u32 = 1075;

/// The format is defined on these 15-digit values, not on the nearest doubles.
const LN_2_SQUARED: f64 = 0.480453013918201;
#[expect(clippy::approx_constant)]
const LN_2: f64 = 0.693147180559945;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Classic {
    pub options: u32,
    /// Stored even where it is not used, since a dump must come back byte for byte.
    pub expansion: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ClassicProbe {
    pub error: f64,
    pub bits_per_item: f64,
    pub hashes: u32,
    pub bits: u64,
    /// Where not 0, positions are taken modulo 2 to this power, as in filters from before 2019.
    pub log2_bits: u8,
}

impl Classic {
    pub fn new(expansion: u16, scaling: bool) -> Self {
        let options = EXACT_SIZE | HASH_64 | if scaling { 0 } else { NON_SCALING };
        Self { options, expansion: expansion.into() }
    }

    pub fn first_layer(&self, capacity: u64, error: f64) -> Result<LayerHeader<Self>, Refusal> {
        self.layer(capacity, error * self.first_share())
    }

    fn first_share(&self) -> f64 {
        if self.options & NON_SCALING == 0 { 0.5 } else { 1.0 }
    }

    fn layer(&self, mut capacity: u64, error: f64) -> Result<LayerHeader<Self>, Refusal> {
        if error == 0.0 {
            return Err(Refusal::TooManyLayers);
        }
        let bits_per_item = -error.ln() / LN_2_SQUARED;
        let wanted = capacity as f64 * bits_per_item;
        let mut bits = (wanted as u64).clamp(1, 1 << 62);
        let mut log2_bits = 0;
        if self.options & EXACT_SIZE == 0 {
            log2_bits = bits.ilog2() as u8 + 1;
            bits = 1 << log2_bits;
            capacity = capacity.saturating_add(((bits as f64 - wanted).floor() / bits_per_item) as u64);
        }
        let bits = bits.next_multiple_of(64);
        if bits / 8 > MAX_LAYER_BYTES {
            return Err(Refusal::ClassicLayerTooLarge(bits / 8));
        }
        let hashes = (LN_2 * bits_per_item).ceil() as u32;
        let probe = ClassicProbe { error, bits_per_item, hashes, bits, log2_bits };
        Ok(LayerHeader::empty(capacity, (bits / 8, probe), ()))
    }
}

impl Layout for Classic {
    type Probe = ClassicProbe;
    type Stamp = ();

    fn validate(&self) -> Result<(), DecodeError> {
        require(self.options < 16, "options")?;
        if self.options & HASH_64 == 0 {
            return Err(DecodeError::Unsupported(
                "the filter uses the 32-bit hash of RedisBloom before 2018; rebuild it from its items",
            ));
        }
        Ok(())
    }

    fn next_layer(&self, layers: &[Layer<Self>], _epoch: u64) -> Result<LayerHeader<Self>, Refusal> {
        let last = &layers[layers.len() - 1];
        self.layer(expanded(last.capacity, self.expansion())?, last.probe.error * 0.5)
    }

    fn error(&self, layers: &[Layer<Self>]) -> f64 {
        layers[0].probe.error / self.first_share()
    }

    fn layer_error(&self, layers: &[Layer<Self>], index: usize) -> f64 {
        layers[index].probe.error
    }

    fn expansion(&self) -> Option<u64> {
        (self.options & NON_SCALING == 0 && self.expansion > 0).then_some(self.expansion.into())
    }

    /// A full classic layer is at its rate or just over it, so the measure is its capacity, plus
    /// the false positives met in filling it and four standard deviations of the estimate.
    fn tolerates(&self, layers: &[Layer<Self>], index: usize, items: f64) -> bool {
        let Layer { capacity, probe, .. } = &layers[index];
        let deviation = (0.31 * probe.modulus() as f64).sqrt() / f64::from(probe.hashes);
        items <= *capacity as f64 * (1.0 + probe.error / 2.0) + 4.0 * deviation
    }
}

impl ClassicProbe {
    #[inline(always)]
    fn modulus(&self) -> u64 {
        if self.log2_bits == 0 { self.bits } else { 1 << self.log2_bits }
    }

    /// The byte and the mask of one of the item's bits.
    #[inline(always)]
    fn position(&self, (first, stride): Hash, step: u32) -> (usize, u8) {
        let position = first.wrapping_add(stride.wrapping_mul(step.into())) % self.modulus();
        ((position / 8) as usize, 1 << (position % 8))
    }
}

impl Probe for ClassicProbe {
    const MIN_PREFETCH_BYTES: usize = 2 << 20;

    #[inline(always)]
    fn hash(item: &[u8]) -> Hash {
        let first = hash64a(item, 0xc6a4_a793_5bd1_e995);
        (first, hash64a(item, first))
    }

    fn allocate(bytes: usize) -> Result<Buffer, OutOfMemory> {
        Buffer::contiguous(bytes)
    }

    fn validate(&self, bytes: u64) -> Result<(), DecodeError> {
        if bytes > MAX_LAYER_BYTES {
            return Err(DecodeError::Unsupported("a classic layer must stay under 4 GiB"));
        }
        require(self.error > 0.0 && self.error < 1.0, "error rate")?;
        require(self.bits_per_item.is_finite(), "bits per item")?;
        require((1..=MAX_HASHES).contains(&self.hashes), "hash count")?;
        require(self.log2_bits < 64 && (1..=bytes * 8).contains(&self.modulus()), "bit count")
    }

    #[inline(always)]
    fn steps(&self) -> u32 {
        self.hashes
    }

    #[inline(always)]
    fn prefetch(&self, bits: &Buffer, hash: Hash, step: u32) {
        memory::prefetch(&bits.run(0)[self.position(hash, step).0]);
    }

    #[inline(always)]
    fn test(&self, bits: &Buffer, hash: Hash, step: u32) -> bool {
        let (byte, mask) = self.position(hash, step);
        bits.run(0)[byte] & mask != 0
    }

    #[inline(always)]
    fn insert(&self, bits: &mut Buffer, hash: Hash) -> bool {
        // A needless store would unshare the page from a child that is saving it.
        let Some(first_clear) = (0..self.hashes).find(|&step| !self.test(bits, hash, step)) else {
            return false;
        };
        let bytes = bits.run_mut(0);
        for (byte, mask) in (first_clear..self.hashes).map(|step| self.position(hash, step)) {
            bytes[byte] |= mask;
        }
        true
    }

    fn hashes(&self) -> u32 {
        self.hashes
    }

    fn error(&self, _bytes: u64, items: f64) -> f64 {
        let hashes = f64::from(self.hashes);
        (-(-hashes * items / self.modulus() as f64).exp_m1()).powf(hashes)
    }

    fn items_from_ones(&self, _bytes: u64, ones: u64) -> f64 {
        let bits = self.modulus() as f64;
        -(-(ones as f64 / bits).min(1.0)).ln_1p() * bits / f64::from(self.hashes)
    }
}
