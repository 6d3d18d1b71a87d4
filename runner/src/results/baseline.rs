//! `--baseline`: how each result stands to that of an earlier run.

use super::compare::Comparison;
use super::identity::matrix_values;
use super::run::Planned;
use super::step::{Status, StepResult, exp_name};
use super::sum::{Check, Said, Sum, board_of_target};
use super::test::{Attempt, Outcome, Standing, TestResult};
use std::collections::{BTreeMap, HashMap, HashSet};

/// How many of a test's changed checks its result keeps.
const MAX_LISTED: usize = 10;

pub struct Baseline {
    /// By `.exp` name.
    checks: BTreeMap<String, Vec<Check>>,
    /// Empty if DejaGnu wrote it.
    targets: Vec<String>,
}

impl Baseline {
    pub fn new(sum: Sum) -> Self {
        let mut checks: BTreeMap<String, Vec<Check>> = BTreeMap::new();
        for mut check in sum.checks.into_iter().filter(|check| !check.is_unfinished_test()) {
            if !sum.targets.is_empty() {
                check.name.clone_from(&check.written_name);
            } else if check.status().is_none() {
                // As a script's errors are reported here.
                (check.said, check.name) = (Said::Result(Status::Unresolved), format!("{}: error", check.file()));
            }
            checks.entry(check.file().to_string()).or_default().push(check);
        }
        Self { checks, targets: sum.targets }
    }

    /// Where either run has several targets, each is compared with itself.
    fn is_on_target(&self, check: &Check, target: &str, run_has_several: bool) -> bool {
        let must_agree = self.targets.len() > 1 || self.targets.len() == 1 && run_has_several;
        !must_agree || check.board == board_of_target(target)
    }

    /// `check` must be of the test's file.
    fn is_of(&self, check: &Check, test: &TestResult) -> bool {
        self.is_on_target(check, &test.id.target, test.id.shows_target)
            && belongs_to(check, &test.id.name, &test.scenario)
    }

    fn checks_of(&self, test: &TestResult) -> Vec<Check> {
        let of_file = self.checks.get(&exp_name(&test.scenario)).into_iter().flatten();
        let own = of_file.filter(|check| self.is_of(check, test));
        own.map(|check| Check { board: String::new(), ..check.clone() }).collect()
    }

    /// A check that has passed since, or in another attempt of the same run, is no old failure.
    pub fn forget_failures_that_passed(&mut self, test: &TestResult) {
        let is_clean = matches!(test.outcome, Outcome::Passed | Outcome::Flaky);
        let steps = test.counted().flat_map(|attempt| &attempt.steps).filter(|step| step.status == Status::Pass);
        let passed: HashSet<String> = steps.map(|step| full_name(step, test)).collect();
        let Some((file, mut checks)) = self.checks.remove_entry(&exp_name(&test.scenario)) else { return };
        checks.retain(|check| {
            let has_passed = is_clean || passed.contains(check.name.trim_end_matches(" (timeout)"));
            !(has_passed && check.status().is_some_and(Status::fails_test) && self.is_of(check, test))
        });
        self.checks.insert(file, checks);
    }

    /// Sets the test's standing. Known failures must have been applied, since they are no regressions.
    pub fn apply(&self, test: &mut TestResult) {
        let before = self.checks_of(test);
        let in_attempt = |attempt| regressions(&before, attempt, test);
        let mut found = Vec::new();
        if test.outcome == Outcome::Inconsistent {
            found.extend(test.counted().flat_map(in_attempt));
            found.sort();
            found.dedup();
        } else if test.outcome != Outcome::Failed || test.counted().all(|attempt| !in_attempt(attempt).is_empty()) {
            // An old failure keeps every retry from passing. One attempt with nothing else wrong stands for a pass.
            found.extend(test.deciding().into_iter().flat_map(in_attempt));
        }
        found.truncate(MAX_LISTED);
        let steps = found.iter().filter_map(|it| it.step.clone()).collect();
        let checks: Vec<String> = found.into_iter().map(|it| it.line).collect();
        let has_failed_step = test.deciding().is_some_and(Attempt::failed);
        let failed_before = before.iter().any(|check| check.status().is_some_and(Status::fails_test));
        test.baseline = match test.outcome {
            Outcome::KnownFailure => None,
            _ if !checks.is_empty() => Some(Standing::Regression { checks, steps }),
            Outcome::Failed | Outcome::Inconsistent if has_failed_step => Some(Standing::OldFailure),
            Outcome::Failed | Outcome::Inconsistent => Some(Standing::Regression { checks, steps }),
            Outcome::Passed if failed_before => Some(Standing::Fixed),
            _ => None,
        };
    }

    /// The files with passing checks that none of the `planned` tests would repeat, and how many.
    pub fn missing(&self, planned: &[Planned], targets: &[&str]) -> Vec<(&str, usize)> {
        let mut by_file: HashMap<String, Vec<&Planned>> = HashMap::new();
        planned.iter().for_each(|test| by_file.entry(exp_name(test.scenario)).or_default().push(test));
        let mut gone = Vec::new();
        for (file, checks) in &self.checks {
            let tests = by_file.get(file).map_or(&[][..], Vec::as_slice);
            let is_lost_on = |check: &Check, target: &str| {
                let has_it = |test: &&Planned| test.target == target && belongs_to(check, test.name, test.scenario);
                self.is_on_target(check, target, targets.len() > 1) && !tests.iter().any(has_it)
            };
            let passes = checks.iter().filter(|check| check.status() == Some(Status::Pass));
            let lost = passes.filter(|check| targets.iter().any(|target| is_lost_on(check, target))).count();
            if lost > 0 {
                gone.push((file.as_str(), lost));
            }
        }
        gone
    }
}

/// The tests of a matrix share a file, and each one's values lead the names of its checks.
fn belongs_to(check: &Check, test: &str, scenario: &str) -> bool {
    let Some(values) = matrix_values(test, scenario) else { return true };
    check.name[check.file().len()..].starts_with(&format!(": {values}: "))
}

/// As `gdb.sum` has it, but for a remark.
fn full_name(step: &StepResult, test: &TestResult) -> String {
    format!("{}: {}", exp_name(&test.scenario), step.name)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Regression {
    line: String,
    /// The name of the step that now fails, if one does.
    step: Option<String>,
}

fn regressions(before: &[Check], attempt: &Attempt, test: &TestResult) -> Vec<Regression> {
    let line = |step: &StepResult| step.summary_line(&test.scenario);
    let now = Sum::parse(&attempt.steps.iter().map(line).collect::<Vec<_>>().join("\n")).checks;
    let failing: HashMap<String, &StepResult> = attempt.failures().map(|step| (line(step), step)).collect();
    let is_listed = |step: &StepResult| {
        step.status != Status::Unresolved && test.known_failure.as_ref().is_some_and(|it| it.steps.contains(&step.name))
    };
    let mut found = Vec::new();
    for (_, differences) in Comparison::new(before, &now).changes.iter().filter(|(change, _)| change.is_regression()) {
        for difference in differences {
            let written = difference.new.and_then(|check| Some(format!("{}: {}", check.status()?.word(), check.name)));
            let step = written.and_then(|written| failing.get(&written).copied());
            if difference.cut_off > 0 || !step.is_some_and(is_listed) {
                found.push(Regression { line: difference.line(), step: step.map(|step| step.name.clone()) });
            }
        }
    }
    found
}
