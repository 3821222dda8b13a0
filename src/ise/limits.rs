//! What the user allows an extension to be.

use serde::{Deserialize, Serialize};

use super::Ports;
use crate::error::{Error, Result};
use crate::hardware::Port;
use crate::ir::{Gates, Op};
use crate::machine::Machine;

/// Which subgraphs may become instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// Any convex subgraph
    #[default]
    All,
    /// Subgraphs in one piece
    Connected,
    /// Subgraphs with one output
    SingleOutput,
    /// Subgraphs with one output that no larger one holds (MaxMISO)
    MaximalSingleOutput,
}

/// How candidates are ranked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Merit {
    /// Cycles saved on the machine, given its slots, units and latencies
    #[default]
    Machine,
    /// Instructions saved, as if each took one cycle
    SingleCycle,
}

/// What one instruction may hold. Searches that agree on this start from the same proposals.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Space {
    pub ports: Ports,
    /// Whether it may load or store.
    pub memory: bool,
    /// The names of operations that it may not hold.
    pub forbid: Vec<String>,
    pub family: Family,
    pub merit: Merit,
    /// The core interface that must carry it.
    pub port: Option<Port>,
}

impl Default for Space {
    fn default() -> Self {
        let (forbid, family, merit) = Default::default();
        Self { ports: Ports { inputs: 3, outputs: 1 }, memory: false, forbid, family, merit, port: None }
    }
}

/// What the whole extension may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Budget {
    pub max_instructions: usize,
    pub max_area: Gates,
}

impl Budget {
    pub const DEFAULT_INSTRUCTIONS: usize = 8;
}

/// Names that `forbid` takes beside those of the primitives.
const GROUPS: [&str; 9] = ["multiply", "divide", "shift", "rotate", "compare", "float", "table", "load", "store"];

fn group(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Mul | Op::MulHs | Op::MulHu => "multiply",
        Op::DivS | Op::DivU | Op::RemS | Op::RemU => "divide",
        Op::Shl | Op::ShrU | Op::ShrS => "shift",
        Op::Rotr => "rotate",
        Op::Lookup(_) => "table",
        Op::Load { .. } => "load",
        Op::Store(_) => "store",
        _ if op.is_float() => "float",
        _ => op.negated().and(Some("compare"))?,
    })
}

/// The short names that stand for a group, or for a primitive of another name.
const ALIASES: [(&str, &str); 5] =
    [("mul", "multiply"), ("div", "divide"), ("rem", "divide"), ("lookup", "table"), ("rotl", "rotate")];

impl Space {
    /// The most ports that an explored instruction may have.
    pub const MAX_PORTS: Ports = Ports { inputs: 8, outputs: 4 };

    /// Whether it makes sense on `machine`.
    pub fn check(&self, machine: &Machine) -> Result<()> {
        if let Some(port) = self.port.filter(|_| !machine.is_risc_v()) {
            let cause = format!("{} is an interface of RISC-V cores, and `{}` is none", port.name(), machine.name);
            return Err(Error::input(cause).remedy("use a RISC-V machine, or drop `--for`"));
        }
        if machine.free_spaces.is_empty() {
            let cause = format!("`{}` has no free encodings for custom instructions", machine.name);
            return Err(Error::input(cause).remedy("list some under `[[extension.words]]` in its file"));
        }
        if self.ports.inputs > Self::MAX_PORTS.inputs || self.ports.outputs > Self::MAX_PORTS.outputs {
            return Err(Error::unsupported(format!("ports {} are past the limit of {}", self.ports, Self::MAX_PORTS)));
        }
        if let Some(port) =
            self.port.filter(|_| self.memory || self.ports.inputs > Port::INPUTS || self.ports.outputs > Port::OUTPUTS)
        {
            let cause = format!("{} carries two inputs and one output, and cannot reach memory", port.name());
            return Err(Error::input(cause).remedy("use `--ports 2,1`, without `--memory`"));
        }
        let known =
            || Op::ARITHMETIC.iter().map(|(_, name)| *name).chain(GROUPS).chain(ALIASES.map(|(alias, _)| alias));
        match self.forbid.iter().find(|name| !known().any(|known| known.eq_ignore_ascii_case(name.trim()))) {
            Some(name) => {
                Err(Error::input(format!("cannot forbid `{name}`: no such operation")).suggest(name, known()))
            }
            None => Ok(()),
        }
    }

    pub fn forbids(&self, op: Op) -> bool {
        self.forbid.iter().map(|name| name.trim()).any(|name| {
            let name =
                ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, full)| full);
            [Some(op.name()), group(op)].into_iter().flatten().any(|own| own.eq_ignore_ascii_case(name))
        })
    }
}
