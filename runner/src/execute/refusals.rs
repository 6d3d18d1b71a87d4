//! Whether a reply shows that the debugger did not do what it was told, and no check asked for that. Pure.
//!
//! MI marks a refused command with `^error`. The command line has no such mark short of annotations,
//! which change the replies themselves. So there the messages come from the target's `wording`, and
//! `unlisted_refusals` asks the debugger about others.

use super::judge::{self, Origin, Wanted};
use super::records::Subject;
use crate::debugger::{is_source_line, mi, mi_record};
use crate::matching::fields::WantedFields;
use crate::matching::matcher::Matcher;
use crate::matching::wording::Wording;
use crate::results::{Failure, FailureKind};
use crate::text::{scrambled, shorten};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    UnknownCommand,
    VoidVariable,
    /// The command went on after it, as when a breakpoint's condition cannot be evaluated.
    Error,
    /// The command ended with it.
    Refusal,
    /// A part of a value could not be read, or a call in it did not return.
    ValueError,
}

struct Complaint {
    kind: Kind,
    /// Whole lines.
    lines: Range<usize>,
    /// The same, without data that stands before the message, as the address does in `x`'s reply.
    message: Range<usize>,
    /// The command, whose words the message may repeat.
    sent: String,
    /// Which of the step's commands it answers.
    command: usize,
}

/// Fails if the debugger complains in `reply`, unless a positive check matched the complaint.
pub fn check(wording: &Wording, wanted: &Wanted, case: Option<usize>, reply: &str) -> Result<(), Failure> {
    let complaints = complaints(wording, wanted, reply);
    if complaints.is_empty() {
        return Ok(());
    }
    let checks = PositiveChecks { wanted, patterns: wanted.positive_patterns(case).collect() };
    // One failure may take several lines to tell, and it is enough to match one of them.
    let matched = complaints.iter().filter(|complaint| checks.touch(reply, complaint));
    let matched_commands: Vec<_> = matched.map(|complaint| complaint.command).collect();
    let is_excused = |complaint: &&Complaint| match complaint.kind {
        Kind::UnknownCommand | Kind::VoidVariable => checks.ask_for(reply, complaint),
        Kind::Error | Kind::Refusal => matched_commands.contains(&complaint.command) || checks.accept_anything(),
        Kind::ValueError => wanted.has_positive_check(),
    };
    match complaints.iter().find(|complaint| !is_excused(complaint)) {
        Some(complaint) => Err(failure(complaint.kind, &reply[complaint.lines.clone()], reply)),
        None => Ok(()),
    }
}

pub fn has_complaint(wording: &Wording, wanted: &Wanted, reply: &str) -> bool {
    !complaints(wording, wanted, reply).is_empty()
}

/// The first line of each complaint in `reply`.
pub fn messages<'r>(wording: &Wording, wanted: &Wanted, reply: &'r str) -> Vec<&'r str> {
    complaints(wording, wanted, reply).into_iter().filter_map(|it| reply[it.lines].lines().next()).collect()
}

pub fn refusal(message: &str, reply: &str) -> Failure {
    failure(Kind::Refusal, message, reply)
}

fn failure(kind: Kind, message: &str, reply: &str) -> Failure {
    let (what, advice) = match kind {
        Kind::UnknownCommand => ("the debugger has no such command", "if that is meant, `expect` this message"),
        Kind::VoidVariable => ("the convenience variable is not set", "if that is meant, write `value = \"void\"`"),
        Kind::Error => ("the debugger reported an error", "if that is meant, `expect` this message"),
        Kind::Refusal => ("the debugger refused the command", "if that is meant, `expect` this message"),
        Kind::ValueError => {
            ("the value could not be shown in full", "if that is meant, say what it shows in `value` or `expect`")
        }
    };
    let said = message.lines().next().unwrap_or_default();
    let mut failure = FailureKind::Mismatch.failure(format!("{what}: {}", shorten(said)));
    failure.notes.push(advice.to_string());
    failure.actual(reply)
}

fn complaints(wording: &Wording, wanted: &Wanted, reply: &str) -> Vec<Complaint> {
    let mut found = Vec::new();
    for (command, (origin, share)) in shares(wanted, reply).into_iter().enumerate() {
        // The audit changes replies, so a share need not fit.
        let text = reply.get(share.clone()).unwrap_or_default();
        for (kind, range) in complaints_about_one(wording, &origin, text) {
            let start = share.start + range.start;
            let lines = whole_lines(reply, start..share.start + range.end);
            // As in "script.gdb:3: Error in sourced command file", what leads up to a colon is part of it.
            let follows_data = matches!(kind, Kind::Refusal | Kind::Error) && !reply[..start].ends_with(": ");
            let message = if follows_data { start..lines.end } else { lines.clone() };
            let sent = match &origin {
                Origin::Console(sent) | Origin::Records(sent) => sent.clone(),
                Origin::Host | Origin::Events | Origin::Gap => String::new(),
            };
            found.push(Complaint { kind, lines, message, sent, command });
        }
    }
    found
}

