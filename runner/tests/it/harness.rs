//! The `cargo test` door: the project's own three-line test binary, pointed at other suites.

use crate::support::{Output, Suite, eventually, processes_in, project, signal};
use std::process::Command;
use std::sync::LazyLock;

static BINARY: LazyLock<String> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--no-run", "--test", "scenarios", "--message-format=json"]).current_dir(project());
    let messages = String::from_utf8(cargo.output().unwrap().stdout).unwrap();
    let messages = messages.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let built = messages.filter(|message| message["target"]["name"] == "scenarios");
    built.filter_map(|message| Some(message["executable"].as_str()?.to_string())).next().unwrap()
});

fn libtest(suite: &Suite, arguments: &[&str]) -> Command {
    let mut command = suite.program(&*BINARY);
    command.args(arguments);
    command
}

fn mixed_suite() -> Suite {
    let suite = Suite::new();
    suite.scenario("m", "matrix.n = [1, 2]\nsteps = [{ print = '${n}', value = '1' }]");
    suite.scenario("skipped", "requires = 'false'\nsteps = [{ print = '1' }]");
    suite.scenario("idle", "steps = [{ requires = \"target.name == 'rocm'\", print = '1' }]");
    suite
}

#[test]
fn each_combination_is_a_test_and_a_new_file_needs_no_rebuild() {
    let suite = mixed_suite();
    let output = Output::of(&mut libtest(&suite, &[])).exits(101).says("target host (as asked)");
    let output = output.says("1 passed; 1 failed; 2 ignored").says("scenarios/m.toml:2").says("transcript.log");
    output.says("cargo test -- --exact 'm[n=2]'");
    assert_eq!(suite.statuses(), "UNSUPPORTED PASS FAIL UNSUPPORTED");
    suite.scenario("new", "steps = [{ print = '1' }]");
    Output::of(&mut libtest(&suite, &["--skip", "n=2"])).exits(0).says("2 passed; 0 failed");
}

#[test]
fn a_filter_for_other_tests_runs_nothing_and_keeps_the_results() {
    let suite = mixed_suite();
    Output::of(&mut libtest(&suite, &["n=1"])).exits(0).says("1 passed");
    Output::of(&mut libtest(&suite, &["some_unit_test"])).exits(0).says("0 passed");
    assert_eq!(suite.statuses(), "PASS");
}

#[test]
fn a_broken_file_is_a_failing_test() {
    let suite = mixed_suite();
    suite.scenario("broken", "steps = [{ prnt = '1' }]");
    Output::of(&mut libtest(&suite, &["--skip", "n=2"])).exits(101).says("1 passed; 1 failed").says("`print`");
    assert_eq!(suite.sum()[0], "UNRESOLVED: load");
    Output::of(&mut libtest(&suite, &["--exact", "broken[n=1]"])).exits(101);
    Output::of(&mut libtest(&suite, &["--exact", "m[n=1]"])).exits(0);
    Output::of(&mut libtest(&Suite::new(), &[])).exits(2).says("no test to run");
}

#[test]
fn options_come_from_variables() {
    let suite = Suite::with("program = 'sample.c'\ndefines.START = 1\nsteps = [{ print = 'counter', value = '2' }]");
    let with = |name: &str, value: &str| Output::of(libtest(&suite, &[]).env(name, value));
    with("WAVETEST_DEFINE", "START=2").exits(0);
    with("WAVETEST_FAIL_FAST", "1").exits(101);
    with("WAVETEST_RETRIES", "many").exits(2).says("WAVETEST_").says("retries");
    with("WAVETEST_DEBUGGER", "/no/such/gdb").exits(2).says("not usable");
}

