//! Reading users' files, and writing ours so that a failure leaves the earlier file intact.

use std::io::{Read, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// The largest file that opsmith reads.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Reads a whole file of at most [`MAX_FILE_BYTES`].
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io(path, cause))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::unsupported(format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20)).in_file(path));
    }
    Ok(bytes)
}

/// Reads a UTF-8 file, without its byte-order mark and with `\n` for line ends.
pub fn read(path: &Path) -> Result<String> {
    decode(read_bytes(path)?, path)
}

/// What [`read`] gives for a file at `path` that holds `bytes`.
pub fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    let text = String::from_utf8(bytes).map_err(|cause| {
        let line = line_at(cause.as_bytes(), cause.utf8_error().valid_up_to());
        Error::input("the file is not UTF-8 text").in_file(path).at_line(line).remedy("save it as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The line, counted from 1, that holds byte `offset`.
pub fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + text.as_ref().iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// What the reader of TOML says of `text`, at its line.
pub fn toml_error(text: &str, cause: &toml::de::Error) -> Error {
    Error::input(cause.message()).at_line(line_at(text, cause.span().unwrap_or_default().start))
}

/// `word` as a shell must be given it.
pub fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "-_=,./+:".contains(letter));
    let is_plain = is_plain && !word.is_empty() && !word.starts_with('=');
    if is_plain { word.to_owned() } else { shlex::try_quote(word).unwrap_or_default().into_owned() }
}

/// As much of `name` as is safe in the name of a file. Two names may give the same.
pub fn file_word(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").chars().take(64).collect()
}

/// Refuses, before any work, a `folder` that cannot be written, or that holds one of the `foreign` files, which
/// `command` would replace and has not written.
pub fn check_folder<'n>(folder: &Path, command: &str, foreign: impl IntoIterator<Item = &'n str>) -> Result<()> {
    let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."));
    let error = match foreign.into_iter().map(|name| folder.join(name)).find(|file| file.exists()) {
        Some(file) => {
            Some(Error::input(format!("`{command}` did not write this file, and would replace it")).in_file(file))
        }
        None => {
            tempfile::tempfile_in(existing).err().map(|cause| Error::io(folder, cause).context("cannot write there"))
        }
    };
    error.map_or(Ok(()), |error| Err(error.remedy("choose another folder with `-o`")))
}

/// Replaces the file at `path` in one step, and makes its folder if need be.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, contents.as_ref(), 0o666).map_err(|cause| Error::io(path, cause))
}

/// Like [`write`], for a file that may be run.
pub fn write_executable(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, contents.as_ref(), 0o777).map_err(|cause| Error::io(path, cause))
}

fn replace(path: &Path, contents: &[u8], mode: u32) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    // Renaming over a link, a device or a pipe would replace it rather than write through it.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return std::fs::write(path, contents);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(mode)).tempfile_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
