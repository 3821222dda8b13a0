//! Compiles everything that a program can reach, and gathers it into an [`Assembly`].

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::layout::Listing;
use super::mir::{Immediate, Inst, Place};
use super::repertoire::Role;
use super::{Assembly, Backend, Bundle, Code, Contents, Item, ItemId, Operand, Options, Target};
use crate::alias::Analysis;
use crate::error::{Error, Result};
use crate::ir::{BlockId, Definition, Function, Line, Module, Op, SymbolId, Table};
use crate::machine::{Operation, Register};

/// What an item is made from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Entry,
    Symbol(SymbolId),
    Table(Table),
    Nowhere,
    JumpTable(SymbolId, BlockId),
}

struct Gatherer<'a> {
    module: &'a Module,
    options: &'a Options,
    /// The runtime's routines that the module lacks. Their symbols follow the module's.
    absent: Vec<&'static str>,
    /// Every item that has been named, in the order of its id, with the line that first named it.
    named: IndexMap<Origin, Line>,
    items: SecondaryMap<ItemId, Option<Item>>,
}

impl Backend {
    /// Compiles what can be reached from [`Module::START`], or for a translation unit, from its global symbols.
    pub fn generate(&self, module: &Module, analysis: &Analysis, options: &Options) -> Result<Assembly> {
        let mut absent = Vec::new();
        let mut routines = rustc_hash::FxHashMap::default();
        for name in Op::ARITHMETIC.iter().filter_map(|(op, _)| op.runtime_routine()) {
            routines.entry(name).or_insert_with(|| {
                module.find(name).unwrap_or_else(|| {
                    absent.push(name);
                    SymbolId::new(module.symbols.len() + absent.len() - 1)
                })
            });
        }
        let mut gatherer = Gatherer { module, options, absent, named: IndexMap::new(), items: SecondaryMap::new() };
        gatherer.name_roots(self)?;
        let mut done = 0;
        while done < gatherer.named.len() {
            let wave: Vec<Origin> = gatherer.named.keys().skip(done).copied().collect();
            done += wave.len();
            let compile = |origin: &Origin| match *origin {
                Origin::Symbol(symbol) if module.symbols.is_valid(symbol) => module.function(symbol).map(|function| {
                    let compiled = self.within_registers(|backend| {
                        backend.compile(module, function, analysis, &|name| routines[name], options)
                    });
                    compiled.map_err(|error| {
                        module.locate(error.context(format!("in `{}`", module.symbols[symbol].name)), function.line)
                    })
                }),
                _ => None,
            };
            for (origin, listing) in wave.iter().zip(wave.par_iter().map(compile).collect::<Vec<_>>()) {
                gatherer.define(*origin, listing.transpose()?)?;
            }
        }
        Ok(Assembly { items: gatherer.items.values_mut().filter_map(Option::take).collect() })
    }
}

