//! Links translation units into one module, lowering each definition when something first refers to it.

use cranelift_entity::{EntityRef, SecondaryMap};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache;
use super::library::Library;
use super::llvm::{Kind, Linkage, Unit};
use super::lower::{self, Reference, References, UnitId};
use crate::error::{Error, Result};
use crate::ir::{Block, Definition, Exit, Function, Line, Module, Op, Symbol, SymbolId};

/// The optimiser makes multiplications where the source has none.
pub const ALWAYS_NEEDED: [&str; 2] = [Module::START, "__mulsi3"];
/// The parts of `printf` that a program does without, unless it passes a float of so many bits.
const FLOAT_PRINTERS: [(&str, u32); 2] = [("__print_float", 64), ("__print_long_double", 128)];
/// The functions that the runtime calls before and after `main`, and the lists that they are made from.
const CONSTRUCTORS: (&str, &str) = ("__opsmith_constructors", "llvm.global_ctors");
const DESTRUCTORS: (&str, &str) = ("__opsmith_destructors", "llvm.global_dtors");
/// The prefix of an external function that stands for an instruction of the machine.
const INSTRUCTION_PREFIX: &str = "opsmith_";

struct Linker<'u> {
    /// The user's units. The runtime's are numbered after them.
    user_units: &'u [Unit],
    library: Option<&'u Library>,
    library_units: FxHashMap<UnitId, &'u Unit>,
    /// The user's unit whose definition of each global name counts.
    definers: FxHashMap<&'u str, UnitId>,
    references: References<'u>,
    definitions: SecondaryMap<SymbolId, Option<(UnitId, Definition)>>,
    /// Each alias, and what it stands for.
    aliases: FxHashMap<SymbolId, SymbolId>,
}

/// Without a `library` every global definition is kept, and what is undefined stays external.
pub fn link<'u>(user_units: &'u [Unit], library: Option<&'u Library>) -> Result<Module> {
    let (library_units, references, definitions, aliases) = Default::default();
    let definers = definers(user_units)?;
    let mut linker = Linker { user_units, library, library_units, definers, references, definitions, aliases };
    linker.add_roots()?;
    linker.define_reachable()?;
    linker.finish()
}

fn definers(units: &[Unit]) -> Result<FxHashMap<&str, UnitId>> {
    let mut definers = FxHashMap::default();
    for linkage in [Linkage::Strong, Linkage::Weak] {
        for (id, unit) in (0..).zip(units) {
            for (name, _) in unit.globals.iter().filter(|(_, entry)| entry.linkage == linkage) {
                let first: UnitId = *definers.entry(&**name).or_insert(id);
                if first != id && linkage == Linkage::Strong {
                    let error = format!("`{name}` is defined here and in {}", units[first as usize].path.display());
                    let remedy = "leave one file out, make one definition `static`, or for a variable pass -fcommon";
                    return Err(Error::input(error).in_file(&unit.path).remedy(remedy));
                }
            }
        }
    }
    Ok(definers)
}

impl<'u> Linker<'u> {
    fn add_roots(&mut self) -> Result<()> {
        let roots: Vec<&str> = match self.library {
            Some(_) if !self.definers.contains_key("main") => {
                let files = self.user_units.iter().map(|unit| unit.path.display()).join(", ");
                return Err(Error::input(format!("no `main` is defined in {files}")).remedy("add the file that has it"));
            }
            Some(_) => ["main"].into_iter().chain(ALWAYS_NEEDED).collect(),
            None => {
                let names = self.user_units.iter().flat_map(|unit| unit.globals.keys().map(|name| &**name));
                names.filter(|name| self.definers.contains_key(name)).chain(ALWAYS_NEEDED.into_iter().skip(1)).collect()
            }
        };
        for root in roots {
            self.references.routine(root, Line::default());
        }
        Ok(())
    }

