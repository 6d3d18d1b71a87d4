//! Control flow: conditions, expected failures, groups, loops and procs.

use super::Executor;
use super::completion::{Completion, Flow};
use super::variables::Local;
use crate::debugger::SessionError;
use crate::debugger::session::LateReply;
use crate::expr::data::Data;
use crate::expr::show;
use crate::plan::walk::ProcScope;
use crate::process::cancel;
use crate::results::{Failure, FailureKind, Status, Verdict};
use crate::scenario::format::actions::{Call, Group};
use crate::scenario::model::{Action, Excuse, MAX_NESTING, MAX_STEPS, Step};
use minijinja::value::ValueKind;
use std::time::Duration;

/// What a group or a call passes down to its steps.
#[derive(Clone, Default)]
pub struct Inherited {
    pub timeout: Option<f64>,
    expected_failure: Option<ExpectedFailure>,
    depth: usize,
}

/// An `xfail` or a `kfail` whose condition holds.
#[derive(Clone)]
struct ExpectedFailure {
    is_known_bug: bool,
    reason: String,
}

impl ExpectedFailure {
    fn apply(self, verdict: &mut Verdict) {
        verdict.status = match (verdict.status, self.is_known_bug) {
            (Status::Pass, true) => Status::Kpass,
            (Status::Pass, false) => Status::Xpass,
            (Status::Fail, true) => Status::Kfail,
            (Status::Fail, false) => Status::Xfail,
            _ => return,
        };
        verdict.reason = Some(self.reason);
    }
}

/// What it takes to report on a `command` step after it is over.
pub struct SentCommand<'a> {
    step: &'a Step,
    command: String,
    name: String,
    prefixes: Vec<String>,
    expected_failure: Option<ExpectedFailure>,
}

impl<'a> Executor<'a> {
    pub(super) fn steps(&mut self, steps: &'a [Step], outer: &Inherited) -> Flow {
        for step in steps {
            let flow = self.step(step, outer);
            if flow != Flow::Next {
                return flow;
            }
        }
        Flow::Next
    }

    /// Runs a step and reports its result.
    fn step(&mut self, step: &'a Step, outer: &Inherited) -> Flow {
        self.command = None;
        self.has_talked = false;
        let was_cut_off = self.cut_off.is_some();
        self.step_line = self.transcript.next_line();
        // Named first: the step may change the variables in its name.
        let name = self.names.of(step, &self.vars);
        let mut inherited = Inherited { timeout: step.timeout.or(outer.timeout), ..outer.clone() };
        let completion = self.guarded(step, &mut inherited).unwrap_or_else(Completion::from);
        let mut flow = completion.flow;
        if self.has_talked && matches!(step.action, Action::Command(_)) {
            self.sent = Some(SentCommand {
                step,
                command: self.command.clone().unwrap_or_default(),
                name: name.clone(),
                prefixes: self.names.prefixes.clone(),
                expected_failure: inherited.expected_failure.clone(),
            });
            self.awaited.clear();
        }
        let Some(mut verdict) = completion.verdict else { return flow };
        let kind = verdict.failure.as_ref().map(|failure| failure.kind);
        if was_cut_off && self.cut_off.is_some() && kind != Some(FailureKind::Interrupted) {
            if kind.is_some() {
                self.cannot_follow(step);
            }
            return flow;
        }
        if let Some(expected) = inherited.expected_failure {
            expected.apply(&mut verdict);
        }
        if self.unreported.as_ref().is_some_and(|failure| Some(failure.kind) == kind || verdict.status.fails_test()) {
            self.unreported = None;
        }
        if flow == Flow::End {
            flow = self.cut_off_after(step, &name, &verdict);
        }
        self.report(&name, &step.span, verdict);
        flow
    }

    pub(super) fn judge_late_replies(&mut self) {
        let Some(session) = &mut self.session else { return };
        let replies = std::mem::take(&mut session.late_replies);
        if replies.is_empty() {
            return;
        }
        let Some(sent) = self.sent.take() else { return };
        let current_prefixes = std::mem::replace(&mut self.names.prefixes, sent.prefixes.clone());
        let was_excused = std::mem::replace(&mut self.is_excused, sent.expected_failure.is_some());
        for late in replies {
            self.judge_late_reply(&sent, late);
        }
        self.names.prefixes = current_prefixes;
        self.is_excused = was_excused;
        self.sent = Some(sent);
    }

    /// It gives a result only if it shows a failure.
    fn judge_late_reply(&mut self, sent: &SentCommand<'a>, late: LateReply) {
        let Err(failure) = self.check_late_reply(sent.step, &sent.command, late) else { return };
        let mut verdict = Verdict::from(failure);
        if let Some(expected) = sent.expected_failure.clone() {
            expected.apply(&mut verdict);
        }
        let current_command = self.command.replace(sent.command.clone());
        self.report(&sent.name, &sent.step.span, verdict);
        self.command = current_command;
    }

