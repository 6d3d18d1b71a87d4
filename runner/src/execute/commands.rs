//! The actions that send a command and judge its reply.

use super::answers::Answers;
use super::judge::{self, Origin, Wanted};
use super::records::{self, Subject};
use super::{Executor, explain, refusals, stop_text};
use crate::debugger::mi;
use crate::expr::data::Data;
use crate::expr::fragment::Fragment;
use crate::expr::template::Template;
use crate::matching::function_names::function_in;
use crate::matching::matcher::{Found, Matcher};
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::Command;
use crate::scenario::model::Step;
use std::time::Duration;

/// For `until` and `while`.
pub const DEFAULT_LIMIT: usize = 100;

impl Executor<'_> {
    pub(super) fn command(&mut self, step: &Step, command: &Command, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let has_checks = checks.is_some() || command.until.is_some() || command.store_as.is_some();
        let mut wanted = checks.unwrap_or_default();
        wanted.subject = self.subject_for(step, &wanted, Subject::Result)?;
        let text = self.command_text(command)?;
        let until = command.until.as_ref().map(|until| until.compile(&self.vars)).transpose()?;
        let mut replies = Vec::new();
        let (reply, wanted) = match &until {
            Some(until) => self.exchange_until(&text, command, until, wanted, limit, &mut replies)?,
            None => (self.exchange(&text, command, limit)?, self.for_latest_reply(wanted, &text)),
        };
        if !has_checks {
            judge::empty(&self.without_routine(&reply), self.test.scenario.has_exact_replies())?;
        }
        let is_mi = self.is_mi();
        if is_mi && wanted.is_exact {
            self.refuse_earlier_stop(&wanted)?;
        }
        let console_text = if is_mi { &mi::console_text(&reply) } else { &reply };
        self.debugger_notes.note_command(&text, console_text);
        if let Some(("b" | "br" | "break" | "tbreak", location)) = text.split_once(' ') {
            self.note_breakpoint(&command.text, location, console_text);
        }
        if let Some(("advance" | "until" | "u", location)) = text.split_once(' ') {
            self.check_arrival(&command.text, location, console_text, limit)?;
        }
        self.check_stops(console_text)?;
        let all_replies = command.store_as.as_ref().filter(|_| until.is_some());
        let verdict = self.judge_reply(step, Wanted { awaited: Vec::from_iter(until), ..wanted }, &reply)?;
        if let Some(name) = all_replies {
            self.set(name, Some(replies.into()), true);
        }
        Ok(verdict)
    }

    /// To Expect, a stop that no step has taken is the start of the next reply.
    fn refuse_earlier_stop(&mut self, wanted: &Wanted) -> Result<(), Failure> {
        let is_anchored = |pattern: &Matcher| pattern.regex.trim_start_matches("(?s)").starts_with(r"\A");
        let earlier = self.session.as_ref().map(|session| session.unclaimed_before_reply()).unwrap_or_default();
        let stops = Vec::from_iter(earlier.lines().filter(|line| line.starts_with("*stopped")));
        // Those from before the last command were a part of its reply.
        let passed_over = std::mem::replace(&mut self.debugger_notes.unclaimed_stops, stops.len());
        match stops.get(passed_over) {
            Some(stop) if wanted.expect.first().is_some_and(is_anchored) => {
                Err(FailureKind::Mismatch.failure("a stop that no step waited for came before the reply").actual(stop))
            }
            _ => Ok(()),
        }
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
        let (reply, hit) = self.run_to_breakpoint(location, limit).map_err(fatal)?;
        let location = location.render(&self.vars)?;
        let stop = stop_text::plain(&reply);
        self.reject_library_stop(&location, &stop).map_err(fatal)?;
        if let Some(name) = function_in(&location) {
            self.require_function(&name, &hit, true, &stop, limit).map_err(fatal)?;
        }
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
        let stop = stop_text::plain(&reply);
        // The last hit counts: the commands of a breakpoint may have let the program go on.
        let Some(hit) = self.breakpoint_hit()?.find_all(&stop).last() else {
            return Err(no_stop(&format!("a breakpoint hit in {function}"), &reply));
        };
        self.require_rest(&hit, &stop, limit).map_err(fatal)?;
        let name = function_in(&function).unwrap_or_else(|| function.clone());
        self.require_function(&name, &hit, self.was_set_at(&hit, &name), &stop, limit).map_err(fatal)?;
        self.reject_library_stop(&function, &stop).map_err(fatal)?;
        self.check_stops(&reply)?;
        self.judge_console_reply(step, checks, &reply)
    }

    pub(super) fn continue_to_exit(&mut self, step: &Step, code: &Data, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?;
        let code = code.whole_number(&self.vars)?;
        let continued = self.current_inferior_among_forks(limit)?;
        let reply = self.console("continue", None, limit)?;
        judge::exit_code(&reply, code)?;
        self.reject_exit_of_child(&continued, checks.as_ref(), &reply)?;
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

    /// Gives the first reply that matches `until`, and the checks for it. For a step with `as`, each reply
    /// is added to `replies`.
    fn exchange_until(
        &mut self,
        text: &str,
        command: &Command,
        until: &Matcher,
        mut wanted: Wanted,
        limit: Duration,
        replies: &mut Vec<minijinja::Value>,
    ) -> Result<(String, Wanted), Failure> {
        let tries = command.limit.as_ref().map_or(Ok(DEFAULT_LIMIT), |limit| limit.whole_number(&self.vars))?;
        let (mut reply, mut cut_word) = (String::new(), None);
        let in_words_too = until.clone().anywhere();
        for _ in 0..tries {
            self.count_step()?;
            reply = self.exchange(text, command, limit)?;
            wanted = self.for_latest_reply(wanted, text);
            judge::forbid(&wanted.forbid, &reply)?;
            if command.store_as.is_some() {
                replies.push(match self.is_mi() {
                    true => records::judge(&Subject::Result, None, &reply)?.value,
                    false => reply.as_str().into(),
                });
            }
            if until.find(&reply).is_some() {
                return Ok((reply, wanted));
            }
            if cut_word.is_none() && in_words_too.find(&reply).is_some() {
                cut_word = explain::cut_word(until, &reply);
            }
            // `fields` is about the last reply, so it excuses no earlier one.
            let fields = wanted.fields.take();
            refusals::check(&self.context.target.spec.wording, &wanted, None, &reply)?;
            wanted.fields = fields;
        }
        let mut failure = FailureKind::Mismatch.failure(format!("no reply matched in {tries} tries"));
        failure.notes.extend(cut_word);
        Err(failure.expected(&until.regex).actual(&reply))
    }

    /// `wanted`, with the commands that the reply to `text` answers.
    fn for_latest_reply(&self, wanted: Wanted, text: &str) -> Wanted {
        let parts = self.session.iter().flat_map(|session| session.parts.clone()).collect();
        Wanted { origin: Origin::of_command(text, self.is_mi()), parts, ..wanted }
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

    fn set_breakpoint(&mut self, command: &str, written: &Template, limit: Duration) -> Result<String, Failure> {
        let location = written.render(&self.vars)?;
        let reply = self.console(&format!("{command} {location}"), Some("pending on future"), limit)?;
        self.note_breakpoint(written, &location, &reply);
        Ok(reply)
    }

    /// Gives the reply to `run`, and the hit at which the program rests.
    fn run_to_breakpoint(&mut self, location: &Template, limit: Duration) -> Result<(String, Found), Failure> {
        let number = judge::new_breakpoint(&self.set_breakpoint("tbreak", location, limit)?)?;
        let reply = self.console("run", Some("from the beginning"), limit)?;
        let stop = stop_text::plain(&reply);
        let mut hits: Vec<_> = self.breakpoint_hit()?.find_all(&stop).collect();
        if let Some(own) = hits.iter().find(|hit| hit.group("breakpoint") == Some(&number)) {
            return Ok((reply, own.clone()));
        }
        // Where two breakpoints share a place only the older is reported, but ours is then gone.
        let is_gone = !hits.is_empty()
            && self.console(&format!("info breakpoints {number}"), None, limit)?.contains("No breakpoint");
        self.command = Some("run".to_string());
        let Some(hit) = hits.pop().filter(|_| is_gone) else {
            return Err(no_stop(&format!("a stop at {}", location.render(&self.vars)?), &reply));
        };
        self.require_rest(&hit, &stop, limit)?;
        Ok((reply, hit))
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

fn no_stop(expected: &str, reply: &str) -> Failure {
    FailureKind::WrongStop.failure("the program did not stop there").expected(expected).actual(reply)
}

/// After a failed `run-to` or `continue-to` the program is somewhere else, so nothing later means much.
fn fatal(mut failure: Failure) -> Failure {
    if matches!(failure.kind, FailureKind::Mismatch | FailureKind::Question) {
        failure.kind = FailureKind::WrongStop;
    }
    failure
}
