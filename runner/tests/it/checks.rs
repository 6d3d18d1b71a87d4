//! A check can fail, and means what it says. Each rule has a twin that rightly passes.

use crate::support::{Output, Suite};

const CALLS: &str = "int *bad = (int *)16;\nint f(int x) { return x + 1; }\nint main(void) { return f(-1); }\n";
const MI: &str = "interpreter = 'mi'";

fn suite(head: &str, steps: &str) -> Suite {
    let suite = Suite::with(&format!("program = 'p.c'\n{head}\nsteps = [\n{steps}\n]"));
    suite.write("programs/p.c", CALLS);
    suite
}

/// The statuses of the steps, run in one debugger.
#[track_caller]
fn gives(head: &str, steps: &[(&str, &str)]) -> Output {
    let suite = suite(head, &steps.iter().map(|(step, _)| *step).collect::<Vec<_>>().join(",\n"));
    let output = suite.run(&["--timeout-factor", "6"]);
    let statuses: Vec<_> = steps.iter().map(|(_, status)| *status).filter(|status| !status.is_empty()).collect();
    assert_eq!(suite.statuses(), statuses.join(" "), "{}", output.text());
    output
}

#[test]
fn a_refused_command_fails_unless_a_check_matches_the_refusal() {
    gives(
        "",
        &[
            ("{ command = 'bakctrace', forbid = 'corrupt' }", "FAIL"),
            ("{ command = 'bakctrace', expect = '.*' }", "FAIL"),
            (r"{ command = 'info brekpoints', expect = '\w+' }", "FAIL"),
            ("{ command = 'bakctrace', expect = 'Undefined command' }", "PASS"),
            ("{ command = 'backtrace', forbid = 'corrupt' }", "FAIL"),
            ("{ command = 'backtrace', expect = 'corrupt', count = 0 }", "FAIL"),
            ("{ command = 'backtrace', expect = '^$' }", "FAIL"),
            ("{ command = 'backtrace', expect = 'No stack' }", "PASS"),
            ("{ command = 'kill', expect = '.*' }", "PASS"),
            ("{ command = 'x/3q &bad', forbid = 'dead' }", "FAIL"),
            ("{ command = 'x/x 0', forbid = 'dead' }", "FAIL"),
            ("{ command = 'info breakpoints', forbid = 'main' }", "PASS"),
            (r"{ command = 'echo No stack.\ndone\n', expect = 'done' }", "PASS"),
            ("{ print = 'nosuch', forbid = '0' }", "FAIL"),
            ("{ command = 'info lanes', cases = [{ expect = 'Undefined', result = 'unsupported' }] }", "UNSUPPORTED"),
        ],
    )
    .says("`expect` this message");
}

#[test]
fn an_error_record_fails_unless_a_check_matches_it() {
    gives(
        MI,
        &[
            ("{ command = '-stack-list-frames', forbid = 'corrupt' }", "FAIL"),
            (r"{ command = '-stack-list-frames', expect = '^\^error' }", "PASS"),
            ("{ command = '-stack-lsit-frames', expect = '.*' }", "FAIL"),
            ("{ command = 'backtrace', expect = 'No stack' }", "PASS"),
            ("{ command = '-break-list', forbid = 'main' }", "PASS"),
        ],
    );
}

#[test]
fn a_condition_that_cannot_be_evaluated_fails() {
    for head in ["", MI] {
        for (condition, check, status) in
            [("*bad == 7", "", "FAIL"), ("*bad == 7", ", expect = 'Error in testing'", "PASS"), ("x == -1", "", "PASS")]
        {
            let (set, go) = (format!("{{ break = 'f if {condition}' }}"), format!("{{ continue-to = 'f'{check} }}"));
            gives(head, &[("{ run-to = 'main' }", "PASS"), (&set, "PASS"), (&go, status)]);
        }
    }
}