    /// Runs the step's action, if its conditions hold.
    fn guarded(&mut self, step: &'a Step, inherited: &mut Inherited) -> Result<Completion, Failure> {
        self.count_step()?;
        if let Some(observer) = &mut self.observer {
            observer.step_begins(step, &mut self.vars);
        }
        if let Some(when) = &step.when
            && !self.holds(when)?
        {
            return Ok(Flow::Next.into());
        }
        if let Some(requires) = &step.requires
            && !self.holds(requires)?
        {
            return Ok(Verdict::because(Status::Unsupported, &format!("requires {}", requires.written())).into());
        }
        if self.is_cut_off(step) {
            return Ok(Flow::Next.into());
        }
        if !self.test.scenario.builds.is_empty() {
            self.prepare(step.templates())?;
        }
        // A name that cannot be filled in is the step's error.
        if let Some(name) = &step.name {
            name.render(&self.vars)?;
        }
        if let Some(reason) = self.reason_to_fail(step.kfail.as_deref())? {
            inherited.expected_failure = Some(ExpectedFailure { is_known_bug: true, reason });
        } else if let Some(reason) = self.reason_to_fail(step.xfail.as_deref())? {
            inherited.expected_failure = Some(ExpectedFailure { is_known_bug: false, reason });
        }
        self.is_excused = inherited.expected_failure.is_some();
        self.act(step, inherited).inspect_err(|_| self.forget_captures(step))
    }

    /// The excuse's reason, if there is an excuse and its condition holds.
    fn reason_to_fail(&self, excuse: Option<&Excuse>) -> Result<Option<String>, Failure> {
        let Some(excuse) = excuse else { return Ok(None) };
        if let Some(when) = &excuse.when
            && !when.holds(&self.vars)?
        {
            return Ok(None);
        }
        Ok(Some(excuse.reason.render(&self.vars)?))
    }

    pub(super) fn count_step(&mut self) -> Result<(), Failure> {
        self.steps_run += 1;
        if self.steps_run > MAX_STEPS {
            return Err(FailureKind::Limit.failure("the test ran more than 1,000,000 steps"));
        }
        cancel::signal().map_or(Ok(()), |_| Err(SessionError::Cancelled.into()))
    }

    pub(super) fn time_limit(&self, step: Option<f64>) -> Duration {
        let spec = &self.context.target.spec;
        let seconds = step.or(self.test.scenario.timeout).unwrap_or(spec.timeout);
        Duration::from_secs_f64((seconds * spec.timeout_factor * self.context.timeout_factor).min(1e8))
    }

    pub(super) fn group(&mut self, step: &'a Step, group: &'a Group, outer: &Inherited) -> Result<Flow, Failure> {
        self.nested(step, outer, |this, inner| this.repeat(&group.each, &step.steps, inner))
    }

    pub(super) fn call(&mut self, step: &'a Step, call: &'a Call, outer: &Inherited) -> Result<Flow, Failure> {
        let name = &call.name.value;
        let Some(proc) = ProcScope::new(&self.test.scenario, &self.context.suite.config.procs).get(name) else {
            return Err(FailureKind::Expression.failure(format!("there is no proc `{name}`")));
        };
        let mut arguments = Vec::new();
        for (name, data) in &call.with {
            arguments.push(Local { name, value: Some(data.eval(&self.vars)?), is_volatile: self.is_volatile(data) });
        }
        self.callers.push(&step.span);
        let flow = self
            .nested(step, outer, |this, inner| Ok(this.with_locals(arguments, |this| this.steps(&proc.steps, inner))));
        self.callers.pop();
        Ok(match flow? {
            Flow::Next | Flow::Return => Flow::Next,
            Flow::End => Flow::End,
        })
    }

    /// Runs `body` one level deeper, with the step's name in front of its results' names.
    fn nested(
        &mut self,
        step: &Step,
        outer: &Inherited,
        body: impl FnOnce(&mut Self, &Inherited) -> Result<Flow, Failure>,
    ) -> Result<Flow, Failure> {
        if outer.depth >= MAX_NESTING {
            return Err(FailureKind::Limit.failure("steps and procs are nested more than 32 deep"));
        }
        let name = step.name.as_ref().map(|name| self.names.explicit(name, &self.vars));
        self.with_prefix(name, |this| body(this, &Inherited { depth: outer.depth + 1, ..outer.clone() }))
    }

    fn with_prefix<T>(&mut self, prefix: Option<String>, body: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.names.prefixes.len();
        self.names.prefixes.extend(prefix);
        let outcome = body(self);
        self.names.prefixes.truncate(before);
        outcome
    }

    /// Runs `steps` once for each combination of the loop variables, first key outermost.
    /// A variable that starts with `_` stays out of the names.
    fn repeat(
        &mut self,
        each: &'a [(String, Data)],
        steps: &'a [Step],
        inherited: &Inherited,
    ) -> Result<Flow, Failure> {
        let Some(((name, list), inner)) = each.split_first() else {
            return Ok(self.steps(steps, inherited));
        };
        let values = self.eval(list)?;
        let is_volatile = self.is_volatile(list);
        let Some(items) = values.try_iter().ok().filter(|_| values.kind() == ValueKind::Seq) else {
            let message = format!("`for` needs a list, but `{}` is {values:?}", list.written());
            return Err(FailureKind::Expression.failure(message));
        };
        for (position, item) in (1..).zip(items) {
            // Counted, because the inner lists may be empty, and then no step would be.
            if !inner.is_empty() {
                self.count_step()?;
            }
            let is_plain = !is_volatile && !matches!(item.kind(), ValueKind::Seq | ValueKind::Map);
            let shown = if is_plain { show(&item) } else { format!("#{position}") };
            let prefix = (!name.starts_with('_')).then(|| format!("{name}={shown}"));
            let variable = vec![Local { name, value: Some(item), is_volatile }];
            let round = |this: &mut Self| this.repeat(inner, steps, inherited);
            let flow = self.with_prefix(prefix, |this| this.with_locals(variable, round))?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }
}
