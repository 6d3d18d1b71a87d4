//! One attempt at a test as the page shows it.

use super::address;
use super::transcript::Excerpt;
use super::words::{duration, shown};
use crate::debugger::transcript;
use crate::report::failure;
use crate::results::layout::{BUILD_LOG, REPRO, RUNTEST_LOG, SCRIPT_LOG};
use crate::results::{Attempt, Details, FailureKind, Status, StepResult, TestKind, TestResult, tally};
use crate::text::visible;
use serde::Serialize;
use std::collections::HashMap;
use std::path::Path;

const MAX_FAILURES: usize = 10;
const MAX_OTHER_STEPS: usize = 20;
/// About what the markup of an attempt or of a failure takes.
const MARKUP_BYTES: usize = 600;

#[derive(Serialize)]
pub struct AttemptView<'a> {
    anchor: String,
    /// Only where there are several.
    title: Option<String>,
    is_open: bool,
    /// A class of `page.css`.
    kind: &'static str,
    facts: String,
    log: &'static str,
    /// Each with its link.
    files: Vec<(&'static str, String)>,
    failures: Vec<FailureView<'a>>,
    failures_left_out: usize,
    recovered: Vec<Recovered<'a>>,
    /// Skipped steps and expected failures: each with its status, name and reason.
    others: Vec<(Status, &'a str, &'a str)>,
    others_left_out: usize,
    transcript: Option<Excerpt>,
}

/// A step that passed in this attempt, and failed in another.
#[derive(Serialize)]
struct Recovered<'a> {
    name: &'a str,
    file: &'a str,
    line: usize,
    failed_in: usize,
    #[serde(skip)]
    log_lines: (usize, usize),
}

#[derive(Serialize)]
struct FailureView<'a> {
    status: Status,
    name: &'a str,
    file: &'a str,
    line: usize,
    is_open: bool,
    message: String,
    /// What comes before the step in its lines, the step, and what comes after.
    source: Option<[&'a str; 3]>,
    command: Option<String>,
    expected: Option<String>,
    actual: Option<String>,
    diff: Vec<String>,
    notes: Vec<String>,
    /// Each with its title.
    evidence: Vec<[String; 2]>,
}

impl<'a> AttemptView<'a> {
    /// `out` holds the tests' folders.
    pub fn new(test: &'a TestResult, index: usize, is_open: bool, out: &Path) -> Self {
        let attempt = &test.attempts[index];
        let failing: Vec<_> = attempt.failures().take(MAX_FAILURES).collect();
        let recovered = recovered(attempt, test);
        let marks = failing.iter().map(|step| step.log_lines).chain(recovered.iter().map(|step| step.log_lines));
        let marks: Vec<_> = marks.collect();
        let log = failure::main_log(test.id.kind);
        let path = attempt.folder.as_ref().map(|folder| out.join(folder).join(log));
        let others = || attempt.steps.iter().filter(|step| step.status != Status::Pass && !step.status.fails_test());
        let other =
            |step: &'a StepResult| (step.status, step.name.as_str(), step.reason.as_deref().unwrap_or_default());
        let is_main = |step: &StepResult| test.main_failure(attempt).is_some_and(|main| std::ptr::eq(main, step));
        Self {
            anchor: address::of_attempt(&test.id.label(), index + 1),
            title: (test.attempts.len() > 1).then(|| title(attempt, index, test.attempts.len())),
            is_open,
            kind: kind(attempt),
            facts: facts(attempt),
            log,
            files: attempt.folder.as_ref().map(|folder| files(folder, test.id.kind, out)).unwrap_or_default(),
            failures_left_out: attempt.failures().count() - failing.len(),
            failures: (0..).zip(failing).map(|(at, step)| FailureView::new(step, at == 0 || is_main(step))).collect(),
            recovered,
            others: others().take(MAX_OTHER_STEPS).map(other).collect(),
            others_left_out: others().skip(MAX_OTHER_STEPS).count(),
            transcript: path.and_then(|path| Excerpt::read(&path, &marks).ok()),
        }
    }

    /// About how many bytes it takes on the page.
    pub fn cost(&self) -> usize {
        MARKUP_BYTES * (1 + self.recovered.len())
            + self.transcript.as_ref().map_or(0, |excerpt| excerpt.cost)
            + self.failures.iter().map(FailureView::cost).sum::<usize>()
            + self.others.iter().map(|(_, name, reason)| name.len() + reason.len()).sum::<usize>()
    }

    pub fn is_partial(&self) -> bool {
        self.transcript.as_ref().is_some_and(Excerpt::is_partial)
    }
}

