//! `--max-run-time`, and the list of the slowest tests.

use crate::support::{Suite, processes_in, with_long_enough_timeout};

/// Of its three tests, `b` waits until the file `go` exists.
fn stuck_suite() -> Suite {
    let suite = Suite::new();
    let wait = suite.script("wait", &format!("until [ -e {} ]; do sleep 0.05; done", suite.path("go").display()));
    suite.scenario("a", "steps = [{ assert = 'true' }]").scenario("c", "steps = [{ assert = 'true' }]");
    suite
        .scenario("b", &format!("steps = [{{ name = 'stuck', shell = ['{wait}'], timeout = 1000, xfail = 'a bug' }}]"));
    suite
}

#[test]
fn a_run_that_is_cut_short_writes_its_reports_is_never_green_and_can_be_resumed() {
    with_long_enough_timeout(|seconds| {
        let suite = stuck_suite();
        let output = suite.run(&["-j", "1", "--cache", "cache", "--max-run-time", &seconds.to_string()]).exits(2);
        if !output.text().contains("b did not finish: it was at `stuck`") {
            return false;
        }
        output.says("1 test did not run: the run reached --max-run-time");
        assert_eq!(processes_in(&suite.root), [0_u32; 0]);
        assert_eq!(suite.statuses(), "PASS UNRESOLVED UNRESOLVED");
        assert_eq!(suite.results()["verdict"], "out-of-time");
        assert_eq!(suite.out("junit.xml").matches("<error").count(), 2);
        assert!(suite.out("report.html").contains("<strong>Out of time"));

        suite.write("go", "").edit("scenarios/b.toml", ", xfail = 'a bug'", "");
        suite.run(&["--resume", "--max-run-time", "1000"]).exits(0).says("3 passed");
        true
    });
}

#[test]
fn a_shard_that_is_cut_short_merges_into_a_run_that_is_cut_short() {
    let suite = stuck_suite();
    suite.run(&["--shard", "1/2", "--out", "1", "--max-run-time", "1000"]).exits(0);
    suite.run(&["--shard", "2/2", "--out", "2", "--max-run-time", "0.5"]).exits(2);
    suite.wavetest(&["merge", "1", "2", "--out", "merged"]).exits(2).says("--max-run-time").says("2 passed");
    assert!(suite.read("merged/report.html").contains("<strong>Out of time"));
}

#[test]
fn the_slowest_tests_are_named() {
    let suite = Suite::with("matrix.s = [0, 1]\nsteps = [{ shell = ['sleep', '${s}'] }]");
    let output = suite.run(&[]).exits(0).stdout;
    assert!(output.lines().any(|line| line.starts_with("slowest: ") && line.contains("t[s=1] ")), "{output}");
    assert!(suite.out("report.html").contains("Slowest tests"));
}
