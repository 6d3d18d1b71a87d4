//! How a target's debugger words its notices, stops, errors and ids: the table `wording` of a target.

use regex::{Captures, Regex};
use serde::Deserialize;
use std::ops::Range;
use std::sync::OnceLock;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Wording {
    /// Lines that the debugger prints in passing, at no fixed place.
    notices: Vec<LineRegex>,
    /// Stops other than breakpoint hits. The first group is the part that is the same in every run.
    stops: Vec<LineRegex>,
    /// The program crashed. The first group is the signal.
    crashes: Vec<LineRegex>,
    /// Rows of `info threads`.
    thread_rows: Vec<LineRegex>,
    /// Each named group is text that differs between runs, and is named after the pattern that
    /// stands for it. `_2` tells two groups of one name apart. An earlier mask wins.
    masks: Vec<LineRegex>,
    /// MI records that come at no fixed place.
    record_notices: Vec<LineRegex>,
    /// Masks for the fields of MI records. `masks` apply inside their strings too.
    record_masks: Vec<LineRegex>,
    /// The command does not exist.
    unknown_commands: Messages,
    /// What a command that is refused ends with, on the command line.
    refusals: Messages,
    /// Commands that only report, and leave the debugger as it is when they run a second time.
    queries: Messages,
    /// Errors after which the command goes on.
    errors: Messages,
    /// A part of a value could not be read, or a call in it did not return.
    value_errors: Messages,
    /// The value of a convenience variable that was never set.
    void_values: Messages,
}

/// Regexes that are searched for as one, in a whole reply. `^` and `$` are line anchors.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<LineRegex>")]
struct Messages {
    regex: String,
    compiled: OnceLock<Option<regex::bytes::Regex>>,
}

impl TryFrom<Vec<LineRegex>> for Messages {
    type Error = String;

    fn try_from(list: Vec<LineRegex>) -> Result<Self, String> {
        let groups: Vec<_> = list.iter().map(|regex| format!("(?:{})", regex.text)).collect();
        let regex = groups.join("|");
        let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
        parser.parse(&regex).map_err(|_| "the patterns need ASCII classes, and distinct group names".to_string())?;
        Ok(Self { regex, compiled: OnceLock::new() })
    }
}

impl Messages {
    fn find_all(&self, text: &str) -> Vec<Range<usize>> {
        if self.regex.is_empty() {
            return Vec::new();
        }
        // Every run needs these, and without Unicode they compile much faster.
        let compile = || regex::bytes::RegexBuilder::new(&self.regex).unicode(false).multi_line(true).build().ok();
        let matches = self.compiled.get_or_init(compile).iter().flat_map(|regex| regex.find_iter(text.as_bytes()));
        matches.map(|found| found.range()).filter(|range| text.get(range.clone()).is_some()).collect()
    }
}

/// Checked when it is read, and compiled on first use: most runs need none of them.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct LineRegex {
    text: String,
    compiled: OnceLock<Option<Regex>>,
}

impl TryFrom<String> for LineRegex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        regex_syntax::ast::parse::Parser::new()
            .parse(&text)
            .map_err(|error| format!("invalid pattern: {}", error.kind()))?;
        Ok(Self { text, compiled: OnceLock::new() })
    }
}

fn compiled(list: &[LineRegex]) -> impl Iterator<Item = &Regex> {
    list.iter().filter_map(|regex| regex.compiled.get_or_init(|| Regex::new(&regex.text).ok()).as_ref())
}

fn first_group<'t>(found: Captures<'t>) -> &'t str {
    found.get(1).unwrap_or(found.get_match()).as_str()
}

/// A range of a line, and the expression that stands for it.
#[derive(Debug, Clone)]
pub struct Hole {
    pub range: Range<usize>,
    pub expression: String,
}

impl Hole {
    pub fn new(range: Range<usize>, expression: impl Into<String>) -> Self {
        Self { range, expression: expression.into() }
    }
}

/// A line on which the program's output had no line end, so that the debugger's report follows it.
pub struct SharedLine<'a> {
    pub output: &'a str,
    pub report: &'a str,
}

impl Wording {
    pub fn unknown_commands_in(&self, reply: &str) -> Vec<Range<usize>> {
        self.unknown_commands.find_all(reply)
    }

    pub fn refusals_in(&self, reply: &str) -> Vec<Range<usize>> {
        self.refusals.find_all(reply)
    }

    pub fn is_query(&self, command: &str) -> bool {
        !self.queries.find_all(command).is_empty()
    }

    pub fn errors_in(&self, reply: &str) -> Vec<Range<usize>> {
        self.errors.find_all(reply)
    }

    pub fn value_errors_in(&self, reply: &str) -> Vec<Range<usize>> {
        self.value_errors.find_all(reply)
    }

    pub fn void_values_in(&self, reply: &str) -> Vec<Range<usize>> {
        self.void_values.find_all(reply)
    }

    pub fn is_notice(&self, line: &str) -> bool {
        compiled(&self.notices).any(|regex| regex.is_match(line))
    }

    pub fn is_record_notice(&self, line: &str) -> bool {
        compiled(&self.record_notices).any(|regex| regex.is_match(line))
    }

    pub fn is_thread_row(&self, line: &str) -> bool {
        compiled(&self.thread_rows).any(|regex| regex.is_match(line))
    }

    /// If the line reports a stop that is no breakpoint hit: the part that is the same in every run.
    pub fn stop_in<'t>(&self, line: &'t str) -> Option<&'t str> {
        compiled(&self.stops).find_map(|regex| regex.captures(line)).map(first_group)
    }

    /// The signals with which `text` says that the program crashed.
    pub fn crashes_in<'t>(&'t self, text: &'t str) -> impl Iterator<Item = &'t str> {
        compiled(&self.crashes).flat_map(move |regex| regex.captures_iter(text)).map(first_group)
    }

    /// Whether the line tells of a thread's start or end, which may come between any two other lines.
    pub fn has_thread_event(&self, line: &str) -> bool {
        let notice = self.split_shared(line).map_or(line, |shared| shared.report);
        self.is_notice(notice) && (notice.starts_with("[New ") || notice.ends_with(" exited]"))
    }

    pub fn split_shared<'t>(&self, line: &'t str) -> Option<SharedLine<'t>> {
        let is_report = |at: &usize| *at > 0 && (self.is_notice(&line[*at..]) || line[*at..].starts_with("[Inferior "));
        let (output, report) = line.split_at(line.match_indices('[').map(|(at, _)| at).find(is_report)?);
        Some(SharedLine { output, report })
    }

    /// For each match of each mask, in order, its holes.
    pub fn masked_parts(&self, line: &str) -> Vec<Vec<Hole>> {
        holes_of(&self.masks, line)
    }

    /// The same for the fields of an MI record.
    pub fn masked_fields(&self, record: &str) -> Vec<Vec<Hole>> {
        holes_of(&self.record_masks, record)
    }
}

fn holes_of(masks: &[LineRegex], line: &str) -> Vec<Vec<Hole>> {
    let mut matches = Vec::new();
    for regex in compiled(masks) {
        for found in regex.captures_iter(line) {
            let hole = |group: &str| {
                let pattern = group.strip_suffix("_2").unwrap_or(group);
                let is_null = |text: &str| pattern == "nonnull" && text.trim_end_matches('0') == "0x";
                let part = found.name(group).filter(|part| !is_null(part.as_str()))?;
                Some(Hole::new(part.range(), format!("re.{pattern}")))
            };
            matches.push(regex.capture_names().flatten().filter_map(hole).collect());
        }
    }
    matches
}
