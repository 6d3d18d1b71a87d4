//! The failure that each of the earlier stages' errors stands for.

use crate::debugger::SessionError;
use crate::expr::ExprError;
use crate::results::{Failure, FailureKind};

impl From<ExprError> for Failure {
    fn from(error: ExprError) -> Self {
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
            SessionError::Sanitizer(line) => {
                FailureKind::InternalError.failure(format!("a sanitizer reported on the debugger: {line}"))
            }
            SessionError::StartUpFailed(message) => {
                FailureKind::StartUp.failure(format!("a start-up command of the debugger failed: {message}"))
            }
            SessionError::WouldNotQuit(how) => {
                FailureKind::DebuggerDied.failure(format!("the debugger did not quit: {how}"))
            }
            SessionError::RecordingEnds(place) => FailureKind::RecordingEnds.failure(place),
            SessionError::Broken(cause) => FailureKind::Environment.failure(cause),
        }
    }
}
