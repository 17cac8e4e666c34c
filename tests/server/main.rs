//! Tests against a real server, one file for each concern.

#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod bitmaps;
mod bulk;
mod citizen;
mod cluster;
mod crashes;
mod dumps;
mod filters;
mod formats;
mod huge;
mod limiters;
mod manual;
mod memory;
mod merge;
mod migration;
mod peers;
mod persistence;
mod replication;
mod settings;
mod sketches;
mod windows;
mod workload;

use support::{Client, Server};

/// A server with default settings, and a client. The server lives as long as its binding.
fn start() -> (Server, Client) {
    let server = Server::start();
    let client = server.client();
    (server, client)
}

fn sleep_ms(milliseconds: u64) {
    std::thread::sleep(std::time::Duration::from_millis(milliseconds));
}

fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}
