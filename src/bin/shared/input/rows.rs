//! The rows of a CSV file, with the checks on quotes that the `csv` crate leaves out.

use super::MOST_ROW_BYTES;
use crate::shared::Result;
use csv::{ByteRecord, Reader, ReaderBuilder};
use std::io::{self, Read};

pub fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

pub struct Rows<R> {
    reader: Reader<Recorder<R>>,
    delimiter: u8,
    /// The current row.
    pub cells: ByteRecord,
}

impl<R: Read> Rows<R> {
    pub fn new(source: R, delimiter: u8) -> Self {
        let recorder = Recorder { source, bytes: Vec::new(), offset: 0, row_start: 0 };
        let reader = ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(recorder);
        Self { reader, delimiter, cells: ByteRecord::new() }
    }

    /// Goes to the next row that is not an empty line. Returns false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        self.reader.get_mut().row_start = self.reader.position().byte();
        Ok(self.reader.read_byte_record(&mut self.cells)?)
    }

    /// The row as the file has it, after any line ends that the reader skipped.
    fn written(&self) -> &[u8] {
        let recorder = self.reader.get_ref();
        let start = recorder.row_start - recorder.offset;
        let end = self.reader.position().byte() - recorder.offset;
        &recorder.bytes[start as usize..end as usize]
    }

    /// The number of the line that the row starts on, from 1.
    pub fn line(&self) -> u64 {
        let position = self.cells.position().expect("the reader sets it");
        let skipped = self.written().iter().take_while(|byte| b"\r\n".contains(byte));
        let line = position.line() + skipped.filter(|&&byte| byte == b'\n').count() as u64;
        // The reader counts no lines that end in a bare CR.
        line.max(position.record() + 1)
    }

    pub fn spans_lines(&self) -> bool {
        has_line_break(self.cells.as_slice())
    }

    /// Whether the input ends in this row, within quotes. A line end after it would then be a part of its last cell.
    pub fn is_left_open(&self) -> bool {
        let written = self.written();
        if written.ends_with(b"\n") || written.ends_with(b"\r") {
            return false;
        }
        let mut ended = Rows::new(written.chain(&b"\n"[..]), self.delimiter);
        ended.advance().is_ok() && ended.cells.as_slice().ends_with(b"\n") && !self.cells.as_slice().ends_with(b"\n")
    }

    /// The reader forgives a quote that is never closed, or is closed in the middle of a cell. It then changes the cell,
    /// and may take whole rows into it. So this checks that the file has the cell as a CSV writer would write it.
    pub fn is_well_quoted(&self, cell: &[u8]) -> bool {
        let written = self.written();
        let is_written = |form: &[u8]| memchr::memmem::find(written, form).is_some();
        if memchr::memchr(b'"', written).is_none() || !has_line_break(cell) && is_written(cell.trim_ascii()) {
            return true;
        }
        // Spaces after the closing quote end up in the cell, and do no harm.
        let spaces = cell.iter().rev().take_while(|&&byte| byte == b' ').count();
        is_written(&in_quotes(cell)) || is_written(&in_quotes(&cell[..cell.len() - spaces]))
    }
}

fn has_line_break(text: &[u8]) -> bool {
    memchr::memchr2(b'\r', b'\n', text).is_some()
}

fn in_quotes(cell: &[u8]) -> Vec<u8> {
    let parts: Vec<_> = cell.split(|&byte| byte == b'"').collect();
    [b"\"", &parts.join(&b"\"\""[..])[..], b"\""].concat()
}

/// Keeps the bytes that are read through it, from the start of the current row.
struct Recorder<R> {
    source: R,
    bytes: Vec<u8>,
    /// Where `bytes` starts in the source.
    offset: u64,
    /// Where the current row starts in the source.
    row_start: u64,
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.drain(..(self.row_start - self.offset) as usize);
        self.offset = self.row_start;
        if self.bytes.len() > MOST_ROW_BYTES {
            return Err(io::Error::other("the row is over 16 MiB long; check for a quote that is never closed"));
        }
        let length = self.source.read(buffer)?;
        self.bytes.extend_from_slice(&buffer[..length]);
        Ok(length)
    }
}
