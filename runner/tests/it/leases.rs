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
    Suite::with(&on_gpu("shared", 3, &meet(3))).run(&["--devices", "0", "-j", "6"]).exits(0);

    // An exclusive test may get in line between two shared ones, so these cannot wait for each other.
    let suite = Suite::with(&on_gpu("shared", 3, "touch used-$n; test ! -e busy-0; sleep 0.03; rm used-$n"));
    suite.scenario(
        "u",
        &on_gpu("exclusive", 3, "mkdir busy-0; sleep 0.03; test -z \"$(ls | grep used-)\"; rmdir busy-0"),
    );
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
fn a_device_that_breaks_leaves_the_pool_and_its_test_runs_elsewhere() {
    let suite = fragile_pool(6, "touch broken-0");
    suite.run(&["--devices", "0,1", "-j", "1"]).exits(0).says("device 0 on").says("left the pool").says("6 passed");
    let on_broken: Vec<_> = attempts(&suite).into_iter().filter(|attempt| attempt["devices"][0] == "0").collect();
    assert_eq!((on_broken.len(), &on_broken[0]["broken_device"]), (1, &"0".into()));
    assert_eq!(suite.results()["retired_devices"][0]["device"], "0");
    assert!(suite.out("gdb.sum").contains("left the pool"));
}

#[test]
fn a_device_that_is_dead_from_the_start_gets_no_test() {
    let suite = fragile_pool(5, "echo $WAVETEST_DEVICE >>tried");
    suite.write("broken-0", "").write("broken-1", "");
    suite.run(&["--devices", "0,1"]).exits(2).says("no working device is left").says("5 tests did not run");
    suite.run(&["--devices", "0,1,2"]).exits(0).says("left the pool: its health probe exited with code 1");
    assert_eq!(suite.read("tried"), "2\n".repeat(5));
}

#[test]
fn a_device_is_probed_once_a_run_also_under_nextest() {
    let suite = Suite::with(&on_gpu("shared", 3, "test -e probed"));
    suite.write("wavetest.toml", "targets.host.health-check = ['sh', '-c', 'echo >>probed']");
    suite.run(&["--devices", "0", "-j", "3"]).exits(0);
    assert_eq!(suite.read("probed"), "\n");
    for test in ["t[n=1]", "t[n=2]"] {
        let mut command = suite.command(&["libtest", "--exact", test]);
        Output::of(command.env("WAVETEST_DEVICES", "0").env("NEXTEST_RUN_ID", &suite.root)).exits(0);
    }
    assert_eq!(suite.read("probed"), "\n\n");
}

#[test]
fn a_probe_that_cannot_run_is_an_error() {
    let suite = Suite::with(&on_gpu("exclusive", 1, "true"));
    suite.write("wavetest.toml", "targets.host.health-check = ['./absent']");
    suite.run(&["--devices", "0"]).exits(2).says("cannot probe device 0");
    suite.write("wavetest.toml", "targets.host = { features = ['gpu'], compiler = 'false' }");
    suite.run(&["--devices", "0"]).exits(2).says("cannot build the kernel that probes");
}

#[test]
fn a_device_that_dies_is_blamed_for_a_wrong_reply_even_an_expected_one() {
    for excuse in ["", ", xfail = 'a bug'"] {
        let step = format!("{{ shell = ['touch', '${{programs}}/dead'], expect = 'alive'{excuse} }}");
        let suite = Suite::with(&format!("gpu = 'exclusive'\nsteps = [{step}]"));
        suite.write("wavetest.toml", "targets.host.health-check = ['test', '!', '-e', 'programs/dead']");
        suite.run(&["--devices", "0"]).exits(2).says("left the pool after t");
        assert_eq!(suite.results()["tests"], serde_json::json!([]));
    }
}

#[test]
fn a_test_of_all_devices_is_not_blamed_for_a_missing_one() {
    let suite = Suite::with(&on_gpu("all", 1, "test $WAVETEST_DEVICE = 0,1"));
    suite.write("wavetest.toml", "targets.host.health-check = ['sh', '-c', 'test $WAVETEST_DEVICE = 0']");
    suite.run(&["--devices", "0,1"]).exits(2).says("asks for every device");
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
    suite.run(&["--devices", "0"]).exits(1).omits("left the pool");
    assert!(suite.read("started").ends_with("/health\n"));
}