impl Gatherer<'_> {
    fn name(&mut self, origin: Origin, line: Line) -> ItemId {
        let entry = self.named.entry(origin);
        let id = ItemId::new(entry.index());
        entry.or_insert(line);
        id
    }

    fn name_roots(&mut self, backend: &Backend) -> Result<()> {
        if self.options.translation_unit {
            for (id, _) in self
                .module
                .symbols
                .iter()
                .filter(|(_, symbol)| symbol.global && symbol.definition != Definition::External)
            {
                self.name(Origin::Symbol(id), Line::default());
            }
            return Ok(());
        }
        let start =
            self.module.find(Module::START).ok_or_else(|| Error::internal("the program has no start-up code"))?;
        let convention = &backend.machine.convention;
        let pass_stack = backend.repertoire.get(Role::Move).inst(
            convention.zero,
            convention.arguments[0],
            &[convention.stack_pointer],
            &[],
        );
        let bundles = vec![vec![pass_stack], vec![backend.transfer(Some(start), &[], convention.zero)]];
        let id = self.name(Origin::Entry, Line::default());
        let code = self.code(id, start, Listing { blocks: vec![(Function::ENTRY, bundles)], ..Listing::default() });
        let contents = Contents::Code(Code { bundles: code.bundles, ..Code::default() });
        self.items[id] = Some(Item { name: Assembly::ENTRY.to_owned(), global: true, contents });
        Ok(())
    }

    fn define(&mut self, origin: Origin, listing: Option<Listing>) -> Result<()> {
        let id = self.name(origin, Line::default());
        self.items[id] = Some(match origin {
            Origin::Entry | Origin::JumpTable(..) => return Ok(()),
            Origin::Nowhere => {
                let contents =
                    Contents::Data { size: 4, align: 4, bytes: Vec::new(), addresses: Vec::new(), writable: true };
                Item { name: format!("nowhere.{}", id.index()), global: false, contents }
            }
            Origin::Table(table) => {
                let width = table.format().0.bytes();
                let bytes: Vec<u8> = table
                    .entries()
                    .iter()
                    .flat_map(|entry| entry.to_le_bytes().into_iter().take(width as usize))
                    .collect();
                let contents = Contents::Data {
                    size: bytes.len() as u32,
                    align: width,
                    bytes,
                    addresses: Vec::new(),
                    writable: false,
                };
                Item { name: format!("table.{}", id.index()), global: false, contents }
            }
            Origin::Symbol(symbol) => {
                let found = self.module.symbols.get(symbol);
                let name = found.map_or_else(
                    || self.absent[symbol.index() - self.module.symbols.len()].to_owned(),
                    |found| found.name.clone(),
                );
                let contents = match (listing, found.map(|found| &found.definition)) {
                    (Some(listing), _) => Contents::Code(self.code(id, symbol, listing)),
                    (None, Some(Definition::Data(data))) => {
                        let line = self.named[&origin];
                        let address = |to: &crate::ir::Relocation| {
                            (to.offset, Target::Item(self.name(Origin::Symbol(to.symbol), line), to.addend))
                        };
                        let addresses = data.relocations.iter().map(address).collect();
                        Contents::Data {
                            size: data.size,
                            align: data.align,
                            bytes: data.bytes.clone(),
                            addresses,
                            writable: !data.constant,
                        }
                    }
                    _ if self.options.translation_unit => Contents::External,
                    _ => {
                        return Err(self
                            .module
                            .locate(Error::input(format!("`{name}` is not defined")), self.named[&origin]));
                    }
                };
                Item { name, global: found.is_none_or(|found| found.global), contents }
            }
        });
        Ok(())
    }

    fn code(&mut self, id: ItemId, symbol: SymbolId, listing: Listing) -> Code {
        let mut code = Code { origin: Some(symbol), loops: listing.loops, ..Code::default() };
        let mut starts: SecondaryMap<BlockId, u32> = SecondaryMap::new();

        listing.blocks.iter().fold(0, |start, (block, bundles)| {
            starts[*block] = start;
            code.blocks.extend(listing.origins[*block].filter(|_| !bundles.is_empty()).map(|origin| (origin, start)));
            start + bundles.len() as u32
        });
        for (block, targets) in listing.jump_tables {
            let table = self.name(Origin::JumpTable(symbol, block), Line::default());
            let addresses: Vec<(u32, Target)> =
                (0..).step_by(4).zip(targets.iter().map(|&target| Target::Bundle(id, starts[target]))).collect();
            let contents = Contents::Data {
                size: 4 * addresses.len() as u32,
                align: 4,
                bytes: Vec::new(),
                addresses,
                writable: false,
            };
            self.items[table] = Some(Item { name: format!("switch.{}", table.index()), global: false, contents });
        }
        for (index, insts) in (0..).zip(listing.blocks.into_iter().flat_map(|(_, bundles)| bundles)) {
            let line = insts.iter().map(|inst| inst.line).find(|line| line.number > 0).unwrap_or_default();
            let mut operand = |immediate: Immediate| match immediate {
                Immediate::Number(value) | Immediate::Frame(_, value) => Operand::Number(value),
                Immediate::Block(block) => Operand::Address(Target::Bundle(id, starts[block]), super::Part::Whole),
                Immediate::Ahead(count) => Operand::Address(Target::Bundle(id, index + count), super::Part::Whole),
                Immediate::Address(place, offset, part) => {
                    let origin = match place {
                        Place::Symbol(symbol) => Origin::Symbol(symbol),
                        Place::Table(table) => Origin::Table(table),
                        Place::Nowhere => Origin::Nowhere,
                        Place::JumpTable(block) => Origin::JumpTable(symbol, block),
                    };
                    Operand::Address(Target::Item(self.name(origin, line), offset), part)
                }
            };
            let operation = |inst: &Inst<Register>| {
                let immediates = inst.immediates.iter().map(|&immediate| operand(immediate)).collect();
                Some(Operation {
                    instruction: inst.instruction()?,
                    outputs: inst.defs[..].into(),
                    inputs: inst.uses[..].into(),
                    immediates,
                })
            };
            let sites = insts.iter().filter(|inst| inst.instruction().is_some()).map(|inst| inst.site).collect();
            code.bundles.push(Bundle { operations: insts.iter().filter_map(operation).collect(), sites, line });
        }
        code
    }
}
