//! The chart of headline ratios.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::error::Error;
use std::path::Path;

const ROW_HEIGHT: i32 = 26;
const BARS_START: i32 = 350;
const BARS_WIDTH: f64 = 380.0;

pub fn draw(path: &Path, ratios: &[(String, f64)]) -> Result<(), Box<dyn Error>> {
    let bottom = ROW_HEIGHT * (ratios.len() as i32 + 2);
    let area = SVGBackend::new(path, (790, bottom as u32 + 8)).into_drawing_area();
    area.fill(&WHITE)?;
    let text = |size, anchor| ("sans-serif", size).into_font().color(&BLACK).pos(Pos::new(anchor, VPos::Center));
    area.draw_text("Times as fast as what it replaces, in server CPU per item", &text(19, HPos::Center), (395, 22))?;

    let most = ratios.iter().map(|&(_, ratio)| ratio).fold(1.0, f64::max);
    let x = |ratio: f64| BARS_START + (ratio / most * BARS_WIDTH) as i32;
    for ((name, ratio), row) in ratios.iter().zip(2..) {
        let y = row * ROW_HEIGHT + ROW_HEIGHT / 2;
        area.draw_text(name, &text(16, HPos::Right), (BARS_START - 8, y))?;
        area.draw(&Rectangle::new([(BARS_START, y - 9), (x(*ratio), y + 9)], RGBColor(36, 112, 178).filled()))?;
        area.draw_text(&format!("{ratio:.1}×"), &text(16, HPos::Left), (x(ratio.max(1.0)) + 6, y))?;
    }
    area.draw(&PathElement::new([(x(1.0), 2 * ROW_HEIGHT), (x(1.0), bottom)], BLACK))?;
    Ok(area.present()?)
}
