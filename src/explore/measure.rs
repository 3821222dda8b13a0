//! One build of a program and its simulated run, with what the result needs to know of them.

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;

use super::result::{BlockFigures, RunFigures};
use crate::codegen::{Assembly, Backend, Code, Contents, Operand};
use crate::error::{Error, Result};
use crate::frontend::Workload;
use crate::ir::{BlockId, Cycles, Line, SymbolId};
use crate::ise::BlockProfile;
use crate::machine::{Machine, Operation};
use crate::object::{Executable, operation_text};
use crate::sim::{Breakdown, Profile, Setup, simulate};
use crate::toolchain::{Built, Optimised, setup};

/// The most bundles of one block that a result lists.
const LISTED_BUNDLES: usize = 96;

/// What a program does, as seen from outside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Behaviour {
    pub exit_code: u8,
    output: Vec<u8>,
    errors: Vec<u8>,
}

impl Behaviour {
    /// How it differs from `other`, in words that a comparison can follow.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if self.exit_code != other.exit_code {
            return Some(format!("its exit code is another ({}, not {})", other.exit_code, self.exit_code));
        }
        let streams = [("output", &self.output, &other.output), ("error output", &self.errors, &other.errors)];
        streams.into_iter().find_map(|(name, own, other)| {
            Some(format!("line {} of its {name} is another", first_other_line(own, other)?))
        })
    }

    /// Whether it is what `workload` expects.
    pub fn check(&self, workload: &Workload) -> Result<()> {
        match workload.expected_output.as_ref().and_then(|expected| first_other_line(&self.output, expected)) {
            None => Ok(()),
            Some(line) => {
                Err(Error::program(format!("line {line} of its output is not what its workload file expects"))
                    .remedy("`opsmith run` shows the output"))
            }
        }
    }
}

fn first_other_line(a: &[u8], b: &[u8]) -> Option<usize> {
    (a != b).then(|| crate::text::line_at(a, a.iter().zip(b).take_while(|(a, b)| a == b).count()))
}

/// Where one custom instruction stands in a program, and how often it ran.
#[derive(Default)]
pub(super) struct Uses {
    pub places: u64,
    pub executions: u64,
    pub lines: BTreeMap<Line, u64>,
}

pub struct Measurement {
    pub cycles: Cycles,
    pub(super) behaviour: Behaviour,
    pub(super) code_bytes: u64,
    pub(super) paths_read: Vec<std::path::PathBuf>,
    instructions: u64,
    breakdown: Breakdown,
    assembly: Assembly,
    executable: Executable,
    profile: Profile,
    uses: BTreeMap<String, Uses>,
    /// How often each instruction ran, by name: the run may stand for one on a machine with fewer.
    executions: Vec<(String, u64)>,
}

impl Measurement {
    pub(super) fn new(workload: &Workload, optimised: &Optimised, backend: &Backend, max_cycles: u64) -> Result<Self> {
        let machine = backend.machine();
        let Built { assembly, executable } = optimised.build(backend)?;
        let run = simulate(&executable.elf, machine, &Setup { max_cycles, ..setup(workload) })?;
        let mut measurement = Self {
            cycles: run.cycles,
            behaviour: Behaviour { exit_code: run.exit_code, output: run.output, errors: run.errors },
            code_bytes: executable.code_bytes.into(),
            paths_read: run.paths_read,
            instructions: run.instructions,
            breakdown: run.breakdown,
            assembly,
            executable,
            executions: machine.instructions.iter().map(|(id, it)| (it.name.clone(), run.profile.uses[id])).collect(),
            profile: run.profile,
            uses: BTreeMap::new(),
        };
        measurement.uses = measurement.custom_uses(machine);
        Ok(measurement)
    }

