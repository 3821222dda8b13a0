//! Writes a selection out as machine instructions over values.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Selection;
use super::candidates::Action;
use super::conditions::{Condition, Source};
use super::rules::{RuleId, base_and_offset};
use crate::codegen::mir::{
    Area, Block, Cell, Constant, Edge, Exit, Immediate, Inst, Kind, Order, Place, Routine, Test, Value,
};
use crate::codegen::repertoire::Role;
use crate::codegen::strides::Strides;
use crate::codegen::{Assembly, Backend, Part, frame};
use crate::error::Result;
use crate::ir::{self, BlockId, Graph, Line, Literal, Match, Module, NodeId, Op};

pub(super) struct Lowering<'a> {
    pub backend: &'a Backend,
    pub module: &'a Module,
    pub selection: &'a Selection<'a>,
    pub graph: &'a Graph,
    pub routine: Routine,
    /// The block being written. An instruction that has moved under a guard leaves a gap.
    pub insts: Vec<Option<Inst>>,
    pub line: Line,
    /// The second result of each call that has one.
    pub high_words: SecondaryMap<NodeId, Option<NodeId>>,
    constants: FxHashMap<Constant, Value>,
    /// Where in `insts` this block's values are computed.
    producers: FxHashMap<Value, usize>,
    last_guard: Option<(NodeId, Test)>,
}

/// The value of a node that is not a constant.
pub(super) fn value_of(node: NodeId) -> Value {
    Value::new(Value::FIXED + node.index())
}

pub fn lower(backend: &Backend, module: &Module, selection: &Selection) -> Result<Routine> {
    let function = &*selection.function;
    let graph = &function.graph;
    let routine = Routine {
        blocks: function.blocks.keys().map(|_| Block::default()).collect(),
        values: PrimaryMap::from(vec![None; Value::FIXED + graph.len()]),
        slots: function.slots.clone(),
        outgoing_words: 0,
        variadic: function.variadic,
        dynamic: function.nodes().any(|node| matches!(graph[node].op, Op::Allocate | Op::StackRestore)),
    };
    let (insts, high_words, constants, producers) = Default::default();
    let mut lowering = Lowering {
        backend,
        module,
        selection,
        graph,
        routine,
        insts,
        line: function.line,
        high_words,
        constants,
        producers,
        last_guard: None,
    };
    for node in function.nodes().filter(|&node| graph[node].op == Op::CallHigh) {
        lowering.high_words[graph[node].args[0]] = Some(node);
    }
    let frequencies = crate::ir::frequencies(function, &selection.cfg, &selection.loops, |id| {
        // A loop that is expected to end is a remainder.
        let exit = &function.blocks[selection.loops[id].latches[0]].exit;
        let ir::Exit::Branch { edges, likely: Some(likely), .. } = exit else { return None };
        (edges[usize::from(*likely)].block != selection.loops[id].header).then_some(2)
    });
    for &id in selection.cfg.reverse_postorder() {
        lowering.routine.blocks[id] = lowering.block(id, &frequencies[id])?;
    }
    Ok(lowering.routine)
}

