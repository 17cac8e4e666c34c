//! The items of the input. What would load without complaint and then match nothing is refused.

use crate::Result;
use crate::options::Options;
use crate::table::{self, Table};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{BufRead, BufReader, Cursor, Read};

/// How much of the start is read to tell the input's form.
const SAMPLE_BYTES: u64 = 32 << 10;
pub const MOST_ITEM_BYTES: usize = 1 << 20;

enum Source {
    Lines { reader: Box<dyn BufRead>, line: Vec<u8>, number: u64 },
    Table(Box<Table>),
}

pub struct Items {
    source: Source,
    is_exact: bool,
    empty_cells: u64,
}

impl Items {
    pub fn new(input: impl Read + 'static, options: &Options) -> Result<Self> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut sample = Vec::new();
        text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let whole = Cursor::new(sample.clone()).chain(text);
        let is_named_as_table = options
            .file
            .extension()
            .is_some_and(|ending| ["csv", "tsv"].iter().any(|known| ending.eq_ignore_ascii_case(known)));
        let source = match &options.column {
            // An empty file has no columns, and that is not what is wrong with it.
            Some(column) if !sample.is_empty() => {
                Source::Table(Table::new(Box::new(whole), &sample, column, options)?.into())
            }
            None if !options.whole_lines && (is_named_as_table || table::looks_like_one(&sample)) => {
                return Err("the input looks like a table; choose a column with --column NAME or --column NUMBER, \
                    or give --whole-lines if each whole line is an item"
                    .into());
            }
            _ => Source::Lines {
                reader: Box::new(BufReader::with_capacity(1 << 16, whole)),
                line: Vec::new(),
                number: 0,
            },
        };
        Ok(Self { source, is_exact: options.whole_lines, empty_cells: 0 })
    }

    /// Appends a line end and the next item. Returns false at the end. With the line end first, the server
    /// never takes the start of an item for a byte-order mark.
    pub fn append_next(&mut self, batch: &mut Vec<u8>) -> Result<bool> {
        loop {
            let is_table = matches!(self.source, Source::Table(_));
            let Some((number, cell)) = self.source.next()? else { return Ok(false) };
            let item =
                checked(cell, self.is_exact).map_err(|fault| format!("line {number}: {} {fault}", quoted(cell)))?;
            if !item.is_empty() {
                batch.push(b'\n');
                batch.extend(item);
                return Ok(true);
            }
            self.empty_cells += u64::from(is_table);
        }
    }

    /// Closes the input, and returns the number of empty cells.
    pub fn finish(self) -> u64 {
        self.empty_cells
    }
}

impl Source {
    /// The next line or cell, with its line number.
    fn next(&mut self) -> Result<Option<(u64, &[u8])>> {
        match self {
            Self::Table(table) => table.next_cell(),
            Self::Lines { reader, line, number } => {
                line.clear();
                *number += 1;
                let is_at_end = reader.take(MOST_ITEM_BYTES as u64 + 2).read_until(b'\n', line)? == 0;
                let text = line.strip_suffix(b"\n").unwrap_or(line);
                Ok((!is_at_end).then_some((*number, text.strip_suffix(b"\r").unwrap_or(text))))
            }
        }
    }
}

/// The item in a line or a cell, or what is wrong with it.
fn checked(cell: &[u8], is_exact: bool) -> std::result::Result<&[u8], &'static str> {
    if memchr::memchr2(b'\r', b'\n', if is_exact { cell } else { cell.trim_ascii() }).is_some() {
        return Err("has a line break in it; save the file with LF or CRLF line ends, and one line to an item");
    }
    if cell.len() > MOST_ITEM_BYTES {
        return Err("is over 1 MiB long; check the file's line ends and quotes");
    }
    if is_exact {
        return Ok(cell);
    }
    let text = str::from_utf8(cell).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("is not UTF-8 text; save the file as UTF-8, or give --whole-lines to load any bytes")?;
    // Files that were joined end to end have a byte-order mark at each start.
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_rounded = text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok();
    if is_rounded {
        return Err("is a number that a spreadsheet has rounded; format the column as text and export it again");
    }
    Ok(text.as_bytes())
}

/// The start of a user's bytes, as printable text.
pub fn quoted(bytes: &[u8]) -> String {
    const MOST: usize = 80;
    format!(
        "{:?}{}",
        String::from_utf8_lossy(&bytes[..bytes.len().min(MOST)]),
        if bytes.len() > MOST { "..." } else { "" }
    )
}
