//! Why a step did not pass, as data.

use crate::text::excerpt;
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
    /// wavetest itself panicked.
    Panic,
}

impl FailureKind {
    /// Whether the debugger was seen to do wrong (FAIL), rather than not judged (UNRESOLVED).
    pub fn is_judgement(self) -> bool {
        matches!(self, FailureKind::Mismatch | FailureKind::Question | FailureKind::WrongStop | FailureKind::Timeout)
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
