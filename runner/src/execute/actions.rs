//! The actions that need no debugger, and the dispatch to those that do.

use super::Executor;
use crate::debugger::transcript::{Launch, Record};
use crate::debugger::{Event, SessionError};
use crate::expr::data::Data;
use crate::expr::show;
use crate::expr::template::{self, Template};
use crate::matching::pattern::Pattern;
use crate::process::{Exit, shell_words};
use crate::results::{Failure, FailureKind, Status, Verdict};
use crate::scenario::model::{Action, Start, Step};
use minijinja::context;
use minijinja::value::ValueKind;
use std::time::Duration;

impl<'a> Executor<'a> {
    /// Gives no verdict for a step that checks nothing and went well.
    pub(super) fn act(&mut self, step: &'a Step, limit: Duration) -> Result<Option<Verdict>, Failure> {
        let outcome = match &step.action {
            Action::Let(bindings) => self.assign_all(bindings).map(|()| Verdict::PASS),
            Action::Assert(condition) => self.assert(condition),
            Action::Todo(why) => Ok(Verdict::because(Status::Untested, &why.render(&self.vars)?)),
            Action::Shell { argv, exit } => self.shell(step, argv, exit.as_ref(), limit),
            Action::Spawn { argv, name, ready } => self.spawn(argv, name, ready.as_deref(), limit),
            Action::Stop(name) => self.stop(&name.value),
            Action::Restart(start) => Ok(self.restart(start)),
            _ => self.debug(step, limit),
        };
        if outcome.is_err() {
            self.forget_captures(step);
        }
        outcome.map(|verdict| step.gives_result().then_some(verdict))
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

    /// `args` in the scenario's environment, with a restart's laid over it.
    pub(super) fn launch(&mut self, args: Vec<String>, restart: Option<&Start>) -> Result<Launch, Failure> {
        let scenario = &self.test.scenario;
        let mut launch = Launch { args, ..Launch::default() };
        for (name, value) in scenario.start.env.iter().chain(restart.iter().flat_map(|start| &start.env)) {
            self.prepare(value)?;
            launch.env.insert(name.clone(), value.as_ref().map(|value| value.render(&self.vars)).transpose()?);
        }
        Ok(launch)
    }

    fn host_launch(&mut self, argv: &[Template]) -> Result<Launch, Failure> {
        let argv = template::words(argv, &self.vars)?;
        self.command = Some(shell_words(&argv));
        self.launch(argv, None)
    }

    /// Logs a host command's output and how it came out, and passes on any trouble.
    fn log_host<T: Copy>(
        &self,
        output: &str,
        end: Result<T, SessionError>,
        record: impl Fn(T) -> Record,
    ) -> Result<T, Failure> {
        self.transcript.record(Record::Event(Event::Output(output.to_string())));
        self.transcript.record(end.as_ref().map_or(Record::TimedOut, |end| record(*end)));
        end.map_err(|trouble| Failure::from(trouble).actual(output))
    }

    fn shell(
        &mut self,
        step: &Step,
        argv: &[Template],
        exit: Option<&Data>,
        limit: Duration,
    ) -> Result<Verdict, Failure> {
        let wanted_code = exit.map_or(Ok(0), |code| code.whole_number(&self.vars))?;
        let (checks, launch) = (self.compile_checks(step)?, self.host_launch(argv)?);
        self.transcript.record(Record::Shell(launch.clone()));
        let (output, end) = self.world.shell(&launch, limit);
        let exit = self.log_host(&output, end, |exit| Record::Event(Event::Exited(exit)))?;
        if i32::try_from(wanted_code).map(Exit::Code) != Ok(exit) {
            let failure = FailureKind::Mismatch.failure(format!("the command {exit}"));
            return Err(failure.expected(&format!("exit code {wanted_code}")).actual(&output));
        }
        self.apply_checks(step, checks, &output)
    }

    fn spawn(
        &mut self,
        argv: &[Template],
        name: &str,
        ready: Option<&Pattern>,
        limit: Duration,
    ) -> Result<Verdict, Failure> {
        let ready = ready.map(|pattern| pattern.compile(&self.vars)).transpose()?;
        let launch = self.host_launch(argv)?;
        self.transcript.record(Record::Spawn(launch.clone()));
        let (output, end) = self.world.spawn(&launch, ready.as_ref(), limit);
        let pid = self.log_host(&output, end, Record::Pid)?;
        self.set(name, Some(context! { pid }), true);
        if let Some(ready) = ready {
            let failure = || {
                FailureKind::WrongStop
                    .failure("the process ended before it was ready")
                    .expected(&ready.regex)
                    .actual(&output)
            };
            self.capture(ready.find(&output).ok_or_else(failure)?.groups);
        }
        Ok(Verdict::PASS)
    }

    fn stop(&mut self, name: &str) -> Result<Verdict, Failure> {
        let pid = self.vars.get(name).and_then(|process| show(&process.get_attr("pid").ok()?).parse().ok());
        let pid = pid.ok_or_else(|| FailureKind::Expression.failure(format!("no process was spawned as `{name}`")))?;
        self.transcript.record(Record::Stop(pid));
        self.world.stop(pid);
        Ok(Verdict::PASS)
    }

    /// What the old debugger detached from lives on, so that the new one can attach to it.
    fn restart(&mut self, start: &'a Start) -> Verdict {
        self.retired.extend(self.session.take());
        self.retired.retain_mut(|session| session.channel.kill_debugger());
        self.restart = Some(start);
        Verdict::PASS
    }
}
