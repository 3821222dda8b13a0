//! Turns a module into inclusion constraints, and binds each call to its callees as they are found.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::solver::{Location, ObjectId, Rule, SetId, Solver};
use crate::ir::{Definition, Exit, Function, Module, NodeId, Op, SiteId, SymbolId, Width};

/// A function, as its callers see it.
#[derive(Clone)]
struct Interface {
    parameters: Vec<SetId>,
    result: SetId,
    /// The address of the variadic arguments.
    rest: SetId,
}

#[derive(Clone)]
struct Call {
    arguments: Vec<SetId>,
    result: SetId,
}

struct Constraints<'m> {
    module: &'m Module,
    solver: Solver,
    /// Each symbol is the object of its own number, and the others follow.
    objects: usize,
    /// The address of all that the system hands to the program.
    system: SetId,
    interfaces: SecondaryMap<SymbolId, Option<Interface>>,
    calls: Vec<Call>,
    addresses: Vec<(SiteId, SetId)>,
}

/// The solution, and the set for the address of each access in the user's code.
pub fn solve(module: &Module) -> (Solver, Vec<(SiteId, SetId)>) {
    let mut solver = Solver::default();
    let (system, (interfaces, calls, addresses)) = (solver.new_set(), Default::default());
    let mut constraints =
        Constraints { module, solver, objects: module.symbols.len(), system, interfaces, calls, addresses };
    for (id, symbol) in &module.symbols {
        match &symbol.definition {
            Definition::Function(function) => constraints.function(id, function),
            Definition::Data(data) => data.relocations.iter().for_each(|held| {
                let value = constraints.pointer(Location::Field(ObjectId::new(held.symbol.index()), held.addend));
                let address = constraints.pointer(Location::Field(ObjectId::new(id.index()), held.offset));
                constraints.access(address, held.offset % 4 == 0, Rule::Store(value));
            }),
            Definition::External => {}
        }
    }
    constraints.connect_to_the_outside();
    constraints.bind_calls();
    (constraints.solver, constraints.addresses)
}

