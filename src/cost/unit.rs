//! All the instructions of an extension as one pipelined netlist.
//!
//! Equal cells become one. The cells of a group in a [`Sharing`] become one behind multiplexers. Each output is the OR
//! of what the instructions drive on it, each gated by its own select, so it is zero when none does.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::netlist::{Bit, Bits, Cell, CellId, Gate, Kind, Logic, Netlist, Source, Tree, constant, drivers};
use super::sharing::{self, Group, Member, Sharing};
use super::{Bill, Estimate, Immediate, pipeline};
use crate::ir::Formula;

/// An instruction to build.
#[derive(Clone, Debug)]
pub struct Design<'f> {
    pub does: &'f Formula,
    pub immediates: Vec<Immediate>,
    pub latency: u32,
    /// Only instructions of the same slot, which never issue together, may share an operator.
    pub slot: u32,
}

/// A connection to memory, which serves one access of each instruction that makes one in that stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryPort {
    pub stage: u32,
    pub store: bool,
    /// Tells apart the accesses that one instruction makes in the same stage.
    ordinal: usize,
}

/// An output of a unit. Instructions of different latencies finish on different pins, so they never collide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pin {
    /// The instruction being issued is one of the unit's.
    Accepted,
    Done {
        latency: u32,
    },
    Result {
        latency: u32,
        index: usize,
    },
    /// This and those below belong to a [`MemoryPort`].
    Request(usize),
    /// The logarithm of the number of bytes.
    Size(usize),
    Address(usize),
    Stored(usize),
}

#[derive(Clone, Debug)]
pub struct Output {
    pub pin: Pin,
    pub stage: u32,
    pub bits: Bits,
}

/// An instruction's place in a unit.
#[derive(Clone, Debug)]
pub struct Timing {
    /// The latency asked for, unless its loads need more.
    pub latency: u32,
    /// The memory port of each of its accesses.
    pub ports: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub netlist: Netlist,
    pub outputs: Vec<Output>,
    pub ports: Vec<MemoryPort>,
    pub instructions: Vec<Timing>,
    /// The instructions that use each cell.
    pub users: SecondaryMap<CellId, Vec<usize>>,
    /// For each instruction, what became of the cells of its own logic.
    copies: Vec<SecondaryMap<CellId, Progress>>,
}

impl Unit {
    /// The unit for `designs`, on a machine that leaves `logic_ns` of each cycle for it.
    pub fn new(designs: &[Design], logic_ns: f64) -> Self {
        let mut empty = Self::default();
        let logic: Vec<Logic> = designs.iter().map(|design| empty.admit(design, logic_ns)).collect();
        sharing::smallest(designs, &logic, logic_ns, |sharing| Merger::merge(empty.clone(), &logic, sharing))
            .unwrap_or(empty)
    }

    pub fn bill(&self) -> Bill {
        Bill::of(&self.netlist, &self.outputs)
    }

    /// The area with registers, decoder and result multiplexers, and the delay of the slowest stage.
    pub fn estimate(&self) -> Estimate {
        self.bill().estimate()
    }

    /// Where the unit holds each bit of each node of an instruction's formula, if it does.
    pub fn words(&self, instruction: usize, design: &Design) -> Vec<Vec<Option<Bit>>> {
        let Logic { netlist, words, .. } = Logic::of(design.does, &design.immediates);
        let held = |&bit: &Bit| {
            let Some(cell) = bit.cell() else { return Some(bit) };
            let Progress::Copied(copy) = self.copies[instruction][cell] else { return None };
            ((netlist.cells[cell].live & self.netlist.cells[copy].live) >> bit.position() & 1 == 1)
                .then(|| bit.moved_to(copy))
        };
        words.iter().map(|word| word.iter().take(32).map(held).collect()).collect()
    }

    /// Pipelines one instruction, and gives its accesses ports.
    fn admit(&mut self, design: &Design, logic_ns: f64) -> Logic {
        let mut logic = Logic::of(design.does, &design.immediates);
        let latency = pipeline::schedule(&mut logic.netlist, design.latency, logic_ns).max(design.latency);
        let cells = &logic.netlist.cells;
        let loads: Vec<CellId> = logic.accesses.iter().filter_map(|access| access.load).collect();
        let mut ports: Vec<usize> = Vec::new();
        // Stores wait for all of the loads, and keep their order.
        let mut store_stage = loads.iter().map(|&load| cells[load].last_stage()).max().unwrap_or(0);
        for access in &logic.accesses {
            let stage = access.load.map(|load| cells[load].stage).unwrap_or_else(|| {
                let operands = drivers(access.address.iter().chain(&access.stored));
                store_stage = operands.iter().map(|&cell| cells[cell].last_stage()).fold(store_stage, u32::max);
                store_stage
            });
            let store = access.load.is_none();
            let ordinal =
                ports.iter().filter(|&&port| (self.ports[port].stage, self.ports[port].store) == (stage, store));
            let port = MemoryPort { stage, store, ordinal: ordinal.count() };
            ports.push(self.ports.iter().position(|&other| other == port).unwrap_or_else(|| {
                self.ports.push(port);
                self.ports.len() - 1
            }));
        }
        self.instructions.push(Timing { latency, ports });
        logic
    }
}

#[derive(Clone, Copy, Debug, Default)]
enum Progress {
    #[default]
    Waiting,
    Started,
    Copied(CellId),
}

