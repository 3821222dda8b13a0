//! Finds and reads the results that a path names.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::explore::Exploration;
use crate::explore::sweep::Tables;

pub enum Stored {
    Exploration(Box<Exploration>),
    Sweep(Tables),
}

impl Stored {
    pub const RESULT: &'static str = "result.json";

    /// The file of results in the folder `path`, or else `path` itself.
    pub fn file(path: &Path) -> Result<PathBuf> {
        if !path.is_dir() {
            return Ok(path.to_owned());
        }
        [Self::RESULT, Tables::FILE].iter().map(|name| path.join(name)).find(|file| file.exists()).ok_or_else(|| {
            let error = Error::input(format!("the folder has no {} and no {}", Self::RESULT, Tables::FILE));
            error.in_file(path).remedy("name a folder of `explore` or `sweep`; if a sweep was cut short, run it again")
        })
    }

    pub fn read(file: &Path) -> Result<Self> {
        match file.ends_with(Tables::FILE) {
            true => Tables::read(file).map(Self::Sweep),
            false => Exploration::read(file).map(|result| Self::Exploration(Box::new(result))),
        }
    }
}
