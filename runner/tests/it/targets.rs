//! Finding, choosing and extending targets.
//!
//! The ROCm and CUDA tools here are stand-ins that note how they were started. They compile and
//! debug nothing.

use crate::support::{Output, Suite};
use std::process::Command;

const COMPILER: &str = r#"
[ "$1" = --version ] && exec echo "$banner"
[ "$1" = --list-gpu-code ] && exec echo sm_90
echo "${0##*/} $*" >> "$notes/compiler"
while [ $# -gt 0 ]; do
  case $1 in -o) : > "$2" ;; -MF) echo "product: p.cpp" > "$2" ;; esac
  shift
done"#;

const DEBUGGER: &str = r#"
[ "$1" = --version ] && exec echo "GNU gdb (stand-in) 16.3"
[ "$1" = --configuration ] && exec echo --with-amd-dbgapi
[ "$2" = -batch ] && exit
printf '%s\n' "$@" > "$notes/arguments"
env > "$notes/env""#;

/// The shape of rocminfo's output. The second GPU has no UUID.
const ROCMINFO: &str = r#"
agent() { printf '*******\nAgent\n*******\n  Name:    %s   \n  Uuid:    %s   \n  Marketing Name:   gfx999\n' "$@"; }
agent 'AMD Ryzen' CPU-XX
n=0
for arch in $archs; do
  if [ $n = 1 ]; then agent $arch GPU-XX; else agent $arch GPU-${n}abc; fi
  echo "      Name:    amdgcn-amd-amdhsa--$arch"
  n=$((n + 1))
done
agent aie2 AIE-XX"#;

/// A suite with one HIP scenario, and stand-in tools that list these devices.
struct Machine(Suite);

impl Machine {
    fn new(amd: &str, nvidia: &str) -> Self {
        let machine = Self(Suite::with("program = 'p.cpp'\ndefines = { N = 2 }\nsteps = [{ print = '1' }]"));
        machine.0.write("programs/p.cpp", "int main() {}\n");
        machine.0.write("wavetest.toml", "targets.rocm.health-check = ['true']\ntargets.cuda.health-check = ['true']");
        machine.compiler("rocm/llvm/bin/amdclang++", "AMD clang version 20");
        machine.compiler("rocm/bin/hipcc", "AMD clang version 20");
        machine.tool("rocm/bin/rocgdb", DEBUGGER);
        machine.tool("rocm/bin/rocminfo", &format!("archs='{amd}'\n{ROCMINFO}"));
        machine.tool("rocm/bin/rocm_agent_enumerator", "printf '%s\\n' gfx000 gfx803");
        machine.compiler("cuda/bin/nvcc", "release 13.0");
        machine.tool("cuda/bin/cuda-gdb", DEBUGGER);
        machine.tool("cuda/bin/nvidia-smi", &format!("printf '%s\\n' {nvidia}"));
        machine
    }

    fn tool(&self, path: &str, body: &str) -> String {
        self.0.script(path, &format!("notes='{}'\n{body}", self.0.root.display()))
    }

    fn compiler(&self, path: &str, banner: &str) -> String {
        self.tool(path, &format!("banner='{banner}'\n{COMPILER}"))
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.0.command(&arguments.split(' ').collect::<Vec<_>>());
        let masks = ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"];
        let choices = ["HIP_COMPILER_FOR_TARGET", "HIPCC_FOR_TARGET", "HCC_AMDGPU_TARGET"];
        for name in [masks, choices, ["WAVETEST_TARGET", "WAVETEST_DEBUGGER", "WAVETEST_CACHE"]].concat() {
            command.env_remove(name);
        }
        command.env("ROCM_PATH", self.0.path("rocm")).env("CUDA_PATH", self.0.path("cuda"));
        command
    }

    fn wavetest(&self, arguments: &str, env: &[(&str, &str)]) -> Output {
        Output::of(self.command(arguments).envs(env.iter().copied()))
    }

    /// The commands of a build from nothing, each up to its `-o`.
    fn compiles(&self, target: &str, env: &[(&str, &str)]) -> Vec<String> {
        self.0.write("compiler", "");
        let _ = std::fs::remove_dir_all(self.0.path("target"));
        self.wavetest(&format!("run --build-only --target {target}"), env).exits(0);
        self.0.read("compiler").lines().map(|line| line.split(" -o ").next().unwrap().to_string()).collect()
    }

