//! Timing one case: the server's own clocks, read before and after a round.

use crate::case::{Case, Script};
use crate::rig::Rig;
use crate::support::{Client, Server, render, wait_until};
use redis::{Cmd, Value};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Commands are sent this many bytes at a time, and then their replies are read.
const PIPELINE_BYTES: usize = 64 << 10;

/// The first of `count` items that no round has used, and no data set has.
pub fn fresh_items(count: u64) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1_000_000_000);
    NEXT.fetch_add(count.next_multiple_of(1_000_000), Relaxed)
}

/// Nanoseconds an item.
#[derive(Clone, Copy)]
pub struct Cost {
    /// All that the main thread spent, in the kernel too.
    pub cpu: f64,
    pub in_command: f64,
}

pub struct Timing {
    pub ours: Cost,
    pub peer: Option<Cost>,
    pub floor: Option<Cost>,
    /// The median over the rounds of the peer's CPU time over ours.
    pub ratio: Option<f64>,
}

pub fn time(rig: &mut Rig, case: &Case, rounds: u64) -> Timing {
    if case.aof {
        rig.on_both("CONFIG SET appendonly yes");
        for server in [&rig.ours, &rig.peer] {
            wait_until("the AOF has started", || server.client().info("aof_rewrite_in_progress") == 0);
        }
    }
    let [mut ours, mut peer, mut floor] = [const { Vec::new() }; 3];
    for round in 0..=rounds {
        (case.before_each_round)(rig);
        let first = fresh_items(case.items);
        // Both are made ready first, so that they run back to back, in the same state of the machine.
        let (our_load, peer_load) = (
            Load::new(case, &case.ours, first),
            case.peer_on(rig).map(|(script, server)| (Load::new(case, script, first), server)),
        );
        let mut run_peer = || peer.extend(peer_load.as_ref().map(|(load, server)| load.run(server).0));
        if round % 2 == 0 {
            run_peer();
        }
        let (cost, replies) = our_load.run(&rig.ours);
        ours.push(cost);
        if round % 2 == 1 {
            run_peer();
        }
        floor.extend(
            floor_script(rig, &case.ours, &replies).map(|script| Load::new(case, &script, first).run(&rig.ours).0),
        );
    }
    rig.on_both("CONFIG SET appendonly no");
    let ratio = median(peer.iter().zip(&ours).map(|(peer, ours)| peer.cpu / ours.cpu));
    Timing { ours: median_cost(&ours).unwrap(), peer: median_cost(&peer), floor: median_cost(&floor), ratio }
}

/// The same arguments to the command that does no work, set to give as many integers as each of `replies`.
fn floor_script(rig: &Rig, script: &Script, replies: &[Value]) -> Option<Script> {
    let shapes: Vec<_> = replies.iter().map(|reply| reply.as_sequence().map_or(0, <[Value]>::len)).collect();
    rig.ours.client().get_with::<()>("FLOOR.SHAPE", shapes);
    let rename = |line: &str| {
        line.split_once(' ').filter(|(name, _)| name.contains('.')).map(|(_, args)| format!("FLOOR {args}\n"))
    };
    Some(Script { text: script.text.lines().map(rename).collect::<Option<_>>()?, items: script.items })
}

/// Leaves out the round that warmed up.
pub fn median(rounds: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = rounds.skip(1).collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn median_cost(costs: &[Cost]) -> Option<Cost> {
    Some(Cost {
        cpu: median(costs.iter().map(|cost| cost.cpu))?,
        in_command: median(costs.iter().map(|cost| cost.in_command))?,
    })
}

/// One round's commands for one server.
struct Load<'a> {
    case: &'a Case,
    script: &'a Script,
    /// The bytes to send at a time, and the number of replies to read after them.
    batches: Vec<(Vec<u8>, usize)>,
}

impl<'a> Load<'a> {
    fn new(case: &'a Case, script: &'a Script, first: u64) -> Self {
        let mut batches = vec![(Vec::new(), 0)];
        for start in (first..first + case.items).step_by(script.items as usize) {
            for command in case.commands(script, start).iter().map(Cmd::get_packed_command) {
                if batches
                    .last()
                    .is_some_and(|(bytes, _)| bytes.len() >= if case.pipelined { PIPELINE_BYTES } else { 1 })
                {
                    batches.push((Vec::new(), 0));
                }
                let (bytes, replies) = batches.last_mut().unwrap();
                bytes.extend(command);
                *replies += 1;
            }
        }
        Self { case, script, batches }
    }

    /// Also returns the last reply to each line of the script.
    fn run(&self, server: &Server) -> (Cost, Vec<Value>) {
        let mut client = server.client_speaking(self.case.protocol);
        client.setup("CONFIG RESETSTAT");
        let mut last_replies = vec![Value::Nil; self.script.text.lines().count()];
        let mut lines = (0..last_replies.len()).cycle();
        let before = cpu_seconds(&mut client);
        for (bytes, replies) in &self.batches {
            client.0.send_packed_command(bytes).unwrap();
            for line in lines.by_ref().take(*replies) {
                last_replies[line] = client.0.recv_response().unwrap();
            }
        }
        let cpu = cpu_seconds(&mut client) - before;
        let shown = || last_replies.iter().map(render).collect::<Vec<_>>();
        assert_eq!(client.info("total_error_replies"), 0, "{}: {:?}", self.case.name, shown());
        let each = |seconds: f64| seconds * 1e9 / self.case.items as f64;
        (Cost { cpu: each(cpu), in_command: each(command_seconds(&mut client, self.script)) }, last_replies)
    }
}

fn cpu_seconds(client: &mut Client) -> f64 {
    let info: String = client.get("INFO cpu");
    let values = info.lines().filter_map(|line| line.split_once("_main_thread:"));
    values.map(|(_, seconds)| seconds.parse::<f64>().unwrap()).sum()
}

/// The time in the script's commands. That of `EXEC` is in those that it runs already.
fn command_seconds(client: &mut Client, script: &Script) -> f64 {
    let info: String = client.get("INFO commandstats");
    let is_ours = |name: &str| {
        name != "exec" && script.text.lines().any(|line| line.split(' ').next().unwrap().eq_ignore_ascii_case(name))
    };
    let microseconds = info.lines().filter_map(|line| {
        let (name, stats) = line.strip_prefix("cmdstat_")?.split_once(':')?;
        stats.split(',').find_map(|field| field.strip_prefix("usec=")).filter(|_| is_ours(name))?.parse::<f64>().ok()
    });
    microseconds.sum::<f64>() / 1e6
}
