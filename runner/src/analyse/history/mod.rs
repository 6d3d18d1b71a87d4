//! Many runs side by side: since when a test fails, how flaky it is, what it follows, and how fast it is.

mod chance;
pub mod console;
mod devices;
mod findings;
mod load;
pub mod page;
mod sample;
mod speed;
mod streaks;
#[cfg(test)]
mod tests;
mod wording;

pub use load::{Loaded, Unread};

use crate::results::label;
use devices::BadDevice;
use findings::Findings;
use load::{RunSummary, TestKey};
use sample::{Sample, State};
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};

/// What `--format json` prints.
#[derive(Serialize)]
pub struct History {
    /// Oldest first.
    runs: Vec<RunSummary>,
    unread: Vec<Unread>,
    bad_devices: Vec<BadDevice>,
    tests: Vec<TestHistory>,
}

#[derive(Serialize)]
struct TestHistory {
    /// With its target, if the runs have several.
    name: String,
    target: String,
    /// One for each run.
    results: Vec<State>,
    #[serde(flatten)]
    findings: Findings,
    /// The name without the target.
    #[serde(skip)]
    plain_name: String,
}

impl History {
    pub fn new(Loaded { runs: loaded, unread }: Loaded) -> Self {
        let mut by_test: BTreeMap<TestKey, Vec<Sample>> = BTreeMap::new();
        let mut runs = Vec::new();
        for (index, run) in loaded.into_iter().enumerate() {
            for (key, sample) in run.samples {
                let samples = by_test.entry(key).or_default();
                samples.push(sample.placed_after(samples.last(), index));
            }
            runs.push(run.summary);
        }
        let has_several_targets = by_test.keys().map(|key| &key.target).collect::<HashSet<_>>().len() > 1;
        let name_of = |key: &TestKey| label(&key.name, has_several_targets.then_some(&key.target));
        let (keys, mut samples): (Vec<TestKey>, Vec<Vec<Sample>>) = by_test.into_iter().unzip();

        let names: Vec<String> = keys.iter().map(name_of).collect();
        let bad_devices = devices::find_and_discount(&mut samples, &names, &runs);
        let mut tests = Vec::new();
        for ((key, name), samples) in keys.into_iter().zip(names).zip(&samples) {
            let mut results = vec![State::Absent; runs.len()];
            samples.iter().for_each(|sample| results[sample.run] = sample.state);
            let findings = Findings::new(samples, &runs);
            tests.push(TestHistory { name, target: key.target, results, findings, plain_name: key.name });
        }
        Self { runs, unread, bad_devices, tests }
    }
}
