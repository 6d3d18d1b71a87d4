//! Every construct of the language against a real gdb: where it passes, and where it rightly fails.

mod flow;
mod gdbserver;
mod input;
mod mi;
mod probes;
mod sharing;
mod texts;

use crate::support::{Suite, processes_in};

const SAMPLE: &str = "program = 'sample.c'";

/// Runs the steps, each beside the results that it must give, read whole and then byte by byte.
#[track_caller]
fn judge_in(suite: &Suite, top: &str, steps: &[(&str, &str)]) {
    let list: Vec<_> = steps.iter().map(|(_, step)| *step).collect();
    suite.scenario("t", &format!("{top}\nsteps = [\n{}\n]\n", list.join(",\n")));
    let wanted: Vec<_> = steps.iter().flat_map(|(statuses, _)| statuses.split_whitespace()).collect();
    let fails = wanted.iter().any(|status| ["FAIL", "XPASS", "KPASS", "UNRESOLVED"].contains(status));
    for read_size in ["65536", "1"] {
        let output = suite.run(&["--read-size", read_size]);
        assert_ne!(output.code, 2, "{}", output.text());
        assert_eq!(suite.statuses(), wanted.join(" "), "{:#?}\n{}", suite.sum(), output.text());
        output.exits(i32::from(fails));
    }
}

#[track_caller]
fn judge(top: &str, steps: &[(&str, &str)]) -> Suite {
    let suite = Suite::new();
    judge_in(&suite, top, steps);
    suite
}

/// The same, and a replay must give the same results.
#[track_caller]
fn judge_with_replay(suite: &Suite, top: &str, steps: &[(&str, &str)]) -> String {
    judge_in(suite, top, steps);
    let live = suite.sum();
    let _ = std::fs::remove_dir_all(suite.path("recorded"));
    std::fs::rename(suite.path("target/wavetest"), suite.path("recorded")).unwrap();
    let output = suite.run(&["--replay", "recorded", "--out", "target/wavetest"]);
    assert_eq!(suite.sum(), live, "{}", output.text());
    output.text()
}

#[track_caller]
fn assert_shows(output: &str, texts: &[&str]) {
    for text in texts {
        assert!(output.contains(text), "no {text:?} in:\n{output}");
    }
}

#[track_caller]
fn refused(suite: &Suite, scenario: &str, message: &str) {
    suite.scenario("t", scenario).wavetest(&["check"]).exits(2).says(message);
}

#[test]
fn contains() {
    let suite = Suite::new();
    judge_with_replay(
        &suite,
        &format!("{SAMPLE}\nvars = {{ dots = '.*' }}"),
        &[
            ("PASS", "{ print = 'point', contains = '$1 = {x = 3, y = 4}' }"),
            ("FAIL", "{ print = 'point', contains = 'x = .' }"),
            ("FAIL", "{ print = 'point', contains = '${dots}' }"),
            ("FAIL", "{ print = 'counter', contains = '= 1' }"),
            ("PASS", "{ print = 'point', contains = ['{x', 'y = 4}'] }"),
            ("FAIL", "{ print = 'point', contains = ['y = 4}', '{x'] }"),
            ("PASS", "{ print = '{1, 1}', contains = '1', count = 2 }"),
            ("FAIL", "{ print = '{1, 1}', contains = '1', count = 3 }"),
            ("FAIL", "{ print = 'point', contains = 'x = 3', expect = 'y = 5' }"),
            ("FAIL", "{ print = 'point', contains = 'x = 4', expect = 'y = 4' }"),
            ("XFAIL", "{ print = 'point', cases = [{ contains = '[x' }, { contains = '{x', result = 'xfail' }] }"),
            ("PASS", "{ print = 'nosuch', contains = 'No symbol' }"),
        ],
    );
    refused(&suite, "steps = [{ print = '1', contains = '' }]", "cannot fail");
    refused(&suite, "steps = [{ print = '1', contains = '1', expect = '=', count = 1 }]", "`count` needs");
}

#[test]
fn a_command_with_no_check_must_print_nothing() {
    judge("", &[("PASS", "{ command = 'set listsize 5' }"), ("FAIL", "{ command = 'show listsize' }")]);
}

