//! A script's `gdb.sum` and `gdb.log` as the results of steps. Starts no process.

use super::crashes::{CrashWatch, is_killed_compiler};
use crate::results::sum::{Said, Sum};
use crate::results::{Failure, FailureKind, Status, StepResult};
use crate::text::{one_line, shorten};
use anyhow::{Result, bail};
use std::collections::VecDeque;
use std::io::BufRead;

/// How much of the log before a failure is kept with it.
const CONTEXT_LINES: usize = 25;

pub struct Script<'a> {
    /// Without `.exp`.
    pub name: &'a str,
    /// Where it is, for reports.
    pub file: &'a str,
    pub text: &'a str,
}

impl Script<'_> {
    /// A failure that DejaGnu has no result for.
    pub fn own_step(&self, name: &str, failure: Failure) -> StepResult {
        StepResult::of_whole_test(name, self.file, failure)
    }

    /// Each of DejaGnu's results is a step. An `ERROR:` belongs to the UNRESOLVED that it causes, or
    /// else is one of its own.
    pub fn steps(&self, sum: &Sum) -> Vec<StepResult> {
        let (mut steps, mut errors) = (Vec::new(), Vec::new());
        for check in &sum.checks {
            match &check.said {
                Said::Error(text) => errors.push(text.clone()),
                Said::Result(status) => {
                    if *status != Status::Unresolved && !errors.is_empty() {
                        steps.push(self.own_step("error", script_failure(std::mem::take(&mut errors))));
                    }
                    steps.push(self.step(*status, &check.name, std::mem::take(&mut errors)));
                }
            }
        }
        if !errors.is_empty() {
            steps.push(self.own_step("error", script_failure(errors)));
        }
        steps
    }

    /// The inverse of `StepResult::summary_line`.
    fn step(&self, status: Status, text: &str, errors: Vec<String>) -> StepResult {
        let mut name = self.without_prefix(text);
        let (mut reason, mut failure) = (None, None);
        match status {
            Status::Pass => {}
            Status::Fail => {
                let kind = if name.ends_with(" (timeout)") { FailureKind::Timeout } else { FailureKind::Mismatch };
                let message =
                    if kind == FailureKind::Timeout { "the script timed out" } else { "the script's check failed" };
                name.truncate(name.strip_suffix(" (timeout)").map_or(name.len(), str::len));
                failure = Some(kind.failure(message));
            }
            Status::Unresolved => failure = Some(script_failure(errors)),
            Status::Kfail | Status::Kpass => {
                if let Some((rest, bug)) = name.strip_suffix(')').and_then(|name| name.rsplit_once("(PRMS: ")) {
                    (name, reason) = (rest.trim_end().to_string(), Some(bug.to_string()));
                }
            }
            Status::Xfail | Status::Xpass => reason = Some("the script says so".to_string()),
            Status::Untested | Status::Unsupported => reason = Some(name.clone()),
        }
        // As an expected failure of a scenario does, it has the machine and the device looked at.
        if matches!(status, Status::Xfail | Status::Kfail) {
            failure = Some(FailureKind::Mismatch.failure("the script's check failed, as it expects"));
        }
        StepResult { status, reason, failure, ..self.own_step(&one_line(&name), FailureKind::Script.failure("")) }
    }

    /// GDB's library begins each name with the script's folder and file.
    fn without_prefix(&self, text: &str) -> String {
        let start = self.name.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
        text.strip_prefix(&format!("{}.exp:", &self.name[start..])).unwrap_or(text).trim_start().to_string()
    }

    /// Gives each step its lines in the log, and each failure the last of them. Adds a step for a crash.
    /// A compiler that was killed is the machine's trouble, and so an error.
    pub fn add_log(&self, steps: &mut Vec<StepResult>, log: impl BufRead) -> Result<()> {
        let mut crashes = CrashWatch::new(self.text);
        let mut recent: VecDeque<String> = VecDeque::new();
        let (mut next, mut first_line) = (0, 1);
        for (index, line) in log.split(b'\n').enumerate() {
            let line = line?;
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_end_matches('\r');
            if is_killed_compiler(line) {
                bail!("a compiler was killed, or ran out of memory: {line}");
            }
            crashes.observe(index + 1, line);
            let Some(step) = steps.get_mut(next).filter(|step| ends(step, line)) else {
                recent.drain(..(recent.len() + 1).saturating_sub(CONTEXT_LINES));
                recent.push_back(shorten(line));
                continue;
            };
            step.log_lines = (first_line.max((index + 1).saturating_sub(recent.len())), index + 1);
            if let Some(failure) = step.failure.as_mut().filter(|_| step.status.fails_test()) {
                failure.actual = Some(recent.make_contiguous().join("\n"));
            }
            recent.clear();
            (next, first_line) = (next + 1, index + 2);
        }
        if let Some((failure, line)) = crashes.found {
            // A result that is UNRESOLVED already cannot be excused, so it may as well name the crash.
            let covers = |step: &&mut StepResult| (step.log_lines.0..=step.log_lines.1).contains(&line);
            let unresolved = steps.iter_mut().filter(|step| step.status == Status::Unresolved).find(covers);
            match unresolved.and_then(|step| step.failure.as_mut()) {
                Some(own) => own.message = failure.message,
                None => steps.push(StepResult { log_lines: (line, line), ..self.own_step("crash", failure) }),
            }
        }
        Ok(())
    }
}

fn script_failure(errors: Vec<String>) -> Failure {
    let message = errors.last().map_or("the script could not judge this", String::as_str);
    let mut failure = FailureKind::Script.failure(message);
    failure.notes = errors;
    failure
}

/// Whether DejaGnu logged this step with `line`. It may follow a prompt.
fn ends(step: &StepResult, line: &str) -> bool {
    let word = if step.name == "error" && step.status == Status::Unresolved { "ERROR" } else { step.status.word() };
    let Some(at) = line.find(word) else { return false };
    line[at + word.len()..].starts_with(": ")
}
