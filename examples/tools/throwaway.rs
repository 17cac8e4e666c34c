//! Runs a command against a server that lasts as long as it does. `REDIS_URL` tells it where.

#[path = "../../tests/support/mod.rs"]
mod support;

use clap::Parser;
use std::process::{Command, ExitCode};

#[derive(Parser)]
struct Options {
    /// Start a cluster in place of one server
    #[arg(long)]
    cluster: bool,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

fn main() -> std::io::Result<ExitCode> {
    let Options { cluster, command } = Options::parse();
    let servers = if cluster { support::cluster::start_cluster() } else { vec![support::Server::start()] };
    let status = Command::new(&command[0]).args(&command[1..]).env("REDIS_URL", servers[0].url()).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
