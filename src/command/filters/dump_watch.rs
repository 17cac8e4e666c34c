//! Noticing that a filter is no longer the one whose dump a client is in the middle of.
//!
//! An item can lie in different chunks of two filters, or of one filter at two moments, and a dump of some of each
//! would lack it. An iterator has no room to say what it came from. So the server remembers that for the iterators that
//! it gave last, until they come back. One that it does not know may be another server's, and passes.

use crate::host::{Arg, Context};
use crate::structures::filter::chunks::{Chunked, DumpError};
use std::collections::VecDeque;
use std::ffi::CStr;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Dumps that were given up are forgotten after this many others have begun.
const MOST_DUMPS: usize = 256;

/// The oldest first.
static GIVEN: Mutex<VecDeque<Given>> = Mutex::new(VecDeque::new());

struct Given {
    iterator: u64,
    watch: DumpWatch,
}

/// One call of a dump.
#[derive(Clone, Copy)]
pub struct DumpWatch {
    /// A hash of the family, the database and the key's name.
    key: u64,
    client: u64,
    contents: Contents,
}

#[derive(Clone, Copy, PartialEq)]
struct Contents {
    /// A filter that replaces another was built beside it, and so has another address.
    address: usize,
    moves: u32,
}

fn given() -> MutexGuard<'static, VecDeque<Given>> {
    GIVEN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl DumpWatch {
    pub fn new(context: Context, family: &CStr, name: &Arg, filter: &impl Chunked) -> Self {
        let seed = xxh3_64(family.to_bytes()) ^ u64::from(context.database());
        let contents = Contents { address: ptr::from_ref(filter).addr(), moves: filter.moves() };
        Self { key: xxh3_64_with_seed(name.bytes(), seed), client: context.client_id(), contents }
    }

    /// Fails if `iterator` was given for other contents.
    pub fn take_back(self, iterator: u64) -> Result<(), DumpError> {
        let mut given = given();
        let is_for_it = |given: &Given| given.iterator == iterator && given.watch.key == self.key;
        // Several dumps can be at one iterator, and a client with a pool can change its connection.
        let own = given.iter().rposition(|given| is_for_it(given) && given.watch.client == self.client);
        let found = own.or_else(|| given.iter().rposition(is_for_it));
        match found.and_then(|index| given.remove(index)) {
            Some(earlier) if earlier.watch.contents != self.contents => Err(DumpError::Moved),
            _ => Ok(()),
        }
    }

    pub fn give(self, iterator: u64) {
        let mut given = given();
        if given.len() == MOST_DUMPS {
            given.pop_front();
        }
        given.push_back(Given { iterator, watch: self });
    }
}
