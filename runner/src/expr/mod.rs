//! Jinja expressions, and the strings and values that hold them. Starts no process.
//!
//! Jinja is lenient: `"9" == 9` is false, and a misspelt field is an empty value. A check could
//! pass on either by accident, so here they are errors. `syntax` parses an expression once, and
//! `eval` walks its tree. minijinja supplies the values, the arithmetic and most filters and tests,
//! and `builtins` checks what goes into those.

mod builtins;
pub mod data;
mod error;
mod eval;
mod expression;
pub mod fragment;
pub mod markers;
mod parts;
mod syntax;
pub mod tcl_numbers;
pub mod template;
#[cfg(test)]
mod tests;
pub mod unanswered;
mod uses;
mod value;

pub use error::ExprError;
pub use eval::Vars;
pub use expression::Expr;
pub use uses::Use;
pub use value::text::show;
