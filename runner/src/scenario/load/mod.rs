//! Reading a scenario file, with all its errors at once.

pub mod parse;
mod parse_checks;
mod parse_step;
pub mod reader;
mod values;
