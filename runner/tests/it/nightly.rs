//! Retries, rounds, known failures, and runs that build on earlier ones.

use crate::support::{Output, Suite, eventually, processes_in, signal};

/// Notes its name in the file `ran`, and passes if `test` holds. `$n` counts its runs from 1.
fn passes_if(suite: &Suite, name: &str, test: &str) {
    let script = format!("cd \"$0/..\"; echo {name} >>ran; n=$(grep -cx {name} ran); {test}");
    let step = format!("{{ name = 'check', shell = ['sh', '-c', '''{script}''', '${{programs}}'] }}");
    suite.scenario(name, &format!("timeout = 1000\nsteps = [{step}]"));
}

fn suite_of(tests: &[(&str, &str)]) -> Suite {
    let suite = Suite::new();
    tests.iter().for_each(|(name, test)| passes_if(&suite, name, test));
    suite
}

fn ran(suite: &Suite) -> String {
    suite.read("ran").split_whitespace().collect()
}

#[test]
fn a_pass_on_a_retry_is_flaky_and_every_attempt_is_kept() {
    let suite = suite_of(&[("a", "[ $n = 3 ]"), ("b", "true")]);
    suite.run(&["--retries", "1", "-j", "1"]).exits(1);
    assert_eq!(ran(&suite), "aab");
    suite.write("ran", "").run(&["--retries", "5"]).exits(0).says("FLAKY a: passed on attempt 3");
    assert_eq!((suite.statuses().as_str(), &suite.result("a")["outcome"]), ("PASS PASS", &"flaky".into()));
    for (folder, result) in [("a", "FAIL"), ("a/attempt-2", "FAIL"), ("a/attempt-3", "PASS")] {
        assert!(suite.out(&format!("logs/{folder}/transcript.log")).contains(result));
    }
}

#[test]
fn repeat_reports_tests_that_disagree_with_themselves() {
    let suite = suite_of(&[("a", "[ $n != 2 ]"), ("b", "true"), ("c", "false")]);
    suite.run(&["--repeat", "4", "-j", "1"]).exits(1).says("INCONSISTENT a: failed in 1 of 4 rounds");
    assert_eq!(ran(&suite).len(), 12);
    assert_eq!(["a", "b", "c"].map(|name| suite.result(name)["outcome"].clone()), ["inconsistent", "passed", "failed"]);
    assert_eq!(suite.statuses(), "FAIL PASS FAIL");
    suite.run(&["--repeat", "2", "--retries", "1"]).exits(2);
}

#[test]
fn fail_fast_then_rerun_failed() {
    let suite = suite_of(&[("a", "true"), ("b", "[ -e mended ]"), ("c", "true")]);
    suite.run(&["--fail-fast", "-j", "1"]).exits(1).says("1 test did not run");
    assert_eq!((ran(&suite).as_str(), suite.statuses().as_str()), ("ab", "PASS FAIL UNTESTED"));
    suite.write("ran", "").run(&["--rerun-failed"]).exits(1);
    assert_eq!((ran(&suite).len(), suite.statuses().as_str()), (2, "PASS FAIL PASS"));
    suite.write("ran", "").write("mended", "").run(&["--rerun-failed"]).exits(0).says("3 passed");
    assert_eq!(ran(&suite), "b");
    suite.run(&["--rerun-failed"]).exits(0);
    assert_eq!(ran(&suite), "b");
    assert_eq!(suite.statuses(), "PASS PASS PASS");
    suite.run(&["--rerun-failed", "--out", "empty"]).exits(2).says("results.json");
}

#[test]
fn the_longest_tests_start_first() {
    let suite = suite_of(&[("a", "true"), ("b", "true"), ("c", "true")]);
    let run = || suite.write("ran", "").run(&["-j", "1", "--cache", "cache"]).exits(0);
    run();
    let timings = std::fs::read_dir(suite.path("cache/timings")).unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(&timings).unwrap().contains("\"c\""));
    std::fs::write(timings, r#"{"a": 1, "b": 3, "c": 2}"#).unwrap();
    run();
    assert_eq!(ran(&suite), "bca");
}

