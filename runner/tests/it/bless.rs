//! `--bless`.

use crate::support::Suite;

/// At the first call of `add`, checks the command against `expected/x.txt`.
fn checking(command: &str) -> Suite {
    Suite::with(&format!(
        "program = 'sample.c'\ndefines = {{ START = 17 }}\n\
         steps = [{{ run-to = 'add' }}, {{ command = '''{command}''', expect-file = 'x.txt' }}]"
    ))
}

fn has_file(suite: &Suite) -> bool {
    suite.path("expected/x.txt").exists()
}

#[test]
fn writes_a_file_that_holds_elsewhere_and_notices_a_changed_value() {
    let suite = checking("backtrace\nprint &counter\nprint/x counter\ninfo source\ninfo inferiors\ncontinue");
    suite.run(&[]).exits(2).says("--bless");
    suite.run(&["--bless"]).exits(0).says("blessed expected/x.txt from t").says("+total 23");
    let text = suite.read("expected/x.txt");
    assert!(text.contains("\n#1  ${re.nonnull} in main (argc=1, argv=${re.nonnull}) at sample.c:27\n"), "{text}");
    assert!(text.contains("\n${re.history} = 0x11\n") && !text.contains("/tmp"), "{text}");

    let elsewhere = Suite::named("c++ (x)");
    elsewhere.scenario("t", &suite.read("scenarios/t.toml")).write("expected/x.txt", &text);
    elsewhere.run(&["--cache", "another cache"]).exits(0);
    elsewhere.run(&["--define", "START=18"]).exits(1).says("-total 23").says("+total 24");
}

#[test]
fn keeps_holes_and_shows_only_what_changed() {
    let suite = checking("print point\nprint counter\nbacktrace");
    suite.write("expected/x.txt", "\u{feff}$1 = {x = ${re.int}, y = 9}\r\n$2 = ${START}\r\n...\r\n");
    suite.run(&["--bless"]).exits(0).says("-$1 = {x = ${re.int}, y = 9}").omits("+$2");
    assert_eq!(suite.read("expected/x.txt"), "${re.history} = {x = ${re.int}, y = 4}\n$2 = ${START}\n...\n");
    suite.run(&["--bless"]).exits(0).omits("blessed");
}

#[test]
fn output_that_looks_like_a_hole_stays_text() {
    let suite = checking(r"echo ${nosuch} $$${\n...\nend");
    suite.run(&["--bless"]).exits(2);
    suite.edit("scenarios/t.toml", "${nosuch} $$${", "$${nosuch} $$${");
    suite.run(&["--bless"]).exits(0);
    assert_eq!(suite.read("expected/x.txt"), "$${nosuch} $$${\n${'...'}\nend\n");
    suite.run(&[]).exits(0);
    suite.edit("scenarios/t.toml", "...", "other").run(&[]).exits(1);
}

#[test]
fn never_blesses_a_timeout_or_a_crash() {
    for (command, cause) in [
        ("shell echo partial; sleep 600''', timeout = 1, name = '''slow", "timed out"),
        ("shell kill -SEGV $PPID", "the debugger"),
        ("set var $pc = 0\ncontinue", "not blessed: the program crashed with SIGSEGV"),
    ] {
        let suite = checking(command);
        suite.run(&["--bless"]).exits(1).says(cause);
        assert!(!has_file(&suite), "{command}");
    }
}

#[test]
fn what_follows_a_crash_is_blessed_only_if_the_crash_was_expected() {
    let suite = Suite::with(
        r#"program = "sample.c"
        steps = [
          { run-to = "add" },
          { command = "set var $pc = 0\ncontinue", expect = 'exited' },
          { print = "counter", expect-file = "x.txt" },
        ]"#,
    );
    suite.run(&["--bless"]).exits(1).says("not blessed");
    assert!(!has_file(&suite));
    suite.edit("scenarios/t.toml", "'exited'", "'SIGSEGV', expect-file = 'crash.txt'").run(&["--bless"]).exits(0);
    assert!(has_file(&suite) && suite.read("expected/crash.txt").contains("SIGSEGV"));
}

#[test]
fn a_step_that_fails_or_is_known_to_keeps_its_file() {
    for (more, code) in [("forbid = '2'", 1), ("kfail = 'gdb/1'", 0)] {
        let suite = Suite::with(&format!("steps = [{{ print = '2', expect-file = 'x.txt', {more} }}]"));
        suite.write("expected/x.txt", "$1 = 3\n").run(&["--bless"]).exits(code);
        assert_eq!(suite.read("expected/x.txt"), "$1 = 3\n");
    }
}

