//! `wavetest import`.

use crate::exit_code;
use crate::import::{self, Platform, Standing, Todo};
use crate::plan::suite::Suite;
use crate::report::console::{complain, say};
use crate::text::counted;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
gdb.rocm/finish.exp becomes scenarios/gdb.rocm/finish.toml, and its sources are copied under
programs/. What cannot be converted becomes a `todo` step. A scenario or source that was edited
since its import is kept. Exits with 0 if every script is whole and was written, and with 1 if not.

Examples:
  wavetest import gdb/testsuite/gdb.rocm/*.exp --suite gpu-tests
  wavetest import --check gdb/testsuite/gdb.rocm/*.exp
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
    /// Also replace files that were edited or written by hand
    #[arg(long)]
    force: bool,
    /// Write nothing, and list the scenarios whose scripts have changed; exits with 1 if there are some
    #[arg(long, conflicts_with = "force")]
    check: bool,
    #[command(flatten)]
    platform: Platform,
}

pub fn main(Arguments { scripts, suite, force, check, platform }: Arguments) -> Result<u8> {
    let Some(suite) = suite.map_or_else(|| Suite::root_above(Path::new(".")), |suite| Ok(Some(suite)))? else {
        bail!("there is no scenarios/ folder here or above\n  help: name the suite to fill, or a new one, with --suite")
    };
    if check { list_changed(&scripts, &suite) } else { convert(&scripts, &platform, &suite, force) }
}

fn convert(scripts: &[PathBuf], platform: &Platform, suite: &Path, force: bool) -> Result<u8> {
    let imported = import::import(scripts, platform, suite, force)?;
    for script in &imported {
        if let Some(cause) = &script.kept {
            say(format!("{:8}{}: {cause}", "kept", script.name));
            continue;
        }
        say(format!("{:8}{}", if script.todos.is_empty() { "whole" } else { "partial" }, script.name));
        for Todo { place, reason } in &script.todos {
            say(format!("  todo  {place}: {reason}"));
        }
    }
    let whole = imported.iter().filter(|script| script.todos.is_empty() && script.kept.is_none()).count();
    say(format!("{whole} of {} imported whole into {}", imported.len(), suite.display()));
    if let kept @ 1.. = imported.iter().filter(|script| script.kept.is_some()).count() {
        say(format!("{} not imported, so that no edit is lost; --force replaces the files", counted(kept, "script")));
    }
    Ok(if whole == imported.len() { exit_code::SUCCESS } else { exit_code::FAILURE })
}

fn list_changed(scripts: &[PathBuf], suite: &Path) -> Result<u8> {
    let (mut changed, mut unchanged, mut not_imported) = (0, 0, 0);
    for script in scripts {
        match import::standing(script, suite)? {
            (_, Standing::NotImported) => not_imported += 1,
            (_, Standing::Unchanged) => unchanged += 1,
            (name, Standing::Changed(cause)) => {
                changed += 1;
                say(format!("changed scenarios/{}.toml: {cause}", name.trim_end_matches(".exp")));
            }
        }
    }
    say(format!("{changed} changed, {unchanged} unchanged, {not_imported} not imported"));
    if changed + unchanged == 0 {
        complain(format!("none of these scripts was imported into {}", suite.display()));
        return Ok(exit_code::NOTHING_CHECKED);
    }
    Ok(if changed == 0 { exit_code::SUCCESS } else { exit_code::FAILURE })
}
