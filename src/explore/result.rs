//! What an exploration found, as `result.json` stores it. `docs/results.md` describes each field.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::hardware::Synthesis;
use crate::ir::{Cycles, Gates};
use crate::ise::{Budget, Space};

const MACHINE_HEADER: &str = "# Written by `opsmith explore`.\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exploration {
    pub format: u32,
    /// The weighted geometric mean of the workloads' measured speedups.
    pub speedup: f64,
    pub predicted_speedup: f64,
    /// All that the extension adds: logic, tables, pipeline registers, decoding and register ports.
    pub area_gates: Gates,
    /// The part of that which is register ports. The rest is the unit that `export` writes.
    pub port_area_gates: Gates,
    pub workloads: Vec<WorkloadResult>,
    /// The most valuable first.
    pub instructions: Vec<InstructionResult>,
    /// Programs that took no part in the search.
    pub holdout: Vec<WorkloadResult>,
    pub holdout_speedup: Option<f64>,
    /// The result with the first instruction, with the first two, and so on.
    pub steps: Vec<Step>,
    pub search: SearchSummary,
    /// What Yosys made of the extension, if it was asked.
    pub synthesis: Option<Synthesis>,
    pub machine: String,
    pub base_area_gates: Gates,
    pub space: Space,
    pub budget: Budget,
    /// The command line that gives this result, without the output folder.
    pub command: String,
    pub opsmith_version: String,
    pub clang_version: String,
    /// The extension's description, as in `machine.toml`.
    pub machine_file: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkloadResult {
    pub name: String,
    pub baseline_cycles: Cycles,
    /// What the merit expected before anything was recompiled.
    pub predicted_cycles: Cycles,
    pub cycles: Cycles,
    pub speedup: f64,
    pub weight: f64,
    /// The same in every run.
    pub exit_code: u8,
    /// Where it breaks C's aliasing rules. If it does, its types were not used to tell accesses apart.
    pub aliasing_violations: Vec<String>,
    pub before: RunFigures,
    pub after: RunFigures,
    /// The blocks that took the most cycles on the base machine, the hottest first.
    pub hot_blocks: Vec<HotBlockResult>,
}

/// One build of a program and its run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunFigures {
    /// Operations executed.
    pub instructions: u64,
    pub code_bytes: u64,
    /// From area and activity, for comparisons only.
    pub estimated_energy_nj: f64,
    /// Where the cycles went, by cause. They add up to the run's cycles.
    pub breakdown: IndexMap<String, Cycles>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HotBlockResult {
    pub function: String,
    /// As `file:line`.
    pub line: String,
    pub executions: u64,
    pub before: BlockFigures,
    pub after: BlockFigures,
    /// What kept more of it from being fused, if much of it is left.
    pub limit: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockFigures {
    /// Measured, over all executions.
    pub cycles: Cycles,
    /// The operations of one execution.
    pub work: u32,
    /// The cycles of its longest chain of dependences. `work / span` is its parallelism.
    pub span: u32,
    /// The assembly of each operation of each bundle. A long block has only its first bundles here.
    pub bundles: Vec<Vec<String>>,
    pub bundle_count: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstructionResult {
    pub name: String,
    pub does: String,
    pub inputs: usize,
    pub outputs: usize,
    pub latency: u32,
    /// On its own, without register ports and with nothing shared.
    pub area_gates: Gates,
    /// Of the slowest stage of that unit, with its decoder and result gating.
    pub delay_ns: f64,
    /// The width of each immediate.
    pub immediate_bits: Vec<u8>,
    /// The format in words, as in `R4` or `32 bits, rd tied to rs1`.
    pub format: String,
    /// Its bits, as the machine file states them.
    pub encoding: String,
    /// The places in the workloads' code that use it.
    pub uses: u64,
    /// How often it ran, in all workloads.
    pub executions: u64,
    /// How many more cycles the workloads take in all when it alone is left out.
    pub cycles_lost_without: i64,
    /// The source lines that use it, as `file:line`, the hottest first.
    pub lines: Vec<String>,
    /// The standard instruction that does the same, as in `Zbb's rori`.
    pub standard: Option<String>,
    /// Its formula's nodes, operands first.
    pub graph: Vec<GraphNode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphNode {
    pub kind: NodeKind,
    /// As in `rs1`, `7` or `xor`.
    pub label: String,
    /// Places in the graph's list.
    pub operands: Vec<usize>,
    /// The register that it is written to, as in `rd`.
    pub output: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    Input,
    Immediate,
    Constant,
    Operation,
    Table,
    Memory,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The instruction that this step adds.
    pub instruction: String,
    pub speedup: f64,
    pub area_gates: Gates,
}

/// How much was searched, and how sure the search is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchSummary {
    pub hot_blocks: usize,
    pub subgraphs: u64,
    pub classes: usize,
    /// The instructions that were matched against the hot blocks.
    pub candidates: usize,
    /// The covers of blocks that the ILP chose among.
    pub covers: usize,
    /// How far the ILP's solution may be from the best choice among those covers, as a fraction.
    pub gap: f64,
    /// Each work budget that cut the search, in words. Empty if none did.
    pub budgets_hit: Vec<String>,
    /// Each limit of the user's that the extension has reached, in words.
    pub limits_reached: Vec<String>,
    /// The formulas of instructions that were measured and did not pay.
    pub dropped: Vec<String>,
    /// Whether `steps` were simulated, and whether `cycles_lost_without` were. For large programs they are predicted.
    pub attribution_measured: bool,
    pub losses_measured: bool,
}

impl Exploration {
    /// Rises when a field changes its meaning or goes away.
    pub const FORMAT: u32 = 1;

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self).map_err(Error::internal)? + "\n")
    }

    /// Refuses, before any work is done, a folder that cannot be written or whose `machine.toml` is somebody's own.
    pub fn check_folder(folder: &Path) -> Result<()> {
        let holds =
            |name: &str, mark: &str| crate::text::read(&folder.join(name)).is_ok_and(|text| text.contains(mark));
        let has_result = holds("result.json", "\"machine_file\"");
        let ours = [
            ("machine.toml", holds("machine.toml", MACHINE_HEADER)),
            ("result.json", has_result),
            ("report.html", has_result),
        ];
        crate::text::check_folder(folder, "explore", ours.iter().filter(|(_, is_ours)| !is_ours).map(|(name, _)| *name))
    }

    /// Writes `machine.toml` and `result.json`, and leaves the folder's other files alone.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let json = self.to_json()?;
        crate::text::write(&folder.join("machine.toml"), [MACHINE_HEADER, &self.machine_file].concat())?;
        crate::text::write(&folder.join("result.json"), json)
    }

    /// Reads a `result.json`.
    pub fn read(path: &Path) -> Result<Self> {
        read_stored(path, "explore", Self::FORMAT)
    }
}

/// Reads a JSON file that `opsmith COMMAND` wrote, if it has the `expected` format.
pub(super) fn read_stored<T: serde::de::DeserializeOwned>(path: &Path, command: &str, expected: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let text = crate::text::read(path)?;
    let invalid = |cause: serde_json::Error| {
        let error = Error::input(format!("not a result of `opsmith {command}`: {cause}"));
        error.in_file(path).at_line(cause.line())
    };
    let Header { format } = serde_json::from_str(&text).map_err(invalid)?;
    if format != expected {
        let cause = format!("the result has format {format}, and this opsmith reads format {expected}");
        return Err(Error::unsupported(cause).in_file(path).remedy(format!("run `opsmith {command}` again")));
    }
    serde_json::from_str(&text).map_err(invalid)
}
