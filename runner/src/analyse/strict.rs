//! The strict comparison of two runs: each result of the first has its counterpart in the second, and
//! whatever else the second has is a PASS.
//!
//! It is made for a script and its scenario. A scenario also reports the set-up steps that DejaGnu passes
//! in silence.

use crate::results::Status;
use crate::results::compare::shorter_names;
use crate::results::sum::{Check, Said};
use crate::text::{counted, visible};
use indexmap::IndexMap;
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

/// The two runs work in different folders.
static FOLDERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\B/([\w.+-]+/){2,}").expect("a valid regex"));
/// A scenario keeps a path, a pid or an address out of a name.
static HOLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{[^}]*\}").expect("a valid regex"));
static REPEAT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" #\d+$").expect("a valid regex"));

/// How the results of one test file compare.
pub struct FileComparison<'a> {
    pub file: &'a str,
    pub mismatches: Vec<Mismatch<'a>>,
    /// Whether the first run has a result that is no skip. Without one, agreement shows nothing.
    pub is_checked: bool,
}

/// At least one of the runs has the result.
pub struct Mismatch<'a> {
    pub first: Option<&'a Check>,
    pub second: Option<&'a Check>,
}

impl Mismatch<'_> {
    /// Whether the second run lets something pass that fails the first.
    pub fn is_laxer(&self) -> bool {
        let fails = |check: Option<&Check>| check.is_some_and(|it| it.status().is_none_or(Status::fails_test));
        fails(self.first) && !fails(self.second)
    }

    /// "FAIL -> PASS (laxer): print x".
    fn line(&self) -> String {
        let word = |check: Option<&Check>| check.map_or("nothing", |it| it.status().map_or("ERROR", Status::word));
        let name = match self.first.or(self.second) {
            Some(Check { said: Said::Error(text), .. }) => text,
            Some(check) => own_name(check),
            None => "",
        };
        let remark = if self.is_laxer() { " (laxer)" } else { "" };
        format!("{} -> {}{remark}: {}", word(self.first), word(self.second), visible(name))
    }
}

pub fn compare<'a>(first: &'a [Check], second: &'a [Check]) -> Vec<FileComparison<'a>> {
    let mut files: IndexMap<&str, [Vec<&Check>; 2]> = IndexMap::new();
    for (side, checks) in [first, second].into_iter().enumerate() {
        checks.iter().for_each(|check| files.entry(check.file()).or_default()[side].push(check));
    }
    let compare_file = |(file, [mut first, mut second]): (&'a str, [Vec<&'a Check>; 2])| {
        let is_checked = first.iter().any(|check| !check.status().is_some_and(Status::is_skip));
        take_common_tcl_error(&mut first, &mut second);
        let mismatches = by_name(&first, &second).iter().flat_map(|[first, second]| pair_up(first, second)).collect();
        FileComparison { file, mismatches, is_checked }
    };
    files.into_iter().map(compare_file).collect()
}

/// DejaGnu ends a script with `ERROR:` lines and an UNRESOLVED, and its scenario with one FAIL of the same message.
fn take_common_tcl_error(script: &mut Vec<&Check>, scenario: &mut Vec<&Check>) {
    let Some((abort, earlier)) = script.split_last() else { return };
    let errors =
        earlier.iter().rev().map_while(|check| if let Said::Error(text) = &check.said { Some(text) } else { None });
    let errors: Vec<&String> = errors.collect();
    let has_message = |check: &mut &Check| {
        let name = own_name(check);
        check.status() == Some(Status::Fail) && errors.iter().any(|text| name.ends_with(&format!("error: {text}")))
    };
    if abort.name.ends_with("aborted due to Tcl error") && scenario.pop_if(has_message).is_some() {
        script.truncate(earlier.len() - errors.len());
    }
}

