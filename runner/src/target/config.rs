//! The built-in targets and `wavetest.toml`, merged.

use super::config_file::{ConfigFile, Defaults, Layer, Settings};
use super::spec::{Spec, overlay};
use super::support;
use crate::diagnostics::source::{Located, Source};
use crate::diagnostics::{Diagnostic, suggest, with_suggestion};
use crate::expr::Vars;
use crate::matching::matcher::Matcher;
use crate::matching::pattern::{Fragment, Pattern, group_names};
use crate::scenario::model::{Bindings, Procs};
use crate::toml_file;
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

/// All the files' settings, before the targets are put together.
#[derive(Default)]
struct Layers {
    /// For each target: its built-in table, then the user's.
    targets: IndexMap<String, Vec<TargetLayer>>,
    /// `[defaults]` and `[patterns]` lie over the built-in targets, and under the user's.
    defaults: Defaults,
    patterns: Vec<(String, Pattern)>,
    procs: Procs,
}

struct TargetLayer {
    layer: Layer,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    BuiltIn,
    User,
}

impl Config {
    pub fn load(user: Option<Arc<Source>>) -> Result<Self, Vec<Diagnostic>> {
        let mut layers = Layers::default();
        for name in BUILT_IN.into_iter().chain([BASE, "procs"]) {
            let file = format!("{name}.toml");
            let source = Source::new(format!("<built in>/{file}"), support::text(&file));
            layers.add(&source, Origin::BuiltIn)?;
        }
        if let Some(source) = user {
            layers.add(&source, Origin::User)?;
        }
        let (mut targets, mut errors) = (IndexMap::new(), Vec::new());
        for name in layers.targets.keys().filter(|name| *name != BASE) {
            match layers.define(name) {
                Ok(definition) => drop(targets.insert(name.clone(), Arc::new(definition))),
                Err(error) => errors.push(error),
            }
        }
        if let Some(name) = &layers.defaults.target {
            errors.extend(layers.find(name).err());
        }
        errors.dedup_by_key(|error| error.render());
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(Self {
            targets,
            procs: layers.procs,
            default_target: layers.defaults.target.map(|name| name.value),
            vars: layers.defaults.vars,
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
    fn add(&mut self, source: &Arc<Source>, origin: Origin) -> Result<(), Vec<Diagnostic>> {
        let Settings { targets, procs, patterns, defaults } = toml_file::read::<ConfigFile>(source).whole()?;
        for (name, layer) in targets {
            self.targets.entry(name).or_default().push(TargetLayer { layer, origin });
        }
        self.procs.extend(procs);
        self.patterns.extend(patterns);
        // Only the user's file has any, and it comes last.
        self.defaults = defaults;
        Ok(())
    }

    fn find(&self, name: &Located<String>) -> Result<&[TargetLayer], Diagnostic> {
        self.targets.get(&name.value).map(Vec::as_slice).ok_or_else(|| {
            Diagnostic::error(&name.span, format!("there is no target `{}`", name.value))
                .hint(suggest(&name.value, self.targets.keys()))
        })
    }

    fn define(&self, name: &str) -> Result<Definition, Diagnostic> {
        let mut lineage = vec![name.to_string()];
        let mut own = self.targets[name].as_slice();
        let span = &own[own.len() - 1].layer.span;
        let mut stack: Vec<&TargetLayer> = Vec::new();
        loop {
            stack.extend(own.iter().rev());
            if lineage[lineage.len() - 1] == BASE {
                break;
            }
            let host = Located { value: "host".to_string(), span: span.clone() };
            let parent = own.iter().rev().find_map(|own| own.layer.extends.as_ref()).unwrap_or(&host);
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

        let from = |origin| stack.iter().rev().filter(move |own| own.origin == origin).map(|own| &own.layer);
        let mut keys = toml::Table::new();
        let mut patterns = IndexMap::new();
        let below = from(Origin::BuiltIn).map(|layer| (&layer.keys, &layer.patterns));
        let above = from(Origin::User).map(|layer| (&layer.keys, &layer.patterns));
        for (layer_keys, layer_patterns) in below.chain([(&self.defaults.keys, &self.patterns)]).chain(above) {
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
            names_compiler: from(Origin::User).any(|layer| layer.keys.contains_key("compiler")),
        })
    }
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
