//! `--baseline` and `--label`.

use crate::support::{Output, Suite, WAVETEST, project};

/// A scenario with a step for each word: `ok`, `wrong`, `skip` or `crash`.
fn steps(words: &str) -> String {
    let step = |(number, word)| match word {
        "crash" => format!("{{ name = 's{number}', command = 'maint internal-error boom' }}"),
        _ => format!("{{ name = 's{number}', assert = '{}', requires = '{}' }}", word == "ok", word != "skip"),
    };
    format!("steps = [{}]", words.split(' ').enumerate().map(step).collect::<Vec<_>>().join(", "))
}

fn after_a_night_of(words: &str) -> Suite {
    let suite = Suite::with(&steps(words));
    suite.scenario("u", &steps("ok")).run(&["--out", "old"]);
    suite
}

#[test]
fn only_a_regression_fails_the_run_and_every_report_agrees() {
    let suite = after_a_night_of("ok wrong");
    for (now, code, said) in [
        ("ok wrong", 0, "0 regressions, 1 old failure, 0 fixed"),
        ("ok ok", 0, "0 regressions, 0 old failures, 1 fixed"),
        ("wrong wrong", 1, "PASS -> FAIL: scenarios/t.exp: s0"),
        ("ok wrong wrong", 1, "new -> FAIL: scenarios/t.exp: s2"),
        ("skip ok", 1, "LOST t: since the baseline: PASS -> UNSUPPORTED"),
        ("ok crash", 1, "FAIL -> UNRESOLVED: scenarios/t.exp: s1"),
    ] {
        suite.scenario("t", &steps(now));
        for baseline in ["old", "old/results.json", "old/gdb.sum"] {
            suite.run(&["--baseline", baseline]).exits(code).says(said);
        }
        let junit = suite.out("junit.xml");
        let passes = [
            suite.results()["verdict"] == "passed",
            suite.out("report.html").contains("<strong>Passed"),
            !junit.contains("<failure") && !junit.contains("<error"),
            !suite.out("gdb.sum").contains("REGRESSION"),
        ];
        assert_eq!(passes, [code == 0; 4], "{now}");
    }
}

#[test]
fn a_test_that_is_gone_is_a_regression_unless_a_filter_left_it_out() {
    let suite = after_a_night_of("ok ok");
    suite.run(&["--baseline", "old", "--exact", "u"]).exits(0);
    std::fs::remove_file(suite.path("scenarios/t.toml")).unwrap();
    suite.run(&["--baseline", "old"]).exits(1).says("now gone: scenarios/t.exp (2 checks)");
    assert!(suite.out("junit.xml").contains("<error"));
    suite.run(&["--baseline", "old", "--shard", "1/2", "--out", "1"]).exits(1);
    suite.run(&["--shard", "2/2", "--out", "2"]);
    suite.wavetest(&["merge", "1", "2", "--out", "merged"]).exits(2).says("baseline");
}

