//! Each input at a size that is large for it, and at ten times that.

use super::Row;
use super::measure::{self, FEW_ROUNDS, RUN, race, timed};
use super::work::Work;
use std::io::Result;

pub const HEADER: &str = "| Input | Sizes | Seconds | Ratio | MB |\n|---|---|---|---|---|";
pub const ROWS: &[Row] = &[
    ("tests", tests),
    ("files", files),
    ("steps", steps),
    ("matrix", matrix),
    ("loop", loop_rounds),
    ("replies", replies),
    ("stops", stops),
    ("records", records),
    ("expected", expected),
    ("known", known_failures),
    ("shards", shards),
    ("history", history),
    ("import", import),
];

/// `prepare` fills a folder for one size, and gives the command to time there.
fn grow(work: &Work, input: &str, size: usize, prepare: impl Fn(&Work, usize) -> Result<String>) -> Result<()> {
    let contender = |size: usize| {
        let command = prepare(&work.part(&size.to_string())?, size)?;
        Result::Ok(timed(format!("cd {size}; {command}")))
    };
    let [small, large] = race(&work.folder, FEW_ROUNDS, [contender(size)?, contender(10 * size)?])?;
    println!(
        "| {input} | {size}, {} | {:.2}, {:.2} | {:.1} | {:.0}, {:.0} |",
        10 * size,
        small.seconds(),
        large.seconds(),
        large.over(&small),
        small.megabytes(),
        large.megabytes()
    );
    std::fs::remove_dir_all(&work.folder)
}

fn tests(work: &Work) -> Result<()> {
    grow(work, "Tests run", 30, |work, size| work.trivial_tests(size).map(|()| RUN.to_string()))
}

