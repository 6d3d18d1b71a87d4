//! `wavetest submit`, on a real Slurm.

mod cluster;
mod faults;

use crate::support::{Output, Suite, eventually, needed, processes_in, signal};
use cluster::Cluster;
use std::collections::BTreeSet;
use std::process::Command;

const PASSES: &str = "steps = [{ print = '1', value = '1' }]";

/// Slurm's commands are all that the login node has on its PATH; the jobs get the usual one.
fn submit(cluster: &Cluster, suite: &Suite, arguments: &[&str], site_options: &[&str]) -> Command {
    let bin = suite.folder.path().join("bin");
    if std::fs::create_dir(&bin).is_ok() {
        for name in ["sbatch", "squeue", "scancel"] {
            std::os::unix::fs::symlink(needed(name, "slurm-client"), bin.join(name)).unwrap();
        }
    }
    let export = format!("--export=PATH={}", std::env::var("PATH").unwrap());
    let mut command = suite.command(&[&["submit"], arguments, &["--", &export], site_options].concat());
    command.env("SLURM_CONF", cluster.conf()).env("PATH", bin).env("SQUEUE_PARTITION", "nosuch");
    command
}

/// Six tests that note each start in `ran`. Those in `held` then stay in the debugger until `go` exists,
/// and would fail if Slurm's signal to their shell were taken for their own doing.
fn holding_suite(held: &[&str]) -> Suite {
    let suite = Suite::new();
    let root = suite.root.display();
    let hold = suite
        .script("hold", &format!("touch {root}/$1.held; until [ -e {root}/go ]; do sleep 0.05; done; echo released"));
    for name in ["a", "b", "c", "d", "e", "f"] {
        let wait = if held.contains(&name) { format!("{hold} {name}") } else { "echo released".to_string() };
        let step =
            format!("{{ command = 'shell echo {name} >>{root}/ran; {wait}', expect = 'released', timeout = 600 }}");
        suite.scenario(name, &format!("steps = [{step}, {{ print = '1', value = '1' }}]"));
    }
    suite
}

/// One test at a time and, with no earlier timings, in the order of their names.
const IN_ORDER: [&str; 6] = ["--shards", "2", "-j", "1", "--cache", "cache"];

fn starts(suite: &Suite) -> String {
    let mut names: Vec<_> = suite.read("ran").lines().map(str::to_string).collect();
    names.sort();
    names.concat()
}

fn wait_until_held(suite: &Suite, name: &str) {
    eventually("the test is under way", || suite.path(&format!("{name}.held")).exists());
}

/// The `wavetest run` of this shard, among the processes that this test started.
fn runner_of(suite: &Suite, shard: &str) -> u32 {
    let is_runner = |pid: &u32| {
        let read = |name| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
        read("comm") == "wavetest\n" && read("cmdline").contains(&format!("--shard\0{shard}\0"))
    };
    processes_in(&suite.root).into_iter().find(is_runner).unwrap()
}

