//! A breakpoint's commands may let the program go on. Then it does not rest at the hit that the reply shows.

use super::Executor;
use crate::debugger::is_source_line;
use crate::matching::matcher::Found;
use crate::results::{Failure, FailureKind};
use std::time::Duration;

impl Executor<'_> {
    /// Fails if the program went on after `hit`, the last breakpoint hit in `reply`.
    pub(super) fn require_rest(&mut self, hit: &Found, reply: &str, limit: Duration) -> Result<(), Failure> {
        let wording = &self.context.target.spec.wording;
        let later =
            || reply[hit.range.end..].lines().skip(1).filter(|line| !line.is_empty() && !wording.is_notice(line));
        // The hit has one source line of its own. A `silent` breakpoint prints nothing at all.
        let shows_more = later().enumerate().any(|(index, line)| index > 0 || !is_source_line(line));
        let may_have_moved = shows_more || self.debugger_notes.has_breakpoint_commands;
        if later().any(|line| wording.stop_in(line).is_some()) || may_have_moved && self.has_moved(hit, limit)? {
            let function = hit.group("function").unwrap_or_default();
            let message = format!("the program did not stop there: it went on after the breakpoint in `{function}`");
            return Err(FailureKind::WrongStop.failure(message).actual(reply));
        }
        Ok(())
    }

    /// The reply cannot tell: `frame` and `list` print what `finish` and `next` print. So the debugger is asked.
    fn has_moved(&mut self, hit: &Found, limit: Duration) -> Result<bool, Failure> {
        // An aside would swallow what a program in the background prints meanwhile.
        if self.session.as_ref().is_none_or(|session| session.has_run_in_background()) {
            return Ok(false);
        }
        let Some(answer) = self.aside("info program", limit)? else { return Ok(false) };
        let number = hit.group("breakpoint").unwrap_or_default();
        if answer.contains(&format!("It stopped at breakpoint {number}.")) {
            return Ok(false);
        }
        // That is said of a temporary breakpoint, and also after `finish`.
        if answer.contains("has since been deleted") {
            let function = hit.group("function").unwrap_or_default();
            let frame = self.aside("backtrace -no-filters 1", limit)?.map(|frame| super::stop_text::plain(&frame));
            let is_elsewhere = |frame: &str| !frame.contains(&format!(" {function}"));
            return Ok(frame.is_some_and(|frame| frame.contains("#0") && is_elsewhere(&frame)));
        }
        Ok(["It stopped at breakpoint ", "after being stepped", "not being run"].iter().any(|it| answer.contains(it)))
    }
}
