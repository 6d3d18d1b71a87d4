//! `--test-wrapper`: each attempt runs inside one command.

use crate::support::{Output, Suite, eventually, needed, processes_in, signal, with_long_enough_timeout};

/// Starts a session, and leaves a mark until it has cleaned up, which it does slowly and aloud.
const SESSION: &str = r#"here=$(dirname "$0")
touch "$here/open-$$"
sleep 1000 &
SESSION=session-$$-secret "$@"
sleep 0.2
echo cleaning up
rm "$here/open-$$"
echo >>"$here/closed""#;

const PRINT: &str = "steps = [{ print = '1', value = '1' }]";

/// Gives the number of sessions that have cleaned up.
#[track_caller]
fn closed_sessions(suite: &Suite) -> usize {
    let names: Vec<_> = suite.root.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert!(!names.iter().any(|name| name.to_string_lossy().starts_with("open-")), "{names:?}");
    assert_eq!(processes_in(&suite.root), [0_u32; 0]);
    suite.read("closed").lines().count()
}

#[test]
fn all_processes_of_an_attempt_share_one_session_and_no_other_attempt_does() {
    let suite = Suite::with(
        r#"matrix = { n = [1, 2] }
        vars = { note = "echo $SESSION >>" }
        steps = [
          { command = "shell ${note} ${programs}/seen-${n}" },
          { shell = ["sh", "-c", "${note} ${programs}/seen-${n}"] },
          { spawn = ["sh", "-c", "${note} ${programs}/seen-${n}; echo up; sleep 1000"], as = "it", ready = "up" },
          { restart = { interpreter = "mi" } },
          { command = "shell ${note} ${programs}/seen-${n}", expect = "done" },
        ]"#,
    );
    suite.run(&["-j", "2", "--test-wrapper", &suite.script("session", SESSION)]).exits(0);
    let sessions = [1, 2].map(|n| {
        let seen = suite.read(&format!("programs/seen-{n}"));
        let first = seen.lines().next().unwrap().to_string();
        assert!(first.starts_with("session-"));
        assert_eq!(seen, format!("{first}\n").repeat(4));
        first
    });
    assert_ne!(sessions[0], sessions[1]);
    assert_eq!(closed_sessions(&suite), 2);
    Output::of(suite.program("grep").args(["-r", "[0-9]-secret", "target/wavetest"])).exits(1);
}

#[test]
fn limits_and_variables_reach_the_program_and_the_scenarios_own_win() {
    let suite = Suite::with(
        r#"program = "sample.c"
        env = { OWN = "scenario", UNSET = false }
        steps = [
          { run-to = "main" },
          { command = "shell echo $(ulimit -n) $OWN $ADDED $TERM [$UNSET$NO_COLOR]", expect = '123 scenario a vt100 \[\]' },
          { command = "pipe info proc | awk '/^process/ { system(\"cat /proc/\" $2 \"/limits\") }'", expect = 'open files +123' },
          { shell = ["sh", "-c", "echo $(ulimit -n) $OWN $ADDED [$UNSET]"], expect = '123 scenario a \[\]' },
        ]"#,
    );
    let wrapper = "prlimit --nofile=123 env -u NO_COLOR OWN=wrapper UNSET=wrapper ADDED=a TERM=vt100";
    suite.run(&[]).exits(1);
    assert_eq!(suite.statuses().matches("FAIL").count(), 3);
    suite.run(&["--test-wrapper", wrapper]).exits(0);

    let script = suite.path("target/wavetest").join(suite.result("t")["attempts"][0]["folder"].as_str().unwrap());
    let again = Output::of(&mut suite.program(script.join("repro.sh"))).exits(0);
    again.says("123 scenario a vt100 []").says("123 scenario a []");
}

#[test]
fn a_wrapper_may_have_its_own_mounts_pids_and_network() {
    let suite = Suite::with(
        r#"program = "spin.c"
        steps = [
          { shell = ["test", "-e", "${programs}/mount/inside"] },
          { command = "shell ls ${programs}/mount", expect = "inside" },
          { command = "run", no-wait = true },
          { wait = "up" },
          { interrupt = true, expect = "SIGINT" },
          { restart = {} },
          { spawn = ["${binary}"], as = "spinner", ready = "up" },
          { command = "attach ${spinner.pid}", expect = "Attaching" },
        ]"#,
    );
    suite.write(
        "programs/spin.c",
        "#include <stdio.h>\n#include <unistd.h>\nint main() { puts(\"up\"); for (;;) pause(); }",
    );
    suite.write("programs/mount/outside", "");
    let unshare = needed("unshare", "util-linux");
    let namespaces = ["--map-root-user", "--net", "--pid", "--fork", "--mount-proc"];
    if Output::of(suite.program(&unshare).args(namespaces).arg("true")).code != 0 {
        return eprintln!("skipped: this machine allows no user namespace");
    }
    let mount = r#"cd "$(dirname "$0")/programs" && mount -t tmpfs none mount && touch mount/inside && exec "$@""#;
    let mount = suite.script("mount", mount);
    suite.run(&["--test-wrapper", &format!("unshare {} {mount}", namespaces.join(" "))]).exits(0);
    assert!(!suite.path("programs/mount/inside").exists());
    suite.run(&["--test-wrapper", "unshare --map-root-user --pid --fork"]).exits(2).says("must mount it");
}

