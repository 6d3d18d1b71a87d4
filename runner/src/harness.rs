//! The door for `cargo test` and `cargo nextest run`.
//!
//! The scheduler runs the tests, as it does for `wavetest run`. Each of libtest-mimic's trials only
//! waits for its test's result.

use crate::diagnostics::render_all;
use crate::exit_code;
use crate::files::shown_path;
use crate::process::cancel;
use crate::report::{console, failure};
use crate::results::{Ending, Event, Outcome, Results, Run};
use crate::run::Prepared;
use crate::run::options::Options;
use crate::target::probe::nextest_run;
use anyhow::{Result, anyhow, bail};
use clap::Parser;
use libtest_mimic::{Arguments, ColorSetting, Completion, Failed, Trial};
use std::collections::HashMap;
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};

type Verdict = Result<Completion, Failed>;

/// The first of `words` is the program's name.
pub fn main(words: impl Iterator<Item = OsString>) -> Result<ExitCode> {
    let arguments = Arguments::from_iter(words);
    let mut prepared = Prepared::new(options(&arguments)?)?;
    if prepared.options.selection.is_everything() && prepared.plan.tests.is_empty() && prepared.plan.broken.is_empty() {
        bail!("there is no test to run in {}", prepared.suite.root.display());
    }
    let in_color = match arguments.color {
        None | Some(ColorSetting::Auto) => {
            anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
        }
        Some(setting) => setting == ColorSetting::Always,
    };
    let (trials, mut waiting) = trials(&mut prepared, &arguments, in_color);
    if arguments.list || arguments.bench || waiting.is_empty() && prepared.plan.broken.is_empty() {
        return Ok(libtest_mimic::run(&arguments, trials).exit_code());
    }
    cancel::catch_signals()?;
    let run = Run { shared_id: nextest_run(), ..prepared.describe(rerun_words(&prepared)) };
    console::say(console::introduction(&run));
    let out = shown_path(&prepared.out);
    let (conclusion, results) = std::thread::scope(|scope| {
        let engine = scope.spawn(|| {
            let results = prepared.execute(run.clone(), &mut |event| match event {
                Event::Finished(test) => {
                    let verdict = match test.outcome {
                        Outcome::Passed => Ok(Completion::Completed),
                        Outcome::Flaky => {
                            console::say(format!("FLAKY {}: {}", test.id.name, failure::headline(test)));
                            Ok(Completion::Completed)
                        }
                        Outcome::Skipped | Outcome::KnownFailure => {
                            Ok(Completion::ignored_with(failure::headline(test)))
                        }
                        _ => Err(styled(failure::describe(test, &run, &out), in_color).into()),
                    };
                    let _ = waiting.remove(&test.id.name).map(|trial| trial.send(verdict));
                }
                Event::Notice(text) => console::say(text),
                _ => {}
            });
            dismiss(waiting, &results);
            results
        });
        (libtest_mimic::run(&arguments, trials), engine.join())
    });
    let results = results.map_err(|_| anyhow!("the runner panicked"))??;
    if results.run.shared_id.is_none() {
        console::attention(&results).into_iter().for_each(console::say);
        console::say(format!("results: {}\n", out.display()));
    }
    match &results.ending {
        Ending::Error(cause) => bail!("{cause}"),
        _ => Ok(cancel::signal().map_or(conclusion.exit_code(), |signal| ExitCode::from(exit_code::of_signal(signal)))),
    }
}

fn options(arguments: &Arguments) -> Result<Options> {
    let mut options = Options::try_parse_from(["wavetest"]).map_err(|error| {
        let cause = error.to_string().lines().next().unwrap_or_default().replace("error: ", "");
        anyhow!("a WAVETEST_* variable is wrong: {cause}")
    })?;
    options.selection.filters = arguments.filter.iter().cloned().collect();
    (options.selection.exact, options.selection.skip) = (arguments.exact, arguments.skip.clone());
    options.jobs = arguments.test_threads.map(|threads| threads.max(1)).or(options.jobs);
    if nextest_run().is_some() && (options.resume || options.rerun_failed) {
        bail!(
            "WAVETEST_RESUME and WAVETEST_RERUN_FAILED need one process for the whole run, which nextest does not give"
        );
    }
    Ok(options)
}

/// The trials, and a line to each that will wait for a result. Leaves in the plan only what
/// libtest's flags select. A broken file is one failing test, so that it hides no other.
fn trials(
    prepared: &mut Prepared,
    arguments: &Arguments,
    in_color: bool,
) -> (Vec<Trial>, HashMap<String, Sender<Verdict>>) {
    let (mut trials, mut waiting) = (Vec::new(), HashMap::new());
    prepared.plan.broken.retain(|file| {
        let errors = styled(render_all(&file.errors), in_color);
        // Its matrix is unknown, so any combination could be meant.
        let combination = arguments.filter.as_ref().filter(|name| name.starts_with(&format!("{}[", file.id)));
        let trial = Trial::test(combination.unwrap_or(&file.id), move || Err(errors.into()));
        let is_selected = !arguments.is_filtered_out(&trial);
        trials.push(trial);
        is_selected
    });
    prepared.plan.tests.retain(|test| {
        let (line, result) = mpsc::channel();
        let wait = move || result.recv().unwrap_or_else(|_| Err("it did not run".into()));
        let trial = Trial::ignorable_test(&test.name, wait).with_ignored_flag(test.skip_reason().is_some());
        let is_selected = !arguments.is_filtered_out(&trial);
        if is_selected {
            waiting.insert(test.name.clone(), line);
        }
        trials.push(trial);
        is_selected
    });
    (trials, waiting)
}

/// Answers the trials whose tests never finished.
fn dismiss(waiting: HashMap<String, Sender<Verdict>>, results: &Result<Results>) {
    for trial in waiting.into_values() {
        let _ = trial.send(match results {
            Ok(results) if results.ending == Ending::FailFast => Ok(Completion::ignored_with(results.why_unfinished())),
            Ok(results) => Err(format!("it did not run: {}", results.why_unfinished()).into()),
            Err(error) => Err(format!("it did not run: {error}").into()),
        });
    }
}

fn styled(text: String, in_color: bool) -> String {
    if in_color { text } else { anstream::adapter::strip_str(&text).to_string() }
}

fn rerun_words(prepared: &Prepared) -> Vec<String> {
    let variable =
        |(name, value): (&str, String)| format!("WAVETEST_{}={value}", name.to_uppercase().replace('-', "_"));
    let variables = prepared.options.defining(prepared.target_name()).into_iter().map(variable);
    ["env".to_string()]
        .into_iter()
        .chain(variables)
        .chain(["cargo", "test", "--", "--exact"].map(String::from))
        .collect()
}
