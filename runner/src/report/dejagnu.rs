//! `gdb.sum` and `gdb.log`, in DejaGnu's format.

use super::time_of;
use crate::debugger::transcript;
use crate::files;
use crate::results::layout::BUILD_LOG;
use crate::results::{Attempt, Ending, Outcome, Results, Status, TestResult, exp_name};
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
    let mut sections: BTreeMap<String, Section> = BTreeMap::new();
    for test in &results.tests {
        sections.entry(exp_name(&test.scenario)).or_default().finished.push(test);
    }
    for (name, scenario) in results.unfinished() {
        sections.entry(exp_name(scenario)).or_default().unfinished.push(name);
    }
    // A run that was cut short must not read as a green one.
    let not_run = if results.ending == Ending::FailFast { Status::Untested } else { Status::Unresolved };
    let mut counts = results.statuses();
    write_header(results, file)?;
    for (exp, section) in sections {
        writeln!(file, "Running {exp} ...")?;
        for test in section.finished {
            write_test(test, file)?;
            write_remark(test, file)?;
        }
        for name in section.unfinished {
            writeln!(file, "{}: {exp}: {name} did not run ({})", not_run.word(), one_line(&results.why_unfinished()))?;
            *counts.entry(not_run).or_default() += 1;
        }
    }
    writeln!(file, "\n\t\t=== gdb Summary ===\n")?;
    for (status, _, label) in Status::ALL {
        if let Some(count) = counts.get(&status) {
            writeln!(file, "# of {label}{count}")?;
        }
    }
    let debugger = Some(results.run.target.debugger.as_str()).filter(|banner| !banner.is_empty());
    debugger.map_or(Ok(()), |banner| writeln!(file, "{}\n", one_line(banner)))
}

fn write_header(results: &Results, file: &mut impl Write) -> io::Result<()> {
    let run = &results.run;
    let target = one_line(&run.target.name);
    writeln!(file, "Test Run By wavetest on {}", time_of(run.started).strftime("%a %b %e %H:%M:%S %Y"))?;
    writeln!(file, "Native configuration is {}-pc-linux-gnu\n", std::env::consts::ARCH)?;
    writeln!(file, "\t\t=== gdb tests ===\n\nSchedule of variations:\n    unix\n\nRunning target unix")?;
    writeln!(file, "Using the wavetest target {target} ({})", one_line(&run.target.arch.join(", ")))?;
    let retirements = results.retired_devices.iter().map(|retirement| retirement.describe());
    let mut warnings = run.mode.caveat().map(str::to_string).into_iter().chain(retirements);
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
    writeln!(file, "WARNING: {}: {} {remark}", exp_name(&test.scenario), test.name)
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
