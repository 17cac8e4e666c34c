//! RedisBloom's RDB value and dump header, read and written byte for byte.

use super::super::core::Filter;
use super::super::core::classic::{Classic, ClassicOptions, ClassicProbe};
use super::super::core::layer::{LayerHeader, MAX_LAYERS};
use super::MAGIC;
use crate::codec::{self, DecodeError, Sink, Source, narrow, require};
use crate::filter::chunks::count_unlike;
use crate::filter::work::check_memory;
use crate::memory::{Buffer, Demand, MemoryRule};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct PackedChain {
    items: u64,
    layers: u32,
    flags: u32,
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

fn packed_chain(Classic { options, layers }: &Classic) -> PackedChain {
    PackedChain {
        items: layers.iter().map(|layer| layer.items).fold(0, u64::saturating_add),
        layers: layers.len() as u32,
        flags: options.flags,
        expansion: options.expansion,
    }
}

pub(super) fn encode_header(classic: &Classic) -> Vec<u8> {
    let mut out = Vec::new();
    let chain = packed_chain(classic);
    codec::pack(&PackedChain { items: count_unlike(MAGIC, chain.items), ..chain }, &mut out);
    for layer in classic.layers.iter() {
        let LayerHeader {
            bytes,
            capacity,
            items,
            error,
            probe: ClassicProbe { bits_per_item, hashes, bits, log2_bits },
        } = layer.header();
        codec::pack(&PackedLayer { bytes, bits, items, error, bits_per_item, hashes, capacity, log2_bits }, &mut out);
    }
    out
}

pub(super) fn decode_header(bytes: &[u8], rule: MemoryRule) -> Result<Filter, DecodeError> {
    let (PackedChain { layers: count, flags, expansion, .. }, mut rest) = codec::unpack(bytes)?;
    require(count as usize <= MAX_LAYERS, "layer count")?;
    let mut layers = Vec::new();
    for _ in 0..count {
        let (PackedLayer { bytes, bits, items, error, bits_per_item, hashes, capacity, log2_bits }, after) =
            codec::unpack(rest)?;
        layers.push(
            LayerHeader {
                bytes,
                capacity,
                items,
                error,
                probe: ClassicProbe { bits_per_item, hashes, bits, log2_bits },
            }
            .validated()?,
        );
        rest = after;
    }
    require(rest.is_empty(), "header length")?;
    Ok(Filter::Classic(Classic::allocate(ClassicOptions { flags, expansion }, &layers, rule)?.into()))
}

/// Writes an `MBbloom--` value.
pub fn save(filter: &Filter, sink: &mut dyn Sink) {
    let Filter::Classic(classic) = filter else { unreachable!("only classic filters are given RedisBloom's type") };
    let PackedChain { items, layers, flags, expansion } = packed_chain(classic);
    for field in [items, layers.into(), flags.into(), expansion.into()] {
        sink.unsigned(field);
    }
    for layer in classic.layers.iter() {
        sink.unsigned(layer.capacity);
        sink.double(layer.error);
        sink.unsigned(layer.probe.hashes.into());
        sink.double(layer.probe.bits_per_item);
        sink.unsigned(layer.probe.bits);
        sink.unsigned(layer.probe.log2_bits.into());
        sink.bytes(layer.bits.run(0));
        sink.unsigned(layer.items);
    }
}

/// Reads an `MBbloom--` value of version 2, 3 or 4. It checks just what a dump's header is checked
/// for, so that whatever was accepted there loads again.
pub fn load(source: &mut dyn Source, version: i32, rule: MemoryRule) -> Result<Filter, DecodeError> {
    let _items = source.unsigned()?;
    let count: usize = narrow(source, "layer count")?;
    require((1..=MAX_LAYERS).contains(&count), "layer count")?;
    let flags = narrow(source, "options")?;
    let options =
        ClassicOptions { flags, expansion: if version < 4 { 2 } else { narrow(source, "expansion")? } }.validated()?;

    let (mut layers, mut total) = (Vec::with_capacity(count), 0);
    for _ in 0..count {
        let (capacity, error) = (source.unsigned()?, source.double()?);
        let probe = ClassicProbe {
            hashes: narrow(source, "hash count")?,
            bits_per_item: source.double()?,
            bits: source.unsigned()?,
            log2_bits: narrow(source, "bit count")?,
        };
        // The server allocates the array as it reads it, as it does any string.
        let bits = source.bytes()?;
        total += bits.len() as u64;
        check_memory(Demand { total, extra: 0 }, rule)?;
        let header = LayerHeader { bytes: bits.len() as u64, capacity, items: source.unsigned()?, error, probe };
        layers.push(header.validated()?.with_bits(Buffer::Whole(bits)));
    }
    Ok(Filter::Classic(Box::new(Classic { options, layers: layers.into() })))
}
