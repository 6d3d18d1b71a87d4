//! Past a stated limit the answer is a clear error, within a memory cap.

use crate::support::{Output, Suite, limit};

#[track_caller]
fn refused(scenario: &str, code: i32, message: &str) {
    let suite = Suite::with(scenario);
    let mut command = suite.command(&["run"]);
    limit(&mut command, libc::RLIMIT_DATA, 1 << 30);
    let output = Output::of(&mut command).exits(code).says(message);
    assert!(output.text().len() < 20_000, "{} bytes of report", output.text().len());
}

const STEP: &str = "{ assert = 'true' }";

#[test]
fn file_size() {
    refused(&format!("steps = [{STEP}]\n#{}", "x".repeat(8 << 20)), 2, "8 MiB");
}

#[test]
fn nesting() {
    let nested = |depth: usize| format!("steps = [{}{STEP}{}]", "{ steps = [".repeat(depth), "] }".repeat(depth));
    Suite::with(&nested(32)).run(&[]).exits(0);
    refused(&nested(33), 2, "32 deep");
    refused(&nested(100_000), 2, "t.toml:1:");
    refused("procs.p.steps = [{ call = 'p' }]\nsteps = [{ call = 'p' }]", 2, "32 deep");
    let guarded = format!("procs.p.steps = [{STEP}, {{ when = 'true', call = 'p' }}]\nsteps = [{{ call = 'p' }}]");
    refused(&guarded, 1, "32 deep");
    refused(&format!("steps = [{{ assert = '{}1{}' }}]", "(".repeat(2000), ")".repeat(2000)), 2, "expression");
    refused(&format!("steps = [{{ assert = '1{}' }}]", "+1".repeat(100_000)), 2, "expression");
}

#[test]
fn matrix_size() {
    let values: Vec<_> = (0..100).collect();
    let keys = |count: usize| (0..count).map(|key| format!("matrix.k{key} = {values:?}\n")).collect::<String>();
    let most = Suite::with(&format!("{}steps = [{STEP}]", keys(2))).wavetest(&["list"]).exits(0);
    assert_eq!(most.stdout.lines().count(), 10_000);
    refused(&format!("{}steps = [{STEP}]", keys(40)), 2, "10,000 combinations");
}

#[test]
fn steps_run() {
    let looped =
        |each: &str, step: &str| format!("vars.n = 1001\nsteps = [{{ for = {{ {each} }}, steps = [{step}] }}]");
    refused(&looped("i = 'range(10**12)'", STEP), 1, "at most 1,000,000");
    refused(&looped("i = 'range(9999)', j = 'range(9999)'", "{ print = '1' }"), 2, "1,000,000 steps");
    refused(&looped("i = 'range(n)', j = 'range(n)'", "{ when = false, print = '1' }"), 1, "1,000,000 steps");
    let doubling = (0..30).map(|n| format!("procs.p{}.steps = [{{ call = 'p{n}' }}, {{ call = 'p{n}' }}]\n", n + 1));
    let procs = format!("procs.p0.steps = [{STEP}]\n{}", doubling.collect::<String>());
    refused(&format!("{procs}steps = [{{ call = 'p30' }}]"), 2, "1,000,000 steps");
}

#[test]
fn large_values() {
    refused(r#"steps = [{ assert = "('a' * 10**12) | length" }]"#, 1, "UNRESOLVED");
    refused("steps = [{ assert = '([0] * 10**8) | list | length' }]", 1, "too much work");
    refused(r#"steps = [{ assert = "range(10**6) | join('x' * 10**5) | length" }]"#, 1, "too much work");
    refused(
        "vars.s = 'ab'\nsteps = [{ for = { i = 'range(40)' }, steps = [{ let.s = 's ~ s' }] }, { assert = 'true' }]",
        1,
        "64 MiB",
    );
}

#[test]
fn regexes_that_blow_up() {
    refused("steps = [{ print = '1', expect = '((a{1000}){1000}){1000}' }]", 2, "too large");
    refused(r#"steps = [{ command = "echo ${'a' * 5000}", expect = '^(a*)*(a|aa)+b$' }]"#, 1, "not found");
}

#[test]
fn reply_size() {
    refused("timeout = 600\nsteps = [{ command = 'shell cat /dev/zero', expect = 'x' }]", 1, "256 MiB");
    refused("timeout = 600\nsteps = [{ shell = ['cat', '/dev/zero'], expect = 'x' }]", 1, "256 MiB");
}

#[test]
fn a_long_expected_file_with_a_pattern_on_each_line_fits_and_shows_the_line_that_differs() {
    let suite = Suite::with("steps = [{ shell = ['seq', '-f', '0x1f: row %.0f', '12000'], expect-file = 'rows.txt' }]");
    let line = |row: usize| format!("${{re.hex}}: row {}\n", if row == 11_000 { 0 } else { row });
    suite.write("expected/rows.txt", (1..=12_000).map(line).collect::<String>());
    let mut command = suite.command(&["run"]);
    limit(&mut command, libc::RLIMIT_DATA, 1 << 30);
    Output::of(&mut command).exits(1).says("-${re.hex}: row 0\n").says("+0x1f: row 11000\n");
}
