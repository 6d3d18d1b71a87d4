//! The actions that talk to the debugger.

use super::{Executor, judge, products};
use crate::debugger::SessionError;
use crate::debugger::session::Session;
use crate::debugger::transcript::Record;
use crate::expr::template::{self, Template};
use crate::matching::matcher::Matcher;
use crate::matching::pattern::{Fragment, Pattern};
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::model::{Action, Command, Interpreter, Load, Step};
use std::time::{Duration, Instant};

const DEFAULT_UNTIL_LIMIT: usize = 100;

impl Executor<'_> {
    pub(super) fn debug(&mut self, step: &Step, limit: Duration) -> Result<Verdict, Failure> {
        if let Action::Wait(pattern) = &step.action {
            return self.wait(step, pattern, limit);
        }
        let checks = self.compile_checks(step)?;
        let text = |template: &Template| template.render(&self.vars);
        let reply = match &step.action {
            Action::Command(command) => self.send_command(command, checks.as_ref(), limit)?,
            Action::Print(expression) => {
                let reply = self.console(&format!("print {}", text(expression)?), None, limit)?;
                if checks.is_none() {
                    judge::shown_value(&reply)?;
                }
                reply
            }
            Action::Break(location) => self.set_breakpoint("break", &text(location)?, limit)?.1,
            Action::RunTo(location) => self.run_to(&text(location)?, limit).map_err(fatal)?,
            Action::ContinueTo(function) => self.continue_to(&text(function)?, limit).map_err(fatal)?,
            Action::ContinueToExit(code) => {
                let code = code.whole_number(&self.vars)?;
                let reply = self.console("continue", None, limit)?;
                judge::exit_code(&reply, code).map(|()| reply)?
            }
            Action::Quiet(seconds) => {
                self.talk(limit, |session, _| session.quiet(Duration::from_secs_f64(*seconds)).map(str::to_string))?
            }
            _ => self.talk(limit, Session::interrupt)?,
        };
        self.apply_checks(step, checks, &reply)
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
            (Err(trouble), _) => trouble.into(),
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
            Err(trouble) => trouble.into(),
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

    fn send_command(
        &mut self,
        command: &Command,
        checks: Option<&judge::Wanted>,
        limit: Duration,
    ) -> Result<String, Failure> {
        let text = command.text.render(&self.vars)?;
        if text.trim().is_empty() && command.text.holes().next().is_some() {
            return Err(FailureKind::Expression
                .failure(format!("`{}` came out empty, which would repeat the last command", command.text.written())));
        }
        self.command = Some(text.clone());
        if command.no_wait {
            self.talk(limit, |session, deadline| session.send(&text, deadline, &mut |_| None))?;
            return Ok(String::new());
        }
        let Some(until) = &command.until else {
            let reply = self.exchange(&text, command, limit)?;
            return if checks.is_none() { judge::empty(&reply).map(|()| reply) } else { Ok(reply) };
        };
        let until = until.compile(&self.vars)?;
        let tries = command.limit.as_ref().map_or(Ok(DEFAULT_UNTIL_LIMIT), |limit| limit.whole_number(&self.vars))?;
        let mut reply = String::new();
        for _ in 0..tries {
            self.count_step()?;
            reply = self.exchange(&text, command, limit)?;
            checks.map_or(Ok(()), |checks| judge::forbid(&checks.forbid, &reply))?;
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
        let mut answers = std::collections::VecDeque::new();
        for answer in &command.answers {
            let question = answer.question.as_ref().map(|pattern| pattern.compile(&self.vars)).transpose()?;
            answers.push_back((crate::text::one_line(&answer.text.render(&self.vars)?), question, answer.optional));
        }
        let mut answerer = |asked: &str| {
            let fits =
                |question: &Option<Matcher>| question.as_ref().is_none_or(|question| question.find(asked).is_some());
            let next = answers.iter().position(|(_, question, optional)| fits(question) || !optional)?;
            fits(&answers[next].1).then(|| answers.drain(..=next).next_back())?.map(|(text, ..)| text)
        };
        let reply = self.talk(limit, |session, deadline| session.exchange(text, deadline, &mut answerer))?;
        if answers.iter().any(|(_, _, optional)| !optional) {
            return Err(FailureKind::Question.failure("the step has an `answer`, but no question came").actual(&reply));
        }
        Ok(reply)
    }

    /// Gives the breakpoint's number and the reply.
    fn set_breakpoint(&mut self, command: &str, location: &str, limit: Duration) -> Result<(String, String), Failure> {
        let reply = self.console(&format!("{command} {location}"), Some("pending on future"), limit)?;
        Ok((judge::new_breakpoint(&reply)?, reply))
    }

    fn run_to(&mut self, location: &str, limit: Duration) -> Result<String, Failure> {
        let (number, _) = self.set_breakpoint("tbreak", location, limit)?;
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

    fn continue_to(&mut self, function: &str, limit: Duration) -> Result<String, Failure> {
        let reply = self.console("continue", None, limit)?;
        judge::stop_in(self.breakpoint_hit()?, &reply, function).map(|()| reply)
    }

    fn breakpoint_hit(&self) -> Result<&Matcher, Failure> {
        let target = self.context.target;
        let compile = || {
            let pattern = target.patterns.get_attr("breakpoint_hit").unwrap_or_default();
            Matcher::new(pattern.downcast_object_ref::<Fragment>().map(|regex| regex.0.clone()).unwrap_or_default())
        };
        Ok(target.breakpoint_hit.get_or_init(compile).as_ref().map_err(Clone::clone)?)
    }

    fn wait(&mut self, step: &Step, pattern: &Pattern, limit: Duration) -> Result<Verdict, Failure> {
        let (matcher, checks) = (pattern.compile(&self.vars)?, self.compile_checks(step)?.unwrap_or_default());
        let count = checks.count.map_or(1, |(min, _)| min);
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
