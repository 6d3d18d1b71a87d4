//! `wavetest completions`.

use crate::exit_code;
use crate::report::console::say;
use anyhow::Result;
use clap::CommandFactory;

const EXAMPLES: &str = "\
Examples:
  source <(wavetest completions bash)
  wavetest completions zsh > ~/.zfunc/_wavetest
  wavetest completions fish > ~/.config/fish/completions/wavetest.fish";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

pub fn main(Arguments { shell }: Arguments) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::CommandLine::command(), "wavetest", &mut script);
    say(String::from_utf8_lossy(&script).trim_end());
    Ok(exit_code::SUCCESS)
}
