//! Scenarios: the kind of test that is a TOML file.

mod attempt;
pub mod inputs;
pub mod live;
mod recorded;
pub mod recordings;
mod repro;

pub use attempt::{Backend, Runner};
