//! Which memory accesses may touch the same bytes, and the order that this imposes on a block.
//!
//! Two accesses are told apart by the objects that their addresses come from, by the distance between the addresses,
//! by `restrict`, by their C types, or by a whole-program analysis of what each pointer may point to.

mod census;
mod offsets;
mod order;
mod origin;
mod points_to;
#[cfg(test)]
mod tests;
mod types;
mod violations;

use std::sync::Arc;

use cranelift_entity::SecondaryMap;

pub use census::{Census, Dependence, Evidence, HotLoop, Verdict};
pub use types::Types;
pub use violations::{Typed, Violation, distrust_types, evident_violations};

use self::offsets::{Address, Addresses, Relation};
use self::origin::{Object, Origin, Origins};
use self::points_to::PointsTo;
use crate::ir::{Access, Cfg, Function, Module, NodeId, Op, SymbolId};

/// How much the analysis may use. Each mode includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    clap::ValueEnum,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Distinct objects, offsets from one base, and `restrict`
    None,
    /// Also the C type of each access
    Type,
    /// Also the fields of structs
    #[default]
    Field,
    /// Also what each pointer of the whole program may point to
    PointsTo,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::None, Self::Type, Self::Field, Self::PointsTo];
}

impl std::fmt::Display for Mode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["none", "type", "field", "points-to"][*self as usize])
    }
}

/// What holds for a whole program. It keeps no node ids, so it stays true while functions are optimised.
#[derive(Clone)]
pub struct Analysis(Arc<Facts>);

struct Facts {
    /// The objects that only their own unit names, and whose address it never hands on.
    private: SecondaryMap<SymbolId, bool>,
    types: Option<Types>,
    points_to: Option<PointsTo>,
}

impl Analysis {
    pub fn new(module: &Module, mode: Mode) -> Self {
        Self(Arc::new(Facts {
            private: origin::private_symbols(module),
            types: (mode >= Mode::Type).then(|| Types::new(module, mode >= Mode::Field)),
            points_to: (mode == Mode::PointsTo).then(|| PointsTo::new(module)),
        }))
    }

    /// Prepares to answer questions about `function` as it is now.
    pub fn of(&self, function: &Function) -> Aliases {
        let (graph, cfg) = (&function.graph, Cfg::of(function));
        let (origins, addresses) = (Origins::of(function, &cfg), Addresses::of(function, &cfg));
        let (mut indices, mut places) = (SecondaryMap::new(), Vec::new());
        for node in function.nodes() {
            let Some(width) = graph[node].op.access_width() else { continue };
            let (address, _) = graph.predicated_address(node);
            let (address, origin) = (addresses.split(address), origins.get(address));
            let is_private = origin.object().is_some_and(|object| {
                !origins.escapes(object) && !matches!(object, Object::Symbol(symbol) if !self.0.private[symbol])
            });
            let is_load = matches!(graph[node].op, Op::Load { .. });
            indices[node] = Some(places.len() as u32);
            places.push(Place {
                address,
                bytes: width.bytes(),
                origin,
                is_private,
                is_load,
                access: graph[node].access,
            });
        }
        Aliases { facts: self.0.clone(), indices, places }
    }
}

/// What is known of one load or store.
struct Place {
    address: Address,
    bytes: u32,
    origin: Origin,
    /// Whether its object can be reached only from the object's own name.
    is_private: bool,
    is_load: bool,
    access: Access,
}

impl Place {
    /// Whether its origin or its `restrict` pointer excludes `other`.
    fn excludes(&self, other: &Self) -> bool {
        self.access.restrict.based_on & other.access.restrict.apart_from != 0
            || match (self.origin, other.origin) {
                (Origin::Object(own), Origin::Object(theirs)) => own != theirs,
                (Origin::Object(Object::Stack(_)), Origin::Argument) => true,
                _ => self.is_private,
            }
    }
}

/// Answers for the loads and stores of one function. An answer holds for accesses with no fence between them.
///
/// Types settle a question only if the later access is a load. A store may give allocated memory a new type, so it
/// stays behind earlier accesses of any type.
pub struct Aliases {
    facts: Arc<Facts>,
    indices: SecondaryMap<NodeId, Option<u32>>,
    places: Vec<Place>,
}

impl Aliases {
    /// Whether two accesses may touch a common byte, when each value that both use is the same for both: within one
    /// iteration of the loops around them.
    pub fn may_overlap(&self, earlier: NodeId, later: NodeId) -> bool {
        self.overlap(earlier, later, true, false)
    }

    /// Whether two accesses may touch a common byte in any two of their executions during one call.
    pub fn may_ever_overlap(&self, earlier: NodeId, later: NodeId) -> bool {
        self.overlap(earlier, later, false, false)
    }

    /// Whether `store` may change what a later load would read, if that has the address and the type of `cell`.
    pub fn may_change(&self, store: NodeId, cell: NodeId, same_iteration: bool) -> bool {
        self.overlap(store, cell, same_iteration, true)
    }

    /// Whether the two addresses differ by a constant, so that code generation can work out when they meet.
    fn are_a_fixed_distance_apart(&self, a: NodeId, b: NodeId) -> bool {
        self.place(a).zip(self.place(b)).is_some_and(|(a, b)| a.address.terms == b.address.terms)
    }

    fn place(&self, node: NodeId) -> Option<&Place> {
        self.indices[node].map(|index| &self.places[index as usize])
    }

    fn overlap(&self, earlier: NodeId, later: NodeId, same_iteration: bool, is_read: bool) -> bool {
        let (Some(a), Some(b)) = (self.place(earlier), self.place(later)) else { return true };
        match a.address.relation(a.bytes, &b.address, b.bytes, same_iteration) {
            Relation::Apart => false,
            Relation::Overlapping => true,
            Relation::Unknown => {
                let by_type = |types: &Types| (is_read || b.is_load) && !types.may_alias(a.access.tag, b.access.tag);
                let by_target = |points_to: &PointsTo| !points_to.may_alias(a.access.site, b.access.site);
                !(a.excludes(b)
                    || b.excludes(a)
                    || self.facts.types.as_ref().is_some_and(by_type)
                    || self.facts.points_to.as_ref().is_some_and(by_target))
            }
        }
    }
}
