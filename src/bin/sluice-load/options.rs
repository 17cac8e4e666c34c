//! The command line.

use crate::creation::CreationOptions;
use crate::shared::family::Family;
use crate::shared::input::InputOptions;
use crate::shared::server::ServerOptions;

/// Loads the lines of files, or one column of CSV files, into a key of a server that runs sluice.
#[derive(clap::Parser)]
#[command(name = "sluice-load", version)]
pub struct Options {
    pub family: Family,
    pub key: String,
    /// Build a new key aside, and put it in place only if the whole load succeeds
    #[arg(long)]
    pub replace: bool,
    /// Let --replace put far fewer items in the old key's place
    #[arg(long, requires = "replace")]
    pub allow_shrink: bool,
    /// Fail if the key is missing
    #[arg(long)]
    pub existing: bool,
    /// Delete the items from a cf key, or none of them if some are absent
    #[arg(long, conflicts_with_all = ["replace", "CreationOptions"])]
    pub remove: bool,
    /// Let --remove go on without the items that are absent
    #[arg(long, requires = "remove")]
    pub skip_absent: bool,
    #[command(flatten)]
    pub input: InputOptions,
    #[command(flatten)]
    pub creation: CreationOptions,
    #[command(flatten)]
    pub server: ServerOptions,
}
