//! Charts, described by their data and drawn with plotters as SVG or PNG.

mod axis;
mod draw;

use std::path::Path;

pub use axis::Axis;
use plotters::prelude::{BitMapBackend, SVGBackend};

use crate::error::{Error, Result};

/// A PNG has this many pixels for each of the SVG's, which suits print.
const PNG_SCALE: u32 = 2;

pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub marks: Marks,
}

pub enum Marks {
    Series(Vec<Series>),
    /// A horizontal bar for each name of the y axis, with a length for each of `parts` and a note at its end.
    Bars {
        parts: Vec<String>,
        bars: Vec<(Vec<f64>, String)>,
    },
    /// For each name of the y axis, a ratio for each name of the x axis.
    Ratios(Vec<Vec<Option<f64>>>),
}

pub struct Series {
    pub name: String,
    pub style: Style,
    pub points: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Line,
    /// A line with each point's value above it.
    LabelledLine,
    Dots,
    /// A black line that keeps its height until the next point.
    Steps,
    /// Black rings, which single out points of another series.
    Rings,
}

impl Chart {
    pub fn svg(&self) -> Result<String> {
        let (frame, mut text) = (draw::Frame::of(self)?, String::new());
        frame.draw(SVGBackend::with_string(&mut text, frame.size(1)), 1).map_err(Error::internal)?;
        Ok(text)
    }

    /// Writes `NAME.svg` and `NAME.png` in `folder`, and gives the SVG.
    pub fn save(&self, folder: &Path, name: &str) -> Result<String> {
        let svg = self.svg()?;
        crate::text::write(&folder.join(format!("{name}.svg")), &svg)?;
        // plotters encodes only to a path, and does not replace a file in one step.
        let (frame, path) = (draw::Frame::of(self)?, folder.join(format!("{name}.png")));
        let scratch = tempfile::Builder::new().suffix(".png").tempfile_in(folder);
        let scratch = scratch.map_err(|cause| Error::io(&path, cause))?;
        let drawn = frame.draw(BitMapBackend::new(scratch.path(), frame.size(PNG_SCALE)), PNG_SCALE);
        drawn.map_err(|cause| Error::input(cause).context("cannot write the plot").in_file(&path))?;
        crate::text::write(&path, crate::text::read_bytes(scratch.path())?).map(|()| svg)
    }
}
