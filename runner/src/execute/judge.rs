//! Judging a whole reply. Pure.

use super::explain;
use super::records::{self, Subject};
use crate::debugger::{Part, mi};
use crate::matching::expected::Expected;
use crate::matching::fields::WantedFields;
use crate::matching::matcher::Matcher;
use crate::results::{Failure, FailureKind};
use minijinja::Value;
use std::ops::RangeInclusive;

/// A step's checks with their holes filled.
#[derive(Default)]
pub struct Wanted {
    pub origin: Origin,
    /// The commands that the reply answers, if they are known.
    pub parts: Vec<Part>,
    pub expect: Vec<Matcher>,
    /// `contains`, beside an `expect`.
    pub also_contains: Vec<Matcher>,
    /// There if the step parses MI records.
    pub subject: Option<Subject>,
    pub fields: Option<WantedFields>,
    /// The patterns of `until` and `wait`.
    pub awaited: Vec<Matcher>,
    /// The step is a `print` with no positive check, so it must at least show a value.
    pub needs_value: bool,
    pub value: Option<String>,
    /// The scenario has `exact-replies`.
    pub is_exact: bool,
    pub forbid: Vec<Matcher>,
    pub count: Option<RangeInclusive<usize>>,
    /// `expect` once more, to find matches inside words too when `count` is an upper limit.
    pub limited: Option<Matcher>,
    pub collects: bool,
    pub file: Option<File>,
    /// `--bless` makes the file fit the reply, so the two are not compared.
    pub is_blessed: bool,
    pub cases: Vec<Vec<Matcher>>,
}

/// Where a reply comes from.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Origin {
    /// A host command, whose exit code says how it went.
    #[default]
    Host,
    /// The debugger's reply to this command, as the command line shows it.
    Console(String),
    /// The MI records that answer this command.
    Records(String),
    /// What the debugger printed by itself.
    Events,
    /// The same, from the end of one reply to the next command.
    Gap,
}

impl Origin {
    pub fn of_command(command: &str, is_mi: bool) -> Self {
        if is_mi { Origin::Records(command.to_string()) } else { Origin::Console(command.to_string()) }
    }

    fn is_finish(&self) -> bool {
        let (Origin::Console(command) | Origin::Records(command)) = self else { return false };
        command.lines().next_back().is_some_and(|last| matches!(last.trim(), "fin" | "fini" | "finis" | "finish"))
    }
}

impl Wanted {
    /// The patterns that have to be found, with those of the case that matched.
    pub fn positive_patterns(&self, case: Option<usize>) -> impl Iterator<Item = &Matcher> {
        let expect = self.expect.iter().filter(|_| self.count.as_ref().is_none_or(|count| *count.end() > 0));
        expect
            .chain(&self.also_contains)
            .chain(&self.awaited)
            .chain(case.and_then(|index| self.cases.get(index)).into_iter().flatten())
    }

    pub fn has_positive_check(&self) -> bool {
        let has_text = self.value.is_some() || self.file.is_some() || self.is_blessed || self.fields.is_some();
        has_text || !self.cases.is_empty() || self.positive_patterns(None).next().is_some()
    }
}

/// Whether a failure gets near misses and diffs, which cost more than the judging.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Full,
    Brief,
}

impl Detail {
    fn add(self, failure: Failure, explain: impl FnOnce(Failure) -> Failure) -> Failure {
        if self == Detail::Full { explain(failure) } else { failure }
    }
}