#[test]
fn nothing_finished_is_lost_to_a_signal_and_resume_completes_the_run() {
    for (number, code) in [(libc::SIGINT, 130), (libc::SIGTERM, 143), (libc::SIGKILL, -1)] {
        let hangs_once = "[ $n = 2 ] || { touch hanging; sleep 1000; }";
        let suite = suite_of(&[("a", "true"), ("b", "false"), ("c", hangs_once), ("d", "true"), ("left-out", "true")]);
        let runner = suite.spawn(&["run", "-j", "1", "--skip", "left-out", "--cache", "cache"]);
        eventually("the third test hangs", || suite.path("hanging").exists());
        eventually("two results are on disk", || suite.out("journal.jsonl").matches("{\"finished\"").count() == 2);
        signal(runner.id(), number);
        Output::wait(runner).exits(code);
        eventually("all are dead", || processes_in(&suite.root).is_empty());
        if number != libc::SIGKILL {
            assert_eq!(suite.statuses(), "PASS FAIL UNRESOLVED UNRESOLVED");
        }
        suite.run(&["--resume", "--arch", "other"]).exits(2).says("another architecture");
        suite.run(&["--resume", "-j", "1", "--cache", "cache"]).exits(1).says("4 tests: 1 failed, 3 passed");
        assert_eq!((ran(&suite).as_str(), suite.statuses().as_str()), ("abccd", "PASS FAIL PASS PASS"));
        assert!(suite.out("gdb.log").contains("echo a >>ran"));
        suite.run(&["--resume"]).exits(1);
        assert_eq!(ran(&suite), "abccd");
    }
}

#[test]
fn amds_ignore_list() {
    let suite = suite_of(&[("gdb.rocm/a", "false"), ("gdb.rocm/b", "true"), ("c", "false")]);
    let list = r#"{"Generic": ["gdb.rocm/a.exp", "gdb.rocm/b.exp", "gdb.rocm/z.exp"], "GCC": [], "LLVM": ["scenarios/c.exp"]}"#;
    let run = || suite.run(&["--known-failures", "ignore.json"]);
    suite.write("ignore.json", list);
    let output = run().exits(1).says("gdb.rocm/b.exp is listed as a known failure but no longer fails");
    output.says("name no test: gdb.rocm/z.exp").says("1 failed, 1 failed as known");
    suite.write("ignore.json", r#"{"Generic": ["gdb.rocm/a.exp"], "GCC": ["scenarios/c.exp"]}"#);
    run().exits(0).omits("no longer fails");
    assert_eq!(suite.statuses(), "FAIL PASS FAIL");
    suite.write("ignore.json", r#"{"Generic": "gdb.rocm/a.exp"}"#);
    run().exits(2).says("ignore.json").says("line 1");
}

#[test]
fn known_failures_with_reasons_conditions_and_steps() {
    let suite = Suite::with(
        "matrix.n = [1, 2]\nsteps = [{ name = 'old', assert = 'n == 1' }, { name = 'new', assert = 'true' }]",
    );
    let run = |entry: &str| {
        suite.write("known.toml", format!("[[failures]]\n{entry}")).run(&["--known-failures", "known.toml"])
    };
    run("test = 't'\nreason = 'bug 12'").exits(0).says("known failure: bug 12").omits("no longer");
    run("test = 't[n=1]'\nreason = 'x'").exits(1).says("t[n=1] is listed");
    run("test = 't'\nreason = 'x'\nwhen = \"target.name == 'host'\"").exits(0);
    run("test = 't'\nreason = 'x'\nwhen = \"target.name == 'rocm'\"").exits(1);
    run("test = 't'\nreason = 'x'\nsteps = ['old']").exits(0);
    run("test = 't'\nreason = 'x'\nsteps = ['new']").exits(1);
    run("test = 't'").exits(2).says("`reason` is missing");
    run("test = 't'\nreason = 'x'\nwhen = 'taget.name'").exits(2).says("known.toml:4:8");
}

#[test]
fn repro_repeats_a_test_with_the_compiler_and_debugger_alone() {
    let suite = Suite::named("it's (x)");
    let kernel = "#include <hip/hip_runtime.h>\n__global__ void k(int n) {}\nint main() { k<<<1, 1>>>(N); return hipDeviceSynchronize(); }";
    suite.write("programs/k.cpp", kernel).scenario(
        "t",
        r#"program = "k.cpp"
           defines = { N = 41 }
           steps = [{ run-to = "k" }, { print = "n + 1", value = "0" }, { command = '''echo '$(id)`"\n''', expect = 'id' },
                    { shell = ["echo", "from the host"] }, { command = "kill", answer = "y", expect = 'killed' }]"#,
    );
    suite.run(&["--cache", "cache"]).exits(1);
    std::fs::remove_dir_all(suite.path("cache")).unwrap();
    std::fs::rename(suite.path("target/wavetest"), suite.path("moved")).unwrap();
    let output = Output::of(&mut suite.program(suite.path("moved/logs/t/repro.sh"))).exits(0);
    output.says("k (n=41)").says("$1 = 42").says("'$(id)`\"").says("from the host").says("killed");
}
