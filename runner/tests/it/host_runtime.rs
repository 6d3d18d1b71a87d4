//! The `host` target's HIP runtime.

use crate::support::Suite;

const LAUNCHES: &str = include_str!("../fixtures/host_runtime/launches.cpp");

fn suite(source: &str, steps: &str) -> Suite {
    let suite = Suite::with(&format!("program = 'p.cpp'\ntimeout = 60\nsteps = [\n{steps}\n]"));
    suite.write("programs/p.cpp", source);
    suite
}

#[track_caller]
fn prints(source: &str, output: &str) {
    let suite = suite(source, "{ shell = ['${binary}'], expect-file = 'p.txt' }");
    suite.write("expected/p.txt", output).run(&[]).exits(0);
}

#[test]
fn every_spelling_of_a_launch_runs_once() {
    prints(LAUNCHES, "total 8191\n");
}

#[test]
fn barriers_hold_and_each_block_has_its_own_shared_memory() {
    prints(include_str!("../fixtures/host_runtime/barrier.cpp"), "sum 1446400, odd 5\n");
}

#[test]
fn streams_run_side_by_side_and_events_and_graphs_keep_order() {
    let output =
        "alone: hipErrorNotReady\nmet: 2 32\nevent: hipErrorNotReady\norder: 123\ncaptured: 0\nreplayed: 4545\n";
    prints(include_str!("../fixtures/host_runtime/streams.cpp"), output);
}

#[test]
fn memory_calls_atomics_and_builtins_give_hips_results() {
    let output = "\
memory: 1010101 7 7 1010101
items 1048576, most 4095, bits ffffffff, half 524288.0, wrapped 6
device: 1 of wave size 64, 1024 a block
";
    prints(include_str!("../fixtures/host_runtime/device.cpp"), output);
}

#[test]
fn bad_calls_give_hips_errors() {
    let output = "\
hipErrorInvalidConfiguration: invalid configuration argument
hipSuccess: no error
hipErrorInvalidValue: invalid argument
hipErrorInvalidDevice: invalid device ordinal
hipErrorOutOfMemory: out of memory
hipErrorFileNotFound: file not found
";
    prints(include_str!("../fixtures/host_runtime/errors.cpp"), output);
}

#[test]
fn the_debugger_sees_the_sources_own_lines() {
    let steps = r#"
      { run-to = "${at('// one line')}" },
      { command = "next", until = "^${line('braced<<<')}\t", limit = 4 },
      { break = "${at('// macro')}" },
      { continue-to = "main", expect = "at ${at('// macro')}$" },
      # The line holds nothing but a builtin.
      { break = "${at('atomicAdd')}" },
      { continue-to = "indices", expect = "at ${at('atomicAdd')}$" },
      { print = "threadIdx", value = "{x = 1, y = 2, z = 3}" },
      { print = "gridDim", value = "{x = 5, y = 6, z = 7}" },
      { command = "step", expect = "^${line('atomicAdd') + 1}\t" },
    "#;
    suite(LAUNCHES, steps).run(&[]).exits(0).says("9 PASS");
}

#[test]
fn what_it_lacks_is_a_compile_error() {
    let suite = Suite::new();
    let lacking = [
        ("__shfl", "__global__ void k(int *out) { *out = __shfl(1, 0); }"),
        ("__builtin_amdgcn_readfirstlane", "__global__ void k(int *out) { *out = __builtin_amdgcn_readfirstlane(1); }"),
        ("hipGraphCreate", "void f(hipGraph_t *graph) { hipGraphCreate(graph, 0); }"),
        ("hip_cooperative_groups.h", "#include <hip/hip_cooperative_groups.h>"),
        ("atomicXor", "__global__ void k(float *out) { atomicXor(out, 1.0f); }"),
        ("s_endpgm", r#"__global__ void k() { asm("s_endpgm"); }"#),
    ];
    for (name, code) in lacking {
        suite.write("programs/p.cpp", format!("#include <hip/hip_runtime.h>\n{code}\nint main() {{}}\n"));
        suite.scenario("t", "program = 'p.cpp'\nsteps = [{ run-to = 'main' }]");
        suite.run(&[]).exits(1).says("the build failed");
        assert_eq!(suite.statuses(), "UNRESOLVED");
        let log = suite.out("logs/t/build.log");
        assert!(log.lines().any(|line| line.to_lowercase().contains("error") && line.contains(name)), "{log}");
    }
}

#[test]
fn no_idle_thread_is_left_for_the_exit_to_overtake() {
    let suite = Suite::with(
        r#"program = "p.cpp"
        steps = [
          { run-to = "main" },
          { break = "_exit" },
          { command = "continue", expect = '${re.breakpoint_hit}' },
          { command = "info threads", expect = '^. +\d+ +Thread', count = 1 },
        ]"#,
    );
    let main = "int main() { hipStream_t s; hipStreamCreate(&s); k<<<2, 1>>>(); k<<<2, 1, 0, s>>>(); hipDeviceSynchronize(); }";
    suite.write("programs/p.cpp", format!("#include <hip/hip_runtime.h>\n__global__ void k() {{}}\n{main}\n"));
    suite.run(&[]).exits(0);
}
