//! Errors that need more than one key to see: unknown names, missing files, bad calls.

use super::suite::Suite;
use super::walk::ProcScope;
use crate::diagnostics::source::Span;
use crate::diagnostics::{Diagnostic, suggest};
use crate::expr::data::Data;
use crate::expr::markers::Markers;
use crate::expr::template::Template;
use crate::expr::{Use, Vars};
use crate::matching::expected::{self, ExpectedFile};
use crate::scenario::format::outline::ProcCall;
use crate::scenario::model::{Build, MAX_NESTING, MAX_STEPS, Proc, Scenario, Step};
use crate::scenario::reserved;
use crate::target::config::Definition;
use crate::target::facts::{self, Facts};
use crate::toml_file::Partial;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::RwLock;

const TARGET_FIELDS: &[&str] = &["name", "arch", "wave_size", "devices", "features", "lane"];

#[derive(Default)]
pub struct Findings {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The expected files and marker sources that the steps name.
    pub files: Vec<PathBuf>,
}

/// Whether a step runs on a target, as far as can be told without probing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Runs {
    Never,
    Maybe,
    Always,
}

struct View<'a> {
    definition: &'a Definition,
    /// The target's variables with none of its conditional features, and with all.
    extremes: [Vars; 2],
}

pub struct Linter<'a> {
    suite: &'a Suite,
    views: Vec<View<'a>>,
    /// Every target's named patterns, and what they capture.
    patterns: BTreeMap<&'a str, Vec<&'a String>>,
    /// Expected files need not exist yet.
    blessing: bool,
    /// Many scenarios use the same markers, and each search reads the source.
    found_markers: RwLock<HashSet<MarkerSearch>>,
}

#[derive(PartialEq, Eq, Hash)]
struct MarkerSearch {
    text: String,
    file: Option<String>,
    sources: Vec<String>,
}

impl<'a> Linter<'a> {
    pub fn new(suite: &'a Suite, targets: impl IntoIterator<Item = &'a Definition>, blessing: bool) -> Self {
        let view = |definition: &'a Definition| {
            let spec = &definition.spec;
            let with =
                |features| Facts { name: definition.name().to_string(), features, ..Facts::default() }.vars(definition);
            let extremes = [facts::features(spec, []), facts::features(spec, spec.features_when.keys())];
            View { definition, extremes: extremes.map(with) }
        };
        let mut patterns = BTreeMap::<_, Vec<_>>::new();
        for (name, groups) in suite.config.targets.values().flat_map(|target| &target.pattern_groups) {
            patterns.entry(name.as_str()).or_default().extend(groups);
        }
        Self {
            suite,
            views: targets.into_iter().map(view).collect(),
            patterns,
            blessing,
            found_markers: RwLock::default(),
        }
    }

    fn check_marker(&self, markers: &Markers, text: &str, file: Option<&str>) -> Result<(), String> {
        let search = MarkerSearch { text: text.into(), file: file.map(Into::into), sources: markers.sources.clone() };
        if self.found_markers.read().is_ok_and(|found| found.contains(&search)) {
            return Ok(());
        }
        markers.find(text, file)?;
        if let Ok(mut found) = self.found_markers.write() {
            found.insert(search);
        }
        Ok(())
    }

    /// Adds to the errors that were found while the file was read.
    pub fn lint(&self, file: &Partial<Scenario>) -> Findings {
        let mut findings = Findings { errors: file.errors.clone(), ..Findings::default() };
        if let Some(scenario) = &file.value {
            let sources = scenario.all_builds().flat_map(|build| &build.sources);
            let sources: Option<_> = sources.map(Template::constant).collect();
            Pass {
                linter: self,
                scenario,
                procs: ProcScope::new(scenario, &self.suite.config.procs),
                markers: sources.map(|sources| Markers { programs: self.suite.programs(), sources }),
                known: HashSet::new(),
                linted_procs: HashSet::new(),
                may_lack_steps: !file.errors.is_empty(),
                findings: &mut findings,
            }
            .scenario();
        }
        for list in [&mut findings.errors, &mut findings.warnings] {
            let place =
                |found: &Diagnostic| found.span.as_ref().map(|span| (span.source.path.clone(), span.range.start));
            list.sort_by_cached_key(|found| (place(found), found.message.clone()));
            list.dedup_by_key(|found| (place(found), found.message.clone()));
        }
        findings
    }
}

