//! Made-up runs, and what the history makes of them.

use super::load::{Loaded, LoadedRun};
use super::*;
use crate::diagnostics::source::Source;
use crate::results::{Attempt, Ending, FailureKind, Results, StepResult, TestId, TestInfo, TestResult, Verdict};
use std::hash::{DefaultHasher, Hash, Hasher};

const NIGHTS: usize = 14;

fn attempt(failed: bool, device: usize) -> Attempt {
    let verdict = if failed { FailureKind::Mismatch.failure("wrong").into() } else { Verdict::PASS };
    let step = StepResult::new("x".to_string(), &Source::new("t", "").span(0..0), verdict);
    let (host, arch) = ("h".to_string(), "gfx1".to_string());
    Attempt { devices: vec![device.to_string()], host, arch, seconds: 1.0, steps: vec![step], ..Attempt::default() }
}

fn history(tests: &[&str], attempts: impl Fn(&str, usize) -> Vec<Attempt>) -> History {
    let night = |night: usize| {
        let mut results = Results { ending: Ending::Complete, ..Results::default() };
        results.run.labels.insert("commit".to_string(), format!("c{night}"));
        for name in tests {
            let info = TestInfo { id: TestId { name: name.to_string(), ..TestId::default() }, ..TestInfo::default() };
            results.add(TestResult::new(&info, Default::default(), attempts(name, night)));
        }
        LoadedRun::new(&results, format!("n{night}").as_ref())
    };
    History::new(Loaded { runs: (0..NIGHTS).map(night).collect(), unread: Vec::new() })
}

/// What is said of one test with these results: `.` a pass, `F` a failure, `~` a pass on a retry.
fn said(letters: &str, adjust: impl Fn(&mut Attempt, usize)) -> Vec<String> {
    let history = history(&["t"], |_, night| {
        let failures: &[bool] = match letters.as_bytes()[night] {
            b'.' => &[false],
            b'F' => &[true],
            _ => &[true, false],
        };
        let mut attempts: Vec<_> = failures.iter().map(|failed| attempt(*failed, 0)).collect();
        attempts.iter_mut().for_each(|attempt| adjust(attempt, night));
        attempts
    });
    let lines = history.tests[0].findings.in_words().into_values().flatten();
    lines.filter(|line| !line.starts_with("cause")).collect()
}

#[test]
fn a_streak_is_a_regression_unless_the_tests_flakiness_explains_it() {
    let plain = |letters| said(letters, |_, _| {});
    assert_eq!(plain(".............."), [""; 0]);
    assert_eq!(plain("..........FFFF"), ["fails since n10 (4 runs); last passed in n9", "commit: c9 -> c10"]);
    assert_eq!(plain(".............F")[0], "fails since n13 (1 run); last passed in n12");
    assert_eq!(plain("FFFFFFFFFFFFFF"), ["fails since n0 (14 runs); no earlier pass"]);
    assert_eq!(plain("..F...F..F...F"), ["4 of 14 attempts failed (29%), from n2 to n13"]);
    assert_eq!(plain("...~......~..."), ["2 of 16 attempts failed (12%), from n3 to n10"]);
    assert_eq!(plain("....F........."), ["1 of 14 attempts failed (7%), in n4"]);
    assert_eq!(plain("...FFF........"), ["passes again since n6; it failed from n3 to n5", "commit: c5 -> c6"]);
    let both = plain(".~..~...FFFFFF");
    assert_eq!(
        [&both[0], &both[2]],
        ["fails since n8 (6 runs); last passed in n7", "2 of 10 attempts failed (20%), from n1 to n4"]
    );
}

#[test]
fn a_failure_that_follows_an_architecture_or_a_device_is_not_flakiness() {
    let on_arch = said(".......F.F.F.F", |attempt, night| attempt.arch = format!("gfx{}", night % 2));
    assert_eq!(on_arch, ["fails on gfx1 only since n7 (4 runs); last passed in n5", "commit: c5 -> c7"]);
    let on_device = said(".F..F..F..F..F", |attempt, night| attempt.devices = vec![(night % 3).to_string()]);
    assert_eq!(on_device, ["since n1, 5 of 5 attempts failed on device 1 on h, and none of 8 elsewhere"]);
    // Every architecture that it has run on since fails, so it follows none.
    let on_both = said("..........FFFF", |attempt, night| attempt.arch = format!("gfx{}", night % 2));
    assert_eq!(on_both[0], "fails since n10 (4 runs); last passed in n9");
}