/// Each file that differs with its mismatches, and then the counts.
pub fn describe(files: &[FileComparison]) -> String {
    let mut text = String::new();
    let differing: Vec<_> = files.iter().filter(|file| !file.mismatches.is_empty()).collect();
    for file in &differing {
        text += &format!("differs {}\n", visible(file.file));
        file.mismatches.iter().for_each(|mismatch| text += &format!("  {}\n", mismatch.line()));
    }
    let agreeing = files.iter().filter(|file| file.mismatches.is_empty() && file.is_checked).count();
    let laxer = differing.iter().filter(|file| file.mismatches.iter().any(Mismatch::is_laxer)).count();
    let (all, unchecked) = (counted(files.len(), "file"), files.len() - agreeing - differing.len());
    text + &format!("{all}: {agreeing} agree, {} differ ({laxer} laxer), {unchecked} not checked", differing.len())
}

fn own_name(check: &Check) -> &str {
    check.name[check.file().len()..].trim_start_matches(':').trim()
}

/// A check's name, and then that with one remark less each time.
fn names_of(check: &Check) -> Vec<String> {
    // GDB's library for C++ puts a failure's cause after two slashes.
    let name = own_name(check).split(" // ").next().unwrap_or("");
    shorter_names(name).map(|name| FOLDERS.replace_all(name, "").into_owned()).collect()
}

/// The results of both runs, in order, for each name. Of its brackets a name keeps those that both runs have.
fn by_name<'a>(first: &[&'a Check], second: &[&'a Check]) -> Vec<[Vec<&'a Check>; 2]> {
    let known = [first, second].map(|run| HashSet::<String>::from_iter(run.iter().flat_map(|check| names_of(check))));
    let tells_apart = |name: &&String| {
        name.ends_with(')') && !name.ends_with("(timeout)") && known.iter().all(|names| names.contains(*name))
    };
    let key = |check: &Check| {
        let names = names_of(check);
        names.iter().find(tells_apart).or(names.last()).cloned().unwrap_or_default()
    };
    let mut groups: IndexMap<String, [Vec<&Check>; 2]> = IndexMap::new();
    second.iter().for_each(|check| groups.entry(key(check)).or_default()[1].push(check));
    let with_holes: Vec<(String, Regex)> =
        groups.keys().filter_map(|name| Some((name.clone(), pattern_of(name)?))).collect();
    for check in first {
        let mut name = key(check);
        if !groups.contains_key(&name)
            && let Some((filled, _)) = with_holes.iter().find(|(_, pattern)| pattern.is_match(&name))
        {
            name = filled.clone();
        }
        groups.entry(name).or_default()[0].push(check);
    }
    groups.into_values().collect()
}

/// What a name with holes stands for.
fn pattern_of(name: &str) -> Option<Regex> {
    let literals: Vec<String> = HOLE.split(name).map(regex::escape).collect();
    (literals.len() > 1).then(|| Regex::new(&format!("^{}$", literals.join(".*"))).ok())?
}

