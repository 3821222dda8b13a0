//! Numbers what lowered code refers to: symbols, source files, C types and the labels whose address is taken.

use std::path::PathBuf;

use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::frontend::llvm::metadata::MetadataId;
use crate::frontend::llvm::syntax::Name;
use crate::frontend::llvm::{Entry, Kind, Linkage, Unit};
use crate::ir::{Line, SiteId, SymbolId, TagId, TypeTag};

/// The number of a translation unit.
pub type UnitId = u32;

/// A symbol that something refers to.
#[derive(Clone)]
pub struct Reference {
    pub name: String,
    /// The unit that it is private to, if any.
    pub owner: Option<UnitId>,
    /// Where it is first used.
    pub line: Line,
    /// Whether every use allows it to be undefined.
    pub is_weak: bool,
}

#[derive(Default)]
pub struct References<'u> {
    pub symbols: PrimaryMap<SymbolId, Reference>,
    pub files: IndexSet<PathBuf, FxBuildHasher>,
    pub tags: IndexSet<TypeTag, FxBuildHasher>,
    /// The bits of the widest float that any call passes as a variadic argument.
    pub widest_variadic_float: u32,
    /// Of all the data so far.
    pub initial_bytes: usize,
    sites: usize,
    /// The global symbols, then the private ones of each unit.
    names: FxHashMap<Option<UnitId>, FxHashMap<String, SymbolId>>,
    scopes: FxHashMap<(UnitId, MetadataId), u32>,
    tag_nodes: FxHashMap<(UnitId, MetadataId), Option<TagId>>,
    labels: FxHashMap<(UnitId, &'u str), IndexSet<Name<'u>, FxBuildHasher>>,
}

/// The alignment of a global of `unit`. A variable that the unit surely defines is given a word's, so that it can be
/// copied by words.
pub fn alignment(entry: &Entry) -> u32 {
    match (entry.kind, entry.linkage) {
        (Kind::Variable, Linkage::Local | Linkage::Strong) => entry.align.max(4),
        _ => entry.align,
    }
}

impl<'u> References<'u> {
    fn symbol(&mut self, owner: Option<UnitId>, name: &str, line: Line, is_weak: bool) -> SymbolId {
        let names = self.names.entry(owner).or_default();
        let id = names.get(name).copied().unwrap_or_else(|| {
            let id = self.symbols.push(Reference { name: name.to_owned(), owner, line, is_weak });
            *names.entry(name.to_owned()).or_insert(id)
        });
        self.symbols[id].is_weak &= is_weak;
        id
    }

    /// A global symbol that no unit need declare.
    pub fn routine(&mut self, name: &str, line: Line) -> SymbolId {
        self.symbol(None, name, line, false)
    }

    /// What a name that `unit` declares stands for, and its alignment.
    pub fn global(&mut self, id: UnitId, unit: &Unit, name: &str, line: Line) -> (SymbolId, u32) {
        let entry = &unit.globals[name];
        let owner = (entry.linkage == Linkage::Local).then_some(id);
        (self.symbol(owner, name, line, entry.linkage == Linkage::WeaklyDeclared), alignment(entry))
    }

    pub fn line(&mut self, id: UnitId, unit: &Unit, location: MetadataId) -> Line {
        let (scope, number) = unit.location(location);
        let file = self.scopes.entry((id, scope)).or_insert_with(|| self.files.insert_full(unit.file(scope)).0 as u32);
        Line { file: *file, number }
    }

    pub fn tag(&mut self, id: UnitId, unit: &Unit, node: MetadataId) -> Option<TagId> {
        let number = |tag| TagId::new(self.tags.insert_full(tag).0);
        *self.tag_nodes.entry((id, node)).or_insert_with(|| unit.type_tag(node).map(number))
    }

    pub fn new_site(&mut self) -> SiteId {
        self.sites += 1;
        SiteId::new(self.sites - 1)
    }

    /// The address of a label is a small number that a computed `goto` switches on. It is never null.
    pub fn label_number(&mut self, id: UnitId, function: &'u str, label: Name<'u>) -> u32 {
        self.labels.entry((id, function)).or_default().insert_full(label).0 as u32 + 1
    }
}
