//! A scenario file's top-level keys.

use super::steps::steps;
use crate::expr::show;
use crate::scenario::format::file::{BuildTable, MatrixValues, ProcTable, ScenarioFile};
use crate::scenario::format::values::check_variable_name;
use crate::scenario::model::{Build, BuildKind, Gpu, Language, Load, Proc, Procs, Scenario, Start};
use crate::toml_file::{Errors, Field, Item, Map, Parse, Place};
use minijinja::Value;
use std::collections::HashSet;

const MAX_COMBINATIONS: usize = 10_000;

impl Parse for ScenarioFile {
    type Parsed = Scenario;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Scenario> {
        if !self.steps.is_given() {
            errors.add(&place.value, "the scenario has no `steps`, so it checks nothing");
        }
        let program = Build {
            sources: self.program.parse(errors).unwrap_or_default(),
            language: self.language.get().copied(),
            defines: self.defines.parse(errors).unwrap_or_default(),
            flags: self.flags.parse(errors).unwrap_or_default(),
            debug_info: self.debug_info.get() != Some(&false),
            kind: BuildKind::Executable,
        };
        let builds = match self.builds.get() {
            Some(builds) => builds.parse_each(|name, build| named_build(name, build, errors)),
            None => Vec::new(),
        };
        let needs_gpu = uses_hip(&program) || builds.iter().any(|(_, build)| uses_hip(build));
        Some(Scenario {
            span: errors.span(&place.value),
            description: self.description.get().cloned().unwrap_or_default(),
            tags: self.tags.get().map(|tags| tags.values().cloned().collect()).unwrap_or_default(),
            program,
            builds,
            args: self.args.parse(errors).unwrap_or_default(),
            start: Start {
                debugger_args: self.debugger_args.parse(errors),
                env: self.env.parse(errors).unwrap_or_default(),
                interpreter: self.interpreter.get().copied(),
                load: Load::Program,
            },
            vars: self.vars.parse(errors).unwrap_or_default(),
            matrix: self.matrix.get().map(|table| matrix(table, errors)).unwrap_or_default(),
            requires: self.requires.parse(errors),
            gpu: self.gpu.get().copied().unwrap_or(if needs_gpu { Gpu::Exclusive } else { Gpu::None }),
            timeout: self.timeout.parse(errors),
            procs: procs(&self.procs, errors),
            steps: steps(&self.steps, 0, errors),
        })
    }
}

/// A source with a hole for its extension is taken for HIP.
fn uses_hip(build: &Build) -> bool {
    let mut languages = build.sources.iter().map(|source| build.language_of(&source.written()));
    languages.any(|language| language.is_none_or(|language| language == Language::Hip))
}

fn named_build(name: &str, item: &Item<BuildTable>, errors: &mut Errors) -> Option<Build> {
    let table = item.value.as_ref()?;
    if !table.program.is_given() {
        errors.add(&item.place.key, format!("the build `{name}` needs a `program`"));
    }
    if name.contains('/') || name.starts_with('.') || name.is_empty() {
        errors.add(&item.place.key, "a build's name must be a plain file name");
    }
    Some(Build {
        sources: table.program.parse(errors).unwrap_or_default(),
        language: table.language.get().copied(),
        defines: table.defines.parse(errors).unwrap_or_default(),
        flags: table.flags.parse(errors).unwrap_or_default(),
        debug_info: table.debug_info.get() != Some(&false),
        kind: table.kind.get().copied().unwrap_or_default(),
    })
}

fn matrix(table: &Map<MatrixValues>, errors: &mut Errors) -> Vec<(String, Vec<Value>)> {
    let mut combinations = 1_usize;
    table.parse_each(|name, item| {
        check_variable_name(name, &item.place.key, errors);
        let values = item.parse(errors).unwrap_or_default();
        let before = combinations;
        combinations = combinations.saturating_mul(values.len());
        if before <= MAX_COMBINATIONS && combinations > MAX_COMBINATIONS {
            errors.add(&item.place.key, "the matrix has more than 10,000 combinations");
        }
        Some(values)
    })
}

impl Parse for MatrixValues {
    type Parsed = Vec<Value>;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Vec<Value>> {
        let MatrixValues(list) = self;
        if list.0.is_empty() {
            errors.add(&place.value, "this list is empty, so the scenario would never run");
        }
        let values = list.parse(place, errors)?;
        let mut seen = HashSet::new();
        if let Some(twice) = values.iter().map(show).find(|text| !seen.insert(text.clone())) {
            errors.add(&place.value, format!("`{twice}` is listed twice, so two tests would share a name"));
        }
        Some(values)
    }
}

/// The `procs` of a scenario or of `wavetest.toml`.
pub fn procs(field: &Field<Map<ProcTable>>, errors: &mut Errors) -> Procs {
    let Some(tables) = field.get() else { return Procs::new() };
    let procs = tables.parse_each(|name, item| {
        let table = item.value.as_ref()?;
        if !table.steps.is_given() {
            errors.add(&item.place.key, format!("the proc `{name}` has no `steps`"));
        }
        Some(Proc { params: table.params.parse(errors).unwrap_or_default(), steps: steps(&table.steps, 0, errors) })
    });
    procs.into_iter().collect()
}
