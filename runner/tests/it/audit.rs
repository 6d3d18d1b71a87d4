//! `wavetest audit`.

use crate::support::{Output, Suite};

const PROGRAM: &str = "struct { int a, b; } pair = {3, 4};\nint n = 42;\n\
    int f(int x) {\n  n++;\n  return x;\n}\nint main(void) { return f(0); }\n";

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
