//! TOML to typed steps with source spans; expressions and patterns. Starts no process.

pub mod alignment;
pub mod data;
pub mod diagnostic;
pub mod expected;
pub mod expr;
mod functions;
#[cfg(test)]
mod fuzz;
pub mod keys;
pub mod markers;
pub mod matcher;
pub mod model;
pub mod parse;
mod parse_checks;
mod parse_step;
pub mod pattern;
pub mod reader;
pub mod source;
pub mod template;
pub mod volatile;
