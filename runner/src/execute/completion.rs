//! What an action's executor gives back: a result, and how to go on.

use crate::results::{Failure, Verdict};

/// Anything but `Next` stops the list of steps that it comes from. Groups and loops pass it upward.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flow {
    Next,
    /// Leave the proc. The step that called it goes on.
    Return,
    /// The test is over. If that is for a failure, a result says so.
    End,
}

pub struct Completion {
    /// The step's own result.
    pub verdict: Option<Verdict>,
    pub flow: Flow,
}

impl From<Flow> for Completion {
    fn from(flow: Flow) -> Self {
        Self { verdict: None, flow }
    }
}

/// An action that only has an effect goes on, with no result.
impl From<()> for Completion {
    fn from((): ()) -> Self {
        Flow::Next.into()
    }
}

impl From<Verdict> for Completion {
    fn from(verdict: Verdict) -> Self {
        let flow = if verdict.ends_test { Flow::End } else { Flow::Next };
        Self { verdict: Some(verdict), flow }
    }
}

impl From<Failure> for Completion {
    fn from(failure: Failure) -> Self {
        Verdict::from(failure).into()
    }
}
