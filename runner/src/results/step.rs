//! The result of one step.

use super::failure::{Failure, FailureKind};
use crate::diagnostics::source::{Source, Span};
use crate::text::one_line;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Pass,
    Fail,
    Xpass,
    Xfail,
    Kpass,
    Kfail,
    Unresolved,
    Untested,
    Unsupported,
}

impl Status {
    /// In the order of DejaGnu's summary.
    pub const ALL: [Status; 9] = [
        Status::Pass,
        Status::Fail,
        Status::Xpass,
        Status::Xfail,
        Status::Kpass,
        Status::Kfail,
        Status::Unresolved,
        Status::Untested,
        Status::Unsupported,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Status::Pass => "PASS",
            Status::Fail => "FAIL",
            Status::Xpass => "XPASS",
            Status::Xfail => "XFAIL",
            Status::Kpass => "KPASS",
            Status::Kfail => "KFAIL",
            Status::Unresolved => "UNRESOLVED",
            Status::Untested => "UNTESTED",
            Status::Unsupported => "UNSUPPORTED",
        }
    }

    /// What follows "# of " in DejaGnu's summary, up to the count.
    pub fn summary_label(self) -> &'static str {
        match self {
            Status::Pass => "expected passes\t\t",
            Status::Fail => "unexpected failures\t",
            Status::Xpass => "unexpected successes\t",
            Status::Xfail => "expected failures\t\t",
            Status::Kpass => "unknown successes\t\t",
            Status::Kfail => "known failures\t\t",
            Status::Unresolved => "unresolved testcases\t",
            Status::Untested => "untested testcases\t\t",
            Status::Unsupported => "unsupported tests\t\t",
        }
    }

    pub fn fails_test(self) -> bool {
        matches!(self, Status::Fail | Status::Xpass | Status::Kpass | Status::Unresolved)
    }

    pub fn is_skip(self) -> bool {
        matches!(self, Status::Untested | Status::Unsupported)
    }
}

/// How a step came out, before it has a name.
#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub status: Status,
    pub reason: Option<String>,
    pub failure: Option<Failure>,
    pub ends_test: bool,
    pub is_todo: bool,
}

impl Verdict {
    pub const PASS: Self = Self { status: Status::Pass, reason: None, failure: None, ends_test: false, is_todo: false };

    pub fn because(status: Status, reason: &str) -> Self {
        Self { status, reason: Some(reason.to_string()), ..Self::PASS }
    }

    pub fn todo(reason: &str) -> Self {
        Self { is_todo: true, ..Self::because(Status::Untested, reason) }
    }
}

impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        Self {
            status: if failure.kind.is_judgement() { Status::Fail } else { Status::Unresolved },
            reason: None,
            ends_test: failure.kind.ends_test(),
            failure: Some(failure),
            is_todo: false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    /// Begins with the test's matrix values.
    pub name: String,
    pub status: Status,
    /// Why it was skipped or expected to fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// It stands for a check that is still to be written.
    #[serde(default, rename = "todo", skip_serializing_if = "std::ops::Not::not")]
    pub is_todo: bool,
    pub file: String,
    pub line: usize,
    /// The first and last of its lines in the transcript.
    pub log_lines: (usize, usize),
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// For a step that fails its test: the step as written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Quote>,
}

/// Whole lines of a file, and the bytes within them that are meant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub text: String,
    pub start: usize,
    pub end: usize,
}

impl StepResult {
    pub fn new(name: String, span: &Span, verdict: Verdict) -> Self {
        let quote = || {
            let (text, range) = span.lines();
            (text.len() <= 4096).then(|| Quote { text: text.to_string(), start: range.start, end: range.end })
        };
        Self {
            name,
            status: verdict.status,
            reason: verdict.reason,
            is_todo: verdict.is_todo,
            file: span.source.path.clone(),
            line: span.line(),
            log_lines: (0, 0),
            failure: verdict.failure,
            source: verdict.status.fails_test().then(quote).flatten(),
        }
    }

    /// A failure of the test in `file` as a whole, which no step is to blame for.
    pub fn of_whole_test(name: &str, file: &str, failure: Failure) -> Self {
        Self { source: None, ..Self::new(name.to_string(), &Source::new(file, "").span(0..0), failure.into()) }
    }

    /// Its line in `gdb.sum`. Tools that compare runs ignore the bracket at the end.
    pub fn summary_line(&self, scenario_id: &str) -> String {
        let timed_out = self.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Timeout);
        let remark = match (&self.reason, self.status) {
            _ if timed_out => " (timeout)".to_string(),
            (Some(bug), Status::Kfail | Status::Kpass) => format!(" (PRMS: {})", one_line(bug)),
            _ => String::new(),
        };
        format!("{}: {}: {}{remark}", self.status.word(), exp_name(scenario_id), self.name)
    }
}

/// The `.exp` file that a scenario stands for in DejaGnu's reports, which always name a folder.
pub fn exp_name(scenario_id: &str) -> String {
    let folder = if scenario_id.contains('/') { "" } else { "scenarios/" };
    format!("{folder}{scenario_id}.exp")
}
