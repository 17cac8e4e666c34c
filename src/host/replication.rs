//! What a write sends to the replicas and the AOF.
//!
//! It is one command wherever it can be. The server wraps several in a transaction, and as it
//! replays an AOF it drops every transaction that the default user may not run.

use super::arg::{Arg, OwnedArg};
use super::bitmap::WrittenBit;
use super::context::Context;
use super::key::Key;
use super::server;
use crate::base::codec::Encoded;
use redis_module::raw::RedisModuleString;
use std::ffi::CStr;

/// What a write did, in the form that makes a copy do the same. Every write passes one up through several returns, so
/// its large forms are kept elsewhere.
#[must_use]
pub enum Effect<'a> {
    /// Nothing changed.
    Unchanged,
    /// The call as it came, at a fraction of the cost of any other command.
    Verbatim,
    /// From [`Self::record`].
    Record(&'a Record<'a>),
    /// Another command in place of the call, such as one that RedisBloom understands.
    Command(ReplicatedCommand<'a>),
    /// The command once for each element of its list, for a peer that takes one at a time. Where that
    /// transaction might not replay, it is the call as it came.
    ForEach(ReplicatedCommand<'a>),
    /// These bits of a bitmap.
    Bits(&'a [WrittenBit]),
    /// The key's whole value and its time to live.
    WholeValue,
}

/// It is sent as `command bytes key... item...`, with the keys that were opened for writing.
pub struct Record<'a> {
    command: &'static CStr,
    bytes: Encoded,
    items: &'a [Arg],
}

impl<'a> Effect<'a> {
    /// A family's `SYNC` command, its encoded record, and any items. A call can have only one.
    #[inline(always)]
    pub fn record(context: Context<'a>, command: &'static CStr, bytes: Encoded, items: &'a [Arg]) -> Self {
        let kept = &context.state.record;
        assert!(kept.set(Record { command, bytes, items }).is_ok(), "the call has a record already");
        Self::Record(kept.get().expect("it was just set"))
    }

    pub fn verbatim_if(changed: bool) -> Self {
        if changed { Self::Verbatim } else { Self::Unchanged }
    }
}

/// A command that is built word by word.
pub struct ReplicatedCommand<'a>(Box<CommandWords<'a>>);

struct CommandWords<'a> {
    name: &'static CStr,
    strings: Vec<*mut RedisModuleString>,
    /// Keeps alive those of the strings that are not borrowed.
    owned: Vec<OwnedArg>,
    list: Option<TrailingList>,
    borrowed: std::marker::PhantomData<&'a Arg>,
}

/// The list that ends a command, such as its items.
#[derive(Clone, Copy)]
struct TrailingList {
    /// The index of its first word.
    start: usize,
    words_each: usize,
}

impl<'a> ReplicatedCommand<'a> {
    pub fn new(name: &'static CStr) -> Self {
        let strings = Vec::with_capacity(12);
        Self(Box::new(CommandWords { name, strings, owned: Vec::new(), list: None, borrowed: Default::default() }))
    }

    pub fn arg(mut self, arg: &'a Arg) -> Self {
        self.0.strings.push(arg.raw());
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = &'a Arg>) -> Self {
        self.0.strings.extend(args.into_iter().map(|arg| arg.raw()));
        self
    }

    /// Each of `args`, with `word` after it.
    pub fn each_followed_by(mut self, args: impl IntoIterator<Item = &'a Arg>, word: &[u8]) -> Self {
        let string = OwnedArg::new(word);
        let pairs: Vec<_> = args.into_iter().map(|arg| [arg.raw(), string.raw()]).collect();
        self.0.strings.extend_from_slice(pairs.as_flattened());
        self.0.owned.push(string);
        self
    }

    pub fn bytes(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let string = OwnedArg::new(bytes.as_ref());
        self.0.strings.push(string.raw());
        self.0.owned.push(string);
        self
    }

    pub fn number(self, number: impl ToString) -> Self {
        self.bytes(number.to_string())
    }

    /// Says that the words from here on are a list, with `words_each` to an element, that may be sent in parts.
    pub fn then_list(mut self, words_each: usize) -> Self {
        self.0.list = Some(TrailingList { start: self.0.strings.len(), words_each });
        self
    }

    /// Returns false if the command was renamed away.
    fn replicate(&self, context: Context) -> bool {
        /// Redis 6.2 takes about a million words to a command, and replays transactions whoever the default user is.
        const MOST_ELEMENTS: usize = 250_000;
        self.replicate_in_parts(context, server::is_before_redis_7().then_some(MOST_ELEMENTS))
    }

