//! Where a reply holds the data that it reports, as against the debugger's fixed wording. Pure.

use super::damage;
use crate::debugger::{is_source_line, mi};
use crate::matching::wording::Wording;
use std::ops::Range;

/// MI's fields that only tell threads, breakpoints and the like apart. A test seldom knows their values.
const IDENTIFIERS: [&str; 12] = [
    "addr",
    "bkptno",
    "core",
    "current-thread-id",
    "group-id",
    "id",
    "locno",
    "number",
    "pid",
    "stopped-threads",
    "target-id",
    "thread-id",
];

/// The words in the fields of `^done`, and in the console text that leads up to it.
pub fn in_result(reply: &str) -> Vec<Range<usize>> {
    if reply.lines().any(mi::is_error_record) {
        return Vec::new();
    }
    in_each_line(reply, |line| match line.strip_prefix("~\"") {
        // The number in `$1 = 42` is no part of the value.
        Some(text) if text.starts_with('$') => words_from(line, line.find(" = ").unwrap_or(0)),
        Some(_) => words_from(line, 0),
        None if mi::without_token(line).starts_with("^done") => in_fields(line),
        None => Vec::new(),
    })
}

/// The words in the fields of any record.
pub fn in_events(text: &str) -> Vec<Range<usize>> {
    in_each_line(text, |line| if mi::is_record(line) && !mi::is_stream_record(line) { in_fields(line) } else { vec![] })
}

/// The numbers in the program's output and in the values that a stop shows. Those of breakpoints,
/// threads and source lines are left out.
pub fn numbers_of_run(wording: &Wording, reply: &str) -> Vec<Range<usize>> {
    in_each_line(reply, |line| {
        if is_source_line(line) || line.starts_with('[') || wording.is_notice(line.trim_end()) {
            return Vec::new();
        }
        let signs = ["reakpoint ", "atchpoint ", "atchpoint, ", "Thread ", "Starting program", ") at ", ") from ", "$"];
        let is_debuggers = signs.iter().any(|sign| line.contains(sign));
        let is_number = |word: &Range<usize>| line[word.clone()].starts_with(|c: char| c.is_ascii_digit());
        let is_value = |word: &Range<usize>| line[..word.start].trim_end_matches([' ', '-']).ends_with('=');
        damage::words(line).into_iter().filter(|word| is_number(word) && (!is_debuggers || is_value(word))).collect()
    })
}

/// The numbers after a variable's name, or after the address in a row of memory.
pub fn numbers_of_data(reply: &str) -> Vec<Range<usize>> {
    in_each_line(reply, |line| {
        let Some(start) = line.find(":\t").or_else(|| line.find(" = ")) else { return Vec::new() };
        let is_number = |word: &Range<usize>| line[word.clone()].starts_with(|c: char| c.is_ascii_digit());
        damage::words(line).into_iter().filter(|word| word.start > start && is_number(word)).collect()
    })
}

/// The words of the answer, in a reply that is a fixed sentence around it: a type, a setting or a line.
pub fn in_answer(command: &str, reply: &str) -> Vec<Range<usize>> {
    const LINE_WORDING: [&str; 8] = ["Line", "of", "starts", "is", "at", "address", "and", "ends"];
    let after = |label: &str, at: Option<usize>| at.map_or(Vec::new(), |at| words_from(reply, at + label.len()));
    match command.split([' ', '/']).filter(|word| !word.is_empty()).collect::<Vec<_>>().as_slice() {
        ["ptype" | "whatis", ..] => after("type = ", reply.find("type = ")),
        ["show", ..] if reply.trim().lines().count() == 1 => after(" is ", reply.rfind(" is ")),
        ["info" | "i", "line", ..] if reply.starts_with("Line ") => {
            damage::words(reply).into_iter().filter(|word| !LINE_WORDING.contains(&&reply[word.clone()])).collect()
        }
        _ => Vec::new(),
    }
}

fn in_each_line(text: &str, find: impl Fn(&str) -> Vec<Range<usize>>) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        found.extend(find(line).into_iter().map(|word| start + word.start..start + word.end));
        start += line.len();
    }
    found
}

fn in_fields(record: &str) -> Vec<Range<usize>> {
    let (mut found, mut opened, mut is_escaped) = (Vec::new(), None, false);
    for (at, byte) in record.bytes().enumerate() {
        if byte == b'"' && !is_escaped {
            match opened.take() {
                None => opened = Some(at),
                Some(start) if is_identifier(&record[..start]) => {}
                Some(start) => found.extend(words_from(&record[..at], start)),
            }
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    found
}

/// Whether the field whose value follows `before` is one of the `IDENTIFIERS`.
fn is_identifier(before: &str) -> bool {
    let name = before.strip_suffix('=').and_then(|rest| rest.rsplit([',', '{', '[']).next());
    name.is_some_and(|name| IDENTIFIERS.contains(&name))
}

/// The words of quoted text from `start` on, without the `n` of a `\n`.
fn words_from(quoted: &str, start: usize) -> Vec<Range<usize>> {
    let words = damage::words(&quoted[start..]).into_iter().map(|word| start + word.start..start + word.end);
    let unescaped = words.map(|word| word.start + usize::from(quoted[..word.start].ends_with('\\'))..word.end);
    unescaped.filter(|word| !word.is_empty()).collect()
}
