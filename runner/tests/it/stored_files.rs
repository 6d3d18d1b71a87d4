//! What users stored with an earlier release still opens.
//!
//! `fixtures/release-0.1` is a suite, with two scenarios that version 0.1 imported, and what that
//! version wrote when it ran the suite in two shards and when it was killed.

use crate::support::{Suite, project};
use std::process::Command;

fn stored_suite() -> Suite {
    let suite = Suite::new();
    let stored = project().join("runner/tests/fixtures/release-0.1/.");
    assert!(Command::new("cp").arg("-r").args([&stored, &suite.root]).status().unwrap().success());
    suite
}

fn result_lines(sum: &str) -> Vec<&str> {
    sum.lines().filter(|line| line.contains(".exp: ")).collect()
}

#[test]
fn shards_merge_and_compare_with_a_new_run() {
    let suite = stored_suite();
    let merged = suite.wavetest(&["merge", "shard-1", "shard-2", "--out", "merged"]).exits(1);
    merged.says("6 tests: 1 failed, 1 failed as known, 4 passed");
    let results: serde_json::Value = serde_json::from_str(&suite.read("merged/results.json")).unwrap();
    let test = &results["tests"][0];
    assert_eq!([&test["target"], &test["arch"], &test["kind"]], ["host", "x86_64", "scenario"]);
    assert_eq!(results["run"]["target"]["name"], "host");

    suite.run(&["--known-failures", "known.toml"]).exits(1).says("6 tests: 1 failed, 1 failed as known, 4 passed");
    assert_eq!(result_lines(&suite.out("gdb.sum")), result_lines(&suite.read("merged/gdb.sum")));
    suite.wavetest(&["compare", "merged", "target/wavetest"]).exits(0).says("70 checks unchanged");
    suite.wavetest(&["compare", "shard-2/results.json", "shard-2/gdb.sum"]).exits(0).says("45 checks unchanged");
}

#[test]
fn transcripts_replay_to_the_same_results() {
    let suite = stored_suite();
    for (shard, folder, code) in [("1/2", "shard-1", 1), ("2/2", "shard-2", 0)] {
        suite
            .run(&["--replay", folder, "--shard", shard, "--known-failures", "known.toml", "--out", "again"])
            .exits(code);
        assert_eq!(result_lines(&suite.read("again/gdb.sum")), result_lines(&suite.read(&format!("{folder}/gdb.sum"))));
    }
}

#[test]
fn a_killed_run_resumes() {
    stored_suite().run(&["--resume", "--out", "killed"]).exits(0).says("2 tests: 2 passed");
}
