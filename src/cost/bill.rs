//! Counting a netlist's parts, and those on its longest path.

use cranelift_entity::EntityRef;

use super::netlist::{Kind, Netlist};
use super::parts::{Parts, Use};
use super::{Estimate, Library, Output, Part};
use crate::ir::Gates;

/// A number for each part.
pub type Counts = [f64; Part::ALL.len()];

/// What a netlist is made of, by [`Part`].
#[derive(Clone, Debug, Default)]
pub struct Bill {
    pub area: Counts,
    /// The parts on the longest path of any stage.
    pub path: Counts,
}

#[derive(Clone, Copy, Default)]
struct Path {
    parts: Counts,
    ns: f64,
    through_adder: bool,
}

impl Path {
    fn pass<'u>(&mut self, uses: impl IntoIterator<Item = &'u Use>, times: usize) {
        for step in uses {
            self.parts[step.part as usize] += step.depth * times as f64;
            self.ns += step.ns() * times as f64;
        }
    }

    fn keep_longer(&mut self, other: &Self) {
        if other.ns > self.ns {
            *self = *other;
        }
    }
}

impl Use {
    pub(super) fn ns(&self) -> f64 {
        self.depth * Library::in_use().price(self.part).ns
    }
}

impl Bill {
    /// `outputs` say how long results wait in registers.
    pub(super) fn of(netlist: &Netlist, outputs: &[Output]) -> Self {
        let mut area = Counts::default();
        let mut count = |part: Part, number: f64| area[part as usize] += number;
        let mut paths = vec![Path::default(); netlist.cells.len()];
        let mut longest = Path::default();
        for (id, cell) in netlist.live_cells() {
            let (parts, mut path) = (Parts::of(cell, netlist), Path::default());
            for driver in cell.drivers().into_iter().filter(|&driver| netlist.cells[driver].last_stage() == cell.stage)
            {
                path.keep_longer(&paths[driver.index()]);
            }
            let overlap = parts.overlap.filter(|_| path.through_adder);
            parts.all().chain(&overlap).for_each(|step| count(step.part, step.count));
            path.pass(&parts.lead, 1);
            let mut remaining = parts.levels();
            for cut in cell.cuts.iter().map(|&cut| usize::from(cut)) {
                path.pass(&parts.level, remaining - cut);
                longest.keep_longer(&std::mem::take(&mut path));
                count(Part::FlipFlop, parts.bits_after[parts.levels() - cut - 1].into());
                remaining = cut;
            }
            path.pass(&parts.level, remaining);
            path.pass(parts.tail.iter().chain(overlap.iter().filter(|_| cell.cuts.is_empty())), 1);
            path.through_adder |= parts.overlap.is_some();
            longest.keep_longer(&path);
            if cell.kind != Kind::Load {
                paths[id.index()] = path;
            }
        }
        if !outputs.is_empty() {
            let held = netlist.held(outputs.iter().map(|output| (output.stage, &output.bits)));
            count(Part::FlipFlop, held.values().flatten().map(|rank| f64::from(rank.count_ones())).sum());
            count(Part::Base, 1.0);
        }
        longest.parts[Part::Base as usize] = f64::from(u8::from(longest.ns > 0.0));
        Self { area, path: longest.parts }
    }

    pub(super) fn gates(&self) -> f64 {
        Part::ALL.iter().zip(&self.area).map(|(&part, count)| count * Library::in_use().price(part).gates).sum()
    }

    pub fn estimate(&self) -> Estimate {
        let delay = Part::ALL.iter().zip(&self.path).map(|(&part, depth)| depth * Library::in_use().price(part).ns);
        // Rounding keeps a host's last digit of a logarithm out of the results.
        Estimate { area: Gates(self.gates().round() as u64), delay_ns: (delay.sum::<f64>() * 1e3).round() / 1e3 }
    }
}
