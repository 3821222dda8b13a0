//! Draws a chart. Its frame grows with its labels, so that none is cut off or covers another.

use itertools::Itertools;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::shortened;
use super::{Chart, Marks, Series, Style};
use crate::error::{Error, Result};

const FONT: &str = "sans-serif";
const FONT_SIZE: f64 = 16.0;
const TITLE_SIZE: f64 = 19.0;
/// The height of a line of text, with its spacing.
const LINE: f64 = 22.0;
const GAP: f64 = 8.0;
const PLOT: (f64, f64) = (600.0, 320.0);
const CELL_WIDTH: f64 = 44.0;
const INK: RGBColor = RGBColor(28, 35, 44);
const GRID: RGBColor = RGBColor(226, 230, 235);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(120, 120, 120),
    RGBColor(200, 190, 40),
];

type Point = (f64, f64);

/// Where the parts of a chart go.
pub struct Frame<'a> {
    chart: &'a Chart,
    /// The top left corner and the size of the area that holds the marks.
    corner: Point,
    plot: Point,
    size: Point,
    /// Whether the x axis's labels are too wide to lie side by side.
    is_turned: bool,
    legend: Vec<(String, Style)>,
}

impl<'a> Frame<'a> {
    pub fn of(chart: &'a Chart) -> Result<Self> {
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
            .map_err(|_| Error::internal("the charts' font is invalid"))?;
        let (columns, rows) = (chart.x.ticks.len() as f64, chart.y.ticks.len() as f64);
        let [x_width, y_width] = [&chart.x, &chart.y].map(|axis| widest(axis.ticks.iter().map(|tick| &*tick.1)));
        let (plot, legend, notes): (Point, Vec<(String, Style)>, f64) = match &chart.marks {
            Marks::Series(all) => {
                let named = all.iter().filter(|series| !series.name.is_empty());
                let legend = named.map(|series| (shortened(&series.name), series.style)).collect();
                ((PLOT.0.max(columns * 1.6 * LINE), PLOT.1), legend, 0.0)
            }
            Marks::Bars { parts, bars } => {
                let legend = parts.iter().map(|part| (shortened(part), Style::Dots)).collect();
                ((PLOT.0, rows.max(2.0) * (LINE + 4.0)), legend, widest(bars.iter().map(|bar| &*bar.1)) / 2.0)
            }
            Marks::Ratios(_) => {
                let cell = (x_width + 2.0 * GAP).min(1.3 * PLOT.0 / columns).max(CELL_WIDTH);
                ((columns * cell, rows * (LINE + 4.0)), Vec::new(), 0.0)
            }
        };
        let is_turned = (x_width + GAP) * columns > plot.0;
        let corner = (y_width + 2.0 * GAP + if chart.y.title.is_empty() { 0.0 } else { LINE + GAP }, 2.0 * LINE);
        let right = notes + 2.0 * LINE + widest(legend.iter().map(|entry| &*entry.0));
        let bottom = LINE + 2.0 * GAP + if is_turned { x_width + GAP } else { LINE };
        let size = (
            (corner.0 + plot.0 + right + GAP).max(width(&chart.title) * TITLE_SIZE / FONT_SIZE + 2.0 * GAP),
            corner.1 + (plot.1 + bottom).max(legend.len() as f64 * LINE + GAP).max(width(&chart.y.title) + GAP),
        );
        Ok(Self { chart, corner, plot, size, is_turned, legend })
    }

    pub fn size(&self, scale: u32) -> (u32, u32) {
        (self.size.0.ceil() as u32 * scale, self.size.1.ceil() as u32 * scale)
    }

    pub fn draw<B: DrawingBackend>(&self, backend: B, scale: u32) -> Result<(), String> {
        let mut canvas = Plotter { area: backend.into_drawing_area(), scale: f64::from(scale), failure: None };
        canvas.rectangle((0.0, 0.0), (self.size.0 + 1.0, self.size.1 + 1.0), WHITE);
        self.axes(&mut canvas);
        match &self.chart.marks {
            Marks::Series(all) => all.iter().enumerate().for_each(|(index, one)| self.series(&mut canvas, index, one)),
            Marks::Bars { bars, .. } => self.bars(&mut canvas, bars),
            Marks::Ratios(rows) => self.ratios(&mut canvas, rows),
        }
        self.legend(&mut canvas);
        let presented = canvas.area.present().map_err(|cause| cause.to_string());
        canvas.failure.map_or(presented, Err)
    }

    fn place(&self, (x, y): Point) -> Point {
        let Self { chart, corner, plot, .. } = self;
        (corner.0 + plot.0 * chart.x.fraction(x), corner.1 + plot.1 * (1.0 - chart.y.fraction(y)))
    }

