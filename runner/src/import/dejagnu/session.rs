//! Starting the debugger, and running the program in it.

use super::checks::{ANYTHING, PROMPT};
use crate::import::eval::holes::Kind;
use crate::import::eval::state::Sent;
use crate::import::eval::{Arg, Commands, Interp, Outcome, done, flag, optional, todo};
use crate::import::steps::{Action, Answer, Case, Check, Command, Draft, Load, Restart};

pub const DELETE_BREAKPOINTS: &str = "delete_breakpoints";
pub const RUNTO_MAIN: &str = "runto_main";

pub const COMMANDS: Commands = &[
    ("gdb_exit", |interp, _| {
        (interp.state.debugger_running, interp.state.awaits_prompt, interp.state.sent) = (false, false, None);
        interp.state.has_stale_program = false;
        done()
    }),
    ("gdb_start", |interp, _| interp.ensure_debugger().and_then(|()| flag(false))),
    ("gdb_reinitialize_dir", |_, _| done()),
    ("clean_restart", clean_restart),
    ("gdb_load", load),
    ("gdb_file_cmd", load),
    ("gdb_reload", |_, _| flag(false)),
    ("delete_breakpoints", |interp, _| {
        let step = delete_breakpoints(interp)?;
        call(interp, DELETE_BREAKPOINTS, vec![step], None).and_then(|()| done())
    }),
    ("gdb_breakpoint", |interp, args| {
        let (step, failed) = breakpoint(interp, args)?;
        interp.emit(step)?;
        interp.binary("==", &failed, "0").or(Ok(failed))
    }),
    ("runto", run_to),
    ("runto_main", |interp, args| run_to(interp, &[&[interp.arg("main"), interp.arg("qualified")], args].concat())),
    ("gdb_continue", |interp, args| {
        let function = optional(args, 0);
        let pattern = format!(".*Breakpoint {}, {function} .*", interp.read("::decimal")?);
        interp.invoke_with("gdb_test", &["continue", &pattern, &format!("continue to {function}")])
    }),
    ("gdb_run_cmd", |interp, args| start(interp, "run", optional(args, 0))),
    ("gdb_start_cmd", |interp, args| start(interp, "start", optional(args, 0))),
    ("gdb_starti_cmd", |interp, args| start(interp, "starti", optional(args, 0))),
    ("gdb_continue_to_breakpoint", |interp, args| {
        let place = args.get(1).map_or(ANYTHING, |place| place);
        let sent = interp.send("continue")?;
        let regex = interp.regex(&format!("(?:Breakpoint|Temporary breakpoint) .* (at|in) {place}\r\n{PROMPT}"))?;
        let pattern = interp.pattern(regex.whole_reply(&interp.context(&sent)))?;
        interp.check(&sent, &format!("continue to breakpoint: {}", optional(args, 0)), Check::Expect(vec![pattern]))
    }),
    ("gdb_continue_to_end", |interp, args| {
        let name = match optional(args, 0) {
            "" => "continue until exit".into(),
            place => format!("continue until exit at {place}"),
        };
        let extra = if matches!(optional(args, 2), "" | "0" | "false") { "" } else { ANYTHING };
        let pattern = format!(r"Continuing\.[\r\n0-9]+{extra}{} normally.*", interp.read("::inferior_exited_re")?);
        interp.invoke_with("gdb_test", &[args.get(1).map_or("continue", |command| command), &pattern, &name])
    }),
];

fn yes_if_asked() -> Option<Answer> {
    Some(Answer { optional: true, ..Answer::new("y") })
}

/// A step that prepares for the checks. DejaGnu reports it only if it fails.
fn set_up(interp: &mut Interp, command: &str, name: &str, check: Check) -> Outcome<Draft> {
    let sent = Sent { answer: yes_if_asked(), ..interp.send(command)? };
    interp.command_step(&sent, name, check)
}

fn expect(pattern: &str) -> Check {
    Check::Expect(vec![pattern.into()])
}

impl Interp<'_> {
    pub(super) fn ensure_debugger(&mut self) -> Outcome<()> {
        if self.state.debugger_running {
            return Ok(());
        }
        if self.state.get("::INTERNAL_GDBFLAGS").is_some() || self.state.get("::GDB").is_some() {
            return todo("the script changes how the debugger is started");
        }
        let mut flags = self.holes.split(&self.read("::GDBFLAGS")?)?;
        self.suite.needed.in_scratch |= flags.iter().any(|flag| flag.ends_with("-write"));
        if self.suite.layout.searches_folder {
            flags.splice(..0, ["-d".into(), self.source_path("")]);
        }
        let debugger_args = flags.iter().map(|flag| self.template(flag)).collect::<Outcome<_>>()?;
        let mut env: Vec<_> = self.state.elements("::unset_env").into_iter().map(|(name, _)| (name, None)).collect();
        for (name, value) in self.state.elements("::env") {
            env.retain(|(unset, _)| *unset != name);
            env.push((name, Some(self.template(&value)?)));
        }
        self.emit(Action::Restart(Restart { load: Load::Nothing, debugger_args, env }))?;
        self.state.debugger_running = true;
        Ok(())
    }

    /// The last step, if it starts the debugger whenever the next step runs.
    fn fresh_start(&mut self) -> Option<&mut Restart> {
        let when = self.out.when();
        match self.out.steps.last_mut() {
            Some(Draft { action: Action::Restart(restart), when: own, .. }) if *own == when => Some(restart),
            _ => None,
        }
    }
}

