//! Lowers what the calling convention provides: arguments, calls, the stack, and instructions called by name.

use super::lower::{Lowering, value_of};
use crate::codegen::frame;
use crate::codegen::mir::{Area, Cell, Immediate, Inst, Kind, Value};
use crate::codegen::repertoire::Role;
use crate::error::{Error, Result};
use crate::ir::{Definition, NodeId, Op, SymbolId};
use crate::machine::InstructionId;

/// An undefined function with this in front of an instruction's name is that instruction.
const INSTRUCTION_PREFIX: &str = "opsmith_";

impl Lowering<'_> {
    /// Leaves in `params` the words that arrive in registers.
    pub(super) fn receive_arguments(&mut self, params: &mut Vec<Value>) {
        let (named, in_registers) = (params.len(), self.backend.argument_registers().len());
        for (word, param) in params.drain(in_registers.min(named)..).enumerate().collect::<Vec<_>>() {
            self.role(
                Role::Load,
                param,
                &[Value::FRAME],
                &[Immediate::Frame(Area::Incoming((in_registers + word) as u32), 0)],
            );
        }
        if self.routine.variadic {
            for word in named..in_registers {
                params.push(self.fresh());
                self.role(
                    Role::Store,
                    Value::ZERO,
                    &[Value::FRAME, params[word]],
                    &[Immediate::Frame(Area::Incoming(word as u32), 0)],
                );
            }
            self.fence(&[]);
        }
    }

    fn fence(&mut self, uses: &[Value]) {
        self.emit(Inst::new(Kind::Fence, &[], uses));
    }

    pub(super) fn builtin(&mut self, node: NodeId) -> Result<()> {
        let (op, args, result) = (self.graph[node].op, &self.graph[node].args, value_of(node));
        if op == Op::Call {
            return self.call(node).map_err(|error| self.module.locate(error, self.line));
        }
        let args: Vec<Value> = args.iter().map(|&arg| self.value(arg)).collect();
        match op {
            Op::SystemCall => self.emit(Inst::new(Kind::SystemCall, &[result], &args)),
            Op::Opaque => self.role(Role::Move, result, &args, &[]),
            // An `asm` that names more operands than there are registers still compiles.
            Op::Barrier if args.len() > 1 => args.chunks(1).for_each(|arg| self.fence(arg)),
            Op::Barrier => self.fence(&args),
            Op::StackSave | Op::StackRestore | Op::Allocate => {
                self.fence(&[]);
                self.move_stack(op, result, &args);
                self.fence(&[]);
            }
            _ => {}
        }
        Ok(())
    }

    fn move_stack(&mut self, op: Op, result: Value, args: &[Value]) {
        match op {
            Op::StackSave => self.role(Role::Move, result, &[Value::STACK], &[]),
            Op::StackRestore => self.role(Role::Move, Value::STACK, args, &[]),
            _ => {
                let lowered = self.fresh();
                self.role(Role::Binary(Op::Sub), lowered, &[Value::STACK, args[0]], &[]);
                self.with_constant(Op::And, Value::STACK, lowered, frame::ALIGN.wrapping_neg());
                self.role(Role::WithImmediate(Op::Add), result, &[Value::STACK], &[Immediate::Frame(Area::Dynamic, 0)]);
            }
        }
    }

    fn call(&mut self, node: NodeId) -> Result<()> {
        let (callee, words) = (self.graph[node].args[0], &self.graph[node].args[1..]);
        let results: Vec<Value> = [node].into_iter().chain(self.high_words[node]).map(value_of).collect();
        let symbol = if let Op::Symbol(symbol) = self.graph[callee].op { Some(symbol) } else { None };
        if let Some(instruction) = symbol.map_or(Ok(None), |symbol| self.instruction_named(symbol))? {
            return self.call_instruction(instruction, words, &results);
        }
        let mut uses: Vec<Value> = words.iter().map(|&word| self.value(word)).collect();
        let on_stack = uses.split_off(self.backend.argument_registers().len().min(uses.len()));
        self.routine.outgoing_words = self.routine.outgoing_words.max(on_stack.len() as u32);
        for (word, value) in (0..).zip(on_stack) {
            self.role(Role::Store, Value::ZERO, &[Value::STACK, value], &[Immediate::Frame(Area::Outgoing(word), 0)]);
        }
        if symbol.is_none() {
            uses.push(self.value(callee));
        }
        self.emit(Inst::new(Kind::Call(symbol), &results, &uses));
        Ok(())
    }

    fn instruction_named(&self, symbol: SymbolId) -> Result<Option<InstructionId>> {
        let external =
            self.module.symbols.get(symbol).filter(|symbol| matches!(symbol.definition, Definition::External));
        let Some(name) = external.and_then(|symbol| symbol.name.strip_prefix(INSTRUCTION_PREFIX)) else {
            return Ok(None);
        };
        let machine = &self.backend.machine;
        match machine.instructions.iter().find(|(_, instruction)| instruction.name.replace('.', "_") == name) {
            Some((id, _)) => Ok(Some(id)),
            None => Err(Error::input(format!("machine `{}` has no instruction `{name}`", machine.name))
                .suggest(name, machine.instructions.values().map(|instruction| instruction.name.as_str()))),
        }
    }

    /// The arguments are the instruction's inputs and then its immediates.
    fn call_instruction(&mut self, id: InstructionId, words: &[NodeId], results: &[Value]) -> Result<()> {
        let instruction = &self.backend.machine.instructions[id];
        let refuse = |why: String| Err(Error::input(format!("instruction `{}` {why}", instruction.name)));
        let (outputs, operands) = (instruction.does.outputs.len(), instruction.inputs + instruction.immediates.len());
        if !instruction
            .does
            .operations()
            .all(|op| op.is_pure() || op.access_width().is_some() || matches!(op, Op::ReadState(_) | Op::WriteState(_)))
        {
            return refuse("changes the flow of control, so it cannot be called".to_owned());
        }
        if words.len() != operands {
            return refuse(format!("takes {operands} 32-bit arguments, and is called with {}", words.len()));
        }
        let mut inst = Inst::new(Kind::Machine(id), &results[..outputs.min(results.len())], &[]);
        while inst.defs.len() < outputs {
            inst.defs.push(self.fresh());
        }
        inst.uses.extend(words[..instruction.inputs].iter().map(|&word| self.value(word)));
        for (&word, field) in words[instruction.inputs..].iter().zip(&instruction.immediates) {
            match self.graph.as_constant(word).filter(|&value| field.fits(value)) {
                Some(value) => inst.immediates.push(Immediate::Number(value)),
                None => return refuse(format!("needs a constant that fits its immediate of {} bits", field.bits)),
            }
        }
        // The memory order runs through the call, so the accesses on its two sides must keep their sides.
        self.emit(inst.touching(Cell::Everything));
        results.iter().skip(outputs).for_each(|&result| self.role(Role::Move, result, &[Value::ZERO], &[]));
        Ok(())
    }
}