/// One walk through one scenario.
struct Pass<'a> {
    linter: &'a Linter<'a>,
    scenario: &'a Scenario,
    procs: ProcScope<'a>,
    markers: Option<Markers>,
    /// The variables that may be set by now.
    known: HashSet<&'a str>,
    linted_procs: HashSet<(&'a str, Vec<Runs>)>,
    /// Steps may have been lost to earlier errors, along with the variables that they set.
    may_lack_steps: bool,
    findings: &'a mut Findings,
}

impl<'a> Pass<'a> {
    fn error(&mut self, span: &Span, message: String, hint: Option<String>) {
        self.findings.errors.push(Diagnostic::error(span, message).hint(hint));
    }

    fn scenario(&mut self) {
        let scenario = self.scenario;
        let everywhere = vec![Runs::Always; self.linter.views.len()];
        let runs = self.narrow(&everywhere, scenario.requires.iter());
        self.known.extend(scenario.matrix.iter().map(|(name, _)| name.as_str()));
        for bindings in [&self.linter.suite.config.vars, &scenario.program.defines, &scenario.vars] {
            self.bind(bindings, &runs);
        }
        self.check(scenario.requires.iter().flat_map(Data::templates), &everywhere);
        self.check(scenario.program.templates(), &runs);
        if runs.iter().all(|runs| *runs == Runs::Never) {
            self.findings.warnings.push(Diagnostic::warning(&scenario.span, "no target runs this scenario"));
        }

        self.steps(&scenario.steps, &runs, 0);
        // These are filled in on first use, so they may use captures.
        let later = scenario.builds.iter().flat_map(|(_, build)| build.templates());
        self.check(later.chain(&scenario.args).chain(scenario.start.templates()), &runs);
        scenario.all_builds().for_each(|build| self.sources(build));
        for (name, proc) in &scenario.procs {
            if !self.linted_procs.iter().any(|(linted, _)| linted == name) {
                self.proc(name, proc, &vec![Runs::Maybe; runs.len()], 0);
            }
        }

        if let Some(step) = self.procs.too_deep(&scenario.steps, 0, &mut HashMap::new()) {
            let hint = "a proc that calls itself needs a `when` that ends it".to_string();
            self.error(&step.span, "steps and procs are nested more than 32 deep".to_string(), Some(hint));
        }
        if self.procs.fewest_steps(&scenario.steps, 0, &mut HashMap::new()) > MAX_STEPS
            && !self.procs.any(&scenario.steps, |_| true, Step::may_skip_the_rest)
        {
            self.error(&scenario.steps[0].span, "the scenario would run more than 1,000,000 steps".to_string(), None);
        }
        if self.findings.errors.is_empty() && !self.procs.any(&scenario.steps, |_| true, Step::gives_result) {
            let message = "the scenario checks nothing: none of its steps gives a result".to_string();
            self.error(&scenario.steps[0].span, message, None);
        }
    }

    fn sources(&mut self, build: &Build) {
        for template in &build.sources {
            let Some(source) = template.constant() else { continue };
            let path = self.linter.suite.programs().join(&source);
            if !path.is_file() {
                self.error(&template.span, format!("there is no file programs/{source}"), nearest_file(&path));
            } else if build.language_of(&source).is_none() {
                let hint = "name it .cpp, .hip, .cc or .c, or set `language`".to_string();
                self.error(&template.span, format!("cannot tell the language of {source}"), Some(hint));
            }
        }
    }

