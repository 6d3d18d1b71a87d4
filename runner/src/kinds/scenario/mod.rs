//! Scenarios: the kind of test that is a TOML file.

mod attempt;
pub mod copies;
pub mod inputs;
pub mod live;
mod plain_programs;
mod private_folder;
pub mod program_files;
mod recorded;
pub mod recordings;
mod repro;
mod scratch;

pub use attempt::{Backend, Runner};
