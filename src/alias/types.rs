//! Type-based analysis, by the method of the Elbrus compiler: each type gets a bit vector of the types that it is
//! compatible with, so a question is one bit test. It is flow-insensitive, and linear in the size of the program.

use cranelift_entity::PrimaryMap;
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::ir::{Module, TagId};

struct Tag {
    scalar: usize,
    /// Each aggregate that holds the field, from the outermost, with the field's offset in it.
    path: Vec<(usize, u32)>,
}

pub struct Types {
    tags: PrimaryMap<TagId, Tag>,
    /// For each scalar type.
    compatible: Vec<FixedBitSet>,
}

impl Types {
    /// With `fields`, it also tells apart different fields of one type.
    pub fn new(module: &Module, fields: bool) -> Self {
        let scalars: IndexSet<&str, FxBuildHasher> =
            module.tags.values().flat_map(|tag| &tag.scalar).map(String::as_str).collect();
        let mut aggregates: IndexSet<&str, FxBuildHasher> = IndexSet::default();
        let mut compatible = vec![FixedBitSet::with_capacity(scalars.len()); scalars.len()];
        let mut tags = PrimaryMap::new();
        for tag in module.tags.values() {
            let chain: Vec<usize> = tag.scalar.iter().filter_map(|name| scalars.get_index_of(name.as_str())).collect();
            for &general in &chain {
                compatible[chain[0]].insert(general);
                compatible[general].insert(chain[0]);
            }
            let path =
                tag.path.iter().filter(|_| fields).map(|(name, offset)| (aggregates.insert_full(name).0, *offset));
            tags.push(Tag { scalar: chain[0], path: path.collect() });
        }
        Self { tags, compatible }
    }

    /// Whether a correct program may read with one tag what it wrote with the other.
    pub fn may_alias(&self, a: Option<TagId>, b: Option<TagId>) -> bool {
        let (Some(a), Some(b)) = (a, b) else { return true };
        let (a, b) = (&self.tags[a], &self.tags[b]);
        let same_field = match (a.path.first(), b.path.first()) {
            (Some(outer_a), Some(outer_b)) => a.path.contains(outer_b) || b.path.contains(outer_a),
            _ => true,
        };
        same_field && self.compatible[a.scalar].contains(b.scalar)
    }
}
