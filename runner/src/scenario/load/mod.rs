//! From the format's types to the model, with the errors that take several keys to see.

mod file;
mod matrix;
mod steps;

use super::format::file::{LibraryFile, ScenarioFile};
use super::model::{Library, Scenario};
use crate::diagnostics::source::Source;
use crate::toml_file::{self, Partial};
pub use file::procs;
use std::sync::Arc;

/// As much of the scenario as could be read, and every error in it.
pub fn scenario(source: &Arc<Source>) -> Partial<Scenario> {
    toml_file::read::<ScenarioFile>(source)
}

/// The same for a file under `procs/`.
pub fn library(source: &Arc<Source>) -> Partial<Library> {
    toml_file::read::<LibraryFile>(source)
}
