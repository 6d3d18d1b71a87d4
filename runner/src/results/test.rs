//! What a run tells its reporters. These types are part of `results.json`.

use super::{FailureKind, Status, StepResult};
use crate::diagnostics::render_all;
use crate::diagnostics::source::Source;
use crate::plan::Broken;
use crate::plan::select::Shard;
use crate::plan::test::ScenarioTest;
use crate::process::shell_words;
use crate::target::facts::Facts;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Began(Box<Run>),
    /// An attempt at this test.
    Started(String),
    /// For the person watching.
    Notice(String),
    Retired(Retirement),
    Finished(TestResult),
    Ended(Ending),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The version that ran.
    pub wavetest: String,
    /// Set when several processes make up the run, as under nextest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_id: Option<String>,
    /// Seconds since 1970, as are all times here.
    pub started: f64,
    pub host: String,
    pub mode: Mode,
    pub target: Facts,
    pub target_reason: String,
    pub devices: Vec<String>,
    pub defines: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Equal in shards that were cut from the same tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite_digest: Option<String>,
    /// The command that reruns a test, up to the test's name.
    pub rerun: Vec<String>,
    /// Every test that is to run, with its scenario.
    pub planned: BTreeMap<String, String>,
}

impl Run {
    pub fn rerun_command(&self, test: &str) -> String {
        let ends_options = test.starts_with('-').then_some("--");
        shell_words(&self.rerun.iter().map(String::as_str).chain(ends_options).chain([test]).collect::<Vec<_>>())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Live,
    Replay,
    BuildOnly,
}

impl Mode {
    /// What every report must say, so that nobody takes these results for a real run's.
    pub fn caveat(self) -> Option<&'static str> {
        match self {
            Mode::Live => None,
            Mode::Replay => Some("replayed from transcripts: no debugger ran"),
            Mode::BuildOnly => Some("built only: no debugger ran"),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Still running, or killed.
    #[default]
    Unfinished,
    Complete,
    FailFast,
    Signal(u8),
    Error(String),
}

/// A device that left the pool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Retirement {
    pub host: String,
    pub device: String,
    pub at: f64,
    /// The test that had it.
    pub test: String,
    pub cause: String,
}

impl Retirement {
    pub fn now(device: &str, test: &str, cause: String) -> Self {
        Self { host: host_name(), device: device.to_string(), at: now(), test: test.to_string(), cause }
    }

    pub fn describe(&self) -> String {
        format!("device {} on {} left the pool after {}: {}", self.device, self.host, self.test, self.cause)
    }
}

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
            Outcome::Passed => "PASS",
            Outcome::Skipped => "SKIP",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub name: String,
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
            false => Outcome::Passed,
        }
    }
}

impl TestResult {
    /// The attempts are `--repeat` rounds if `repeated`, else a first try and its retries.
    pub fn new(test: &ScenarioTest, attempts: Vec<Attempt>, repeated: bool) -> Self {
        let mut result = Self {
            name: test.name.clone(),
            scenario: test.id.clone(),
            description: test.scenario.description.clone(),
            tags: test.scenario.tags.clone(),
            outcome: Outcome::Failed,
            known_failure: None,
            attempts,
        };
        let outcomes: Vec<_> = result.counted().map(Attempt::outcome).collect();
        let differ = outcomes.windows(2).any(|pair| pair[0] != pair[1]);
        result.outcome = match outcomes.last() {
            _ if repeated && (differ || !result.disagreements().is_empty()) => Outcome::Inconsistent,
            Some(Outcome::Passed) if differ => Outcome::Flaky,
            // A retry that checked nothing does not undo a failure.
            Some(&last) if !differ => last,
            _ => Outcome::Failed,
        };
        result
    }

    /// A file that does not load, as one failed test.
    pub fn of_broken(file: &Broken) -> Self {
        let errors = anstream::adapter::strip_str(&render_all(&file.errors)).to_string();
        let start = Source::new(format!("scenarios/{}.toml", file.id), "").span(0..0);
        let place = file.errors.iter().find_map(|error| error.span.as_ref()).unwrap_or(&start);
        let failure = FailureKind::Invalid.failure("the file has errors").actual(&errors);
        Self {
            name: file.id.clone(),
            scenario: file.id.clone(),
            description: String::new(),
            tags: Vec::new(),
            outcome: Outcome::Failed,
            known_failure: None,
            attempts: vec![Attempt::unstarted(StepResult::new("load".to_string(), place, failure.into()))],
        }
    }

    pub fn counted(&self) -> impl DoubleEndedIterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| attempt.counts())
    }

    /// The attempt whose steps stand for the test.
    pub fn deciding(&self) -> Option<&Attempt> {
        let failing = self.counted().rfind(|attempt| attempt.failed());
        failing.filter(|_| self.outcome != Outcome::Flaky).or(self.counted().next_back())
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

/// To the millisecond.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as f64 / 1000.0
}

/// Slurm's name for the machine, where there is one: several nodes may share a host name.
pub fn host_name() -> String {
    let own = || nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
    std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| own())
}
