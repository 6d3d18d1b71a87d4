//! Bad nodes, held and requeued jobs, and Slurm commands that misbehave.

use super::cluster::Cluster;
use super::{IN_ORDER, PASSES, holding_suite, starts, submit, wait_until_held};
use crate::support::{Output, Suite, eventually, needed, processes_in, signal};
use std::process::Command;

const ONE_SHARD: [&str; 2] = ["--shards", "1"];

/// Puts a script in place of one of Slurm's commands. In it, `$real` is the command itself.
fn wrap(suite: &Suite, name: &str, body: &str, command: &mut Command) {
    let (real, path) = (needed(name, "slurm-client"), std::env::var("PATH").unwrap());
    suite.script(&format!("wrappers/{name}"), &format!("real={}; PATH='{path}'\n{body}", real.display()));
    let folders = [suite.path("wrappers"), suite.folder.path().join("bin")];
    command.env("PATH", std::env::join_paths(folders).unwrap());
}

fn jobs(cluster: &Cluster, states: &str, format: &str) -> String {
    std::thread::sleep(std::time::Duration::from_millis(100));
    cluster.call("squeue", &["--noheader", "--array", "--states", states, "--format", format]).exits(0).stdout
}

#[test]
fn a_node_with_no_working_gpu_is_named_and_gets_no_further_job() {
    let suite = holding_suite(&["a", "b"]);
    suite.scenario("a", "gpu = 'exclusive'\nsteps = [{ print = '1', value = '1' }]");
    suite.edit("scenarios/b.toml", "steps", "gpu = 'exclusive'\nsteps");
    let check = "health-check = ['sh', '-c', '[ $WAVETEST_DEVICE != broken ]']";
    suite.write("wavetest.toml", format!("[targets.host]\ndevices.variable = 'ROCR_VISIBLE_DEVICES'\n{check}"));
    let prolog = suite.script("prolog", "[ $SLURMD_NODENAME != n1 ] || echo export ROCR_VISIBLE_DEVICES=broken");
    let cluster = Cluster::with(&format!("TaskProlog={prolog}\nNodeName=n3 NodeAddr=127.0.0.1 State=FUTURE"));
    let arguments = [&IN_ORDER[..], &["--resubmits", "1", "--exact", "a", "b"]].concat();
    let submitted = submit(&cluster, &suite, &arguments, &["-x", "n3"]).spawn().unwrap();
    // The good node is busy, and the bad one is free. The site's own exclusion stays.
    wait_until_held(&suite, "b");
    eventually("the lost shard waits for the good node", || jobs(&cluster, "PENDING", "%x") == "n[1,3]\n");
    suite.write("go", "");
    let output = Output::wait(submitted).exits(0).says("2 tests: 2 passed");
    output.says("was lost (FAILED on n1)").says("jobs failed on these nodes: n1\n");
}

#[test]
fn attempts_outlive_their_jobs_and_are_reported_if_the_test_never_finishes() {
    let (cluster, suite) = (Cluster::start(), Suite::new());
    // The second and the fourth try last until their job is ended. The others fail.
    let root = suite.root.display();
    let body = format!("cd {root}; echo >>ran; n=$(wc -l <ran); case $n in 2|4) touch $n.held; sleep 1000; esac");
    let script = suite.script("try", &body);
    suite.scenario(
        "t",
        &format!("steps = [{{ name = 'try', command = 'shell {script}', expect = 'no', timeout = 600 }}]"),
    );
    let arguments = [&ONE_SHARD[..], &["--retries", "2", "--resubmits", "1"]].concat();
    let submitted = submit(&cluster, &suite, &arguments, &[]).spawn().unwrap();
    for start in ["2", "4"] {
        wait_until_held(&suite, start);
        cluster.call("scancel", &["--me"]).exits(0);
    }
    let output = Output::wait(submitted).exits(2).omits("did not run");
    output.says("t did not finish: 2 attempts failed, the last at `try`").says("| t was interrupted after");
    assert!(suite.sum()[0].starts_with("UNRESOLVED: t did not finish (2 attempts failed"), "{:?}", suite.sum());
    assert!(suite.out("junit.xml").contains("it did not finish: 2 attempts failed"));
    assert!(suite.out("logs/t/attempt-2/repro.sh").contains(&script));

    Output::of(&mut submit(&cluster, &suite, &["--shards", "1", "--resume"], &[])).exits(1).says("1 failed");
    assert_eq!((suite.result("t")["attempts"].as_array().unwrap().len(), suite.read("ran").len()), (3, 5));
}

#[test]
fn shards_with_different_debuggers_are_reported_together_and_do_not_pass() {
    let (cluster, suite) = (Cluster::start(), holding_suite(&["b"]));
    let debugger = suite.script("debugger", "exec gdb \"$@\"");
    let arguments = [&IN_ORDER[..], &["--debugger", &debugger, "--exact", "a", "b"]].concat();
    let submitted = submit(&cluster, &suite, &arguments, &[]).spawn().unwrap();
    wait_until_held(&suite, "b");
    eventually("the first shard has ended", || jobs(&cluster, "COMPLETED", "%K") == "1\n");
    suite.script("debugger", "exec gdb \"$@\" # rebuilt");
    suite.write("go", "");
    Output::wait(submitted).exits(2).says("2 tests: 2 passed").says("differ in their debugger");
    assert_eq!(suite.results()["verdict"], "error");
    assert_eq!(suite.statuses(), "PASS PASS PASS PASS UNRESOLVED");

    Output::of(&mut submit(&cluster, &suite, &["--shards", "2", "--resume"], &[])).exits(0).says("2 tests: 2 passed");
    assert_eq!(starts(&suite), "aabb");
}

