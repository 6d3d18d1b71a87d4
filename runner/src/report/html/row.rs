//! A test as the page shows it. The page has room for only so much detail, and failures get it first.

use super::transcript::Excerpt;
use super::{anchor, duration};
use crate::debugger::transcript;
use crate::report::failure;
use crate::results::layout::{BUILD_LOG, REPRO};
use crate::results::{Attempt, Mode, Outcome, Results, Run, Status, StepResult, TestResult, tally};
use crate::text::visible;
use serde::Serialize;
use std::path::Path;

/// For all transcripts and failures together.
const DETAIL_BYTES: usize = 6 << 20;
const MAX_ATTEMPTS: usize = 6;
const MAX_FAILURES: usize = 10;
const MAX_OTHER_STEPS: usize = 20;
/// About what the markup of an attempt or of a failure takes.
const MARKUP_BYTES: usize = 600;

#[derive(Default, Serialize)]
pub struct Row<'a> {
    anchor: String,
    pub kind: &'static str,
    name: &'a str,
    headline: String,
    tags: &'a [String],
    place: String,
    took: String,
    is_open: bool,
    description: &'a str,
    rerun: Option<String>,
    attempts: Vec<AttemptView<'a>>,
    attempts_left_out: usize,
    /// All that a test has for which there was no room.
    transcript_link: Option<String>,
}

#[derive(Serialize)]
struct AttemptView<'a> {
    /// Only where there are several.
    title: Option<String>,
    is_open: bool,
    has_failed: bool,
    facts: String,
    folder: Option<&'a str>,
    files: &'static [&'static str],
    failures: Vec<FailureView<'a>>,
    failures_left_out: usize,
    /// Skipped steps and expected failures: each with its status, name and reason.
    others: Vec<(Status, &'a str, &'a str)>,
    others_left_out: usize,
    transcript: Option<Excerpt>,
}

#[derive(Serialize)]
struct FailureView<'a> {
    status: Status,
    name: &'a str,
    file: &'a str,
    line: usize,
    message: String,
    /// What comes before the step in its lines, the step, and what comes after.
    source: Option<[&'a str; 3]>,
    command: Option<String>,
    expected: Option<String>,
    actual: Option<String>,
    diff: Vec<String>,
    notes: Vec<String>,
}

pub struct Rows<'a> {
    /// The worst first.
    pub rows: Vec<Row<'a>>,
    /// How many had no room for their details.
    pub abridged: usize,
}

impl<'a> Rows<'a> {
    pub fn new(results: &'a Results, out: &Path) -> Self {
        let mut tests: Vec<_> = results.tests.iter().collect();
        tests.sort_by_key(|test| test.outcome);
        let failed = tests.partition_point(|test| test.outcome.fails_run());
        let mut details = Details { run: &results.run, out, spent: 0 };
        let (mut rows, mut abridged) = (Vec::new(), 0);
        for test in tests {
            let mut row = Row { is_open: rows.is_empty() && failed > 0, ..Row::brief(test) };
            if details.spent < DETAIL_BYTES {
                details.add(test, &mut row);
            } else if let Some(folder) = test.deciding().and_then(|attempt| attempt.folder.as_ref()) {
                row.transcript_link = details.files().first().map(|file| format!("{folder}/{file}"));
                abridged += 1;
            }
            rows.push(row);
        }
        let why = results.why_unfinished();
        let not_run = results.unfinished().into_iter().map(|test| test.name).map(|name| Row {
            anchor: anchor(name),
            kind: "not-run",
            name,
            headline: why.clone(),
            rerun: (!results.run.rerun.is_empty()).then(|| results.run.rerun_command(name)),
            ..Row::default()
        });
        rows.splice(failed..failed, not_run);
        Self { rows, abridged }
    }
}

/// A class of `page.css`, and a row's label.
pub fn kind(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Failed => "failed",
        Outcome::Inconsistent => "inconsistent",
        Outcome::Flaky => "flaky",
        Outcome::KnownFailure => "known",
        Outcome::Incomplete => "incomplete",
        Outcome::Passed => "passed",
        Outcome::Skipped => "skipped",
    }
}

impl<'a> Row<'a> {
    fn brief(test: &'a TestResult) -> Self {
        let started = test.deciding().filter(|attempt| attempt.folder.is_some());
        Self {
            anchor: anchor(&test.id.name),
            kind: kind(test.outcome),
            name: &test.id.name,
            headline: visible(&failure::headline(test)),
            tags: &test.tags,
            place: started.filter(|attempt| !attempt.devices.is_empty()).map(place).unwrap_or_default(),
            took: started.map(|_| duration(test.seconds())).unwrap_or_default(),
            description: &test.description,
            ..Self::default()
        }
    }
}

fn place(attempt: &Attempt) -> String {
    match attempt.devices.is_empty() {
        true => attempt.host.clone(),
        false => format!("{} device {}", attempt.host, attempt.devices.join(",")),
    }
}

