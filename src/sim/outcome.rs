//! What a run gives: its output, its cycles by cause, and its profile.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cranelift_entity::SecondaryMap;
use serde::{Deserialize, Serialize};

use super::CacheCounts;
use super::nodes::Nodes;
use crate::codegen::Code;
use crate::ir::{BlockId, Cycles};
use crate::machine::InstructionId;
use crate::object::Image;

/// Cycles by their cause. Every cycle has exactly one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakdown {
    /// One for each bundle.
    pub issue: u64,
    pub data_hazard: u64,
    /// Waiting for a unit, for an instruction that blocks, or for the rest of a long word.
    pub busy_unit: u64,
    pub branch: u64,
    pub cache_miss: u64,
}

impl Breakdown {
    pub fn total(self) -> Cycles {
        Cycles(self.issue + self.data_hazard + self.busy_unit + self.branch + self.cache_miss)
    }
}

impl std::ops::AddAssign for Breakdown {
    fn add_assign(&mut self, other: Self) {
        self.issue += other.issue;
        self.data_hazard += other.data_hazard;
        self.busy_unit += other.busy_unit;
        self.branch += other.branch;
        self.cache_miss += other.cache_miss;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BundleProfile {
    /// How often it ran.
    pub count: u64,
    /// How often it jumped.
    pub taken: u64,
    /// The operations that it ran in all.
    pub instructions: u64,
    /// Its waits before it issued, its issue, and the penalties of its jumps.
    pub breakdown: Breakdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockProfile {
    pub block: BlockId,
    pub count: u64,
    pub cycles: Cycles,
}

/// A function's own share of a run, without what it calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FunctionProfile {
    pub name: String,
    /// How often its first bundle ran.
    pub entries: u64,
    pub instructions: u64,
    pub cycles: Cycles,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Each bundle that ran, by its address.
    pub bundles: BTreeMap<u32, BundleProfile>,
    /// Each function that ran, most cycles first.
    pub functions: Vec<FunctionProfile>,
    /// How often each instruction of the machine ran.
    pub uses: SecondaryMap<InstructionId, u64>,
}

impl Profile {
    /// The bundle at `address`, which may never have run.
    pub fn at(&self, address: u32) -> BundleProfile {
        self.bundles.get(&address).copied().unwrap_or_default()
    }

    /// The blocks of a function whose bundles lie at `addresses`, as [`crate::object::Executable::bundles`] gives them.
    /// A block has the cycles of the bundles from its own up to the next block's.
    pub fn blocks(&self, code: &Code, addresses: &[u32]) -> Vec<BlockProfile> {
        let mut starts: Vec<u32> =
            code.blocks.iter().map(|&(_, bundle)| bundle).chain([code.bundles.len() as u32]).collect();
        starts.sort_unstable();
        let profile = |&(block, first): &(BlockId, u32)| {
            let end = starts.get(starts.partition_point(|&start| start <= first)).map_or(first, |&end| end);
            let cycles =
                addresses[first as usize..end as usize].iter().map(|&address| self.at(address).breakdown.total()).sum();
            BlockProfile { block, count: self.at(addresses[first as usize]).count, cycles }
        };
        code.blocks.iter().map(profile).collect()
    }

    /// Adds what the nodes inside the measured region have counted.
    pub(super) fn add(&mut self, nodes: &Nodes) {
        for (node, counts) in nodes.all.values().zip(nodes.counts.values()) {
            let count = counts.total();
            if count == 0 || node.entry.outside {
                continue;
            }
            for (index, (bundle, timing)) in node.block.bundles.iter().zip(&node.timings).enumerate() {
                let taken = if index + 1 == node.timings.len() { counts.jumped } else { 0 };
                let profile = self.bundles.entry(bundle.address).or_default();
                profile.count += count;
                profile.taken += taken;
                profile.instructions += count * bundle.operations.len() as u64;
                profile.breakdown += Breakdown {
                    issue: count,
                    data_hazard: count * u64::from(timing.hazard),
                    busy_unit: count * u64::from(timing.busy + timing.issue - 1),
                    branch: taken * u64::from(node.penalty),
                    cache_miss: node.miss_cycles.get(index).copied().unwrap_or(0),
                };
                bundle.operations.iter().for_each(|operation| self.uses[operation.instruction] += count);
            }
        }
    }

    pub(super) fn sum_functions(&mut self, image: &Image) {
        for function in &image.functions {
            let bundles = || {
                self.bundles
                    .range(function.address..function.address.saturating_add(function.size))
                    .map(|(_, bundle)| bundle)
            };
            self.functions.extend(bundles().next().map(|_| FunctionProfile {
                name: function.name.clone(),
                entries: self.bundles.get(&function.address).map_or(0, |first| first.count),
                instructions: bundles().map(|bundle| bundle.instructions).sum(),
                cycles: bundles().map(|bundle| bundle.breakdown.total()).sum(),
            }));
        }
        self.functions.sort_by_key(|function| std::cmp::Reverse(function.cycles));
    }
}

/// A run that ended by itself. With a region, the cycles, the counts and the profile are those of the region alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub exit_code: u8,
    /// Standard output, if it was captured.
    pub output: Vec<u8>,
    /// Standard error, if it was captured.
    pub errors: Vec<u8>,
    pub cycles: Cycles,
    /// The operations that ran.
    pub instructions: u64,
    pub breakdown: Breakdown,
    /// Of the whole run, on a machine that has caches.
    pub caches: Option<CacheCounts>,
    pub profile: Profile,
    /// Paths outside its folder that the program was not allowed to open or remove.
    pub refused_paths: Vec<PathBuf>,
    /// Paths from its folder that it tried to read, whether or not they were there.
    pub paths_read: Vec<PathBuf>,
}

impl Outcome {
    /// What `--stats` writes.
    pub fn stats(&self) -> serde_json::Value {
        serde_json::json!({
            "cycles": self.cycles,
            "instructions": self.instructions,
            "exit_code": self.exit_code,
            "breakdown": self.breakdown,
            "caches": self.caches,
            "functions": self.profile.functions,
        })
    }
}
