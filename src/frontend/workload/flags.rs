//! Sorts cc's flags into those that say what the C means, which go to clang, and those that do not.

use std::path::Path;

use crate::error::{Error, Result};

/// Flags whose value is a path. Each may be joined to its value or stand before it.
const WITH_PATH: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];
const WITH_MACRO: [&str; 2] = ["-D", "-U"];
const FOR_THE_LINKER: [&str; 2] = ["-L", "-l"];
/// Flags of a build's commands whose value might pass for a flag that matters.
const WITH_OTHER_VALUE: [&str; 5] = ["-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-include-pch"];

/// The starts of flags for what opsmith settles itself: optimisation, debugging, the target and linking.
const SETTLED: &str = "-O -g -Wl, -Wa, -Wp, -march= -mabi= -mtune= -mcpu= -static -pipe -pthread -fPIC -fpic -fPIE -fpie \
                       -flto -fsanitize -fstack- -fprofile -fcf-protection -ftree- -funroll -fopenmp -fplugin \
                       -fpass-plugin -fsyntax-only -fexceptions -fdiagnostics- -fuse-ld -fdebug- -ffile-prefix-map";
const PASSED: [&str; 7] = ["-std=", "--std=", "-ansi", "-pedantic", "-trigraphs", "-W", "-f"];

/// The `-f` flags, with or without `no-`, that change what a program means. A build for GCC has many that clang lacks.
const MEANINGFUL: &str = "strict-aliasing strict-overflow wrapv signed-char unsigned-char short-enums short-wchar common \
                          builtin freestanding gnu89-inline ms-extensions fast-math finite-math-only pack-struct inline \
                          delete-null-pointer-checks";

/// Whether the argument after `flag` is its value.
pub fn takes_separate_value(flag: &str) -> bool {
    WITH_PATH.iter().chain(&WITH_MACRO).chain(&FOR_THE_LINKER).any(|known| *known == flag)
}

/// The flags for clang, each apart from its value. With a `base`, paths are made relative to that.
pub fn normalised_flags(flags: &[String], base: Option<&Path>) -> Result<Vec<String>> {
    let (mut rest, mut kept) = (flags.iter().map(String::as_str), Vec::new());
    while let Some(flag) = rest.next() {
        kept.extend(one_flag(flag, &mut rest, base)?);
    }
    Ok(kept)
}

/// Of a command that builds for another target, the flags that the C's meaning depends on.
pub fn portable_flags(command: &[String]) -> Vec<String> {
    let (mut rest, mut kept) = (command.iter().map(String::as_str), Vec::new());
    while let Some(flag) = rest.next() {
        let feature = flag.strip_prefix("-f").map(|feature| feature.trim_start_matches("no-"));
        let is_meaningful =
            |name: &str| name.starts_with("builtin-") || MEANINGFUL.split(' ').any(|known| known == name);
        if WITH_OTHER_VALUE.contains(&flag) {
            rest.next();
        } else if !flag.starts_with("-W") && !flag.starts_with("-pedantic") && feature.is_none_or(is_meaningful) {
            kept.extend(one_flag(flag, &mut rest, None).unwrap_or_default());
        }
    }
    kept
}

fn one_flag<'f>(flag: &'f str, rest: &mut impl Iterator<Item = &'f str>, base: Option<&Path>) -> Result<Vec<String>> {
    let Some(&name) = WITH_PATH.iter().chain(&WITH_MACRO).chain(&FOR_THE_LINKER).find(|name| flag.starts_with(**name))
    else {
        return if SETTLED.split(' ').any(|start| flag.starts_with(start)) {
            Ok(Vec::new())
        } else if flag == "-w" || PASSED.iter().any(|start| flag.starts_with(start)) {
            Ok(vec![flag.to_owned()])
        } else {
            Err(Error::input(format!("`{flag}` is not a flag that opsmith takes"))
                .remedy("it takes -I, -D, -U, -include, -isystem, -std=, -w, -W... and -f..."))
        };
    };
    let value = if flag == name { rest.next() } else { Some(&flag[name.len()..]) };
    let value = value.ok_or_else(|| Error::input(format!("`{flag}` needs a value after it")))?;
    let is_header = matches!(name, "-include" | "-imacros");
    let from_base = base.map(|base| base.join(value)).filter(|path| !is_header || path.exists());
    Ok(match from_base.filter(|_| WITH_PATH.contains(&name)) {
        _ if FOR_THE_LINKER.contains(&name) => Vec::new(),
        // As for cc, naming the system's own folder does not put it before the C library's.
        _ if WITH_PATH.contains(&name) && Path::new(value) == Path::new("/usr/include") => {
            vec!["-idirafter".to_owned(), value.to_owned()]
        }
        Some(path) => vec![name.to_owned(), path.to_string_lossy().into_owned()],
        None => vec![name.to_owned(), value.to_owned()],
    })
}
