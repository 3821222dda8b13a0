//! The names of the passes, and what a user can ask of the optimiser.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pass {
    /// Divide by constants with multiplies and shifts
    Division,
    /// Move operations to the blocks that use them
    Sink,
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
    /// How much inlining, specialisation and unrolling may add to the program's code, in percent
    #[arg(long, value_name = "PERCENT", default_value_t = Self::default().max_growth)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=10_000))]
    pub max_growth: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { disabled: Vec::new(), max_growth: 100 }
    }
}
