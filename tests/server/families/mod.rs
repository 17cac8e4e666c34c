//! Each family's own tests, and the description by which it joins the common suites.

mod bitmap;
mod bloom;
mod countmin;
mod cuckoo;
mod hll;
mod limiter;
mod tdigest;
pub mod topk;

use crate::support::{Client, items};

pub const FAMILIES: &[Family] = &[
    bloom::FAMILY,
    cuckoo::FAMILY,
    countmin::FAMILY,
    topk::FAMILY,
    tdigest::FAMILY,
    limiter::FAMILY,
    hll::FAMILY,
    bitmap::FAMILY,
];

pub struct Family {
    /// What its commands start with.
    pub prefix: &'static str,
    /// Its ACL category.
    pub category: &'static str,
    pub kinds: &'static [Kind],
    /// Calls on the key `k`, each list with the types that it accepts there. Any other gives `WRONGTYPE`.
    /// The key `own` holds the small value of the family's first kind.
    pub calls: &'static [(&'static [&'static str], &'static [&'static str])],
    pub writes: &'static [Write],
    /// Its part of the seeded workload, whose module explains the templates.
    pub workload: &'static [&'static str],
}

/// One kind of value that a family makes.
pub struct Kind {
    /// What `TYPE` says.
    pub type_name: &'static str,
    /// What `INFO` calls it; empty for the server's own types.
    pub label: &'static str,
    /// Lines that put a value of a few hundred bytes at most in `%k`.
    pub small: &'static str,
    /// Lines that `add` needs to have run on `%k` first.
    pub create: &'static str,
    /// Writes the item `%i` to `%k`.
    pub add: &'static str,
    /// How many of these writes the key shows.
    pub held: fn(&mut Client, key: &str, written: &[String]) -> u64,
}

/// A write to `k`. Run twice after `before`, it changes nothing the second time.
pub struct Write {
    pub before: &'static str,
    pub call: &'static str,
    pub event: &'static str,
}

impl Write {
    pub const fn new(call: &'static str, event: &'static str) -> Self {
        Self { before: "", call, event }
    }

    pub const fn after(self, before: &'static str) -> Self {
        Self { before, ..self }
    }
}

pub fn kinds() -> impl Iterator<Item = &'static Kind> + Clone {
    FAMILIES.iter().flat_map(|family| family.kinds)
}

/// The kinds that have one of the module's types.
pub fn module_kinds() -> impl Iterator<Item = &'static Kind> + Clone {
    kinds().filter(|kind| !kind.label.is_empty())
}

impl Kind {
    pub fn make_small(&self, client: &mut Client, key: &str) {
        client.setup(&self.small.replace("%k", key));
    }
}

/// A key of every kind, all in one Cluster slot, to which the same items are written.
pub struct Ledger;

impl Ledger {
    fn keys() -> impl Iterator<Item = (String, &'static Kind)> {
        kinds().enumerate().map(|(index, kind)| (format!("{{b}}{index}"), kind))
    }

    pub fn first_key() -> String {
        Self::keys().next().unwrap().0
    }

    pub fn create(client: &mut Client) {
        Self::keys().for_each(|(key, kind)| client.setup(&kind.create.replace("%k", &key)));
    }

    /// The calls that write the item with this number.
    pub fn writes(number: u64) -> impl Iterator<Item = String> {
        Self::keys().map(move |(key, kind)| kind.add.replace("%k", &key).replace("%i", &format!("item-{number}")))
    }

    /// Checks that the first `count` items are there, and at most `unacknowledged` more.
    #[track_caller]
    pub fn assert_holds(client: &mut Client, count: u64, unacknowledged: u64) {
        for (key, kind) in Self::keys() {
            let held = (kind.held)(client, &key, &items("item", 0..count));
            assert!((count..=count + unacknowledged).contains(&held), "{}: {held} of {count}", kind.add);
        }
    }
}

/// How many of `written` a command that gives a boolean for each finds.
pub fn found(client: &mut Client, words: &str, written: &[String]) -> u64 {
    client.get_with::<Vec<u64>>(words, written).iter().sum()
}