/// Each command's share of the reply, so that it is judged as if it had been sent alone.
fn shares(wanted: &Wanted, reply: &str) -> Vec<(Origin, Range<usize>)> {
    let mut starts = vec![(wanted.origin.clone(), 0)];
    match &wanted.origin {
        Origin::Console(_) if wanted.parts.len() > 1 => {
            starts = wanted.parts.iter().map(|part| (Origin::Console(part.command.clone()), part.start)).collect();
        }
        Origin::Records(_) => {
            let mut end = 0;
            for line in reply.split_inclusive('\n') {
                end += line.len();
                if mi::is_error_record(line) {
                    starts.push((wanted.origin.clone(), end));
                }
            }
        }
        _ => {}
    }
    let ends: Vec<_> = starts.iter().skip(1).map(|(_, start)| *start).chain([reply.len()]).collect();
    starts.into_iter().zip(ends).map(|((origin, start), end)| (origin, start..end)).collect()
}

fn complaints_about_one(wording: &Wording, origin: &Origin, reply: &str) -> Vec<(Kind, Range<usize>)> {
    let mut found = Vec::new();
    let mut add = |kind, ranges: Vec<Range<usize>>| found.extend(ranges.into_iter().map(|range| (kind, range)));
    let command = match origin {
        _ if reply.is_empty() => return Vec::new(),
        Origin::Host => return Vec::new(),
        Origin::Events => "",
        Origin::Gap => {
            add(Kind::Error, Vec::from_iter(refusal_after_stop(wording, reply)));
            ""
        }
        Origin::Console(command) => {
            add(Kind::UnknownCommand, wording.unknown_commands_in(reply));
            add(Kind::Refusal, console_refusals(wording, command, reply));
            command
        }
        Origin::Records(command) => {
            if let Some(record) = error_record(reply) {
                let unknown = wording.unknown_commands_in(reply);
                // The message also comes in a log record, which a check may match instead.
                let lines = first_log_record(&reply[..record.start]).unwrap_or(record.start)..record.end;
                add(if unknown.is_empty() { Kind::Refusal } else { Kind::UnknownCommand }, vec![lines]);
            }
            command
        }
    };
    let errors = wording.errors_in(reply);
    add(Kind::Error, if errors.is_empty() { Vec::from_iter(error_in_log_records(wording, reply)) } else { errors });
    if command.contains('$') {
        add(Kind::VoidVariable, wording.void_values_in(reply));
    }
    if !command.is_empty() {
        add(Kind::ValueError, wording.value_errors_in(reply));
    }
    found
}

/// A refusal is the last thing that a command prints. Earlier lines that look like one are the
/// program's output.
fn console_refusals(wording: &Wording, command: &str, reply: &str) -> Vec<Range<usize>> {
    // Help texts quote messages, and end with "Usage:".
    if matches!(command.split_whitespace().next(), Some("help" | "h" | "apropos")) && reply.trim().contains('\n') {
        return Vec::new();
    }
    // That a new breakpoint cannot be inserted yet is only a warning.
    if judge::new_breakpoint(reply).is_ok() {
        return Vec::new();
    }
    if wording.refusals_in(&reply[last_line(wording, reply)]).is_empty() {
        return Vec::new();
    }
    wording.refusals_in(reply)
}

/// Leaves out blank lines and notices.
fn last_line(wording: &Wording, text: &str) -> Range<usize> {
    let mut end = text.len();
    for line in text.split_inclusive('\n').rev() {
        let is_notice = line.starts_with('[') && wording.is_notice(line.trim_end());
        if !is_notice && !line.trim().is_empty() {
            break;
        }
        end -= line.len();
    }
    let before = text[..end].trim_end();
    before.rfind('\n').map_or(0, |at| at + 1)..before.len()
}

/// A refusal of one of a breakpoint's commands, which is the last thing that a stop prints. Without a
/// stop before it, such a line is the running program's.
fn refusal_after_stop(wording: &Wording, gap: &str) -> Option<Range<usize>> {
    if let Some(stop) = gap.find("*stopped") {
        // An `^error` is judged as the late reply of its command.
        let last = log_records(gap).pop().filter(|last| last.start > stop && error_record(gap).is_none())?;
        return (!wording.refusals_in(&mi::console_text(&gap[last.clone()])).is_empty()).then_some(last);
    }
    let last = last_line(wording, gap);
    let tells_of_stop = |line: &str| is_source_line(line) || line.contains("reakpoint ") && line.contains(", ");
    let has_stopped = gap[..last.start].lines().any(tells_of_stop);
    (has_stopped && !wording.refusals_in(&gap[last.clone()]).is_empty()).then_some(last)
}

