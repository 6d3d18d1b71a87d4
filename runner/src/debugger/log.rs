//! A debugger's output, divided into replies and the gaps between them.
//!
//! A reply belongs to the step that sent the command. All other output is unclaimed: it stays here,
//! through any number of commands, until a `wait` or a `quiet` has gone over it.
//!
//! ```text
//! text:  | unclaimed, from earlier | the latest reply | the gap after it |
//!                                  reply_start        reply_end
//! ```

use super::mi;
use crate::matching::line_search::line_end;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

#[derive(Default)]
pub struct Log {
    text: String,
    reply_start: usize,
    /// `None` while the reply is still coming.
    reply_end: Option<usize>,
    owner: Owner,
    /// Where the next `wait` starts looking.
    wait_from: usize,
    /// A `wait` or a `quiet` has gone over all before this.
    claimed: usize,
    /// Single lines that `event` steps have claimed since the latest command: their ends, by their starts.
    claimed_lines: BTreeMap<usize, usize>,
    index: LineIndex,
}

/// Where each line of the text starts, as far as it has been needed since the latest command.
#[derive(Default)]
struct LineIndex {
    starts: HashMap<String, Vec<usize>>,
    end: usize,
}

impl LineIndex {
    fn starts_of(&mut self, wanted: &str, text: &str) -> &[usize] {
        for line in text[self.end..].split_inclusive('\n').take_while(|line| line.ends_with('\n')) {
            self.starts.entry(line.to_string()).or_default().push(self.end);
            self.end += line.len();
        }
        self.starts.get(wanted).map_or(&[], Vec::as_slice)
    }
}

/// Who accounts for the latest reply.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Owner {
    /// The command was sent with `no-wait`.
    #[default]
    Nobody,
    Step,
    /// Under MI, while the program runs: its stops and its output only happen to fall in the reply.
    StepExceptEvents,
}

