//! The actions `event` and `await-stop`, which wait for MI's asynchronous records.

use super::Executor;
use super::judge::Wanted;
use super::records::Subject;
use crate::debugger::mi;
use crate::matching::matcher::Matcher;
use crate::results::{Failure, FailureKind, Verdict};
use crate::scenario::format::actions::Event;
use crate::scenario::model::Step;
use std::time::Duration;

impl Executor<'_> {
    pub(super) fn event(&mut self, step: &Step, event: &Event, limit: Duration) -> Result<Verdict, Failure> {
        let class = event.class.render(&self.vars)?;
        let mut checks = self.compile_checks(step)?.unwrap_or_default();
        let count = checks.count.take().map(|count| *count.start());
        if count == Some(0) {
            let message = "an `event` with a count of 0 checks nothing; use `quiet` with `forbid`";
            return Err(FailureKind::Expression.failure(message));
        }
        self.require_mi()?;
        let mut unclaimed = Vec::new();
        let lines = self.with_session(limit, |session, deadline| {
            session.next_events(&class, count.unwrap_or(1), deadline).inspect_err(|_| {
                unclaimed.extend(session.unclaimed_events().iter().map(|(class, count)| format!("{class} ({count})")));
            })
        });
        let lines = lines.map_err(|mut failure| {
            if failure.kind != FailureKind::Timeout {
                return failure;
            }
            let unclaimed = if unclaimed.is_empty() { "none".to_string() } else { unclaimed.join(", ") };
            failure.notes.push(format!("unclaimed records: {unclaimed}"));
            failure.expected(&format!("{} of the class `{class}`", crate::text::counted(count.unwrap_or(1), "record")))
        })?;
        if class == "stopped" {
            let console_text = self.session.as_ref().map(|session| mi::console_text(session.text()));
            self.check_stops(&console_text.unwrap_or_default())?;
        }
        let wanted = Wanted { subject: Some(Subject::Events { class, count }), ..checks };
        self.apply_checks(step, Some(wanted), &lines)
    }

    pub(super) fn await_stop(&mut self, step: &Step, to_prompt: bool, limit: Duration) -> Result<Verdict, Failure> {
        let checks = self.compile_checks(step)?.unwrap_or_default();
        self.require_mi()?;
        // What its checks match is expected, also if it is an error.
        checks.expect.iter().chain(checks.cases.iter().flatten()).for_each(|it| self.gap_errors.note_wait(it));
        let stop = Matcher::new(r"^\*stopped.*".to_string())?;
        let lines = self.with_session(limit, |session, deadline| session.until_stop(&stop, to_prompt, deadline))?;
        self.check_stops(&mi::console_text(&lines))?;
        self.apply_checks(step, Some(checks), &lines)
    }

    /// What `fields` and `as` are about, if the step has either.
    pub(super) fn subject_for(
        &self,
        step: &Step,
        wanted: &Wanted,
        subject: Subject,
    ) -> Result<Option<Subject>, Failure> {
        if wanted.fields.is_none() && !step.outline().needs_mi {
            return Ok(None);
        }
        self.require_mi().map(|()| Some(subject))
    }

    fn require_mi(&self) -> Result<(), Failure> {
        match self.uses_mi() {
            true => Ok(()),
            false => {
                Err(FailureKind::Expression.failure("this step needs an MI record, and the debugger is not using MI"))
            }
        }
    }
}
