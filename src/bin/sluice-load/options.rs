//! The command line.

use crate::Result;
use clap::{Parser, ValueEnum};
use std::num::NonZeroUsize;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Family {
    /// A Bloom filter
    Bf,
    /// A filter that can delete
    Cf,
    /// A count of distinct items
    Pf,
}

impl Family {
    pub fn bulk_add(self) -> &'static str {
        match self {
            Self::Bf => "BF.BULKADD",
            Self::Cf => "CF.BULKADD",
            Self::Pf => "PF.BULKADD",
        }
    }
}

#[derive(Clone)]
pub enum Column {
    Named(String),
    Numbered(NonZeroUsize),
}

fn column(word: &str) -> std::result::Result<Column, &'static str> {
    match word.parse() {
        Ok(number) => NonZeroUsize::new(number).map(Column::Numbered).ok_or("columns are numbered from 1"),
        Err(_) => Ok(Column::Named(word.into())),
    }
}

fn delimiter(word: &str) -> std::result::Result<u8, &'static str> {
    match word.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or the word tab"),
    }
}

/// Loads a file's lines, or one column of a CSV file, into a key of a server that runs sluice.
#[derive(Parser)]
#[command(name = "sluice-load", version)]
pub struct Options {
    pub family: Family,
    pub key: String,
    /// The input, or - for standard input
    pub file: PathBuf,
    /// The server, or any node of a Cluster
    #[arg(long, env = "REDIS_URL", hide_env_values = true, default_value = "redis://127.0.0.1")]
    pub url: String,
    /// Build a new key aside, and put it in place only if the whole load succeeds
    #[arg(long)]
    pub replace: bool,

    /// Read a CSV file: the column with this heading, or with this number from 1
    #[arg(long, value_name = "NAME|NUMBER", value_parser = column, help_heading = "Input")]
    pub column: Option<Column>,
    /// Skip the first row, where --column is a number
    #[arg(long, requires = "column", help_heading = "Input")]
    pub header: bool,
    /// What separates the columns, if the file does not make that clear
    #[arg(long, requires = "column", value_parser = delimiter, help_heading = "Input")]
    pub delimiter: Option<u8>,
    /// Take each line exactly as it is, with any spaces, commas or bytes
    #[arg(long, conflicts_with = "column", help_heading = "Input")]
    pub whole_lines: bool,

    /// How many items to size a filter for
    #[arg(long, help_heading = "If the key is new")]
    capacity: Option<String>,
    /// A filter's false-positive rate
    #[arg(long, help_heading = "If the key is new")]
    error: Option<String>,
    /// Make a Bloom filter forget items after this many seconds
    #[arg(long, value_name = "SECONDS", help_heading = "If the key is new")]
    window: Option<String>,
    /// A filter's layout: blocked, or classic for RedisBloom's
    #[arg(long, help_heading = "If the key is new")]
    layout: Option<String>,
    /// A count's precision, from 4 to 18
    #[arg(long, help_heading = "If the key is new")]
    precision: Option<String>,
    /// The key's time to live
    #[arg(long, value_name = "SECONDS", help_heading = "If the key is new")]
    ex: Option<String>,
}

impl Options {
    /// At least the window, as on the server. It has checked both numbers by the time that this is asked.
    pub fn seconds_to_live(&self) -> Option<u64> {
        let seconds = |word: &Option<String>| word.as_ref()?.parse::<u64>().ok();
        Some(seconds(&self.ex)?.max(seconds(&self.window).unwrap_or(0)))
    }

    /// The options of the call that creates the key. The server checks their values.
    pub fn creation_words(&self) -> Result<Vec<&str>> {
        use Family::{Bf, Cf, Pf};
        let options: [(_, _, &[Family]); 6] = [
            ("capacity", &self.capacity, &[Bf, Cf]),
            ("error", &self.error, &[Bf, Cf]),
            ("window", &self.window, &[Bf]),
            ("layout", &self.layout, &[Bf, Cf]),
            ("precision", &self.precision, &[Pf]),
            ("ex", &self.ex, &[Bf, Cf, Pf]),
        ];
        let mut words = Vec::new();
        for (name, value, families) in options {
            match value {
                Some(value) if families.contains(&self.family) => words.extend([name, value]),
                Some(_) => return Err(format!("--{name} does not apply to this kind of key; leave it out").into()),
                None => {}
            }
        }
        Ok(words)
    }
}
