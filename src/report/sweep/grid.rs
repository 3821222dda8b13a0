//! A sweep's points as a grid, which can be read along any of its axes.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::explore::sweep::{Row, Tables, cell_text};

/// The axes along which more is allowed. While another axis varies, these stay at their widest.
pub const LIMITS: [&str; 4] = ["ports", "max_instructions", "max_area", "memory"];

pub fn text(row: &Row, column: &str) -> String {
    row.get(column).map(cell_text).unwrap_or_default()
}

pub fn number(row: &Row, column: &str) -> Option<f64> {
    row.get(column)?.as_f64()
}

pub fn geometric_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| crate::explore::geometric_mean(values.iter().map(|&value| (value, 1.0))))
}

/// A value on each of some axes.
#[derive(Clone, Default)]
pub struct Choice {
    pub name: String,
    /// Pairs of an axis and a place among its values.
    places: Vec<(usize, usize)>,
}

impl Choice {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), places: Vec::new() }
    }

    /// Both choices. Where they disagree, `other` holds.
    pub fn and(&self, other: &Self) -> Self {
        let name = [&self.name, &other.name].into_iter().filter(|name| !name.is_empty()).join(", ");
        Self { name, places: [&self.places[..], &other.places].concat() }
    }
}

pub struct Grid<'a> {
    pub tables: &'a Tables,
    values: Vec<IndexSet<String>>,
    /// The place on each axis that holds unless a choice says otherwise.
    reference: Vec<usize>,
    rows: FxHashMap<Vec<usize>, &'a Row>,
}

impl<'a> Grid<'a> {
    pub fn new(tables: &'a Tables) -> Self {
        let values = |axis: &String| {
            let mut values: IndexSet<String> = tables.points.iter().map(|row| text(row, axis)).collect();
            if LIMITS.contains(&axis.as_str()) {
                values.sort_by_cached_key(|value| {
                    let numbers = value.split(',').filter_map(|part| part.parse::<u32>().ok());
                    (numbers.map(u64::from).sum::<u64>(), value.clone())
                });
            }
            values
        };
        let values = tables.axes.iter().map(values).collect_vec();
        let reference = tables.axes.iter().zip(&values).map(|(axis, values)| match LIMITS.contains(&axis.as_str()) {
            true => values.len().saturating_sub(1),
            false => 0,
        });
        let places = |row: &Row| {
            let place = |(axis, values): (&String, &IndexSet<String>)| values.get_index_of(&text(row, axis));
            tables.axes.iter().zip(&values).filter_map(place).collect_vec()
        };
        let rows = tables.points.iter().map(|row| (places(row), row)).collect();
        Self { tables, reference: reference.collect(), values, rows }
    }

    /// The axes that have more than one value.
    pub fn varying(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.tables.axes.iter().zip(&self.values).filter(|(_, values)| values.len() > 1).map(|(axis, _)| axis.as_str())
    }

    /// Each value of `axis`.
    pub fn along(&self, axis: &str) -> Vec<Choice> {
        let Some(index) = self.tables.axes.iter().position(|known| known == axis) else { return Vec::new() };
        let name = |value: &String| if value.is_empty() { "none".to_owned() } else { value.clone() };
        let values = self.values[index].iter().enumerate();
        values.map(|(place, value)| Choice { name: name(value), places: vec![(index, place)] }).collect()
    }

    /// Each combination of the varying axes that `is_wanted` accepts. With no such axis there is one, without a name.
    pub fn combinations(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Choice> {
        let named = |axis: &str| {
            let name = |choice: Choice| Choice { name: setting(axis, &choice.name), ..choice };
            self.along(axis).into_iter().map(name).collect_vec()
        };
        let all = self.varying().filter(|axis| is_wanted(axis)).map(named).multi_cartesian_product();
        all.map(|choices| choices.iter().fold(Choice::default(), |all, choice| all.and(choice))).collect()
    }

    pub fn row(&self, choice: &Choice) -> Option<&'a Row> {
        let mut places = self.reference.clone();
        choice.places.iter().for_each(|&(axis, place)| places[axis] = place);
        self.rows.get(&places).copied()
    }

    pub fn number(&self, choice: &Choice, column: &str) -> Option<f64> {
        number(self.row(choice)?, column)
    }

    /// The sentence that gives the reference values of the varying axes, but for those that `is_free` accepts.
    pub fn held(&self, is_free: &dyn Fn(&str) -> bool) -> String {
        let Some(row) = self.row(&Choice::default()) else { return String::new() };
        let held = self.varying().filter(|axis| *axis != "workload" && !is_free(axis));
        let held = held.map(|axis| setting(axis, &text(row, axis))).join(", ");
        if held.is_empty() { held } else { format!("With {held}.") }
    }
}

/// Whether the axis chooses or changes the base machine.
pub fn is_of_machine(axis: &str) -> bool {
    axis.split('.').next() == Some("machine")
}

/// Whether it bears only on the extension, and leaves the baseline as it is.
pub fn is_of_extension(axis: &str) -> bool {
    LIMITS.contains(&axis) || ["forbid", "family", "merit"].contains(&axis)
}

/// An axis, as the reader would call it.
pub fn title(axis: &str) -> String {
    axis.strip_prefix("machine.").map_or_else(|| axis.replace('_', " "), str::to_owned)
}

fn setting(axis: &str, value: &str) -> String {
    match (axis, value) {
        ("machine" | "workload", _) => value.to_owned(),
        ("max_instructions", "1") => "≤ 1 instruction".to_owned(),
        ("max_instructions", _) => format!("≤ {value} instructions"),
        ("max_area", _) => format!("≤ {value} gates"),
        (_, "") => format!("{} none", title(axis)),
        _ => format!("{} {value}", title(axis)),
    }
}
