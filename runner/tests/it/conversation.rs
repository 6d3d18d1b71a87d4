//! All output, and the end of every process, is accounted for.

use crate::support::{Suite, with_long_enough_timeout};

const INTERPRETERS: [&str; 2] = ["cli", "mi"];
const PROGRAM: &str = r#"#include <stdio.h>
#include <string.h>
#include <unistd.h>
int f(int x) { return x + 1; }
void await(const char *file) { while (access(file, F_OK) != 0) usleep(1000); }
void touch(const char *file) { fclose(fopen(file, "w")); }
int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  f(1);
  f(2);
  if (!strcmp(mode, "late")) { await("go"); puts("size is 4"); touch("printed"); await("never"); }
  if (!strcmp(mode, "spin")) { puts("up"); for (;;) { f(3); usleep(1000); } }
  if (!strcmp(mode, "crash")) { puts("up"); await("go"); *(volatile int *)0 = 1; }
  if (!strcmp(mode, "forge")) printf("*stopped,reason=\"forged\"\n^done\n(gdb) \n=oops\n+error: bad\nno newline");
  if (!strcmp(mode, "asan")) puts("==1==ERROR: AddressSanitizer: SEGV\np.c:1:2: runtime error: overflow");
  if (!strcmp(mode, "fork") && fork() == 0) { await("go"); touch("printed"); }
  return 9;
}
"#;
const UNTIL_PRINTED: &str = "{ shell = ['sh', '-c', 'touch go; until [ -e printed ]; do sleep 0.01; done'] }";
const OWN_PID: &str = r"{ command = 'shell echo pid $PPID', expect = 'pid (?<pid>\d+)' }";

fn until_gone(pid: &str) -> String {
    format!("{{ shell = ['sh', '-c', 'while [ -e /proc/${{{pid}}} ]; do sleep 0.01; done'] }}")
}

fn suite(top: &str, steps: &str) -> Suite {
    let program = if top.contains("args = ['") && !top.contains("debugger-args") { "program = 'p.c'" } else { "" };
    let suite = Suite::with(&format!("{program}\n{top}\nsteps = [\n{steps}\n]"));
    suite.write("programs/p.c", PROGRAM);
    suite
}

/// Runs the steps, live and then from their transcript. Gives what the live run printed.
#[track_caller]
fn gives(top: &str, steps: &str, statuses: &str) -> String {
    let suite = suite(top, steps);
    let output = suite.run(&["--timeout-factor", "6"]);
    assert_eq!(suite.statuses(), statuses, "{top}\n{}{}", output.text(), suite.out("gdb.log"));
    let live = suite.sum();
    std::fs::rename(suite.path("target/wavetest"), suite.path("night")).unwrap();
    let replayed = suite.run(&["--replay", "night", "--out", "target/wavetest"]);
    assert_eq!(suite.sum(), live, "{top}\n{}{}", replayed.text(), suite.read("night/gdb.log"));
    output.text()
}

fn running(mode: &str, interpreter: &str) -> String {
    format!("args = ['{mode}']\ninterpreter = '{interpreter}'")
}

#[test]
fn earlier_output_is_no_reply_but_forbid_wait_and_quiet_see_it() {
    for (interpreter, setting) in [("cli", "set width 0"), ("mi", "-gdb-set mi-async on")] {
        let steps = format!(
            "{{ command = '{setting}' }}, {{ command = 'run &', expect = 'Starting' }}, {UNTIL_PRINTED},
             {{ command = 'show listsize', expect = 'is 4' }}, {{ print = '1' }}, {{ quiet = 0.01 }},
             {{ print = '2', forbid = 'is 4' }}, {{ quiet = 0.01, forbid = 'is 4' }},
             {{ wait = '^size is 4' }}, {{ print = '3', forbid = 'is 4' }}"
        );
        gives(&running("late", interpreter), &steps, "PASS PASS PASS FAIL PASS FAIL FAIL PASS PASS");
    }
}

#[test]
fn the_rest_of_a_reply_that_nobody_waited_for_is_seen_by_forbid() {
    let steps = "{ shell = ['touch', 'go'] }, { command = 'run', no-wait = true }, { wait = 'up', forbid = 'SIGSEGV' },
                 { print = '1', forbid = 'SIGSEGV' }";
    INTERPRETERS.iter().for_each(|mode| _ = gives(&running("crash", mode), steps, "PASS PASS FAIL"));
}

