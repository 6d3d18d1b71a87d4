//! Reads a scenario file's top-level keys.

use super::reader::{Entry, Node, Reader, Table};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Source;
use crate::expr::show;
use crate::scenario::keys;
use crate::scenario::model::*;
use minijinja::Value;
use std::collections::HashSet;
use std::sync::Arc;
use toml::de::DeValue;

const MAX_COMBINATIONS: usize = 10_000;

/// As much of the scenario as could be read, and every error in it.
pub fn scenario(source: &Arc<Source>) -> (Option<Scenario>, Vec<Diagnostic>) {
    let (scenario, errors) = Reader::partial_document(source, Reader::scenario);
    (scenario.flatten(), errors)
}

impl Reader {
    fn scenario(&mut self, root: &Node) -> Option<Scenario> {
        let table = self.table(root, &[keys::SCENARIO, keys::BUILD])?;
        let span = self.span(root);
        if table.get("steps").is_none() {
            self.error(&span, "the scenario has no `steps`, so it checks nothing");
        }
        let mut scenario = Scenario {
            description: self.optional(&table, "description").unwrap_or_default(),
            tags: self.optional(&table, "tags").unwrap_or_default(),
            program: self.build(&table),
            builds: self.entries(table.get("builds"), Self::named_build),
            args: self.list(table.get("args"), Self::word),
            start: self.start(&table),
            vars: self.bindings(table.get("vars"), Self::data),
            matrix: self.matrix(table.get("matrix")),
            requires: table.get("requires").and_then(|node| self.condition(node)),
            gpu: Gpu::None,
            timeout: table.get("timeout").and_then(|node| self.seconds(node)),
            procs: self.procs(table.get("procs")),
            steps: self.steps(table.get("steps"), 0),
            span,
        };
        let uses_hip = scenario.all_builds().any(|build| {
            // A source with a hole for its extension is taken for HIP.
            let language = |source: &crate::expr::template::Template| build.language_of(&source.written());
            build.sources.iter().any(|source| language(source).unwrap_or(Language::Hip) == Language::Hip)
        });
        let default = if uses_hip { Gpu::Exclusive } else { Gpu::None };
        scenario.gpu = self.optional(&table, "gpu").unwrap_or(default);
        Some(scenario)
    }

    fn build(&mut self, table: &Table) -> Build {
        Build {
            sources: self.one_or_more(table.get("program"), Self::template),
            language: self.optional(table, "language"),
            defines: self.bindings(table.get("defines"), |reader, node| {
                reader.scalar(node)?;
                reader.data(node)
            }),
            flags: self.list(table.get("flags"), Self::template),
            debug_info: self.optional(table, "debug-info").unwrap_or(true),
            kind: BuildKind::Executable,
        }
    }

    fn named_build(&mut self, entry: &Entry) -> Option<Build> {
        let table = self.table(entry.node, &[keys::BUILD, keys::NAMED_BUILD])?;
        if table.get("program").is_none() {
            self.error(&entry.key_span, format!("the build `{}` needs a `program`", entry.key));
        }
        if entry.key.contains('/') || entry.key.starts_with('.') || entry.key.is_empty() {
            self.error(&entry.key_span, "a build's name must be a plain file name");
        }
        let kind = self.optional(&table, "kind").unwrap_or_default();
        Some(Build { kind, ..self.build(&table) })
    }

    fn scalar(&mut self, node: &Node) -> Option<Value> {
        match node.get_ref() {
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) | DeValue::String(_) => self.value(node),
            _ => self.wrong_type(node, "an integer, a boolean or a string"),
        }
    }

    fn matrix(&mut self, node: Option<&Node>) -> Vec<(String, Vec<Value>)> {
        let mut combinations = 1_usize;
        self.entries(node, |reader, entry| {
            reader.variable_name(entry.key, &entry.key_span);
            let values = reader.list(Some(entry.node), Self::scalar);
            let span = reader.span(entry.node);
            let mut seen = HashSet::new();
            if let Some(twice) = values.iter().map(show).find(|text| !seen.insert(text.clone())) {
                reader.error(&span, format!("`{twice}` is listed twice, so two tests would share a name"));
            }
            if entry.node.get_ref().as_array().is_some_and(|items| items.is_empty()) {
                reader.error(&span, "this list is empty, so the scenario would never run");
            }
            let before = combinations;
            combinations = combinations.saturating_mul(values.len());
            if before <= MAX_COMBINATIONS && combinations > MAX_COMBINATIONS {
                reader.error(&entry.key_span, "the matrix has more than 10,000 combinations");
            }
            Some(values)
        })
    }

    pub(super) fn start(&mut self, table: &Table) -> Start {
        let args = table.get("debugger-args");
        let load = table.get("build").and_then(|node| match node.get_ref() {
            DeValue::Boolean(false) => Some(Load::Nothing),
            _ => self.template(node).map(Load::Build),
        });
        Start {
            debugger_args: args.map(|node| self.list(Some(node), Self::word)),
            env: self.environment(table.get("env")),
            interpreter: self.optional(table, "interpreter"),
            load: load.unwrap_or_default(),
        }
    }

    pub fn environment(&mut self, node: Option<&Node>) -> Vec<(String, Option<crate::expr::template::Template>)> {
        self.entries(node, |reader, entry| {
            if entry.key.is_empty() || entry.key.contains(['=', '\0']) {
                reader.error(&entry.key_span, "this cannot be the name of an environment variable");
            }
            match entry.node.get_ref() {
                DeValue::Boolean(false) => Some(None),
                DeValue::Boolean(true) => reader.wrong_type(entry.node, "a string, or false to unset"),
                _ => reader.word(entry.node).map(Some),
            }
        })
    }

    pub fn procs(&mut self, node: Option<&Node>) -> Procs {
        let procs = self.entries(node, |reader, entry| {
            let table = reader.table(entry.node, &[keys::PROC])?;
            if table.get("steps").is_none() {
                reader.error(&entry.key_span, format!("the proc `{}` has no `steps`", entry.key));
            }
            let params = reader.list(table.get("params"), Self::new_variable);
            Some(Proc { params, steps: reader.steps(table.get("steps"), 0) })
        });
        procs.into_iter().collect()
    }

    /// A string that names a variable to be set.
    pub(super) fn new_variable(&mut self, node: &Node) -> Option<String> {
        let name = self.text(node)?;
        self.variable_name(&name.value, &name.span);
        Some(name.value)
    }
}
