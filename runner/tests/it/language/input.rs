//! `send` and `write`.

use super::{SAMPLE, assert_shows, judge_with_replay, refused};
use crate::support::{Output, Suite};

const DOUBLER: &str = "#include <stdio.h>\nint n;\nvoid got(void) {}\n\
    int main(void) { while (scanf(\"%d\", &n) == 1) { got(); printf(\"twice is %d\\n\", 2 * n); } }\n";

fn doubler() -> Suite {
    let suite = Suite::new();
    suite.write("programs/doubler.c", DOUBLER);
    suite
}

#[test]
fn send_types_to_the_program_and_never_to_the_debugger() {
    for interpreter in ["cli", "mi"] {
        let output = judge_with_replay(
            &doubler(),
            &format!("program = 'doubler.c'\ninterpreter = '{interpreter}'"),
            &[
                ("FAIL", r#"{ send = "1\n" }"#),
                ("PASS", "{ run-to = 'main' }"),
                ("PASS", "{ break = 'got' }"),
                ("", r#"{ send = "21\n4\n\u0004" }"#),
                ("PASS", "{ continue-to = 'got' }"),
                ("PASS", "{ print = 'n', value = '21' }"),
                ("PASS", "{ continue-to = 'got', expect = 'twice is 42' }"),
                ("FAIL", "{ continue-to-exit = 0, expect = 'twice is 42' }"),
            ],
        );
        assert_shows(&output, &["no running program to type to", "twice is 8"]);
    }
}

#[test]
fn repro_types_and_writes_what_the_test_did() {
    let suite = doubler();
    let steps = r#"{ write = "it's/a.gdb", text = "echo from $(file)\\n\n" }, { command = "source it's/a.gdb", expect = 'from' },
        { run-to = 'main' }, { send = "21\n\u0004" }, { continue-to-exit = 0, expect = 'twice is 42' }"#;
    suite.scenario("t", &format!("program = 'doubler.c'\nsteps = [{steps}]")).run(&[]).exits(0);
    let repro = Output::of(&mut suite.program(suite.path("target/wavetest/logs/t/repro.sh")));
    repro.exits(0).says("from $(file)").says("twice is 42");
}

#[test]
fn write_makes_a_file_in_the_scratch_folder_only() {
    let suite = Suite::new();
    judge_with_replay(
        &suite,
        &format!("{SAMPLE}\nvars = {{ up = '../out' }}"),
        &[
            ("", r#"{ write = "sub/set.gdb", text = "print ${6 * 7}\n" }"#),
            ("PASS", "{ command = 'source sub/set.gdb', contains = '= 42' }"),
            ("", r#"{ write = "sub/set.gdb", text = "print 1\n" }"#),
            ("FAIL", "{ command = 'source sub/set.gdb', contains = '= 42' }"),
            ("UNRESOLVED", "{ write = '${up}', text = 'x' }"),
        ],
    );
    refused(&suite, "steps = [{ write = '/x', text = '' }, { print = '1' }]", "not a file inside the scratch folder");
}

#[test]
fn a_replay_refuses_other_text_than_was_typed_or_written() {
    let steps =
        r#"{ write = "a", text = "one" }, { run-to = 'main' }, { send = "21\n\u0004" }, { continue-to-exit = 0 }"#;
    let scenario = format!("program = 'doubler.c'\nsteps = [{steps}]");
    let suite = doubler();
    suite.scenario("t", &scenario).run(&["--out", "recorded"]).exits(0);
    for (old, new) in [("one", "two"), ("21", "22")] {
        suite.scenario("t", &scenario.replace(old, new)).run(&["--replay", "recorded"]).exits(1).says("UNRESOLVED");
    }
}

#[test]
fn any_amount_of_text_waits_for_its_own_process_and_no_later_one() {
    let suite = doubler();
    let steps = r#"{ run-to = 'main' }, { send = "${'1\n' * 20000}\u0004" }, { command = 'kill', answer = 'y', expect = 'killed' },
        { run-to = 'main' }, { send = "${'0\n' * 20000}21\n\u0004" }, { continue-to-exit = 0, expect = 'is 42', forbid = 'is 2' }"#;
    suite.scenario("t", &format!("program = 'doubler.c'\nsteps = [{steps}]"));
    for target in ["host", "gdbserver"] {
        suite.run(&["--target", target, "--timeout-factor", "6"]).exits(0);
        let repro = Output::of(&mut suite.program(suite.path("target/wavetest/logs/t/repro.sh")));
        repro.exits(0).says("twice is 42").omits("twice is 2");
    }
}
