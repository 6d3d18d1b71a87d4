//! The `host` target's HIP runtime.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{Suite, project};

const LAUNCHES: &str = include_str!("../fixtures/hip/programs/launches.cpp");

fn suite(source: &str, steps: &str) -> Suite {
    let suite = Suite::with(&format!("program = 'p.cpp'\ntimeout = 60\nsteps = [\n{steps}\n]"));
    suite.write("programs/p.cpp", source);
    suite
}

fn run_the_hip_programs(options: &[&str]) {
    let (suite, programs) = (Suite::new(), project().join("runner/tests/fixtures/hip"));
    let out = suite.path("out");
    let places = ["--suite", programs.to_str().unwrap(), "--out", out.to_str().unwrap()];
    suite.run(&[&places, options].concat()).exits(0).says("9 passed");
}

/// The expected files are also what these programs print on an NVIDIA GPU.
#[test]
fn programs_print_what_they_do_on_a_gpu() {
    run_the_hip_programs(&[]);
}

/// Debian's hipcc brings a clang that has its version in its name.
fn clang() -> String {
    let folders = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let mut files = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let clang = files.find(|file| file.file_name().to_string_lossy().starts_with("clang++")).expect("install clang");
    clang.path().to_str().unwrap().to_owned()
}

#[test]
fn they_print_the_same_when_clang_builds_them() {
    run_the_hip_programs(&["--compiler", &clang()]);
}

/// In HIP a launch is an ordinary call of a stub on the host, so C++ says what it must do.
#[test]
fn every_launch_converts_its_arguments_and_takes_its_defaults_once_on_the_host() {
    let suite = Suite::with(
        r#"program = "p.cpp"
        flags = ["-Wall", "-Wextra", "-Werror"]
        steps = [{ shell = ["${binary}"], expect = '\A33 launches, 0 wrong$' }]"#,
    );
    suite.write("programs/p.cpp", include_str!("../fixtures/host_runtime/named_launches.cpp"));
    suite.run(&[]).exits(0);
    suite.run(&["--compiler", &clang()]).exits(0);
}

