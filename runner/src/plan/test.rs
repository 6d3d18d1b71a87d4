//! One test: a scenario with one combination of its matrix.

use super::define::Define;
use super::matrix::{self, LabelledRow};
use super::reads::Reads;
use super::suite::Suite;
use super::walk::{ProcScope, may_run};
use crate::diagnostics::Diagnostic;
use crate::expr::Vars;
use crate::expr::data::Data;
use crate::expr::markers::{Markers, file_name};
use crate::files::text_of;
use crate::matching::named::NamedPatterns;
use crate::results::{TestId, TestInfo, TestKind};
use crate::scenario::model::{Extensions, Gpu, Scenario, Step};
use crate::scenario::reserved::PROBES;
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
    /// Those of its target.
    pub extensions: Arc<Extensions>,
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

/// One test for each row of the scenario's matrix.
pub fn expand(
    suite: &Suite,
    extensions: &Arc<Extensions>,
    id: &str,
    scenario: &Arc<Scenario>,
    defines: &[Define],
) -> Result<Vec<ScenarioTest>, Diagnostic> {
    let own = defines.iter().filter(|define| has_define(scenario, &define.name));
    let last_of_each: indexmap::IndexMap<_, _> = own.map(|define| (&define.name, define)).collect();
    let overrides: Vec<&Define> = last_of_each.into_values().collect();
    let test = |LabelledRow { label, values: mut fixed }| {
        fixed.extend(overrides.iter().map(|define| (define.name.clone(), define.value.clone())));
        ScenarioTest {
            name: if label.is_empty() { id.to_string() } else { format!("{id}[{label}]") },
            id: id.to_string(),
            label,
            scenario: scenario.clone(),
            extensions: extensions.clone(),
            fixed,
            skip: None,
            is_idle: false,
            unfit: Vec::new(),
            reads: Arc::default(),
        }
    };
    Ok(matrix::rows(scenario, &suite.config.vars, &overrides)?.into_iter().map(test).collect())
}

impl ScenarioTest {
    /// `on_target` is the identity of any test on its target.
    pub fn info(&self, on_target: &TestId) -> TestInfo {
        TestInfo {
            id: TestId { name: self.name.clone(), kind: TestKind::Scenario, ..on_target.clone() },
            why_not_scenario: None,
            scenario: self.id.clone(),
            description: self.scenario.description.clone(),
            tags: self.scenario.tags.clone(),
            file: self.scenario.span.source.path.clone(),
        }
    }

    pub fn gpu(&self) -> Gpu {
        self.scenario.gpu_use(&self.extensions)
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
        if self.scenario.own_patterns().next().is_some() {
            let named = NamedPatterns::new(target.get("re"), self.scenario.own_patterns());
            vars.insert("re".to_string(), named.table());
        }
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
        self.unfit.clear();
        if let Some(requires) = &scenario.requires {
            let span = requires.templates().first().map_or(&scenario.span, |template| &template.span);
            for (arch, target) in views {
                let holds = match requires.holds(&self.vars(suite, target)) {
                    // It is asked again once the probes have run.
                    answer if self.awaits_probes(target) => answer != Ok(false) || self.allows_for_no_probes(suite),
                    answer => answer.map_err(|cause| Diagnostic::error(span, cause))?,
                };
                if !holds {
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

    fn awaits_probes(&self, target: &Vars) -> bool {
        !self.reads.probes.is_empty() && !target.contains_key(PROBES)
    }

    /// Whether `requires` may have a value without the probes that it would not have with them.
    fn allows_for_no_probes(&self, suite: &Suite) -> bool {
        let values = self.starting_values(suite).map(|(_, data)| data);
        let mut holes = self.scenario.requires.iter().flat_map(Data::templates).flat_map(|text| text.holes());
        holes.any(|hole| hole.may_be_undefined(PROBES))
            || values.flat_map(Data::variables).any(|(name, _)| name == PROBES)
    }

    /// Why running it here would check nothing.
    pub fn skip_reason(&self) -> Option<&str> {
        self.skip.as_deref().or(self.is_idle.then_some("none of its checks runs on this target"))
    }
}
