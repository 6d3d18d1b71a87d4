//! The parser and the comparison together, from text to verdict.

use super::*;
use crate::results::sum::Sum;
use crate::test_support::{joined, seeded};
use proptest::prelude::*;

/// The listed changes, with `!` before each regression.
fn changes(old: &str, new: &str) -> Vec<String> {
    let (mut old, mut new) = (Sum::parse(old), Sum::parse(new));
    old.name_board_as_in(&new);
    new.name_board_as_in(&old);
    let mut lines = Vec::new();
    for (change, differences) in Comparison::new(&old.checks, &new.checks).changes {
        let mark = if change.is_regression() { "!" } else { "" };
        lines.extend(differences.iter().map(|difference| format!("{mark}{}", difference.line())));
    }
    lines
}

const NONE: [&str; 0] = [];

#[test]
fn every_change_of_status_has_its_verdict() {
    let words = ["PASS", "FAIL", "UNRESOLVED", "XFAIL", "KFAIL", "XPASS", "KPASS", "UNTESTED", "UNSUPPORTED", "none"];
    // A row is the old status and a column the new, both in that order.
    let regressions = [
        ".!!!!!!!!!",
        "..!.......",
        "..........",
        ".!!..!!...",
        ".!!..!!...",
        ".!!.......",
        ".!!.......",
        ".!!..!!...",
        ".!!..!!...",
        ".!!..!!...",
    ];
    for (old, row) in words.iter().zip(regressions) {
        let is_regression = |new: &&str| {
            let sum = |word| format!("PASS: a.exp: other\n{word}: a.exp: x");
            changes(&sum(old), &sum(new)).iter().any(|line| line.starts_with('!'))
        };
        let found: String = words.iter().map(|new| if is_regression(new) { '!' } else { '.' }).collect();
        assert_eq!(found, row, "from {old}");
    }
}

#[test]
fn remarks_are_not_part_of_a_name() {
    assert_eq!(changes("PASS: a.exp: run", "FAIL: a.exp: run (timeout)"), ["!PASS -> FAIL: a.exp: run (timeout)"]);
    assert_eq!(changes("FAIL: a.exp: run", "FAIL: a.exp: run (timeout)"), ["!FAIL -> FAIL: a.exp: run (timeout)"]);
    assert_eq!(changes("FAIL: a.exp: run (timeout)", "FAIL: a.exp: run (timeout)"), NONE);
    assert_eq!(changes("FAIL: a.exp: run (eof)", "FAIL: a.exp: run (the program (1) exited)"), NONE);
    assert_eq!(changes("KFAIL: a.exp: bt\t(PRMS: gdb/1 :-( )", "PASS: a.exp: bt"), ["KFAIL -> PASS: a.exp: bt"]);
    assert_eq!(changes("XFAIL: a.exp: bt (PRMS 1)", "XFAIL: a.exp: bt (timeout) (PRMS 2)"), NONE);
}

#[test]
fn brackets_that_tell_checks_apart_are_kept() {
    let (old, new) = ("PASS: a.exp: f (1)\nFAIL: a.exp: f (2)", "PASS: a.exp: f (2)\nFAIL: a.exp: f (1) (timeout)");
    assert_eq!(changes(old, new), ["FAIL -> PASS: a.exp: f (2)", "!PASS -> FAIL: a.exp: f (1) (timeout)"]);
    assert_eq!(changes("PASS: a.exp: p f(1)", "PASS: a.exp: p f(2)"), ["!PASS -> gone: a.exp: p f(1)"]);
}

#[test]
fn repeated_names_meet_in_order() {
    let twice = "PASS: a.exp: next\nDUPLICATE: a.exp: next\nPASS: a.exp: next";
    assert_eq!(changes(twice, "PASS: a.exp: next"), ["!PASS -> gone: a.exp: next"]);
    assert_eq!(changes(twice, "PASS: a.exp: next\nPASS: a.exp: next #2"), NONE);
    let first_fails = "FAIL: a.exp: next\nPASS: a.exp: next";
    assert_eq!(changes(first_fails, "FAIL: a.exp: next (eof)\nPASS: a.exp: next"), NONE);
    let swapped = changes(first_fails, "PASS: a.exp: next\nFAIL: a.exp: next");
    assert_eq!(swapped, ["FAIL -> PASS: a.exp: next", "!PASS -> FAIL: a.exp: next"]);
}

