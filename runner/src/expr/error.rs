//! Errors. Inside this module they are minijinja's, and callers get an `ExprError`.

use minijinja::{Error, ErrorKind};

/// Why an expression, or a string or pattern with holes, has no value. The scenario is at fault.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ExprError(pub String);

pub type Result<T> = std::result::Result<T, Error>;

pub fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// The message alone, without minijinja's prefix and its place in a template.
pub fn describe(error: &Error) -> String {
    match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "the expression does too much work".to_string(),
        (_, Some(detail)) => detail.to_string(),
        (kind, None) => kind.to_string(),
    }
}