    /// Takes the user's definitions first, so that the runtime's units are compiled in few, wide batches.
    fn define_reachable(&mut self) -> Result<()> {
        let (mut next, mut waiting, mut printers) = (0, Vec::new(), Vec::new());
        loop {
            while next < self.references.symbols.len() {
                let id = SymbolId::new(next);
                next += 1;
                let Reference { name, owner, .. } = &self.references.symbols[id];
                match owner.or_else(|| self.definers.get(name.as_str()).copied()) {
                    Some(unit) => self.define(id, unit)?,
                    None if let Some(&(_, bits)) = FLOAT_PRINTERS.iter().find(|it| it.0 == name) => {
                        printers.push((id, bits))
                    }
                    None if name.starts_with(INSTRUCTION_PREFIX) => {}
                    None => waiting.push(id),
                }
            }
            let Some(library) = self.library else { return Ok(()) };
            let needed = printers.extract_if(.., |&mut (_, bits)| bits <= self.references.widest_variadic_float);
            waiting.extend(needed.map(|(id, _)| id));
            if waiting.is_empty() {
                printers.into_iter().for_each(|(id, _)| self.define_as_calls(id, &[]));
                return Ok(());
            }
            library.prepare(waiting.iter().map(|&id| self.references.symbols[id].name.as_str()))?;
            waiting.drain(..).try_for_each(|id| self.define_from(library, id))?;
        }
    }

    fn define_from(&mut self, library: &'u Library, id: SymbolId) -> Result<()> {
        let Reference { name, is_weak, .. } = &self.references.symbols[id];
        if let Some((function, list)) = [CONSTRUCTORS, DESTRUCTORS].into_iter().find(|(function, _)| function == name) {
            let mut callees = self.listed_functions(list)?;
            if function == DESTRUCTORS.0 {
                callees.reverse();
            }
            self.define_as_calls(id, &callees);
        } else if (!is_weak || library.exports(name))
            && let Some((index, unit)) = library.defining(name)?
        {
            let unit_id = (self.user_units.len() + index) as UnitId;
            self.library_units.insert(unit_id, unit);
            self.define(id, unit_id)?;
        }
        Ok(())
    }

    fn define(&mut self, id: SymbolId, unit_id: UnitId) -> Result<()> {
        let unit = self.user_units.get(unit_id as usize).unwrap_or_else(|| self.library_units[&unit_id]);
        let name = self.references.symbols[id].name.clone();
        let definition = lower::definition(&mut self.references, unit_id, unit, &name)?;
        match &definition {
            Definition::Data(data) if unit.globals[name.as_str()].kind == Kind::Alias => {
                let target = data.relocations.first().filter(|target| target.addend == 0);
                let error =
                    || Error::unsupported(format!("`{name}` is an alias of part of an object")).in_file(&unit.path);
                self.aliases.insert(id, target.ok_or_else(error)?.symbol);
                return Ok(());
            }
            Definition::Function(function) => {
                for (op, line) in function.nodes().map(|node| (function.graph[node].op, function.graph[node].line)) {
                    // A signed division becomes an unsigned one once its operands are known not to be negative.
                    let unsigned = [(Op::DivS, Op::DivU), (Op::RemS, Op::RemU)].into_iter().find(|pair| pair.0 == op);
                    for routine in [op].into_iter().chain(unsigned.map(|pair| pair.1)).filter_map(Op::runtime_routine) {
                        self.references.routine(routine, line);
                    }
                }
            }
            _ => {}
        }
        self.definitions[id] = Some((unit_id, definition));
        Ok(())
    }

    /// The functions on each unit's `list`, by priority. An entry is three words: a priority, a function and a key.
    fn listed_functions(&mut self, list: &str) -> Result<Vec<SymbolId>> {
        let mut listed = Vec::new();
        for (id, unit) in (0..).zip(self.user_units).filter(|(_, unit)| unit.globals.contains_key(list)) {
            if let Definition::Data(data) = lower::definition(&mut self.references, id, unit, list)? {
                for function in data.relocations.iter().filter(|relocation| relocation.offset % 12 == 4) {
                    let priority = data.bytes[function.offset as usize - 4..].first_chunk().copied();
                    listed.push((priority.map(u32::from_le_bytes), function.symbol));
                }
            }
        }
        listed.sort_by_key(|&(priority, _)| priority);
        Ok(listed.into_iter().map(|(_, function)| function).collect())
    }

