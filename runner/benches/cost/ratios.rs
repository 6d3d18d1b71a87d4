//! wavetest side by side with the least that the work can cost, and with DejaGnu.

use super::Row;
use super::measure::{self, FEW_ROUNDS, ROUNDS, RUN, Runs, race, timed};
use super::work::Work;
use std::io::Result;

pub const HEADER: &str = "| Work | wavetest | Against | Ratio |\n|---|---|---|---|";
pub const ROWS: &[Row] = &[
    ("small", small),
    ("prints", prints),
    ("reply", reply),
    ("nextest", nextest),
    ("exact", exact),
    ("commands", commands),
    ("pool", pool),
    ("scripts", scripts),
];

const COLD: &str = "rm -rf target/wavetest-cache";

fn row(work: &str, ours: &Runs, against: &str, theirs: &Runs) {
    println!("| {work} | {:.2} s | {against} | {:.2} |", ours.seconds(), ours.over(theirs));
}

fn small(work: &Work) -> Result<()> {
    work.set_up_dejagnu()?;
    (0..20).try_for_each(|index| work.test(&format!("small{index:02}"), index, true, 3))?;
    let floor = r#"for test in *.gdb; do name=${test%.gdb}
                     gcc -O0 -g "programs/$name.c" -lm -o "$name"; gdb -nx -batch -x "$test" "$name"; done"#;
    let half = |tens: u8| {
        let scripts = format!("$(cd testsuite; echo gdb.cost/small{tens}*.exp)");
        let runtest = format!("runtest GDB_PARALLEL=yes --outdir half{tens} {scripts}");
        format!("mkdir -p half{tens}; {runtest}; grep -q 'passes.*40' half{tens}/gdb.sum")
    };
    let [cold, floor, warm, runtest] = race(
        &work.folder,
        ROUNDS,
        [
            timed(format!("{RUN} -j 1")).after(COLD).on_one_core(),
            timed(floor).on_one_core(),
            timed(format!("{RUN} -j 2")),
            timed(format!("({}) & {}; wait $!", half(0), half(1))),
        ],
    )?;
    row("20 small tests, cold cache, on one core", &cold, "The compiler and `gdb -batch`", &floor);
    row("The same, warm cache, `-j 2`", &warm, "`runtest` with as many jobs", &runtest);
    Ok(())
}

fn prints(work: &Work) -> Result<()> {
    work.test("prints", 17, false, 1000)?;
    work.build_bare_loop()?;
    measure::run(&work.folder, "gcc -O0 -g programs/prints.c -lm -o prints")?;
    let bare = "./bare_loop gdb -nx -q -iex 'set height 0' prints <prints.gdb >said; grep -q '1000 = 1016' said";
    let [ours, bare] = race(&work.folder, ROUNDS, [timed(RUN), timed(bare)])?;
    row("1,000 `print` commands, warm cache", &ours, "The bare loop", &bare);
    Ok(())
}

fn reply(work: &Work) -> Result<()> {
    work.write("commands", &format!("{}\n", work.large_reply(50)?))?;
    work.build_bare_loop()?;
    let bare = "./bare_loop gdb -nx -q <commands >said; tail -n 5 said | grep -q last";
    let [ours, bare] = race(&work.folder, ROUNDS, [timed(RUN), timed(bare)])?;
    row("A 50 MB reply", &ours, "The bare loop", &bare);
    Ok(())
}

