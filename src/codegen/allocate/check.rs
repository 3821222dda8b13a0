//! Checks an allocation by tracking which values each location holds on every path. It shares no logic with the
//! allocator, beyond the calling convention.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Allocation, Location, Source, Step};
use crate::codegen::Backend;
use crate::codegen::mir::{Edge, Routine, Value};
use crate::error::{Error, Result};
use crate::ir::{BlockId, Cfg, Function};
use crate::machine::Register;

/// The values that each location is known to hold.
type Contents = FxHashMap<Location, SmallVec<[Value; 4]>>;

struct Checker<'a> {
    backend: &'a Backend,
    routine: &'a Routine,
    allocation: &'a Allocation,
}

pub fn check(backend: &Backend, routine: &Routine, cfg: &Cfg, allocation: &Allocation) -> Result<()> {
    let checker = Checker { backend, routine, allocation };
    let mut entering: SecondaryMap<BlockId, Option<Contents>> = SecondaryMap::new();
    let fixed = [Value::ZERO, Value::STACK, Value::FRAME]
        .map(|value| (value, backend.fixed_register(value, routine).unwrap_or_default()));
    let arguments =
        routine.blocks[Function::ENTRY].params.iter().copied().zip(backend.argument_registers().iter().copied());
    let start = entering[Function::ENTRY].insert(Contents::default());
    arguments
        .chain(fixed)
        .for_each(|(value, register)| start.entry(Location::Register(register)).or_default().push(value));
    // What is known only shrinks from pass to pass, so a fault that is seen early is real.
    let mut stale: SecondaryMap<BlockId, bool> = SecondaryMap::with_default(true);
    while let Some(first) = cfg.reverse_postorder().iter().position(|&id| stale[id]) {
        for &id in &cfg.reverse_postorder()[first..] {
            if !std::mem::take(&mut stale[id]) {
                continue;
            }
            let mut contents = entering[id].clone().unwrap_or_default();
            checker.run(id, &mut contents).map_err(|fault| {
                Error::internal(format!(
                    "bad register allocation in {id}: {fault}\n{:?}\n{:?}",
                    routine.blocks[id], allocation.blocks[id]
                ))
            })?;
            for edge in &routine.blocks[id].edges {
                stale[edge.block] |= meet(&mut entering[edge.block], checker.follow(edge, &contents));
            }
        }
    }
    Ok(())
}

/// Keeps what both agree on, and says whether that is news.
fn meet(known: &mut Option<Contents>, arriving: Contents) -> bool {
    let Some(known) = known else { return known.replace(arriving).is_none() };
    let mut changed = false;
    known.retain(|location, values| {
        let before = values.len();
        values.retain(|value| arriving.get(location).is_some_and(|others| others.contains(value)));
        changed |= values.len() < before;
        !values.is_empty()
    });
    changed
}

impl Checker<'_> {
    fn run(&self, id: BlockId, contents: &mut Contents) -> Result<(), String> {
        let (block, allocated) = (&self.routine.blocks[id], &self.allocation.blocks[id]);
        let expect = |contents: &Contents, values: &[Value], registers: &[Register]| {
            let holds = |(value, &register): (&Value, &Register)| {
                contents.get(&Location::Register(register)).is_some_and(|held| held.contains(value))
            };
            let right = values.len() == registers.len() && values.iter().zip(registers).all(holds);
            if right { Ok(()) } else { Err(format!("{values:?} are not in {registers:?}")) }
        };
        // A value that a loop defines anew must not be found in a copy from the iteration before.
        let defined: rustc_hash::FxHashSet<Value> =
            block.insts.iter().flat_map(|inst| inst.defs.iter().copied()).collect();
        let is_renewed =
            |value: Value| defined.contains(&value) && !value.is_fixed() && self.routine.values[value].is_none();
        contents.values_mut().for_each(|values| values.retain(|value| !is_renewed(*value)));
        for step in &allocated.steps {
            match step {
                Step::Copy { to, from: Source::Constant(value), .. } => drop(contents.insert(*to, smallvec![*value])),
                Step::Copy { to, from: Source::At(from), .. } => {
                    drop(contents.insert(*to, contents.get(from).cloned().unwrap_or_default()))
                }
                Step::Run { inst, defs, uses } => {
                    let inst = &block.insts[*inst];
                    expect(contents, &inst.uses, uses)?;
                    let untied = self.backend.ties(inst).iter().any(|&(def, used)| defs[def] != uses[used]);
                    if untied || inst.is_call() && *uses != self.backend.call_registers(inst) {
                        return Err(format!("{inst:?} has its operands in the wrong registers"));
                    }
                    if inst.is_call() {
                        self.backend
                            .registers
                            .unsaved
                            .iter()
                            .chain(&self.backend.registers.predicates)
                            .for_each(|&register| drop(contents.remove(&Location::Register(register))));
                    }
                    contents.extend(
                        inst.defs
                            .iter()
                            .zip(defs)
                            .map(|(&def, &register)| (Location::Register(register), smallvec![def])),
                    );
                    expect(contents, &inst.defs, defs)?;
                }
            }
        }
        expect(contents, &block.exit_uses, &allocated.exit_uses)
    }

    fn follow(&self, edge: &Edge, contents: &Contents) -> Contents {
        let params = &self.routine.blocks[edge.block].params;
        let renamed = |values: &SmallVec<[Value; 4]>| {
            let passed = params.iter().zip(&edge.args).filter(|(_, arg)| values.contains(arg)).map(|(param, _)| param);
            values.iter().filter(|value| !params.contains(value)).chain(passed).copied().collect()
        };
        contents.iter().map(|(&location, values)| (location, renamed(values))).collect()
    }
}
