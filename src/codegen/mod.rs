//! The retargetable back end: from the IR to bundles of a described machine's instructions.

mod assembly;

pub use assembly::{Assembly, Bundle, Code, Contents, Item, ItemId, Operand, Part, Target};
