//! The evidence that a hang leaves.

use crate::support::{Output, Suite, needed, processes_in};
use serde_json::Value;

const SPINS: &str = "void spin_for_ever(void) { for (;;); }\nint main(void) { spin_for_ever(); }\n";
/// Has the debugger wait in `pause`, deaf to Ctrl-C and SIGTERM.
const DEAF: &str = "python import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [2, 15]); signal.pause()";

fn spinning(top: &str, steps: &str) -> String {
    format!("program = 'spins.c'\n{top}\nsteps = [{{ run-to = 'spin_for_ever' }}, {steps}]")
}

fn suite() -> Suite {
    let suite = Suite::new();
    suite.write("programs/spins.c", SPINS);
    suite
}

/// The test's first failure.
fn failure(suite: &Suite, test: &str) -> Value {
    let steps = suite.result(test)["attempts"][0]["steps"].clone();
    steps.as_array().unwrap().iter().map(|step| step["failure"].clone()).find(|it| !it.is_null()).unwrap()
}

/// The part of its evidence whose title begins so.
#[track_caller]
pub fn evidence(suite: &Suite, test: &str, title: &str) -> String {
    let failure = failure(suite, test);
    let mut parts = failure["evidence"].as_array().into_iter().flatten();
    let part = parts.find(|part| part["title"].as_str().unwrap().starts_with(title));
    part.unwrap_or_else(|| panic!("no `{title}` in {failure:#}"))["text"].as_str().unwrap().to_string()
}

#[test]
fn a_program_that_spins_leaves_its_backtrace_however_it_was_resumed() {
    let never = "{ wait = 'never', timeout = 0.5 }";
    let ways = [
        ("foreground", "", "{ continue-to-exit = 0, timeout = 0.5 }".to_string()),
        ("background", "", format!("{{ command = 'continue &', expect = 'Continuing' }}, {never}")),
        (
            "non-stop",
            "debugger-args = ['-iex', 'set non-stop on']",
            format!("{{ command = 'continue &', expect = 'Continuing' }}, {never}"),
        ),
        ("mi", "interpreter = 'mi'", "{ continue-to-exit = 0, timeout = 0.5 }".to_string()),
        (
            "mi-async",
            "interpreter = 'mi'\ndebugger-args = ['-iex', 'set mi-async on']",
            format!("{{ command = '-exec-continue' }}, {never}"),
        ),
    ];
    let suite = suite();
    ways.iter().for_each(|(name, top, steps)| _ = suite.scenario(name, &spinning(top, steps)));
    let output = suite.run(&[]).exits(1).says("5 failed").says("it hung at `continue` in spin_for_ever");
    output.says("FAIL foreground: continue to exit: timed out after 500ms in spin_for_ever");
    for (name, ..) in ways {
        let backtrace = evidence(&suite, name, "thread apply all backtrace");
        assert!(backtrace.contains("spin_for_ever () at") && backtrace.contains("in main ()"), "{name}: {backtrace}");
        assert!(evidence(&suite, name, "The test's processes").contains("spins: running"), "{name}");
        assert!(suite.out(&format!("logs/{name}/transcript.log")).contains("\n# #1 "), "{name}");
        assert_eq!(failure(&suite, name)["kind"], "timeout");
    }
    assert_eq!(processes_in(&suite.root), [0_u32; 0]);

    suite.run(&["--replay", "target/wavetest", "--out", "replayed"]).exits(1);
    suite.wavetest(&["compare", "target/wavetest", "replayed"]).exits(0).says("13 checks unchanged");
}

