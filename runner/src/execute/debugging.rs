//! The actions that talk to the debugger.

use super::answers::Answers;
use super::completion::{Completion, Flow};
use super::{Executor, judge, products};
use crate::debugger::SessionError;
use crate::debugger::session::Session;
use crate::debugger::transcript::Record;
use crate::expr::data::Data;
use crate::expr::template::{self, Template};
use crate::matching::matcher::Matcher;
use crate::matching::pattern::{Fragment, Pattern};
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::Command;
use crate::scenario::model::{Interpreter, Load, Start, Step};
use std::time::{Duration, Instant};

const DEFAULT_UNTIL_LIMIT: usize = 100;

impl<'a> Executor<'a> {
    pub(super) fn command(&mut self, step: &Step, command: &Command, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let text = self.command_text(command)?;
        let reply = match &command.until {
            Some(until) => self.exchange_until(&text, command, until, checks.as_ref(), limit)?,
            None => self.exchange(&text, command, limit)?,
        };
        if checks.is_none() && command.until.is_none() {
            judge::empty(&reply)?;
        }
        self.apply_checks(step, checks, &reply)
    }

    pub(super) fn send_without_waiting(&mut self, command: &Command, limit: Duration) -> Result<(), Failure> {
        let text = self.command_text(command)?;
        self.talk(limit, |session, deadline| session.send(&text, deadline, &mut |_| None))?;
        Ok(())
    }

    pub(super) fn print(&mut self, step: &Step, expression: &Template, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let reply = self.console(&format!("print {}", expression.render(&self.vars)?), None, limit)?;
        if checks.is_none() {
            judge::shown_value(&reply)?;
        }
        self.apply_checks(step, checks, &reply)
    }

    pub(super) fn break_at(&mut self, step: &Step, location: &Template, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let reply = self.set_breakpoint("break", &location.render(&self.vars)?, limit)?;
        judge::new_breakpoint(&reply)?;
        self.apply_checks(step, checks, &reply)
    }

    pub(super) fn run_to(&mut self, step: &Step, location: &Template, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let reply = self.run_to_breakpoint(&location.render(&self.vars)?, limit).map_err(fatal)?;
        self.apply_checks(step, checks, &reply)
    }

    pub(super) fn continue_to(
        &mut self,
        step: &Step,
        function: &Template,
        limit: Duration,
    ) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let function = function.render(&self.vars)?;
        let reply = self.console("continue", None, limit).map_err(fatal)?;
        judge::stop_in(self.breakpoint_hit()?, &reply, &function).map_err(fatal)?;
        self.apply_checks(step, checks, &reply)
    }

    pub(super) fn continue_to_exit(&mut self, step: &Step, code: &Data, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let code = code.whole_number(&self.vars)?;
        let reply = self.console("continue", None, limit)?;
        judge::exit_code(&reply, code)?;
        self.apply_checks(step, checks, &reply)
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
        self.retired.extend(self.session.take());
        self.retired.retain_mut(|session| session.channel.kill_debugger());
        self.restart = Some(start);
        Flow::Next
    }

    /// Does one thing with the debugger, starting it first if need be.
    fn talk<T>(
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

    /// A command-line command, in either interpreter. A question that holds `agree_to` gets a yes.
    fn console(&mut self, command: &str, agree_to: Option<&str>, limit: Duration) -> Result<String, Failure> {
        self.command = Some(command.to_string());
        let mut answerer = |question: &str| agree_to.filter(|text| question.contains(text)).map(|_| "y".to_string());
        self.talk(limit, |session, deadline| session.console(command, deadline, &mut answerer))
    }

    /// Also keeps it as the command to show with a failure.
    fn command_text(&mut self, command: &Command) -> Result<String, Failure> {
        let text = command.text.render(&self.vars)?;
        if text.trim().is_empty() && command.text.holes().next().is_some() {
            return Err(FailureKind::Expression
                .failure(format!("`{}` came out empty, which would repeat the last command", command.text.written())));
        }
        self.command = Some(text.clone());
        Ok(text)
    }

    /// Gives the first reply that matches `until`.
    fn exchange_until(
        &mut self,
        text: &str,
        command: &Command,
        until: &Pattern,
        checks: Option<&judge::Wanted>,
        limit: Duration,
    ) -> Result<String, Failure> {
        let until = until.compile(&self.vars)?;
        let tries = command.limit.as_ref().map_or(Ok(DEFAULT_UNTIL_LIMIT), |limit| limit.whole_number(&self.vars))?;
        let mut reply = String::new();
        for _ in 0..tries {
            self.count_step()?;
            reply = self.exchange(text, command, limit)?;
            if let Some(checks) = checks {
                judge::forbid(&checks.forbid, &reply)?;
            }
            if let Some(found) = until.find(&reply) {
                self.capture(found.groups);
                return Ok(reply);
            }
        }
        Err(FailureKind::Mismatch
            .failure(format!("no reply matched in {tries} tries"))
            .expected(&until.regex)
            .actual(&reply))
    }

    fn exchange(&mut self, text: &str, command: &Command, limit: Duration) -> Result<String, Failure> {
        let mut answers = Answers::new(&command.answers, &self.vars)?;
        let mut answerer = |question: &str| answers.take_for(question);
        let reply = self.talk(limit, |session, deadline| session.exchange(text, deadline, &mut answerer))?;
        if answers.awaits_a_question() {
            return Err(FailureKind::Question.failure("the step has an `answer`, but no question came").actual(&reply));
        }
        Ok(reply)
    }

    fn set_breakpoint(&mut self, command: &str, location: &str, limit: Duration) -> Result<String, Failure> {
        self.console(&format!("{command} {location}"), Some("pending on future"), limit)
    }

    fn run_to_breakpoint(&mut self, location: &str, limit: Duration) -> Result<String, Failure> {
        let number = judge::new_breakpoint(&self.set_breakpoint("tbreak", location, limit)?)?;
        let reply = self.console("run", Some("from the beginning"), limit)?;
        let hit = self.breakpoint_hit()?;
        let hits: Vec<_> = hit.find_all(&reply).collect();
        // Where two breakpoints share a place only the older is reported, but ours is then gone.
        let arrived = hits.iter().any(|hit| hit.group("breakpoint") == Some(&number))
            || !hits.is_empty()
                && self.console(&format!("info breakpoints {number}"), None, limit)?.contains("No breakpoint");
        self.command = Some("run".to_string());
        match arrived {
            true => Ok(reply),
            false => Err(FailureKind::WrongStop
                .failure("the program did not stop there")
                .expected(&format!("a stop at {location}"))
                .actual(&reply)),
        }
    }

    fn breakpoint_hit(&self) -> Result<&Matcher, Failure> {
        let target = self.context.target;
        let compile = || {
            let pattern = target.patterns.get_attr("breakpoint_hit").unwrap_or_default();
            Matcher::new(pattern.downcast_object_ref::<Fragment>().map(|regex| regex.0.clone()).unwrap_or_default())
        };
        Ok(target.breakpoint_hit.get_or_init(compile).as_ref().map_err(Clone::clone)?)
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

/// After a failed `run-to` or `continue-to` the program is somewhere else, so nothing later means much.
fn fatal(mut failure: Failure) -> Failure {
    if matches!(failure.kind, FailureKind::Mismatch | FailureKind::Question) {
        failure.kind = FailureKind::WrongStop;
    }
    failure
}