impl Log {
    /// `banner` counts as the reply to starting the debugger, and `rest` is unclaimed.
    pub fn after_start(banner: String, rest: &str) -> Self {
        Self { reply_end: Some(banner.len()), text: banner + rest, owner: Owner::Step, ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn append(&mut self, text: &str) {
        self.text += text;
    }

    /// Takes out what has come since the text was `start` bytes long.
    pub fn split_off(&mut self, start: usize) -> String {
        self.index = LineIndex::default();
        self.text.split_off(start)
    }

    /// The latest reply and the gap after it.
    pub fn since_command(&self) -> &str {
        &self.text[self.reply_start..]
    }

    pub fn reply(&self) -> &str {
        &self.text[self.reply_start..self.reply_end.unwrap_or(self.text.len())]
    }

    /// What has come since the latest reply ended.
    pub fn gap(&self) -> &str {
        &self.text[self.reply_end.unwrap_or(self.text.len())..]
    }

    /// Forgets what has been accounted for, and starts a new reply.
    pub fn begin_reply(&mut self, owner: Owner) {
        self.index = LineIndex::default();
        self.claim_rest_of_stop();
        self.remove_claimed_lines();
        if self.owner != Owner::Nobody {
            self.remove_reply();
        }
        let done = self.wait_from.min(self.claimed);
        self.text.drain(..done);
        self.wait_from -= done;
        self.claimed -= done;
        self.reply_start = self.text.len();
        self.reply_end = None;
        self.owner = owner;
    }

    /// What has come so far came before the command began, so it is not part of the reply.
    pub fn restart_reply(&mut self) {
        self.reply_start = self.text.len();
    }

    /// The reply reaches to here. A later call may extend it.
    pub fn end_reply(&mut self) {
        self.reply_end = Some(self.text.len());
    }

    pub fn is_reply_open(&self) -> bool {
        self.reply_end.is_none()
    }

    /// Claims one line, and leaves what is around it. `later_twins` lines with the same text came after it.
    pub fn claim_line(&mut self, line: &str, later_twins: usize) {
        let from = self.wait_from.min(self.claimed);
        // Most commands have one event, near the end. To search for each of thousands would take quadratic time.
        let start = if self.claimed_lines.is_empty() {
            let starts = memchr::memmem::rfind_iter(&self.text.as_bytes()[from..], line).map(|at| from + at);
            starts.filter(|start| *start == 0 || self.text.as_bytes()[start - 1] == b'\n').nth(later_twins)
        } else {
            self.index.starts_of(line, &self.text).iter().copied().nth_back(later_twins)
        };
        // It is gone if it was part of an earlier reply.
        if let Some(start) = start.filter(|start| *start >= from) {
            self.claimed_lines.insert(start, start + line.len());
        }
    }

    pub fn is_in_claimed_line(&self, at: usize) -> bool {
        self.claimed_lines.range(..=at).next_back().is_some_and(|(_, end)| at < *end)
    }

    fn without_claimed_lines(&self, range: Range<usize>) -> String {
        let (mut kept, mut from) = (String::new(), range.start);
        for (start, end) in self.claimed_lines.range(..range.end).filter(|(_, end)| **end > range.start) {
            kept += &self.text[from..from.max(*start)];
            from = range.end.min(*end);
        }
        kept + &self.text[from..range.end]
    }

    fn remove_claimed_lines(&mut self) {
        let Some(&first) = self.claimed_lines.keys().next() else { return };
        let rest = self.without_claimed_lines(first..self.text.len());
        self.text.replace_range(first.., &rest);
        let lines = std::mem::take(&mut self.claimed_lines);
        let positions = [&mut self.wait_from, &mut self.claimed, &mut self.reply_start];
        for position in positions.into_iter().chain(&mut self.reply_end) {
            *position -= lines.range(..*position).map(|(start, end)| end.min(position) - start).sum::<usize>();
        }
    }

    fn remove_reply(&mut self) {
        let (start, end) = (self.reply_start, self.reply_end.unwrap_or(self.text.len()));
        let kept = match self.owner {
            Owner::StepExceptEvents => mi::events_in(&self.text[self.claimed.clamp(start, end)..end]),
            _ => String::new(),
        };
        self.text.replace_range(start..end, &kept);
        for position in [&mut self.wait_from, &mut self.claimed] {
            *position = if *position >= end { *position - (end - start) + kept.len() } else { start.min(*position) };
        }
    }

    /// A `wait` for a stop also accounts for the rest of that line, and for the source line after it.
    /// Otherwise a `wait` after the next command would take them for a new stop.
    fn claim_rest_of_stop(&mut self) {
        if self.wait_from <= self.reply_start {
            return;
        }
        let mut end = line_end(&self.text, self.wait_from);
        let next_line = self.text[end..].split_inclusive('\n').next().unwrap_or_default();
        if is_source_line(next_line) {
            end += next_line.len();
        }
        self.wait_from = end;
        self.claimed = self.claimed.max(end);
    }

    pub fn wait_from(&self) -> usize {
        self.wait_from
    }

    /// A `wait` has matched up to `end`. Gives the lines that it went over.
    pub fn claim_to(&mut self, end: usize) -> String {
        let start = std::mem::replace(&mut self.wait_from, end).min(self.claimed);
        let end = line_end(&self.text, end).max(start);
        self.claimed = self.claimed.max(end);
        self.without_claimed_lines(start..end)
    }

    /// No `wait` will look at what has come so far. `forbid` still does.
    pub fn hide_from_wait(&mut self) {
        self.wait_from = self.reply_start;
    }

    pub fn unclaimed_before_reply(&self) -> &str {
        &self.text[self.claimed.min(self.reply_start)..self.reply_start]
    }

    /// Gives all that is unclaimed, and claims it.
    pub fn claim_all(&mut self) -> String {
        let after_reply = match self.owner {
            Owner::Nobody => self.reply_start,
            _ => self.reply_end.unwrap_or(self.text.len()),
        };
        let events = if self.owner == Owner::StepExceptEvents && self.claimed <= self.reply_start {
            mi::events_in(&self.without_claimed_lines(self.reply_start..after_reply))
        } else {
            String::new()
        };
        let before = self.without_claimed_lines(self.claimed.min(self.reply_start)..self.reply_start);
        let unclaimed = before + &events + &self.without_claimed_lines(after_reply.max(self.claimed)..self.text.len());
        self.claimed = self.text.len();
        unclaimed
    }
}

/// As the debugger lists source: a number and a tab.
pub fn is_source_line(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    after_number.len() < line.len() && after_number.starts_with('\t')
}