/// The nth result meets the nth, but for the second run's further passes.
fn pair_up<'a>(first: &[&'a Check], second: &[&'a Check]) -> Vec<Mismatch<'a>> {
    let is_pass = |check: &Check| check.status() == Some(Status::Pass);
    let mut spare = second.len().saturating_sub(first.len());
    let mut rest = second.iter().copied().peekable();
    let mut mismatches = Vec::new();
    for check in first {
        while spare > 0 && rest.next_if(|other| is_pass(other) && !may_be_counterpart(check, other)).is_some() {
            spare -= 1;
        }
        let other = rest.next();
        if !other.is_some_and(|other| agree(check, other)) {
            mismatches.push(Mismatch { first: Some(check), second: other });
        }
    }
    mismatches.extend(rest.filter(|other| !is_pass(other)).map(|other| Mismatch { first: None, second: Some(other) }));
    mismatches
}

/// Whether this pass of the second run may stand for `check`. A later failure of the same name proves nothing:
/// it may be that of a step which the first run does not report.
fn may_be_counterpart(check: &Check, pass: &Check) -> bool {
    let [ours, theirs] = [check, pass].map(names_of);
    let is_among = |own: &[String], others: &[String]| {
        own.first().is_some_and(|name| others.iter().any(|other| *other == REPEAT.replace(name, "")))
    };
    let is_same = is_among(&ours, &theirs) || is_among(&theirs, &ours) || HOLE.is_match(own_name(pass));
    agree(check, pass) || (check.status().is_none_or(Status::fails_test) && is_same)
}

/// A failure's remark gives its cause, which the runners word differently. That of a pass tells checks apart,
/// as in `f (1)` and `f (2)`.
fn agree(first: &Check, second: &Check) -> bool {
    let [first_name, second_name] = [first, second].map(|check| FOLDERS.replace_all(own_name(check), ""));
    let extends = |long: &str, short: &str| shorter_names(long).any(|name| name == short);
    first.status() == second.status()
        && (first.status() != Some(Status::Pass)
            || extends(&first_name, &second_name)
            || extends(&second_name, &first_name)
            || HOLE.is_match(&second_name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::sum::Sum;

    fn mismatches(first: &str, second: &str) -> Vec<String> {
        let checks = |text: &str| {
            let lines: String = text.split("; ").map(|line| line.replacen(": ", ": a.exp: ", 1) + "\n").collect();
            Sum::parse(&format!("Running a.exp ...\n{lines}")).checks
        };
        let (first, second) = (checks(first), checks(second));
        compare(&first, &second).iter().flat_map(|file| &file.mismatches).map(Mismatch::line).collect()
    }

    #[test]
    fn repeats_remarks_folders_holes_and_further_passes_agree() {
        let script =
            "PASS: next; FAIL: next; FAIL: run (timeout); KFAIL: bt (PRMS: 1); PASS: cd /a/b/c; PASS: attach 12";
        let scenario = "PASS: break f; PASS: next; FAIL: next #2; PASS: next #3; FAIL: run; KFAIL: bt; \
            PASS: cd /x/y/c; PASS: attach ${p.pid}";
        assert_eq!(mismatches(script, scenario), [""; 0]);
        assert_eq!(mismatches("FAIL: ptype A // wrong tag: B", "FAIL: ptype A"), [""; 0]);
    }

    #[test]
    fn a_missing_changed_or_further_failing_result_differs() {
        assert_eq!(mismatches("PASS: next; PASS: next", "PASS: next"), ["PASS -> nothing: next"]);
        assert_eq!(mismatches("FAIL: run", "PASS: run"), ["FAIL -> PASS (laxer): run"]);
        assert_eq!(mismatches("PASS: a", "PASS: a; UNTESTED: b"), ["nothing -> UNTESTED: b"]);
        assert_eq!(mismatches("PASS: f (1)", "PASS: f (2)"), ["PASS -> PASS: f (1)"]);
        assert_eq!(mismatches("FAIL: attach 12", "PASS: attach ${pid}"), ["FAIL -> PASS (laxer): attach 12"]);
    }

    #[test]
    fn a_further_failure_does_not_hide_one_that_became_a_pass() {
        for (script, scenario) in [
            ("FAIL: p (int)", "PASS: p (int); FAIL: p (char)"),
            ("FAIL: p (int)", "FAIL: p (char); PASS: p (int)"),
            ("FAIL: p", "PASS: p; FAIL: p #2"),
            ("FAIL: p (timeout)", "PASS: p; FAIL: p #2"),
            ("PASS: p; UNRESOLVED: p", "PASS: p; PASS: p #2; UNRESOLVED: p #3"),
            ("FAIL: p 12", "PASS: p ${pid}; FAIL: p ${pid} #2"),
        ] {
            let found = mismatches(script, scenario);
            assert!(found.iter().any(|line| line.contains("-> PASS (laxer): p")), "{scenario}: {found:?}");
        }
        assert_eq!(mismatches("FAIL: p (int)", "PASS: p (char); FAIL: p (int)"), [""; 0]);
    }

    #[test]
    fn a_tcl_error_agrees_with_the_failure_that_has_its_message() {
        let script = "PASS: a; ERROR: tcl error sourcing; ERROR: no x; UNRESOLVED: aborted due to Tcl error";
        assert_eq!(mismatches(script, "PASS: a; FAIL: error: a.exp: no x"), [""; 0]);
        assert_eq!(mismatches(script, "PASS: a; FAIL: error: a.exp: no y").len(), 4);
    }

    #[test]
    fn a_failure_must_be_in_the_same_round() {
        assert_eq!(mismatches("PASS: next; FAIL: next", "FAIL: next; PASS: next #2").len(), 2);
    }
}