fn clean_restart(interp: &mut Interp, args: &[Arg]) -> Outcome {
    interp.invoke("gdb_exit", &[])?;
    interp.ensure_debugger()?;
    match optional(args, 0) {
        "" => flag(false),
        name => load(interp, &[interp.arg(super::host::output_file(name))]),
    }
}

fn load(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let path = optional(args, 0);
    if path.is_empty() {
        return flag(false);
    }
    interp.ensure_debugger()?;
    interp.state.has_stale_program = false;
    let product = interp.loadable(path);
    let start = interp.fresh_start().filter(|restart| restart.load == Load::Nothing);
    // Only options that set something leave the command line free for the program.
    let is_free =
        |restart: &Restart| !restart.debugger_args.iter().any(|arg| arg.ends_with("-args") || arg.contains("${"));
    match (start, product) {
        (Some(restart), Some(product)) if is_free(restart) => restart.load = product,
        (start, _) => {
            if start.is_none() {
                let kill = set_up(interp, "kill", "kill before loading", expect(ANYTHING))?;
                interp.emit(kill)?;
            }
            let mut file = set_up(interp, &format!("file {path}"), "load the program", expect("Reading symbols from"))?;
            if let Action::Command(Command { answer: Some(answer), .. }) = &mut file.action {
                // One question is about the running program, and one about its symbols.
                answer.times = 2;
            }
            interp.emit(file)?;
        }
    }
    flag(false)
}

fn delete_breakpoints(interp: &mut Interp) -> Outcome<Draft> {
    set_up(
        interp,
        "delete breakpoints",
        "delete all breakpoints in delete_breakpoints",
        expect(r"\A(Delete all .*\n)?\z"),
    )
}

/// Newer scripts write these options with a hyphen.
fn has_option(args: &[Arg], option: &str) -> bool {
    args.iter().skip(1).any(|arg| arg.trim_start_matches('-') == option)
}

/// The step, and a value that is 0 if it passes.
fn breakpoint(interp: &mut Interp, args: &[Arg]) -> Outcome<(Draft, String)> {
    let has = |option| has_option(args, option);
    let location = format!("{}{}", if has("qualified") { "-qualified " } else { "" }, optional(args, 0));
    let name = format!("gdb_breakpoint: set breakpoint at {}", optional(args, 0));
    let (verb, reply) = if has("temporary") { ("tbreak", "Temporary breakpoint") } else { ("break", "Breakpoint") };
    let mut sent = interp.send(&format!("{verb} {location}"))?;
    if has("no-message") {
        return todo("a breakpoint is allowed to fail");
    }
    if has("allow-pending") && !has("temporary") && !interp.wanted {
        let action = Action::Break(interp.template(&location)?);
        let step = Draft { name: Some(interp.template(&name)?), ..action.into() };
        return Ok((step, interp.with_outcome(Check::Silent)?.1));
    }
    let mut pattern = format!(r"{reply} \d+( at|: file)");
    if has("allow-pending") {
        sent.answer = yes_if_asked();
        pattern = format!(r"{reply} \d+( at|: file| \(.*\) pending)");
    }
    let (check, failed) = interp.with_outcome(expect(&pattern))?;
    Ok((interp.command_step(&sent, &name, check)?, failed))
}

/// Steps that scripts keep repeating are written once, as a proc of the scenario.
fn call(interp: &mut Interp, proc: &str, steps: Vec<Draft>, location: Option<String>) -> Outcome<()> {
    let without_timeout = |step| Draft { timeout: None, ..step };
    interp.scenario.procs.entry(proc.into()).or_insert(steps.into_iter().map(without_timeout).collect());
    interp.emit(Draft { timeout: interp.timeout(), ..Action::Call { proc: proc.into(), location }.into() })
}

/// A failure ends the scenario, so the script may take success for granted.
fn run_to(interp: &mut Interp, args: &[Arg]) -> Outcome {
    interp.wanted = false;
    let options = ["qualified", "allow-pending", "temporary", "no-delete-breakpoints"];
    let options: Vec<_> = options.into_iter().filter(|option| has_option(args, option)).collect();
    let (proc, place, location) = match (optional(args, 0), &options[..]) {
        ("main", ["qualified"]) if !has_option(args, "message") => (RUNTO_MAIN.into(), "main".into(), None),
        (location, _) => {
            let proc = [&["runto"], &options[..]].concat().join("_").replace('-', "_");
            (proc, interp.holes.reply("location", Kind::Text)?, Some(interp.template(location)?))
        }
    };
    let mut steps = Vec::new();
    if !options.contains(&"no-delete-breakpoints") {
        steps.push(delete_breakpoints(interp)?);
    }
    let words: Vec<_> = [place.as_str()].iter().chain(&options).map(|word| interp.arg(*word)).collect();
    steps.push(breakpoint(interp, &words)?.0);
    let stopped = Case::new(r"(?s)(Break|Temporary break)(.* at .*:\d+|point [\d.]+, \w+ in)", "pass");
    let check = Check::Cases(vec![stopped, Case { end: true, ..Case::new(ANYTHING, "fail") }]);
    steps.push(set_up(interp, "run", &format!("runto: run to {place}"), check)?);
    call(interp, &proc, steps, location).and_then(|()| flag(true))
}

/// Sends the command and leaves its reply to the next check.
fn start(interp: &mut Interp, command: &str, arguments: &str) -> Outcome {
    let sent = interp.send(format!("{command} {arguments}").trim_end())?;
    interp.state.sent = Some(Sent { answer: yes_if_asked(), ..sent });
    flag(false)
}
