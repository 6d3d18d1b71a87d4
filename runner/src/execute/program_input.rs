//! The `send` action: typing to the program.
//!
//! In a scenario that has one, the program gets a terminal of its own. What is typed waits there until
//! the program reads it, so it does not matter how far the program has come.

use super::Executor;
use crate::expr::template::Template;
use crate::plan::walk::ProcScope;
use crate::results::{Failure, FailureKind};
use crate::scenario::model::{Action, Step};
use std::time::Duration;

/// A terminal drops the rest of a longer line.
const MAX_LINE_BYTES: usize = 4095;
/// Ctrl-C, Ctrl-Z and Ctrl-\ are no input: a terminal turns them into signals.
const SIGNAL_KEYS: [char; 3] = ['\x03', '\x1a', '\x1c'];

impl Executor<'_> {
    pub(super) fn types_to_program(&self) -> bool {
        let scenario = &self.test.scenario;
        let is_send = |step: &Step| matches!(step.action, Action::SendText(_));
        ProcScope::new(scenario, &self.context.suite.config.procs).any(&scenario.steps, |_| true, is_send)
    }

    pub(super) fn send_text(&mut self, text: &Template, limit: Duration) -> Result<(), Failure> {
        let text = text.render(&self.vars)?;
        if text.contains(SIGNAL_KEYS) {
            return Err(
                FailureKind::Expression.failure("`send` cannot type a key that sends a signal; use `interrupt`")
            );
        }
        if text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
            return Err(FailureKind::Expression.failure("`send` cannot type a line of more than 4,095 bytes"));
        }
        self.require_own_program(limit)?;
        self.with_session(limit, |session, deadline| session.type_to_program(&text, deadline))
    }

    /// A debugger that is busy is taken to be running the program.
    fn require_own_program(&mut self, limit: Duration) -> Result<(), Failure> {
        let state = match &self.session {
            // An aside would swallow what a program in the background prints meanwhile.
            Some(session) if session.has_run_in_background() => return Ok(()),
            Some(_) => self.aside("info program", limit)?.unwrap_or_default(),
            None => "not being run".to_string(),
        };
        if state.contains("not being run") {
            return Err(FailureKind::Mismatch.failure("there is no running program to type to"));
        }
        if state.contains("image of attached") {
            return Err(FailureKind::Mismatch.failure("`send` reaches only a program that the debugger started"));
        }
        Ok(())
    }
}
