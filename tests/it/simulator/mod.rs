//! The assembler, the linker and the simulator.

mod random;
mod system;
mod text;
mod timing;

use opsmith::machine::Machine;
use opsmith::sim::{self, Engine, Outcome, Setup};
use opsmith::{Result, object};

/// `base` with the lines of `changes`.
fn machine(base: &str, changes: &str) -> Machine {
    crate::machines::extension(&format!("extends = '{base}'\n{changes}")).unwrap()
}

/// A program that runs `code`, which has `;` between its lines, and exits in two more bundles. `rest` follows.
fn program(machine: &Machine, code: &str, rest: &str) -> Vec<u8> {
    let number = &machine.registers[machine.convention.system_call.index()];
    let text = format!("_start:; {code}; addi {number}, zero, 93; ecall; {rest}").replace(';', "\n");
    object::link(&object::assemble(&text, machine).unwrap(), machine).unwrap().elf
}

/// Runs `elf` on the interpreter and on the translator, which must agree on everything.
#[track_caller]
fn simulate(elf: &[u8], machine: &Machine, setup: &Setup) -> Result<Outcome> {
    let [interpreted, translated] = [Engine::Interpreter, Engine::Translator]
        .map(|engine| sim::simulate(elf, machine, &Setup { engine, ..setup.clone() }));
    assert_eq!(interpreted.as_ref().map_err(ToString::to_string), translated.as_ref().map_err(ToString::to_string));
    translated
}
