//! Running the programs.

use crate::support::{Client, Server, items, wait_until};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;
use std::ops::Range;
use std::process::{Child, Command, Stdio};

pub const LOAD: &str = env!("CARGO_BIN_EXE_sluice-load");
pub const CHECK: &str = env!("CARGO_BIN_EXE_sluice-check");
/// Where `--replace` builds the key `k`.
pub const STAGING: &str = "k:loading:{k}";

/// The lines `n-0`, `n-1` and so on.
pub fn lines(numbers: Range<u64>) -> String {
    items("n", numbers).join("\n") + "\n"
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Runs the loader with `contents` in the file `input`, and on standard input.
pub fn load(server: &Server, words: &str, contents: impl AsRef<[u8]>) -> Exit {
    run(LOAD, server, words, contents.as_ref())
}

pub fn check(server: &Server, words: &str, contents: impl AsRef<[u8]>) -> Exit {
    run(CHECK, server, words, contents.as_ref())
}

fn run(program: &str, server: &Server, words: &str, contents: &[u8]) -> Exit {
    let path = server.setup.path("input");
    std::fs::write(&path, contents).unwrap();
    let stdin = std::fs::File::open(path).unwrap();
    Exit::from(command(program, server, words).stdin(stdin).output().unwrap())
}

/// It runs in the server's folder, and talks to that server unless `words` have a `--url`.
fn command(program: &str, server: &Server, words: &str) -> Command {
    let mut command = Command::new(program);
    command.args(words.split_whitespace()).env("REDIS_URL", server.url()).current_dir(server.setup.path(""));
    command
}

#[derive(Debug)]
pub struct Exit {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Exit {
    fn from(output: std::process::Output) -> Self {
        let stdout = String::from_utf8_lossy(&output.stdout).into();
        Self { status: output.status.code(), stdout, stderr: String::from_utf8(output.stderr).unwrap() }
    }
}

impl Exit {
    /// Returns what it printed.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub fn fails_with(self, part: &str) -> Self {
        assert!(self.status != Some(0) && self.stderr.contains(part), "no {part:?} in {self:?}");
        self
    }
}

/// A loader that reads from a pipe, so that a test can act in the middle of a load.
pub struct Loading(Option<Child>);

impl Loading {
    pub fn start(server: &Server, words: &str) -> Self {
        let mut command = command(LOAD, server, words);
        Self(Some(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    pub fn feed(&mut self, text: &str) {
        // A loader that has failed reads no more.
        _ = self.child().stdin.as_mut().unwrap().write_all(text.as_bytes());
    }

    /// Feeds it `n-0` to `n-49999`, and waits until most are in the key. `key` starts with its family, as in `bf k`.
    pub fn half_way(mut self, client: &mut Client, key: &str) -> Self {
        self.feed(&lines(0..50_000));
        wait_for_items(client, key, 40_000);
        self
    }

    pub fn signal(&mut self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child().id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Feeds it `n-50000` to `n-199999`, and ends its input.
    pub fn rest(mut self) -> Exit {
        self.feed(&lines(50_000..200_000));
        self.end()
    }

    pub fn end(mut self) -> Exit {
        drop(self.child().stdin.take());
        self.exit()
    }

    /// Waits for it to exit by itself.
    pub fn exit(mut self) -> Exit {
        wait_until("the loader exits", || self.child().try_wait().unwrap().is_some());
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

/// `key` starts with its family, as in `bf k`.
pub fn wait_for_items(client: &mut Client, key: &str, least: u64) {
    let (family, key) = key.split_once(' ').unwrap();
    wait_until("the items have come", || match family {
        "pf" => client.get::<u64>(&format!("PF.COUNT {key}")) >= least,
        _ => client.get(&format!("EXISTS {key}")) && client.field(&format!("{family}.STATS {key}"), "items") >= least,
    });
}
