//! A declarative test runner for GPU debuggers.
#![allow(dead_code)]
mod build;
mod debugger;
mod error;
mod execute;
mod files;
mod import;
mod plan;
mod process;
mod scenario;
mod target;
