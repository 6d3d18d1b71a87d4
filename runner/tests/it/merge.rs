//! `--shard` and `wavetest merge`.

use crate::support::{Output, Suite};
use serde_json::{Value, json};

/// Five tests, one of which fails.
fn suite() -> Suite {
    let suite = Suite::named("c++ (x)");
    let counts = "program = 'sample.c'\ndefines.START = 17\nmatrix.n = [1, 2, 3]
        steps = [{ print = 'counter + ${n}', value = '${START + n}' }]";
    suite.scenario("gdb.x/counts", counts).scenario("fails", "steps = [{ print = '1', value = '2' }]");
    suite.scenario("skips", "requires = 'false'\nsteps = [{ print = '1', value = '1' }]");
    suite
}

/// Into the folders `1`, `2` and so on.
fn run_shards(suite: &Suite, count: usize, arguments: &[&str]) {
    for index in 1..=count {
        let shard = ["--shard", &format!("{index}/{count}"), "--out", &index.to_string()];
        let output = suite.run(&[&shard, arguments].concat());
        assert!([0, 1, 4].contains(&output.code), "{}", output.text());
    }
}

fn merge(suite: &Suite, folders: &[&str]) -> Output {
    suite.wavetest(&[&["merge", "--out", "merged"], folders].concat())
}

fn results(suite: &Suite, folder: &str) -> Value {
    serde_json::from_str(&suite.read(&format!("{folder}/results.json"))).unwrap()
}

/// A copy of shard 2 in `changed`, with one value replaced and no logs.
fn change(suite: &Suite, pointer: &str, value: Value) {
    let mut changed = results(suite, "2");
    *changed.pointer_mut(pointer).unwrap() = value;
    suite.write("changed/results.json", changed.to_string());
}

#[test]
fn shards_cover_every_test_exactly_once() {
    let suite = suite();
    suite.scenario("many", "matrix = { a = [1, 2, 3], b = [1, 2, 3, 4] }\nsteps = [{ assert = 'a < 9' }]");
    for filters in [&[][..], &["a=2", "counts", "--skip", "n=1"]] {
        let list = |more: &[&str]| -> Vec<String> {
            suite.wavetest(&[&["list"], filters, more].concat()).exits(0).stdout.lines().map(String::from).collect()
        };
        let mut all = list(&[]);
        all.sort();
        assert_eq!(all.len(), if filters.is_empty() { 17 } else { 6 });
        for count in [1, 2, 3, 7] {
            let shards: Vec<_> = (1..=count).map(|index| list(&["--shard", &format!("{index}/{count}")])).collect();
            assert!(shards.iter().all(|shard| shard.len().abs_diff(all.len() / count) <= 1));
            let mut together = shards.concat();
            together.sort();
            assert_eq!(together, all);
        }
    }
    for wrong in ["0/2", "3/2", "1/0", "1"] {
        suite.run(&["--shard", wrong]).exits(2).says("K from 1 to N");
    }
}

#[test]
fn merged_shards_equal_one_run_and_stand_on_their_own() {
    let suite = suite();
    suite.run(&[]).exits(1);
    // The sixth is empty.
    run_shards(&suite, 6, &[]);
    suite.write("merged/logs/stale/transcript.log", "").write("merged/.wavetest.lock", "");
    let output = merge(&suite, &["6", "5", "4", "3", "2", "1"]).exits(1);
    output.says("5 tests: 1 failed, 3 passed, 1 skipped").says("merged/logs/fails/transcript.log").omits("warning");
    (1..=6).for_each(|index| std::fs::remove_dir_all(suite.path(&index.to_string())).unwrap());
    assert!(!suite.path("merged/logs/stale").exists());

    let undated = |text: String| text.split_once('\n').unwrap().1.to_string();
    assert_eq!(undated(suite.read("merged/gdb.sum")), undated(suite.out("gdb.sum")));
    for report in ["gdb.log", "report.html"] {
        assert!(suite.read(&format!("merged/{report}")).contains("| $1 = 20"), "{report}");
    }
    suite.run(&["--replay", "merged", "counts"]).exits(0).says("3 passed");
    suite.edit("scenarios/fails.toml", "'2'", "'1'");
    suite.run(&["--rerun-failed", "--out", "merged"]).exits(0).says("5 tests: 4 passed");
}

