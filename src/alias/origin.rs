//! The object that each address is computed from, and the objects whose address escapes.
//!
//! An address stays within the object that it is computed from. The front end hides the integer arithmetic for which
//! C does not promise that.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::ir::{Cfg, Definition, Exit, Function, Module, NodeId, Op, SlotId, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Symbol(SymbolId),
    Stack(SlotId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// No pointer goes into it.
    #[default]
    Number,
    /// From the function's arguments, which were made before its frame was.
    Argument,
    /// From memory or a call: a number, or the address of an object that has escaped.
    Unknown,
    Object(Object),
    /// From an object's address in a way that may lead out of it, as a difference may.
    Mixed,
}

impl Origin {
    pub fn object(self) -> Option<Object> {
        match self {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    /// Of a value that is one or the other.
    fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Number, only) | (only, Self::Number) => only,
            _ if self == other => self,
            (Self::Argument | Self::Unknown, Self::Argument | Self::Unknown) => Self::Unknown,
            _ => Self::Mixed,
        }
    }

    /// What is added to an object's address is an index.
    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Object(_), Self::Object(_)) => Self::Mixed,
            (Self::Object(_), Self::Argument | Self::Unknown) => self,
            (Self::Argument | Self::Unknown, Self::Object(_)) => other,
            _ => self.either(other),
        }
    }
}

pub struct Origins {
    values: SecondaryMap<NodeId, Origin>,
    escaped: FxHashSet<Object>,
}

impl Origins {
    pub fn of(function: &Function, cfg: &Cfg) -> Self {
        let mut origins =
            Self { values: SecondaryMap::with_capacity(function.graph.len()), escaped: FxHashSet::default() };
        for (id, node) in function.graph.iter() {
            origins.values[id] = match node.op {
                Op::Symbol(symbol) => Origin::Object(Object::Symbol(symbol)),
                Op::Slot(slot) => Origin::Object(Object::Stack(slot)),
                Op::VarArgs | Op::TableAddress(_) => Origin::Unknown,
                _ => Origin::Number,
            };
        }
        function.blocks[Function::ENTRY].params.iter().for_each(|&param| origins.values[param] = Origin::Argument);
        origins.propagate(function, cfg);
        origins.find_escapes(function);
        origins
    }

    pub fn get(&self, value: NodeId) -> Origin {
        self.values[value]
    }

    pub fn escapes(&self, object: Object) -> bool {
        self.escaped.contains(&object)
    }

    /// Sweeps the blocks until no loop brings a parameter anything new.
    fn propagate(&mut self, function: &Function, cfg: &Cfg) {
        let mut again = true;
        while std::mem::take(&mut again) {
            for &id in cfg.reverse_postorder() {
                for &node in &function.blocks[id].nodes {
                    self.values[node] = self.values[node].either(self.of_operation(function, node));
                }
                for edge in function.blocks[id].exit.edges() {
                    for (&param, &arg) in function.blocks[edge.block].params.iter().zip(&edge.args) {
                        let joined = self.values[param].either(self.values[arg]);
                        again |= joined != self.values[param] && cfg.position(edge.block) <= cfg.position(id);
                        self.values[param] = joined;
                    }
                }
            }
        }
    }

    fn of_operation(&self, function: &Function, node: NodeId) -> Origin {
        let node = &function.graph[node];
        let operand = |index: usize| self.values[node.args[index]];
        let has_object = |&arg: &NodeId| matches!(self.values[arg], Origin::Object(_) | Origin::Mixed);
        match node.op {
            op if op.negated().is_some() => Origin::Number,
            Op::Add | Op::Or => operand(0).plus(operand(1)),
            Op::Sub if !has_object(&node.args[1]) => operand(0),
            Op::And if function.graph.as_constant(node.args[1]).is_some_and(|mask| (mask as i32) < 0) => operand(0),
            Op::Select => operand(1).either(operand(2)),
            Op::MinU | Op::MaxU | Op::MinS | Op::MaxS => operand(0).either(operand(1)),
            op if op.is_pure() && node.args.iter().any(has_object) => Origin::Mixed,
            Op::Shl | Op::Mul => Origin::Number,
            _ if node.bits.sign_bits >= 16 => Origin::Number,
            _ => Origin::Unknown,
        }
    }

    /// An object escapes at any use of its address but an access, a test, or an operation that is followed here.
    fn find_escapes(&mut self, function: &Function) {
        let values = &self.values;
        let mut flow = |value: NodeId, into: Option<NodeId>| {
            let is_followed = into.is_some_and(|into| values[into] == values[value]);
            self.escaped.extend(values[value].object().filter(|_| !is_followed));
        };
        for block in function.blocks.values() {
            for &id in &block.nodes {
                let node = &function.graph[id];
                let harmless = match node.op {
                    Op::Load { .. } | Op::Store(_) | Op::Select | Op::Call => 1,
                    op if op.negated().is_some() => 2,
                    _ => 0,
                };
                node.args.iter().skip(harmless).for_each(|&arg| flow(arg, Some(id)));
            }
            for edge in block.exit.edges() {
                function.blocks[edge.block]
                    .params
                    .iter()
                    .zip(&edge.args)
                    .for_each(|(&param, &arg)| flow(arg, Some(param)));
            }
            if let Exit::Return(words) = &block.exit {
                words.iter().for_each(|&word| flow(word, None));
            }
        }
    }
}

/// The `static` objects whose address never escapes.
pub fn private_symbols(module: &Module) -> SecondaryMap<SymbolId, bool> {
    let mut private = SecondaryMap::new();
    module.symbols.iter().for_each(|(id, symbol)| private[id] = !symbol.global);
    for symbol in module.symbols.values() {
        match &symbol.definition {
            Definition::Function(function) => {
                for object in Origins::of(function, &Cfg::of(function)).escaped {
                    if let Object::Symbol(escaped) = object {
                        private[escaped] = false;
                    }
                }
            }
            Definition::Data(data) => data.relocations.iter().for_each(|held| private[held.symbol] = false),
            Definition::External => {}
        }
    }
    private
}
