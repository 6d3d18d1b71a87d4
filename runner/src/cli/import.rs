//! `wavetest import`.

use crate::exit_code;
use crate::import::{self, Platform, Todo};
use crate::plan::suite::Suite;
use crate::report::console::say;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
gdb.rocm/finish.exp becomes scenarios/gdb.rocm/finish.toml, and its sources are copied under
programs/. What cannot be converted becomes a `todo` step. Exits with 0 if every script is whole,
and with 1 if not.

Examples:
  wavetest import gdb/testsuite/gdb.rocm/*.exp --suite gpu-tests
  wavetest import gdb.base/until.exp --force --compiler-id clang-18-1-3";

/// Convert DejaGnu tests into the suite
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The scripts, where they lie in their test suite, so that its lib/ and sources are found
    #[arg(required = true, value_name = "FILE.exp")]
    scripts: Vec<PathBuf>,
    /// The suite, made if need be [default: the nearest folder upward that has scenarios/]
    #[arg(long, value_name = "DIR", env = "WAVETEST_SUITE")]
    suite: Option<PathBuf>,
    /// Replace files in the suite that differ from what the import writes
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    platform: Platform,
}

pub fn main(Arguments { scripts, suite, force, platform }: Arguments) -> Result<u8> {
    let Some(suite) = suite.map_or_else(|| Suite::root_above(Path::new(".")), |suite| Ok(Some(suite)))? else {
        bail!("there is no scenarios/ folder here or above\n  help: name the suite to fill, or a new one, with --suite")
    };
    let imported = import::import(&scripts, &platform, &suite, force)?;
    for script in &imported {
        say(format!("{:8}{}", if script.todos.is_empty() { "whole" } else { "partial" }, script.name));
        for Todo { place, reason } in &script.todos {
            say(format!("  todo  {place}: {reason}"));
        }
    }
    let whole = imported.iter().filter(|script| script.todos.is_empty()).count();
    say(format!("{whole} of {} imported whole into {}", imported.len(), suite.display()));
    Ok(if whole == imported.len() { exit_code::SUCCESS } else { exit_code::FAILURE })
}
