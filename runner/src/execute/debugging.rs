//! The debugger's life, and the steps that deal with output that comes by itself.

use super::completion::{Completion, Flow};
use super::records::Subject;
use super::{Executor, explain, judge, products};
use crate::debugger::SessionError;
use crate::debugger::pty::MI_ARGUMENT;
use crate::debugger::session::Session;
use crate::debugger::transcript::{Launch, Record};
use crate::diagnostics::source::Span;
use crate::expr::template;
use crate::matching::matcher::Matcher;
use crate::matching::pattern::Pattern;
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::Command;
use crate::scenario::model::{Interpreter, Load, Start, Step};
use std::time::{Duration, Instant};

/// The name of a failure that comes after a debugger's last step.
const EXIT: &str = "debugger exit";

impl<'a> Executor<'a> {
    pub(super) fn send_without_waiting(&mut self, command: &Command, limit: Duration) -> Result<(), Failure> {
        let text = self.command_text(command)?;
        self.talk(limit, |session, deadline| session.send_without_waiting(&text, deadline))
    }

    pub(super) fn interrupt(&mut self, step: &Step, limit: Duration) -> Result<Verdict, Failure> {
        let mut checks = self.compile_checks(step)?.unwrap_or_default();
        checks.subject =
            self.subject_for(step, &checks, Subject::Events { class: "stopped".to_string(), count: None })?;
        let interrupted = self.talk(limit, Session::interrupt)?;
        // A scenario may well test what Ctrl-C does at the prompt, but then it says what that is.
        let says_what_follows = step.checks.as_ref().is_some_and(|checks| {
            !checks.expect.is_empty() || !checks.cases.is_empty() || checks.expect_file.is_some()
        });
        if !interrupted.stopped_something && !says_what_follows {
            let mut failure = FailureKind::Mismatch.failure("Ctrl-C stopped nothing: the debugger was at its prompt");
            failure.notes.push(
                "to stop a program in the background, send the command `interrupt` and `wait` for the stop".to_string(),
            );
            return Err(failure.actual(&interrupted.reply));
        }
        self.apply_checks(step, Some(checks), &interrupted.reply)
    }

    pub(super) fn quiet(&mut self, step: &Step, seconds: f64, limit: Duration) -> Result<Completion, Failure> {
        let checks = self.compile_checks(step)?;
        self.with_session(limit, |session, _| session.quiet(Duration::from_secs_f64(seconds)))?;
        // With no `forbid` it only lets time pass, and leaves the output to a later step.
        if checks.is_none() {
            return Ok(Flow::Next.into());
        }
        let output = self.session.as_mut().map(Session::claim_all).unwrap_or_default();
        Ok(self.apply_checks(step, checks, &output)?.into())
    }

    /// A step's `forbid` also sees the unclaimed output from before its command.
    pub(super) fn forbid_earlier_output(&self, forbidden: &[Matcher]) -> Result<(), Failure> {
        let Some(session) = self.session.as_ref().filter(|_| self.has_talked && !forbidden.is_empty()) else {
            return Ok(());
        };
        judge::forbid(forbidden, &session.unclaimed_before_reply()).map_err(|mut failure| {
            failure.notes.push("it came before this step; if it is expected there, `wait` for it".to_string());
            failure
        })
    }

    /// What a command with no check must not have: all of `reply` but answered questions and MI's bare result.
    pub(super) fn without_routine(&self, reply: &str) -> String {
        self.session.as_ref().map_or_else(|| reply.to_string(), |session| session.without_routine(reply))
    }

    /// What the old debugger detached from lives on, so that the new one can attach to it.
    pub(super) fn restart(&mut self, step: &Step, start: &'a Start) -> Flow {
        self.end_debugger(&step.span);
        self.marker_breakpoints.clear();
        self.debugger_notes = Default::default();
        self.pending.clear();
        self.retired.retain(|channel| channel.is_alive());
        self.restart = Some(start);
        Flow::Next
    }

