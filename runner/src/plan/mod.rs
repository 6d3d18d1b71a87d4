//! Suite x matrix x filter x shard -> tests, with skips decided. Starts no process.

pub mod define;
pub mod lint;
pub mod load;
pub mod reads;
pub mod select;
pub mod suite;
pub mod test;
pub mod unused;
pub mod walk;

use crate::diagnostics::{Diagnostic, render_all, with_suggestion};
use crate::expr::Vars;
use crate::files::text_of;
use crate::results::{Attempt, FailureKind, StepResult, TestId, TestInfo, TestResult};
use crate::target::config::Definition;
use crate::target::facts::Facts;
use crate::target::probe::nextest_run;
use anyhow::{Result, bail};
use lint::Linter;
use load::Loaded;
use rayon::prelude::*;
use reads::Reads;
use select::Selection;
use std::collections::HashSet;
use std::sync::Arc;
use suite::Suite;
use test::{ScenarioTest, expand, has_define};

/// What the tests are planned for.
pub enum On<'a> {
    Target(&'a Definition, &'a Facts),
    /// Only their names are wanted, so no skip is decided.
    Anything,
}

#[derive(Default)]
pub struct Plan {
    /// Sorted by scenario; a matrix is in the order written.
    pub tests: Vec<ScenarioTest>,
    pub broken: Vec<Broken>,
    /// For a shard: what all shards were cut from.
    pub digest: Option<String>,
    /// The filters that match no test.
    pub unmatched_filters: Vec<String>,
    /// The tags that no scenario has.
    pub unmatched_tags: Vec<String>,
}

/// A scenario file with errors.
pub struct Broken {
    pub id: String,
    pub errors: Vec<Diagnostic>,
}

impl Broken {
    /// The file as one failed test.
    pub fn result(&self, target: &str) -> TestResult {
        let file = text_of(&suite::file_of(&self.id));
        let errors = anstream::adapter::strip_str(&render_all(&self.errors)).to_string();
        let failure = FailureKind::Invalid.failure("the file has errors").actual(&errors);
        let step = match self.errors.iter().find_map(|error| error.span.as_ref()) {
            Some(place) => StepResult::new("load".to_string(), place, failure.into()),
            None => StepResult::of_whole_test("load", &file, failure),
        };
        let id = TestId { name: self.id.clone(), target: target.to_string(), ..TestId::default() };
        let info = TestInfo { id, scenario: self.id.clone(), file, ..TestInfo::default() };
        TestResult::new(&info, Default::default(), vec![Attempt::unstarted(step)])
    }
}

pub fn make(suite: &Suite, selection: &Selection, on: &On, blessing: bool) -> Result<Plan> {
    let by_name = selection.exact && !selection.filters.is_empty();
    let ids = if by_name { suite.ids_of(&selection.filters) } else { suite.ids()? };
    let (definition, views) = match *on {
        On::Target(definition, facts) => (Some(definition), views(definition, facts)),
        On::Anything => (None, Vec::new()),
    };
    let loaded = load::load(suite, ids, &Linter::new(suite, definition, blessing));
    let mut unmatched_tags = Vec::new();
    if !by_name {
        check_defines(&loaded, selection)?;
        let has_tag = |file: &Loaded, tag: &String| file.scenario.as_ref().is_none_or(|it| it.tags.contains(tag));
        unmatched_tags.extend(selection.tag.iter().filter(|tag| !loaded.iter().any(|it| has_tag(it, tag))).cloned());
    } else if check_defines(&loaded, selection).is_err() && nextest_run().is_none() {
        // Another scenario may have the define. nextest has asked that already, when it listed the tests.
        check_defines(&load::load(suite, suite.ids()?, &Linter::new(suite, definition, blessing)), selection)?;
    }
    let defines: Vec<_> = selection.defines().cloned().collect();
    let tests_of = |Loaded { id, scenario, findings }| {
        let Some(scenario) = scenario else { return Err(Broken { id, errors: findings.errors }) };
        let mut tests = expand(&id, &scenario, &defines);
        let is_matched = |filter: &&String| tests.iter().any(|test| selection.matches(filter, &test.name));
        let matched: Vec<&String> = selection.filters.iter().filter(is_matched).collect();
        tests.retain(|test| selection.takes(test));
        let reads = Arc::new(Reads::new(suite, &scenario, &findings.files));
        tests.iter_mut().for_each(|test| test.reads = reads.clone());
        match tests.iter_mut().try_for_each(|test| test.decide_skip(suite, &views)) {
            Ok(()) => Ok((tests, matched)),
            Err(error) => Err(Broken { id, errors: vec![error] }),
        }
    };
    let mut plan = Plan { unmatched_tags, unmatched_filters: selection.filters.clone(), ..Plan::default() };
    for file in loaded.into_par_iter().map(tests_of).collect::<Vec<_>>() {
        match file {
            Ok((tests, matched)) => {
                plan.tests.extend(tests);
                plan.unmatched_filters.retain(|filter| !matched.contains(&filter));
            }
            Err(broken) => plan.broken.push(broken),
        }
    }
    if let Some(shard) = selection.shard {
        plan.digest = Some(digest(suite, &plan.tests));
        let dealt = plan.tests.into_iter().enumerate().filter(|(position, _)| shard.holds(*position));
        plan.tests = dealt.map(|(_, test)| test).collect();
    }
    Ok(plan)
}

