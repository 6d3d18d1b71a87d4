//! The steps between a failure that leaves the debugger unusable and the next `restart`.
//!
//! They do not run. An excuse for the failure must not make the test green, so they are counted.

use super::Executor;
use super::completion::Flow;
use crate::diagnostics::source::Span;
use crate::results::{FailureKind, Status, Verdict};
use crate::scenario::model::{Action, Step};

pub const NOT_RUN: &str = "steps not run";

pub struct CutOff<'a> {
    /// The step that failed.
    name: String,
    span: &'a Span,
    /// Whether the failure is excused, or may be by a known-failures entry.
    may_be_excused: bool,
    allows_restart: bool,
    steps_not_run: usize,
}

impl<'a> Executor<'a> {
    /// How to go on after `step`, whose verdict ends the use of this debugger.
    pub(super) fn cut_off_after(&mut self, step: &'a Step, name: &str, verdict: &Verdict) -> Flow {
        let Some(failure) = &verdict.failure else { return Flow::End };
        let is_debuggers_fault = match failure.kind {
            FailureKind::Timeout | FailureKind::WrongStop | FailureKind::DebuggerDied | FailureKind::InternalError => {
                true
            }
            FailureKind::Environment | FailureKind::Limit => {
                self.session.as_ref().is_some_and(|session| !session.is_in_use())
            }
            _ => false,
        };
        let is_current = self.world.records_endings();
        let may_be_excused = match verdict.status {
            Status::Xfail | Status::Kfail => true,
            Status::Fail => self.context.has_known_steps && is_current,
            _ => false,
        };
        let allows_restart = is_debuggers_fault && is_current;
        if !allows_restart && !may_be_excused {
            return Flow::End;
        }
        let name = name.to_string();
        self.cut_off = Some(CutOff { name, span: &step.span, may_be_excused, allows_restart, steps_not_run: 0 });
        Flow::Next
    }

    /// Whether `step`, whose conditions hold, is cut off. A `restart` ends that state.
    pub(super) fn is_cut_off(&mut self, step: &Step) -> bool {
        let Some(cut_off) = &mut self.cut_off else { return false };
        match &step.action {
            // These lead to a `restart`, or prepare for what follows it.
            Action::Group(_)
            | Action::Call(_)
            | Action::Return(_)
            | Action::Let(_)
            | Action::Stop(_)
            | Action::End(_) => return false,
            // A debugger that comes after a `restart` may read the file.
            Action::WriteFile(_) if cut_off.allows_restart => return false,
            Action::Restart(_) if cut_off.allows_restart => {
                self.report_cut_off();
                return false;
            }
            Action::Restart(_) | Action::Todo(_) => {}
            Action::Quiet(_) if step.checks.is_none() => {}
            _ => cut_off.steps_not_run += 1,
        }
        true
    }

    /// Notes a step that could not be gone through, most likely for want of an earlier capture.
    pub(super) fn cannot_follow(&mut self, step: &Step) {
        if let Some(cut_off) = &mut self.cut_off
            && !matches!(step.action, Action::Let(_) | Action::Stop(_))
        {
            cut_off.steps_not_run += 1;
        }
    }

    pub(super) fn report_cut_off(&mut self) {
        let Some(CutOff { name, span, may_be_excused, steps_not_run, .. }) = self.cut_off.take() else { return };
        if may_be_excused && steps_not_run > 0 {
            let steps = if steps_not_run == 1 { "1 step".to_string() } else { format!("{steps_not_run} steps") };
            let mut failure = FailureKind::NothingChecked.failure(format!("{steps} did not run after `{name}` failed"));
            failure.notes.push("an excuse covers only its own step; put a `restart` right after that step".to_string());
            self.report(NOT_RUN, span, failure.into());
        }
    }
}
