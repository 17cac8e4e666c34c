//! One column of a CSV file.

use crate::Result;
use crate::input::{MOST_ITEM_BYTES, quoted};
use crate::options::{Column, Options};
use csv::{ByteRecord, Reader, ReaderBuilder};
use std::io::{Chain, Read, Take};

const DELIMITERS: [u8; 4] = *b",;\t|";
const SAMPLE_ROWS: usize = 100;
/// An open quote would otherwise read the rest of the file into memory.
const MOST_ROW_BYTES: u64 = 16 * MOST_ITEM_BYTES as u64;

/// Follows the input as a row of its own. The `csv` crate ends an open quote at the end of its input without a word,
/// and this row is then part of a cell.
const LAST_ROW: &[u8] = b"\n\0end";

type Input = Take<Chain<Box<dyn Read>, &'static [u8]>>;

fn reader<R: Read>(input: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(input)
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

fn first_rows(sample: &[u8], delimiter: u8) -> Vec<ByteRecord> {
    reader(sample, delimiter)
        .into_byte_records()
        .flatten()
        .filter(|row| !is_blank(row.as_slice()))
        .take(SAMPLE_ROWS)
        .collect()
}

/// Those that split most of the first rows.
fn likely_delimiters(sample: &[u8]) -> Vec<u8> {
    let splits_most = |&delimiter: &u8| {
        let rows = first_rows(sample, delimiter);
        2 * rows.iter().filter(|row| row.len() > 1).count() > rows.len()
    };
    DELIMITERS.into_iter().filter(splits_most).collect()
}

/// A file of one quoted column is a table too.
pub fn looks_like_one(sample: &[u8]) -> bool {
    sample.trim_ascii_start().starts_with(b"\"") || !likely_delimiters(sample).is_empty()
}

/// Where the items are.
struct Layout {
    delimiter: u8,
    index: usize,
    /// The row of headings, and how many rows that are not blank end with it.
    header: Option<(ByteRecord, usize)>,
    /// How many cells a row has.
    width: usize,
}

impl Layout {
    /// `None` if the first rows do not have the column. A title may stand above the headings.
    fn find(sample: &[u8], delimiter: u8, column: &Column, has_header: bool) -> Result<Option<Self>> {
        let rows = first_rows(sample, delimiter);
        let (index, header_row) = match column {
            Column::Numbered(number) => (number.get() - 1, has_header.then_some(0)),
            Column::Named(name) => {
                let is_named =
                    |cell: &[u8]| String::from_utf8_lossy(cell).trim().to_lowercase() == name.trim().to_lowercase();
                let named =
                    rows.iter().enumerate().filter_map(|(number, row)| Some((row.iter().position(is_named)?, number)));
                // A title may be the same word, but it stands alone in its row.
                let found =
                    named.min_by_key(|&(_, number)| rows[number].iter().filter(|cell| !is_blank(cell)).count() == 1);
                let Some((index, number)) = found else { return Ok(None) };
                if rows[number].iter().filter(|cell| is_named(cell)).count() > 1 {
                    return Err(
                        format!("two columns are named {name:?}; choose one by its number, with --header").into()
                    );
                }
                (index, Some(number))
            }
        };
        let width = rows.get(header_row.unwrap_or(0)).map_or(0, ByteRecord::len);
        Ok((index < width).then(|| Self {
            delimiter,
            index,
            header: header_row.map(|number| (rows[number].clone(), number + 1)),
            width,
        }))
    }
}

pub struct Table {
    reader: Reader<Input>,
    layout: Layout,
    row: ByteRecord,
    rows_to_skip: usize,
}

impl Table {
    pub fn new(input: Box<dyn Read>, sample: &[u8], column: &Column, options: &Options) -> Result<Self> {
        let delimiters = options.delimiter.map_or_else(|| likely_delimiters(sample), |given| vec![given]);
        let mut layouts = Vec::new();
        for delimiter in if delimiters.is_empty() { vec![b','] } else { delimiters } {
            layouts.extend(Layout::find(sample, delimiter, column, options.header)?);
        }
        let first_line =
            || quoted(sample.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default());
        match <[Layout; 1]>::try_from(layouts) {
            Ok([layout]) => {
                let rows_to_skip = layout.header.as_ref().map_or(0, |&(_, rows)| rows);
                Ok(Self {
                    reader: reader(input.chain(LAST_ROW).take(0), layout.delimiter),
                    layout,
                    row: ByteRecord::new(),
                    rows_to_skip,
                })
            }
            Err(none) if none.is_empty() => Err(format!(
                "the input has no such column; it starts with {}. Check --column, or give --delimiter",
                first_line()
            )
            .into()),
            Err(_) => {
                Err(format!("more than one character could separate the columns of {}; give --delimiter", first_line())
                    .into())
            }
        }
    }

    /// With its line number.
    pub fn next_cell(&mut self) -> Result<Option<(u64, &[u8])>> {
        let Layout { index, width, ref header, .. } = self.layout;
        loop {
            self.reader.get_mut().set_limit(MOST_ROW_BYTES);
            if !self.reader.read_byte_record(&mut self.row)? || self.row.as_slice() == &LAST_ROW[1..] {
                return Ok(None);
            }
            let line = self.row.position().map_or(0, csv::Position::line);
            if self.reader.get_ref().limit() == 0 {
                return Err(format!(
                    "line {line}: the row is over 16 MiB long; check for a quote that is never closed"
                )
                .into());
            }
            if self.row.as_slice().ends_with(LAST_ROW) {
                return Err(format!("line {line}: a quote opens here and is never closed").into());
            }
            // Files that were joined end to end repeat their headings, each perhaps after a byte-order mark.
            let cells = self.row.as_slice().strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.row.as_slice());
            let is_header = || header.as_ref().is_some_and(|(header, _)| header.as_slice() == cells);
            match self.rows_to_skip {
                _ if is_blank(self.row.as_slice()) => {}
                1.. => self.rows_to_skip -= 1,
                0 if is_header() => {}
                0 if self.row.len() < width || !self.row.iter().skip(width).all(is_blank) => {
                    let (count, first) = (self.row.len(), quoted(&self.row[0]));
                    return Err(format!("line {line}: the row that starts with {first} has {count} cells, not {width}; remove a title or a note, or check the quotes").into());
                }
                0 => return Ok(Some((line, &self.row[index]))),
            }
        }
    }
}
