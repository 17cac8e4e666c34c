//! One row of the benchmark, and the commands that it sends.

use crate::rig::{Rig, for_peer, recipe_name};
use crate::support::{Server, Zipf};
use redis::Cmd;
use std::sync::LazyLock;

pub const ITEM_BYTES: usize = 16;
/// In twelve slices of a day, so that none ages during a run.
pub const WINDOW_SECONDS: u64 = 12 * DAY_SECONDS;
/// Those of a full window.
pub const SLICES: u64 = 13;
const DAY_SECONDS: u64 = 86_400;

/// The record by which a primary adds plain items to the slice `days` from now. It fills a window with no waiting.
fn slice_record(days: u64) -> Vec<u8> {
    let number = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / DAY_SECONDS + days;
    [&[1, 0, 1, 253][..], &number.to_le_bytes(), &[0, 0, 0]].concat()
}

/// `user:` and a number, padded to `len` bytes.
pub fn push_item(out: &mut Vec<u8>, mut number: u64, len: usize) {
    out.extend(b"user:");
    let start = out.len();
    out.resize(start + len - 5, b'0');
    for digit in out[start..].iter_mut().rev().take(20) {
        *digit += (number % 10) as u8;
        number /= 10;
    }
}

/// Spreads consecutive numbers over `0..range`.
fn scatter(number: u64, range: u64) -> u64 {
    fastrand::Rng::with_seed(number).u64(..range)
}

#[derive(Clone, Copy)]
pub enum Items {
    New,
    /// Any of the first this many.
    Present(u64),
    /// As the pages of a site: a million, by Zipf's law.
    Popular,
}

impl Items {
    fn number(self, index: u64) -> u64 {
        static PAGES: LazyLock<Zipf> = LazyLock::new(|| Zipf::new(1_000_000, 1.0, 0));
        match self {
            Self::New => index,
            Self::Present(among) => scatter(index, among),
            Self::Popular => PAGES.rank_at(fastrand::Rng::with_seed(index).f64()) as u64,
        }
    }
}

/// A latency in milliseconds, with a long tail.
pub fn latency(index: u64) -> String {
    format!("{:.3}", 20.0 / (1.0 - fastrand::Rng::with_seed(index).f64()).sqrt())
}

#[derive(Clone, Copy)]
pub enum Keys {
    /// A new key after this many calls.
    Every(u64),
    /// Any of this many.
    Among(u64),
}

/// Commands, one to a line, in which these words stand for:
///
/// | `%k` | a key | `%i` | the items, as arguments | `%w`, `%l` | the items, as fixed-width data or as lines |
/// | `%n` | the call's number | `%m` | that less 1,000 | `%o` | an offset into a bitmap of a hundred million bits |
/// | `%p` | each item with an increment | `%v` | as many latencies | `%quota`, … | the name of a recipe |
/// | `%s` | a record for a `WINDOW.SYNC`, with the next of 13 slices for each call |
#[derive(Clone)]
pub struct Script {
    pub text: String,
    /// The items in one call of the script.
    pub items: u64,
}

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub ours: Script,
    pub peer: Option<Script>,
    /// Whether that script runs on our own server.
    pub is_own_peer: bool,
    pub is_headline: bool,
    /// Items in each round.
    pub items: u64,
    pub drawn_from: Items,
    pub item_bytes: usize,
    pub keys: Keys,
    pub protocol: u8,
    pub aof: bool,
    pub pipelined: bool,
    /// Whether it is a row of the table for fifty connections.
    pub is_crowd: bool,
    pub before_each_round: fn(&mut Rig),
}

/// A case of `items` to a call, against the same command on the peer.
pub fn case(name: &str, text: &str, items: u64) -> Case {
    Case {
        name: name.into(),
        ours: Script { text: text.into(), items },
        peer: Some(Script { text: for_peer(text), items }),
        is_own_peer: false,
        is_headline: false,
        items: if items == 1 { 50_000 } else { 200_000 },
        drawn_from: Items::New,
        item_bytes: ITEM_BYTES,
        keys: Keys::Among(1),
        protocol: 2,
        aof: false,
        pipelined: true,
        is_crowd: false,
        before_each_round: |_| (),
    }
}

