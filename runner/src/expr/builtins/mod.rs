//! The operators, filters, tests and functions that expressions may use.

pub mod arguments;
mod conversions;
pub mod environment;
pub mod fields;
pub mod filters;
pub mod functions;
pub mod operators;
pub mod predicates;
mod searching;
pub mod sorting;
