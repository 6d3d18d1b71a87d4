//! The scenario language. Starts no process.
//!
//! `format` declares what a file may hold. From those types `load` makes the typed `model`, `schema`
//! derives the JSON Schema, and `write` makes TOML.

pub mod format;
pub mod load;
pub mod model;
pub mod reserved;
pub mod schema;
#[cfg(test)]
mod tests;
pub mod write;