#[test]
fn a_job_that_sbatch_does_not_name_is_found_in_the_queue() {
    let (cluster, suite) = (Cluster::start(), Suite::with(PASSES));
    let faults = ["exec $real --quiet \"$@\"", "$real \"$@\" >/dev/null; echo Socket timed out >&2; exit 1"];
    for (fault, id) in faults.into_iter().zip(1..) {
        let mut command = submit(&cluster, &suite, &ONE_SHARD, &[]);
        wrap(&suite, "sbatch", fault, &mut command);
        Output::of(&mut command).exits(0).says(&format!("as Slurm job {id}\n")).says("1 passed");
    }
    // Neither an earlier job nor the record of a refused one is taken for a new job.
    Output::of(&mut submit(&cluster, &suite, &ONE_SHARD, &["--test-only"])).exits(2).says("sbatch gave no job id");
    Output::of(&mut submit(&cluster, &suite, &ONE_SHARD, &["-x", "n1,n2"])).exits(2).says("sbatch failed");
}

#[test]
fn a_signal_ends_submit_and_its_job_while_a_slurm_command_hangs() {
    let (cluster, suite) = (Cluster::start(), Suite::with(PASSES));
    let hangs_after_submitting = "$real \"$@\" >/dev/null; touch sbatch.held; sleep 1000";
    let hangs_once = "case $* in *%T*) [ -e squeue.held ] || { touch squeue.held; sleep 1000; } esac; $real \"$@\"";
    for (name, fault) in [("squeue", hangs_once), ("sbatch", hangs_after_submitting)] {
        let mut command = submit(&cluster, &suite, &ONE_SHARD, &["--begin=now+1hour"]);
        wrap(&suite, name, fault, &mut command);
        let submitted = command.spawn().unwrap();
        wait_until_held(&suite, name);
        signal(submitted.id(), libc::SIGTERM);
        Output::wait(submitted).exits(143).says("cancelled Slurm job").says("1 test did not run");
        assert_eq!(cluster.queue(), "");
        eventually("nothing is left running", || processes_in(&suite.root).is_empty());
    }
}

#[test]
fn a_job_that_cannot_start_by_itself_is_given_up_unless_released_in_time() {
    let (cluster, suite) = (Cluster::start(), Suite::with(PASSES));
    let submitted = submit(&cluster, &suite, &ONE_SHARD, &["--hold", "--quiet"]).spawn().unwrap();
    eventually("the job is held", || jobs(&cluster, "PENDING", "%r") == "JobHeldUser\n");
    cluster.call("scontrol", &["release", "1"]).exits(0);
    Output::wait(submitted).exits(0).says("1 passed");

    let causes = [
        ("--hold", "JobHeldUser"),
        ("--dependency=afternotok:1", "DependencyNeverSatisfied"),
        // Slurm says PartitionConfig at first, and PartitionNodeLimit later.
        ("--nodes=3", "Partition"),
    ];
    for (option, reason) in causes {
        let mut command = submit(&cluster, &suite, &["--shards", "1", "--hold-limit", "0"], &[option]);
        Output::of(&mut command).exits(2).says(&format!("shard 1/1 was held for 0 minutes (PENDING: {reason}"));
        assert_eq!((cluster.queue().as_str(), suite.statuses().as_str()), ("", "UNRESOLVED"));
    }
}

#[test]
fn a_job_that_slurm_holds_after_a_failed_launch_is_replaced() {
    let suite = Suite::with(PASSES);
    let fails_once = suite.script("prolog", &format!("! /bin/mkdir {}/failed", suite.root.display()));
    let cluster = Cluster::with(&format!("Prolog={fails_once}"));
    let output = Output::of(&mut submit(&cluster, &suite, &ONE_SHARD, &[])).exits(0).says("1 passed");
    output.says("launch failed requeued held); resubmitting").says("cancelled Slurm job 1_1");
    assert_eq!(cluster.queue(), "");
}

#[test]
fn a_job_that_comes_back_after_it_has_ended_has_no_twin() {
    let (cluster, suite) = (Cluster::start(), holding_suite(&["a"]));
    let mut command = submit(&cluster, &suite, &["--shards", "1", "--exact", "a"], &[]);
    // One look finds the running job PREEMPTED. The second look after it leaves a mark.
    let preempts_once = "[ -e a.held ] && echo >>looks && n=$(wc -l <looks)
        case $n in 1) $real \"$@\" | sed s/RUNNING/PREEMPTED/; exit;; 3) touch looked.held; esac; $real \"$@\"";
    wrap(&suite, "squeue", preempts_once, &mut command);
    let submitted = command.spawn().unwrap();
    wait_until_held(&suite, "looked");
    assert_eq!(jobs(&cluster, "all", "%F %T"), "1 RUNNING\n");

    // Slurm requeues this one only after its shard has another job.
    cluster.call("scancel", &["1"]).exits(0);
    eventually("the test has started again", || starts(&suite) == "aa");
    cluster.call("scontrol", &["requeue", "1_1"]).exits(0);
    eventually("only the new job is left", || jobs(&cluster, "PENDING,RUNNING", "%F") == "2\n");
    suite.write("go", "");
    Output::wait(submitted).exits(0).says("cancelled Slurm job 1_1").says("1 passed");
    assert_eq!(starts(&suite), "aa");
}
