//! The reply of `STATS`.

use super::creation::Layout;
use super::family::{FilterFamily, StoredFilter};
use super::key::FilterRef;
use super::window::MaybeWindowed;
use crate::base::memory::Footprint;
use crate::base::time::Millis;
use crate::host::Context;
use crate::in_either_layout;
use crate::structures::filter::{ByLayout, Membership};

pub struct Stats {
    /// `None` where the layout promises no rate.
    pub requested_error: Option<f64>,
    pub estimated_error: f64,
    /// What it was created for, or has grown to.
    pub capacity: u64,
    pub reserved_capacity: u64,
    pub items: u64,
    pub layers: u64,
    pub window_seconds: Option<u64>,
}

pub fn bytes_of<F: FilterFamily>(filter: FilterRef<F>) -> u64 {
    let bytes = match filter {
        ByLayout::Blocked(filter) => size_of::<StoredFilter<F>>() + filter.heap_bytes(),
        ByLayout::Classic(filter) => size_of_val(filter) + filter.heap_bytes(),
    };
    bytes as u64
}

pub fn reply<F: FilterFamily>(context: Context, filter: FilterRef<F>, stats: Stats) {
    context.reply_map(11);
    context.reply_field(c"layout").reply_word(Layout::of(&filter).name());
    context.reply_field(c"requested_error_rate").reply_optional_double(stats.requested_error);
    context.reply_field(c"estimated_error_rate").reply_double(stats.estimated_error);
    context.reply_field(c"capacity").reply_count(stats.capacity);
    context.reply_field(c"items").reply_count(stats.items);
    context.reply_field(c"layers").reply_count(stats.layers);
    context.reply_field(c"bytes").reply_count(bytes_of::<F>(filter));
    context.reply_field(c"window").reply_optional_count(stats.window_seconds);
    context.reply_field(c"reserved_capacity").reply_count(stats.reserved_capacity);
    let is_past_capacity = in_either_layout!(filter, filter => filter.is_past_capacity());
    context.reply_field(c"past_capacity").reply_count(is_past_capacity.into());
    let renewal = if let ByLayout::Blocked(filter) = filter { filter.renewal(None) } else { None };
    context.reply_field(c"ex").reply_optional_count(renewal.map(Millis::ceil_seconds));
}
