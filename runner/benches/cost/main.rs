//! What wavetest costs, beside DejaGnu and beside the floor: the compiler and `gdb -batch`.
//! Prints a Markdown table. Arguments pick rows by name.

mod measure;
mod work;

use measure::{race, timed};
use std::io::Result;
use work::Work;

const RUN: &str = r#"exec "$WAVETEST" run"#;
const COLD: &str = "rm -rf target/wavetest-cache";
const FLOOR: &str = r#"for test in *.gdb; do name=${test%.gdb}
                         gcc -O0 -g "programs/$name.c" -lm -o "$name"; gdb -nx -batch -x "$test" "$name"; done"#;
const RUNTEST: &str = "runtest; grep -q 'expected passes' gdb.sum";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` starts benchmarks too, without this flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return Ok(());
    }
    type Measure = fn(&Work) -> Result<()>;
    let all: [(&str, Measure); 7] = [
        ("prints", prints),
        ("small", small),
        ("replies", replies),
        ("stops", stops),
        ("listing", listing),
        ("commands", commands),
        ("pool", pool),
    ];
    println!("| Work | wavetest | Ratio | DejaGnu |\n|---|---|---|---|");
    let is_picked = |name: &str| arguments.len() == 1 || arguments.iter().any(|argument| argument == name);
    all.into_iter().filter(|(name, _)| is_picked(name)).try_for_each(|(name, measure)| measure(&Work::new(name)?))
}

fn row(work: &str, runs: &measure::Runs, ratio: String, dejagnu: Option<f64>) {
    let dejagnu = dejagnu.map(|ratio| format!("{ratio:.2} x the floor")).unwrap_or_default();
    println!("| {work} | {:.3} s | {ratio} | {dejagnu} |", runs.seconds());
}

fn prints(work: &Work) -> Result<()> {
    work.set_up_dejagnu()?;
    work.test("prints", 17, false, 1000)?;
    let no_compiler = timed("exec gdb -nx -batch -x prints.gdb prints");
    let [cold, floor, dejagnu, warm, gdb] =
        race(&work.folder, [timed(RUN).after(COLD), timed(FLOOR), timed(RUNTEST), timed(RUN), no_compiler])?;
    row(
        "1,000 `print` commands, cold cache",
        &cold,
        format!("{:.2} x the floor", cold.over(&floor)),
        Some(dejagnu.over(&floor)),
    );
    row("The same, warm cache", &warm, format!("{:.2} x `gdb -batch` alone", warm.over(&gdb)), None);
    Ok(())
}

fn small(work: &Work) -> Result<()> {
    work.set_up_dejagnu()?;
    (0..20).try_for_each(|index| work.test(&format!("small{index:02}"), index, true, 3))?;
    let half = |tens: u8| {
        let scripts = format!("$(cd testsuite; echo gdb.cost/small{tens}*.exp)");
        format!(
            "mkdir -p half{tens}; runtest GDB_PARALLEL=yes --outdir half{tens} {scripts}; grep -q 'passes.*40' half{tens}/gdb.sum"
        )
    };
    let [cold, one_core, floor, serial, warm, halves] = race(
        &work.folder,
        [
            timed(format!("{RUN} -j 1")).after(COLD),
            timed(r#"exec taskset -c 0 "$WAVETEST" run -j 1"#).after(COLD),
            timed(FLOOR),
            timed(RUNTEST),
            timed(format!("{RUN} -j 2")),
            timed(format!("({}) & {}; wait $!", half(0), half(1))),
        ],
    )?;
    row(
        "20 small tests, cold cache, `-j 1`",
        &cold,
        format!("{:.2} x the floor", cold.over(&floor)),
        Some(serial.over(&floor)),
    );
    row(
        "The same on one core, so that no build runs ahead",
        &one_core,
        format!("{:.2} x the floor", one_core.over(&floor)),
        None,
    );
    let ratio = format!(
        "{:.2} x as fast as serial `runtest`, {:.2} x as two side by side",
        serial.over(&warm),
        halves.over(&warm)
    );
    row("The same, warm cache, `-j 2`", &warm, ratio, None);
    Ok(())
}

fn replies(work: &Work) -> Result<()> {
    let command = format!("shell cat \"{}\"", work.folder.join("reply").display());
    work.scenario("reply", "", &format!("{{ command = '{command}', expect = ['first', 'last'] }}"))?;
    for megabytes in [5, 50] {
        let lines = format!("yes {} | head -n {}", "x".repeat(79), megabytes * 12_500);
        measure::run(&work.folder, &format!("(echo first; {lines}; echo last) >reply"))?;
        let [runs, floor] = race(&work.folder, [timed(RUN), timed(format!("exec gdb -nx -batch -ex '{command}'"))])?;
        row(
            &format!("A {megabytes} MB reply"),
            &runs,
            format!("{:.2} x the floor; {:.0} MB", runs.over(&floor), runs.megabytes()),
            None,
        );
    }
    Ok(())
}

fn stops(work: &Work) -> Result<()> {
    let stop = "\nThread 7 \"k\" hit Breakpoint 1, kernel (n=1) at k.cpp:3\n3\t  n++;\n";
    let [none, some, many] = [1, 10_000, 100_000].map(|count| {
        let file = work.folder.join(format!("stops{count}"));
        let steps = format!(
            "{{ command = 'shell cat \"{}\"', no-wait = true }},
             {{ wait = '${{re.breakpoint_hit}}.*\\n\\d+\\t', count = {count}, collect = 'hits' }},\n",
            file.display()
        );
        std::fs::write(file, stop.repeat(count))?;
        work.scenario(&count.to_string(), "timeout = 600", &steps).map(|()| timed(format!("{RUN} --exact {count}")))
    });
    let [none, some, many] = race(&work.folder, [none?, some?, many?])?;
    let each = |runs: &measure::Runs, count: f64| (runs.seconds() - none.seconds()) / count * 1e6;
    let ratio = format!("{:.1} µs a stop; {:.1} µs at 100,000", each(&some, 1e4), each(&many, 1e5));
    row("Waiting for 10,000 stop lines", &some, ratio, None);
    Ok(())
}

fn listing(work: &Work) -> Result<()> {
    let steps = r#"{ run-to = 'main' }, { break = "${at('in add')}" }, { continue-to = 'add' },
        { print = 'counter', value = '${START}' }, { command = 'backtrace', expect = ['#0 +add \(amount=\d+\)', 'main'] }"#;
    for count in [1, 1000, 10_000] {
        work.write(&format!("{count}/programs/sample.c"), include_str!("../../tests/fixtures/sample.c"))?;
        for index in 0..count {
            let scenario = format!("program = 'sample.c'\ndefines.START = {index}\nsteps = [{steps}]");
            work.write(&format!("{count}/scenarios/g{}/t{index}.toml", index % 100), &scenario)?;
        }
    }
    let list = |count: u32| timed(format!(r#"exec "$WAVETEST" list --suite {count}"#));
    let exact = |count: u32| timed(format!("{RUN} --suite {count} --exact g0/t0"));
    let [some, many, alone, among] = race(&work.folder, [list(1000), list(10_000), exact(1), exact(10_000)])?;
    row(
        "Listing 10,000 scenarios",
        &many,
        format!("{:.1} x listing 1,000; {:.0} MB", many.over(&some), many.megabytes()),
        None,
    );
    row("`--exact` one of 10,000", &among, format!("{:.2} x the same test alone", among.over(&alone)), None);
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
    let [alone, beside] = race(&work.folder, [alone, beside])?;
    let ratio = format!("{:.2} x the same commands alone; {:.0} MB", beside.over(&alone), beside.megabytes());
    row("300 host commands beside a plan of 400 large scenarios", &beside, ratio, None);
    Ok(())
}

fn pool(work: &Work) -> Result<()> {
    let top = format!("gpu = 'exclusive'\nmatrix.n = {:?}", (0..64).collect::<Vec<_>>());
    work.scenario("second", &top, "{ shell = ['sleep', '1'] }")?;
    let [runs] = race(&work.folder, [timed(format!("{RUN} --devices 0,1,2,3,4,5,6,7 --lock-dir locks"))])?;
    let busy = format!("devices {:.1}% busy", 100.0 * 64.0 / 8.0 / runs.seconds());
    row("64 one-second tests on 8 stand-in devices", &runs, busy, None);
    Ok(())
}
