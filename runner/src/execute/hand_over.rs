//! `--debug`: the first failure ends the test, and its debugger goes to the user.

use super::Executor;
use super::cut_off::NOT_RUN;
use crate::debugger::session::Released;
use crate::process::cancel;
use crate::results::{FailureKind, StepResult};
use crate::scenario::model::Step;

/// Gets the results so far of the step that failed, and the debugger if that is still alive.
pub type HandOver = fn(&[StepResult], Option<&mut Released>);

impl Executor<'_> {
    /// Whether a debugger that hangs in the current step is to be left as it is.
    pub(super) fn will_hand_over(&self) -> bool {
        self.hand_over.is_some() && self.excused.is_none()
    }

    /// Does so if a result from `first_result` on is a failure. The test must then end.
    pub(super) fn hand_over_on_failure(&mut self, step: &Step, first_result: usize) -> bool {
        let has_failed = || self.results[first_result..].iter().any(|result| result.status.fails_test());
        let Some(hand_over) = self.hand_over.filter(|_| has_failed() && cancel::signal().is_none()) else {
            return false;
        };
        self.hand_over = None;
        if self.session.is_none() && !self.has_talked {
            // The step was one that needs no debugger, such as an `assert`.
            let _ = self.with_session(self.time_limit(None), |_, _| Ok(()));
        }
        let mut debugger = self.session.take_if(|session| session.is_in_use()).map(|session| session.release());
        hand_over(&self.results[first_result..], debugger.as_mut());
        if let Some(mut debugger) = debugger {
            debugger.channel.kill_debugger();
            self.retired.push(debugger.channel);
        }
        // What the user did to the debugger and the programs is not the test's doing.
        self.spawned.clear();
        (self.unreported, self.cut_off) = (None, None);
        // Or a known failure of this step would make the test green.
        self.report(NOT_RUN, &step.span, FailureKind::NothingChecked.failure("--debug ended the test here").into());
        true
    }
}
