//! `[probes.NAME]`.

use super::{assert_shows, judge_with_replay, refused};
use crate::support::Suite;

const PROBES: &str = "
    defaults.forbid = 'LOUD'
    probes.shouts.steps = [{ command = 'echo LOUD', expect = 'LOUD' }]
    probes.adds.steps = [{ print = '1 + 1', value = '2' }]
    probes.lanes.steps = [{ command = 'info lanes', expect = 'Id' }]
    probes.crashes.steps = [{ command = 'maint internal-error no', expect = '.*' }]
    probes.hangs.steps = [{ wait = 'never', timeout = 0.1 }]";

fn suite() -> Suite {
    let suite = Suite::new();
    suite.write("wavetest.toml", PROBES);
    suite
}

#[test]
fn a_probe_is_true_false_or_an_error() {
    let output = judge_with_replay(
        &suite(),
        "",
        &[
            ("PASS", "{ requires = 'probes.adds', print = '1', value = '1' }"),
            ("UNSUPPORTED", "{ requires = 'probes.lanes', print = '1', value = '2' }"),
            ("FAIL", "{ when = 'not probes.lanes', print = '1', value = '2' }"),
            ("UNRESOLVED", "{ when = 'probes.crashes', print = '1' }"),
            ("UNRESOLVED", "{ when = 'probes.crashes | default(false)', print = '1' }"),
            ("UNRESOLVED", "{ when = 'probes.shouts', print = '1' }"),
            ("UNRESOLVED", "{ when = 'not probes.hangs', print = '1' }"),
        ],
    );
    assert_shows(&output, &["the probe `crashes` has no answer", "logs/probes.crashes"]);
    refused(&suite(), "steps = [{ when = 'probes.add', print = '1' }]", "did you mean `adds`");
}

#[test]
fn a_probe_decides_a_scenarios_requires() {
    let suite = suite();
    for probe in ["adds", "lanes", "crashes"] {
        suite.scenario(probe, &format!("requires = 'probes.{probe}'\nsteps = [{{ print = '1', value = '1' }}]"));
    }
    suite.run(&[]).exits(1);
    let outcomes = ["adds", "lanes", "crashes"].map(|name| suite.result(name)["outcome"].clone());
    assert_eq!(outcomes, ["passed", "skipped", "failed"]);
}

#[test]
fn a_probe_runs_once_and_only_if_a_test_asks() {
    let suite = Suite::with("matrix = { n = [1, 2, 3] }\nrequires = 'probes.used'\nsteps = [{ print = '${n}' }]");
    let probe = |name: &str| {
        let log = suite.path("probed");
        format!("probes.{name}.steps = [{{ shell = ['sh', '-c', 'echo {name} >> {}'] }}]\n", log.display())
    };
    suite.write("wavetest.toml", probe("used") + &probe("unused")).run(&["-j", "3"]).exits(0);
    assert_eq!(suite.read("probed"), "used\n");
}

#[test]
fn a_targets_probe_wins_and_an_edited_probe_makes_results_stale() {
    let suite = suite();
    suite.scenario("t", "steps = [{ assert = 'probes.adds' }]").run(&[]).exits(0);
    let own = "targets.host.probes.adds.steps = [{ print = '1 + 1', value = '3' }]";
    suite.write("wavetest.toml", format!("{PROBES}\n{own}")).run(&["--resume"]).exits(1);
}

#[test]
fn a_replay_does_not_keep_the_answer_of_an_edited_probe() {
    let suite = Suite::with("steps = [{ print = '1' }, { when = 'probes.p', assert = 'false' }]");
    let probe = "[probes.p]\nprogram = 'sample.c'\nsteps = [{ print = 'counter', value = '18' }]";
    suite.write("wavetest.toml", probe).run(&["--out", "recorded"]).exits(0);
    let replay = || suite.run(&["--replay", "recorded"]);
    suite.write("wavetest.toml", format!("patterns.other = 'x'\n{probe}"));
    replay().exits(0);
    suite.edit("wavetest.toml", "18", "17");
    replay().exits(1).says("other probes");
    suite.write("wavetest.toml", probe).edit("programs/sample.c", "17", "18");
    replay().exits(1).says("programs/sample.c changed");
}
