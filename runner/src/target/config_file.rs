//! Reads one configuration file: `wavetest.toml`, or a built-in target.

use super::spec::Spec;
use crate::diagnostics::source::{Located, Span};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use crate::scenario::format::file::{ProcTable, ScenarioFile};
use crate::scenario::format::start::{EnvTable, check_env_name};
use crate::scenario::format::values::{self, AnyValue, Name, Seconds, SharedPattern, Text, Variables};
use crate::scenario::load;
use crate::scenario::model::{Bindings, Extensions, Procs, Scenario};
use crate::toml_file::{AlsoReadAs, Errors, Field, Item, List, Map, OneOrMore, Parse, Place, Value};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigFile {
    targets: Field<Map<TargetTable>>,
    procs: Field<Map<ProcTable>>,
    patterns: Field<Map<SharedPattern>>,
    probes: Field<Map<ScenarioFile>>,
    defaults: Field<DefaultsTable>,
    dejagnu: Field<DejagnuTable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DejagnuTable {
    testsuite: Field<Name>,
    tests: Field<List<Name>>,
    gpu: Field<List<Name>>,
}

/// The `[dejagnu]` table.
#[derive(Default, Clone)]
pub struct DejagnuSettings {
    /// Relative to the suite.
    pub testsuite: Option<Located<String>>,
    pub tests: Option<Vec<Located<String>>>,
    pub gpu: Option<Vec<Located<String>>>,
}

impl Parse for DejagnuTable {
    type Parsed = DejagnuSettings;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<DejagnuSettings> {
        Some(DejagnuSettings {
            testsuite: self.testsuite.parse(errors),
            tests: self.tests.parse(errors),
            gpu: self.gpu.parse(errors),
        })
    }
}

/// A target's tables are merged before they become its `Spec`, and by then have no places. So each
/// is also read as a `Spec` here, where an error can still point into the file.
type TargetTable = AlsoReadAs<Map<Value>, Spec>;

pub type Probes = Vec<(String, Probe)>;

#[derive(Debug, Clone)]
pub struct Probe {
    pub scenario: Arc<Scenario>,
    /// Its table as JSON, which an edit to another part of its file leaves the same.
    pub text: String,
}

/// Serializing it gives the keys that a target has too.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
struct DefaultsTable {
    #[serde(skip_serializing)]
    target: Field<Name>,
    #[serde(skip_serializing)]
    vars: Field<Variables<AnyValue>>,
    #[serde(skip_serializing)]
    forbid: Field<OneOrMore<SharedPattern>>,
    timeout: Field<Seconds>,
    timeout_factor: Field<Seconds>,
    flags: Field<List<Text>>,
    debugger_args: Field<List<Text>>,
    env: Field<EnvTable>,
    pass_env: Field<List<Text>>,
}

/// What one file says.
#[derive(Default)]
pub struct Settings {
    pub targets: Vec<(String, Layer)>,
    pub procs: Procs,
    pub patterns: Vec<(String, Pattern)>,
    pub probes: Probes,
    pub defaults: Defaults,
    pub dejagnu: DejagnuSettings,
}

#[derive(Default)]
pub struct Defaults {
    pub target: Option<Located<String>>,
    pub vars: Bindings,
    pub forbid: Vec<Pattern>,
    /// For every target.
    pub keys: toml::Table,
}

/// One `[targets.NAME]` table.
pub struct Layer {
    /// Without `patterns` and `probes`.
    pub keys: toml::Table,
    pub patterns: Vec<(String, Pattern)>,
    pub probes: Probes,
    /// What it adds to the languages' extensions.
    pub extensions: Extensions,
    pub extends: Option<Located<String>>,
    /// The target's name.
    pub span: Span,
}

impl Parse for ConfigFile {
    type Parsed = Settings;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Settings> {
        Some(Settings {
            targets: self.targets.parse(errors).unwrap_or_default(),
            procs: load::procs(&self.procs, errors),
            patterns: self.patterns.parse(errors).unwrap_or_default(),
            probes: probes(&self.probes, errors),
            defaults: self.defaults.parse(errors).unwrap_or_default(),
            dejagnu: self.dejagnu.parse(errors).unwrap_or_default(),
        })
    }
}

impl Parse for DefaultsTable {
    type Parsed = Defaults;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Defaults> {
        // Parsed only for their errors: they are merged as they were written.
        self.timeout.parse(errors);
        self.timeout_factor.parse(errors);
        let flags = self.flags.parse(errors).unwrap_or_default();
        check_variables("flags", &flags, errors);
        let debugger_args = self.debugger_args.parse(errors).unwrap_or_default();
        check_variables("debugger-args", &debugger_args, errors);
        let env = self.env.parse(errors).unwrap_or_default();
        check_variables("env", env.iter().flat_map(|(_, value)| value), errors);
        self.pass_env.parse(errors);
        Some(Defaults {
            target: self.target.parse(errors),
            vars: self.vars.parse(errors).unwrap_or_default(),
            forbid: self.forbid.parse(errors).unwrap_or_default(),
            keys: without_places(self, place, errors),
        })
    }
}

impl Parse for TargetTable {
    type Parsed = Layer;

    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Layer> {
        let table = &self.value;
        let mut patterns = Vec::new();
        let mut extends = None;
        for (key, item) in &table.0 {
            match key.as_str() {
                "patterns" => patterns = parse_table(item, errors, values::shared_pattern),
                "extends" => extends = item.parse_with(errors, values::name),
                "probes" => {}
                _ => check_target_key(key, item, errors),
            }
        }
        let mut keys = without_places(table, place, errors);
        keys.remove("patterns");
        keys.remove("probes");
        let (probes, extensions) = match &self.other {
            Some(spec) => (probes(&spec.probes, errors), extensions(spec, place, errors)),
            None => Default::default(),
        };
        Some(Layer { keys, patterns, probes, extensions, extends, span: errors.span(&place.key) })
    }
}

fn extensions(spec: &Spec, place: &Place, errors: &mut Errors) -> Extensions {
    let mut all = Extensions::new();
    for (language, own) in &spec.languages {
        for extension in &own.extensions {
            if let Some(other) = all.insert(extension.trim_start_matches('.').to_string(), language.clone())
                && other != *language
            {
                errors.add(&place.key, format!("both `{other}` and `{language}` have the extension `{extension}`"));
            }
        }
    }
    all
}

fn probes(field: &Field<Map<ScenarioFile>>, errors: &mut Errors) -> Probes {
    let Some(tables) = field.get() else { return Probes::new() };
    tables.parse_each(|name, item| {
        let table = item.value.as_ref()?;
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            errors.add(&item.place.key, "a probe's name has only letters, digits, `_` and `-`");
        }
        for (key, place) in [("matrix", table.matrix.place()), ("include", table.include.place())] {
            place.inspect(|place| errors.add(&place.key, format!("a probe cannot have `{key}`")));
        }
        Some(Probe { scenario: Arc::new(item.parse(errors)?), text: serde_json::to_string(table).ok()? })
    })
}