struct Details<'a> {
    run: &'a Run,
    out: &'a Path,
    spent: usize,
}

impl Details<'_> {
    fn files(&self) -> &'static [&'static str] {
        match self.run.mode {
            Mode::Live => &[transcript::FILE, BUILD_LOG, REPRO],
            Mode::Replay => &[transcript::FILE],
            Mode::BuildOnly => &[BUILD_LOG],
        }
    }

    fn add<'a>(&mut self, test: &'a TestResult, row: &mut Row<'a>) {
        row.rerun = Some(self.run.rerun_command(&test.id.name));
        // Of many, those that show the difference: the deciding one, the first of each sort, then failures.
        let first_that = |failed| test.attempts.iter().position(|attempt| attempt.failed() == failed);
        let deciding = test.attempts.iter().position(|one| test.deciding().is_some_and(|it| std::ptr::eq(one, it)));
        let telling = [deciding, first_that(true), first_that(false)];
        let mut chosen: Vec<_> = (0..test.attempts.len()).collect();
        chosen.sort_by_key(|index| (!telling.contains(&Some(*index)), !test.attempts[*index].failed()));
        chosen.truncate(MAX_ATTEMPTS);
        chosen.sort_unstable();
        row.attempts_left_out = test.attempts.len() - chosen.len();
        for index in chosen {
            let attempt = &test.attempts[index];
            let title = (test.attempts.len() > 1).then(|| title(attempt, index, test.attempts.len()));
            let is_open = Some(index) == if test.outcome == Outcome::Flaky { first_that(true) } else { deciding };
            row.attempts.push(AttemptView { title, is_open, ..self.attempt(attempt) });
        }
    }

    fn attempt<'a>(&mut self, attempt: &'a Attempt) -> AttemptView<'a> {
        let failing: Vec<_> = attempt.failures().take(MAX_FAILURES).collect();
        let marks: Vec<_> = failing.iter().map(|step| step.log_lines).collect();
        let path = attempt.folder.as_ref().map(|folder| self.out.join(folder).join(transcript::FILE));
        let others = || attempt.steps.iter().filter(|step| step.status != Status::Pass && !step.status.fails_test());
        let other =
            |step: &'a StepResult| (step.status, step.name.as_str(), step.reason.as_deref().unwrap_or_default());
        let view = AttemptView {
            title: None,
            is_open: false,
            has_failed: attempt.failed(),
            facts: facts(attempt),
            folder: attempt.folder.as_deref(),
            files: self.files(),
            failures_left_out: attempt.failures().count() - failing.len(),
            failures: failing.into_iter().map(FailureView::new).collect(),
            others: others().take(MAX_OTHER_STEPS).map(other).collect(),
            others_left_out: others().skip(MAX_OTHER_STEPS).count(),
            transcript: path.and_then(|path| Excerpt::read(&path, &marks).ok()),
        };
        self.spent += MARKUP_BYTES
            + view.transcript.as_ref().map_or(0, |excerpt| excerpt.cost)
            + view.failures.iter().map(FailureView::cost).sum::<usize>()
            + view.others.iter().map(|(_, name, reason)| name.len() + reason.len()).sum::<usize>();
        view
    }
}

fn title(attempt: &Attempt, index: usize, count: usize) -> String {
    let verdict = match &attempt.broken_device {
        Some(device) => format!("does not count, since device {device} then failed its health probe"),
        None if attempt.failed() => "failed".to_string(),
        None if attempt.steps.iter().all(|step| step.status.is_skip()) => "skipped".to_string(),
        None => "passed".to_string(),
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

fn shown(text: &str) -> String {
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}

impl<'a> FailureView<'a> {
    fn new(step: &'a StepResult) -> Self {
        let details = step.failure.as_deref();
        let source = step.source.as_ref().and_then(|quote| {
            let text = &quote.text;
            Some([text.get(..quote.start)?, text.get(quote.start..quote.end)?, text.get(quote.end..)?.trim_end()])
        });
        Self {
            status: step.status,
            name: &step.name,
            file: &step.file,
            line: step.line,
            message: shown(&failure::message(step)),
            source,
            command: details.and_then(|details| details.command.as_deref()).map(shown),
            expected: details.and_then(|details| details.expected.as_deref()).map(shown),
            actual: details.and_then(|details| details.actual.as_deref()).map(shown),
            diff: details.iter().flat_map(|details| &details.diff).flat_map(|diff| diff.lines()).map(visible).collect(),
            notes: details.iter().flat_map(|details| &details.notes).map(|note| shown(note)).collect(),
        }
    }

    fn cost(&self) -> usize {
        let texts = [&self.command, &self.expected, &self.actual].into_iter().flatten();
        let texts = texts.chain(&self.diff).chain(&self.notes).chain([&self.message]).map(String::as_str);
        MARKUP_BYTES + texts.chain(self.source.into_iter().flatten()).map(str::len).sum::<usize>()
    }
}
