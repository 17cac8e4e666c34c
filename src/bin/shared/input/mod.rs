//! The items of the input files. A guess at a file's form may refuse it, but never drops or changes an item unsaid.
//!
//! A file goes through `text` (unpacking, decoding, comments), `file` (lines, or the cells of a `table`) and `item`.
//! That happens in a thread, so that the next batch is read while the server works on this one.

mod file;
mod item;
mod layout;
mod options;
mod rows;
mod table;
mod text;

pub use options::InputOptions;

use super::Result;
use super::batch::Batch;
use file::Entries;
use indicatif::{ProgressBar, ProgressStyle};
use item::ItemRules;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;
use text::{Text, is_standard_input};

/// A quote that is never closed would otherwise read the rest of a file into memory.
const MOST_ROW_BYTES: usize = 16 << 20;
/// Far below the server's limit on one call, and small enough for any replica's buffer.
pub const MOST_BATCH_BYTES: usize = 1 << 20;
/// The reading thread hands items over in chunks of about this size, and gets at most so many ahead.
const CHUNK_BYTES: usize = 32 << 10;
const MOST_CHUNKS_AHEAD: usize = 32;
/// How long to wait for a slow input before the caller gets a turn.
const PATIENCE: Duration = Duration::from_millis(200);

/// What was read, and what was left out.
#[derive(Default)]
pub struct Summary {
    pub items: u64,
    /// In quotes.
    pub first_item: Option<String>,
    pub empty_cells: u64,
    /// Whether any plain file is empty, or has no line end after its last line.
    pub may_be_cut_off: bool,
    titles: u64,
    repeated_headings: u64,
    items_like_heading: u64,
    rows_of_several_lines: u64,
}

impl Summary {
    /// A line for each guess that the user might disagree with.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let counts = [
            ("rows skipped above the headings", self.titles),
            ("rows skipped as repeats of the headings", self.repeated_headings),
            ("items taken though they equal the heading", self.items_like_heading),
            ("rows with a quoted cell of several lines", self.rows_of_several_lines),
        ];
        counts.into_iter().filter(|&(_, count)| count > 0).map(|(what, count)| format!("{what}: {count}"))
    }
}

/// What the reading thread sends.
enum Message {
    Chunk(Batch),
    End(Result<Summary>),
}

pub struct Input {
    messages: Receiver<Message>,
    chunk: Batch,
    /// How many of the chunk's items have gone into batches.
    taken: usize,
    /// The latest, kept for its memory.
    batch: Batch,
    end: Option<Result<Summary>>,
    pub progress: ProgressBar,
}

impl Input {
    /// Fails at once if any file is missing.
    pub fn open(options: &InputOptions) -> Result<Self> {
        let progress = progress_bar(options)?;
        let (sender, messages) = sync_channel(MOST_CHUNKS_AHEAD);
        let options = options.clone();
        let readers_progress = progress.clone();
        std::thread::spawn(move || read_files(&options, &readers_progress, &sender));
        Ok(Self { messages, chunk: Batch::default(), taken: 0, batch: Batch::default(), end: None, progress })
    }

    /// Up to `most_items` items: fewer, or none, while the input is slow. `None` at the end, or at a fault, which
    /// [`Self::finish`] then returns. All the items before a fault come first.
    pub fn next_batch(&mut self, most_items: usize) -> Option<&Batch> {
        self.batch.clear();
        while self.batch.len() < most_items && self.batch.lines().len() < MOST_BATCH_BYTES && self.has_item_ready() {
            let end = self.chunk.len().min(self.taken + most_items - self.batch.len());
            self.batch.extend(&self.chunk, self.taken..end);
            self.taken = end;
        }
        let is_over = self.batch.is_empty() && self.end.is_some();
        (!is_over).then_some(&self.batch)
    }

    /// Waits a moment for an item, if there is none at hand.
    fn has_item_ready(&mut self) -> bool {
        while self.taken == self.chunk.len() && self.end.is_none() {
            match self.messages.recv_timeout(PATIENCE) {
                Ok(Message::Chunk(chunk)) => {
                    self.chunk = chunk;
                    self.taken = 0;
                }
                Ok(Message::End(end)) => self.end = Some(end),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => {
                    self.end = Some(Err("the reading of the input broke off".into()))
                }
            }
        }
        self.taken < self.chunk.len()
    }

    /// Call it once `next_batch` has returned `None`.
    pub fn finish(&mut self) -> Result<Summary> {
        self.progress.finish_and_clear();
        self.end.take().expect("the input has ended")
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

fn progress_bar(options: &InputOptions) -> Result<ProgressBar> {
    // A pipe has no length.
    let mut total_bytes = Some(0);
    for path in &options.files {
        let length = if is_standard_input(path) {
            None
        } else {
            let metadata = path.metadata().map_err(|error| format!("cannot open {path:?}: {error}"))?;
            metadata.is_file().then_some(metadata.len())
        };
        total_bytes = total_bytes.zip(length).map(|(total, length)| total + length);
    }
    let (bar, template) = match total_bytes {
        Some(bytes) => (ProgressBar::new(bytes), "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {bytes} at {bytes_per_sec}"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

fn read_files(options: &InputOptions, progress: &ProgressBar, sender: &SyncSender<Message>) {
    let rules = ItemRules::new(options);
    let mut summary = Summary::default();
    let mut chunk = Batch::default();
    let mut take = |item: &[u8]| {
        chunk.push(item);
        chunk.lines().len() < CHUNK_BYTES || sender.send(Message::Chunk(std::mem::take(&mut chunk))).is_ok()
    };
    let mut read_file = |path: &Path| -> Result {
        let text = Text::open(path, options, progress)?;
        let ends_well = text.ends_well.clone();
        Entries::new(path, text, options, &mut summary)?.read(&rules, &mut summary, &mut take)?;
        summary.may_be_cut_off |= !ends_well.get();
        Ok(())
    };
    let outcome = options.files.iter().try_for_each(|path| {
        let name = if is_standard_input(path) { "standard input".into() } else { format!("{path:?}") };
        read_file(path).map_err(|error| format!("{name}: {error}").into())
    });
    // These fail only if the program is already on its way out.
    _ = sender.send(Message::Chunk(chunk));
    _ = sender.send(Message::End(outcome.map(|()| summary)));
}
