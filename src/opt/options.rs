//! The names of the passes, and what a user can ask of the optimiser.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pass {
    /// Mark data that is never written, and fold loads from it
    Constants,
    /// Widen counters of narrow types that never wrap around
    NarrowCounters,
    /// Carry known bits and constants through block parameters
    KnownBits,
    /// Remove masks and extensions whose effect is never used
    DemandedBits,
    /// Lead paths past branches whose outcome they decide
    Threading,
    /// Copy functions for their constant arguments
    Specialise,
    /// Inline calls within a translation unit
    Inline,
    /// Move constants out of indices into accesses, and share distant bases
    Addresses,
    /// Put chains of associative operations into normal order
    Reassociate,
    /// Move invariant operations and loads out of loops
    Hoist,
    /// Remove loads whose value is in a register
    Loads,
    /// Remove stores that are overwritten
    Stores,
    /// Keep memory cells in registers through loops
    Cells,
    /// Turn short branches into selections
    IfConvert,
    /// Unroll loops, fully or by a factor
    Unroll,
    /// Replace local arrays by scalars
    Scalars,
    /// Step addresses through loops in place of computing them
    Strength,
    /// End loops by a pointer in place of a counter
    ExitTests,
    /// Test alignment at run time, so that narrow accesses can merge
    Alignment,
    /// Merge neighbouring narrow loads and stores
    Merge,
    /// Offer narrow loads as the fields of a word, for packed instructions
    Lanes,
    /// Turn loads from constant tables into lookups
    Lookups,
    /// Divide by constants with multiplies and shifts
    Division,
    /// Choose the machine's cheaper form of multiplies, masks and selections
    Combine,
    /// Split compound conditions into branches
    Branches,
    /// Move operations to the blocks that use them
    Sink,
    /// Turn branches around loads and stores into predicates, on wide machines
    Predicate,
    /// Test at run time that a loop's arrays do not overlap, on machines that allow it
    Rtmd,
    /// Stream arrays through the prefetch buffer, on machines that have one
    Apb,
    /// Load ahead of stores that may alias, on machines that can check it
    Dam,
    /// Move operations above branches, on wide machines
    Speculate,
    /// Overlap the iterations of loops, on wide machines
    Pipeline,
    /// Jump to a callee whose result is returned
    TailCalls,
    /// Make constants anew in place of spilling them
    Rematerialise,
    /// Order each block for its latencies before allocation
    Schedule,
    /// Give one register to values that are copied to each other
    Coalesce,
    /// Set up a function's frame only on the paths that need it
    ShrinkWrap,
    /// Order blocks so that the likely edges fall through
    Layout,
}

impl std::fmt::Display for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, clap::Args, Serialize, Deserialize)]
#[group(id = "optimiser")]
pub struct Options {
    /// Turn off optimiser passes, to measure their worth
    #[arg(long = "disable-pass", value_name = "PASS", value_delimiter = ',', ignore_case = true)]
    pub disabled: Vec<Pass>,
    /// How much inlining, unrolling and other copies may add to the program's code, in percent
    #[arg(long, value_name = "PERCENT", default_value_t = Self::default().max_growth)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=10_000))]
    pub max_growth: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { disabled: Vec::new(), max_growth: 100 }
    }
}

impl Options {
    pub(super) fn is_on(&self, pass: Pass) -> bool {
        !self.disabled.contains(&pass)
    }
}