    /// A variable in the environment that the debugger was last started with.
    fn saw(&self, name: &str) -> Option<String> {
        self.0.read("env").lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_string()))
    }
}

#[test]
fn rocm_compiles_as_rocgdbs_suite_does() {
    let machine = Machine::new("gfx90a gfx90a gfx942", "");
    let expected = "amdclang++ --hip-link -O0 -mllvm=-amdgpu-spill-cfi-saved-regs -Wno-unused-command-line-argument \
        --offload-arch=gfx90a --offload-arch=gfx942 -g -x hip p.cpp -DN=2 -frtlib-add-rpath -lm";
    assert_eq!(machine.compiles("rocm", &[]), [expected]);
}

#[test]
fn a_code_object_is_built_for_the_device_alone() {
    let machine = Machine::new("gfx90a", "");
    let scenario =
        "builds.k = { program = 'p.cpp', kind = 'code-object' }\nsteps = [{ shell = ['ls', '${builds.k}'] }]";
    machine.0.scenario("t", scenario);
    assert!(machine.compiles("rocm", &[])[0].ends_with("-g --cuda-device-only -x hip p.cpp"));
    let hipcc = machine.compiler("debian/hipcc", "Debian clang version 15");
    let expected = "hipcc -O0 -Wno-unused-command-line-argument --offload-arch=gfx90a -g --genco -x hip p.cpp";
    assert_eq!(machine.compiles("rocm", &[("HIPCC_FOR_TARGET", &hipcc)]), [expected]);
}

#[test]
fn rocm_finds_its_compiler_in_rocgdbs_order() {
    let machine = Machine::new("gfx90a", "");
    let (first, second) = (machine.compiler("a/first", "1"), machine.compiler("a/second", "1"));
    let on_path = machine.compiler("path/amdclang++", "1");
    let path = format!("{}:{}", machine.0.path("path").display(), std::env::var("PATH").unwrap());
    let uses = |env: &[(&str, &str)], compiler: &str| {
        machine.wavetest("doctor --target rocm", &[env, &[("PATH", &path)]].concat()).exits(0).says(compiler);
    };
    uses(&[("HIP_COMPILER_FOR_TARGET", &first), ("HIPCC_FOR_TARGET", &second)], &first);
    uses(&[("HIPCC_FOR_TARGET", &second)], &second);
    for compiler in ["rocm/llvm/bin/amdclang++", "rocm/bin/hipcc"] {
        uses(&[], compiler);
        std::fs::remove_file(machine.0.path(compiler)).unwrap();
    }
    uses(&[], &on_path);
}

#[test]
fn architectures_come_from_the_option_then_the_variable_then_the_devices() {
    let machine = Machine::new("gfx942:sramecc+", "");
    let variable = [("HCC_AMDGPU_TARGET", "gfx942,gfx1100")];
    machine.wavetest("doctor --target rocm", &[]).says("arch      gfx942\n");
    machine.wavetest("doctor --target rocm", &variable).says("arch      gfx942, gfx1100\n");
    machine.wavetest("doctor --target rocm --arch gfx9-4-generic", &variable).says("arch      gfx9-4-generic\n");
    machine.wavetest("doctor --target rocm --arch gfx90a", &[]).exits(2).says("no device can run code for gfx90a");
    machine.wavetest("doctor --target rocm --arch gfx90a", &[("HSA_OVERRIDE_GFX_VERSION", "9.0.10")]).exits(0);
}

#[test]
fn rocm_starts_its_debugger_as_rocgdbs_suite_does() {
    let machine = Machine::new("gfx90a", "");
    let env = [("TERM", "xterm"), ("DEBUGINFOD_URLS", "file:///none"), ("HSA_XNACK", "1")];
    machine.wavetest("run --target rocm", &env).exits(1);
    let expected = "-nw\n-nx\n-q\n-iex\nset height 0\n-iex\nset width 0\n-iex\nset interactive-mode on\n--args\n";
    assert!(machine.0.read("arguments").starts_with(expected));
    for (name, value) in [("TERM", "dumb"), ("LC_ALL", "C"), ("NO_COLOR", "1"), ("HSA_XNACK", "1")] {
        assert_eq!(machine.saw(name).as_deref(), Some(value), "{name}");
    }
    assert!(machine.saw("INPUTRC").is_some());
    assert_eq!(machine.saw("DEBUGINFOD_URLS"), None);
}

