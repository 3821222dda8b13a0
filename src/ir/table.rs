//! Constant tables, which are equal when their contents are, whichever program or machine file they came from.

use std::hash::{Hash, Hasher};
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::FxHashSet;

use super::Width;

/// The entries of a constant table. Each distinct table is stored once, for the life of the process.
#[derive(Clone, Copy)]
pub struct Table(&'static Contents);

#[derive(PartialEq, Eq, Hash)]
struct Contents {
    digest: u64,
    /// The bits that are set in some entry.
    set_bits: u32,
    entries: Box<[u32]>,
}

static TABLES: LazyLock<Mutex<FxHashSet<&'static Contents>>> = LazyLock::new(Mutex::default);

impl Table {
    /// The most entries that a table may have.
    pub const MAX_ENTRIES: usize = 4096;

    pub fn new(entries: &[u32]) -> Self {
        let mix =
            |digest: u64, &entry: &u32| (digest.rotate_left(23) ^ u64::from(entry)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let contents = Contents {
            digest: entries.iter().fold(entries.len() as u64, mix),
            set_bits: entries.iter().fold(0, |bits, entry| bits | entry),
            entries: entries.into(),
        };
        let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
        let stored = tables.get(&contents).copied().unwrap_or_else(|| Box::leak(Box::new(contents)));
        tables.insert(stored);
        Self(stored)
    }

    pub fn entries(self) -> &'static [u32] {
        &self.0.entries
    }

    /// A hash of the contents that is the same on every host.
    pub fn digest(self) -> u64 {
        self.0.digest
    }

    /// The bits that are set in some entry.
    pub fn set_bits(self) -> u32 {
        self.0.set_bits
    }

    /// How it is stored in memory: its narrowest entries, and whether they are signed.
    pub fn format(self) -> (Width, bool) {
        let holds =
            |&(width, signed): &(Width, bool)| self.entries().iter().all(|&entry| width.extend(entry, signed) == entry);
        let mut narrow = [Width::Byte, Width::Half].into_iter().flat_map(|width| [(width, false), (width, true)]);
        narrow.find(holds).unwrap_or((Width::Word, false))
    }

    /// The bits of an index that the table decodes.
    pub fn index_mask(self) -> u32 {
        self.entries().len().next_power_of_two() as u32 - 1
    }

    /// The entry at `index`, as logic would give it: undecoded bits are ignored, and a missing entry is zero.
    pub fn get(self, index: u32) -> u32 {
        self.entries().get((index & self.index_mask()) as usize).copied().unwrap_or(0)
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

impl Ord for Table {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.digest().cmp(&other.digest()).then_with(|| self.entries().cmp(other.entries()))
    }
}

impl PartialOrd for Table {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "table_{:016x}", self.digest())
    }
}
