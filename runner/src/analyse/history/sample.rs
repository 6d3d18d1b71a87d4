//! The little that the history keeps of one test in one run.

use crate::results::{Attempt, Outcome, TestResult, cause};
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Passed,
    /// Some attempts failed and some passed.
    Flaky,
    Failed,
    Known,
    Skipped,
    /// It was planned, and has no result.
    NotRun,
    /// The run does not have this test.
    Absent,
}

#[derive(Debug, Clone)]
pub struct Sample {
    /// Its position among the runs.
    pub run: usize,
    pub state: State,
    pub arch: Arc<str>,
    /// Those that passed or failed, and that no bad device is to blame for.
    pub tries: Vec<Try>,
    /// How long its passing attempt took.
    pub seconds: Option<f64>,
    pub cause: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Try {
    /// `None` unless it had exactly one.
    pub device: Option<Arc<str>>,
    pub failed: bool,
}

/// Keeps one copy of each name.
#[derive(Default)]
pub struct Names(HashSet<Arc<str>>);

impl Names {
    fn get(&mut self, name: &str) -> Arc<str> {
        if let Some(known) = self.0.get(name) {
            return known.clone();
        }
        let name: Arc<str> = name.into();
        self.0.insert(name.clone());
        name
    }
}

pub fn device_name(host: &str, device: &str) -> String {
    format!("device {device} on {host}")
}

impl Sample {
    pub fn not_run(names: &mut Names) -> Self {
        Self { run: 0, state: State::NotRun, arch: names.get(""), tries: Vec::new(), seconds: None, cause: None }
    }

    pub fn new(test: &TestResult, names: &mut Names) -> Self {
        let has_result = |attempt: &&Attempt| !attempt.steps.iter().all(|step| step.status.is_skip());
        let mut tries = Vec::new();
        for attempt in test.counted().filter(has_result) {
            let device = match &attempt.devices[..] {
                [device] => Some(names.get(&device_name(&attempt.host, device))),
                _ => None,
            };
            tries.push(Try { device, failed: attempt.failed() });
        }
        let state = match test.outcome {
            Outcome::Failed => State::Failed,
            Outcome::Inconsistent | Outcome::Flaky => State::Flaky,
            Outcome::KnownFailure => State::Known,
            Outcome::Incomplete | Outcome::Passed => State::Passed,
            Outcome::Skipped => State::Skipped,
        };
        let passing = test.counted().filter(has_result).rfind(|attempt| !attempt.failed());
        let failing = test.counted().rfind(|attempt| attempt.failed());
        Self {
            run: 0,
            state,
            arch: names.get(&test.id.arch),
            tries,
            seconds: passing.map(|attempt| attempt.seconds),
            cause: failing.and_then(|attempt| cause::of_attempt(attempt, test)),
        }
    }

    /// A test that failed before it started has no architecture, and takes that of its `previous` sample.
    pub fn placed_after(mut self, previous: Option<&Sample>, run: usize) -> Self {
        if let Some(previous) = previous.filter(|_| self.arch.is_empty()) {
            self.arch = previous.arch.clone();
        }
        Self { run, ..self }
    }

    pub fn failures(&self) -> usize {
        self.tries.iter().filter(|attempt| attempt.failed).count()
    }

    pub fn always_failed(&self) -> bool {
        !self.tries.is_empty() && self.failures() == self.tries.len()
    }

    pub fn has_pass(&self) -> bool {
        self.failures() < self.tries.len()
    }
}

/// The samples that tell something, for each architecture.
pub fn by_arch(samples: &[Sample]) -> BTreeMap<&str, Vec<&Sample>> {
    let mut series: BTreeMap<&str, Vec<&Sample>> = BTreeMap::new();
    for sample in samples.iter().filter(|sample| !sample.tries.is_empty()) {
        series.entry(&sample.arch).or_default().push(sample);
    }
    series
}

/// The device of every failed attempt, if they all had the same one.
pub fn only_failing_device<'a>(samples: &[&'a Sample]) -> Option<&'a Arc<str>> {
    let mut devices = samples.iter().flat_map(|sample| &sample.tries).filter(|it| it.failed).map(|it| &it.device);
    let first = devices.next()?;
    if devices.all(|device| device == first) { first.as_ref() } else { None }
}
