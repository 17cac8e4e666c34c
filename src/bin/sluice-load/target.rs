//! The key that is being filled, on a server or a Cluster.

use crate::Result;
use crate::options::{Family, Options};
use redis::cluster::ClusterClient;
use redis::{Cmd, ConnectionLike, FromRedisValue, cmd};
use std::time::{Duration, Instant, UNIX_EPOCH};

/// The key that `--replace` builds lives this long, so that a load that was killed leaves nothing behind.
const ASIDE_SECONDS: u64 = 3600;
const RENEWAL: Duration = Duration::from_secs(60);

pub struct Target<'a> {
    connection: Box<dyn ConnectionLike>,
    options: &'a Options,
    /// Where the items go: the key itself, or the one built aside.
    key: String,
    renewed_at: Instant,
}

fn connect(url: &str) -> redis::RedisResult<Box<dyn ConnectionLike>> {
    let mut server = redis::Client::open(url)?.get_connection_with_timeout(Duration::from_secs(10))?;
    if cmd("CLUSTER").arg("SLOTS").exec(&mut server).is_ok() {
        return Ok(Box::new(ClusterClient::new([url])?.get_connection()?));
    }
    Ok(Box::new(server))
}

/// A new name in the Cluster slot of `key`.
fn aside_of(key: &str) -> String {
    let unique = format!("{}-{}", std::process::id(), UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
    // The name starts with the key's own, so that an ACL pattern which allows one allows the other.
    if has_hash_tag(key) { format!("{key}:loading:{unique}") } else { format!("{key}:loading:{unique}:{{{key}}}") }
}

fn has_hash_tag(key: &str) -> bool {
    key.split_once('{').and_then(|(_, rest)| rest.split_once('}')).is_some_and(|(tag, _)| !tag.is_empty())
}

impl<'a> Target<'a> {
    /// Creates the key if it is missing.
    pub fn open(options: &'a Options, creation: &[&str]) -> Result<Self> {
        let connection =
            connect(&options.url).map_err(|error| format!("cannot connect to the server: {error}; check --url"))?;
        let key = if options.replace { aside_of(&options.key) } else { options.key.clone() };
        let mut target = Self { connection, options, key, renewed_at: Instant::now() };
        if !creation.is_empty() && target.ask(&target.on_key("EXISTS"))? {
            eprintln!("sluice-load: {:?} exists, and keeps its own options; --replace would apply these", options.key);
        }
        target.ask::<()>(target.on_key(options.family.bulk_add()).arg(creation).arg(("LINES", "")))?;
        if options.replace {
            target.expire(ASIDE_SECONDS)?;
        }
        Ok(target)
    }

    fn ask<T: FromRedisValue>(&mut self, call: &Cmd) -> Result<T> {
        call.query(&mut *self.connection).map_err(|error| match error.code().zip(error.detail()) {
            Some((_, detail)) if detail.starts_with("unknown command") => {
                format!("the server says: {detail}; check that it has loaded sluice").into()
            }
            Some((code, detail)) => format!("the server says: {code} {detail}").into(),
            None => format!("the connection failed: {error}").into(),
        })
    }

    /// A command on the key that the items go to.
    fn on_key(&self, name: &str) -> Cmd {
        cmd(name).arg(&self.key).take()
    }

    fn expire(&mut self, seconds: u64) -> Result {
        self.ask(self.on_key("EXPIRE").arg(seconds))
    }

    /// Sets the time to live of the key built aside. One that has none was evicted and made again.
    fn renew(&mut self, seconds: Option<u64>) -> Result {
        if !self.ask::<bool>(&self.on_key("PERSIST"))? {
            return Err("the server evicted the new key during the load; free some memory and load again".into());
        }
        self.renewed_at = Instant::now();
        seconds.map_or(Ok(()), |seconds| self.expire(seconds))
    }

    /// The time of a call that does no work.
    pub fn round_trip(&mut self) -> Result<Duration> {
        let mut least = Duration::MAX;
        for _ in 0..5 {
            let start = Instant::now();
            self.ask::<()>(&self.on_key("EXISTS"))?;
            least = least.min(start.elapsed());
        }
        Ok(least)
    }

    /// Returns the server's count of what was added.
    pub fn add(&mut self, lines: &[u8]) -> Result<u64> {
        if self.options.replace && self.renewed_at.elapsed() > RENEWAL {
            self.renew(Some(ASIDE_SECONDS))?;
        }
        let must_exist = (self.options.family != Family::Pf).then_some("NOCREATE");
        self.ask(self.on_key(self.options.family.bulk_add()).arg(must_exist).arg("LINES").arg(lines))
    }

    pub fn finish(&mut self) -> Result {
        if self.options.replace {
            self.renew(self.options.seconds_to_live())?;
            self.ask::<()>(self.on_key("RENAME").arg(&self.options.key))?;
        }
        Ok(())
    }

    /// Drops what was built aside. Returns whether the key itself is untouched.
    pub fn abandon(&mut self) -> bool {
        if self.options.replace {
            // If this fails too, the time to live does it.
            _ = self.ask::<()>(&self.on_key("UNLINK"));
        }
        self.options.replace
    }

    pub fn count(&mut self) -> Result<u64> {
        self.ask(cmd("PF.COUNT").arg(&self.options.key))
    }
}
