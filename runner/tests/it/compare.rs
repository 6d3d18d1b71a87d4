//! `wavetest compare`, on wavetest's results and on real DejaGnu's.

use crate::support::{Output, Suite, needed};

const BEFORE: &str = "steps = [
    { name = 'breaks', print = '1', value = '1' },
    { name = 'is mended', print = '1', value = '2' },
    { name = 'goes', print = '1', value = '1' },
    { name = 'is skipped', print = '1', value = '1' },
    { name = 'stays', print = '1', value = '1' },
    { name = 'hangs', command = 'shell true' },
]";

const AFTER: &str = "steps = [
    { name = 'breaks', print = '1', value = '2' },
    { name = 'is mended', print = '1', value = '1' },
    { name = 'is skipped', print = '1', value = '1', requires = 'false' },
    { name = 'stays', print = '1', value = '1' },
    { name = 'comes', print = '1', value = '1' },
    { name = 'hangs', command = 'shell sleep 1000', timeout = 0.1 },
]";

fn compare(suite: &Suite, old: &str, new: &str) -> Output {
    suite.wavetest(&["compare", old, new])
}

#[test]
fn each_kind_of_change_is_listed_from_each_kind_of_input() {
    let suite = Suite::with(BEFORE);
    suite.run(&["--out", "old"]).exits(1);
    suite.scenario("t", AFTER).run(&["--out", "new"]).exits(1);
    suite.write("only the sum/gdb.sum", format!("\u{feff}{}", suite.read("old/gdb.sum").replace('\n', "\r\n")));
    let expected = "\
Fixed (1)
  FAIL -> PASS: scenarios/t.exp: is mended

Passed before, now vanished (1)
  PASS -> gone: scenarios/t.exp: goes

Passed before, now skipped (1)
  PASS -> UNSUPPORTED: scenarios/t.exp: is skipped

New failures (2)
  PASS -> FAIL: scenarios/t.exp: breaks
    before | > print 1
           | $1 = 1
       now | > print 1
           | $1 = 1
  PASS -> FAIL: scenarios/t.exp: hangs (timeout)
    before | > shell true
       now | > shell sleep 1000
           | (time is up)

1 check unchanged, 1 new and passing
4 regressions
";
    for (old, new) in [("old", "new"), ("old/gdb.sum", "new/results.json")] {
        assert_eq!(compare(&suite, old, new).exits(1).text(), expected);
    }
    // With no log beside it, there is no old reply to show.
    compare(&suite, "only the sum", "new/gdb.sum").exits(1).says("4 regressions").says("now | ").omits("before | ");
    compare(&suite, "new", "new/gdb.sum").exits(0).says("6 checks unchanged").says("no regression");
}

#[test]
fn what_is_empty_cut_short_or_all_skipped_is_never_no_regression() {
    let suite = Suite::with("steps = [{ print = '1', value = '1' }, { print = '2', value = '3' }]");
    suite.scenario("u", "requires = 'false'\nsteps = [{ assert = 'true' }]");
    suite.run(&["--out", "whole"]).exits(1);
    let sum = suite.read("whole/gdb.sum");
    suite.write("empty", "").write("noise", b"\xff\0 no results").write("cut", sum.split("FAIL").next().unwrap());
    suite.write("cut.json", &suite.read("whole/results.json")[..500]);
    suite.write("killed.json", suite.read("whole/results.json").replace("\"complete\"", "\"unfinished\""));
    let cases = [
        ("empty", "holds no test results"),
        ("noise", "holds no test results"),
        ("cut", "cut is incomplete: it ends before its summary"),
        ("cut.json", "cannot read cut.json"),
        ("killed.json", "the run has not finished"),
        ("programs", "has neither results.json nor gdb.sum"),
        ("nosuch", "cannot read nosuch"),
    ];
    for (path, message) in cases {
        compare(&suite, "whole", path).exits(2).says(message).omits("no regression");
        compare(&suite, path, path).exits(2).says(message);
    }
    suite.run(&["--out", "skipped", "u"]).exits(4);
    compare(&suite, "skipped", "skipped").exits(4).says("checked nothing");

    suite.scenario("v", "steps = [{ print = '1', value = '1' }]");
    suite.run(&["--out", "stopped", "--fail-fast", "-j", "1", "--cache", "no-timings"]).exits(1);
    compare(&suite, "stopped/gdb.sum", "stopped/gdb.sum").exits(2).says("some of its tests did not run");
    suite.run(&["--out", "replayed", "--replay", "whole", "t"]).exits(1);
    compare(&suite, "whole", "replayed/gdb.sum").exits(0).says("replayed/gdb.sum was replayed from transcripts");
}

