//! The scenario format, as serde types. It exists only here.
//!
//! The doc comments on keys are what editors show, through the schema. Keys are written in the order
//! in which they are declared.

pub mod actions;
pub mod file;
pub mod language;
pub mod outline;
pub mod start;
mod step_table;
pub mod tables;
#[cfg(test)]
mod tests;
pub mod values;
