//! The project's own suite, which `tests/scenarios.rs` runs as it is: here it is changed, moved
//! and replayed.

use crate::support::{Output, Suite};

const NONSTOP: &str = "nonstop-mode[GRID_DIM=4,BLOCK_DIM=32]";

/// Other tests keep the machine busy, and none here is about timeouts.
fn run(suite: &Suite, arguments: &[&str]) -> Output {
    suite.run(&[&["--timeout-factor", "6"], arguments].concat())
}

/// After one edit to `file`, the first thing that goes wrong in `test` must be `step`.
#[track_caller]
fn fails(test: &str, file: &str, [old, new]: [&str; 2], step: &str) {
    let suite = Suite::copy_of_project("suite");
    run(suite.edit(file, old, new), &["--exact", test]).exits(1);
    let sum = suite.sum();
    let first = sum.iter().find(|line| line.starts_with("FAIL") || line.starts_with("UNRESOLVED"));
    assert_eq!(first, Some(&format!("FAIL: {step}")));
}

#[test]
fn hip_graph_launch_can_fail() {
    let (test, program) = ("hip-graph-launch", "programs/hip-graph-launch.cpp");
    fails(test, program, ["*= 3", "*= 4"], "replay=1: add_one sees the last replay's result");
    fails(test, program, ["add_one<<<", "times_three<<<"], "replay=0: continue to add_one");
    let step = "replay=0: times_three sees add_one's result";
    fails(test, "scenarios/hip-graph-launch.toml", ["${out + 1}", "${out + 2}"], step);
}

