//! The page and the plots of a sweep.

mod figures;
mod grid;
mod pareto;

use std::path::Path;
use std::slice;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value as Json, json};

use self::figures::Figure;
use self::grid::{Choice, Grid, number, text, title};
use self::pareto::Front;
use super::{PAGE, page};
use crate::error::Result;
use crate::explore::sweep::{Row, Tables};

const PLOTS: &str = "plots";
/// What the names of our plots start with.
const PLOT_NAMES: [&str; 4] = ["pareto", "speedup-", "gain-", "reuse-"];
/// The most points that the page lists, and the most workloads that get a front of their own.
const MAX_ROWS: usize = 5000;
const MAX_FRONTS: usize = 64;
const MAX_ERRORS: usize = 20;

/// The figures of the table of points: the column, its heading and its decimals.
const FIGURES: [(&str, &str, usize); 8] = [
    ("speedup", "Speedup", 2),
    ("baseline_cycles", "Base cycles", 0),
    ("cycles", "Cycles", 0),
    ("instructions", "Instructions", 0),
    ("area_gates", "Added gates", 0),
    ("total_area_gates", "Total gates", 0),
    ("holdout_speedup", "Held-out speedup", 2),
    ("gap", "ILP gap", 3),
];

/// Writes the page, and each plot as SVG and PNG, in `folder`.
pub fn write_sweep(tables: &Tables, folder: &Path) -> Result<()> {
    let grid = Grid::new(tables);
    let workloads = finished(&grid);
    let front = Front::new(&grid, &workloads);
    let cycles = if workloads.len() > 1 { "cycles, geometric mean" } else { "cycles" };
    let overall = (!front.designs.is_empty()).then(|| Figure {
        name: "pareto".to_owned(),
        caption: String::new(),
        chart: front.chart("Cycles against area".to_owned(), cycles),
    });
    let fronts = workloads.iter().map(|one| (&one.name, Front::new(&grid, slice::from_ref(one)))).collect_vec();
    let own =
        fronts.iter().filter(|_| workloads.len() > 1).take(MAX_FRONTS).zip(1..).map(|((name, front), number)| Figure {
            name: format!("pareto-{number}-{}", crate::text::file_word(name)),
            caption: front.knee.map_or(String::new(), |knee| format!("The knee is {}.", front.designs[knee].name)),
            chart: front.chart(format!("Cycles against area: {name}"), "cycles"),
        });
    let sections = [
        ("front", Vec::from_iter(overall)),
        ("fronts", own.collect()),
        ("limits", figures::of_limits(&grid)),
        ("machines", figures::of_machines(&grid)),
        ("compiler", figures::of_compiler(&grid)),
        ("reuse", figures::of_reuse(&grid)),
    ];
    let failures = tables.points.iter().filter(|row| !text(row, "error").is_empty()).collect_vec();
    let errors = failures.iter().unique_by(|row| text(row, "error")).take(MAX_ERRORS);
    let context = json!({
        "name": tables.plan_name,
        "plan": tables.plan,
        "versions": format!("opsmith {}; {}", tables.opsmith_version, tables.clang_version),
        "count": tables.points.len(),
        "failed": failures.len(),
        "missing": tables.with_status("missing").count(),
        "errors": errors.map(|row| [text(row, "command"), text(row, "error")]).collect_vec(),
        "axes": grid.varying().map(|axis| (title(axis), grid.along(axis).len())).collect_vec(),
        "workloads": workloads.len(),
        "front": { "designs": front.designs, "knee": front.knee },
        "fronts": fronts.iter().map(|(name, front)| json!({ "name": name, "designs": front.designs, "knee": front.knee })).collect_vec(),
        "figures": saved(&sections, &folder.join(PLOTS))?,
        "points": points(&grid),
    });
    crate::text::write(&folder.join(PAGE), page::render("sweep.html", &context)?)
}

/// The front over all workloads, as the terminal shows it.
pub fn sweep_summary(tables: &Tables) -> String {
    let grid = Grid::new(tables);
    let Front { designs, knee, .. } = Front::new(&grid, &finished(&grid));
    let lines = designs.iter().enumerate().map(|(index, design)| {
        let (gain, mark) = (designs[0].cycles / design.cycles, if knee == Some(index) { "  (the knee)" } else { "" });
        format!("{:>9.0}  {:>12.0}  {gain:>6.2}x  {}{mark}\n", design.area, design.cycles, design.name)
    });
    let heading = format!("\n{:>9}  {:>12}  {:>7}  Pareto front\n", "gates", "cycles", "gain");
    if designs.is_empty() { String::new() } else { format!("{heading}{}\n", lines.format("")) }
}

/// The workloads that have a result at some point.
fn finished(grid: &Grid) -> Vec<Choice> {
    let done = grid.tables.points.iter().filter(|row| number(row, "cycles").is_some());
    let done = done.map(|row| text(row, "workload")).dedup().collect_vec();
    grid.along("workload").into_iter().filter(|workload| done.contains(&workload.name)).collect()
}

/// Saves the plots, removes those that an earlier plan left, and gives each section's figures for the page.
fn saved(sections: &[(&str, Vec<Figure>)], folder: &Path) -> Result<Json> {
    let all = || sections.iter().flat_map(|(_, figures)| figures);
    let save = |figure: &Figure| {
        let svg = figure.chart.save(folder, &figure.name)?;
        Ok(json!({ "svg": svg, "caption": figure.caption, "file": format!("{PLOTS}/{}", figure.name) }))
    };
    let section = |(name, figures): &(&str, Vec<Figure>)| {
        Ok((name.to_string(), figures.par_iter().map(save).collect::<Result<Vec<_>>>()?))
    };
    let shown = sections.iter().map(section).collect::<Result<Json>>()?;
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(stem) = name.strip_suffix(".svg").or(name.strip_suffix(".png")) else { continue };
        if PLOT_NAMES.iter().any(|start| stem.starts_with(start)) && all().all(|figure| figure.name != stem) {
            _ = std::fs::remove_file(entry.path());
        }
    }
    Ok(shown)
}

fn points(grid: &Grid) -> Json {
    let rows = &grid.tables.points;
    let axes = ["workload"].into_iter().chain(grid.varying()).unique().collect_vec();
    let figures =
        FIGURES.iter().filter(|(column, ..)| rows.iter().any(|row| number(row, column).is_some())).collect_vec();
    let cells = |row: &Row| {
        let figure = |&&(column, _, decimals): &&(&str, &str, usize)| match (number(row, column), decimals) {
            (None, _) => "–".to_owned(),
            (Some(number), 0) => page::grouped(number),
            (Some(number), _) => format!("{number:.decimals$}"),
        };
        json!({
            "settings": axes.iter().map(|axis| text(row, axis)).collect_vec(),
            "figures": figures.iter().map(figure).collect_vec(),
            "status": text(row, "status"), "point": text(row, "point"), "command": text(row, "command"),
        })
    };
    json!({
        "axes": axes.iter().map(|axis| title(axis)).collect_vec(),
        "headings": figures.iter().map(|(_, heading, _)| heading).collect_vec(),
        "rows": rows.iter().take(MAX_ROWS).map(cells).collect_vec(),
    })
}
