//! Loads the files that a selection needs, and picks each target's tests from them.

use super::filters::Names;
use super::lint::Linter;
use super::load::{self, Loaded};
use super::plans::{Broken, On, Plan, Plans};
use super::reads::Reads;
use super::script_or_scenario;
use super::select::{Matched, Selection, Selector};
use super::suite::{Suite, file_of, invalid};
use super::test::{expand, has_define};
use crate::diagnostics::with_suggestion;
use crate::expr::Vars;
use crate::nextest;
use crate::results::TestId;
use anyhow::{Result, bail};
use rayon::prelude::*;
use std::sync::Arc;

pub fn make(suite: &Suite, selection: &Selection, targets: &[On], blessing: bool) -> Result<Plans> {
    let selector = Selector::new(selection, suite)?;
    let by_name = selection.exact && !selection.filters.is_empty();
    let (ids, scripts) = match (by_name, &suite.testsuite) {
        (true, _) => (suite.ids_of(&selector.filters), suite.scripts_of(&selector.filters)?),
        (false, Some(testsuite)) => (suite.ids()?, testsuite.names()?),
        (false, None) => (suite.ids()?, Vec::new()),
    };
    let (mut plans, mut matched) = (Plans::default(), Matched::default());
    for on in targets {
        let (name, definition, views) = match *on {
            On::Target(definition, facts) => (definition.name(), Some(definition), facts.views(definition)),
            On::Name(name) => (name, None, Vec::new()),
        };
        let linter = Linter::new(suite, definition, blessing);
        let errors = linter.lint_probes().errors;
        if !errors.is_empty() {
            return Err(invalid(&errors));
        }
        let mut loaded = load::load(suite, ids.clone(), &linter);
        if !by_name {
            check_defines(&loaded, selection)?;
            plans.unmatched.error = unmatched_tag(&loaded, selection);
        } else if check_defines(&loaded, selection).is_err() && nextest::run_id().is_none() {
            // Another scenario may have the define. nextest has asked that already, when it listed the tests.
            check_defines(&load::load(suite, suite.ids()?, &linter), selection)?;
        }

        let on_target = TestId { target: name.to_string(), shows_target: targets.len() > 1, ..TestId::default() };
        let mut plan = Plan { on_target, ..Plan::default() };
        if let Some(testsuite) = &suite.testsuite {
            let shown_target = (targets.len() > 1).then_some(name);
            plan.scripts = match testsuite.imported_as {
                Some(kind) => script_or_scenario::choose_imported(testsuite, kind, &mut loaded),
                None => script_or_scenario::choose(suite, testsuite, on, &scripts, &mut loaded),
            };
            plan.scripts
                .retain(|it| selector.takes(&Names::new(&it.name, &it.name, shown_target), &it.tags, &mut matched));
        }
        add_scenarios(&mut plan, loaded, suite, &selector, &views, &mut matched);
        if let Some(shard) = selection.shard {
            plan.digest = Some(digest(suite, &plan));
            let mut positions = 0..;
            let mut is_dealt = || positions.next().is_some_and(|position| shard.holds(position));
            plan.tests.retain(|_| is_dealt());
            plan.scripts.retain(|_| is_dealt());
        }
        plans.each.push(plan);
    }
    plans.unmatched.filters = selector.unmatched_filters(&matched);
    // A file that does not load may hold the test, and has its own error.
    if !by_name && plans.each.iter().all(|plan| plan.broken.is_empty()) {
        plans.unmatched.error = plans.unmatched.error.or(selector.unmatched_line(&matched));
    }
    set_aside_unselected_broken_files(&mut plans, &selector, suite);
    Ok(plans)
}

/// An error in one file is no reason to refuse the tests of another.
fn set_aside_unselected_broken_files(plans: &mut Plans, selector: &Selector, suite: &Suite) {
    // A filter that has met no test may mean one that a broken file would have had.
    if !plans.unmatched.filters.is_empty() {
        return;
    }
    for plan in &mut plans.each {
        let shown_target = plan.shown_target().map(str::to_string);
        let is_elsewhere = |file: &mut Broken| {
            !selector.may_take_file(&file.id, &matrix_text(suite, &file.id), shown_target.as_deref())
        };
        plans.broken_elsewhere.extend(plan.broken.extract_if(.., is_elsewhere).map(|file| file.id));
    }
}

/// From the word `matrix` up to the steps. The file may not even be TOML.
fn matrix_text(suite: &Suite, id: &str) -> String {
    let text = crate::files::read_text(&suite.root.join(file_of(id))).unwrap_or_default();
    let from_matrix = &text[text.find("matrix").unwrap_or(text.len())..];
    from_matrix.split("steps").next().unwrap_or_default().to_string()
}

fn add_scenarios(
    plan: &mut Plan,
    loaded: Vec<Loaded>,
    suite: &Suite,
    selector: &Selector,
    views: &[(String, Vars)],
    matched: &mut Matched,
) {
    let defines: Vec<_> = selector.selection.defines().cloned().collect();
    let extensions =
        suite.config.targets.get(&plan.on_target.target).map(|it| it.extensions.clone()).unwrap_or_default();
    let tests_of = |Loaded { id, scenario, findings }| {
        let Some(scenario) = scenario else { return Err(Broken { id, errors: findings.errors }) };
        let mut tests = match expand(suite, &extensions, &id, &scenario, &defines) {
            Ok(tests) => tests,
            Err(error) => return Err(Broken { id, errors: vec![error] }),
        };
        let mut matched = Matched::default();
        let shown_target = plan.shown_target();
        tests.retain(|test| selector.takes(&Names::new(&test.name, &id, shown_target), &scenario.tags, &mut matched));
        let reads = Arc::new(Reads::new(suite, &scenario, &findings));
        tests.iter_mut().for_each(|test| test.reads = reads.clone());
        match tests.iter_mut().try_for_each(|test| test.decide_skip(suite, views)) {
            Ok(()) => Ok((tests, matched)),
            Err(error) => Err(Broken { id, errors: vec![error] }),
        }
    };
    for file in loaded.into_par_iter().map(tests_of).collect::<Vec<_>>() {
        match file {
            Ok((tests, its_matches)) => {
                plan.tests.extend(tests);
                matched.extend(its_matches);
            }
            Err(broken) => plan.broken.push(broken),
        }
    }
}

fn unmatched_tag(loaded: &[Loaded], selection: &Selection) -> Option<String> {
    let has_tag = |file: &Loaded, tag: &String| file.scenario.as_ref().is_none_or(|it| it.tags.contains(tag));
    let tag = selection.tag.iter().find(|tag| !loaded.iter().any(|file| has_tag(file, tag)))?;
    Some(format!("no scenario has the tag `{tag}`"))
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

fn digest(suite: &Suite, plan: &Plan) -> String {
    let mut hasher = blake3::Hasher::new();
    if let Some(testsuite) = suite.testsuite.as_ref().filter(|_| !plan.scripts.is_empty()) {
        hasher.update(testsuite.support_hash().as_bytes());
        for script in &plan.scripts {
            hasher.update(script.name.as_bytes()).update(testsuite.text_of(&script.name).as_bytes());
        }
    }
    for test in &plan.tests {
        hasher.update(test.name.as_bytes());
        test.scenario.texts().for_each(|text| _ = hasher.update(text.as_bytes()));
    }
    for folder in [suite.programs(), suite.expected()] {
        hasher.update(crate::files::hash_of_tree(&folder).as_bytes());
    }
    hasher.update(suite.config_text.as_bytes());
    hasher.finalize().to_hex()[..16].to_string()
}
