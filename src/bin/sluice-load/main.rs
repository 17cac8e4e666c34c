//! Streams a file into a filter or a distinct count. docs/loading.md is its manual.

mod input;
mod options;
mod pace;
mod table;
mod target;

use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use input::Items;
use options::{Family, Options};
use pace::Pace;
use std::fs::File;
use std::io::{self, Read};
use std::process::ExitCode;
use std::time::Instant;
use target::Target;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Far below the server's limit on one call, and small enough for any replica's buffer.
const MOST_BATCH_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Tally {
    sent: u64,
    added: u64,
}

fn open(options: &Options) -> Result<impl Read + use<>> {
    let (reader, bytes): (Box<dyn Read>, _) = if options.file.as_os_str() == "-" {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(&options.file).map_err(|error| format!("cannot open {:?}: {error}", options.file))?;
        let bytes = Some(file.metadata()?.len()).filter(|&bytes| bytes > 0);
        (Box::new(file), bytes)
    };
    let (bar, template) = match bytes {
        Some(bytes) => (ProgressBar::new(bytes), "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes} at {bytes_per_sec}"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?).with_finish(ProgressFinish::AndClear).wrap_read(reader))
}

/// `batch` comes with the first item in it.
fn send_all(items: &mut Items, mut batch: Vec<u8>, target: &mut Target, tally: &mut Tally) -> Result {
    let (mut pace, mut count) = (Pace::new(target.round_trip()?), 1);
    loop {
        let mut has_more = Ok(true);
        while count < pace.items() && batch.len() < MOST_BATCH_BYTES && matches!(has_more, Ok(true)) {
            has_more = items.append_next(&mut batch);
            count += usize::from(matches!(has_more, Ok(true)));
        }
        // The items before a fault are sent too, so that a load can go on from the line that the message names.
        let start = Instant::now();
        tally.added += target.add(&batch)?;
        pace.note(count, start.elapsed());
        tally.sent += std::mem::take(&mut count) as u64;
        batch.clear();
        if !has_more? {
            return target.finish();
        }
    }
}

fn run(options: &Options) -> Result {
    let creation = options.creation_words()?;
    let (mut items, mut batch, mut tally) = (Items::new(open(options)?, options)?, Vec::new(), Tally::default());
    if !items.append_next(&mut batch)? {
        return Err("the input has no items, so nothing was changed".into());
    }
    let first = String::from_utf8_lossy(&batch[1..]).into_owned();
    let mut target = Target::open(options, &creation)?;
    if let Err(error) = send_all(&mut items, batch, &mut target, &mut tally) {
        let (key, sent) = (&options.key, tally.sent);
        let state = if target.abandon() {
            format!("{key:?} is as it was")
        } else {
            format!("{sent} items had been sent, and stay in {key:?}")
        };
        return Err(format!("{error}\n{state}").into());
    }
    let empty = items.finish();
    println!("read {} items, the first {first:?}, and skipped {empty} empty cells", tally.sent);
    match options.family {
        Family::Bf => println!(
            "added {} to {:?}; the other {} seemed to be there",
            tally.added,
            options.key,
            tally.sent - tally.added
        ),
        Family::Cf => println!("added {} to {:?}", tally.added, options.key),
        Family::Pf => println!("{:?} now counts about {} distinct items", options.key, target.count()?),
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("sluice-load: {error}");
            ExitCode::FAILURE
        }
    }
}
