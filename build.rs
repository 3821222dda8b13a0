//! Rebuilds the crate when a file that it embeds is added, changed or removed, and names the build by a digest of the
//! sources that decide results, so that a sweep never takes another build's points for its own.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "adl"] {
        digest(Path::new(folder), &mut hasher)?;
    }
    for folder in ["src", "adl", "workloads"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rustc-env=OPSMITH_BUILD={:016x}", hasher.finish());
    Ok(())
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
