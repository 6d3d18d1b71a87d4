//! Between a step's checks and the judge: filling them in, and keeping what they capture.

use super::judge::{self, Origin, Wanted};
use super::observer::PassedReply;
use super::{Executor, refusals};
use crate::debugger::mi;
use crate::expr::data::Data;
use crate::expr::fragment::group_names;
use crate::expr::template::Template;
use crate::expr::{ExprError, Vars};
use crate::matching::expected::{self, ExpectedFile};
use crate::matching::matcher::Matcher;
use crate::matching::pattern::Pattern;
use crate::results::{Failure, FailureKind, Status, Verdict};
use crate::scenario::model::{Action, Case, CaseResult, Checks, Step};
use crate::scenario::reserved::is_reserved;
use minijinja::Value;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};

/// Fills in a step's checks, all but its expected file.
pub fn compile(checks: &Checks, vars: &Vars) -> Result<Wanted, ExprError> {
    let positive = |patterns: &[Pattern]| patterns.iter().map(|it| it.compile(vars)).collect::<Result<Vec<_>, _>>();
    let negative =
        |patterns: &[Pattern]| patterns.iter().map(|it| it.compile_negative(vars)).collect::<Result<Vec<_>, _>>();
    let bound = |bound: &Option<Data>, default| bound.as_ref().map_or(Ok(default), |bound| bound.whole_number(vars));
    let count = match &checks.count {
        Some(count) => Some(bound(&count.min, 0)?..=bound(&count.max, usize::MAX)?),
        None => None,
    };
    // An exact count of 1 or more says what must be there, like any other positive check.
    let is_limit = |count: &RangeInclusive<usize>| match (*count.start(), *count.end()) {
        (_, usize::MAX) => false,
        (min, max) => min < max || max == 0,
    };
    let case =
        |case: &Case| if case.result == CaseResult::Fail { negative(&case.expect) } else { positive(&case.expect) };
    Ok(Wanted {
        expect: positive(&checks.expect)?,
        also_contains: positive(&checks.also_contains)?,
        fields: checks.fields.as_ref().map(|fields| fields.compile(vars)).transpose()?,
        forbid: negative(&checks.forbid)?,
        value: checks.value.as_ref().map(|value| value.render(vars)).transpose()?.map(|it| it.replace("\r\n", "\n")),
        limited: if count.as_ref().is_some_and(is_limit) { negative(&checks.expect)?.pop() } else { None },
        count,
        collects: checks.collect.is_some(),
        cases: checks.cases.iter().map(case).collect::<Result<_, _>>()?,
        ..Wanted::default()
    })
}

