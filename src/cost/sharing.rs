//! Sharing adders, multipliers and ROMs among instructions.
//!
//! Greedy datapath merging: from the largest cell down, each joins a group of like cells of other instructions if the
//! whole unit, with its multiplexers, gets smaller and still meets the clock.

use std::cmp::Reverse;

use itertools::Itertools;

use super::netlist::{Bit, Bits, Cell, CellId, Kind, Logic, Netlist};
use super::parts::{Parts, Use};
use super::{Design, Unit};

/// A smaller cell cannot pay for a multiplexer and its select.
const MIN_GATES: f64 = 80.0;
/// How many groups a cell tries.
const TRIES_PER_CELL: usize = 3;
const MAX_RETIMING: u8 = 4;
/// How many cells are copied in all the tries together.
const WORK: usize = 100_000;

/// A cell of an instruction.
pub(super) type Member = (usize, CellId);

/// Cells of different instructions that are to become one.
#[derive(Clone)]
pub(super) struct Group {
    pub members: Vec<Member>,
    /// By how many levels the registers inside a sum move towards its operands, to make time for the multiplexers.
    pub retiming: u8,
}

#[derive(Default)]
pub(super) struct Sharing(Vec<Group>);

impl Sharing {
    pub fn group_of(&self, member: Member) -> Group {
        let found = self.0.iter().find(|group| group.members.contains(&member));
        found.cloned().unwrap_or_else(|| Group { members: vec![member], retiming: 0 })
    }
}

/// The smallest unit that `merge` is found to make.
pub(super) fn smallest(
    designs: &[Design],
    logic: &[Logic],
    logic_ns: f64,
    merge: impl Fn(&Sharing) -> Option<Unit>,
) -> Option<Unit> {
    let mut sharing = Sharing::default();
    let mut best = merge(&sharing)?;
    if logic.len() < 2 {
        return Some(best);
    }
    let unshared = best.estimate();
    let (mut area, limit_ns) = (unshared.area, unshared.delay_ns.max(logic_ns));
    let mut tries = WORK / best.netlist.cells.len();
    let cell = |(instruction, id): Member| &logic[instruction].netlist.cells[id];
    for member in candidates(logic) {
        let fits = |group: &[Member]| {
            alike(cell(group[0]), cell(member))
                && group.iter().all(|other| other.0 != member.0 && designs[other.0].slot == designs[member.0].slot)
        };
        let groups = (0..sharing.0.len()).filter(|&group| fits(&sharing.0[group].members));
        let nearest = groups.sorted_by_cached_key(|&group| {
            Reverse(sharing.0[group].members.iter().map(|&other| likeness(logic, other, member)).max())
        });
        let joined = nearest.take(TRIES_PER_CELL.min(tries)).any(|group| {
            tries -= 1;
            let before = sharing.0[group].clone();
            sharing.0[group].members.push(member);
            while let Some((cost, unit)) = merge(&sharing).map(|unit| (unit.estimate(), unit)) {
                if cost.area < area && cost.delay_ns <= limit_ns {
                    (area, best) = (cost.area, unit);
                    return true;
                }
                if cost.area >= area || cell(member).cuts.is_empty() || sharing.0[group].retiming == MAX_RETIMING {
                    break;
                }
                sharing.0[group].retiming += 1;
            }
            sharing.0[group] = before;
            false
        });
        if !joined {
            sharing.0.push(sharing.group_of(member));
        }
    }
    Some(best)
}

/// The cells worth sharing, largest first.
fn candidates(logic: &[Logic]) -> impl Iterator<Item = Member> {
    let mut found = Vec::new();
    for (instruction, Logic { netlist, .. }) in logic.iter().enumerate() {
        for (id, cell) in netlist.live_cells().filter(|(_, cell)| matches!(cell.kind, Kind::Sum { .. } | Kind::Rom(_)))
        {
            let gates = Parts::of(cell, netlist).all().map(Use::gates).sum();
            found.extend((MIN_GATES <= gates).then_some((Reverse(gates as u64), (instruction, id))));
        }
    }
    found.into_iter().sorted().map(|(_, member)| member)
}

fn products(cell: &Cell) -> usize {
    if let Kind::Sum { products } = cell.kind { products } else { 0 }
}

/// Whether one cell could do the work of both. In a pipeline that needs them to be in the same stages.
fn alike(a: &Cell, b: &Cell) -> bool {
    let same_kind = a.kind == b.kind || products(a).min(products(b)) > 0;
    same_kind && a.stage == b.stage && a.cuts.len() == b.cuts.len()
}

/// How many operand bits two cells take from the same register bits, less the difference in their sizes.
fn likeness(logic: &[Logic], a: Member, b: Member) -> isize {
    let [a, b] = [a, b].map(|(instruction, id)| {
        let cells = &logic[instruction].netlist.cells;
        let origin = |(column, bit): (usize, &Bit)| Some((column, cells[bit.cell()?].kind, bit.position()));
        cells[id].operands.iter().flat_map(|operand| operand.iter().enumerate().filter_map(origin)).collect_vec()
    });
    let common = a.iter().filter(|bit| matches!(bit.1, Kind::Source(_)) && b.contains(bit)).count();
    common as isize - a.len().abs_diff(b.len()) as isize
}

/// How little logic it takes to choose between two operands.
fn affinity(a: &[Bit], b: &[Bit]) -> isize {
    a.iter().zip(b).filter(|(x, y)| x == y).count() as isize - a.len().abs_diff(b.len()) as isize
}

/// A cell that is `chosen` when `select` is set, and else `other`.
pub(super) fn multiplexed(netlist: &mut Netlist, select: Bit, chosen: Cell, other: Cell) -> Cell {
    let count = products(&chosen).max(products(&other));
    let [(mut factors, mut addends), (other_factors, mut other_addends)] = [&chosen, &other].map(|cell| {
        let (factors, addends) = cell.operands.split_at(2 * products(cell));
        (factors.iter().cloned().pad_using(2 * count, |_| Bits::new()).collect_vec(), addends.to_vec())
    });
    for (pair, facing) in factors.chunks_mut(2).zip(other_factors.chunks(2)) {
        let score = |first: usize| affinity(&pair[first], &facing[0]) + affinity(&pair[1 - first], &facing[1]);
        if score(1) > score(0) {
            pair.swap(0, 1);
        }
    }
    let rows = addends.len().max(other_addends.len());
    addends.resize(rows, Bits::new());
    other_addends.resize(rows, Bits::new());
    let mut pairs = factors.into_iter().zip(other_factors).collect_vec();
    while let Some((i, j)) = (0..addends.len())
        .cartesian_product(0..addends.len())
        .min_by_key(|&(i, j)| Reverse((affinity(&addends[i], &other_addends[j]), addends[i].len())))
    {
        pairs.push((addends.remove(i), other_addends.remove(j)));
    }
    netlist.stage = other.stage;
    Cell {
        kind: if count > 0 { Kind::Sum { products: count } } else { other.kind },
        operands: pairs.iter().map(|(a, b)| netlist.mux(select, a, b)).collect(),
        ..other
    }
}
