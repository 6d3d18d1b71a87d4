//! What it means when a check's result goes from one to another.

use crate::results::step::Status;
use crate::results::sum::Check;

/// In the order in which they are shown: the worst last, where a terminal leaves them in view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Other,
    FailureGone,
    Fixed,
    UnexpectedPass,
    Vanished,
    Skipped,
    NewFailure,
}

impl Change {
    pub fn is_regression(self) -> bool {
        self > Change::Fixed
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    Absent,
    Passes,
    Fails,
    FailsAsExpected,
    PassesUnexpectedly,
    Skipped,
}

pub fn category(check: Option<&Check>) -> Category {
    match check.map(Check::status) {
        None => Category::Absent,
        Some(Some(Status::Pass)) => Category::Passes,
        Some(None | Some(Status::Fail | Status::Unresolved)) => Category::Fails,
        Some(Some(Status::Xfail | Status::Kfail)) => Category::FailsAsExpected,
        Some(Some(Status::Xpass | Status::Kpass)) => Category::PassesUnexpectedly,
        Some(Some(Status::Untested | Status::Unsupported)) => Category::Skipped,
    }
}

/// Whether the debugger gave no answer: an error, UNRESOLVED or a timeout.
pub fn has_no_answer(check: &Check) -> bool {
    match check.status() {
        None | Some(Status::Unresolved) => true,
        Some(status) => status == Status::Fail && check.name.ends_with(" (timeout)"),
    }
}

/// An old wrong answer must not excuse a new crash or hang in the same check, nor an old hang a crash.
pub fn fails_worse(old: &Check, new: &Check) -> bool {
    let is_unresolved = |check: &Check| check.status() == Some(Status::Unresolved);
    let fails = |check| matches!(category(Some(check)), Category::Fails | Category::PassesUnexpectedly);
    fails(old) && (has_no_answer(new) && !has_no_answer(old) || is_unresolved(new) && !is_unresolved(old))
}

pub fn classify(old: Option<&Check>, new: Option<&Check>) -> Change {
    use Category::*;
    match (category(old), category(new)) {
        _ if old.zip(new).is_some_and(|(old, new)| fails_worse(old, new)) => Change::NewFailure,
        (Fails | PassesUnexpectedly, PassesUnexpectedly) | (Fails, Fails) => Change::Other,
        (_, Fails) | (Passes, FailsAsExpected) => Change::NewFailure,
        (_, PassesUnexpectedly) => Change::UnexpectedPass,
        (Passes, Absent) => Change::Vanished,
        (Passes, Skipped) => Change::Skipped,
        (Fails | FailsAsExpected | PassesUnexpectedly, Passes) => Change::Fixed,
        // Many results, such as a failed build's, exist only when they fail.
        (Fails | FailsAsExpected, Absent | Skipped) => Change::FailureGone,
        _ => Change::Other,
    }
}
