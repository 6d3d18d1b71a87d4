//! Load and faults. Each must end in a right result or a clear error, and the next run must work.
//! The ignored tests are the same at full size.

use crate::support::{Output, Suite, WAVETEST, eventually, limit, processes_in, signal, with_long_enough_timeout};
use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// `good` passes its seven steps. `bad` fails the one that reads a wrong value.
fn good_and_bad(count: usize) -> Suite {
    let suite = Suite::new();
    for (name, value) in [("good", 18), ("bad", 19)] {
        let scenario = format!(
            "program = 'sample.c'
             gpu = 'shared'
             matrix.n = {:?}
             steps = [{{ run-to = 'main' }}, {{ break = 'add if amount == 2' }}, {{ continue-to = 'add' }},
                      {{ print = 'counter', value = '{value}' }}, {{ shell = ['true'] }},
                      {{ command = 'continue &', expect = 'Continuing' }}, {{ wait = 'exited normally' }}]",
            (0..count / 2).collect::<Vec<_>>()
        );
        suite.scenario(name, &scenario);
    }
    suite
}

#[track_caller]
fn assert_all_right(suite: &Suite, count: usize) {
    let of = |statuses: &str| vec![statuses; count / 2].join(" ");
    let (bad, good) = (of("PASS PASS PASS FAIL PASS PASS PASS"), of("PASS PASS PASS PASS PASS PASS PASS"));
    assert_eq!(suite.statuses(), format!("{bad} {good}"));
}

