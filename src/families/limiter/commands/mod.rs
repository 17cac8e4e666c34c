//! The `CL.*` commands.

mod charge;
mod leases;
mod limit;
mod refund;
mod reply;
mod store;
mod sync;

pub use reply::{ALLOWED, REFUSED};

pub const ALL: &[crate::host::Command] = &[
    charge::THROTTLE,
    charge::WINDOW,
    charge::QUOTA,
    charge::PEEK,
    charge::MULTI_THROTTLE,
    refund::REFUND,
    leases::ACQUIRE,
    leases::RELEASE,
    sync::SYNC,
];
