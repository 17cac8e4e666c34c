//! RedisBloom's RDB value and dump header, read and written byte for byte.

use super::chain::{Chain, ChainHeader, check_memory};
use super::classic::{Classic, ClassicProbe};
use super::filter::Filter;
use super::layout::{LayerHeader, Layout, MAX_LAYERS};
use super::stored::Stored;
use crate::codec::{self, DecodeError, Sink, Source, require};
use crate::memory::{Buffer, Demand, MemoryRule};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct PackedChain {
    items: u64,
    layers: u32,
    options: u32,
    expansion: u32,
}

#[derive(Serialize, Deserialize)]
struct PackedLayer {
    bytes: u64,
    bits: u64,
    items: u64,
    error: f64,
    bits_per_item: f64,
    hashes: u32,
    capacity: u64,
    log2_bits: u8,
}

impl From<&LayerHeader<Classic>> for PackedLayer {
    fn from(&LayerHeader { bytes, capacity, items, probe, stamp: () }: &LayerHeader<Classic>) -> Self {
        let ClassicProbe { error, bits_per_item, hashes, bits, log2_bits } = probe;
        Self { bytes, bits, items, error, bits_per_item, hashes, capacity, log2_bits }
    }
}

impl From<PackedLayer> for LayerHeader<Classic> {
    fn from(
        PackedLayer { bytes, bits, items, error, bits_per_item, hashes, capacity, log2_bits }: PackedLayer,
    ) -> Self {
        let probe = ClassicProbe { error, bits_per_item, hashes, bits, log2_bits };
        Self { bytes, capacity, items, probe, stamp: () }
    }
}

fn packed_chain(ChainHeader { layout, layers }: &ChainHeader<Classic>) -> PackedChain {
    PackedChain {
        items: layers.iter().map(|layer| layer.items).fold(0, u64::saturating_add),
        layers: layers.len() as u32,
        options: layout.options,
        expansion: layout.expansion,
    }
}

pub(super) fn encode_header(header: &ChainHeader<Classic>) -> Vec<u8> {
    let mut out = Vec::new();
    codec::pack(&packed_chain(header), &mut out);
    header.layers.iter().for_each(|layer| codec::pack(&PackedLayer::from(layer), &mut out));
    out
}

pub(super) fn decode_header(bytes: &[u8]) -> Result<ChainHeader<Classic>, DecodeError> {
    let (PackedChain { layers: count, options, expansion, .. }, mut rest) = codec::unpack(bytes)?;
    require(count as usize <= MAX_LAYERS, "layer count")?;
    let mut layers = Vec::new();
    for _ in 0..count {
        let (layer, after) = codec::unpack::<PackedLayer>(rest)?;
        layers.push(layer.into());
        rest = after;
    }
    require(rest.is_empty(), "header length")?;
    Ok(ChainHeader { layout: Classic { options, expansion }, layers })
}

/// Writes a classic filter as an `MBbloom--` value.
pub fn save(value: &Stored, sink: &mut dyn Sink) {
    let Stored::Ready(Filter::Classic(chain)) = value else {
        unreachable!("only classic filters are given RedisBloom's type");
    };
    let PackedChain { items, layers, options, expansion } = packed_chain(&chain.header());
    [items, layers.into(), options.into(), expansion.into()].into_iter().for_each(|field| sink.unsigned(field));
    for layer in chain.layers.iter() {
        sink.unsigned(layer.capacity);
        sink.double(layer.probe.error);
        sink.unsigned(layer.probe.hashes.into());
        sink.double(layer.probe.bits_per_item);
        sink.unsigned(layer.probe.bits);
        sink.unsigned(layer.probe.log2_bits.into());
        sink.bytes(layer.bits.run(0));
        sink.unsigned(layer.items);
    }
}

/// Reads an `MBbloom--` value of version 2, 3 or 4.
pub fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Filter, DecodeError> {
    let _items = source.unsigned()?;
    let count: usize = narrow(source, "layer count")?;
    require((1..=MAX_LAYERS).contains(&count), "layer count")?;
    let options = narrow(source, "options")?;
    let expansion = if version < 4 { 2 } else { narrow(source, "expansion")? };
    let layout = Classic { options, expansion };
    layout.validate()?;

    let mut layers = Vec::with_capacity(count);
    let mut total = 0u64;
    for _ in 0..count {
        let capacity = source.unsigned()?;
        let probe = ClassicProbe {
            error: source.double()?,
            hashes: narrow(source, "hash count")?,
            bits_per_item: source.double()?,
            bits: source.unsigned()?,
            log2_bits: narrow(source, "bit count")?,
        };
        let bits = source.bytes()?;
        total += bits.len() as u64;
        check_memory(Demand { total, extra: 0 }, rule)?;
        let header = LayerHeader { bytes: bits.len() as u64, capacity, items: source.unsigned()?, probe, stamp: () };
        header.validate()?;
        layers.push(header.with_bits(Buffer::Whole(bits)));
    }
    Ok(Filter::Classic(Chain { layout, layers: layers.into() }.into()))
}

fn narrow<T: TryFrom<u64>>(source: &mut dyn Source, field: &'static str) -> Result<T, DecodeError> {
    source.unsigned()?.try_into().map_err(|_| DecodeError::Field(field))
}