#[test]
fn rocm_pins_a_test_with_one_variable_inside_the_users_masks() {
    let machine = Machine::new("gfx90a gfx90a gfx90a gfx90a", "");
    machine.wavetest("run --target rocm", &[("ROCR_VISIBLE_DEVICES", "2,3"), ("HIP_VISIBLE_DEVICES", "1")]).exits(1);
    assert_eq!(machine.saw("ROCR_VISIBLE_DEVICES").as_deref(), Some("3"));
    assert_eq!(machine.saw("WAVETEST_DEVICE").as_deref(), Some("3"));
    assert_eq!(machine.saw("HIP_VISIBLE_DEVICES"), None);
    machine.wavetest("run --target rocm --devices 1", &[]).exits(1);
    assert_eq!(machine.saw("ROCR_VISIBLE_DEVICES").as_deref(), Some("1"));
}

#[test]
fn features_follow_the_devices_architecture() {
    for (arch, statuses) in [
        ("gfx942", "PASS PASS PASS"),
        ("gfx90c", "UNSUPPORTED PASS PASS"),
        ("gfx906", "UNSUPPORTED PASS PASS"),
        ("gfx1100", "PASS UNSUPPORTED UNSUPPORTED"),
    ] {
        let machine = Machine::new(arch, "");
        let needs =
            ["'multi-process' in target.features", "'cooperative-groups' in target.features", "target.wave_size == 64"];
        let steps = needs.map(|need| format!(r#"{{ requires = "{need}", assert = "target.arch == '{arch}'" }}"#));
        machine.0.scenario("t", &format!("steps = [{}]", steps.join(", ")));
        machine.wavetest("run --target rocm", &[]).exits(0);
        assert_eq!(machine.0.statuses(), statuses, "{arch}");
    }
}

#[test]
fn the_default_is_the_first_usable_target_and_the_reason_is_given() {
    Machine::new("gfx90a", "9.0").wavetest("run --build-only", &[]).exits(0).says("target rocm (it is usable)");
    let no_amd = "rocm: no device is visible";
    Machine::new("", "9.0").wavetest("run --build-only", &[]).says(&format!("target cuda ({no_amd})")).says("sm_90");
}

#[test]
fn host_is_not_taken_where_a_gpu_is_meant() {
    let machine = Machine::new("", "");
    let refused = |arguments, sign| machine.wavetest(arguments, &[]).exits(2).says(sign).says("--target host");
    refused("run", "rocgdb is installed");
    // The machine that runs this test may have GPU debuggers of its own.
    machine.0.write("wavetest.toml", "targets.rocm.debugger = 'no-rocgdb'");
    refused("run", "cuda-gdb is installed");
    machine.0.write("wavetest.toml", "targets.rocm.debugger = 'no-rocgdb'\ntargets.cuda.debugger = 'no-cuda-gdb'");
    refused("run --arch gfx942", "--arch asks for gfx942");
    refused("run --devices 0", "--devices asks for");
    refused("run --debugger rocm/bin/rocgdb", "is a tool of `rocm`");
    refused("run --compiler cuda/bin/nvcc", "is a tool of `cuda`");
    machine.wavetest("run", &[]).exits(0).says("target host (rocm: no-rocgdb not found; cuda: ");
}

#[test]
fn a_device_that_the_compiler_refuses_is_left_out() {
    let output = Machine::new("", "6.1 9.0").wavetest("doctor --target cuda", &[]).exits(0);
    output.says("devices   1\n").says("device 0 is left out").says("arch      sm_90\n");
}

#[test]
fn rocm_knows_a_device_by_its_uuid() {
    let machine = Machine::new("gfx90a gfx1036 gfx942", "");
    machine.wavetest("doctor --target rocm", &[("ROCR_VISIBLE_DEVICES", "GPU-2a")]).says("arch      gfx942\n");
}

#[test]
fn rocm_asks_the_runtime_for_its_devices_if_it_can() {
    let machine = Machine::new("gfx90a gfx942", "");
    machine.wavetest("doctor --target rocm", &[]).says("devices   0, 1\n").says("arch      gfx90a, gfx942\n");
    machine.wavetest("doctor --target rocm", &[("CUDA_VISIBLE_DEVICES", "1")]).says("arch      gfx942\n");
    let hidden = machine.wavetest("run --target rocm", &[("CUDA_VISIBLE_DEVICES", "")]);
    hidden.exits(2).says("no device is visible through CUDA_VISIBLE_DEVICES");
    std::fs::remove_file(machine.0.path("rocm/bin/rocminfo")).unwrap();
    machine.wavetest("doctor --target rocm", &[]).says("arch      gfx803\n");
}

#[test]
fn one_gpu_with_a_single_debug_slot_makes_all_tests_take_turns() {
    // The test's own devices could debug many processes, and the third is hidden.
    let machine = Machine::new("gfx1100 gfx942 gfx1036", "");
    let scenario = |gpu: &str, has: &str, script: &str| {
        format!(
            r#"gpu = '{gpu}'
            matrix.n = [1, 2]
            steps = [
              {{ assert = "'multi-process' {has} target.features" }},
              {{ shell = ['sh', '-ec', 'cd $0/..; n=${{n}}; {script}', '${{programs}}'] }},
            ]"#
        )
    };
    for gpu in ["exclusive", "shared", "all"] {
        machine.0.scenario(gpu, &scenario(gpu, "not in", "mkdir busy; sleep 0.2; rmdir busy"));
    }
    let mask = [("ROCR_VISIBLE_DEVICES", "0,1")];
    let output = machine.wavetest("run --target rocm -j4 exclusive shared all", &mask).exits(0).says("6 passed");
    output.says("one GPU test at a time, since this machine's gfx1036 lacks `multi-process`");

    let meet = "touch here-$n; until [ -e here-1 ] && [ -e here-2 ]; do sleep 0.01; done";
    machine.0.scenario("together", &scenario("exclusive", "in", meet));
    machine.wavetest("run --target rocm -j2 together --independent-devices", &mask).exits(0).omits("at a time");
}

#[test]
fn a_debugger_without_lanes_and_dispatches_lacks_those_features() {
    let machine = Machine::new("gfx90a gfx942", "");
    let steps = ["amdgpu", "lockstep", "dispatches"]
        .map(|it| format!(r#"{{ requires = "'{it}' in target.features", assert = "true" }}"#));
    machine.0.scenario("t", &format!("gpu = 'exclusive'\nsteps = [{}]", steps.join(", ")));
    machine.wavetest("run --target rocm", &[]).exits(0);
    assert_eq!(machine.0.statuses(), "PASS PASS PASS");
    machine.tool("rocm/bin/rocgdb", r#"[ "$1" = --configuration ] && exec echo --with-amd-dbgapi; exec gdb "$@""#);
    machine.wavetest("run --target rocm", &[]).exits(0).says("no `lockstep`, since the debugger lacks `info lanes`");
    assert_eq!(machine.0.statuses(), "PASS UNSUPPORTED UNSUPPORTED");
}

#[test]
fn a_compiler_from_another_installation_is_pointed_out() {
    let machine = Machine::new("gfx90a", "");
    machine.tool("fresh/bin/rocgdb", DEBUGGER);
    let note = "is not from the debugger's installation";
    let run = |more: &str| machine.wavetest(&format!("run --target rocm{more}"), &[]);
    run("").omits(note);
    run(" --debugger fresh/bin/rocgdb").omits(note).says("rocm/llvm/bin/amdclang++: AMD clang version 20");
    machine.compiler("fresh/llvm/bin/amdclang++", "AMD clang version 21");
    run(" --debugger fresh/bin/rocgdb").says(note).says(&format!("ROCM_PATH={}", machine.0.path("fresh").display()));
}

#[test]
fn on_a_gpu_hip_keeps_its_compiler_and_takes_the_users_flags() {
    let machine = Machine::new("gfx90a", "");
    let cxx = machine.compiler("other/c++", "clang version 19");
    let commands = machine.compiles(&format!("rocm --cxx {cxx} --flag -O2"), &[]);
    assert!(commands[0].starts_with("amdclang++ ") && commands[0].contains("gfx90a -O2 -g"), "{commands:?}");
    assert_eq!(machine.0.results()["run"]["target"]["toolchain"], "LLVM");
}

#[test]
fn a_device_elf_is_bare_and_for_one_architecture() {
    let machine = Machine::new("gfx90a gfx942", "");
    let scenario = "builds.k = { program = 'p.cpp', kind = 'device-elf' }\nsteps = [{ shell = ['ls', '${builds.k}'] }]";
    machine.0.scenario("t", scenario);
    let expected = "argument --offload-arch=gfx90a -g --cuda-device-only --no-gpu-bundle-output -x hip p.cpp";
    assert!(machine.compiles("rocm", &[])[0].ends_with(expected));
}

#[test]
fn a_named_target_that_is_unusable_is_an_error() {
    let machine = Machine::new("", "");
    let refused = |arguments, cause| machine.wavetest(arguments, &[]).exits(2).says(cause).omits("target host");
    refused("run --target rocm", "the target `rocm` is not usable: no device is visible").says("/dev/kfd");
    refused("run --target cuda", "the target `cuda` is not usable");
    refused("run --target rocn", "did you mean `rocm`");
    machine.tool("plain-gdb", "echo --without-amd-dbgapi");
    refused("run --target rocm --debugger ./plain-gdb", "was not configured --with-amd-dbgapi");
    refused("run --target rocm --compiler absent/hipcc", "absent/hipcc not found");
    machine.tool("rocm/bin/rocminfo", "echo 'ROCk module is NOT loaded'; exit 1");
    refused("run --target rocm", "ROCk module is NOT loaded");
    machine.wavetest("run --target rocm --arch gfx90a --build-only", &[]).exits(0);
}

#[test]
fn doctor_says_what_each_target_has_and_lacks() {
    let machine = Machine::new("gfx90a gfx90a", "");
    let output = machine.wavetest("doctor", &[]).exits(0).says("rocm: usable").says("devices   0, 1");
    let output = output.says("rocgdb: GNU gdb (stand-in) 16.3").says("cuda: not usable");
    output.says("help: load the NVIDIA driver").says("host: usable").says("would use rocm");
    machine.wavetest("doctor --target cuda", &[]).exits(2);
}

#[test]
fn an_emulator_needs_no_device() {
    let machine = Machine::new("", "");
    machine.tool("emulate", r#"echo "$1 $2 ${3##*/} $4" > "$notes/wrapped""#);
    let target = "[targets.emulated]\nextends = 'rocm'\narch = ['gfx942']\nwrapper = ['./emulate', 'run', '--']\nhealth-check = ['true']";
    machine.0.write("wavetest.toml", target);
    machine.wavetest("run --target emulated", &[]).exits(1).says("gfx942");
    assert_eq!(machine.0.read("wrapped"), "run -- rocgdb -nw\n");
}

#[test]
fn a_custom_target_adds_to_the_one_it_extends() {
    let suite = Suite::with(
        r#"program = "p.cpp"
        steps = [
          { print = "flagged", value = "7" },
          { command = "show print elements", expect = '${re.limit}' },
          { assert = "limit == '33' and target.name == 'child'" },
          { command = "show environment", expect = 'WRAPPED=yes' },
          { command = "show environment", expect = 'OWN=child' },
          { assert = "'extra' in target.features and 'wave-threads' in target.features" },
          { requires = "'watchpoints' in target.features", print = "1" },
        ]"#,
    );
    suite.write("programs/p.cpp", "int flagged = FIRST + SECOND;\nint main() {}\n");
    suite.write(
        "wavetest.toml",
        r#"[targets.parent]
        extends = "host"
        wrapper = ["env", "WRAPPED=yes"]
        flags = ["-DFIRST=3"]
        env = { OWN = "parent" }
        features = ["extra"]
        patterns.limit = 'to print is (?<limit>${re.decimal})'

        [targets.child]
        extends = "parent"
        flags = ["-DSECOND=4"]
        debugger-args = ["-ex", "set print elements 33"]
        env = { OWN = "child" }
        features = ["-watchpoints"]"#,
    );
    suite.run(&["--target", "child"]).exits(0);
    assert_eq!(suite.statuses(), "PASS PASS PASS PASS PASS PASS UNSUPPORTED");
    suite.edit("wavetest.toml", r#"extends = "host""#, r#"extends = "child""#);
    suite.run(&["--target", "child"]).exits(2).says("extend each other in a circle");
}
