//! The `wavetest` command: one file a subcommand. Each gives its exit code.

mod audit;
mod check;
mod compare;
mod completions;
mod doctor;
mod history;
mod import;
mod init;
mod list;
mod man;
mod merge;
mod record;
mod run;
mod schema;
mod submit;
mod verify;

use crate::exit_code;
use crate::run::{bisect, refusal};
use anyhow::Result;
use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  wavetest init gpu-tests && cd gpu-tests                  Start a suite
  wavetest record square.hip --save scenarios/first.toml   Add a test by debugging
  wavetest run                                             Run every test
  wavetest run --help                                      A command's options and examples

Set NO_COLOR to turn colours off.";

/// A declarative test runner for GPU debuggers
#[derive(Parser)]
#[command(name = "wavetest", version, max_term_width = 100, after_help = EXAMPLES)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Arguments>),
    List(list::Arguments),
    Check(check::Arguments),
    Audit(audit::Arguments),
    Init(init::Arguments),
    Record(Box<record::Arguments>),
    Import(import::Arguments),
    Verify(Box<verify::Arguments>),
    Merge(merge::Arguments),
    Compare(compare::Arguments),
    History(history::Arguments),
    Submit(Box<submit::Arguments>),
    Doctor(doctor::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
    Man(man::Arguments),
}

pub fn main() -> Result<u8> {
    match parse().command {
        Command::Run(arguments) => run::main(*arguments),
        Command::List(arguments) => list::main(arguments),
        Command::Check(arguments) => check::main(arguments),
        Command::Audit(arguments) => audit::main(arguments),
        Command::Init(arguments) => init::main(arguments),
        Command::Record(arguments) => record::main(*arguments),
        Command::Import(arguments) => import::main(arguments),
        Command::Verify(arguments) => verify::main(*arguments),
        Command::Merge(arguments) => merge::main(arguments),
        Command::Compare(arguments) => compare::main(arguments),
        Command::History(arguments) => history::main(arguments),
        Command::Submit(arguments) => submit::main(*arguments),
        Command::Doctor(arguments) => doctor::main(arguments),
        Command::Schema(arguments) => schema::main(arguments),
        Command::Completions(arguments) => completions::main(arguments),
        Command::Man(arguments) => man::main(arguments),
    }
}

/// A nightly run with a misspelt option must not leave last night's pass behind.
fn parse() -> CommandLine {
    CommandLine::try_parse().unwrap_or_else(|error| {
        let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        if error.use_stderr() && words.first().is_some_and(|command| command == "run" || command == "submit") {
            refusal::note(&refusal::places_in(&words), error.to_string().trim_start_matches("error: "));
            if bisect::is_asked_for(&words) {
                let _ = error.print();
                std::process::exit(exit_code::CANNOT_JUDGE.into());
            }
        }
        error.exit()
    })
}
