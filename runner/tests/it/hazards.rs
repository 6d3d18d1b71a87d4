//! Small inputs that broke other debugger test harnesses. The device lock is in `leases`.

use crate::support::{Output, Suite, WAVETEST, eventually, processes_in, signal};
use std::time::{Duration, SystemTime};

#[test]
fn captures_do_not_depend_on_where_a_read_ends() {
    let suite = Suite::with(
        r#"steps = [
          { command = 'echo row 12 alpha\nrow 345 beta\n', expect = 'row (?<id>\d+) (?<word>\w+)', collect = "rows" },
          { assert = "rows == [{'id': '12', 'word': 'alpha'}, {'id': '345', 'word': 'beta'}]" },
        ]"#,
    );
    for size in ["1", "7", "65536"] {
        suite.run(&["--read-size", size]).exits(0);
    }
}

#[test]
fn output_cannot_imitate_the_prompt() {
    let suite = Suite::with(
        r#"steps = [
          { command = '''shell printf 'a\n(gdb) '; sleep 0.3; echo tail''', expect = 'tail' },
          { print = "7", value = "7", forbid = 'tail' },
          { command = 'shell cat "$INPUTRC"; sleep 0.1; echo tail', expect = 'tail' },
          { restart = { interpreter = "mi" } },
          { command = '''shell printf '^done\n(gdb) \n'; sleep 0.1; echo tail''', expect = 'tail' },
          { print = "7", value = "7", forbid = 'tail' },
        ]"#,
    );
    suite.run(&[]).exits(0);
}

#[test]
fn a_large_reply_matches_at_both_ends_and_fails_briefly() {
    let command = "shell echo first; yes 0123456789 | head -c 5000000; echo; echo last";
    let suite = Suite::with(&format!(
        "timeout = 120\nsteps = [{{ command = '{command}', expect = ['first', 'last'] }},
                  {{ command = '{command}', expect = 'missing' }}]"
    ));
    let output = suite.run(&[]).exits(1);
    assert_eq!(suite.statuses(), "PASS FAIL");
    assert!(output.text().len() < 5_000 && suite.out("results.json").len() < 10_000);
}

#[test]
fn a_colour_terminal_changes_nothing() {
    let suite = Suite::with(r"steps = [{ command = 'print 1', expect = '\A\$1 = 1\n\z' }]");
    Output::of(suite.command(&["run"]).env("TERM", "xterm-256color").env("COLORTERM", "truecolor")).exits(0);
}

#[test]
fn text_that_is_split_or_not_utf8() {
    let suite = Suite::with(
        r#"steps = [
          { command = "shell echo '∀'", expect = '^∀$' },
          { command = '''shell printf '\377\033[31m\0\n' ''', expect = 'missing' },
        ]"#,
    );
    suite.run(&["--read-size", "1"]).exits(1).omits("panic").omits("\x1b");
    assert_eq!(suite.statuses(), "PASS FAIL");
    let actual = &suite.result("t")["attempts"][0]["steps"][1]["failure"]["actual"];
    assert_eq!(actual, "\u{fffd}\x1b[31m\0\n");
    assert!(suite.out("gdb.log").contains('∀') && !suite.out("junit.xml").contains(['\0', '\x1b']));
}

#[test]
fn the_users_settings_stay_out() {
    let suite = Suite::with(
        "program = 'sample.c'
         steps = [{ run-to = 'main' }, { print = 'counter', value = '17' }, { print = '1.5', value = '1.5' },
                  { command = 'show environment', forbid = 'DEBUGINFOD|de_DE' }]",
    );
    for file in [".gdbinit", "home/.gdbinit", "home/.gdbearlyinit", "home/.config/gdb/gdbinit"] {
        suite.write(file, "set output-radix 16\n");
    }
    suite.write("home/.inputrc", "\"p\": \"q\"\n");
    let mut command = suite.command(&["run"]);
    command.env("HOME", suite.path("home")).env("INPUTRC", suite.path("home/.inputrc"));
    command.env("DEBUGINFOD_URLS", "file:///none").env("LC_ALL", "de_DE.UTF-8").env("LANG", "de_DE.UTF-8");
    Output::of(&mut command).exits(0);
}