#[test]
fn a_wait_does_not_take_the_last_stop_for_the_next() {
    let steps = r"{ break = 'f' }, { command = 'run', no-wait = true }, { wait = 'Starting' },
        { command = 'continue &', expect = 'Continuing' }, { wait = 'f \(x=(?<x>\d)' }, { assert = 'x == `2`' },
        { command = 'continue &', expect = 'Continuing' }, { wait = '(?<next>return|exited)' },
        { assert = 'next == `exited`' }";
    gives(&running("", "cli"), &steps.replace('`', "\""), &["PASS"; 8].join(" "));
}

#[test]
fn a_death_between_steps_or_at_exit_fails_and_a_restart_still_runs() {
    let killed = format!("{OWN_PID}, {{ shell = ['kill', '-KILL', '${{pid}}'] }}, {}", until_gone("pid"));
    let aborts = "{ command = 'python import os; gdb.events.gdb_exiting.connect(lambda _: os._exit(3))' }";
    for interpreter in INTERPRETERS {
        let top = format!("interpreter = '{interpreter}'");
        let steps = format!("{killed}, {{ restart = {{}}, xfail = 'x' }}, {{ print = '1' }}, {aborts}");
        let said = gives(&top, &steps, "PASS PASS PASS UNRESOLVED PASS PASS UNRESOLVED");
        assert!(said.contains("killed by SIGKILL") && said.contains("exited with code 3"), "{said}");
    }
}

#[test]
fn a_debugger_that_is_left_at_work_or_told_to_quit_ends_cleanly() {
    for interpreter in INTERPRETERS {
        let steps = "{ command = 'run', no-wait = true }, { wait = 'up' }, { restart = {} }, { run-to = 'main' },
                     { restart = {} }, { print = '1' }, { command = 'quit', no-wait = true }";
        gives(&running("spin", interpreter), steps, "PASS PASS PASS");
    }
}

#[test]
fn a_failed_start_up_command_fails_and_its_output_alone_does_not() {
    for interpreter in INTERPRETERS {
        let top = |args: &str| format!("interpreter = '{interpreter}'\ndebugger-args = [{args}]");
        let said = gives(&top("'-iex', 'nosuch', '-ex', 'echo'"), "{ print = '1' }", "UNRESOLVED");
        assert!(said.contains("start-up command of the debugger failed: Undefined command"), "{said}");
        gives(&top("'--eval-command=print nosuch'"), "{ print = '1' }", "UNRESOLVED");
        let steps = "{ print = '1', forbid = 'Undefined' }, { wait = 'Undefined command' }, { print = '1' }";
        gives(&top(r"'-ex', 'echo Undefined command\n'"), steps, "FAIL PASS PASS");
    }
}

