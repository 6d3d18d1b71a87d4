//! Host commands, processes beside the debugger, and pauses. Importing starts none of them: they become steps.

use super::context::{Commands, Interp};
use super::paths::tail;
use crate::import::eval::holes::{Hole, Kind, PROGRAMS, SCRATCH, is_mark};
use crate::import::eval::{Arg, Outcome, done, optional, todo, wrong_arguments};
use crate::import::formula::{self, Formula, variable};
use crate::import::steps::{Action, Draft, EXEC_SCRIPT, Timeout};
use crate::import::tcl::script::{self, Script};

/// How long GDB's suite gives a program to start before it attaches.
const START_MILLISECONDS: u64 = 2000;

pub const COMMANDS: Commands = &[
    ("spawn_wait_for_attach", |interp, args| {
        let mut processes = Vec::new();
        for command in interp.holes.split(optional(args, 0))? {
            processes.push(spawn(interp, &interp.holes.split(&command)?)?);
        }
        interp.emit(Action::Quiet { milliseconds: START_MILLISECONDS })?;
        Ok(processes.join(" "))
    }),
    ("spawn", |interp, args| {
        if args.first().is_none_or(|program| program.starts_with('-')) {
            return todo("the script opens a terminal of its own");
        }
        let process = spawn(interp, &words_of(args))?;
        interp.write("spawn_id", process.clone())?;
        pid_of(interp, &process)
    }),
    ("remote_spawn", |interp, args| match args {
        [_, command] => spawn(interp, &interp.holes.split(command)?),
        _ => wrong_arguments(),
    }),
    ("spawn_id_get_pid", |interp, args| pid_of(interp, optional(args, 0))),
    ("exp_pid", |interp, args| pid_of(interp, optional(args, 1))),
    ("kill_wait_spawned_process", |interp, args| {
        interp.emit(Action::Stop(process(interp, optional(args, 0))?)).and_then(|()| done())
    }),
    ("sleep", |interp, args| pause(interp, optional(args, 0), 1000.0)),
    ("after", |interp, args| match args {
        [milliseconds] => pause(interp, milliseconds, 1.0),
        // The script runs during the next check, which only waits for the program to stop.
        [milliseconds, script] if interp.state.session.awaits_prompt || interp.state.session.sent.is_some() => {
            pause(interp, milliseconds, 1.0).and_then(|_| interp.body(script))
        }
        _ => todo("`after` runs a script during a later check"),
    }),
    ("exec", exec),
    ("remote_exec", remote_exec),
    // A native run's tools have their plain names.
    ("transform", |_, args| Ok(optional(args, 0).into())),
    ("which", |interp, args| {
        let words = ["sh", "-c", r#"command -v "$0""#, optional(args, 0)].map(String::from);
        let result = interp.run_on_host(&words, false)?;
        let path = interp.holes.reply(result.clone().field("output").filter("trim", []), Kind::Text)?;
        interp.holes.choice(&result.field("status").op("==", Formula::Integer(0)), &path, "0")
    }),
];

fn words_of(args: &[Arg]) -> Vec<String> {
    args.iter().map(|arg| arg.text.clone()).collect()
}

/// The value stands for the process.
fn spawn(interp: &mut Interp, words: &[String]) -> Outcome {
    if words.first() == Some(&interp.read("::GDB")?) {
        return todo("the script starts a debugger by itself");
    }
    let (words, name) = (interp.command_line(words)?, interp.fresh_name(None, "process"));
    interp.emit(Action::Spawn { name: name.clone(), words })?;
    interp.holes.reply(variable(&name), Kind::Digits)
}

/// The scenario's name for a spawned process.
fn process(interp: &Interp, id: &str) -> Outcome {
    match interp.holes.whole(id) {
        Some(Hole::Reply { formula: Formula::Variable(name), .. }) if name.starts_with("process") => Ok(name.clone()),
        _ => interp.holes.known(id).and_then(|_| todo("the script handles the debugger's own process")),
    }
}

fn pid_of(interp: &mut Interp, id: &str) -> Outcome {
    interp.holes.reply(variable(&process(interp, id)?).field("pid"), Kind::Integer)
}

fn pause(interp: &mut Interp, amount: &str, milliseconds_each: f64) -> Outcome {
    let milliseconds = interp.holes.known(amount)?.parse::<f64>().ok().map(|units| units * milliseconds_each);
    let Some(milliseconds) = milliseconds.filter(|it| (1.0..1e9).contains(it)) else { return wrong_arguments() };
    interp.let_run()?;
    interp.emit(Action::Quiet { milliseconds: milliseconds as u64 }).and_then(|()| done())
}

/// The value is a list of a status and the command's output. The status is 0, 1, or -1 if it could not be started.
fn remote_exec(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let ([_, command] | [_, command, _]) = args else { return todo("`remote_exec` with files for input or output") };
    // DejaGnu evaluates the line as Tcl once more.
    let line = script::parse(&format!("{} {}", command.text, optional(args, 2)), 1);
    let is_plain =
        |line: &Script| matches!(&line.commands[..], [only] if only.words.iter().all(|it| it.plain().is_some()));
    if !line.as_ref().is_ok_and(is_plain) {
        return todo("a host command has Tcl syntax in it, which DejaGnu evaluates");
    }
    let mut words = [interp.holes.split(command)?, interp.holes.split(optional(args, 2))?].concat();
    note_files(interp, &words);
    // A tool that is not installed then gives a status too.
    if interp.wanted && words.first().is_some_and(|program| !program.contains(is_mark)) {
        words.insert(0, "env".into());
    }
    let result = interp.run_on_host(&words, false)?;
    let never_started = result.clone().field("output").test("startingwith", formula::text("env: "));
    let failure = interp.holes.choice(&never_started, "-1", "1")?;
    let status = interp.holes.choice(&result.clone().field("status").op("==", Formula::Integer(0)), "0", &failure)?;
    // DejaGnu runs it on a terminal.
    let output = interp.holes.reply(result.field("output").with_crlf(), Kind::Text)?;
    Ok(interp.holes.list(&[status, output]))
}

/// A command that fails, or writes to its standard error, raises an error.
fn exec(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let mut words = words_of(args);
    match &words[..] {
        [command, seconds] if command == "sleep" => return pause(interp, seconds, 1000.0),
        [command @ .., last] if last == "&" => return spawn(interp, command).and_then(|it| pid_of(interp, &it)),
        [] => return wrong_arguments(),
        [option, ..] if option.starts_with('-') => return wrong_arguments(),
        _ => note_files(interp, &words),
    }
    if words.iter().any(|word| word.starts_with(['|', '<', '>']) || word.starts_with("2>")) {
        words = through_shell(&words)?;
    }
    interp.keep_harmless(&words)?;
    words.splice(..0, ["sh".into(), format!("{PROGRAMS}/{EXEC_SCRIPT}")]);
    interp.output_or_error(&words, |output| output.filter("sub", [r"\n\z", ""].map(formula::text)))
}

/// Tcl's pipes and redirections. Every other word is an argument of the shell, so it stays one word.
fn through_shell(words: &[String]) -> Outcome<Vec<String>> {
    let (mut script, mut arguments) = (Vec::new(), Vec::new());
    for word in words {
        match word.as_str() {
            "|" | "<" | ">" | ">>" | "2>" => script.push(word.clone()),
            "2>@1" => script.push("2>&1".into()),
            other if other.starts_with(['|', '<', '>']) || other.starts_with("2>") => return wrong_arguments(),
            _ => {
                arguments.push(word.clone());
                script.push(format!(r#""${{{}}}""#, arguments.len()));
            }
        }
    }
    Ok([["bash", "-o", "pipefail", "-c", &script.join(" "), "bash"].map(String::from).to_vec(), arguments].concat())
}

/// A tool may change a product, or write beside it.
fn note_files(interp: &mut Interp, words: &[String]) {
    let only_reads = words.first().is_some_and(|tool| matches!(tail(tool), "readelf" | "objdump" | "nm"));
    for word in words.iter().skip(1).filter(|_| !only_reads) {
        interp.suite.needed.in_scratch |= word.contains(SCRATCH);
    }
}

impl Interp {
    /// The words as a step has them, behind `env` if the script has changed the environment.
    fn command_line(&mut self, words: &[String]) -> Outcome<Vec<String>> {
        let mut commands = words.iter().flat_map(|word| word.split([' ', ';', '/']));
        if words.is_empty() {
            return wrong_arguments();
        } else if commands.any(|command| matches!(command, "killall" | "pkill" | "pidof")) {
            return todo("the script ends processes by name");
        }
        let (mut unset, mut set) = (Vec::new(), Vec::new());
        for (name, value) in self.environment() {
            match value {
                Some(value) => set.push(format!("{name}={value}")),
                None => unset.extend(["-u".into(), name]),
            }
        }
        let env = (!unset.is_empty() || !set.is_empty()).then(|| "env".to_owned());
        env.iter().chain(&unset).chain(&set).chain(words).map(|word| self.template(word)).collect()
    }

    /// Runs a command whose failure is a Tcl error. `as_value` makes Tcl's value of its output.
    pub(super) fn output_or_error(&mut self, words: &[String], as_value: fn(Formula) -> Formula) -> Outcome {
        self.refuse_catch_further_out()?;
        let is_caught = self.is_catching();
        let result = self.run_on_host(words, !is_caught)?;
        let output = self.holes.reply(as_value(result.clone().field("output")), Kind::Text)?;
        if !is_caught {
            return Ok(output);
        }
        let unknown = self.holes.unknown("the script asks how a host command failed")?;
        ["::errorCode", "::errorInfo"].into_iter().for_each(|variable| self.state.set(variable, unknown.clone()));
        let failed = result.field("status").op("!=", Formula::Integer(0));
        self.branch(failed.into(), &mut |interp| interp.raise(&output), &mut |_| Ok(output.clone()))
    }

    /// Writes a `shell` step. The expression has its `status` and `output`.
    pub(super) fn run_on_host(&mut self, words: &[String], must_succeed: bool) -> Outcome<Formula> {
        self.run_on_host_for(words, must_succeed, None)
    }

    pub(super) fn run_on_host_for(
        &mut self,
        words: &[String],
        must_succeed: bool,
        timeout: Option<Timeout>,
    ) -> Outcome<Formula> {
        self.keep_harmless(words)?;
        self.let_run()?;
        let (words, name) = (self.command_line(words)?, self.fresh_name(None, "result"));
        self.emit(Draft { timeout, ..Action::Shell { words, keep: Some(name.clone()), must_succeed }.into() })?;
        Ok(variable(&name))
    }

    /// Keeps a command from deleting or killing what is not the test's.
    fn keep_harmless(&mut self, words: &[String]) -> Outcome<()> {
        let command = &words[usize::from(words.first().is_some_and(|first| first == "env"))..];
        let operands = || command.iter().skip(1).filter(|word| !word.starts_with('-'));
        match command.first().map(|program| tail(program)) {
            Some("rm" | "rmdir") if operands().any(|path| !stays_in_scratch(path)) => {
                return todo("the script deletes a file outside its output folder");
            }
            // A pid that a failed check left at 0 or -1 would mean many processes.
            Some("kill") => {
                let pid = self.as_integer(command.last().map_or("", String::as_str))?;
                let is_no_process = pid.clone().op("<=", Formula::Integer(1));
                if matches!(pid, Formula::Integer(_)) {
                    return wrong_arguments();
                }
                self.branch(is_no_process.into(), &mut |interp| interp.fail_and_end("a pid to kill"), &mut |_| done())?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn stays_in_scratch(path: &str) -> bool {
    let relative = path.strip_prefix(SCRATCH).map_or(path, |rest| rest.trim_start_matches('/'));
    !relative.starts_with(['/', '~']) && !relative.contains("..") && !relative.contains(is_mark)
}