impl Constraints<'_> {
    fn pointer(&mut self, location: Location) -> SetId {
        let set = self.solver.new_set();
        self.solver.insert(set, location);
        set
    }

    fn new_object(&mut self) -> ObjectId {
        self.objects += 1;
        ObjectId::new(self.objects - 1)
    }

    /// Anything but a whole, aligned word may be a piece of a pointer anywhere in the object.
    fn access(&mut self, address: SetId, is_word: bool, rule: Rule) {
        let address = if is_word { address } else { self.blurred(address) };
        self.solver.add_rule(address, rule);
    }

    fn blurred(&mut self, set: SetId) -> SetId {
        let blurred = self.solver.new_set();
        self.solver.add_rule(set, Rule::Flow(blurred, None));
        blurred
    }

    fn function(&mut self, id: SymbolId, function: &Function) {
        let slots: Vec<ObjectId> = function.slots.keys().map(|_| self.new_object()).collect();
        let (rest, result) = (self.new_object(), self.solver.new_set());
        let rest = self.pointer(Location::Within(rest));
        let sets = function.graph.iter().map(|(_, node)| match node.op {
            Op::Symbol(symbol) => self.pointer(Location::Field(ObjectId::new(symbol.index()), 0)),
            Op::Slot(slot) => self.pointer(Location::Field(slots[slot.index()], 0)),
            Op::VarArgs => rest,
            _ => self.solver.new_set(),
        });
        let sets: Vec<SetId> = sets.collect();
        let set = |node: NodeId| sets[node.index()];
        for block in function.blocks.values() {
            block.nodes.iter().for_each(|&node| self.operation(function, node, set, self.module.symbols[id].runtime));
            for edge in block.exit.edges() {
                let params = &function.blocks[edge.block].params;
                params.iter().zip(&edge.args).for_each(|(&param, &arg)| self.solver.include(set(arg), set(param)));
            }
            if let Exit::Return(words) = &block.exit {
                words.iter().for_each(|&word| self.solver.include(set(word), result));
            }
        }
        let parameters = function.blocks[Function::ENTRY].params.iter().map(|&param| set(param)).collect();
        self.interfaces[id] = Some(Interface { parameters, result, rest });
    }

    fn operation(&mut self, function: &Function, id: NodeId, set: impl Fn(NodeId) -> SetId, in_runtime: bool) {
        let (node, own) = (&function.graph[id], set(id));
        let operand = |index: usize| set(node.args[index]);
        if let Some(width) = node.op.access_width() {
            let rule = if node.op.has_value() { Rule::Load(own) } else { Rule::Store(operand(1)) };
            self.access(operand(0), width == Width::Word, rule);
            // The allocator sees all allocations as one object, and its callers as many.
            self.addresses.extend(node.access.site.filter(|_| !in_runtime).map(|site| (site, operand(0))));
            return;
        }
        match (node.op, function.graph.with_constant(id, Op::Add)) {
            (_, Some((base, offset))) => self.solver.add_rule(set(base), Rule::Flow(own, Some(offset))),
            (Op::Select, _) => (1..3).for_each(|side| self.solver.include(operand(side), own)),
            (Op::CallHigh, _) => self.solver.include(operand(0), own),
            (Op::SystemCall, _) => self.solver.include(self.system, own),
            (Op::Allocate, _) => {
                let object = self.new_object();
                self.solver.insert(own, Location::Field(object, 0));
            }
            (Op::Call, _) => {
                self.solver.add_rule(operand(0), Rule::Report(self.calls.len()));
                self.calls.push(Call { arguments: (1..node.args.len()).map(operand).collect(), result: own });
            }
            (op, _) if op.negated().is_some() || op.is_float() => {}
            _ => node.args.iter().for_each(|&arg| self.solver.add_rule(set(arg), Rule::Flow(own, None))),
        }
    }

    /// A program gets its arguments from the system. A module that is no whole program may be handed anything.
    fn connect_to_the_outside(&mut self) {
        let object = self.new_object();
        self.solver.insert(self.system, Location::Within(object));
        self.solver.add_rule(self.system, Rule::Store(self.system));
        let start = self.module.find(Module::START);
        let given = if start.is_some() { self.system } else { self.pointer(Location::Anywhere) };
        for (_, interface) in self.interfaces.iter().filter(|(id, _)| start.is_none_or(|start| start == *id)) {
            let parameters = interface.iter().flat_map(|it| &it.parameters);
            parameters.for_each(|&parameter| self.solver.include(given, parameter));
        }
        if start.is_none() {
            self.solver.add_rule(given, Rule::Store(given));
        }
    }

    fn bind_calls(&mut self) {
        let mut bound = FxHashSet::default();
        loop {
            let reports = self.solver.propagate();
            if reports.is_empty() {
                return;
            }
            for (call, location) in reports {
                let symbols = self.module.symbols.len();
                let callees = location.object().map_or(0..symbols, |it| it.index()..symbols.min(it.index() + 1));
                for callee in callees.map(SymbolId::new).filter(|&callee| self.module.data(callee).is_none()) {
                    if bound.insert((call, callee)) {
                        self.bind(self.calls[call].clone(), callee);
                    }
                }
            }
        }
    }

    /// The runtime's allocator and block moves are known by their effect, so that their callers stay apart.
    fn bind(&mut self, Call { arguments, result }: Call, callee: SymbolId) {
        let symbol = &self.module.symbols[callee];
        let name = if symbol.runtime { symbol.name.as_str() } else { "" };
        match (name, &arguments[..], self.interfaces[callee].clone()) {
            ("malloc" | "calloc" | "aligned_alloc" | "realloc", ..) => {
                let object = self.new_object();
                self.solver.insert(result, Location::Field(object, 0));
                if let ("realloc", Some(&old)) = (name, arguments.first()) {
                    self.solver.include(old, result);
                    self.copy(result, old);
                }
            }
            ("memcpy" | "memmove", &[to, from, ..], _) => {
                self.solver.include(to, result);
                self.copy(to, from);
            }
            ("memset", &[to, ..], _) => self.solver.include(to, result),
            ("free", ..) => {}
            (_, _, Some(interface)) => {
                for (index, &argument) in arguments.iter().enumerate() {
                    match interface.parameters.get(index) {
                        Some(&parameter) => self.solver.include(argument, parameter),
                        None => self.solver.add_rule(interface.rest, Rule::Store(argument)),
                    }
                }
                self.solver.include(interface.result, result);
            }
            // An instruction of the machine, or a function of another module.
            (_, _, None) => self.solver.insert(result, Location::Anywhere),
        }
    }

    fn copy(&mut self, to: SetId, from: SetId) {
        let moved = self.solver.new_set();
        self.access(from, false, Rule::Load(moved));
        self.access(to, false, Rule::Store(moved));
    }
}
