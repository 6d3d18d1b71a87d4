//! Which tests a run takes, and on which targets.

use crate::support::{Output, Suite};

fn suite() -> Suite {
    let suite = Suite::new();
    let passes = "steps = [{ assert = 'true' }]";
    suite.scenario("top", passes).scenario("gdb.rocm/step", passes);
    suite.scenario("gdb.rocm/lanes", &format!("matrix.n = [1, 2]\n{passes}"));
    suite.write("testsuite/gdb.rocm/step-over.exp", "").write("testsuite/gdb.base/step.exp", "");
    suite
}

fn list(suite: &Suite, arguments: &[&str]) -> Output {
    suite.wavetest(&[&["list", "--dejagnu", "testsuite"], arguments].concat())
}

#[track_caller]
fn assert_takes(suite: &Suite, arguments: &[&str], names: &str) {
    assert_eq!(list(suite, arguments).exits(0).stdout.trim().replace('\n', " "), names, "{arguments:?}");
}

#[test]
fn a_filter_may_be_a_name_an_exp_name_a_path_or_a_glob() {
    let suite = suite();
    let lanes = "gdb.rocm/lanes[n=1] gdb.rocm/lanes[n=2]";
    for (filter, names) in [
        ("rocm/step", "gdb.rocm/step gdb.rocm/step-over"),
        ("gdb.rocm/step.exp", "gdb.rocm/step"),
        ("step.exp", "gdb.rocm/step gdb.base/step"),
        ("scenarios/top.exp", "top"),
        ("gdb.rocm/lanes.exp", lanes),
        ("scenarios/gdb.rocm/lanes.toml", lanes),
        ("./testsuite/gdb.base/step.exp", "gdb.base/step"),
        (suite.path("testsuite/gdb.base").to_str().unwrap(), "gdb.base/step"),
        ("testsuite/gdb.rocm/s*.exp", "gdb.rocm/step gdb.rocm/step-over"),
        ("*/step", "gdb.rocm/step gdb.base/step"),
        ("gdb.rocm/*[n=?]", lanes),
    ] {
        assert_takes(&suite, &[filter], names);
    }
    assert_takes(
        &suite,
        &["--exact", "gdb.rocm/lanes.exp", "testsuite/gdb.base/step.exp"],
        &format!("{lanes} gdb.base/step"),
    );
    assert_takes(&suite, &["--skip", "gdb.rocm/*", "--skip", "scenarios/top.toml"], "gdb.base/step");
    suite.run(&["top", "gdb.nosuch/*"]).exits(2).says("no test's name matches `gdb.nosuch/*`");
}

#[test]
fn a_list_of_tests_has_whole_names_and_no_name_that_means_nothing() {
    let suite = suite();
    suite.write("tier", "\u{feff}# quick\r\ngdb.rocm/step  # alone\r\n\r\ngdb.rocm/l*.exp\r\ngdb.base\r\n! *[n=2]\r\n");
    assert_takes(&suite, &["--tests-from", "tier"], "gdb.rocm/lanes[n=1] gdb.rocm/step gdb.base/step");
    assert_takes(&suite, &["--tests-from", "tier", "lanes"], "gdb.rocm/lanes[n=1]");
    assert_takes(suite.write("tier", "!gdb.*"), &["--tests-from", "tier"], "top");
    suite.write("tier", "top\ngdb.rocm/ste").run(&["--tests-from", "tier"]).exits(2).says("tier:2: no test's name");
    suite.write("tier", "# nothing").run(&["--tests-from", "tier"]).exits(2).says("names no test");
}

