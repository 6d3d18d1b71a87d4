//! The one function from a run's results to its verdict.

use super::run::Ending;
use super::summary::Results;
use super::test::Outcome;
use crate::exit_code;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunVerdict {
    Passed,
    Failed,
    /// No test ran, or all were skipped.
    NothingChecked,
    /// It is still running, or was killed.
    Unfinished,
    /// Stopped by this signal.
    Interrupted(u8),
    /// The machine or the run's own set-up was at fault.
    Error,
}

impl RunVerdict {
    pub fn of(results: &Results) -> Self {
        let outcomes = || results.tests.iter().map(|test| test.outcome);
        match results.ending {
            Ending::Signal(signal) => Self::Interrupted(signal),
            Ending::Error(_) => Self::Error,
            Ending::Unfinished => Self::Unfinished,
            Ending::Complete | Ending::FailFast => {
                if outcomes().any(Outcome::fails_run) || !results.unfinished().is_empty() {
                    Self::Failed
                } else if outcomes().all(|outcome| outcome == Outcome::Skipped) {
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
            Self::Interrupted(_) => "interrupted",
            Self::Error => "error",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => exit_code::SUCCESS,
            Self::Failed => exit_code::FAILURE,
            Self::NothingChecked => exit_code::NOTHING_CHECKED,
            Self::Unfinished | Self::Error => exit_code::ERROR,
            Self::Interrupted(signal) => exit_code::of_signal(signal),
        }
    }
}
