//! A failed test in words: the step in its file, the command, what was expected and what came.
//! The text has ANSI styles, which its reader strips where they are unwanted.

use crate::debugger::transcript;
use crate::results::layout::{BUILD_LOG, SCRIPT_LOG};
use crate::results::{Attempt, Details, FailureKind, Outcome, Run, Standing, StepResult, TestKind, TestResult, cause};
use crate::text::{counted, visible};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use std::path::Path;

/// Later failures mostly follow from the first; `gdb.sum` and the transcript have them all.
const MAX_SHOWN: usize = 5;
/// Of each part of a hang's evidence. The page and `results.json` have the rest.
const MAX_EVIDENCE_LINES: usize = 12;
const LABEL_WIDTH: usize = 10;

/// Why the test did not simply pass, on one line.
pub fn headline(test: &TestResult) -> String {
    let mut parts = vec![of_outcome(test)];
    if let Some(Standing::Regression { checks, .. }) = &test.baseline
        && !test.outcome.fails_run()
    {
        parts.extend(checks.first().map(|check| format!("since the baseline: {check}")));
    }
    parts.extend(other_attempts(test));
    parts.retain(|part| !part.is_empty());
    parts.join("; ")
}

/// What the attempts that did not decide the test add: a broken device, a crash, why it was flaky.
pub fn other_attempts(test: &TestResult) -> Vec<String> {
    let mut remarks = Vec::new();
    let numbered = || (1..).zip(&test.attempts);
    for (number, attempt) in numbered() {
        if let Some(device) = &attempt.broken_device {
            remarks.push(format!("attempt {number} does not count, since device {device} broke"));
        }
    }
    // The reason of a known failure has its crash.
    if test.outcome == Outcome::KnownFailure || test.deciding().is_some_and(|attempt| attempt.crash().is_some()) {
        return remarks;
    }
    let crashed = numbered().find(|(_, attempt)| attempt.crash().is_some());
    let failed = numbered().find(|(_, attempt)| attempt.counts() && attempt.failed());
    if let Some((number, attempt)) = crashed.or(failed.filter(|_| test.outcome == Outcome::Flaky)) {
        remarks.push(format!("attempt {number} failed at {}", of_attempt(attempt, test)));
    }
    remarks
}

/// The attempt's first failure on one line, and a crash that came later.
pub fn of_attempt(attempt: &Attempt, test: &TestResult) -> String {
    let line = |step: &StepResult| {
        let place = step.failure.as_deref().map(cause::place_of_hang).unwrap_or_default();
        format!("{}: {}{place}", step.name, message(step).lines().next().unwrap_or_default())
    };
    let Some(first) = test.first_failure(attempt) else { return String::new() };
    match attempt.crash().filter(|crash| !std::ptr::eq(*crash, first)) {
        Some(crash) => format!("{}; then {}", line(first), line(crash)),
        None => line(first),
    }
}

fn of_outcome(test: &TestResult) -> String {
    match (test.outcome, &test.known_failure) {
        (Outcome::Passed, _) if test.attempts.iter().all(Attempt::counts) => String::new(),
        (Outcome::Skipped, _) => test.skip_reason().to_string(),
        (Outcome::Incomplete, _) => {
            let todos: Vec<_> = test.steps().iter().filter(|step| step.is_todo).collect();
            let first = todos.first().and_then(|step| step.reason.as_deref()).unwrap_or_default();
            format!("incomplete, with {}: {}", counted(todos.len(), "todo"), crate::text::one_line(first))
        }
        (Outcome::Passed | Outcome::Flaky, _) => format!("passed on attempt {}", test.attempts.len()),
        (Outcome::KnownFailure, Some(listing)) => format!("known failure: {}", listing.reason),
        (Outcome::Inconsistent, _) => {
            let failed = test.counted().filter(|attempt| attempt.failed()).count();
            let steps = test.disagreements().first().map(|step| format!("; they first differ at: {step}"));
            format!("failed in {failed} of {}{}", counted(test.counted().count(), "round"), steps.unwrap_or_default())
        }
        _ => test.deciding().map(|attempt| of_attempt(attempt, test)).unwrap_or_default(),
    }
}

/// All that a person needs to act on it. `out` is the results folder as they would name it.
pub fn describe(test: &TestResult, run: &Run, out: &Path) -> String {
    let Some(attempt) = test.deciding() else { return String::new() };
    let mut text = steps(attempt);
    if test.outcome == Outcome::Inconsistent {
        text += &field("rounds", &headline(test));
    }
    if let Some(Standing::Regression { checks, .. }) = &test.baseline
        && !checks.is_empty()
    {
        text += &field("changed", &checks.join("\n"));
    }
    text + &pointers(test, run, out)
}

