//! The charts that read a sweep along each of its axes.

use std::slice;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::grid::{Choice, Grid, geometric_mean, is_of_extension, is_of_machine, number, text, title};
use crate::explore::sweep::Row;
use crate::report::chart::{Axis, Chart, Marks, Series, Style};

/// The most lines in a chart, and the most rows or columns of a matrix. The tables have the rest.
const MAX_LINES: usize = 12;
const MAX_CELLS: usize = 64;
/// The most settings that get a matrix of reuse.
const MAX_MATRICES: usize = 6;

pub struct Figure {
    /// Of its files.
    pub name: String,
    pub caption: String,
    pub chart: Chart,
}

/// A ratio for a workload and a setting, given the places of its line and of its value on the x axis.
type Measure<'a> = &'a dyn Fn(&Choice, usize, usize) -> Option<f64>;

/// A ratio along one axis.
struct Reading<'a> {
    name: String,
    title: String,
    caption: String,
    x: (&'a str, &'a [Choice]),
    y: &'a str,
    lines: &'a [Choice],
    measure: Measure<'a>,
}

impl Reading<'_> {
    fn value(&self, workload: &Choice, line: usize, x: usize) -> Option<f64> {
        (self.measure)(&workload.and(&self.lines[line]).and(&self.x.1[x]), line, x)
    }

    /// The mean over the workloads as lines, and each workload's own values as a matrix.
    fn figures(&self, grid: &Grid) -> Vec<Figure> {
        let (workloads, xs) = (grid.along("workload"), 0..self.x.1.len().min(MAX_CELLS));
        let lines = 0..self.lines.len().min(MAX_LINES);
        let is_whole =
            |one: &&Choice| iproduct!(lines.clone(), xs.clone()).all(|(line, x)| self.value(one, line, x).is_some());
        let whole = workloads.iter().filter(is_whole).collect_vec();
        let series = lines.clone().map(|line| {
            let mean = |x| geometric_mean(&whole.iter().filter_map(|one| self.value(one, line, x)).collect_vec());
            let style = if lines.len() == 1 { Style::LabelledLine } else { Style::Line };
            let points = xs.clone().filter_map(|x| Some((x as f64, mean(x)?))).collect();
            Series { name: self.lines[line].name.clone(), style, points }
        });
        let series = series.collect_vec();
        let heights = series.iter().flat_map(|series| &series.points).flat_map(|point| [1.0, point.1, 1.03 * point.1]);
        let (y, x) =
            (Axis::linear(self.y, heights), || Axis::of_names(self.x.0, self.x.1[xs.clone()].iter().map(|x| &x.name)));
        let mean = if workloads.len() > 1 {
            format!("The geometric mean of {} workloads. ", whole.len())
        } else {
            String::new()
        };
        let cut = if lines.len() < self.lines.len() {
            format!(" Only the first {MAX_LINES} lines are drawn.")
        } else {
            String::new()
        };
        let mut figures = Vec::from_iter((!whole.is_empty()).then(|| Figure {
            name: self.name.clone(),
            caption: format!("{mean}{}{cut}", self.caption),
            chart: Chart { title: self.title.clone(), x: x(), y, marks: Marks::Series(series) },
        }));
        if let Some(last) = lines.last().filter(|_| workloads.len() > 1) {
            let ratios = workloads.iter().map(|one| xs.clone().map(|x| self.value(one, last, x)).collect()).collect();
            let y = Axis::of_names("", workloads.iter().map(|one| &one.name)).reversed();
            let title = Choice::named(&self.title).and(&Choice::named("by workload")).and(&self.lines[last]).name;
            let chart = Chart { title, x: x(), y, marks: Marks::Ratios(ratios) };
            figures.push(Figure { name: format!("{}-by-workload", self.name), caption: self.caption.clone(), chart });
        }
        figures
    }
}

/// Speedup against ports, count, area and the other axes of the extension.
pub fn of_limits(grid: &Grid) -> Vec<Figure> {
    let machines = grid.combinations(&is_of_machine);
    let against = |axis: &str, what: &str, xs: &[Choice], note: &str, measure: Measure| {
        let caption = format!("{note}{}", grid.held(&|other| other == axis || is_of_machine(other)));
        let (name, title) = (format!("speedup-{}", crate::text::file_word(axis)), format!("Speedup against {what}"));
        Reading { name, title, caption, x: (what, xs), y: "speedup over the base machine", lines: &machines, measure }
            .figures(grid)
    };
    let swept = grid.varying().filter(|axis| is_of_extension(axis)).flat_map(|axis| {
        let what = if axis == "ports" { "ports (inputs, outputs)".to_owned() } else { title(axis) };
        against(axis, &what, &grid.along(axis), "", &|choice, _, _| grid.number(choice, "speedup"))
    });
    let mut figures = swept.collect_vec();
    let steps = by_point(&grid.tables.instructions);
    let most = steps.values().map(Vec::len).max().unwrap_or(0);
    if !grid.varying().contains(&"max_instructions") && most > 0 {
        let counts = (1..=most).map(|count| Choice::named(&count.to_string())).collect_vec();
        let so_far = |choice: &Choice, _, step: usize| {
            let row = grid.row(choice)?;
            let reached = steps.get(&text(row, "point")).and_then(|steps| steps.get(step));
            reached.map_or_else(|| number(row, "speedup"), |step| number(step, "speedup_so_far"))
        };
        figures.extend(against("count", "instructions", &counts, "Each extension's first instructions. ", &so_far));
    }
    figures
}

