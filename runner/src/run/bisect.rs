//! `--bisect`: a run's verdict as the exit code that `git bisect run` wants.

use crate::debugger::transcript;
use crate::exit_code;
use crate::process::cancel;
use crate::report::console;
use crate::results::layout::SCRIPT_LOG;
use crate::results::{Attempt, Ending, FailureKind, Results, RunVerdict, Status, StepResult, TestKind, TestResult};
use anyhow::Result;
use clap::builder::{FalseyValueParser, TypedValueParser};
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// Whether `--bisect` or its variable is given, for when the options could not be read.
pub fn is_asked_for(arguments: &[String]) -> bool {
    let variable = std::env::var_os("WAVETEST_BISECT");
    let is_set =
        |value: OsString| FalseyValueParser::new().parse_ref(&clap::Command::new(""), None, &value).is_ok_and(|it| it);
    arguments.iter().any(|argument| argument == "--bisect") || variable.is_some_and(is_set)
}

/// `out` holds the tests' logs.
pub fn exit_code(results: &Results, out: &Path) -> u8 {
    let is_bad = || results.tests.iter().any(|test| test.fails_run() && shows_a_fault(test, out));
    match RunVerdict::of(results) {
        // A run in which every test fails as known has shown nothing good.
        RunVerdict::Passed if results.statuses().contains_key(&Status::Pass) => exit_code::SUCCESS,
        RunVerdict::Failed | RunVerdict::OutOfTime if is_bad() => exit_code::FAILURE,
        // A code of 128 or more ends the bisection.
        interrupted @ RunVerdict::Interrupted(_) => interrupted.exit_code(),
        _ => exit_code::CANNOT_JUDGE,
    }
}

/// For a command that may have ended before it had results. git would take its code for "bad".
pub fn without_errors(outcome: Result<u8>) -> Result<u8> {
    match outcome {
        Ok(exit_code::ERROR | exit_code::NOTHING_CHECKED) => Ok(exit_code::CANNOT_JUDGE),
        Err(error) if !matches!(cancel::signal().map(Ending::of_signal), Some(Ending::Signal(_))) => {
            console::complain(error);
            Ok(exit_code::CANNOT_JUDGE)
        }
        outcome => outcome,
    }
}

/// Whether the debugger was seen to do wrong, as opposed to the test not getting far enough to tell.
fn shows_a_fault(test: &TestResult, out: &Path) -> bool {
    let Some(attempt) = test.deciding() else { return false };
    if !attempt.failed() {
        // It has lost checks that passed in the baseline.
        return attempt.steps.iter().any(|step| step.status == Status::Pass);
    }
    let is_judged = |step: &StepResult| match step.failure.as_ref().map(|failure| failure.kind) {
        None => true,
        Some(kind) if kind.is_judgement() => true,
        Some(
            FailureKind::DebuggerDied
            | FailureKind::InternalError
            | FailureKind::ProgramDied
            | FailureKind::OutOfTime
            | FailureKind::Script,
        ) => debugger_started(attempt, test.id.kind, out),
        Some(_) => false,
    };
    attempt.failures().any(is_judged)
}

fn debugger_started(attempt: &Attempt, kind: TestKind, out: &Path) -> bool {
    if kind == TestKind::Script {
        let is_crash = |step: &StepResult| step.failure.as_ref().is_some_and(|failure| failure.kind.is_crash());
        return attempt.steps.iter().any(|step| step.status == Status::Pass)
            || attempt.steps.iter().any(is_crash) && log_has_prompt(attempt, out, SCRIPT_LOG);
    }
    log_has_prompt(attempt, out, transcript::FILE)
}

fn log_has_prompt(attempt: &Attempt, out: &Path, log: &str) -> bool {
    let Some(Ok(file)) = attempt.folder.as_ref().map(|folder| File::open(out.join(folder).join(log))) else {
        return false;
    };
    BufReader::new(file).split(b'\n').map_while(Result::ok).any(|line| line.starts_with(b"(gdb)"))
}
