//! Lowers calls, parameters and returns by the ILP32 convention, and the `asm` statements that hold no instructions.

use smallvec::smallvec;

use super::Lowering;
use super::memory::Place;
use super::value::Value;
use super::words::Words;
use crate::error::{Error, Result};
use crate::frontend::llvm::syntax::{self, Call, Callee, Operand, Operation, Typed};
use crate::frontend::llvm::{Type, unescape};
use crate::ir::{NodeId, Op};

/// The words after these go on the stack.
const ARGUMENT_REGISTERS: usize = 8;
/// A wider scalar is passed by address, and a wider result is written to an address that the caller passes first.
const MAX_DIRECT_WORDS: u32 = 2;
/// The function that the runtime calls to make a system call.
const SYSTEM_CALL: &str = "__opsmith_syscall";

fn is_passed_by_address(ty: &Type) -> bool {
    !ty.is_aggregate() && ty.words() > MAX_DIRECT_WORDS
}

/// Whether a word is skipped before an argument that would start at `position`.
fn is_padded(ty: &Type, position: usize, is_variadic: bool) -> bool {
    ty.words() == 2 && ty.align() == 8 && position % 2 == 1 && (is_variadic || position >= ARGUMENT_REGISTERS)
}

impl<'u> Lowering<'_, 'u> {
    /// Defines the function's parameters, and gives the entry block's.
    pub(super) fn parameters(&mut self, source: &syntax::Function) -> Vec<NodeId> {
        let mut params = Vec::new();
        if source.result.words() > MAX_DIRECT_WORDS {
            params.extend(self.fresh_words(1));
            self.result_address = Some(params[0]);
        }
        for parameter in &source.parameters {
            let ty = &parameter.ty;
            params.extend(self.fresh_words(is_padded(ty, params.len(), false).into()));
            let mut words = self.fresh_words(if is_passed_by_address(ty) { 1 } else { ty.words() });
            params.extend(&words);
            if is_passed_by_address(ty) {
                words = self.load_words(words[0], ty.words());
            }
            let value = Value::new(words, ty.bits());
            value.promise(&mut self.builder, parameter.attributes.extension);
            self.values[parameter.local] = Some(value);
        }
        params
    }

    pub(super) fn fresh_words(&mut self, count: u32) -> Words {
        (0..count).map(|_| self.builder.graph.leaf(Op::Param)).collect()
    }

    /// The words that return `value`.
    pub(super) fn returned(&mut self, source: &syntax::Function, value: &Value) -> Vec<NodeId> {
        let words = value.extended_if(&mut self.builder, source.result_attributes.extension);
        let Some(address) = self.result_address else { return words.into_vec() };
        self.store_words(address, &words);
        Vec::new()
    }

    /// Calls a function of the runtime that returns `results` words.
    pub(super) fn routine(&mut self, name: &str, arguments: &[NodeId], results: u32) -> Words {
        let symbol = self.references.routine(name, self.builder.line);
        let callee = self.builder.graph.leaf(Op::Symbol(symbol));
        self.call_with_words(callee, arguments, results)
    }

    /// Calls a function of the runtime that takes scalars, and returns one of `bits` bits.
    pub(super) fn call_routine(&mut self, name: &str, operands: &[&Value], bits: u32) -> Value {
        let length = bits.div_ceil(32);
        let result_address = self.place_if_wide(length);
        let mut arguments = Vec::from_iter(result_address);
        operands.iter().for_each(|operand| arguments.extend(self.passed(&operand.words)));
        let words = self.routine(name, &arguments, if result_address.is_some() { 0 } else { length });
        Value::new(result_address.map_or(words, |address| self.load_words(address, length)), bits)
    }

    fn place_if_wide(&mut self, length: u32) -> Option<NodeId> {
        (length > MAX_DIRECT_WORDS).then(|| self.slot(4 * length, 16))
    }

    /// The words of a scalar argument, or the address of a copy of a wide one.
    fn passed(&mut self, words: &[NodeId]) -> Words {
        let Some(copy) = self.place_if_wide(words.len() as u32) else { return words.into() };
        self.store_words(copy, words);
        smallvec![copy]
    }

    fn call_with_words(&mut self, callee: NodeId, arguments: &[NodeId], results: u32) -> Words {
        let call = self.builder.op(Op::Call, &[&[callee], arguments].concat());
        match results {
            0 => smallvec![],
            1 => smallvec![call],
            _ => smallvec![call, self.builder.op(Op::CallHigh, &[call])],
        }
    }

    pub(super) fn call(&mut self, operation: &Operation<'u>, call: &Call<'u>, values: &[Value]) -> Result<Value> {
        let ty = &operation.ty;
        let pointer = match &call.callee {
            Callee::Pointer(pointer) => pointer,
            Callee::Intrinsic(name) => return self.intrinsic(name, operation, call, values),
            Callee::Assembly { template, constraints, volatile } => {
                return self.assembly(template, constraints, *volatile, ty, values);
            }
        };
        let result_address = self.place_if_wide(ty.words());
        let arguments = self.arguments(result_address, &operation.operands, call, values);
        let words = if matches!(pointer.operand, Operand::Global(SYSTEM_CALL)) && ty.words() == 1 {
            smallvec![self.builder.op(Op::SystemCall, &arguments)]
        } else {
            let callee = self.value(pointer)?.words[0];
            self.call_with_words(callee, &arguments, if result_address.is_some() { 0 } else { ty.words() })
        };
        let value = Value::new(result_address.map_or(words, |address| self.load_words(address, ty.words())), ty.bits());
        value.promise(&mut self.builder, operation.attributes.extension);
        Ok(value)
    }

    fn arguments(&mut self, first: Option<NodeId>, operands: &[Typed], call: &Call, values: &[Value]) -> Vec<NodeId> {
        let mut arguments = Vec::from_iter(first);
        for (index, ((Typed { ty, .. }, attributes), value)) in
            operands.iter().zip(&call.arguments).zip(values).enumerate()
        {
            if let (&Type::Float(bits), true) = (ty, index >= call.fixed) {
                self.references.widest_variadic_float = self.references.widest_variadic_float.max(bits);
            }
            if is_padded(ty, arguments.len(), index >= call.fixed) {
                arguments.push(self.builder.constant(0));
            }
            if let (Some(bytes), Type::Pointer) = (attributes.by_value, ty) {
                let align = attributes.align.unwrap_or(1);
                let (copy, length) = (self.slot(bytes, align.max(8)), self.builder.constant(bytes));
                self.copy(Place::new(copy, align, false), Place::new(value.words[0], align, false), length, false);
                arguments.push(copy);
            } else if is_passed_by_address(ty) {
                arguments.extend(self.passed(&value.words));
            } else {
                arguments.extend(value.extended_if(&mut self.builder, attributes.extension));
            }
        }
        arguments
    }

    /// An empty `asm` leaves in each output the input that is tied to it.
    fn assembly(
        &mut self,
        text: &str,
        constraints: &str,
        volatile: bool,
        ty: &Type,
        values: &[Value],
    ) -> Result<Value> {
        let is_blank = |line: &[u8]| line.trim_ascii().first().is_none_or(|&first| first == b'#');
        if !unescape(text).split(|&byte| byte == b'\n').all(is_blank) {
            return Err(Error::unsupported("inline assembly is not supported, unless it is empty")
                .remedy("write it in C, or call an instruction of the machine as `opsmith_NAME`"));
        }
        let (outputs, inputs): (Vec<&str>, Vec<&str>) = constraints
            .split(',')
            .filter(|it| !it.is_empty() && !it.starts_with('~'))
            .partition(|it| it.starts_with('='));
        let addresses = outputs.iter().filter(|output| output.contains('*')).count();
        let (mut results, mut address) = (Vec::new(), values.iter());
        for (index, output) in outputs.iter().enumerate() {
            let tied = inputs.iter().position(|input| input.parse() == Ok(index));
            let tied = tied.and_then(|position| values.get(addresses + position));
            match (output.contains('*').then(|| address.next()).flatten(), tied) {
                (Some(address), Some(tied)) => {
                    let place = Place::new(address.low_word(&mut self.builder, syntax::Extension::Zero), 1, false);
                    self.store(&Type::Integer(tied.bits), tied, place);
                }
                (Some(_), None) => {}
                (None, tied) => results.push(tied),
            }
        }
        if volatile || constraints.contains('*') || constraints.contains("~{memory}") {
            let kept: Vec<NodeId> = values.iter().flat_map(|value| value.words.iter().copied()).collect();
            self.builder.op(Op::Barrier, &kept);
        }
        let (zero, mut words) = (self.builder.constant(0), Words::new());
        for (position, (scalar, _)) in ty.scalars().into_iter().enumerate() {
            let tied = results.get(position).copied().flatten().map_or(&[][..], |tied| &tied.words);
            let word = |index| tied.get(index).copied().unwrap_or(zero);
            words.extend((0..scalar.words() as usize).map(|index| self.builder.op(Op::Opaque, &[word(index)])));
        }
        Ok(Value::new(words, ty.bits()))
    }
}
