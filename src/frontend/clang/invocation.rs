//! How clang is named and called. The build script shares this file, to compile the C runtime as a run would.

use std::path::Path;
use std::process::{Command, Stdio};

pub const OLDEST_VERSION: u32 = 14;
/// Versioned names are tried from this one down.
const NEWEST_VERSION: u32 = 22;

/// Comes before the user's flags. What only newer clangs refuse in old C stays a warning, and the clock stands still,
/// so that the same sources give the same program.
pub const DEFAULTS: [&str; 14] = [
    "-Wno-unknown-warning-option",
    "-Wno-unused-command-line-argument",
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=return-type",
    "-Wno-error=return-mismatch",
    "-Wno-builtin-macro-redefined",
    "-D__OPSMITH__=1",
    "-D__DATE__=\"Jan  1 1970\"",
    "-D__TIME__=\"00:00:00\"",
    "-D__TIMESTAMP__=\"Thu Jan  1 00:00:00 1970\"",
];

/// Comes after them. Unrolling and the use of types are left to opsmith, as their worth depends on the machine.
/// The A extension keeps atomics from becoming calls.
pub const TARGET: &str = "--target=riscv32-unknown-elf -march=rv32ima -mabi=ilp32 -O2 -fno-vectorize \
                          -fno-slp-vectorize -fno-unroll-loops -mllvm -enable-tbaa=false -gline-tables-only \
                          -gno-column-info -fdebug-compilation-dir=. -nostdlibinc -emit-llvm -o -";

/// The C runtime's own flags, from its folder.
pub const RUNTIME: [&str; 3] = ["-ffreestanding", "-isystem", "include"];

/// The names that are looked for on the `PATH`, in order.
pub fn names() -> impl Iterator<Item = String> {
    let versioned = (OLDEST_VERSION..=NEWEST_VERSION).rev().map(|version| format!("clang-{version}"));
    ["clang".to_owned()].into_iter().chain(versioned)
}

/// A run of `program` in `directory` that the environment has no say in.
pub fn command(program: &Path, directory: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(directory).stdin(Stdio::null());
    for variable in ["CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH"] {
        command.env_remove(variable);
    }
    command
}