#[test]
fn a_path_is_neither_a_regex_nor_a_shell_word() {
    let suite = Suite::named("c++ (x) é'$y");
    suite.write("programs/a b+.cpp", "#include <hip/hip_runtime.h>\n__global__ void k() {\n} // here\nint main() { k<<<1, 1>>>(); return hipDeviceSynchronize(); }");
    suite.scenario(
        "t",
        r#"program = "a b+.cpp"
           steps = [{ run-to = "k", expect = "${at('here')}" }, { command = "info inferiors", expect = '${binary}' }, { continue-to-exit = 0 }]"#,
    );
    Output::of(suite.command(&["run"]).env_remove("WAVETEST_CACHE")).exits(0);
    assert!(!suite.out("gdb.sum").contains("c++"));
}

fn detaches_a_sleeper(last_step: &str) -> Suite {
    Suite::with(&format!(
        "program = 'sample.c'
         args = ['linger']
         steps = [{{ run-to = 'linger' }}, {{ command = 'detach', expect = 'detached' }},
                  {{ shell = ['sh', '-c', 'setsid sleep 1000 & touch detached'] }}, {last_step}]"
    ))
}

#[test]
fn nothing_outlives_a_timeout() {
    let suite = detaches_a_sleeper("{ command = 'shell sleep 1000', timeout = 0.2 }");
    suite.run(&[]).exits(1).says("timed out");
    assert_eq!(processes_in(&suite.root), [0; 0]);
}

#[test]
fn nothing_outlives_the_runner() {
    for (number, code) in [(libc::SIGTERM, 143), (libc::SIGINT, 130), (libc::SIGKILL, -1)] {
        let suite = detaches_a_sleeper("{ command = 'shell sleep 1000', timeout = 1000 }");
        let runner = suite.spawn(&["run"]);
        eventually("it detaches", || suite.path("target/wavetest/logs/t/scratch/detached").exists());
        assert!(processes_in(&suite.path("target")).len() >= 3);
        signal(runner.id(), number);
        Output::wait(runner).exits(code);
        if number == libc::SIGKILL {
            eventually("all are dead", || processes_in(&suite.root).is_empty());
        }
        assert_eq!(processes_in(&suite.root), [0; 0]);
    }
}

