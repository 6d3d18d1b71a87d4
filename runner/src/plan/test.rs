//! One test: a scenario with one combination of its matrix.

use super::define::Define;
use super::reads::Reads;
use super::suite::Suite;
use super::walk::{ProcScope, may_run};
use crate::diagnostics::Diagnostic;
use crate::expr::data::Data;
use crate::expr::markers::{Markers, file_name};
use crate::expr::{Vars, show};
use crate::files::text_of;
use crate::results::{TestId, TestInfo, TestKind};
use crate::scenario::model::{Scenario, Step};
use crate::text::one_line;
use minijinja::Value;
use std::sync::Arc;

#[derive(Clone)]
pub struct ScenarioTest {
    pub name: String,
    /// The scenario's path under `scenarios/`, without `.toml`.
    pub id: String,
    /// The matrix values, as in `A=1,B=2`.
    pub label: String,
    pub scenario: Arc<Scenario>,
    /// Matrix values and `--define`s: variables that override defines of the same name.
    pub fixed: Vec<(String, Value)>,
    /// Why it is UNSUPPORTED, if the scenario's `requires` is false.
    pub skip: Option<String>,
    /// True when every check in it is known to be skipped on this target.
    pub is_idle: bool,
    /// In a mixed pool: the architectures on which its `requires` is false.
    pub unfit: Vec<String>,
    pub reads: Arc<Reads>,
}

pub fn has_define(scenario: &Scenario, wanted: &str) -> bool {
    scenario.all_builds().flat_map(|build| &build.defines).any(|(name, _)| name == wanted)
}

/// Every combination, first key slowest.
pub fn expand(id: &str, scenario: &Arc<Scenario>, defines: &[Define]) -> Vec<ScenarioTest> {
    let given = |wanted: &str| defines.iter().rfind(|define| define.name == wanted && has_define(scenario, wanted));
    let mut combinations: Vec<Vec<(String, Value)>> = vec![Vec::new()];
    for (name, values) in &scenario.matrix {
        let values = given(name).map_or(&values[..], |define| std::slice::from_ref(&define.value));
        let extend = |start: &Vec<_>| -> Vec<_> {
            values.iter().map(|value| [&start[..], &[(name.clone(), value.clone())]].concat()).collect()
        };
        combinations = combinations.iter().flat_map(extend).collect();
    }
    let test = |mut fixed: Vec<(String, Value)>| {
        let pairs: Vec<_> = fixed.iter().map(|(name, value)| format!("{name}={}", show(value))).collect();
        let label = one_line(&pairs.join(","));
        let overrides = defines.iter().filter_map(|define| given(&define.name));
        fixed.extend(overrides.map(|define| (define.name.clone(), define.value.clone())));
        ScenarioTest {
            name: if label.is_empty() { id.to_string() } else { format!("{id}[{label}]") },
            id: id.to_string(),
            label,
            scenario: scenario.clone(),
            fixed,
            skip: None,
            is_idle: false,
            unfit: Vec::new(),
            reads: Arc::default(),
        }
    };
    combinations.into_iter().map(test).collect()
}

impl ScenarioTest {
    pub fn info(&self, target: &str) -> TestInfo {
        TestInfo {
            id: TestId {
                name: self.name.clone(),
                target: target.to_string(),
                arch: String::new(),
                kind: TestKind::Scenario,
            },
            scenario: self.id.clone(),
            description: self.scenario.description.clone(),
            tags: self.scenario.tags.clone(),
            file: self.scenario.span.source.path.clone(),
        }
    }

    pub fn fixed(&self, wanted: &str) -> Option<&Value> {
        self.fixed.iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
    }

    /// The starting variables, in the order in which they are set.
    pub fn starting_values<'a>(&'a self, suite: &'a Suite) -> impl Iterator<Item = &'a (String, Data)> {
        let all = suite.config.vars.iter().chain(&self.scenario.program.defines).chain(&self.scenario.vars);
        all.filter(|(name, _)| self.fixed(name).is_none())
    }

    /// The target's variables, and those of the test's own that need no build or scratch folder.
    pub fn vars(&self, suite: &Suite, target: &Vars) -> Vars {
        let mut vars = target.clone();
        vars.extend(self.fixed.iter().cloned());
        vars.entry("programs".to_string()).or_insert_with(|| text_of(&suite.programs()).into());
        let set_starting_values = |vars: &mut Vars| {
            for (name, data) in self.starting_values(suite) {
                if let Ok(value) = data.eval(vars) {
                    vars.insert(name.clone(), value);
                }
            }
        };
        // Sources may be named through variables, and variables may use line markers.
        set_starting_values(&mut vars);
        let sources = self.scenario.all_builds().flat_map(|build| &build.sources);
        let sources: Vec<_> = sources.filter_map(|source| source.render(&vars).ok()).collect();
        if let Some(first) = sources.first() {
            vars.insert("source".to_string(), file_name(first).into());
        }
        Markers { programs: suite.programs(), sources }.install(&mut vars);
        set_starting_values(&mut vars);
        vars
    }

    /// `views` has the target's variables on each of its architectures.
    pub fn decide_skip(&mut self, suite: &Suite, views: &[(String, Vars)]) -> Result<(), Diagnostic> {
        let scenario = self.scenario.clone();
        if let Some(requires) = &scenario.requires {
            let span = requires.templates().first().map_or(&scenario.span, |template| &template.span);
            for (arch, target) in views {
                if !requires.holds(&self.vars(suite, target)).map_err(|cause| Diagnostic::error(span, cause))? {
                    self.unfit.push(arch.clone());
                }
            }
            if !views.is_empty() && self.unfit.len() == views.len() {
                self.skip = Some(format!("requires {}", requires.written()));
            }
        }
        let procs = ProcScope::new(&scenario, &suite.config.procs);
        let checks = Step::checks_something;
        let checks_on = |(_, target): &(String, Vars)| procs.any(&scenario.steps, |step| may_run(step, target), checks);
        self.is_idle = !views.is_empty() && !views.iter().any(checks_on);
        Ok(())
    }

    /// Why running it here would check nothing.
    pub fn skip_reason(&self) -> Option<&str> {
        self.skip.as_deref().or(self.is_idle.then_some("none of its checks runs on this target"))
    }
}
