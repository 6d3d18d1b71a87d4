//! Errors that need more than one key to see: unknown names, missing files, bad calls.

mod checks;
mod files;
mod names;

use super::matrix;
use super::suite::Suite;
use super::walk::{ProcScope, has_return};
use crate::diagnostics::source::Span;
use crate::diagnostics::{Diagnostic, suggest};
use crate::expr::Vars;
use crate::expr::data::Data;
use crate::expr::markers::Markers;
use crate::expr::template::Template;
use crate::scenario::format::outline::ProcCall;
use crate::scenario::model::{Action, MAX_NESTING, MAX_STEPS, Proc, Scenario, Step};
use crate::target::config::Definition;
use crate::target::facts::{self, Facts};
use crate::toml_file::Partial;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::RwLock;

#[derive(Default)]
pub struct Findings {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The expected files and marker sources that the steps name.
    pub files: Vec<PathBuf>,
    /// The probes that they ask about.
    pub probes: BTreeSet<String>,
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
        self.lint_scenario(file.value.as_ref(), &file.errors)
    }

    /// Each target's probes are linted for that target alone.
    pub fn lint_probes(&self) -> Findings {
        let mut all = Findings::default();
        for View { definition, .. } in self.views.iter().filter(|view| !view.definition.probes.is_empty()) {
            let linter = Linter::new(self.suite, [*definition], false);
            for probe in definition.probes.values().map(|probe| &probe.scenario) {
                let findings = linter.lint_scenario(Some(probe), &[]);
                if !findings.probes.is_empty() {
                    all.errors.push(Diagnostic::error(&probe.steps[0].span, "a probe cannot ask about a probe"));
                }
                all.errors.extend(findings.errors);
            }
        }
        all
    }

    fn lint_scenario(&self, scenario: Option<&Scenario>, errors: &[Diagnostic]) -> Findings {
        let mut findings = Findings { errors: errors.to_vec(), ..Findings::default() };
        if let Some(scenario) = scenario {
            let sources = scenario.all_builds().flat_map(|build| &build.sources);
            let sources: Option<_> = sources.map(Template::constant).collect();
            Pass {
                linter: self,
                scenario,
                procs: ProcScope::new(scenario, &self.suite.config.procs),
                markers: sources.map(|sources| Markers { programs: self.suite.programs(), sources }),
                known: HashSet::new(),
                linted_procs: HashSet::new(),
                own_patterns: Vec::new(),
                groups: HashSet::new(),
                open_procs: 0,
                may_lack_steps: !errors.is_empty(),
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
    /// For each target: those of the scenario's own patterns that it can fill in.
    own_patterns: Vec<HashSet<String>>,
    /// What the scenario's own patterns and its uses of `regex()` may capture, at any time.
    groups: HashSet<String>,
    /// How many procs the current step is inside.
    open_procs: usize,
    /// Steps may have been lost to earlier errors, along with the variables that they set.
    may_lack_steps: bool,
    findings: &'a mut Findings,
}

impl<'a> Pass<'a> {
    fn error(&mut self, span: &Span, message: String, hint: Option<String>) {
        self.findings.errors.push(Diagnostic::error(span, message).hint(hint));
    }

    /// Every target of the suite, whichever the run is on.
    fn definitions(&self) -> impl Iterator<Item = &'a Definition> + use<'a> {
        self.linter.suite.config.targets.values().map(AsRef::as_ref)
    }

    fn scenario(&mut self) {
        let scenario = self.scenario;
        let everywhere = vec![Runs::Always; self.linter.views.len()];
        let runs = self.narrow(&everywhere, scenario.requires.iter());
        self.own_patterns();
        self.known.extend(scenario.matrix.variables());
        self.findings.errors.extend(matrix::rows(scenario, &self.linter.suite.config.vars, &[]).err());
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
        scenario.all_builds().for_each(|build| self.sources(build, &runs));
        for (name, proc) in &scenario.library.procs {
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
        self.refuse_stated_success();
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
            self.refuse_unescaped_text(step);
            self.refuse_records_without_mi(step);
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
            self.group(outline.loops_over, outline.loops_while, &step.steps, runs, depth);
        }
        if let Some(call) = outline.calls {
            self.call(call, runs, depth);
            let returns = |proc: &Proc| has_return(&proc.steps);
            if outline.stores_in.is_some() && !self.procs.get(&call.name.value).is_none_or(returns) {
                self.error(&call.name.span, format!("the proc `{}` has no `return` for `as`", call.name.value), None);
            }
        }
        if matches!(step.action, Action::Return(_)) && self.open_procs == 0 {
            let hint = "to end the test, write `end = true`".to_string();
            self.error(&step.span, "`return` is outside any proc".to_string(), Some(hint));
        }
    }

    fn group(&mut self, each: &'a [(String, Data)], loops_while: bool, steps: &'a [Step], runs: &[Runs], depth: usize) {
        let fresh: Vec<_> =
            each.iter().map(|(name, _)| name.as_str()).filter(|name| !self.known.contains(name)).collect();
        self.bind(each, runs);
        if !each.is_empty() || loops_while {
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
        for (given, _) in arguments.iter().filter(|(given, _)| proc.all_params().all(|param| param != given)) {
            let message = format!("the proc `{}` has no parameter `{given}`", name.value);
            self.error(&name.span, message, suggest(given, proc.all_params()));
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
            self.known.extend(proc.all_params().map(String::as_str));
            self.open_procs += 1;
            self.steps(&proc.steps, runs, depth + 1);
            self.open_procs -= 1;
            self.known = before;
        }
    }
}
