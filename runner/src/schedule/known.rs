//! `--known-failures`: tests whose failures do not fail the run.

use super::known_file::{Entry, KnownFile};
use crate::expr::Vars;
use crate::results::{Attempt, Listing, Outcome, TestResult, exp_name};
use anyhow::Result;
use std::path::Path;

#[derive(Default)]
pub struct KnownFailures {
    /// Those whose conditions hold.
    entries: Vec<Entry>,
    pub warnings: Vec<String>,
}

impl KnownFailures {
    /// `target` has the variables that conditions may use.
    pub fn read(path: &Path, target: &Vars) -> Result<Self> {
        let KnownFile { entries, warnings } = KnownFile::read(path, target)?;
        Ok(Self { entries, warnings })
    }

    /// The entries that name no test, as far as `is_test` knows.
    pub fn strays(&self, is_test: impl Fn(&str) -> bool) -> Vec<&str> {
        let exists = |test: &str| {
            let id = test.strip_suffix(".exp").map(|id| id.strip_prefix("scenarios/").unwrap_or(id));
            is_test(id.unwrap_or(test))
        };
        self.entries.iter().map(|entry| entry.test.as_str()).filter(|test| !exists(test)).collect()
    }

    fn listing<'k>(&'k self, name: &str, id: &str, attempt: &Attempt) -> Vec<&'k Entry> {
        let (exp, is_clang) = (exp_name(id), attempt.compiler.contains("clang"));
        let applies = |entry: &&Entry| {
            [name, id, &exp].contains(&entry.test.as_str()) && entry.with_clang.is_none_or(|wanted| wanted == is_clang)
        };
        self.entries.iter().filter(applies).collect()
    }

    /// Whether an entry excuses all of this test, whatever it runs on.
    pub fn lists_whole_test(&self, name: &str, scenario: &str) -> bool {
        let names = [name, scenario, &exp_name(scenario)];
        let is_whole = |entry: &&Entry| entry.steps.is_empty() && entry.with_clang.is_none();
        self.entries.iter().filter(is_whole).any(|entry| names.contains(&entry.test.as_str()))
    }

    /// Whether every failure of the attempt is listed.
    pub fn covers(&self, name: &str, id: &str, attempt: &Attempt) -> bool {
        let entries = self.listing(name, id, attempt);
        // A step may be named with or without the matrix values that lead its full name.
        let label = name.strip_prefix(id).and_then(|rest| rest.strip_prefix('[')?.strip_suffix(']'));
        let short =
            |step: &'_ str| label.and_then(|label| Some(step.strip_prefix(label)?.strip_prefix(": ")?.to_string()));
        attempt.failures().all(|step| {
            let names = |listed: &String| *listed == step.name || Some(listed) == short(&step.name).as_ref();
            entries.iter().any(|entry| entry.steps.is_empty() || entry.steps.iter().any(names))
        })
    }

    pub fn apply(&self, result: &mut TestResult) {
        let (name, id) = (&result.id.name, &result.scenario);
        let Some(deciding) = result.deciding() else { return };
        let Some(entry) = self.listing(name, id, deciding).into_iter().next() else { return };
        let all_listed = match result.outcome {
            Outcome::Failed => self.covers(name, id, deciding),
            Outcome::Inconsistent => result.counted().all(|attempt| self.covers(name, id, attempt)),
            _ => false,
        };
        if all_listed {
            result.outcome = Outcome::KnownFailure;
        }
        result.known_failure = Some(Listing { entry: entry.test.clone(), reason: entry.reason.clone() });
    }
}
