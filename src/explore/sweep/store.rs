//! The folder of finished points. A file is named by a digest of all that decides it, and appears in one step, so any
//! number of processes can share the folder without a lock, and a file that is damaged is only a point to run again.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Tables;
use crate::error::{Error, Result};
use crate::explore::Exploration;
use crate::ir::Cycles;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u128);

impl Key {
    pub fn of(parts: &dyn fmt::Debug) -> Self {
        Self(crate::memo::digest(parts).as_bytes()[..10].iter().fold(0, |key, &byte| key << 8 | u128::from(byte)))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:020x}", self.0)
    }
}

/// A program's run with an extension that was found for others.
#[derive(Serialize, Deserialize)]
pub struct Transfer {
    pub baseline_cycles: Cycles,
    pub cycles: Cycles,
}

/// What every stored file has beside its own fields.
#[derive(Deserialize)]
struct Stamp {
    format: u32,
    /// The digest of each file that a program tried to read as it ran. No key can know of those beforehand.
    files_read: Digests,
}

/// The digest of each of some files, or none if it cannot be read.
pub type Digests = BTreeMap<String, Option<String>>;

fn digest(file: &Path) -> Option<String> {
    let opened = file.is_file().then(|| std::fs::File::open(file).ok())??;
    Some(blake3::Hasher::new().update_reader(opened).ok()?.finalize().to_hex().to_string())
}

/// The state of the files that a program has just read.
pub fn digests(files: impl Iterator<Item = PathBuf>) -> Digests {
    files.map(|file| (file.to_string_lossy().into_owned(), digest(&file))).collect()
}

pub struct Store(PathBuf);

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let points = folder.join("points");
        let is_ours = points.is_dir() || folder.join(Tables::FILE).exists();
        text::check_folder(folder, "sweep", ["points.csv", "report.html"].into_iter().filter(|_| !is_ours))?;
        std::fs::create_dir_all(&points).map_err(|cause| Error::io(&points, cause))?;
        Ok(Self(points))
    }

    fn result(&self, key: Key) -> PathBuf {
        self.0.join(format!("{key}.json"))
    }

    /// A failure has a file of its own, so that it can never replace another process's result.
    fn failure(&self, key: Key) -> PathBuf {
        self.0.join(format!("{key}.failed.json"))
    }

    pub fn has(&self, key: Key) -> bool {
        self.result(key).exists() || self.failure(key).exists()
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let bytes = text::read_bytes(&self.result(key)).ok()?;
        let Stamp { format, files_read } = serde_json::from_slice(&bytes).ok()?;
        let is_fresh =
            format == Exploration::FORMAT && files_read.iter().all(|(file, was)| digest(file.as_ref()) == *was);
        is_fresh.then(|| serde_json::from_slice(&bytes).ok())?
    }

    /// Why the last attempt failed.
    pub fn error(&self, key: Key) -> Option<String> {
        let stored: serde_json::Value = serde_json::from_slice(&text::read_bytes(&self.failure(key)).ok()?).ok()?;
        Some(stored.get("error")?.as_str()?.to_owned())
    }

    /// `outcome` is an object, with the digests of the files that it depends on.
    pub fn put(&self, key: Key, outcome: Result<(serde_json::Value, Digests)>) -> Result<()> {
        let (path, mut record) = match outcome {
            Ok((mut record, files_read)) => {
                record["files_read"] = json!(files_read);
                (self.result(key), record)
            }
            Err(error) => (self.failure(key), json!({ "error": error.to_string() })),
        };
        record["format"] = json!(Exploration::FORMAT);
        text::write(&path, record.to_string() + "\n").map_err(|error| {
            error.context("cannot store a point").remedy("the finished points are kept; run the sweep again to go on")
        })?;
        if path != self.failure(key) {
            _ = std::fs::remove_file(self.failure(key));
        }
        Ok(())
    }
}
