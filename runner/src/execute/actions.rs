//! Each action's executor. The longer ones are in `commands`, `debugging`, `host` and `groups`.

use super::Executor;
use super::completion::{Completion, Flow};
use super::flow::Inherited;
use crate::expr::data::Data;
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::model::{Action, Step};
use minijinja::value::ValueKind;

impl<'a> Executor<'a> {
    /// An executor gives a `Verdict`, a `Flow`, or `()` to go on with no result.
    #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
    pub(super) fn act(&mut self, step: &'a Step, inherited: &Inherited) -> Result<Completion, Failure> {
        let limit = self.step_limit(inherited);
        Ok(match &step.action {
            Action::Command(command) if command.no_wait => self.send_without_waiting(command, limit)?.into(),
            Action::Command(command) => self.command(step, command, limit)?.into(),
            Action::Print(print) => self.print(step, &print.expression, limit)?.into(),
            Action::Break(at) => self.break_at(step, &at.location, limit)?.into(),
            Action::RunTo(run) => self.run_to(step, &run.location, limit)?.into(),
            Action::ContinueTo(stop) => self.continue_to(step, &stop.function, limit)?.into(),
            Action::ContinueToExit(exit) => self.continue_to_exit(step, &exit.code, limit)?.into(),
            Action::Wait(wait) => self.wait(step, &wait.pattern, limit)?.into(),
            Action::Event(event) => self.event(step, event, limit)?.into(),
            Action::AwaitStop(stop) => self.await_stop(step, stop.to_prompt, limit)?.into(),
            Action::SendText(send) => self.send_text(&send.text, limit)?.into(),
            Action::Interrupt(_) => self.interrupt(step, limit)?.into(),
            Action::Quiet(quiet) => self.quiet(step, quiet.seconds, limit)?,
            Action::Restart(restart) => self.restart(step, &restart.start).into(),
            Action::Shell(shell) => self.shell(step, shell, limit)?.into(),
            Action::Spawn(spawn) => self.spawn(step, spawn, limit)?.into(),
            Action::Stop(stop) => self.stop(&stop.name.value)?.into(),
            Action::WriteFile(write) => self.write_file(write)?.into(),
            Action::Let(variables) => self.assign_all(&variables.bindings)?.into(),
            Action::Assert(assert) => self.assert(&assert.condition)?.into(),
            Action::Group(group) => self.group(step, group, inherited)?,
            Action::Call(call) => self.call(step, call, inherited)?.into(),
            Action::Return(leave) => self.leave_proc(&leave.value),
            Action::Report(report) => {
                self.stated(report.result, report.reason.as_ref(), "the step states a failure")?.into()
            }
            Action::Todo(todo) => Verdict::todo(&todo.reason.render(&self.vars)?).into(),
            Action::End(_) => Flow::End.into(),
        })
    }

    fn assert(&self, condition: &Data) -> Result<Verdict, Failure> {
        let value = condition.eval(&self.vars)?;
        if value.kind() == ValueKind::String {
            let cause = format!(
                "`{}` is the text {value:?}, not true or false; compare it with something",
                condition.written()
            );
            return Err(FailureKind::Expression.failure(cause));
        }
        if value.kind() == ValueKind::Map {
            let cause = format!("`{}` is a table, not true or false; compare one of its fields", condition.written());
            return Err(FailureKind::Expression.failure(cause));
        }
        if value.is_true() {
            return Ok(Verdict::PASS);
        }
        let failure = FailureKind::Mismatch.failure("the assertion is false");
        Err(failure.expected(&condition.written()).actual(&self.values_in(condition)))
    }

    /// A line for each part of the expression, and for each variable that it reads.
    pub(super) fn values_in(&self, expression: &Data) -> String {
        let mut lines: indexmap::IndexSet<_> = expression.describe_parts(&self.vars).into_iter().collect();
        let names = expression.variables().map(|(name, _)| name);
        lines.extend(names.filter_map(|name| Some(format!("{name} = {:?}", self.vars.get(name)?))));
        lines.into_iter().map(|line| line + "\n").collect()
    }
}
