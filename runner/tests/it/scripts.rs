//! `.exp` scripts as tests, under the real `runtest` and gdb.

pub mod testsuite;

use crate::support::{Output, Suite, eventually, needed, processes_in, signal};
use testsuite::{SOUND, add_scripts, only_scripts};

fn run(suite: &Suite, arguments: &[&str]) -> Output {
    suite.run(&[&["--dejagnu", "testsuite"], arguments].concat())
}

fn outcomes(suite: &Suite) -> String {
    let results = suite.results();
    let word = |test: &serde_json::Value| format!("{}={}", test["name"], test["outcome"]).replace('"', "");
    results["tests"].as_array().unwrap().iter().map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn results_are_those_of_plain_runtest_and_reach_every_report() {
    let each = r#"gdb_test "print counter" " = 18" "wrong <value>"
        setup_xfail *-*-*; fail expected
        setup_kfail gdb/123 *-*-*; fail known
        fail "slow (timeout)"
        unsupported "not here"
        pass again; pass again"#;
    let suite = only_scripts("with spaces [and] $more", &[("gdb.x/each", &format!("{SOUND}{each}"))]);
    run(&suite, &[]).exits(1).says("FAIL: wrong <value>").says("$2 = 17").says("gdb.log:");
    let expected = [
        "PASS: print counter",
        "FAIL: wrong <value>",
        "XFAIL: expected",
        "KFAIL: known (PRMS: gdb/123)",
        "FAIL: slow (timeout)",
        "UNSUPPORTED: not here",
        "PASS: again",
        "PASS: again",
    ];
    assert_eq!(suite.sum(), expected);
    assert_eq!(suite.result("gdb.x/each")["kind"], "script");
    assert!(suite.out("gdb.log").contains("(gdb) FAIL: gdb.x/each.exp: wrong <value>"));
    assert_eq!(suite.out("gdb.log").matches("=== gdb Summary ===").count(), 1);
    assert!(suite.out("junit.xml").contains("wrong &lt;value&gt;"));
    assert!(suite.out("report.html").contains("$2 = 17"));
    // The second run replaces the first one's logs.
    suite.write("testsuite/gdb.x/each.exp", SOUND);
    run(&suite, &[]).exits(0).says("1 test: 1 passed");
}

#[test]
fn a_script_that_goes_wrong_is_never_green_and_a_silent_one_is_skipped() {
    let suite = only_scripts(
        "tree",
        &[
            ("gdb.x/error", "pass one; perror {no reply}"),
            ("gdb.x/exit", "pass one; exit 0"),
            ("gdb.x/killed", "pass one; exec kill -9 [pid]"),
            ("gdb.x/silent", "return"),
            ("gdb.x/tcl", "pass one; expr {1 / 0}"),
            ("gdb.x/unknown", "pass one; catch {no_such_proc}"),
        ],
    );
    run(&suite, &[]).exits(1).says("no reply").says("divide by zero");
    let expected = "gdb.x/error=failed gdb.x/exit=failed gdb.x/killed=failed gdb.x/silent=skipped \
                    gdb.x/tcl=failed gdb.x/unknown=failed";
    assert_eq!(outcomes(&suite), expected);
    assert!(suite.out("gdb.sum").contains("ERROR: no reply\nUNRESOLVED: gdb.x/error.exp: error\n"));
    run(&suite, &["silent"]).exits(4);
}

#[test]
fn a_crash_fails_a_script_that_passes_over_it_or_expects_to_fail() {
    let aborts_on_exit = r#"clean_restart
        gdb_test_no_output "python import atexit, os; atexit.register(os.abort) and None"
        send_gdb "quit\n"; gdb_expect { eof {} }"#;
    let excused = r#"clean_restart
        setup_kfail gdb/1 *-*-*
        gdb_test "echo infrun.c:12: internal-error: oops\\n" "fine" step"#;
    let on_request = r#"clean_restart
        gdb_test_no_output "maint set internal-warning quit no"
        gdb_test_no_output "maint set internal-warning corefile no"
        send_gdb "maint internal-warning x\n"
        gdb_expect { -re "internal-warning: x.*$gdb_prompt $" { pass warned } }"#;
    let suite = only_scripts("tree", &[("gdb.x/a", aborts_on_exit), ("gdb.x/b", excused), ("gdb.x/c", on_request)]);
    suite.write("known.toml", "[[failures]]\ntest = 'gdb.x/b'\nreason = 'r'\nsteps = ['step', 'crash']");
    run(&suite, &["--known-failures", "known.toml"]).exits(1).says("the debugger crashed").says("internal problem");
    assert_eq!(outcomes(&suite), "gdb.x/a=failed gdb.x/b=failed gdb.x/c=passed");
    suite.write(
        "testsuite/gdb.x/c.exp",
        r#"clean_restart; gdb_test "echo gdb/value.c:1:2: runtime error: overflow\\n" ".*" step"#,
    );
    run(&suite, &["c.exp"]).exits(1).says("a sanitizer reported");
}

#[test]
fn trouble_with_the_set_up_is_no_result() {
    let suite = only_scripts("tree", &[("gdb.x/a", "pass one")]);
    run(&suite, &["--runtest-flags", "--target_board=nosuch"]).exits(2).says("nosuch");
    run(&suite, &["--flag=-includenosuch.h"]).exits(2).says("cannot build an empty program");
    run(&suite, &["--runtest-flags", "GDB=gdb"]).exits(0);
    suite.run(&["--resume", "--debugger", "/usr/bin/gdb"]).exits(0);
    run(&suite, &["--runtest-flags", "--outdir=x"]).exits(2).says("use --out");
    run(&suite, &["--runtest-flags", "GDB=gdb", "--debugger", "/usr/bin/gdb"]).exits(2).says("disagree");
    suite.run(&["--dejagnu", "."]).exits(2).says("no folder like gdb.base");

    std::fs::create_dir(suite.path("bin")).unwrap();
    for tool in ["gdb", "g++"] {
        std::os::unix::fs::symlink(needed(tool, tool), suite.path("bin").join(tool)).unwrap();
    }
    let mut command = suite.command(&["run", "--dejagnu", "testsuite"]);
    Output::of(command.env("PATH", suite.path("bin"))).exits(2).says("install the package dejagnu");
}

#[test]
fn a_script_gets_the_build_the_tools_and_the_flags() {
    let script = r#"standard_testfile sample.c
        prepare_for_testing prepare $testfile $srcfile {debug macros}
        gdb_test "list main" ".*"
        gdb_test "info macro FROM_FLAG" {FROM_FLAG=a \$b}
        gdb_test "info macro FROM_CC" {FROM_CC=1}
        gdb_test {print $from_argument} " = 5"
        gdb_test "show environment FROM_WRAPPER" " = 1"
        gdb_test "show data-directory" {/data-directory"\.}
        gdb_assert [expr {$from_site == 7 && $FROM_FLAGS eq "x y" && $timeout == 60}] variables
        gdb_assert {[file exists $objdir/site.exp] && [info exists env(SESSION)]} surroundings"#;
    let suite = only_scripts("a tree", &[("gdb.x/a", script)]);
    let gdb = suite.script("build/gdb/gdb", r#"exec gdb -data-directory /nonexistent "$@""#);
    Output::of(suite.program("cp").args(["-rL", "/usr/share/gdb", "build/gdb/data-directory"])).exits(0);
    suite.write("build/gdb/testsuite/site.exp", "set from_site 7; set gdb_test_timeout 20; set GDB /bin/false");
    let cc = suite.script("cc", r#"exec gcc -DFROM_CC "$@""#);
    let flags = "'FROM_FLAGS=x y' CC_FOR_TARGET=./cc";
    let options = [
        ["--debugger", &gdb],
        ["--debugger-arg", "-iex=set $from_argument = 5"],
        ["--wrapper", "env FROM_WRAPPER=1"],
        ["--test-wrapper", "env SESSION=1"],
        ["--flag", "-DFROM_FLAG=a $b"],
        ["--runtest-flags", flags],
        ["--timeout-factor", "3"],
    ];
    run(&suite, &options.concat()).exits(0);
    assert_eq!(suite.statuses(), ["PASS"; 8].join(" "));
    assert!(suite.out("results.json").contains(&cc));
    assert_eq!(std::fs::read_dir(suite.path("build/gdb/testsuite")).unwrap().count(), 1);
}

#[test]
fn a_hanging_script_is_cut_off_and_leaves_nothing_running() {
    let suite = only_scripts("tree", &[("gdb.x/a", "pass one; exec touch $srcdir/../began; exec sleep 600")]);
    run(&suite, &["--max-test-time", "2"]).exits(1).says("--max-test-time");
    let _ = std::fs::remove_file(suite.path("began"));
    let runner = suite.spawn(&["run", "--dejagnu", "testsuite", "--cache", "cache"]);
    eventually("it began", || suite.path("began").exists());
    signal(runner.id(), libc::SIGTERM);
    Output::wait(runner).exits(143).says("1 test did not run");
    assert_eq!(processes_in(&suite.root), [0; 0]);
}

#[test]
fn scripts_are_retried_excused_resumed_sharded_and_merged() {
    let counts = "exec sh -c \"echo $gdb_test_file_name >>$srcdir/../ran\"\n";
    let flaky = format!("{counts}gdb_assert [file exists $srcdir/../again] once; exec touch $srcdir/../again");
    let (passes, fails) = (format!("{counts}pass one"), format!("{counts}fail one"));
    let suite = only_scripts("tree", &[("gdb.x/a", &flaky), ("gdb.x/b", &passes), ("gdb.x/c", &fails)]);
    suite.write("ignore.json", r#"{"Generic": ["gdb.x/c.exp"]}"#);
    run(&suite, &["--retries", "1", "--known-failures", "ignore.json"]).exits(0).omits("name no test");
    assert_eq!(outcomes(&suite), "gdb.x/a=flaky gdb.x/b=passed gdb.x/c=known-failure");

    suite.write("ran", "").write("testsuite/gdb.x/b.exp", &fails).run(&["--resume"]).exits(1);
    assert_eq!(suite.read("ran"), "b\nb\n");
    suite.write("testsuite/gdb.x/sample.c", "").run(&["--resume"]).exits(1).says("3 earlier results");

    run(&suite, &["--shard", "1/2", "--out", "1"]).exits(1).says("2 tests");
    run(&suite, &["--shard", "2/2", "--out", "2"]).exits(1).says("1 test");
    suite.wavetest(&["merge", "1", "2", "--out", "all"]).exits(1).says("3 tests: 2 failed, 1 passed");
    assert!(suite.read("all/gdb.log").contains("PASS: gdb.x/a.exp: once"));
}

#[test]
fn only_a_script_that_passed_hands_on_what_its_probes_found() {
    let probe = "gdb_caching_proc probe { exec sh -c \"echo asked >>$::srcdir/../asked\"; return 1 }\nprobe\n";
    let (fails, passes) = (format!("{probe}fail one"), format!("{probe}pass one"));
    let suite = only_scripts("tree", &[("gdb.x/a", &fails), ("gdb.x/b", &passes), ("gdb.x/c", &passes)]);
    run(&suite, &["-j", "1", "--cache", "cache"]).exits(1);
    assert_eq!(suite.read("asked"), "asked\nasked\n");
}

#[test]
fn a_scenario_takes_its_scripts_place_until_that_changes() {
    let partial = format!("{SOUND}catch {{socket}}; pass two");
    let suite = Suite::new();
    add_scripts(&suite, &[("gdb.x/whole", SOUND), ("gdb.y/partial", &partial), ("gdb.y/own", "fail one")]);
    suite.wavetest(&["import", "testsuite/gdb.x/whole.exp", "testsuite/gdb.y/partial.exp"]).exits(1);
    suite
        .scenario("gdb.y/own", "steps = [{ assert = 'true' }]")
        .write("wavetest.toml", "[dejagnu]\ntestsuite = 'testsuite'");
    suite.run(&[]).exits(0).says("3 tests: 3 passed").says("the script ran, not the scenario: the scenario has a todo");
    let kinds = ["gdb.x/whole", "gdb.y/partial", "gdb.y/own"].map(|name| suite.result(name)["kind"].clone());
    assert_eq!(kinds, ["scenario", "script", "scenario"]);

    let why = || suite.wavetest(&["list", "--format", "json", "whole"]).exits(0);
    suite.write("testsuite/gdb.x/whole.exp", SOUND.replace('\n', "\r\n"));
    why().says(r#""kind": "scenario""#);
    suite.edit("testsuite/gdb.x/sample.c", "START 17", "START 18").run(&["whole"]).exits(1);
    for report in ["gdb.sum", "junit.xml", "report.html", "results.json"] {
        assert!(suite.out(report).contains("sample.c has changed since the import"), "{report}");
    }
    // As version 0.1 wrote it.
    std::fs::remove_dir_all(suite.path("imports")).unwrap();
    suite.scenario("gdb.x/whole", "# Imported from gdb.x/whole.exp.\nsteps = [{ assert = 'true' }]");
    why().says("import it again");
}

#[test]
fn cargo_test_runs_scripts() {
    let suite = only_scripts("tree", &[("gdb.x/a", "pass one"), ("gdb.x/b", "fail one"), ("gdb.y/c", "fail one")]);
    suite.write("wavetest.toml", "[dejagnu]\ntestsuite = 'testsuite'\ntests = ['gdb.x/*']");
    suite.wavetest(&["libtest"]).exits(101).says("1 passed; 1 failed");
    suite.wavetest(&["libtest", "--exact", "gdb.x/a"]).exits(0).says("1 passed; 0 failed");
    suite.edit("wavetest.toml", "gdb.x", "gdb.z").wavetest(&["libtest"]).exits(2).says("no script in");
}

/// Four scripts and four scenarios. Each holds its device until four devices are in use, and
/// fails if another test has the same one.
pub fn mixed_suite() -> Suite {
    let suite = Suite::new();
    let root = suite.root.display();
    let body = format!(
        r#"set -e; cd {root}; device=$WAVETEST_DEVICE; test -n "$WAVETEST_DEVICE"
        mkdir busy-$device; touch used-$device
        until [ $(ls used-* | wc -l) -ge 4 ]; do sleep 0.05; done; sleep 0.2; rmdir busy-$device"#
    );
    let hold = suite.script("hold", &body);
    let script = format!("exec {hold}; pass held");
    let names = ["gdb.rocm/a", "gdb.rocm/b", "gdb.rocm/c", "gdb.rocm/d"];
    add_scripts(&suite, &names.map(|name| (name, script.as_str())));
    suite.scenario(
        "t",
        &format!("gpu = 'exclusive'\ntimeout = 300\nmatrix.n = [1, 2, 3, 4]\nsteps = [{{ shell = ['{hold}'] }}]"),
    );
    suite
}

#[test]
fn scripts_and_scenarios_keep_four_devices_busy_and_never_share_one() {
    let suite = mixed_suite();
    let devices = ["--devices", "0,1,2,3", "-j", "8", "--max-test-time", "300"];
    run(&suite, &[&devices[..], &["gdb.rocm/a", "gdb.rocm/b", "n=1", "n=2"]].concat()).exits(0).says("4 passed");
    run(&suite, &devices).exits(0).says("8 passed");
}

#[test]
fn a_scenario_gives_way_when_what_its_import_assumed_no_longer_holds() {
    let script = format!(
        "{SOUND}load_lib own.exp\nused\nif {{[test_compiler_info flang-* f90]}} {{ fail compiler }}\nif {{[info exists ::env(X)]}} {{ fail variable }}"
    );
    let suite = Suite::new();
    add_scripts(&suite, &[("gdb.x/a", &script)]);
    let library = suite.path("testsuite/lib").canonicalize().unwrap();
    std::fs::remove_file(suite.path("testsuite/lib")).unwrap();
    Output::of(suite.program("cp").arg("-r").arg(library).arg("testsuite/lib")).exits(0);
    suite.write(
        "testsuite/lib/own.exp",
        "\nproc used {} {\n  gdb_test {print 1} { = 1}\n}\n\nproc unused {} {\n  old\n}\n",
    );
    let version = Output::of(suite.program("gcc").arg("-dumpfullversion")).stdout.trim().replace('.', "-");
    let import =
        |id: &str| suite.wavetest(&["import", "--force", "--compiler-id", id, "testsuite/gdb.x/a.exp"]).exits(0);
    let list = || suite.wavetest(&["list", "--format", "json", "--dejagnu", "testsuite"]).exits(0);

    import("gcc-4-8-5");
    list().says(&format!("imported with --compiler-id gcc-4-8-5, and this run has gcc-{version}"));
    import(&format!("gcc-{version}"));
    suite.edit("testsuite/lib/own.exp", "old", "new").write("wavetest.toml", "dejagnu.gpu = ['gdb.x/a']");
    list().says(r#""kind": "scenario""#).says(r#""gpu": "exclusive""#);
    suite.write("wavetest.toml", "defaults.env.X = '1'");
    list().says("as if the variable X were not set");
    suite.edit("testsuite/lib/own.exp", "= 1", "= 2");
    list().says("lib/own.exp:used has changed");
}

#[test]
fn resume_notices_the_tools_and_files_behind_a_script() {
    let suite = only_scripts(
        "tree",
        &[("gdb.x/a", "source $srcdir/$subdir/a.tcl"), ("gdb.x/b", "pass one"), ("gdb.y/c", "fail one")],
    );
    suite
        .write("testsuite/gdb.x/a.tcl", "set other b; source $srcdir/$subdir/$other.exp")
        .write("flag.h", "")
        .write("start", "");
    let cc = suite.script("cc", &format!(r#"exec {} "$@""#, suite.script("inner", r#"exec gcc "$@""#)));
    let (flag, flags) = (
        format!("--flag=-include{}", suite.path("flag.h").display()),
        format!("'GDBFLAGS=-x {}'", suite.path("start").display()),
    );
    run(&suite, &["gdb.x/a", "--cc", &cc, &flag, "--runtest-flags", &flags]).exits(0);
    suite.run(&["--resume"]).exits(0).omits("out of date");
    for file in ["inner", "flag.h", "start", "testsuite/gdb.x/b.exp"] {
        suite.write(file, suite.read(file) + "\n").run(&["--resume"]).exits(0).says("out of date: 1 earlier result");
    }
    // A filter does not bring in the rest of the test suite.
    suite.run(&["--rerun-failed", "--skip", "b.exp"]).exits(0).says("1 test: 1 passed");
    suite.run(&["--rerun-failed", "gdb.*"]).exits(0).says("1 test: 1 passed");
    suite.run(&["--rerun-failed", "gdb.x/a", "gdb.y/c"]).exits(1).says("2 tests: 1 failed, 1 passed");
}

#[test]
fn no_configuration_undoes_another_in_silence() {
    let script = r#"gdb_assert [string match *gdb $GDB] debugger
        gdb_assert [string match {-DA * -DB=secret*} [regsub -all { +} "$CFLAGS_FOR_TARGET" { * }]] flags
        fail "so that its files are kept""#;
    let suite = only_scripts("tree", &[("gdb.x/a", script)]);
    suite.write("site.exp", "set GDB /bin/false").write("wavetest.toml", "defaults.flags = ['-DB=${env.TOKEN}']");
    std::fs::rename(suite.path("testsuite"), suite.path("copy")).unwrap();
    let mut command = suite.command(&["run", "--dejagnu", "copy", "--runtest-flags", "CFLAGS_FOR_TARGET=-DA"]);
    Output::of(command.env("DEJAGNU", suite.path("site.exp")).env("TOKEN", "secret")).exits(1);
    assert_eq!(suite.statuses(), "PASS PASS FAIL");
    Output::of(suite.program("grep").args(["-r", "secret", "target/wavetest"])).exits(1);
    suite.write("wavetest.toml", "");
    suite
        .run(&["--dejagnu", "copy", "--cc", "gcc", "--runtest-flags", "'CC_FOR_TARGET=gcc -m32'"])
        .exits(2)
        .says("disagree");
}

#[test]
fn a_killed_compiler_is_the_machines_trouble() {
    let suite = only_scripts("tree", &[("gdb.x/a", SOUND)]);
    let cc = suite.script("cc", r#"case "$*" in *sample.c*) kill -KILL $$;; esac; exec gcc "$@""#);
    run(&suite, &["--cc", &cc]).exits(2).says("a compiler was killed").says("1 test did not run");
}

#[test]
fn a_script_gets_a_device_however_it_comes_to_load_the_rocm_library() {
    let scripts = [("gdb.x/a", "source $srcdir/$subdir/a.exp.tcl"), ("gdb.x/b", "# load_lib rocm.exp")];
    let suite = only_scripts("tree", &scripts);
    suite.write("testsuite/gdb.x/a.exp.tcl", "load_lib \"rocm.exp\"\n");
    let list = |name| suite.wavetest(&["list", "--format", "json", "--dejagnu", "testsuite", name]).exits(0);
    list("gdb.x/a").says(r#""gpu": "exclusive""#);
    list("gdb.x/b").says(r#""gpu": "none""#);
}

#[test]
fn several_boards_compare_as_under_plain_runtest() {
    let suite = only_scripts("tree", &[("gdb.x/a", "pass one")]);
    run(&suite, &["--runtest-flags", "--target_board=unix{-O0,-O2}"]).exits(0);
    suite.write(
        "plain.sum",
        ["-O0", "-O2"].map(|flag| format!("Running target unix/{flag}\nPASS: gdb.x/a.exp: one\n")).concat()
            + "=== gdb Summary ===\n",
    );
    suite.wavetest(&["compare", "plain.sum", "target/wavetest"]).exits(0).says("2 checks unchanged");
}

#[test]
fn a_script_that_hangs_leaves_the_state_of_its_processes_and_the_debuggers_backtrace() {
    let script =
        "clean_restart\nset timeout 1\nset gdb_test_timeout 1\ngdb_test {shell sleep 1000} never stuck\nsleep 1000";
    let suite = only_scripts("tree", &[("gdb.x/a", script)]);
    crate::support::with_long_enough_timeout(|seconds| {
        run(&suite, &["--max-test-time", &(seconds + 4).to_string()]).exits(1);
        suite.statuses().starts_with("FAIL")
    });
    assert!(crate::hangs::evidence(&suite, "gdb.x/a", "The test's processes").contains("sleep: sleeping"));
    let steps = suite.result("gdb.x/a")["attempts"][0]["steps"].clone();
    let at_limit = &steps.as_array().unwrap().last().unwrap()["failure"]["evidence"][0];
    assert!(at_limit["text"].as_str().unwrap().contains("#0 "), "{at_limit}");
}

#[test]
fn the_folders_of_one_run_are_no_part_of_a_results_name() {
    let script = r#"pass "in $srcdir"; pass "in [pwd]"; error boom"#;
    let suite = only_scripts("with spaces", &[("gdb.x/paths", script)]);
    run(&suite, &["--out", "old"]).exits(1);
    run(&suite, &["--baseline", "old"]).exits(0).says("0 regressions, 1 old failure");
}