/// What each machine and each parameter gains, without an extension and with one.
pub fn of_machines(grid: &Grid) -> Vec<Figure> {
    let lines = [Choice::named("no extension"), Choice::named("with extension")];
    let figures = grid.varying().filter(|axis| is_of_machine(axis)).flat_map(|axis| {
        let (values, what) = (grid.along(axis), title(axis));
        let gain = |choice: &Choice, line: usize, _| {
            let cycles = grid.number(choice, ["baseline_cycles", "cycles"][line])?;
            Some(grid.number(&choice.and(&values[0]), "baseline_cycles")? / cycles)
        };
        let reading = Reading {
            name: format!("gain-{}", crate::text::file_word(axis)),
            title: format!("Gain by {what}"),
            caption: format!(
                "In cycles, over {what} {} with no extension. {}",
                values[0].name,
                grid.held(&|other| other == axis)
            ),
            x: (&what, &values),
            y: "speedup over the first",
            lines: &lines,
            measure: &gain,
        };
        reading.figures(grid)
    });
    figures.collect()
}

/// What alias analysis, the selector and the compiler's other options gain, on machines by rising width.
pub fn of_compiler(grid: &Grid) -> Vec<Figure> {
    let slots = |machine: &Choice| grid.number(machine, "slots").unwrap_or(0.0) as u32;
    let machines = grid.combinations(&is_of_machine).into_iter().sorted_by_key(slots).map(|machine| {
        let own = grid.row(&machine).map(|row| text(row, "variant")).filter(|_| machine.name.is_empty());
        Choice::named(&own.unwrap_or_default()).and(&machine).and(&Choice::named(&format!("{}-wide", slots(&machine))))
    });
    let machines = machines.collect_vec();
    let axes = grid.varying().filter(|axis| *axis != "workload" && !is_of_machine(axis) && !is_of_extension(axis));
    let figures = axes.flat_map(|axis| {
        let (mut values, what) = (grid.along(axis), title(axis));
        values.sort_by_key(|value| value.name != "none");
        // Selectors differ most in how they use the extension. The other options are judged without one.
        let is_selector = axis == "selector";
        let (column, when) = if is_selector {
            ("cycles", "each with its own extension")
        } else {
            ("baseline_cycles", "with no extension")
        };
        let gain =
            |choice: &Choice, _, _| Some(grid.number(&choice.and(&values[0]), column)? / grid.number(choice, column)?);
        let held = grid.held(&|other| other == axis || is_of_machine(other) || !is_selector && is_of_extension(other));
        let (x, lines) = match &machines[..] {
            [only] => ((&*what, &values[..]), slice::from_ref(only)),
            _ => (("machine", &machines[..]), &values[1..]),
        };
        let reading = Reading {
            name: format!("gain-{}", crate::text::file_word(axis)),
            title: format!("Gain by {what}{}", if machines.len() > 1 { " and machine width" } else { "" }),
            caption: format!("Over {what} {} on the same machine, {when}. {held}", values[0].name),
            x,
            y: &format!("speedup over {}", values[0].name),
            lines,
            measure: &gain,
        };
        reading.figures(grid)
    });
    figures.collect()
}

/// Each program's gain from each workload's extension, for the settings at which that was measured.
pub fn of_reuse(grid: &Grid) -> Vec<Figure> {
    let (runs, workloads) = (by_point(&grid.tables.programs), grid.along("workload"));
    let programs = grid.tables.programs.iter().map(|row| text(row, "program")).unique().take(MAX_CELLS).collect_vec();
    let searched = |name: &String| workloads.iter().position(|workload| workload.name == *name).unwrap_or(usize::MAX);
    let programs = programs.into_iter().sorted_by_key(searched).collect_vec();
    let workloads = &workloads[..workloads.len().min(MAX_CELLS)];
    let runs_at =
        |choice: &Choice| grid.row(choice).and_then(|row| runs.get(&text(row, "point"))).into_iter().flatten();
    let is_measured = |role: &str, setting: &Choice| {
        workloads.iter().flat_map(|one| runs_at(&setting.and(one))).any(|run| text(run, "role") == role)
    };
    let all = grid.combinations(&|axis| axis != "workload");
    let settings =
        ["reuse", "holdout"].map(|role| all.iter().rev().filter(|setting| is_measured(role, setting)).collect_vec());
    let settings = settings.into_iter().find(|settings| !settings.is_empty()).unwrap_or_default();
    let matrix = |(index, setting): (usize, &&Choice)| {
        let gains = |program: &String| {
            let gain =
                |one| number(runs_at(&setting.and(one)).find(|run| text(run, "program") == *program)?, "speedup");
            workloads.iter().map(gain).collect()
        };
        let chart = Chart {
            title: "Each program's speedup from each workload's extension".to_owned(),
            x: Axis::of_names("the extension was found for", workloads.iter().map(|one| &one.name)),
            y: Axis::of_names("program", &programs).reversed(),
            marks: Marks::Ratios(programs.iter().map(gains).collect()),
        };
        let caption = if setting.name.is_empty() { String::new() } else { format!("With {}.", setting.name) };
        Figure { name: format!("reuse-{}", index + 1), caption, chart }
    };
    settings.iter().take(MAX_MATRICES).enumerate().map(matrix).collect()
}

fn by_point(rows: &[Row]) -> FxHashMap<String, Vec<&Row>> {
    let mut groups: FxHashMap<String, Vec<&Row>> = FxHashMap::default();
    rows.iter().for_each(|row| groups.entry(text(row, "point")).or_default().push(row));
    groups
}
