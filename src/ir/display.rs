//! The IR as text, for `--emit ir` and for tests.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use super::{Definition, Edge, Exit, Function, Module, NodeId, Op};

/// A function, with the module that names its symbols if there is one.
struct Listing<'a>(&'a Function, Option<&'a Module>);

impl Listing<'_> {
    fn value(&self, value: NodeId) -> String {
        match (self.0.graph[value].op, self.1) {
            (Op::Const(word), _) if (word as i32).unsigned_abs() < 4096 => (word as i32).to_string(),
            (Op::Const(word), _) => format!("{word:#x}"),
            (Op::Symbol(symbol), Some(module)) => format!("@{}", module.symbols[symbol].name),
            (Op::Symbol(symbol), None) => symbol.to_string(),
            (Op::Slot(slot), _) => slot.to_string(),
            (Op::TableAddress(table), _) => format!("@{table:?}"),
            (op @ (Op::VarArgs | Op::Nowhere), _) => op.name().to_owned(),
            _ => value.to_string(),
        }
    }

    fn values(&self, values: &[NodeId]) -> String {
        values.iter().map(|&value| self.value(value)).join(", ")
    }

    fn edges(&self, edges: &[Edge]) -> String {
        edges.iter().map(|edge| format!("{}({})", edge.block, self.values(&edge.args))).join(", ")
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (id, slot) in &self.0.slots {
            writeln!(f, "  {id}: {} bytes, aligned to {}", slot.bytes, slot.align)?;
        }
        for (id, block) in &self.0.blocks {
            writeln!(f, "{id}({}):", self.values(&block.params))?;
            for &id in &block.nodes {
                let node = &self.0.graph[id];
                let result = if node.op.has_value() { format!("{id} = ") } else { String::new() };
                let volatile = if node.access.volatile { "volatile " } else { "" };
                let table = if let Op::Lookup(table) = node.op { format!("{table:?}, ") } else { String::new() };
                writeln!(f, "  {result}{volatile}{} {table}{}", node.op.name(), self.values(&node.args))?;
            }
            let (operands, edges) = (self.values(block.exit.operands()), self.edges(block.exit.edges()));
            match block.exit {
                Exit::Jump(_) => writeln!(f, "  jump {edges}"),
                Exit::Branch { .. } => writeln!(f, "  branch {operands}, {edges}"),
                Exit::Switch { .. } => writeln!(f, "  switch {operands}, {edges}"),
                Exit::Return(_) => writeln!(f, "  return({operands})"),
                Exit::Trap => writeln!(f, "  trap"),
            }?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        Listing(self, None).fmt(f)
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.symbols.values().try_for_each(|symbol| match &symbol.definition {
            Definition::Function(function) => {
                writeln!(f, "function {}\n{}", symbol.name, Listing(function, Some(self)))
            }
            Definition::Data(data) => {
                writeln!(
                    f,
                    "{} {}: {} bytes\n",
                    if data.constant { "constant" } else { "data" },
                    symbol.name,
                    data.size
                )
            }
            Definition::External => Ok(()),
        })
    }
}