    fn axes(&self, canvas: &mut dyn Canvas) {
        let (Chart { title, x, y, marks }, (left, top)) = (self.chart, self.corner);
        let (right, bottom) = (left + self.plot.0, top + self.plot.1);
        canvas.text(title, (GAP, LINE - 4.0), Text { size: TITLE_SIZE, ..Text::at(HPos::Left) });
        for (tick, label) in &x.ticks {
            let across = left + self.plot.0 * x.fraction(*tick);
            canvas.line(&[(across, top), (across, bottom)], GRID, 1.0);
            match self.is_turned {
                true => canvas.text(label, (across, bottom + GAP), Text::at(HPos::Right).turned()),
                false => canvas.text(label, (across, bottom + 0.7 * LINE), Text::at(HPos::Center)),
            }
        }
        for (tick, label) in &y.ticks {
            let down = bottom - self.plot.1 * y.fraction(*tick);
            if matches!(marks, Marks::Series(_)) {
                canvas.line(&[(left, down), (right, down)], GRID, 1.0);
            }
            canvas.text(label, (left - GAP, down), Text::at(HPos::Right));
        }
        canvas.line(&[(left, top), (left, bottom), (right, bottom)], INK, 1.0);
        let labels = if self.is_turned { widest(x.ticks.iter().map(|tick| &*tick.1)) + GAP } else { LINE };
        let middle = ((left + right) / 2.0).max(width(&x.title) / 2.0 + GAP);
        canvas.text(&x.title, (middle, bottom + labels + 0.8 * LINE), Text::at(HPos::Center));
        let middle = ((top + bottom) / 2.0).max(top + width(&y.title) / 2.0);
        canvas.text(&y.title, (GAP + LINE / 2.0, middle), Text::at(HPos::Center).turned());
    }

    fn series(&self, canvas: &mut dyn Canvas, index: usize, series: &Series) {
        let places = series.points.iter().map(|&point| self.place(point)).collect_vec();
        match series.style {
            Style::Line | Style::LabelledLine => canvas.line(&places, colour(index), 2.0),
            Style::Steps => {
                let corners = places.iter().tuple_windows().flat_map(|(from, to)| [*from, (to.0, from.1), *to]);
                return canvas.line(&corners.collect_vec(), INK, 1.0);
            }
            Style::Dots | Style::Rings => {}
        }
        for (&place, (_, value)) in places.iter().zip(&series.points) {
            marker(canvas, place, index, series.style);
            if series.style == Style::LabelledLine {
                canvas.text(&format!("{value:.2}"), (place.0, place.1 - 0.7 * LINE), Text::at(HPos::Center));
            }
        }
    }

    fn bars(&self, canvas: &mut dyn Canvas, bars: &[(Vec<f64>, String)]) {
        for (row, (lengths, note)) in (0..).map(f64::from).zip(bars) {
            let mut end = 0.0;
            for (index, &length) in lengths.iter().enumerate().filter(|(_, length)| **length > 0.0) {
                canvas.rectangle(self.place((end, row - 0.36)), self.place((end + length, row + 0.36)), colour(index));
                end += length;
            }
            let (across, down) = self.place((end, row));
            canvas.text(note, (across + GAP / 2.0, down), Text::at(HPos::Left));
        }
    }

    fn ratios(&self, canvas: &mut dyn Canvas, rows: &[Vec<Option<f64>>]) {
        let strongest = rows.iter().flatten().flatten().map(|ratio| ratio.ln().abs()).fold(0.2, f64::max);
        for (row, ratios) in (0..).map(f64::from).zip(rows) {
            for (column, ratio) in (0..).map(f64::from).zip(ratios) {
                // The root keeps a small gain visible beside a large one.
                let strength = ratio.map_or(0.0, |ratio| (ratio.ln().abs() / strongest).sqrt());
                let RGBColor(red, green, blue) = if *ratio < Some(1.0) { COLOURS[3] } else { COLOURS[0] };
                let tint = |full: u8| (247.0 - strength * (247.0 - f64::from(full))) as u8;
                let corners = [-0.48, 0.48].map(|half| self.place((column + half, row + half)));
                canvas.rectangle(corners[0], corners[1], RGBColor(tint(red), tint(green), tint(blue)));
                let decimals = if *ratio < Some(10.0) { 2 } else { 1 };
                let text = ratio.map_or("–".to_owned(), |ratio| format!("{ratio:.decimals$}"));
                let colour = if strength > 0.72 { WHITE } else { INK };
                canvas.text(&text, self.place((column, row)), Text { colour, ..Text::at(HPos::Center) });
            }
        }
    }

