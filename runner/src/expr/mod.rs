//! Jinja expressions, and the strings and values that hold them. Starts no process.

pub mod data;
mod eval;
pub mod functions;
pub mod markers;
pub mod template;

pub use eval::{Expr, MAX_TEXT_BYTES, Use, Vars, show};

/// Why an expression, or a string or pattern with holes, has no value. The scenario is at fault.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ExprError(pub String);
