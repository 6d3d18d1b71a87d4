//! The probe that a GPU must pass, in a run and in `doctor`.
//!
//! The target is `host` with the feature `gpu`, so a real gdb stops in a kernel on CPU threads. The
//! faults are injected through scripts around the debugger and the program.

use crate::support::Suite;

/// Its one test notes the device that it got. `fault` runs before the debugger does.
fn suite_with(fault: &str) -> Suite {
    let suite = Suite::with(
        "gpu = 'exclusive'\nmatrix.n = [1, 2, 3]
         steps = [{ shell = ['sh', '-c', 'echo $WAVETEST_DEVICE >>$0/../used', '${programs}'] }]",
    );
    suite.script("gdb", &format!("{fault}\nexec gdb \"$@\""));
    suite.write("wavetest.toml", "[targets.host]\nfeatures = ['gpu']\ndebugger = './gdb'");
    suite
}

/// On device 0 the program runs to its end, and the debugger never stops it.
const NO_STOP_ON_0: &str = r#"[ "$WAVETEST_DEVICE" = 0 ] && for program; do :; done &&
    exec gdb -nx -batch -ex 'echo warning: unsupported GPU\n' -ex run "$program""#;

#[test]
fn a_device_on_which_the_debugger_cannot_stop_gets_no_test() {
    let suite = suite_with(NO_STOP_ON_0);
    let cause = "it runs kernels, but the debugger did not stop in one: warning: unsupported GPU";
    suite.run(&["--devices", "0"]).exits(2).says("no working device is left").says(cause);
    assert_eq!(suite.results()["tests"], serde_json::json!([]));
    suite.run(&["--devices", "0,1"]).exits(0).says("device 0 on").says(cause);
    assert_eq!(suite.read("used"), "1\n1\n1\n");
}

#[test]
fn doctor_calls_a_gpu_usable_only_after_a_stop_in_a_kernel() {
    let suite = suite_with(NO_STOP_ON_0);
    let output = suite.wavetest(&["doctor", "--devices", "0,1"]).exits(0).says("host: usable");
    output.says("device 0 is left out: it runs kernels").says("device 1: built a kernel, ran it and stopped in it");
    suite.wavetest(&["doctor", "--devices", "0"]).exits(2).says("host: not usable");
    suite.wavetest(&["doctor", "--devices", "1", "--cxx", "false"]).exits(2).says("cannot build the kernel");
}

#[test]
fn an_emulator_is_probed_inside_its_wrapper_and_the_runtimes_error_is_shown() {
    let suite = suite_with("");
    let broken = suite.script("broken", "echo 'hipMalloc: no ROCm-capable device is detected'; exit 1");
    suite.run(&["--wrapper", &broken]).exits(2).says("no working device").says("no ROCm-capable device is detected");
    assert!(!suite.path("used").exists());
    suite.wavetest(&["doctor", "--wrapper", &broken]).exits(2).says("no ROCm-capable device is detected");
    suite.wavetest(&["doctor", "--test-wrapper", "env"]).exits(0).says("stopped in it");
    suite.run(&["--wrapper", "env"]).exits(0).says("3 passed");
}