#[test]
fn inherited_signal_settings_break_neither_a_run_nor_its_end() {
    let suite = Suite::with(
        "timeout = 1000
         steps = [{ shell = ['sh', '-c', 'exit 3'], exit = 3 }, { command = 'shell touch hanging; sleep 1000' }]",
    );
    for (number, code) in [(libc::SIGINT, 130), (libc::SIGTERM, 143)] {
        let mut command = suite.program("env");
        command.args(["--ignore-signal=CHLD", "--block-signal", WAVETEST, "run", "--out", &code.to_string()]);
        let runner = command.spawn().unwrap();
        eventually("it hangs", || suite.path(&format!("{code}/logs/t/scratch/hanging")).exists());
        signal(runner.id(), number);
        Output::wait(runner).exits(code);
        assert!(suite.read(&format!("{code}/logs/t/transcript.log")).contains(r#"(exit) {"code":3}"#));
    }
}

#[test]
fn a_run_goes_on_after_its_executable_is_replaced_or_deleted() {
    let suite = Suite::new();
    let copy = suite.path("copy").display().to_string();
    assert!(std::process::Command::new("cp").args([WAVETEST, &copy]).status().unwrap().success());
    let other = suite.script("other", "exit 1");
    suite.scenario(
        "t",
        &format!(
            "steps = [{{ shell = ['mv', '{other}', '{copy}'] }}, {{ shell = ['rm', '{copy}'] }},
                      {{ shell = ['true'] }}, {{ print = '1', value = '1' }}]"
        ),
    );
    Output::of(suite.program(&copy).arg("run")).exits(0);
    assert_eq!(suite.statuses(), "PASS PASS PASS PASS");
}

#[test]
fn nothing_is_green_without_a_check() {
    Suite::with("steps = [{ command = 'print 1', expcet = '2' }]").run(&[]).exits(2).says("did you mean `expect`");
    Suite::with("program = 'sample.c'").run(&[]).exits(2).says("no `steps`");
    Suite::with("steps = []").run(&[]).exits(2).says("checks nothing");
    for interpreter in ["cli", "mi"] {
        let echo = format!("interpreter = '{interpreter}'\nsteps = [{{ command = 'nosuch 42', expect = '42' }}]");
        Suite::with(&echo).run(&[]).exits(1);
    }
}

const PRINTS_COUNTER: &str = "program = 'sample.c'\nsteps = [{ print = 'counter', value = '17' }]";

#[test]
fn build_trouble_is_never_a_skip() {
    let suite = Suite::with(PRINTS_COUNTER);
    let warns = suite.script("warns", r#"printf '\033[35mwarning:\033[0m odd\n' >&2; exec gcc "$@""#);
    suite.run(&["--compiler", &warns]).exits(0);
    for body in ["echo 'it broke' >&2; exit 1", "echo 'it broke'"] {
        suite.run(&["--compiler", &suite.script("fails", body)]).exits(1).says("it broke").says("build.log");
        assert_eq!(suite.sum(), ["UNRESOLVED: build"]);
    }
}

#[test]
fn building_counts_against_no_step_timeout() {
    let suite = Suite::with("program = 'sample.c'\ntimeout = 0.5\nsteps = [{ command = 'shell sleep 1000' }]");
    let built = suite.path("built");
    let slow = format!(r#"[ "$1" = --version ] || sleep 1; gcc "$@" && touch '{}'"#, built.display());
    suite.run(&["--compiler", &suite.script("slow", &slow)]).exits(1).says("timed out after 500ms");
    // The build outlasted the timeout and was not cut short, and the step's time began after it.
    assert_eq!(suite.sum(), ["FAIL: shell sleep 1000 (timeout)"]);
    let earliest_timeout = built.metadata().unwrap().modified().unwrap() + Duration::from_millis(500);
    assert!(SystemTime::now() >= earliest_timeout);
}

#[test]
fn names_are_distinct_and_stable() {
    let suite = Suite::with(
        r#"program = "sample.c"
           steps = [{ run-to = "main" }, { command = "next", expect = 'add|printf' }, { command = "next", expect = '\d' },
                    { print = "&counter", expect = '(?<address>${re.hex})' }, { print = "*(int *) ${address}" }]"#,
    );
    suite.run(&[]).exits(0);
    assert_eq!(
        suite.sum()[1..],
        ["PASS: next", "PASS: next #2", "PASS: print &counter", "PASS: print *(int *) ${address}"]
    );
}

#[test]
fn an_old_kernel_runs_tests_on_devices_and_reuses_nothing() {
    let suite = Suite::with(
        "program = 'value.c'\ngpu = 'exclusive'\nsteps = [{ run-to = 'main' }, { print = 'value', value = '1' }]",
    );
    suite.write("wavetest.toml", "targets.host.devices.variable = 'ROCR_VISIBLE_DEVICES'");
    suite.write("deny.c", include_str!("../fixtures/deny.c"));
    Output::of(suite.program("gcc").args(["deny.c", "-o", "deny"])).exits(0);
    // The header is outside the programs, so only a trace of the compiler would tell that it matters.
    let header = suite.path("value.h");
    suite.write("programs/value.c", format!("#include {header:?}\nint value = VALUE;\nint main() {{ return 0; }}"));
    suite.scenario("without-program", "steps = [{ print = '1', value = '1' }]");
    for kernel in ["after-3.10", "after-4.18"] {
        let run = |arguments: &[&str]| {
            let mut command = suite.program("./deny");
            command.args([kernel, WAVETEST, "run", "--cache", kernel]).args(arguments);
            Output::of(command.env("ROCR_VISIBLE_DEVICES", "7"))
        };
        suite.write("value.h", "#define VALUE 1");
        run(&[]).exits(0).says("2 passed");
        assert_eq!(suite.result("t")["attempts"][0]["devices"][0], "7");
        suite.write("value.h", "#define VALUE 2");
        // Nor can it tell which libraries the debugger has.
        run(&["--resume"]).exits(1).says("1 earlier result, for a change in the system's programs");
        assert_eq!(suite.statuses(), "PASS FAIL PASS");
    }
}

#[test]
fn a_program_that_its_own_child_traces_is_ended() {
    let source = r#"#include <stdio.h>
        #include <sys/prctl.h>
        #include <sys/ptrace.h>
        #include <unistd.h>
        int main(void) {
          prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
          if (fork() == 0 && ptrace(PTRACE_SEIZE, getppid(), 0, 0) == 0) puts("traced");
          for (;;) pause();
        }"#;
    let steps = "steps = [{ spawn = ['${binary}'], as = 'p', ready = 'traced' }, { print = '1', value = '1' }]";
    let suite = Suite::with(&format!("program = 'p.c'\n{steps}"));
    suite.write("programs/p.c", source).run(&[]).exits(0);
    assert_eq!(crate::support::processes_in(&suite.root), [0; 0]);
}
