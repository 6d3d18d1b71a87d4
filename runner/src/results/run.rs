//! What a run was asked to do, on which targets, and how it ended.

use super::here::{host_name, now};
use super::identity::{TestId, label};
use super::options::OptionWords;
use super::shard::Shard;
use crate::fingerprint::Fingerprint;
use crate::process::{cancel, shell_words};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What `--label` says of a run, such as the debugger's commit.
pub type Labels = BTreeMap<String, String>;

/// "branch=main, commit=1f3a".
pub fn labels_text(labels: &Labels) -> String {
    let each: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    crate::text::one_line(&each.join(", "))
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
    pub defines: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineInfo>,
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

/// What a run's results say of its baseline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineInfo {
    pub path: String,
    /// A hash of its results.
    pub digest: String,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// The files that had passing checks in it, which no test of this run has any more.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gone: Vec<String>,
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
    /// Those that this machine or this debugger lacks, whatever the architecture.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withheld_features: Vec<String>,
    /// The debugger's banner line.
    pub debugger: String,
    pub debugger_version: Vec<u64>,
    pub debugger_path: String,
    /// For `hip`, `c` and `c++`, as far as the machine has them.
    pub compilers: BTreeMap<String, Compiler>,
    /// The family of the host's C compiler: `GCC`, `LLVM`, or empty for any other.
    pub toolchain: String,
    /// The user's flags for every build.
    pub flags: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compiler {
    pub path: String,
    /// Its banner line.
    pub version: String,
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
    shows_target: bool,
}

impl<'a> Planned<'a> {
    pub fn new(on_target: &'a TestId, name: &'a str, scenario: &'a str) -> Self {
        Self { target: &on_target.target, name, scenario, shows_target: on_target.shows_target }
    }

    pub fn label(&self) -> String {
        label(self.name, self.shows_target.then_some(self.target))
    }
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
        let shows_target = self.targets.len() > 1;
        self.targets.iter().flat_map(move |part| {
            let target = &part.facts.name;
            part.planned.iter().map(move |(name, scenario)| Planned { target, name, scenario, shows_target })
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
        for (key, value) in &other.labels {
            let ours = self.labels.entry(key.clone()).or_insert_with(|| value.clone());
            if ours != value && !ours.split(" | ").any(|part| part == value) {
                *ours += &format!(" | {value}");
            }
        }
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
    /// It reached `--max-run-time`.
    OutOfTime,
    Signal(u8),
    Error(String),
}

impl Ending {
    /// How a run ends that `cancel::signal` has stopped.
    pub fn of_signal(signal: u8) -> Self {
        if signal == cancel::TIME_IS_UP { Self::OutOfTime } else { Self::Signal(signal) }
    }
}

/// An attempt that was under way when the run reached `--max-run-time`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CutShort {
    /// As reports call it.
    pub test: String,
    /// The step that it had got to.
    pub step: String,
    pub seconds: f64,
    /// Its logs, relative to the results folder.
    pub folder: String,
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
    /// The end of `dmesg` at that time, or why it could not be read.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kernel_log: String,
}

impl Retirement {
    pub fn now(device: &str, test: &str, cause: String, kernel_log: String) -> Self {
        Self { host: host_name(), device: device.to_string(), at: now(), test: test.to_string(), cause, kernel_log }
    }

    pub fn describe(&self) -> String {
        let after = if self.test.is_empty() { String::new() } else { format!(" after {}", self.test) };
        format!("device {} on {} left the pool{after}: {}", self.device, self.host, self.cause)
    }
}