#[test]
fn the_bound_on_a_test_leaves_it_too_also_inside_wrappers_which_still_clean_up() {
    let suite = suite();
    suite.scenario("t", &spinning("", "{ continue-to-exit = 0, timeout = 1000 }"));
    suite.scenario("u", "steps = [{ command = 'shell sleep 1000', timeout = 0.5 }]");
    let cleaned = suite.path("cleaned").display().to_string();
    let wrapper = suite.script("wrapper", &format!("trap 'echo >>{cleaned}' TERM; \"$@\""));
    crate::support::with_long_enough_timeout(|seconds| {
        let options = ["--wrapper", &wrapper, "--test-wrapper", "env", "--max-test-time", &seconds.to_string()];
        suite.write("cleaned", "").run(&options).exits(1);
        failure(&suite, "t")["command"] == "continue" && failure(&suite, "u")["kind"] == "timeout"
    });
    assert_eq!(failure(&suite, "t")["kind"], "out-of-time");
    assert!(evidence(&suite, "t", "thread apply").contains("spin_for_ever"));
    assert!(evidence(&suite, "u", "The test's processes").contains("sleep: sleeping"));
    assert_eq!(suite.read("cleaned"), "\n\n");
}

#[test]
fn a_debugger_that_does_not_answer_leaves_its_own_backtrace() {
    let suite = Suite::with(&format!("steps = [{{ command = '{DEAF}', timeout = 2 }}]"));
    suite.scenario("quit", &format!("steps = [{{ command = \"define hook-quit\\n{DEAF}\\nend\" }}]"));
    suite.write("wavetest.toml", "targets.host.timeout = 5").run(&[]).exits(1);
    for test in ["t", "quit"] {
        let backtrace = evidence(&suite, test, "The debugger's own");
        assert!(backtrace.contains("#0 ") && backtrace.contains("pause"), "{test}: {backtrace}");
    }

    // Many machines let no process attach to its sibling.
    suite.script("bin/gdb", "echo 'ptrace: Operation not permitted.'; exit 1");
    let debugger = std::env::var("WAVETEST_DEBUGGER").map_or_else(|_| needed("gdb", "gdb"), Into::into);
    let mut run = suite.command(&["run", "--exact", "t", "--debugger", debugger.to_str().unwrap()]);
    Output::of(run.env("PATH", format!("{}:{}", suite.path("bin").display(), std::env::var("PATH").unwrap()))).exits(1);
    let backtrace = evidence(&suite, "t", "The debugger's own");
    assert!(backtrace.contains("Fatal signal: Aborted") && backtrace.contains("not permitted"), "{backtrace}");
    assert_eq!(suite.statuses(), "FAIL", "the signal is no crash");
    assert_eq!(processes_in(&suite.root), [0_u32; 0]);
}

#[test]
fn gathering_it_changes_no_verdict() {
    let suite = suite();
    suite.write("wavetest.toml", "targets.host.hang-commands = ['maint internal-error asked']");
    let steps =
        "{ continue-to-exit = 0, timeout = 0.5, xfail = 'a bug' }, { restart = {} }, { print = '1', value = '1' }";
    suite.scenario("t", &spinning("", steps)).run(&[]).exits(0);
    assert_eq!(suite.statuses(), "PASS XFAIL PASS");
    assert!(evidence(&suite, "t", "maint internal-error").contains("asked"));
    suite.run(&["--replay", "target/wavetest"]).exits(0);
}

#[test]
fn a_step_that_timed_out_says_what_it_waited_for() {
    let cases = [
        ("continue-to = 'main'", "a breakpoint hit in main"),
        ("command = 'continue', expect = 'total is ${1 + 1}'", "the prompt, and in the reply:\ntotal is 2"),
        ("shell = ['sleep', '1000']", "the command's exit"),
        ("spawn = ['sleep', '1000'], as = 'it', ready = 'listening'", "listening"),
    ];
    let suite = suite();
    for (index, (step, _)) in cases.iter().enumerate() {
        suite.scenario(&format!("t{index}"), &spinning("", &format!("{{ {step}, timeout = 0.2 }}")));
    }
    suite.run(&[]).exits(1);
    for (index, (_, expected)) in cases.iter().enumerate() {
        assert_eq!(failure(&suite, &format!("t{index}"))["expected"], *expected);
    }
    assert!(evidence(&suite, "t2", "The test's processes").contains("sleep: sleeping"));
}
