//! Watches a run's loads and stores. It keeps the last store and the last load of each word, which shows the breaches
//! of strict aliasing that really happen, and the accesses that really meet.

use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Setup;
use super::block::{Action, Block};
use super::processor::Processor;
use crate::alias::{Evidence, Typed, Types, Violation};
use crate::codegen::{Assembly, Contents};
use crate::error::Result;
use crate::ir::{Module, Op, SiteId, SymbolId};
use crate::machine::Machine;
use crate::object::{Executable, Image};

const PAGE_WORDS: usize = 1024;
/// Memory beyond the first 32 MiB that a program touches is not watched.
const MAX_PAGES: usize = 8192;
const MAX_VIOLATIONS: usize = 20;

/// An access of the source.
#[derive(Clone, Copy)]
struct Site {
    function: SymbolId,
    /// None in the C runtime, which is trusted.
    typed: Option<Typed>,
}

/// An access to a word.
#[derive(Clone, Copy, Default)]
struct Visit {
    site: Option<SiteId>,
    /// Which call of the site's function made it.
    call: u32,
    /// A bit for each byte that it touched.
    bytes: u8,
}

#[derive(Clone, Copy, Default)]
struct Shadow {
    store: Visit,
    load: Visit,
}

pub(super) struct AliasWatch<'m> {
    module: &'m Module,
    types: Types,
    sites: SecondaryMap<SiteId, Option<Site>>,
    /// For the address of a bundle, the site of each of its loads, and of each of its stores.
    bundles: FxHashMap<u32, [SmallVec<[Option<SiteId>; 1]>; 2]>,
    entries: FxHashMap<u32, SymbolId>,
    calls: SecondaryMap<SymbolId, u32>,
    pages: FxHashMap<usize, Vec<Shadow>>,
    violations: IndexSet<(Typed, Typed), FxBuildHasher>,
    evidence: Evidence,
}

/// Runs `executable` for what its accesses show. It must be `module` compiled without optimisation, so that it makes
/// every access of the source and no other.
pub fn watch_aliases(
    module: &Module,
    assembly: &Assembly,
    executable: &Executable,
    machine: &Machine,
    setup: &Setup,
) -> Result<Evidence> {
    let image = Image::read(&executable.elf, machine)?;
    let mut processor = Processor::new(&image, machine, setup)?;
    processor.watch = Some(AliasWatch::new(module, assembly, executable, machine));
    // A run that is cut short has still shown its start, and one that faults will fault again when it is measured.
    let _ = processor.run();
    Ok(processor.watch.map(AliasWatch::finish).unwrap_or_default())
}

impl<'m> AliasWatch<'m> {
    fn new(module: &'m Module, assembly: &Assembly, executable: &Executable, machine: &Machine) -> Self {
        let (sites, bundles, entries, calls, pages, violations, evidence) = Default::default();
        let types = Types::new(module, true);
        let mut watch = Self { module, types, sites, bundles, entries, calls, pages, violations, evidence };
        for (id, function) in module.functions() {
            for node in function.nodes().map(|node| &function.graph[node]) {
                let typed = Typed::of(node).filter(|_| !module.symbols[id].runtime);
                node.access.site.into_iter().for_each(|site| watch.sites[site] = Some(Site { function: id, typed }));
            }
        }
        for (id, item) in &assembly.items {
            let Contents::Code(code) = &item.contents else { continue };
            watch.entries.extend(code.origin.map(|function| (executable.addresses[id], function)));
            for (bundle, &address) in code.bundles.iter().zip(&executable.bundles[id]) {
                for (operation, &site) in bundle.operations.iter().zip(&bundle.sites) {
                    let does = machine.instructions[operation.instruction].does.operations();
                    for access in does.filter(|op| op.access_width().is_some()) {
                        watch.bundles.entry(address).or_default()[usize::from(matches!(access, Op::Store(_)))]
                            .push(site);
                    }
                }
            }
        }
        watch
    }

    fn finish(self) -> Evidence {
        let violations = self.violations.iter().map(|&(store, load)| Violation::new(self.module, store, load));
        Evidence { violations: violations.unique().collect(), ..self.evidence }
    }

    pub(super) fn enter(&mut self, block: &Block) {
        if let Some(&function) = self.entries.get(&block.start) {
            self.calls[function] = self.calls[function].wrapping_add(1);
        }
    }

    /// Notes the access that is `step` of `block`.
    pub(super) fn access(&mut self, block: &Block, step: usize, address: u32) {
        let direction = |step: usize| match block.steps[step].action {
            Action::Load { width, .. } => Some((false, width)),
            Action::Store { width, .. } => Some((true, width)),
            _ => None,
        };
        let Some((writes, width)) = direction(step) else { return };
        let before = (0..step).rev().take_while(|&other| block.steps[other].bundle == block.steps[step].bundle);
        let position = before.filter_map(direction).filter(|other| other.0 == writes).count();
        let listed = self.bundles.get(&block.step_address(step));
        let site = listed.and_then(|sites| *sites[usize::from(writes)].get(position)?);
        let call = site.and_then(|site| self.sites[site]).map_or(0, |site| self.calls[site.function]);
        let visit = Visit { site, call, bytes: ((1 << width.bytes()) - 1) << (address % 4) };
        site.into_iter().for_each(|site| self.evidence.counts[site] += 1);
        let Some(shadow) = self.shadow(address) else { return };
        if writes {
            shadow.store = visit;
            let load = shadow.load;
            self.meet(visit, load, false);
        } else {
            shadow.load = visit;
            let store = shadow.store;
            self.meet(store, visit, true);
        }
    }

    /// The system has written `length` bytes at `start`, which leaves them without a type.
    pub(super) fn forget(&mut self, start: u32, length: u32) {
        for address in (start & !3..start.saturating_add(length)).step_by(4) {
            self.shadow(address).into_iter().for_each(|shadow| shadow.store = Visit::default());
        }
    }

    fn shadow(&mut self, address: u32) -> Option<&mut Shadow> {
        let (page, word) = (address as usize / 4 / PAGE_WORDS, address as usize / 4 % PAGE_WORDS);
        if self.pages.len() == MAX_PAGES {
            return Some(&mut self.pages.get_mut(&page)?[word]);
        }
        Some(&mut self.pages.entry(page).or_insert_with(|| vec![Shadow::default(); PAGE_WORDS])[word])
    }

    fn meet(&mut self, store: Visit, load: Visit, load_is_later: bool) -> Option<()> {
        let (stored, loaded) = (store.site.filter(|_| store.bytes & load.bytes != 0)?, load.site?);
        let (writer, reader) = (self.sites[stored]?, self.sites[loaded]?);
        if writer.function == reader.function && store.call == load.call {
            *self.evidence.meetings.entry((stored, loaded)).or_default() |= load_is_later;
        }
        let (written, read) = (writer.typed?, reader.typed?);
        if load_is_later
            && self.violations.len() < MAX_VIOLATIONS
            && !self.types.may_alias(Some(written.tag), Some(read.tag))
        {
            self.violations.insert((written, read));
        }
        Some(())
    }
}
