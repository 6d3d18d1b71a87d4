//! Results and failures, as data. These types are part of `results.json`.

use crate::debugger::SessionError;
use crate::diagnostics::source::Span;
use crate::text::{excerpt, one_line};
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
    /// In the order of DejaGnu's summary, each with its word and its summary label.
    pub const ALL: [(Status, &str, &str); 9] = [
        (Status::Pass, "PASS", "expected passes\t\t"),
        (Status::Fail, "FAIL", "unexpected failures\t"),
        (Status::Xpass, "XPASS", "unexpected successes\t"),
        (Status::Xfail, "XFAIL", "expected failures\t\t"),
        (Status::Kpass, "KPASS", "unknown successes\t\t"),
        (Status::Kfail, "KFAIL", "known failures\t\t"),
        (Status::Unresolved, "UNRESOLVED", "unresolved testcases\t"),
        (Status::Untested, "UNTESTED", "untested testcases\t\t"),
        (Status::Unsupported, "UNSUPPORTED", "unsupported tests\t\t"),
    ];

    pub fn word(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn fails_test(self) -> bool {
        matches!(self, Status::Fail | Status::Xpass | Status::Kpass | Status::Unresolved)
    }

    pub fn is_skip(self) -> bool {
        matches!(self, Status::Untested | Status::Unsupported)
    }
}

/// Every way in which a step can go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// A check did not hold.
    Mismatch,
    /// A question that was not expected, or an expected one that did not come.
    Question,
    /// `run-to` or `continue-to` did not stop where it should.
    WrongStop,
    Timeout,
    Expression,
    NothingChecked,
    /// The scenario file does not load.
    Invalid,
    Build,
    DebuggerDied,
    InternalError,
    Limit,
    RecordingEnds,
    Unkillable,
    Interrupted,
    /// A process would not start, a file would not read, and the like.
    Environment,
}

impl FailureKind {
    pub fn status(self) -> Status {
        match self {
            FailureKind::Mismatch | FailureKind::Question | FailureKind::WrongStop | FailureKind::Timeout => {
                Status::Fail
            }
            _ => Status::Unresolved,
        }
    }

    pub fn ends_test(self) -> bool {
        !matches!(self, FailureKind::Mismatch | FailureKind::Question | FailureKind::Expression)
    }

    /// Whether the device may have been left in a bad state.
    pub fn casts_doubt_on_device(self) -> bool {
        matches!(
            self,
            FailureKind::Timeout
                | FailureKind::WrongStop
                | FailureKind::DebuggerDied
                | FailureKind::InternalError
                | FailureKind::Unkillable
                | FailureKind::Environment
        )
    }
}

/// Boxed, because every step's happy path returns a `Result` with room for one.
pub type Failure = Box<Details>;

/// Long texts are cut short; the transcript has them whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub kind: FailureKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Details {
    pub fn expected(mut self: Box<Self>, text: &str) -> Failure {
        self.expected = Some(excerpt(text));
        self
    }

    pub fn actual(mut self: Box<Self>, text: &str) -> Failure {
        self.actual = Some(excerpt(text));
        self
    }
}

impl FailureKind {
    pub fn failure(self, message: impl AsRef<str>) -> Failure {
        Box::new(Details {
            kind: self,
            message: excerpt(message.as_ref()),
            command: None,
            expected: None,
            actual: None,
            diff: None,
            notes: Vec::new(),
        })
    }
}

impl From<crate::expr::ExprError> for Failure {
    fn from(error: crate::expr::ExprError) -> Self {
        FailureKind::Expression.failure(error.0)
    }
}

impl From<SessionError> for Failure {
    fn from(trouble: SessionError) -> Self {
        match trouble {
            SessionError::TimedOut => FailureKind::Timeout.failure("timed out"),
            SessionError::Cancelled => FailureKind::Interrupted.failure("the run was interrupted"),
            SessionError::TooLarge => FailureKind::Limit.failure("the reply is larger than the limit of 256 MiB"),
            SessionError::Died(exit) => FailureKind::DebuggerDied.failure(format!("the debugger {exit}")),
            SessionError::InternalError(line) => {
                FailureKind::InternalError.failure(format!("the debugger had an internal error: {line}"))
            }
            SessionError::RecordingEnds(place) => FailureKind::RecordingEnds.failure(place),
            SessionError::Broken(cause) => FailureKind::Environment.failure(cause),
        }
    }
}

/// How a step came out, before it has a name.
#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub status: Status,
    pub reason: Option<String>,
    pub failure: Option<Failure>,
    pub ends_test: bool,
}

impl Verdict {
    pub const PASS: Self = Self { status: Status::Pass, reason: None, failure: None, ends_test: false };

    pub fn because(status: Status, reason: &str) -> Self {
        Self { status, reason: Some(reason.to_string()), ..Self::PASS }
    }
}

impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        Self {
            status: failure.kind.status(),
            reason: None,
            ends_test: failure.kind.ends_test(),
            failure: Some(failure),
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
            file: span.source.path.clone(),
            line: span.line(),
            log_lines: (0, 0),
            failure: verdict.failure,
            source: verdict.status.fails_test().then(quote).flatten(),
        }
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
