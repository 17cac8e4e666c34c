//! What count-min sketches store. The fields are frozen: a change is a new version.
//!
//! ```text
//! CMSk-TYPE    unsigned width, depth, total; a string of four-byte cells, row by row
//! sluice-cm    unsigned bytes of a cell; then the same, with cells of that size
//! ```

use super::core::{CellSize, Sketch};
use crate::codec::{DecodeError, Sink, Source};
use crate::memory::MemoryRule;
use crate::rows::Rows;

pub const VERSION: i32 = 1;

pub fn save_classic(sketch: &Sketch, sink: &mut dyn Sink) {
    sketch.rows.save(sink);
    sink.unsigned(sketch.total);
    sink.bytes(&sketch.cells);
}

pub fn save_sized(sketch: &Sketch, sink: &mut dyn Sink) {
    sink.unsigned(sketch.cell_size as u64);
    save_classic(sketch, sink);
}

pub fn load_classic(source: &mut dyn Source, rule: MemoryRule) -> Result<Sketch, DecodeError> {
    load_cells(CellSize::Four, source, rule)
}

pub fn load_sized(source: &mut dyn Source, rule: MemoryRule) -> Result<Sketch, DecodeError> {
    load_cells(CellSize::of(source.unsigned()?).ok_or(DecodeError::Field("cell size"))?, source, rule)
}

fn load_cells(cell_size: CellSize, source: &mut dyn Source, rule: MemoryRule) -> Result<Sketch, DecodeError> {
    let (rows, total) = (Rows::load(source)?, source.unsigned()?);
    Ok(Sketch { rows, cell_size, total, cells: rows.load_grid(cell_size as usize, source, rule)? })
}
