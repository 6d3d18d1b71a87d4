//! A scenario file's top-level keys.

use super::matrix::matrix;
use super::steps::steps;
use crate::diagnostics::source::Located;
use crate::scenario::format::file::{BuildTable, LibraryFile, ProcTable, ScenarioFile};
use crate::scenario::format::values::{Constant, Name, SharedPattern, check_variable_name};
use crate::scenario::model::{Build, BuildKind, Language, Library, Load, Proc, Procs, Scenario, Start};
use crate::toml_file::{Errors, Field, Item, List, Map, OneOrMore, Parse, Place};

impl Parse for ScenarioFile {
    type Parsed = Scenario;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Scenario> {
        if !self.steps.is_given() {
            errors.add(&place.value, "the scenario has no `steps`, so it checks nothing");
        }
        let program = Build {
            sources: self.program.parse(errors).unwrap_or_default(),
            language: self.language.parse(errors),
            defines: self.defines.parse(errors).unwrap_or_default(),
            flags: self.flags.parse(errors).unwrap_or_default(),
            debug_info: self.debug_info.get() != Some(&false),
            kind: BuildKind::Executable,
        };
        let builds = match self.builds.get() {
            Some(builds) => builds.parse_each(|name, build| named_build(name, build, errors)),
            None => Vec::new(),
        };
        Some(Scenario {
            span: errors.span(&place.value),
            description: self.description.get().cloned().unwrap_or_default(),
            tags: self.tags.get().map(|tags| tags.values().cloned().collect()).unwrap_or_default(),
            imported_for: self.imported_for.get().cloned().unwrap_or_default(),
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
            matrix: matrix(&self.matrix, errors),
            requires: self.requires.parse(errors),
            gpu: self.gpu.get().copied(),
            timeout: self.timeout.parse(errors),
            library: Library {
                exact_replies: self.exact_replies.get() == Some(&true),
                ..library(&self.include, &self.forbid, &self.patterns, &self.procs, errors)
            },
            included: Vec::new(),
            steps: steps(&self.steps, 0, errors),
        })
    }
}

impl Parse for LibraryFile {
    type Parsed = Library;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Library> {
        let exact_replies = self.exact_replies.get() == Some(&true);
        let mut flags = Vec::new();
        for (name, table) in self.languages.get().into_iter().flat_map(|languages| &languages.0) {
            let language = Located { value: Language::from(name.clone()), span: errors.span(&table.place.key) };
            let own = table.value.as_ref().and_then(|table| table.flags.get());
            let own: Vec<String> = own.into_iter().flat_map(List::values).cloned().collect();
            refuse_holes(&own.concat(), &table.place, errors);
            flags.push((language, own));
        }
        let common = library(&self.include, &self.forbid, &self.patterns, &self.procs, errors);
        Some(Library { exact_replies, flags, ..common })
    }
}

fn refuse_holes(constant: &str, place: &Place, errors: &mut Errors) {
    if constant.contains("${") {
        errors.add(&place.value, "this is a constant, so it cannot have a `${...}`");
    }
}

fn library(
    include: &Field<List<Name>>,
    forbid: &Field<OneOrMore<SharedPattern>>,
    patterns: &Field<Map<SharedPattern>>,
    proc_tables: &Field<Map<ProcTable>>,
    errors: &mut Errors,
) -> Library {
    Library {
        source: errors.span(&(0..0)).source,
        include: include.parse(errors).unwrap_or_default(),
        exact_replies: false,
        flags: Default::default(),
        forbid: forbid.parse(errors).unwrap_or_default(),
        patterns: patterns.parse(errors).unwrap_or_default(),
        procs: procs(proc_tables, errors),
    }
}

impl Parse for Language {
    type Parsed = Located<Language>;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Self::Parsed> {
        Some(Located { value: self.clone(), span: errors.span(&place.value) })
    }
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
        language: table.language.parse(errors),
        defines: table.defines.parse(errors).unwrap_or_default(),
        flags: table.flags.parse(errors).unwrap_or_default(),
        debug_info: table.debug_info.get() != Some(&false),
        kind: table.kind.get().copied().unwrap_or_default(),
    })
}

/// The `procs` of a scenario, a file that it includes, or `wavetest.toml`.
pub fn procs(field: &Field<Map<ProcTable>>, errors: &mut Errors) -> Procs {
    let Some(tables) = field.get() else { return Procs::new() };
    let procs = tables.parse_each(|name, item| {
        let table = item.value.as_ref()?;
        if !table.steps.is_given() {
            errors.add(&item.place.key, format!("the proc `{name}` has no `steps`"));
        }
        let params: Vec<String> = table.params.parse(errors).unwrap_or_default();
        let default = |name: &str, item: &Item<Constant>| {
            check_variable_name(name, &item.place.key, errors);
            if params.iter().any(|param| param == name) {
                errors.add(&item.place.key, format!("`{name}` has a default, so leave it out of `params`"));
            }
            item.parse(errors).inspect(|value| refuse_holes(&value.to_string(), &item.place, errors))
        };
        let defaults = table.defaults.get().map(|defaults| defaults.parse_each(default)).unwrap_or_default();
        Some(Proc { span: errors.span(&item.place.key), params, defaults, steps: steps(&table.steps, 0, errors) })
    });
    procs.into_iter().collect()
}
