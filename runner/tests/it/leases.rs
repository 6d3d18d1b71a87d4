//! Devices: who gets which, and when. The pool is stand-in names on `host`.
//!
//! Tests prove that they ran together by waiting for each other, and that they ran alone by making
//! a folder that only one can make.

use crate::support::{Output, Suite, eventually, processes_in, signal};
use serde_json::Value;
use std::fs;
use std::process::Child;
use std::time::{SystemTime, UNIX_EPOCH};

/// A scenario that runs `script` in the suite's folder.
fn on_gpu(gpu: &str, count: usize, script: &str) -> String {
    let numbers: Vec<_> = (1..=count).collect();
    format!(
        "gpu = '{gpu}'\ntimeout = 120\nmatrix.n = {numbers:?}\n\
         steps = [{{ shell = ['sh', '-ec', '''cd \"$0/..\"; n=${{n}}; {script}''', '${{programs}}'] }}]"
    )
}

const ALONE: &str = r#"for d in $(echo "$WAVETEST_DEVICE" | tr , ' '); do mkdir busy-$d; done; sleep 0.03
    for d in $(echo "$WAVETEST_DEVICE" | tr , ' '); do rmdir busy-$d; done"#;

fn meet(count: usize) -> String {
    format!("touch here-$n; until [ $(ls here-* | wc -l) = {count} ]; do sleep 0.01; done")
}

/// A runner has this file open for as long as it waits for the device.
fn is_in_line(runner: &Child, device: &str) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", runner.id())).unwrap().flatten();
    let mut files = descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok());
    files.any(|file| file.ends_with(format!("device-{device}.line")))
}

fn attempts(suite: &Suite) -> Vec<Value> {
    let results = suite.results();
    results["tests"].as_array().unwrap().iter().flat_map(|test| test["attempts"].as_array().unwrap().clone()).collect()
}

