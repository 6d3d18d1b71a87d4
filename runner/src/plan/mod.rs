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
use anyhow::{Result, bail};
use lint::Linter;
use load::Loaded;
use rayon::prelude::*;
use reads::Reads;
use select::Selection;
use std::sync::Arc;
use suite::Suite;
use test::{ScenarioTest, expand, has_define};

/// What the tests are planned for.
pub enum On<'a> {
    Target(&'a Definition, &'a Facts),
    /// Only their names are wanted, so no skip is decided.
    Anything,
}

pub struct Plan {
    /// Sorted by scenario; a matrix is in the order written.
    pub tests: Vec<ScenarioTest>,
    pub broken: Vec<Broken>,
    /// For a shard: what all shards were cut from.
    pub digest: Option<String>,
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
    if !by_name {
        check_defines(&loaded, selection)?;
    }
    let defines: Vec<_> = selection.defines().cloned().collect();
    let tests_of = |Loaded { id, scenario, findings }| {
        let Some(scenario) = scenario else { return Err(Broken { id, errors: findings.errors }) };
        let mut tests = expand(&id, &scenario, &defines);
        tests.retain(|test| selection.takes(test));
        let reads = Arc::new(Reads::new(suite, &scenario, &findings.files));
        tests.iter_mut().for_each(|test| test.reads = reads.clone());
        match tests.iter_mut().try_for_each(|test| test.decide_skip(suite, &views)) {
            Ok(()) => Ok(tests),
            Err(error) => Err(Broken { id, errors: vec![error] }),
        }
    };
    let mut plan = Plan { tests: Vec::new(), broken: Vec::new(), digest: None };
    for file in loaded.into_par_iter().map(tests_of).collect::<Vec<_>>() {
        match file {
            Ok(tests) => plan.tests.extend(tests),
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
    /// The error for a suite with broken files.
    pub fn refuse_broken(&self) -> Result<()> {
        let mut errors: Vec<_> = self.broken.iter().flat_map(|file| file.errors.clone()).collect();
        // An error in a shared proc is found once for each caller.
        let mut seen = std::collections::HashSet::new();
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