#[test]
fn a_print_fails_on_void_an_error_or_an_exception() {
    let printer = r#"{ command = """python
class P:
  def to_string(self): raise RuntimeError('broken')
gdb.pretty_printers.append(lambda v: P())
end""" }"#;
    gives(
        "",
        &[
            ("{ print = '$_lane_cuont' }", "FAIL"),
            (r"{ print = '$_lane_cuont', expect = '= \w+' }", "FAIL"),
            ("{ command = 'output $nosuch', forbid = '0' }", "FAIL"),
            ("{ print = '$_exitcode', value = 'void' }", "PASS"),
            ("{ print = '$_exitcode', expect = '= void' }", "PASS"),
            ("{ print = '(char *) 16' }", "FAIL"),
            ("{ print = '(char *) 16', expect = '= 0x10' }", "PASS"),
            (printer, "PASS"),
            ("{ print = '1' }", "FAIL"),
            ("{ print = '1', expect = 'RuntimeError' }", "PASS"),
        ],
    );
}

#[test]
fn a_negative_check_also_matches_inside_a_word() {
    let step = |checks: &str| format!("{{ shell = ['echo', 'signal SIGSEGV = 17 = 1'], {checks} }}");
    gives(
        "",
        &[
            (&step("forbid = 'signal SIG'"), "FAIL"),
            (&step(r"forbid = 'S\w G|SIG[A-S]'"), "FAIL"),
            (&step(r"forbid = 'signal SIG\b'"), "PASS"),
            (&step("expect = 'SEGV', count = 0"), "FAIL"),
            (&step("expect = '= 1', count = { max = 1 }"), "FAIL"),
            (&step("expect = '= 1', count = 1"), "PASS"),
            (&step("cases = [{ expect = 'SEGV', result = 'fail' }, { expect = 'signal' }]"), "FAIL"),
            (&step("expect = 'SEGV'"), "FAIL"),
            (r#"{ assert = "'SIGSEGV' is not matching('SEGV')" }"#, "FAIL"),
        ],
    );
}

#[test]
fn a_slip_is_a_load_error_that_says_what_to_write() {
    for (keys, advice) in [
        ("expect = 'a || b'", r"`\|`"),
        ("expect = 'a|'", r"`\|`"),
        ("expect = '= {1, 2}'", r"`\{`"),
        ("expect = '= {0}'", r"`\{`"),
        ("forbid = '$1 = 0'", r"`\$`"),
        ("expect = 'a', count = { min = 0 }", "`max`"),
        (r#"when = "'watchpoint' in target.features""#, "`watchpoints`"),
        (r#"requires = "target.name in ['host', 'rcom']""#, "`rocm`"),
    ] {
        Suite::with(&format!("steps = [{{ print = '1', {keys} }}]")).wavetest(&["check"]).exits(2).says(advice);
    }
    let sound = r#"steps = [{ print = '1', expect = ['(signed |)', ' {1,2}', '\{1, 2\}', '.*'], forbid = '\$1 = 0$',
        when = "'lockstep' not in target.features and target.name != 'cuda'" }]"#;
    Suite::with(sound).wavetest(&["check"]).exits(0);
}

#[test]
fn a_slip_that_shows_only_in_a_value_is_unresolved() {
    gives(
        "",
        &[
            (r"{ print = '0', expect = '= (?<hits>\d+)(?<rest>x?)' }", "PASS"),
            ("{ when = 'hits', assert = 'true' }", "UNRESOLVED"),
            ("{ requires = 'hits', assert = 'true' }", "UNRESOLVED"),
            ("{ when = 'not rest', assert = 'true' }", "PASS"),
            ("{ print = '0', expect = 'one|${rest}' }", "UNRESOLVED"),
            (r#"{ assert = "hits is matching('1|')" }"#, "UNRESOLVED"),
        ],
    );
}

#[test]
fn a_breakpoint_must_resolve_at_some_time() {
    let (start, exit) = (("{ run-to = 'main' }", "PASS"), ("{ continue-to-exit = 0 }", "PASS"));
    let misspelt = ("{ break = 'ff if x > 5' }", "PASS");
    gives("", &[start, misspelt, (exit.0, "PASS FAIL")]).says("never resolved");
    gives(MI, &[start, (r"{ command = '-break-insert -f ff', expect = '\^done' }", "PASS"), (exit.0, "PASS FAIL")]);
    gives("", &[misspelt, ("{ command = 'delete 1' }", "PASS"), ("{ restart = {} }", "FAIL"), start]);
    gives("", &[start, ("{ break = 'ff', expect = 'pending' }", "PASS"), exit]);
}

#[test]
fn a_breakpoint_in_a_library_that_came_and_went_has_resolved() {
    let suite = suite(
        "builds.lib = { program = 'lib.c', kind = 'shared-library' }\nargs = ['${builds.lib}']\nflags = ['-ldl']",
        "{ run-to = 'main' }, { break = 'unused' }, { continue-to-exit = 0 }",
    );
    suite.write("programs/lib.c", "int unused(void) { return 1; }\n");
    suite.write("programs/p.c", "#include <dlfcn.h>\nint main(int n, char **v) { return dlclose(dlopen(v[1], 2)); }");
    suite.run(&["--timeout-factor", "6"]).exits(0);
    assert!(suite.out("gdb.log").contains("pending"));
}

#[test]
fn a_stop_at_a_marker_must_be_in_its_function() {
    let source = "int n;\nvoid first(void) /* heading */\n{\n  /* inside */\n  n = 1;\n}\n/* between */\n\
        void second(void) {\n  n += 2;\n}\nint main(void) { first(); second(); }\n";
    for (steps, code) in [
        (r#"{ run-to = "${at('heading')}" }, { run-to = "${at('inside')}" }"#, 0),
        (r#"{ run-to = "${at('between')}" }"#, 1),
        (
            r#"{ run-to = "main" }, { break = "${line('between')}" }, { command = "continue", expect = 'Breakpoint' }"#,
            1,
        ),
    ] {
        let output = suite("", steps).write("programs/p.c", source).run(&["--timeout-factor", "6"]).exits(code);
        assert_eq!(output.text().contains("slid into `second`"), code == 1, "{steps}");
    }
}

#[test]
fn a_marker_names_one_of_two_files_of_the_same_name() {
    let with_marker_in = |file: &str| {
        let suite = Suite::with(&format!(
            r#"program = ["main.c", "read/part.c", "write/part.c"]
            steps = [{{ run-to = "${{at('here', '{file}')}}", expect = 'write_part' }}]"#
        ));
        suite.write("programs/main.c", "void read_part(), write_part();\nint main() { read_part(); write_part(); }");
        for part in ["read", "write"] {
            suite.write(&format!("programs/{part}/part.c"), format!("void {part}_part() {{\n  int x = 1; // here\n}}"));
        }
        suite.run(&["--timeout-factor", "6"])
    };
    with_marker_in("write/part.c").exits(0);
    with_marker_in("part.c").exits(2).says("read/part.c or write/part.c");
}

#[test]
fn a_dead_link_is_an_error() {
    let link = |suite: &Suite, path| std::os::unix::fs::symlink("gone", suite.path(path)).unwrap();
    let suite = Suite::with("steps = [{ shell = ['echo', 'a'], expect-file = 'a.txt' }]");
    link(suite.write("expected/a.txt", "a\n"), "scenarios/.#t.toml");
    suite.run(&[]).exits(0);
    link(&suite, "expected/a.host.txt");
    suite.run(&[]).exits(2).says("a.host.txt");
    link(&suite, "scenarios/gdb.rocm");
    suite.run(&[]).exits(2).says("dead link");
}

#[test]
fn versions_compare_in_as_many_parts_as_are_written() {
    for (banner, holds) in [
        ("13.0.50.20221101-git", "debugger.version >= [13, 0, 50] and debugger.version < [13, 0, 90]"),
        ("13.0.50.20221101-git", "debugger.version == [13, 0] and debugger.version == [13]"),
        ("13.1-3", "debugger.version >= [13, 1, 0] and [13, 1, 1] > debugger.version"),
    ] {
        let suite = Suite::with(&format!("steps = [{{ assert = '{holds}' }}]"));
        let script = format!("case $1 in --version) echo 'GNU gdb (GDB) {banner}'; exit;; esac\nexec gdb \"$@\"");
        suite.run(&["--debugger", &suite.script("snapshot", &script)]).exits(0);
    }
}

#[test]
fn bless_keeps_hex_values_and_takes_no_unknown_command() {
    let suite = suite("", "{ command = 'print/x v', expect-file = 'v.txt' }");
    suite.write("programs/p.c", "unsigned v[64] = {[0 ... 63] = 0xdeadbeef};\nint main(void) {}\n");
    suite.run(&["--bless"]).exits(0);
    assert!(suite.read("expected/v.txt").contains("0xdeadbeef"));
    suite.edit("scenarios/t.toml", "print/x", "pirnt/x").run(&["--bless"]).exits(1).says("no such command");
    assert!(suite.read("expected/v.txt").contains("0xdeadbeef"));
}

#[test]
fn a_test_with_a_todo_is_incomplete_and_does_not_fail_the_run() {
    let suite = Suite::with("steps = [{ assert = 'true' }, { todo = 'an MI check' }]");
    suite.scenario("whole", "steps = [{ assert = 'true' }, { when = 'false', todo = 'not reached' }]");
    suite.run(&[]).exits(0).says("1 incomplete").says("1 passed").says("an MI check");
    assert_eq!(suite.result("t")["outcome"], "incomplete");
    assert_eq!(suite.out("junit.xml").matches("<skipped").count(), 1);
    assert!(suite.out("report.html").contains("incomplete, with 1 todo"));
    suite.wavetest(&["libtest"]).exits(0).says("1 passed").says("1 ignored");
}

#[test]
fn a_refused_no_wait_command_fails_unless_a_wait_matches_the_refusal() {
    for head in ["", MI] {
        for (later, code) in [("{ quiet = 0.1, forbid = 'in f' }", 1), ("{ wait = 'Undefined command' }", 0)] {
            let steps = format!("{{ command = 'contineu', no-wait = true }}, {later}, {{ print = '1', value = '1' }}");
            let output = suite(head, &steps).run(&["--timeout-factor", "6"]).exits(code);
            assert_eq!(output.text().contains("no such command"), code == 1);
        }
    }
}

#[test]
fn each_command_of_a_step_is_judged_by_itself() {
    for head in ["", MI] {
        gives(
            head,
            &[
                (r#"{ command = "print 42\nprint nosuch", expect = '42' }"#, "FAIL"),
                (r#"{ command = "print nosuch\nprint 1/0", expect = 'No symbol' }"#, "FAIL"),
                (r#"{ command = "print nosuch\nprint 1/0", expect = 'Division' }"#, "FAIL"),
                (r#"{ command = "print nosuch\nprint 1/0", expect = ['No symbol', 'Division'] }"#, "PASS"),
                (r#"{ command = "help info address\nprint 42", expect = '= 42' }"#, "PASS"),
                (r#"{ command = "set breakpoint pending on\nbreak later", expect = 'pending' }"#, "PASS"),
                ("{ command = 'set $i = 0', expect = '.*' }", "PASS"),
                ("{ command = 'print 6 / $i++', until = '= 3' }", "FAIL"),
                ("{ command = 'print 6 / $i++', until = '= 2' }", "PASS"),
            ],
        );
    }
}

#[test]
fn an_error_that_takes_back_running_fails_unless_a_wait_matches_it() {
    let (start, bad) = (("{ run-to = 'main' }", "PASS"), ("{ break = '*1' }", "PASS"));
    let next = "{ command = '-exec-next' }";
    gives(MI, &[start, bad, (next, "PASS FAIL")]).says("Cannot insert");
    gives(MI, &[start, bad, (next, "PASS FAIL"), ("{ print = '1', value = '1' }", "PASS")]);
    gives(MI, &[start, bad, (next, "PASS"), ("{ wait = 'Command aborted' }", "PASS")]);
}

#[test]
fn a_wait_matches_a_refusal_however_early_that_came() {
    let refused = ("{ command = 'print nosuch', no-wait = true }", "");
    gives("", &[refused, ("{ quiet = 0.2 }", ""), ("{ wait = 'No symbol' }", "PASS")]);
}

#[test]
fn continue_to_fails_if_the_program_went_on() {
    let go_on = (r#"{ command = "commands\ncontinue\nend" }"#, "PASS");
    gives(
        "",
        &[("{ run-to = 'main' }", "PASS"), ("{ break = 'f' }", "PASS"), go_on, ("{ continue-to = 'f' }", "FAIL")],
    );
}

#[test]
fn a_dprintf_and_a_breakpoint_set_without_waiting_must_resolve_too() {
    let on = ("{ command = 'set breakpoint pending on' }", "PASS");
    gives("", &[on, (r#"{ command = 'dprintf ff,"x"', expect = 'Dprintf' }"#, "PASS FAIL")]).says("never resolved");
    gives("", &[on, ("{ command = 'break ff', no-wait = true }", ""), ("{ print = '1' }", "PASS FAIL")]);
}

#[test]
fn start_up_fails_on_a_core_that_is_missing_but_not_on_a_pending_breakpoint() {
    for interpreter in ["", MI] {
        let print = "{ print = '1', value = '1' }";
        let with = |args: &str| format!("{interpreter}\ndebugger-args = [{args}]");
        gives(&with("'-ex', 'set breakpoint pending on', '-ex', 'break later'"), &[(print, "PASS")]);
        gives(&with("'-ex', 'break later'"), &[(print, "UNRESOLVED")]);
        gives(&with("'-c', 'nosuch.core'"), &[(print, "UNRESOLVED")]).says("nosuch.core");
    }
}
