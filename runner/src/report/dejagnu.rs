//! `gdb.sum` and `gdb.log`, in DejaGnu's format.

use super::time_of;
use crate::debugger::transcript;
use crate::files;
use crate::results::layout::BUILD_LOG;
use crate::results::{Attempt, Ending, Facts, Outcome, Results, Run, Status, TestResult, exp_name};
use crate::text::one_line;
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

pub const SUM: &str = "gdb.sum";
pub const LOG: &str = "gdb.log";
/// In the result of a test that a stopped run never reached. `Results::why_unfinished` begins so.
pub const NOT_RUN: &str = " did not run (the run ";

/// Stands in for a script in a result of the run as a whole.
pub const WHOLE_RUN: &str = "wavetest.exp";

/// One `.exp` file's part of a report.
#[derive(Default)]
struct Section<'a> {
    finished: Vec<&'a TestResult>,
    unfinished: Vec<&'a str>,
}

pub fn write_sum(results: &Results, out: &Path) -> Result<()> {
    files::replace(&out.join(SUM), |file| write(results, file, write_steps))
}

pub fn sum_text(results: &Results) -> String {
    let mut bytes = Vec::new();
    write(results, &mut bytes, write_steps).expect("writing to memory does not fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn write_log(results: &Results, out: &Path) -> Result<()> {
    files::replace(&out.join(LOG), |file| write(results, file, |test, file| write_logs(test, out, file)))
}

fn write<W: Write>(
    results: &Results,
    file: &mut W,
    write_test: impl Fn(&TestResult, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    // A run that was cut short must not read as a green one.
    let not_run = if results.ending == Ending::FailFast { Status::Untested } else { Status::Unresolved };
    let mut counts = results.statuses();
    write_header(results, file)?;
    for target in &results.run.targets {
        write_target_header(results, &target.facts, file)?;
        for (exp, section) in sections(results, &target.facts.name) {
            writeln!(file, "Running {exp} ...")?;
            for test in section.finished {
                write_test(test, file)?;
                write_remark(test, file)?;
            }
            for name in section.unfinished {
                let why = one_line(&results.why_unfinished());
                writeln!(file, "{}: {exp}: {name} did not run ({why})", not_run.word())?;
                *counts.entry(not_run).or_default() += 1;
            }
        }
    }
    if let Some(trouble) = results.trouble_beyond_tests() {
        writeln!(file, "Running {WHOLE_RUN} ...\nUNRESOLVED: {WHOLE_RUN}: verdict ({})", one_line(&trouble))?;
        *counts.entry(Status::Unresolved).or_default() += 1;
    }
    writeln!(file, "\n\t\t=== gdb Summary ===\n")?;
    for (status, count) in counts {
        writeln!(file, "# of {}{count}", status.summary_label())?;
    }
    let banners = results.run.listed(|target| one_line(&target.facts.debugger));
    if banners.is_empty() { Ok(()) } else { writeln!(file, "{banners}\n") }
}

/// One target's tests, by their `.exp` names.
fn sections<'a>(results: &'a Results, target: &str) -> BTreeMap<String, Section<'a>> {
    let mut sections: BTreeMap<String, Section> = BTreeMap::new();
    for test in results.tests.iter().filter(|test| test.id.target == target) {
        sections.entry(exp_name(&test.scenario)).or_default().finished.push(test);
    }
    for test in results.unfinished().into_iter().filter(|test| test.target == target) {
        sections.entry(exp_name(test.scenario)).or_default().unfinished.push(test.name);
    }
    sections
}

/// DejaGnu's name for a target: `unix` is its board for a native run.
fn board(run: &Run, target: &Facts) -> String {
    if run.targets.len() == 1 { "unix".to_string() } else { format!("unix/{}", one_line(&target.name)) }
}

fn write_header(results: &Results, file: &mut impl Write) -> io::Result<()> {
    let run = &results.run;
    writeln!(file, "Test Run By wavetest on {}", time_of(run.started).strftime("%a %b %e %H:%M:%S %Y"))?;
    writeln!(file, "Native configuration is {}-pc-linux-gnu\n", std::env::consts::ARCH)?;
    writeln!(file, "\t\t=== gdb tests ===\n\nSchedule of variations:")?;
    run.targets.iter().try_for_each(|target| writeln!(file, "    {}", board(run, &target.facts)))
}

fn write_target_header(results: &Results, target: &Facts, file: &mut impl Write) -> io::Result<()> {
    writeln!(file, "\nRunning target {}", board(&results.run, target))?;
    writeln!(file, "Using the wavetest target {} ({})", one_line(&target.name), one_line(&target.arch.join(", ")))?;
    let retirements = results.retired_devices.iter().map(|retirement| retirement.describe());
    let mut warnings = results.run.mode.caveat().map(str::to_string).into_iter().chain(retirements);
    warnings.try_for_each(|warning| writeln!(file, "WARNING: {}", one_line(&warning)))
}

/// What DejaGnu has no result word for.
fn write_remark(test: &TestResult, file: &mut impl Write) -> io::Result<()> {
    let remark = match (test.outcome, &test.known_failure) {
        (Outcome::Flaky, _) => format!("is FLAKY: it passed on attempt {}", test.counted().count()),
        (Outcome::Inconsistent, _) => "is INCONSISTENT: its rounds disagree".to_string(),
        (Outcome::KnownFailure, Some(listing)) => format!("is a known failure: {}", one_line(&listing.reason)),
        _ => return Ok(()),
    };
    writeln!(file, "WARNING: {}: {} {remark}", exp_name(&test.scenario), test.id.name)
}

fn write_steps(test: &TestResult, file: &mut impl Write) -> io::Result<()> {
    test.steps().iter().try_for_each(|step| writeln!(file, "{}", step.summary_line(&test.scenario)))
}

/// The deciding attempt's logs. A transcript has the result lines in it.
fn write_logs(test: &TestResult, out: &Path, file: &mut impl Write) -> io::Result<()> {
    let Some(Attempt { folder: Some(folder), .. }) = test.deciding() else { return write_steps(test, file) };
    let folder = out.join(folder);
    let build_log = fs::read_to_string(folder.join(BUILD_LOG)).unwrap_or_default();
    build_log.split_terminator(['\n', '\r']).try_for_each(|line| writeln!(file, "| {line}"))?;
    match File::open(folder.join(transcript::FILE)) {
        Ok(mut transcript) => io::copy(&mut transcript, file).map(drop),
        Err(_) => write_steps(test, file),
    }
}
