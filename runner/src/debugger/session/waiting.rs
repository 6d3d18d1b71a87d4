//! Waiting for output that comes by itself.

use super::Session;
use crate::debugger::SessionError;
use crate::debugger::transcript::Record;
use crate::matching::line_search::{LineSearch, line_end};
use crate::matching::matcher::{Found, Matcher};
use std::time::{Duration, Instant};

pub struct Waited {
    /// The lines that the `wait` went over.
    pub lines: String,
    /// Each match, as `collect` stores it.
    pub collected: Vec<minijinja::Value>,
}

impl Session {
    /// Waits for `count` matches in whole lines, adding each to `found`.
    pub fn wait(
        &mut self,
        matcher: &Matcher,
        count: usize,
        deadline: Instant,
        found: &mut Vec<Found>,
    ) -> Result<Waited, SessionError> {
        self.needs_sync = true;
        let began = Instant::now();
        let mut search = LineSearch::new(matcher, self.log.wait_from());
        let mut outcome = Ok(());
        while found.len() < count && outcome.is_ok() {
            match search.next(self.log.text()) {
                Some(next) if self.log.is_in_claimed_line(next.range.start) => {}
                Some(next) => found.push(next),
                None => outcome = self.read_event(deadline, &mut |_| None),
            }
        }
        self.transcript.record(Record::Waited(began.elapsed().as_secs_f64()));
        outcome?;
        let end = found.last().map_or(self.log.wait_from(), |last| last.range.end);
        let collected = found.iter().map(|found| found.collected(self.log.text())).collect();
        for Found { range, .. } in found.iter().filter(|_| self.is_mi) {
            let text = self.log.text();
            let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            text[start..line_end(text, range.end)].split_inclusive('\n').for_each(|line| self.events.claim_line(line));
        }
        Ok(Waited { lines: self.log.claim_to(end), collected })
    }

    /// Gives the unclaimed lines up to the next match of `stop`. With `to_prompt`, also all that the debugger
    /// prints after it before it reads another command.
    pub fn until_stop(&mut self, stop: &Matcher, to_prompt: bool, deadline: Instant) -> Result<String, SessionError> {
        let mut lines = self.wait(stop, 1, deadline, &mut Vec::new())?.lines;
        if to_prompt {
            self.until_prompt(deadline, &mut |_| None)?;
            self.sync(deadline)?;
            lines += &self.log.claim_all();
        }
        Ok(lines)
    }

    /// Waits for the next `count` unclaimed MI records of this class, claims them, and gives their lines.
    pub fn next_events(&mut self, class: &str, count: usize, deadline: Instant) -> Result<String, SessionError> {
        self.needs_sync = true;
        let began = Instant::now();
        let mut outcome = Ok(());
        while self.events.count(class) < count && outcome.is_ok() {
            outcome = self.read_event(deadline, &mut |_| None);
        }
        self.transcript.record(Record::Waited(began.elapsed().as_secs_f64()));
        outcome?;
        let mut lines = String::new();
        for claimed in std::iter::from_fn(|| self.events.claim_next(class)).take(count) {
            self.log.claim_line(&claimed.line, claimed.later_twins);
            lines += &claimed.line;
        }
        Ok(lines)
    }

    /// How many unclaimed MI records there are of each class.
    pub fn unclaimed_events(&self) -> Vec<(&str, usize)> {
        self.events.classes().into_iter().map(|class| (class, self.events.count(class))).collect()
    }

    /// Lets time pass.
    pub fn quiet(&mut self, time: Duration) -> Result<(), SessionError> {
        self.needs_sync = true;
        let deadline = Instant::now() + time;
        loop {
            match self.read_event(deadline, &mut |_| None) {
                Err(SessionError::TimedOut) => break,
                other => other?,
            };
        }
        self.channel.confirm_pause(time)?;
        self.transcript.record(Record::Waited(time.as_secs_f64()));
        Ok(())
    }

    /// Gives the output that nothing has accounted for yet, and accounts for it.
    pub fn claim_all(&mut self) -> String {
        self.log.claim_all()
    }
}