#[test]
fn shards_run_on_both_nodes_with_gpus_and_runs_options() {
    let (cluster, suite) = (Cluster::start(), Suite::named("c++ (x) 100%a 'q'"));
    suite.write("wavetest.toml", "targets.host.devices.variable = 'ROCR_VISIBLE_DEVICES'");
    let scenario = "program = 'sample.c'\ndefines.START = 1\ngpu = 'exclusive'\nmatrix.n = [1, 2, 3, 4]
        steps = [{ print = 'counter', value = '5' }, { assert = 'n != 4' }]";
    suite.scenario("it's", scenario).scenario("it's not", PASSES).scenario("other", PASSES);
    let arguments = ["--shards", "2", "--define", "START=5", "--skip", "s not", "it's"];
    let output = Output::of(&mut submit(&cluster, &suite, &arguments, &["--time=5"]));
    output.exits(1).says("submitted 2 shards").says("PASS [").says("4 tests: 1 failed, 3 passed");
    let results = suite.results();
    let attempts: Vec<_> = results["tests"].as_array().unwrap().iter().map(|test| &test["attempts"][0]).collect();
    let places: BTreeSet<_> = attempts.iter().map(|it| format!("{} {}", it["host"], it["devices"])).collect();
    assert_eq!(Vec::from_iter(places), [r#""n1" ["0"]"#, r#""n2" ["0"]"#]);
    assert!(suite.out("report.html").contains("n2 <b>device 0</b>"));
    assert!(suite.out("shards/2.log").contains("1 failed"));
    let jobs = cluster.call("squeue", &["--noheader", "--states=all", "--format=%l %b"]).stdout;
    assert_eq!(jobs.lines().filter(|job| job.starts_with("5:00 ") && job.ends_with("gpu:1")).count(), 2, "{jobs}");

    // Only a node can tell that the results still hold. The options are those of the first submission.
    Output::of(&mut submit(&cluster, &suite, &["--shards", "2", "--resume"], &[])).exits(1).says("4 tests");
    assert_eq!(suite.results()["tests"], results["tests"]);
    suite.edit("scenarios/it's.toml", "n != 4", "n != 5");
    let rerun = [&arguments[..], &["--rerun-failed"]].concat();
    Output::of(&mut submit(&cluster, &suite, &rerun, &["-p", "nosuch"])).exits(2).says("invalid partition");
    assert_eq!((&suite.results()["tests"], &suite.results()["verdict"]), (&results["tests"], &"error".into()));
    Output::of(&mut submit(&cluster, &suite, &rerun, &["-p", "second"])).exits(0).says("4 tests: 4 passed");
    assert_ne!(suite.result("it's[n=1]"), results["tests"][0], "its scenario was edited");
}

#[test]
fn shards_killed_midway_go_on_where_they_stopped() {
    let (cluster, suite) = (Cluster::start(), holding_suite(&["c", "d"]));
    let submitted = submit(&cluster, &suite, &IN_ORDER, &[]).spawn().unwrap();
    wait_until_held(&suite, "c");
    wait_until_held(&suite, "d");
    // One dies without warning; Slurm ends the other, as at a time limit.
    signal(runner_of(&suite, "1/2"), libc::SIGKILL);
    cluster.call("scancel", &["1_2"]).exits(0);
    eventually("both tests have started again", || {
        starts(&suite).starts_with("abccdd") || starts(&suite).contains('f')
    });
    suite.write("go", "");
    let output = Output::wait(submitted).exits(0).says("6 tests: 6 passed");
    output.says("shard 1/2 was lost (FAILED on n").says("shard 2/2 was lost (CANCELLED on n");
    assert_eq!(starts(&suite), "abccddef");
    assert_eq!(suite.sum().len(), 12);
}

#[test]
fn ctrl_c_cancels_every_job_and_resume_completes_the_run() {
    let (cluster, suite) = (Cluster::start(), holding_suite(&["d", "e"]));
    // The third shard waits for a GPU.
    let arguments = [&["--shards", "3"], &IN_ORDER[2..]].concat();
    let submitted = submit(&cluster, &suite, &arguments, &[]).spawn().unwrap();
    wait_until_held(&suite, "d");
    wait_until_held(&suite, "e");
    Output::of(&mut submit(&cluster, &suite, &arguments, &[])).exits(2).says("another run is writing");
    signal(submitted.id(), libc::SIGINT);
    Output::wait(submitted)
        .exits(130)
        .says("cancelled Slurm job 1")
        .says("2 tests: 2 passed")
        .says("4 tests did not run");
    assert_eq!(cluster.queue(), "");
    eventually("nothing is left running", || processes_in(&suite.root).is_empty());
    assert!(suite.out("gdb.sum").contains("UNRESOLVED: scenarios/f.exp: f did not run"));

    suite.write("go", "");
    Output::of(&mut submit(&cluster, &suite, &["--shards", "2", "--resume"], &[])).exits(2).says("give --shards 3");
    let resume = [&arguments[..], &["--resume"]].concat();
    Output::of(&mut submit(&cluster, &suite, &resume, &[])).exits(0).says("6 tests: 6 passed");
    assert_eq!(starts(&suite), "abcddeef");
}

#[test]
fn a_shard_that_never_finishes_is_an_error_that_quotes_its_job() {
    let (cluster, suite) = (Cluster::start(), Suite::with(PASSES));
    let arguments = ["--shards", "1", "--resubmits", "1", "--debugger", "/nosuch/gdb"];
    // The partition has one node, so that node must get the second job too.
    let output = Output::of(&mut submit(&cluster, &suite, &arguments, &["-p", "second"])).exits(2);
    output
        .says("shard 1/1 did not finish in 2 jobs (FAILED on n2, FAILED on n2)")
        .says("| error: the target `host` is not usable");
    assert_eq!(suite.statuses(), "UNRESOLVED");
    assert!(suite.out("report.html").contains("Ended with an error"));
}

#[test]
fn mistakes_are_found_before_anything_is_submitted() {
    let suite = Suite::with(PASSES);
    let submit = |arguments: &[&str]| {
        Output::of(suite.command(&[&["submit", "--shards", "2"], arguments].concat()).env("PATH", "/nosuch"))
    };
    submit(&["nosuch"]).exits(4).says("no test is selected");
    submit(&["--shard", "1/2"]).exits(2).says("gives each job its --shard");
    submit(&["--target", "hots"]).exits(2).says("hots");
    submit(&["--known-failures", "nosuch.toml"]).exits(2).says("cannot read nosuch.toml");
    submit(&["--rerun-failed"]).exits(2).says("from an earlier `submit`");
    submit(&["--", "--array=1-9"]).exits(2).says("`--array=1-9` cannot be passed");
    submit(&["--", "--out", "x"]).exits(2).says("`--out` cannot be passed");
    submit(&[]).exits(2).says("cannot start sbatch");
    suite.write("mine/shards/keep", "");
    submit(&["--out", "mine"]).exits(2).says("did not make");
    suite.scenario("bad", "steps = [{ prnt = '1' }]");
    submit(&[]).exits(2).says("scenarios/bad.toml");
}

#[test]
fn scripts_and_scenarios_in_two_jobs_keep_four_devices_busy_and_never_share_one() {
    let (cluster, suite) = (Cluster::start(), crate::scripts::mixed_suite());
    let locks = suite.path("locks");
    let shards = ["--shards", "2", "--gpus", "0", "-j", "2", "--dejagnu", "testsuite", "--max-test-time", "300"];
    let devices = ["--devices", "0,1,2,3", "--lock-dir", locks.to_str().unwrap()];
    Output::of(&mut submit(&cluster, &suite, &[&shards[..], &devices].concat(), &[]))
        .exits(0)
        .says("8 tests: 8 passed");
    assert_eq!(suite.result("gdb.rocm/a")["kind"], "script");
    assert!(suite.out("gdb.log").contains("PASS: gdb.rocm/d.exp: held"));
}

#[test]
fn a_baseline_labels_and_a_bound_on_the_run_hold_for_all_shards() {
    let (cluster, suite) = (Cluster::start(), Suite::new());
    suite.scenario("a", PASSES).scenario("b", "steps = [{ print = '1', value = '2' }]");
    let night = |out: &str, more: &[&str]| {
        let arguments = [&["--shards", "2", "--baseline", "nights", "--out", out, "--label", "commit=1f3a"], more];
        Output::of(&mut submit(&cluster, &suite, &arguments.concat(), &[]))
    };
    night("nights/1", &[]).exits(1);
    night("nights/2", &[]).exits(0).says("nights/1 (commit=1f3a): 0 regressions, 1 old failure");
    suite.scenario("a", "steps = [{ shell = ['sleep', '1000'], timeout = 1000 }]");
    night("nights/3", &["--max-run-time", "5"]).exits(2).says("the run reached --max-run-time");
    assert!(suite.read("nights/3/results.json").contains(r#""verdict": "out-of-time""#));
}
