//! The door for `cargo test` and `cargo nextest run`.
//!
//! The scheduler runs the tests and the results give the verdict, as for `wavetest run`.
//! libtest-mimic only lists and shows them.

mod flags;
mod trials;

use crate::exit_code;
use crate::files::shown_path;
use crate::nextest;
use crate::process::cancel;
use crate::report::{console, failure};
use crate::results::{Ending, Event, OptionWords, Outcome, Results, RunVerdict};
use crate::run::{Prepared, bisect, refusal};
use anyhow::{Result, anyhow, bail};
use clap::Parser;
use flags::Flags;
use std::ffi::OsString;
use trials::Trials;

/// libtest's exit code when a test fails.
const TESTS_FAILED: u8 = 101;

/// Gives the exit code. The first of `words` is the program's name.
pub fn main(words: impl Iterator<Item = OsString>) -> Result<u8> {
    let flags = Flags::parse_from(words);
    if bisect::is_asked_for(&[]) { bisect::without_errors(list_or_run(&flags)) } else { list_or_run(&flags) }
}

fn list_or_run(flags: &Flags) -> Result<u8> {
    let is_only_looking = flags.libtest.list && !nextest::is_the_runner();
    let note_refusal = |error: &anyhow::Error| {
        if !is_only_looking {
            refusal::note(&OptionWords::default(), &error.to_string());
        }
    };
    let prepared = prepare(flags).inspect_err(note_refusal)?;
    let trials = Trials::new(&prepared, flags);
    if flags.libtest.list && !flags.libtest.ignored && nextest::is_the_runner() && trials.are_all_ignored() {
        // nextest will start no process, so this is the only chance.
        refusal::note(&OptionWords::default(), "every test is ignored");
    }
    if flags.libtest.list || flags.libtest.bench || trials.selected.is_empty() && is_meant_for_others(&prepared, flags)
    {
        let _ = libtest_mimic::run(&flags.without_filters(), trials.trials);
        return Ok(exit_code::SUCCESS);
    }
    let (out, bisects) = (prepared.out.clone(), prepared.options().bisect);
    let results = run(prepared, trials, flags).inspect_err(note_refusal)?;
    if let Ending::Error(cause) = &results.ending {
        bail!("{cause}");
    }
    Ok(match RunVerdict::of(&results) {
        _ if bisects => bisect::exit_code(&results, &out),
        RunVerdict::Failed => TESTS_FAILED,
        // One of nextest's processes is no whole run, and has no way to say that its test skipped itself.
        RunVerdict::NothingChecked if results.run.shared_id.is_some() => exit_code::SUCCESS,
        RunVerdict::NothingChecked => {
            console::complain(console::NOTHING_CHECKED);
            exit_code::NOTHING_CHECKED
        }
        verdict => verdict.exit_code(),
    })
}

fn prepare(flags: &Flags) -> Result<Prepared> {
    let prepared = Prepared::new(&flags.options()?, flags::door())?;
    let plans = &prepared.plans;
    if let Some(cause) = &plans.unmatched.error {
        bail!("{cause}");
    }
    let selection = &prepared.options().selection;
    if selection.is_everything() && selection.shard.is_none() && plans.labels().next().is_none() {
        bail!("there is no test to run in {}", prepared.suite.root.display());
    }
    Ok(prepared)
}

/// Whether libtest's own flags are why no test is selected. cargo gives the same flags to every test
/// binary, so that is no error.
fn is_meant_for_others(prepared: &Prepared, flags: &Flags) -> bool {
    let filters = flags.filters();
    let matches_nothing = !filters.is_empty() && prepared.plans.unmatched.filters.len() == filters.len();
    matches_nothing || flags.libtest.ignored || !flags.libtest.skip.is_empty()
}

fn run(mut prepared: Prepared, Trials { trials, selected, mut answers }: Trials, flags: &Flags) -> Result<Results> {
    cancel::catch_signals()?;
    let say = |text: String| if flags.is_for_a_program() { console::remark(text) } else { console::say(text) };
    prepared.restrict_to(selected.clone());
    say(console::introduction(&prepared.describe()));
    let out = shown_path(&prepared.out);
    let engine = move || {
        let results = prepared.execute(&mut |event| match event {
            Event::Finished(test) => {
                if test.outcome == Outcome::Flaky {
                    say(format!("FLAKY {}: {}", test.id.label(), failure::headline(test)));
                }
                answers.give(test);
            }
            Event::Notice(text) => say(text.clone()),
            _ => {}
        });
        answers.give_the_rest(&results);
        results
    };
    let results = std::thread::scope(|scope| {
        let engine = scope.spawn(engine);
        let _ = libtest_mimic::run(&flags.without_filters(), trials);
        engine.join().map_err(|_| anyhow!("the runner panicked"))
    })??;
    if results.run.shared_id.is_none() {
        for test in results.tests.iter().filter(|test| test.fails_run() && !selected.contains(&test.id.label())) {
            say(format!("{} failed earlier in this run: {}", test.id.label(), failure::headline(test)));
        }
        console::attention(&results).into_iter().chain(console::against_baseline(&results)).for_each(say);
        say(format!("results: {}\n", out.display()));
    }
    Ok(results)
}
