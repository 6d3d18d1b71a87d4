//! What a run was asked to do, on which targets, and how it ended.

use super::here::{host_name, now};
use super::identity::TestId;
use super::options::OptionWords;
use super::shard::Shard;
use crate::fingerprint::Fingerprint;
use crate::process::shell_words;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
    pub defines: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Equal in shards that were cut from the same tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite_digest: Option<String>,
    /// The parts that all its tests share.
    #[serde(skip_serializing_if = "Fingerprint::is_empty")]
    pub fingerprint: Fingerprint,
    /// With their paths made absolute.
    pub options: OptionWords,
    /// The command that reruns a test, up to the test's name.
    pub rerun: Vec<String>,
    #[serde(flatten, with = "first_inline")]
    pub targets: Vec<TargetRun>,
}

/// One target's share of a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetRun {
    #[serde(rename = "target")]
    pub facts: Facts,
    /// Why this target was chosen.
    #[serde(rename = "target_reason")]
    pub reason: String,
    pub devices: Vec<String>,
    /// Every test that is to run on it, with its scenario.
    pub planned: BTreeMap<String, String>,
}

/// What scenarios can know about a target. Each transcript records it too, for replay.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub name: String,
    /// Every architecture that is built for. The first is `target.arch`.
    pub arch: Vec<String>,
    pub wave_size: u32,
    pub devices: usize,
    pub features: Vec<String>,
    /// The debugger's banner line.
    pub debugger: String,
    pub debugger_version: Vec<u64>,
}

/// In the file, the first target's fields are the run's own, and any others are in `further_targets`.
mod first_inline {
    use super::TargetRun;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Stored {
        #[serde(flatten)]
        first: TargetRun,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        further_targets: Vec<TargetRun>,
    }

    pub fn serialize<S: Serializer>(targets: &[TargetRun], serializer: S) -> Result<S::Ok, S::Error> {
        let mut targets = targets.iter().cloned();
        Stored { first: targets.next().unwrap_or_default(), further_targets: targets.collect() }.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<TargetRun>, D::Error> {
        let Stored { first, further_targets } = Stored::deserialize(deserializer)?;
        Ok([vec![first], further_targets].concat())
    }
}

/// A test that is to run. Its architecture and kind are known only once it has a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Planned<'a> {
    pub target: &'a str,
    pub name: &'a str,
    pub scenario: &'a str,
}

impl Run {
    pub fn rerun_command(&self, test: &str) -> String {
        let ends_options = test.starts_with('-').then_some("--");
        shell_words(&self.rerun.iter().map(String::as_str).chain(ends_options).chain([test]).collect::<Vec<_>>())
    }

    /// Makes it a whole run whose results are in `out`, no longer a shard.
    pub fn unshard(&mut self, out: &str) {
        self.shard = None;
        self.options = self.options.without(&["shard"]);
        for word in &mut self.rerun {
            if let Some(option) = ["--out=", "WAVETEST_OUT="].iter().find(|option| word.starts_with(**option)) {
                *word = format!("{option}{out}");
            }
        }
    }

    pub fn planned(&self) -> impl Iterator<Item = Planned<'_>> {
        self.targets.iter().flat_map(|part| {
            part.planned.iter().map(|(name, scenario)| Planned { target: &part.facts.name, name, scenario })
        })
    }

    pub fn plans(&self, test: &TestId) -> bool {
        self.targets.iter().any(|part| part.facts.name == test.target && part.planned.contains_key(&test.name))
    }

    /// One fact of every target, as in "rocm, host".
    pub fn listed(&self, fact: impl Fn(&TargetRun) -> String) -> String {
        let each: Vec<String> = self.targets.iter().map(fact).filter(|text| !text.is_empty()).collect();
        each.join(", ")
    }

    /// Takes in another process's or shard's share of the same run.
    pub fn absorb(&mut self, other: &Run) {
        for theirs in &other.targets {
            let Some(ours) = self.targets.iter_mut().find(|ours| ours.facts.name == theirs.facts.name) else {
                self.targets.push(theirs.clone());
                continue;
            };
            ours.planned.extend(theirs.planned.clone());
            add_missing(&mut ours.devices, &theirs.devices);
            add_missing(&mut ours.facts.arch, &theirs.facts.arch);
        }
    }
}

fn add_missing(list: &mut Vec<String>, more: &[String]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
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
    /// The test that had it. Empty if it failed the probe before a test.
    pub test: String,
    pub cause: String,
}

impl Retirement {
    pub fn now(device: &str, test: &str, cause: String) -> Self {
        Self { host: host_name(), device: device.to_string(), at: now(), test: test.to_string(), cause }
    }

    pub fn describe(&self) -> String {
        let after = if self.test.is_empty() { String::new() } else { format!(" after {}", self.test) };
        format!("device {} on {} left the pool{after}: {}", self.device, self.host, self.cause)
    }
}