#[test]
fn info_dispatches_can_fail() {
    let (test, step) = ("info-dispatches", "each kernel is a thread: one in each kernel");
    fails(test, "programs/info-dispatches.cpp", ["right_kernel<<<", "left_kernel<<<"], step);
    fails(test, "scenarios/info-dispatches.toml", [r#""right_kernel"]"#, r#""other_kernel"]"#], step);
}

#[test]
fn nonstop_mode_can_fail() {
    let first_run = "GRID_DIM=4,BLOCK_DIM=32: first run";
    let wrong_sum = ["a[index] + b[index]", "a[index] - b[index]"];
    fails(NONSTOP, "programs/nonstop-mode.cpp", wrong_sum, &format!("{first_run}: continue -a"));
    let one_more = ["already hit ${wave_count}", "already hit ${wave_count + 1}"];
    fails(NONSTOP, "scenarios/nonstop-mode.toml", one_more, &format!("{first_run}: each wave: info breakpoints"));
}

#[test]
fn step_schedlock_spurious_waves_can_fail() {
    let test = "step-schedlock-spurious-waves";
    let early_stop = ["sum += turn;", "end_of_kernel();"];
    fails(test, &format!("programs/{test}.cpp"), early_stop, "step=1: next");
    fails(test, &format!("scenarios/{test}.toml"), ["step % 2", "step % 3"], "step=2: next");
}

#[test]
fn finish_can_fail() {
    fails("finish", "programs/finish.cpp", ["lane + 0.5f", "lane + 0.25f"], "small mixed struct: finish");
    fails("finish", "scenarios/finish.toml", ["middle = -3", "middle = 3"], "packed bit-fields: finish");
}

#[test]
fn a_stop_in_a_librarys_namesake_is_not_the_one_asked_for() {
    let suite = Suite::new();
    suite.write("library.cpp", "namespace llvm { int scale() { return 1; } }\nint start() { return llvm::scale(); }");
    Output::of(suite.program("g++").args(["-shared", "-fPIC", "-Wl,-Bsymbolic", "library.cpp", "-o", "libother.so"]))
        .exits(0);
    suite.write("programs/p.cpp", "int start();\nvoid scale() {}\nint main() { start(); scale(); }");
    let head = "program = 'p.cpp'\nlanguage = 'c++'\nflags = ['${programs}/../libother.so']";
    let outcome = |steps: &str| run(suite.scenario("t", &format!("{head}\nsteps = [{steps}]")), &[]);
    for steps in ["{ run-to = 'scale' }", "{ run-to = 'main' }, { break = 'scale' }, { continue-to = 'scale' }"] {
        outcome(steps).exits(1).says("stopped in `llvm::scale").says("-qualified scale");
    }
    outcome("{ run-to = '-qualified scale' }").exits(0);
    outcome("{ run-to = 'llvm::scale' }").exits(0);
}

/// A stock gdb, like an older ROCgdb, has no language `hip`.
#[test]
fn index_variables_asks_the_debugger_for_the_language_hip() {
    let suite = Suite::copy_of_project("suite");
    let text = suite.read("scenarios/index-variables.toml");
    std::fs::remove_dir_all(suite.path("scenarios")).unwrap();
    suite.scenario("index-variables", &text);
    suite.write("wavetest.toml", suite.read("wavetest.toml") + "[targets.host]\nfeatures = ['amdgpu']\n");
    run(&suite, &["index-variables"]).exits(0);
    assert_eq!(suite.statuses(), "PASS UNSUPPORTED UNSUPPORTED PASS");
    for accepted in ["set language c++", "set language c"] {
        let scenario = "scenarios/index-variables.toml";
        run(suite.edit(scenario, "set language hip", accepted), &["index-variables"]).exits(0);
        assert_eq!(suite.statuses(), "PASS PASS PASS PASS PASS PASS UNSUPPORTED PASS");
        suite.edit(scenario, accepted, "set language hip");
    }
}

#[test]
fn the_number_of_replays_can_be_changed() {
    let suite = Suite::copy_of_project("suite");
    run(&suite, &["hip-graph-launch", "--define", "NUM_REPLAYS=5"]).exits(0);
    assert!(suite.sum().contains(&"PASS: replay=4: continue to times_three".to_string()));
    assert!(suite.out("gdb.log").contains("result is 363"));
}

#[test]
fn the_vector_add_needs_its_defines() {
    let suite = Suite::copy_of_project("suite");
    suite.scenario("bare", "program = 'nonstop-mode.cpp'\nsteps = [{ run-to = 'main' }]");
    run(&suite, &["--exact", "bare"]).exits(1).says("define GRID_DIM and BLOCK_DIM");
}

#[test]
fn all_pass_a_byte_at_a_time_in_an_awkward_folder_and_no_step_is_weak() {
    let suite = Suite::copy_of_project("c++ (x)");
    let mut command = suite.command(&["run", "--read-size", "1", "--timeout-factor", "12"]);
    Output::of(command.env_remove("WAVETEST_CACHE")).exits(0);
    assert!(suite.out("gdb.log").contains("c++ (x)/target/wavetest-cache"));
    suite.wavetest(&["audit", "target/wavetest"]).exits(0).says(": 0 weak");
}

const REPLAY: [&str; 7] = [
    "--replay",
    "expected/recordings/cuda",
    "hip-graph-launch",
    "info-dispatches",
    "nonstop-mode",
    "step-schedlock-spurious-waves",
    "finish",
];

/// The recordings say which target they are of.
fn replay(suite: &Suite) -> Output {
    Output::of(suite.command(&[&["run"], &REPLAY[..]].concat()).env_remove("WAVETEST_TARGET"))
}

#[test]
fn the_cuda_gdb_recordings_pass() {
    let suite = Suite::copy_of_project("suite");
    let output = replay(&suite).exits(0).says("cuda-gdb 13.0").says("8 tests: 8 passed").says("replayed");
    output.says("steps: 312 PASS, 1 XFAIL, 29 UNSUPPORTED");
}

#[test]
fn no_step_is_weak_against_the_cuda_gdb_recordings() {
    Suite::copy_of_project("suite").wavetest(&["audit", "expected/recordings/cuda"]).exits(0).says("8 tests: 0 weak");
}

#[test]
fn an_edited_expectation_fails_against_each_recording() {
    let suite = Suite::copy_of_project("suite");
    for (scenario, old, new) in [
        ("hip-graph-launch", "${out + 1}", "${out + 2}"),
        ("info-dispatches", "== ['left_kernel']", "== ['right_kernel']"),
        ("nonstop-mode", "== BLOCK_DIM", "== GRID_DIM"),
        ("step-schedlock-spurious-waves", r#"value = "2""#, r#"value = "3""#),
        ("finish", "middle = -3", "middle = 3"),
    ] {
        suite.edit(&format!("scenarios/{scenario}.toml"), old, new);
    }
    replay(&suite).exits(1).says("8 tests: 8 failed").omits("UNRESOLVED");
}

/// The shapes that make ROCgdb's hardest tests hard, tried on a C program.
#[test]
fn the_hardest_tests_control_flow_can_be_written() {
    let suite = Suite::with(
        r#"program = "sample.c"
        builds.sized = { program = "sample.c", defines = { START = "${size}" } }
        vars = { arrived = false, pc = "", before = "" }

        [[steps]]
        name = "step until something happens, and keep the place before it"
        steps = [
          { run-to = "main" },
          { command = "display/x $pc", expect = 'pc = (?<pc>${re.hex})' },
          { for = { _try = "range(20)" }, steps = [
            { when = "not arrived", steps = [
              { let = { before = "pc" } },
              { command = "stepi", cases = [
                { expect = '^add \(', let = { arrived = "true" } },
                { expect = 'pc = (?<pc>${re.hex})' },
              ] },
            ] },
          ] },
          { command = "x/i ${before}", expect = '<add>' },
        ]

        [[steps]]
        name = "compare the rows of two debuggers in any order"
        steps = [
          { command = "backtrace", expect = '^#\d+ +${re.frame}', collect = "live" },
          { command = "generate-core-file core", expect = 'Saved corefile' },
          { restart = {} },
          { command = "core-file core", expect = 'Core was generated' },
          { command = "backtrace", expect = '^#\d+ +${re.frame}', collect = "dead" },
          { assert = "dead | length == 2 and live | map(attribute='function') | sort == dead | map(attribute='function') | sort" },
        ]

        [[steps]]
        name = "build with a value that the first program gave"
        steps = [
          { print = "sizeof point", expect = '= (?<size>\d+)' },
          { restart = { build = false } },
          { break = "add" },
          { command = "file ${builds.sized}", expect = 'Reading symbols' },
          { command = "run", expect = '${re.breakpoint_hit}' },
          { print = "counter", value = "8" },
        ]"#,
    );
    run(&suite, &[]).exits(0);
}
