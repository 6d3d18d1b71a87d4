//! `--max-test-time`: a bound on one attempt.

use crate::support::{Output, Suite, eventually, processes_in, signal, with_long_enough_timeout};

#[test]
fn it_cuts_every_kind_of_wait_and_nothing_excuses_that() {
    let endless = [
        "command = 'shell sleep 1000'",
        "wait = 'never'",
        "quiet = 1000, forbid = 'never'",
        "shell = ['sleep', '1000']",
        "spawn = ['sleep', '1000'], as = 'it', ready = 'never'",
        "command = 'shell sleep 0.01', until = 'never', limit = 900000",
        "for = { _n = 'range(9000)' }, steps = [{ name = 'endless', shell = ['sleep', '0.1'] }]",
    ];
    let suite = Suite::new();
    for (index, action) in endless.iter().enumerate() {
        let step = format!("{{ name = 'endless', {action}, timeout = 1000, kfail = 'a bug' }}");
        suite.scenario(&format!("t{index}"), &format!("steps = [{step}, {{ restart = {{}} }}, {{ assert = 'true' }}]"));
    }
    suite.run(&["-j", "7", "--max-test-time", "1", "--timeout-factor", "1000"]).exits(1).says("7 failed");
    for (index, action) in endless.iter().enumerate() {
        let result = suite.result(&format!("t{index}"));
        let steps = result["attempts"][0]["steps"].as_array().unwrap();
        let failures: Vec<_> = steps.iter().filter(|step| !step["failure"].is_null()).collect();
        assert_eq!(failures, [steps.last().unwrap()], "{action}");
        assert_eq!(failures[0]["failure"]["kind"], "out-of-time");
        assert_eq!(failures[0]["failure"]["message"], "the test reached --max-test-time (1s) at `endless`");
    }
    assert_eq!(processes_in(&suite.root), [0_u32; 0]);
    suite.run(&["--replay", "target/wavetest"]).exits(1).says("7 failed");
}

#[test]
fn an_excused_hang_that_the_bound_cut_is_green_neither_live_nor_in_a_replay() {
    let suite = Suite::with("steps = [{ name = 'hang', shell = ['sleep', '1000'], timeout = 0.2, xfail = 'a bug' }]");
    suite.run(&["--max-test-time", "1000"]).exits(0);
    suite.edit("scenarios/t.toml", "0.2", "1000");
    suite.write("known.toml", "[[failures]]\ntest = 't'\nsteps = ['hang']\nreason = 'a bug'");
    suite.run(&["--max-test-time", "0.2", "--known-failures", "known.toml"]).exits(1);
    assert_eq!(suite.statuses(), "UNRESOLVED");
    suite.run(&["--replay", "target/wavetest"]).exits(1).says("reached --max-test-time");
}

#[test]
fn it_cuts_a_build_that_a_step_asks_for_and_a_debugger_that_does_not_quit() {
    let suite = Suite::new();
    let compiler = suite.script("slow-cc", r#"case "$*" in *SLOW*) sleep 1000 ;; esac; exec cc "$@""#);
    suite.scenario(
        "build",
        "builds.late = { program = 'sample.c', flags = ['-D${word}'] }
        steps = [{ shell = ['echo', 'SLOW'], expect = '(?<word>SLOW)' }, { shell = ['${builds.late}'] }]",
    );
    suite.scenario("quit", "steps = [{ command = \"define hook-quit\\nshell sleep 1000\\nend\" }]");
    suite.run(&["--cc", &compiler, "--max-test-time", "2", "--timeout-factor", "100"]).exits(1).says("2 failed");
    for name in ["build", "quit"] {
        let result = suite.result(name);
        let steps = result["attempts"][0]["steps"].as_array().unwrap();
        assert_eq!(steps.last().unwrap()["failure"]["kind"], "out-of-time", "{name}");
    }
}

#[test]
fn time_suspended_does_not_count() {
    with_long_enough_timeout(|seconds| {
        let step = "cd ${programs}; touch started; until [ -e go ]; do sleep 0.01; done";
        let suite = Suite::with(&format!("steps = [{{ shell = ['sh', '-c', '{step}'], timeout = 1000 }}]"));
        let mut runner = suite.spawn(&["run", "--max-test-time", &seconds.to_string()]);
        eventually("it starts", || suite.path("programs/started").exists() || runner.try_wait().unwrap().is_some());
        if runner.try_wait().unwrap().is_none() {
            signal(runner.id(), libc::SIGSTOP);
            std::thread::sleep(std::time::Duration::from_secs(seconds));
            signal(runner.id(), libc::SIGCONT);
            suite.write("programs/go", "");
        }
        Output::wait(runner).code == 0
    });
}

#[test]
fn a_bound_that_is_no_time_is_refused() {
    let suite = Suite::with("steps = [{ assert = 'true' }]");
    for bound in ["0", "nan", "inf", "1e30", "5m"] {
        suite.run(&["--max-test-time", bound]).exits(2).says("expected a number of seconds");
    }
}
