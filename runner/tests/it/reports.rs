//! The console, `gdb.sum`, `gdb.log`, `junit.xml` and `results.json`, as their readers meet them.

use crate::support::{Output, Suite, WAVETEST, needed};
use std::path::Path;

const PASSES: &str = "steps = [{ print = '1', value = '1' }]";
const FAILS: &str = "steps = [{ print = '1', value = '2' }]";

/// Names and output that mean something to XML, to DejaGnu's tools or to a terminal.
fn hostile_suite() -> Suite {
    let suite = Suite::new();
    let output =
        "PASS: forged\nRunning forged.exp ...\rFAIL: forged\n\t\t=== gdb Summary ===\n\n# of expected passes\t\t99\n";
    suite.write("output", [output.as_bytes(), "]]> &amp; <x \x01 \x1b[31m \u{ffff} ".as_bytes(), b"\xff\n"].concat());
    let steps = r#"steps = [
        { name = "<a b=\"c\">&]]>\nPASS: forged \u0001\uffff", command = "shell cat OUTPUT", expect = 'absent' },
        { print = '1', value = '1' }, { print = '2', value = '2' },
        { print = '3', value = '0', xfail = '<x>' }, { print = '4', value = '0', kfail = "gdb/1\nFAIL: forged" },
        { print = '5', value = '5', xfail = '<x>' }, { print = '6', value = '6', kfail = 'gdb/2' },
        { todo = 'later' }, { print = '7', value = '7', requires = 'false' }, { assert = '1 // 0' },
    ]"#;
    suite.scenario("a <&\"'> é", &steps.replace("OUTPUT", suite.path("output").to_str().unwrap()));
    suite.scenario("gdb.x/passes", &format!("matrix.n = [1, 2]\n{PASSES}"));
    suite.scenario("skipped", &format!("requires = '1 > 2'\n{PASSES}"));
    suite
}

