//! The one reader of bulk data: items of a fixed width, or lines.

use crate::simd;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use std::num::NonZeroUsize;

pub const MAX_BYTES: usize = 64 << 20;
pub const MAX_ITEMS: usize = 10_000_000;

const BLOCK: usize = 64;
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug, Clone, Copy)]
pub enum Framing {
    Width(NonZeroUsize),
    Lines,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BulkError {
    #[error("bulk data is {0} bytes and one call takes at most {MAX_BYTES} (64 MiB); split the input")]
    TooLong(usize),
    #[error("bulk data holds {0} items and one call takes at most {MAX_ITEMS}; split the input")]
    TooMany(usize),
    #[error(
        "bulk data is {len} bytes, which is not a multiple of WIDTH {width}; check for a trailing line end, or use LINES"
    )]
    Ragged { len: usize, width: usize },
    #[error("bulk data starts with a UTF-16 byte-order mark; save the file as UTF-8")]
    Utf16,
    #[error("bulk data has lines that end in a bare CR; save the file with LF or CRLF line ends")]
    BareCarriageReturns,
}

/// Checked bulk data. A place is one fixed-width item or one line, empty or not.
#[derive(Debug, Clone, Copy)]
pub struct Bulk<'a> {
    data: &'a [u8],
    /// Where the first item starts: after the byte-order mark, if there is one.
    start: usize,
    framing: Framing,
    places: usize,
}

impl<'a> Bulk<'a> {
    pub fn new(data: &'a [u8], framing: Framing) -> Result<Self, BulkError> {
        let len = data.len();
        if len > MAX_BYTES {
            return Err(BulkError::TooLong(len));
        }
        let (start, places) = match framing {
            Framing::Width(width) if len % width == 0 => (0, len / width),
            Framing::Width(width) => return Err(BulkError::Ragged { len, width: width.get() }),
            Framing::Lines => {
                let text = data.strip_prefix(UTF8_MARK).unwrap_or(data);
                (len - text.len(), count_lines(text)?)
            }
        };
        let bulk = Self { data, start, framing, places };
        let items = bulk.most_items();
        if items > MAX_ITEMS {
            return Err(BulkError::TooMany(items));
        }
        Ok(bulk)
    }

    pub fn places(&self) -> usize {
        self.places
    }

    /// The number of items, or more where empty lines are too few to be worth counting.
    pub fn most_items(&self) -> usize {
        match self.framing {
            Framing::Lines if self.places > MAX_ITEMS => self.items().count(),
            _ => self.places,
        }
    }

    /// Each item with its place.
    pub fn items(&self) -> Items<'a> {
        Items {
            data: self.data,
            framing: self.framing,
            at: self.start,
            place: 0,
            places: self.places,
            scanned: 0,
            line_ends: 0,
        }
    }

    /// Data that holds just the first `count` items.
    pub fn prefix(&self, count: usize) -> Vec<u8> {
        let mut items = self.items();
        items.by_ref().take(count).for_each(drop);
        // An empty line follows, since a single line with a CR in it would be refused.
        let end: &[u8] = if let Framing::Lines = self.framing { b"\n" } else { b"" };
        [&self.data[..items.at.min(self.data.len())], end].concat()
    }
}

fn count_lines(text: &[u8]) -> Result<usize, BulkError> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = text {
        return Err(BulkError::Utf16);
    }
    let Some((_, before_last)) = text.split_last() else {
        return Ok(0);
    };
    let lines = memchr::memchr_iter(b'\n', before_last).count() + 1;
    // Such a file would otherwise be taken, silently, for one long item.
    if lines == 1 && text.trim_ascii_end().contains(&b'\r') {
        return Err(BulkError::BareCarriageReturns);
    }
    Ok(lines)
}

pub struct Items<'a> {
    data: &'a [u8],
    framing: Framing,
    /// Where the next place starts.
    at: usize,
    place: usize,
    places: usize,
    /// How far the search for line ends has got, and a bit for each that is left in its last block.
    scanned: usize,
    line_ends: u64,
}

impl Items<'_> {
    /// Lines are short, so one search for each would cost more than all the rest of an add.
    #[inline(always)]
    fn next_line_end(&mut self) -> usize {
        while self.line_ends == 0 {
            let Some(rest) = self.data.get(self.scanned..) else {
                return self.data.len();
            };
            self.line_ends = line_ends(simd::level(), rest);
            self.scanned += BLOCK;
        }
        let end = self.scanned - BLOCK + self.line_ends.trailing_zeros() as usize;
        self.line_ends &= self.line_ends - 1;
        end
    }
}

