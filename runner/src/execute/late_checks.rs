//! Checks that cannot be made during the step that they concern.

use super::judge::{Origin, Wanted};
use super::{Executor, refusals};
use crate::results::Failure;
use crate::scenario::model::Step;

impl<'a> Executor<'a> {
    /// Called with the reply of a `no-wait` command once it has come. Under MI it is the raw records.
    /// A failure is reported under the name of `step`.
    pub(super) fn check_late_reply(&mut self, _step: &'a Step, command: &str, reply: &str) -> Result<(), Failure> {
        let origin = Origin::of_command(command, self.is_mi());
        // The `wait` steps since then are its checks.
        let wanted = Wanted { origin, awaited: std::mem::take(&mut self.awaited), ..Wanted::default() };
        refusals::check(&self.context.target.spec.wording, &wanted, None, reply)
    }

    /// Called just before each debugger is asked to quit. `aside` works here, and `report` gives a result.
    pub(super) fn check_before_quit(&mut self) {
        self.report_unresolved_breakpoints();
    }
}
