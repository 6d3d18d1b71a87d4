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
