//! `opsmith completions`: a script that completes opsmith's commands and options in a shell.

use std::process::ExitCode;

use clap::CommandFactory;

use crate::error::Result;

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith completions bash > ~/.local/share/bash-completion/completions/opsmith
  opsmith completions zsh > ~/.zfunc/_opsmith
  opsmith completions fish > ~/.config/fish/completions/opsmith.fish")]
pub struct Arguments {
    #[arg(value_enum, ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn run(Arguments { shell }: Arguments) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Arguments::command(), "opsmith", &mut script);
    super::print(String::from_utf8_lossy(&script))
}
