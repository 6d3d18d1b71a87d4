//! The `wavetest` command: one file a subcommand. Each gives its exit code.

mod compare;
mod doctor;
mod import;
mod list;
mod merge;
mod run;
mod submit;

use crate::error::Result;
use clap::{Parser, Subcommand};

/// A declarative test runner for GPU debuggers
#[derive(Parser)]
#[command(name = "wavetest", version, max_term_width = 100)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Arguments>),
    List(list::Arguments),
    Import(import::Arguments),
    Merge(merge::Arguments),
    Compare(compare::Arguments),
    Submit(Box<submit::Arguments>),
    Doctor(doctor::Arguments),
}

pub fn main() -> Result<u8> {
    match CommandLine::parse().command {
        Command::Run(arguments) => run::main(*arguments),
        Command::List(arguments) => list::main(arguments),
        Command::Import(arguments) => import::main(arguments),
        Command::Merge(arguments) => merge::main(arguments),
        Command::Compare(arguments) => compare::main(arguments),
        Command::Submit(arguments) => submit::main(*arguments),
        Command::Doctor(arguments) => doctor::main(arguments),
    }
}
