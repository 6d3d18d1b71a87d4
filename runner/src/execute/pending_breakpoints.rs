//! A pending breakpoint must resolve at some time in the debugger's life. One that never does is
//! misspelt, and then "the program did not stop there" shows nothing.

use super::Executor;
use super::excuses::ExcusedStep;
use super::judge::Wanted;
use crate::debugger::{is_quit, pending};
use crate::diagnostics::source::Span;
use crate::results::{Failure, FailureKind};
use crate::scenario::model::Step;

pub struct PendingBreakpoint {
    number: String,
    /// The step that set it.
    name: String,
    span: Span,
    excused: Option<ExcusedStep>,
    /// It had no location when the debugger was last asked.
    was_unresolved: bool,
    is_deleted: bool,
}

enum State {
    Resolved,
    Unresolved,
    Deleted,
    /// The debugger is busy or gone, or this is a replay that did not record the question.
    Unknown,
}

impl Executor<'_> {
    /// Follows the breakpoints that `reply` reports as pending, unless the step checks that they are.
    pub(super) fn note_pending(&mut self, step: &Step, wanted: &Wanted, reply: &str) {
        let mut patterns = wanted
            .expect
            .iter()
            .chain(&wanted.also_contains)
            .chain(&wanted.awaited)
            .chain(wanted.cases.iter().flatten());
        let numbers = pending::new_breakpoints(reply);
        let says_pending = |text: &str| text.to_lowercase().contains("pending");
        let is_in_fields = || wanted.fields.as_ref().is_some_and(|fields| says_pending(&fields.shown()));
        if numbers.is_empty() || wanted.file.is_some() || patterns.any(|it| says_pending(&it.regex)) || is_in_fields() {
            return;
        }
        // DejaGnu does not ask, and a script may mean its breakpoint to stay pending.
        if self.test.scenario.is_imported() {
            return;
        }
        for number in numbers {
            self.pending.push(PendingBreakpoint {
                number,
                name: self.names.of(step, &self.vars),
                span: step.span.clone(),
                excused: self.excused.clone(),
                was_unresolved: false,
                is_deleted: false,
            });
        }
    }

    /// Whether the excused step of this number set a breakpoint that is not known to have resolved.
    pub(super) fn has_pending_breakpoint(&self, step_number: usize) -> bool {
        self.pending.iter().flat_map(|breakpoint| &breakpoint.excused).any(|step| step.number == step_number)
    }

    /// A breakpoint that is hit has resolved.
    pub(super) fn note_hit(&mut self, number: &str) {
        self.pending.retain(|breakpoint| breakpoint.number != number);
    }

    /// Asks about the pending breakpoints while it still can, if `command` may take them or their locations away.
    pub(super) fn before_command(&mut self, command: &str) -> Result<(), Failure> {
        let word = command.split_whitespace().next().unwrap_or_default();
        if self.pending.is_empty() {
            return Ok(());
        }
        if is_quit(command) {
            self.report_unresolved_breakpoints();
        } else if "delete".starts_with(word) || matches!(word, "clear" | "-break-delete") || word.ends_with("file") {
            self.update_pending()?;
        }
        Ok(())
    }

    pub(super) fn report_unresolved_breakpoints(&mut self) {
        if let Err(failure) = self.update_pending() {
            self.pending.clear();
            return self.report("pending breakpoints", &self.test.scenario.span, failure.into());
        }
        for breakpoint in std::mem::take(&mut self.pending).into_iter().filter(|it| it.was_unresolved) {
            let message = format!("breakpoint {} never resolved: no code has that location", breakpoint.number);
            let mut failure = FailureKind::Mismatch.failure(message);
            failure.notes.push("check its spelling; if it is meant to stay pending, add `expect = 'pending'`".into());
            self.command = None;
            self.report_late(&format!("{}: resolves", breakpoint.name), &breakpoint.span, failure, breakpoint.excused);
        }
    }

    fn update_pending(&mut self) -> Result<(), Failure> {
        for mut breakpoint in std::mem::take(&mut self.pending) {
            if !breakpoint.is_deleted {
                match self.state_of(&breakpoint.number)? {
                    State::Resolved => continue,
                    State::Unresolved => breakpoint.was_unresolved = true,
                    State::Deleted => breakpoint.is_deleted = true,
                    State::Unknown => breakpoint.was_unresolved = false,
                }
            }
            self.pending.push(breakpoint);
        }
        Ok(())
    }

    fn state_of(&mut self, number: &str) -> Result<State, Failure> {
        let limit = self.time_limit(Some(self.context.target.spec.timeout));
        // Plain `info breakpoints` also says PENDING once a library or a code object is unloaded.
        // This form still lists the locations that the breakpoint had there.
        let question = format!("maintenance info breakpoints {number}");
        let Some(table) = self.aside(&question, limit)? else { return Ok(State::Unknown) };
        let has_location = table.lines().any(|row| row.starts_with(&format!("{number}.")));
        Ok(if table.contains("No breakpoint") {
            State::Deleted
        } else if has_location || !table.contains(pending::NO_ADDRESS) || table.contains("already hit") {
            State::Resolved
        } else {
            State::Unresolved
        })
    }
}
