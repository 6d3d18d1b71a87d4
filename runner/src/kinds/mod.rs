//! The kinds of test. Each tells the scheduler how to build its tests and how to attempt them.

pub mod scenario;
