//! Judging a whole reply. Pure.

use super::explain;
use crate::matching::expected::Expected;
use crate::matching::matcher::Matcher;
use crate::results::{Failure, FailureKind};
use minijinja::Value;
use std::ops::RangeInclusive;

/// A step's checks with their holes filled.
#[derive(Default)]
pub struct Wanted {
    pub expect: Vec<Matcher>,
    pub value: Option<String>,
    pub forbid: Vec<Matcher>,
    pub count: Option<RangeInclusive<usize>>,
    pub collects: bool,
    pub file: Option<File>,
    pub cases: Vec<Vec<Matcher>>,
}

pub struct File {
    pub name: String,
    pub lines: Expected,
}

#[derive(Debug, Default, PartialEq)]
pub struct Judgement {
    pub captures: Vec<(String, String)>,
    pub collected: Vec<Value>,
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
    let mut judgement = Judgement::default();
    match (wanted.expect.as_slice(), wanted.count.clone()) {
        ([matcher], count) if count.is_some() || wanted.collects => {
            count_matches(matcher, count.unwrap_or(1..=usize::MAX), wanted.collects, reply, &mut judgement)?;
        }
        (matchers, _) => {
            judgement.captures = in_order(matchers, reply).map_err(|missing| not_found(matchers, missing, reply))?;
        }
    }
    if let Some(value) = &wanted.value {
        let shown = shown_value(reply).map_err(|failure| failure.expected(value))?;
        if shown != value {
            return Err(with_diff(mismatch("the value is different", value, shown), explain::value_diff(value, shown)));
        }
    }
    forbid(&wanted.forbid, reply)?;
    if let Some(file) = wanted.file.as_ref().filter(|file| !file.lines.matches(reply)) {
        let failure = mismatch(format!("the reply is different from {}", file.name), &file.lines.written(), reply);
        return Err(with_diff(failure, explain::file_diff(&file.lines, reply)));
    }
    if !wanted.cases.is_empty() {
        let mut cases = wanted.cases.iter().enumerate();
        let Some((index, captures)) = cases.find_map(|(index, case)| Some((index, in_order(case, reply).ok()?))) else {
            let listed: String = wanted.cases.iter().flatten().map(|matcher| format!("{}\n", matcher.regex)).collect();
            return Err(mismatch("none of the cases matched", &listed, reply));
        };
        judgement.case = Some(index);
        judgement.captures.extend(captures);
    }
    Ok(judgement)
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

fn not_found(matchers: &[Matcher], Missing { index, from }: Missing, reply: &str) -> Failure {
    let matcher = &matchers[index];
    let message = match matchers.len() {
        1 => "the pattern was not found".to_string(),
        count => format!("pattern {} of {count} was not found", index + 1),
    };
    let mut failure = mismatch(message, &matcher.regex, reply);
    failure.notes = match matcher.find(reply) {
        Some(_) => vec!["it matches, but not after the pattern before it".to_string()],
        None => explain::near_miss(&matcher.regex, &reply[from..]),
    };
    failure
}

fn count_matches(
    matcher: &Matcher,
    allowed: RangeInclusive<usize>,
    collects: bool,
    reply: &str,
    judgement: &mut Judgement,
) -> Result<(), Failure> {
    let mut count = 0;
    for found in matcher.find_all(reply) {
        if collects {
            judgement.collected.push(found.collected(reply));
        }
        if count == 0 {
            judgement.captures = found.groups;
        }
        count += 1;
    }
    if allowed.contains(&count) {
        return Ok(());
    }
    let (min, max) = allowed.into_inner();
    let wanted = match (min, max) {
        _ if min == max => min.to_string(),
        (_, usize::MAX) => format!("at least {min}"),
        _ => format!("{min} to {max}"),
    };
    let mut failure = mismatch(format!("the pattern matched {count} times, not {wanted}"), &matcher.regex, reply);
    if count == 0 {
        failure.notes = explain::near_miss(&matcher.regex, reply);
    }
    Err(failure)
}

pub fn forbid(matchers: &[Matcher], reply: &str) -> Result<(), Failure> {
    let Some((matcher, found)) = matchers.iter().find_map(|matcher| Some((matcher, matcher.find(reply)?))) else {
        return Ok(());
    };
    let mut failure = mismatch("a forbidden pattern was found", &format!("no {}", matcher.regex), reply);
    failure.notes.push(format!("found in: {}", explain::line_around(reply, found.range.start)));
    Err(failure)
}

pub fn empty(reply: &str) -> Result<(), Failure> {
    // What `define`, `document` and `commands` say before their lines is part of their prompt.
    let instructions = ["Type commands for ", "Type documentation for ", r#"End with a line saying just "end"."#];
    match reply.lines().all(|line| line.trim().is_empty() || instructions.iter().any(|start| line.starts_with(start))) {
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
    let mut ends = value.match_indices('\n').map(|(at, _)| at);
    let end = ends.find(|at| !value[at + 1..].starts_with([' ', '\t', '}']));
    Ok(&value[..end.unwrap_or(value.len())])
}

/// The number of the breakpoint that was set.
pub fn new_breakpoint(reply: &str) -> Result<String, Failure> {
    let number = reply.lines().find_map(|line| {
        let rest = line.strip_prefix("Breakpoint ").or(line.strip_prefix("Temporary breakpoint "))?;
        let (number, rest) = rest.split_once(' ')?;
        // With `set print address off`, it is "Breakpoint 1: file ...".
        let is_set = rest.starts_with("at ") || number.ends_with(':') || rest.ends_with(" pending.");
        is_set.then(|| number.trim_end_matches(':').to_string())
    });
    number.ok_or_else(|| mismatch("no breakpoint was set", "Breakpoint N at ..., or pending", reply))
}

pub fn stop_in(breakpoint_hit: &Matcher, reply: &str, function: &str) -> Result<(), Failure> {
    let is_it = |shown: &str| {
        // A name may be given without its namespace, template arguments or parameters.
        let ends = shown.match_indices(['<', '(']).map(|(at, _)| at).chain([shown.len()]);
        let mut starts = ends
            .filter(|&end| !shown[end..].contains(">::") && !shown[end..].contains(")::"))
            .filter_map(|end| shown[..end].strip_suffix(function));
        starts.any(|start| {
            start.is_empty() || start.ends_with("::") && start.matches('<').count() == start.matches('>').count()
        })
    };
    if breakpoint_hit.find_all(reply).any(|hit| hit.group("function").is_some_and(is_it)) {
        return Ok(());
    }
    Err(mismatch("the program did not stop there", &format!("a breakpoint hit in {function}"), reply))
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
    use crate::target::config::Config;

    #[test]
    fn finds_the_value_among_other_output() {
        for (reply, value) in [
            ("$1 = 17\n", "17"),
            ("$12 = \"$3 = x\"\n", "\"$3 = x\""),
            ("$9 = printed by the program\n$1 = 2\n", "2"),
            ("no newline$1 = 2\n", "2"),
            ("$1 = {\n  a = 1\n}\n[Thread 1 exited]\n", "{\n  a = 1\n}"),
            ("main () at a.c:3\n3\t  f ();\nValue returned is $2 = {x = 0}\n", "{x = 0}"),
        ] {
            assert_eq!(shown_value(reply).unwrap(), value);
        }
        assert!(shown_value("No symbol \"$ = \" in current context.\n").is_err());
    }

    #[test]
    fn a_stop_is_in_one_function_only() {
        let config = Config::load(None).unwrap();
        let hit =
            Matcher::new(config.targets["host"].patterns.get_attr("breakpoint_hit").unwrap().to_string()).unwrap();
        for (shown, function, is_it) in [
            ("add_one", "add_one", true),
            ("add_one_more", "add_one", false),
            ("re_add_one", "add_one", false),
            ("ns::add<int>", "add", true),
            ("ns::add<int>", "add<int>", true),
            ("add<ns::one<int> >", "one", false),
            ("add<int>::inner", "add", false),
            ("(anonymous namespace)::add", "add", true),
        ] {
            let reply = format!("Thread 2 \"t\" hit Breakpoint 1.2, {shown} (add=1) at a.c:1\n");
            assert_eq!(stop_in(&hit, &reply, function).is_ok(), is_it, "{function} in {shown}");
        }
    }
}