/// Under MI an error may take several log records, and shows only in their text. Gives them all.
fn error_in_log_records(wording: &Wording, reply: &str) -> Option<Range<usize>> {
    let records = log_records(reply);
    let all = records.first()?.start..records.last()?.end;
    (!wording.errors_in(&mi::console_text(&reply[all.start..])).is_empty()).then_some(all)
}

fn log_records(reply: &str) -> Vec<Range<usize>> {
    let (mut records, mut start) = (Vec::new(), 0);
    for line in reply.split_inclusive('\n') {
        if mi::is_log_record(line) {
            records.push(start..start + line.trim_end().len());
        }
        start += line.len();
    }
    records
}

fn error_record(reply: &str) -> Option<Range<usize>> {
    let mut start = 0;
    for line in reply.split_inclusive('\n') {
        if mi::is_error_record(line) {
            return Some(start..start + line.trim_end().len());
        }
        start += line.len();
    }
    None
}

/// Where the log records at the end of `records` begin.
fn first_log_record(records: &str) -> Option<usize> {
    let logs = records.split_inclusive('\n').rev().take_while(|line| line.starts_with("&\""));
    let length: usize = logs.map(str::len).sum();
    (length > 0).then(|| records.len() - length)
}

fn whole_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    start..text[range.end..].find('\n').map_or(text.len(), |at| range.end + at)
}

/// The checks that passed because they found something.
struct PositiveChecks<'a> {
    wanted: &'a Wanted,
    patterns: Vec<&'a Matcher>,
}

impl PositiveChecks<'_> {
    /// Whether one of them matched a part of the message.
    fn touch(&self, reply: &str, complaint: &Complaint) -> bool {
        self.patterns.iter().any(|pattern| matches_message(pattern, reply, complaint))
            || self.fields_about(reply, complaint).is_some()
            || reply[complaint.lines.clone()].lines().any(|line| self.spell_out(line))
    }

    /// Whether one of them matched the message, and would not with other words in its place.
    fn ask_for(&self, reply: &str, complaint: &Complaint) -> bool {
        let lines = &complaint.lines;
        let mut other = reply.to_string();
        other.replace_range(lines.clone(), &scrambled(&reply[lines.clone()]));
        let asks = |pattern: &&Matcher| {
            matches_message(pattern, reply, complaint) && !matches_message(pattern, &other, complaint)
        };
        let says_which = |fields: &WantedFields| ["msg", "code", "value"].iter().any(|name| fields.spells_out(name));
        self.patterns.iter().any(asks)
            || self.fields_about(reply, complaint).is_some_and(says_which)
            || reply[lines.clone()].lines().any(|line| self.spell_out(line) && !self.spell_out(&scrambled(line)))
    }

    /// The step's `fields`, if the complaint is in the result record that they matched.
    fn fields_about(&self, reply: &str, complaint: &Complaint) -> Option<&WantedFields> {
        let is_about = |record: &str| reply[complaint.lines.clone()].ends_with(record);
        let is_result = matches!(self.wanted.subject, Some(Subject::Result));
        self.wanted.fields.as_ref().filter(|_| is_result && mi_record::result_line(reply).is_some_and(is_about))
    }

    /// Whether `value` or the expected file holds this line.
    fn spell_out(&self, line: &str) -> bool {
        let is_value = |value: &String| value.lines().any(|part| !part.is_empty() && line.ends_with(part));
        let mut file_lines = self.wanted.file.iter().flat_map(|file| &file.lines.lines);
        self.wanted.value.as_ref().is_some_and(is_value) || file_lines.any(|expected| expected.accepts(line))
    }

    /// `.*` and the like say that the reply does not matter. `--bless` shows its user what it takes.
    fn accept_anything(&self) -> bool {
        self.wanted.is_blessed || !self.patterns.is_empty() && self.patterns.iter().all(|it| it.matches_anything())
    }
}

fn matches_message(pattern: &Matcher, text: &str, complaint: &Complaint) -> bool {
    let message = &complaint.message;
    let mut matches = pattern.find_all(text).take_while(|found| found.range.start < message.end);
    matches.any(|found| {
        found.range.end > message.start && !found.range.is_empty() && !only_repeats(&text[found.range], complaint)
    })
}

/// Whether the match is just a name from the command, as `sqq` is for `list sqq`. The reply of a command
/// that works has that too. Text that the command itself prints or raises is the whole message.
fn only_repeats(matched: &str, complaint: &Complaint) -> bool {
    let sent = &complaint.sent;
    let prints_own_text = ["echo", "printf", "shell", "python", "py", "guile", "pipe"]
        .iter()
        .any(|name| sent.split([' ', '\n', '"']).any(|word| word == *name));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_whole = |at: usize| !sent[..at].ends_with(is_word) && !sent[at + matched.len()..].starts_with(is_word);
    matches!(complaint.kind, Kind::Refusal | Kind::UnknownCommand)
        && !prints_own_text
        && sent.match_indices(matched).any(|(at, _)| is_whole(at))
}
