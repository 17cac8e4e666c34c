//! The reply of `STATS`.

use super::creation::Layout;
use crate::filter::Stored;
use crate::filter::chunks::Chunked;
use crate::host::Context;

pub struct Stats {
    /// `None` where the layout promises no rate.
    pub requested_error: Option<f64>,
    pub estimated_error: f64,
    pub capacity: u64,
    pub items: u64,
    pub layers: u64,
    pub window_seconds: Option<u64>,
}

pub fn bytes_of<F: Chunked>(filter: &F) -> u64 {
    (size_of::<Stored<F>>() + filter.heap_bytes()) as u64
}

pub fn reply_optional(context: Context, value: Option<u64>) {
    match value {
        Some(value) => context.reply_count(value),
        None => context.reply_null(),
    }
}

pub fn reply(context: Context, filter: &impl Chunked, stats: Stats) {
    context.reply_map(8);
    context.reply_field(c"layout").reply_word(Layout::classic_if(filter.is_classic()).name());
    context.reply_field(c"requested_error_rate");
    match stats.requested_error {
        Some(rate) => context.reply_double(rate),
        None => context.reply_null(),
    }
    context.reply_field(c"estimated_error_rate").reply_double(stats.estimated_error);
    context.reply_field(c"capacity").reply_count(stats.capacity);
    context.reply_field(c"items").reply_count(stats.items);
    context.reply_field(c"layers").reply_count(stats.layers);
    context.reply_field(c"bytes").reply_count(bytes_of(filter));
    reply_optional(context.reply_field(c"window"), stats.window_seconds);
}