#[test]
fn a_debugger_that_did_not_start_last_night_either_is_no_pass() {
    let suite = Suite::with("steps = [{ print = '1', value = '1' }]");
    let broken = suite.script("broken", r#"case "$*" in *interactive-mode*) exit 1;; esac; exec gdb "$@""#);
    suite.run(&["--debugger", &broken, "--out", "old"]).exits(1);
    suite.run(&["--debugger", &broken, "--baseline", "old"]).exits(4).says("nothing was checked");
}

#[test]
fn a_rerun_keeps_the_baseline_and_the_labels() {
    let suite = after_a_night_of("wrong");
    suite.scenario("u", &steps("wrong")).run(&["--baseline", "old", "--label", "commit=1f3a"]).exits(1);
    for report in ["gdb.sum", "junit.xml", "report.html"] {
        assert!(suite.out(report).contains("1f3a"), "{report}");
    }
    suite.scenario("u", &steps("ok")).run(&["--rerun-failed"]).exits(0).says("1 old failure");
    assert_eq!(suite.results()["run"]["labels"]["commit"], "1f3a");

    // The commit is not that of another debugger.
    suite.run(&["--resume", "--debugger", &suite.script("rebuilt", r#"exec gdb "$@""#)]).says("labels are dropped");
    assert!(suite.results()["run"]["labels"].is_null());
}

#[test]
fn what_cannot_be_a_baseline_or_a_label_is_refused() {
    let suite = after_a_night_of("ok");
    suite.write("cut.json", &suite.read("old/results.json")[..300]).write("empty", "");
    for (arguments, message) in [
        (&["--baseline", "nosuch"][..], "nosuch does not exist"),
        (&["--baseline", "programs"], "holds no complete run"),
        (&["--baseline", "cut.json"], "cannot read"),
        (&["--baseline", "empty"], "holds no test results"),
        (&["--baseline", "old", "--build-only"], "only one has --build-only"),
        (&["--label", "1f3a"], "needs KEY=VALUE"),
        (&["--label", "a=1", "--label", "a=2"], "gives `a` twice"),
        (&["--baseline", "old", "--out", "old"], "which this run replaces"),
    ] {
        suite.run(arguments).exits(2).says(message);
    }
}

#[test]
fn the_nightly_recipe_compares_each_night_with_the_last_complete_one() {
    let page = std::fs::read_to_string(project().join("docs/nightly.md")).unwrap();
    let recipe = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap().replace("\\\n", "");
    assert!(recipe.starts_with("wavetest run ") && recipe.lines().count() == 1, "{recipe}");
    let suite = Suite::with(&steps("ok wrong"));
    let night = |date: &str, more: &str| {
        suite.script("bin/date", &format!("echo {date}"));
        let command =
            recipe.trim().replace("wavetest run", &format!("{WAVETEST} run {more}")).replace("rocm ", "host ");
        Output::of(suite.program("sh").args(["-c", &format!("PATH=$PWD/bin:$PATH; {command}")]))
    };
    night("monday", "").exits(1).says("has no earlier run like this yet");
    night("tuesday", "").exits(0).says("against results/monday");
    suite.scenario("t", &steps("wrong wrong")).scenario("u", &steps("ok"));
    night("wednesday", "--fail-fast -j 1 --cache fresh").exits(1).says("against results/tuesday");
    suite.run(&["--out", "results/by-hand", "--exact", "u"]).exits(0);
    night("thursday", "").exits(1).says("against results/tuesday").says("1 regression");
}

#[test]
fn a_test_that_is_gone_counts_if_the_filters_would_take_it() {
    let suite = after_a_night_of("ok");
    suite.scenario("tm", "matrix.n = [1, 2]\nsteps = [{ assert = 'n > 0' }]").run(&["--out", "old"]).exits(0);
    suite.run(&["--baseline", "old", "tm[n=1]"]).exits(0);
    std::fs::remove_file(suite.path("scenarios/t.toml")).unwrap();
    for filter in [&["t*"][..], &["--skip", "u"]] {
        suite.run(&[&["--baseline", "old"], filter].concat()).exits(1).says("now gone: scenarios/t.exp (1 check)\n");
    }
    suite.run(&["--baseline", "old", "tm"]).exits(0);
}

#[test]
fn a_folder_gives_no_baseline_of_another_architecture_or_other_flags() {
    let suite = Suite::with(&steps("ok ok"));
    let night = |out: &str, more: &[&str]| suite.run(&[&["--baseline", "r", "--out", out, "--arch"], more].concat());
    night("r/1", &["one"]).exits(0);
    suite.scenario("t", &steps("ok wrong"));
    night("r/other-arch", &["two"]).exits(1).says("has no earlier run like this");
    night("r/other-flag", &["one", "--flag", "-O2"]).exits(1).says("has no earlier run like this");
    night("r/2", &["one"]).exits(1).says("against r/1");
    night("r/3", &["two"]).exits(0).says("against r/other-arch");
    // It keeps its baseline, though the folder has got later runs.
    night("r/4", &["one"]).exits(0);
    suite.run(&["--rerun-failed", "--out", "r/2"]).exits(1).says("against r/1");
}

#[test]
fn a_failure_is_not_old_if_it_has_passed_in_a_later_run_with_filters() {
    let suite = after_a_night_of("wrong");
    suite.run(&["--out", "r/1"]).exits(1);
    suite.scenario("t", &steps("ok")).run(&["--out", "r/2", "--skip", "u"]).exits(0);
    suite.scenario("t", &steps("wrong")).run(&["--out", "r/3", "--baseline", "r"]).exits(1).says("against r/1");
}

#[test]
fn beside_an_old_failure_a_check_that_passes_in_any_attempt_has_passed() {
    let suite = Suite::new();
    let next = suite.script("next", r#"cd "${0%/*}"; code=$(head -n 1 codes); sed -i 1d codes; exit $code"#);
    suite
        .scenario("u", &steps("ok"))
        .scenario("t", &format!("steps = [{{ assert = 'false' }}, {{ shell = ['{next}'] }}]"));
    let run = |codes: &str, more: &[&str]| suite.write("codes", codes).run(&[&["--retries", "1"], more].concat());
    run("0\n0\n", &["--out", "sound"]).exits(1);
    run("1\n0\n", &["--baseline", "sound"]).exits(0);
    run("0\n1\n", &["--baseline", "sound", "--out", "flaky"]).exits(0);
    run("1\n1\n", &["--baseline", "flaky"]).exits(1);
}

#[test]
fn a_regression_is_named_by_its_new_failure_and_a_listed_step_is_none() {
    let suite = after_a_night_of("wrong ok");
    suite.scenario("t", &steps("wrong wrong")).run(&["--baseline", "old"]).exits(1).says("t: s1: ");
    assert!(suite.out("junit.xml").contains("<failure message=\"s1: "));
    suite.write("known.toml", "[[failures]]\ntest = 't'\nreason = 'a bug'\nsteps = ['s1']");
    suite.run(&["--baseline", "old", "--known-failures", "known.toml"]).exits(0).says("1 old failure");
}

#[test]
fn the_rerun_of_a_nights_failure_leaves_the_night_as_it_was() {
    let suite = Suite::with(&steps("wrong"));
    let night = suite.run(&["--baseline", "r", "--out", "r/1"]).exits(1);
    let rerun = night.stdout.lines().find_map(|line| line.trim().strip_prefix("rerun: wavetest ")).unwrap();
    let before = suite.read("r/1/results.json");
    suite
        .scenario("t", &steps("ok"))
        .wavetest(&rerun.split(' ').map(|word| word.trim_matches('\'')).collect::<Vec<_>>())
        .exits(0)
        .says("1 passed");
    assert_eq!(suite.read("r/1/results.json"), before);
}
