//! One column of a CSV file.

use super::Summary;
use super::layout::{Layout, unwrapped};
use super::rows::{Rows, is_blank};
use super::text::{BYTE_ORDER_MARK, Text};
use crate::shared::{Result, quoted};
use csv::ByteRecord;
use std::io::BufRead;

pub struct Table {
    rows: Rows<Box<dyn BufRead>>,
    layout: Layout,
    skipped_lines: u64,
    /// The titles and the headings that are still to come.
    rows_to_skip: usize,
    /// The items' heading, if there is one.
    heading: Option<String>,
}

impl Table {
    pub fn new(text: Text, layout: Layout, summary: &mut Summary) -> Self {
        summary.titles += layout.titles as u64;
        Self {
            rows: Rows::new(text.reader, layout.delimiter),
            skipped_lines: text.skipped_lines,
            rows_to_skip: layout.titles + usize::from(layout.headings.is_some()),
            heading: layout.headings.as_ref().map(|headings| names(headings).swap_remove(layout.index)),
            layout,
        }
    }

    pub fn next_cell(&mut self, summary: &mut Summary) -> Result<Option<&[u8]>> {
        while self.rows.advance()? {
            self.check_quotes(summary)?;
            if is_blank(self.rows.cells.as_slice()) {
                continue;
            }
            if self.rows_to_skip > 0 {
                self.rows_to_skip -= 1;
                continue;
            }
            if self.repeats_headings(summary)? {
                summary.repeated_headings += 1;
                continue;
            }
            self.check_width()?;
            return Ok(Some(&self.rows.cells[self.layout.index]));
        }
        Ok(None)
    }

    pub fn line(&self) -> u64 {
        self.skipped_lines + self.rows.line()
    }

    /// A stray quote matters in the item's cell, and in one that it makes run over several lines.
    fn check_quotes(&self, summary: &mut Summary) -> Result {
        let cells = &self.rows.cells;
        let is_sound = if self.rows.spans_lines() {
            summary.rows_of_several_lines += 1;
            cells.iter().all(|cell| self.rows.is_well_quoted(cell))
        } else {
            self.rows_to_skip > 0 || cells.get(self.layout.index).is_none_or(|cell| self.rows.is_well_quoted(cell))
        };
        if !is_sound || self.rows.is_left_open() {
            let advice = "put a cell that has a quote in quotes, and double its own";
            return Err(format!("a quote opens here and is not closed at the end of its cell; {advice}").into());
        }
        Ok(())
    }

    /// Files that were joined end to end repeat their headings, each perhaps after a byte-order mark.
    fn repeats_headings(&self, summary: &mut Summary) -> Result<bool> {
        let Some((headings, heading)) = self.layout.headings.as_ref().zip(self.heading.as_ref()) else {
            return Ok(false);
        };
        let cells = &self.rows.cells;
        let has_mark = cells.as_slice().starts_with(BYTE_ORDER_MARK);
        if !has_mark && !cells.iter().any(|cell| cell.trim_ascii().eq_ignore_ascii_case(heading.as_bytes())) {
            return Ok(false);
        }
        let own_names = names(cells);
        let first_names = names(headings);
        if own_names == first_names {
            // Alone in its row, the word may as well be an item, and a spare item does less harm than a lost one.
            let is_item = self.layout.width == 1 && !has_mark;
            summary.items_like_heading += u64::from(is_item);
            return Ok(!is_item);
        }
        if first_names.iter().all(|name| own_names.contains(name)) {
            return Err("the headings come again in another order; give each table as a file of its own".into());
        }
        Ok(false)
    }

    fn check_width(&self) -> Result {
        let cells = &self.rows.cells;
        let width = self.layout.width;
        if cells.len() >= width && cells.iter().skip(width).all(is_blank) {
            return Ok(());
        }
        let fault = format!("the row that starts with {} has {} cells, not {width}", quoted(&cells[0]), cells.len());
        Err(format!("{fault}; check the quotes, remove a note, or give --comment or --skip-lines").into())
    }
}

/// The cells in the form in which headings are compared.
fn names(row: &ByteRecord) -> Vec<String> {
    row.iter().map(|cell| unwrapped(&String::from_utf8_lossy(cell)).to_ascii_lowercase()).collect()
}
