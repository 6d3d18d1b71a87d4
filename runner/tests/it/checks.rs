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
            ("{ command = 'x/4xw 0', expect = '^${re.hex}:' }", "FAIL"),
            ("{ command = 'x/4xw 0', expect = '^${re.hex}:.Cannot' }", "PASS"),
            ("{ command = 'list ff', expect = 'ff' }", "FAIL"),
            ("{ command = 'list ff', expect = 'ff. not defined' }", "PASS"),
            (r"{ command = 'echo No stack.\n', expect = 'No stack' }", "PASS"),
            ("{ command = 'info lanes', cases = [{ expect = 'Undefined', result = 'unsupported' }] }", "UNSUPPORTED"),
        ],
    )
    .says("`expect` this message");
}

#[test]
fn a_query_that_ends_in_an_error_fails_whatever_the_message() {
    let suite = suite(
        "",
        r#"{ command = 'output {1, 2.5}', forbid = 'corrupt' },
        { command = 'p {1, 2.5}', expect = 'corrupt', count = 0 },
        { command = "output {1, 2.5}\ninfo breakpoints", forbid = 'corrupt' },
        { command = 'printf "array elements must all be the same size\n"', forbid = 'corrupt' },
        { command = 'output {1, 2.5}', expect = '.*' }"#,
    );
    suite.run(&["--timeout-factor", "6", "--out", "night"]).exits(1).says("refused the command: array elements");
    suite.run(&["--replay", "night", "--out", "target/wavetest"]);
    assert_eq!(suite.statuses(), "FAIL FAIL FAIL PASS PASS");
}

#[test]
fn asking_whether_a_query_failed_leaves_no_trace() {
    gives(
        "",
        &[
            ("{ run-to = 'main' }", "PASS"),
            ("{ command = 'set $n = 0' }", "PASS"),
            ("{ command = 'output $n++', forbid = 'corrupt' }", "PASS"),
            ("{ command = 'print $n', forbid = 'corrupt' }", "PASS"),
            (r"{ command = '', expect = '^\$2 = 1$' }", "PASS"),
            ("{ command = 'x/2b &bad', forbid = 'corrupt' }", "PASS"),
            (r"{ command = '', expect = '<bad\+2>' }", "PASS"),
            ("{ command = 'x/2b', forbid = 'corrupt' }", "PASS"),
            (r"{ command = 'x/2b', expect = '<bad\+6>' }", "PASS"),
            ("{ command = 'backtrace', forbid = 'corrupt' }", "PASS"),
            ("{ command = 'show commands', expect = 'x/2b &bad', forbid = 'interpreter-exec' }", "PASS"),
            ("{ continue-to-exit = 0 }", "PASS"),
        ],
    );
}

