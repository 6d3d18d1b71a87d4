//! Checks that cannot be made during the step that they concern.

use super::Executor;
use crate::results::Failure;
use crate::scenario::model::Step;

impl<'a> Executor<'a> {
    /// Called with the reply of a `no-wait` command once it has come. Under MI it is the raw records.
    /// A failure is reported under the name of `step`.
    pub(super) fn check_late_reply(&mut self, _step: &'a Step, _command: &str, _reply: &str) -> Result<(), Failure> {
        Ok(())
    }

    /// Called just before each debugger is asked to quit. `aside` works here, and `report` gives a result.
    pub(super) fn check_before_quit(&mut self) {}
}