fn many_runs_on_busy_cores(count: usize) {
    let (suite, is_over) = (good_and_bad(count), AtomicBool::new(false));
    fs::create_dir(suite.path("tmp")).unwrap();
    let mut command = suite.command(&["run", "-j", "8", "--devices", "0,1", "--cache", "cache"]);
    // Eight tests at a time fit in this; a descriptor leaked by each test soon would not.
    limit(command.env("TMPDIR", suite.path("tmp")), libc::RLIMIT_NOFILE, 100);
    let runner = command.spawn().unwrap();
    let output = std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let output = Output::wait(runner);
        is_over.store(true, Ordering::Relaxed);
        output
    });
    output.exits(1);
    assert_all_right(&suite, count);
    assert_eq!(processes_in(&suite.root), [0; 0]);
    let files = walkdir::WalkDir::new(&suite.root).into_iter().map(|entry| entry.unwrap().into_path());
    let is_temporary = |path: &String| ["tmp/", ".tmp", "staging/", "/good"].iter().any(|part| path.contains(part));
    let names = files.map(|path| path.strip_prefix(&suite.root).unwrap().display().to_string());
    let left = names.filter(|path| is_temporary(path) && (!path.contains("/good") || path.contains("scratch")));
    assert_eq!(left.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn some_runs_on_busy_cores() {
    many_runs_on_busy_cores(60);
}

#[test]
#[ignore = "takes minutes"]
fn two_thousand_runs_on_busy_cores() {
    many_runs_on_busy_cores(2000);
}

fn descendants(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}

fn kills_at_random_moments(rounds: u64) {
    let suite = good_and_bad(4);
    let run = ["run", "-j", "2", "--devices", "0", "--cache", "cache"];
    let mut kills = 0;
    for (round, role) in (0..rounds).zip(["gdb", "sample", "cc1", "keeper", "wavetest"].into_iter().cycle()) {
        suite.write("programs/sample.c", format!("{}// {round}\n", crate::support::SAMPLE_C));
        let mut runner = suite.spawn(&run);
        let random = u64::from(blake3::hash(&round.to_le_bytes()).as_bytes()[0]);
        std::thread::sleep(Duration::from_millis(if role == "cc1" { 0 } else { random * 2 }));
        while runner.try_wait().unwrap().is_none() {
            let has_role =
                |pid: &u32| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.trim() == role);
            if let Some(victim) = [runner.id()].into_iter().chain(descendants(runner.id())).find(has_role) {
                // SAFETY: a plain system call, to a process that this test started.
                kills += u64::from(unsafe { libc::kill(victim as i32, libc::SIGKILL) } == 0);
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let output = Output::wait(runner).omits("panic");
        eventually("all are dead", || processes_in(&suite.root).is_empty());
        if output.code == -1 {
            suite.wavetest(&[&run[..], &["--resume"]].concat()).exits(1);
            assert_all_right(&suite, 4);
        } else if output.code != 2 {
            output.exits(1);
            for test in suite.results()["tests"].as_array().unwrap().iter().filter(|test| test["outcome"] != "failed") {
                let steps = test["attempts"].as_array().unwrap().last().unwrap()["steps"].as_array().unwrap();
                assert!(test["scenario"] == "good" && steps.len() == 7, "{test}");
            }
        }
        suite.wavetest(&run).exits(1);
        assert_all_right(&suite, 4);
    }
    assert!(kills > 0);
}

#[test]
fn some_kills() {
    kills_at_random_moments(5);
}

#[test]
#[ignore = "takes minutes"]
fn two_hundred_kills() {
    kills_at_random_moments(200);
}

#[test]
fn a_stopped_debugger_times_out_and_is_ended() {
    let suite = Suite::with(
        "program = 'sample.c'
         steps = [{ run-to = 'main' }, { command = 'python import os; os.kill(os.getpid(), 19)', timeout = 1 }]",
    );
    suite.run(&[]).exits(1).says("timed out");
    assert_eq!(processes_in(&suite.root), [0; 0]);
}

#[test]
fn a_reply_that_came_while_the_runner_was_suspended_is_no_timeout() {
    with_long_enough_timeout(|seconds| {
        // The command suspends the runner itself, and only then replies.
        let suite = Suite::new();
        let command = format!("shell cd {}; kill -STOP $(cat pid); echo hi; touch replied", suite.root.display());
        suite.scenario("t", &format!("steps = [{{ command = '{command}', expect = 'hi', timeout = {seconds} }}]"));
        let mut runner = suite.program("sh").args(["-c", r#"echo $$ >pid; exec "$0" run"#, WAVETEST]).spawn().unwrap();
        eventually("it replies or gives up", || suite.path("replied").exists() || runner.try_wait().unwrap().is_some());
        if runner.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_secs(seconds));
            signal(runner.id(), libc::SIGCONT);
        }
        Output::wait(runner).code == 0
    });
}

/// A limit on file sizes makes writes fail partway, as a full disk does.
#[test]
fn a_full_disk_is_an_error_wherever_it_strikes() {
    let suite =
        Suite::with("matrix.n = [1, 2, 3]\nsteps = [{ for = { i = 'range(200)' }, steps = [{ assert = 'true' }] }]");
    suite.run(&[]).exits(0);
    let size = |file: &str| suite.out(file).len() as u64;
    for bytes in [0, 1000, size("logs/.support/health.cpp") + 20_000, 50_000, size("results.json") - 100] {
        let mut command = suite.command(&["run"]);
        limit(&mut command, libc::RLIMIT_FSIZE, bytes);
        Output::of(&mut command).exits(2).says("cannot write");
        assert!(!suite.path("target/wavetest/junit.xml").exists());
        suite.run(&["--resume"]).exits(0).says("3 passed");
    }
}

#[test]
fn a_second_run_on_one_results_folder_is_refused() {
    let suite =
        Suite::with("timeout = 1000\nsteps = [{ command = 'shell touch up; until [ -e go ]; do sleep 0.01; done' }]");
    let first = suite.spawn(&["run"]);
    eventually("the first is under way", || suite.path("target/wavetest/logs/t/scratch/up").exists());
    suite.run(&[]).exits(2).says("another run is writing");
    suite.write("target/wavetest/logs/t/scratch/go", "");
    Output::wait(first).exits(0);
    suite.write("mine/logs/precious", "").run(&["--out", "mine"]).exits(2).says("did not make");
    assert!(suite.path("mine/logs/precious").exists());
}

/// Run by root, this becomes another user, who shares root's lock files.
#[test]
fn an_ordinary_user_can_run_and_is_told_of_a_read_only_folder() {
    let suite = good_and_bad(2);
    let mode = |path: &std::path::Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    suite.run(&["--devices", "0", "--out", "first"]).exits(1);
    assert!(Command::new("cp").arg(WAVETEST).arg(suite.path("wavetest")).status().unwrap().success());
    let user = nix::unistd::geteuid().is_root().then_some(65534);
    chown(&suite.root, user, user).unwrap();
    mode(suite.folder.path(), 0o755);
    let run = |more: &[&str]| {
        let mut command = suite.program(suite.path("wavetest"));
        command.args(["run", "--devices", "0", "--cache", "cache"]).args(more);
        if let Some(user) = user {
            command.uid(user).gid(user);
        }
        Output::of(&mut command)
    };
    run(&[]).exits(1);
    assert_all_right(&suite, 2);
    fs::create_dir(suite.path("locked")).unwrap();
    mode(&suite.path("locked"), 0o555);
    run(&["--out", "locked"]).exits(2).says("Permission denied").says("locked");
}