    /// Asks the debugger to quit. What goes wrong is a result of its own, which no `xfail` covers.
    pub(super) fn end_debugger(&mut self, span: &Span) {
        let limit = self.life_limit(self.time_limit(None));
        if self.session.as_ref().is_some_and(Session::is_in_use) {
            self.step_line = self.transcript.next_line();
            self.command = None;
            if self.talk(limit, |session, _| session.come_to_prompt(limit)).is_ok() {
                self.check_before_quit();
            }
        }
        self.judge_late_replies();
        self.log_provisional_results();
        if let Some(mut session) = self.session.take() {
            if session.is_in_use()
                && let Err(error) = session.quit(limit)
            {
                let evidence = self.evidence_of(&error, Some(&mut session));
                session.give_up(&error, limit);
                self.unreported = Some(Failure::from(error).actual(session.text()).with_evidence(evidence));
            }
            self.unreported = self.unreported.take().or(session.malformed.take().map(Failure::from));
            self.scan_output(&session.all_output.take().unwrap_or_default(), session.is_mi);
            self.keep_gaps_with_errors(std::mem::take(&mut session.gaps));
            self.spawned.iter_mut().for_each(|process| process.note(&session));
            self.retired.push(session.channel);
        }
        let is_interrupted = |failure: &Failure| failure.kind == FailureKind::Interrupted;
        let was_interrupted = self.results.last().and_then(|last| last.failure.as_ref()).is_some_and(is_interrupted);
        if let Some(failure) = self.unreported.take().filter(|_| !was_interrupted) {
            self.report(EXIT, span, failure.into());
        }
        if !was_interrupted {
            self.report_gap_errors(span);
        }
    }

    /// For starting and quitting. A short timeout is meant for the steps, not for reading symbols.
    pub(super) fn life_limit(&self, step_limit: Duration) -> Duration {
        step_limit.max(self.time_limit(Some(self.context.target.spec.timeout)))
    }

    /// Asks the debugger a command-line command, such as `info breakpoints`, and gives its console text.
    /// It is no step's reply, and changes neither the command history nor `$_`.
    /// `None` if no debugger is at its prompt, or in a replay that did not record it.
    pub(super) fn aside(&mut self, command: &str, limit: Duration) -> Result<Option<String>, Failure> {
        if !self.session.as_ref().is_some_and(Session::is_in_use) {
            return Ok(None);
        }
        // Under MI, what a pipe prints would be no record.
        let command = if self.is_mi() { command.to_string() } else { self.debugger_notes.unlogged(command) };
        self.talk(limit, |session, deadline| session.aside(&command, deadline))
    }

    /// Sends the debugger something. No later `wait` can then be meant for the command before.
    pub(super) fn talk<T>(
        &mut self,
        limit: Duration,
        act: impl FnOnce(&mut Session, Instant) -> Result<T, SessionError>,
    ) -> Result<T, Failure> {
        let outcome = self.with_session(limit, act);
        let gaps = self.session.as_mut().map(|session| std::mem::take(&mut session.gaps));
        self.keep_gaps_with_errors(gaps.unwrap_or_default());
        self.judge_late_replies();
        outcome
    }

    /// Does one thing with the debugger, starting it first if need be. After an error the debugger is
    /// given up, since its next reply might belong to an earlier command.
    pub(super) fn with_session<T>(
        &mut self,
        limit: Duration,
        act: impl FnOnce(&mut Session, Instant) -> Result<T, SessionError>,
    ) -> Result<T, Failure> {
        let will_hand_over = self.will_hand_over();
        let session = match self.session.take() {
            Some(session) => session,
            None => self.start_debugger(limit)?,
        };
        let session = self.session.insert(session);
        if !session.is_in_use() {
            return Err(FailureKind::DebuggerDied.failure("the debugger was given up after an earlier failure"));
        }
        self.has_talked = true;
        let outcome = act(session, Instant::now() + limit);
        let question = std::mem::take(&mut session.unexpected_questions).into_iter().next();
        let outcome = match (outcome, question) {
            (Ok(value), None) => session.malformed.take().map_or(Ok(value), |record| Err(record.into())),
            (Err(SessionError::TimedOut), _) if will_hand_over => {
                Err(timeout(limit, self.command.as_deref().unwrap_or_default()).actual(session.text()))
            }
            (Ok(_), Some(question)) => {
                let message = format!(
                    "the debugger asked `{}`, and was told no; add `answer` if that is expected",
                    question.trim()
                );
                Err(FailureKind::Question.failure(message).actual(session.text()))
            }
            (Err(error), _) => Err(self.give_up_debugger(error, limit)),
        };
        outcome.inspect_err(|failure| self.unreported = Some(failure.clone()))
    }

