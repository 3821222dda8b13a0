//! Visits every convex subgraph within limits on its ports.
//!
//! The parts of a disconnected convex subgraph are convex and cannot reach each other. So the connected subgraphs are
//! grown one by one, and each is then combined with the smaller ones that are independent of it.

mod combine;
mod connected;
mod sharing;
#[cfg(test)]
pub(super) mod tests;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use self::combine::{Combiner, Parts};
use self::connected::{Grower, Path, Piece, Terrain};
use self::sharing::{Tasks, share_out};
use super::dfg::{Dfg, Vertex};
use crate::error::Result;

/// How many registers an instruction may read and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "[usize; 2]", into = "[usize; 2]")]
pub struct Ports {
    pub inputs: usize,
    pub outputs: usize,
}

impl Ports {
    pub const MAX: usize = 64;
}

impl TryFrom<[usize; 2]> for Ports {
    type Error = String;

    fn try_from([inputs, outputs]: [usize; 2]) -> Result<Self, String> {
        let valid = [inputs, outputs].iter().all(|count| (1..=Self::MAX).contains(count));
        valid.then_some(Self { inputs, outputs }).ok_or(format!("inputs and outputs must be from 1 to {}", Self::MAX))
    }
}

impl From<Ports> for [usize; 2] {
    fn from(ports: Ports) -> Self {
        [ports.inputs, ports.outputs]
    }
}

impl FromStr for Ports {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let counts = text.split_once(',').and_then(|(a, b)| Some([a.trim().parse().ok()?, b.trim().parse().ok()?]));
        counts.ok_or("expected the inputs and the outputs, as in 4,2")?.try_into()
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.inputs, self.outputs)
    }
}

/// Which disconnected subgraphs are visited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disconnected {
    None,
    /// Those whose other parts each read an input of the largest.
    SharingInputs,
    All,
}

/// Which subgraphs are visited.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub ports: Ports,
    pub disconnected: Disconnected,
    /// The most loads and stores.
    pub accesses: usize,
    /// How many pure members may be needed outside without being outputs, since they can be computed twice. Only for
    /// one output.
    pub recomputed: usize,
    /// The most members of a connected part.
    pub nodes: usize,
    /// The most steps of the search from one node. Past it, only the smaller subgraphs are visited there.
    pub steps: Option<u64>,
}

impl Bounds {
    /// Every valid subgraph within `ports`.
    pub fn exact(ports: Ports) -> Self {
        Self { ports, disconnected: Disconnected::All, accesses: 0, recomputed: 0, nodes: usize::MAX, steps: None }
    }
}

/// A valid subgraph.
#[derive(Clone, Copy, Debug)]
pub struct Subgraph<'a> {
    /// The members of every connected part but the last.
    earlier: &'a [Vertex],
    last: &'a [Vertex],
}

impl Subgraph<'_> {
    pub fn is_connected(&self) -> bool {
        self.earlier.is_empty()
    }

    /// Replaces `members` by this subgraph's, in topological order.
    pub fn write_members(&self, members: &mut Vec<Vertex>) {
        members.clear();
        members.extend(self.earlier.iter().chain(self.last));
        members.sort_unstable();
    }
}

/// Takes in subgraphs. Each thread fills its own, and they are merged in an order that does not depend on the threads.
pub trait Visitor: Send {
    fn visit(&mut self, subgraph: Subgraph);

    /// Adds what `later` has seen.
    fn merge(&mut self, later: Self);
}

/// Counts the subgraphs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub subgraphs: u64,
    pub connected: u64,
}

impl Visitor for Counts {
    #[inline]
    fn visit(&mut self, subgraph: Subgraph) {
        // The hint keeps the optimiser from counting a word of subgraphs without forming each.
        self.connected += u64::from(std::hint::black_box(&subgraph).is_connected());
        self.subgraphs += 1;
    }

    fn merge(&mut self, later: Self) {
        self.subgraphs += later.subgraphs;
        self.connected += later.connected;
    }
}

/// What a visitor saw.
pub struct Enumerated<V> {
    pub visitor: V,
    /// Whether [`Bounds::steps`] or [`Bounds::nodes`] left subgraphs out.
    pub cut: bool,
}

/// Shows each subgraph of `dfg` within `bounds` to a visitor made by `new`, once.
pub fn enumerate<V: Visitor>(dfg: &Dfg, bounds: &Bounds, new: impl Fn() -> V + Sync) -> Result<Enumerated<V>> {
    let terrain = Terrain::new(dfg);
    let parts = Parts::new(dfg, &terrain, bounds)?;
    Ok(share_out(&Enumeration { dfg, terrain: &terrain, bounds, parts: &parts, new }))
}

/// A task for each root, and then one for each stored part.
struct Enumeration<'a, N> {
    dfg: &'a Dfg,
    terrain: &'a Terrain,
    bounds: &'a Bounds,
    parts: &'a Parts,
    new: N,
}

impl<'a, V: Visitor, N: Fn() -> V + Sync> Tasks for Enumeration<'a, N> {
    type Worker = (Grower<'a>, Combiner<'a>);
    type Found = Enumerated<V>;

    fn count(&self) -> usize {
        self.terrain.roots.len() + self.parts.len()
    }

    fn worker(&self) -> Self::Worker {
        (Grower::new(self.dfg, self.terrain, self.bounds), Combiner::new(self.parts, self.bounds))
    }

    fn nothing(&self) -> Self::Found {
        Enumerated { visitor: (self.new)(), cut: false }
    }

    fn merge(found: &mut Self::Found, later: Self::Found) {
        found.visitor.merge(later.visitor);
        found.cut |= later.cut;
    }

    fn run(
        &self,
        (grower, combiner): &mut Self::Worker,
        task: usize,
        path: &[bool],
        found: &mut Self::Found,
    ) -> Vec<Path> {
        let (Enumerated { visitor, cut }, roots) = (found, &self.terrain.roots);
        if let Some(&root) = roots.get(task) {
            *cut |= grower.grow_while(root, path, &mut |piece: Piece| {
                visitor.visit(Subgraph { earlier: &[], last: piece.members });
                combiner.combine_large(self.dfg, piece, visitor);
                true
            });
        } else {
            combiner.combine_stored(task - roots.len(), visitor);
        }
        *cut |= combiner.was_cut();
        std::mem::take(&mut grower.left)
    }
}
