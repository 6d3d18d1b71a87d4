//! `wavetest audit`.

use crate::support::{Output, Suite};

const PROGRAM: &str = "#include <stdio.h>\nstruct { int a, b; } pair = {3, 4};\nint n = 42;\n\
    int f(int x) {\n  n++;\n  return x;\n}\nint main(void) {\n  f(0);\n  printf(\"total %d\\n\", n);\n}\n";

fn audit(suite: &Suite, filters: &[&str]) -> Output {
    suite.wavetest(&[&["audit", "target/wavetest"], filters].concat())
}

/// One step a line, from line 3.
fn recorded(head: &str, steps: &[&str]) -> Suite {
    let suite = Suite::with(&format!("program = 'p.c'\nsteps = [\n{}\n]\n{head}", steps.join(",\n")));
    suite.write("programs/p.c", PROGRAM).run(&["--timeout-factor", "6"]).exits(0);
    suite
}

#[test]
fn names_each_weak_step_and_the_reply_that_it_accepted() {
    let weak = [
        ("{ print = 'n', expect = '.*' }", "an error in place of the reply"),
        ("{ command = 'info breakpoints', forbid = 'main' }", "an empty reply"),
        (r"{ print = 'n', expect = '= \d+' }", "a changed number:\n    | $2 = 43"),
        ("{ print = 'n' }", "a changed number"),
        (r"{ print = 'pair', expect = 'a = \d+, b = \d+' }", "a changed number"),
        (r"{ command = 'whatis n', expect = 'type = (?<never_used>\w+)' }", "a changed name:\n    | type = vag"),
        (r"{ shell = ['printf', 'a 1\nb 2\n'], expect = '\w \d+' }", "a changed name"),
    ];
    let output = audit(&recorded("", &weak.map(|(step, _)| step)), &[]).exits(1).says("7 weak");
    for (line, (report, (_, damage))) in (3..).zip(output.stdout.split("WEAK ").skip(1).zip(weak)) {
        assert!(report.starts_with(&format!("scenarios/t.toml:{line}: t: ")), "{report}");
        assert!(report.contains(&format!("it accepts {damage}")), "{report}");
    }
}

#[test]
fn is_quiet_about_sound_checks_and_steps_that_only_act() {
    let steps = [
        "{ command = 'set print pretty off' }",
        "{ run-to = 'f' }",
        "{ command = 'next', expect = '.*' }",
        "{ print = 'n = 7' }",
        r"{ command = 'delete', expect = '\A(Deleted.*\n)?\z' }",
        "{ shell = ['echo', 'made'] }",
        "{ print = 'n', value = '7' }",
        "{ print = 'pair', expect = 'b = 4' }",
        "{ print = '&n', expect = '${re.hex} <n>' }",
        r"{ command = 'backtrace', expect = '^#\d+ .*main', forbid = 'corrupt' }",
        r"{ command = 'backtrace', expect = '^#\d+', count = 2 }",
        "{ command = 'print nosuch', expect = 'No symbol' }",
        "{ continue-to-exit = 0 }",
    ];
    audit(&recorded("", &steps), &[]).exits(0).says("audited 6 steps in 1 test: 0 weak");
}

#[test]
fn a_later_step_may_notice_the_damage() {
    let capture = r"{ print = 'n', expect = '= (?<n>\d+)' }";
    for (later, code) in [
        ("{ assert = 'n | int > 0' }", 0),
        ("{ let = { twice = 'n | int * 2' } }, { assert = 'twice == 84' }", 0),
        ("{ print = '40 + 2', value = '${n}' }", 0),
        ("{ print = '${n} - 2', value = '40' }", 0),
        ("{ assert = 'n is defined' }", 1),
        ("{ let = { n = '42' } }, { assert = 'n == 42' }", 1),
    ] {
        let output = audit(&recorded("", &[capture, later]), &[]);
        assert_eq!(output.code, code, "{later}: {}", output.text());
    }
}

#[test]
fn audits_mi_records_and_waits() {
    let steps = [
        r#"{ command = '-data-evaluate-expression n', expect = 'value="42"' }"#,
        "{ command = '-data-evaluate-expression n', expect = '.+' }",
        "{ command = '-exec-run', expect = '.*' }",
        "{ wait = 'exited-normally' }",
    ];
    let output = audit(&recorded("interpreter = 'mi'", &steps), &[]);
    output.exits(1).says("t.toml:4").says("| ^error").says("audited 3 steps in 1 test: 1 weak");
}

/// Audits the steps in one test, and wants exactly those reported that are marked as weak.
#[track_caller]
fn finds(head: &str, steps: &[(&str, bool)]) {
    let output = audit(&recorded(head, &steps.iter().map(|(step, _)| *step).collect::<Vec<_>>()), &[]).exits(1);
    for (line, (step, is_weak)) in (3..).zip(steps) {
        assert_eq!(output.stdout.contains(&format!("t.toml:{line}:")), *is_weak, "{step}\n{}", output.text());
    }
}

