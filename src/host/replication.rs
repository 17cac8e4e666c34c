//! What a write sends to the replicas and the AOF.
//!
//! It is one command wherever it can be. The server wraps several in a transaction, and as it
//! replays an AOF it drops every transaction that the default user may not run.

use super::arg::{Arg, OwnedArg};
use super::context::Context;
use super::key::Key;
use super::server;
use crate::codec::Encoded;
use redis_module::raw::{self, RedisModuleString};
use std::ffi::CStr;

/// What a write did, in the form that makes a copy do the same.
#[must_use]
pub enum Effect<'a> {
    /// Nothing changed.
    Unchanged,
    /// The call as it came, at a fraction of the cost of any other command.
    Verbatim,
    /// `command record key... item...`, with the keys that were opened for writing.
    Record(&'static CStr, Encoded, &'a [Arg]),
    Command(Words<'a>),
    /// The command once for each element of its list, for a peer that takes one at a time. Where that
    /// transaction might not replay, it is the call as it came.
    ForEach(Words<'a>),
    /// The key's whole value and its time to live.
    WholeValue,
}

impl Effect<'_> {
    pub fn verbatim_if(changed: bool) -> Self {
        if changed { Self::Verbatim } else { Self::Unchanged }
    }
}

/// A command that is built word by word.
pub struct Words<'a> {
    name: &'static CStr,
    strings: Vec<*mut RedisModuleString>,
    /// Keeps alive those of the strings that are not borrowed.
    owned: Vec<OwnedArg>,
    /// Where the list at the end starts, and the words in each of its elements.
    list: Option<(usize, usize)>,
    borrowed: std::marker::PhantomData<&'a Arg>,
}

impl<'a> Words<'a> {
    pub fn new(name: &'static CStr) -> Self {
        Self { name, strings: Vec::with_capacity(12), owned: Vec::new(), list: None, borrowed: Default::default() }
    }

    pub fn arg(mut self, arg: &'a Arg) -> Self {
        self.strings.push(arg.0);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = &'a Arg>) -> Self {
        self.strings.extend(args.into_iter().map(|arg| arg.0));
        self
    }

    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let string = OwnedArg::new(bytes.as_ref());
        self.strings.push(string.0.0);
        self.owned.push(string);
        self
    }

    pub fn number(self, number: impl ToString) -> Self {
        self.bytes(number.to_string())
    }

    /// Says that the words from here on are a list, with `each` to an element, that may be sent in parts.
    pub fn then_list(self, each: usize) -> Self {
        Self { list: Some((self.strings.len(), each)), ..self }
    }

    /// Returns false if the command was renamed away.
    pub(super) fn replicate(&self, context: Context) -> bool {
        /// Redis 6.2 takes about a million words to a command, and replays transactions whoever the default user is.
        const MOST_ELEMENTS: usize = 250_000;
        self.replicate_in_parts(context, server::is_before_redis_7().then_some(MOST_ELEMENTS))
    }

    /// Asked with one element, which stands for them all.
    fn may_the_default_user_run(&self) -> bool {
        // SAFETY: the pointers were written at initialisation.
        let calls =
            unsafe { (raw::RedisModule_GetModuleUserFromUserName, raw::RedisModule_ACLCheckCommandPermissions) };
        let (Some(find_user), Some(check)) = calls else { return true };
        let (user_name, command) = (OwnedArg::new(b"default"), OwnedArg::new(self.name.to_bytes()));
        let words = self.list.map_or(self.strings.len(), |(start, each)| start + each);
        let mut argv = [&[command.0.0], &self.strings[..words]].concat();
        // SAFETY: the strings are live, the default user always exists, and its handle is freed once.
        unsafe {
            let user = find_user(user_name.0.0);
            let is_allowed = check(user, argv.as_mut_ptr(), argv.len() as i32) == 0;
            api!(RedisModule_FreeModuleUser)(user);
            is_allowed
        }
    }

    fn replicate_in_parts(&self, context: Context, most_elements: Option<usize>) -> bool {
        let send = |strings: &[*mut RedisModuleString]| {
            // SAFETY: the context and the strings are live, and the format matches the arguments.
            unsafe {
                api!(RedisModule_Replicate)(
                    context.raw(),
                    self.name.as_ptr(),
                    c"v".as_ptr(),
                    strings.as_ptr(),
                    strings.len(),
                ) == 0
            }
        };
        match self.list.zip(most_elements) {
            Some(((start, each), most)) if self.strings.len() > most * each + start => {
                let (head, list) = self.strings.split_at(start);
                list.chunks(most * each).all(|part| send(&[head, part].concat()))
            }
            _ => send(&self.strings),
        }
    }
}

/// The keys `names` are closed.
#[inline]
pub fn replicate<'a>(context: Context<'a>, effect: Effect, names: &'a [Arg]) {
    match effect {
        Effect::Unchanged => {}
        Effect::ForEach(words) if words.may_the_default_user_run() => _ = words.replicate_in_parts(context, Some(1)),
        // SAFETY: the context is live.
        Effect::Verbatim | Effect::ForEach(_) => _ = unsafe { api!(RedisModule_ReplicateVerbatim)(context.raw()) },
        Effect::Record(command, record, items) => replicate_record(context, command, &record, names, items),
        Effect::Command(words) => _ = words.replicate(context),
        Effect::WholeValue => replicate_whole(context, names),
    }
}

#[inline(always)]
fn replicate_record(context: Context, command: &CStr, record: &[u8], keys: &[Arg], items: &[Arg]) {
    let (context, command, bytes, len) = (context.raw(), command.as_ptr(), record.as_ptr(), record.len());
    // SAFETY: each format matches its arguments.
    unsafe {
        let replicate = api!(RedisModule_Replicate);
        // For a vector the server reallocates its arguments, which costs as much as a limiter's decision.
        match (keys, items) {
            ([a], []) => replicate(context, command, c"bs".as_ptr(), bytes, len, a.0),
            ([a, b], []) | ([a], [b]) => replicate(context, command, c"bss".as_ptr(), bytes, len, a.0, b.0),
            ([a, b, c], []) => replicate(context, command, c"bsss".as_ptr(), bytes, len, a.0, b.0, c.0),
            _ => replicate(
                context,
                command,
                c"bvv".as_ptr(),
                bytes,
                len,
                keys.as_ptr(),
                keys.len(),
                items.as_ptr(),
                items.len(),
            ),
        };
    }
}

#[cold]
fn replicate_whole<'a>(context: Context<'a>, names: &'a [Arg]) {
    for (command, args) in names.iter().filter_map(|name| Key::for_reading(context, name).rebuilding()) {
        args.into_iter().fold(Words::new(command), Words::bytes).replicate(context);
    }
}
