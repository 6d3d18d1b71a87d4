//! The actions that run commands on the host.

use super::Executor;
use crate::debugger::session::Session;
use crate::debugger::transcript::{Launch, Record, Spawned, Written};
use crate::debugger::{Event, SessionError};
use crate::expr::show;
use crate::expr::template::{self, Template};
use crate::process::{Exit, shell_words};
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::{Shell, Spawn, WriteFile};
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
    pub was_attached: bool,
    /// What had become of it by then.
    state: Option<Spawned>,
    /// The signals that a debugger has killed it with, or reported its death by.
    explained_signals: Vec<i32>,
}

impl Background<'_> {
    /// Takes in what a debugger that has ended said about it.
    pub fn note(&mut self, session: &Session) {
        self.was_attached |= session.attachments().has_held(self.pid);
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
        &mut self,
        output: &str,
        end: Result<T, SessionError>,
        record: impl Fn(T) -> Record,
    ) -> Result<T, Failure> {
        self.transcript.record(Record::Event(Event::Output(output.to_string())));
        self.transcript.record(end.as_ref().map_or(Record::TimedOut, |end| record(*end)));
        self.scan_output(output, false);
        end.map_err(|error| {
            let evidence = self.evidence_of(&error, None);
            Failure::from(error).actual(output).with_evidence(evidence)
        })
    }

    pub(super) fn shell(&mut self, step: &Step, shell: &Shell, limit: Duration) -> Result<Verdict, Failure> {
        let wanted_code = shell.exit.as_ref().map_or(Ok(0), |code| code.whole_number(&self.vars))?;
        let checks = self.compile_checks(step)?;
        let launch = self.host_launch(&shell.argv)?;
        self.transcript.record(Record::Shell(launch.clone()));
        let (output, end) = self.world.shell(&launch, limit);
        let exit = self.log_host(&output, end, |exit| Record::Event(Event::Exited(exit)))?;
        // A script ends a program in this way if that program's children are to live on.
        if let [.., kill, signal, pid] = &launch.args[..]
            && self.test.scenario.is_imported()
            && (kill.as_str(), signal.as_str()) == ("kill", "-9")
        {
            let killed = self.spawned.iter_mut().filter(|process| process.pid.to_string() == *pid);
            killed.for_each(|process| process.explained_signals.push(Signal::SIGKILL as i32));
        }
        if let Some(name) = &shell.store_as {
            let status = match exit {
                Exit::Code(code) => code,
                Exit::Signal(signal) => 128 + signal,
            };
            self.set(name, Some(context! { status, output => &output }), true);
        }
        let is_judged = shell.exit.is_some() || shell.store_as.is_none();
        if is_judged && i32::try_from(wanted_code).map(Exit::Code) != Ok(exit) {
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
        self.spawned.push(Background {
            step,
            name,
            pid,
            was_looked_at: false,
            was_attached: false,
            state: None,
            explained_signals: vec![],
        });
        if let Some(ready) = ready {
            let failure = || {
                FailureKind::WrongStop
                    .failure("the process ended before it was ready")
                    .expected(&ready.regex)
                    .actual(&output)
            };
            self.capture(ready.find(&output).ok_or_else(failure)?.groups)?;
        }
        Ok(())
    }

    pub(super) fn write_file(&mut self, write: &WriteFile) -> Result<(), Failure> {
        let path = write.path.render(&self.vars)?;
        let scratch = self.vars.get("scratch").map(|scratch| format!("{scratch}/")).unwrap_or_default();
        let relative = path.strip_prefix(&scratch).unwrap_or(&path);
        if !crate::files::stays_inside(relative) {
            return Err(FailureKind::Expression.failure(format!("`{path}` is not a file inside the scratch folder")));
        }
        let file = Written { path: relative.to_string(), text: write.text.render(&self.vars)? };
        self.world.write(&file)?;
        self.transcript.record(Record::Write(file));
        Ok(())
    }

    pub(super) fn stop(&mut self, name: &str) -> Result<(), Failure> {
        let pid = self.vars.get(name).and_then(|process| show(&process.get_attr("pid").ok()?).parse().ok());
        let pid = pid.ok_or_else(|| FailureKind::Expression.failure(format!("no process was spawned as `{name}`")))?;
        self.look_at_spawned(|process| process.pid == pid);
        self.transcript.record(Record::Stop(pid));
        self.world.stop(pid);
        Ok(())
    }

    /// Finds out what has become of the chosen spawned processes, before they are killed.
    pub(super) fn look_at_spawned(&mut self, is_chosen: impl Fn(&Background) -> bool) {
        for process in &mut self.spawned {
            process.was_attached |= self.session.as_ref().is_some_and(|it| it.attachments().has_held(process.pid));
            if !is_chosen(process) || std::mem::replace(&mut process.was_looked_at, true) {
                continue;
            }
            if process.was_attached {
                self.world.let_settle(process.pid);
            }
            let Some(spawned) = self.world.spawned(process.pid) else { continue };
            self.transcript.record(Record::Spawned(spawned.clone()));
            process.state = Some(spawned);
        }
    }

    /// Comes after the last debugger has quit, so that all it had to say about them has been read.
    pub(super) fn judge_spawned(&mut self) {
        for process in std::mem::take(&mut self.spawned) {
            let Some(Spawned { exit, output, .. }) = process.state else { continue };
            let name = format!("spawned {}", process.name);
            if let Err(failure) = self.scan_spawned_output(&output) {
                self.report(&name, &process.step.span, failure.into());
            }
            if let Some(exit @ Exit::Signal(signal)) = exit
                && !process.explained_signals.contains(&signal)
            {
                let mut failure = FailureKind::ProgramDied.failure(format!("`{}` {exit}", process.name));
                failure.notes.push("to end a spawned program on purpose, use `stop`".to_string());
                self.report(&name, &process.step.span, failure.actual(&output).into());
            }
        }
    }
}
