//! The actions that send a command and judge its reply.

use super::answers::Answers;
use super::{Executor, judge};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::matcher::Matcher;
use crate::matching::pattern::{Fragment, Pattern};
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::Command;
use crate::scenario::model::Step;
use std::time::Duration;

const DEFAULT_UNTIL_LIMIT: usize = 100;

impl Executor<'_> {
    pub(super) fn command(&mut self, step: &Step, command: &Command, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let text = self.command_text(command)?;
        let reply = match &command.until {
            Some(until) => self.exchange_until(&text, command, until, checks.as_ref(), limit)?,
            None => self.exchange(&text, command, limit)?,
        };
        if checks.is_none() && command.until.is_none() {
            judge::empty(&self.without_routine(&reply))?;
        }
        self.apply_checks(step, checks, &reply)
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
}

/// After a failed `run-to` or `continue-to` the program is somewhere else, so nothing later means much.
fn fatal(mut failure: Failure) -> Failure {
    if matches!(failure.kind, FailureKind::Mismatch | FailureKind::Question) {
        failure.kind = FailureKind::WrongStop;
    }
    failure
}
