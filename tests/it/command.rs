//! Runs the `opsmith` binary in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

/// A path in the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Scratch(tempfile::TempDir);

pub struct Finished {
    pub code: Option<i32>,
    pub output: String,
    pub errors: String,
}

impl Scratch {
    /// A new folder, with a space in its name, that holds `files`.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::Builder::new().prefix("opsmith test").tempdir().unwrap());
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Every file gets one time stamp, which is old enough for the cache to keep what is made from it.
    pub fn write(&self, name: &str, text: &str) {
        opsmith::text::write(&self.path(name), text).unwrap();
        let file = std::fs::File::options().write(true).open(self.path(name)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
    }

    /// The command for a line of `arguments`, split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opsmith"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        Finished::of(&mut self.command(arguments))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn output(&self, arguments: &str) -> String {
        let finished = self.run(arguments);
        assert_eq!(finished.code, Some(0), "opsmith {arguments}\n{}{}", finished.output, finished.errors);
        finished.output
    }

    /// What `--stats` says of a run that must succeed.
    #[track_caller]
    pub fn stats(&self, arguments: &str) -> serde_json::Value {
        self.output(&format!("{arguments} --stats stats.json"));
        serde_json::from_slice(&std::fs::read(self.path("stats.json")).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn cycles(&self, arguments: &str) -> u64 {
        self.stats(arguments)["cycles"].as_u64().unwrap()
    }

    /// Checks that a command fails with a message that holds each of `parts`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        let Finished { code, errors, .. } = self.run(arguments);
        let is_clear = matches!(code, Some(2..=4)) && parts.iter().all(|part| errors.contains(part));
        assert!(is_clear, "opsmith {arguments} gave {code:?}, and not {parts:?}:\n{errors}");
    }
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let finished = command.output().unwrap();
        let [output, errors] =
            [finished.stdout, finished.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: finished.status.code(), output, errors }
    }
}
