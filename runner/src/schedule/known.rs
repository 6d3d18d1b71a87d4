//! `--known-failures`: tests whose failures do not fail the run.

use super::known_condition;
use super::known_file::{Entry, KnownFile};
use crate::diagnostics::Diagnostic;
use crate::expr::Vars;
use crate::results::{Attempt, Facts, Listing, Outcome, Status, StepResult, TestResult, exp_name, matrix_values};
use crate::target::config::{Config, Definition};
use anyhow::Result;
use indexmap::IndexSet;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

#[derive(Default)]
pub struct KnownFailures {
    entries: Vec<Entry>,
    /// The positions in `entries` for each name that they give.
    by_test: HashMap<String, Vec<usize>>,
    /// `None` only when there is no file.
    target: Option<Subject>,
    pub warnings: Vec<String>,
}

/// The target that conditions ask about.
struct Subject {
    definition: Arc<Definition>,
    facts: Facts,
}

impl Subject {
    /// The variables that the attempt's test saw.
    fn vars_in(&self, attempt: &Attempt) -> Vars {
        if attempt.arch.is_empty() || attempt.arch == self.facts.arch.join(",") {
            return self.facts.vars(&self.definition);
        }
        let arch = attempt.arch.split(',').map(str::to_string).collect();
        self.facts.on_all(&self.definition, arch).vars(&self.definition)
    }

    /// The run's host toolchain. Old recordings lack it, so there the test's compiler tells.
    fn toolchain_in(&self, attempt: &Attempt) -> &str {
        match self.facts.compilers.is_empty() {
            true if attempt.compiler.contains("clang") => "LLVM",
            true => "GCC",
            false => &self.facts.toolchain,
        }
    }

    /// The variables on the target as a whole, and on each of its architectures.
    fn views(&self) -> Vec<Vars> {
        let each = self.facts.arch.iter().filter(|_| self.facts.arch.len() > 1);
        let each = each.map(|arch| self.facts.on(&self.definition, arch));
        [self.facts.clone()].into_iter().chain(each).map(|facts| facts.vars(&self.definition)).collect()
    }
}

/// The entries that apply to one attempt at a test.
struct Listed<'a> {
    entries: Vec<&'a Entry>,
    /// The matrix values that lead the full names of the test's steps.
    label: Option<&'a str>,
}

impl KnownFailures {
    pub fn read(path: &Path, config: &Config, facts: &Facts) -> Result<Self> {
        let target = Subject { definition: config.target(&facts.name)?.clone(), facts: facts.clone() };
        let views = target.views();
        let KnownFile { entries, warnings } = KnownFile::read(path, |when| {
            known_condition::check(when, config, &views[0])?;
            let evaluates = views.iter().try_for_each(|vars| when.value.holds(vars).map(drop));
            evaluates.map_err(|cause| Diagnostic::error(&when.span, cause))
        })?;
        let mut by_test: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, entry) in entries.iter().enumerate() {
            by_test.entry(entry.test.clone()).or_default().push(position);
        }
        Ok(Self { entries, by_test, target: Some(target), warnings })
    }

    fn views(&self) -> Vec<Vars> {
        self.target.as_ref().map(Subject::views).unwrap_or_default()
    }

    /// The entries that name no test, as far as `is_test` knows.
    pub fn strays(&self, is_test: impl Fn(&str) -> bool) -> Vec<&str> {
        let exists = |test: &str| {
            let id = test.strip_suffix(".exp").map(|id| id.strip_prefix("scenarios/").unwrap_or(id));
            is_test(id.unwrap_or(test))
        };
        let views = self.views();
        let applying = self.entries.iter().filter(|entry| views.iter().any(|vars| holds(entry, vars)));
        applying.map(|entry| entry.test.as_str()).filter(|test| !exists(test)).collect()
    }

    /// Whether an entry without `steps` applies to the test on every architecture.
    pub fn lists_whole_test(&self, name: &str, scenario: &str) -> bool {
        let Some(target) = &self.target else { return false };
        let listed = |vars: &Vars| Listed::new(self, name, scenario, vars, &target.facts.toolchain);
        target.views().iter().all(|vars| listed(vars).has_whole_test())
    }

    /// Whether some entry excuses only the steps that it names.
    pub fn names_steps(&self) -> bool {
        self.entries.iter().any(|entry| entry.steps.is_some())
    }

    fn listed<'a>(&'a self, name: &'a str, scenario: &str, attempt: &Attempt) -> Listed<'a> {
        let vars = self.target.as_ref().map(|target| target.vars_in(attempt)).unwrap_or_default();
        Listed::new(self, name, scenario, &vars, self.target.as_ref().map_or("", |target| target.toolchain_in(attempt)))
    }

    /// Whether every failure of the attempt is listed.
    pub fn covers(&self, name: &str, scenario: &str, attempt: &Attempt) -> bool {
        let listed = self.listed(name, scenario, attempt);
        attempt.failures().all(|step| listed.excuses(step))
    }

    pub fn apply(&self, result: &mut TestResult) {
        let (name, scenario) = (&result.id.name, &result.scenario);
        let Some(deciding) = result.deciding() else { return };
        let listed = self.listed(name, scenario, deciding);
        let excusing =
            listed.entries.iter().find(|entry| deciding.failures().any(|step| listed.is_excused_by(entry, step)));
        let Some(entry) = excusing.or(listed.entries.first()) else { return };
        let is_known = match result.outcome {
            Outcome::Failed => self.covers(name, scenario, deciding),
            Outcome::Inconsistent => {
                // Rounds can also disagree in a step that never fails, as when one round skips it.
                let failed = |step: &str| result.counted().flat_map(Attempt::failures).any(|other| other.name == step);
                let only_failures_differ = deciding.failed() && result.disagreements().into_iter().all(failed);
                result.counted().all(|attempt| self.covers(name, scenario, attempt))
                    && (only_failures_differ || listed.has_whole_test())
            }
            _ => false,
        };
        let mut listing = Listing { entry: entry.test.clone(), reason: entry.reason.clone(), steps: Vec::new() };
        if is_known {
            // Every report shows the reason, so none can hide a crash behind it.
            listing.reason.extend(crash(result).map(|message| format!("; {message}")));
            result.outcome = Outcome::KnownFailure;
        } else {
            let excused = result.counted().flat_map(Attempt::failures).filter(|step| listed.excuses(step));
            listing.steps = excused.map(|step| step.name.clone()).collect::<IndexSet<_>>().into_iter().collect();
        }
        result.known_failure = Some(listing);
    }
}

