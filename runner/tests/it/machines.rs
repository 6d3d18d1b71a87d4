//! The machine's trouble is exit code 2, and what a run inherits changes no verdict.

use crate::support::{Output, Suite, WAVETEST, eventually, processes_in, signal, with_long_enough_timeout};
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::fs::chown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

const RUNS_A_PROGRAM: &str = "program = 'sample.c'\nsteps = [{ run-to = 'main' }]";

/// `wavetest run`, after a shell command such as `ulimit` and through a command such as `env`.
fn run_after(suite: &Suite, setting: &str, through: &str) -> Output {
    Output::of(suite.program("sh").args(["-ec", &format!("{setting}; exec {through} \"$0\" run"), WAVETEST]))
}

fn with_deny(scenario: &str) -> Suite {
    let suite = Suite::with(scenario);
    suite.write("deny.c", include_str!("../fixtures/deny.c"));
    Output::of(suite.program("gcc").args(["deny.c", "-o", "deny"])).exits(0);
    suite
}

#[track_caller]
fn assert_no_result(suite: &Suite) {
    assert_eq!(suite.results()["tests"], serde_json::json!([]));
}

#[test]
fn forbidden_tracing_is_an_error_and_leaves_no_result() {
    let suite = with_deny(RUNS_A_PROGRAM);
    for filter in ["./deny ptrace", "./deny kill"] {
        run_after(&suite, ":", filter).exits(2).says("ptrace is not allowed");
        assert_no_result(&suite);
    }
    suite.run(&["--resume"]).exits(0).says("1 passed");

    suite.scenario("t", "program = 'sample.c'\nsteps = [{ command = 'run', expect = 'never', xfail = 'a bug' }]");
    run_after(&suite, ":", "./deny ptrace").exits(2).says("ptrace is not allowed");
    suite.write("wavetest.toml", "targets.host.wrapper = ['${suite}/deny', 'ptrace']");
    suite.run(&[]).exits(2).says("ptrace is not allowed");
}

#[test]
fn forbidden_attaching_is_an_error() {
    let suite = with_deny(
        "steps = [{ spawn = ['sleep', '1000'], as = 'p' }, { command = 'attach ${p.pid}', expect = 'Reading symbols' }]",
    );
    run_after(&suite, ":", "./deny attach").exits(2).says("may not attach");
}

#[test]
fn a_test_that_traces_nothing_keeps_its_verdict_without_ptrace() {
    let suite = with_deny("matrix.n = [1, 2]\nsteps = [{ print = '1', value = '${n}' }]");
    run_after(&suite, ":", "./deny ptrace").exits(1).says("1 failed, 1 passed");
}

#[test]
fn a_debugger_that_only_blames_the_machine_fails() {
    let complaint = "ptrace: Operation not permitted, Too many open files, Cannot fork, out of memory";
    Suite::with(&format!("steps = [{{ command = 'echo {complaint}', expect = 'fine' }}]")).run(&[]).exits(1);
}

#[test]
fn a_machine_without_terminals_is_an_error() {
    let suite = with_deny("steps = [{ print = '1', value = '1' }]");
    run_after(&suite, ":", "./deny ptys").exits(2).says("pseudo-terminal");
    assert_no_result(&suite);
}

#[test]
fn a_low_limit_works_or_is_an_error() {
    let suite = Suite::with(RUNS_A_PROGRAM);
    run_after(&suite, "ulimit -Sn 12; ulimit -Ss 256", "").exits(0);
    run_after(&suite, "ulimit -s 256", "").exits(0);
    for limit in ["-n 10", "-n 14", "-n 18", "-n 22", "-d 30000", "-s 128", "-s 512"] {
        let output = run_after(&suite, &format!("ulimit {limit}"), "");
        assert!([0, 2].contains(&output.code), "ulimit {limit}: {output:?}");
    }
}

/// The limit does not bind root, who therefore becomes a user that has no other process.
#[test]
fn running_out_of_processes_is_an_error() {
    let suite = Suite::with("steps = [{ shell = ['sh', '-c', 'for i in $(seq 100); do sleep 1000 & done'] }]");
    Output::of(suite.program("cp").args([WAVETEST, "wavetest"])).exits(0);
    Output::of(suite.program("chmod").arg("755").arg(suite.folder.path())).exits(0);
    let user = nix::unistd::geteuid().is_root().then_some(54_321);
    chown(&suite.root, user, user).unwrap();
    for most in [1, 6, 40] {
        let mut command = suite.program("prlimit");
        command.args([&format!("--nproc={most}"), "./wavetest", "run", "--cache", "cache"]);
        if let Some(user) = user {
            command.uid(user).gid(user);
        }
        Output::of(&mut command).exits(2);
    }
}

