//! Finding instructions.
//!
//! [`HotCode`] holds the blocks that matter. [`Proposals`] come from enumerating their subgraphs and classifying them.
//! A [`Search`] weighs proposals by their merit on a [`Model`] of the blocks, and chooses a cover under a [`Budget`].

mod block;
pub mod census;
mod classify;
mod cover;
mod design;
mod dfg;
mod dot;
mod enumerate;
mod hot;
mod limits;
mod merit;
mod naming;
mod paths;
mod propose;
mod routines;
mod search;
mod twins;
mod worth;

pub use dfg::{Dfg, DfgNode, Operand, Role, Vertex};
pub use dot::{DotFile, NamedGraph, write_dot};
pub use enumerate::{Bounds, Counts, Disconnected, Enumerated, Ports, Subgraph, Visitor, enumerate};
pub use hot::{BlockProfile, HotCode, Profiled};
pub use limits::{Budget, Family, Merit, Space};
pub use merit::Model;
pub use naming::standard_equivalent;
pub use propose::Proposals;
pub use search::{CandidateId, Choice, Effort, Search};
