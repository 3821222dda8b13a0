//! Static timing of a netlist: its longest path, and the slack of everything else.

use cranelift_entity::EntityRef;

use super::netlist::{CellId, Kind, Netlist};
use super::parts::{Parts, Use, loads};
use super::{Counts, Library, Part};

/// Logic of up to this many gates is as fast as its parts.
const SMALL_GATES: f64 = 100.0;

/// How often the size of `gates` doubles that of small logic.
pub(super) fn size(gates: f64) -> f64 {
    (gates / SMALL_GATES).max(1.0).log2()
}

/// What is left of `logic_ns` for a stage's estimate, once the margin is taken off.
pub(super) fn usable_ns(logic_ns: f64) -> f64 {
    logic_ns / (1.0 + Library::in_use().assumed.delay_margin)
}

#[derive(Clone, Copy)]
pub(super) struct Path {
    pub parts: Counts,
    pub ns: f64,
    /// The [`Parts::carrying`] of the last sum on it.
    carrying: f64,
}

impl Default for Path {
    fn default() -> Self {
        Self { parts: [0.0; Part::ALL.len()], ns: 0.0, carrying: 0.0 }
    }
}

impl Path {
    fn pass<'u>(&mut self, uses: impl IntoIterator<Item = &'u Use>, times: f64) {
        for step in uses {
            self.parts[step.part as usize] += step.depth * times;
            self.ns += step.ns() * times;
        }
    }

    fn keep_longer(&mut self, other: &Self) {
        if other.ns > self.ns {
            *self = *other;
        }
    }
}

/// When a cell works. Times count from the start of a stage.
pub(super) struct Timed {
    pub cell: CellId,
    pub parts: Parts,
    /// Whether it follows an adder in the same stage.
    pub overlaps: bool,
    start_ns: f64,
    /// The longest path through what comes before its first rank of registers, and through what comes after its last.
    /// Without registers the two are the same.
    pub through_ns: [f64; 2],
}

pub(super) struct Paths {
    pub longest: Path,
    pub cells: Vec<Timed>,
}

impl Paths {
    pub fn of(netlist: &Netlist) -> Self {
        let mut timing = Self::forwards(netlist);
        let mut after_ns = vec![0.0f64; netlist.cells.len()];
        for timed in timing.cells.iter_mut().rev() {
            let (cell, [first, last]) = (&netlist.cells[timed.cell], &mut timed.through_ns);
            *last += after_ns[timed.cell.index()];
            if cell.cuts.is_empty() {
                *first = *last;
            }
            for driver in cell.drivers().into_iter().filter(|&driver| netlist.cells[driver].last_stage() == cell.stage)
            {
                after_ns[driver.index()] = after_ns[driver.index()].max(*first - timed.start_ns);
            }
        }
        timing
    }

    /// Each cell's `through_ns` end at the cell.
    fn forwards(netlist: &Netlist) -> Self {
        let (loads, mut paths) = (loads(netlist), vec![Path::default(); netlist.cells.len()]);
        let (mut longest, mut cells) = (Path::default(), Vec::new());
        for (id, cell) in netlist.live_cells() {
            let parts = Parts::of(cell, netlist);
            let arrivals = cell.drivers().into_iter().map(|driver| {
                let direct = (netlist.cells[driver].last_stage() == cell.stage).then(|| &paths[driver.index()]);
                (direct.map_or(0.0, |path| path.ns) + loads[driver.index()].ns(), direct, &loads[driver.index()])
            });
            let latest = arrivals.reduce(|latest, next| if next.0 > latest.0 { next } else { latest });
            let mut path = latest.and_then(|(_, direct, _)| direct.copied()).unwrap_or_default();
            path.pass(latest.map(|(.., load)| load), 1.0);
            let (start_ns, overlaps, mut first_ns) = (path.ns, path.carrying > 0.0, None);
            path.pass(&parts.lead, 1.0);
            let mut remaining = parts.levels() as f64;
            for cut in cell.cuts.iter().map(|&cut| f64::from(cut)) {
                path.pass(&parts.level, remaining - cut);
                first_ns.get_or_insert(path.ns);
                longest.keep_longer(&std::mem::take(&mut path));
                remaining = cut;
            }
            path.pass(&parts.level, remaining);
            path.pass(&parts.tail, 1.0);
            path.pass(&parts.overlap, path.carrying);
            path.carrying = parts.carrying.unwrap_or(path.carrying);
            longest.keep_longer(&path);
            cells.push(Timed {
                cell: id,
                parts,
                overlaps,
                start_ns,
                through_ns: [first_ns.unwrap_or(path.ns), path.ns],
            });
            if cell.kind != Kind::Load {
                paths[id.index()] = path;
            }
        }
        longest.parts[Part::Base as usize] = f64::from(u8::from(longest.ns > 0.0));
        Self { longest, cells }
    }
}
