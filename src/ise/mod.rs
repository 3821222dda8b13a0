//! Finding instructions: enumerating subgraphs, classifying them, weighing their merit and covering the hot blocks.

mod block;
pub mod census;
mod classify;
mod dfg;
mod dot;
mod enumerate;
mod limits;

pub use classify::{Classes, Constants, Shape};
pub use dfg::{Dfg, DfgNode, Operand, Role, Vertex};
pub use dot::{DotFile, NamedGraph, write_dot};
pub use enumerate::{Bounds, Counts, Disconnected, Enumerated, Ports, Subgraph, Visitor, enumerate};
pub use limits::{Budget, Family, Merit, Space};
