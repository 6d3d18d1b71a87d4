//! `--replay`.

use crate::support::{Output, Suite};

const SCENARIO: &str = r#"program = "sample.c"
defines = { START = 17 }
steps = [
  { run-to = "add" },
  { print = "counter", value = "99" },
  { command = "delete", when = "false" },
  { command = "run", answer = "y", expect = 'total 23' },
  { shell = ["echo", "${scratch}"], expect = '${scratch}' },
  { restart = { interpreter = "mi" } },
  { command = "-data-evaluate-expression point.x", expect = 'value="3"' },
]"#;
const TRANSCRIPT: &str = "night/logs/t/transcript.log";
const MARK: &str = "replayed from transcripts";

/// Last night's run, which failed, is in `night`.
fn recorded(scenario: &str) -> Suite {
    let suite = Suite::with(scenario);
    suite.run(&["--out", "night"]).exits(1);
    suite
}

/// With no compiler, debugger or other program to be found.
fn replay(suite: &Suite, arguments: &[&str]) -> Output {
    let mut command = suite.command(&["run", "--replay", "night", "--out", "target/wavetest"]);
    Output::of(command.args(arguments).env("PATH", "").env_remove("WAVETEST_DEBUGGER"))
}

#[test]
fn an_edited_expectation_is_judged_anew_on_another_machine() {
    let night = recorded(SCENARIO);
    let laptop = Suite::named("lap top");
    std::fs::rename(night.path("night"), laptop.path("night")).unwrap();
    drop(night);
    replay(laptop.scenario("t", SCENARIO), &[]).exits(1).says("+17");
    assert_eq!(laptop.statuses(), "PASS FAIL PASS PASS PASS");
    replay(laptop.edit("scenarios/t.toml", "99", "17"), &[]).exits(0);
    replay(laptop.edit("scenarios/t.toml", "total 23", "total 24"), &[]).exits(1).says("nearest line: total 23");
}