/// This crate's own `scenarios` test binary, on another suite.
fn nextest(work: &Work) -> Result<()> {
    work.trivial_tests(400)?;
    let cargo = |command: &str| {
        let crate_folder = env!("CARGO_MANIFEST_DIR");
        let run = format!(r#"WAVETEST_SUITE=$PWD cargo {command} --manifest-path "{crate_folder}/Cargo.toml""#);
        timed(format!("{run} --release --test scenarios; grep -q 'passes.*400$' target/wavetest/gdb.sum"))
    };
    let [nextest, test] = race(&work.folder, FEW_ROUNDS, [cargo("nextest run"), cargo("test")])?;
    row("400 trivial tests under nextest", &nextest, "`cargo test`", &test);
    Ok(())
}

fn exact(work: &Work) -> Result<()> {
    work.part("1")?.many_scenarios(1)?;
    work.part("10000")?.many_scenarios(10_000)?;
    let one_of = |count: u32| timed(format!("{RUN} --suite {count} --exact g0/t0"));
    let [among, alone] = race(&work.folder, ROUNDS, [one_of(10_000), one_of(1)])?;
    row("One test of 10,000, with `--exact`", &among, "That test alone", &alone);
    Ok(())
}

/// Starting a process must not cost more because the runner holds a large plan in memory.
fn commands(work: &Work) -> Result<()> {
    let stamp = |name: &str| {
        let file = work.folder.join(name);
        format!("{{ shell = ['sh', '-c', 'date +%s.%N >\"$0\"', '{}'] }},\n", file.display())
    };
    let steps = stamp("start") + &"{ shell = ['true'] },\n".repeat(300) + &stamp("end");
    work.scenario("commands", "", &steps)?;

    // These are loaded and planned in full, and end at their second step when they run.
    let mut large = "{ assert = 'true' },\n{ when = 'true', end = true },\n".to_string();
    for number in 0..500 {
        large += &format!("{{ command = 'print counter + {number}', expect = '= {number}' }},\n");
    }
    for index in 0..400 {
        work.scenario(&format!("large{index:03}"), "", &large)?;
    }

    // With one worker, no other test runs between the stamps.
    let alone = timed(format!("{RUN} -j 1 --exact commands")).between_stamps();
    let beside = timed(format!("{RUN} -j 1")).between_stamps();
    let [alone, beside] = race(&work.folder, FEW_ROUNDS, [alone, beside])?;
    row("300 host commands beside a plan of 400 large scenarios", &beside, "The same commands alone", &alone);
    Ok(())
}

/// A device is idle whenever no attempt is running on it, also while the run starts and ends.
fn pool(work: &Work) -> Result<()> {
    const SECONDS: usize = 10;
    const DEVICES: usize = 8;
    const EACH_KIND: usize = 16;
    work.set_up_dejagnu()?;
    work.write("wavetest.toml", "[dejagnu]\ntestsuite = 'testsuite'\ngpu = ['gdb.cost/*']\n")?;
    for index in 0..EACH_KIND {
        let step = format!("{{ command = 'shell sleep {SECONDS}', timeout = 60 }}");
        work.scenario(&format!("gdb.cost/t{index}a"), "gpu = 'exclusive'", &step)?;
        let script = format!("clean_restart\nset timeout 60\ngdb_test_no_output {{shell sleep {SECONDS}}}\n");
        work.write(&format!("testsuite/gdb.cost/t{index}b.exp"), &script)?;
    }
    let run = format!("{RUN} --devices $(seq -s, 0 {}) --lock-dir locks", DEVICES - 1);
    let seconds = measure::run(&work.folder, &run)?.seconds;
    let results = work.results()?;
    let tests = results["tests"].as_array().into_iter().flatten();
    let held: f64 = tests.filter_map(|test| test["attempts"][0]["seconds"].as_f64()).sum();
    let idle = 100.0 * (1.0 - held / (DEVICES as f64 * seconds));
    let name = format!("{EACH_KIND} scripts and {EACH_KIND} scenarios of {SECONDS} s, on {DEVICES} stand-in devices");
    println!("| {name} | {seconds:.0} s | Time in which a device has no test | {idle:.1}% |");
    Ok(())
}

/// GDB's own scripts, through wavetest and as `make check -j2` runs them. They take minutes, so each
/// runs once. The two runners take turns on batches of them, which evens out a machine that drifts.
fn scripts(work: &Work) -> Result<()> {
    const BATCH: usize = 41;
    let scripts = work.unpack_scripts(&["gdb.dwarf2", "gdb.mi"])?;
    let one = r#"out=outputs/${0%.exp}; mkdir -p $out; runtest GDB_PARALLEL=yes --outdir=$out $0 || true"#;
    let (mut ours, mut theirs) = (0.0, 0.0);
    for batch in scripts.chunks(BATCH) {
        work.write("batch", &batch.join("\n"))?;
        measure::run(&work.folder, "rm -rf outputs cache temp")?;
        let run = r#""$WAVETEST" run --suite . --dejagnu gdb/testsuite --tests-from batch -j 2 || test $? = 1"#;
        ours += measure::run(&work.folder, run)?.seconds;
        theirs += measure::run(&work.folder, &format!("xargs -a batch -n 1 -P 2 sh -c '{one}'"))?.seconds;
        let passes = |files: &str| format!("$(cat {files} | grep -c ^PASS:)");
        let (ours, theirs) = (passes("target/wavetest/gdb.sum"), passes("outputs/*/*/gdb.sum"));
        // A few scripts are races, so the counts need only be close.
        measure::run(&work.folder, &format!("test {theirs} -gt 0; test $((100 * {ours})) -ge $((99 * {theirs}))"))?;
    }
    let name = format!("{} scripts of `gdb.dwarf2` and `gdb.mi`, `-j 2`", scripts.len());
    println!("| {name} | {ours:.0} s | `runtest` with as many jobs | {:.2} |", ours / theirs);
    Ok(())
}
