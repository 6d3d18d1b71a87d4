//! Judging a whole reply. Pure.

use super::explain;
use crate::debugger::Part;
use crate::matching::expected::Expected;
use crate::matching::matcher::Matcher;
use crate::matching::wording::Wording;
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
    /// The patterns of `until` and `wait`.
    pub awaited: Vec<Matcher>,
    /// The step is a `print` with no positive check, so it must at least show a value.
    pub needs_value: bool,
    pub value: Option<String>,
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
}

impl Origin {
    pub fn of_command(command: &str, is_mi: bool) -> Self {
        if is_mi { Origin::Records(command.to_string()) } else { Origin::Console(command.to_string()) }
    }
}

impl Wanted {
    /// The patterns that have to be found, with those of the case that matched.
    pub fn positive_patterns(&self, case: Option<usize>) -> impl Iterator<Item = &Matcher> {
        let expect = self.expect.iter().filter(|_| self.count.as_ref().is_none_or(|count| *count.end() > 0));
        expect.chain(&self.awaited).chain(case.and_then(|index| self.cases.get(index)).into_iter().flatten())
    }

    pub fn has_positive_check(&self) -> bool {
        let has_text = self.value.is_some() || self.file.is_some() || self.is_blessed;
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
            let found = in_order(matchers, reply).map_err(|missing| not_found(detail, wanted, missing, reply))?;
            judgement.captures.extend(found);
        }
    }
    if wanted.needs_value {
        shown_value(reply)?;
    }
    if let Some(value) = &wanted.value {
        let shown = shown_value(reply).map_err(|failure| failure.expected(value))?;
        if shown != value {
            let failure = mismatch("the value is different", value, shown);
            return Err(detail.add(failure, |failure| with_diff(failure, explain::value_diff(value, shown))));
        }
    }
    forbid(&wanted.forbid, reply)?;
    if let Some(file) = wanted.file.as_ref().filter(|file| !wanted.is_blessed && !file.lines.matches(reply)) {
        let failure = mismatch(format!("the reply is different from {}", file.name), &file.lines.written(), reply);
        return Err(detail.add(failure, |failure| with_diff(failure, explain::file_diff(&file.lines, reply))));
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

fn not_found(detail: Detail, wanted: &Wanted, Missing { index, from }: Missing, reply: &str) -> Failure {
    let matcher = &wanted.expect[index];
    let message = match wanted.expect.len() {
        1 => "the pattern was not found".to_string(),
        count => format!("pattern {} of {count} was not found", index + 1),
    };
    detail.add(mismatch(message, &matcher.regex, reply), |mut failure| {
        failure.notes = match matcher.find(reply) {
            Some(_) => vec!["it matches, but not after the pattern before it".to_string()],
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
        match wanted.limited.as_ref().map(|anywhere| anywhere.find_all(reply).count()) {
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
    let mut failure = mismatch(format!("the pattern matched {count} times, not {allowed}"), &matcher.regex, reply);
    if count == 0 && detail == Detail::Full {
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

/// The last stop counts: the commands of a breakpoint may have let the program go on.
pub fn stop_in(wording: &Wording, breakpoint_hit: &Matcher, reply: &str, function: &str) -> Result<(), Failure> {
    let is_it = |shown: &str| {
        // A name may be given without its namespace, ABI tag, template arguments or parameters.
        let ends = shown.match_indices(['<', '(', '[']).map(|(at, _)| at).chain([shown.len()]);
        let mut starts = ends
            .filter(|&end| [">::", ")::", "]::"].iter().all(|scope| !shown[end..].contains(scope)))
            .filter_map(|end| shown[..end].strip_suffix(function));
        starts.any(|start| {
            start.is_empty() || start.ends_with("::") && start.matches('<').count() == start.matches('>').count()
        })
    };
    if let Some(hit) = breakpoint_hit.find_all(reply).last()
        && hit.group("function").is_some_and(is_it)
        && reply[hit.range.end..].lines().skip(1).all(|line| wording.stop_in(line).is_none())
    {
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
            ("label[abi:cxx11]", "label", true),
            ("(anonymous namespace)::add", "add", true),
        ] {
            let reply = format!("Thread 2 \"t\" hit Breakpoint 1.2, {shown} (add=1) at a.c:1\n");
            assert_eq!(stop_in(&Wording::default(), &hit, &reply, function).is_ok(), is_it, "{function} in {shown}");
        }
    }
}
