//! `wavetest verify`.

use super::compare;
use crate::analyse::strict;
use crate::exit_code;
use crate::files::text_of;
use crate::process::cancel;
use crate::report::console::{Console, complain, say};
use crate::report::stored_sum::StoredSum;
use crate::results::sum::Sum;
use crate::results::{RunVerdict, TestKind};
use crate::run::given::GivenOptions;
use crate::run::{Door, Prepared, refusal};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
The results go to scripts/ and scenarios/ in --out, by default target/wavetest-verify.

Examples:
  wavetest verify --dejagnu gdb/testsuite --debugger build/gdb/gdb
  wavetest verify --dejagnu gdb/testsuite gdb.rocm/finish

Exit codes: 0 none differs; 1 some do; 2 bad usage or an unusable target; 4 nothing was checked.";

/// With these the two runs would not be whole, or not show what happened.
const REFUSED: [&str; 11] = [
    "baseline",
    "bisect",
    "bless",
    "build-only",
    "debug",
    "fail-fast",
    "known-failures",
    "max-run-time",
    "replay",
    "rerun-failed",
    "shard",
];

/// Run imported scenarios and their .exp scripts, and compare them strictly
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args = hide_if_refused)]
pub struct Arguments {
    #[command(flatten)]
    given: GivenOptions,
}

fn hide_if_refused(option: clap::Arg) -> clap::Arg {
    let is_refused = option.get_long().is_some_and(|name| REFUSED.contains(&name));
    if is_refused { option.hide(true) } else { option }
}

pub fn main(Arguments { given }: Arguments) -> Result<u8> {
    cancel::catch_signals()?;
    if let Some(option) = REFUSED.iter().find(|option| given.words.has(option)) {
        bail!("`verify` cannot honour --{option}");
    }
    if given.options.places.open_suite()?.testsuite.is_none() {
        bail!("`verify` needs the scripts; give --dejagnu");
    }
    let out = match given.options.out {
        Some(_) => given.options.out()?,
        None => given.options.out()?.with_file_name("wavetest-verify"),
    };
    let mut sums = Vec::new();
    for (kind, folder) in [(TestKind::Scenario, "scenarios"), (TestKind::Script, "scripts")] {
        match run(&given, kind, out.join(folder))? {
            Ok(sum) => sums.push(sum),
            Err(code) => return Ok(code),
        }
    }
    let files = strict::compare(&sums[1].checks, &sums[0].checks);
    say(format!("\nScript -> scenario, with the logs in {}:", shown(&out)));
    Ok(compare::conclude_strictly(&files))
}

fn shown(path: &Path) -> String {
    text_of(&crate::files::shown_path(path))
}

/// Runs the tests of one kind. Gives their results, or the exit code of a run that was not whole.
fn run(given: &GivenOptions, kind: TestKind, out: PathBuf) -> Result<Result<Sum, u8>> {
    let mut given = given.clone();
    given.words.set("out", [text_of(&out)]);
    given.options.out = Some(out.clone());
    let refused = |error: &anyhow::Error| refusal::note(&given.words, &error.to_string());
    let prepared = Prepared::new(&given, Door::Verify(kind)).inspect_err(refused)?;
    prepared.plans.refuse_broken()?;
    if let Some(cause) = prepared.plans.unmatched_name() {
        bail!("among the imported scenarios, {cause}");
    }
    refuse_missing_scripts(&prepared)?;
    if prepared.plans.count() == 0 {
        complain("no imported scenario is selected");
        return Ok(Err(exit_code::NOTHING_CHECKED));
    }
    say(format!("The {}:", if kind == TestKind::Script { "scripts" } else { "scenarios" }));
    let mut console = Console::new(prepared.plans.count());
    let results = prepared.execute(&mut |event| console.show(event)).inspect_err(refused)?;
    match RunVerdict::of(&results) {
        RunVerdict::Passed | RunVerdict::Failed | RunVerdict::NothingChecked => {
            console.clear();
            Ok(Ok(StoredSum::of(results).sum))
        }
        verdict => {
            console.finish(&results, &out);
            Ok(Err(verdict.exit_code()))
        }
    }
}

fn refuse_missing_scripts(prepared: &Prepared) -> Result<()> {
    let Some(testsuite) = &prepared.suite.testsuite else { return Ok(()) };
    let mut names = prepared.plans.each.iter().flat_map(|plan| plan.dealt()).map(|(_, name)| name);
    match names.find(|name| !testsuite.path_of(name).is_file()) {
        Some(name) => bail!("{} is gone; leave its scenario out with --skip", shown(&testsuite.path_of(name))),
        None => Ok(()),
    }
}
