//! `wavetest run`.

use crate::exit_code;
use crate::process::cancel;
use crate::report::console::{self, Console};
use crate::results::RunVerdict;
use crate::run::given::GivenOptions;
use crate::run::{Door, Prepared, refusal};
use anyhow::{Result, bail};

const EXAMPLES: &str = "\
Examples:
  wavetest run                                  Every test, on the best target here
  wavetest run finish --target rocm             The tests with `finish` in their names
  wavetest run --retries 3 --out results/today  A nightly run
  wavetest run --target rocm --arch gfx90a --build-only

Exit codes: 0 all passed; 1 a test failed; 2 bad usage, an invalid suite or an unusable target;
4 nothing ran, or all was skipped; 130 or 143 stopped by a signal.";

/// Build, run and report
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    given: GivenOptions,
}

pub fn main(Arguments { given }: Arguments) -> Result<u8> {
    cancel::catch_signals()?;
    let refused = |error: &anyhow::Error| refusal::note(&given.words, &error.to_string());
    let prepared = prepare(&given).inspect_err(refused)?;
    // An empty shard has results to give to `merge`.
    let may_be_empty = prepared.options().selection.shard.is_some() && prepared.plan.unmatched_name().is_none();
    if prepared.plan.tests.is_empty() && !may_be_empty {
        console::say(console::introduction(&prepared.describe()));
        let cause = prepared.plan.unmatched_name().map(|cause| format!(": {cause}")).unwrap_or_default();
        console::complain(format!("no test is selected{cause}"));
        drop(prepared);
        refusal::note(&given.words, "no test is selected");
        return Ok(exit_code::NOTHING_CHECKED);
    }
    let out = prepared.out.clone();
    let mut console = Console::new(prepared.plan.tests.len());
    let results = prepared.execute(&mut |event| console.show(event)).inspect_err(refused)?;
    console.finish(&results, &out);
    Ok(RunVerdict::of(&results).exit_code())
}

fn prepare(given: &GivenOptions) -> Result<Prepared> {
    let prepared = Prepared::new(given, Door::CommandLine)?;
    if cancel::signal().is_some() {
        bail!("interrupted before any test ran");
    }
    prepared.plan.refuse_broken()?;
    if let Some(cause) = prepared.plan.unmatched_name().filter(|_| !prepared.plan.tests.is_empty()) {
        bail!(cause);
    }
    Ok(prepared)
}