#[test]
fn every_report_says_that_it_was_replayed() {
    let suite = recorded(SCENARIO);
    replay(&suite, &[]).says(MARK);
    for report in ["gdb.sum", "gdb.log", "junit.xml", "report.html"] {
        assert!(suite.out(report).contains(MARK) && !suite.read(&format!("night/{report}")).contains(MARK), "{report}");
    }
    assert!(suite.out("results.json").contains(r#""replay""#));
    Output::of(suite.command(&["libtest"]).env("WAVETEST_REPLAY", "night")).says(MARK);
}

#[test]
fn a_changed_command_says_where_the_recording_ends() {
    let suite = recorded(SCENARIO);
    let line = 1 + suite.read(TRANSCRIPT).lines().position(|line| line == "> print counter").unwrap();
    let place = format!("ends at {TRANSCRIPT}:{line}: it has `print counter` where the scenario sends `print point`");
    for (old, new, said) in [
        (r#""counter""#, r#""point""#, place.as_str()),
        (r#"answer = "y""#, r#"answer = "n""#, "it has `y` where the scenario sends `n`"),
        (r#""echo""#, r#""printf""#, "where the scenario starts `printf"),
        ("START = 17", "START = 18", "the recording ends before this build"),
        ("\n]", "\n{ print = '1' }]", "it has no more commands, and the scenario sends `print 1`"),
    ] {
        replay(suite.scenario("t", SCENARIO).edit("scenarios/t.toml", old, new), &[]).exits(1).says(said);
        assert!(suite.statuses().ends_with("UNRESOLVED"), "{new}");
    }
}

#[test]
fn a_wait_that_timed_out_is_mended_without_waiting() {
    let suite = recorded(
        r#"program = "sample.c"
        args = ["linger"]
        steps = [
          { command = "run", no-wait = true },
          { wait = 'lingering' },
          { interrupt = true, expect = 'SIGINT' },
          { command = "shell echo first; echo second; touch printed", no-wait = true },
          { shell = ["sh", "-c", "until [ -e printed ]; do sleep 0.01; done"] },
          { wait = 'secnod', timeout = 0.2 },
        ]"#,
    );
    replay(suite.edit("scenarios/t.toml", "timeout = 0.2", "timeout = 100000"), &[]).exits(1).says("timed out");
    replay(suite.edit("scenarios/t.toml", "secnod", "second"), &[]).exits(0);
}

#[test]
fn a_recorded_crash_stays_a_crash() {
    let suite = recorded("steps = [{ command = 'shell kill -KILL $PPID' }]");
    replay(&suite, &[]).exits(1).says("the debugger was killed by SIGKILL");
}

#[test]
fn a_test_with_no_recording_does_not_pass() {
    let suite = recorded("steps = [{ print = '1', value = '2' }]");
    suite.scenario("new", "steps = [{ print = '1', value = '1' }]");
    replay(&suite, &["new"]).exits(4).says("there is no recording of it");
}

#[test]
fn a_damaged_transcript_is_named_with_its_line() {
    let suite = recorded("steps = [{ print = '1', value = '2' }]");
    suite.edit("scenarios/t.toml", "'2'", "'1'");
    let whole = suite.read(TRANSCRIPT);
    for (damaged, code, said) in [
        (String::new(), 2, "transcript.log:1: this is not a wavetest transcript"),
        (whole.replace("transcript 2", "transcript 99"), 2, "needs a newer wavetest"),
        (whole[..40].to_string(), 2, "transcript.log:2: "),
        (whole.replacen("(gdb)", "(gbd)", 1), 1, "transcript.log:4: unknown record (gbd)"),
        (whole[..whole.rfind("(gdb)").unwrap()].to_string(), 1, "it holds no more output for this step"),
        (format!("\u{feff}{}", whole.replace('\n', "\r\n")), 0, "1 passed"),
    ] {
        replay(suite.write(TRANSCRIPT, damaged), &[]).exits(code).says(said);
    }
    replay(suite.write(TRANSCRIPT, b"\xff\xfe"), &[]).exits(2).says(TRANSCRIPT);
}

#[test]
fn the_recordings_are_never_overwritten_or_taken_for_another_targets() {
    let suite = recorded("steps = [{ print = '1', value = '2' }]");
    suite.run(&["--replay", "night", "--out", "night"]).exits(2).says("would overwrite the recordings");
    suite.run(&["--replay", "night", "--target", "cuda"]).exits(2).says("recorded on the target `host`");
    suite.run(&["--replay", "programs"]).exits(2).says("there is no transcript.log");
}

#[test]
fn a_changed_program_is_not_judged_by_the_old_replies() {
    let suite = Suite::with(
        r#"program = "p.c"
        flags = ["-Iinclude"]
        builds.late = { program = "p.c", flags = ["-I${scratch}"] }
        steps = [
          { command = "source ${programs}/set up.gdb" },
          { command = "source ${programs}/more.gdb" },
          { print = "value + $one + $two", value = "4" },
          { shell = ["sh", "-c", "echo '#define V 0' >v.h"] },
          { shell = ["${builds.late}"] },
        ]"#,
    );
    let files = [
        ("programs/p.c", "#include \"v.h\"\nint value = V;\nint main(void) { return 0; }\n"),
        ("programs/include/v.h", "#define V 1\n"),
        ("programs/set up.gdb", "set $one = 1\n"),
        ("programs/more.gdb", "set $two = 2\n"),
    ];
    files.iter().for_each(|(name, text)| _ = suite.write(name, text));
    suite.run(&["--out", "night"]).exits(0);
    for (name, text) in files {
        replay(suite.write(name, format!("{text}\n")), &[]).exits(1).says(&format!("{name} changed"));
        assert_eq!(suite.statuses(), "UNRESOLVED");
        suite.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    replay(suite.write("programs/sample.c", "unrelated"), &[]).exits(0);
    replay(suite.write("programs/v.h", "#define V 2\n"), &[]).exits(1).says("programs/v.h changed");
}

#[test]
fn named_folders_and_the_scripts_that_scripts_name_are_inputs() {
    let suite = Suite::with(
        r#"steps = [
          { shell = ["ls", "${programs}/data"], expect = 'one' },
          { shell = ["sh", "-c", "cat ${programs}/texts/*.txt"], expect = 'text' },
          { command = "cd ${programs}/data", expect = 'Working directory' },
          { command = "source ${programs}/first.gdb" },
          { print = "$deep + $shared", value = "3" },
        ]"#,
    );
    let files = [
        ("programs/data/one", "1\n"),
        ("programs/texts/a.txt", "text\n"),
        ("programs/first.gdb", "cd ..\nsource second.gdb\n"),
        ("programs/second.gdb", "source lib/third.gdb\nsource ../common/shared.gdb\n"),
        ("programs/lib/third.gdb", "set $deep = 1\n"),
        ("common/shared.gdb", "set $shared = 2\n"),
    ];
    files.iter().for_each(|(name, text)| _ = suite.write(name, text));
    suite.run(&["--out", "night"]).exits(0);
    replay(suite.write("programs/sample.c", "unrelated"), &[]).exits(0);
    for (name, text) in files {
        replay(suite.write(name, format!("{text}\n")), &[]).exits(1).says("changed since");
        suite.write(name, text);
    }
    replay(suite.write("programs/data/two", ""), &[]).exits(1).says("programs/data changed");

    for (name, wrong) in [("programs/lib/third.gdb", "set $deep = 5\n"), ("common/shared.gdb", "set $shared = 5\n")] {
        suite.run(&[]).exits(0);
        let right = suite.read(name);
        suite.write(name, wrong).run(&["--resume"]).exits(1);
        suite.write(name, right);
    }
    suite.run(&[]).exits(0);
    std::fs::rename(suite.path("programs/data/one"), suite.path("programs/data/three")).unwrap();
    suite.run(&["--resume"]).exits(1);
}

#[test]
fn a_quiet_may_not_be_longer_than_the_recorded_one() {
    let suite =
        recorded("program = 'sample.c'\nsteps = [{ print = '1', value = '2' }, { quiet = 0.05, forbid = 'x' }]");
    replay(suite.edit("scenarios/t.toml", "'2'", "'1'"), &[]).exits(0);
    replay(suite.edit("scenarios/t.toml", "0.05", "2"), &[]).says("it waited 0.05s");
    assert_eq!(suite.statuses(), "PASS UNRESOLVED");
}

#[test]
fn a_query_that_lost_its_positive_check_is_not_passed_unseen() {
    let suite = Suite::with("steps = [{ command = 'print 1 % 0.5', expect = '.*' }]");
    suite.run(&["--timeout-factor", "6", "--out", "night"]).exits(0);
    let output = replay(suite.edit("scenarios/t.toml", "expect = '.*'", "forbid = 'nan'"), &[]);
    output.exits(1).says("does not show whether `print 1 % 0.5` ended in an error");
}
