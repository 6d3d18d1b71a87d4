//! `wavetest compare`.

use crate::analyse::compare::{self, Side};
use crate::analyse::strict::{self, FileComparison};
use crate::exit_code;
use crate::report::console::{complain, say, warn};
use crate::report::stored_sum::StoredSum;
use crate::results::compare::Comparison;
use crate::results::sum::Check;
use crate::text::counted;
use anyhow::{Result, bail};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  wavetest compare results/yesterday results/today
  wavetest compare build/gdb/testsuite/gdb.sum target/wavetest     DejaGnu's run against wavetest's

Exit codes: 0 no regression; 1 a check newly fails, or passed before and is now skipped or gone;
2 a side is unreadable, empty or incomplete; 4 the new run skipped everything.";

/// Show what changed between two runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A results folder, a results.json, or a gdb.sum from wavetest or DejaGnu
    old: PathBuf,
    /// The same, of the later run
    new: PathBuf,
    /// Each result of OLD must have its counterpart in NEW, and whatever else NEW has must be a PASS
    #[arg(long)]
    strict: bool,
}

pub fn main(arguments: Arguments) -> Result<u8> {
    let (mut old, mut new) = (StoredSum::read(&arguments.old)?.sum, StoredSum::read(&arguments.new)?.sum);
    old.name_board_as_in(&new);
    new.name_board_as_in(&old);
    if arguments.strict {
        for (path, sum) in [(&arguments.old, &old), (&arguments.new, &new)] {
            if let Some(why) = &sum.incomplete {
                bail!("{} is incomplete: {why}", path.display());
            }
        }
        return Ok(conclude_strictly(&strict::compare(&old.checks, &new.checks)));
    }
    let comparison = Comparison::new(&old.checks, &new.checks);
    say(compare::describe(
        &comparison,
        &Side { path: &arguments.old, sum: &old },
        &Side { path: &arguments.new, sum: &new },
    ));
    for (path, sum) in [(&arguments.old, &old), (&arguments.new, &new)] {
        if let Some(caveat) = sum.mode.caveat() {
            warn(format!("{} was {caveat}", path.display()));
        }
        if let Some(why) = &sum.incomplete {
            warn(format!("{} is incomplete: {why}", path.display()));
        }
    }
    if let count @ 1.. = comparison.regressions() {
        say(counted(count, "regression"));
        return Ok(exit_code::FAILURE);
    }
    if old.incomplete.is_some() || new.incomplete.is_some() {
        bail!("an incomplete run cannot show that nothing got worse");
    }
    if new.checks.iter().filter_map(Check::status).all(|status| status.is_skip()) {
        complain(format!("{} checked nothing", arguments.new.display()));
        return Ok(exit_code::NOTHING_CHECKED);
    }
    say("no regression");
    Ok(exit_code::SUCCESS)
}

/// Shows a strict comparison, and gives its exit code.
pub(super) fn conclude_strictly(files: &[FileComparison]) -> u8 {
    say(strict::describe(files));
    if files.iter().any(|file| !file.mismatches.is_empty()) {
        exit_code::FAILURE
    } else if files.iter().any(|file| file.is_checked) {
        exit_code::SUCCESS
    } else {
        complain("everything was skipped, so the agreement shows nothing");
        exit_code::NOTHING_CHECKED
    }
}