/// A bit for each LF among the first [`BLOCK`] bytes.
#[inline(never)]
fn line_ends(level: Level, bytes: &[u8]) -> u64 {
    match bytes.first_chunk::<BLOCK>() {
        Some(block) => dispatch!(level, simd => u8x64::from_slice(simd, block).simd_eq(b'\n').to_bitmask()),
        None => bytes.iter().rfold(0, |ends, &byte| ends << 1 | u64::from(byte == b'\n')),
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = (usize, &'a [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while self.at < self.data.len() {
            let start = self.at;
            self.place += 1;
            let item = match self.framing {
                Framing::Width(width) => {
                    self.at += width.get();
                    &self.data[start..self.at]
                }
                Framing::Lines => {
                    let line = &self.data[start..self.next_line_end()];
                    self.at += line.len() + 1;
                    line.strip_suffix(b"\r").unwrap_or(line)
                }
            };
            if !item.is_empty() {
                return Some((self.place - 1, item));
            }
        }
        None
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.places - self.place))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(data: &[u8]) -> (usize, Vec<(usize, &[u8])>) {
        let bulk = Bulk::new(data, Framing::Lines).unwrap();
        (bulk.places(), bulk.items().collect())
    }

    fn width(bytes: usize) -> Framing {
        Framing::Width(bytes.try_into().unwrap())
    }

    #[test]
    fn files_as_people_save_them_read_alike() {
        for file in [&b"a\nbc\n"[..], b"a\nbc", b"a\r\nbc\r\n", b"a\r\nbc\r", b"\xef\xbb\xbfa\r\nbc"] {
            assert_eq!(lines(file), (2, vec![(0, &b"a"[..]), (1, b"bc")]));
        }
    }

    #[test]
    fn empty_lines_keep_their_place() {
        assert_eq!(lines(b"\na\r\n\r\nb\n\n"), (5, vec![(1, &b"a"[..]), (3, b"b")]));
        assert_eq!(lines(b""), (0, vec![]));
        assert_eq!(lines(UTF8_MARK), (0, vec![]));
    }

    #[test]
    fn lines_of_any_length_split_as_plain_code_splits_them() {
        let mut random = fastrand::Rng::with_seed(6);
        for len in 1..400 {
            let data: Vec<u8> =
                (0..len).map(|_| if random.usize(..2 + len % 90) == 0 { b'\n' } else { b'x' }).collect();
            let expected = data.split(|&byte| byte == b'\n').enumerate().filter(|(_, line)| !line.is_empty());
            assert_eq!(lines(&data).1, expected.collect::<Vec<_>>());
            let plain = (0..len.min(BLOCK)).filter(|&at| data[at] == b'\n').map(|at| 1 << at).sum();
            simd::available()
                .into_iter()
                .for_each(|(name, level)| assert_eq!(line_ends(level, &data), plain, "{name}"));
        }
    }

    #[test]
    fn a_prefix_reads_as_the_first_items() {
        let bulk = Bulk::new(b"\xef\xbb\xbfa\r\n\nb\nc", Framing::Lines).unwrap();
        assert_eq!(bulk.prefix(2), b"\xef\xbb\xbfa\r\n\nb\n\n");
        assert_eq!(lines(&Bulk::new(b"a\rb\nc", Framing::Lines).unwrap().prefix(1)).1, [(0, &b"a\rb"[..])]);
        assert_eq!(Bulk::new(b"aabbcc", width(2)).unwrap().prefix(2), b"aabb");
    }

    #[test]
    fn refusals_name_the_cause() {
        let refusal = |data: &[u8], framing| Bulk::new(data, framing).unwrap_err();
        assert_eq!(refusal(b"\xff\xfea\0", Framing::Lines), BulkError::Utf16);
        assert_eq!(refusal(b"a\rb\r", Framing::Lines), BulkError::BareCarriageReturns);
        assert_eq!(refusal(b"abc", width(2)), BulkError::Ragged { len: 3, width: 2 });
        assert_eq!(refusal(&vec![0; MAX_BYTES + 1], Framing::Lines), BulkError::TooLong(MAX_BYTES + 1));
        assert_eq!(refusal(&vec![0; MAX_ITEMS + 1], width(1)), BulkError::TooMany(MAX_ITEMS + 1));
    }

    #[test]
    fn empty_lines_do_not_count_toward_the_limit() {
        assert!(Bulk::new(&b"a\n\n".repeat(MAX_ITEMS), Framing::Lines).is_ok());
    }
}