    /// Whether the default user may run the command. One element of its list stands for them all.
    fn may_the_default_user_run(&self) -> bool {
        if !has_api!(RedisModule_ACLCheckCommandPermissions) {
            return true;
        }
        let user_name = OwnedArg::new(b"default");
        let command = OwnedArg::new(self.0.name.to_bytes());
        let words = self.0.list.map_or(self.0.strings.len(), |list| list.start + list.words_each);
        let mut argv = [&[command.raw()], &self.0.strings[..words]].concat();
        // SAFETY: the strings are live, the default user always exists, and its handle is freed once.
        unsafe {
            let user = api!(RedisModule_GetModuleUserFromUserName)(user_name.raw());
            let is_allowed =
                api!(RedisModule_ACLCheckCommandPermissions)(user, argv.as_mut_ptr(), argv.len() as i32) == 0;
            api!(RedisModule_FreeModuleUser)(user);
            is_allowed
        }
    }

    /// Sends the command once for each `most_elements` of its list. Returns false if it was renamed away.
    fn replicate_in_parts(&self, context: Context, most_elements: Option<usize>) -> bool {
        let send = |strings: &[*mut RedisModuleString]| {
            // SAFETY: the context and the strings are live, and the format matches the arguments.
            unsafe {
                api!(RedisModule_Replicate)(
                    context.raw(),
                    self.0.name.as_ptr(),
                    c"v".as_ptr(),
                    strings.as_ptr(),
                    strings.len(),
                ) == 0
            }
        };
        match self.0.list.zip(most_elements) {
            Some((TrailingList { start, words_each }, most)) if self.0.strings.len() > start + most * words_each => {
                let (head, list) = self.0.strings.split_at(start);
                list.chunks(most * words_each).all(|part| send(&[head, part].concat()))
            }
            _ => send(&self.0.strings),
        }
    }
}

/// Sends `effect` to the replicas and the AOF. `names` are the keys that were written, which must be closed by now.
#[inline]
pub fn replicate<'a>(context: Context<'a>, effect: Effect, names: &'a [Arg]) {
    match effect {
        Effect::Unchanged => {}
        Effect::ForEach(command) if command.may_the_default_user_run() => {
            _ = command.replicate_in_parts(context, Some(1))
        }
        // SAFETY: the context is live.
        Effect::Verbatim | Effect::ForEach(_) => _ = unsafe { api!(RedisModule_ReplicateVerbatim)(context.raw()) },
        Effect::Record(record) => replicate_record(context, record.command, &record.bytes, names, record.items),
        Effect::Command(command) => _ = command.replicate(context),
        Effect::Bits(bits) => replicate_bits(context, &names[0], bits),
        Effect::WholeValue => replicate_whole(context, names),
    }
}

#[inline(always)]
fn replicate_record(context: Context, command: &CStr, record: &[u8], keys: &[Arg], items: &[Arg]) {
    let context = context.raw();
    let command = command.as_ptr();
    let bytes = record.as_ptr();
    let len = record.len();
    // SAFETY: the context and the strings are live, and each format matches its arguments: `b` takes bytes and their
    // length, `s` a string, and `v` an array of strings and its length. An `Arg` has the layout of a string's pointer.
    unsafe {
        let replicate = api!(RedisModule_Replicate);
        // The common cases avoid `v`, for which the server reallocates. That costs as much as a limiter's decision.
        match (keys, items) {
            ([a], []) => replicate(context, command, c"bs".as_ptr(), bytes, len, a.raw()),
            ([a, b], []) | ([a], [b]) => replicate(context, command, c"bss".as_ptr(), bytes, len, a.raw(), b.raw()),
            ([a, b, c], []) => replicate(context, command, c"bsss".as_ptr(), bytes, len, a.raw(), b.raw(), c.raw()),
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

fn replicate_bits(context: Context, name: &Arg, bits: &[WrittenBit]) {
    let [set, one_bit, zero, one] = ["SET", "u1", "0", "1"].map(|word| OwnedArg::new(word.as_bytes()));
    let value_of = |bit: &WrittenBit| if bit.value { &*one } else { &*zero };
    let fields = bits.iter().flat_map(|bit| [&*set, &*one_bit, &*bit.offset, value_of(bit)]);
    let bitfield = ReplicatedCommand::new(c"BITFIELD").arg(name).then_list(4).args(fields);
    if !bitfield.replicate(context) {
        // BITFIELD was renamed away. The server wraps these in a transaction.
        for bit in bits {
            ReplicatedCommand::new(c"SETBIT").arg(name).arg(&bit.offset).arg(value_of(bit)).replicate(context);
        }
    }
}

#[cold]
fn replicate_whole<'a>(context: Context<'a>, names: &'a [Arg]) {
    for (command, args) in names.iter().filter_map(|name| Key::for_reading(context, name).rebuilding()) {
        args.into_iter().fold(ReplicatedCommand::new(command), ReplicatedCommand::bytes).replicate(context);
    }
}
