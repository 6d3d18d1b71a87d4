//! Running a list of steps: their conditions, timeouts and expected failures.

use super::Executor;
use super::completion::{Completion, Flow};
use super::excuses::{ExcusedStep, ExpectedFailure};
use crate::debugger::SessionError;
use crate::debugger::session::LateReply;
use crate::process::cancel;
use crate::results::{Failure, FailureKind, Status, Verdict};
use crate::scenario::model::{Action, Excuse, MAX_STEPS, Step};
use std::time::Duration;

/// What a group or a call passes down to its steps.
#[derive(Clone, Default)]
pub struct Inherited {
    timeout: Option<f64>,
    /// The product of all the factors on the way here, if there are any.
    timeout_factor: Option<f64>,
    expected_failure: Option<ExpectedFailure>,
    pub depth: usize,
}

impl Inherited {
    pub fn one_deeper(&self) -> Self {
        Self { depth: self.depth + 1, ..self.clone() }
    }
}

/// What it takes to report on a `command` step after it is over.
pub struct SentCommand<'a> {
    step: &'a Step,
    command: String,
    name: String,
    prefixes: Vec<String>,
    excused: Option<ExcusedStep>,
}

impl<'a> Executor<'a> {
    pub(super) fn steps(&mut self, steps: &'a [Step], outer: &Inherited) -> Flow {
        for step in steps {
            let first_result = self.results.len();
            let flow = self.step(step, outer);
            if self.hand_over_on_failure(step, first_result) {
                return Flow::End;
            }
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
        let timeout_factor =
            step.timeout_factor.into_iter().chain(outer.timeout_factor).reduce(|own, outer| own * outer);
        let mut inherited = Inherited { timeout: step.timeout.or(outer.timeout), timeout_factor, ..outer.clone() };
        let completion = self.guarded(step, &mut inherited).unwrap_or_else(Completion::from);
        self.scan_debugger_output();
        let mut flow = completion.flow;
        if self.has_talked && matches!(step.action, Action::Command(_)) {
            self.sent = Some(SentCommand {
                step,
                command: self.command.clone().unwrap_or_default(),
                name: name.clone(),
                prefixes: self.names.prefixes.clone(),
                excused: self.excused.clone(),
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
        self.report_step(&name, &step.span, verdict);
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
        let current_excuse = std::mem::replace(&mut self.excused, sent.excused.clone());
        for late in replies {
            self.judge_late_reply(&sent, late);
        }
        self.names.prefixes = current_prefixes;
        self.excused = current_excuse;
        self.sent = Some(sent);
    }

    /// It gives a result only if it shows a failure.
    fn judge_late_reply(&mut self, sent: &SentCommand<'a>, late: LateReply) {
        let Err(failure) = self.check_late_reply(sent.step, &sent.command, late) else { return };
        let current_command = self.command.replace(sent.command.clone());
        self.report_late(&sent.name, &sent.step.span, failure, sent.excused.clone());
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
        self.excused =
            inherited.expected_failure.clone().map(|expected| ExcusedStep { number: self.steps_run, expected });
        let outcome = self.act(step, inherited).map_err(|failure| self.with_what_it_awaited(step, failure));
        outcome.inspect_err(|_| self.forget_captures(step))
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
        if cancel::is_requested() { Err(SessionError::Cancelled.into()) } else { Ok(()) }
    }

    pub(super) fn step_limit(&self, inherited: &Inherited) -> Duration {
        let seconds = self.time_limit(inherited.timeout).as_secs_f64() * inherited.timeout_factor.unwrap_or(1.0);
        Duration::from_secs_f64(seconds.min(1e8))
    }

    pub(super) fn time_limit(&self, step: Option<f64>) -> Duration {
        let spec = &self.context.target.spec;
        let seconds = step.or(self.test.scenario.timeout).unwrap_or(spec.timeout);
        Duration::from_secs_f64((seconds * spec.timeout_factor * self.context.timeout_factor).min(1e8))
    }
}