/// As nextest does it: list, list the ignored, then one process a test.
#[test]
fn processes_of_one_nextest_run_make_one_report() {
    let suite = mixed_suite();
    let list = |more: &[&str]| Output::of(libtest(&suite, &["--list", "--format", "terse"]).args(more)).exits(0).stdout;
    assert_eq!(list(&[]), "idle: test\nm[n=1]: test\nm[n=2]: test\nskipped: test\n");
    assert_eq!(list(&["--ignored"]), "idle: test\nskipped: test\n");
    let start = |run: &str, name: &str| {
        libtest(&suite, &["--exact", name, "--nocapture"]).env("NEXTEST_RUN_ID", run).spawn().unwrap()
    };
    assert_eq!([start("1", "m[n=1]"), start("1", "m[n=2]")].map(|child| Output::wait(child).code), [0, 101]);
    assert_eq!(suite.statuses(), "PASS FAIL");
    Output::wait(start("2", "m[n=1]")).exits(0);
    assert_eq!(suite.statuses(), "PASS");
}

#[test]
fn a_signal_leaves_results_and_no_process() {
    let suite = Suite::with("timeout = 1000\nsteps = [{ command = 'shell touch hanging; sleep 1000' }]");
    let child = libtest(&suite, &[]).spawn().unwrap();
    eventually("it hangs", || suite.path("target/wavetest/logs/t/scratch/hanging").exists());
    signal(child.id(), libc::SIGTERM);
    Output::wait(child).exits(143).says("interrupted");
    assert_eq!((suite.statuses().as_str(), processes_in(&suite.root).len()), ("UNRESOLVED", 0));
}

const PASSES: &str = "steps = [{ assert = 'true' }]";
const FAILS: &str = "steps = [{ assert = 'false' }]";

fn under_nextest(suite: &Suite, run: &str, arguments: &[&str]) -> Command {
    let mut command = libtest(suite, arguments);
    command.env("NEXTEST", "1").env("NEXTEST_RUN_ID", run);
    command
}

#[test]
fn the_verdict_is_that_of_wavetest_run() {
    let suite = Suite::with("tags = ['core']\nrequires = 'false'\nsteps = [{ print = '1' }]");
    let with = |name: &str, value: &str| Output::of(libtest(&suite, &[]).env(name, value));
    with("WAVETEST_TAG", "core").exits(4).says("nothing was checked");
    assert!(suite.out("junit.xml").contains("nothing was checked"));
    with("WAVETEST_TAG", "croe").exits(2).says("no scenario has the tag `croe`");
    suite.scenario("a", FAILS).scenario("b", PASSES);
    Output::of(libtest(&suite, &["--test-threads", "1"]).env("WAVETEST_FAIL_FAST", "1")).exits(101);
    with("WAVETEST_RESUME", "1").exits(101).says("1 passed; 1 failed");
    Output::of(libtest(&suite, &["--exact", "b"]).env("WAVETEST_RERUN_FAILED", "1"))
        .exits(101)
        .says("a failed earlier");
}

#[test]
fn libtests_flags_mean_what_they_mean_to_libtest() {
    let suite = Suite::new();
    let busy = suite.path("busy");
    let alone =
        format!("steps = [{{ shell = ['mkdir', {busy:?}] }}, {{ print = '1' }}, {{ shell = ['rmdir', {busy:?}] }}]");
    ["apple", "pear", "plum"].iter().for_each(|name| _ = suite.scenario(name, &alone));
    let run = |arguments: &[&str]| Output::of(libtest(&suite, arguments).env("RUST_TEST_THREADS", "1")).exits(0);
    run(&["apple", "pear", "other_binary", "--no-capture"]).says("2 passed");
    assert_eq!(suite.results()["run"]["options"]["jobs"][0], "1");
    run(&["--ignored"]).says("0 passed");
    let json = run(&["-Zunstable-options", "--format", "json"]).stdout;
    assert!(json.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()), "{json}");
}

#[test]
fn nextest_refuses_what_it_cannot_honour_and_lists_known_failures_as_ignored() {
    let suite = Suite::with(FAILS);
    let list = |name: &str, value: &str| {
        Output::of(under_nextest(&suite, "1", &["--list", "--format", "terse", "--ignored"]).env(name, value))
    };
    for (name, value) in
        [("WAVETEST_SHARD", "1/2"), ("WAVETEST_BLESS", "1"), ("WAVETEST_BASELINE", "old"), ("WAVETEST_FAIL_FAST", "1")]
    {
        list(name, value).exits(2).says(name).says("nextest");
    }
    suite.write("known.toml", "[[failures]]\ntest = 't'\nreason = 'a bug'\n");
    assert_eq!(list("WAVETEST_KNOWN_FAILURES", "known.toml").exits(0).stdout, "t: test\n");
}