    fn legend(&self, canvas: &mut dyn Canvas) {
        let left = self.size.0 - GAP - widest(self.legend.iter().map(|entry| &*entry.0));
        for (index, (name, style)) in self.legend.iter().enumerate() {
            let down = self.corner.1 + LINE * (index as f64 + 0.5);
            match style {
                Style::Steps => canvas.line(&[(left - 24.0, down), (left - 6.0, down)], INK, 1.0),
                _ => marker(canvas, (left - 15.0, down), index, *style),
            }
            canvas.text(name, (left, down), Text::at(HPos::Left));
        }
    }
}

fn colour(index: usize) -> RGBColor {
    COLOURS[index % COLOURS.len()]
}

/// Once the colours are used up, the shape changes.
fn marker(canvas: &mut dyn Canvas, (x, y): Point, index: usize, style: Style) {
    match index / COLOURS.len() % 3 {
        _ if style == Style::Rings => canvas.circle((x, y), 9.0, INK, false),
        0 => canvas.circle((x, y), 4.0, colour(index), true),
        1 => canvas.rectangle((x - 4.0, y - 4.0), (x + 4.0, y + 4.0), colour(index)),
        _ => canvas.circle((x, y), 4.0, colour(index), false),
    }
}

/// With room to spare, since a browser picks its own font.
fn width(text: &str) -> f64 {
    let measured = (FONT, FONT_SIZE).into_font().box_size(text).map_or(0, |(width, _)| width);
    let wide_letters = text.chars().filter(|&letter| letter >= '\u{2e80}').count();
    f64::from(measured) + 0.4 * FONT_SIZE * wide_letters as f64
}

fn widest<'a>(texts: impl Iterator<Item = &'a str>) -> f64 {
    texts.map(width).fold(0.0, f64::max)
}

struct Text {
    anchor: HPos,
    size: f64,
    colour: RGBColor,
    /// Whether it reads upwards.
    is_turned: bool,
}

impl Text {
    fn at(anchor: HPos) -> Self {
        Self { anchor, size: FONT_SIZE, colour: INK, is_turned: false }
    }

    fn turned(self) -> Self {
        Self { is_turned: true, ..self }
    }
}

/// The shapes that charts are made of, whatever the format and the scale.
trait Canvas {
    fn line(&mut self, points: &[Point], colour: RGBColor, width: f64);
    fn rectangle(&mut self, corner: Point, opposite: Point, colour: RGBColor);
    fn circle(&mut self, centre: Point, radius: f64, colour: RGBColor, filled: bool);
    fn text(&mut self, text: &str, place: Point, style: Text);
}

struct Plotter<B: DrawingBackend> {
    area: DrawingArea<B, Shift>,
    scale: f64,
    failure: Option<String>,
}

impl<B: DrawingBackend> Plotter<B> {
    fn pixel(&self, (x, y): Point) -> (i32, i32) {
        ((x * self.scale).round() as i32, (y * self.scale).round() as i32)
    }

    fn note(&mut self, drawn: Result<(), DrawingAreaErrorKind<B::ErrorType>>) {
        self.failure = self.failure.take().or(drawn.err().map(|cause| cause.to_string()));
    }
}

impl<B: DrawingBackend> Canvas for Plotter<B> {
    fn line(&mut self, points: &[Point], colour: RGBColor, width: f64) {
        let pixels = points.iter().map(|&point| self.pixel(point)).dedup().collect_vec();
        if pixels.len() > 1 {
            self.note(self.area.draw(&PathElement::new(pixels, colour.stroke_width((width * self.scale) as u32))));
        }
    }

    fn rectangle(&mut self, corner: Point, opposite: Point, colour: RGBColor) {
        self.note(self.area.draw(&Rectangle::new([self.pixel(corner), self.pixel(opposite)], colour.filled())));
    }

    fn circle(&mut self, centre: Point, radius: f64, colour: RGBColor, filled: bool) {
        let style = if filled { colour.filled() } else { colour.stroke_width(2 * self.scale as u32) };
        self.note(self.area.draw(&Circle::new(self.pixel(centre), (radius * self.scale) as i32, style)));
    }

    fn text(&mut self, text: &str, place: Point, Text { anchor, size, colour, is_turned }: Text) {
        let turn = if is_turned { FontTransform::Rotate270 } else { FontTransform::None };
        let font = (FONT, size * self.scale).into_font().transform(turn);
        if !text.is_empty() {
            let style = font.color(&colour).pos(Pos::new(anchor, VPos::Center));
            self.note(self.area.draw_text(text, &style, self.pixel(place)));
        }
    }
}
