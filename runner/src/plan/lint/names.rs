//! Every name must refer to something: variables, fields, patterns, probes, features and targets.

use super::{Pass, Runs};
use crate::diagnostics::source::Span;
use crate::diagnostics::{names_here, suggest};
use crate::expr::Use;
use crate::expr::data::Data;
use crate::expr::fragment::group_names;
use crate::expr::template::Template;
use crate::matching::named::NamedPatterns;
use crate::scenario::model::Step;
use crate::scenario::reserved::{self, PROBES};
use crate::target::config::Definition;
use std::collections::BTreeSet;

const TARGET_FIELDS: &[&str] = &["name", "arch", "wave_size", "devices", "features", "lane", "flags"];

impl<'a> Pass<'a> {
    /// Takes all that these steps set as known. Locals are loop variables and procs' arguments.
    pub(super) fn learn_all(&mut self, steps: &'a [Step], with_locals: bool) {
        let procs = self.procs;
        let learn = |step: &'a Step| {
            self.learn_captures(step);
            let outline = step.outline();
            self.learn(outline.assigns);
            for case in step.cases() {
                self.learn(&case.bindings);
            }
            if with_locals {
                self.learn(outline.loops_over);
                self.learn(outline.calls.map_or(&[], |call| call.arguments));
            }
        };
        procs.for_each(steps, |_| true, learn);
    }

    fn learn(&mut self, bindings: &'a [(String, Data)]) {
        self.known.extend(bindings.iter().map(|(name, _)| name.as_str()));
    }

    pub(super) fn learn_captures(&mut self, step: &'a Step) {
        for pattern in step.capturing_patterns() {
            self.known.extend(pattern.groups.iter().map(String::as_str));
            let used = pattern.template.holes().flat_map(|hole| hole.variables());
            let named = used.filter_map(|(name, field)| self.linter.patterns.get(field.filter(|_| name == "re")?));
            self.known.extend(named.flatten().map(|group| group.as_str()));
        }
        self.known.extend(step.checks.iter().flat_map(|checks| checks.collect.as_deref()));
        self.known.extend(step.outline().stores_in);
    }

    pub(super) fn bind(&mut self, bindings: &'a [(String, Data)], runs: &[Runs]) {
        for (name, data) in bindings {
            self.check(data.templates(), runs);
            self.known.insert(name);
        }
    }

    pub(super) fn check<'t>(&mut self, templates: impl IntoIterator<Item = &'t Template>, runs: &[Runs]) {
        for template in templates {
            for (hole, used) in template.holes().flat_map(|hole| hole.uses.iter().map(move |used| (hole, used))) {
                let span = || template.span.narrowed_to(&hole.text);
                match used {
                    Use::Variable { name, field, .. } if name == PROBES && !self.known.contains(PROBES) => {
                        self.probe(field.as_deref(), &span());
                    }
                    Use::Variable { name, .. } if hole.may_be_undefined(name) => {}
                    Use::Variable { name, field, .. } => {
                        self.variable(name, &span().narrowed_to(name));
                        if let Some(field) = field {
                            self.field(name, field, &span().narrowed_to(field), runs);
                        }
                    }
                    Use::Marker { text, file } => {
                        let Some(markers) = &self.markers else { continue };
                        self.findings.files.extend(file.iter().map(|file| markers.programs.join(file)));
                        if let Err(cause) = self.linter.check_marker(markers, text, file.as_deref()) {
                            self.error(&span(), cause, None);
                        }
                    }
                    Use::Feature(name) => self.feature(name, &span().narrowed_to(name)),
                    Use::Target(name) => self.target(name, &span().narrowed_to(name)),
                }
            }
        }
    }

    /// Without a name, as in `probes[x]`, it may be any of them.
    fn probe(&mut self, name: Option<&str>, span: &Span) {
        let known: BTreeSet<&String> = self.definitions().flat_map(|definition| definition.probes.keys()).collect();
        let meant: Vec<&String> =
            known.iter().copied().filter(|known| name.is_none_or(|name| name == *known)).collect();
        if meant.is_empty() {
            let name = name.unwrap_or("NAME");
            let hint = suggest(name, &known).or(Some(format!("define `[probes.{name}]` in wavetest.toml")));
            self.error(span, format!("there is no probe `{name}`"), hint);
        }
        self.findings.probes.extend(meant.into_iter().cloned());
    }

    /// A pattern of the scenario's must work on some target. Where it is used tells on which.
    pub(super) fn own_patterns(&mut self) {
        let scenario = self.scenario;
        // Which text reaches `regex()` is known only at run time.
        let texts = || scenario.texts().chain([self.linter.suite.config_text.as_str()]);
        if texts().any(|text| text.contains("regex(")) {
            self.groups.extend(texts().flat_map(group_names));
        }
        if scenario.own_patterns().next().is_none() {
            return;
        }
        let on = |definition: &Definition| NamedPatterns::new(Some(&definition.patterns), scenario.own_patterns());
        let everywhere: Vec<NamedPatterns> = self.definitions().map(on).collect();
        for (name, error) in everywhere.first().map_or(&[][..], |named| &named.errors) {
            if everywhere.iter().all(|named| !named.regexes.contains_key(name)) {
                let hint = "a named pattern can use only other named patterns, and not in a circle";
                self.findings.errors.push(error.clone().hint(hint.to_string()));
            }
        }
        for (name, pattern) in scenario.own_patterns() {
            self.refuse_slip(pattern);
            self.groups
                .extend(everywhere.iter().filter_map(|named| named.regexes.get(name)).flat_map(|it| group_names(it)));
        }
        self.own_patterns =
            self.linter.views.iter().map(|view| on(view.definition).regexes.into_keys().collect()).collect();
    }

    fn feature(&mut self, name: &str, span: &Span) {
        let specs = self.linter.suite.config.targets.values().map(|target| &target.spec);
        let listed = specs.flat_map(|spec| spec.features.iter().chain(spec.features_when.keys()));
        let known: Vec<_> = listed.map(|feature| feature.trim_start_matches('-')).collect();
        if !known.contains(&name) {
            let hint = suggest(name, known).or(Some("add it to a target's `features` in wavetest.toml".to_string()));
            self.error(span, format!("no target has the feature `{name}`"), hint);
        }
    }

    fn target(&mut self, name: &str, span: &Span) {
        let targets = &self.linter.suite.config.targets;
        if !targets.contains_key(name) {
            let hint = suggest(name, targets.keys()).or(Some("define it in wavetest.toml".to_string()));
            self.error(span, format!("there is no target `{name}`"), hint);
        }
    }

    pub(super) fn variable(&mut self, name: &str, span: &Span) {
        if ["binary", "source"].contains(&name) && self.scenario.program.sources.is_empty() {
            return self.error(span, format!("`{name}` needs a `program`"), None);
        }
        let is_set = self.known.contains(name) || self.groups.contains(name);
        if is_set || reserved::is_reserved(name) || name == reserved::COMPILER {
            return;
        }
        // After an earlier error, a name that stands elsewhere in the file may be set by a lost step.
        if !self.may_lack_steps || span.source.text.matches(name).nth(1).is_none() {
            let known = self.known.iter().chain(reserved::PATH_NAMES).chain(reserved::FACT_NAMES);
            self.error(span, format!("unknown variable `{name}`"), Some(names_here(name, known)));
        }
    }

    pub(super) fn field(&mut self, table: &str, field: &str, span: &Span, runs: &[Runs]) {
        let known: Vec<&str> = match table {
            "target" => TARGET_FIELDS.to_vec(),
            "debugger" => vec!["version", "path"],
            reserved::COMPILER if !self.known.contains(table) => {
                vec!["hip", "cc", "cxx", "fortran", "toolchain", "flags", "id", "cxx_id"]
            }
            "builds" => self.scenario.builds.iter().map(|(name, _)| name.as_str()).collect(),
            "re" => {
                let own = self.scenario.own_patterns().map(|(name, _)| name.as_str());
                self.linter.patterns.keys().copied().chain(own).collect()
            }
            _ => return,
        };
        if !known.contains(&field) {
            return self.error(span, format!("there is no `{table}.{field}`"), Some(names_here(field, known)));
        }
        for (index, view) in self.linter.views.iter().enumerate().filter(|(index, _)| runs[*index] == Runs::Always) {
            let has_pattern = match self.own_patterns.get(index) {
                Some(names) => names.contains(field),
                None => view.definition.pattern_groups.contains_key(field),
            };
            if table == "re" && !has_pattern {
                let message = format!("the target `{}` has no pattern `re.{field}`", view.definition.name());
                self.error(span, message, Some("guard the step with `requires`".to_string()));
            }
        }
    }
}
