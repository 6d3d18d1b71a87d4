//! Scenarios: the kind of test that is a TOML file.

mod attempt;
pub mod copies;
pub mod inputs;
pub mod live;
mod named_files;
mod plain_programs;
pub mod probes;
pub mod program_files;
mod recorded;
pub mod recordings;
mod repro;
mod settling;

pub use attempt::{Backend, Runner};
