//! C programs that check themselves, and random programs against the checksums of another compiler.

use std::process::Command;

use opsmith::alias::Mode;
use opsmith::frontend::Workload;
use opsmith::machine::Machine;
use opsmith::toolchain::{self, Options};

use crate::command::{Finished, Scratch, in_repository};

/// Runs each program in a folder of tests/c.
pub fn check_folder(folder: &str, machine: &str, alias: Mode) {
    let machine = Machine::load(machine).unwrap();
    for file in in_repository("tests/c").join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let what = format!("{} on {} with {alias}", file.display(), machine.name);
        let outcome =
            toolchain::run(&Workload::resolve(&file).unwrap(), &machine, &Options { alias, ..Options::default() });
        let outcome = outcome.unwrap_or_else(|error| panic!("{what}: {error}"));
        assert_eq!(outcome.exit_code, 0, "{what}: {}", String::from_utf8_lossy(&outcome.output));
    }
}

#[test]
fn the_language_works_on_each_kind_of_machine() {
    ["rv32i", "rv32im", "vliw4"].into_iter().for_each(|machine| check_folder("language", machine, Mode::Field));
}

/// The checksums are those of clang's RV32 builds of csmith 2.3.0's programs, under qemu.
#[test]
fn random_programs_give_their_checksums() {
    // csmith leaves a file in the folder that it runs in.
    let scratch = Scratch::with(&[]);
    let version = Command::new("csmith").arg("--version").current_dir(scratch.path("")).output();
    if !version.is_ok_and(|version| version.stdout.starts_with(b"csmith 2.3.0")) {
        return eprintln!("skipped: csmith 2.3.0 is not installed");
    }
    for (seed, checksum) in [
        ("1", "F7B2B1F4"),
        ("2", "B384B5F0"),
        ("3", "B00C0056"),
        ("4", "C80E68FC"),
        ("5", "6D682E79"),
        ("6", "BAAD0D5B"),
        ("7", "D9927B6C"),
        ("8", "BA52A9F4"),
    ] {
        let mut csmith = Command::new("csmith");
        let program = Finished::of(csmith.args(["--no-argc", "--seed", seed]).current_dir(scratch.path("")));
        scratch.write("random.c", &program.output);
        for machine in ["rv32im", "vliw4"] {
            let output = scratch.output(&format!("run random.c -w -I/usr/include/csmith -m {machine}"));
            assert_eq!(output, format!("checksum = {checksum}\n"), "seed {seed} on {machine}");
        }
    }
}
