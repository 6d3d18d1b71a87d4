//! `wavetest check`.

use crate::debugger::transcript;
use crate::exit_code;
use crate::plan::lint::Linter;
use crate::plan::suite::Suite;
use crate::plan::unused;
use crate::report::console::{complain, remark, say};
use crate::results;
use crate::text::counted;
use anyhow::Result;
use std::collections::HashSet;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  wavetest check
  wavetest check --deny-warnings     For CI

Exit codes: 0 no errors; 2 errors; 4 the suite has no scenario.";

/// Load every scenario for every target, with no compiler or debugger, and list all errors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The suite [default: the nearest folder upward that has scenarios/]
    #[arg(long, value_name = "DIR", env = "WAVETEST_SUITE")]
    suite: Option<PathBuf>,
    /// Count warnings as errors
    #[arg(long)]
    deny_warnings: bool,
}

pub fn main(Arguments { suite, deny_warnings }: Arguments) -> Result<u8> {
    let suite = Suite::open(suite.as_deref())?;
    let targets = &suite.config.targets;
    let linter = Linter::new(&suite, targets.values().map(AsRef::as_ref), false);
    let loaded = crate::plan::load::load(&suite, suite.ids()?, &linter);
    if loaded.is_empty() {
        complain(format!("there is no scenario in {}", suite.root.join("scenarios").display()));
        return Ok(exit_code::NOTHING_CHECKED);
    }
    let unused = unused::files(&suite, &loaded, &[transcript::FILE, results::layout::RESULTS]);
    let warnings = loaded.iter().flat_map(|file| &file.findings.warnings).chain(&unused);
    let of_probes = linter.lint_probes().errors;
    let errors = of_probes.iter().chain(loaded.iter().flat_map(|file| &file.findings.errors));
    // What is wrong in a shared proc is found once for each caller.
    let mut seen = HashSet::new();
    let found: Vec<_> = warnings.chain(errors).filter(|found| seen.insert(found.render())).collect();
    found.iter().for_each(|found| remark(found.render() + "\n"));

    let errors = found.iter().filter(|found| found.is_error).count();
    let names: Vec<_> = targets.keys().map(String::as_str).collect();
    say(format!(
        "{} for {}: {}, {}",
        counted(loaded.len(), "scenario"),
        names.join(", "),
        counted(errors, "error"),
        counted(found.len() - errors, "warning")
    ));
    Ok(if errors > 0 || deny_warnings && !found.is_empty() { exit_code::ERROR } else { exit_code::SUCCESS })
}
