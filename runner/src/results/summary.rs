//! A run's events, folded up. Every report is made from this.

use super::event::Event;
use super::run::{CutShort, Ending, Planned, Retirement, Run};
use super::step::Status;
use super::test::{Outcome, Standing, TestResult};
use crate::text::{counted, one_line};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub run: Run,
    pub ending: Ending,
    #[serde(default)]
    pub retired_devices: Vec<Retirement>,
    /// Sorted by target, scenario and name.
    pub tests: Vec<TestResult>,
    /// The attempts so far of tests that have more to come. Their outcomes mean nothing yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub in_progress: Vec<TestResult>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut_short: Vec<CutShort>,
}

/// A run holds one result for each of these. A newer result replaces the older one even if the test
/// has moved to a device of another architecture, or is now written as another kind.
fn sort_key(test: &TestResult) -> [&str; 3] {
    [&test.id.target, &test.scenario, &test.id.name]
}

impl Results {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Began(run) if run.shared_id.is_some() && run.shared_id == self.run.shared_id => {
                self.run.absorb(&run)
            }
            Event::Began(run) => *self = Self { run: *run, ..Self::default() },
            Event::Kept(_) | Event::Started(_) | Event::Notice(_) => {}
            Event::Retired(retirement) => self.retired_devices.push(retirement),
            Event::Attempted(test) => self.add_attempt(*test),
            Event::CutShort(attempt) => self.cut_short.push(attempt),
            Event::Finished(test) => self.add(*test),
            // Of the processes that share a run, one that was cut short speaks for all.
            Event::Ended(Ending::Complete) if self.ending != Ending::Unfinished => {}
            Event::Ended(ending) => self.ending = ending,
        }
    }

    fn add_attempt(&mut self, test: TestResult) {
        match self.in_progress.iter_mut().rfind(|other| sort_key(other) == sort_key(&test)) {
            Some(so_far) => so_far.attempts.extend(test.attempts),
            None => self.in_progress.push(test),
        }
    }

    /// Replaces an earlier result of the same test.
    pub fn add(&mut self, test: TestResult) {
        self.in_progress.retain(|other| sort_key(other) != sort_key(&test));
        match self.tests.binary_search_by(|other| sort_key(other).cmp(&sort_key(&test))) {
            Ok(at) => self.tests[at] = test,
            Err(at) => self.tests.insert(at, test),
        }
    }

    /// The planned tests that have no result.
    pub fn unfinished(&self) -> Vec<Planned<'_>> {
        let finished: HashSet<_> = self.tests.iter().map(|test| [test.id.target.as_str(), &test.id.name]).collect();
        self.run.planned().filter(|test| !finished.contains(&[test.target, test.name])).collect()
    }

    /// Why the unfinished tests did not run.
    pub fn why_unfinished(&self) -> String {
        match &self.ending {
            Ending::FailFast => "the run stopped at the first failure".to_string(),
            Ending::OutOfTime => "the run reached --max-run-time".to_string(),
            Ending::Signal(_) => "the run was interrupted".to_string(),
            Ending::Error(cause) => {
                format!("the run ended with an error: {}", cause.lines().next().unwrap_or_default())
            }
            Ending::Unfinished => "the run has not finished".to_string(),
            Ending::Complete => "the run went on with other tests only".to_string(),
        }
    }

    /// What became of a test that has no result: "did not run" or "did not finish", and why.
    pub fn explain_unfinished(&self, test: &Planned) -> (&'static str, String) {
        match self.progress_of(test) {
            Some(progress) => ("did not finish", format!("{progress}; then {}", self.why_unfinished())),
            None => ("did not run", self.why_unfinished()),
        }
    }

    /// How far a test with no result had got, if that is known.
    pub fn progress_of(&self, test: &Planned) -> Option<String> {
        let stopped = self.cut_short.iter().find(|attempt| attempt.test == test.label());
        let stopped = stopped.map(|it| format!("it was at `{}` after {:.0} s, see {}", it.step, it.seconds, it.folder));
        let parts: Vec<String> = self.failures_so_far(test).into_iter().chain(stopped).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// The failed attempts of a test whose retries or rounds were cut short. They are not its result,
    /// since a retry may pass and the verdict would then depend on when the run was stopped.
    fn failures_so_far(&self, test: &Planned) -> Option<String> {
        let so_far = self.in_progress.iter().find(|it| it.id.target == test.target && it.id.name == test.name)?;
        let failed: Vec<_> = so_far.counted().filter(|attempt| attempt.failed()).collect();
        let last = failed.last()?;
        let step = last.failures().next()?;
        let message = step.failure.as_ref().map_or(step.status.word(), |failure| &failure.message);
        let logs = last.folder.as_ref().map(|folder| format!(", see {folder}")).unwrap_or_default();
        let attempts = counted(failed.len(), "attempt");
        Some(one_line(&format!("{attempts} failed, the last at `{}`: {message}{logs}", step.name)))
    }

    /// Why the run is no pass, when no test that did not run is there to show it.
    pub fn trouble_beyond_tests(&self) -> Option<String> {
        let ended_well = matches!(self.ending, Ending::Complete | Ending::FailFast);
        (!ended_well && self.unfinished().is_empty()).then(|| self.why_unfinished())
    }

    /// In words: the baseline's tests that the suite no longer has. They fail the run.
    pub fn describe_gone(&self) -> Option<String> {
        const MAX_NAMED: usize = 20;
        let gone = &self.run.baseline.as_ref()?.gone;
        let more = gone.len().saturating_sub(MAX_NAMED);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let named = gone[..gone.len().min(MAX_NAMED)].join(", ");
        (!gone.is_empty()).then(|| format!("passed in the baseline, and now gone: {named}{more}"))
    }

    pub fn old_failures(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| test.baseline == Some(Standing::OldFailure))
    }

    /// The tests that took longest, with all their attempts.
    pub fn slowest(&self, count: usize) -> Vec<&TestResult> {
        let mut tests: Vec<&TestResult> = self.tests.iter().filter(|test| test.seconds() > 0.0).collect();
        tests.sort_by(|one, other| other.seconds().total_cmp(&one.seconds()));
        tests.truncate(count);
        tests
    }

    pub fn outcomes(&self) -> BTreeMap<Outcome, usize> {
        tally(self.tests.iter().map(|test| test.outcome))
    }

    pub fn statuses(&self) -> BTreeMap<Status, usize> {
        tally(self.tests.iter().flat_map(TestResult::steps).map(|step| step.status))
    }

    /// For each target, the tests that fail on it alone: they ran on another target too, and fail on no other.
    pub fn failures_of_one_target(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut by_name: BTreeMap<&str, Vec<&TestResult>> = BTreeMap::new();
        for test in self.tests.iter().filter(|test| test.outcome != Outcome::Skipped) {
            by_name.entry(&test.id.name).or_default().push(test);
        }
        let fails = |test: &&&TestResult| test.outcome.fails_run() || test.outcome == Outcome::KnownFailure;
        let mut by_target: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, tests) in by_name.iter().filter(|(_, tests)| tests.len() > 1) {
            if let [only] = tests.iter().filter(fails).collect::<Vec<_>>()[..]
                && only.outcome.fails_run()
            {
                by_target.entry(&only.id.target).or_default().push(name);
            }
        }
        by_target
    }

    /// The known-failure entries whose tests ran and did not fail.
    pub fn stale_entries(&self) -> Vec<&str> {
        let mut all_passed = BTreeMap::new();
        for test in self.tests.iter().filter(|test| test.outcome != Outcome::Skipped) {
            if let Some(listing) = &test.known_failure {
                *all_passed.entry(listing.entry.as_str()).or_insert(true) &=
                    matches!(test.outcome, Outcome::Passed | Outcome::Incomplete);
            }
        }
        all_passed.into_iter().filter(|(_, passed)| *passed).map(|(entry, _)| entry).collect()
    }
}

pub fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
