//! A test's build products, made when they are first named.

use super::World;
use crate::build::request::Request;
use crate::debugger::transcript::{Product, Record, Transcript};
use crate::diagnostics::with_suggestion;
use crate::expr::Vars;
use crate::expr::template::Template;
use crate::plan::suite::Suite;
use crate::plan::test::ScenarioTest;
use crate::plan::walk::{ProcScope, may_run};
use crate::results::{Failure, FailureKind};
use crate::scenario::model::{Build, Step};
use minijinja::Value;
use std::collections::{BTreeMap, HashSet};

/// The name of the main program's result, when its build gives one.
pub const PROGRAM: &str = "build";

/// Builds one product and gives its path.
pub type Make<'a> = dyn FnMut(&Request) -> Result<String, Failure> + 'a;

pub fn logged<'a>(
    world: &'a mut dyn World,
    transcript: &'a Transcript,
) -> impl FnMut(&Request) -> Result<String, Failure> + 'a {
    move |request| {
        let path = world.build(request)?;
        transcript.record(Record::Built(Product { from: request.summary(), path: path.clone() }));
        Ok(path)
    }
}

#[derive(Default)]
pub struct Products {
    /// By the build's name.
    made: BTreeMap<String, Product>,
    in_progress: Vec<String>,
}

impl Products {
    /// Builds the main program, if there is one, and sets `binary`.
    pub fn program(&mut self, test: &ScenarioTest, vars: &mut Vars, make: &mut Make) -> Result<(), Failure> {
        let program = &test.scenario.program;
        if !program.sources.is_empty() {
            self.prepare(program.templates(), test, vars, make)?;
            let path = make(&Request::new(None, program, test, vars)?)?;
            vars.insert("binary".to_string(), path.into());
        }
        Ok(())
    }

    /// Builds whatever `templates` name as `builds.NAME`.
    pub fn prepare<'t>(
        &mut self,
        templates: impl IntoIterator<Item = &'t Template>,
        test: &ScenarioTest,
        vars: &mut Vars,
        make: &mut Make,
    ) -> Result<(), Failure> {
        for name in named_builds(templates, test) {
            self.named(&name, test, vars, make)?;
        }
        Ok(())
    }

    /// Builds it again if a variable that it depends on has changed.
    pub fn named(
        &mut self,
        name: &str,
        test: &ScenarioTest,
        vars: &mut Vars,
        make: &mut Make,
    ) -> Result<String, Failure> {
        let names = test.scenario.builds.iter().map(|(name, _)| name);
        let build = test.scenario.build(name).ok_or_else(|| {
            FailureKind::Expression.failure(with_suggestion(format!("there is no `builds.{name}`"), name, names))
        })?;
        if self.in_progress.iter().any(|other| other == name) {
            return Err(FailureKind::Build
                .failure(format!("builds need each other in a circle: {} -> {name}", self.in_progress.join(" -> "))));
        }
        self.in_progress.push(name.to_string());
        let prepared = self.prepare(build.templates(), test, vars, make);
        self.in_progress.pop();
        prepared?;
        let request = Request::new(Some(name), build, test, vars)?;
        if self.made.get(name).is_none_or(|product| product.from != request.summary()) {
            self.made.insert(name.to_string(), Product { from: request.summary(), path: make(&request)? });
            let paths = self.made.iter().map(|(name, product)| (name.clone(), product.path.clone()));
            vars.insert("builds".to_string(), Value::from_pairs(paths));
        }
        Ok(self.made[name].path.clone())
    }
}

fn named_builds<'t>(templates: impl IntoIterator<Item = &'t Template>, test: &ScenarioTest) -> Vec<String> {
    let used = templates.into_iter().flat_map(Template::holes).flat_map(|hole| hole.variables());
    let fields: Vec<_> = used.filter(|(name, _)| *name == "builds").map(|(_, field)| field).collect();
    // `builds[name]` could be any of them.
    let is_used = |name: &&String| fields.iter().any(|field| field.is_none_or(|field| field == *name));
    test.scenario.builds.iter().map(|(name, _)| name).filter(is_used).cloned().collect()
}

/// Builds all that can be built before the test runs, and gives each product's outcome. Leaves
/// out builds that need a capture, and those that only steps for other targets use.
pub fn build_ahead(
    suite: &Suite,
    test: &ScenarioTest,
    target: &Vars,
    make: &mut Make,
) -> Vec<(String, Result<(), Failure>)> {
    let scenario = &test.scenario;
    let used_by = |enter: &dyn Fn(&Step) -> bool| {
        let mut used = HashSet::new();
        ProcScope::new(scenario, &suite.config.procs).for_each(&scenario.steps, enter, |step| {
            used.extend(named_builds(step.templates(), test));
            used.extend(step.outline().loads_build.map(Template::written));
        });
        used
    };
    let (here, anywhere) = match scenario.builds.is_empty() {
        true => Default::default(),
        false => (used_by(&|step| may_run(step, target)), used_by(&|_| true)),
    };
    let (mut products, mut vars) = (Products::default(), test.vars(suite, target));
    let mut outcomes = Vec::new();
    if !scenario.program.sources.is_empty() {
        outcomes.push((PROGRAM.to_string(), products.program(test, &mut vars, make)));
    }
    let is_wanted = |(name, _): &&(String, Build)| here.contains(name) || !anywhere.contains(name);
    for (name, _) in scenario.builds.iter().filter(is_wanted) {
        outcomes.push((format!("build {name}"), products.named(name, test, &mut vars, make).map(drop)));
    }
    outcomes
}
