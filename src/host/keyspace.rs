//! Opening keys, and announcing what was written to them.

use super::arg::Arg;
use super::context::Context;
use super::error::{Error, Outcome};
use super::key::{Key, WriteKey};
use redis_module::raw;
use smallvec::SmallVec;
use std::collections::HashSet;
use std::ffi::{CStr, c_longlong};
use std::slice;

/// The right to open keys. Every way to open them borrows it mutably, because a change through one
/// handle can leave another on the same key dangling.
pub struct Keyspace<'a>(pub(super) Context<'a>);

impl Keyspace<'_> {
    #[inline(always)]
    pub fn read(&mut self, name: &Arg) -> Key<'_> {
        Key::for_reading(self.0, name)
    }

    #[inline(always)]
    pub fn write(&mut self, name: &Arg) -> WriteKey<'_> {
        WriteKey::open(self.0, name)
    }

    /// May leave out a name that is repeated.
    pub fn read_all(&mut self, names: &[Arg]) -> Vec<Key<'_>> {
        self.read_each(names, None)
    }

    /// Leaves the destination out of the sources, and may leave out a source that is repeated.
    pub fn write_from(&mut self, destination: &Arg, sources: &[Arg]) -> (WriteKey<'_>, Vec<Key<'_>>) {
        (WriteKey::open(self.0, destination), self.read_each(sources, Some(destination.bytes())))
    }

    /// Fails with a name that is given twice.
    #[inline]
    pub fn write_all<'n>(&mut self, names: &'n [Arg]) -> Result<SmallVec<[WriteKey<'_>; 4]>, &'n [u8]> {
        let mut sorted: SmallVec<[_; 8]> = names.iter().map(Arg::bytes).collect();
        sorted.sort_unstable();
        if let Some(twice) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(twice[0]);
        }
        Ok(names.iter().map(|name| WriteKey::open(self.0, name)).collect())
    }

    fn read_each(&self, names: &[Arg], except: Option<&[u8]>) -> Vec<Key<'_>> {
        // One large key, named a million times, would hold the server. A short list is not worth checking.
        let mut seen = (names.len() > 64).then(HashSet::new);
        let mut keys = Vec::with_capacity(names.len());
        for name in names {
            if except != Some(name.bytes()) && seen.as_mut().is_none_or(|seen| seen.insert(name.bytes())) {
                let key = Key::for_reading(self.0, name);
                // Lending a string can replace its object, so that must happen before it is opened again.
                key.string();
                keys.push(key);
            }
        }
        keys
    }

    /// Ends a real write: replicates it, aborts `WATCH`, invalidates caches and sends `event`. The
    /// keys are closed by now, since a listening module may change them.
    #[inline(always)]
    pub fn commit(&mut self, event: &CStr, names: &[Arg], replicate: impl FnOnce(Replicator)) {
        replicate(Replicator(self.0));
        for name in names {
            // SAFETY: the context and the name are live.
            unsafe {
                api!(RedisModule_SignalModifiedKey)(self.0.raw, name.0);
                api!(RedisModule_NotifyKeyspaceEvent)(
                    self.0.raw,
                    raw::REDISMODULE_NOTIFY_MODULE,
                    event.as_ptr(),
                    name.0,
                );
            }
        }
    }

    /// Runs the server's own `SETBIT`, which replicates as itself. Returns the bit's old value.
    pub fn set_bit(&mut self, name: &Arg, offset: u64, value: bool) -> Outcome<bool> {
        let value = if value { c"1" } else { c"0" };
        // SAFETY: the format matches the arguments, and the reply is freed after its last use.
        unsafe {
            let call = api!(RedisModule_Call);
            let reply =
                call(self.0.raw, c"SETBIT".as_ptr(), c"!slc".as_ptr(), name.0, offset as c_longlong, value.as_ptr());
            if reply.is_null() {
                return Err(Error::new("the server would not run SETBIT; check that it is not renamed"));
            }
            let outcome = if api!(RedisModule_CallReplyType)(reply) as isize == raw::REDISMODULE_REPLY_INTEGER {
                Ok(api!(RedisModule_CallReplyInteger)(reply) != 0)
            } else {
                let mut len = 0;
                let text = api!(RedisModule_CallReplyStringPtr)(reply, &mut len);
                let text = if text.is_null() { &[] } else { slice::from_raw_parts(text.cast::<u8>(), len) };
                Err(Error::new(format_args!(
                    "SETBIT refused offset {offset} (see proto-max-bulk-len): {}",
                    text.escape_ascii()
                )))
            };
            api!(RedisModule_FreeCallReply)(reply);
            outcome
        }
    }
}

/// Sends commands to the replicas and the AOF. The server wraps several in a transaction.
#[derive(Clone, Copy)]
pub struct Replicator<'a>(Context<'a>);

impl Replicator<'_> {
    /// The command as it came, at a fraction of the cost of any other.
    #[inline(always)]
    pub fn verbatim(self) {
        // SAFETY: the context is live.
        unsafe { api!(RedisModule_ReplicateVerbatim)(self.0.raw) };
    }

    /// `command record key...`
    #[inline]
    pub fn record(self, command: &CStr, record: &[u8], keys: &[Arg]) {
        let (context, command, bytes, len) = (self.0.raw, command.as_ptr(), record.as_ptr(), record.len());
        // SAFETY: each format matches its arguments.
        unsafe {
            let replicate = api!(RedisModule_Replicate);
            // For a vector the server reallocates its arguments, which costs as much as a decision.
            match keys {
                [a] => replicate(context, command, c"bs".as_ptr(), bytes, len, a.0),
                [a, b] => replicate(context, command, c"bss".as_ptr(), bytes, len, a.0, b.0),
                [a, b, c] => replicate(context, command, c"bsss".as_ptr(), bytes, len, a.0, b.0, c.0),
                _ => replicate(context, command, c"bv".as_ptr(), bytes, len, keys.as_ptr(), keys.len()),
            };
        }
    }

    /// `command arg...`
    pub fn command(self, command: &CStr, args: &[Arg]) {
        // SAFETY: the format matches the arguments.
        unsafe { api!(RedisModule_Replicate)(self.0.raw, command.as_ptr(), c"v".as_ptr(), args.as_ptr(), args.len()) };
    }

    /// `command arg... last`
    pub fn command_ending(self, command: &CStr, args: &[Arg], last: &[u8]) {
        let (bytes, len) = (last.as_ptr(), last.len());
        // SAFETY: the format matches the arguments.
        unsafe {
            api!(RedisModule_Replicate)(
                self.0.raw,
                command.as_ptr(),
                c"vb".as_ptr(),
                args.as_ptr(),
                args.len(),
                bytes,
                len,
            )
        };
    }

    pub fn expiry(self, name: &Arg, unix_ms: Option<u64>) {
        if let Some(unix_ms) = unix_ms {
            self.command_ending(c"PEXPIREAT", name.alone(), unix_ms.to_string().as_bytes());
        }
    }
}
