//! The kinds of test. Each tells the scheduler how to build its tests and how to attempt them.

mod private_folder;
pub mod scenario;
mod scratch;
pub mod script;