impl<'a> Listed<'a> {
    fn new(known: &'a KnownFailures, name: &'a str, scenario: &str, vars: &Vars, toolchain: &str) -> Self {
        let exp = exp_name(scenario);
        // Reports on several targets call a test `name@target`.
        let target = vars.get("target").and_then(|target| target.get_attr("name").ok());
        let suffix = target.map(|target| format!("@{target}")).unwrap_or_default();
        let names = [name, scenario, &exp].into_iter().flat_map(|name| [name.to_string(), format!("{name}{suffix}")]);
        let positions: BTreeSet<usize> = names.filter_map(|name| known.by_test.get(&name)).flatten().copied().collect();
        let applies = |entry: &&Entry| entry.toolchain.is_none_or(|wanted| wanted == toolchain) && holds(entry, vars);
        let entries = positions.into_iter().map(|position| &known.entries[position]).filter(applies).collect();
        Self { entries, label: matrix_values(name, scenario) }
    }

    fn has_whole_test(&self) -> bool {
        self.entries.iter().any(|entry| entry.steps.is_none())
    }

    fn excuses(&self, step: &StepResult) -> bool {
        self.entries.iter().any(|entry| self.is_excused_by(entry, step))
    }

    /// Whether `entry` excuses the step. One with `steps` excuses a wrong reply or a hang, but not
    /// what left the step unjudged, such as a crash.
    fn is_excused_by(&self, entry: &Entry, step: &StepResult) -> bool {
        let short_name = self.label.and_then(|label| step.name.strip_prefix(label)?.strip_prefix(": "));
        let is_named =
            entry.steps.iter().flatten().any(|listed| *listed == step.name || Some(listed.as_str()) == short_name);
        entry.steps.is_none() || is_named && step.status != Status::Unresolved
    }
}

fn holds(entry: &Entry, vars: &Vars) -> bool {
    entry.when.as_ref().is_none_or(|when| when.value.holds(vars).is_ok_and(|holds| holds))
}

/// The first line of what a crash in any attempt said, or else of another cause of UNRESOLVED.
fn crash(result: &TestResult) -> Option<&str> {
    let unresolved = result.counted().flat_map(Attempt::failures).filter(|step| step.status == Status::Unresolved);
    let failures: Vec<_> = unresolved.filter_map(|step| step.failure.as_deref()).collect();
    let crash = failures.iter().find(|it| it.kind.is_crash());
    crash.or(failures.first())?.message.lines().next()
}
