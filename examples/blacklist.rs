//! Loads a blacklist of phone numbers, one to a line, and checks numbers against it.

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use redis::{Connection, cmd};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const KEY: &str = "blacklist";
/// A few milliseconds of the server's time, so that other clients hardly notice.
const PIECE_BYTES: u64 = 1 << 20;
const MADE_UP: u64 = 2_000_000;

#[derive(Parser)]
struct Options {
    /// The list, or - for standard input. Without it, two million numbers are made up
    file: Option<PathBuf>,
    /// How many numbers to size the filter for, if it is new
    #[arg(long, default_value_t = MADE_UP)]
    capacity: u64,
    /// A number to look up afterwards
    #[arg(long)]
    check: Vec<String>,
}

/// Returns how many numbers were new.
fn load(redis: &mut Connection, input: impl Read, bytes: Option<u64>, capacity: u64) -> Result<u64> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes} at {bytes_per_sec}")?;
    let progress = bytes.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    let mut input = BufReader::new(progress.wrap_read(input));
    let (mut piece, mut new) = (Vec::new(), 0);
    while input.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? > 0 {
        // A piece must end with a whole line.
        input.read_until(b'\n', &mut piece)?;
        new += cmd("BF.BULKADD")
            .arg((KEY, "CAPACITY", capacity, "ERROR", 0.0001, "LINES"))
            .arg(&piece)
            .query::<u64>(redis)?;
        piece.clear();
    }
    progress.finish_and_clear();
    Ok(new)
}

fn count_listed(redis: &mut Connection, lines: &str) -> Result<u32> {
    let bitmap: Vec<u8> = cmd("BF.BULKEXISTS").arg((KEY, "LINES", lines)).query(redis)?;
    Ok(bitmap.iter().map(|byte| byte.count_ones()).sum())
}

fn made_up(area: u32, count: u64) -> String {
    (0..count).map(|number| format!("+1{area}{number:07}\n")).collect()
}

fn main() -> Result<()> {
    let Options { file, capacity, check } = Options::parse();
    let url = std::env::var("REDIS_URL").unwrap_or("redis://127.0.0.1".into());
    let redis = &mut redis::Client::open(url)?.get_connection()?;

    let new = match &file {
        Some(path) if path.as_os_str() == "-" => load(redis, io::stdin(), None, capacity)?,
        Some(path) => load(redis, File::open(path)?, Some(path.metadata()?.len()), capacity)?,
        None => load(redis, Cursor::new(made_up(555, MADE_UP)), Some(13 * MADE_UP), capacity)?,
    };
    let [bytes]: [u64; 1] = cmd("BF.INFO").arg((KEY, "SIZE")).query(redis)?;
    println!("{new} new numbers; the filter takes {bytes} bytes");

    for number in check {
        let [listed]: [bool; 1] = cmd("BF.QUERY").arg((KEY, &number)).query(redis)?;
        println!("{number}: {}", if listed { "probably listed" } else { "not listed" });
    }
    if file.is_none() {
        let (listed, others) =
            (count_listed(redis, &made_up(555, MADE_UP))?, count_listed(redis, &made_up(556, MADE_UP))?);
        println!("found {listed} of {MADE_UP} listed numbers, and {others} of {MADE_UP} others");
        assert!(u64::from(listed) == MADE_UP && others < 260);
    }
    Ok(())
}
