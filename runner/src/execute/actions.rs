//! Each action's executor. The longer ones are in `debugging`, `host` and `flow`.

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
        let limit = self.time_limit(inherited.timeout);
        Ok(match &step.action {
            Action::Command(command) if command.no_wait => self.send_without_waiting(command, limit)?.into(),
            Action::Command(command) => self.command(step, command, limit)?.into(),
            Action::Print(print) => self.print(step, &print.expression, limit)?.into(),
            Action::Break(at) => self.break_at(step, &at.location, limit)?.into(),
            Action::RunTo(run) => self.run_to(step, &run.location, limit)?.into(),
            Action::ContinueTo(stop) => self.continue_to(step, &stop.function, limit)?.into(),
            Action::ContinueToExit(exit) => self.continue_to_exit(step, &exit.code, limit)?.into(),
            Action::Wait(wait) => self.wait(step, &wait.pattern, limit)?.into(),
            Action::Interrupt(_) => self.interrupt(step, limit)?.into(),
            Action::Quiet(quiet) => self.quiet(step, quiet.seconds, limit)?,
            Action::Restart(restart) => self.restart(step, &restart.start).into(),
            Action::Shell(shell) => self.shell(step, shell, limit)?.into(),
            Action::Spawn(spawn) => self.spawn(step, spawn, limit)?.into(),
            Action::Stop(stop) => self.stop(&stop.name.value)?.into(),
            Action::Let(variables) => self.assign_all(&variables.bindings)?.into(),
            Action::Assert(assert) => self.assert(&assert.condition)?.into(),
            Action::Group(group) => self.group(step, group, inherited)?.into(),
            Action::Call(call) => self.call(step, call, inherited)?.into(),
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
        if value.is_true() {
            return Ok(Verdict::PASS);
        }
        let names: indexmap::IndexSet<_> = condition.variables().map(|(name, _)| name).collect();
        let values = names.iter().filter_map(|name| Some(format!("{name} = {:?}\n", self.vars.get(*name)?)));
        let failure = FailureKind::Mismatch.failure("the assertion is false");
        Err(failure.expected(&condition.written()).actual(&values.collect::<String>()))
    }
}
