//! A declarative test runner for GPU debuggers.
//!
//! To run a suite under `cargo test`, give a test target `harness = false` and this file:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     wavetest::harness()
//! }
//! ```
//!
//! The default feature `cli` is the `wavetest` command. The harness builds faster without it.

// The engine has functions that only the command calls. The default build still finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

mod build;
mod debugger;
mod devices;
mod diagnostics;
mod execute;
mod exit_code;
mod expr;
mod files;
mod fingerprint;
mod harness;
mod kinds;
mod machine;
mod matching;
mod nextest;
mod plan;
mod process;
mod regex_slips;
mod report;
mod results;
mod run;
mod scenario;
mod schedule;
mod target;
#[cfg(test)]
mod test_support;
mod text;
mod toml_file;

// What only the `wavetest` command needs.
#[cfg(feature = "cli")]
mod analyse;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod import;
#[cfg(feature = "cli")]
mod record;
#[cfg(feature = "cli")]
mod slurm;
#[cfg(feature = "cli")]
mod terminal;

use std::env::args_os;
use std::process::ExitCode;

/// Runs the nearest suite's scenarios as this test binary's tests.
///
/// It takes libtest's flags. The options of `wavetest run` come from `WAVETEST_*` variables.
pub fn harness() -> ExitCode {
    finish(machine::inherited::without(|| harness::main(args_os())))
}

/// The `wavetest` command.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn command_line() -> ExitCode {
    // How the test file that `wavetest init` writes comes in, with libtest's flags.
    if args_os().nth(1).is_some_and(|word| word == "libtest") {
        return finish(machine::inherited::without(|| harness::main(args_os().skip(1))));
    }
    finish(machine::inherited::without(cli::main))
}

fn finish(outcome: anyhow::Result<u8>) -> ExitCode {
    ExitCode::from(outcome.unwrap_or_else(|error| {
        report::console::complain(error);
        if process::cancel::signal() == Some(process::cancel::TIME_IS_UP) {
            report::console::complain("the run reached --max-run-time");
        }
        match process::cancel::signal() {
            None | Some(process::cancel::TIME_IS_UP) => exit_code::ERROR,
            Some(signal) => exit_code::of_signal(signal),
        }
    }))
}
