//! The debugger's life, and the steps that deal with output that comes by itself.

use super::completion::{Completion, Flow};
use super::{Executor, judge, products};
use crate::debugger::SessionError;
use crate::debugger::session::Session;
use crate::debugger::transcript::Record;
use crate::expr::template;
use crate::matching::pattern::Pattern;
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::Command;
use crate::scenario::model::{Interpreter, Load, Start, Step};
use std::time::{Duration, Instant};

impl<'a> Executor<'a> {
    pub(super) fn send_without_waiting(&mut self, command: &Command, limit: Duration) -> Result<(), Failure> {
        let text = self.command_text(command)?;
        self.talk(limit, |session, deadline| session.send(&text, deadline, &mut |_| None))?;
        Ok(())
    }

    pub(super) fn interrupt(&mut self, step: &Step, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let reply = self.talk(limit, Session::interrupt)?;
        self.apply_checks(step, checks, &reply)
    }

    pub(super) fn quiet(&mut self, step: &Step, seconds: f64, limit: Duration) -> Result<Completion, Failure> {
        let checks = self.compile_checks(step)?;
        let pause = Duration::from_secs_f64(seconds);
        let output = self.talk(limit, |session, _| session.quiet(pause).map(str::to_string))?;
        if checks.is_none() {
            return Ok(Flow::Next.into());
        }
        Ok(self.apply_checks(step, checks, &output)?.into())
    }

    /// What the old debugger detached from lives on, so that the new one can attach to it.
    pub(super) fn restart(&mut self, start: &'a Start) -> Flow {
        if self.session.is_some() {
            self.check_before_quit();
        }
        self.retired.extend(self.session.take());
        self.retired.retain_mut(|session| session.channel.kill_debugger());
        self.restart = Some(start);
        Flow::Next
    }

    /// Asks the debugger a command-line command, such as `info breakpoints`, and gives its console text.
    /// It is no step's reply, and changes neither the command history nor `$_`.
    /// `None` if no debugger is at its prompt, or in a replay that did not record it.
    #[allow(dead_code)]
    pub(super) fn aside(&mut self, command: &str, limit: Duration) -> Result<Option<String>, Failure> {
        if self.session.is_none() {
            return Ok(None);
        }
        self.talk(limit, |session, deadline| session.aside(command, deadline))
    }

    /// Does one thing with the debugger, starting it first if need be.
    pub(super) fn talk<T>(
        &mut self,
        limit: Duration,
        act: impl FnOnce(&mut Session, Instant) -> Result<T, SessionError>,
    ) -> Result<T, Failure> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.start_debugger(limit)?,
        };
        let session = self.session.insert(session);
        let outcome = act(session, Instant::now() + limit);
        let question = std::mem::take(&mut session.unexpected_questions).into_iter().next();
        let failure = match (outcome, question) {
            (Ok(value), None) => return Ok(value),
            (Ok(_), Some(question)) => FailureKind::Question.failure(format!(
                "the debugger asked `{}`, and was told no; add `answer` if that is expected",
                question.trim()
            )),
            (Err(SessionError::TimedOut), _) => timeout(limit, self.command.as_deref().unwrap_or_default()),
            (Err(error), _) => error.into(),
        };
        Err(failure.actual(session.text()))
    }

    fn start_debugger(&mut self, step_limit: Duration) -> Result<Session, Failure> {
        let (scenario, restart) = (&self.test.scenario, self.restart);
        let own_args = restart.and_then(|start| start.debugger_args.as_ref()).or(scenario.start.debugger_args.as_ref());
        let interpreter = restart.and_then(|start| start.interpreter).or(scenario.start.interpreter);
        let is_mi = interpreter == Some(Interpreter::Mi);
        self.prepare(own_args.into_iter().flatten().chain(&scenario.args))?;
        let mut args = Vec::from_iter(is_mi.then(|| "--interpreter=mi".to_string()));
        args.extend(template::words(own_args.map_or(&[], Vec::as_slice), &self.vars)?);
        let program = match restart.map_or(&Load::Program, |start| &start.load) {
            Load::Program => self.vars.get("binary").map(ToString::to_string),
            Load::Nothing => None,
            Load::Build(name) => match name.render(&self.vars)? {
                // As `${builds.NAME}` and `${binary}` give it.
                path if path.starts_with('/') => Some(path),
                name => {
                    let make = &mut products::logged(self.world, &self.transcript);
                    Some(self.products.named(&name, self.test, &mut self.vars, make)?)
                }
            },
        };
        if let Some(program) = program {
            args.extend(["--args".to_string(), program]);
            args.extend(template::words(&scenario.args, &self.vars)?);
        }
        let launch = self.launch(args, restart)?;
        let channel = self.world.start_debugger(&launch, is_mi)?;
        self.transcript.record(Record::Debugger(launch));

        // A short timeout is meant for the step, not for reading symbols.
        let limit = step_limit.max(self.time_limit(Some(self.context.target.spec.timeout)));
        let mut session = Session::new(channel, is_mi, self.transcript.clone());
        let failure = match session.settle(Instant::now() + limit) {
            Ok(()) => return Ok(session),
            Err(SessionError::TimedOut) => FailureKind::Environment.failure(format!(
                "the debugger showed no prompt within {limit:?}; it needs readline, and a wrapper must pass INPUTRC on"
            )),
            Err(error) => error.into(),
        };
        let failure = failure.actual(session.text());
        self.retired.push(session);
        Err(failure)
    }

    pub(super) fn wait(&mut self, step: &Step, pattern: &Pattern, limit: Duration) -> Result<Verdict, Failure> {
        let matcher = pattern.compile(&self.vars)?;
        let checks = self.compile_checks(step)?.unwrap_or_default();
        let count = checks.count.map_or(1, |count| *count.start());
        if count == 0 {
            return Err(
                FailureKind::Expression.failure("a `wait` for 0 matches checks nothing; use `quiet` with `forbid`")
            );
        }
        let mut found = Vec::new();
        let waited = self.talk(limit, |session, deadline| {
            let forbidden = judge::forbid(&checks.forbid, session.wait(&matcher, count, deadline, &mut found)?);
            Ok(forbidden.map(|()| found.iter().map(|found| found.collected(session.text())).collect()))
        });
        let collected = waited.map_err(|mut failure| {
            failure.notes.push(format!("{} of {count} matches had come", found.len()));
            failure.expected(&matcher.regex)
        })??;
        self.collect(step, collected);
        self.capture(found.swap_remove(0).groups);
        Ok(Verdict::PASS)
    }
}

fn timeout(limit: Duration, command: &str) -> Failure {
    let mut failure = FailureKind::Timeout.failure(format!("timed out after {limit:?}"));
    if ["set prompt", "set extended-prompt", "set editing"].iter().any(|setting| command.starts_with(setting)) {
        failure.notes.push("wavetest needs the usual prompt, and line editing, to tell where a reply ends".to_string());
    }
    failure
}