impl Executor<'_> {
    /// Done before the command is sent, so that a bad expression leaves the debugger as it was.
    pub(super) fn compile_checks(&mut self, step: &Step) -> Result<Option<Wanted>, Failure> {
        let Some(checks) = step.checks.as_deref() else { return Ok(None) };
        let is_blessed = checks.expect_file.is_some() && self.blessings().is_some();
        let file = match checks.expect_file.as_ref().map(|name| self.expected_file(name)) {
            Some(file) if is_blessed => file.ok(),
            file => file.transpose()?,
        };
        let is_exact = self.test.scenario.has_exact_replies();
        Ok(Some(Wanted { file, is_blessed, is_exact, ..compile(checks, &self.vars)? }))
    }

    /// The file's path, and its name as people see it.
    pub(super) fn locate_expected(&self, name: &Template) -> Result<(PathBuf, String), Failure> {
        let name = name.render(&self.vars)?;
        if !Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(FailureKind::Expression.failure(format!("`{name}` is not inside expected/")));
        }
        let path = expected::locate(&self.context.suite.expected(), &name, &self.context.target.lineage);
        let name = crate::files::text_of(path.strip_prefix(&self.context.suite.root).unwrap_or(&path));
        Ok((path, name))
    }

    fn expected_file(&mut self, name: &Template) -> Result<judge::File, Failure> {
        let (path, name) = self.locate_expected(name)?;
        let file = ExpectedFile::read(&path).map_err(|error| FailureKind::Expression.failure(error.message))?;
        self.prepare(file.lines.iter().flatten())?;
        let holes = file.lines.iter().flatten().flat_map(Template::holes);
        let variables = holes.flat_map(|hole| hole.variables()).map(|(name, _)| name.to_string()).collect();
        Ok(judge::File { name, lines: file.compile(&self.vars)?, variables })
    }

    /// For output that answers no command.
    pub(super) fn apply_checks(
        &mut self,
        step: &Step,
        wanted: Option<Wanted>,
        reply: &str,
    ) -> Result<Verdict, Failure> {
        let origin = if matches!(step.action, Action::Shell(_)) { Origin::Host } else { Origin::Events };
        self.judge_reply(step, Wanted { origin, ..wanted.unwrap_or_default() }, reply)
    }

    pub(super) fn judge_reply(&mut self, step: &Step, wanted: Wanted, reply: &str) -> Result<Verdict, Failure> {
        let judgement = judge::judge(&wanted, reply)?;
        self.forbid_earlier_output(&wanted.forbid)?;
        let result = judgement.case.map_or(CaseResult::Pass, |index| step.cases()[index].result);
        if result == CaseResult::Pass {
            refusals::check(&self.context.target.spec.wording, &wanted, judgement.case, reply)?;
            self.probe_for_refusal(step, &wanted, reply)?;
            step.checks.as_deref().map_or(Ok(()), |checks| self.bless(checks, reply))?;
            self.note_pending(step, &wanted, reply);
        }
        if matches!(result, CaseResult::Pass | CaseResult::Unsupported | CaseResult::Untested) {
            self.show_observer(step, &wanted, reply);
        }
        // The groups of the other cases must not keep what an earlier round captured. In Tcl they do.
        if judgement.case.is_some() && !self.test.scenario.is_imported() {
            self.forget_captures(step);
        }
        self.capture(judgement.captures)?;
        if let Some((name, record)) = step.outline().stores_in.zip(judgement.record) {
            self.set(name, Some(record), true);
        }
        let Some(checks) = step.checks.as_deref() else { return Ok(Verdict::PASS) };
        self.collect(step, judgement.collected);
        judgement.case.map_or(Ok(Verdict::PASS), |index| self.decide(checks, index, reply))
    }

    /// What a `wait` has gone over, once its pattern has come `count` times.
    pub(super) fn judge_awaited(
        &mut self,
        step: &Step,
        matcher: Matcher,
        count: usize,
        text: &str,
    ) -> Result<(), Failure> {
        self.check_stops(&mi::console_text(text))?;
        let collects = step.checks.as_ref().is_some_and(|checks| checks.collect.is_some());
        let count = Some(count..=usize::MAX);
        let wanted = Wanted { origin: Origin::Events, expect: vec![matcher], count, collects, ..Wanted::default() };
        refusals::check(&self.context.target.spec.wording, &wanted, None, text)?;
        self.show_observer(step, &wanted, text);
        Ok(())
    }

    fn show_observer(&mut self, step: &Step, wanted: &Wanted, reply: &str) {
        if let Some(observer) = self.observer.as_mut().filter(|_| self.excused.is_none()) {
            let name = &self.names.of(step, &self.vars);
            observer.reply_passes(&PassedReply { step, name, wanted, reply }, &mut self.vars);
        }
    }

    fn decide(&mut self, checks: &Checks, index: usize, reply: &str) -> Result<Verdict, Failure> {
        let Case { result, reason, bindings, end, .. } = &checks.cases[index];
        self.assign_all(bindings)?;
        // Which case matched depends on the reply, so its values do too.
        bindings.iter().for_each(|(name, _)| self.names.set_volatile(name, true));
        let mut verdict =
            self.stated(*result, reason.as_ref(), &format!("the reply matched case {}, which fails", index + 1))?;
        verdict.failure = verdict.failure.map(|failure| failure.actual(reply));
        Ok(Verdict { ends_test: *end, ..verdict })
    }

    /// The result that a case or a `result` step gives. `cause` is that of a failure with no reason.
    pub(super) fn stated(
        &self,
        result: CaseResult,
        reason: Option<&Template>,
        cause: &str,
    ) -> Result<Verdict, Failure> {
        let reason = reason.map(|reason| reason.render(&self.vars)).transpose()?;
        let status = match result {
            CaseResult::Pass => Status::Pass,
            CaseResult::Fail => Status::Fail,
            CaseResult::Xfail => Status::Xfail,
            CaseResult::Kfail => Status::Kfail,
            CaseResult::Unsupported => Status::Unsupported,
            CaseResult::Untested => Status::Untested,
        };
        let failure =
            (status == Status::Fail).then(|| FailureKind::Mismatch.failure(reason.as_deref().unwrap_or(cause)));
        Ok(Verdict { status, reason, failure, ..Verdict::PASS })
    }

    pub(super) fn capture(&mut self, groups: Vec<(String, String)>) -> Result<(), Failure> {
        for (name, text) in groups {
            // The loader cannot see the groups that come through `regex()`.
            if is_reserved(&name) {
                return Err(
                    FailureKind::Expression.failure(format!("`{name}` is set by wavetest; choose another name"))
                );
            }
            self.set(&name, Some(text.into()), true);
        }
        Ok(())
    }

    pub(super) fn collect(&mut self, step: &Step, items: Vec<Value>) {
        if let Some(name) = step.checks.as_ref().and_then(|checks| checks.collect.as_ref()) {
            self.set(name, Some(items.into()), true);
        }
    }

    /// So that no later step passes on what an earlier round captured. A starting value or a
    /// `let` stays: that is how an author gives a default.
    pub(super) fn forget_captures(&mut self, step: &Step) {
        let regexes = step.capturing_patterns().filter_map(|pattern| pattern.render(&self.vars).ok());
        let mut names: Vec<_> = regexes.flat_map(|regex| group_names(&regex)).collect();
        names.extend(step.checks.iter().flat_map(|checks| checks.collect.clone()));
        // A spawned process that is not ready still has its pid.
        names.extend(step.outline().stores_in.filter(|_| !matches!(step.action, Action::Spawn(_))).map(String::from));
        for name in names {
            if self.names.is_volatile(&name) && !is_reserved(&name) {
                // Tcl's procs give their default after a failure, and the import has made that the starting value.
                let start = self.test.scenario.vars.iter().find(|(own, _)| *own == name);
                let start = start.filter(|_| self.test.scenario.is_imported());
                let start = start.and_then(|(_, start)| start.eval(&self.vars).ok());
                self.set(&name, start, true);
            }
        }
    }
}
