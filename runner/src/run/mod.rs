//! A whole run: the stages put together, for the command line and for `cargo test`.

mod backend;
mod execution;
pub mod given;
pub mod options;
mod prepared;
mod previous;
pub mod refusal;
mod shared_inputs;

pub use prepared::{Door, Prepared};