#[test]
fn common_forms_of_a_refusal_are_known_for_commands_that_act() {
    let refused = ["continue -a", "frame apply all", "thread apply 1", "handle 99 stop", "define"];
    let refused = refused.map(|command| format!("{{ command = '{command}', forbid = 'corrupt' }}"));
    let mut steps = vec![("{ run-to = 'f' }", "PASS")];
    steps.extend(refused.iter().map(|step| (step.as_str(), "FAIL")));
    gives("", &steps);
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
        (r"forbid = '$\d+ = 0'", r"`\$`"),
        ("forbid = '(a|b)($[0-9]+|^c) = ${1}'", r"`\$`"),
        ("cases = [{ expect = '$1 = 0', result = 'fail' }, { expect = '1' }]", r"`\$`"),
        (r"forbid = 'a\r\nb'", r"write `\n`"),
        (r"expect = '[Inferior 1 (process \d+) exited normally]'", r"`\[`"),
        ("expect = '^* 2'", r"`\*`"),
        ("expect = 'a', count = { min = 0 }", "`max`"),
        (r#"when = "'watchpoint' in target.features""#, "`watchpoints`"),
        (r#"requires = "target.name in ['host', 'rcom']""#, "`rocm`"),
    ] {
        Suite::with(&format!("steps = [{{ print = '1', {keys} }}]")).wavetest(&["check"]).exits(2).says(advice);
    }
    let sound = r#"steps = [{ print = '1', expect = ['(signed |)', ' {1,2}', '\{1, 2\}', '.*'], forbid = '\$1 = 0$',
        when = "'lockstep' not in target.features and target.name != 'cuda'" }]"#;
    Suite::with(sound).wavetest(&["check"]).exits(0);
    let sound = r"steps = [{ print = '1', expect = ['^[* ] 2', '[a-z ]', '[yn ]', '^\* 2'],
        forbid = ['a$\s+^b', 'a\r?\nb', '\r\n', 'a\r', 'a$(?s:.)b', '${1}^b', 'a|$1'] }]";
    Suite::with(sound).wavetest(&["check"]).exits(0);
    let imported = "# Imported from a.exp.\nsteps = [{ print = '1', expect = '[Inferior 1 exited]' }]";
    Suite::with(imported).wavetest(&["check"]).exits(0);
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
            (r#"{ assert = "hits is not matching('$1 = 0')" }"#, "UNRESOLVED"),
            ("{ assert = '0 in hits' }", "UNRESOLVED"),
            ("{ assert = '0 | string in hits' }", "PASS"),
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
fn an_expected_failure_may_show_after_its_step() {
    let (start, exit) = (("{ run-to = 'main' }", "PASS"), ("{ continue-to-exit = 0 }", "PASS"));
    for head in ["", MI] {
        let (known, expected) = ("{ break = 'ff', kfail = 'a bug' }", "{ break = 'gg', xfail = 'no symbols' }");
        gives(head, &[start, (known, "KFAIL"), (expected, "XFAIL"), exit]).exits(0);
    }
    let next = ("{ command = '-exec-next', kfail = 'a bug' }", "KFAIL");
    gives(MI, &[start, ("{ break = '*1' }", "PASS"), next]).exits(0);

    // `labs` is pending until the C library is loaded.
    let suite =
        suite("", "{ break = 'labs', kfail = 'a bug' }, { break = 'ff', kfail = 'a bug' }, { run-to = 'main' }");
    suite.run(&["--timeout-factor", "6"]).exits(1);
    assert_eq!(suite.statuses(), "KPASS KFAIL PASS");
    let log = suite.out("logs/t/transcript.log");
    assert_eq!((log.matches("\nKPASS: ").count(), log.matches("\nKFAIL: ").count()), (1, 1), "{log}");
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
    gives("", &[on, (r#"{ command = "break f\nbreak ff", expect = 'Breakpoint 1' }"#, "PASS FAIL")]);
    gives("", &[on, ("{ command = 'break ff', no-wait = true }", ""), ("{ print = '1' }", "PASS FAIL")]);
}

#[test]
fn start_up_fails_on_a_core_that_is_missing_but_not_on_a_pending_breakpoint() {
    for interpreter in ["", MI] {
        let print = "{ print = '1', value = '1' }";
        let with = |args: &str| format!("{interpreter}\ndebugger-args = [{args}]");
        gives(&with("'-ex', 'set breakpoint pending on', '-ex', 'break later'"), &[(print, "PASS")]);
        gives(&with("'-ex', 'break later'"), &[(print, "UNRESOLVED")]).says("a start-up command");
        gives(&with("'-c', 'nosuch.core'"), &[(print, "UNRESOLVED")]).says("nosuch.core");
    }
}

#[test]
fn a_sourced_script_that_raises_fails() {
    let steps = r"{ command = 'source ${programs}/raises.py', expect = 'start' },
        { command = 'source ${programs}/raises.py', expect = 'AssertionError' },
        { command = 'source ${programs}/catches.py', expect = 'went on' }";
    for head in ["", MI] {
        let suite = suite(head, steps);
        suite.write("programs/raises.py", "print('start', flush=True)\nassert 1 == 2, 'wrong'\n");
        let catches = "import traceback\ntry: 1 / 0\nexcept Exception: traceback.print_exc()\nprint('went on')\n";
        let output = suite.write("programs/catches.py", catches).run(&["--timeout-factor", "6"]);
        assert_eq!(suite.statuses(), "FAIL PASS PASS", "{}", output.text());
    }
}

#[test]
fn under_mi_a_negative_check_sees_a_line_that_is_split_over_records() {
    let step =
        |checks: &str| format!(r#"{{ command = 'python [print(it, end="", flush=True) for it in "ab"]', {checks} }}"#);
    gives(
        MI,
        &[
            (&step(r#"forbid = '~"ab'"#), "FAIL"),
            (&step(r#"expect = '~"ab', count = 0"#), "FAIL"),
            (&step(r#"cases = [{ expect = '~"ab', result = 'fail' }, { expect = 'done' }]"#), "FAIL"),
            (&step("forbid = ['ba', '^ab']"), "PASS"),
        ],
    );
}

#[test]
fn a_case_unsets_what_only_the_other_cases_capture() {
    let step =
        |value: &str| format!(r"{{ print = '{value}', cases = [{{ expect = '= (?<v>\d+)$' }}, {{ expect = 'x' }}] }}");
    gives(
        "",
        &[
            ("{ let = { v = '7' } }", ""),
            (&step("\"x\""), "PASS"),
            ("{ assert = 'v == 7' }", "PASS"),
            (&step("5"), "PASS"),
            ("{ assert = 'v | int == 5' }", "PASS"),
            (&step("\"x\""), "PASS"),
            ("{ assert = 'v | int == 5' }", "UNRESOLVED"),
        ],
    );
}

#[test]
fn run_to_a_function_must_stop_in_it() {
    let misplaces = "import gdb\nclass T(gdb.Command):\n  def invoke(self, *_): gdb.Breakpoint('main', temporary=True)\n\
        T('tbreak', gdb.COMMAND_USER)\n";
    let wrong = suite("debugger-args = ['-x', '${programs}/bug.py']", "{ run-to = 'f' }");
    wrong.write("programs/bug.py", misplaces).run(&["--timeout-factor", "6"]).exits(1).says("stopped in `main`");

    let other_names =
        suite("flags = ['-fno-builtin']", "{ run-to = 'g' }, { run-to = 'p.c:f' }, { run-to = 'strlen' }");
    let source = "#include <string.h>\nint f(void) { return 0; }\nint g(void) __attribute__((alias(\"f\")));\n\
        int main(void) { return g() + strlen(\"\"); }\n";
    other_names.write("programs/p.c", source).run(&["--timeout-factor", "6"]).exits(0);
}

#[test]
fn the_exit_of_a_forked_child_is_not_the_programs() {
    let source = "#include <unistd.h>\nvoid forked(void) {}\n\
        int main(void) { if (fork() == 0) { forked(); return 0; } pause(); }\n";
    let both = r#"{ command = "set detach-on-fork off\nset schedule-multiple on" }"#;
    let in_child = "{ break = 'forked' }, { continue-to = 'forked' }";
    for (steps, code) in [
        (format!("{both}, {{ continue-to-exit = 0 }}"), 1),
        (
            format!(
                "{both}, {in_child}, {{ command = 'inferior 1', expect = 'Switching' }}, {{ continue-to-exit = 0 }}"
            ),
            1,
        ),
        (format!("{both}, {in_child}, {{ continue-to-exit = 0 }}"), 0),
        (format!("{both}, {{ continue-to-exit = 0, expect = 'Inferior 2' }}"), 0),
        ("{ command = 'set follow-fork-mode child' }, { continue-to-exit = 0 }".to_string(), 0),
    ] {
        let suite = suite("", &format!("{{ run-to = 'main' }}, {steps}"));
        let output = suite.write("programs/p.c", source).run(&["--timeout-factor", "6"]).exits(code);
        assert_eq!(output.text().contains("a forked child"), code == 1, "{}", output.text());
    }
}

#[test]
fn finish_and_advance_must_get_where_they_were_sent() {
    let source = "#if 0\n// dead\n#endif\nint f(int x) {\n  if (x > 9)\n    x = 0; // skipped\n  return x; // returns\n}\n\
        int main(void) {\n  f(4);\n  return 0;\n}\n";
    let prints = r#"{ break = "${at('returns')}" }, { command = "commands\nprint x\nend", expect = 'Type' }"#;
    let steps = format!(
        r#"{{ run-to = 'f' }}, {{ command = "advance ${{at('skipped')}}", expect = 'main' }},
        {{ run-to = 'f' }}, {prints}, {{ command = 'finish', value = '4' }}, {{ command = 'finish', value = '4' }},
        {{ run-to = 'main' }}, {{ command = "advance ${{at('dead')}}", expect = 'p.c' }}"#
    );
    let suite = suite("", &steps);
    let output = suite.write("programs/p.c", source).run(&["--timeout-factor", "6"]);
    assert_eq!(suite.statuses(), "PASS PASS PASS PASS PASS FAIL PASS PASS FAIL", "{}", output.text());
    let text = output.says("no returned value").text();
    // GDB 18 refuses such a line itself.
    assert!(text.contains("slid into a later function") || text.contains("No compiled code for line 2"), "{text}");
}

const CXX_NAMES: &str = "#include <cstdio>\nnamespace ns { template<class T> T tw(T x) { return x; }\n\
    struct S { ~S() {} void operator()() {} void get() const {} }; }\nnamespace { void anon() {} }\n\
    template<class T> struct B { void m() {} };\nvoid ov(int) {}\nvoid ov(double) {}\n\
    int main() { ov(1); ov(1.0); ns::tw(1); ns::tw(1u); { ns::S s; s(); s.get(); } anon(); B<int>().m();\n\
    printf(\"%d\", 1); }\n";
/// In the order in which the program calls them.
const CXX_LOCATIONS: [&str; 8] = [
    "ov(double)",
    "tw<unsigned>",
    "S::operator()",
    "S::get() const",
    "'ns::S::~S'",
    "(anonymous namespace)::anon",
    "-function B::m",
    "printf",
];

#[test]
fn a_stop_is_judged_by_any_name_that_a_breakpoint_takes() {
    let steps = CXX_LOCATIONS.map(|name| format!("{{ break = {name:?} }}, {{ continue-to = {name:?} }}")).join(",\n");
    let right = suite("language = 'c++'", &format!("{{ run-to = '::ov' }}, {steps}, {{ run-to = 'ov(int)' }}"));
    right.write("programs/p.c", CXX_NAMES).run(&["--timeout-factor", "6"]).exits(0);

    let misplaces = "import gdb\nclass T(gdb.Command):\n  def invoke(self, *_): gdb.Breakpoint('ov(int)', temporary=True)\n\
        T('tbreak', gdb.COMMAND_USER)\n";
    let steps = CXX_LOCATIONS.map(|name| format!("{{ run-to = {name:?} }}, {{ restart = {{}} }}")).join(",\n");
    let other_instance = "{ break = 'tw' }, { command = 'run', expect = 'tw' }, { continue-to = 'tw<int>' }";
    let head = "language = 'c++'\ndebugger-args = ['-x', '${programs}/bug.py']";
    let wrong = suite(head, &format!("{steps}, {other_instance}"));
    let output =
        wrong.write("programs/p.c", CXX_NAMES).write("programs/bug.py", misplaces).run(&["--timeout-factor", "6"]);
    assert_eq!(wrong.statuses(), "FAIL ".repeat(CXX_LOCATIONS.len()) + "PASS PASS FAIL", "{}", output.text());
}

#[test]
fn continue_to_must_come_to_rest_at_its_breakpoint() {
    let source =
        "int g;\nvoid f(void) {\n  int x = 1;\n  x++;\n}\nvoid h(void) { g++; }\nint main(void) { f(); h(); }\n";
    for (set_up, commands, code) in [
        (r"watch g\nbreak f", "continue", 1),
        (r"break h\ncommands\nsilent\nend\nbreak f", "continue", 1),
        ("break f", "finish", 1),
        ("break f", "next", 1),
        ("break f", r"frame\nlist\nup", 0),
        ("tbreak f", "backtrace", 0),
    ] {
        let step = format!(r#"{{ command = "{set_up}\ncommands\n{commands}\nend", expect = 'Type' }}"#);
        let suite = suite("", &format!("{{ run-to = 'main' }}, {step}, {{ continue-to = 'f' }}"));
        let output = suite.write("programs/p.c", source).run(&["--timeout-factor", "6"]).exits(code);
        assert_eq!(output.text().contains("it went on"), code == 1, "{}", output.text());
    }
}

#[test]
fn a_stop_and_a_value_are_found_among_wrapped_styled_and_debug_output() {
    gives(
        "env = { TERM = 'ansi' }",
        &[
            ("{ command = 'set width 28' }", "PASS"),
            ("{ run-to = 'main' }", "PASS"),
            (r#"{ command = "set width 0\nset style enabled on" }"#, "PASS"),
            ("{ break = 'f' }", "PASS"),
            ("{ continue-to = 'f' }", "PASS"),
            (r#"{ command = "set style enabled off\nset debug infrun on" }"#, "PASS"),
            ("{ command = 'finish', value = '0' }", "PASS"),
        ],
    );
}

#[test]
fn an_escape_is_no_part_of_the_next_word() {
    gives(
        MI,
        &[
            ("{ command = 'list 2,2', expect = 'int f' }", "PASS"),
            (r"{ command = 'x/1dw &bad', forbid = '\b16\b' }", "FAIL"),
            (r"{ command = 'x/1dw &bad', forbid = '\b6\b' }", "PASS"),
        ],
    );
}

#[test]
fn the_second_run_of_a_query_stays_out_of_the_log_file() {
    gives(
        "",
        &[
            ("{ command = 'set logging enabled on', expect = 'Copying' }", "PASS"),
            ("{ command = 'print 4321', forbid = 'corrupt' }", "PASS"),
            ("{ command = 'output {1, 2.5}', forbid = 'corrupt' }", "FAIL"),
            ("{ command = 'set logging enabled off', expect = 'Done' }", "PASS"),
            ("{ shell = ['cat', 'gdb.txt'], expect = '4321', count = 1, forbid = 'no error' }", "PASS"),
        ],
    );
}