    /// Where a step runs, given where its group does. There is one answer for each target.
    fn narrow<'d>(&self, runs: &[Runs], guards: impl Iterator<Item = &'d Data>) -> Vec<Runs> {
        let mut runs = runs.to_vec();
        for guard in guards {
            let is_fixed = guard.variables().all(|used| matches!(used, ("target", Some("name" | "features"))));
            for (runs, view) in runs.iter_mut().zip(&self.linter.views) {
                let answers = is_fixed.then(|| view.extremes.each_ref().map(|vars| guard.holds(vars).ok()));
                *runs = (*runs).min(match answers {
                    Some([Some(false), Some(false)]) => Runs::Never,
                    Some([Some(true), Some(true)]) => Runs::Always,
                    _ => Runs::Maybe,
                });
            }
        }
        runs
    }

    fn steps(&mut self, steps: &'a [Step], outer: &[Runs], depth: usize) {
        let somewhere = |runs: &[Runs]| runs.iter().any(|runs| *runs != Runs::Never);
        for step in steps {
            self.check(step.guards().flat_map(Data::templates), outer);
            let runs = self.narrow(outer, step.guards());
            if somewhere(outer) && !somewhere(&runs) && step.span.source.path == self.scenario.span.source.path {
                self.findings.warnings.push(Diagnostic::warning(&step.span, "no target runs this step"));
            }
            self.check(step.templates(), &runs);
            if let Some(name) = step.checks.as_ref().and_then(|checks| checks.expect_file.as_ref()) {
                self.expected_file(name, &runs);
            }
            self.warn_of_empty_checks(step);
            self.refuse_checks_that_cannot_fail(step);
            self.action(step, &runs, depth);
            self.learn_captures(step);
            for case in step.cases() {
                self.check(&case.reason, &runs);
                self.bind(&case.bindings, &runs);
            }
        }
    }

    fn action(&mut self, step: &'a Step, runs: &[Runs], depth: usize) {
        let outline = step.outline();
        if let Some(name) = outline.reads {
            self.variable(&name.value, &name.span);
        }
        if let Some(name) = outline.loads_build
            && let Some(text) = name.constant()
        {
            self.field("builds", &text, &name.span, runs);
        }
        self.bind(outline.assigns, runs);
        if !step.steps.is_empty() || !outline.loops_over.is_empty() {
            self.group(outline.loops_over, &step.steps, runs, depth);
        }
        if let Some(call) = outline.calls {
            self.call(call, runs, depth);
        }
    }

    fn warn_of_empty_checks(&mut self, step: &Step) {
        let expected = step.checks.iter().filter(|checks| checks.count.is_none()).flat_map(|checks| &checks.expect);
        let outline = step.outline();
        let awaited = outline.captures.filter(|_| outline.checks_by_capturing);
        for pattern in expected.chain(awaited).filter(|pattern| pattern.matches_anything) {
            self.findings.warnings.push(Diagnostic::warning(&pattern.template.span, "this pattern matches anything"));
        }
    }

    fn refuse_checks_that_cannot_fail(&mut self, step: &Step) {
        let Some(checks) = &step.checks else { return };
        let is_zero = |bound: &Option<Data>| bound.as_ref().is_none_or(|it| it.whole_number(&Vars::new()) == Ok(0));
        let may_be_none = checks.count.as_ref().filter(|count| is_zero(&count.min));
        let unwanted = checks.expect.iter().filter(|_| may_be_none.is_some());
        for pattern in checks.forbid.iter().chain(unwanted) {
            if let Some(slip) = &pattern.never_matches {
                let message = format!("this check cannot fail: {}", slip.message);
                self.error(&pattern.template.span, message, Some(slip.advice.to_string()));
            }
        }
        let keeps_matches = checks.collect.is_some() || checks.expect.iter().any(|it| !it.groups.is_empty());
        if may_be_none.is_some_and(|count| count.max.is_none()) && !keeps_matches {
            let hint = "give `count` a `max`, or a `min` of 1 or more".to_string();
            self.error(&step.span, "this check cannot fail: every count is at least 0".to_string(), Some(hint));
        }
    }

    fn group(&mut self, each: &'a [(String, Data)], steps: &'a [Step], runs: &[Runs], depth: usize) {
        let fresh: Vec<_> =
            each.iter().map(|(name, _)| name.as_str()).filter(|name| !self.known.contains(name)).collect();
        self.bind(each, runs);
        if !each.is_empty() {
            // One round may set what the next one reads.
            self.learn_all(steps, false);
        }
        self.steps(steps, runs, depth + 1);
        for name in fresh {
            self.known.remove(name);
        }
    }

    fn call(&mut self, call: ProcCall<'a>, runs: &[Runs], depth: usize) {
        let ProcCall { name, arguments } = call;
        let Some(proc) = self.procs.get(&name.value) else {
            let hint = suggest(&name.value, self.procs.names());
            return self.error(&name.span, format!("there is no proc `{}`", name.value), hint);
        };
        for (given, _) in arguments.iter().filter(|(given, _)| !proc.params.contains(given)) {
            let message = format!("the proc `{}` has no parameter `{given}`", name.value);
            self.error(&name.span, message, suggest(given, &proc.params));
        }
        for param in proc.params.iter().filter(|param| arguments.iter().all(|(given, _)| given != *param)) {
            self.error(&name.span, format!("the proc `{}` needs `with = {{ {param} = ... }}`", name.value), None);
        }
        self.proc(&name.value, proc, runs, depth);
        self.learn_all(&proc.steps, false);
    }

    /// A proc is checked once for all its callers, so it may use what any of them sets.
    fn proc(&mut self, name: &'a str, proc: &'a Proc, runs: &[Runs], depth: usize) {
        if depth <= MAX_NESTING && self.linted_procs.insert((name, runs.to_vec())) {
            let before = self.known.clone();
            self.learn_all(&self.scenario.steps, true);
            self.known.extend(proc.params.iter().map(String::as_str));
            self.steps(&proc.steps, runs, depth + 1);
            self.known = before;
        }
    }

    /// Takes all that these steps set as known. Locals are loop variables and procs' arguments.
    fn learn_all(&mut self, steps: &'a [Step], with_locals: bool) {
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

    fn learn_captures(&mut self, step: &'a Step) {
        for pattern in step.capturing_patterns() {
            self.known.extend(pattern.groups.iter().map(String::as_str));
            let used = pattern.template.holes().flat_map(|hole| hole.variables());
            let named = used.filter_map(|(name, field)| self.linter.patterns.get(field.filter(|_| name == "re")?));
            self.known.extend(named.flatten().map(|group| group.as_str()));
        }
        self.known.extend(step.checks.iter().flat_map(|checks| checks.collect.as_deref()));
        self.known.extend(step.outline().stores_in);
    }

    fn bind(&mut self, bindings: &'a [(String, Data)], runs: &[Runs]) {
        for (name, data) in bindings {
            self.check(data.templates(), runs);
            self.known.insert(name);
        }
    }

    fn check<'t>(&mut self, templates: impl IntoIterator<Item = &'t Template>, runs: &[Runs]) {
        for template in templates {
            for (hole, used) in template.holes().flat_map(|hole| hole.uses.iter().map(move |used| (hole, used))) {
                let span = || template.span.narrowed_to(&hole.text);
                match used {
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

    fn variable(&mut self, name: &str, span: &Span) {
        if ["binary", "source"].contains(&name) && self.scenario.program.sources.is_empty() {
            return self.error(span, format!("`{name}` needs a `program`"), None);
        }
        if self.known.contains(name) || reserved::is_reserved(name) {
            return;
        }
        // After an earlier error, a name that stands elsewhere in the file may be set by a lost step.
        if !self.may_lack_steps || span.source.text.matches(name).nth(1).is_none() {
            let known = self.known.iter().chain(reserved::PATH_NAMES).chain(reserved::FACT_NAMES);
            self.error(span, format!("unknown variable `{name}`"), suggest(name, known));
        }
    }

    fn field(&mut self, table: &str, field: &str, span: &Span, runs: &[Runs]) {
        let known: Vec<&str> = match table {
            "target" => TARGET_FIELDS.to_vec(),
            "debugger" => vec!["version"],
            "builds" => self.scenario.builds.iter().map(|(name, _)| name.as_str()).collect(),
            "re" => self.linter.patterns.keys().copied().collect(),
            _ => return,
        };
        if !known.contains(&field) {
            return self.error(span, format!("there is no `{table}.{field}`"), suggest(field, known));
        }
        for (view, _) in self.linter.views.iter().zip(runs).filter(|(_, runs)| **runs == Runs::Always) {
            if table == "re" && !view.definition.pattern_groups.contains_key(field) {
                let message = format!("the target `{}` has no pattern `re.{field}`", view.definition.name());
                self.error(span, message, Some("guard the step with `requires`".to_string()));
            }
        }
    }

    fn expected_file(&mut self, name: &Template, runs: &[Runs]) {
        let Some(text) = name.constant() else { return };
        if !Path::new(&text).components().all(|part| matches!(part, Component::Normal(_))) {
            return self.error(&name.span, "an expected file must be inside expected/".to_string(), None);
        }
        for (index, view) in self.linter.views.iter().enumerate().filter(|(index, _)| runs[*index] != Runs::Never) {
            let path = expected::locate(&self.linter.suite.expected(), &text, &view.definition.lineage);
            if path.symlink_metadata().is_ok() {
                let mut only_here = vec![Runs::Never; runs.len()];
                only_here[index] = runs[index];
                match ExpectedFile::read(&path) {
                    Ok(file) if !file.lines.is_empty() && file.lines.iter().all(Option::is_none) => {
                        let message = format!("expected/{text} matches anything");
                        self.findings.warnings.push(Diagnostic::warning(&name.span, message));
                    }
                    Ok(file) => self.check(file.lines.iter().flatten(), &only_here),
                    Err(error) => self.findings.errors.push(error),
                }
                self.findings.files.push(path);
            } else if runs[index] == Runs::Always && !self.linter.blessing {
                let hint = nearest_file(&path).or(Some("write it from real output with --bless".to_string()));
                self.error(&name.span, format!("there is no file expected/{text}"), hint);
            }
        }
    }
}

fn nearest_file(path: &Path) -> Option<String> {
    let siblings = std::fs::read_dir(path.parent()?).ok()?.flatten();
    suggest(path.file_name()?.to_str()?, siblings.filter_map(|entry| entry.file_name().into_string().ok()))
}
