//! The one function from a run's results to its verdict.

use super::run::Ending;
use super::step::Status;
use super::summary::Results;
use super::test::{Outcome, Standing, TestResult};
use crate::exit_code;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunVerdict {
    Passed,
    Failed,
    /// No test ran, or all were skipped.
    NothingChecked,
    /// It is still running, or was killed.
    Unfinished,
    /// It reached `--max-run-time`.
    OutOfTime,
    /// Stopped by this signal.
    Interrupted(u8),
    /// The machine or the run's own set-up was at fault.
    Error,
}

impl RunVerdict {
    pub fn of(results: &Results) -> Self {
        match results.ending {
            Ending::Signal(signal) => Self::Interrupted(signal),
            Ending::Error(_) => Self::Error,
            Ending::Unfinished => Self::Unfinished,
            Ending::OutOfTime => Self::OutOfTime,
            Ending::Complete | Ending::FailFast => {
                let has_lost_tests = !results.unfinished().is_empty() || results.describe_gone().is_some();
                if has_lost_tests || results.tests.iter().any(TestResult::fails_run) {
                    Self::Failed
                } else if results.tests.iter().all(checked_nothing) {
                    Self::NothingChecked
                } else {
                    Self::Passed
                }
            }
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NothingChecked => "nothing-checked",
            Self::Unfinished => "unfinished",
            Self::OutOfTime => "out-of-time",
            Self::Interrupted(_) => "interrupted",
            Self::Error => "error",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => exit_code::SUCCESS,
            Self::Failed => exit_code::FAILURE,
            Self::NothingChecked => exit_code::NOTHING_CHECKED,
            Self::Unfinished | Self::OutOfTime | Self::Error => exit_code::ERROR,
            Self::Interrupted(signal) => exit_code::of_signal(signal),
        }
    }
}

/// A debugger that did not start last night either must not make tonight's run a pass.
fn checked_nothing(test: &TestResult) -> bool {
    let is_unjudged = |status: Status| status == Status::Unresolved || status.is_skip();
    match test.baseline {
        Some(Standing::OldFailure) => test.steps().iter().all(|step| is_unjudged(step.status)),
        _ => test.outcome == Outcome::Skipped,
    }
}
