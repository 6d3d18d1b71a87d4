//! Words and diffs that show why a check failed. Pure.

use crate::matching::alignment::PATIENCE;
use crate::matching::expected::{Expected, Line};
use crate::matching::matcher::Matcher;
use crate::text::{KEPT_CHARACTERS, excerpt, shorten};
use regex::RegexBuilder;
use regex_syntax::ast::{Ast, parse::Parser};
use similar::{ChangeTag, TextDiff};
use std::ops::Range;

/// Explaining is a courtesy; past this size it would only hold up the run.
const MAX_EXPLAINED_BYTES: usize = 1 << 18;
const MAX_DIFFED_LINES: usize = 1 << 13;
const CONTEXT_LINES: usize = 2;

const CUTS_A_WORD: &str = "it matches only part of a word or number, which does not count";

/// A note, if the rule that a match never cuts a word is why `matcher` misses something in `reply`.
pub fn cut_word(matcher: &Matcher, reply: &str) -> Option<String> {
    if reply.len() > MAX_EXPLAINED_BYTES {
        return None;
    }
    let whole: Vec<_> = matcher.find_all(reply).map(|found| found.range).collect();
    let anywhere = matcher.clone().anywhere();
    let is_apart = |part: &Range<usize>| whole.iter().all(|range| range.end <= part.start || part.end <= range.start);
    let part = anywhere.find_all(reply).map(|found| found.range).find(|part| !part.is_empty() && is_apart(part))?;
    Some(format!("in `{}` {CUTS_A_WORD}", line_around(reply, part.start)))
}

pub fn line_around(text: &str, at: usize) -> String {
    let start = text[..at].rfind('\n').map_or(0, |at| at + 1);
    shorten(text[start..].lines().next().unwrap_or_default())
}

/// How far a pattern gets, and the line of the reply that comes nearest.
pub fn near_miss(regex: &str, reply: &str) -> Vec<String> {
    if reply.trim().is_empty() || reply.len() > MAX_EXPLAINED_BYTES {
        return Vec::new();
    }
    let reach = |end: usize| {
        RegexBuilder::new(&regex[..end]).multi_line(true).build().ok()?.find(reply).map(|found| found.range())
    };
    let ends: Vec<usize> = match &Parser::new().parse(regex) {
        Ok(Ast::Concat(concat)) => concat.asts.iter().map(|piece| piece.span().end.offset).collect(),
        _ => vec![regex.len()],
    };
    let matching = ends.partition_point(|&end| reach(end).is_some());
    let progress = matching.checked_sub(1).and_then(|last| Some((ends[last], reach(ends[last])?)));
    let mut notes = Vec::new();
    let nearest = match progress {
        Some((end, range)) if end == regex.len() => {
            notes.push(CUTS_A_WORD.to_string());
            line_around(reply, range.start)
        }
        // A short start of a longer pattern is found almost anywhere, and would mislead.
        Some((end, range)) if range.len() >= 6 || range.len() >= 2 && 3 * end >= regex.len() => {
            let found = reply[range.end..].lines().next().filter(|rest| !rest.is_empty());
            let found = found.map_or("the end of the line".to_string(), |rest| format!("`{}`", shorten(rest)));
            notes.push(format!("matched as far as `{}`", shorten(&regex[..end])));
            notes.push(format!("then wanted `{}` but found {found}", shorten(&regex[end..])));
            line_around(reply, range.end)
        }
        _ => {
            let wanted = shorten(&regex.replace('\\', ""));
            let likeness = |line: &String| (strsim::sorensen_dice(&wanted, line) * 1000.0) as u32;
            reply.lines().rev().filter(|line| !line.is_empty()).map(shorten).max_by_key(likeness).unwrap_or_default()
        }
    };
    notes.push(format!("nearest line: {nearest}"));
    notes
}

/// `-` for the expected and `+` for the actual; for one line, with a caret where they part.
pub fn value_diff(expected: &str, actual: &str) -> String {
    if expected.contains('\n') || actual.contains('\n') {
        return line_diff(&expected.lines().collect::<Vec<_>>(), &actual.lines().collect::<Vec<_>>());
    }
    let same = expected.chars().zip(actual.chars()).take_while(|(one, other)| one == other).count();
    let skipped = if same > 80 { same - 40 } else { 0 };
    let lead = if skipped > 0 { "..." } else { "" };
    let window = |text: &str| text.chars().skip(skipped).take(KEPT_CHARACTERS).collect::<String>();
    let indent = " ".repeat(1 + lead.len() + same - skipped);
    format!("-{lead}{}\n+{lead}{}\n{indent}^\n", window(expected), window(actual))
}

/// Lines that a hole or a `...` accepts are not shown as changed.
pub fn file_diff(expected: &Expected, reply: &str) -> String {
    let wanted: Vec<&str> = expected.lines.iter().map(Line::written).collect();
    let seen = expected.as_written(&reply.lines().take(wanted.len() + MAX_DIFFED_LINES).collect::<Vec<_>>());
    line_diff(&wanted, &seen)
}

pub fn line_diff(old: &[&str], new: &[&str]) -> String {
    let same = old.iter().zip(new).take_while(|(one, other)| one == other).count();
    let start = same.saturating_sub(CONTEXT_LINES);
    let end = |lines: &[&str]| lines.len().min(start + MAX_DIFFED_LINES);
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old[start..end(old)], &new[start..end(new)]);
    let hunk = |group: Vec<similar::DiffOp>| {
        let changes = group.iter().flat_map(|op| diff.iter_changes(op));
        let line = |change: similar::Change<&str>| match change.tag() {
            ChangeTag::Delete => format!("-{}\n", change.value()),
            ChangeTag::Insert => format!("+{}\n", change.value()),
            ChangeTag::Equal => format!(" {}\n", change.value()),
        };
        changes.map(line).collect::<String>()
    };
    excerpt(&diff.grouped_ops(CONTEXT_LINES).into_iter().map(hunk).collect::<Vec<_>>().join("@@\n"))
}