#[test]
fn several_targets_give_one_verdict_and_name_what_fails_on_one_alone() {
    let suite = Suite::new();
    suite.write("wavetest.toml", "[targets.hex]\nextends = 'host'\ndebugger-args = ['-iex', 'set output-radix 16']");
    suite
        .scenario("ten", "steps = [{ print = '10', value = '10' }]")
        .scenario("never", "steps = [{ assert = 'false' }]");
    suite.scenario("name", "steps = [{ command = 'echo x', expect = 'x' }]");
    let both = ["--target", "host,hex"];
    suite
        .run(&both)
        .exits(1)
        .says("6 tests: 3 failed, 3 passed")
        .says("failed only on hex: ten\n")
        .says("--exact ten@hex");
    let sum = suite.out("gdb.sum");
    let (host, hex) = sum.split_once("Running target unix/hex").unwrap();
    assert!(host.contains("PASS: scenarios/ten.exp") && hex.contains("FAIL: scenarios/ten.exp"), "{sum}");
    assert!(suite.out("report.html").contains("failed only on hex: ten") && suite.out("junit.xml").contains("ten@hex"));
    assert!(suite.out("gdb.log").contains("$1 = 10") && suite.out("gdb.log").contains("$1 = 0xa"));

    suite.run(&["--replay", "target/wavetest", "--target", "host,hex"]).exits(1).says("3 failed, 3 passed");
    let again = suite.run(&[&both[..], &["--rerun-failed", "--exact", "ten@hex"]].concat());
    again.exits(1).says("3 failed, 3 passed").omits("s] ten@host").says("s] ten@hex");

    let known = "[[failures]]\ntest = 'never'\nreason = 'r'\n[[failures]]\ntest = 'ten'\nreason = 'r'\nwhen = 'target.name == \"NAME\"'";
    for (name, code) in [("host", 1), ("hex", 0)] {
        suite.write("known.toml", known.replace("NAME", name));
        suite.run(&[&both[..], &["--known-failures", "known.toml"]].concat()).exits(code);
    }
    suite.write("known.toml", "[[failures]]\ntest = 'ten@hex'\nreason = 'r'");
    suite.run(&[&both[..], &["--known-failures", "known.toml", "ten"]].concat()).exits(0);
    suite.run(&["--target", "host,host"]).exits(2).says("twice");
    suite.run(&["--target", "host,nosuch"]).exits(2).says("no target `nosuch`");
}

#[test]
fn shards_of_several_targets_merge() {
    let suite = suite();
    suite.write("wavetest.toml", "targets.other.extends = 'host'");
    for shard in ["1", "2"] {
        suite.run(&["--target", "host,other", "--shard", &format!("{shard}/2"), "--out", shard]).exits(0);
    }
    suite.wavetest(&["merge", "1", "2", "--out", "all"]).exits(0).says("8 tests: 8 passed");
}

#[test]
fn a_file_with_errors_blocks_only_a_run_that_may_select_it() {
    let suite = Suite::new();
    suite.scenario("good", "tags = ['x']\nmatrix.n = [1]\nsteps = [{ assert = 'n == 1' }]");
    suite.scenario("bad", "steps = [{ prnt = '1' }]").write("list", "good");
    for arguments in [&["good"][..], &["--skip", "bad"], &["--tests-from", "list"], &["n=1"]] {
        suite.run(arguments).exits(0).says("1 test: 1 passed").says("errors that `wavetest check` shows: bad");
    }
    for arguments in [&[][..], &["good", "bad"], &["good", "bad[n=1]"], &["good", "n=2"], &["--tag", "x"]] {
        suite.run(arguments).exits(2).says("prnt");
    }
    suite.scenario("bad", "matrix.n = [1, 'oo']\nsteps = [{ prnt = 'good' }]").write("list", "*[n=1]");
    for arguments in [&["n=1"][..], &["1"], &["oo"], &["*[n=1]"], &["--tests-from", "list"]] {
        suite.run(arguments).exits(2).says("prnt");
    }
    suite.run(&["good"]).exits(0);
    suite.run(&["good[n=1]"]).exits(0);
}

#[test]
fn list_warns_of_a_filter_that_takes_nothing() {
    let suite = suite();
    assert_eq!(list(&suite, &["top", "nosuch"]).exits(0).says("warning").says("nosuch").stdout.trim(), "top");
}
