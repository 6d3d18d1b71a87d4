//! Between a step's checks and the judge: filling them in, and keeping what they capture.

use super::Executor;
use super::judge::{self, Wanted};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::expected::{self, ExpectedFile};
use crate::matching::pattern::{Pattern, group_names};
use crate::results::{Failure, FailureKind, Status, Verdict};
use crate::scenario::model::{Case, CaseResult, Checks, Step};
use minijinja::Value;
use std::path::{Component, Path, PathBuf};

impl Executor<'_> {
    /// Done before the command is sent, so that a bad expression leaves the debugger as it was.
    pub(super) fn compile_checks(&mut self, step: &Step) -> Result<Option<Wanted>, Failure> {
        let Some(checks) = step.checks.as_deref() else { return Ok(None) };
        let compared = checks.expect_file.as_ref().filter(|_| self.blessings().is_none());
        let file = compared.map(|name| self.expected_file(name)).transpose()?;
        let vars = &self.vars;
        let compile =
            |patterns: &[Pattern]| patterns.iter().map(|pattern| pattern.compile(vars)).collect::<Result<Vec<_>, _>>();
        let bound =
            |bound: &Option<Data>, default| bound.as_ref().map_or(Ok(default), |bound| bound.whole_number(vars));
        Ok(Some(Wanted {
            expect: compile(&checks.expect)?,
            forbid: compile(&checks.forbid)?,
            value: checks.value.as_ref().map(|value| value.render(vars)).transpose()?,
            count: match &checks.count {
                Some(count) => Some(bound(&count.min, 0)?..=bound(&count.max, usize::MAX)?),
                None => None,
            },
            collects: checks.collect.is_some(),
            file,
            cases: checks.cases.iter().map(|case| compile(&case.expect)).collect::<Result<_, _>>()?,
        }))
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
        Ok(judge::File { name, lines: file.compile(&self.vars)? })
    }

    pub(super) fn apply_checks(
        &mut self,
        step: &Step,
        wanted: Option<Wanted>,
        reply: &str,
    ) -> Result<Verdict, Failure> {
        let (Some(checks), Some(wanted)) = (step.checks.as_deref(), wanted) else { return Ok(Verdict::PASS) };
        let judgement = judge::judge(&wanted, reply)?;
        self.forbid_earlier_output(&wanted.forbid)?;
        if judgement.case.is_none_or(|index| checks.cases[index].result == CaseResult::Pass) {
            self.bless(checks, reply)?;
        }
        self.capture(judgement.captures);
        self.collect(step, judgement.collected);
        judgement.case.map_or(Ok(Verdict::PASS), |index| self.decide(checks, index, reply))
    }

    fn decide(&mut self, checks: &Checks, index: usize, reply: &str) -> Result<Verdict, Failure> {
        let Case { result, reason, bindings, end, .. } = &checks.cases[index];
        self.assign_all(bindings)?;
        // Which case matched depends on the reply, so its values do too.
        bindings.iter().for_each(|(name, _)| self.names.set_volatile(name, true));
        let reason = reason.as_ref().map(|reason| reason.render(&self.vars)).transpose()?;
        let status = match result {
            CaseResult::Pass => Status::Pass,
            CaseResult::Fail => Status::Fail,
            CaseResult::Xfail => Status::Xfail,
            CaseResult::Kfail => Status::Kfail,
            CaseResult::Unsupported => Status::Unsupported,
            CaseResult::Untested => Status::Untested,
        };
        let failure = (status == Status::Fail).then(|| {
            let message = reason.clone().unwrap_or(format!("the reply matched case {}, which fails", index + 1));
            FailureKind::Mismatch.failure(message).actual(reply)
        });
        Ok(Verdict { status, reason, failure, ends_test: *end })
    }

    pub(super) fn capture(&mut self, groups: Vec<(String, String)>) {
        for (name, text) in groups {
            self.set(&name, Some(text.into()), true);
        }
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
        for name in names {
            if self.names.is_volatile(&name) {
                self.vars.remove(&name);
            }
        }
    }
}