#[test]
fn expect() {
    judge(
        "",
        &[
            ("PASS", "{ print = '17', expect = '= 17' }"),
            ("FAIL", "{ print = '17', expect = '= 1' }"),
            ("FAIL", "{ print = '-7', expect = '7' }"),
            ("FAIL", "{ print = '1.5', expect = '= 1' }"),
            ("PASS", r"{ command = 'echo one\ntwo\n', expect = ['^one$', '^two$'] }"),
            ("FAIL", r"{ command = 'echo one\ntwo\n', expect = ['two', 'one'] }"),
            ("FAIL", r"{ command = 'echo one\ntwo\n', expect = 'one.*two' }"),
            ("PASS", r"{ command = 'echo one\ntwo\n', expect = 'one\ntwo' }"),
            ("FAIL", r"{ command = 'echo one two\n', expect = '^two' }"),
            ("FAIL", "{ print = '1', expect = 'gdb' }"),
        ],
    );
}

#[test]
fn print_and_value() {
    judge(
        SAMPLE,
        &[
            ("PASS", "{ print = 'counter' }"),
            ("FAIL", "{ print = 'nosuch' }"),
            ("PASS", "{ print = 'point', value = '{x = 3, y = 4}' }"),
            ("FAIL", "{ print = 'point', value = '{x = 3' }"),
            ("FAIL", "{ print = 'counter', value = '1.' }"),
            ("FAIL", "{ print = 'nosuch', value = '' }"),
            ("PASS", "{ run-to = 'add' }"),
            ("PASS", "{ command = 'finish', value = '18' }"),
            ("PASS", "{ run-to = 'add' }"),
            ("FAIL", "{ command = 'finish', value = '1' }"),
        ],
    );
}

#[test]
fn forbid_count_and_collect() {
    judge(
        r"vars = { three = 'echo a1\na2\na3\n' }",
        &[
            ("PASS", "{ command = '${three}', forbid = ['b', 'a4'] }"),
            ("FAIL", "{ command = '${three}', forbid = ['b', 'a2'] }"),
            ("PASS", r"{ command = '${three}', expect = 'a\d', count = 3 }"),
            ("FAIL", r"{ command = '${three}', expect = 'a\d', count = 2 }"),
            ("PASS", r"{ command = '${three}', expect = 'b\d', count = 0 }"),
            ("PASS", r"{ command = '${three}', expect = 'a\d', count = { min = 2, max = 3 } }"),
            ("FAIL", r"{ command = '${three}', expect = 'a\d', count = { min = 4 } }"),
            ("FAIL", r"{ command = '${three}', expect = 'a\d', count = { max = 2 } }"),
            ("PASS", r"{ command = '${three}', expect = 'a\d', collect = 'texts' }"),
            ("PASS", r#"{ assert = "texts == ['a1', 'a2', 'a3']" }"#),
            ("PASS", r"{ command = '${three}', expect = 'a(?<n>\d)', collect = 'rows' }"),
            ("PASS", r#"{ assert = "rows | map(attribute='n') | map('int') | sum == 6" }"#),
            ("FAIL", "{ command = '${three}', expect = 'b', collect = 'rows' }"),
            ("UNRESOLVED", "{ assert = 'rows | length == 3' }"),
        ],
    );
}

#[test]
fn expect_file() {
    let suite = Suite::new();
    suite.write("expected/list.txt", "first (${n})\n...\nat ${re.hex}\n");
    suite.write("expected/own.txt", "general\n").write("expected/own.host.txt", "host\n");
    judge_in(
        &suite,
        "vars = { n = 7 }",
        &[
            ("PASS", r"{ command = 'echo first (7)\nany\nlines\nat 0x1f\n', expect-file = 'list.txt' }"),
            ("FAIL", r"{ command = 'echo first (8)\nat 0x1f\n', expect-file = 'list.txt' }"),
            ("FAIL", r"{ command = 'echo first (7)\nat 0x1f\nmore\n', expect-file = 'list.txt' }"),
            ("PASS", r"{ command = 'echo host\n', expect-file = 'own.txt' }"),
            ("FAIL", r"{ command = 'echo general\n', expect-file = 'own.txt' }"),
        ],
    );
}

#[test]
fn cases() {
    let cases = |value: u8| {
        format!(
            "{{ print = '{value}', cases = [
                {{ expect = '= 1', let = {{ seen = '1' }} }},
                {{ expect = '= 1', result = 'fail' }},
                {{ expect = '= 2', result = 'fail' }},
                {{ expect = '= 3', result = 'xfail', reason = 'why' }},
                {{ expect = '= 4', result = 'kfail', reason = 'bug' }},
                {{ expect = '= 5', result = 'unsupported' }},
                {{ expect = '= 6', result = 'untested' }},
                {{ expect = '= 8', end = true }},
            ] }}"
        )
    };
    let steps = [1, 2, 3, 4, 5, 6, 7, 8].map(cases);
    let statuses = ["PASS", "FAIL", "XFAIL", "KFAIL", "UNSUPPORTED", "UNTESTED", "FAIL", "PASS"];
    let mut rows: Vec<_> = statuses.into_iter().zip(steps.iter().map(String::as_str)).collect();
    rows.insert(1, ("PASS", "{ assert = 'seen == 1' }"));
    rows.push(("", "{ assert = 'false' }"));
    judge("", &rows);
}

