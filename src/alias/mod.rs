//! Which memory accesses may touch the same bytes, and the order that this imposes on a block.

mod order;

use crate::ir::{Function, Module, NodeId, Op};

/// How much the analysis may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Distinct objects, and offsets from one base
    #[default]
    None,
}

/// What holds for a whole program. It keeps no node ids, so it stays true while functions are optimised.
pub struct Analysis {}

impl Analysis {
    pub fn new(_module: &Module, _mode: Mode) -> Self {
        Self {}
    }

    /// Prepares to answer questions about `function` as it is now.
    pub fn of(&self, function: &Function) -> Aliases {
        let mut places = cranelift_entity::SecondaryMap::new();
        for node in function.nodes() {
            if let Some(width) = function.graph[node].op.access_width() {
                let (base, offset) = function.graph.base_and_offset(function.graph[node].args[0]);
                let object = Some(function.graph[base].op).filter(|op| op.is_floating());
                places[node] = Some(Place { base, offset, bytes: width.bytes(), object });
            }
        }
        Aliases { places }
    }
}

#[derive(Clone, Copy)]
struct Place {
    base: NodeId,
    offset: u32,
    bytes: u32,
    object: Option<Op>,
}

/// Answers for the loads and stores of one function.
pub struct Aliases {
    places: cranelift_entity::SecondaryMap<NodeId, Option<Place>>,
}

impl Aliases {
    /// Whether two accesses may touch a common byte, when each value that both use is the same for both: within one
    /// iteration of the loops around them.
    pub fn may_overlap(&self, a: NodeId, b: NodeId) -> bool {
        let (Some(a), Some(b)) = (self.places[a], self.places[b]) else { return true };
        if a.base == b.base {
            return b.offset.wrapping_sub(a.offset) < a.bytes || a.offset.wrapping_sub(b.offset) < b.bytes;
        }
        a.object.is_none() || b.object.is_none()
    }

    /// Whether two accesses may touch a common byte in any two of their executions during one call.
    pub fn may_ever_overlap(&self, a: NodeId, b: NodeId) -> bool {
        let fixed = |node: NodeId| self.places[node].is_some_and(|place| place.object.is_some());
        !(fixed(a) && fixed(b)) || self.may_overlap(a, b)
    }
}
