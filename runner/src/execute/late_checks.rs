//! Checks that cannot be made during the step that they concern.

use super::judge::{Origin, Wanted};
use super::{Executor, refusals};
use crate::debugger::session::LateReply;
use crate::results::Failure;
use crate::scenario::model::Step;

impl<'a> Executor<'a> {
    /// Under MI the reply is the raw records.
    pub(super) fn check_late_reply(&mut self, step: &'a Step, command: &str, late: LateReply) -> Result<(), Failure> {
        let origin = Origin::of_command(command, self.is_mi());
        // The `wait` steps since then are its checks.
        let wanted =
            Wanted { origin, parts: late.parts, awaited: std::mem::take(&mut self.awaited), ..Wanted::default() };
        let outcome = refusals::check(&self.context.target.spec.wording, &wanted, None, &late.reply);
        self.note_pending(step, &wanted, &late.reply);
        self.awaited = wanted.awaited;
        outcome
    }

    /// Called just before each debugger is asked to quit. `aside` works here, and `report` gives a result.
    pub(super) fn check_before_quit(&mut self) {
        self.report_unresolved_breakpoints();
    }
}