#[test]
fn an_older_failure_elsewhere_or_of_another_step_does_not_hide_the_latest() {
    let on_arch = said(".F.F.F.F.F.FFF", |attempt, night| attempt.arch = format!("gfx{}", night % 2));
    assert_eq!(
        on_arch,
        ["fails since n12 (1 run); last passed in n10", "commit: c10 -> c12", "it was failing on gfx1 before that"]
    );
    let other_step = said("........FFFFFF", |attempt, night| attempt.steps[0].name = format!("step {}", night / 11));
    assert_eq!(other_step[1..], ["commit: c7 -> c8", "commit: c10 -> c11"]);
}

#[test]
fn a_test_that_passed_and_is_now_skipped_is_named() {
    let skipped_in = |is_skipped: fn(usize) -> bool| {
        said("..............", |attempt, night| {
            if is_skipped(night) {
                attempt.steps[0].status = crate::results::Status::Unsupported;
            }
        })
    };
    assert_eq!(skipped_in(|night| night >= 12), ["is skipped since n12; last passed in n11", "commit: c11 -> c12"]);
    assert_eq!(skipped_in(|night| night == 5), [""; 0]);
    assert_eq!(skipped_in(|_| true), [""; 0]);
}

#[test]
fn a_test_is_slower_only_if_it_stays_so() {
    let slow_in = |is_slow: fn(usize) -> bool, seconds: f64| {
        said("..............", |attempt, night| attempt.seconds = if is_slow(night) { seconds } else { 1.0 })
    };
    assert_eq!(slow_in(|night| night >= 10, 4.0), ["takes 4.0 s since n10, up from 1.0 s"]);
    assert_eq!(slow_in(|night| night == 13 || night == 6, 9.0), [""; 0]);
    assert_eq!(slow_in(|night| night >= 10, 1.8), [""; 0]);
}

/// Two weeks on four devices, in which the tests are dealt to the devices at random.
fn two_weeks(seed: u64, retries: usize, has_bad_device: bool) -> History {
    let plain: Vec<String> = (0..20).map(|number| format!("t{number}")).collect();
    let tests: Vec<&str> = plain.iter().map(String::as_str).chain(["broken", "flaky"]).collect();
    history(&tests, |name, night| {
        let random = |what: usize| {
            let mut hasher = DefaultHasher::new();
            (seed, name, night, what).hash(&mut hasher);
            hasher.finish() as usize
        };
        let mut attempts: Vec<Attempt> = Vec::new();
        while attempts.len() <= retries && attempts.last().is_none_or(Attempt::failed) {
            let device = (random(0) % 4 + attempts.len()) % 4;
            let failed = name == "broken" && night >= 8
                || name == "flaky" && attempts.is_empty() && night % 3 == 0
                || has_bad_device && device == 2 && night >= 5;
            attempts.push(attempt(failed, device));
        }
        attempts
    })
}

#[test]
fn a_regression_a_flaky_test_and_a_bad_device_are_told_apart() {
    for (seed, retries, has_bad_device) in (0..40).map(|seed| (seed, seed as usize % 2 * 2, seed % 4 < 2)) {
        let history = two_weeks(seed, retries, has_bad_device);
        let context = format!("seed {seed}:\n{}", history.to_text());
        let devices: Vec<&str> = history.bad_devices.iter().map(|it| it.device.as_str()).collect();
        assert_eq!(devices, Vec::from_iter(has_bad_device.then_some("device 2 on h")), "{context}");
        let named: Vec<_> = history.tests.iter().filter(|test| !test.findings.in_words().is_empty()).collect();
        assert_eq!(named.iter().map(|test| &test.name).collect::<Vec<_>>(), ["broken", "flaky"], "{context}");
        assert!(named[0].findings.failing.is_some() && named[0].findings.flaky.is_none(), "{context}");
        assert!(named[1].findings.failing.is_none(), "{context}");
    }
}
