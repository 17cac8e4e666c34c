//! The options of a new key: those that were given, and those that it takes over from the key it replaces.

use crate::shared::Result;
use crate::shared::family::Family::{self, Bf, Cf, Pf};
use crate::shared::server::{Fault, Server};
use redis::{Cmd, cmd};
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

/// A classic `cf` key can grow past the most that it can be created with.
const MOST_CLASSIC_CF_CAPACITY: u64 = 1 << 30;

/// The server checks the values.
#[derive(clap::Args)]
#[command(next_help_heading = "If the key is new, or with --replace")]
pub struct CreationOptions {
    /// How many items to size a filter for
    #[arg(long)]
    capacity: Option<String>,
    /// A filter's false-positive rate
    #[arg(long)]
    error: Option<String>,
    /// Make a Bloom filter or a count forget items after this many seconds
    #[arg(long, value_name = "SECONDS")]
    window: Option<String>,
    /// How many slices a count's window has, from 1 to 120
    #[arg(long)]
    slices: Option<String>,
    /// A filter's layout: blocked, or classic for RedisBloom's
    #[arg(long)]
    layout: Option<String>,
    /// A count's precision, from 4 to 18
    #[arg(long)]
    precision: Option<String>,
    /// The key's time to live
    #[arg(long, value_name = "SECONDS")]
    ex: Option<String>,
}

pub struct Creation {
    family: Family,
    /// The value of each option, by the server's word for it in lower case.
    values: BTreeMap<&'static str, String>,
    /// When the old key was to expire, unless `--ex` was given.
    old_expiry: Option<Instant>,
}

/// A reply that is a map, with its numbers as text.
type Fields = HashMap<String, Option<String>>;

impl Creation {
    pub fn new(family: Family, given: &CreationOptions) -> Result<Self> {
        let options: [(_, _, &[Family]); 7] = [
            ("capacity", &given.capacity, &[Bf, Cf]),
            ("error", &given.error, &[Bf, Cf]),
            ("window", &given.window, &[Bf, Pf]),
            ("slices", &given.slices, &[Pf]),
            ("layout", &given.layout, &[Bf, Cf]),
            ("precision", &given.precision, &[Pf]),
            ("ex", &given.ex, &[Bf, Cf, Pf]),
        ];
        let mut values = BTreeMap::new();
        for (name, value, families) in options {
            let Some(value) = value else { continue };
            if !families.contains(&family) {
                return Err(format!("--{name} does not apply to this kind of key; leave it out").into());
            }
            values.insert(name, value.clone());
        }
        Ok(Self { family, values, old_expiry: None })
    }

    pub fn is_default(&self) -> bool {
        self.values.is_empty()
    }

    /// Takes from `old_key` each option that was not given, and does not rule out one that was.
    pub fn inherit(&mut self, server: &mut Server, old_key: &str) -> Result<(), Fault> {
        let mut old = options_of(server, self.family, old_key)?;
        let seconds_left: i64 = server.call(cmd("TTL").arg(old_key))?;
        if seconds_left < 0 {
            // The key has been made to persist, and adds no longer renew it.
            old.remove("ex");
        } else if !self.values.contains_key("ex") {
            self.old_expiry = Instant::now().checked_add(Duration::from_secs(seconds_left as u64));
        }
        let not_in_classic = if self.family == Bf { "window" } else { "error" };
        if self.values.contains_key(not_in_classic) {
            old.remove("layout");
        }
        if self.values.get("layout").is_some_and(|layout| layout.eq_ignore_ascii_case("classic")) {
            old.remove(not_in_classic);
        }
        for (name, value) in old {
            self.values.entry(name).or_insert(value);
        }
        Ok(())
    }

    /// A call that creates `key`, empty, if it is missing.
    pub fn command(&self, key: &str) -> Cmd {
        let mut values = self.values.clone();
        // Only `CF.RESERVE` takes these options.
        if values.contains_key("bucketsize") {
            let capacity = values.remove("capacity");
            return Cf.command("RESERVE", key).arg(capacity).arg(values).take();
        }
        self.family.command("BULKADD", key).arg(values).arg("LINES").arg("").take()
    }

    /// The load counts as an add, so it renews a window's key for at least the window, and never brings an expiry
    /// forward. The server has checked both numbers, once it has created a key.
    pub fn seconds_to_live(&self) -> Option<u64> {
        let seconds = |name| Some(self.values.get(name)?.parse::<f64>().ok()?.ceil() as u64);
        let renewal = seconds("ex").map(|ex| ex.max(seconds("window").unwrap_or(0)));
        let left = self.old_expiry.map(|expiry| expiry.saturating_duration_since(Instant::now()));
        renewal.max(left.map(|left| left.as_secs_f64().round() as u64))
    }
}

/// The options that would create a key like this one.
fn options_of(server: &mut Server, family: Family, key: &str) -> Result<BTreeMap<&'static str, String>, Fault> {
    let mut fields: Fields = server.call(&family.command("INFO", key))?;
    if family != Pf {
        fields.extend(server.call::<Fields>(&family.command("STATS", key))?);
    }
    let field_of_option = [
        ("capacity", "capacity"),
        ("error", "requested_error_rate"),
        ("window", "window"),
        ("slices", "slices"),
        ("ex", "ex"),
        ("layout", "layout"),
        ("precision", "precision"),
        ("expansion", "Expansion rate"),
        ("bucketsize", "Bucket size"),
        ("maxiterations", "Max iterations"),
    ];
    let mut options = BTreeMap::new();
    for (option, field) in field_of_option {
        options.extend(fields.remove(field).flatten().map(|value| (option, value)));
    }
    if family == Bf {
        // A filter that does not grow reports nil.
        options.entry("expansion").or_insert("0".into());
    }
    if family == Cf && options["layout"] == "classic" {
        let capacity = options["capacity"].parse().unwrap_or(u64::MAX).min(MOST_CLASSIC_CF_CAPACITY);
        options.insert("capacity", capacity.to_string());
    }
    Ok(options)
}
