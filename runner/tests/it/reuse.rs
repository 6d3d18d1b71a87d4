//! Nothing old passes for something new.

mod model;

use crate::support::{Output, Suite, eventually, signal};

/// Prints 10, which a debugger with the wrong radix shows as 0xa.
const PASSES: &str = "steps = [{ print = '10', value = '10' }]";
const FAILS: &str = "steps = [{ print = '10', value = '11' }]";
const WRONG_GDB: &str = r#"exec gdb -iex 'set output-radix 16' "$@""#;

fn suite_of(scenarios: &[(&str, &str)]) -> Suite {
    let suite = Suite::new();
    scenarios.iter().for_each(|(name, text)| _ = suite.scenario(name, text));
    suite
}

fn started(suite: &Suite, test: &str) -> serde_json::Value {
    suite.result(test)["attempts"][0]["started"].clone()
}

#[test]
fn a_pass_is_kept_only_while_all_that_it_came_from_is_the_same() {
    let scenario = r#"program = 'value.c'
        steps = [{ print = 'value', expect-file = 'value.txt' }, { command = 'source ${programs}/commands', expect = 'one' }]"#;
    let suite = suite_of(&[("t", scenario), ("other", PASSES)]);
    suite.write("programs/value.c", "#include \"value.h\"\nint value = V;\nint main(void) { return 0; }\n");
    suite.write("programs/value.h", "#define V 1\n").write("programs/commands", "echo one\\n\n");
    suite.write("expected/value.txt", "$1 = 1\n").run(&[]).exits(0);
    let first = [started(&suite, "t"), started(&suite, "other")];
    suite.run(&["--resume"]).exits(0).omits("out of date");
    assert_eq!([started(&suite, "t"), started(&suite, "other")], first);
    for (file, old, new, part) in [
        ("programs/value.h", "1", "2", "program"),
        ("programs/commands", "one", "two", "program"),
        ("expected/value.txt", "= 1", "= 2", "scenario"),
        ("scenarios/t.toml", "'one'", "'two'", "scenario"),
    ] {
        let said = format!("out of date: 1 earlier result, for a change in the {part}");
        suite.edit(file, old, new).run(&["--resume"]).exits(1).says(&said);
        suite.edit(file, new, old).run(&["--resume"]).exits(0).says(&said);
    }
    assert_eq!(started(&suite, "other"), first[1]);
}

#[test]
fn a_rerun_has_the_earlier_options_from_any_folder() {
    let suite = suite_of(&[("t", PASSES), ("left-out", FAILS)]);
    suite.script("build/gdb", WRONG_GDB);
    suite.run(&["--debugger", "build/gdb", "--skip", "left", "--retries", "1"]).exits(1);
    let mut rerun = suite.command(&["run", "--rerun-failed"]);
    Output::of(rerun.current_dir(suite.path("programs")).env_remove("WAVETEST_DEBUGGER"))
        .exits(1)
        .says("1 test: 1 failed");
    assert_eq!(suite.result("t")["attempts"].as_array().unwrap().len(), 2);
    suite.run(&["--rerun-failed", "--debugger", "gdb"]).exits(0);
}