impl Case {
    pub fn against(self, text: &str, items: u64) -> Self {
        Self { peer: Some(Script { text: text.into(), items }), ..self }
    }

    pub fn against_our_own(self, text: &str) -> Self {
        let items = self.ours.items;
        Self { is_own_peer: true, ..self.against(text, items) }
    }

    /// The script to compare with and its server, if that has the commands.
    pub fn peer_on<'a>(&'a self, rig: &'a Rig) -> Option<(&'a Script, &'a Server)> {
        let script = self.peer.as_ref()?;
        if self.is_own_peer {
            return Some((script, &rig.ours));
        }
        rig.peer_knows(&script.text).then_some((script, &rig.peer))
    }

    pub fn alone(self) -> Self {
        Self { peer: None, ..self }
    }

    pub fn headline(self) -> Self {
        Self { is_headline: true, ..self }
    }

    pub fn round_of(self, items: u64) -> Self {
        Self { items, ..self }
    }

    /// For a call whose reply is megabytes: each is read before the next is sent.
    pub fn of_long_replies(self) -> Self {
        Self { pipelined: false, items: 50, ..self }
    }

    pub fn present(self, among: u64) -> Self {
        Self { drawn_from: Items::Present(among), ..self }
    }

    pub fn popular(self) -> Self {
        Self { drawn_from: Items::Popular, ..self }
    }

    pub fn keys(self, keys: Keys) -> Self {
        Self { keys, ..self }
    }

    pub fn before_each_round(self, prepare: fn(&mut Rig)) -> Self {
        Self { before_each_round: prepare, ..self }
    }

    fn variant(self, note: &str) -> Self {
        Self { name: format!("{}, {note}", self.name), is_headline: false, ..self }
    }

    pub fn long_items(self) -> Self {
        Self { item_bytes: 200, ..self.variant("200-byte items") }
    }

    pub fn resp3(self) -> Self {
        Self { protocol: 3, ..self.variant("RESP3") }
    }

    pub fn aof(self) -> Self {
        Self { aof: true, ..self.variant("AOF on") }
    }

    pub fn crowd(self) -> Self {
        Self { is_crowd: true, ..self.variant("50 connections") }
    }

    pub fn unpipelined(self) -> Self {
        Self { pipelined: false, items: self.ours.items * 2000, ..self.variant("unpipelined") }
    }

    /// The commands of the call of `script` that starts at the item `first`.
    pub fn commands(&self, script: &Script, first: u64) -> Vec<Cmd> {
        let call = first / script.items;
        let push = |out: &mut Vec<u8>, index| {
            push_item(out, self.drawn_from.number(index), self.item_bytes);
        };
        let data = |separator: &[u8]| {
            let mut out = Vec::new();
            for index in first..first + script.items {
                push(&mut out, index);
                out.extend(separator);
            }
            out
        };
        let key = match self.keys {
            Keys::Every(calls) => call / calls,
            Keys::Among(keys) => scatter(call, keys),
        };
        let expand = |(line_number, line): (usize, &str)| {
            let mut command = Cmd::new();
            for (position, word) in (0..).zip(line.split(' ')) {
                match word {
                    "%i" => command.arg(data(b"").chunks(self.item_bytes).collect::<Vec<_>>()),
                    "%p" => command.arg(data(b"").chunks(self.item_bytes).zip((1..4).cycle()).collect::<Vec<_>>()),
                    "%v" => command.arg((first..first + script.items).map(latency).collect::<Vec<_>>()),
                    "%w" => command.arg(data(b"")),
                    "%l" => command.arg(data(b"\n")),
                    "%s" => command.arg(slice_record(call % SLICES)),
                    _ if word.contains("%n") => command.arg(word.replace("%n", &call.to_string())),
                    "%m" => command.arg(call - 1000),
                    "%o" => command.arg(scatter((call * 64 + line_number as u64) * 64 + position, 100_000_000)),
                    _ if word.contains("%k") => command.arg(word.replace("%k", &key.to_string())),
                    _ => command.arg(recipe_name(word).unwrap_or(word)),
                };
            }
            command
        };
        script.text.lines().enumerate().map(expand).collect()
    }
}