#[test]
fn an_mi_command_that_reports_must_check_its_data() {
    finds(
        "interpreter = 'mi'",
        &[
            (r"{ command = '-break-list', expect = 'body=\[\]' }", false),
            (r"{ command = '-break-insert f', expect = '\^done' }", false),
            ("{ command = '-exec-run', expect = '.*' }", false),
            (r#"{ wait = 'name="\w+",value="\d+"' }"#, true),
            (r#"{ command = '-data-evaluate-expression n', expect = 'value="\d+"' }"#, true),
            (r"{ command = '-stack-list-frames', expect = '\^done' }", true),
            (r"{ command = 'info frame', expect = '\^done' }", true),
            (r"{ command = 'print n', expect = '= \d+' }", true),
            (r"{ command = 'print n', expect = '= 42' }", false),
            (r#"{ command = '-stack-list-frames', expect = 'func="main"' }"#, false),
            (r"{ command = '-stack-list-frames', expect = 'frame=', count = 2 }", false),
            (r"{ command = '-data-evaluate-expression n=7', expect = '\^done' }", false),
            (r"{ command = '-var-create v * n', expect = '\^done' }", false),
            (r"{ command = '-gdb-set width 0', expect = '\^done' }", false),
            ("{ command = '-exec-continue', expect = '.*' }", false),
            (r#"{ wait = 'thread-exited,id="\d+"' }"#, false),
        ],
    );
}

#[test]
fn a_case_that_takes_any_reply_and_fails_nothing_is_weak() {
    let print = |value, other| format!("{{ print = 'n', cases = [{{ expect = '= {value}' }}, {{ {other} }}] }}");
    finds(
        "",
        &[
            (&print(42, "expect = '.*', result = 'unsupported'"), true),
            (&print(7, "expect = '.*', result = 'unsupported'"), true),
            (&print(42, "expect = '.+', result = 'kfail', reason = 'a bug'"), true),
            (&print(42, "expect = '.*', result = 'fail'"), false),
            (&print(42, "expect = 'No symbol', result = 'unsupported'"), false),
            ("{ command = 'info lanes', cases = [{ expect = 'Undefined info', result = 'unsupported' }] }", false),
        ],
    );
}

#[test]
fn a_loose_number_in_a_stop_or_in_the_programs_output_is_weak() {
    let steps = [
        (r"{ run-to = 'f', expect = 'x=\d+' }", true),
        (r"{ continue-to-exit = 0, expect = 'total \d+' }", true),
        (r"{ run-to = 'f', expect = 'x=0' }", false),
        (r"{ command = 'continue', expect = 'total \d+' }", true),
        (r"{ run-to = 'f', expect = 'breakpoint \d+, f .* at p.c:\d+' }", false),
        (r"{ continue-to-exit = 0, expect = ['total 43', 'process \d+'] }", false),
    ];
    finds("", &steps);
}

#[test]
fn auditing_nothing_is_an_error() {
    let suite = recorded("", &["{ print = 'n', value = '42' }"]);
    audit(&suite, &["t"]).exits(0);
    audit(&suite, &["t", "typo"]).exits(2).says("typo");
    suite.wavetest(&["audit", "programs"]).exits(2).says("no transcript.log");
    audit(suite.edit("scenarios/t.toml", "'n'", "'n + 0'"), &[]).exits(2).says("cannot audit t");
    audit(&recorded("", &["{ assert = 'true' }"]), &[]).exits(2).says("nothing was audited");
}

/// A replay for each damage would not end within the tests' time.
#[test]
fn audits_a_long_test_in_one_pass() {
    let body = r"{ print = '${i}', expect = '= (?<x>\d+)' }, { let = { sum = 'sum + x | int' } }";
    let suite = recorded("vars.sum = 0", &[&format!("{{ for.i = 'range(2000)', steps = [{body}] }}")]);
    audit(&suite, &[]).says("audited 2000 steps");
}

#[test]
fn a_pattern_for_any_digit_truth_variable_or_memory_is_weak() {
    finds(
        "",
        &[
            (r"{ print = 'n == 42', expect = '= \d' }", true),
            ("{ print = 'n == 42', expect = '= [01]' }", true),
            ("{ print = 'n == 42', expect = '= 1' }", false),
            (r"{ print = 'pair.a', expect = '= \d' }", true),
            ("{ print = 'pair.a', expect = '= [0-7]' }", false),
            (r"{ command = 'x/2dw &pair', expect = '<pair>:\s+\d+\s+\d+' }", true),
            (r"{ command = 'x/2dw &pair', expect = '<pair>:\s+3\s+\d+' }", false),
            ("{ run-to = 'f' }", false),
            (r"{ command = 'info args', expect = 'x = \d+' }", true),
            ("{ command = 'info args', expect = 'x = 0' }", false),
            ("{ command = 'watch n', expect = 'watchpoint 2: n' }", false),
            (r"{ command = 'continue', expect = ['Old value = \d+', 'New value = \d+'] }", true),
        ],
    );
}

#[test]
fn a_label_alone_does_not_check_a_type_a_setting_or_a_line() {
    let steps = [
        "{ command = 'ptype pair', expect = 'type = .*' }",
        r"{ command = 'whatis n', expect = 'type = \w+' }",
        r"{ command = 'show listsize', expect = 'is \d+' }",
        r"{ command = 'info line f', expect = 'Line \d+' }",
    ];
    audit(&recorded("", &steps), &[]).exits(1).says("4 weak");
    let steps = [
        "{ command = 'ptype pair', expect = 'int b;' }",
        "{ command = 'whatis n', expect = 'type = int' }",
        "{ command = 'show listsize', expect = 'is 10' }",
        "{ command = 'info line f', expect = 'Line 4' }",
    ];
    audit(&recorded("", &steps), &[]).exits(0).says("0 weak");
}