/// Where its log is, and how to run it again.
pub fn pointers(test: &TestResult, run: &Run, out: &Path) -> String {
    let mut text = String::new();
    if let Some(attempt @ Attempt { folder: Some(folder), .. }) = test.deciding() {
        let first = test.first_failure(attempt);
        let log = match first.and_then(|step| step.failure.as_ref()).map(|failure| failure.kind) {
            Some(FailureKind::Build) => BUILD_LOG.to_string(),
            _ => format!("{}:{}", main_log(test.id.kind), first.map_or(1, |step| step.log_lines.0)),
        };
        text += &field("log", &out.join(folder).join(log).display().to_string());
    }
    text + &field("rerun", &run.rerun_command(&test.id.label()))
}

/// The file in an attempt's folder that its steps' line numbers point into.
pub fn main_log(kind: TestKind) -> &'static str {
    match kind {
        TestKind::Scenario => transcript::FILE,
        TestKind::Script => SCRIPT_LOG,
    }
}

/// The steps that fail the attempt.
pub fn steps(attempt: &Attempt) -> String {
    let mut text: String = attempt.failures().take(MAX_SHOWN).map(|failing| step(failing) + "\n").collect();
    if let Some(more @ 1..) = attempt.failures().count().checked_sub(MAX_SHOWN) {
        text += &format!("... and {}; gdb.sum and report.html list them all\n\n", counted(more, "more failed step"));
    }
    text
}

/// A step that passed against expectation has no failure to quote.
pub fn message(step: &StepResult) -> String {
    match &step.failure {
        Some(failure) => failure.message.clone(),
        None => format!("it passed, but is expected to fail: {}", step.reason.as_deref().unwrap_or_default()),
    }
}

fn step(step: &StepResult) -> String {
    let title = visible(&step.name);
    let mut group = Group::with_title(Level::ERROR.with_name(step.status.word()).primary_title(&title));
    let quote = step.source.as_ref().filter(|quote| quote.text.get(quote.start..quote.end).is_some());
    group = match quote {
        Some(quote) => {
            let snippet = Snippet::source(&quote.text).path(&step.file).line_start(step.line);
            group.element(snippet.annotation(AnnotationKind::Primary.span(quote.start..quote.end)))
        }
        None => group.element(annotate_snippets::Origin::path(&step.file).line(step.line)),
    };
    let mut text = Renderer::styled().render(&[group]) + "\n";
    text += &field("cause", &message(step));
    text + &step.failure.as_deref().map(details).unwrap_or_default()
}

fn details(failure: &Details) -> String {
    let mut text = failure.command.as_ref().map(|command| field("command", command)).unwrap_or_default();
    match &failure.diff {
        Some(diff) => {
            text +=
                &labelled("diff", ["- expected, + actual".to_string()].into_iter().chain(diff.lines().map(diff_line)))
        }
        None => {
            let parts = [("expected", &failure.expected), ("actual", &failure.actual)];
            text.extend(parts.into_iter().filter_map(|(label, part)| Some(field(label, part.as_ref()?))));
        }
    }
    text.extend(failure.notes.iter().map(|note| field("note", note)));
    for evidence in &failure.evidence {
        let lines = evidence.text.lines().take(MAX_EVIDENCE_LINES).map(|line| format!("  {}", visible(line)));
        let more = evidence.text.lines().skip(MAX_EVIDENCE_LINES).count();
        let more = (more > 0).then(|| format!("  [... {} in report.html]", counted(more, "more line")));
        text += &labelled("evidence", [visible(&evidence.title)].into_iter().chain(lines).chain(more));
    }
    text
}

pub fn diff_line(line: &str) -> String {
    let style = match line.chars().next() {
        Some('-') => AnsiColor::Red.on_default(),
        Some('+') => AnsiColor::Green.on_default(),
        _ => Style::new(),
    };
    format!("{style}{}{style:#}", visible(line))
}

fn field(label: &str, text: &str) -> String {
    let text = if text.trim().is_empty() { "(nothing)" } else { text };
    labelled(label, text.lines().map(visible))
}

fn labelled(label: &str, lines: impl Iterator<Item = String>) -> String {
    let bold = Style::new().bold();
    let lines: Vec<_> = lines.collect();
    format!("{bold}{label:>LABEL_WIDTH$}:{bold:#} {}\n", lines.join(&format!("\n{:LABEL_WIDTH$}  ", "")))
}
