//! What a user sees: fifty connections, each with one call in flight.

use crate::case::{Case, Script};
use crate::measure::{fresh_items, median};
use crate::rig::Rig;
use crate::support::Server;
use redis::Cmd;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Instant;

const CONNECTIONS: usize = 50;
const CALLS: u64 = 10_000;

#[derive(Clone, Copy)]
pub struct Service {
    pub calls_a_second: f64,
    pub percentile_99_micros: f64,
}

/// Ours, and the peer's: the medians over the rounds.
pub fn time(rig: &Rig, case: &Case, rounds: u64) -> [Option<Service>; 2] {
    let peer = case.peer.as_ref().filter(|script| rig.peer_knows(&script.text));
    let mut seen = [Vec::new(), Vec::new()];
    for round in 0..=rounds {
        let first = fresh_items(CALLS * case.ours.items);
        let mut sides = [(0, &rig.ours, Some(&case.ours)), (1, &rig.peer, peer)];
        // Each goes first in every other round.
        sides.rotate_left(round as usize % 2);
        for (side, server, script) in sides {
            seen[side].extend(script.map(|script| run(server, case, script, first)));
        }
    }
    seen.map(|rounds| {
        Some(Service {
            calls_a_second: median(rounds.iter().map(|service| service.calls_a_second))?,
            percentile_99_micros: median(rounds.iter().map(|service| service.percentile_99_micros))?,
        })
    })
}

fn run(server: &Server, case: &Case, script: &Script, first: u64) -> Service {
    // The commands of one call go together, and are answered together.
    let packed =
        |call| case.commands(script, first + call * script.items).iter().flat_map(Cmd::get_packed_command).collect();
    let calls: Vec<Vec<u8>> = (0..CALLS).map(packed).collect();
    server.client().setup("CONFIG RESETSTAT");
    let connect = |_| TcpStream::connect(("127.0.0.1", server.port())).unwrap();
    let mut connections: Vec<_> = (0..CONNECTIONS).map(connect).collect();
    let (mut sent_at, mut waits, mut reply) = (Vec::new(), Vec::new(), [0; 1 << 16]);
    // The server answers in about the order of the calls, so reading in that order adds little.
    for turn in 0..calls.len() + CONNECTIONS {
        let connection = &mut connections[turn % CONNECTIONS];
        if let Some(answered) = turn.checked_sub(CONNECTIONS) {
            // On loopback, a reply of a few kilobytes arrives whole. Parsing it would make the client the limit.
            let len = connection.read(&mut reply).unwrap();
            assert!(reply[0] != b'-' && reply[..len].ends_with(b"\r\n"));
            waits.push(Instant::elapsed(&sent_at[answered]));
        }
        if let Some(call) = calls.get(turn) {
            sent_at.push(Instant::now());
            connection.write_all(call).unwrap();
        }
    }
    let calls_a_second = CALLS as f64 / sent_at[0].elapsed().as_secs_f64();
    assert_eq!(server.client().info("total_error_replies"), 0, "{}", case.name);
    waits.sort();
    Service { calls_a_second, percentile_99_micros: waits[waits.len() * 99 / 100].as_secs_f64() * 1e6 }
}
