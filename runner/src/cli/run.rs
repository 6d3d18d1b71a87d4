//! `wavetest run`.

use crate::exit_code;
use crate::process::cancel;
use crate::report::console::{self, Console};
use crate::results::RunVerdict;
use crate::run::given::GivenOptions;
use crate::run::{Door, Prepared, bisect, refusal};
use crate::terminal::hand_over;
use anyhow::{Result, bail};

const EXAMPLES: &str = "\
Examples:
  wavetest run                                  Every test, on the best target here
  wavetest run finish --target rocm             The tests with `finish` in their names
  wavetest run --exact finish --debug           Look around in the debugger where it fails
  wavetest run --retries 3 --out results/today  A nightly run
  wavetest run --dejagnu gdb/testsuite --debugger build/gdb/gdb 'gdb.rocm/*'
  git bisect run sh -c 'make || exit 125; wavetest run --bisect --debugger gdb/gdb finish'
  wavetest run --target rocm --arch gfx90a --build-only

Exit codes: 0 all passed; 1 a test failed; 2 bad usage, an invalid suite, an unusable target,
--max-run-time or trouble with the machine; 4 nothing ran, or all was skipped; 130 or 143 stopped by
a signal.";

/// Build, run and report
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    given: GivenOptions,
}

pub fn main(Arguments { given }: Arguments) -> Result<u8> {
    if given.options.bisect { bisect::without_errors(run(&given)) } else { run(&given) }
}

fn run(given: &GivenOptions) -> Result<u8> {
    cancel::catch_signals()?;
    let refused = |error: &anyhow::Error| refusal::note(&given.words, &error.to_string());
    let prepared = prepare(given).inspect_err(refused)?;
    // An empty shard has results to give to `merge`.
    let may_be_empty = prepared.options().selection.shard.is_some() && prepared.plans.unmatched_name().is_none();
    if prepared.plans.count() == 0 && !may_be_empty {
        console::say(console::introduction(&prepared.describe()));
        let cause = prepared.plans.unmatched_name().map(|cause| format!(": {cause}")).unwrap_or_default();
        console::complain(format!("no test is selected{cause}"));
        drop(prepared);
        refusal::note(&given.words, "no test is selected");
        return Ok(exit_code::NOTHING_CHECKED);
    }
    let out = prepared.out.clone();
    let shares_screen = prepared.options().verbose || prepared.options().debug;
    let mut console = if shares_screen { Console::without_bar() } else { Console::new(prepared.plans.count()) };
    let results = prepared.execute(&mut |event| console.show(event)).inspect_err(refused)?;
    console.finish(&results, &out);
    Ok(if given.options.bisect { bisect::exit_code(&results, &out) } else { RunVerdict::of(&results).exit_code() })
}

fn prepare(given: &GivenOptions) -> Result<Prepared> {
    let mut prepared = Prepared::new(given, Door::CommandLine)?;
    if cancel::signal().is_some() {
        bail!("interrupted before any test ran");
    }
    prepared.plans.refuse_broken()?;
    if let Some(cause) = prepared.plans.unmatched_name().filter(|_| prepared.plans.count() > 0) {
        bail!(cause);
    }
    if prepared.options().debug {
        prepared.require_one_scenario()?;
        hand_over::require_terminal()?;
        prepared.hand_over = Some(hand_over::hand_over);
    }
    Ok(prepared)
}
