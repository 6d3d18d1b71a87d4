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
    /// Its file's path under `scenarios/`, without `.toml`.
    pub scenario: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub tags: Vec<String>,
    pub outcome: Outcome,
    /// Its entry in the known-failures file, whether or not it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_failure: Option<Listing>,
    #[serde(default, skip_serializing_if = "Fingerprint::is_empty")]
    pub fingerprint: Fingerprint,
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub entry: String,
    pub reason: String,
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
            outcome: Outcome::Failed,
            known_failure: None,
            fingerprint,
            attempts,
        };
        result.decide();
        result
    }

    /// Works out the outcome from the attempts, as if no failure were known.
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
        self.id.arch = self.deciding_arch();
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
