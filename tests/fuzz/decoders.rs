//! The first byte picks a decoder, and the rest is its input.
#![no_main]

#[path = "../algorithms/decode.rs"]
mod decode;

use decode::Decoder;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some((&selector, bytes)) = input.split_first() {
        Decoder::ALL[usize::from(selector) % Decoder::ALL.len()].run(bytes);
    }
});