#[test]
fn an_error_belongs_to_the_file_that_was_running() {
    let old = "Running /a/gdb/testsuite/gdb.base/x.exp ...\nERROR: pid 1 died\nRunning /a/gdb.base/y.exp ...";
    let new = "Running ../b/gdb.base/x.exp ...\nERROR: pid 2 died\nRunning gdb.base/y.exp ...\nERROR: no gdb";
    assert_eq!(changes(old, new), ["!new -> ERROR: gdb.base/y.exp: no gdb"]);
}

#[test]
fn a_skipped_file_takes_its_checks_with_it() {
    let found = changes("PASS: a.exp: x\nPASS: b.exp: y", "UNSUPPORTED: a.exp: no device");
    assert_eq!(found[1..], ["!PASS -> gone: b.exp: y", "!PASS -> UNSUPPORTED: a.exp: x"]);
}

#[test]
fn boards_are_compared_each_with_itself() {
    let old = "Running target unix\nPASS: a.exp: x\nRunning target unix/-m32\nFAIL: a.exp: x";
    let new = "Running target unix/-m32\nFAIL: a.exp: x\nRunning target unix\nPASS: a.exp: x";
    assert_eq!(changes(old, new), NONE);
}

#[test]
fn a_board_is_the_same_when_another_is_added() {
    let (one, other) = ("Running target unix/-m64\nPASS: a.exp: x\n", "Running target unix/-m32\nPASS: a.exp: x\n");
    assert_eq!(changes(one, &format!("{one}{other}")), NONE);
    assert_eq!(changes(&format!("{one}{other}"), one), ["!PASS -> gone: a.exp: unix/-m32: x"]);
    let target = |board, name| format!("Running target {board}\nUsing the wavetest target {name} ()\nPASS: a.exp: x\n");
    assert_eq!(changes(&target("unix", "a"), &(target("unix/a", "a") + &target("unix/b", "b"))), NONE);
}

#[test]
fn a_new_core_file_is_a_regression() {
    let sum = |cores| format!("PASS: a.exp: x\n\t\t=== gdb Summary ===\n{cores}\n# of expected passes\t\t1");
    let (clean, dumped) = (sum(""), sum("# of unexpected core files\t2"));
    assert_eq!(changes(&clean, &dumped), ["!new -> ERROR: (core files): the debugger dumped core"]);
    assert_eq!(changes(&dumped, &dumped), NONE);
}

#[test]
fn a_crash_is_one_regression_with_all_that_it_cut_off() {
    let sum = |results: &str| results.split(',').map(|it| it.replacen(' ', ": a.exp: ", 1) + "\n").collect::<String>();
    let old = sum("PASS a,PASS b,PASS c,PASS d");
    let crash = "!PASS -> UNRESOLVED: a.exp: b, which cut off 2 checks";
    assert_eq!(changes(&old, &sum("PASS a,UNRESOLVED b")), [crash]);
    assert_eq!(changes(&old, &sum("PASS a,UNRESOLVED b,UNRESOLVED c,UNRESOLVED d")), [crash]);
    assert_eq!(changes(&old, &sum("UNRESOLVED build")), ["!new -> UNRESOLVED: a.exp: build, which cut off 4 checks"]);
    // After a restart the test went on, so what is missing later is another matter.
    let restarted = ["!PASS -> gone: a.exp: d", "!PASS -> UNRESOLVED: a.exp: a, which cut off 1 check"];
    assert_eq!(changes(&old, &sum("UNRESOLVED a,PASS c")), restarted);
    let worse = changes(&sum("FAIL a,PASS b"), &sum("FAIL a (timeout)"));
    assert_eq!(worse, ["!FAIL -> FAIL: a.exp: a (timeout), which cut off 1 check"]);
    assert_eq!(changes(&sum("PASS n=1: a,PASS n=2: a"), &sum("UNRESOLVED n=1: a,UNRESOLVED n=2: a")).len(), 2);
}

