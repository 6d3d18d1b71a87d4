//! The tests that a run is to run, on each of its targets.

use super::filters::{Names, without_path};
use super::select::Selection;
use super::suite::{self, Suite};
use super::test::ScenarioTest;
use super::testsuite::ScriptTest;
use crate::diagnostics::{Diagnostic, render_all};
use crate::files::text_of;
use crate::results::{Attempt, FailureKind, StepResult, TestId, TestInfo, TestResult, label};
use crate::target::config::Definition;
use crate::target::facts::Facts;
use anyhow::Result;
use std::collections::{BTreeSet, HashSet};

/// What the tests are planned for.
pub enum On<'a> {
    Target(&'a Definition, &'a Facts),
    /// Only their names are wanted, so no skip is decided. It has the target's name, if that is known.
    Name(&'a str),
}

#[derive(Default)]
pub struct Plan {
    /// The identity that its tests have in common: their target.
    pub on_target: TestId,
    /// Sorted by scenario; a matrix is in the order written.
    pub tests: Vec<ScenarioTest>,
    /// Sorted by name.
    pub scripts: Vec<ScriptTest>,
    pub broken: Vec<Broken>,
    /// For a shard: what all shards were cut from.
    pub digest: Option<String>,
}

/// A plan for each target of a run.
#[derive(Default)]
pub struct Plans {
    pub each: Vec<Plan>,
    pub unmatched: Unmatched,
    /// The scenarios with errors that the selection does not take.
    pub broken_elsewhere: BTreeSet<String>,
}

/// What in a selection refers to nothing.
#[derive(Default)]
pub struct Unmatched {
    pub filters: Vec<String>,
    /// In words: a tag, or a line of `--tests-from`. Unlike a filter, these are meant for this suite alone.
    pub error: Option<String>,
}

/// A scenario file with errors.
pub struct Broken {
    pub id: String,
    pub errors: Vec<Diagnostic>,
}

impl Broken {
    /// The file as one failed test.
    pub fn result(&self, on_target: &TestId) -> TestResult {
        let file = text_of(&suite::file_of(&self.id));
        let errors = anstream::adapter::strip_str(&render_all(&self.errors)).to_string();
        let failure = FailureKind::Invalid.failure("the file has errors").actual(&errors);
        let step = match self.errors.iter().find_map(|error| error.span.as_ref()) {
            Some(place) => StepResult::new("load".to_string(), place, failure.into()),
            None => StepResult::of_whole_test("load", &file, failure),
        };
        let id = TestId { name: self.id.clone(), ..on_target.clone() };
        let info = TestInfo { id, scenario: self.id.clone(), file, ..TestInfo::default() };
        TestResult::new(&info, Default::default(), vec![Attempt::unstarted(step)])
    }
}

impl Plan {
    pub(super) fn shown_target(&self) -> Option<&str> {
        self.on_target.shows_target.then_some(&self.on_target.target)
    }

    /// What the test of this name is called in a run; see `TestId::label`.
    pub fn label(&self, name: &str) -> String {
        label(name, self.shown_target())
    }

    /// Each test's name and its file's id, in the order in which shards are dealt.
    pub fn dealt(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let scenarios = self.tests.iter().map(|test| (test.name.as_str(), test.id.as_str()));
        scenarios.chain(self.scripts.iter().map(|script| (script.name.as_str(), script.name.as_str())))
    }

    /// The same, and each broken file as one test.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.dealt().chain(self.broken.iter().map(|file| (file.id.as_str(), file.id.as_str())))
    }

    /// Keeps the tests and broken files whose labels pass.
    fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        let target = self.shown_target().map(str::to_string);
        let keeps = |name: &str| keeps(&label(name, target.as_deref()));
        self.tests.retain(|test| keeps(&test.name));
        self.scripts.retain(|script| keeps(&script.name));
        self.broken.retain(|file| keeps(&file.id));
    }
}

impl Plans {
    /// Adds the tests and broken files of `other`, which is for the same targets, that these plans lack.
    pub fn include(&mut self, mut other: Plans) {
        let labels: HashSet<String> = self.labels().collect();
        other.retain(|label| !labels.contains(label));
        for (plan, other) in self.each.iter_mut().zip(other.each) {
            plan.tests.extend(other.tests);
            plan.scripts.extend(other.scripts);
            plan.broken.extend(other.broken);
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.each.iter_mut().for_each(|plan| plan.retain(&keeps));
    }

    /// The label of every test. A broken file stands as one.
    pub fn labels(&self) -> impl Iterator<Item = String> {
        self.each.iter().flat_map(|plan| plan.entries().map(|(name, _)| plan.label(name)))
    }

    /// The filters of `selection` that mean none of these tests.
    pub fn filters_that_miss(&self, selection: &Selection, suite: &Suite) -> Vec<String> {
        let is_met = |filter: &String| {
            let text = without_path(filter, suite);
            let means =
                |names: Names| if selection.exact { names.are_equal_to(&text) } else { names.are_matched_by(&text) };
            self.each
                .iter()
                .any(|plan| plan.entries().any(|(name, id)| means(Names::new(name, id, plan.shown_target()))))
        };
        selection.filters.iter().filter(|filter| !is_met(filter)).cloned().collect()
    }

    /// How many tests there are, without the broken files.
    pub fn count(&self) -> usize {
        self.each.iter().map(|plan| plan.dealt().count()).sum()
    }

    /// In words: a tag, a filter or a listed name that refers to nothing.
    pub fn unmatched_name(&self) -> Option<String> {
        let filter = self.unmatched.filters.first().map(|filter| format!("no test's name matches `{filter}`"));
        self.unmatched.error.clone().or(filter)
    }

    /// The error for a suite with broken files.
    pub fn refuse_broken(&self) -> Result<()> {
        let broken = self.each.iter().flat_map(|plan| &plan.broken);
        let mut errors: Vec<_> = broken.flat_map(|file| file.errors.clone()).collect();
        // An error in a shared proc is found once for each caller.
        let mut seen = HashSet::new();
        errors.retain(|error| seen.insert(error.render()));
        if errors.is_empty() { Ok(()) } else { Err(suite::invalid(&errors)) }
    }
}