/// A class of `page.css`.
pub fn kind(attempt: &Attempt) -> &'static str {
    if !attempt.counts() {
        "not-counted"
    } else if attempt.failed() {
        "failed"
    } else if attempt.steps.iter().all(|step| step.status.is_skip()) {
        "skipped"
    } else {
        "passed"
    }
}

/// Those with something in them: a test that builds nothing has an empty `build.log`.
fn files(folder: &str, kind: TestKind, out: &Path) -> Vec<(&'static str, String)> {
    let names: &[&'static str] = match kind {
        TestKind::Script => &[SCRIPT_LOG, RUNTEST_LOG],
        TestKind::Scenario => &[transcript::FILE, BUILD_LOG, REPRO],
    };
    let has_text = |name: &&str| out.join(folder).join(name).metadata().is_ok_and(|file| file.len() > 0);
    names.iter().copied().filter(has_text).map(|name| (name, address::of_file(&format!("{folder}/{name}")))).collect()
}

fn recovered<'a>(attempt: &'a Attempt, test: &TestResult) -> Vec<Recovered<'a>> {
    let mut first_failed_in: HashMap<&str, usize> = HashMap::new();
    for (number, other) in (1..).zip(&test.attempts) {
        other.failures().for_each(|step| _ = first_failed_in.entry(&step.name).or_insert(number));
    }
    let passes = attempt.steps.iter().filter(|step| step.status == Status::Pass);
    let recovered = passes.filter_map(|step| {
        let failed_in = *first_failed_in.get(step.name.as_str())?;
        Some(Recovered { name: &step.name, file: &step.file, line: step.line, failed_in, log_lines: step.log_lines })
    });
    recovered.take(MAX_FAILURES).collect()
}

pub fn place(attempt: &Attempt) -> String {
    match attempt.devices.is_empty() {
        true => attempt.host.clone(),
        false => format!("{} device {}", attempt.host, attempt.devices.join(",")),
    }
}

fn title(attempt: &Attempt, index: usize, count: usize) -> String {
    let verdict = match &attempt.broken_device {
        Some(device) => format!("does not count, since device {device} then failed its health probe"),
        None => kind(attempt).to_string(),
    };
    format!("Attempt {} of {count}: {verdict}", index + 1)
}

fn facts(attempt: &Attempt) -> String {
    let counts = tally(attempt.steps.iter().map(|step| step.status));
    let counts: Vec<_> = counts.iter().map(|(status, count)| format!("{count} {}", status.word())).collect();
    let facts =
        [counts.join(", "), duration(attempt.seconds), place(attempt), attempt.arch.clone(), attempt.compiler.clone()];
    facts.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// A script does not say what it waited for, and neither do the results of version 0.1.
fn expected(details: &Details) -> Option<&str> {
    let has_hung = matches!(details.kind, FailureKind::Timeout | FailureKind::OutOfTime);
    details.expected.as_deref().or(has_hung.then_some("the end of the reply"))
}

impl<'a> FailureView<'a> {
    fn new(step: &'a StepResult, is_open: bool) -> Self {
        let details = step.failure.as_deref();
        let source = step.source.as_ref().and_then(|quote| {
            let text = &quote.text;
            Some([text.get(..quote.start)?, text.get(quote.start..quote.end)?, text.get(quote.end..)?.trim_end()])
        });
        let evidence = details.iter().flat_map(|details| &details.evidence);
        Self {
            status: step.status,
            name: &step.name,
            file: &step.file,
            line: step.line,
            is_open,
            message: shown(&failure::message(step)),
            source,
            command: details.and_then(|details| details.command.as_deref()).map(shown),
            expected: details.and_then(expected).map(shown),
            actual: details.and_then(|details| details.actual.as_deref()).map(shown),
            diff: details.iter().flat_map(|details| &details.diff).flat_map(|diff| diff.lines()).map(visible).collect(),
            notes: details.iter().flat_map(|details| &details.notes).map(|note| shown(note)).collect(),
            evidence: evidence.map(|it| [visible(&it.title), shown(&it.text)]).collect(),
        }
    }

    fn cost(&self) -> usize {
        let texts = [&self.command, &self.expected, &self.actual].into_iter().flatten();
        let texts = texts.chain(&self.diff).chain(&self.notes).chain(self.evidence.iter().flatten());
        let texts = texts.chain([&self.message]).map(String::as_str);
        MARKUP_BYTES + texts.chain(self.source.into_iter().flatten()).map(str::len).sum::<usize>()
    }
}
