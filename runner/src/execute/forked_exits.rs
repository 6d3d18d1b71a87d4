//! The exit of a forked child is not the one that `continue-to-exit` asked for, unless the debugger
//! follows that child.

use super::Executor;
use super::judge::Wanted;
use crate::results::{Failure, FailureKind};
use std::time::Duration;

/// The inferior that was current before the program went on.
pub enum Continued {
    /// No fork had made one yet.
    Original,
    Number(String),
    /// This is a replay that did not record the question.
    Unknown,
}

impl Executor<'_> {
    pub(super) fn current_inferior_among_forks(&mut self, limit: Duration) -> Result<Continued, Failure> {
        if self.session.as_ref().is_none_or(|session| session.forked_inferiors().is_empty()) {
            return Ok(Continued::Original);
        }
        let answer = self.aside(r#"printf "inferior %d\n", $_inferior"#, limit)?.unwrap_or_default();
        let number = answer.lines().find_map(|line| line.strip_prefix("inferior "));
        Ok(number.map_or(Continued::Unknown, |number| Continued::Number(number.to_string())))
    }

    pub(super) fn reject_exit_of_child(
        &self,
        continued: &Continued,
        checks: Option<&Wanted>,
        reply: &str,
    ) -> Result<(), Failure> {
        let last_exit = reply.lines().rfind(|line| line.contains("[Inferior ") && line.contains(") exited "));
        let Some(exited) = last_exit.and_then(|line| line.rsplit_once("[Inferior ")?.1.split(' ').next()) else {
            return Ok(());
        };
        let is_child = self.session.iter().flat_map(|session| session.forked_inferiors()).any(|it| it == exited);
        let is_followed = match continued {
            _ if reply.contains("[Attaching after ") => true,
            Continued::Original => false,
            Continued::Number(number) => number == exited,
            Continued::Unknown => true,
        };
        let mut patterns = checks.iter().flat_map(|checks| checks.expect.iter().chain(checks.cases.iter().flatten()));
        if !is_child || is_followed || patterns.any(|pattern| pattern.regex.contains("Inferior")) {
            return Ok(());
        }
        let mut failure =
            FailureKind::Mismatch.failure(format!("inferior {exited} exited, which is a forked child of the program"));
        failure.notes.push(format!("if that exit is meant, add `expect = 'Inferior {exited}'`"));
        Err(failure.actual(reply))
    }
}