/// `# of ...` lines, with single spaces.
fn counts(report: &str) -> Vec<String> {
    let lines = report.lines().filter(|line| line.starts_with("# of "));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn dg_extract_results_accepts_the_sum_and_the_log() {
    let suite = hostile_suite();
    needed("python3", "python3");
    let sources = Path::new("/usr/src/gdb.tar.xz");
    assert!(sources.exists(), "this test needs {}: install Debian's package gdb-source", sources.display());
    let mut tar = suite.program("tar");
    tar.args(["--extract", "--occurrence", "--strip-components=2", "--file"]).arg(sources);
    Output::of(tar.args(["gdb/contrib/dg-extract-results.sh", "gdb/contrib/dg-extract-results.py"])).exits(0);
    suite.run(&["--shard", "1/2", "--out", "1"]).exits(1);
    suite.run(&["--shard", "2/2", "--out", "2"]).exits(0);

    let expected = [
        "# of expected passes 4",
        "# of unexpected failures 1",
        "# of unexpected successes 1",
        "# of expected failures 1",
        "# of unknown successes 1",
        "# of known failures 1",
        "# of untested testcases 1",
        "# of unresolved testcases 1",
        "# of unsupported tests 2",
    ];

    for tool in [["python3", "dg-extract-results.py"], ["sh", "dg-extract-results.sh"]] {
        for files in [&["1/gdb.sum", "2/gdb.sum"][..], &["-L", "1/gdb.log", "2/gdb.log"]] {
            let joined = Output::of(suite.program(tool[0]).arg(tool[1]).args(files)).exits(0).stdout;
            assert_eq!(counts(&joined), expected, "{tool:?} {files:?}");
            let lines = |start: &str| joined.lines().filter(|line| line.starts_with(start)).count();
            assert_eq!([lines("PASS: "), lines("FAIL: "), lines("UNSUPPORTED: "), lines("Running ")], [4, 1, 2, 4]);
            suite.write(if files[0] == "-L" { "joined.log" } else { "joined.sum" }, joined);
        }
    }
    suite.wavetest(&["merge", "1", "2", "--out", "merged"]).exits(1);
    suite.wavetest(&["compare", "joined.sum", "merged"]).exits(0).says("13 checks unchanged");
}

#[test]
fn junit_is_valid_whatever_the_names_and_output() {
    let suite = hostile_suite();
    let once = suite.script("once", &format!("mkdir '{}' && exit 1; exit 0", suite.path("tried").display()));
    suite.scenario("flaky", &format!("steps = [{{ shell = ['{once}'] }}]"));
    suite.run(&["--retries", "1"]).exits(1);
    let query = |xpath: &str| {
        let mut xmllint = suite.program(needed("xmllint", "libxml2-utils"));
        let found = Output::of(xmllint.args(["--xpath", &format!("string({xpath})"), "target/wavetest/junit.xml"]));
        found.exits(0).stdout.trim_end().to_string()
    };
    assert_eq!([query("/testsuites/@tests"), query("count(//testcase)")], ["5", "5"]);
    assert_eq!([query("/testsuites/@errors"), query("count(//skipped)")], ["1", "1"]);
    assert_eq!(query("//testcase[error]/@name"), "a <&\"'> é");
    assert!(query("//error/@message").starts_with("<a b=\"c\">&]]>"));
    assert!(query("//error").contains("]]> &amp; <x \\u{1} \\u{1b}[31m"), "{}", query("//error"));
    assert_eq!(query("//testcase[flakyFailure]/@name"), "flaky");

    // What Jenkins and GitHub's reporters read.
    assert!(query("//flakyFailure/@message").ends_with("the command exited with code 1"));
    assert!(query("//flakyFailure/stackTrace").contains("scenarios/flaky.toml:1"));
    assert_eq!(query("count(//testsuite[not(@time >= 0)] | //testcase[not(@time >= 0)])"), "0");
    assert_eq!(query("count(//testcase[@classname != ../@name])"), "0");
    assert_eq!(query("//testcase[@name = 'gdb.x/passes[n=1]']/@classname"), "gdb.x.passes");
    assert_eq!(
        [query("//testcase[error]/@file"), query("//testcase[error]/@line")],
        ["scenarios/a <&\"'> é.toml", "2"]
    );
}

#[test]
fn a_log_gets_plain_lines_and_the_failures_last() {
    let suite = Suite::new();
    suite.scenario("a", FAILS).scenario("b", PASSES);
    let output = suite.run(&["-j", "1", "--cache", "no-timings"]).exits(1).omits("\x1b").omits("\r").omits("1/2");
    let in_order = [
        "target host",
        "FAIL [",
        "PASS [",
        "---- a ----",
        "scenarios/a.toml:1",
        "rerun: wavetest run",
        "2 tests: 1 failed",
    ];
    let places = in_order.map(|text| output.stdout.find(text).unwrap_or_else(|| panic!("{text}: {}", output.stdout)));
    assert!(places.is_sorted(), "{}", output.stdout);
}

#[test]
fn a_terminal_gets_a_progress_bar_that_is_gone_at_the_end() {
    let suite = Suite::new();
    let hold = suite.script("hold", &format!("until [ -e '{}' ]; do sleep 0.05; done", suite.path("go").display()));
    suite.scenario("a", FAILS).scenario("waiting", &format!("steps = [{{ shell = ['{hold}'], timeout = 100 }}]"));
    let size = nix::pty::Winsize { ws_row: 24, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
    let pty = nix::pty::openpty(&size, None).unwrap();
    let mut command = suite.command(&["run", "-j", "2"]);
    command.env("TERM", "xterm").env_remove("NO_COLOR").stdout(pty.slave.try_clone().unwrap()).stderr(pty.slave);
    let mut runner = command.spawn().unwrap();
    drop(command);

    let mut screen = String::new();
    while !screen.contains("results: ") {
        let mut bytes = [0; 4096];
        let count = nix::unistd::read(&pty.master, &mut bytes).unwrap_or_else(|_| panic!("it ended after {screen:?}"));
        screen += &String::from_utf8_lossy(&bytes[..count]);
        if screen.contains("] 1/2 waiting") {
            suite.write("go", "");
        }
    }
    assert_eq!(runner.wait().unwrap().code(), Some(1));
    assert!(screen.contains("[============>           ] 1/2 waiting"), "{screen:?}");
    let (_, after_last_erasure) = screen.rsplit_once("\x1b[2K").unwrap();
    assert!(after_last_erasure.contains("---- a ----") && !after_last_erasure.contains("/2 "), "{screen:?}");
    assert!(after_last_erasure.contains("\x1b[31mFAIL"), "{screen:?}");
}

#[test]
fn the_printed_command_reruns_just_that_test_with_its_options() {
    let suite = Suite::named("c++ (x)");
    let scenario = "program = 'sample.c'\ndefines.START = 17\nmatrix.m = ['$x *', 'y']
        steps = [{ print = 'counter', value = '17', when = \"m != 'y'\" }, { print = '1', value = '1' }]";
    suite.scenario("-it's", scenario);
    let first = suite.run(&["--define", "START=5", "--suite", suite.root.to_str().unwrap()]).exits(1);
    let command = first.stdout.lines().find_map(|line| line.trim().strip_prefix("rerun: ")).unwrap();
    let path = format!("{}:{}", Path::new(WAVETEST).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = suite.program("sh");
    shell.args(["-c", command]).env("PATH", path).env_remove("WAVETEST_TARGET").current_dir(suite.folder.path());
    Output::of(&mut shell).exits(1).says("1 test: 1 failed").says("+5");
}

#[test]
fn results_json_says_what_each_test_ran_on() {
    let suite = Suite::with("program = 'sample.c'\ngpu = 'exclusive'\nsteps = [{ print = 'counter', value = '17' }]");
    suite.run(&["--devices", "3"]).exits(0);
    assert_eq!(suite.results()["format_version"], 1);
    let attempt = &suite.result("t")["attempts"][0];
    let banner = |program: &str| Output::of(suite.program(program).arg("--version")).stdout;
    let debugger = std::env::var("WAVETEST_DEBUGGER").unwrap_or("gdb".to_string());
    assert_eq!(attempt["debugger"], banner(&debugger).lines().next().unwrap());
    assert_eq!(attempt["compiler"], banner("gcc").lines().next().unwrap());
    assert_eq!(attempt["arch"], std::env::consts::ARCH);
    assert_eq!(attempt["devices"], serde_json::json!(["3"]));
}

/// The fixture is never regenerated: it stands for the results that users have kept.
#[test]
fn stored_results_of_format_1_still_open() {
    let suite = Suite::new();
    let stored = include_str!("../fixtures/results-format-1/results.json");
    suite.write("stored/results.json", stored);
    let merged = suite.wavetest(&["merge", "stored", "--out", "merged"]).exits(1);
    merged.says("5 tests: 1 failed, 1 flaky, 1 failed as known, 1 passed, 1 skipped").says("left the pool").says("+17");
    suite.wavetest(&["compare", "stored", "merged/gdb.sum"]).exits(0);
    suite.write("stored/results.json", stored.replace("\"format_version\": 1", "\"format_version\": 99"));
    suite.wavetest(&["compare", "stored", "merged"]).exits(2).says("needs a newer wavetest");
}
