//! The built-in targets and `wavetest.toml`, merged.

use super::spec::{Spec, overlay};
use super::support;
use crate::diagnostics::source::{Located, Source, Span};
use crate::diagnostics::{Diagnostic, suggest, with_suggestion};
use crate::expr::Vars;
use crate::matching::matcher::Matcher;
use crate::matching::pattern::{Fragment, Pattern, group_names};
use crate::scenario::load::reader::{Node, Reader};
use crate::scenario::model::{Bindings, Procs};
use indexmap::IndexMap;
use minijinja::Value;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// In the order in which they are tried when no target is named.
pub const BUILT_IN: [&str; 3] = ["rocm", "cuda", "host"];
const BASE: &str = "common";

pub struct Config {
    pub targets: IndexMap<String, Arc<Definition>>,
    pub procs: Procs,
    pub default_target: Option<String>,
    pub vars: Bindings,
}

/// A target before any probing.
pub struct Definition {
    /// Its own name, then the names of the targets it extends.
    pub lineage: Vec<String>,
    pub spec: Spec,
    /// The table `re`.
    pub patterns: Value,
    /// For each named pattern, the variables that it captures.
    pub pattern_groups: BTreeMap<String, Vec<String>>,
    pub names_compiler: bool,
    /// `re.breakpoint_hit`, compiled on first use.
    pub breakpoint_hit: OnceLock<Result<Matcher, crate::expr::ExprError>>,
}

/// One `[targets.NAME]` table.
struct Layer {
    keys: toml::Table,
    patterns: Vec<(String, Pattern)>,
    extends: Option<Located<String>>,
    span: Span,
    built_in: bool,
}

#[derive(Default)]
struct Layers {
    targets: IndexMap<String, Vec<Layer>>,
    /// `[defaults]` and `[patterns]`: over the built-in targets, under the user's.
    defaults: toml::Table,
    patterns: Vec<(String, Pattern)>,
    procs: Procs,
    default_target: Option<Located<String>>,
    vars: Bindings,
}

impl Config {
    pub fn load(user: Option<Arc<Source>>) -> Result<Self, Vec<Diagnostic>> {
        let mut layers = Layers::default();
        for name in BUILT_IN.into_iter().chain([BASE, "procs"]) {
            let file = format!("{name}.toml");
            let source = Source::new(format!("<built in>/{file}"), support::text(&file));
            Reader::document(&source, |reader, root| layers.read(reader, root, true))?;
        }
        if let Some(source) = user {
            Reader::document(&source, |reader, root| layers.read(reader, root, false))?;
        }
        let (mut targets, mut errors) = (IndexMap::new(), Vec::new());
        for name in layers.targets.keys().filter(|name| *name != BASE) {
            match layers.define(name) {
                Ok(definition) => drop(targets.insert(name.clone(), Arc::new(definition))),
                Err(error) => errors.push(error),
            }
        }
        if let Some(name) = &layers.default_target {
            errors.extend(layers.find(name).err());
        }
        errors.dedup_by_key(|error| error.render());
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(Self {
            targets,
            procs: layers.procs,
            default_target: layers.default_target.map(|name| name.value),
            vars: layers.vars,
        })
    }

    pub fn target(&self, name: &str) -> anyhow::Result<&Arc<Definition>> {
        self.targets.get(name).ok_or_else(|| {
            let known: Vec<_> = self.targets.keys().map(String::as_str).collect();
            let message = format!("there is no target `{name}` (there are {})", known.join(", "));
            anyhow::Error::msg(with_suggestion(message, name, known))
        })
    }
}

impl Definition {
    pub fn name(&self) -> &str {
        &self.lineage[0]
    }
}

impl Layers {
    fn read(&mut self, reader: &mut Reader, root: &Node, built_in: bool) -> Option<()> {
        let table = reader.table(root, &[&["targets", "procs", "patterns", "defaults"]])?;
        self.procs.extend(reader.procs(table.get("procs")));
        self.patterns.extend(patterns(reader, table.get("patterns")));
        let targets = reader.entries(table.get("targets"), |reader, entry| {
            let table = reader.map(entry.node)?;
            Some(Layer {
                patterns: patterns(reader, table.get("patterns")),
                extends: table.get("extends").and_then(|node| reader.text(node)),
                keys: target_keys(reader, entry.node)?,
                span: entry.key_span.clone(),
                built_in,
            })
        });
        for (name, layer) in targets {
            self.targets.entry(name).or_default().push(layer);
        }
        let known = ["target", "vars", "timeout", "timeout-factor", "flags", "debugger-args", "env", "pass-env"];
        let defaults = reader.table(table.get("defaults")?, &[&known])?;
        self.default_target = defaults.get("target").and_then(|node| reader.text(node));
        self.vars = reader.bindings(defaults.get("vars"), Reader::data);
        let mut rest = table.get("defaults")?.clone();
        if let toml::de::DeValue::Table(keys) = rest.get_mut() {
            *keys = std::mem::take(keys)
                .into_iter()
                .filter(|(key, _)| known[2..].contains(&key.get_ref().as_ref()))
                .collect();
        }
        self.defaults = target_keys(reader, &rest)?;
        Some(())
    }

