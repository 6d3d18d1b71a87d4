//! The built-in targets and `wavetest.toml`, merged.

pub use super::config_file::DejagnuSettings;
use super::config_file::{ConfigFile, Defaults, Layer, Probe, Probes, Settings};
use super::spec::{Spec, overlay};
use super::support;
use crate::diagnostics::source::{Located, Source};
use crate::diagnostics::{Diagnostic, suggest, with_suggestion};
use crate::expr::Vars;
use crate::expr::fragment::group_names;
use crate::matching::matcher::Matcher;
use crate::matching::named::NamedPatterns;
use crate::matching::pattern::Pattern;
use crate::scenario::model::{Bindings, Extensions, Procs};
use crate::toml_file;
use indexmap::IndexMap;
use minijinja::Value;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// In the order in which they are tried when no target is named.
pub const BUILT_IN: [&str; 3] = ["rocm", "cuda", "host"];
/// The built-in target that is never chosen by itself.
const ONLY_BY_NAME: &str = "gdbserver";
const BASE: &str = "common";

pub struct Config {
    pub targets: IndexMap<String, Arc<Definition>>,
    pub procs: Procs,
    pub default_target: Option<String>,
    pub vars: Bindings,
    pub dejagnu: DejagnuSettings,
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
    pub probes: BTreeMap<String, Probe>,
    pub extensions: Arc<Extensions>,
    /// `[defaults] forbid`, less the patterns that need a named one which this target lacks.
    pub forbidden: Vec<Located<Matcher>>,
    pub names_compiler: bool,
    /// `re.breakpoint_hit`, compiled on first use.
    pub breakpoint_hit: OnceLock<Result<Matcher, crate::expr::ExprError>>,
}

/// All the files' settings, before the targets are put together.
#[derive(Default)]
struct Layers {
    /// For each target: its built-in table, then the user's.
    targets: IndexMap<String, Vec<TargetLayer>>,
    /// `[defaults]`, `[patterns]` and `[probes]` lie over the built-in targets, and under the user's.
    defaults: Defaults,
    patterns: Vec<(String, Pattern)>,
    probes: Probes,
    procs: Procs,
    dejagnu: DejagnuSettings,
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
        for name in BUILT_IN.into_iter().chain([ONLY_BY_NAME, BASE, "procs"]) {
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
        errors.extend(layers.unusable_forbids(&targets));
        errors.dedup_by_key(|error| error.render());
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(Self {
            targets,
            procs: layers.procs,
            default_target: layers.defaults.target.map(|name| name.value),
            vars: layers.defaults.vars,
            dejagnu: layers.dejagnu,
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
        let Settings { targets, procs, patterns, probes, defaults, dejagnu } =
            toml_file::read::<ConfigFile>(source).whole()?;
        for (name, layer) in targets {
            self.targets.entry(name).or_default().push(TargetLayer { layer, origin });
        }
        self.procs.extend(procs);
        self.patterns.extend(patterns);
        self.probes.extend(probes);
        // Only the user's file has any, and it comes last.
        self.defaults = defaults;
        self.dejagnu = dejagnu;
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
        let (mut patterns, mut probes) = (Vec::new(), BTreeMap::new());
        let below = from(Origin::BuiltIn).map(|layer| (&layer.keys, &layer.patterns, &layer.probes));
        let above = from(Origin::User).map(|layer| (&layer.keys, &layer.patterns, &layer.probes));
        let between = (&self.defaults.keys, &self.patterns, &self.probes);
        for (layer_keys, layer_patterns, layer_probes) in below.chain([between]).chain(above) {
            overlay(&mut keys, layer_keys);
            patterns.extend(layer_patterns);
            probes.extend(layer_probes.iter().cloned());
        }
        let named = NamedPatterns::new(None, patterns);
        if let Some((_, error)) = named.errors.first() {
            return Err(error.clone());
        }
        let spec: Spec = keys.try_into().map_err(|error: toml::de::Error| Diagnostic::error(span, error.message()))?;
        if let Some((language, _)) = spec.languages.iter().find(|(_, own)| own.extensions.is_empty()) {
            let known = spec.languages.keys().filter(|other| *other != language).map(ToString::to_string);
            let error = Diagnostic::error(span, format!("the new language `{language}` needs `extensions`"));
            return Err(error.hint(suggest(&language.to_string(), known)));
        }
        let extensions = from(Origin::BuiltIn).chain(from(Origin::User)).flat_map(|layer| layer.extensions.clone());
        Ok(Definition {
            lineage,
            spec,
            pattern_groups: named.regexes.iter().map(|(name, regex)| (name.clone(), group_names(regex))).collect(),
            forbidden: self.defaults.forbid.iter().filter_map(|it| forbidden(it, &named.table()).ok()).collect(),
            patterns: named.table(),
            probes,
            extensions: Arc::new(extensions.collect()),
            breakpoint_hit: OnceLock::new(),
            names_compiler: from(Origin::User).any(|layer| layer.keys.contains_key("compiler")),
        })
    }

    /// The errors of those patterns in `[defaults] forbid` that no target can fill in.
    fn unusable_forbids(&self, targets: &IndexMap<String, Arc<Definition>>) -> Vec<Diagnostic> {
        let error = |pattern: &Pattern| {
            let errors = targets.values().map(|target| forbidden(pattern, &target.patterns).err());
            errors.collect::<Option<Vec<_>>>()?.pop()
        };
        self.defaults.forbid.iter().filter_map(error).collect()
    }
}

fn forbidden(pattern: &Pattern, named: &Value) -> Result<Located<Matcher>, Diagnostic> {
    let span = &pattern.template.span;
    let matcher = pattern.compile(&Vars::from([("re".to_string(), named.clone())]));
    Ok(Located { value: matcher.map_err(|cause| Diagnostic::error(span, cause))?.anywhere(), span: span.clone() })
}