#[test]
fn each_function_is_in_those_programs_and_in_the_cuda_header() {
    let names_in = |folder: &str, pattern: &str| -> BTreeSet<String> {
        let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
        let text: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        regex::Regex::new(pattern)
            .unwrap()
            .captures_iter(&text)
            .filter_map(|found| Some(found.get(1)?.as_str().to_string()))
            .collect()
    };
    let runtime_calls = r"\b(hip[A-Z]\w+|__builtin_amdgcn_\w+|__hip_atomic_\w+)\(";
    let any_word = r"(\w+)";
    let missing = |wanted: BTreeSet<String>, folder| -> Vec<String> {
        wanted.difference(&names_in(folder, any_word)).cloned().collect()
    };

    let calls = names_in("targets/host/include/hip", runtime_calls);
    assert!(calls.len() > 80, "{calls:?}");
    assert_eq!(missing(calls.clone(), "targets/cuda/include/hip"), [""; 0]);
    let constants = names_in("targets/host/include/hip", r"(?:struct \w+|\b(hip[A-Z]\w+))");
    assert_eq!(missing(constants, "targets/cuda/include/hip"), [""; 0]);

    let builtins = r"(?m)^ *(?:HIP_HOST_BUILTIN )?(?:unsigned|int|void|long|T)[a-z ]* (__\w+)\(";
    let functions = &calls | &names_in("targets/host/include/hip", builtins);
    assert_eq!(missing(functions, "tests/fixtures/hip/programs"), [""; 0]);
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
fn the_debugger_steps_through_loops_and_over_wave_functions_in_one_lane() {
    let source = "#include <hip/hip_runtime.h>
        __global__ void k() {
          int sum = threadIdx.x; // start
          for (int i = 0; i < 1; i++) {
            sum += NEIGHBOUR;
          }
          while (sum < 100)
            sum += 100;
          do {
            sum++;
          } while (sum < 0);
          sum = 0; // end
        }
        int main() { k<<<1, 2>>>(); hipDeviceSynchronize(); }";
    let suite = Suite::with(
        r#"program = "p.cpp"
        matrix = { NEIGHBOUR = ["1", "__shfl_xor(sum,1)"] }
        defines = { NEIGHBOUR = "" }
        steps = [
          { run-to = "${at('// start')}" },
          { command = "delete" },
          { for = { line_number = [4, 5, 4, 7, 8, 7, 10, 11, 12] }, steps = [
            { command = "next", expect = '^${line_number}\t' },
          ] },
          { print = "threadIdx.x", value = "0" },
          { print = "sum", value = "102" },
        ]"#,
    );
    suite.write("programs/p.cpp", source).run(&[]).exits(0).says("2 passed");
}

#[test]
fn lanes_meet_by_iteration_in_a_wave_function_of_another_file() {
    let suite =
        Suite::with("program = ['main.cpp', 'active.cpp']\nsteps = [{ shell = ['${binary}'], expect = '^1 2 $' }]");
    suite.write("programs/active.cpp", "#include <hip/hip_runtime.h>\n__device__ int active() { return __ballot(1); }");
    let main = r#"#include <hip/hip_runtime.h>
        __device__ int active();
        __global__ void k() { for (int i = 0; i < 2; i++) if (i == threadIdx.x) printf("%d ", active()); }
        int main() { k<<<1, 2>>>(); hipDeviceSynchronize(); puts(""); }"#;
    suite.write("programs/main.cpp", main).run(&[]).exits(0);
}

#[test]
fn what_it_lacks_is_a_compile_error_that_names_it() {
    let lacking = [
        ("hipGraphCreate", "void f(hipGraph_t *graph) { hipGraphCreate(graph, 0); }"),
        ("lacks half precision", "#include <hip/hip_fp16.h>"),
        ("atomicXor", "__global__ void k(float *out) { atomicXor(out, 1.0f); }"),
        ("s_endpgm", r#"__global__ void k() { asm("s_endpgm"); }"#),
        ("__HIP_DEVICE_COMPILE__", "#ifdef __HIP_DEVICE_COMPILE__\n#endif"),
        ("lacks address spaces", "__attribute__((address_space(3))) int *p;"),
        ("64 KiB", "__global__ void k() { __shared__ int large[20000]; }"),
        ("64 KiB", "__global__ void k() { __shared__ int a[10000]; __shared__ int b[10000]; }"),
        ("cannot have an initializer", "__global__ void k() { __shared__ int a, b[2] = {1, 2}; }"),
        ("64-bit", "__global__ void k() { __ballot_sync(0xffffffff, 1); }"),
        ("backward goto", "__global__ void k() { again: if (__any(0)) goto again; }"),
        ("only at -O0", "__global__ void k() { __any(0); }"),
    ];
    let suite = Suite::new();
    for (index, (name, code)) in lacking.iter().enumerate() {
        let level = if name.contains("-O0") { "-O1" } else { "-O0" };
        suite.write(&format!("programs/{index}.cpp"), format!("#include <hip/hip_runtime.h>\n{code}\nint main() {{}}"));
        let scenario = format!("program = '{index}.cpp'\nflags = ['{level}']\nsteps = [{{ run-to = 'main' }}]");
        suite.scenario(&format!("t{index}"), &scenario);
    }
    suite.run(&[]).exits(1).says("the build failed");
    assert_eq!(suite.statuses(), vec!["UNRESOLVED"; lacking.len()].join(" "));
    for (index, (name, _)) in lacking.iter().enumerate() {
        let log = suite.out(&format!("logs/t{index}/build.log"));
        assert!(log.lines().any(|line| line.to_lowercase().contains("error") && line.contains(name)), "{log}");
    }
}

#[test]
fn a_kernel_that_cannot_go_on_ends_the_program_and_says_why() {
    let (aborted, faulted) = (134, 139);
    let endings = [
        ("too-many-blocks", "deadlock: the host target runs at most 64 blocks of 1024 work-items at once", aborted),
        ("block-skips-grid-sync", "deadlock: a block waits in the grid's sync", aborted),
        ("plain-launch-of-grid-sync", "needs a kernel that hipLaunchCooperativeKernel started", aborted),
        ("wrong-mask", "__ballot_sync has the mask 0x7, but the lanes that call it with that mask are 0x3", aborted),
        ("absent-lane", "cannot read lane 5 with readlane", aborted),
        ("template-beyond-bounds", "__launch_bounds__.2. was launched with 3 work-items", aborted),
        ("template-by-address", "cannot launch this function by its address", aborted),
        ("trap", "", aborted),
        ("pageable-pointer", "points to memory that HIP has not allocated", faulted),
        ("beyond-shared-memory", "", faulted),
    ];
    let step = |(case, message, code)| {
        let command = format!("['sh', '-c', 'ulimit -c 0; ${{binary}} {case}; echo code $?']");
        format!("{{ shell = {command}, expect = \"(?s){message}.*code {code}$\" }},\n")
    };
    let mut steps = endings.map(step).concat();
    steps += "{ shell = ['env', 'HSA_XNACK=1', '${binary}', 'pageable-pointer'], expect = '^ended with 7$' },";
    steps += "{ shell = ['${binary}', 'slow-blocks'], expect = '^ended with 0$' },";
    steps += "{ shell = ['${binary}', 'debug-trap'], expect = '^ended with 0$' },";
    steps += "{ command = 'run debug-trap', expect = ['SIGTRAP', '__builtin_debugtrap'] },";
    suite(include_str!("../fixtures/host_runtime/endings.cpp"), &steps).run(&[]).exits(0).says("14 PASS");
}

#[test]
fn a_module_takes_its_arguments_in_one_buffer() {
    let suite = Suite::with(
        r#"program = "p.cpp"
        builds.module = { program = "p.cpp", kind = "code-object" }
        steps = [{ shell = ["${binary}", "${builds.module}"], expect = '^x 2\.5 7$' }]"#,
    );
    let source = r#"#include <hip/hip_runtime.h>
        extern "C" __global__ void k(char a, double b, int c) { printf("%c %.1f %d\n", a, b, c); }
        int main(int, char **argv) {
          hipModule_t module; hipFunction_t function;
          hipModuleLoad(&module, argv[1]); hipModuleGetFunction(&function, module, "k");
          struct { char a; double b; int c; } buffer{'x', 2.5, 7};
          size_t size = sizeof buffer;
          void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
          hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra);
          return hipDeviceSynchronize();
        }"#;
    suite.write("programs/p.cpp", source).run(&[]).exits(0);
}

/// The code that hipcc generates copies and destroys such an argument once, on the host.
#[test]
fn a_kernel_gets_the_bytes_of_an_argument_with_a_copy_constructor() {
    let source = r#"#include <hip/hip_runtime.h>
        int destroyed;
        struct Counted {
          int copies = 0, value = 7;
          Counted() {}
          Counted(const Counted &other) : copies(other.copies + 1) {}
          ~Counted() { destroyed++; }
        };
        #define SHOW printf("%c%d%d%.1f ", name, counted.copies, counted.value++, last)
        __global__ void plain(char name, Counted counted, double last) {
          SHOW; // show
        }
        template <class T> __global__ void deduced(char name, T counted, double last) { SHOW; }
        __global__ void overloaded(char name, Counted counted, double last) { SHOW; }
        __global__ void __launch_bounds__(1) overloaded() {} // Its bounds are not the other's.
        int main() {
          Counted counted;
          char name = 'a';
          double last = .5;
          void *arguments[] = {&name, &counted, &last};
          plain<<<1, 2>>>('p', counted, last);
          deduced<<<1, 2>>>('d', counted, last);
          overloaded<<<1, 2>>>('o', counted, last);
          hipLaunchKernel((const void *)plain, 1, 2, arguments);
          hipDeviceSynchronize();
          printf("destroyed %d\n", destroyed);
        }"#;
    let steps = r#"
      { shell = ['${binary}'], expect = '^p170.5 p170.5 d170.5 d170.5 o170.5 o170.5 a070.5 a070.5 destroyed 3$' },
      { run-to = "${at('// show')}" },
      { print = "counted", value = "{copies = 1, value = 7}" },
    "#;
    suite(source, steps).run(&[]).exits(0).says("3 PASS");
}

#[test]
fn a_kernel_gets_references_and_arguments_that_cannot_simply_be_copied() {
    let source = r#"#include <hip/hip_runtime.h>
        struct Forwarding {
          int value = 1;
          Forwarding() {}
          Forwarding(const Forwarding &) = default;
          template <class T> Forwarding(T &&) : value(777) {}
        };
        struct Moved { int value = 2; Moved() {} Moved(Moved &&) = default; };
        struct Emptied { int value = 3; Emptied() {} Emptied(Emptied &&other) { other.value = 0; } };
        template <class T> __global__ void show(T argument) { printf("%d ", argument.value++); }
        __global__ void add(int &total, int more) { total += more; }
        int main() {
          const Forwarding forwarding;
          show<<<1, 2>>>(forwarding);
          show<Forwarding><<<1, 2>>>(forwarding);
          show<<<1, 2>>>(Moved());
          show<<<1, 2>>>(Emptied());
          int *total, more = 20;
          hipMallocManaged(&total, sizeof(int));
          *total = 0;
          add<<<1, 1>>>(*total, 100);
          void *arguments[] = {&total, &more};
          hipLaunchKernel((const void *)add, 1, 1, arguments);
          hipDeviceSynchronize();
          printf("total %d\n", *total);
        }"#;
    suite(source, "{ shell = ['${binary}'], expect = '^1 1 1 1 2 2 3 3 total 120$' }").run(&[]).exits(0);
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

#[test]
fn a_destroyed_handle_a_plain_library_and_a_hosts_variable_are_refused() {
    let source = r#"#include <hip/hip_runtime.h>
        __device__ int device_array[4];
        int host_array[4];
        extern "C" __global__ void k(int *p) { *p = 1; }
        int main(int, char **argv) {
          hipModule_t module; hipStream_t stream; hipGraph_t graph;
          switch (argv[1][0]) {
          case 'g':
            hipStreamCreate(&stream); hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal);
            hipStreamEndCapture(stream, &graph); hipGraphDestroy(graph); return hipGraphDestroy(graph);
          case 'm': hipModuleLoad(&module, argv[2]); hipModuleUnload(module); return hipModuleUnload(module);
          case 'l': return hipModuleLoad(&module, argv[2]) != hipErrorInvalidImage;
          default: k<<<1, 1>>>(host_array); return hipDeviceSynchronize();
          }
        }"#;
    let suite = Suite::with(
        r#"program = "p.cpp"
        builds.module = { program = "p.cpp", kind = "code-object" }
        builds.library = { program = "sample.c", kind = "shared-library" }
        steps = [
          { command = "run g", expect = 'hipGraphDestroy was given a graph or a module that has been destroyed' },
          { command = "run m ${builds.module}", answer = "y", expect = 'hipModuleUnload was given' },
          { command = "run v", answer = "y", expect = 'memory that HIP has not allocated' },
          { shell = ["${binary}", "l", "${builds.library}"] },
        ]"#,
    );
    suite.write("programs/p.cpp", source).run(&["--timeout-factor", "6"]).exits(0).says("4 PASS");
}