    fn find(&self, name: &Located<String>) -> Result<&[Layer], Diagnostic> {
        self.targets.get(&name.value).map(Vec::as_slice).ok_or_else(|| {
            Diagnostic::error(&name.span, format!("there is no target `{}`", name.value))
                .hint(suggest(&name.value, self.targets.keys()))
        })
    }

    fn define(&self, name: &str) -> Result<Definition, Diagnostic> {
        let mut lineage = vec![name.to_string()];
        let mut own = self.targets[name].as_slice();
        let span = &own[own.len() - 1].span;
        let mut stack: Vec<&Layer> = Vec::new();
        loop {
            stack.extend(own.iter().rev());
            if lineage[lineage.len() - 1] == BASE {
                break;
            }
            let host = Located { value: "host".to_string(), span: span.clone() };
            let parent = own.iter().rev().find_map(|layer| layer.extends.as_ref()).unwrap_or(&host);
            if lineage.contains(&parent.value) {
                let circle = format!("{} -> {}", lineage.join(" -> "), parent.value);
                return Err(Diagnostic::error(
                    &parent.span,
                    format!("targets extend each other in a circle: {circle}"),
                ));
            }
            own = self.find(parent)?;
            lineage.push(parent.value.clone());
        }
        lineage.pop();

        let (built_in, user): (Vec<&Layer>, Vec<&Layer>) = stack.into_iter().rev().partition(|layer| layer.built_in);
        let mut keys = toml::Table::new();
        let mut patterns = IndexMap::new();
        let below = built_in.iter().map(|layer| (&layer.keys, &layer.patterns));
        let above = user.iter().map(|layer| (&layer.keys, &layer.patterns));
        for (layer_keys, layer_patterns) in below.chain([(&self.defaults, &self.patterns)]).chain(above) {
            overlay(&mut keys, layer_keys);
            patterns.extend(layer_patterns.iter().map(|entry| (&entry.0, &entry.1)));
        }
        let regexes = resolve(patterns)?;
        Ok(Definition {
            lineage,
            spec: keys.try_into().map_err(|error: toml::de::Error| Diagnostic::error(span, error.message()))?,
            pattern_groups: regexes.iter().map(|(name, regex)| (name.clone(), group_names(regex))).collect(),
            patterns: fragments(&regexes),
            breakpoint_hit: OnceLock::new(),
            names_compiler: user.iter().any(|layer| layer.keys.contains_key("compiler")),
        })
    }
}

/// Checks a table of target keys in place, where errors can still point into the file.
fn target_keys(reader: &mut Reader, node: &Node) -> Option<toml::Table> {
    let table = reader.map(node)?;
    for entry in &table.0 {
        match entry.key {
            "timeout" | "timeout-factor" => drop(reader.seconds(entry.node)),
            "env" => drop(reader.environment(Some(entry.node))),
            "features-when" => drop(reader.entries(Some(entry.node), |reader, entry| reader.condition(entry.node))),
            "patterns" => {}
            _ => drop(reader.data(entry.node)),
        }
    }
    reader.value::<Spec>(node)?;
    let mut keys: toml::Table = reader.value(node)?;
    keys.remove("patterns");
    Some(keys)
}

fn patterns(reader: &mut Reader, node: Option<&Node>) -> Vec<(String, Pattern)> {
    reader.entries(node, |reader, entry| reader.pattern(entry.node))
}

fn fragments(regexes: &BTreeMap<String, String>) -> Value {
    let fragment = |(name, regex): (&String, &String)| (name.clone(), Value::from_object(Fragment(regex.clone())));
    Value::from_pairs(regexes.iter().map(fragment))
}

/// Fills in the patterns that patterns use, in whatever order they were written.
fn resolve(mut waiting: IndexMap<&String, &Pattern>) -> Result<BTreeMap<String, String>, Diagnostic> {
    let mut regexes = BTreeMap::new();
    while !waiting.is_empty() {
        let vars = Vars::from([("re".to_string(), fragments(&regexes))]);
        let (before, mut stuck) = (waiting.len(), None);
        waiting.retain(|name, pattern| match pattern.render(&vars) {
            Ok(regex) if regex.len() <= 1 << 20 => regexes.insert(name.to_string(), regex).is_some(),
            other => {
                let cause = other.err().map_or("the pattern is longer than 1 MiB".to_string(), |error| error.0);
                stuck.get_or_insert(Diagnostic::error(&pattern.template.span, cause));
                true
            }
        });
        if let Some(error) = stuck.filter(|_| waiting.len() == before) {
            return Err(error);
        }
    }
    Ok(regexes)
}