fn files(work: &Work) -> Result<()> {
    grow(work, "Scenarios listed", 1000, |work, size| {
        work.many_scenarios(size)?;
        Ok(r#"exec "$WAVETEST" list"#.to_string())
    })
}

fn steps(work: &Work) -> Result<()> {
    grow(work, "Steps", 1000, |work, size| work.test("prints", 17, false, size).map(|()| RUN.to_string()))
}

/// The rows are skipped, so that the cost of starting a debugger hides nothing.
fn matrix(work: &Work) -> Result<()> {
    grow(work, "Matrix rows", 1000, |work, size| {
        let rows: String = (0..size).map(|row| format!("{{ n = {row} }},\n")).collect();
        work.scenario("rows", &format!("requires = 'n == 0'\nmatrix = [{rows}]"), "{ print = '${n}', value = '0' }")?;
        Ok(RUN.to_string())
    })
}

fn loop_rounds(work: &Work) -> Result<()> {
    grow(work, "Loop rounds that add to a list", 10_000, |work, size| {
        let steps = format!(
            "{{ for.i = 'range({size})', steps = [{{ let.l = 'l + [i]' }}] }}, {{ assert = 'l | length == {size}' }}"
        );
        work.scenario("loop", "vars.l = []", &steps).map(|()| RUN.to_string())
    })
}

fn replies(work: &Work) -> Result<()> {
    grow(work, "MB in a reply", 5, |work, size| work.large_reply(size).map(|_| RUN.to_string()))
}

fn stops(work: &Work) -> Result<()> {
    grow(work, "Stops waited for", 10_000, |work, size| {
        work.write("stops", &"\nThread 7 \"k\" hit Breakpoint 1, kernel (n=1) at k.cpp:3\n3\t  n++;\n".repeat(size))?;
        let steps = format!(
            "{{ command = '{}', no-wait = true }},
             {{ wait = '${{re.breakpoint_hit}}.*\\n\\d+\\t', count = {size}, collect = 'hits' }},\n",
            work.command_that_shows("stops")
        );
        work.scenario("stops", "timeout = 600", &steps).map(|()| RUN.to_string())
    })
}

/// Each change of a setting makes the debugger send one record.
fn records(work: &Work) -> Result<()> {
    grow(work, "MI records", 5000, |work, size| {
        let steps = format!(
            r#"{{ command = "python [gdb.execute('set listsize %d' % (20 + n)) for n in range({size})]", expect = '\^done' }},
               {{ event = 'cmd-param-changed', fields.param = 'listsize', count = {size}, as = 'changes' }},
               {{ assert = 'changes[-1].value | int == {size} + 19' }}"#
        );
        work.scenario("records", "interpreter = 'mi'\ntimeout = 600", &steps).map(|()| RUN.to_string())
    })
}

fn expected(work: &Work) -> Result<()> {
    grow(work, "Lines of an expected file, of which one differs", 2000, |work, size| {
        let line = |row: usize| format!("${{re.hex}}: row {}\n", if row == size - 7 { 0 } else { row });
        work.write("expected/rows.txt", &(1..=size).map(line).collect::<String>())?;
        let step = format!("{{ shell = ['seq', '-f', '0x7fff: row %.0f', '{size}'], expect-file = 'rows.txt' }}");
        work.scenario("rows", "", &step)?;
        Ok(format!(r#""$WAVETEST" run >said || test $? = 1; grep -q '+.*row {}$' said"#, size - 7))
    })
}

/// Each entry names a test of the run. Only one of those starts a debugger.
fn known_failures(work: &Work) -> Result<()> {
    grow(work, "Known failures", 1000, |work, size| {
        work.scenario("t", &format!("requires = 'n < 2'\nmatrix.n = 'range({size})'"), "{ assert = 'n == 1' }")?;
        let entry = |n: usize| format!("[[failures]]\ntest = 't[n={n}]'\nreason = 'a bug'\n");
        work.write("known.toml", &(0..size).map(entry).collect::<String>())?;
        Ok(format!("{RUN} --known-failures known.toml"))
    })
}

fn shards(work: &Work) -> Result<()> {
    grow(work, "Shards merged, of 20 tests each", 10, |work, size| {
        let top = format!("requires = 'n % 20 == 0'\nmatrix.n = 'range({})'", 20 * size);
        work.scenario("t", &top, "{ print = '1', value = '1' }")?;
        let shard = format!(r#""$WAVETEST" run --shard $k/{size} --out shards/$k || test $? = 4"#);
        measure::run(&work.folder, &format!("for k in $(seq {size}); do {shard}; done"))?;
        Ok(r#"exec "$WAVETEST" merge shards/* --out merged"#.to_string())
    })
}

/// The results of one real test with 20 checks, copied to make the nights. Each night a few tests fail.
fn history(work: &Work) -> Result<()> {
    grow(work, "Runs in a history, of 2,000 tests with 20 checks each", 10, |work, size| {
        work.test("real", 17, false, 20)?;
        work.scenario("wrong", "", "{ print = '1', value = '2' }")?;
        measure::run(&work.folder, r#""$WAVETEST" run || test $? = 1"#)?;
        let mut results = work.results()?;
        let (passed, failed) = (results["tests"][0].take(), results["tests"][1].take());
        let names: Vec<String> = (0..2000).map(|number| format!("t{number:04}")).collect();
        results["run"]["planned"] = names.iter().map(|name| (name.clone(), name.clone())).collect();
        let broken_since = size - 5;
        for night in 0..size {
            let test = |(number, name): (usize, &String)| {
                let fails = number < 20 && night >= broken_since || (number * 7 + night * 13) % 499 == 0;
                let mut test = if fails { failed.clone() } else { passed.clone() };
                (test["name"], test["scenario"]) = (name.as_str().into(), name.as_str().into());
                test["attempts"][0]["devices"] = [((number + night) % 8).to_string()].into();
                test
            };
            results["tests"] = names.iter().enumerate().map(test).collect();
            results["run"]["started"] = (night * 86_400).into();
            work.write(&format!("nights/{night:03}/results.json"), &serde_json::to_string_pretty(&results)?)?;
        }
        let checks = format!("grep -q '^Runs ({size})' said; grep -q 'since {broken_since:03}' said");
        Ok(format!(r#""$WAVETEST" history nights --out . >said; {checks}"#))
    })
}

fn import(work: &Work) -> Result<()> {
    grow(work, "Scripts imported", 100, |work, size| {
        work.set_up_dejagnu()?;
        (0..size).try_for_each(|index| work.test(&format!("t{index}"), index, true, 20))?;
        let import = r#""$WAVETEST" import testsuite/gdb.cost/*.exp --suite imported"#;
        Ok(format!("rm -rf imported; {import}; test $(ls imported/scenarios/gdb.cost | wc -l) = {size}"))
    })
}
