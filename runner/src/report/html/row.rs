//! A test as the page shows it. The page has room for only so much detail, and failures get it first.

use super::address;
use super::attempt::{self, AttemptView};
use super::words::duration;
use crate::debugger::transcript;
use crate::report::failure;
use crate::results::cause::Group;
use crate::results::layout::{BUILD_LOG, SCRIPT_LOG};
use crate::results::{Outcome, Planned, Results, Run, Standing, TestResult};
use crate::text::visible;
use serde::Serialize;
use std::path::Path;

/// For all transcripts and failures together.
const DETAIL_BYTES: usize = 6 << 20;
const MAX_ATTEMPTS: usize = 6;

#[derive(Default, Serialize)]
pub struct Row<'a> {
    anchor: String,
    former_anchor: Option<String>,
    pub kind: &'static str,
    pub name: String,
    headline: String,
    tags: &'a [String],
    place: String,
    took: String,
    is_open: bool,
    remarks: Vec<String>,
    rerun: Option<String>,
    attempts: Vec<AttemptView<'a>>,
    attempts_left_out: usize,
    /// All that a test has for which there was no room, or which did not finish.
    log_link: Option<String>,
}

pub struct Rows<'a> {
    /// The worst first.
    pub rows: Vec<Row<'a>>,
    /// How many had no room for their details.
    pub abridged: usize,
}

impl<'a> Rows<'a> {
    /// `failures` has the tests that fail the run.
    pub fn new(results: &'a Results, failures: &[Group<'a>], out: &Path) -> Self {
        let mut others: Vec<_> = results.tests.iter().filter(|test| !test.fails_run()).collect();
        others.sort_by_key(|test| test.outcome);
        let failed = results.tests.len() - others.len();
        let (mut rows, mut abridged, mut spent) = (Vec::new(), 0, 0);
        for test in failures.iter().flat_map(|group| &group.tests).copied().chain(others) {
            let mut row = Row { is_open: rows.is_empty() && failed > 0, ..Row::brief(test) };
            if spent < DETAIL_BYTES {
                row.add_details(test, &results.run, out);
                spent += row.attempts.iter().map(AttemptView::cost).sum::<usize>();
            } else if let Some(folder) = test.deciding().and_then(|attempt| attempt.folder.as_ref()) {
                row.log_link = log_link(folder, out);
                abridged += 1;
            }
            rows.push(row);
        }
        rows.splice(failed..failed, results.unfinished().iter().map(|test| Row::not_run(test, results, out)));
        Self { rows, abridged }
    }
}

fn log_link(folder: &str, out: &Path) -> Option<String> {
    let log = [transcript::FILE, SCRIPT_LOG, BUILD_LOG].into_iter().find(|log| out.join(folder).join(log).exists())?;
    Some(address::of_file(&format!("{folder}/{log}")))
}

/// A class of `page.css`, and a row's label.
pub fn kind(test: &TestResult) -> &'static str {
    match (test.outcome, &test.baseline) {
        (_, Some(Standing::OldFailure)) => "old-failure",
        (Outcome::Failed, _) => "failed",
        (Outcome::Inconsistent, _) => "inconsistent",
        (_, Some(Standing::Regression { .. })) => "lost-checks",
        (Outcome::Flaky, _) => "flaky",
        (Outcome::KnownFailure, _) => "known",
        (Outcome::Incomplete, _) => "incomplete",
        (Outcome::Passed, _) => "passed",
        (Outcome::Skipped, _) => "skipped",
    }
}

impl<'a> Row<'a> {
    fn named(name: String) -> Self {
        Self { anchor: address::of_test(&name), former_anchor: address::former_of_test(&name), name, ..Self::default() }
    }

    fn not_run(test: &Planned, results: &Results, out: &Path) -> Self {
        let name = test.label();
        let cut_short = results.cut_short.iter().find(|attempt| attempt.test == name);
        Self {
            kind: "not-run",
            headline: results.explain_unfinished(test).1,
            rerun: (!results.run.rerun.is_empty()).then(|| results.run.rerun_command(&name)),
            log_link: cut_short.and_then(|attempt| log_link(&attempt.folder, out)),
            ..Self::named(name)
        }
    }

    fn brief(test: &'a TestResult) -> Self {
        let started = test.deciding().filter(|attempt| attempt.folder.is_some());
        let mut remarks = vec![test.description.clone()];
        remarks.extend(test.why_not_scenario.clone());
        match &test.baseline {
            Some(Standing::Regression { checks, .. }) => {
                remarks.extend(checks.iter().map(|check| visible(&format!("Since the baseline: {check}"))))
            }
            Some(Standing::Fixed) => remarks.push("It failed in the baseline.".to_string()),
            Some(Standing::OldFailure) | None => {}
        }
        remarks.retain(|remark| !remark.is_empty());
        Self {
            kind: kind(test),
            headline: visible(&failure::headline(test)),
            tags: &test.tags,
            place: started.filter(|attempt| !attempt.devices.is_empty()).map(attempt::place).unwrap_or_default(),
            took: started.map(|_| duration(test.seconds())).unwrap_or_default(),
            remarks,
            ..Self::named(test.id.label())
        }
    }

    fn add_details(&mut self, test: &'a TestResult, run: &Run, out: &Path) {
        self.rerun = Some(run.rerun_command(&test.id.label()));
        // Of many, those that show the difference: the deciding one, the first of each sort, then failures.
        let first_that = |failed| test.attempts.iter().position(|it| it.counts() && it.failed() == failed);
        let deciding = test.attempts.iter().position(|one| test.deciding().is_some_and(|it| std::ptr::eq(one, it)));
        let telling = [deciding, first_that(true), first_that(false)];
        let mut chosen: Vec<_> = (0..test.attempts.len()).collect();
        chosen.sort_by_key(|index| (!telling.contains(&Some(*index)), !test.attempts[*index].failed()));
        chosen.truncate(MAX_ATTEMPTS);
        chosen.sort_unstable();
        self.attempts_left_out = test.attempts.len() - chosen.len();
        let open = if test.outcome == Outcome::Flaky { first_that(true) } else { deciding };
        self.attempts =
            chosen.into_iter().map(|index| AttemptView::new(test, index, Some(index) == open, out)).collect();
    }

    /// Whether its logs hold text that the page does not.
    pub fn is_partial(&self) -> bool {
        self.log_link.is_some() || self.attempts_left_out > 0 || self.attempts.iter().any(AttemptView::is_partial)
    }
}