    /// `limit` is that of the step which got the error.
    fn give_up_debugger(&mut self, error: SessionError, limit: Duration) -> Failure {
        let Some(mut session) = self.session.take() else { return error.into() };
        let evidence = self.evidence_of(&error, Some(&mut session));
        let failure = match session.give_up(&error, self.life_limit(limit)).unwrap_or(error) {
            SessionError::TimedOut => timeout(limit, self.command.as_deref().unwrap_or_default()),
            error => error.into(),
        };
        failure.actual(self.session.insert(session).text()).with_evidence(evidence)
    }

    /// Whether the current debugger uses MI, or will once it starts.
    pub(super) fn uses_mi(&self) -> bool {
        let interpreter = self.restart.and_then(|start| start.interpreter).or(self.test.scenario.start.interpreter);
        interpreter == Some(Interpreter::Mi)
    }

    fn start_debugger(&mut self, step_limit: Duration) -> Result<Session, Failure> {
        let (scenario, restart) = (&self.test.scenario, self.restart);
        let own_args = restart.and_then(|start| start.debugger_args.as_ref()).or(scenario.start.debugger_args.as_ref());
        let is_mi = self.uses_mi();
        self.prepare(own_args.into_iter().flatten().chain(&scenario.args))?;
        let mut args = Vec::from_iter(is_mi.then(|| MI_ARGUMENT.to_string()));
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
        let launch = Launch { takes_input: self.types_to_program(), ..self.launch(args, restart)? };
        let channel = self.world.start_debugger(&launch, is_mi)?;
        self.transcript.record(Record::Debugger(launch));

        let limit = self.life_limit(step_limit);
        let mut session = Session::new(channel, is_mi, self.transcript.clone());
        session.all_output = self.has_suite_forbid().then(String::new);
        let Err(error) = session.start(Instant::now() + limit) else { return Ok(session) };
        let evidence = self.evidence_of(&error, Some(&mut session));
        let failure = match session.give_up(&error, limit).unwrap_or(error) {
            SessionError::TimedOut => FailureKind::Environment.failure(format!(
                "the debugger showed no prompt within {limit:?}; it needs readline, and a wrapper must pass INPUTRC on"
            )),
            error => error.into(),
        };
        let failure = failure.actual(session.text()).with_evidence(evidence);
        self.retired.push(session.channel);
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
        self.awaited.push(matcher.clone());
        self.gap_errors.note_wait(&matcher);
        let mut found = Vec::new();
        let mut gone_over = String::new();
        let waited = self.with_session(limit, |session, deadline| {
            let waited = session.wait(&matcher, count, deadline, &mut found)?;
            gone_over = waited.lines;
            Ok(judge::forbid(&checks.forbid, &gone_over).map(|()| waited.collected))
        });
        let collected = waited.map_err(|mut failure| {
            failure.notes.push(format!("{} of {count} matches had come", found.len()));
            let seen = self.session.as_ref().map_or("", Session::text);
            failure.notes.extend(explain::cut_word(&matcher, seen));
            failure.expected(&matcher.regex)
        })??;
        self.judge_awaited(step, matcher, count, &gone_over)?;
        self.collect(step, collected);
        self.capture(found.swap_remove(0).groups)?;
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