#[test]
fn each_exclusive_test_has_a_device_to_itself_and_all_devices_work_at_once() {
    Suite::with(&on_gpu("exclusive", 12, ALONE)).run(&["--devices", "0,1", "-j", "6"]).exits(0);
    let suite = Suite::with(&on_gpu("exclusive", 4, &meet(4)));
    suite.run(&["--devices", "3,4,5,6"]).exits(0);
    let mut devices: Vec<_> = attempts(&suite).iter().map(|attempt| attempt["devices"].to_string()).collect();
    devices.sort();
    assert_eq!(devices.concat(), r#"["3"]["4"]["5"]["6"]"#);
}

#[test]
fn shared_tests_share_a_device_but_not_with_an_exclusive_one() {
    let suite = Suite::with(&on_gpu("shared", 3, &format!("{}; test ! -e busy-0", meet(3))));
    suite.scenario("u", &on_gpu("exclusive", 3, ALONE));
    suite.run(&["--devices", "0", "-j", "6"]).exits(0);

    let suite = Suite::with(&on_gpu("shared", 4, ALONE));
    suite.write("wavetest.toml", "targets.host.features = ['-multi-process']");
    suite.run(&["--devices", "0", "-j", "4"]).exits(0);
}

#[test]
fn a_test_that_needs_no_device_does_not_wait_behind_those_that_do() {
    let suite = Suite::with(&on_gpu("exclusive", 4, "until [ -e free ]; do sleep 0.01; done"));
    suite.scenario("z", &on_gpu("none", 1, "test -z \"$WAVETEST_DEVICE\"; touch free"));
    suite.run(&["--devices", "0", "-j", "3"]).exits(0);
}

#[test]
fn all_gets_every_device_and_does_not_starve_behind_another_runner() {
    let suite = Suite::new();
    // The other runner keeps both devices busy until `all` has had its turn.
    let busy = format!("touch started; until [ -e queued ]; do sleep 0.01; done; test ! -e done; {ALONE}");
    suite.scenario("busy", &on_gpu("exclusive", 1000, &busy));
    suite.scenario("whole", &on_gpu("all", 1, &format!("test $WAVETEST_DEVICE = 0,1; {ALONE}; touch done")));
    let busy = suite.spawn(&["run", "busy", "--devices", "0,1", "-j", "4", "--fail-fast", "--out", "other"]);
    eventually("the other runner is under way", || suite.path("started").exists());
    let whole = suite.spawn(&["run", "whole", "--devices", "0,1"]);
    eventually("`all` is in line", || is_in_line(&whole, "1"));
    suite.write("queued", "");
    Output::wait(whole).exits(0);
    Output::wait(busy).exits(1).says("did not run").omits("mkdir: ");
}

#[test]
fn two_runners_never_hold_one_device_at_once() {
    let suite = Suite::with(&on_gpu("exclusive", 8, ALONE));
    let runners = ["a", "b", "c"].map(|out| suite.spawn(&["run", "--devices", "0", "-j", "2", "--out", out]));
    runners.into_iter().for_each(|runner| drop(Output::wait(runner).exits(0)));
}

#[test]
fn a_killed_holder_frees_the_device_once_its_processes_are_dead() {
    let suite = Suite::new();
    suite.scenario("holder", &on_gpu("exclusive", 1, "echo $$ >pid.new; mv pid.new pid; exec sleep 1000"));
    suite.scenario("waiter", &on_gpu("exclusive", 1, "test ! -e /proc/$(cat pid)"));
    let holder = suite.spawn(&["run", "holder", "--devices", "0", "--out", "other"]);
    eventually("the holder has the device", || suite.path("pid").exists());
    let waiter = suite.spawn(&["run", "waiter", "--devices", "0"]);
    eventually("the waiter is in line", || is_in_line(&waiter, "0"));
    let killed_at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as f64 / 1000.0;
    signal(holder.id(), libc::SIGKILL);
    Output::wait(holder);
    Output::wait(waiter).exits(0);
    // Timeouts run within an attempt, so the wait counted against none.
    assert!(attempts(&suite)[0]["started"].as_f64().unwrap() >= killed_at);
}

#[test]
fn dejagnus_lock_is_honoured_and_never_left_behind() {
    let suite = Suite::with(&on_gpu("exclusive", 2, &format!("test -e gpu-parallel.lock; {}", meet(2))));
    let (lock, run) = (suite.path("gpu-parallel.lock"), ["run", "--devices", "0,1", "--dejagnu-lock-dir", "."]);
    suite.write("gpu-parallel.lock", "");
    let console = fs::File::create(suite.path("console")).unwrap();
    let runner = suite.command(&run).stdout(console.try_clone().unwrap()).stderr(console).spawn().unwrap();
    eventually("it says that it waits", || suite.read("console").contains("gpu-parallel.lock; delete that file"));
    assert!(!suite.path("here-1").exists() && !suite.path("here-2").exists());
    fs::remove_file(&lock).unwrap();
    Output::wait(runner).exits(0);
    assert!(!lock.exists());

    suite.scenario("t", &on_gpu("exclusive", 1, "touch held; sleep 1000"));
    let runner = suite.spawn(&run);
    eventually("it holds the lock", || suite.path("held").exists());
    signal(runner.id(), libc::SIGKILL);
    Output::wait(runner);
    eventually("the lock is gone", || !lock.exists());
    eventually("all are dead", || processes_in(&suite.root).is_empty());
}

#[test]
fn a_device_is_leased_only_once_the_binary_is_ready() {
    let suite = Suite::new();
    suite.scenario("built", "program = 'sample.c'\ngpu = 'exclusive'\nsteps = [{ print = 'counter' }]");
    suite.scenario("ready", &on_gpu("exclusive", 1, "touch ran"));
    let waits =
        format!("until [ \"$1\" = --version ] || [ -e '{}' ]; do sleep 0.01; done", suite.path("ran").display());
    let compiler = suite.script("cc", &format!("touch ../compiling; {waits}; exec gcc \"$@\""));
    let building = suite.spawn(&["run", "built", "--devices", "0", "--compiler", &compiler, "--out", "other"]);
    eventually("it compiles", || suite.path("compiling").exists());
    suite.run(&["ready", "--devices", "0"]).exits(0);
    Output::wait(building).exits(0);
}

/// Its tests hang on a device for which there is a file `broken-N`.
fn fragile_pool(count: usize, first: &str) -> Suite {
    let numbers: Vec<_> = (1..=count).collect();
    let suite = Suite::with(&format!(
        "gpu = 'exclusive'\nmatrix.n = {numbers:?}\nsteps = [
           {{ shell = ['sh', '-c', '''cd \"$0/..\"; {first}; test -e broken-$WAVETEST_DEVICE; echo $?''', '${{programs}}'], expect = '(?<works>[01])' }},
           {{ when = \"works == '0'\", command = 'shell sleep 1000', timeout = 0.1 }},
         ]"
    ));
    suite.write("wavetest.toml", "targets.host.health-check = ['sh', '-c', 'test ! -e broken-$WAVETEST_DEVICE']");
    suite
}

#[test]
fn a_broken_device_leaves_the_pool_and_its_test_runs_elsewhere() {
    let suite = fragile_pool(6, "true");
    suite.write("broken-0", "");
    suite.run(&["--devices", "0,1"]).exits(0).says("device 0 on").says("left the pool").says("6 passed");
    let on_broken: Vec<_> = attempts(&suite).into_iter().filter(|attempt| attempt["devices"][0] == "0").collect();
    assert_eq!((on_broken.len(), &on_broken[0]["broken_device"]), (1, &"0".into()));
    assert_eq!(suite.results()["retired_devices"][0]["device"], "0");
    assert!(suite.out("gdb.sum").contains("left the pool"));
}

#[test]
fn with_no_device_left_the_run_ends_with_an_error() {
    let suite = fragile_pool(50, "echo >>tried");
    suite.write("broken-0", "").write("broken-1", "");
    suite.run(&["--devices", "0,1"]).exits(2).says("no working device is left").says("50 tests did not run");
    assert!(suite.read("tried").len() <= 2);
}

#[test]
fn a_test_that_breaks_devices_fails_before_it_has_broken_them_all() {
    let suite = fragile_pool(1, "touch broken-$WAVETEST_DEVICE");
    suite.run(&["--devices", "0,1,2,3"]).exits(1).says("timed out");
    assert_eq!(suite.results()["retired_devices"].as_array().unwrap().len(), 2);
}

#[test]
fn the_default_probe_runs_a_kernel_and_a_healthy_device_stays() {
    let suite = Suite::with("gpu = 'exclusive'\nsteps = [{ command = 'shell sleep 1000', timeout = 0.1 }]");
    let wrapper = suite.script("wrapper", &format!("echo \"$1\" >>'{}'; exec \"$@\"", suite.path("started").display()));
    suite.write("wavetest.toml", format!("targets.host.wrapper = ['{wrapper}']"));
    suite.run(&["--devices", "0"]).exits(1).omits("left the pool").omits("cannot check");
    assert!(suite.read("started").ends_with("/health\n"));
}

#[test]
fn in_a_mixed_pool_a_test_gets_a_device_that_it_can_use() {
    let suite = Suite::with(
        "gpu = 'exclusive'\nmatrix.n = [1, 2, 3, 4]\nrequires = \"target.arch == 'new'\"
         steps = [{ shell = ['printenv', 'VISIBLE'], expect = '^1$' }, { assert = \"target.arch == 'new'\" }]",
    );
    let devices = r"{ list = ['printf', 'old\nnew\n'], pattern = '^(?<arch>\w+)$', variable = 'VISIBLE' }";
    suite.write("wavetest.toml", format!("targets.host = {{ arch = [], devices = {devices} }}"));
    suite.run(&[]).exits(0).says("4 passed");
    Output::of(suite.command(&["run"]).env("VISIBLE", "0")).exits(4);
}
