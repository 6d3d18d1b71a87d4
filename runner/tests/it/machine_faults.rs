//! A build or a step that fails because of the machine stops the run, and is no test's result.

use crate::support::{Output, Suite, limit};

const PASSES: &str = "program = 'sample.c'\nsteps = [{ print = 'counter', value = '17' }]";

#[track_caller]
fn assert_no_result(suite: &Suite) {
    assert_eq!(suite.results()["tests"].as_array().unwrap().len(), 0);
}

#[test]
fn a_compiler_that_is_killed_or_cannot_run() {
    for (fault, said) in [
        ("kill -KILL $$", "killed by SIGKILL"),
        ("sh -c 'kill -TERM $$' 2>/dev/null; exit 1", "killed by SIGTERM"),
        ("exec /no/such/gcc", "/no/such/gcc"),
        ("echo 'cc1: out of memory allocating 65536 bytes'; exit 1", "out of memory"),
        ("echo 'ld: final link failed: No space left on device'; exit 1", "No space left"),
    ] {
        let suite = Suite::with(PASSES);
        suite.script("cc", &format!("if [ -e ../fault ]; then {fault}; fi\nexec gcc \"$@\""));
        suite.write("fault", "").run(&["--compiler", "./cc", "--build-only"]).exits(2).says(said);
        suite.run(&["--compiler", "./cc"]).exits(2).says(said);
        assert_no_result(&suite);
        std::fs::remove_file(suite.path("fault")).unwrap();
        suite.run(&["--compiler", "./cc", "--resume"]).exits(0).says("1 passed");
    }
}

#[test]
fn a_wrong_source_or_a_crashing_compiler_is_the_tests_result() {
    let suite = Suite::with(PASSES);
    suite.script("cc", "kill -SEGV $$");
    suite.run(&["--compiler", "./cc"]).exits(1).says("SIGSEGV");
    suite.write("programs/sample.c", "#error write: No space left on device\n").run(&[]).exits(1);
    assert_eq!(suite.statuses(), "UNRESOLVED");
}

#[test]
fn a_limit_on_file_sizes_in_a_build_or_a_step() {
    let step = "steps = [{ shell = ['sh', '-c', 'head -c 3000000 /dev/zero >big'] }]";
    for scenario in [PASSES, step] {
        let suite = Suite::with(scenario);
        suite.write("programs/sample.c", "char big[3 << 20] = {1};\nint counter = 17;\nint main(void) { return 0; }\n");
        let mut command = suite.command(&["run"]);
        limit(&mut command, libc::RLIMIT_FSIZE, 1 << 20);
        Output::of(&mut command).exits(2);
        assert_no_result(&suite);
        suite.run(&["--resume"]).exits(0).says("1 passed");
    }
}

#[test]
fn a_step_that_asks_for_a_full_device_fails_as_usual() {
    let suite = Suite::with("steps = [{ shell = ['cp', '${programs}/sample.c', '/dev/full'] }]");
    suite.run(&[]).exits(1).says("No space left on device");
}

#[test]
fn a_cache_works_on_a_file_system_with_no_locks() {
    let suite = Suite::with(PASSES);
    let no_locks = r#"#include <errno.h>
        #include <stdio.h>
        #include <string.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int flock(int fd, int how) {
          char link[64], path[4096] = "";
          sprintf(link, "/proc/self/fd/%d", fd);
          readlink(link, path, sizeof path - 1);
          return strstr(path, "/cache/") ? (errno = ENOLCK, -1) : syscall(SYS_flock, fd, how);
        }"#;
    Output::of(suite.write("flock.c", no_locks).program("gcc").args(["-shared", "-fPIC", "flock.c", "-o", "flock.so"]))
        .exits(0);
    for _ in 0..2 {
        let mut command = suite.command(&["run", "--cache", "cache"]);
        Output::of(command.env("LD_PRELOAD", suite.path("flock.so"))).exits(0).omits("warning");
    }
    assert_eq!(suite.path("cache/builds").read_dir().unwrap().count(), 1);
}
