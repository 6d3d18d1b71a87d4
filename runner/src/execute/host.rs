//! The actions that run commands on the host.

use super::Executor;
use crate::debugger::transcript::{Launch, Record};
use crate::debugger::{Event, SessionError};
use crate::expr::show;
use crate::expr::template::{self, Template};
use crate::process::{Exit, shell_words};
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::{Shell, Spawn};
use crate::scenario::model::{Start, Step};
use minijinja::context;
use std::time::Duration;

impl Executor<'_> {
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

    /// Logs a host command's output and how it came out, and passes on any error.
    fn log_host<T: Copy>(
        &self,
        output: &str,
        end: Result<T, SessionError>,
        record: impl Fn(T) -> Record,
    ) -> Result<T, Failure> {
        self.transcript.record(Record::Event(Event::Output(output.to_string())));
        self.transcript.record(end.as_ref().map_or(Record::TimedOut, |end| record(*end)));
        end.map_err(|error| Failure::from(error).actual(output))
    }

    pub(super) fn shell(&mut self, step: &Step, shell: &Shell, limit: Duration) -> Result<Verdict, Failure> {
        let wanted_code = shell.exit.as_ref().map_or(Ok(0), |code| code.whole_number(&self.vars))?;
        let checks = self.compile_checks(step)?;
        let launch = self.host_launch(&shell.argv)?;
        self.transcript.record(Record::Shell(launch.clone()));
        let (output, end) = self.world.shell(&launch, limit);
        let exit = self.log_host(&output, end, |exit| Record::Event(Event::Exited(exit)))?;
        if i32::try_from(wanted_code).map(Exit::Code) != Ok(exit) {
            let failure = FailureKind::Mismatch.failure(format!("the command {exit}"));
            return Err(failure.expected(&format!("exit code {wanted_code}")).actual(&output));
        }
        self.apply_checks(step, checks, &output)
    }

    pub(super) fn spawn(&mut self, spawn: &Spawn, limit: Duration) -> Result<(), Failure> {
        let ready = spawn.ready.as_ref().map(|pattern| pattern.compile(&self.vars)).transpose()?;
        let launch = self.host_launch(&spawn.argv)?;
        self.transcript.record(Record::Spawn(launch.clone()));
        let (output, end) = self.world.spawn(&launch, ready.as_ref(), limit);
        let pid = self.log_host(&output, end, Record::Pid)?;
        self.set(&spawn.name, Some(context! { pid }), true);
        if let Some(ready) = ready {
            let failure = || {
                FailureKind::WrongStop
                    .failure("the process ended before it was ready")
                    .expected(&ready.regex)
                    .actual(&output)
            };
            self.capture(ready.find(&output).ok_or_else(failure)?.groups);
        }
        Ok(())
    }

    pub(super) fn stop(&mut self, name: &str) -> Result<(), Failure> {
        let pid = self.vars.get(name).and_then(|process| show(&process.get_attr("pid").ok()?).parse().ok());
        let pid = pid.ok_or_else(|| FailureKind::Expression.failure(format!("no process was spawned as `{name}`")))?;
        self.transcript.record(Record::Stop(pid));
        self.world.stop(pid);
        Ok(())
    }
}
