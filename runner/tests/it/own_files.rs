//! wavetest deletes and replaces only what it wrote.

use crate::support::{Output, Suite};
use std::os::unix::ffi::OsStrExt;

const PASSES: &str = "program = 'sample.c'\nsteps = [{ print = 'counter', value = '17' }]";

#[test]
fn the_cache_leaves_other_files_in_its_folder() {
    let suite = Suite::with(PASSES);
    let others = ["staging/index.html", "recipes/gdb.bb", "builds/1/log", "staging/507f1f77bcf86cd799439011/data"];
    others.iter().for_each(|name| _ = suite.write(&format!("ci/{name}"), "mine"));
    suite.run(&["--cache", "ci", "--cache-size", "1"]).exits(0);
    assert_eq!(others.map(|name| suite.read(&format!("ci/{name}"))), ["mine"; 4]);
    assert_eq!(suite.path("ci/builds").read_dir().unwrap().count(), 1, "its own build is trimmed");
}

#[test]
fn another_programs_report_is_not_replaced() {
    for name in ["results.json", "journal.jsonl", "gdb.sum", "gdb.log", "junit.xml", "report.html"] {
        let suite = Suite::with(PASSES);
        // Also in a folder that wavetest has used before.
        suite.run(&["--out", "out"]).exits(0);
        suite.write(&format!("out/{name}"), "mine").run(&["--out", "out"]).exits(2).says(name).says("did not make");
        assert_eq!(suite.read(&format!("out/{name}")), "mine");
    }
}

#[test]
fn files_put_among_the_logs_stay() {
    let suite = Suite::with(PASSES);
    suite.scenario("old", PASSES).run(&["--repeat", "2"]).exits(0);
    let others = ["server.log", "ci/build.log", "t/notes.txt"];
    others.iter().for_each(|name| _ = suite.write(&format!("target/wavetest/logs/{name}"), "mine"));
    std::fs::remove_file(suite.path("scenarios/old.toml")).unwrap();
    suite.run(&[]).exits(0);
    assert!(others.iter().all(|name| suite.out(&format!("logs/{name}")) == "mine"));
    assert!(!suite.path("target/wavetest/logs/old").exists() && !suite.path("target/wavetest/logs/t/round-2").exists());

    suite.scenario("ci", PASSES).run(&[]).exits(2).says("logs/ci/build.log").says("did not make");
    assert_eq!(suite.out("logs/ci/build.log"), "mine");
}

#[test]
fn a_copy_of_a_tests_logs_stays() {
    let suite = Suite::with("steps = [{ assert = 'true' }]");
    suite.run(&["--out", "out"]).exits(0);
    std::fs::rename(suite.path("out/logs/t"), suite.path("out/logs/t.bak")).unwrap();
    suite.run(&["--out", "out"]).exits(0);
    assert!(suite.path("out/logs/t.bak/repro.sh").exists());
}

#[test]
fn a_targets_command_that_fails_does_not_show_its_variables() {
    for target in ["health-check = ['/no/probe', '${env.TOKEN}']", "devices.list = ['false', '${env.TOKEN}']"] {
        let suite = Suite::with("gpu = 'exclusive'\nsteps = [{ assert = 'true' }]");
        suite.write("wavetest.toml", format!("[targets.host]\narch = []\n{target}"));
        let mut command = suite.command(&["run"]);
        if target.starts_with("health") {
            command.args(["--devices", "0", "--arch", "any"]);
        }
        Output::of(command.env("TOKEN", "made-up-secret")).exits(2).says(" ...").omits("made-up-secret");
    }
}

#[test]
fn a_path_that_is_not_text_is_refused() {
    let cache = std::ffi::OsStr::from_bytes(b"caf\xe9");
    Output::of(Suite::with(PASSES).command(&["run", "--cache"]).arg(cache)).exits(2).says("not UTF-8");
}
