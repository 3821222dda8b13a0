//! The program's open files. It can reach none outside the folder that it is given.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Setup, Streams};
use crate::error::{Error, Result};

const MAX_OPEN_FILES: usize = 64;
const MAX_REFUSALS: usize = 8;
const MAX_PATHS_READ: usize = 65_536;

/// Runs of one program share its folder, so from its first write to a file until it ends, a run has the turn.
static TURN_TO_WRITE: Mutex<()> = Mutex::new(());

/// A Linux error number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Errno(pub u32);

impl Errno {
    pub const NO_ENTRY: Self = Self(2);
    pub const IO: Self = Self(5);
    pub const BAD_DESCRIPTOR: Self = Self(9);
    pub const DENIED: Self = Self(13);
    pub const BAD_ADDRESS: Self = Self(14);
    pub const EXISTS: Self = Self(17);
    pub const IS_FOLDER: Self = Self(21);
    pub const INVALID: Self = Self(22);
    pub const TOO_MANY_FILES: Self = Self(24);
    pub const NO_SPACE: Self = Self(28);
    pub const NOT_SEEKABLE: Self = Self(29);
    pub const BROKEN_PIPE: Self = Self(32);
    pub const NO_SUCH_CALL: Self = Self(38);
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::NO_ENTRY,
            io::ErrorKind::PermissionDenied => Self::DENIED,
            io::ErrorKind::AlreadyExists => Self::EXISTS,
            io::ErrorKind::IsADirectory => Self::IS_FOLDER,
            io::ErrorKind::InvalidInput => Self::INVALID,
            io::ErrorKind::StorageFull => Self::NO_SPACE,
            io::ErrorKind::BrokenPipe => Self::BROKEN_PIPE,
            _ => Self::IO,
        }
    }
}

enum Open {
    Input,
    /// Standard output or standard error, by its index in `Files::captured`.
    Output(usize),
    File(File),
}

pub(super) struct Files<'a> {
    folder: Option<PathBuf>,
    open: Vec<Option<Open>>,
    input: Option<Cursor<&'a [u8]>>,
    pub captured: Option<[Vec<u8>; 2]>,
    /// The bytes written to files.
    pub written: u64,
    /// The first few paths outside the folder that the program asked for.
    pub refused: Vec<PathBuf>,
    /// The paths within it that the program tried to read, as it named them.
    pub paths_read: BTreeSet<PathBuf>,
    turn: Option<MutexGuard<'static, ()>>,
}

impl<'a> Files<'a> {
    pub fn new(setup: &'a Setup) -> Result<Self> {
        let real =
            |folder: &PathBuf| Path::new(".").join(folder).canonicalize().map_err(|cause| Error::io(folder, cause));
        let input = match &setup.streams {
            Streams::Inherited => None,
            Streams::Captured { input } | Streams::Fed { input } => Some(Cursor::new(&input[..])),
        };
        Ok(Self {
            folder: setup.folder.as_ref().map(real).transpose()?,
            open: vec![Some(Open::Input), Some(Open::Output(0)), Some(Open::Output(1))],
            input,
            captured: matches!(setup.streams, Streams::Captured { .. }).then(Default::default),
            written: 0,
            refused: Vec::new(),
            paths_read: BTreeSet::new(),
            turn: None,
        })
    }

