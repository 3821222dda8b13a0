//! The one error type. Its kind tells a wrong input from an unsupported one from a fault of ours.

use std::fmt;
use std::path::{Path, PathBuf};

/// The result of anything in opsmith that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A file, option or program is wrong or missing.
    Input,
    /// The input is valid, but uses something that opsmith lacks, or is past one of its limits.
    Unsupported,
    /// The simulated program faulted, never ended, or gave the wrong result.
    Program,
    /// A bug in opsmith.
    Internal,
}

/// What went wrong, where, and what to do about it.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    cause: String,
    file: Option<PathBuf>,
    line: Option<usize>,
    remedy: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, cause: cause.to_string(), file: None, line: None, remedy: None }))
    }

    pub fn input(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, cause)
    }

    pub fn unsupported(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    pub fn program(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Program, cause)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, cause).remedy("this is a bug in opsmith; please report it with the input")
    }

    /// A failed read or write of `file`.
    pub fn io(file: impl AsRef<Path>, cause: std::io::Error) -> Self {
        Self::input(cause).in_file(file)
    }

    /// Names the file, unless the error has one already.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.0.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }

    /// Names the line, counted from 1, unless the error has one already.
    pub fn at_line(mut self, line: usize) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Says what the user can do about it.
    pub fn remedy(mut self, remedy: impl fmt::Display) -> Self {
        self.0.remedy = Some(remedy.to_string());
        self
    }

    /// Suggests the one of `known` that `name` is most likely a misspelling of, or else lists them.
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
        match known.iter().min_by_key(|other| distance(other)) {
            Some(nearest) if distance(nearest) <= 1 + name.len() / 4 => {
                self.remedy(format!("did you mean `{nearest}`?"))
            }
            Some(_) => self.remedy(format!("choose from {}", known.join(", "))),
            None => self,
        }
    }

    /// Puts what was being done in front of the cause.
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.0.cause = format!("{doing}: {}", self.0.cause);
        self
    }

    /// Forgets the file and line, which are of text that the user never saw.
    pub fn unplaced(mut self) -> Self {
        (self.0.file, self.0.line) = (None, None);
        self
    }

    /// Makes the file and line part of the cause, so that the error can be put at the place that refers to them.
    pub fn quoted(self) -> Self {
        match (self.0.file.clone(), self.0.line) {
            (Some(file), Some(line)) => self.unplaced().context(format!("{}:{line}", file.display())),
            (Some(file), None) => self.unplaced().context(file.display()),
            (None, _) => self.unplaced(),
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, file, line, remedy, .. } = &*self.0;
        match (file, line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(cause)?;
        remedy.iter().try_for_each(|remedy| write!(f, "\n  help: {remedy}"))
    }
}

impl std::error::Error for Error {}
