//! `--known-failures`: tests whose failures do not fail the run.

use super::known_condition;
use super::known_file::{Entry, KnownFile};
use crate::diagnostics::Diagnostic;
use crate::expr::Vars;
use crate::results::{Attempt, Facts, FailureKind, Listing, Outcome, Status, StepResult, TestResult, exp_name};
use crate::target::config::{Config, Definition};
use anyhow::Result;
use std::path::Path;
use std::sync::Arc;

#[derive(Default)]
pub struct KnownFailures {
    entries: Vec<Entry>,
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
        Ok(Self { entries, target: Some(target), warnings })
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

    /// Whether an entry without `steps` applies to the test on every architecture and compiler.
    pub fn lists_whole_test(&self, name: &str, scenario: &str) -> bool {
        let with = |vars: &Vars, is_clang| Listed::new(&self.entries, name, scenario, vars, is_clang).has_whole_test();
        self.target.is_some() && self.views().iter().all(|vars| with(vars, true) && with(vars, false))
    }

    /// Whether some entry excuses only the steps that it names.
    pub fn names_steps(&self) -> bool {
        self.entries.iter().any(|entry| entry.steps.is_some())
    }

    fn listed<'a>(&'a self, name: &'a str, scenario: &str, attempt: &Attempt) -> Listed<'a> {
        let vars = self.target.as_ref().map(|target| target.vars_in(attempt)).unwrap_or_default();
        Listed::new(&self.entries, name, scenario, &vars, attempt.compiler.contains("clang"))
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
        let mut listing = Listing { entry: entry.test.clone(), reason: entry.reason.clone() };
        if is_known {
            // Every report shows the reason, so none can hide a crash behind it.
            listing.reason.extend(crash(result).map(|message| format!("; {message}")));
            result.outcome = Outcome::KnownFailure;
        }
        result.known_failure = Some(listing);
    }
}

impl<'a> Listed<'a> {
    fn new(entries: &'a [Entry], name: &'a str, scenario: &str, vars: &Vars, is_clang: bool) -> Self {
        let exp = exp_name(scenario);
        let applies = |entry: &&Entry| {
            [name, scenario, &exp].contains(&entry.test.as_str())
                && entry.with_clang.is_none_or(|wanted| wanted == is_clang)
                && holds(entry, vars)
        };
        let label = name.strip_prefix(scenario).and_then(|rest| rest.strip_prefix('[')?.strip_suffix(']'));
        Self { entries: entries.iter().filter(applies).collect(), label }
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
    let crash = failures.iter().find(|it| matches!(it.kind, FailureKind::DebuggerDied | FailureKind::InternalError));
    crash.or(failures.first())?.message.lines().next()
}
