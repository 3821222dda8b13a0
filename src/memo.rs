//! Remembers the results of a pure function across threads, within a bound on memory.

use std::fmt::Debug;
use std::io::{BufWriter, Write};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::error::Result;

/// A digest of every field of `value`, so that a field added later cannot be forgotten.
pub fn digest(value: &dyn Debug) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    write!(BufWriter::new(&mut hasher), "{value:?}").expect("a hasher takes any bytes");
    hasher.finalize()
}

pub struct Memo<T> {
    known: Mutex<FxHashMap<blake3::Hash, Arc<T>>>,
    weight: fn(&T) -> usize,
    capacity: usize,
}

impl<T> Memo<T> {
    /// It forgets everything once the weights of what it holds pass `capacity`.
    pub fn new(capacity: usize, weight: fn(&T) -> usize) -> Self {
        Self { known: Mutex::default(), weight, capacity }
    }

    /// `key` must hold all that `make` depends on. No thread waits for another, so two may both make a value.
    pub fn get(&self, key: &dyn Debug, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let (key, known) = (digest(key), || self.known.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(value) = known().get(&key) {
            return Ok(Arc::clone(value));
        }
        let value = Arc::new(make()?);
        let mut known = known();
        if known.values().map(|value| (self.weight)(value)).sum::<usize>() > self.capacity {
            known.clear();
        }
        known.insert(key, Arc::clone(&value));
        Ok(value)
    }
}
