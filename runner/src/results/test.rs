//! A test's attempts, and the outcome that follows from them.

use super::here::{host_name, now};
use super::identity::{TestId, TestInfo};
use super::step::{Status, StepResult};
use crate::fingerprint::Fingerprint;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// In the order in which reports show them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Failed,
    /// Its `--repeat` rounds disagree.
    Inconsistent,
    /// It passed on a retry.
    Flaky,
    KnownFailure,
    /// Nothing failed, but it reached a `todo`, so some of its checks are missing.
    Incomplete,
    Passed,
    /// Every result is UNSUPPORTED or UNTESTED.
    Skipped,
}

impl Outcome {
    /// Unless a baseline has the same failure; see `TestResult::fails_run`.
    pub fn fails_run(self) -> bool {
        matches!(self, Outcome::Failed | Outcome::Inconsistent)
    }

    pub fn word(self) -> &'static str {
        match self {
            Outcome::Failed => "FAIL",
            Outcome::Inconsistent => "INCONSISTENT",
            Outcome::Flaky => "FLAKY",
            Outcome::KnownFailure => "KNOWN",
            Outcome::Incomplete => "TODO",
            Outcome::Passed => "PASS",
            Outcome::Skipped => "SKIP",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    #[serde(flatten)]
    pub id: TestId,
    /// Its file's path under `scenarios/` or in the DejaGnu test suite, without the extension.
    pub scenario: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_not_scenario: Option<String>,
    pub outcome: Outcome,
    /// Its entry in the known-failures file, whether or not it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_failure: Option<Listing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Standing>,
    #[serde(default, skip_serializing_if = "Fingerprint::is_empty")]
    pub fingerprint: Fingerprint,
    pub attempts: Vec<Attempt>,
}

/// How a result stands to the baseline. A test that has not changed, and does not fail, has none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum Standing {
    Regression {
        /// The changes, as `compare` lists them.
        checks: Vec<String>,
        /// The names of the steps that newly fail.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        steps: Vec<String>,
    },
    /// It fails only where it failed before.
    OldFailure,
    Fixed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub entry: String,
    pub reason: String,
    /// The failing steps that the file excuses, in a test that has other failures too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    /// Relative to the results folder. A test that never started has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// Which of the `--repeat` rounds it belongs to, from 0.
    pub round: usize,
    pub started: f64,
    pub seconds: f64,
    pub host: String,
    pub devices: Vec<String>,
    pub arch: String,
    pub debugger: String,
    pub compiler: String,
    /// A device that failed its health probe afterwards, which voids the attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken_device: Option<String>,
    pub steps: Vec<StepResult>,
}

impl Attempt {
    /// For a test that is decided without starting it.
    pub fn unstarted(step: StepResult) -> Self {
        Self { started: now(), host: host_name(), steps: vec![step], ..Self::default() }
    }

    pub fn counts(&self) -> bool {
        self.broken_device.is_none()
    }

    pub fn failures(&self) -> impl Iterator<Item = &StepResult> {
        self.steps.iter().filter(|step| step.status.fails_test())
    }

    pub fn failed(&self) -> bool {
        self.failures().next().is_some()
    }

    /// The step in which the debugger crashed.
    pub fn crash(&self) -> Option<&StepResult> {
        self.failures().find(|step| step.failure.as_ref().is_some_and(|failure| failure.kind.is_crash()))
    }

    fn outcome(&self) -> Outcome {
        match self.failed() {
            true => Outcome::Failed,
            false if self.steps.iter().all(|step| step.status.is_skip()) => Outcome::Skipped,
            false if self.steps.iter().any(|step| step.is_todo) => Outcome::Incomplete,
            false => Outcome::Passed,
        }
    }
}

impl TestResult {
    pub fn new(info: &TestInfo, fingerprint: Fingerprint, attempts: Vec<Attempt>) -> Self {
        let mut result = Self {
            id: info.id.clone(),
            scenario: info.scenario.clone(),
            description: info.description.clone(),
            tags: info.tags.clone(),
            why_not_scenario: info.why_not_scenario.clone(),
            outcome: Outcome::Failed,
            known_failure: None,
            baseline: None,
            fingerprint,
            attempts,
        };
        result.decide();
        result
    }

    /// Works out the outcome from the attempts, with no known failures and no baseline.
    pub fn decide(&mut self) {
        let outcomes: Vec<_> = self.counted().map(Attempt::outcome).collect();
        let differ = outcomes.windows(2).any(|pair| pair[0] != pair[1]);
        let is_repeated = self.attempts.iter().any(|attempt| attempt.round > 0);
        self.outcome = match outcomes.last() {
            _ if is_repeated && (differ || !self.disagreements().is_empty()) => Outcome::Inconsistent,
            Some(Outcome::Passed) if differ => Outcome::Flaky,
            Some(Outcome::Incomplete) => Outcome::Incomplete,
            // A retry that checked nothing does not undo a failure.
            Some(&last) if !differ => last,
            _ => Outcome::Failed,
        };
        self.known_failure = None;
        self.baseline = None;
        self.id.arch = self.deciding_arch();
    }

    pub fn fails_run(&self) -> bool {
        match self.baseline {
            Some(Standing::Regression { .. }) => true,
            Some(Standing::OldFailure) => false,
            Some(Standing::Fixed) | None => self.outcome.fails_run(),
        }
    }

    pub(super) fn deciding_arch(&self) -> String {
        self.deciding().map(|attempt| attempt.arch.clone()).unwrap_or_default()
    }

    pub fn counted(&self) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| attempt.counts())
    }

    /// The attempt whose steps stand for the test.
    pub fn deciding(&self) -> Option<&Attempt> {
        let failing = self.counted().rfind(|attempt| attempt.failed());
        failing.filter(|_| !matches!(self.outcome, Outcome::Flaky | Outcome::Incomplete)).or(self.counted().next_back())
    }

    /// The attempt's first failure that the baseline does not have, or else its first.
    pub fn first_failure<'a>(&self, attempt: &'a Attempt) -> Option<&'a StepResult> {
        let is_new = |step: &&StepResult| match &self.baseline {
            Some(Standing::Regression { steps, .. }) => steps.contains(&step.name),
            _ => false,
        };
        attempt.failures().find(is_new).or_else(|| attempt.failures().next())
    }

    /// The attempt's failure that matters most: a crash, or else the first.
    pub fn main_failure<'a>(&self, attempt: &'a Attempt) -> Option<&'a StepResult> {
        attempt.crash().or_else(|| self.first_failure(attempt))
    }

    pub fn steps(&self) -> &[StepResult] {
        self.deciding().map_or(&[], |attempt| &attempt.steps)
    }

    pub fn seconds(&self) -> f64 {
        self.attempts.iter().map(|attempt| attempt.seconds).sum()
    }

    /// The names of the steps that did not come out the same in every attempt that reached them.
    pub fn disagreements(&self) -> Vec<&str> {
        let mut first: HashMap<&str, Status> = HashMap::new();
        let steps = self.counted().flat_map(|attempt| &attempt.steps);
        let differing = steps.filter(|step| *first.entry(&step.name).or_insert(step.status) != step.status);
        differing.map(|step| step.name.as_str()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn skip_reason(&self) -> &str {
        self.steps().iter().find_map(|step| step.reason.as_deref()).unwrap_or("it checked nothing on this target")
    }
}
