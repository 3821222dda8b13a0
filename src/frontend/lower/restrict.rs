//! Works out what `restrict` promises of each access.
//!
//! Each `restrict` pointer of a function has a bit: first the parameters, then the scopes that LLVM made of the
//! parameters of functions that it inlined.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::frontend::llvm::Unit;
use crate::frontend::llvm::metadata::MetadataId;
use crate::frontend::llvm::syntax::{Callee, Function, Instruction, LocalId, Notes, Opcode, Operand, Operation};
use crate::ir::{BlockId, Cfg, Restrict};

/// What a pointer may be computed from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Roots {
    /// The bits of the `restrict` parameters.
    parameters: u32,
    /// Another parameter, or a named object.
    others: bool,
    /// Memory, a call or an integer, any of which may bring back a pointer that was handed on.
    unknown: bool,
}

impl Roots {
    fn either(self, other: Self) -> Self {
        let (parameters, others) = (self.parameters | other.parameters, self.others || other.others);
        Self { parameters, others, unknown: self.unknown || other.unknown }
    }
}

#[derive(Default)]
pub struct Promises {
    roots: SecondaryMap<LocalId, Roots>,
    parameters: u32,
    /// The parameters that the function never hands on.
    kept: u32,
    scopes: FxHashMap<MetadataId, u32>,
    /// The scopes that begin anew in each iteration of a loop. A fence must part one iteration from the next.
    renewed: u32,
}

impl Promises {
    pub fn of(unit: &Unit, function: &Function, cfg: &Cfg) -> Self {
        let (mut promises, mut bits) = (Self::default(), (0..32).map(|index| 1 << index));
        for parameter in &function.parameters {
            let bit = parameter.attributes.restrict.then(|| bits.next()).flatten().unwrap_or(0);
            promises.roots[parameter.local] = Roots { parameters: bit, others: bit == 0, unknown: false };
            promises.parameters |= bit;
            promises.kept |= if parameter.attributes.not_captured { bit } else { 0 };
        }
        if promises.parameters != 0 {
            promises.find_roots(function, cfg);
        }
        promises.find_scopes(unit, function, cfg, bits);
        promises
    }

    fn find_roots(&mut self, function: &Function, cfg: &Cfg) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for instruction in cfg.reverse_postorder().iter().flat_map(|&id| function.blocks[id].instructions()) {
                let Some(result) = instruction.result else { continue };
                let roots = self.roots_of_result(&instruction.operation).either(self.roots[result]);
                changed |= std::mem::replace(&mut self.roots[result], roots) != roots;
            }
        }
    }

    fn roots_of_result(&self, operation: &Operation) -> Roots {
        let sources = match operation.opcode {
            Opcode::Address(_) | Opcode::Reinterpret | Opcode::Freeze => &operation.operands[..1],
            Opcode::Select => &operation.operands[1..],
            Opcode::Phi => &operation.operands[..],
            Opcode::Alloca(_) => return Roots { others: true, ..Roots::default() },
            _ => return Roots { unknown: true, ..Roots::default() },
        };
        sources.iter().map(|source| self.roots_of(&source.operand)).fold(Roots::default(), Roots::either)
    }

    fn roots_of(&self, operand: &Operand) -> Roots {
        match operand {
            Operand::Local(local) => self.roots[*local],
            Operand::Expression(operation) => self.roots_of_result(operation),
            Operand::Label(_) => Roots::default(),
            _ => Roots { others: true, ..Roots::default() },
        }
    }

    /// A scope that a loop renews is worth its fence only if it has a loop of its own.
    fn find_scopes(&mut self, unit: &Unit, function: &Function, cfg: &Cfg, bits: impl Iterator<Item = u32>) {
        let blocks = || cfg.reverse_postorder().iter().map(|&id| (id, &function.blocks[id].body));
        let declared = |(id, body): (BlockId, &Vec<Instruction>)| {
            body.iter().filter_map(|it| declared_scope(unit, &it.operation)).map(|scope| (scope, id)).collect_vec()
        };
        let declarations: Vec<(MetadataId, BlockId)> = blocks().flat_map(declared).collect();
        if declarations.is_empty() {
            return;
        }
        let (loops, repeats) = (crate::ir::Loops::new(cfg), cfg.repeated_blocks());
        let mut deepest: FxHashMap<MetadataId, u32> = FxHashMap::default();
        for (id, body) in blocks() {
            for scope in body.iter().filter_map(|it| it.notes.scopes).flat_map(|list| unit.tuple(list).nodes) {
                let depth = deepest.entry(scope).or_default();
                *depth = loops.depth(id).max(*depth);
            }
        }
        let counts = declarations.iter().counts_by(|&(scope, _)| scope);
        let is_usable = |&(scope, block): &(MetadataId, BlockId)| {
            counts[&scope] == 1
                && deepest.get(&scope).is_some_and(|&depth| !repeats[block] || depth > loops.depth(block))
        };
        for ((scope, block), bit) in declarations.iter().copied().filter(is_usable).zip(bits) {
            self.scopes.insert(scope, bit);
            self.renewed |= if repeats[block] { bit } else { 0 };
        }
    }

    /// Whether `operation` begins a scope that needs a fence.
    pub fn needs_fence(&self, unit: &Unit, operation: &Operation) -> bool {
        let bit = || self.scopes.get(&declared_scope(unit, operation)?);
        self.renewed != 0 && bit().is_some_and(|bit| bit & self.renewed != 0)
    }

    pub fn of_access(&self, unit: &Unit, address: &Operand, notes: &Notes) -> Restrict {
        let mut promise = Restrict::default();
        if self.parameters != 0 {
            let Roots { parameters, others, unknown } = self.roots_of(address);
            promise.based_on = if parameters.is_power_of_two() && !others && !unknown { parameters } else { 0 };
            promise.apart_from = !parameters & if unknown { self.kept } else { self.parameters };
        }
        if !self.scopes.is_empty() {
            let listed = |list: Option<MetadataId>| list.map(|list| unit.tuple(list).nodes).unwrap_or_default();
            let bit = |scope: &MetadataId| self.scopes.get(scope).copied().unwrap_or(0);
            // Two scopes of one inlined call mean that the pointer may be either.
            let domain = |scope: &MetadataId| unit.tuple(*scope).nodes.get(1).copied();
            let own = listed(notes.scopes);
            let alone = own
                .iter()
                .filter(|&it| bit(it) != 0 && own.iter().all(|other| other == it || domain(other) != domain(it)));
            promise.based_on |= alone.map(bit).fold(0, |all, one| all | one);
            promise.apart_from |= listed(notes.apart_from).iter().map(bit).fold(0, |all, one| all | one);
        }
        promise
    }
}

fn declared_scope(unit: &Unit, operation: &Operation) -> Option<MetadataId> {
    let Opcode::Call(call) = &operation.opcode else { return None };
    match (&call.callee, &operation.operands.first()?.operand) {
        (Callee::Intrinsic("experimental.noalias.scope.decl"), Operand::Metadata(list)) => {
            unit.tuple((*list)?).nodes.first().copied()
        }
        _ => None,
    }
}