#[test]
fn a_retry_by_nextest_keeps_the_failed_attempt() {
    let suite = Suite::new();
    let marker = suite.path("failed");
    suite.scenario(
        "t",
        &format!("steps = [{{ shell = ['sh', '-c', 'test -e {0} || ! touch {0}'] }}]", marker.display()),
    );
    let attempt =
        |number: &str| Output::of(under_nextest(&suite, "1", &["--exact", "t"]).env("NEXTEST_ATTEMPT", number));
    attempt("1").exits(101);
    attempt("2").exits(0);
    assert_eq!(suite.result("t")["outcome"], "flaky");
    assert!(
        suite.out("logs/t/transcript.log").contains("FAIL")
            && suite.out("logs/t/attempt-2/transcript.log").contains("PASS")
    );
}

/// Whichever process is the last, and however the others overlap with it, the reports have every test.
#[test]
fn nextests_last_process_writes_the_reports_for_all() {
    let suite = Suite::new();
    suite.scenario("t", "matrix.n = 'range(12)'\nsteps = [{ assert = 'n != 7' }]");
    for (run, slots) in [("one slot", 1), ("three slots", 3)] {
        std::thread::scope(|scope| {
            for slot in 0..slots {
                let suite = &suite;
                scope.spawn(move || {
                    for n in (slot..12).step_by(slots) {
                        let mut test = under_nextest(suite, run, &["--exact", &format!("t[n={n}]")]);
                        Output::of(test.env("NEXTEST_TEST_THREADS", slots.to_string())).exits(if n == 7 {
                            101
                        } else {
                            0
                        });
                    }
                });
            }
        });
        assert_eq!(suite.results()["tests"].as_array().unwrap().len(), 12, "{run}");
        assert_eq!((suite.statuses().matches("PASS").count(), &suite.results()["verdict"]), (11, &"failed".into()));
    }
}

#[test]
fn a_second_nextest_run_does_not_take_the_first_ones_folder() {
    let suite = Suite::new();
    let hold = suite.script("hold", r#"cd "${0%/*}"; touch reached; until [ -e go ]; do sleep 0.05; done"#);
    suite.scenario("t", &format!("timeout = 1000\nsteps = [{{ shell = ['{hold}'] }}]")).scenario("u", PASSES);
    let first = under_nextest(&suite, "1", &["--exact", "t"]).spawn().unwrap();
    eventually("the first run is under way", || suite.path("reached").exists());
    Output::of(&mut under_nextest(&suite, "2", &["--exact", "u"])).exits(2).says("another run is writing");
    suite.write("go", "");
    Output::wait(first).exits(0);
    Output::of(&mut under_nextest(&suite, "3", &["--exact", "u"])).exits(0);
    Output::of(&mut under_nextest(&suite, "1", &["--exact", "u"])).exits(2).says("has replaced this run's results");
}

#[test]
fn the_options_of_a_nightly_run_work_as_variables() {
    let suite = mixed_suite();
    let run = |name: &str, value: &str| Output::of(libtest(&suite, &[]).env(name, value));
    run("WAVETEST_OUT", "old").exits(101);
    run("WAVETEST_BASELINE", "old").exits(0).says("0 regressions, 1 old failure");
    run("WAVETEST_BISECT", "1").exits(1);
    run("WAVETEST_LABEL", "commit=1f3a 'note=a, b'").exits(101);
    assert_eq!(suite.results()["run"]["labels"], serde_json::json!({ "commit": "1f3a", "note": "a, b" }));
    suite.scenario("m", "steps = [{ shell = ['sleep', '1000'], timeout = 1000 }]");
    run("WAVETEST_MAX_RUN_TIME", "1").exits(2).says("--max-run-time");
    assert_eq!(suite.results()["verdict"], "out-of-time");
}
