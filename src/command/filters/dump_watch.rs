//! Noticing that a key no longer holds what a client has begun to dump.
//!
//! An item can lie in different chunks of two filters, or of one filter at two moments, and a dump of some of each
//! would lack it. An iterator has no room to say what it came from, so the server remembers what each dump began on.
//! A dump that it does not know may have begun on another server, and passes.

use crate::host::{Arg, Context};
use crate::structures::filter::chunks::{DumpError, HEADER_ITERATOR};
use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// With more at once, the oldest is no longer watched.
const MOST_DUMPS: usize = 256;
/// A dump that has taken no chunk for this long has been given up, if another of its key begins.
const PATIENCE: Duration = Duration::from_secs(60);

/// The oldest first.
static DUMPS: Mutex<VecDeque<Dump>> = Mutex::new(VecDeque::new());

struct Dump {
    key: u64,
    /// The one that began it.
    client: u64,
    /// `None` once that value has been freed.
    state: Option<FilterState>,
    last_chunk_at: Instant,
}

/// What a key holds at one moment.
#[derive(Clone, Copy, PartialEq)]
pub struct FilterState {
    /// That of its value.
    pub address: usize,
    /// As `Chunked::moves`.
    pub moves: u32,
}

/// One call of a dump.
pub struct DumpCall {
    /// A hash of the family, the database and the key's name.
    key: u64,
    client: u64,
}

fn dumps() -> MutexGuard<'static, VecDeque<Dump>> {
    DUMPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As `DataType::note_new_address`.
pub fn follow_value(from: usize, to: Option<usize>) {
    for dump in dumps().iter_mut() {
        if let Some(state) = dump.state.filter(|state| state.address == from) {
            dump.state = to.map(|address| FilterState { address, ..state });
        }
    }
}

impl DumpCall {
    pub fn new(context: Context, family: &CStr, name: &Arg) -> Self {
        let seed = xxh3_64(family.to_bytes()) ^ u64::from(context.database());
        Self { key: xxh3_64_with_seed(name.bytes(), seed), client: context.client_id() }
    }

    /// Whether the dump may take the chunk after that of `iterator` from `state`.
    pub fn check(&self, iterator: u64, state: FilterState) -> Result<(), DumpError> {
        match iterator {
            // A header has no items, so a dump begins with the chunk after it.
            0 => {}
            HEADER_ITERATOR => self.begin(state),
            _ => {
                let mut dumps = dumps();
                let Some(index) = self.index_in(&dumps) else { return Ok(()) };
                if dumps[index].state != Some(state) {
                    return Err(DumpError::Moved);
                }
                dumps[index].last_chunk_at = Instant::now();
            }
        }
        Ok(())
    }

    fn begin(&self, state: FilterState) {
        let Self { key, client } = *self;
        let now = Instant::now();
        let is_given_up = |dump: &Dump| dump.client == client || now - dump.last_chunk_at > PATIENCE;
        let mut dumps = dumps();
        dumps.retain(|dump| dump.key != key || !is_given_up(dump));
        if dumps.len() == MOST_DUMPS {
            dumps.pop_front();
        }
        dumps.push_back(Dump { key, client, state: Some(state), last_chunk_at: now });
    }

    pub fn end(&self) {
        let mut dumps = dumps();
        if let Some(index) = self.index_in(&dumps) {
            dumps.remove(index);
        }
    }

    /// The client's own dump of the key, or else the latest, since a client with a pool can change its connection.
    fn index_in(&self, dumps: &VecDeque<Dump>) -> Option<usize> {
        let own = dumps.iter().position(|dump| dump.key == self.key && dump.client == self.client);
        own.or_else(|| dumps.iter().rposition(|dump| dump.key == self.key))
    }
}