    fn wait_for_turn(&mut self) {
        self.turn.get_or_insert_with(|| TURN_TO_WRITE.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// Where `name` really lies. Its last part is followed too if it is a link and `follow` is set.
    fn confined(&mut self, name: &[u8], follow: bool) -> Result<PathBuf, Errno> {
        let name = Path::new(OsStr::from_bytes(name));
        let resolve = |folder: &PathBuf| {
            let path = folder.join(name);
            // The longest part that exists decides, so that a program cannot learn what exists outside.
            let present = |part: &&Path| part.symlink_metadata().is_ok();
            let existing = path.ancestors().skip(usize::from(!follow && path.file_name().is_some())).find(present)?;
            let (real, rest) = (existing.canonicalize().ok()?, path.strip_prefix(existing).ok()?);
            real.starts_with(folder).then(|| match rest.components().count() {
                0 => Ok(real),
                1 => Ok(real.join(rest)),
                _ => Err(Errno::NO_ENTRY),
            })
        };
        self.folder.as_ref().and_then(resolve).unwrap_or_else(|| {
            if self.refused.len() < MAX_REFUSALS && !self.refused.iter().any(|known| known == name) {
                self.refused.push(name.to_owned());
            }
            Err(Errno::DENIED)
        })
    }

    pub fn open(&mut self, name: &[u8], flags: u32) -> Result<u32, Errno> {
        let [create, exclusive, truncate, append] = [0o100, 0o200, 0o1000, 0o2000].map(|flag| flags & flag != 0);
        let (reads, writes) = (flags & 3 != 1, flags & 3 != 0);
        if writes || create {
            self.wait_for_turn();
        }
        let path = self.confined(name, true);
        if reads && !truncate && path != Err(Errno::DENIED) && self.paths_read.len() < MAX_PATHS_READ {
            self.paths_read.insert(OsStr::from_bytes(name).into());
        }
        let path = path?;
        // A pipe or a device could block for ever.
        match path.metadata() {
            Ok(found) if found.is_dir() => return Err(Errno::IS_FOLDER),
            Ok(found) if !found.is_file() => return Err(Errno::DENIED),
            _ => {}
        }
        let descriptor = self.open.iter().position(Option::is_none).unwrap_or(self.open.len());
        if descriptor == MAX_OPEN_FILES {
            return Err(Errno::TOO_MANY_FILES);
        }
        let mut options = OpenOptions::new();
        options.read(reads).write(writes || create).append(append).truncate(truncate && writes && !append);
        let file = options.create(create).create_new(create && exclusive).open(path)?;
        self.open.resize_with(self.open.len().max(descriptor + 1), || None);
        self.open[descriptor] = Some(Open::File(file));
        Ok(descriptor as u32)
    }

    pub fn remove(&mut self, name: &[u8]) -> Result<u32, Errno> {
        self.wait_for_turn();
        std::fs::remove_file(self.confined(name, false)?)?;
        Ok(0)
    }

    pub fn close(&mut self, descriptor: u32) -> Result<u32, Errno> {
        self.open.get_mut(descriptor as usize).and_then(Option::take).map(|_| 0).ok_or(Errno::BAD_DESCRIPTOR)
    }

    pub fn read(&mut self, descriptor: u32, buffer: &mut [u8]) -> Result<u32, Errno> {
        let count = match (self.open.get_mut(descriptor as usize), &mut self.input) {
            (Some(Some(Open::File(file))), _) => file.read(buffer)?,
            (Some(Some(Open::Input)), Some(input)) => input.read(buffer)?,
            (Some(Some(Open::Input)), None) if io::IsTerminal::is_terminal(&io::stdin()) => io::stdin().read(buffer)?,
            // A pipe delivers in pieces that depend on timing, which must not change the cycles.
            (Some(Some(Open::Input)), None) => {
                io::copy(&mut io::stdin().take(buffer.len() as u64), &mut &mut *buffer)? as usize
            }
            _ => return Err(Errno::BAD_DESCRIPTOR),
        };
        Ok(count as u32)
    }

    pub fn write(&mut self, descriptor: u32, bytes: &[u8]) -> Result<u32, Errno> {
        match (self.open.get_mut(descriptor as usize), &mut self.captured) {
            (Some(Some(Open::File(file))), _) => {
                self.written += bytes.len() as u64;
                file.write_all(bytes)?;
            }
            (Some(Some(Open::Output(stream))), Some(captured)) => captured[*stream].extend_from_slice(bytes),
            (Some(Some(Open::Output(0))), None) => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())?,
            (Some(Some(Open::Output(_))), None) => io::stderr().write_all(bytes)?,
            _ => return Err(Errno::BAD_DESCRIPTOR),
        }
        Ok(bytes.len() as u32)
    }

    pub fn seek(&mut self, descriptor: u32, to: SeekFrom) -> Result<u64, Errno> {
        match self.open.get_mut(descriptor as usize) {
            Some(Some(Open::File(file))) => Ok(file.seek(to)?),
            Some(Some(_)) => Err(Errno::NOT_SEEKABLE),
            _ => Err(Errno::BAD_DESCRIPTOR),
        }
    }
}
