//! An axis: the values that it spans, and its labelled ticks.

use itertools::Itertools;
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

const MAX_TICKS: usize = 8;
/// A longer name loses its middle.
const MAX_LETTERS: usize = 44;

pub struct Axis {
    pub(super) title: String,
    pub(super) ticks: Vec<(f64, String)>,
    start: f64,
    end: f64,
    is_logarithmic: bool,
}

impl Axis {
    /// The values 0, 1, 2 and so on stand for `names`.
    pub fn of_names<T: AsRef<str>>(title: &str, names: impl IntoIterator<Item = T>) -> Self {
        let ticks = (0..).zip(names).map(|(index, name)| (f64::from(index), shortened(name.as_ref()))).collect_vec();
        Self {
            title: title.to_owned(),
            start: -0.5,
            end: ticks.len().max(1) as f64 - 0.5,
            ticks,
            is_logarithmic: false,
        }
    }

    /// The same axis, from its end to its start.
    pub fn reversed(self) -> Self {
        Self { start: self.end, end: self.start, ..self }
    }

    /// Spans `values` with a little to spare, but never reaches below zero.
    pub fn linear(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = bounds(values);
        let spare = 0.08 * (high - low).max(0.05 * high).max(0.01);
        let (start, end) = ((low - spare).max(0.0), high + spare);
        let ticks = RangedCoordf64::from(start..end).key_points(MAX_TICKS);
        Self { title: title.to_owned(), ticks: labelled(ticks), start, end, is_logarithmic: false }
    }

    /// Logarithmic if `values` span a factor of ten.
    pub fn fitting(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = bounds(values);
        if low <= 0.0 || high < 10.0 * low {
            return Self::linear(title, [low, high]);
        }
        let (start, end) = (low / 1.15, high * 1.15);
        let steps: &[f64] = if high < 1000.0 * low { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let decades = start.log10().floor() as i32..=end.log10().ceil() as i32;
        let ticks = decades.cartesian_product(steps).map(|(decade, step)| step * 10f64.powi(decade));
        let ticks = labelled(ticks.filter(|tick| (start..=end).contains(tick)).collect());
        Self { title: format!("{title}, log scale"), ticks, start, end, is_logarithmic: true }
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        (scaled(value) - scaled(self.start)) / (scaled(self.end) - scaled(self.start))
    }
}

fn bounds(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().filter(|value| value.is_finite()).minmax().into_option().unwrap_or((0.0, 1.0))
}

fn labelled(ticks: Vec<f64>) -> Vec<(f64, String)> {
    let label = |tick: f64| {
        let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
        let (unit, suffix) = units.into_iter().find(|&(unit, _)| tick >= unit).unwrap_or((1.0, ""));
        format!("{}{suffix}", format!("{:.4}", tick.abs() / unit).trim_end_matches('0').trim_end_matches('.'))
    };
    ticks.into_iter().map(|tick| (tick, label(tick))).collect()
}

/// `name` as it fits a chart. XML has no way to hold control characters.
pub(super) fn shortened(name: &str) -> String {
    let mut letters = name.chars().map(|letter| if letter.is_control() { ' ' } else { letter }).collect_vec();
    if letters.len() > MAX_LETTERS {
        letters.splice(MAX_LETTERS / 3..letters.len() - 2 * MAX_LETTERS / 3, ['…']);
    }
    letters.into_iter().collect()
}
