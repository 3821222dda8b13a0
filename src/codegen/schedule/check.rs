//! Checks a packed block against its instructions in sequence. It shares no logic with the scheduler.

use rustc_hash::FxHashMap;

use crate::codegen::mir::{Cell, Inst, Kind, Order};
use crate::error::{Error, Result};
use crate::ir::NodeId;
use crate::machine::{Machine, Register};

pub fn check(machine: &Machine, insts: &[Inst<Register>], order: &[Order], bundles: &[Vec<usize>]) -> Result<()> {
    let mut times = vec![Vec::new(); insts.len()];
    bundles.iter().enumerate().for_each(|(time, bundle)| bundle.iter().for_each(|&index| times[index].push(time)));
    let sequence: Vec<Vec<usize>> = (0..insts.len()).map(|index| vec![index]).collect();
    let fault = if times.iter().any(|times| times.len() != 1) {
        "an instruction is lost or repeated"
    } else if !bundles.iter().all(|bundle| fits(machine, insts, bundle)) {
        "a bundle does not fit the machine"
    } else if producers(machine, insts, bundles) != producers(machine, insts, &sequence) {
        "a register holds the wrong value"
    } else if !keeps_memory_order(insts, order, &times.concat()) {
        "memory is accessed out of order"
    } else {
        return Ok(());
    };
    Err(Error::internal(format!("bad schedule: {fault}\n{insts:#?}\n{bundles:?}")))
}

fn fits(machine: &Machine, insts: &[Inst<Register>], bundle: &[usize]) -> bool {
    let mut written: Vec<Register> = bundle.iter().flat_map(|&index| insts[index].defs.clone()).collect();
    written.retain(|&register| register != machine.convention.zero);
    let users = |unit| {
        let instructions =
            bundle.iter().filter_map(|&index| insts[index].instruction()).map(|id| &machine.instructions[id]);
        instructions
            .filter(|instruction| instruction.unit == unit)
            .map(|instruction| instruction.unit_demand())
            .sum::<u32>()
    };
    bundle.len() <= machine.slots as usize
        && machine.units.iter().all(|(id, unit)| users(id) <= unit.count)
        && (1..written.len()).all(|index| !written[..index].contains(&written[index]))
        && (bundle.len() == 1 || bundle.iter().all(|&index| !matches!(insts[index].kind, Kind::Guarded(..))))
}

/// For each instruction, the writer of each operand and the barriers passed; last, the final writer of each register.
fn producers(machine: &Machine, insts: &[Inst<Register>], bundles: &[Vec<usize>]) -> Vec<Vec<Option<usize>>> {
    let mut writers: Vec<Option<usize>> = vec![None; machine.register_limit()];
    let mut seen = vec![Vec::new(); insts.len()];
    let mut barrier = None;
    for bundle in bundles {
        for &index in bundle {
            seen[index] = insts[index].uses.iter().map(|used| writers[used.index()]).chain([barrier]).collect();
        }
        for &index in bundle {
            let written = insts[index].defs.iter().filter(|&&def| def != machine.convention.zero);
            written.for_each(|def| writers[def.index()] = Some(index));
            barrier = if insts[index].is_barrier() { Some(index) } else { barrier };
        }
    }
    seen.push(writers);
    seen
}

fn keeps_memory_order(insts: &[Inst<Register>], order: &[Order], times: &[usize]) -> bool {
    let cells = || insts.iter().enumerate().flat_map(|(index, inst)| inst.cells.iter().map(move |&cell| (index, cell)));
    let follows = |first: usize, second: usize, is_store: bool| {
        first == second || times[first] + usize::from(is_store) <= times[second]
    };
    let accesses: FxHashMap<NodeId, usize> = cells()
        .filter_map(|(index, cell)| if let Cell::Node(node) = cell { Some((node, index)) } else { None })
        .collect();
    let ordered =
        order.iter().filter(|order| order.distance == 0).all(|Order { first, second, after_store, .. }| {
            accesses
                .get(first)
                .zip(accesses.get(second))
                .is_none_or(|(&first, &second)| follows(first, second, *after_store))
        });
    let mut frame_accesses: FxHashMap<_, Vec<(usize, bool)>> = FxHashMap::default();
    ordered
        && cells().all(|(index, cell)| match cell {
            Cell::Node(_) => true,
            Cell::Everything => cells().all(|(other, _)| follows(other.min(index), other.max(index), other > index)),
            Cell::Frame { area, store } => {
                let earlier = frame_accesses.entry(area).or_default();
                earlier.push((index, store));
                earlier.iter().all(|&(other, is_store)| !(store || is_store) || follows(other, index, is_store))
            }
        })
}