    /// Defines `id`, in the unit that starts the program, as a function that calls each of `callees`.
    fn define_as_calls(&mut self, id: SymbolId, callees: &[SymbolId]) {
        let mut function = Function::default();
        let call = |&callee| {
            let callee = function.graph.leaf(Op::Symbol(callee));
            function.graph.push(Op::Call, &[callee], Line::default())
        };
        let nodes = callees.iter().map(call).collect();
        function.blocks.push(Block { params: Vec::new(), nodes, exit: Exit::Return(Vec::new()) });
        let start = self.references.routine(Module::START, Line::default());
        let unit = self.definitions[start].as_ref().map_or(0, |(unit, _)| *unit);
        self.definitions[id] = Some((unit, Definition::Function(Box::new(function))));
    }

    fn finish(mut self) -> Result<Module> {
        let files = self.references.files.iter().map(|file| cache::shown(file)).collect();
        let mut module = Module { files, tags: self.references.tags.drain(..).collect(), ..Module::default() };
        let references = &self.references.symbols;
        let mut taken: FxHashSet<String> =
            references.values().filter(|it| it.owner.is_none()).map(|it| it.name.clone()).collect();
        let mut replacements = FxHashMap::default();
        for (id, reference) in references {
            let (unit, definition) = self.definitions[id].take().unwrap_or((0, Definition::External));
            let targets = std::iter::successors(self.aliases.get(&id), |alias| self.aliases.get(alias));
            if let Some(&target) = targets.take(self.aliases.len()).last() {
                replacements.insert(id, Op::Symbol(target));
            } else if definition == Definition::External && self.library.is_some() {
                if reference.is_weak {
                    replacements.insert(id, Op::Const(0));
                } else if !reference.name.starts_with(INSTRUCTION_PREFIX) {
                    return Err(module.locate(undefined(&reference.name), reference.line));
                }
            }
            let mut name = reference.name.clone();
            while reference.owner.is_some() && !taken.insert(name.clone()) {
                name = format!("{name}.{}", id.index());
            }
            let (global, runtime) = (reference.owner.is_none(), unit as usize >= self.user_units.len());
            module.symbols.push(Symbol { name, definition, global, unit, runtime });
        }
        if !replacements.is_empty() {
            module.symbols.values_mut().for_each(|symbol| replace_symbols(&mut symbol.definition, &replacements));
        }
        Ok(module)
    }
}

fn undefined(name: &str) -> Error {
    if name.trim_start_matches('_').trim_start_matches("sig").starts_with("setjmp") || name.ends_with("longjmp") {
        return Error::unsupported(format!("`{name}` is not supported")).remedy("return an error code instead");
    }
    Error::input(format!("`{name}` is defined neither in the program nor in opsmith's C library"))
        .remedy("add the file that defines it")
}

fn replace_symbols(definition: &mut Definition, replacements: &FxHashMap<SymbolId, Op>) {
    match definition {
        Definition::Function(function) => {
            let replacement = |op| if let Op::Symbol(symbol) = op { replacements.get(&symbol).copied() } else { None };
            let stale: Vec<_> =
                function.graph.iter().filter_map(|(id, node)| Some((id, replacement(node.op)?))).collect();
            let fresh: FxHashMap<_, _> = stale.into_iter().map(|(id, op)| (id, function.graph.leaf(op))).collect();
            if !fresh.is_empty() {
                function.replace_uses(|node| fresh.get(&node).copied().unwrap_or(node));
                function.canonicalise();
            }
        }
        Definition::Data(data) => data.relocations.retain_mut(|relocation| {
            match replacements.get(&relocation.symbol) {
                Some(&Op::Symbol(target)) => relocation.symbol = target,
                Some(_) => {
                    data.bytes[relocation.offset as usize..][..4].copy_from_slice(&relocation.addend.to_le_bytes());
                    return false;
                }
                None => {}
            }
            true
        }),
        Definition::External => {}
    }
}
