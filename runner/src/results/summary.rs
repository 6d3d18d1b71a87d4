//! A run's events, folded up. Every report is made from this.

use super::event::Event;
use super::run::{Ending, Planned, Retirement, Run};
use super::step::Status;
use super::test::{Outcome, TestResult};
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
            Ending::Signal(_) => "the run was interrupted".to_string(),
            Ending::Error(cause) => {
                format!("the run ended with an error: {}", cause.lines().next().unwrap_or_default())
            }
            Ending::Unfinished => "the run has not finished".to_string(),
            Ending::Complete => "the run went on with other tests only".to_string(),
        }
    }

    /// Why the run is no pass, when no test that did not run is there to show it.
    pub fn trouble_beyond_tests(&self) -> Option<String> {
        let ended_well = matches!(self.ending, Ending::Complete | Ending::FailFast);
        (!ended_well && self.unfinished().is_empty()).then(|| self.why_unfinished())
    }

    pub fn outcomes(&self) -> BTreeMap<Outcome, usize> {
        tally(self.tests.iter().map(|test| test.outcome))
    }

    pub fn statuses(&self) -> BTreeMap<Status, usize> {
        tally(self.tests.iter().flat_map(TestResult::steps).map(|step| step.status))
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
