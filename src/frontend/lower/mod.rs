//! Lowers LLVM's definitions to graphs of primitive operations on 32-bit words.

mod builtin;
mod call;
mod control;
mod data;
mod demand;
mod float;
mod integer;
mod intrinsic;
mod memory;
mod operation;
mod references;
mod restrict;
mod switch;
#[cfg(test)]
mod tests;
mod value;
mod words;

use cranelift_entity::{PrimaryMap, SecondaryMap};

pub use references::{Reference, References, UnitId};

use self::value::Value;
use super::llvm::syntax::{self, Extension, Instruction, LocalId};
use super::llvm::{Entry, Kind, Unit};
use crate::error::{Error, Result};
use crate::ir::{Block, BlockId, Builder, Cfg, Data, Definition, Function, Graph, Inlining, NodeId, Op, Slot, SlotId};

/// The state of lowering one definition. Each file of this folder adds the methods for one kind of operation.
struct Lowering<'a, 'u> {
    unit: &'u Unit,
    unit_id: UnitId,
    references: &'a mut References<'u>,
    builder: Builder<'a>,
    blocks: PrimaryMap<BlockId, Block>,
    slots: PrimaryMap<SlotId, Slot>,
    values: SecondaryMap<LocalId, Option<Value>>,
    /// How the users of the operation at hand want its result extended.
    demand: Option<Extension>,
    promises: restrict::Promises,
    in_entry: bool,
    /// The nodes of the block at hand that were set aside while a `switch` made further blocks.
    pending: Vec<NodeId>,
    /// Where a result of more than two words goes.
    result_address: Option<NodeId>,
}

/// Lowers what `unit` defines as `name`. An alias becomes the data that holds its target's address.
pub fn definition<'u>(
    references: &mut References<'u>,
    unit_id: UnitId,
    unit: &'u Unit,
    name: &str,
) -> Result<Definition> {
    let (name, entry) = unit.globals.get_key_value(name).ok_or_else(|| Error::internal("a unit lost a symbol"))?;
    let mut graph = Graph::default();
    let (blocks, slots, values, demand, promises, in_entry, pending, result_address) = Default::default();
    let builder = Builder::new(&mut graph);
    let mut lowering = Lowering {
        unit,
        unit_id,
        references,
        builder,
        blocks,
        slots,
        values,
        demand,
        promises,
        in_entry,
        pending,
        result_address,
    };
    let lowered = if entry.kind == Kind::Function {
        lowering.function(name, entry).map(|function| Definition::Function(Box::new(function)))
    } else {
        lowering.variable(entry).map(Definition::Data).map_err(|error| error.context(format!("in `{name}`")))
    };
    lowered.map_err(|error| match lowering.builder.line {
        line if line.number == 0 => error.in_file(&unit.path),
        line => error.in_file(&lowering.references.files[line.file as usize]).at_line(line.number as usize),
    })
}

impl<'u> Lowering<'_, 'u> {
    fn variable(&mut self, entry: &Entry) -> Result<Data> {
        let syntax::Variable { value, constant } = self.unit.variable(entry)?;
        let align = references::alignment(entry).max(value.ty.align());
        let mut data = Data { size: value.ty.size(), align, constant, ..Data::default() };
        self.initialise(&mut data, 0, &value)?;
        Ok(data)
    }

    /// Lowers the blocks down the dominator tree, so that each value is made before it is used, and is shared.
    fn function(&mut self, name: &'u str, entry: &Entry) -> Result<Function> {
        let source = self.unit.function(entry)?;
        self.move_to(&source.notes);
        let line = self.builder.line;
        let demands = demand::of(&source);
        let incoming = self.declare_blocks(&source, &demands)?;
        source.parameters.iter().map(|it| &it.ty).chain([&source.result]).try_for_each(operation::check_size)?;
        self.blocks[Function::ENTRY].params = self.parameters(&source);
        let cfg =
            Cfg::new(source.blocks.values().map(|it| it.exit.operation.labels().map(|label| source.labels[&label])));
        self.promises = restrict::Promises::of(self.unit, &source, &cfg);
        let mut scopes: SecondaryMap<BlockId, usize> = SecondaryMap::new();
        for &id in cfg.dominator_preorder() {
            self.builder.leave_scope(cfg.immediate_dominator(id).map_or(0, |parent| scopes[parent]));
            self.in_entry = id == Function::ENTRY;
            for instruction in &source.blocks[id].body {
                self.instruction(instruction, &demands)?;
            }
            self.move_to(&source.blocks[id].exit.notes);
            self.blocks[id].exit = self.exit(name, &source, id, &incoming)?;
            self.pending.extend(self.builder.take_added());
            self.blocks[id].nodes = std::mem::take(&mut self.pending);
            scopes[id] = self.builder.scope();
        }
        let mut function = Function {
            graph: std::mem::take(self.builder.graph),
            blocks: std::mem::take(&mut self.blocks),
            slots: std::mem::take(&mut self.slots),
            variadic: source.variadic,
            inlining: if source.never_inline { Inlining::Never } else { Inlining::Allowed },
            line,
        };
        if self.unit.is_hand_written() {
            function.verify().map_err(|_| operation::malformed())?;
        }
        function.remove_dead_code();
        Ok(function)
    }

    fn instruction(
        &mut self,
        Instruction { result, operation, notes }: &Instruction<'u>,
        demands: &demand::Demands,
    ) -> Result<()> {
        self.move_to(notes);
        self.demand = if operation.ty.bits() == 1 { Some(Extension::Zero) } else { result.and_then(|it| demands[it]) };
        if self.promises.needs_fence(self.unit, operation) {
            self.builder.op(Op::Barrier, &[]);
        }
        let value = self.operation(operation, notes)?;
        if let Some(result) = *result {
            self.values[result] = Some(value);
        }
        Ok(())
    }

    /// What LLVM has merged or moved has no line, and keeps that of the operation before it.
    fn move_to(&mut self, notes: &syntax::Notes) {
        let line = notes.location.map(|location| self.references.line(self.unit_id, self.unit, location));
        self.builder.line = line.filter(|line| line.number > 0).unwrap_or(self.builder.line);
    }
}
