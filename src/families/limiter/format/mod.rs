//! What limiters store and replicate. Every struct here is frozen: a change is a new version.
//!
//! ```text
//! sluice-cl   one string: the record `StoredGcra`
//! sluice-qt   one string: the record `StoredQuota`
//! sluice-fw   one string: the record `StoredFixed`
//! sluice-lk   one string: a record of the lock's end in nanoseconds
//! sluice-sw   a count, then that many strings: each a record `StoredEntries`
//! sluice-ls   a count, then for each lease its end in nanoseconds and its holder;
//!             or, if it is locked or a lease has several places: `EXTENDED_LEASES`, a lock as in sluice-lk,
//!             a count, then for each lease its end, its holder and its places
//! CL.SYNC     the record `[StoredChange]`, with one for each key
//! ```

mod record;
mod state;
mod v1;
mod value;

pub use record::{decode_changes, encode_changes};
pub use value::{
    load_fixed, load_gcra, load_leases, load_lock, load_quota, load_window, save_fixed, save_gcra, save_leases,
    save_lock, save_quota, save_window,
};

pub const VERSION: u8 = 2;
/// Only for what version 2 cannot hold. All else keeps [`VERSION`], so that an earlier release can read it.
pub const VERSION_3: u8 = 3;
