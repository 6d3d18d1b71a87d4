//! `wavetest verify` and `compare --strict`.

use crate::scripts::testsuite::{SOUND, add_scripts};
use crate::support::{Output, Suite};

fn verify(suite: &Suite, arguments: &[&str]) -> Output {
    suite.wavetest(&[&["verify", "--dejagnu", "testsuite"], arguments].concat())
}

#[test]
fn a_scenario_must_give_its_scripts_results_also_where_they_fail() {
    let suite = Suite::with("steps = [{ assert = 'false' }]");
    add_scripts(&suite, &[("gdb.x/a", SOUND), ("gdb.x/not-imported", "fail one")]);
    verify(&suite, &[]).exits(4).says("no imported scenario");
    suite.wavetest(&["import", "testsuite/gdb.x/a.exp"]).exits(0);
    verify(&suite, &[]).exits(0).says("1 file: 1 agree");

    let wrong = suite.script("gdb-16", "exec gdb -iex 'set output-radix 16' \"$@\"");
    verify(&suite, &["--debugger", &wrong]).exits(0).says("1 file: 1 agree");
    assert!(suite.read("target/wavetest-verify/scripts/gdb.sum").contains("FAIL: gdb.x/a.exp: print counter"));

    suite.edit("scenarios/gdb.x/a.toml", "17", "0x11");
    verify(&suite, &["--debugger", &wrong, "gdb.x/a"]).exits(1).says("FAIL -> PASS (laxer): print counter");
    let folders = ["target/wavetest-verify/scripts", "target/wavetest-verify/scenarios"];
    suite.wavetest(&["compare", "--strict", folders[0], folders[1]]).exits(1).says("differs gdb.x/a.exp");

    // The scenario runs though its script has changed.
    suite.edit("scenarios/gdb.x/a.toml", "0x11", "17").write("testsuite/gdb.x/a.exp", format!("{SOUND}pass later"));
    verify(&suite, &[]).exits(1).says("PASS -> nothing: later");

    verify(&suite, &["not-imported"]).exits(2).says("no test's name matches");
    verify(&suite, &["--fail-fast"]).exits(2).says("cannot honour --fail-fast");
    suite.wavetest(&["verify"]).exits(2).says("give --dejagnu");
    std::fs::remove_file(suite.path("testsuite/gdb.x/a.exp")).unwrap();
    verify(&suite, &[]).exits(2).says("gdb.x/a.exp is gone");
}

#[test]
fn a_strict_comparison_needs_whole_runs_that_checked_something() {
    let suite = Suite::new();
    let compare = |first: &str, second: &str| {
        suite.write("a.sum", first).write("b.sum", second).wavetest(&["compare", "--strict", "a.sum", "b.sum"])
    };
    let (pass, skip) = ("PASS: x.exp: one\n", "UNSUPPORTED: x.exp: one\n");
    compare(pass, &format!("PASS: x.exp: start\n{pass}")).exits(0);
    compare(&format!("PASS: x.exp: start\n{pass}"), pass).exits(1);
    compare(&format!("Running x.exp ...\nERROR: tcl error\n{pass}"), pass).exits(1).says("ERROR -> nothing (laxer)");
    compare(skip, skip).exits(4);
    compare(&format!("Running target unix\n{pass}"), pass).exits(2).says("incomplete");
}
