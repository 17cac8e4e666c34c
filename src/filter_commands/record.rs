//! An add as it is replicated where the call itself would not do. Its form is frozen.
//!
//! ```text
//! SYNC record key item...        or, with a framing, the bulk data as one argument
//! ```

use crate::time::Millis;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct AddRecord {
    /// The dump header of the empty filter, if the call created it.
    pub header: Option<Vec<u8>>,
    /// What the family did before the add.
    pub step: Option<Vec<u8>>,
    /// When the key now expires, if the call set that.
    pub expiry: Option<Millis>,
    pub counts_repeats: bool,
    pub framing: StoredFraming,
}

#[derive(Default, Serialize, Deserialize)]
pub enum StoredFraming {
    #[default]
    Arguments,
    Lines,
    Width(u64),
}