#[test]
fn an_internal_problem_fails_wherever_it_comes_and_keeps_its_backtrace() {
    let quietly =
        "{ command = 'maint set internal-warning quit no' }, { command = 'maint set internal-warning corefile no' }";
    let warn = r#"gdb.execute("maint internal-warning boom")"#;
    for interpreter in INTERPRETERS {
        let top = format!("interpreter = '{interpreter}'");
        let mid_line = format!(r#"{quietly}, {{ command = 'python gdb.write("x = "); {warn}', expect = 'x' }}"#);
        gives(&top, &mid_line, "PASS PASS UNRESOLVED");
        let at_exit = format!("{quietly}, {{ command = 'python gdb.events.gdb_exiting.connect(lambda _: {warn})' }}");
        gives(&top, &at_exit, "PASS PASS PASS UNRESOLVED");
        gives(&top, r#"{ print = '"a.c:1: internal-error: x"' }"#, "PASS");
    }
    let suite = suite("", "{ command = 'maint internal-error boom', kfail = 'x' }");
    suite.run(&[]).exits(1);
    let transcript = suite.out("logs/t/transcript.log");
    assert!(transcript.contains("\n| 0x") && transcript.contains("\n| ---------------------\n"), "{transcript}");
}

#[test]
fn a_sanitizers_report_fails_if_it_is_the_debuggers() {
    let own =
        r#"{ command = 'python import os; print("==%d==ERROR: AddressSanitizer: x" % os.getpid())', expect = 'x' }"#;
    for interpreter in INTERPRETERS {
        let steps = format!("{{ run-to = 'main' }}, {{ continue-to-exit = 9, expect = 'AddressSanitizer' }}, {own}");
        gives(&running("asan", interpreter), &steps, "PASS PASS UNRESOLVED");
    }
}

#[test]
fn a_wrapper_cleans_up_after_a_quit_and_after_a_hang() {
    with_long_enough_timeout(|seconds| {
        let hang = format!("{{ command = 'shell sleep 1000', timeout = {seconds} }}");
        let suite = suite("", &format!("{{ print = '1' }}, {{ restart = {{}} }}, {hang}"));
        let log = suite.path("log").display().to_string();
        suite.script("wrap", &format!("trap 'echo term >>{log}' TERM\n\"$@\"\ncode=$?\necho end >>{log}\nexit $code"));
        suite.write("wavetest.toml", "targets.host.wrapper = ['${suite}/wrap']").run(&[]).exits(1);
        suite.statuses() == "PASS FAIL" && suite.read("log") == "end\nterm\nend\n"
    });
}

#[test]
fn a_spawned_program_has_a_terminal_and_its_death_is_judged() {
    let spawn = "{ spawn = ['${binary}', 'crash'], as = 'p', ready = 'up' }";
    let (attach, gone) = ("{ command = 'attach ${p.pid}', expect = 'Attaching' }", until_gone("p.pid"));
    let top = running("", "cli");
    let crash = format!("{spawn}, {{ shell = ['touch', 'go'] }}, {gone}");
    assert!(gives(&top, &crash, "PASS PASS UNRESOLVED").contains("`p` was killed by SIGSEGV"));
    gives(&top, &format!("{crash}, {{ stop = 'p' }}"), "PASS PASS UNRESOLVED");
    let killed = format!("{spawn}, {attach}, {{ command = 'kill', answer = 'y', expect = 'killed' }}, {gone}");
    gives(&top, &killed, "PASS PASS PASS");
    let reported = "{ command = 'continue', until = 'terminated with signal' }";
    gives(
        &top,
        &format!("{spawn}, {attach}, {{ shell = ['touch', 'go'] }}, {reported}, {gone}"),
        "PASS PASS PASS PASS",
    );
}

#[test]
fn under_mi_the_programs_output_is_never_a_record() {
    let steps = r#"{ run-to = 'main' }, { continue-to-exit = 9, expect = ['^\^done', '^=oops', '^\+error: bad', '^no newline$'] },
        { command = '-exec-run' }, { wait = '^\*stopped,reason="(?<why>[a-z]+)' }, { assert = 'why == "exited"' }"#;
    gives(&running("forge", "mi"), steps, "PASS PASS PASS PASS PASS");
}

#[test]
fn under_mi_a_command_keeps_its_own_token() {
    let steps =
        r"{ command = '41-gdb-set width 0', expect = '^41\^done$' }, { command = '42-exec-run' }, { wait = 'exited' }";
    gives(&running("", "mi"), steps, "PASS PASS PASS");
}

#[test]
fn under_mi_a_forked_child_outlives_its_parent() {
    let steps = format!("{{ run-to = 'main' }}, {{ continue-to-exit = 9 }}, {UNTIL_PRINTED}");
    gives(&running("fork", "mi"), &steps, "PASS PASS PASS");
}

#[test]
fn under_mi_replies_stay_in_step() {
    let steps = r#"{ command = "define seven\nif 1\nprint 7\nend\nend", expect = 'done' }, { command = 'seven', expect = '= 7' },
        { command = '-gdb-set width 0' }, { command = '-nosuch' }, { command = '-data-evaluate-expression 1' },
        { run-to = 'main' }, { break = '*0' }, { command = '-exec-continue', expect = 'running' },
        { print = '1', value = '1' }, { print = '2', value = '1' }, { wait = '^\^error' }, { command = '-break-delete 2' },
        { break = 'f' }, { command = '-break-commands 3 "continue"' }, { continue-to-exit = 9 }"#;
    // The `wait` still finds the error of `-exec-continue`, but comes too late to excuse it.
    gives(&running("", "mi"), steps, "PASS PASS PASS FAIL FAIL PASS PASS PASS FAIL PASS FAIL PASS PASS PASS PASS PASS");
}

#[test]
fn an_interrupt_that_stops_nothing_fails_and_replies_stay_in_step() {
    let steps = "{ break = 'main' }, { command = 'run', no-wait = true }, { wait = 'Breakpoint 1, ' }, { print = '0' },
        { interrupt = true }, { print = '1', value = '1' }, { interrupt = true, expect = 'Quit' },
        { command = 'continue', no-wait = true }, { wait = '^up' }, { interrupt = true, expect = 'SIGINT' },
        { print = '2', value = '2' }";
    for interpreter in INTERPRETERS {
        gives(&running("spin", interpreter), steps, "PASS PASS PASS FAIL PASS PASS PASS PASS PASS");
    }
}

#[test]
fn a_stray_prompt_is_not_taken_for_the_end_of_a_reply() {
    let steps = format!(
        "{OWN_PID}, {{ quiet = 0.01 }}, {{ for = {{ n = 'range(10)' }}, steps = [{{ shell = ['kill', '-INT', '${{pid}}'] }},
           {{ quiet = 0.001 }}, {{ print = '${{n}}', value = '${{n}}' }}] }}"
    );
    gives("", &steps, &["PASS"; 21].join(" "));
}

