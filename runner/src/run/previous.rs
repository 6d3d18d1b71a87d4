//! `--resume` and `--rerun-failed`: which earlier results still hold, and which tests must run.

use crate::fingerprint::{Fingerprint, Part};
use crate::plan::Plans;
use crate::results::{Baseline, FailureKind, Results, Run, Standing, TargetRun, TestKind, TestResult};
use crate::schedule::KnownByTarget;
use crate::schedule::test::{self, Test};
use crate::text::counted;
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap, HashSet};

/// All but the known failures, which like the baseline are applied to the kept results afresh.
const MUST_AGREE: &[Part] = &[
    Part::Wavetest,
    Part::Debugger,
    Part::Compiler,
    Part::Options,
    Part::Scenario,
    Part::Program,
    Part::Toolchain,
    Part::Environment,
    Part::Machine,
];

/// The results that a run goes on from, and what it is asked to do with them.
pub struct Previous {
    pub results: Results,
    pub reruns_failures: bool,
    /// When filters narrow it: the only tests that may run now.
    pub asked: Option<HashSet<String>>,
}

/// What a run starts from.
#[derive(Default)]
pub struct Start<'t> {
    /// A failure stays here until a newer result of its test replaces it.
    pub kept: Vec<TestResult>,
    /// The finished attempts of tests that were cut short.
    pub in_progress: Vec<TestResult>,
    /// The tests that failed, which run first.
    failed: Vec<&'t dyn Test>,
    others: Vec<&'t dyn Test>,
    /// For each part, how many results it has put out of date.
    stale: BTreeMap<Part, usize>,
}

impl<'t> Start<'t> {
    pub fn afresh(tests: Vec<&'t dyn Test>) -> Self {
        Self { others: tests, ..Self::default() }
    }

    /// The tests to run, in order.
    pub fn due(&self) -> impl Iterator<Item = &'t dyn Test> + use<'t> {
        [&self.failed[..], &self.others].concat().into_iter()
    }

    pub fn has_stale_results(&self) -> bool {
        !self.stale.is_empty()
    }

    pub fn notices(&self) -> Vec<String> {
        let notice = |(part, count): (&Part, &usize)| {
            format!("out of date: {}, for a change in the {}", counted(*count, "earlier result"), part.noun())
        };
        self.stale.iter().map(notice).collect()
    }
}

impl Previous {
    pub fn failed_names(&self) -> Vec<String> {
        self.failures().map(|test| test.id.label()).collect()
    }

    fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.results.tests.iter().filter(|test| is_failure(test))
    }

    /// Refuses a run that is not the same run, or that would forget a failure.
    pub fn check(&self, run: &Run, plans: &Plans) -> Result<()> {
        let before = &self.results.run;
        let differ_in = |fact: fn(&TargetRun) -> String| before.listed(fact) != run.listed(fact);
        let differences = [
            ("target", differ_in(|target| target.facts.name.clone())),
            ("architecture", differ_in(|target| target.facts.arch.join(","))),
            ("mode (--replay or --build-only)", before.mode != run.mode),
            ("shard", before.shard != run.shard),
        ];
        if let Some((what, _)) = differences.iter().find(|(_, differs)| *differs) {
            bail!("the results in --out come from another {what}; give that run's options, or start afresh");
        }
        let labels: HashSet<String> = plans.labels().collect();
        // A file that does not load stands for all its tests, before or now. So does a script for
        // the tests of the scenario whose place it takes, and the other way round.
        let is_replaced = |test: &TestResult| {
            let Some(plan) = plans.each.iter().find(|plan| plan.on_target.target == test.id.target) else {
                return false;
            };
            let stood_for_all = failed_to_load(test) || test.id.kind == TestKind::Script;
            labels.contains(&test.id.label())
                || labels.contains(&plan.label(&test.scenario)) && plan.tests.iter().all(|it| it.id != test.scenario)
                || stood_for_all && plan.tests.iter().any(|it| it.id == test.scenario)
        };
        if let Some(test) = self.failures().find(|test| !is_replaced(test)) {
            bail!(
                "{} failed in the earlier run, and is no longer among its tests\n  help: start afresh, without --resume or --rerun-failed",
                test.id.label()
            );
        }
        Ok(())
    }

    /// Builds the tests that have earlier results, since only a build tells what a test comes from.
    pub fn start<'t>(&self, tests: &[&'t dyn Test], known: &KnownByTarget, baseline: Option<&Baseline>) -> Start<'t> {
        let by_name = |results: &'_ [TestResult]| -> HashMap<String, TestResult> {
            results.iter().map(|test| (test.id.label(), test.clone())).collect()
        };
        let (mut finished, mut in_progress) = (by_name(&self.results.tests), by_name(&self.results.in_progress));
        let fingerprint = |test: &&'t dyn Test| {
            let name = &test.info().id.label();
            let has_result = finished.contains_key(name) || in_progress.contains_key(name);
            if has_result { test::build(*test).fingerprint() } else { Fingerprint::default() }
        };
        let fingerprints: Vec<Fingerprint> = tests.par_iter().map(fingerprint).collect();

        let mut start = Start::default();
        for (&test, current) in tests.iter().zip(fingerprints) {
            let name = &test.info().id.label();
            let change_in = |result: &TestResult| match current.is_empty() {
                true => Some(Part::Options),
                false => result.fingerprint.differences(&current, MUST_AGREE).first().copied(),
            };
            let (mut has_failed, mut is_due) = (false, true);
            if let Some(mut result) = finished.remove(name) {
                let change = change_in(&result);
                if let Some(part) = change {
                    *start.stale.entry(part).or_default() += 1;
                    // A result that is out of date cannot show that its failure is an old one.
                    result.baseline.take_if(|standing| *standing == Standing::OldFailure);
                } else {
                    result.decide();
                    known.of(&result.id).apply(&mut result);
                    baseline.inspect(|baseline| baseline.apply(&mut result));
                }
                has_failed = is_failure(&result);
                is_due = change.is_some() || self.reruns_failures && (has_failed || self.asks_only_for(name));
                if has_failed || change.is_none() {
                    start.kept.push(result);
                }
            }
            if let Some(so_far) = in_progress.remove(name).filter(|so_far| change_in(so_far).is_none()) {
                start.in_progress.push(so_far);
                is_due = true;
            }
            if is_due && self.asked.as_ref().is_none_or(|asked| asked.contains(name)) {
                if has_failed { start.failed.push(test) } else { start.others.push(test) }
            }
        }
        start
    }

    /// As in the `rerun:` command that reports print. That test runs even if it passed.
    fn asks_only_for(&self, name: &str) -> bool {
        self.asked.as_ref().is_some_and(|asked| asked.len() == 1 && asked.contains(name))
    }
}

/// An old failure, or a regression in a test that has no failing step, is run again too.
fn is_failure(test: &TestResult) -> bool {
    test.outcome.fails_run() || test.fails_run()
}

fn failed_to_load(test: &TestResult) -> bool {
    test.steps().iter().flat_map(|step| &step.failure).any(|failure| failure.kind == FailureKind::Invalid)
}
