//! The retargetable back end: from the IR to bundles of a described machine's instructions.
//!
//! It knows no instruction by name. It finds what each one can do in the machine's description.

mod allocate;
mod assembly;
mod constants;
mod control;
mod edges;
mod frame;
mod layout;
mod mir;
mod program;
mod repertoire;
mod schedule;
mod select;
mod template;
mod variants;

use std::sync::OnceLock;

pub use assembly::{Assembly, Bundle, Code, Contents, Item, ItemId, Operand, Part, Target};
use rustc_hash::FxHashMap;
pub use select::{Cost, Offered, Patterns, Placement, Readings, Selector, Trial, TrialStep};

use crate::alias::Analysis;
use crate::error::Result;
use crate::ir::{Function, Loops, Module};
use crate::machine::Machine;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub selector: Selector,
    /// Whether to compile every global symbol, and leave the undefined ones to another linker.
    pub translation_unit: bool,
    pub tail_calls: bool,
    /// Whether to order blocks so that the likely edges fall through.
    pub layout: bool,
    /// Whether to reorder instructions before allocation, and not only after it.
    pub schedule: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { selector: Selector::default(), translation_unit: false, tail_calls: true, layout: true, schedule: true }
    }
}

/// A code generator for one machine.
pub struct Backend {
    machine: Machine,
    rules: select::Rules,
    repertoire: repertoire::Repertoire,
    control: control::Control,
    registers: allocate::RegisterFile,
    /// By name, what each operation that the machine lacks costs when it is spelled out.
    expansion_prices: FxHashMap<&'static str, u32>,
    parse_table: OnceLock<select::ParseTable>,
}

impl Backend {
    /// Derives the selection rules. It fails, and names what is missing, if the machine cannot do every primitive.
    pub fn new(machine: &Machine) -> Result<Self> {
        let variants: Vec<_> =
            machine.instructions.iter().flat_map(|(id, instruction)| variants::Variant::all(id, instruction)).collect();
        let mut backend = Self {
            machine: machine.clone(),
            repertoire: repertoire::Repertoire::new(machine, &variants)?,
            control: control::Control::new(machine)?,
            registers: allocate::RegisterFile::new(machine)?,
            rules: select::Rules::new(variants, |id| select::price(machine, &machine.instructions[id])),
            expansion_prices: FxHashMap::default(),
            parse_table: OnceLock::new(),
        };
        backend.expansion_prices = backend.price_expansions()?;
        Ok(backend)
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
        edges::split(&mut routine);
        edges::shorten_returns(&mut routine, options.tail_calls);
        let cfg = routine.cfg();
        let loops = Loops::new(&cfg);
        constants::place(&mut routine, &cfg, &loops);
        if options.schedule {
            self.order(&mut routine, &cfg, &loops);
        }
        let allocation = self.allocate(&routine, &cfg, &loops)?;
        self.lay_out(&routine, &cfg, &allocation, options.layout)
    }
}
