//! A whole run: the stages put together, for the command line and for `cargo test`.

mod against_baseline;
mod backend;
pub mod baseline;
pub mod bisect;
mod debug;
mod execution;
pub mod given;
pub mod options;
mod prepared;
mod previous;
pub mod refusal;
mod runners;
mod runtest_flags;
mod shared_inputs;

pub use prepared::{Door, Prepared};
