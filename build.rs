//! Rebuilds the crate when a file that it embeds is added, changed or removed, and names the build by a digest of the
//! sources that decide results, so that a sweep never takes another build's points for its own. It also compiles
//! the C runtime, which would otherwise take most of a first run's time.

#[path = "src/frontend/clang/invocation.rs"]
mod invocation;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

const RUNTIME: &str = "src/frontend/runtime";

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "adl"] {
        digest(Path::new(folder), &mut hasher)?;
    }
    for folder in ["src", "adl", "workloads"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rustc-env=OPSMITH_BUILD={:016x}", hasher.finish());
    prebuild_runtime(&Path::new(&std::env::var_os("OUT_DIR").unwrap_or_default()).join("runtime"))
}

/// Fills `folder` with the IR of the runtime's units. Whatever is missing there, a run compiles for itself.
fn prebuild_runtime(folder: &Path) -> std::io::Result<()> {
    let run = |clang: &Path, arguments: &[&str]| {
        let output = invocation::command(clang, RUNTIME.as_ref()).args(arguments).output().ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    };
    let names = std::env::var("OPSMITH_CLANG").into_iter().chain(invocation::names());
    let mut found = names.filter_map(|name| Some((run(name.as_ref(), &["--version"])?, PathBuf::from(name))));
    let (banner, clang) = found.next().unwrap_or_default();
    let flags = [&invocation::DEFAULTS[..], &invocation::RUNTIME, &Vec::from_iter(invocation::TARGET.split(' '))];
    let (flags, mut hasher) = (flags.concat(), DefaultHasher::new());
    (&banner, &flags).hash(&mut hasher);
    digest(RUNTIME.as_ref(), &mut hasher)?;
    let (stamp, made_from) = (folder.with_extension("stamp"), hasher.finish().to_le_bytes());
    if std::fs::read(&stamp).is_ok_and(|earlier| earlier == made_from) {
        return Ok(());
    }
    _ = (std::fs::remove_file(&stamp), std::fs::remove_dir_all(folder));
    std::fs::create_dir_all(folder.join("lib"))?;
    for entry in Path::new(RUNTIME).join("lib").read_dir()? {
        let unit = format!("lib/{}", entry?.file_name().display());
        if let Some(text) = run(&clang, &[&flags[..], &["-S", "-x", "c", &unit]].concat()) {
            std::fs::write(folder.join(unit), text)?;
        }
    }
    std::fs::write(folder.join("version"), banner.lines().next().unwrap_or_default())?;
    std::fs::write(stamp, made_from)
}

fn digest(path: &Path, hasher: &mut DefaultHasher) -> std::io::Result<()> {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    if is_hidden || path == "src/report" || path == "src/cli" {
        return Ok(());
    }
    if path.is_file() {
        std::fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<PathBuf>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| digest(entry, hasher))
}