#[test]
fn tests_that_share_a_file_must_agree() {
    let suite = Suite::with("matrix = { N = [1, 2, 3, 4] }\nsteps = [{ print = '${N}', expect-file = 'x.txt' }]");
    suite.run(&["--bless", "-j", "4"]).exits(1).says("had a different reply for expected/x.txt");
    assert!(!has_file(&suite));
    for original in ["$1 = 1\n", "$1 = 4\n"] {
        suite.write("expected/x.txt", original).run(&["--bless", "-j", "1"]).exits(1);
        assert_eq!(suite.read("expected/x.txt"), original);
    }

    suite.write("expected/x.txt", "old\n$1 = ${N}\n");
    let output = suite.run(&["--bless", "-j", "4"]).exits(0);
    assert_eq!(output.stdout.matches("blessed").count(), 1);
    assert_eq!(suite.read("expected/x.txt"), "$1 = ${N}\n");

    suite.edit("scenarios/t.toml", "x.txt", "each/${N}.txt").run(&["--bless", "-j", "4"]).exits(0);
    assert_eq!(suite.read("expected/each/3.txt"), "${re.history} = 3\n");
}

#[test]
fn a_targets_own_file_is_the_one_rewritten() {
    let suite = Suite::with("steps = [{ print = '2', expect-file = 'x.txt' }]");
    suite.write("expected/x.txt", "for the others\n").write("expected/x.host.txt", "");
    suite.run(&["--bless"]).exits(0).says("blessed expected/x.host.txt");
    assert_eq!(suite.read("expected/x.txt"), "for the others\n");
    assert_eq!(suite.read("expected/x.host.txt"), "${re.history} = 2\n");
}

#[test]
fn blesses_from_a_recording() {
    let suite = checking("info inferiors");
    suite.write("expected/x.txt", "wrong\n").run(&[]).exits(1);
    suite.run(&["--replay", "target/wavetest", "--bless"]).exits(0).says("${binary}");
    suite.run(&[]).exits(0);
}

#[test]
fn under_mi_a_file_holds_in_another_run_and_notices_a_changed_value() {
    let scenario = r#"program = "sample.c"
        interpreter = "mi"
        defines = { START = 17 }
        steps = [
          { command = "-break-insert add", expect-file = "break.txt" },
          { command = "-exec-run", expect-file = "run.txt" },
          { event = "stopped" },
          { command = "-thread-info", expect-file = "threads.txt" },
          { command = "-list-thread-groups", expect-file = "groups.txt" },
          { command = "-stack-list-frames", expect-file = "frames.txt" },
          { command = "print &counter", expect-file = "address.txt" },
          { command = "-data-evaluate-expression counter", expect-file = "value.txt" },
        ]"#;
    let suite = Suite::with(scenario);
    suite.run(&["--bless"]).exits(0);
    let elsewhere = Suite::named("c++ (x)");
    let mut all = String::new();
    for name in ["break", "run", "threads", "groups", "frames", "address", "value"] {
        let path = format!("expected/{name}.txt");
        elsewhere.write(&path, suite.read(&path));
        all += &suite.read(&path);
    }
    for hole in [r#"addr="${re.nonnull}""#, r#"pid="${re.decimal}""#, r#"thread-id="${re.id}""#, r#"line="16""#] {
        assert!(all.contains(hole), "{hole} in {all}");
    }
    assert!(!all.contains("0x") && !all.contains("/tmp"), "{all}");

    elsewhere.scenario("t", scenario).run(&[]).exits(0).says("8 PASS");
    elsewhere.run(&["--define", "START=18"]).exits(1).says("7 PASS, 1 FAIL").says(r#"+^done,value="18""#);
}

#[test]
fn a_blessed_file_notices_a_null_pointer_and_a_further_item() {
    let scenario = |pointer: &str, more: &str| {
        format!(
            "program = 'sample.c'\ninterpreter = 'mi'
             steps = [{{ run-to = 'add' }}, {more}
               {{ command = '-data-evaluate-expression {pointer}', name = 'pointer', expect-file = 'pointer.txt' }},
               {{ command = '-list-thread-groups', expect-file = 'groups.txt' }}]"
        )
    };
    let suite = Suite::with(&scenario("$sp", ""));
    suite.run(&["--bless"]).exits(0);
    suite.run(&[]).exits(0);
    suite.scenario("t", &scenario("(void*)0", "{ command = 'clone-inferior', expect = 'Added' },")).run(&[]).exits(1);
    assert_eq!(suite.statuses(), "PASS PASS FAIL FAIL");
}