#[test]
fn on_a_rebuilt_debugger_the_failures_run_first_and_then_the_rest() {
    let suite = suite_of(&[("a", PASSES), ("z", "steps = [{ print = '10', value = '0xa' }]")]);
    suite.script("gdb", r#"exec gdb "$@""#);
    suite.run(&["--debugger", "./gdb"]).exits(1);
    suite.script("gdb", WRONG_GDB);
    suite.run(&["--rerun-failed", "-j1"]).exits(1).says("for a change in the debugger");
    assert_eq!(suite.statuses(), "FAIL PASS");
    assert!(started(&suite, "z").as_f64() < started(&suite, "a").as_f64());
}

#[test]
fn a_debugger_behind_an_unchanged_script_is_known_by_its_own_file() {
    let suite = suite_of(&[("t", PASSES)]);
    let real = suite.path("real-gdb");
    let install = |more: &str| {
        let script = format!("cp \"$(command -v gdb)\" '{0}' && printf '{more}' >> '{0}'", real.display());
        Output::of(suite.program("sh").args(["-c", &script])).exits(0);
    };
    install("");
    suite.script("rocgdb", &format!("exec '{}' -data-directory /usr/share/gdb \"$@\"", real.display()));
    suite.run(&["--debugger", "./rocgdb"]).exits(0);
    install("rebuilt");
    suite.run(&["--resume"]).exits(0).says("for a change in the debugger");
}

#[test]
fn a_debugger_that_is_rebuilt_during_the_run_ends_it() {
    let suite = Suite::new();
    let gdb = suite.script("gdb", r#"exec gdb "$@""#);
    suite.scenario("t", &format!("steps = [{{ shell = ['sh', '-c', 'echo >> {gdb}'] }}, {{ print = '1' }}]"));
    suite.run(&["--debugger", &gdb]).exits(2).says("changed during the run");
}

#[test]
fn the_printed_rerun_keeps_other_failures_and_works_with_no_results() {
    let suite = suite_of(&[("a", FAILS), ("b", FAILS)]);
    let output = suite.run(&["--out", "night"]).exits(1);
    let printed = output.stdout.lines().find_map(|line| line.trim().strip_prefix("rerun: wavetest ")).unwrap();
    let words = shlex::split(printed).unwrap();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    suite.scenario("a", PASSES).wavetest(&words).exits(1).says("2 tests: 1 failed, 1 passed");
    std::fs::remove_dir_all(suite.path("night")).unwrap();
    suite.wavetest(&words).exits(0).says("1 test: 1 passed");
}

#[test]
fn a_failure_is_not_lost_with_its_test_and_a_new_test_is_run() {
    let suite = suite_of(&[("a", PASSES), ("b", FAILS)]);
    suite.run(&[]).exits(1);
    std::fs::rename(suite.path("scenarios/b.toml"), suite.path("scenarios/c.toml")).unwrap();
    suite.run(&["--rerun-failed"]).exits(2).says("b failed in the earlier run");
    suite.scenario("b", PASSES).run(&["--resume"]).exits(1).says("3 tests: 1 failed, 2 passed");
}

#[test]
fn known_failures_are_applied_to_kept_results_afresh() {
    let suite = suite_of(&[("a", PASSES), ("b", FAILS)]);
    suite.write("known.toml", "[[failures]]\ntest = 'b'\nreason = 'a bug'\n");
    suite.run(&["--known-failures", "known.toml"]).exits(0);
    suite.write("known.toml", "").run(&["--resume"]).exits(1);
}

#[test]
fn a_round_that_failed_before_a_kill_still_counts() {
    for number in [libc::SIGTERM, libc::SIGKILL] {
        let suite = Suite::new();
        let turn = suite.script(
            "turn",
            r#"cd "${0%/*}"; echo >>count; n=$(wc -l <count); [ $n != 3 ] || { touch reached; sleep 1000; }; [ $n != 2 ]"#,
        );
        suite.scenario("t", &format!("timeout = 1000\nsteps = [{{ shell = ['{turn}'] }}]"));
        let runner = suite.spawn(&["run", "--repeat", "4", "-j1"]);
        eventually("round 3 hangs", || suite.path("reached").exists());
        eventually("two rounds are on disk", || suite.out("journal.jsonl").matches("{\"attempted\"").count() == 2);
        signal(runner.id(), number);
        Output::wait(runner);
        suite.run(&["--resume"]).exits(1).says("failed in 1 of 4 rounds");
        assert_eq!(suite.read("count").len(), 5);
    }
}

#[test]
fn evidence_stays_until_it_is_replaced() {
    let leaves_core = "steps = [{ shell = ['touch', 'core'] }, { assert = 'false' }]";
    let suite = suite_of(&[("a", leaves_core), ("b", leaves_core)]);
    suite.run(&[]).exits(1);
    suite.run(&["--rerun-failed", "--fail-fast", "-j1"]).exits(1);
    for test in ["a", "b"] {
        let folder = suite.result(test)["attempts"][0]["folder"].as_str().unwrap().to_string();
        assert!(suite.path(&format!("target/wavetest/{folder}/scratch/core")).exists(), "{folder}");
    }
    suite.scenario("a", PASSES).scenario("b", PASSES).run(&["--rerun-failed"]).exits(0);
    assert!(
        walkdir::WalkDir::new(suite.path("target/wavetest")).into_iter().flatten().all(|it| it.file_name() != "core")
    );
}

#[test]
fn a_refused_run_leaves_no_pass_and_loses_no_result() {
    let suite = suite_of(&[("t", PASSES)]);
    suite.run(&["--out", "yesterday"]).exits(0);
    suite.run(&[]).exits(0);
    let first = started(&suite, "t");
    for refused in [&["--debugger", "/no/gdb"][..], &["--retires", "3"], &["typo"], &["--target", "hots"]] {
        assert_ne!(suite.run(refused).code, 0);
        assert_eq!((suite.statuses().as_str(), &suite.results()["verdict"]), ("PASS UNRESOLVED", &"error".into()));
        assert!(suite.out("junit.xml").contains("<error") && suite.out("report.html").contains("was refused"));
        for side in ["target/wavetest", "target/wavetest/gdb.sum"] {
            suite.wavetest(&["compare", "yesterday", side]).exits(2).says("incomplete");
        }
        suite.run(&["--resume"]).exits(0);
        assert_eq!(started(&suite, "t"), first);
    }
}

#[test]
fn shards_must_share_their_tools_options_and_environment() {
    let suite = suite_of(&[("a", "steps = [{ assert = 'true' }]"), ("b", "steps = [{ assert = 'true' }]")]);
    suite.write("wavetest.toml", "defaults.pass-env = ['MODE']").script("gdb", WRONG_GDB);
    suite.run(&["--shard", "1/2", "--out", "1"]).exits(0);
    let merged_after = |arguments: &[&str], name: &str, value: &str| {
        let mut second = suite.command(&["run", "--shard", "2/2", "--out", "2"]);
        Output::of(second.args(arguments).env(name, value)).exits(0);
        suite.wavetest(&["merge", "1", "2", "--out", "target/wavetest"])
    };
    let other_path = format!("{}:/another/host", std::env::var("PATH").unwrap());
    merged_after(&["-j1", "--fail-fast"], "PATH", &other_path).exits(0);
    merged_after(&["--debugger", "./gdb"], "X", "").exits(2).says("differ in their debugger");
    assert_eq!(suite.statuses(), "PASS PASS UNRESOLVED");
    merged_after(&["--retries", "1"], "X", "").exits(2).says("differ in their options");
    merged_after(&[], "MODE", "other").exits(2).says("differ in their environment");
}

#[test]
fn a_replay_misses_no_test_of_the_recorded_run() {
    let suite = suite_of(&[("a", PASSES), ("b", FAILS)]);
    suite.run(&["--out", "night"]).exits(1);
    std::fs::remove_dir_all(suite.path("night/logs/b")).unwrap();
    suite.run(&["--replay", "night"]).exits(1).says("night/logs/b/transcript.log");
}

#[test]
fn a_name_that_refers_to_nothing_is_an_error() {
    let suite = Suite::with("tags = ['core']\ndefines.SIZE = 1\nsteps = [{ assert = 'true' }]");
    suite.scenario("u", PASSES);
    suite.run(&["--exact", "t", "typo"]).exits(2).says("no test's name matches `typo`");
    suite.run(&["--tag", "core,croe"]).exits(2).says("no scenario has the tag `croe`");
    suite.run(&["--shard", "1/2", "typo"]).exits(4).says("`typo`");
    suite.run(&["--exact", "u", "--define", "SZIE=2"]).exits(2).says("did you mean `SIZE`");
    suite.run(&["--exact", "u", "--define", "SIZE=2"]).exits(0);
    let misspelt = || Output::of(suite.command(&["run"]).env("WAVETEST_DEBUGER", "gdb"));
    misspelt().exits(2).says("did you mean `WAVETEST_DEBUGGER`");
    suite.write("wavetest.toml", "defaults.pass-env = ['WAVETEST_DEBUGER']");
    misspelt().exits(0);
}

#[test]
fn a_blessed_pass_is_not_kept() {
    let suite = Suite::with("steps = [{ shell = ['echo', 'new'], expect-file = 'x.txt' }]");
    suite.write("expected/x.txt", "old\n").run(&["--bless"]).exits(0);
    suite.write("expected/x.txt", "old\n").run(&["--resume"]).exits(1);
    suite.run(&["--bless", "--shard", "1/2"]).exits(2).says("one run");
}

#[test]
fn files_and_programs_that_steps_use_count_as_inputs() {
    let suite = Suite::new();
    let tool = suite.script("tool", "true");
    suite.script("programs/script", "true");
    suite.write("programs/.hidden", "one").write("beside", "one");
    suite.scenario("hidden", "steps = [{ shell = ['grep', 'one', '${programs}/.hidden'] }, { shell = ['test', '-x', '${programs}/script'] }]");
    suite.scenario("beside", "steps = [{ shell = ['grep', 'one', '${programs}/../beside'] }]");
    suite.scenario("tool", &format!("steps = [{{ shell = ['{tool}'] }}]")).run(&[]).exits(0);
    suite.write("programs/.hidden", "two").write("beside", "two").script("tool", "false");
    suite.run(&["--resume"]).exits(1).says("3 tests: 3 failed");
    suite.write("programs/.hidden", "one").run(&["--resume"]).says("2 failed");
    Output::of(suite.program("chmod").args(["-x", "programs/script"])).exits(0);
    suite.run(&["--resume"]).says("3 failed");
}

#[test]
fn what_the_debugger_reads_as_it_starts_counts_as_an_input() {
    let suite = suite_of(&[("t", PASSES)]);
    suite.write("wavetest.toml", "defaults.debugger-args = ['-ex', 'source ${suite}/settings']").write("settings", "");
    let inner = suite.script("inner", r#"exec gdb "$@""#);
    suite.script("outer", &format!("exec {inner} \"$@\""));
    suite.run(&["--debugger", "./outer"]).exits(0);
    suite.run(&["--resume"]).exits(0).omits("out of date");
    suite.write("settings", "set output-radix 16\n").run(&["--resume"]).exits(1);
    suite.write("settings", "").run(&["--resume"]).exits(0);
    suite.script("inner", WRONG_GDB);
    suite.run(&["--resume"]).exits(1).says("for a change in the debugger");
}

#[test]
fn an_empty_list_of_known_steps_excuses_nothing() {
    let suite = suite_of(&[("t", FAILS)]);
    suite.write("known.toml", "[[failures]]\ntest = 't'\nreason = 'a bug'\nsteps = []\n");
    suite.run(&["--known-failures", "known.toml"]).exits(1);
}
