//! `junit.xml`, for CI servers: a suite for each scenario, a case for each test.

use super::{failure, time_of};
use crate::files;
use crate::results::{Attempt, Ending, Outcome, Results, RunVerdict, Status, TestResult};
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub const FILE: &str = "junit.xml";

pub fn write(results: &Results, out: &Path) -> Result<()> {
    // By target and scenario.
    let mut cases: BTreeMap<[&str; 2], Vec<TestCase>> = BTreeMap::new();
    for test in &results.tests {
        cases.entry([&test.id.target, &test.scenario]).or_default().push(case(test, results));
    }
    for test in results.unfinished() {
        let mut status = match results.ending {
            Ending::FailFast => TestCaseStatus::skipped(),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(text(&format!("it did not run: {}", results.why_unfinished())));
        cases.entry([test.target, test.scenario]).or_default().push(TestCase::new(text(test.name), status));
    }
    let run = &results.run;
    // A shard may be empty when the whole run is not.
    let checked_nothing = RunVerdict::of(results) == RunVerdict::NothingChecked && run.shard.is_none();
    if let Some(trouble) = results.trouble_beyond_tests().or(checked_nothing.then(|| "nothing was checked".to_string()))
    {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(text(&trouble));
        cases.insert(["", "wavetest"], vec![TestCase::new("verdict", status)]);
    }
    let mut report =
        Report::new(run.mode.caveat().map_or("wavetest".to_string(), |caveat| format!("wavetest ({caveat})")));
    for ([target, scenario], cases) in cases {
        let mut suite = TestSuite::new(text(scenario));
        suite.add_property(("target".to_string(), text(target)));
        suite.add_property(("started".to_string(), time_of(run.started).to_string()));
        suite.add_properties(run.mode.caveat().map(|caveat| ("mode", caveat)));
        suite.add_properties(
            results.retired_devices.iter().map(|gone| ("retired-device".to_string(), text(&gone.describe()))),
        );
        for mut case in cases {
            case.set_classname(text(scenario));
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    files::replace(&out.join(FILE), |file| report.serialize(file).map_err(std::io::Error::other))
}

/// XML has no way to write these two characters; the library takes out the others.
fn text(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

fn kind(attempt: &Attempt) -> NonSuccessKind {
    match attempt.failures().any(|step| step.status == Status::Unresolved) {
        true => NonSuccessKind::Error,
        false => NonSuccessKind::Failure,
    }
}

fn case(test: &TestResult, results: &Results) -> TestCase {
    let mut status = match test.outcome {
        Outcome::Passed | Outcome::Flaky => TestCaseStatus::success(),
        Outcome::Skipped | Outcome::Incomplete | Outcome::KnownFailure => TestCaseStatus::skipped(),
        _ => TestCaseStatus::non_success(test.deciding().map_or(NonSuccessKind::Error, kind)),
    };
    status.set_message(text(&failure::headline(test)));
    if test.outcome != Outcome::Skipped {
        status.set_description(text(&failure::describe(test, &results.run, Path::new(""))));
    }
    let is_earlier = |attempt: &&Attempt| attempt.failed() && Some(*attempt) != test.deciding();
    for attempt in test.counted().filter(is_earlier) {
        let mut rerun = TestRerun::new(kind(attempt));
        rerun.set_time(duration(attempt.seconds)).set_description(text(&failure::steps(attempt)));
        status.add_rerun(rerun);
    }
    let mut case = TestCase::new(text(&test.id.name), status);
    case.set_time(duration(test.seconds())).set_assertions(test.steps().len());
    if let Some(attempt) = test.deciding() {
        let devices = attempt.devices.join(",");
        let facts = [
            ("debugger", &attempt.debugger),
            ("compiler", &attempt.compiler),
            ("arch", &attempt.arch),
            ("device", &devices),
        ];
        let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
        case.add_properties(known.map(|(name, value)| (name.to_string(), text(value))));
    }
    case
}