#[test]
fn repro_works_in_the_merged_folder() {
    let suite = Suite::with("program = 'k.cpp'\nsteps = [{ run-to = 'k' }, { print = 'n', value = '42' }]");
    let program = "#include <hip/hip_runtime.h>\n__global__ void k(int n) {}
        int main() { k<<<1, 1>>>(42); return hipDeviceSynchronize(); }";
    suite.write("programs/k.cpp", program);
    run_shards(&suite, 1, &[]);
    merge(&suite, &["1"]).exits(0);
    std::fs::remove_dir_all(suite.path("1")).unwrap();
    Output::of(&mut suite.program(suite.path("merged/logs/t/repro.sh"))).exits(0).says("$1 = 42");
}

#[test]
fn a_missing_doubled_or_unfinished_shard_is_named_and_nothing_is_written() {
    let suite = suite();
    run_shards(&suite, 3, &[]);
    merge(&suite, &["1", "3"]).exits(2).says("shard 2/3 is missing");
    merge(&suite, &["1", "3", "./3"]).exits(2).says("shard 3/3 (./3) is given twice").says("shard 2/3 is missing");
    merge(&suite, &["1", "nosuch", "3"]).exits(2).says("cannot read nosuch/results.json");
    let changes = [
        ("/ending", json!("unfinished"), "shard 2/3 (changed) is unfinished"),
        ("/ending", json!({ "signal": 15 }), "is unfinished: the run was interrupted"),
        ("/ending", json!({ "error": "no working device is left" }), "no working device is left"),
        ("/tests", json!([]), "shard 2/3 (changed) is unfinished"),
        ("/run/planned", json!({ "fails": "fails" }), "both have the test fails"),
        ("/run/shard", Value::Null, "changed is not a shard"),
        ("/run/shard/index", json!(4), "changed is not a shard"),
    ];
    for (pointer, value, message) in changes {
        change(&suite, pointer, value);
        merge(&suite, &["1", "changed", "3"]).exits(2).says(message);
    }
    change(&suite, "/run/shard/count", json!(u64::MAX));
    merge(&suite, &["changed"]).exits(2).says("more are missing");
    assert!(!suite.path("merged").exists());

    suite.wavetest(&["merge", "1", "2", "3", "--out", "2/"]).exits(2).says("would overwrite the shard in 2");
    merge(&suite, &["1", "2", "3"]).exits(1).omits("warning");
}

#[test]
fn a_shard_of_another_run_is_named_but_architectures_may_differ() {
    let suite = suite();
    run_shards(&suite, 3, &[]);
    let refused = |what: &str| {
        let output = merge(&suite, &["changed", "1", "3"]).exits(2);
        output.says(&format!("(changed) has another {what} than shard 1/3 (1)"));
    };
    for (pointer, value, what) in [("/run/target/name", "cuda", "target"), ("/run/target/debugger", "9", "debugger")] {
        change(&suite, pointer, value.into());
        refused(what);
    }
    change(&suite, "/run/target/arch", json!(["gfx942"]));
    merge(&suite, &["1", "changed", "3"]).exits(1).says("shard 2/3 (changed) lacks the logs of 1 test");
    assert_eq!(results(&suite, "merged")["run"]["target"]["arch"], json!([std::env::consts::ARCH, "gfx942"]));

    let rerun = |arguments: &[&str]| suite.run(&[&["--out", "changed", "--shard"], arguments].concat());
    rerun(&["2/4"]);
    refused("number of shards");
    rerun(&["2/3", "--define", "START=1"]);
    refused("set of defines");
    rerun(&["2/3", "--build-only"]);
    refused("mode");
    rerun(&["2/3", "--skip", "skips"]);
    refused("suite or selection of tests");
    suite.edit("programs/sample.c", "{3, 4}", "{3, 5}");
    rerun(&["2/3"]);
    refused("suite or selection of tests");
}

#[test]
fn the_exit_code_is_the_whole_runs() {
    let suite = suite();
    run_shards(&suite, 2, &["skips"]);
    merge(&suite, &["1", "2"]).exits(4);
    run_shards(&suite, 2, &["skips", "n=1"]);
    merge(&suite, &["1", "2"]).exits(0);
    run_shards(&suite, 2, &["--fail-fast", "-j", "1", "--cache", "no-timings"]);
    merge(&suite, &["1", "2"]).exits(1).says("did not run: the run stopped at the first failure");
}
