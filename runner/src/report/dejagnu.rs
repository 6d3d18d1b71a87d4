//! `gdb.sum` and `gdb.log`, in DejaGnu's format.

use super::{failure, time_of};
use crate::debugger::transcript;
use crate::files;
use crate::results::layout::{BUILD_LOG, SCRIPT_LOG};
use crate::results::sum::{NATIVE_BOARD, USING_TARGET, WHOLE_RUN, board_of_target};
use crate::results::{
    Attempt, Ending, Facts, FailureKind, Outcome, Planned, Results, Run, Standing, Status, TestKind, TestResult,
    exp_name,
};
use crate::text::one_line;
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

pub const SUM: &str = "gdb.sum";
pub const LOG: &str = "gdb.log";

/// One `.exp` file's part of a report.
#[derive(Default)]
struct Section<'a> {
    finished: Vec<&'a TestResult>,
    unfinished: Vec<Planned<'a>>,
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
            for test in section.unfinished {
                let (what, why) = results.explain_unfinished(&test);
                writeln!(file, "{}: {exp}: {} {what} ({})", not_run.word(), test.name, one_line(&why))?;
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
        sections.entry(exp_name(test.scenario)).or_default().unfinished.push(test);
    }
    sections
}

/// DejaGnu's name for a target: `unix` is its board for a native run.
fn board(run: &Run, target: &Facts) -> String {
    if run.targets.len() == 1 { NATIVE_BOARD.to_string() } else { board_of_target(&target.name) }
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
    writeln!(file, "{USING_TARGET}{} ({})", one_line(&target.name), one_line(&target.arch.join(", ")))?;
    for (key, value) in &results.run.labels {
        writeln!(file, "Using the label {}", one_line(&format!("{key}={value}")))?;
    }
    if let Some(baseline) = &results.run.baseline {
        writeln!(file, "Using the baseline {}", one_line(&baseline.path))?;
    }
    let retirements = results.retired_devices.iter().map(|retirement| retirement.describe());
    let mut warnings =
        results.run.mode.caveat().map(str::to_string).into_iter().chain(retirements).chain(results.describe_gone());
    warnings.try_for_each(|warning| writeln!(file, "WARNING: {}", one_line(&warning)))?;
    let own_failures = results.failures_of_one_target().remove(target.name.as_str()).unwrap_or_default();
    own_failures.iter().try_for_each(|name| writeln!(file, "WARNING: {name} fails only on {}", one_line(&target.name)))
}

/// What DejaGnu has no result word for.
fn write_remark(test: &TestResult, file: &mut impl Write) -> io::Result<()> {
    if let Some(why) = &test.why_not_scenario {
        writeln!(file, "WARNING: {}: {}", exp_name(&test.scenario), one_line(why))?;
    }
    let mut remarks = Vec::new();
    match (test.outcome, &test.known_failure) {
        (Outcome::Flaky, _) => remarks.push(format!("is FLAKY: it passed on attempt {}", test.attempts.len())),
        (Outcome::Inconsistent, _) => remarks.push("is INCONSISTENT: its rounds disagree".to_string()),
        (Outcome::KnownFailure, Some(listing)) => remarks.push(format!("is a known failure: {}", listing.reason)),
        _ => {}
    }
    remarks.extend(failure::other_attempts(test).iter().map(|remark| format!("was tried again: {remark}")));
    match test.baseline {
        Some(Standing::Regression { .. }) => remarks.push("is a REGRESSION from the baseline".to_string()),
        Some(Standing::OldFailure) => remarks.push("failed in the baseline too".to_string()),
        Some(Standing::Fixed) | None => {}
    }
    let (exp, name) = (exp_name(&test.scenario), &test.id.name);
    remarks.iter().try_for_each(|remark| writeln!(file, "WARNING: {exp}: {name} {}", one_line(remark)))
}

fn write_steps(test: &TestResult, file: &mut impl Write) -> io::Result<()> {
    for step in test.steps() {
        let script_failures = step.failure.iter().filter(|failure| failure.kind == FailureKind::Script);
        for error in script_failures.flat_map(|failure| &failure.notes) {
            writeln!(file, "ERROR: {}", one_line(error))?;
        }
        writeln!(file, "{}", step.summary_line(&test.scenario))?;
    }
    Ok(())
}

/// The deciding attempt's logs. A transcript has the result lines in it.
fn write_logs(test: &TestResult, out: &Path, file: &mut impl Write) -> io::Result<()> {
    let Some(Attempt { folder: Some(folder), .. }) = test.deciding() else { return write_steps(test, file) };
    let folder = out.join(folder);
    if test.id.kind == TestKind::Script {
        return match File::open(folder.join(SCRIPT_LOG)) {
            Ok(log) => copy_script_log(log, file),
            Err(_) => write_steps(test, file),
        };
    }
    let build_log = fs::read_to_string(folder.join(BUILD_LOG)).unwrap_or_default();
    build_log.split_terminator(['\n', '\r']).try_for_each(|line| writeln!(file, "| {line}"))?;
    match File::open(folder.join(transcript::FILE)) {
        Ok(mut transcript) => io::copy(&mut transcript, file).map(drop),
        Err(_) => write_steps(test, file),
    }
}

/// Without DejaGnu's header and summary, which the combined log has once.
fn copy_script_log(log: File, file: &mut impl Write) -> io::Result<()> {
    let mut has_begun = false;
    for line in BufReader::new(log).split(b'\n') {
        let line = line?;
        if line == b"\t\t=== gdb Summary ===" {
            has_begun = false;
        } else if has_begun {
            file.write_all(&line)?;
            file.write_all(b"\n")?;
        } else {
            has_begun = line.starts_with(b"Running ") && line.ends_with(b".exp ...");
        }
    }
    Ok(())
}