#[test]
fn a_summary_that_counts_more_than_is_there_shows_a_loss() {
    let sum = Sum::parse("PASS: a.exp: x\n\t\t=== gdb Summary ===\n\n# of expected passes\t\t2\n");
    assert_eq!(sum.incomplete.unwrap(), "its summary counts 2 results and it has 1");
}

/// What the parser and the comparison look for, and what might trip them.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\nPASS: ", "\nFAIL: ", "\nKFAIL: ", "\nUNTESTED: ", "\nERROR: ", "\nWARNING: ", "\nRunning ", "\nRunning target ",
    "\nTest Run By ", "\n\t\t=== gdb Summary ===", "\n# of expected passes\t", "18446744073709551615", "a.exp",
    "a.exp: ", "/testsuite/", "/", ".", " ...", " (", "(", ")", " (PRMS: ", " #", "2", "é", "∀", "\u{feff}", "\u{a0}",
    "\u{2028}", "\0", "\x1b[", "\r", "\n", " ", "\t", "x",
];

/// Each result's status and name.
fn results() -> impl Strategy<Value = Vec<(Status, String)>> {
    let status = prop::sample::select(Status::ALL.to_vec());
    prop::collection::vec((status, r"[ab]\.exp: [xé]( \([12]\)| #2|\(\)){0,3}"), 1..12)
}

fn written(results: &[(Status, String)]) -> String {
    let lines: String = results.iter().map(|(status, name)| format!("{}: {name}\n", status.word())).collect();
    format!("Test Run By x on y\n{lines}\n\t\t=== gdb Summary ===\n\n# of expected passes\t\t{}\n", results.len())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_equals_itself_and_compares_with_any_other(old in joined(PIECES, 60), new in joined(PIECES, 60)) {
        prop_assert_eq!(changes(&old, &old), NONE);
        let (old, new) = (Sum::parse(&old), Sum::parse(&new));
        let comparison = Comparison::new(&old.checks, &new.checks);
        let differences = || comparison.changes.values().flatten();
        let listed = comparison.unchanged + differences().filter(|it| it.old.is_some()).count();
        let cut_off: usize = differences().map(|it| it.cut_off).sum();
        prop_assert!((listed..=listed + cut_off).contains(&old.checks.len()));
    }

    #[test]
    fn what_is_written_is_read_however_it_is_saved(results in results()) {
        let sum = Sum::parse(&format!("\u{feff}{}", written(&results).replace('\n', "\r\n")));
        prop_assert_eq!(sum.incomplete, None);
        let read: Vec<_> = sum.checks.into_iter().map(|check| (check.status().unwrap(), check.name)).collect();
        prop_assert_eq!(read, results);
    }

    #[test]
    fn a_cut_before_the_summary_is_noticed(results in results(), cut: prop::sample::Index) {
        let text = written(&results);
        let kept = &text.as_bytes()[..cut.index(text.rfind("===").unwrap())];
        let sum = Sum::parse(&String::from_utf8_lossy(kept));
        prop_assert!(sum.incomplete.is_some() || sum.checks.is_empty());
    }

    #[test]
    fn a_pass_that_is_lost_is_a_regression(mut results in results(), at: prop::sample::Index, vanishes: bool) {
        let at = at.index(results.len());
        results[at].0 = Status::Pass;
        let old = written(&results);
        match vanishes {
            true => drop(results.remove(at)),
            false => results[at] = (Status::Fail, format!("{} (timeout)", results[at].1)),
        }
        prop_assert!(changes(&old, &written(&results)).iter().any(|line| line.starts_with('!')));
    }
}