/// Finds what a `Spec` does not: errors in holes and expressions, and values out of range.
fn check_target_key(key: &str, item: &Item<Value>, errors: &mut Errors) {
    match key {
        "timeout" | "timeout-factor" => {
            item.parse_with(errors, values::seconds);
        }
        "env" => {
            let env = parse_table(item, errors, values::env_value);
            check_variables(key, env.iter().flat_map(|(_, value)| value), errors);
            if let Some(Value::Table(variables)) = &item.value {
                variables.0.iter().for_each(|(name, item)| check_env_name(name, &item.place, errors));
            }
        }
        "features-when" => {
            parse_table(item, errors, values::condition);
        }
        _ => {
            let value = item.parse_with(errors, values::any_value);
            check_variables(key, value.iter().flat_map(Data::templates), errors);
        }
    }
}

/// A target is filled in before any test, so its holes cannot use a scenario's variables.
fn check_variables<'t>(key: &str, templates: impl IntoIterator<Item = &'t Template>, errors: &mut Errors) {
    let mut known = vec!["env", "suite", "machine", "support"];
    match key {
        "flags" | "languages" => known.extend(["compiler", "compiler_version", "arch"]),
        "debugger-args" => known.push("server"),
        "server" => known.push("debugger_folder"),
        "compiler" | "debugger" | "env" | "health-check" | "search" | "test-wrapper" | "wrapper" => {}
        // The others are no templates, or have variables of their own.
        _ => return,
    }
    for template in templates {
        for hole in template.holes() {
            for (name, _) in hole.variables().filter(|(name, _)| !known.contains(name) && !hole.may_be_undefined(name))
            {
                let hint = format!("`{key}` can use: {}", known.join(", "));
                errors.add_with_hint(
                    &template.span.narrowed_to(name).range,
                    format!("unknown variable `{name}`"),
                    Some(hint),
                );
            }
        }
    }
}

fn parse_table<T>(
    item: &Item<Value>,
    errors: &mut Errors,
    parse: fn(&Value, &Place, &mut Errors) -> Option<T>,
) -> Vec<(String, T)> {
    match &item.value {
        Some(Value::Table(table)) => table.parse_each(|_, entry| entry.parse_with(errors, parse)),
        Some(other) => other.wrong_type("a table", &item.place, errors).unwrap_or_default(),
        None => Vec::new(),
    }
}

fn without_places(table: &impl Serialize, place: &Place, errors: &mut Errors) -> toml::Table {
    toml::Table::try_from(table).unwrap_or_else(|error| {
        // A value that could not be read cannot be copied either, and has its own error.
        if errors.is_empty() {
            errors.add(&place.key, error);
        }
        toml::Table::new()
    })
}
