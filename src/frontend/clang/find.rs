//! Finds a clang that is new enough.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::invocation::{OLDEST_VERSION, names};
use crate::error::{Error, Result};
use crate::frontend::cache;

const HOW_TO_INSTALL: &str = "install clang 14 or newer (`sudo apt install clang`, `sudo dnf install clang` or \
                              `brew install llvm`), or set OPSMITH_CLANG to its path";

pub struct Installation {
    pub program: PathBuf,
    /// Changes whenever what it compiles may.
    pub identity: String,
    /// The first line of `clang --version`.
    pub version: String,
}

pub fn installation() -> Result<&'static Installation> {
    static FOUND: OnceLock<Result<Installation>> = OnceLock::new();
    FOUND.get_or_init(search).as_ref().map_err(Error::clone)
}

fn search() -> Result<Installation> {
    if let Some(named) = std::env::var_os("OPSMITH_CLANG").filter(|named| !named.is_empty()) {
        let missing = |_| Error::input(format!("OPSMITH_CLANG is `{}`, which is no program", named.display()));
        return which::which(&named).map_err(missing).and_then(examine).map_err(|error| error.remedy(HOW_TO_INSTALL));
    }
    let mut error = Error::input("there is no clang on the PATH");
    for program in names().filter_map(|name| which::which(name).ok()) {
        match examine(program) {
            Ok(installation) => return Ok(installation),
            Err(unfit) => error = unfit,
        }
    }
    Err(error.remedy(HOW_TO_INSTALL))
}

fn examine(program: PathBuf) -> Result<Installation> {
    let program = std::path::absolute(&program).map_err(|cause| Error::io(&program, cause))?;
    let stamp = stamp(&program);
    let key = stamp.as_ref().map(|stamp| cache::key([stamp]));
    let banner = match key.and_then(cache::get) {
        Some(banner) => banner,
        None => {
            let banner = Command::new(&program).arg("--version").output().map_err(|it| Error::io(&program, it))?.stdout;
            key.and_then(|key| cache::put(key, &cache::Inputs::default(), &banner, || !banner.is_empty()));
            banner
        }
    };
    let banner = String::from_utf8_lossy(&banner);
    match banner.split_once("clang version ").and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok()) {
        Some(OLDEST_VERSION..) => Ok(Installation {
            program,
            identity: format!("{stamp:?} {banner}"),
            version: banner.lines().next().unwrap_or_default().to_owned(),
        }),
        Some(version) => Err(Error::unsupported(format!("clang {version} is too old")).in_file(program)),
        None => Err(Error::input("this program is not clang").in_file(program)),
    }
}

/// Tells one build of clang from another without starting it, which takes as long as a small compilation. A wrapper
/// has no stamp, since it may run another clang each time.
fn stamp(program: &Path) -> Option<String> {
    let file = program.canonicalize().ok()?;
    let mut magic = [0; 2];
    std::io::Read::read_exact(&mut std::fs::File::open(&file).ok()?, &mut magic).ok()?;
    let found = file.metadata().ok()?;
    let is_clang = &magic != b"#!" && file.file_name()?.to_string_lossy().starts_with("clang");
    is_clang.then(|| format!("{} {} {} {}", file.display(), found.len(), found.mtime(), found.ctime()))
}
