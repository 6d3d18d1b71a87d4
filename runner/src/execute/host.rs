//! The actions that run commands on the host.

use super::Executor;
use crate::debugger::session::Session;
use crate::debugger::transcript::{Launch, Record, Spawned};
use crate::debugger::{Event, SessionError};
use crate::expr::show;
use crate::expr::template::{self, Template};
use crate::process::{Exit, shell_words};
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::{Shell, Spawn};
use crate::scenario::model::{Start, Step};
use minijinja::context;
use nix::sys::signal::Signal;
use std::time::Duration;

/// A spawned process, whose ending is judged when the test is over.
pub struct Background<'a> {
    step: &'a Step,
    name: String,
    pid: i32,
    /// Whether it has been stopped, or the test has ended.
    was_looked_at: bool,
    /// There if it had died of a signal by then.
    death: Option<Spawned>,
    /// The signals that a debugger has killed it with, or reported its death by.
    explained_signals: Vec<i32>,
}

impl Background<'_> {
    /// Takes in what a debugger that has ended said about it.
    pub fn note(&mut self, session: &Session) {
        let is_explained = |signal: &Signal| session.attachments().explains_death(self.pid, signal.as_str());
        let signals: Vec<_> = Signal::iterator().filter(is_explained).collect();
        self.explained_signals.extend(signals.into_iter().map(|signal| signal as i32));
    }
}

impl<'a> Executor<'a> {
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

    pub(super) fn spawn(&mut self, step: &'a Step, spawn: &Spawn, limit: Duration) -> Result<(), Failure> {
        let ready = spawn.ready.as_ref().map(|pattern| pattern.compile(&self.vars)).transpose()?;
        let launch = self.host_launch(&spawn.argv)?;
        self.transcript.record(Record::Spawn(launch.clone()));
        let (output, end) = self.world.spawn(&launch, ready.as_ref(), limit);
        let pid = self.log_host(&output, end, Record::Pid)?;
        self.set(&spawn.name, Some(context! { pid }), true);
        let name = spawn.name.to_string();
        self.spawned.push(Background { step, name, pid, was_looked_at: false, death: None, explained_signals: vec![] });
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
        self.look_at_spawned(Some(pid));
        self.transcript.record(Record::Stop(pid));
        self.world.stop(pid);
        Ok(())
    }

    /// Finds out what has become of one spawned process, or of all, before it is killed.
    pub(super) fn look_at_spawned(&mut self, only: Option<i32>) {
        for process in &mut self.spawned {
            if only.is_some_and(|pid| pid != process.pid) || std::mem::replace(&mut process.was_looked_at, true) {
                continue;
            }
            let Some(spawned) = self.world.spawned(process.pid) else { continue };
            self.transcript.record(Record::Spawned(spawned.clone()));
            process.death = Some(spawned).filter(|spawned| matches!(spawned.exit, Some(Exit::Signal(_))));
        }
    }

    /// Comes after the last debugger has quit, so that all it had to say about them has been read.
    pub(super) fn judge_spawned(&mut self) {
        for process in std::mem::take(&mut self.spawned) {
            if let Some(Spawned { exit: Some(exit @ Exit::Signal(signal)), output, .. }) = process.death
                && !process.explained_signals.contains(&signal)
            {
                let mut failure = FailureKind::ProgramDied.failure(format!("`{}` {exit}", process.name));
                failure.notes.push("to end a spawned program on purpose, use `stop`".to_string());
                self.report(&format!("spawned {}", process.name), &process.step.span, failure.actual(&output).into());
            }
        }
    }
}