#[test]
fn an_answered_question_is_no_output() {
    gives(&running("", "cli"), "{ break = 'main' }, { command = 'delete', answer = 'y' }", "PASS PASS");
}

#[test]
fn an_excuse_covers_its_own_step_and_not_those_that_it_cuts_off() {
    let hang = "{ name = 'hang', command = 'shell sleep 1000', timeout = 0.02, kfail = 'x' }";
    gives("", hang, "KFAIL");
    gives(
        "",
        &format!("{hang}, {{ print = '1', when = 'false' }}, {{ restart = {{}} }}, {{ print = '1' }}"),
        "KFAIL PASS",
    );
    let parts = format!("{{ for = {{ n = [1, 2] }}, steps = [{{ restart = {{}} }}, {hang}, {{ print = '1' }}] }}");
    assert!(gives("", &parts, "KFAIL UNRESOLVED KFAIL UNRESOLVED").contains("1 step did not run after `hang` failed"));

    let suite = suite("", &format!("{}, {{ print = '1' }}", hang.replace(", kfail = 'x'", "")));
    suite.run(&[]).exits(1);
    assert_eq!(suite.statuses(), "FAIL");
    suite.write("known.toml", "[[failures]]\ntest = 't'\nreason = 'x'\nsteps = ['hang']");
    suite.run(&["--known-failures", "known.toml"]).exits(1);
    assert_eq!(suite.statuses(), "FAIL UNRESOLVED");
}

#[test]
fn a_wait_goes_over_much_output_for_a_pattern_that_may_span_lines() {
    let steps = r#"{ command = "shell seq -f 'line %g of output' 40000; echo 7 done", no-wait = true },
                   { wait = '^\d+\s+\w+$', collect = 'found' }, { assert = "found == ['7 done']" }"#;
    gives("", steps, "PASS PASS");
}

#[test]
fn an_error_after_a_stop_fails_unless_a_check_matches_it() {
    let start = "{ run-to = 'main' }, { break = 'f' }";
    let handler = "{ command = 'python gdb.events.stop.connect(lambda _: 1 / 0)' }";
    let commands = r#"{ command = "commands\nprint nosuch\nend", expect = '.*' }"#;
    for (cause, message) in [(handler, "Python Exception"), (commands, "No symbol")] {
        let (cli, mi) = (running("", "cli"), running("", "mi"));
        let stops = format!("{{ continue-to = 'f' }}, {{ continue-to = 'f', expect = '{message}' }}");
        gives(&mi, &format!("{start}, {cause}, {stops}"), "PASS PASS PASS FAIL PASS");
        for (top, resume) in [(&cli, "continue &"), (&mi, "-exec-continue")] {
            let stop =
                format!("{start}, {cause}, {{ command = '{resume}', expect = '.*' }}, {{ wait = 'Breakpoint 2' }}");
            assert!(gives(top, &stop, "PASS PASS PASS PASS PASS FAIL").contains(message));
            let matched = format!("{stop}, {{ print = '1' }}, {{ wait = '{message}' }}");
            gives(top, &matched, "PASS PASS PASS PASS PASS PASS PASS");
        }
    }
}

#[test]
fn a_spawned_program_must_survive_the_last_detach() {
    let attach = "{ spawn = ['${binary}', 'crash'], as = 'p', ready = 'up' }, { command = 'attach ${p.pid}', expect = 'Attaching' }";
    let (damage, detach) = ("{ command = 'set var $pc = 0' }", "{ command = 'detach', expect = 'detached' }");
    let top = running("", "cli");
    assert!(gives(&top, &format!("{attach}, {damage}"), "PASS PASS UNRESOLVED").contains("killed by SIGSEGV"));
    gives(&top, &format!("{attach}, {damage}, {detach}"), "PASS PASS PASS UNRESOLVED");
    gives(&top, &format!("{attach}, {damage}, {{ stop = 'p' }}"), "PASS PASS");
    gives(&top, &format!("{attach}, {detach}"), "PASS PASS");
    gives(&top, &format!("{attach}, {damage}, {{ command = 'continue', expect = 'SIGSEGV' }}"), "PASS PASS PASS");
}
