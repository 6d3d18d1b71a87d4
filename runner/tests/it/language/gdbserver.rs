//! The `gdbserver` target.

use super::SAMPLE;
use crate::support::{Output, Suite};

fn run(suite: &Suite, top: &str, steps: &str) -> Output {
    suite.scenario("t", &format!("{SAMPLE}\n{top}\nsteps = [{steps}]")).run(&["--target", "gdbserver"])
}

#[test]
fn gdbserver_runs_the_program_and_a_lost_server_is_no_pass() {
    crate::support::needed("gdbserver", "gdbserver");
    let steps = "{ run-to = 'add' }, { command = 'info connections', expect = 'extended-remote' }";
    let suite = Suite::with(&format!("{SAMPLE}\nsteps = [{steps}, {{ continue-to-exit = 0, expect = 'total 23' }}]"));
    suite.run(&["--target", "gdbserver"]).exits(0);
    suite.run(&["--target", "host"]).exits(1);
    let lost = "{ command = 'disconnect', expect = 'Ending' }, { run-to = 'add' }";
    suite.scenario("t", &format!("{SAMPLE}\nsteps = [{lost}]")).run(&["--target", "gdbserver"]).exits(1);
    assert_eq!(suite.statuses(), "PASS FAIL");
}

#[test]
fn a_server_that_dies_or_ends_badly_fails_the_test() {
    let suite = Suite::new();
    let parent = "int(open('/proc/%d/stat' % gdb.selected_inferior().pid).read().split()[3])";
    let kill =
        format!("{{ run-to = 'add' }}, {{ command = \"python import os; os.kill({parent}, 9)\", expect = '.*' }}");
    run(&suite, "", &kill).exits(1).says("server ended with status 137");

    let server = suite.script("server", "gdbserver \"$@\"; exit 3");
    suite.write("wavetest.toml", format!("targets.gdbserver.server = '{server}'"));
    for interpreter in ["cli", "mi"] {
        run(&suite, &format!("interpreter = '{interpreter}'"), "{ run-to = 'add' }").exits(1).says("with status 3");
    }
}

#[test]
fn the_server_runs_the_debuggers_executable_whatever_its_symbols() {
    let suite = Suite::new();
    suite.write("programs/other.c", "int main() { return 7; }");
    let builds = "builds.other.program = 'other.c'";
    let other = "{ command = 'exec-file ${builds.other}' }, { command = 'run', expect = 'exited with code 07' }";
    run(&suite, builds, other).exits(0);
    let symbols = "{ shell = ['objcopy', '--only-keep-debug', '${binary}', 'symbols'] },
        { command = 'symbol-file symbols', answer = 'y', expect = 'Reading' }, { run-to = 'add' }";
    run(&suite, "", symbols).exits(0);
}
