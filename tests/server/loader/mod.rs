//! `sluice-load` and `sluice-check`, as a user runs them.

mod acl;
mod cache_guard;
mod failover;
mod faults;
mod files;
mod guide;
mod modes;
mod program;
mod proxy;
mod tls;