impl Plan {
    /// Adds the tests and broken files of `other` that this plan lacks.
    pub fn include(&mut self, other: Plan) {
        let names: HashSet<String> = self.names().map(str::to_string).collect();
        self.tests.extend(other.tests.into_iter().filter(|test| !names.contains(&test.name)));
        self.broken.extend(other.broken.into_iter().filter(|file| !names.contains(&file.id)));
    }

    /// The name of every test. A broken file stands as one.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().map(|test| test.name.as_str()).chain(self.broken.iter().map(|file| file.id.as_str()))
    }

    /// In words: a tag that refers to nothing.
    pub fn unmatched_tag(&self) -> Option<String> {
        self.unmatched_tags.first().map(|tag| format!("no scenario has the tag `{tag}`"))
    }

    /// In words: a tag or a filter that refers to nothing.
    pub fn unmatched_name(&self) -> Option<String> {
        let filter = self.unmatched_filters.first().map(|filter| format!("no test's name matches `{filter}`"));
        self.unmatched_tag().or(filter)
    }

    /// The error for a suite with broken files.
    pub fn refuse_broken(&self) -> Result<()> {
        let mut errors: Vec<_> = self.broken.iter().flat_map(|file| file.errors.clone()).collect();
        // An error in a shared proc is found once for each caller.
        let mut seen = HashSet::new();
        errors.retain(|error| seen.insert(error.render()));
        if errors.is_empty() { Ok(()) } else { Err(suite::invalid(&errors)) }
    }
}

/// The target's variables on each of its architectures.
fn views(definition: &Definition, facts: &Facts) -> Vec<(String, Vars)> {
    let view = |arch: &String| (arch.clone(), facts.on(definition, arch).vars(definition));
    match facts.arch.len() {
        0 | 1 => vec![(String::new(), facts.vars(definition))],
        _ => facts.arch.iter().map(view).collect(),
    }
}

/// A misspelt `--define` would otherwise give a green run of the wrong thing.
fn check_defines(loaded: &[Loaded], selection: &Selection) -> Result<()> {
    let scenarios = || loaded.iter().filter_map(|file| file.scenario.as_deref());
    let is_unknown = |name: &&String| !scenarios().any(|scenario| has_define(scenario, name));
    match selection.defines().map(|define| &define.name).find(is_unknown) {
        Some(name) if scenarios().count() == loaded.len() => {
            let builds = scenarios().flat_map(|scenario| scenario.all_builds());
            let known = builds.flat_map(|build| &build.defines).map(|(name, _)| name);
            bail!("{}", with_suggestion(format!("no scenario has the define `{name}`"), name, known))
        }
        _ => Ok(()),
    }
}

fn digest(suite: &Suite, tests: &[ScenarioTest]) -> String {
    let mut hasher = blake3::Hasher::new();
    for test in tests {
        hasher.update(test.name.as_bytes()).update(test.scenario.span.source.text.as_bytes());
    }
    for folder in [suite.programs(), suite.expected()] {
        hasher.update(crate::files::hash_of_tree(&folder).as_bytes());
    }
    hasher.update(suite.config_text.as_bytes());
    hasher.finalize().to_hex()[..16].to_string()
}