pub struct File {
    pub name: String,
    pub lines: Expected,
    /// Those that its holes read.
    pub variables: Vec<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Judgement {
    pub captures: Vec<(String, String)>,
    pub collected: Vec<Value>,
    /// The parsed MI record, or the list of them.
    pub record: Option<Value>,
    /// The first of `cases` that matched.
    pub case: Option<usize>,
}

fn mismatch(message: impl AsRef<str>, expected: &str, reply: &str) -> Failure {
    FailureKind::Mismatch.failure(message).expected(expected).actual(reply)
}

fn with_diff(mut failure: Failure, diff: String) -> Failure {
    let words =
        |sign: char| diff.lines().filter_map(move |line| line.strip_prefix(sign)).flat_map(str::split_whitespace);
    if words('-').eq(words('+')) {
        failure.notes.push("only white space differs: look for trailing spaces, tabs and blank lines".to_string());
    }
    failure.diff = Some(diff);
    failure
}

pub fn judge(wanted: &Wanted, reply: &str) -> Result<Judgement, Failure> {
    judge_in(Detail::Full, wanted, reply)
}

/// For a caller that only asks whether the reply passes.
pub fn judge_quietly(wanted: &Wanted, reply: &str) -> Option<Judgement> {
    judge_in(Detail::Brief, wanted, reply).ok()
}

fn judge_in(detail: Detail, wanted: &Wanted, reply: &str) -> Result<Judgement, Failure> {
    let mut judgement = Judgement::default();
    for matcher in &wanted.awaited {
        let found = matcher.find(reply).ok_or_else(|| mismatch("the pattern was not found", &matcher.regex, reply))?;
        judgement.captures.extend(found.groups);
    }
    match (wanted.expect.as_slice(), wanted.count.clone()) {
        ([matcher], count) if count.is_some() || wanted.collects => {
            count_matches(detail, wanted, matcher, count.unwrap_or(1..=usize::MAX), reply, &mut judgement)?;
        }
        (matchers, _) => {
            let found = in_order(matchers, reply).map_err(|missing| not_found(detail, matchers, missing, reply))?;
            judgement.captures.extend(found);
        }
    }
    let also = &wanted.also_contains;
    judgement.captures.extend(in_order(also, reply).map_err(|missing| not_found(detail, also, missing, reply))?);
    if let Some(subject) = &wanted.subject {
        let judged = records::judge(subject, wanted.fields.as_ref(), reply)?;
        judgement.captures.extend(judged.captures);
        judgement.record = Some(judged.value);
    }
    if wanted.needs_value {
        shown_value(reply)?;
    }
    if let Some(value) = &wanted.value {
        let shown = if wanted.origin.is_finish() { returned_value(reply) } else { shown_value(reply) };
        let shown = shown.map_err(|failure| failure.expected(value))?;
        if shown != value {
            let failure = mismatch("the value is different", value, shown);
            return Err(detail.add(failure, |failure| with_diff(failure, explain::value_diff(value, shown))));
        }
        if wanted.is_exact && !reply.strip_suffix('\n').is_some_and(|lines| lines.ends_with(&format!("= {value}"))) {
            return Err(mismatch("more output follows the value", value, reply));
        }
    }
    if wanted.is_exact && lacks_line_end(wanted, reply) {
        return Err(mismatch("the reply ends in the middle of a line", "a line end", reply));
    }
    forbid(&wanted.forbid, reply)?;
    if let Some(file) = wanted.file.as_ref().filter(|file| !wanted.is_blessed && !file.lines.matches(reply)) {
        let failure = mismatch(format!("the reply is different from {}", file.name), &file.lines.written(), reply);
        return Err(detail.add(failure, |failure| with_diff(failure, explain::file_diff(&file.lines, reply))));
    }
    if !wanted.cases.is_empty() {
        let mut cases = wanted.cases.iter().enumerate();
        let Some((index, captures)) = cases.find_map(|(index, case)| Some((index, match_case(case, reply)?))) else {
            let listed: String =
                wanted.cases.iter().flatten().map(|matcher| format!("{}\n", matcher.shown())).collect();
            return Err(detail.add(mismatch("none of the cases matched", &listed, reply), |mut failure| {
                for (number, case) in (1..).zip(&wanted.cases) {
                    let missed = case.iter().filter(|matcher| matcher.find(reply).is_none());
                    let notes = missed.filter_map(|matcher| explain::cut_word(matcher, reply));
                    failure.notes.extend(notes.map(|note| format!("case {number}: {note}")));
                }
                failure
            }));
        };
        judgement.case = Some(index);
        judgement.captures.extend(captures);
    }
    Ok(judgement)
}

/// Gives the captures.
fn match_case(case: &[Matcher], reply: &str) -> Option<Vec<(String, String)>> {
    let in_whole_lines = || in_order(case, &mi::with_whole_lines(reply)?).ok();
    in_order(case, reply).ok().or_else(|| case.iter().all(Matcher::is_negative).then(in_whole_lines)?)
}

/// Which pattern of a list was not found, and where its search began.
struct Missing {
    index: usize,
    from: usize,
}

/// Gives the captures.
fn in_order(matchers: &[Matcher], reply: &str) -> Result<Vec<(String, String)>, Missing> {
    let (mut from, mut captures) = (0, Vec::new());
    for (index, matcher) in matchers.iter().enumerate() {
        let found = matcher.find_at(reply, from).ok_or(Missing { index, from })?;
        from = found.range.end;
        captures.extend(found.groups);
    }
    Ok(captures)
}

fn not_found(detail: Detail, matchers: &[Matcher], Missing { index, from }: Missing, reply: &str) -> Failure {
    let matcher = &matchers[index];
    let kind = if matcher.text.is_some() { "text" } else { "pattern" };
    let message = match matchers.len() {
        1 => format!("the {kind} was not found"),
        count => format!("{kind} {} of {count} was not found", index + 1),
    };
    detail.add(mismatch(message, matcher.shown(), reply), |mut failure| {
        failure.notes = match matcher.find(reply) {
            Some(_) => vec![format!("it matches, but not after the {kind} before it")],
            None => explain::near_miss(&matcher.regex, &reply[from..]),
        };
        failure
    })
}

fn count_matches(
    detail: Detail,
    wanted: &Wanted,
    matcher: &Matcher,
    allowed: RangeInclusive<usize>,
    reply: &str,
    judgement: &mut Judgement,
) -> Result<(), Failure> {
    let mut count = 0;
    for found in matcher.find_all(reply) {
        if wanted.collects {
            judgement.collected.push(found.collected(reply));
        }
        if count == 0 {
            judgement.captures.extend(found.groups);
        }
        count += 1;
    }
    if allowed.contains(&count) {
        let most = |anywhere: &Matcher| {
            let in_whole_lines = mi::with_whole_lines(reply).map_or(0, |joined| anywhere.find_all(&joined).count());
            anywhere.find_all(reply).count().max(in_whole_lines)
        };
        match wanted.limited.as_ref().map(most) {
            Some(with_parts_of_words) if with_parts_of_words > *allowed.end() => count = with_parts_of_words,
            _ => return Ok(()),
        }
    }
    let (min, max) = allowed.into_inner();
    let allowed = match (min, max) {
        _ if min == max => min.to_string(),
        (_, usize::MAX) => format!("at least {min}"),
        _ => format!("{min} to {max}"),
    };
    let mut failure = mismatch(format!("the pattern matched {count} times, not {allowed}"), matcher.shown(), reply);
    if count == 0 && detail == Detail::Full {
        failure.notes = explain::near_miss(&matcher.regex, reply);
    } else if count < min && detail == Detail::Full {
        failure.notes.extend(explain::cut_word(matcher, reply));
    }
    Err(failure)
}

/// Under MI it also finds text that is split over several records.
pub fn forbid(matchers: &[Matcher], reply: &str) -> Result<(), Failure> {
    if matchers.is_empty() {
        return Ok(());
    }
    forbid_as_it_is(matchers, reply)?;
    mi::with_whole_lines(reply).map_or(Ok(()), |joined| forbid_as_it_is(matchers, &joined))
}

fn forbid_as_it_is(matchers: &[Matcher], reply: &str) -> Result<(), Failure> {
    let Some((matcher, found)) = matchers.iter().find_map(|matcher| Some((matcher, matcher.find(reply)?))) else {
        return Ok(());
    };
    let mut failure = mismatch("a forbidden pattern was found", &format!("no {}", matcher.regex), reply);
    failure.notes.push(format!("found in: {}", explain::line_around(reply, found.range.start)));
    Err(failure)
}

/// Whether a command's reply has no last line end, and its `expect` does not say how it ends.
fn lacks_line_end(wanted: &Wanted, reply: &str) -> bool {
    let is_expect = !wanted.expect.is_empty() && wanted.count.is_none() && matches!(wanted.origin, Origin::Console(_));
    is_expect && !reply.is_empty() && !reply.ends_with('\n') && !wanted.expect.iter().any(|it| it.regex.contains(r"\z"))
}

/// Unless `is_exact`, blank lines count as nothing.
pub fn empty(reply: &str, is_exact: bool) -> Result<(), Failure> {
    // What `define`, `document` and `commands` say before their lines is part of their prompt.
    let instructions = ["Type commands for ", "Type documentation for ", r#"End with a line saying just "end"."#];
    match reply
        .lines()
        .all(|line| (!is_exact && line.trim().is_empty()) || instructions.iter().any(|start| line.starts_with(start)))
    {
        true => Ok(()),
        false => Err(mismatch("a command with no check must print nothing", "", reply)),
    }
}

/// The text after `$1 = `, with the further lines of a value that is printed over several.
pub fn shown_value(reply: &str) -> Result<&str, Failure> {
    let after_number = |at: usize| {
        let rest = reply[at + 1..].trim_start_matches(|c: char| c.is_ascii_digit());
        rest.strip_prefix(" = ").filter(|_| rest.len() < reply.len() - at - 1)
    };
    let leads = |at: &usize| *at == 0 || reply[..*at].ends_with('\n') || reply[..*at].ends_with("Value returned is ");
    let dollars = || reply.match_indices('$').map(|(at, _)| at);
    // The program's own output comes first, and may not end its line.
    let value =
        dollars().filter(leads).filter_map(after_number).next_back().or_else(|| dollars().find_map(after_number));
    let value = value.ok_or_else(|| FailureKind::Mismatch.failure("no value was shown").actual(reply))?;
    Ok(up_to_end_of_value(value))
}

/// What `finish` shows. A breakpoint that cuts it short may print other values.
fn returned_value(reply: &str) -> Result<&str, Failure> {
    let value = reply.rsplit_once("Value returned is $").and_then(|(_, rest)| rest.split_once(" = "));
    let failure = || FailureKind::Mismatch.failure("`finish` showed no returned value").actual(reply);
    value.map(|(_, value)| up_to_end_of_value(value)).ok_or_else(failure)
}

fn up_to_end_of_value(value: &str) -> &str {
    let mut ends = value.match_indices('\n').map(|(at, _)| at);
    let end = ends.find(|at| !value[at + 1..].starts_with([' ', '\t', '}']) || is_debug_line(&value[at + 1..]));
    &value[..end.unwrap_or(value.len())]
}

/// What `set debug` prints, as in `  [infrun] stop_waiting`. An element of a value reads `  [red] = 1`.
fn is_debug_line(line: &str) -> bool {
    let Some(rest) = line.trim_start_matches(' ').strip_prefix('[') else { return false };
    let after_name = rest.trim_start_matches(|c: char| c.is_ascii_lowercase() || matches!(c, '-' | '_'));
    after_name.strip_prefix("] ").is_some_and(|message| message.starts_with(char::is_alphabetic))
}

/// The number of the breakpoint that was set.
pub fn new_breakpoint(reply: &str) -> Result<String, Failure> {
    let kinds = ["Breakpoint ", "Temporary breakpoint ", "Hardware assisted breakpoint ", "Dprintf "];
    let number = reply.lines().find_map(|line| {
        let rest = kinds.iter().find_map(|kind| line.strip_prefix(kind))?;
        let (number, rest) = rest.split_once(' ')?;
        // With `set print address off`, it is "Breakpoint 1: file ...".
        let is_set = rest.starts_with("at ") || number.ends_with(':') || rest.ends_with(" pending.");
        is_set.then(|| number.trim_end_matches(':').to_string())
    });
    number.ok_or_else(|| mismatch("no breakpoint was set", "Breakpoint N at ..., or pending", reply))
}

pub fn exit_code(reply: &str, wanted: usize) -> Result<(), Failure> {
    let code = reply.lines().rev().find_map(|line| {
        let (_, how) = line.rsplit_once("[Inferior ")?.1.strip_suffix(']')?.split_once(" exited ")?;
        // GDB gives the code in octal.
        how.strip_prefix("with code ")
            .map_or((how == "normally").then_some(0), |code| usize::from_str_radix(code, 8).ok())
    });
    let message = match code {
        Some(code) if code == wanted => return Ok(()),
        Some(code) => format!("the program exited with code {code}"),
        None => "the program did not exit".to_string(),
    };
    Err(mismatch(message, &format!("exit code {wanted}"), reply))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_value_among_other_output() {
        for (reply, value) in [
            ("$1 = 17\n", "17"),
            ("$12 = \"$3 = x\"\n", "\"$3 = x\""),
            ("$9 = printed by the program\n$1 = 2\n", "2"),
            ("$1 = 0\n  [infrun] reset: reason=handling event\n", "0"),
            ("$1 = {\n  [red] = 1\n}\n", "{\n  [red] = 1\n}"),
            ("no newline$1 = 2\n", "2"),
            ("$1 = {\n  a = 1\n}\n[Thread 1 exited]\n", "{\n  a = 1\n}"),
            ("main () at a.c:3\n3\t  f ();\nValue returned is $2 = {x = 0}\n", "{x = 0}"),
        ] {
            assert_eq!(shown_value(reply).unwrap(), value);
        }
        assert!(shown_value("No symbol \"$ = \" in current context.\n").is_err());
    }
}
