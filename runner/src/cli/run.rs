//! `wavetest run`.

use crate::exit_code;
use crate::process::cancel;
use crate::report::console::{self, Console};
use crate::results::RunVerdict;
use crate::run::Prepared;
use crate::run::options::Options;
use anyhow::Result;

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
    options: Options,
}

pub fn main(Arguments { options }: Arguments) -> Result<u8> {
    cancel::catch_signals()?;
    let prepared = Prepared::new(options)?;
    if let Some(signal) = cancel::signal() {
        // Nothing has run, so the earlier results may stay.
        return Ok(exit_code::of_signal(signal));
    }
    prepared.plan.refuse_broken()?;
    let run = prepared.describe(rerun_words(&prepared));
    // An empty shard has results to give to `merge`, and a finished run may lack its reports.
    let options = &prepared.options;
    let has_reports_to_write =
        options.selection.shard.is_some() || options.resume && prepared.builds_on_earlier_results();
    if prepared.plan.tests.is_empty() && !has_reports_to_write {
        console::say(console::introduction(&run));
        console::complain(if options.rerun_failed { "no failed test is left to rerun" } else { "no test is selected" });
        return Ok(exit_code::NOTHING_CHECKED);
    }
    let out = prepared.out.clone();
    let mut console = Console::new(prepared.plan.tests.len());
    let results = prepared.execute(run, &mut |event| console.show(event))?;
    console.finish(&results, &out);
    Ok(RunVerdict::of(&results).exit_code())
}

fn rerun_words(prepared: &Prepared) -> Vec<String> {
    let options = prepared.options.defining(prepared.target_name());
    let options = options.into_iter().flat_map(|(name, value)| [format!("--{name}"), value]);
    let mode = prepared.options.build_only.then_some("--build-only");
    let flags = mode.into_iter().chain(["--exact"]).map(String::from);
    ["wavetest", "run"].map(String::from).into_iter().chain(options).chain(flags).collect()
}
