//! `wavetest import`, and the scenarios it writes run against a real gdb.

mod meaning;

use crate::support::{Output, Suite, project};
use std::fs;
use std::path::PathBuf;

fn fixture(script: &str) -> String {
    project().join("runner/tests/fixtures/import").join(script).to_str().unwrap().to_string()
}

/// A suite with the fixture imported whole.
fn imported(script: &str) -> Suite {
    let suite = Suite::new();
    suite.wavetest(&["import", &fixture(script)]).exits(0).says(&format!("whole   {script}"));
    suite
}

/// Writes `gdb.x/t.exp` beside the suite, and gives its path.
fn write_script(suite: &Suite, text: impl AsRef<[u8]>) -> PathBuf {
    suite.write("../old tests/gdb.x/t.exp", text).path("../old tests/gdb.x/t.exp")
}

fn import(suite: &Suite, text: impl AsRef<[u8]>, options: &[&str]) -> Output {
    suite.wavetest(&[&["import", write_script(suite, text).to_str().unwrap()], options].concat())
}

fn not_passed(suite: &Suite) -> Vec<String> {
    suite.sum().into_iter().filter(|line| !line.starts_with("PASS")).collect()
}

#[track_caller]
fn assert_passed(suite: &Suite, names: &[&str]) {
    let sum = suite.sum();
    for name in names {
        assert!(sum.contains(&format!("PASS: {name}")), "no {name:?} in {sum:#?}");
    }
}

#[test]
fn each_kind_of_check_keeps_its_name_and_result() {
    let suite = imported("gdb.host/tour.exp");
    suite.run(&[]).exits(0);
    insta::assert_snapshot!(suite.sum().join("\n"));
}

#[test]
fn a_graph_test_passes_until_its_program_is_wrong() {
    let suite = imported("gdb.rocm/graph-replay.exp");
    suite.run(&[]).exits(0);
    assert_passed(&suite, &["launches: round 2: twice sees its input", "launches: exit with 12"]);
    suite.edit("programs/gdb.rocm/graph-replay.cpp", "*cell *= 2", "*cell *= 3").run(&[]).exits(1);
    assert_eq!(
        not_passed(&suite),
        [
            "FAIL: launches: round 2: bump sees its input",
            "FAIL: launches: round 2: twice sees its input",
            "FAIL: launches: exit with 12"
        ]
    );
}

#[test]
fn a_finish_test_reads_well_and_passes() {
    let suite = imported("gdb.rocm/return-values.exp");
    insta::assert_snapshot!(suite.read("scenarios/gdb.rocm/return-values.toml"));
    suite.run(&[]).exits(0);
    assert_passed(&suite, &["empty: finish", "length=24: finish"]);
    assert_eq!(not_passed(&suite), ["XFAIL: pointer: nothing has counted yet"]);
}

#[test]
fn stops_are_counted_and_rows_are_walked() {
    let suite = imported("gdb.rocm/waves.exp");
    assert!(suite.read("scenarios/gdb.rocm/waves.toml").contains("count = 3"));
    suite.run(&[]).exits(0);
    assert_passed(&suite, &["non_stop: every block stops", "non_stop: wave 3: switch", "ctrl_c: interrupt"]);
    suite.edit("programs/gdb.rocm/waves.cpp", "arrive(blockIdx.x)", "arrive(0)");
    suite.edit("programs/gdb.rocm/waves.cpp", "return 0", "return 4").run(&[]).exits(1);
    assert_eq!(not_passed(&suite), ["FAIL: non_stop: list the stopped", "FAIL: runs without a debugger"]);
}

#[test]
fn replies_end_loops_and_products_find_each_other() {
    let suite = imported("gdb.host/neighbours.exp");
    suite.run(&[]).exits(0);
    assert_passed(&suite, &["print loaded", "stopped in the second turn", "count 3", "twice count", "lines", "attach"]);
    assert!(!suite.sum().iter().any(|line| line.ends_with("count in turn 2") || line.ends_with("count 4")));
}

