//! The folder that keeps clang's output between runs, and the files that opsmith carries in its binary.
//!
//! An entry is found by a digest of the command that made it. It is used only while a second digest, of the entry and
//! of the files that it was made from, still matches; so a stale or damaged entry is never more than a miss.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use blake3::{Hash, Hasher};
use include_dir::{Dir, DirEntry, File};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text;

/// Each of 256 folders keeps its newest entries, up to this many.
const ENTRIES_A_FOLDER: usize = 32;

/// What an entry was made from.
#[derive(Default, Serialize, Deserialize)]
pub struct Inputs {
    pub files: Vec<PathBuf>,
    /// Paths at which a file would change the result by appearing or vanishing.
    pub probes: Vec<PathBuf>,
}

impl Inputs {
    fn digest(&self, output: &[u8]) -> Option<Hash> {
        let mut hasher = Hasher::new();
        for file in &self.files {
            hasher.update(blake3::hash(&text::read_bytes(file).ok()?).as_bytes());
        }
        for probe in &self.probes {
            hasher.update(&[probe.exists().into()]);
        }
        Some(hasher.update(output).finalize())
    }
}

/// The cache's folder. Without a home that can be written, it is a new temporary one.
pub fn folder() -> Result<&'static Path> {
    static FOLDER: OnceLock<Result<PathBuf>> = OnceLock::new();
    let made = |folder: PathBuf| {
        std::fs::create_dir_all(&folder)?;
        tempfile::tempfile_in(&folder)?;
        folder.canonicalize()
    };
    let folder = FOLDER.get_or_init(|| match std::env::var_os("OPSMITH_CACHE").filter(|named| !named.is_empty()) {
        Some(named) => made(named.clone().into())
            .map_err(|cause| Error::io(named, cause).remedy("set OPSMITH_CACHE to a folder that you can write")),
        None => (dirs::cache_dir().and_then(|home| made(home.join("opsmith")).ok()))
            .map_or_else(|| tempfile::tempdir().and_then(|temporary| temporary.keep().canonicalize()), Ok)
            .map_err(|cause| Error::input(cause).context("no folder for the cache").remedy("set OPSMITH_CACHE")),
    });
    folder.as_deref().map_err(Error::clone)
}

/// The key for a command that `parts` describe.
pub fn key<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Hash {
    let mut hasher = Hasher::new();
    for part in parts {
        hasher.update(&part.as_ref().len().to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize()
}

fn entry(key: Hash) -> Option<PathBuf> {
    let name = key.to_hex();
    Some(folder().ok()?.join("entries").join(&name[..2]).join(&name[2..32]))
}

pub fn get(key: Hash) -> Option<Vec<u8>> {
    let mut bytes = std::fs::read(entry(key)?).ok()?;
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    let (inputs, digest): (Inputs, String) = serde_json::from_slice(&bytes[..end]).ok()?;
    bytes.drain(..=end);
    (*inputs.digest(&bytes)?.to_hex() == digest).then_some(bytes)
}

/// Keeps `output` if it can, and if the inputs are still `unchanged` once they are read. A cache that is full or
/// cannot be written only costs time.
pub fn put(key: Hash, inputs: &Inputs, output: &[u8], unchanged: impl FnOnce() -> bool) -> Option<()> {
    let (path, digest) = (entry(key)?, inputs.digest(output).filter(|_| unchanged())?);
    let header = serde_json::to_vec(&(inputs, digest.to_hex().as_str())).ok()?;
    text::write(&path, [&header, &b"\n"[..], output].concat()).ok()?;
    let mut entries: Vec<_> = path.parent()?.read_dir().ok()?.flatten().collect();
    if entries.len() > ENTRIES_A_FOLDER {
        entries.sort_by_cached_key(|entry| std::cmp::Reverse(entry.metadata().and_then(|it| it.modified()).ok()));
        entries[ENTRIES_A_FOLDER..].iter().try_for_each(|entry| std::fs::remove_file(entry.path())).ok()?;
    }
    Some(())
}

/// Every file under an embedded folder, in order of path.
pub fn embedded_files(embedded: &'static Dir) -> Vec<&'static File<'static>> {
    let within = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(inner) => embedded_files(inner),
        DirEntry::File(file) => vec![file],
    };
    let mut files: Vec<_> = embedded.entries().iter().flat_map(within).collect();
    files.sort_by_key(|file| file.path());
    files
}

/// Puts embedded `files` where clang can read them, in a folder called `name`, and gives that folder.
pub fn unpack(name: &str, files: &[&File]) -> Result<PathBuf> {
    let digest = key(files.iter().flat_map(|file| [file.path().as_os_str().as_encoded_bytes(), file.contents()]));
    let root = folder()?.join("files").join(&digest.to_hex()[..16]).join(name);
    for file in files {
        let path = root.join(file.path());
        if !std::fs::read(&path).is_ok_and(|found| found == file.contents()) {
            text::write(&path, file.contents())?;
        }
    }
    Ok(root)
}

/// `path` as messages and results name it: an unpacked file loses the part that differs from host to host.
pub fn shown(path: &Path) -> PathBuf {
    let unpacked = folder().ok().and_then(|folder| path.strip_prefix(folder.join("files")).ok());
    let parts = unpacked.unwrap_or(path).components().skip(unpacked.is_some().into());
    parts.filter(|part| *part != std::path::Component::CurDir).collect()
}