impl Lowering<'_> {
    fn block(&mut self, id: BlockId, frequencies: &crate::ir::Frequencies) -> Result<Block> {
        let (selection, graph) = (self.selection, self.graph);
        let source = &selection.function.blocks[id];
        let mut block = Block {
            params: source.params.iter().map(|&param| value_of(param)).collect(),
            frequency: frequencies.block,
            ..Block::default()
        };
        self.producers.clear();
        if id == ir::Function::ENTRY {
            self.receive_arguments(&mut block.params);
            self.align_slots();
        }
        for step in &selection.steps[id] {
            self.line = step.node.map_or(self.line, |node| graph[node].line);
            match (&step.choice.action, step.node) {
                (Action::Rule(rule, matched), _) => self.apply(*rule, matched),
                (Action::Guarded(condition), Some(node)) => self.guarded(node, condition),
                (Action::Exit(condition), _) => {
                    (block.exit, block.exit_uses) = self.exit(id, &source.exit, condition.as_ref())
                }
                (_, node) => node.map_or(Ok(()), |node| self.builtin(node))?,
            }
        }
        for (edge, &frequency) in source.exit.edges().iter().zip(&frequencies.edges) {
            block.edges.push(Edge {
                block: edge.block,
                args: edge.args.iter().map(|&arg| self.value(arg)).collect(),
                frequency,
            });
        }
        block.origin = Some(id);
        self.describe_memory(id, &mut block);
        block.insts = self.insts.drain(..).flatten().collect();
        Ok(block)
    }

    fn describe_memory(&self, id: BlockId, block: &mut Block) {
        let (Selection { function, cfg, loops, .. }, graph, machine) =
            (self.selection, self.graph, &self.backend.machine);
        let order = |&(first, second): &(NodeId, NodeId)| {
            let after_store = matches!(graph[first].op, Op::Store(_));
            let [from, to] =
                [first, second].map(|node| graph[node].args.first().map(|&address| graph.base_and_offset(address).0));
            let doubtful = after_store
                && matches!(graph[second].op, Op::Load { .. })
                && !graph[second].access.volatile
                && from != to;
            Order { first, second, after_store, doubtful, distance: 0 }
        };
        block.order = self.selection.orders[id].iter().map(order).collect();
        let aliases = self.selection.aliases.as_ref().filter(|_| machine.slots > 1);
        let Some(strides) = aliases.and_then(|aliases| Strides::of(function, id, cfg.predecessors(id), aliases)) else {
            return;
        };
        block.order.extend(strides.carried_order());
        // Starting a stream takes too long for an inner loop or a short one, and a call would end it.
        let pays = loops.depth(id) == 1
            && block.repeats()
            && !function.blocks[id].nodes.iter().any(|&node| graph[node].op.is_fence());
        if let Some((apb, cache)) = machine.memory.apb.zip(machine.memory.data_cache).filter(|_| pays) {
            block.streams = strides.streams(self.module, apb, cache);
        }
    }

    pub(super) fn emit(&mut self, inst: Inst) {
        self.producers.extend(inst.defs.iter().map(|&def| (def, self.insts.len())));
        self.insts.push(Some(Inst { line: self.line, ..inst }));
    }

    pub(super) fn fresh(&mut self) -> Value {
        self.routine.values.push(None)
    }

    pub(super) fn role(&mut self, role: Role, result: Value, registers: &[Value], immediates: &[Immediate]) {
        self.emit(self.backend.repertoire.get(role).inst(Value::ZERO, result, registers, immediates));
    }

    /// `result = a op constant`
    pub(super) fn with_constant(&mut self, op: Op, result: Value, a: Value, constant: u32) {
        if let Some(template) = self.backend.repertoire.fitting(Role::WithImmediate(op), constant) {
            self.emit(template.inst(Value::ZERO, result, &[a], &[Immediate::Number(constant)]));
        } else {
            let b = self.constant(Constant::Number(constant));
            self.role(Role::Binary(op), result, &[a, b], &[]);
        }
    }

    /// The one value for a constant. It has no definition until constants are placed.
    fn constant(&mut self, constant: Constant) -> Value {
        match constant {
            Constant::Number(0) => Value::ZERO,
            _ => *self.constants.entry(constant).or_insert_with(|| self.routine.values.push(Some(constant))),
        }
    }

    fn as_constant(&self, node: NodeId) -> Option<Constant> {
        Some(match self.graph[node].op {
            Op::Const(value) => Constant::Number(value),
            Op::Slot(slot) if self.routine.slots[slot].align <= frame::ALIGN => Constant::Frame(Area::Slot(slot)),
            Op::VarArgs => {
                Constant::Frame(Area::Incoming(self.selection.function.blocks[ir::Function::ENTRY].params.len() as u32))
            }
            op => Constant::Address(place_of(op)?),
        })
    }

    pub(super) fn value(&mut self, node: NodeId) -> Value {
        self.as_constant(node).map_or(value_of(node), |constant| self.constant(constant))
    }

    fn source(&mut self, source: Source) -> Value {
        match source {
            Source::Node(node) => self.value(node),
            Source::Number(value) => self.constant(Constant::Number(value)),
        }
    }

    /// A slot that needs more alignment than the stack has is made larger, and its address is rounded up.
    fn align_slots(&mut self) {
        for (id, node) in self.graph.iter() {
            if let (Op::Slot(slot), None) = (node.op, self.as_constant(id)) {
                let align = self.routine.slots[slot].align;
                self.routine.slots[slot].bytes = self.routine.slots[slot].bytes.saturating_add(align);
                let above = self.fresh();
                self.role(
                    Role::WithImmediate(Op::Add),
                    above,
                    &[Value::FRAME],
                    &[Immediate::Frame(Area::Slot(slot), align - 1)],
                );
                self.with_constant(Op::And, value_of(id), above, align.wrapping_neg());
            }
        }
    }

    fn apply(&mut self, rule: RuleId, matched: &Match) {
        let variant = &self.backend.rules.all[rule].variant;
        let instruction = &self.backend.machine.instructions[variant.instruction];
        let mut inst = Inst::new(Kind::Machine(variant.instruction), &[], &[]);
        for output in 0..instruction.does.outputs.len() as u8 {
            let root = variant.outputs.iter().position(|&used| used == output);
            inst.defs.push(root.map_or_else(|| self.fresh(), |root| value_of(matched.roots[root])));
        }
        for (index, fixed) in variant.immediates.iter().enumerate() {
            inst.immediates.push(match matched.immediates.get(index).copied().flatten() {
                Some(Literal::Number(value)) => Immediate::Number(value),
                Some(Literal::Address(op)) => {
                    place_of(op).map_or(Immediate::Number(0), |place| Immediate::Address(place, 0, Part::Whole))
                }
                None => Immediate::Number(fixed.unwrap_or(0)),
            });
        }
        for (index, fixed) in variant.inputs.iter().enumerate() {
            let input = matched.inputs.get(index).copied().flatten();
            let folded = input.filter(|&node| self.graph[node].op.is_floating()).and_then(|node| {
                let (_, offset) = base_and_offset(instruction).filter(|&(base, _)| base == index)?;
                self.fold_base(node, &mut inst.immediates[offset], instruction.immediates[offset])
            });
            inst.uses.push(
                folded.unwrap_or_else(|| self.source(input.map_or(Source::Number(fixed.unwrap_or(0)), Source::Node))),
            );
        }
        inst.cells.extend(
            matched.covered.iter().filter(|&&node| !self.graph[node].op.is_pure()).map(|&node| Cell::Node(node)),
        );
        if let [Cell::Node(only)] = inst.cells[..] {
            inst.site = self.graph[only].access.site;
        }
        self.emit(inst);
    }

    /// Moves as much of a constant base as possible into the offset that is added to it, and gives the rest.
    fn fold_base(
        &mut self,
        base: NodeId,
        offset: &mut Immediate,
        field: crate::machine::ImmediateField,
    ) -> Option<Value> {
        let Immediate::Number(bytes) = *offset else { return None };
        let (rest, folded) = match self.as_constant(base)? {
            Constant::Frame(area) => (Value::FRAME, Immediate::Frame(area, bytes)),
            Constant::Address(place) if field.bits == 32 => {
                (Value::ZERO, Immediate::Address(place, bytes, Part::Whole))
            }
            Constant::Address(place)
                if self.is_accessed_at_one_offset(base, place) && self.backend.repertoire.upper(field).is_some() =>
            {
                (self.constant(Constant::High(place, bytes, field)), Immediate::Address(place, bytes, Part::Low))
            }
            _ => return None,
        };
        *offset = folded;
        Some(rest)
    }

    fn is_accessed_at_one_offset(&self, base: NodeId, place: Place) -> bool {
        let is_scalar = |symbol| {
            self.module.symbols.get(symbol).and_then(|_| self.module.data(symbol)).is_some_and(|data| data.size <= 4)
        };
        self.selection.reads[base] == 1 || matches!(place, Place::Symbol(symbol) if is_scalar(symbol))
    }

    /// One side of a selection is written under a guard, over the other.
    fn guarded(&mut self, node: NodeId, condition: &Condition) {
        let (a, b) = (self.graph[node].args[1], self.graph[node].args[2]);
        let ways = [(condition.test.negated(), a, b), (condition.test, b, a)];
        let worth = |&(_, written, kept): &(_, NodeId, NodeId)| {
            let is_constant = |side: NodeId| self.graph[side].op.is_floating();
            let reusable = self.graph[kept].op == Op::Param || self.selection.reads[kept] == 1;
            2 * i32::from(is_constant(written))
                + i32::from(self.movable(written).is_some())
                + i32::from(reusable && !is_constant(kept))
        };
        let possible = ways.into_iter().filter(|&(skip, ..)| self.backend.control.branch(skip).is_some());
        // Selections on one condition that skip on the same side can share a branch.
        let tested = self.graph[node].args[0];
        let rank = |way: &(Test, _, _)| (self.last_guard == Some((tested, way.0)), worth(way));
        let Some((skip, written, kept)) = possible.max_by_key(rank) else { return };
        self.last_guard = Some((tested, skip));
        let repertoire = &self.backend.repertoire;
        let small = self
            .graph
            .as_constant(written)
            .and_then(|number| Some((repertoire.fitting(Role::Immediate, number)?, number)));
        let mut inst = match (self.movable(written).and_then(|index| self.insts[index].take()), small) {
            (Some(producer), _) => producer,
            (_, Some((template, number))) => template.inst(Value::ZERO, Value::ZERO, &[], &[Immediate::Number(number)]),
            _ => repertoire.get(Role::Move).inst(Value::ZERO, Value::ZERO, &[self.value(written)], &[]),
        };
        if let Kind::Machine(instruction) = inst.kind {
            inst.kind = Kind::Guarded(instruction, skip);
        }
        inst.defs[0] = value_of(node);
        inst.uses.extend(condition.operands.iter().chain([&Source::Node(kept)]).map(|&source| self.source(source)));
        self.emit(inst);
    }

    /// Where `node` is computed, if that instruction serves one user alone and can run under its guard.
    fn movable(&self, node: NodeId) -> Option<usize> {
        let index = *self.producers.get(&value_of(node))?;
        let inst = self.insts[index].as_ref()?;
        let Kind::Machine(instruction) = inst.kind else { return None };
        let simple = inst.defs.len() == 1
            && inst.cells.is_empty()
            && inst.uses.iter().all(|&used| used == Value::ZERO || !used.is_fixed());
        let is_last =
            !self.insts[index..].iter().take(64).flatten().any(Inst::is_barrier) && self.insts.len() - index <= 64;
        (simple
            && is_last
            && self.selection.reads[node] == 1
            && self.backend.machine.instructions[instruction].ties.is_empty()
            && self.backend.machine.instructions[instruction].predicates.is_empty())
        .then_some(index)
    }

    fn exit(&mut self, block: BlockId, exit: &ir::Exit, condition: Option<&Condition>) -> (Exit, SmallVec<[Value; 4]>) {
        if let Some(Condition { test, operands }) = condition {
            return (Exit::Branch(*test), operands.iter().map(|&source| self.source(source)).collect());
        }
        let mut uses: SmallVec<[Value; 4]> = exit.operands().iter().map(|&operand| self.value(operand)).collect();
        let kind = match exit {
            ir::Exit::Return(_) => Exit::Return,
            ir::Exit::Switch { .. } => {
                let [scaled, entry, target] = [self.fresh(), self.fresh(), self.fresh()];
                let table = self.constant(Constant::Address(Place::JumpTable(block)));
                self.with_constant(Op::Shl, scaled, uses[0], 2);
                self.role(Role::Binary(Op::Add), entry, &[table, scaled], &[]);
                self.role(Role::Load, target, &[entry], &[Immediate::Number(0)]);
                uses[0] = target;
                Exit::Switch
            }
            ir::Exit::Trap => {
                let store = self.backend.repertoire.get(Role::Store);
                self.emit(
                    store
                        .inst(Value::ZERO, Value::ZERO, &[Value::ZERO; 2], &[Immediate::Number(Assembly::TRAP_ADDRESS)])
                        .touching(Cell::Everything),
                );
                Exit::Trap
            }
            ir::Exit::Jump(_) | ir::Exit::Branch { .. } => Exit::Jump,
        };
        (kind, uses)
    }
}

fn place_of(op: Op) -> Option<Place> {
    match op {
        Op::Symbol(symbol) => Some(Place::Symbol(symbol)),
        Op::TableAddress(table) => Some(Place::Table(table)),
        Op::Nowhere => Some(Place::Nowhere),
        _ => None,
    }
}