#[test]
fn what_fails_under_dejagnu_fails_here() {
    let suite = Suite::new();
    let script = r#"
        gdb_test "print 17" " = 1" "a prefix of the value"
        gdb_test "echo a\\nb\\n" "a" "not at the end"
        gdb_test_no_output "print 1" "output"
        gdb_test "print 1" " = 1" "no question" "Really.*" "y"
        gdb_test_sequence "show listsize" "out of order" {10 Number}
        gdb_test_multiple "print 2" "no arm" { -re -wrap " = 3" { pass $gdb_test_name } }
        gdb_test_multiple "echo a\\nstray\\n" "a stray line" {
            -re "^echo \[^\r\n\]*\r\n" { exp_continue }
            -re "^a\r\n" { exp_continue }
            -re "^$gdb_prompt $" { pass $gdb_test_name }
        }
        gdb_assert {[get_integer_valueof "2 + 2" 0] == 5} "a sum"
    "#;
    import(&suite, script, &[]).exits(0);
    suite.run(&[]).exits(1);
    let names = "a prefix of the value|not at the end|output|no question|out of order|no arm|a stray line|a sum";
    assert_eq!(not_passed(&suite), names.split('|').map(|name| format!("FAIL: {name}")).collect::<Vec<_>>());
}

#[test]
fn a_command_that_a_script_names_is_not_started_by_the_import() {
    let suite = Suite::new();
    let mark = suite.path("touched");
    let script = format!("gdb_test {{print 1}} {{ = 1}}\nexec touch {0}\nset f [open {0} w]\n", mark.display());
    import(&suite, script, &[]).exits(1).says("partial gdb.x/t.exp").says("gdb.x/t.exp:3: a file is opened outside");
    assert!(!mark.exists());
    suite.run(&[]);
    assert_eq!(suite.statuses(), "PASS PASS UNTESTED");
    assert!(mark.exists());
}

#[test]
fn a_scenario_that_would_not_load_becomes_a_todo() {
    let suite = Suite::new();
    let deep = format!("{}pass a{}", "with_test_prefix p {".repeat(34), "}".repeat(34));
    import(&suite, deep, &[]).exits(1).says("would not load: steps are nested more than 32 deep");
    suite.wavetest(&["check"]).exits(0);
    import(&suite, "pass a", &[]).exits(1).says("would not load: the scenario checks nothing");
    suite.wavetest(&["check"]).exits(0);
}

#[test]
fn nothing_is_written_or_read_outside_the_suites() {
    let suite = Suite::new();
    suite.write("../secret.c", "int main() {}");
    import(&suite, "prepare_for_testing f t ../../secret.c", &[]).exits(1).says("outside the test suite");
    fs::remove_dir_all(suite.path("scenarios/gdb.x")).unwrap();
    std::os::unix::fs::symlink(suite.folder.path(), suite.path("scenarios/gdb.x")).unwrap();
    import(&suite, "pass a", &["--force"]).exits(2).says("outside the suite");
    assert!(!suite.folder.path().join("t.toml").exists());
}

#[test]
fn a_script_as_people_save_it_imports_like_a_clean_one() {
    let suite = Suite::new();
    import(&suite, "# caf\u{fffd}\ngdb_test \"print 1\" \\\n  \" = 1\"\n", &[]).exits(0);
    let clean = suite.read("scenarios/gdb.x/t.toml");
    import(&suite, b"\xef\xbb\xbf# caf\xe9\r\ngdb_test \"print 1\" \\\r\n  \" = 1\"\r\n", &[]).exits(0);
    assert_eq!(suite.read("scenarios/gdb.x/t.toml"), clean);
}

#[test]
fn a_bad_path_writes_nothing() {
    let suite = Suite::new();
    import(&suite, "pass a", &["missing.exp"]).exits(2).says("cannot read missing.exp");
    import(&suite, "pass a", &["programs/sample.c"]).exits(2).says("FOLDER/NAME.exp");
    assert!(!suite.path("scenarios/gdb.x").exists());
}

/// In each row of the table, the first cell is Tcl and the code in the second is in its scenario.
#[test]
fn the_migration_page_shows_what_is_written() {
    let page = fs::read_to_string(project().join("docs/migration.md")).unwrap();
    let table = page.split("## From Tcl to TOML").nth(1).unwrap().split("\n## ").next().unwrap();
    let code = |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect::<Vec<_>>();
    let rows: Vec<Vec<_>> =
        table.lines().filter(|line| line.starts_with("| `")).map(|row| row.split(" | ").map(code).collect()).collect();
    assert!(rows.len() > 20);
    let suite = Suite::new();
    suite.write("../old tests/gdb.x/t.c", "int main() {} // here\n").write("../old tests/gdb.x/t.cpp", "");
    for row in rows {
        import(&suite, format!("standard_testfile\n{}\ngdb_test end", row[0].join("\n")), &["--force"]).exits(0);
        let toml = suite.read("scenarios/gdb.x/t.toml");
        for shown in &row[1] {
            assert!(toml.contains(shown), "no {shown} in\n{toml}");
        }
    }
}