#[test]
fn a_wrapper_cleans_up_after_a_timeout_and_after_the_bound() {
    let suite = Suite::with("steps = [{ command = 'shell sleep 1000', timeout = 0.1 }]");
    let session = suite.script("session", SESSION);
    suite.run(&["--test-wrapper", &session]).exits(1).says("timed out");
    assert_eq!(closed_sessions(&suite), 1);
    // On a slow machine the bound comes before the wrapper has started its command.
    with_long_enough_timeout(|seconds| {
        suite.scenario("t", "steps = [{ command = 'shell sleep 1000', timeout = 1000 }]");
        suite.run(&["--test-wrapper", &session, "--max-test-time", &seconds.to_string()]).code == 1
    });
    assert_eq!(closed_sessions(&suite), 2);
}

#[test]
fn a_wrapper_cleans_up_when_the_runner_is_stopped_or_killed() {
    for number in [libc::SIGINT, libc::SIGKILL] {
        let suite =
            Suite::with("steps = [{ command = 'shell touch ${programs}/started; sleep 1000', timeout = 1000 }]");
        let runner = suite.spawn(&["run", "--test-wrapper", &suite.script("session", SESSION)]);
        eventually("the test starts", || suite.path("programs/started").exists());
        signal(runner.id(), number);
        let output = Output::wait(runner);
        if number == libc::SIGINT {
            output.exits(130);
        } else {
            eventually("nothing is left", || processes_in(&suite.root).is_empty());
        }
        assert_eq!(closed_sessions(&suite), 1);
    }
}

#[test]
fn a_wrapper_that_starts_nothing_is_the_machines_trouble() {
    let suite = Suite::with(PRINT);
    for (body, message) in [
        ("echo no licence; exit 3", "exited with code 3 before its command had started\nno licence"),
        ("exit 0", "exited with code 0 before its command had started"),
    ] {
        suite.run(&["--test-wrapper", &suite.script("session", body)]).exits(2).says(message);
        assert_eq!(suite.results()["tests"], serde_json::json!([]));
    }
    let hangs = suite.script("session", "sleep 1000");
    suite.run(&["--test-wrapper", &hangs, "--timeout-factor", "0.001"]).exits(2).says("its command within 300ms");
    suite.run(&["--test-wrapper", &hangs, "--max-test-time", "0.1"]).exits(2).says("within --max-test-time");
    assert_eq!(processes_in(&suite.root), [0_u32; 0]);
}

#[test]
fn a_wrapper_that_fails_later_fails_the_test_and_its_replay() {
    // The step ends the process `$VICTIM`, and waits until it is dead.
    let suite = Suite::with(
        r#"steps = [
          { print = '1', value = '1' },
          { shell = ["sh", "-c", "[ -z $VICTIM ] || { kill $VICTIM; while [ -e /proc/$VICTIM ]; do sleep 0.01; done; }"] },
        ]"#,
    );
    for (body, message) in [
        (r#""$@"; echo the emulator crashed; exit 3"#, "the emulator crashed"),
        (r#"VICTIM=$$ "$@"; exit 0"#, "the test wrapper was killed by SIGTERM"),
        (r#"sh -c 'VICTIM=$$ exec "$@"' sh "$@"; exit 0"#, "while the test was running"),
    ] {
        suite.run(&["--test-wrapper", &suite.script("session", body)]).exits(1).says(message);
        assert_eq!(suite.sum().last().unwrap(), "UNRESOLVED: test wrapper");
        suite.run(&["--replay", "target/wavetest"]).exits(1).says(message);
        assert_eq!(processes_in(&suite.root), [0_u32; 0]);
    }
}

#[test]
fn a_wrapper_that_does_not_exit_is_ended_and_fails_the_test() {
    let suite = Suite::with("steps = [{ assert = 'true' }]");
    let session = suite.script("session", r#"trap 'touch "$0.ended"; exit 0' TERM; "$@"; sleep 1000"#);
    with_long_enough_timeout(|seconds| {
        // The wrapper gets 300 seconds to start, times the factor.
        let factor = (seconds as f64 / 300.0).to_string();
        suite.run(&["--test-wrapper", &session, "--timeout-factor", &factor]).text().contains("was still there")
    });
    assert_eq!(suite.statuses(), "PASS UNRESOLVED");
    assert!(suite.path("session.ended").exists());
    assert_eq!(processes_in(&suite.root), [0_u32; 0]);
}

#[test]
fn the_health_probe_and_doctor_run_inside_a_wrapper_that_has_the_device() {
    let suite = Suite::with("gpu = 'exclusive'\nsteps = [{ shell = ['sh', '-c', 'test $EMULATED = 7'] }]");
    suite.write("wavetest.toml", "targets.host.health-check = ['sh', '-c', 'test \"$EMULATED\" = 7']");
    let session = suite.script("session", r#"EMULATED=$WAVETEST_DEVICE "$@""#);
    suite.run(&["--devices", "7", "--test-wrapper", &session]).exits(0);
    suite.run(&["--devices", "7", "--test-wrapper", "env"]).exits(2).says("health probe exited with code 1");
    suite.run(&["--devices", "7", "--test-wrapper", "false"]).exits(2).says("before its command had started");

    let doctor = |wrapper: &str| suite.wavetest(&["doctor", "--devices", "7", "--test-wrapper", wrapper]);
    doctor(&session).exits(0).says("device 7: the target's `health-check` passed");
    doctor("env").exits(2).says("its health probe exited with code 1");
    doctor("false").exits(2).says("before its command had started");
    suite.write("wavetest.toml", "");
    doctor("env").exits(0).says("the debugger works inside the test wrapper");
}
