//! Tests against a real server: those of each family, and the suites that every family must pass.

#[path = "../support/mod.rs"]
mod support;

mod families;
#[cfg(feature = "loader")]
mod loader;
mod peers;
mod suites;
mod workload;

use support::{Client, Server, Setup};

/// A server with the profile's settings, and a client. The server lives as long as its binding.
fn start() -> (Server, Client) {
    start_with(Setup::new())
}

fn start_with(setup: Setup) -> (Server, Client) {
    let server = setup.start();
    let client = server.client();
    (server, client)
}

fn sleep_ms(milliseconds: u64) {
    std::thread::sleep(std::time::Duration::from_millis(milliseconds));
}

fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}
