//! Why a step did not pass, as data.

use crate::text::{excerpt, start_and_end};
use serde::{Deserialize, Serialize};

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
    /// The attempt reached `--max-test-time`.
    OutOfTime,
    Expression,
    NothingChecked,
    /// The scenario file does not load.
    Invalid,
    Build,
    DebuggerDied,
    /// Also a sanitizer's report on the debugger.
    InternalError,
    /// A command in the debugger's arguments failed.
    StartUp,
    /// A spawned program died of a signal.
    ProgramDied,
    Limit,
    RecordingEnds,
    Unkillable,
    Interrupted,
    /// A process would not start, a file would not read, and the like.
    Environment,
    /// DejaGnu gave a script an `ERROR:` or UNRESOLVED, or did not run it to its end. The notes are its `ERROR:` lines.
    Script,
    /// wavetest itself panicked.
    Panic,
}

impl FailureKind {
    /// Whether the debugger was seen to do wrong (FAIL), rather than not judged (UNRESOLVED).
    pub fn is_judgement(self) -> bool {
        matches!(self, FailureKind::Mismatch | FailureKind::Question | FailureKind::WrongStop | FailureKind::Timeout)
    }

    pub fn is_crash(self) -> bool {
        matches!(self, FailureKind::DebuggerDied | FailureKind::InternalError)
    }

    pub fn ends_test(self) -> bool {
        !matches!(self, FailureKind::Mismatch | FailureKind::Question | FailureKind::Expression)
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
    /// After a hang: what the test's processes were doing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub title: String,
    pub text: String,
}

impl Evidence {
    /// A GPU program may have thousands of threads.
    const KEPT_LINES: usize = 100;

    pub fn new(title: &str, text: &str) -> Self {
        Self { title: title.to_string(), text: start_and_end(text.trim_matches('\n'), Self::KEPT_LINES) }
    }
}

impl Details {
    pub fn expected(mut self: Box<Self>, text: &str) -> Failure {
        self.expected = Some(excerpt(text));
        self
    }

    pub fn with_evidence(mut self: Box<Self>, evidence: Vec<Evidence>) -> Failure {
        self.evidence = evidence;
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
            evidence: Vec::new(),
        })
    }
}
