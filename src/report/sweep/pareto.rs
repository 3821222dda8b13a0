//! Cycles against area: the designs that no other beats in both, and the knee among them.

use itertools::Itertools;
use serde::Serialize;

use super::grid::{Choice, Grid, geometric_mean, is_of_extension, text};
use crate::report::chart::{Axis, Chart, Marks, Series, Style};

/// With more variants than this, colours tell only the base machines apart.
const MAX_COLOURS: usize = 12;

#[derive(Clone, Default, Serialize)]
pub struct Design {
    pub name: String,
    /// With the extension.
    pub area: f64,
    pub cycles: f64,
    /// Its machine, without and with the plan's parameters.
    #[serde(skip)]
    machine: [String; 2],
}

pub struct Front {
    all: Vec<Design>,
    /// By rising area.
    pub designs: Vec<Design>,
    pub knee: Option<usize>,
}

impl Front {
    /// A design is a setting of all other axes, with the geometric mean of the cycles of `workloads` and the mean of
    /// their areas. Each base machine is a design too. One that failed for any of the workloads is left out.
    pub fn new(grid: &Grid, workloads: &[Choice]) -> Self {
        let design = |choice: &Choice, name: String, [area, cycles]: [&str; 2]| {
            let column =
                |column| workloads.iter().map(|one| grid.number(&choice.and(one), column)).collect::<Option<Vec<_>>>();
            let row = grid.row(&choice.and(workloads.first()?))?;
            Some(Design {
                name: if grid.varying().contains(&"machine") {
                    name
                } else {
                    Choice::named(&text(row, "machine")).and(&Choice::named(&name)).name
                },
                area: column(area)?.iter().sum::<f64>() / workloads.len() as f64,
                cycles: geometric_mean(&column(cycles)?)?,
                machine: ["machine", "variant"].map(|column| text(row, column)),
            })
        };
        let bases = grid.combinations(&|axis| axis != "workload" && !is_of_extension(axis));
        let bases = bases.iter().filter_map(|choice| {
            design(choice, choice.and(&Choice::named("no extension")).name, ["base_area_gates", "baseline_cycles"])
        });
        let extended = grid.combinations(&|axis| axis != "workload");
        let extended =
            extended.iter().filter_map(|choice| design(choice, choice.name.clone(), ["total_area_gates", "cycles"]));
        Self::among(bases.chain(extended).collect())
    }

    fn among(all: Vec<Design>) -> Self {
        let mut designs: Vec<Design> = Vec::new();
        for design in all.iter().sorted_by(|a, b| a.area.total_cmp(&b.area).then(a.cycles.total_cmp(&b.cycles))) {
            if designs.last().is_none_or(|last| design.cycles < last.cycles) {
                designs.push(design.clone());
            }
        }
        Self { knee: knee(&designs), all, designs }
    }

    pub fn chart(&self, title: String, cycles: &str) -> Chart {
        let place = |design: &Design| (design.area, design.cycles);
        let detail = usize::from(self.all.iter().map(|design| &design.machine[1]).unique().count() <= MAX_COLOURS);
        let machines = self.all.iter().map(|design| &design.machine[detail]).unique().map(|name| {
            let points = self.all.iter().filter(|design| design.machine[detail] == *name).map(place).collect();
            Series { name: name.clone(), style: Style::Dots, points }
        });
        let front = Series {
            name: "Pareto front".to_owned(),
            style: Style::Steps,
            points: self.designs.iter().map(place).collect(),
        };
        let knee = self.knee.map(|knee| Series {
            name: "knee".to_owned(),
            style: Style::Rings,
            points: vec![place(&self.designs[knee])],
        });
        Chart {
            title,
            x: Axis::fitting("gates of core and extension", self.all.iter().map(|design| design.area)),
            y: Axis::fitting(cycles, self.all.iter().map(|design| design.cycles)),
            marks: Marks::Series(machines.chain([front]).chain(knee).collect()),
        }
    }
}

/// The design that lies farthest below the line between the front's ends, as in Satopää's Kneedle. Both scales are
/// logarithmic, so that their units do not matter.
fn knee(front: &[Design]) -> Option<usize> {
    let (first, last) = (front.first()?, front.last()?);
    let depth = |design: &Design| {
        let gained = (design.cycles / first.cycles).ln() / (last.cycles / first.cycles).ln();
        gained - (design.area / first.area).ln() / (last.area / first.area).ln()
    };
    let depths = front.iter().map(depth).enumerate().filter(|(_, depth)| *depth > 1e-9);
    depths.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn front(points: &[(f64, f64)]) -> Front {
        Front::among(points.iter().map(|&(area, cycles)| Design { area, cycles, ..Design::default() }).collect())
    }

    #[test]
    fn the_front_is_what_nothing_dominates() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let points = (0..20).map(|_| (f64::from(random.u8(1..12)), f64::from(random.u8(1..12)))).collect_vec();
            let is_dominated = |a: &(f64, f64)| points.iter().any(|b| b != a && b.0 <= a.0 && b.1 <= a.1);
            let best = points.iter().copied().filter(|a| !is_dominated(a)).sorted_by(|a, b| a.0.total_cmp(&b.0));
            let found = front(&points).designs.iter().map(|design| (design.area, design.cycles)).collect_vec();
            assert_eq!(found, best.dedup().collect_vec());
        }
    }

    #[test]
    fn the_knee_is_where_area_stops_paying() {
        assert_eq!(front(&[(40.0, 100.0), (41.0, 80.0), (44.0, 40.0), (60.0, 37.0), (90.0, 35.0)]).knee, Some(2));
        assert_eq!(front(&[(40.0, 100.0), (80.0, 99.0), (90.0, 35.0)]).knee, None);
        assert_eq!(front(&[(40.0, 100.0)]).knee, None);
    }
}
