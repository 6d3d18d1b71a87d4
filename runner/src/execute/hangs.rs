//! What a step that hangs leaves behind: what it waited for, and what the test's processes were doing.

use super::Executor;
use crate::debugger::session::Session;
use crate::debugger::{SessionError, hung};
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use crate::process::inspect::Process;
use crate::process::{cancel, time_bound};
use crate::results::{Evidence, Failure, FailureKind};
use crate::scenario::model::{Action, Step};
use std::collections::HashSet;

impl Executor<'_> {
    /// Empty unless `error` is a hang of live processes. `session` is the debugger that the step waited for.
    pub(super) fn evidence_of(&self, error: &SessionError, session: Option<&mut Session>) -> Vec<Evidence> {
        let is_hang = match error {
            SessionError::TimedOut => true,
            SessionError::WouldNotQuit(_) => session.as_ref().is_some_and(|session| session.is_busy()),
            // It is a bound on the test or on the run, unless a person stopped it.
            SessionError::Cancelled => cancel::signal().is_none_or(|signal| signal == cancel::TIME_IS_UP),
            _ => false,
        };
        if is_hang { time_bound::apart(|| self.gather(session)) } else { Vec::new() }
    }

    fn gather(&self, session: Option<&mut Session>) -> Vec<Evidence> {
        let of_debugger = session.as_deref().or(self.session.as_ref()).map(|session| session.channel.processes());
        let of_debugger = of_debugger.unwrap_or_default();
        let mut all: Vec<Process> = [of_debugger.clone(), self.world.processes()].concat();
        // Inside a test wrapper, each list has them all.
        let mut seen = HashSet::new();
        all.retain(|process| seen.insert(process.pid));
        if all.is_empty() {
            return Vec::new();
        }
        // This comes first, since asking the debugger stops the program.
        let states = hung::states(&all);
        self.transcript.remark(&format!("{}:\n{}", states.title, states.text));
        // A run that has reached its own bound has no time to wait for answers.
        let session = session.filter(|_| !of_debugger.is_empty() && cancel::signal().is_none());
        let commands = &self.context.target.spec.hang_commands;
        let mut evidence = session.map(|session| session.examine(&of_debugger, commands)).unwrap_or_default();
        evidence.push(states);
        evidence
    }

    /// Has a failure that is a hang say what its step waited for.
    pub(super) fn with_what_it_awaited(&self, step: &Step, failure: Failure) -> Failure {
        let is_cut_short = failure.kind == FailureKind::Interrupted && time_bound::reached().is_some();
        if failure.expected.is_some() || failure.kind != FailureKind::Timeout && !is_cut_short {
            return failure;
        }
        let text = |template: &Template| template.render(&self.vars).unwrap_or_else(|_| template.written());
        let pattern = |pattern: &Pattern| pattern.shown(&self.vars).unwrap_or_else(|_| pattern.template.written());
        let end = match &step.action {
            Action::RunTo(run) => format!("a stop at {}", text(&run.location)),
            Action::ContinueTo(stop) => format!("a breakpoint hit in {}", text(&stop.function)),
            Action::ContinueToExit(_) => "the program's exit".to_string(),
            Action::Shell(_) => "the command's exit".to_string(),
            Action::Spawn(spawn) => spawn.ready.iter().map(pattern).collect(),
            Action::Interrupt(_) => "a stop".to_string(),
            Action::SendText(_) => "room in the program's terminal".to_string(),
            Action::Command(_) | Action::Print(_) | Action::Break(_) => "the prompt".to_string(),
            _ => return failure,
        };
        let mut wanted = Vec::new();
        if let Some(checks) = &step.checks {
            wanted.extend(checks.expect.iter().chain(&checks.also_contains).map(pattern));
            let cases = checks.cases.iter().flat_map(|case| &case.expect);
            wanted.extend(cases.map(|case| format!("a case such as {}", pattern(case))));
            wanted.extend(checks.value.iter().map(|value| format!("the value {}", text(value))));
        }
        failure.expected(&if wanted.is_empty() {
            end
        } else {
            format!("{end}, and in the reply:\n{}", wanted.join("\n"))
        })
    }
}