/// Device 0 is `old` and device 1 is `new`.
fn mixed_pool(scenario: &str) -> Suite {
    let suite = Suite::with(scenario);
    let devices = r"{ list = ['printf', 'old\nnew\n'], pattern = '^(?<arch>\w+)$', variable = 'VISIBLE' }";
    suite.write(
        "wavetest.toml",
        format!("targets.host = {{ arch = [], health-check = ['true'], devices = {devices} }}"),
    );
    suite
}

#[test]
fn in_a_mixed_pool_a_test_gets_a_device_that_it_can_use() {
    let suite = mixed_pool(
        "gpu = 'exclusive'\nmatrix.n = [1, 2, 3, 4]\nrequires = \"target.arch == 'new'\"
         steps = [{ shell = ['printenv', 'VISIBLE'], expect = '^1$' }, { assert = \"target.arch == 'new'\" }]",
    );
    suite.run(&[]).exits(0).says("4 passed");
    Output::of(suite.command(&["run"]).env("VISIBLE", "0")).exits(4);
    suite.run(&["--arch", "old,new", "--devices", "0"]).exits(4).says("holds on none of the devices");
}

#[test]
fn a_test_runs_only_on_a_device_that_was_built_for() {
    let suite = mixed_pool(&on_gpu("exclusive", 3, "test $VISIBLE = 1"));
    suite.run(&["--arch", "new:xnack+"]).exits(0).says("device 0 is left out");
    suite.run(&["--arch", "other"]).exits(2).says("no device can run code for other");
}

#[test]
fn a_build_follows_the_architecture_of_its_device() {
    let suite = mixed_pool(&format!(
        "program = 'arch.c'\ndefines.ARCH = '${{target.arch}}'\ngpu = 'exclusive'\nmatrix.n = [1, 2]
         steps = [{{ shell = ['sh', '-c', 'cd ${{programs}}; n=${{n}}; {}; $0; test $? = $VISIBLE', '${{binary}}'] }}]",
        meet(2)
    ));
    suite.write("programs/arch.c", "enum { old, new }; int main() { return ARCH; }");
    suite.run(&["-j", "2"]).exits(0);

    suite.write("programs/arch.c", "enum { new }; int main() { return ARCH; }");
    suite.edit("scenarios/t.toml", "gpu =", "requires = \"target.arch == 'new'\"\ngpu =");
    suite.edit("scenarios/t.toml", "= $VISIBLE", "= 0").run(&[]).exits(0);
}

#[test]
fn retries_and_rounds_stay_on_one_architecture() {
    let suite = mixed_pool(&on_gpu("exclusive", 5, "test $VISIBLE = 0"));
    for option in ["--retries", "--repeat"] {
        suite.run(&[option, "3", "-j", "3"]).omits("FLAKY").omits("INCONSISTENT");
        for test in suite.results()["tests"].as_array().unwrap() {
            let attempts = test["attempts"].as_array().unwrap();
            assert!(attempts.iter().all(|attempt| attempt["arch"] == attempts[0]["arch"]), "{option}: {test}");
        }
    }
}

#[test]
fn a_retry_goes_to_the_device_that_the_test_has_had_least() {
    let suite = Suite::with(&on_gpu("exclusive", 1, "false"));
    suite.run(&["--devices", "0,1,2", "--retries", "5"]).exits(1);
    let devices: Vec<String> = attempts(&suite).iter().map(|it| it["devices"][0].as_str().unwrap().into()).collect();
    for turn in devices.chunks(3) {
        assert!(["0", "1", "2"].iter().all(|device| turn.contains(&device.to_string())), "{devices:?}");
    }
    suite.run(&["--devices", "0", "--retries", "1"]).exits(1);
    assert_eq!(attempts(&suite).len(), 2);
}

#[test]
fn the_kernels_log_is_kept_when_a_device_breaks() {
    let suite = fragile_pool(1, "touch broken-0");
    let path = format!("{}:{}", suite.path("bin").display(), std::env::var("PATH").unwrap());
    for (dmesg, kept) in [
        ("seq 100; echo 'ring gfx timeout'", "100\nring gfx timeout"),
        ("echo 'Operation not permitted'; exit 1", "(dmesg exited with code 1: Operation not permitted)"),
    ] {
        suite.script("bin/dmesg", dmesg);
        Output::of(suite.command(&["run", "--devices", "0,1"]).env("PATH", &path)).exits(0);
        assert!(suite.results()["retired_devices"][0]["kernel_log"].as_str().unwrap().ends_with(kept));
        assert!(suite.out("report.html").contains(kept));
    }
}

/// Starts a run that has a device until the file `go` exists. The test `after` passes only then.
fn holder(suite: &Suite, options: &[&str]) -> Child {
    suite.scenario("holder", &on_gpu("exclusive", 1, "touch held; until [ -e go ]; do sleep 0.01; done"));
    suite.scenario("after", &on_gpu("exclusive", 1, "test -e go"));
    let holder = suite.spawn(&[&["run", "holder", "--out", "holder"], options].concat());
    eventually("the holder has the device", || suite.path("held").exists());
    holder
}

/// Fails unless `waiter`, a run of `after`, waits for the holder.
fn assert_waits(suite: &Suite, holder: Child, mut waiter: Child) {
    // It renews its place once a second, so by a second renewal it has tried for the device.
    let mut places = std::collections::HashSet::new();
    eventually("the waiter has tried for the device", || {
        let infos = fs::read_dir(format!("/proc/{}/fdinfo", waiter.id())).into_iter().flatten().flatten();
        let infos: String = infos.filter_map(|info| fs::read_to_string(info.path()).ok()).collect();
        let starts = infos.lines().filter(|line| line.contains("OFDLCK") && line.contains("READ"));
        places.extend(starts.filter_map(|line| line.rsplit(' ').next().map(str::to_string)));
        places.len() > 2 || waiter.try_wait().unwrap().is_some()
    });
    suite.write("go", "");
    Output::wait(waiter).exits(0);
    Output::wait(holder).exits(0);
}

#[test]
fn a_lease_holds_when_the_lock_folder_is_deleted() {
    let suite = Suite::new();
    let holder = holder(&suite, &["--devices", "0"]);
    fs::remove_dir_all(suite.path("locks")).unwrap();
    assert_waits(&suite, holder, suite.spawn(&["run", "after", "--devices", "0"]));
}

#[test]
fn two_targets_and_two_names_for_one_device_share_its_lease() {
    let suite = Suite::new();
    suite.write(
        "wavetest.toml",
        r"[targets.host]
        health-check = ['true']
        devices = { list = ['echo', 'a GPU-1234'], pattern = '^(?<arch>\w+) (?<uuid>\S+)', variable = 'ONE' }
        [targets.second]
        devices.variable = 'OTHER'",
    );
    let holder = holder(&suite, &[]);
    let waiter = suite.command(&["run", "after", "--target", "second"]).env("OTHER", "GPU-12").spawn().unwrap();
    assert_waits(&suite, holder, waiter);
}

#[test]
fn a_suspended_waiter_blocks_nobody() {
    let suite = Suite::new();
    let holder = holder(&suite, &["--devices", "0"]);
    suite.write("gpu-parallel.lock", "");
    let waiter = suite.spawn(&["run", "after", "--devices", "0,1", "--out", "waiter", "--dejagnu-lock-dir", "."]);
    eventually("the waiter is in line", || is_in_line(&waiter, "1"));
    signal(waiter.id(), libc::SIGSTOP);
    suite.write("go", "");
    Output::wait(holder).exits(0);
    let mut next = suite.spawn(&["run", "after", "--devices", "0"]);
    eventually("the next run ends", || next.try_wait().unwrap().is_some());
    signal(waiter.id(), libc::SIGCONT);
    fs::remove_file(suite.path("gpu-parallel.lock")).unwrap();
    Output::wait(next).exits(0);
    Output::wait(waiter).exits(0);
}

#[test]
fn leases_work_on_nfs_and_are_an_error_without_locks() {
    let suite = Suite::with(&on_gpu("exclusive", 1, "true"));
    // Only the lock folder's files can be written by everyone.
    let flock =
        "#include <errno.h>\n#include <fcntl.h>\n#include <sys/stat.h>\n#include <sys/syscall.h>\n#include <unistd.h>
        int flock(int fd, int how) {
          struct stat file;
          fstat(fd, &file);
          if (file.st_mode & S_IWOTH && (REFUSED)) return errno = ENOLCK, -1;
          return syscall(SYS_flock, fd, how);
        }";
    suite.write("flock.c", flock);
    let run_where = |refused: &str| {
        let define = format!("-DREFUSED={refused}");
        Output::of(suite.program("gcc").args(["-shared", "-fPIC", &define, "flock.c", "-o", "flock.so"])).exits(0);
        Output::of(suite.command(&["run", "--devices", "0"]).env("LD_PRELOAD", suite.path("flock.so")))
    };
    run_where("(fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY").exits(0);
    run_where("1").exits(2).says("No locks available").says("--lock-dir");
}
