//! `junit.xml`, for CI servers: a suite for each scenario, a case for each test.
//!
//! The format has no standard, so this follows what Jenkins and GitHub's reporters read.

use super::{failure, time_of};
use crate::files;
use crate::results::{Attempt, Ending, Outcome, Results, RunVerdict, Standing, Status, TestResult};
use crate::text::visible;
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub const FILE: &str = "junit.xml";
/// Stands in for a scenario in the cases that are about the run as a whole.
const WHOLE_RUN: &str = "wavetest";

pub fn write(results: &Results, out: &Path) -> Result<()> {
    let run = &results.run;
    let mut report =
        Report::new(run.mode.caveat().map_or("wavetest".to_string(), |caveat| format!("wavetest ({caveat})")));
    let own_failures = results.failures_of_one_target();
    for ([target, scenario], cases) in cases(results) {
        let mut suite = suite(results, target, scenario, cases);
        let own_failures = own_failures.get(target).into_iter().flatten();
        let is_of_scenario = |name: &&&str| name.split('[').next() == Some(scenario);
        suite.add_properties(
            own_failures.filter(is_of_scenario).map(|name| ("fails-only-here".to_string(), text(name))),
        );
        report.add_test_suite(suite);
    }
    report.set_time(total(report.test_suites.iter().map(|suite| suite.time)));
    files::replace(&out.join(FILE), |file| report.serialize(file).map_err(std::io::Error::other))
}

/// By target and scenario.
fn cases(results: &Results) -> BTreeMap<[&str; 2], Vec<TestCase>> {
    let mut cases: BTreeMap<[&str; 2], Vec<TestCase>> = BTreeMap::new();
    for test in &results.tests {
        cases.entry([&test.id.target, &test.scenario]).or_default().push(case(test, results));
    }
    for test in results.unfinished() {
        let status = match results.ending {
            Ending::FailFast => TestCaseStatus::skipped(),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        let (what, why) = results.explain_unfinished(&test);
        let case = case_without_result(&test.label(), status, &format!("it {what}: {why}"));
        cases.entry([test.target, test.scenario]).or_default().push(case);
    }
    // A shard may be empty when the whole run is not.
    let checked_nothing = RunVerdict::of(results) == RunVerdict::NothingChecked && results.run.shard.is_none();
    let trouble = results.trouble_beyond_tests().or(checked_nothing.then(|| "nothing was checked".to_string()));
    for (name, message) in [("verdict", trouble), ("baseline", results.describe_gone())] {
        if let Some(message) = message {
            let status = TestCaseStatus::non_success(NonSuccessKind::Error);
            cases.entry(["", WHOLE_RUN]).or_default().push(case_without_result(name, status, &message));
        }
    }
    cases
}

fn suite(results: &Results, target: &str, scenario: &str, cases: Vec<TestCase>) -> TestSuite {
    let run = &results.run;
    let mut name = class_name(scenario);
    if run.targets.len() > 1 && !target.is_empty() {
        name += &format!("@{}", target.replace('.', "_"));
    }
    // dorny/test-reporter adds a level for a class that is not called as its suite is.
    let mut suite = TestSuite::new(text(&name));
    suite.set_time(total(cases.iter().map(|case| case.time)));
    let started = time_of(run.started).to_string();
    suite.extra.insert("timestamp".into(), started.as_str().into());
    suite.add_properties([("target".to_string(), text(target)), ("started".to_string(), started)]);
    suite.add_properties(run.mode.caveat().map(|caveat| ("mode", caveat)));
    suite.add_properties(run.labels.iter().map(|(key, value)| (text(&format!("label.{key}")), text(value))));
    suite.add_properties(
        results.retired_devices.iter().map(|gone| ("retired-device".to_string(), text(&gone.describe()))),
    );
    for mut case in cases {
        case.set_classname(text(&name));
        suite.add_test_case(case);
    }
    suite
}

/// Jenkins takes all before the last dot for the package. So `gdb.rocm/finish` is `gdb.rocm.finish`.
fn class_name(scenario: &str) -> String {
    match scenario.rsplit_once('/') {
        Some((folder, file)) => format!("{}.{}", folder.replace('/', "."), file.replace('.', "_")),
        None => scenario.replace('.', "_"),
    }
}

/// XML has no way to write these two characters; the library takes out the others.
fn text(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

fn total(times: impl Iterator<Item = Option<Duration>>) -> Duration {
    times.flatten().fold(Duration::ZERO, Duration::saturating_add)
}

fn is_unresolved(attempt: &Attempt) -> bool {
    attempt.failures().any(|step| step.status == Status::Unresolved)
}

fn case_without_result(name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(text(message)).set_description(text(message));
    let mut case = TestCase::new(text(name), status);
    case.set_time(Duration::ZERO);
    case
}

fn status(test: &TestResult, results: &Results) -> TestCaseStatus {
    let mut status = match test.outcome {
        _ if test.fails_run() && test.deciding().is_none_or(is_unresolved) => {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        }
        _ if test.fails_run() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Passed | Outcome::Flaky => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    let headline = failure::headline(test);
    status.set_message(text(&match test.baseline {
        Some(Standing::OldFailure) => format!("failed in the baseline too: {headline}"),
        _ => headline,
    }));
    if test.outcome != Outcome::Skipped || test.fails_run() {
        status.set_description(text(&failure::describe(test, &results.run, Path::new(""))));
    }
    let is_earlier = |attempt: &&Attempt| attempt.failed() && Some(*attempt) != test.deciding();
    for attempt in test.counted().filter(is_earlier) {
        // Jenkins reads no `flakyError` or `rerunError`, and none of the element's own text.
        let mut rerun = TestRerun::new(NonSuccessKind::Failure);
        rerun.set_type(if is_unresolved(attempt) { Status::Unresolved } else { Status::Fail }.word());
        rerun.set_message(text(&visible(&failure::of_attempt(attempt, test))));
        rerun.set_time(duration(attempt.seconds)).set_stack_trace(text(&failure::steps(attempt)));
        status.add_rerun(rerun);
    }
    status
}

fn case(test: &TestResult, results: &Results) -> TestCase {
    let mut case = TestCase::new(text(&test.id.label()), status(test, results));
    case.set_time(duration(test.seconds())).set_assertions(test.steps().len());
    case.add_properties(test.why_not_scenario.as_ref().map(|why| ("script".to_string(), text(why))));
    let Some(attempt) = test.deciding() else { return case };
    // GitHub's reporters put their annotation there.
    if let Some(step) = test.main_failure(attempt).or(attempt.steps.first()) {
        case.extra.insert("file".into(), text(&step.file).into());
        case.extra.insert("line".into(), step.line.max(1).to_string().into());
    }
    let devices = attempt.devices.join(",");
    let facts = [
        ("debugger", &attempt.debugger),
        ("compiler", &attempt.compiler),
        ("arch", &attempt.arch),
        ("device", &devices),
    ];
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    case.add_properties(known.map(|(name, value)| (name.to_string(), text(value))));
    case
}
