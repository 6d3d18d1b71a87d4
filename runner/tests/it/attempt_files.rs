//! An attempt has files of its own, at paths that need no quoting, and publishes no private value.

use crate::support::{Output, Suite, eventually};
use std::path::Path;
use walkdir::WalkDir;

fn count(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

#[test]
fn what_a_test_does_to_its_builds_stays_in_its_copies() {
    let suite = Suite::with(
        r#"program = "p.c"
        flags = ["-gsplit-dwarf", "${builds.library}", '-DLIBRARY="${builds.library}"']
        builds.library = { program = "library.c", kind = "shared-library", flags = ["-gsplit-dwarf"] }
        steps = [
          { run-to = "twice" },
          { print = "n", value = "21" },
          { print = "path", expect = '"${builds.library}"' },
          { command = "info sharedlibrary", expect = 'Yes +${builds.library}$' },
          { command = "kill", answer = "y", expect = 'killed' },
          { shell = ["sh", "-c", "rm ${builds.library} $(dirname ${binary})/*.dwo; strip ${binary}"] },
          { shell = ["${binary}"], exit = 127, expect = 'error while loading shared libraries' },
        ]"#,
    );
    suite.write("programs/p.c", "char path[] = LIBRARY;\nint twice(int);\nint main(void) { return twice(21); }\n");
    suite.write("programs/library.c", "int twice(int n) { return 2 * n; }\n");
    suite.run(&["--repeat", "2", "--cache", "cache"]).exits(0);
    suite.run(&["--cache", "cache"]).exits(0);
    assert_eq!(count(&suite.path("cache/builds")), 2, "each is built once");
    let mut names = WalkDir::new(&suite.root).into_iter().map(|entry| entry.unwrap().file_name().to_owned());
    assert!(!names.any(|name| name.to_string_lossy().starts_with("wavetest-")), "no copy is left");
}

#[test]
fn paths_work_unquoted_wherever_the_suite_lies() {
    let suite = Suite::named("it's a=b (c++)");
    suite.write("programs/setup.gdb", "echo sourced\\n\n").scenario(
        "t",
        r#"program = "sample.c"
        steps = [
          { restart = { build = false } },
          { command = "file ${binary}", expect = 'Reading symbols from ${binary}\.' },
          { command = "shell cat ${programs}/setup.gdb", expect = 'sourced' },
          { run-to = "main" },
          { command = "info source", expect = 'Located in ${programs}/sample.c' },
          { command = "dump value ${scratch}/evidence counter" },
          { shell = ["pwd"], expect = '^${scratch}$' },
          { assert = "false" },
        ]"#,
    );
    let long = suite.path(&vec!["long".repeat(50); 5].join("/"));
    std::fs::create_dir_all(long.join("tmp")).unwrap();
    let mut command = suite.command(&["run", "--cache"]);
    Output::of(command.arg(long.join("cache")).env("TMPDIR", long.join("tmp"))).exits(1);
    assert_eq!(suite.statuses(), "PASS PASS PASS PASS PASS PASS FAIL");
    assert!(suite.path("target/wavetest/logs/t/scratch/evidence").is_file());
    assert_eq!(count(&long.join("tmp")), 0);
    let mut repro = suite.program(suite.path("target/wavetest/logs/t/repro.sh"));
    Output::of(repro.env("TMPDIR", &suite.root)).exits(0).says("Reading symbols").says("sourced");
}

#[test]
fn a_killed_run_leaves_nothing_in_the_temporary_folder() {
    let suite = Suite::named("a space");
    suite.scenario(
        "t",
        r#"program = "sample.c"
        timeout = 1000
        steps = [{ shell = ["sh", "-c", "touch up; chmod 500 .; sleep 1000"] }]"#,
    );
    let temporary = tempfile::tempdir().unwrap();
    let mut runner = suite.command(&["run", "--cache", "cache"]).env("TMPDIR", temporary.path()).spawn().unwrap();
    eventually("it is under way", || suite.path("target/wavetest/logs/t/scratch/up").exists());
    assert_ne!(count(temporary.path()), 0);
    runner.kill().unwrap();
    runner.wait().unwrap();
    eventually("its folders are gone", || count(temporary.path()) == 0);
}

#[test]
fn a_read_only_folder_does_not_stop_the_next_run() {
    let suite = Suite::with("steps = [{ shell = ['sh', '-c', 'mkdir -p a/b; touch a/b/c; chmod 0 a/b a'], exit = 1 }]");
    for _ in 0..2 {
        // Without these capabilities, root is held to permissions like anyone else.
        let mut command = suite.program("setpriv");
        if nix::unistd::geteuid().is_root() {
            command.arg("--bounding-set=-dac_override,-dac_read_search,-fowner");
        }
        Output::of(command.args([crate::support::WAVETEST, "run"])).exits(1);
    }
    suite.scenario("t", "steps = [{ assert = 'true' }]").run(&[]).exits(0);
}

#[test]
fn values_from_the_environment_stay_out_of_the_results() {
    let suite = Suite::with(
        r#"program = "p.cpp"
        steps = [
          { print = "key[0]", expect = "'k'" },
          { shell = ["sh", "-c", "echo lengths $(printf %s $PASSED | wc -c) $(printf %s $SET | wc -c)"], expect = 'lengths 13 5' },
        ]"#,
    );
    suite.write("programs/p.cpp", "char key[] = KEY;\nint main() {}\n").write(
        "wavetest.toml",
        r#"[targets.host]
        pass-env = ["PASSED"]
        env = { SET = "${env.PIN}!" }
        debugger-args = ["-iex", "set $pin = \"${env.PIN}\""]
        languages.hip.flags = ['-DKEY="${env.KEY}"']"#,
    );
    let secrets = [("PASSED", "passed-secret"), ("KEY", "key-secret"), ("PIN", "q7zx")];
    let debugger = suite.script("label=gpu/gdb", r#"exec gdb "$@""#);
    Output::of(suite.command(&["run", "--debugger", &debugger]).envs(secrets)).exits(0);
    for entry in WalkDir::new(suite.path("target/wavetest")).into_iter().map(Result::unwrap) {
        let text = String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap_or_default()).into_owned();
        assert!(secrets.iter().all(|(_, value)| !text.contains(value)), "{}", entry.path().display());
    }
    let mut repro = suite.program(suite.path("target/wavetest/logs/t/repro.sh"));
    Output::of(repro.envs(secrets).env("KEY", "another")).exits(0).says("'a'").says("lengths 13 5");
}
