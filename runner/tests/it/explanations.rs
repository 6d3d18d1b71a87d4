//! The failure reports of a suite that fails on purpose. `cargo insta review` shows any change.

use crate::support::Suite;

#[test]
fn each_failure_explains_itself() {
    let suite = Suite::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/failing/.");
    assert!(suite.program("cp").args(["-r", fixture, "."]).status().unwrap().success());
    let output = suite.run(&[]).exits(1);
    let reports: Vec<_> = output.stdout.split("\n---- ").skip(1).collect();
    assert_eq!(reports.len(), suite.path("scenarios").read_dir().unwrap().count());
    let pid = regex::Regex::new(r"process \d+").unwrap();
    for report in reports {
        let (name, text) = report.split_once(" ----\n\n").unwrap();
        // What follows depends on the debugger under test.
        let (text, _) = text.split_once("       log: ").unwrap();
        let lines = text.lines().filter(|line| !line.contains("libthread_db")).map(|line| line.trim_end());
        insta::assert_snapshot!(name, pid.replace_all(&lines.collect::<Vec<_>>().join("\n"), "process N"));
    }
}

#[test]
fn a_miss_through_the_word_rule_is_named_by_every_kind_of_check() {
    let suite = Suite::with(
        r#"steps = [
          { command = 'echo count 120\n', cases = [{ expect = 'other' }, { expect = 'count 12' }] },
          { command = 'echo a 1, a 12\n', expect = 'a 1', count = 2 },
          { command = 'echo frames\n', until = 'frame', limit = 2 },
          { command = 'echo stopped\n', no-wait = true },
          { wait = 'stop', timeout = 3 },
        ]"#,
    );
    let output = suite.run(&[]).exits(1).omits("case 1:");
    for place in ["case 2: in `count 120`", "in `a 1, a 12`", "in `frames`", "in `stopped`"] {
        assert!(output.stdout.contains(&format!("{place} it matches only part of a word")), "{}", output.stdout);
    }
}

#[test]
fn an_undefined_name_lists_the_names_that_exist() {
    let suite = Suite::with("vars = { apples = 1 }\nsteps = [{ assert = 'pears == 1' }, { let = { later = 2 } }]");
    suite.run(&[]).exits(2).says("unknown variable `pears`").says("the names here are apples, ").omits(", later");
    let steps = "[{ let = { pears = 2 }, when = 'apples == 0' }, { assert = 'pears == 2' }]";
    suite.scenario("t", &format!("vars = {{ apples = 1 }}\nsteps = {steps}"));
    suite.run(&[]).exits(1).says("`pears` is not defined; the names here are apples, ").says("failed or did not run");
}

#[test]
fn a_false_assertion_shows_its_parts() {
    let suite = Suite::with(
        "vars = { rows = [{ id = '4' }, { id = '5' }] }
         steps = [{ assert = 'rows | length == 2 and (rows[1].id | int) * 2 > 3 + 8 and rows[9].id == 1' }]",
    );
    let output = suite.run(&[]).exits(1).omits("3 + 8 = ");
    let lines: Vec<_> = output.stdout.lines().map(|line| line.trim().trim_start_matches("actual: ")).collect();
    for part in ["(rows[1].id | int) * 2 > 3 + 8 is false", "rows | length = 2", "(rows[1].id | int) * 2 = 10"] {
        assert!(lines.contains(&part), "{part} in {}", output.stdout);
    }
}