#[test]
fn captures_and_values_in_patterns() {
    judge(
        "vars = { dotted = 'a.c', digits = '[0-9]+' }",
        &[
            ("PASS", r"{ command = 'print/x 255', expect = '= (?<mask>${re.hex})' }"),
            ("PASS", "{ print = '${mask} + 1', value = '${mask | int + 1}' }"),
            ("PASS", r"{ command = 'echo a.c\n', expect = '${dotted}' }"),
            ("FAIL", r"{ command = 'echo abc\n', expect = '${dotted}' }"),
            ("FAIL", "{ print = '12', expect = '= ${digits}' }"),
            ("FAIL", "{ print = '12', expect = '= ${re.hex}' }"),
            ("PASS", r"{ command = 'echo $${x}\n', expect = '^$${x}$' }"),
            ("FAIL", r"{ print = '1', expect = '= (?<mask>${re.hex})' }"),
            // The earlier capture must not stand in for the one that failed.
            ("UNRESOLVED", "{ print = '${mask}' }"),
        ],
    );
}

#[test]
fn let_and_assert() {
    judge(
        "vars = { a = 2 }",
        &[
            ("", "{ let = { b = 'a * 3', c = 'b + 1' } }"),
            ("PASS", "{ assert = 'c == 7' }"),
            ("FAIL", "{ assert = 'c == 8' }"),
            ("UNRESOLVED", r#"{ assert = "'7' != c" }"#),
            ("UNRESOLVED", r#"{ assert = "'text'" }"#),
            ("UNRESOLVED", "{ let = { c = 'a // 0' } }"),
            ("UNRESOLVED", "{ assert = 'c == 7' }"),
            ("UNRESOLVED", "{ when = 'a // 0', print = '1' }"),
            ("UNRESOLVED", "{ print = '${[1][a]}', xfail = 'never covers this' }"),
        ],
    );
}

#[test]
fn breakpoints_and_markers() {
    judge(
        SAMPLE,
        &[
            ("PASS", "{ break = 'not_loaded_yet', expect = 'pending' }"),
            ("FAIL", "{ break = 'add if nosuch > 1' }"),
            ("PASS", "{ run-to = 'main' }"),
            ("PASS", "{ command = 'info breakpoints', forbid = 'main' }"),
            ("PASS", r#"{ break = "${at('in add')} if amount == 2" }"#),
            ("PASS", r#"{ continue-to = "add", expect = "^${line('in add')}\t" }"#),
            ("PASS", "{ print = 'amount', value = 2 }"),
            ("FAIL", r#"{ command = "frame", expect = "${at('after the loop', 'sample.c')}" }"#),
            ("PASS", "{ continue-to-exit = 0, expect = 'total 23' }"),
        ],
    );
}

#[test]
fn a_wrong_stop_ends_the_test() {
    let after = ("", "{ print = '1' }");
    judge(SAMPLE, &[("FAIL", "{ run-to = 'linger' }"), after]);
    judge(SAMPLE, &[("PASS", "{ break = 'main' }"), ("FAIL", "{ run-to = 'add' }"), after]);
    let start = [("PASS", "{ run-to = 'main' }"), ("PASS", "{ break = 'add' }")];
    judge(SAMPLE, &[start[0], start[1], ("FAIL", "{ continue-to = 'main' }"), after]);
    judge(SAMPLE, &[start[0], ("FAIL", "{ continue-to = 'add' }"), after]);
}

#[test]
fn args_and_exit_codes() {
    let start = ("PASS", "{ run-to = 'main' }");
    judge(
        "program = 'sample.c'\nargs = [10, 'two words; $HOME']",
        &[
            start,
            ("PASS", r#"{ print = "argv[2]", expect = '"two words; \$HOME"' }"#),
            ("PASS", "{ continue-to-exit = 10 }"),
            start,
            ("FAIL", "{ continue-to-exit = 0 }"),
            start,
            ("PASS", "{ break = 'add' }"),
            ("FAIL", "{ continue-to-exit = 10 }"),
        ],
    );
}

#[test]
fn questions() {
    judge(
        SAMPLE,
        &[
            ("PASS", "{ run-to = 'main' }"),
            ("FAIL", "{ command = 'kill', expect = 'Kill' }"),
            ("PASS", "{ print = 'argc', value = 1 }"),
            ("FAIL", "{ command = 'print 1', answer = 'y', value = 1 }"),
            ("PASS", "{ command = 'print 1', answer = { text = 'y', optional = true }, value = 1 }"),
            ("FAIL", "{ command = 'kill', answer = { text = 'y', question = 'Delete' }, expect = 'Kill' }"),
            ("PASS", "{ command = 'kill', answer = { text = 'y', question = 'Kill' }, expect = 'killed' }"),
            ("PASS", r"{ command = 'echo Really? (y or n) \n', expect = 'Really' }"),
        ],
    );
}

#[test]
fn commands_of_several_lines() {
    judge(
        "",
        &[
            ("PASS", r#"{ command = "define twice\n\tif 1\n\t\tprint 2 * $arg0\n\tend\nend" }"#),
            ("PASS", "{ command = 'twice 4', value = 8 }"),
            ("PASS", r#"{ command = "python\nfor n in (1, 2):\n    print('n', n)\n\nend", expect = ['n 1', 'n 2'] }"#),
            ("FAIL", r#"{ command = "python\nraise ValueError\nend" }"#),
            ("UNRESOLVED", r#"{ command = "define open\nprint 1" }"#),
        ],
    );
}

#[test]
fn a_long_command_arrives_whole() {
    judge("", &[("PASS", r#"{ command = "print 1${' + 1' * 2000}", value = 2001 }"#)]);
}

#[test]
fn until() {
    judge(
        "",
        &[
            ("PASS", "{ command = 'set $n = 0' }"),
            ("PASS", "{ command = 'print ++$n', until = '= 3', limit = 3 }"),
            ("FAIL", "{ command = 'print ++$n', until = '= 9', limit = 2 }"),
            ("FAIL", "{ command = 'print ++$n', until = '= 9', forbid = '= 7' }"),
            ("PASS", "{ print = '$n', value = 7 }"),
        ],
    );
}

#[test]
fn wait_quiet_and_interrupt() {
    let top = "program = 'sample.c'\nargs = ['linger']";
    let start = [
        ("PASS", r#"{ command = 'dprintf add,"adding %d\n", amount', expect = 'Dprintf' }"#),
        ("", "{ command = 'run', no-wait = true }"),
        ("PASS", r"{ wait = 'adding (?<n>\d)', count = 2, collect = 'first' }"),
    ];
    let rest = [
        ("PASS", r"{ wait = 'adding (?<n>\d)' }"),
        ("PASS", r#"{ assert = "first | length == 2 and n == '3'" }"#),
        ("FAIL", "{ wait = 'lingering', forbid = 'total' }"),
        ("PASS", "{ quiet = 0.05, forbid = 'signal' }"),
        ("PASS", "{ interrupt = true, expect = 'SIGINT' }"),
        ("PASS", "{ command = 'backtrace', expect = 'linger' }"),
        ("", "{ command = 'continue', no-wait = true }"),
        ("FAIL", "{ interrupt = true, expect = 'SIGSEGV' }"),
        ("", "{ command = 'shell echo early; echo late; touch printed', no-wait = true }"),
        ("PASS", "{ wait = 'early' }"),
        ("PASS", "{ shell = ['sh', '-c', 'until [ -e printed ]; do sleep 0.01; done; rm printed'] }"),
        ("FAIL", "{ quiet = 0.05, forbid = 'late' }"),
    ];
    judge(top, &[&start[..], &rest].concat());
    let too_many = [("FAIL", "{ wait = 'adding', count = 2, timeout = 0.3 }"), ("", "{ print = '1' }")];
    let suite = judge(top, &[&start[..], &too_many].concat());
    assert_eq!(suite.sum().last().unwrap(), "FAIL: wait for adding (timeout)");
}

#[test]
fn restart_env_and_debugger_args() {
    judge(
        "program = 'sample.c'
         env = { KEPT = 'a', GONE = 'b', NO_COLOR = false }
         debugger-args = ['-ex', 'set $from = 1']
         builds.other = { program = 'sample.c', defines = { START = 5 } }",
        &[
            ("PASS", "{ command = 'show environment', expect = ['GONE=b', 'KEPT=a'], forbid = 'NO_COLOR' }"),
            ("PASS", r"{ print = '$mine = $from', expect = '= (?<kept>\d)' }"),
            ("", "{ restart = { env = { GONE = false }, debugger-args = ['-ex', 'set $from = 2'], build = 'other' } }"),
            ("FAIL", "{ print = '$mine', value = 1 }"),
            ("PASS", "{ print = '$from + ${kept} + counter', value = 8 }"),
            ("FAIL", "{ command = 'show environment', expect = 'GONE' }"),
            ("", "{ restart = { build = false } }"),
            ("FAIL", "{ print = 'counter' }"),
            ("", "{ restart = { build = '${builds.other}' } }"),
            ("PASS", "{ print = 'counter', value = 5 }"),
            ("", "{ restart = {} }"),
            ("PASS", "{ print = '$from + counter', value = 18 }"),
        ],
    );
}

#[test]
fn machine_interface() {
    judge(
        "program = 'sample.c'\ninterpreter = 'mi'\nargs = ['linger']",
        &[
            ("PASS", r#"{ command = '-data-evaluate-expression counter', expect = '^\^done,value="17"' }"#),
            ("FAIL", r"{ command = '-nosuch', expect = '^\^done' }"),
            ("PASS", "{ run-to = 'add' }"),
            ("PASS", "{ print = 'amount', value = 1 }"),
            ("FAIL", "{ print = 'amount', value = 2 }"),
            ("PASS", r"{ command = '-exec-finish', expect = '^\^running' }"),
            ("PASS", r#"{ wait = '^\*stopped.*return-value="18"' }"#),
            ("PASS", r"{ command = '-exec-continue', expect = '^\^running' }"),
            ("PASS", "{ wait = 'lingering' }"),
            ("PASS", "{ interrupt = true, expect = 'SIGINT' }"),
            ("", "{ restart = { interpreter = 'cli' } }"),
            ("FAIL", r"{ command = '-list-features', expect = '\^done' }"),
        ],
    );
}

#[test]
fn shell() {
    judge(
        "",
        &[
            ("PASS", r"{ shell = ['echo', '$HOME; *'], expect = '^\$HOME; \*$' }"),
            ("PASS", "{ shell = ['pwd'], expect = '^${scratch}$' }"),
            ("FAIL", "{ shell = ['pwd'], expect = '^/$' }"),
            ("PASS", "{ shell = ['sh', '-c', 'echo one; echo two >/dev/stderr'], expect = ['one', 'two'] }"),
            ("FAIL", "{ shell = ['false'] }"),
            ("PASS", "{ shell = ['sh', '-c', 'exit 3'], exit = 3 }"),
            ("FAIL", "{ shell = ['true'], exit = 3 }"),
            ("UNRESOLVED", "{ shell = ['no-such-program'] }"),
        ],
    );
}

#[test]
fn spawn_and_stop() {
    let spawn = "{ spawn = ['${binary}', 'linger'], as = 'server', ready = 'lingering' }";
    let suite = judge(
        SAMPLE,
        &[
            ("", spawn),
            ("PASS", "{ command = 'attach ${server.pid}', expect = 'Attaching' }"),
            ("PASS", "{ print = 'counter', value = 23 }"),
            ("PASS", "{ command = 'detach', expect = 'detached' }"),
            ("", "{ stop = 'server' }"),
            ("FAIL", "{ shell = ['test', '-e', '/proc/${server.pid}'] }"),
            ("", spawn),
            ("", "{ spawn = ['sh', '-c', 'head -c 9999999 /dev/zero && touch written'], as = 'talker' }"),
            ("PASS", "{ shell = ['sh', '-c', 'until [ -e written ]; do sleep 0.01; done'] }"),
            ("FAIL", "{ spawn = ['true'], as = 'brief', ready = 'lingering' }"),
        ],
    );
    assert_eq!(processes_in(&suite.root), [0; 0]);
    assert_eq!(suite.sum()[0], "PASS: attach ${server.pid}");
}

#[test]
fn groups_loops_and_procs() {
    let suite = Suite::new();
    suite.write("wavetest.toml", "procs.is = { params = ['a', 'b'], steps = [{ print = '${a}', value = '${b}' }] }");
    judge_in(
        &suite,
        "procs.down = { params = ['n'], steps = [
           { assert = 'n >= 0' }, { when = 'n > 0', call = 'down', with = { n = '${n - 1}' } } ] }",
        &[
            ("PASS FAIL", "{ name = 'odd', for = { x = [1, 2] }, steps = [{ print = '${x} % 2', value = 1 }] }"),
            ("PASS PASS", "{ for = { x = 'range(2)', y = '[x + 5]' }, steps = [{ assert = 'y - x == 5' }] }"),
            ("PASS", "{ call = 'is', with = { a = '1 + 1', b = 2 } }"),
            ("FAIL", "{ name = 'wrong', call = 'is', with = { a = '1 + 1', b = 3 } }"),
            ("PASS PASS", "{ call = 'down', with = { n = 1 } }"),
            ("UNRESOLVED", "{ for = { x = '3' }, steps = [{ print = '1' }] }"),
        ],
    );
    let names = ["PASS: odd: x=1: print 1 % 2", "FAIL: odd: x=2: print 2 % 2", "PASS: x=0: y=5: y - x == 5"];
    assert_eq!(suite.sum()[..3], names);
    assert_eq!(suite.sum()[5], "FAIL: wrong: print 1 + 1");
    suite.run(&[]).says("wavetest.toml:1:").says("called from scenarios/t.toml:7:1");
}

#[test]
fn guards_and_expected_failures() {
    let suite = judge(
        "",
        &[
            ("", "{ when = 'false', print = 'nosuch' }"),
            ("FAIL", "{ when = 'true', print = 'nosuch' }"),
            ("UNSUPPORTED", r#"{ requires = "target.name == 'rocm'", print = 'nosuch' }"#),
            ("FAIL", "{ requires = 'debugger.version >= [7, 0]', print = 'nosuch' }"),
            ("XFAIL", "{ print = 'nosuch', xfail = 'the machine' }"),
            ("XPASS", "{ print = '1', xfail = 'the machine' }"),
            ("KFAIL", "{ name = 'known', print = 'nosuch', kfail = 'gdb/1' }"),
            ("KPASS", "{ print = '1', kfail = 'gdb/1' }"),
            ("FAIL", "{ print = 'nosuch', kfail = { reason = 'gdb/1', when = 'false' } }"),
            ("XFAIL XFAIL", "{ xfail = 'all', steps = [{ print = 'a' }, { print = 'b' }] }"),
            ("UNTESTED", "{ todo = 'later' }"),
            ("", "{ end = true }"),
            ("", "{ print = 'nosuch' }"),
        ],
    );
    assert!(suite.sum().contains(&"KFAIL: known (PRMS: gdb/1)".to_string()));
    judge("", &[("XFAIL", "{ print = 'nosuch', xfail = 'why' }"), ("KFAIL", "{ print = 'nosuch', kfail = 'bug' }")]);
}

#[test]
fn no_excuse_covers_a_crash_or_a_failed_build() {
    let after = ("", "{ print = '1' }");
    judge("", &[("UNRESOLVED", "{ command = 'python import os; os.abort()', xfail = 'why' }"), after]);
    judge("", &[("UNRESOLVED", "{ command = 'maint internal-error oops', expect = 'oops', kfail = 'bug' }"), after]);
    judge("program = 'sample.c'\nflags = ['-no-such-flag']", &[("UNRESOLVED", "{ print = '1', xfail = 'why' }")]);
}

#[test]
fn timeouts() {
    let slow = "{ command = 'shell sleep 1000' }";
    judge("timeout = 0.2", &[("FAIL", slow), ("", "{ print = '1' }")]);
    judge("timeout = 0.001", &[("PASS", "{ command = 'shell sleep 0.1', timeout = 60 }")]);
    judge("", &[("FAIL", "{ shell = ['sleep', '1000'], timeout = 0.1 }")]);
    let excused = "steps = [{ command = 'shell sleep 1000', timeout = 0.1, kfail = 'hangs' }, { print = '1' }]";
    Suite::with(excused).run(&[]).exits(1).says("1 step did not run").says("steps: 1 KFAIL, 1 UNRESOLVED");
    Suite::with("steps = [{ command = 'set editing off', timeout = 0.2 }]").run(&[]).exits(1).says("line editing");
    let suite = Suite::with(&format!("timeout = 0.125\nsteps = [{slow}]"));
    suite.run(&[]).exits(1).says("timed out after 125ms");
    suite.run(&["--timeout-factor", "2"]).exits(1).says("timed out after 250ms");
    suite.write("wavetest.toml", "targets.host.timeout-factor = 3").run(&[]).exits(1).says("timed out after 375ms");
}

#[test]
fn sources_languages_and_flags() {
    let suite = Suite::new();
    suite.write("programs/main.cc", "extern \"C\" int helper(); int main() { return helper(); }\n");
    suite.write("programs/sub dir/helper.c", "int helper(void) { return CODE + sizeof(WORD) + ON; }\n");
    let top = r#"program = ["main.cc", "sub dir/helper.c"]
                 defines = { WORD = '"ab"', ON = true }
                 flags = ["-DCODE=${1 + 2}"]"#;
    let steps = [
        ("PASS", "{ run-to = 'main', expect = '${source}' }"),
        ("PASS", r"{ command = 'show language', expect = 'currently c\+\+' }"),
        ("PASS", "{ continue-to-exit = 7 }"),
    ];
    judge_in(&suite, top, &steps);
    suite.write("programs/plain.txt", "int main(void) { int class = 0; return class; }\n");
    judge_in(&suite, "program = 'plain.txt'\nlanguage = 'c'", &[("PASS", "{ run-to = 'main' }")]);
    judge_in(&suite, "program = 'plain.txt'\nlanguage = 'c++'", &[("UNRESOLVED", "{ run-to = 'main' }")]);
    judge_in(&suite, "program = 'sample.c'\ndebug-info = false", &[("FAIL", "{ print = 'point.x' }")]);
}

#[test]
fn further_builds() {
    let suite = Suite::new();
    suite.write("programs/library.c", "int answer(void) { return ANSWER; }\n");
    suite.write("programs/user.c", "int answer(void); int main(void) { return answer(); }\n");
    judge_in(
        &suite,
        "program = 'user.c'
         flags = ['${builds.library}']
         builds.library = { program = 'library.c', kind = 'shared-library', defines = { ANSWER = 9 } }
         builds.late = { program = 'sample.c', defines = { START = '${start}' } }
         builds.broken = { program = 'library.c' }",
        &[
            ("PASS", "{ run-to = 'answer' }"),
            ("PASS", "{ continue-to-exit = 9 }"),
            ("PASS", r"{ print = '100', expect = '= (?<start>\d+)' }"),
            ("PASS", "{ shell = ['${builds.late}'], expect = 'total 106' }"),
            ("UNRESOLVED", "{ shell = ['${builds.broken}'] }"),
        ],
    );
}

#[test]
fn a_matrix_overrides_defines_and_so_does_the_command_line() {
    let suite = Suite::with(
        "program = 'sample.c'
         defines = { START = 0 }
         matrix = { START = [1, 2], base = ['d', 'x'] }
         requires = \"base == 'd' or START == 1\"
         steps = [{ name = 'start', print = '/${base} counter', expect = '= (0x)?1' }]",
    );
    let names = "t[START=1,base=d]\nt[START=1,base=x]\nt[START=2,base=d]\nt[START=2,base=x]\n";
    assert_eq!(suite.wavetest(&["list"]).exits(0).stdout, names);
    suite.run(&[]).exits(1);
    assert_eq!(suite.statuses(), "PASS PASS FAIL UNSUPPORTED");
    assert_eq!(suite.sum()[2], "FAIL: START=2,base=d: start");
    suite.run(&["--define", "START=1"]).exits(0).says("2 tests: 2 passed");
    suite.run(&["--define", "STRAT=1"]).exits(2).says("did you mean `START`");
}

#[test]
fn steps_may_be_tables() {
    let suite = Suite::with("[[steps]]\nprint = '1'\nvalue = '1'\n\n[[steps]]\nprint = '1'\nvalue = '2'\n");
    suite.run(&[]).exits(1).says("scenarios/t.toml:5");
    assert_eq!(suite.sum(), ["PASS: print 1", "FAIL: print 1 #2"]);
}

#[test]
fn a_test_that_checks_nothing_is_never_green() {
    Suite::with("steps = [{ for = { x = [] }, steps = [{ print = '1' }] }]").run(&[]).exits(1).says("checked nothing");
    Suite::with("requires = 'false'\nsteps = [{ print = '1' }]").run(&[]).exits(4);
    Suite::with("steps = [{ todo = 'later' }, { requires = 'false', print = '1' }]").run(&[]).exits(4);
    Suite::with("steps = [{ print = '1' }]").run(&["nosuch"]).exits(4);
    Suite::new().run(&[]).exits(4);
}

#[test]
fn filters_and_tags() {
    let suite = Suite::new();
    suite.scenario("a/one", "tags = ['fast']\ndescription = 'First.'\nsteps = [{ print = '1' }]");
    suite.scenario("a/one-more", "requires = 'target.devices > 1'\nsteps = [{ print = '1' }]");
    suite.scenario("two", "tags = ['slow']\nsteps = [{ print = '1' }]");
    let list = |arguments: &[&str]| suite.wavetest(&[&["list"], arguments].concat()).exits(0).stdout;
    assert_eq!(list(&["more", "tw"]), "a/one-more\ntwo\n");
    assert_eq!(list(&["--exact", "a/one"]), "a/one\n");
    assert_eq!(list(&["--skip", "one"]), "two\n");
    assert_eq!(list(&["--tag", "fast"]), "a/one\n");
    let listed: serde_json::Value = serde_json::from_str(&list(&["--format", "json"])).unwrap();
    assert_eq!((&listed[0]["tags"][0], &listed[0]["description"]), (&"fast".into(), &"First.".into()));
    assert_eq!((&listed[0]["skip"], &listed[1]["skip"]), (&().into(), &"requires target.devices > 1".into()));
    suite.run(&[]).exits(0);
    let sum = suite.out("gdb.sum");
    assert!(sum.contains("Running a/one.exp ...\nPASS: a/one.exp: print 1\n"), "{sum}");
    assert!(sum.contains("Running scenarios/two.exp ...\nPASS: scenarios/two.exp: print 1\n"), "{sum}");
}

#[test]
fn a_question_of_several_lines_is_matched_whole() {
    let answer = "answer = { text = 'n', question = '(?s)not defined.*pending' }";
    judge(SAMPLE, &[("PASS", &format!("{{ command = 'break nowhere', {answer}, expect = 'nowhere' }}"))]);
}

#[test]
fn breakpoints_need_no_address() {
    let steps = [("PASS", "{ command = 'set print address off' }"), ("PASS", "{ run-to = 'main' }")];
    judge(SAMPLE, &steps);
}

#[test]
fn a_loop_variable_with_an_underscore_stays_out_of_names() {
    let suite = judge("", &[("PASS PASS", "{ for = { _n = [1, 2] }, steps = [{ print = '${_n}' }] }")]);
    assert_eq!(suite.sum(), ["PASS: print 1", "PASS: print 2"]);
}