/// Copies the instructions' cells into a unit, operands first.
struct Merger<'a> {
    unit: Unit,
    logic: &'a [Logic],
    sharing: &'a Sharing,
}

impl<'a> Merger<'a> {
    /// Fails if the sharing would close a loop.
    fn merge(unit: Unit, logic: &'a [Logic], sharing: &'a Sharing) -> Option<Unit> {
        let mut merger = Self { unit: Unit { copies: vec![SecondaryMap::new(); logic.len()], ..unit }, logic, sharing };
        let mut driven: BTreeMap<(Pin, u32), Vec<(Bits, Bits)>> = BTreeMap::new();
        for (instruction, logic) in logic.iter().enumerate() {
            let select = merger.select(instruction);
            for (cell, _) in logic.netlist.live_cells() {
                let copy = merger.cell((instruction, cell))?;
                merger.unit.users[copy].push(instruction);
            }
            for (pin, stage, bits) in merger.pins(instruction) {
                let (value, values) = (merger.bits(instruction, &bits)?, driven.entry((pin, stage)).or_default());
                match values.iter_mut().find(|(other, _)| *other == value) {
                    Some((_, selects)) => selects.push(select),
                    None => values.push((value, Bits::from_elem(select, 1))),
                }
            }
        }
        let Unit { netlist, outputs, .. } = &mut merger.unit;
        for ((pin, stage), values) in driven {
            netlist.stage = stage;
            let gated = values.iter().map(|(value, selects)| {
                let select = netlist.any(selects);
                netlist.gate_each(Gate::And, value, select)
            });
            let gated: Vec<Bits> = gated.collect();
            outputs.push(Output { pin, stage, bits: netlist.gate_tree(Gate::Or, &gated) });
        }
        netlist.narrow(outputs.iter().flat_map(|output| &output.bits));
        let cuttable = |cell: &Cell| cell.cuts.first().is_none_or(|&cut| usize::from(cut) < Tree::of(cell).levels());
        let sound = netlist.live_cells().all(|(_, cell)| cuttable(cell));
        sound.then_some(merger.unit)
    }

    /// What an instruction drives, and in which stage.
    fn pins(&self, instruction: usize) -> Vec<(Pin, u32, Bits)> {
        let (logic, &Timing { latency, ref ports }) = (&self.logic[instruction], &self.unit.instructions[instruction]);
        let mut pins = vec![(Pin::Accepted, 0, constant(1, 1)), (Pin::Done { latency }, latency - 1, constant(1, 1))];
        for (index, result) in logic.results.iter().enumerate() {
            pins.push((Pin::Result { latency, index }, latency - 1, result.clone()));
        }
        for (access, &port) in logic.accesses.iter().zip(ports) {
            let MemoryPort { stage, store, .. } = self.unit.ports[port];
            pins.push((Pin::Request(port), stage, constant(1, 1)));
            pins.push((Pin::Size(port), stage, constant(access.width as u64, 2)));
            pins.push((Pin::Address(port), stage, access.address.clone()));
            pins.extend(store.then(|| (Pin::Stored(port), stage, access.stored.clone())));
        }
        pins
    }

    fn select(&mut self, instruction: usize) -> Bit {
        self.unit.netlist.stage = 0;
        self.unit.netlist.source(Source::Selected(instruction), 1)[0]
    }

    fn bits(&mut self, instruction: usize, bits: &[Bit]) -> Option<Bits> {
        let mut copy =
            |bit: Bit| bit.cell().map_or(Some(bit), |cell| Some(bit.moved_to(self.cell((instruction, cell))?)));
        bits.iter().map(|&bit| copy(bit)).collect()
    }

    fn cell(&mut self, member: Member) -> Option<CellId> {
        match self.unit.copies[member.0][member.1] {
            Progress::Copied(copy) => return Some(copy),
            Progress::Started => return None,
            Progress::Waiting => {}
        }
        let Group { members: group, retiming } = self.sharing.group_of(member);
        group.iter().for_each(|&(instruction, cell)| self.unit.copies[instruction][cell] = Progress::Started);
        let mut merged = self.copy(group[0])?;
        for &other in &group[1..] {
            let (cell, select) = (self.copy(other)?, self.select(other.0));
            merged = sharing::multiplexed(&mut self.unit.netlist, select, cell, merged);
        }
        merged.cuts.iter_mut().for_each(|cut| *cut += retiming);
        let copy = self.unit.netlist.insert(merged);
        group.iter().for_each(|&(instruction, cell)| self.unit.copies[instruction][cell] = Progress::Copied(copy));
        Some(copy)
    }

    fn copy(&mut self, (instruction, id): Member) -> Option<Cell> {
        let logic = &self.logic[instruction];
        let cell = &logic.netlist.cells[id];
        let source = |source| Cell {
            kind: Kind::Source(source),
            operands: Vec::new(),
            live: 0,
            stage: cell.last_stage(),
            cuts: Default::default(),
        };
        Some(match cell.kind {
            Kind::Source(Source::Immediate { index, .. }) => source(Source::Immediate { instruction, index }),
            Kind::Load => {
                let access = logic.accesses.iter().position(|access| access.load == Some(id))?;
                source(Source::Loaded(self.unit.instructions[instruction].ports[access]))
            }
            kind => {
                let operands =
                    cell.operands.iter().map(|operand| self.bits(instruction, operand)).collect::<Option<_>>()?;
                Cell { kind, operands, live: 0, stage: cell.stage, cuts: cell.cuts.clone() }
            }
        })
    }
}