/// Runs the script as `gdb.x/t.exp`, in a checkout of its own, and gives its `gdb.sum`.
fn dejagnu(suite: &Suite, checkout: &str, script: &str) -> String {
    suite.write(&format!("{checkout}/testsuite/gdb.x/t.exp"), script);
    let mut runtest = suite.program(needed("runtest", "dejagnu"));
    runtest.current_dir(suite.path(checkout)).env("DEJAGNU", "/dev/null");
    Output::of(runtest.args(["--tool", "gdb", "--srcdir"]).arg(suite.path(&format!("{checkout}/testsuite"))));
    format!("{checkout}/gdb.sum")
}

#[test]
fn dejagnus_own_summaries_compare_with_each_other_and_with_wavetests() {
    let suite = Suite::new();
    let old = dejagnu(&suite, "old", "pass next; pass next; kfail gdb/1 {print 1}");
    let new = dejagnu(&suite, "new", "pass next; fail {next (timeout)}; pass {print 1}");
    let output = compare(&suite, &old, &new).exits(1).says("PASS -> FAIL: next (timeout)");
    output.says("KFAIL -> PASS: print 1").says("1 check unchanged").omits("incomplete");
    let broken = dejagnu(&suite, "broken", "pass next; pass next; kfail gdb/2 {print 1}; nosuch");
    compare(&suite, &old, &broken).exits(1).says("new -> ERROR: gdb.x/t.exp: ").says("3 checks unchanged");
    compare(&suite, &broken, &old).exits(0).says("ERROR -> gone");

    // GDB's suite puts the file's name before each result.
    let script = "set pf_prefix gdb.x/t.exp:; pass {print 1}; pass {print 1}; kfail gdb/1 {print 2}";
    let theirs = dejagnu(&suite, "theirs", script);
    let steps = "{ print = '1', value = '1' }, { print = '1', value = '1' }, { print = '2', value = '3', kfail = 'x' }";
    suite.scenario("gdb.x/t", &format!("steps = [{steps}]")).run(&["--out", "ours"]).exits(0);
    compare(&suite, &theirs, "ours").exits(0).says("3 checks unchanged");
    compare(&suite, "ours", &theirs).exits(0).says("3 checks unchanged");
}

#[test]
fn a_crash_is_one_regression_under_wavetest_and_under_dejagnu() {
    let suite = Suite::with(
        "steps = [{ name = 'a', command = 'echo' }, { print = '1', value = '1' }, { print = '2', value = '2' }]",
    );
    suite.run(&["--out", "old"]).exits(0);
    suite.edit("scenarios/t.toml", "echo", "maint internal-error boom").run(&["--out", "new"]).exits(1);
    let output = compare(&suite, "old", "new").exits(1).says("1 regression\n").omits("vanished");
    output.says("PASS -> UNRESOLVED: scenarios/t.exp: a, which cut off 2 checks");

    let script = |rest: &str| format!("set pf_prefix gdb.x/t.exp:; pass a; {rest}");
    let old = dejagnu(&suite, "before", &script("pass b; pass c; pass d; pass e"));
    let new = dejagnu(&suite, "after", &script("unresolved b; unresolved c; fail {d (timeout)}; fail e"));
    // A wrong answer is an answer, so it is a failure of its own.
    compare(&suite, &old, &new).exits(1).says("b, which cut off 2 checks").says("2 regressions");
}

#[test]
fn a_scripts_replies_come_from_dejagnus_log() {
    let suite = Suite::new();
    let old = dejagnu(&suite, "old", r#"send_log "print x\n\$1 = 42\n(gdb) "; pass {print x}"#);
    let new = dejagnu(&suite, "new", r#"send_log "print x\n\$1 = 0x2a\n(gdb) "; fail {print x}"#);
    compare(&suite, &old, &new)
        .exits(1)
        .says("before | print x\n           | $1 = 42\n       now | print x\n           | $1 = 0x2a\n");
}
