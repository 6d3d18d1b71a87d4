//! Processes beside the debugger, and pauses. Importing starts none of them: they become steps.

use super::host::delete;
use crate::import::eval::holes::{Hole, Kind};
use crate::import::eval::{Arg, Commands, Interp, Outcome, done, optional, todo, wrong_arguments};
use crate::import::steps::{Action, Draft};

/// How long GDB's suite gives a program to start before it attaches.
const START_SECONDS: f64 = 2.0;

pub const COMMANDS: Commands = &[
    ("spawn_wait_for_attach", |interp, args| {
        let mut processes = Vec::new();
        for command in interp.holes.split(optional(args, 0))? {
            let words = interp.holes.split(&command)?;
            let words = words.iter().map(|word| interp.template(word)).collect::<Outcome<Vec<_>>>()?;
            if words.is_empty() {
                return wrong_arguments();
            }
            let name = interp.fresh_name(None, "process");
            processes.push(interp.holes.reply(&name, Kind::Digits)?);
            interp.emit(Action::Spawn { name, words })?;
        }
        interp.emit(Action::Quiet(START_SECONDS))?;
        Ok(processes.join(" "))
    }),
    ("spawn_id_get_pid", |interp, args| interp.holes.reply(format!("{}.pid", process(interp, args)?), Kind::Integer)),
    ("kill_wait_spawned_process", |interp, args| {
        interp.emit(Action::Stop(process(interp, args)?)).and_then(|()| done())
    }),
    ("sleep", |interp, args| pause(interp, optional(args, 0), 1.0)),
    ("after", |interp, args| match args {
        [milliseconds] => pause(interp, milliseconds, 1000.0),
        // The script runs during the next check, which only waits for the program to stop.
        [milliseconds, script] if interp.state.awaits_prompt || interp.state.sent.is_some() => {
            pause(interp, milliseconds, 1000.0).and_then(|_| interp.body(script))
        }
        _ => todo("`after` runs a script during a later check"),
    }),
    ("exec", |interp, args| match args {
        [command, seconds] if &**command == "sleep" => pause(interp, seconds, 1.0),
        _ => todo("`exec` has no equivalent"),
    }),
    ("remote_exec", |interp, args| {
        let words = interp.holes.split(optional(args, 1))?;
        match &words[..] {
            [command, _, ..] if command == "rm" && args.len() == 2 && !interp.wanted => {
                delete(interp, &words[1..].iter().map(|word| interp.arg(word)).collect::<Vec<_>>())
            }
            [program, ..] if args.len() == 2 && interp.build_of(program).is_some() => run_program(interp, &words),
            _ => todo("`remote_exec` has no equivalent"),
        }
    }),
];

/// Runs a built program outside the debugger. The value is a list of its status and its output.
fn run_program(interp: &mut Interp, command: &[String]) -> Outcome {
    let (status, output) = (interp.fresh_name(None, "status"), interp.fresh_name(None, "output"));
    let mut words = ["sh", "-c", r#""$@"; echo "status: $?""#, "sh"].map(String::from).to_vec();
    for word in command {
        words.push(interp.template(word)?);
    }
    let expect = Some(format!(r"(?s)\A(?<{output}>.*)status: (?<{status}>\d+)\n\z"));
    interp.emit(Draft { name: Some("run the program by itself".into()), ..Action::Shell { words, expect }.into() })?;
    let values = [interp.holes.reply(status, Kind::Digits)?, interp.holes.reply(output, Kind::Text)?];
    Ok(interp.holes.list(&values))
}

/// The scenario's name for a spawned process.
fn process(interp: &Interp, args: &[Arg]) -> Outcome {
    match interp.holes.whole(optional(args, 0)) {
        Some(Hole::Reply { expr, .. }) if expr.starts_with("process") => Ok(expr.clone()),
        _ => interp.holes.known(optional(args, 0)).and_then(|_| wrong_arguments()),
    }
}

fn pause(interp: &mut Interp, amount: &str, units_a_second: f64) -> Outcome {
    let units = interp.holes.known(amount)?.parse::<f64>().ok().filter(|units| *units > 0.0 && *units < 1e6);
    let Some(units) = units else { return wrong_arguments() };
    interp.let_run()?;
    interp.emit(Action::Quiet(units / units_a_second)).and_then(|()| done())
}
