//! A declarative test runner for GPU debuggers.
