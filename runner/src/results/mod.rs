//! `results.json`: a run's events, folded up. Every other report is made from it.

pub mod layout;
mod step;
mod test;

pub use step::*;
pub use test::*;

use crate::files::{self, Cannot};
use crate::process::cancel;
use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::Path;

pub const FILE: &str = "results.json";
/// The events of a run that is under way or was killed, one a line after the format version.
pub const JOURNAL: &str = "journal.jsonl";
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format_version: u32,
    pub run: Run,
    pub ending: Ending,
    #[serde(default)]
    pub retired_devices: Vec<Retirement>,
    /// Sorted by scenario, then by name.
    pub tests: Vec<TestResult>,
}

#[derive(Serialize, Deserialize)]
pub struct Version {
    pub format_version: u32,
}

impl Version {
    fn check(text: &str, path: &Path) -> Result<()> {
        match serde_json::from_str::<Self>(text).cannot("read", path)?.format_version {
            1..=FORMAT => Ok(()),
            other => bail!("{} has format version {other}, which needs a newer wavetest", path.display()),
        }
    }
}

impl Default for Results {
    fn default() -> Self {
        Self {
            format_version: FORMAT,
            run: Run::default(),
            ending: Ending::Unfinished,
            retired_devices: Vec::new(),
            tests: Vec::new(),
        }
    }
}

impl Results {
    pub fn exist_in(folder: &Path) -> bool {
        [JOURNAL, FILE].iter().any(|name| folder.join(name).exists())
    }

    /// From the journal if there is one, since that is never behind.
    pub fn read(folder: &Path) -> Result<Self> {
        let journal = folder.join(JOURNAL);
        match journal.exists() {
            true => Self::read_journal(&journal),
            false => Self::read_file(&folder.join(FILE)),
        }
    }

    pub fn read_file(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).cannot("read", path)?;
        let text = text.trim_start_matches('\u{feff}');
        Version::check(text, path)?;
        serde_json::from_str(text).cannot("read", path)
    }

    fn read_journal(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).cannot("read", path)?;
        let text = String::from_utf8_lossy(&bytes);
        // A last line with no end was cut off by a kill or a full disk.
        let mut lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        Version::check(lines.next().unwrap_or_default(), path)?;
        let mut results = Self::default();
        for (number, line) in (2..).zip(lines) {
            let damaged = |cause| anyhow!("{}:{number} is damaged: {cause}", path.display());
            results.apply(serde_json::from_str(line).map_err(damaged)?);
        }
        Ok(results)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::replace(&folder.join(FILE), |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            file.write_all(b"\n")
        })
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Began(run) if run.shared_id.is_some() && run.shared_id == self.run.shared_id => {
                self.run.planned.extend(run.planned);
            }
            Event::Began(run) => *self = Self { run: *run, ..Self::default() },
            Event::Started(_) | Event::Notice(_) => {}
            Event::Retired(retirement) => self.retired_devices.push(retirement),
            Event::Finished(test) => self.add(test),
            // Of the processes that share a run, one that was cut short speaks for all.
            Event::Ended(Ending::Complete) if self.ending != Ending::Unfinished => {}
            Event::Ended(ending) => self.ending = ending,
        }
    }

    /// Replaces an earlier result of the same test.
    pub fn add(&mut self, test: TestResult) {
        match self.tests.binary_search_by(|other| (&other.scenario, &other.name).cmp(&(&test.scenario, &test.name))) {
            Ok(at) => self.tests[at] = test,
            Err(at) => self.tests.insert(at, test),
        }
    }

    /// The planned tests that have no result, each with its scenario.
    pub fn unfinished(&self) -> Vec<(&str, &str)> {
        let finished: HashSet<_> = self.tests.iter().map(|test| &test.name).collect();
        let left = self.run.planned.iter().filter(|(name, _)| !finished.contains(name));
        left.map(|(name, scenario)| (name.as_str(), scenario.as_str())).collect()
    }

    /// Why the unfinished tests did not run.
    pub fn why_unfinished(&self) -> String {
        match &self.ending {
            Ending::FailFast => "the run stopped at the first failure".to_string(),
            Ending::Signal(_) => "the run was interrupted".to_string(),
            Ending::Error(cause) => {
                format!("the run ended with an error: {}", cause.lines().next().unwrap_or_default())
            }
            Ending::Unfinished | Ending::Complete => "the run has not finished".to_string(),
        }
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
                *all_passed.entry(listing.entry.as_str()).or_insert(true) &= test.outcome == Outcome::Passed;
            }
        }
        all_passed.into_iter().filter(|(_, passed)| *passed).map(|(entry, _)| entry).collect()
    }

    pub fn exit_code(&self) -> u8 {
        let outcomes = self.outcomes();
        match self.ending {
            Ending::Signal(signal) => cancel::exit_code(signal),
            Ending::Error(_) => 2,
            _ if outcomes.keys().any(|outcome| outcome.fails_run()) || !self.unfinished().is_empty() => 1,
            _ if outcomes.keys().all(|outcome| *outcome == Outcome::Skipped) => 4,
            _ => 0,
        }
    }
}

pub fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
