//! The actions that send a command and judge its reply.

use super::answers::Answers;
use super::judge::{self, Origin, Wanted};
use super::{Executor, refusals};
use crate::debugger::mi;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::matcher::Matcher;
use crate::matching::pattern::Fragment;
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::Command;
use crate::scenario::model::Step;
use std::time::Duration;

const DEFAULT_UNTIL_LIMIT: usize = 100;

impl Executor<'_> {
    pub(super) fn command(&mut self, step: &Step, command: &Command, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let has_checks = checks.is_some() || command.until.is_some();
        let mut wanted = checks.unwrap_or_default();
        let text = self.command_text(command)?;
        let until = command.until.as_ref().map(|until| until.compile(&self.vars)).transpose()?;
        let reply = match &until {
            Some(until) => self.exchange_until(&text, command, until, &mut wanted, limit)?,
            None => self.exchange(&text, command, &mut wanted, limit)?,
        };
        if !has_checks {
            judge::empty(&self.without_routine(&reply))?;
        }
        let is_mi = self.is_mi();
        let console_text = if is_mi { &mi::console_text(&reply) } else { &reply };
        if let Some(("b" | "br" | "break" | "tbreak", location)) = text.split_once(' ') {
            self.note_breakpoint(&command.text, location, console_text);
        }
        self.check_stops(console_text)?;
        self.judge_reply(step, Wanted { awaited: Vec::from_iter(until), ..wanted }, &reply)
    }

    pub(super) fn print(&mut self, step: &Step, expression: &Template, limit: Duration) -> Result<Verdict, Failure> {
        let mut checks = self.compile_checks(step)?.unwrap_or_default();
        checks.needs_value = !checks.has_positive_check();
        let reply = self.console(&format!("print {}", expression.render(&self.vars)?), None, limit)?;
        self.judge_console_reply(step, Some(checks), &reply)
    }

    pub(super) fn break_at(&mut self, step: &Step, location: &Template, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let reply = self.set_breakpoint("break", location, limit)?;
        judge::new_breakpoint(&reply)?;
        self.judge_console_reply(step, checks, &reply)
    }

    pub(super) fn run_to(&mut self, step: &Step, location: &Template, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let reply = self.run_to_breakpoint(location, limit).map_err(fatal)?;
        self.check_stops(&reply)?;
        self.judge_console_reply(step, checks, &reply)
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
        judge::stop_in(&self.context.target.spec.wording, self.breakpoint_hit()?, &reply, &function).map_err(fatal)?;
        self.check_stops(&reply)?;
        self.judge_console_reply(step, checks, &reply)
    }

    pub(super) fn continue_to_exit(&mut self, step: &Step, code: &Data, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let code = code.whole_number(&self.vars)?;
        let reply = self.console("continue", None, limit)?;
        judge::exit_code(&reply, code)?;
        self.judge_console_reply(step, checks, &reply)
    }

    pub(super) fn is_mi(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.is_mi)
    }

    fn judge_console_reply(&mut self, step: &Step, checks: Option<Wanted>, reply: &str) -> Result<Verdict, Failure> {
        let origin = Origin::Console(self.command.clone().unwrap_or_default());
        self.judge_reply(step, Wanted { origin, ..checks.unwrap_or_default() }, reply)
    }

    /// A command-line command, in either interpreter. A question that holds `agree_to` gets a yes.
    fn console(&mut self, command: &str, agree_to: Option<&str>, limit: Duration) -> Result<String, Failure> {
        self.command = Some(command.to_string());
        let mut answerer = |question: &str| agree_to.filter(|text| question.contains(text)).map(|_| "y".to_string());
        self.talk(limit, |session, deadline| session.console(command, deadline, &mut answerer))
    }

    /// Also keeps it as the command to show with a failure.
    pub(super) fn command_text(&mut self, command: &Command) -> Result<String, Failure> {
        let text = command.text.render(&self.vars)?;
        if text.trim().is_empty() && command.text.holes().next().is_some() {
            return Err(FailureKind::Expression
                .failure(format!("`{}` came out empty, which would repeat the last command", command.text.written())));
        }
        self.before_command(&text)?;
        self.command = Some(text.clone());
        Ok(text)
    }

    /// Gives the first reply that matches `until`.
    fn exchange_until(
        &mut self,
        text: &str,
        command: &Command,
        until: &Matcher,
        wanted: &mut Wanted,
        limit: Duration,
    ) -> Result<String, Failure> {
        let tries = command.limit.as_ref().map_or(Ok(DEFAULT_UNTIL_LIMIT), |limit| limit.whole_number(&self.vars))?;
        let mut reply = String::new();
        for _ in 0..tries {
            self.count_step()?;
            reply = self.exchange(text, command, wanted, limit)?;
            judge::forbid(&wanted.forbid, &reply)?;
            if until.find(&reply).is_some() {
                return Ok(reply);
            }
            refusals::check(&self.context.target.spec.wording, wanted, None, &reply)?;
        }
        Err(FailureKind::Mismatch
            .failure(format!("no reply matched in {tries} tries"))
            .expected(&until.regex)
            .actual(&reply))
    }

    /// Also tells `wanted` what the reply answers.
    fn exchange(
        &mut self,
        text: &str,
        command: &Command,
        wanted: &mut Wanted,
        limit: Duration,
    ) -> Result<String, Failure> {
        let mut answers = Answers::new(&command.answers, &self.vars)?;
        let mut answerer = |question: &str| answers.take_for(question);
        let reply = self.talk(limit, |session, deadline| session.exchange(text, deadline, &mut answerer))?;
        wanted.origin = Origin::of_command(text, self.is_mi());
        wanted.parts = self.session.iter().flat_map(|session| session.parts.clone()).collect();
        if answers.awaits_a_question() {
            return Err(FailureKind::Question.failure("the step has an `answer`, but no question came").actual(&reply));
        }
        Ok(reply)
    }

    fn set_breakpoint(&mut self, command: &str, written: &Template, limit: Duration) -> Result<String, Failure> {
        let location = written.render(&self.vars)?;
        let reply = self.console(&format!("{command} {location}"), Some("pending on future"), limit)?;
        self.note_breakpoint(written, &location, &reply);
        Ok(reply)
    }

    fn run_to_breakpoint(&mut self, location: &Template, limit: Duration) -> Result<String, Failure> {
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
                .expected(&format!("a stop at {}", location.render(&self.vars)?))
                .actual(&reply)),
        }
    }

    pub(super) fn breakpoint_hit(&self) -> Result<&Matcher, Failure> {
        let target = self.context.target;
        let compile = || {
            let pattern = target.patterns.get_attr("breakpoint_hit").unwrap_or_default();
            Matcher::new(pattern.downcast_object_ref::<Fragment>().map(|regex| regex.0.clone()).unwrap_or_default())
        };
        Ok(target.breakpoint_hit.get_or_init(compile).as_ref().map_err(Clone::clone)?)
    }
}

/// After a failed `run-to` or `continue-to` the program is somewhere else, so nothing later means much.
fn fatal(mut failure: Failure) -> Failure {
    if matches!(failure.kind, FailureKind::Mismatch | FailureKind::Question) {
        failure.kind = FailureKind::WrongStop;
    }
    failure
}