    /// Roughly how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        2 * self.executable.elf.len() + 64 * self.code_bytes as usize + self.behaviour.output.len()
    }

    /// Each function's code, with the address of each of its bundles.
    fn functions(&self) -> impl Iterator<Item = (&Code, &[u32])> {
        self.assembly.items.iter().filter_map(|(id, item)| match &item.contents {
            Contents::Code(code) => Some((code, &self.executable.bundles[id][..])),
            _ => None,
        })
    }

    fn custom_uses(&self, machine: &Machine) -> BTreeMap<String, Uses> {
        let mut all: BTreeMap<String, Uses> = BTreeMap::new();
        for (bundle, &address) in self.functions().flat_map(|(code, addresses)| code.bundles.iter().zip(addresses)) {
            let instructions = bundle.operations.iter().map(|operation| &machine.instructions[operation.instruction]);
            for instruction in instructions.filter(|instruction| instruction.custom) {
                let (uses, count) = (all.entry(instruction.name.clone()).or_default(), self.profile.at(address).count);
                uses.places += 1;
                uses.executions += count;
                if bundle.line.number > 0 {
                    *uses.lines.entry(bundle.line).or_default() += count;
                }
            }
        }
        all
    }

    pub(super) fn uses(&self, instruction: &str) -> Option<&Uses> {
        self.uses.get(instruction)
    }

    pub(super) fn executions(&self, instruction: &str) -> u64 {
        self.uses(instruction).map_or(0, |uses| uses.executions)
    }

    /// The blocks of the IR that ran. A pipelined loop's copies count as one.
    pub(super) fn profile(&self) -> Vec<BlockProfile> {
        let mut all: BTreeMap<(SymbolId, BlockId), BlockProfile> = BTreeMap::new();
        for (code, addresses) in self.functions() {
            let Some(function) = code.origin else { continue };
            for run in self.profile.blocks(code, addresses).into_iter().filter(|run| run.count > 0) {
                let unrun = BlockProfile { function, block: run.block, executions: 0, cycles: Cycles(0) };
                let total = all.entry((function, run.block)).or_insert(unrun);
                total.executions += run.count;
                total.cycles += run.cycles;
            }
        }
        all.into_values().collect()
    }

    pub(super) fn figures(&self, machine: &Machine) -> RunFigures {
        let Breakdown { issue, data_hazard, busy_unit, branch, cache_miss } = self.breakdown;
        let causes = [
            ("issue", issue),
            ("data_hazard", data_hazard),
            ("busy_unit", busy_unit),
            ("branch", branch),
            ("cache_miss", cache_miss),
        ];
        let breakdown: IndexMap<String, Cycles> =
            causes.into_iter().map(|(cause, cycles)| (cause.to_owned(), Cycles(cycles))).collect();
        let executions = self.executions.iter().filter_map(|(name, count)| Some((machine.find(name)?, *count)));
        let estimated_energy_nj = machine.energy(self.cycles.0, executions).total_nj().round();
        RunFigures { instructions: self.instructions, code_bytes: self.code_bytes, estimated_energy_nj, breakdown }
    }

    /// A block's function, the bundles of its busiest copy, and the cycles of all its copies.
    fn locate(&self, function: SymbolId, block: BlockId) -> Option<(&Code, Range<usize>, Cycles)> {
        let (code, addresses) = self.functions().find(|(code, _)| code.origin == Some(function))?;
        let copies = code
            .blocks
            .iter()
            .zip(self.profile.blocks(code, addresses))
            .filter(|((id, _), _)| *id == block)
            .collect_vec();
        let &(_, first) = copies.iter().max_by_key(|(_, run)| run.cycles)?.0;
        let end = code.blocks.iter().map(|&(_, start)| start).filter(|&start| start > first).min();
        let bundles = first as usize..end.map_or(code.bundles.len(), |end| end as usize);
        Some((code, bundles, copies.iter().map(|(_, run)| run.cycles).sum()))
    }

    /// The source line that most of a block's bundles come from.
    pub(super) fn block_line(&self, function: SymbolId, block: BlockId) -> Line {
        let Some((code, bundles, _)) = self.locate(function, block) else { return Line::default() };
        let lines = code.bundles[bundles].iter().map(|bundle| bundle.line).filter(|line| line.number > 0).counts();
        lines.into_iter().max_by_key(|&(line, count)| (count, std::cmp::Reverse(line))).unwrap_or_default().0
    }

    pub(super) fn block_figures(&self, function: SymbolId, block: BlockId, machine: &Machine) -> BlockFigures {
        let Some((code, range, cycles)) = self.locate(function, block) else { return BlockFigures::default() };
        let bundles = &code.bundles[range];
        let text =
            |operation: &Operation<Operand>| operation_text(&self.executable.resolved(operation, machine), machine);
        let listed = bundles.iter().take(LISTED_BUNDLES);
        BlockFigures {
            cycles,
            work: bundles.iter().map(|bundle| bundle.operations.len() as u32).sum(),
            span: span(bundles.iter().map(|bundle| &bundle.operations[..]), machine),
            bundles: listed.map(|bundle| bundle.operations.iter().map(text).collect()).collect(),
            bundle_count: bundles.len(),
        }
    }
}

/// The cycles of the longest chain of values through registers.
fn span<'a>(bundles: impl Iterator<Item = &'a [Operation<Operand>]>, machine: &Machine) -> u32 {
    let (mut ready, mut span) = (vec![0; machine.register_limit()], 0);
    for operations in bundles {
        let end = |operation: &Operation<Operand>| {
            let inputs = operation.inputs.iter().filter(|&&input| input != machine.convention.zero);
            inputs.map(|input| ready[input.index()]).max().unwrap_or(0)
                + machine.instructions[operation.instruction].latency
        };
        for (operation, end) in operations.iter().zip(operations.iter().map(end).collect_vec()) {
            operation.outputs.iter().for_each(|output| ready[output.index()] = end);
            span = span.max(end);
        }
    }
    span
}
