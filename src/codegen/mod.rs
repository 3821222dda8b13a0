//! The retargetable back end: from the IR to bundles of a described machine's instructions.
//!
//! It knows no instruction by name. It finds what each one can do in the machine's description.

mod allocate;
mod assembly;
mod constants;
mod control;
mod edges;
mod frame;
mod frugal;
mod guards;
mod layout;
mod mir;
mod pipeline;
mod predicates;
mod program;
mod repertoire;
mod routes;
mod schedule;
mod select;
mod shrink_wrap;
mod speculate;
mod strides;
mod template;
mod variants;

use std::sync::{Arc, OnceLock};

pub use assembly::{Assembly, Bound, Bundle, Code, Contents, Item, ItemId, LoopTiming, Operand, Part, Target};
use rustc_hash::FxHashMap;
pub use select::{Offered, Patterns, Placement, Readings, Selector, Trial, TrialStep};

use crate::alias::Analysis;
use crate::error::Result;
use crate::ir::{Function, Loops, Module};
use crate::machine::{CustomInstruction, Instruction, Machine};
use crate::memo::Memo;
use crate::opt::Pass;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub selector: Selector,
    /// Whether to compile every global symbol, and leave the undefined ones to another linker.
    pub translation_unit: bool,
    pub disabled: Vec<Pass>,
}

const REMEMBERED_EXTENSIONS: usize = 256;

/// A code generator for one machine.
pub struct Backend {
    machine: Machine,
    rules: select::Rules,
    repertoire: repertoire::Repertoire,
    control: control::Control,
    registers: allocate::RegisterFile,
    routes: routes::Routes,
    predicates: predicates::Predicates,
    /// By name, what each operation that the machine lacks costs when it is spelled out.
    expansion_prices: FxHashMap<&'static str, u32>,
    parse_table: OnceLock<select::ParseTable>,
    extensions: Memo<Machine>,
    /// The same without the custom instructions that tie up registers, once a function has needed it.
    frugal: OnceLock<Option<Box<Self>>>,
}

impl Backend {
    /// Derives the selection rules. It fails, and names what is missing, if the machine cannot do every primitive.
    pub fn new(machine: &Machine) -> Result<Self> {
        Self::selecting(machine, |_| true)
    }

    /// One that selects only the instructions that are `wanted`.
    fn selecting(machine: &Machine, wanted: impl Fn(&Instruction) -> bool) -> Result<Self> {
        let predicates = predicates::Predicates::new(machine)?;
        let mut variants: Vec<_> = machine
            .instructions
            .iter()
            .filter(|(_, instruction)| wanted(instruction))
            .flat_map(|(id, instruction)| variants::Variant::all(id, instruction))
            .collect();
        variants.retain(|variant| predicates.is_selectable(variant, &machine.instructions[variant.instruction]));
        let mut backend = Self {
            machine: machine.clone(),
            repertoire: repertoire::Repertoire::new(machine, &variants)?,
            control: control::Control::new(machine)?,
            registers: allocate::RegisterFile::new(machine)?,
            rules: select::Rules::new(variants, |id| select::price(machine, &machine.instructions[id])),
            routes: routes::Routes::new(machine),
            predicates,
            expansion_prices: FxHashMap::default(),
            parse_table: OnceLock::new(),
            frugal: OnceLock::new(),
            extensions: Memo::new(REMEMBERED_EXTENSIONS, |_| 1),
        };
        backend.expansion_prices = backend.price_expansions()?;
        Ok(backend)
    }

    /// What [`Machine::extended_with`] gives for its machine. Searches ask for the same few again and again.
    pub fn extended_machine(&self, instructions: &[CustomInstruction]) -> Result<Arc<Machine>> {
        self.extensions.get(&instructions, || self.machine.extended_with(instructions))
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    fn parse_table(&self) -> &select::ParseTable {
        self.parse_table.get_or_init(|| select::ParseTable::new(&self.rules))
    }

    fn compile(
        &self,
        module: &Module,
        function: &Function,
        analysis: &Analysis,
        routines: select::Routines,
        options: &Options,
    ) -> Result<layout::Listing> {
        let setting = select::Setting {
            selector: options.selector,
            aliases: &|function| Some(analysis.of(function)),
            routines,
            hot: false,
        };
        let mut routine = select::lower(self, module, &self.select(function, &setting)?)?;
        let runs = |pass: Pass| !options.disabled.contains(&pass);
        self.use_predicates(&mut routine);
        if runs(Pass::Apb) {
            self.prefetch(&mut routine);
        }
        if runs(Pass::Dam) {
            self.advance_loads(&mut routine);
        }
        let timings = self.pipeline(&mut routine, runs(Pass::Pipeline));
        edges::split(&mut routine);
        edges::shorten_returns(&mut routine, runs(Pass::TailCalls));
        let cfg = routine.cfg();
        let loops = Loops::new(&cfg);
        if runs(Pass::Speculate) {
            self.speculate(&mut routine, &cfg, &loops);
        }
        constants::place(&mut routine, &cfg, &loops);
        if !runs(Pass::Rematerialise) {
            constants::make_ordinary(&mut routine, &self.repertoire);
        }
        if runs(Pass::Schedule) {
            self.order(&mut routine, &cfg, &loops);
        }
        let allocation = self.allocate(&routine, &cfg, &loops, runs(Pass::Coalesce))?;
        let is_strained = self.is_strained(&routine, &allocation);
        Ok(layout::Listing { loops: timings, is_strained, ..self.lay_out(&routine, &cfg, &allocation, runs)? })
    }
}
