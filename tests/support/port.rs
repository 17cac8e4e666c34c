//! A loopback port that no other test, in this process or another, can take.

use std::fs::{self, File};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A cluster's nodes talk to each other on a port this much higher.
const BUS_OFFSET: u16 = 10_000;

pub struct Port {
    pub number: u16,
    /// Held across restarts of the server, while nothing listens.
    _lock: File,
}

impl Port {
    /// Below the range from which the system gives clients their ports, and so is the bus's.
    pub fn reserve() -> Self {
        static TRIED: AtomicU32 = AtomicU32::new(0);
        let locks = std::env::temp_dir().join(format!("sluice-ports-{}", std::env::var("USER").unwrap_or_default()));
        fs::create_dir_all(&locks).unwrap();
        // Binding to find out would itself hold the port, in any child that is starting meanwhile.
        let is_taken = |port: u16| TcpStream::connect(("127.0.0.1", port)).is_ok();
        loop {
            let number = 11_000 + (TRIED.fetch_add(1, Relaxed) % 9000) as u16;
            let lock = File::create(locks.join(number.to_string())).unwrap();
            if lock.try_lock().is_ok() && !is_taken(number) && !is_taken(number + BUS_OFFSET) {
                return Self { number, _lock: lock };
            }
        }
    }
}