#[test]
fn signals_locale_and_umask_do_not_reach_a_verdict() {
    let suite = Suite::with(
        r#"program = "status.c"
        steps = [
          { command = "run", expect = ['SigBlk:\s+0+$', 'SigIgn:\s+0+$'] },
          { print = "1.5", value = "1.5" },
          { shell = ["sh", "-c", "umask; echo $LC_ALL $LANGUAGE"], expect = ['^0077$', '^C$'] },
        ]"#,
    );
    let source = "#include <unistd.h>\nint main() { execlp(\"cat\", \"cat\", \"/proc/self/status\", (char *)0); }";
    suite.write("programs/status.c", source);
    let through = "env --ignore-signal --block-signal LC_ALL=de_DE.UTF-8 LANGUAGE=de WAVETEST_CACHE=cache";
    run_after(&suite, "umask 777", through).exits(0);
}

#[test]
fn a_closed_stdout_changes_nothing() {
    let suite = Suite::with("steps = [{ print = '1', value = '1' }]");
    run_after(&suite, "exec <&- >&- 2>&-", "").exits(0);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Output::of(suite.command(&["run"]).stdout(writer)).exits(0);
}

#[test]
fn a_nonblocking_stdout_loses_nothing() {
    let numbers: Vec<_> = (0..600).collect();
    let suite = Suite::with(&format!("requires = 'false'\nmatrix.n = {numbers:?}\nsteps = [{{ assert = 'true' }}]"));
    let (mut reader, writer) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    let mut runner = suite.command(&["run"]).stdout(OwnedFd::from(writer)).spawn().unwrap();
    // A socket holds only a few hundred writes, so with a slow reader it fills.
    let (mut text, mut piece) = (Vec::new(), [0; 256]);
    while let length @ 1.. = reader.read(&mut piece).unwrap() {
        text.extend(&piece[..length]);
        std::thread::sleep(Duration::from_millis(10));
    }
    runner.wait().unwrap();
    assert_eq!(String::from_utf8(text).unwrap().matches("SKIP [").count(), 600);
}

/// Stops every process of a run of `scenario` for longer than its `TIMEOUT`, once the file `started`
/// exists. The file `go` appears after that.
fn passes_after_a_suspension(scenario: &str, seconds: u64) -> bool {
    let suite = Suite::new();
    let waits = "#include <stdio.h>\n#include <unistd.h>\n\
        int main(int n, char **words) { chdir(words[1]); fopen(\"started\", \"w\"); while (access(\"go\", 0)) usleep(9000); }";
    suite.write("programs/waits.c", waits).scenario("t", &scenario.replace("TIMEOUT", &seconds.to_string()));
    let mut runner = suite.spawn(&["run"]);
    eventually("it starts", || suite.path("started").exists() || runner.try_wait().unwrap().is_some());
    if runner.try_wait().unwrap().is_none() {
        let all: Vec<_> = processes_in(&suite.root).iter().map(u32::to_string).collect();
        signal(runner.id(), libc::SIGSTOP);
        // Some may have ended by now.
        let send = |name| Command::new("sh").args(["-c", "kill \"$@\"", "sh", name]).args(&all).output().unwrap();
        send("-STOP");
        std::thread::sleep(Duration::from_secs(seconds));
        send("-CONT");
        suite.write("go", "");
    }
    Output::wait(runner).code == 0
}

#[test]
fn a_suspension_of_the_whole_run_is_no_timeout() {
    let scenario = "program = 'waits.c'\nsteps = [{ shell = ['${binary}', '${programs}/..'], timeout = TIMEOUT }]";
    with_long_enough_timeout(|seconds| passes_after_a_suspension(scenario, seconds));
}

#[test]
fn a_suspension_that_stops_the_debugged_program_is_no_failure() {
    let scenario = "program = 'waits.c'\nargs = ['${programs}/..']
        steps = [{ command = 'run', expect = 'exited normally', timeout = TIMEOUT }]";
    with_long_enough_timeout(|seconds| passes_after_a_suspension(scenario, seconds));
}
