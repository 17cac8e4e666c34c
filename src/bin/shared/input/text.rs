//! From a file to its text: unpacked, decoded, and without comments.

use super::{InputOptions, MOST_ROW_BYTES};
use crate::shared::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;
use regex::bytes::Regex;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::rc::Rc;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const BUFFER_BYTES: usize = 64 << 10;

/// How some packed formats start, and what to do about each.
const SIGNATURES: [(&[u8], &str); 7] = [
    (b"\x1f\x8b\x08", "is packed with gzip; end its name in .gz, or pipe it through zcat"),
    (b"PK\x03\x04", "is a zip archive or a spreadsheet; unpack it, or save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "is packed with zstd; pipe it through zstdcat"),
    (b"\xfd7zXZ\0", "is packed with xz; pipe it through xzcat"),
    (b"BZh91AY&", "is packed with bzip2; pipe it through bzcat"),
    (b"7z\xbc\xaf\x27\x1c", "is a 7z archive; unpack it"),
    (b"\xd0\xcf\x11\xe0", "is a spreadsheet or another Office file; save it as CSV"),
];

pub struct Text {
    pub reader: Box<dyn BufRead>,
    /// How many of the file's lines came before those of `reader`.
    pub skipped_lines: u64,
    /// Whether what has been read so far ends as a whole file would: in a line end, or in an archive's checksum.
    pub ends_well: Rc<Cell<bool>>,
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn buffered(reader: impl Read + 'static) -> Box<dyn BufRead> {
    Box::new(BufReader::with_capacity(BUFFER_BYTES, reader))
}

impl Text {
    pub fn open(path: &Path, options: &InputOptions, progress: &ProgressBar) -> Result<Self> {
        let file: Box<dyn Read> =
            if is_standard_input(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let file = progress.wrap_read(file);
        let is_packed = has_extension(path, "gz");
        let bytes = if is_packed { buffered(Unpacked(MultiGzDecoder::new(file))) } else { buffered(file) };
        let mut text = Self { reader: bytes, skipped_lines: 0, ends_well: Rc::new(is_packed.into()) };

        let start = text.peek(8)?;
        if let Some((_, advice)) = SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature))
            && !options.as_written
        {
            return Err(format!("the input {advice}").into());
        }
        if options.decodes() {
            // UTF-8 passes through undecoded, so that a bad byte is refused and not replaced.
            let mut decoding = DecodeReaderBytesBuilder::new();
            decoding.encoding(options.encoding).utf8_passthru(options.encoding.is_none());
            text.reader = buffered(decoding.bom_override(true).strip_bom(true).build(text.reader));
        } else if start.starts_with(BYTE_ORDER_MARK) {
            text.reader.consume(BYTE_ORDER_MARK.len());
        }
        if !is_packed {
            text.reader = buffered(Watched { source: text.reader, ends_well: text.ends_well.clone() });
        }
        text.skip_lines(options.skip_lines)?;
        if let Some(marker) = &options.comment {
            text.reader = buffered(Uncommented::new(text.reader, marker)?);
        }
        Ok(text)
    }

    /// Up to `length` of the next bytes, which stay to be read.
    pub fn peek(&mut self, length: u64) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        self.reader.by_ref().take(length).read_to_end(&mut start)?;
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        self.reader = Box::new(Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }

    pub fn skip_lines(&mut self, count: u64) -> io::Result<()> {
        for _ in 0..count {
            if self.reader.skip_until(b'\n')? == 0 {
                break;
            }
            self.skipped_lines += 1;
        }
        Ok(())
    }
}

/// Replaces `lines` with what the reader has at hand, and the rest of its last line. They are empty at the end.
pub fn read_whole_lines(reader: &mut dyn BufRead, lines: &mut Vec<u8>) -> io::Result<()> {
    lines.clear();
    lines.extend_from_slice(reader.fill_buf()?);
    reader.consume(lines.len());
    let ends_mid_line = lines.last().is_some_and(|&byte| byte != b'\n');
    if ends_mid_line && reader.take(MOST_ROW_BYTES as u64).read_until(b'\n', lines)? == MOST_ROW_BYTES {
        return Err(io::Error::other("a line here or soon after is over 16 MiB long; check the file's line ends"));
    }
    Ok(())
}

/// Says of an error that it is the archive's.
struct Unpacked<R>(R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error: io::Error| io::Error::other(format!("the archive is damaged or cut off: {error}"));
        self.0.read(buffer).map_err(explain)
    }
}

/// Notes how the latest bytes end.
struct Watched {
    source: Box<dyn BufRead>,
    ends_well: Rc<Cell<bool>>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        if let Some(last) = buffer[..length].last() {
            self.ends_well.set(b"\r\n".contains(last));
        }
        Ok(length)
    }
}

/// Drops comments, and keeps their line ends so that lines keep their numbers.
struct Uncommented {
    source: Box<dyn BufRead>,
    comment: Regex,
    unread: Cursor<Vec<u8>>,
}

impl Uncommented {
    fn new(source: Box<dyn BufRead>, marker: &str) -> Result<Self> {
        let comment = Regex::new(&format!(r"{}(?-u:[^\r\n])*", regex::escape(marker)))?;
        Ok(Self { source, comment, unread: Cursor::default() })
    }
}

impl Read for Uncommented {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.fill_buf()?.is_empty() {
            let mut lines = Vec::new();
            read_whole_lines(&mut self.source, &mut lines)?;
            if lines.is_empty() {
                break;
            }
            self.unread = Cursor::new(self.comment.replace_all(&lines, b"").into_owned());
        }
        self.unread.read(buffer)
    }
}
