//! Exact replies, a scenario's own `forbid`, and taking text apart.

use super::{judge, judge_in, judge_with_replay};
use crate::support::Suite;

#[test]
fn exact_replies_allow_no_further_line() {
    for (top, status) in [("", "PASS"), ("exact-replies = true", "FAIL")] {
        judge_with_replay(
            &Suite::new(),
            top,
            &[
                ("PASS", r#"{ command = "define hookpost-print\necho stray\\n\nend" }"#),
                (status, "{ print = '1', value = '1' }"),
                (status, r"{ command = 'echo \n' }"),
                ("PASS", r#"{ command = "define hookpost-print\nend", answer = { text = "y", optional = true } }"#),
                ("PASS", "{ print = '1', value = '1' }"),
            ],
        );
    }
}

#[test]
fn a_scenario_and_its_includes_forbid_output() {
    let suite = Suite::new();
    suite.write("procs/p.toml", "forbid = '= 42'");
    let print = |value: u8| format!("{{ print = '{value}', value = '{value}' }}");
    for top in ["forbid = '= 42'", "include = ['p.toml']"] {
        judge_in(&suite, top, &[("PASS", &print(41))]);
        judge_with_replay(&suite, top, &[("PASS FAIL", &print(42))]);
    }
    let noisy = "{ spawn = ['sh', '-c', 'echo = 42; seq 30000; echo done; sleep 60'], as = 'p', ready = 'done' }";
    judge_in(&suite, "forbid = '= 42'", &[("", noisy), ("PASS FAIL", &print(41))]);
}

#[test]
fn a_host_command_keeps_its_status_and_output() {
    let command = "shell = ['sh', '-c', 'echo said; exit 3'], as = 'ran'";
    judge_with_replay(
        &Suite::new(),
        "",
        &[
            ("PASS", &format!("{{ {command} }}")),
            ("PASS", r#"{ assert = "ran.status == 3 and ran.output | trim == 'said'" }"#),
            ("FAIL", &format!("{{ {command}, exit = 0 }}")),
        ],
    );
}

#[test]
fn filters_take_text_apart() {
    let assert = |condition: &str| format!("{{ assert = \"{condition}\" }}");
    judge(
        "vars = { text = 'xa1 a2' }",
        &[
            ("", r#"{ let = { found = "text | search('b', 'a(.)')" } }"#),
            ("PASS", &assert("[found.which, found.groups, found.before, found.after] == [2, ['a1', '1'], 'x', ' a2']")),
            ("FAIL", &assert("(text | search('b')).which > 0")),
            ("PASS", &assert("text | findall('a(.)') == ['a1', '1', 'a2', '2']")),
            ("PASS", &assert("text | sub('a(.)', '$1') == 'x1 2' and text | sub('a', '', 1) == 'x1 a2'")),
            ("PASS", &assert("text | index('a2') == 4 and ['a'] | index('b') == -1")),
            ("PASS", &assert("{'a': 1} | put('b', 2) == {'a': 1, 'b': 2}")),
            ("UNRESOLVED", &assert("['1'] | index(1) == -1")),
            ("UNRESOLVED", &assert("1 | findall('1') == []")),
            ("UNRESOLVED", &assert("text | findall('(') == []")),
        ],
    );
}

#[test]
fn the_compilers_and_the_targets_flags_are_known() {
    let suite = Suite::new();
    suite.write("wavetest.toml", "targets.host.flags = ['-O1']");
    judge_with_replay(
        &suite,
        "",
        &[
            (
                "PASS",
                r#"{ assert = "compiler.id is matching('^gcc(-[0-9]+){3}$') and compiler.cxx_id == compiler.id" }"#,
            ),
            ("FAIL", r#"{ assert = "compiler.id is startingwith('clang')" }"#),
            ("PASS", r#"{ assert = "'-O1' in target.flags" }"#),
            ("FAIL", r#"{ assert = "'-O2' in target.flags" }"#),
        ],
    );
}

#[test]
fn exact_replies_end_their_last_line_unless_a_pattern_says_otherwise() {
    let suite = Suite::new();
    suite.write("procs/p.toml", "exact-replies = true");
    for (top, status) in [("", "PASS"), ("exact-replies = true", "FAIL"), ("include = ['p.toml']", "FAIL")] {
        judge_with_replay(
            &suite,
            top,
            &[
                (status, "{ command = 'output 1', expect = '1' }"),
                ("PASS", r"{ command = 'output 2', expect = '2\z' }"),
                ("PASS", "{ command = 'print 3', expect = '= 3' }"),
            ],
        );
    }
}
