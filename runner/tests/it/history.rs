//! `wavetest history`, on the results of real runs.

use crate::support::{Suite, project};
use serde_json::{Value, json};

/// Two weeks of real gdb on three stand-in devices. `gdb.rocm/radix` breaks in night 9, `flaky` fails its
/// first attempt every third night, and device 1 gives wrong answers from night 6.
fn two_weeks() -> Suite {
    let suite = Suite::new();
    let device = format!("gpu = 'exclusive'\nmatrix.n = {:?}", Vec::from_iter(0..9));
    let check = "cd $0; test ! -e bad-$WAVETEST_DEVICE";
    suite.scenario(
        "plain",
        &format!("{device}\nsteps = [{{ shell = ['sh', '-c', '{check}', '{}'] }}]", suite.root.display()),
    );
    suite.scenario("gdb.rocm/radix", "steps = [{ print = '42', value = '42' }]");
    suite.scenario(
        "flaky",
        &format!("steps = [{{ shell = ['sh', '-c', '! rm {}'] }}]", suite.path("bad-luck").display()),
    );
    suite.write("wavetest.toml", "targets.host.health-check = ['true']");
    for night in 1..=14 {
        let radix = if night >= 9 { 16 } else { 10 };
        let debugger = suite.script("debugger", &format!(r#"exec gdb -iex 'set output-radix {radix}' "$@""#));
        if night % 3 == 0 {
            suite.write("bad-luck", "");
        }
        if night == 6 {
            suite.write("bad-1", "");
        }
        let (out, label) = (format!("nights/{night:02}"), format!("commit=c{night}"));
        let options = ["--devices", "0,1,2", "--retries", "1", "--baseline", "nights", "--debugger", &debugger];
        suite.run(&[&options[..], &["--out", &out, "--label", &label]].concat()).exits((night == 9).into());
    }
    suite
}

fn as_json(suite: &Suite, runs: &[&str]) -> Value {
    serde_json::from_str(&suite.wavetest(&[&["history", "--format", "json"], runs].concat()).exits(0).stdout).unwrap()
}

#[test]
fn it_names_a_regression_a_flaky_test_and_a_bad_device_and_nothing_else() {
    let suite = two_weeks();
    let history = as_json(&suite, &["nights"]);
    let devices: Vec<_> =
        history["bad_devices"].as_array().unwrap().iter().map(|it| it["device"].as_str().unwrap()).collect();
    assert!(matches!(devices[..], [device] if device.starts_with("device 1 on ")), "{devices:?}");
    let mut found = Vec::new();
    for test in history["tests"].as_array().unwrap() {
        // A busy machine may really make a test slower.
        let topics = ["failing", "flaky", "follows_device", "fixed"].into_iter().filter(|topic| !test[topic].is_null());
        found.extend(topics.map(|topic| format!("{} is {topic}", test["name"].as_str().unwrap())));
    }
    assert_eq!(found, ["flaky is flaky", "gdb.rocm/radix is failing"]);
    assert_eq!(history["tests"][1]["failing"]["between"], json!({ "commit": ["c8", "c9"] }));

    let text = suite.wavetest(&["history", "nights"]).exits(0).says("........FFFFFF  gdb.rocm/radix");
    let text = text.says("fails since 09 (6 runs); last passed in 08").says("commit: c8 -> c9");
    text.says("..~..~..~..~..  flaky").says("4 of 18 attempts failed (22%)").says("Bad devices (1)");
}

#[test]
fn a_run_that_is_damaged_or_missing_is_named_and_the_rest_are_shown_oldest_first() {
    let suite = Suite::with("steps = [{ assert = 'true' }]");
    for night in ["z", "a", "cut"] {
        suite.run(&["--out", &format!("nights/{night}")]).exits(0);
    }
    suite
        .write("nights/cut/results.json", &suite.read("nights/cut/results.json")[..400])
        .write("nights/empty/note", "");
    suite.write("nights/copy/results.json", suite.read("nights/a/results.json"));
    let history = as_json(&suite, &["nights", "nosuch"]);
    let listed =
        |key: &str, field: &str| Vec::from_iter(history[key].as_array().unwrap().iter().map(|it| it[field].clone()));
    assert_eq!(listed("runs", "name"), ["z", "a"]);
    assert_eq!(listed("unread", "path"), ["nights/copy", "nights/cut", "nights/empty", "nosuch"]);
    suite
        .wavetest(&["history", "nights", "nosuch"])
        .exits(0)
        .says("nosuch: it does not exist")
        .says("cut: cannot read");
    suite.wavetest(&["history", "nosuch"]).exits(2).says("there is no run to show");

    suite.wavetest(&["history", "nights", "--out", "nights"]).exits(0);
    suite.wavetest(&["history", "nights", "--out", "nights"]).exits(0);
    suite
        .write("nights/history.html", "mine")
        .wavetest(&["history", "nights", "--out", "nights"])
        .exits(2)
        .says("did not make");
}

#[test]
fn the_results_of_version_0_1_have_a_history() {
    let fixtures = project().join("runner/tests/fixtures");
    let runs = ["results-format-1", "release-0.1/shard-1", "release-0.1/killed"].map(|run| fixtures.join(run));
    let history = as_json(&Suite::new(), &runs.each_ref().map(|run| run.to_str().unwrap()));
    assert_eq!((history["runs"].as_array().unwrap().len(), &history["unread"]), (3, &json!([])));
    assert!(history["tests"].as_array().unwrap().iter().any(|test| !test["failing"].is_null()));
}
