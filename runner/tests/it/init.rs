//! `wavetest init`.

use crate::support::{Output, Suite, WAVETEST};
use std::path::Path;

fn cargo_test(suite: &Suite, path: &str, arguments: &[&str]) -> Output {
    let mut cargo = suite.program(env!("CARGO"));
    cargo.args(["test", "--offline"]).args(arguments).env("PATH", path).env_remove("CARGO_TARGET_DIR");
    Output::of(cargo.current_dir(suite.path("new suite")))
}

#[test]
fn the_new_suite_passes_and_can_fail_under_cargo_test() {
    let (suite, path) = (Suite::new(), std::env::var("PATH").unwrap());
    suite.wavetest(&["init", "new suite"]).exits(0).says("cd 'new suite'");
    suite.wavetest(&["check", "--suite", "new suite", "--deny-warnings"]).exits(0);
    suite.run(&["--suite", "new suite"]).exits(0).says("6 PASS");
    cargo_test(&suite, &path, &[]).exits(0).says("test square ... ok");

    suite.write("new suite/scenarios/added.toml", "steps = [{ print = '1', value = '2' }]");
    cargo_test(&suite, &path, &["--", "--list"]).exits(0).says("added: test");
    cargo_test(&suite, &path, &["added"]).exits(101).says("test added ... FAILED").omits("square ...");
}

#[test]
fn with_wavetest_on_path_the_suite_names_no_path() {
    let suite = Suite::new();
    let path = format!("{}:{}", Path::new(WAVETEST).parent().unwrap().display(), std::env::var("PATH").unwrap());
    Output::of(suite.command(&["init", "new suite"]).env("PATH", &path)).exits(0);
    assert!(!suite.path("new suite/.cargo").exists());
    cargo_test(&suite, &path, &["--", "--list"]).exits(0).says("square: test");
}

#[test]
fn overwrites_nothing() {
    let suite = Suite::new();
    suite.write("Cargo.toml", "mine").write(".gitignore", "mine");
    suite.wavetest(&["init"]).exits(2).says("already has Cargo.toml");
    assert!(!suite.path("scenarios/square.toml").exists());
    std::fs::remove_file(suite.path("Cargo.toml")).unwrap();
    suite.wavetest(&["init"]).exits(0);
    assert_eq!(suite.read(".gitignore"), "mine");
}
