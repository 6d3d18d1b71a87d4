//! Starting the debugger, and running the program in it.

use super::context::{Commands, INTERNAL_FLAGS, Interp, PROMPT, Sent};
use super::paths::output_file;
use crate::import::eval::holes::Hole;
use crate::import::eval::{Arg, Outcome, done, flag, optional, todo};
use crate::import::formula::variable;
use crate::import::steps::{ANYTHING, Action, Answer, Case, CaseResult, Check, Draft, Load, Restart, Value, Wait};
use crate::import::tokens;

pub const COMMANDS: Commands = &[
    ("gdb_exit", |interp, _| {
        interp.state.session.end_debugger();
        done()
    }),
    ("gdb_start", |interp, _| interp.ensure_debugger().and_then(|()| flag(false))),
    ("gdb_spawn_attach_cmdline", attach_at_start),
    // The library's variable exists just while a debugger runs.
    ("info", |interp, args| match args {
        [what, name] if what.starts_with("exist") && name.trim_start_matches(':') == "gdb_spawn_id" => {
            flag(interp.state.session.debugger_running)
        }
        [what, name] if what.starts_with("proc") && interp.suite.has_begun => {
            interp.scenario.sourced.insert(format!("lib/gdb.exp:{}", interp.holes.known(name)?).into());
            interp.info(args)
        }
        _ => interp.info(args),
    }),
    ("gdb_reinitialize_dir", |_, _| done()),
    ("clean_restart", clean_restart),
    ("gdb_load", load),
    ("gdb_file_cmd", load),
    ("gdb_reload", |_, _| flag(false)),
    ("delete_breakpoints", |interp, _| call(interp, "delete_breakpoints", &[]).and_then(|()| done())),
    ("gdb_breakpoint", breakpoint),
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
    ("gdb_continue_to_breakpoint", continue_to_breakpoint),
    ("gdb_continue_to_end", continue_to_end),
];

/// How the pattern of the shared `gdb_continue_to_breakpoint` begins.
const AT_BREAKPOINT: &str = "(?:Breakpoint|Temporary breakpoint) .* (at|in) ";

/// Whether a shared proc can stand for the next check: its result is neither used nor excused.
fn is_plain_check(interp: &Interp) -> bool {
    !interp.wanted && !interp.state.session.is_excused()
}

fn continue_to_breakpoint(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (name, place) = (optional(args, 0), args.get(1).map_or(ANYTHING, |place| place));
    let sent = interp.send("continue")?;
    let regex = interp.regex(&format!("{AT_BREAKPOINT}{place}\r\n{PROMPT}"))?;
    let pattern = interp.pattern(regex.whole_reply(&interp.context(&sent)))?;
    let place = pattern.strip_prefix("(?s)").and_then(|rest| rest.strip_prefix(AT_BREAKPOINT));
    match place.filter(|place| is_plain_check(interp) && tokens::is_regex(place, false)) {
        Some(place) => {
            let mut with = vec![("name".into(), Value::Text(interp.template(name)?))];
            with.extend((!place.is_empty()).then(|| ("place".into(), Value::Text(place.into()))));
            call_with(interp, "gdb_continue_to_breakpoint", with).and_then(|()| done())
        }
        None => interp.check(&sent, &format!("continue to breakpoint: {name}"), Check::Expect(vec![pattern])),
    }
}

fn continue_to_end(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (place, command) = (optional(args, 0), args.get(1).map_or("continue", |command| command));
    let name = if place.is_empty() { "continue until exit".into() } else { format!("continue until exit at {place}") };
    let extra = if matches!(optional(args, 2), "" | "0" | "false") { "" } else { ANYTHING };
    if command == "continue" && extra.is_empty() && is_plain_check(interp) {
        let arguments = Vec::from_iter((!place.is_empty()).then_some(("name", name.as_str())));
        return call(interp, "gdb_continue_to_end", &arguments).and_then(|()| done());
    }
    let pattern = format!(r"Continuing\.[\r\n0-9]+{extra}{} normally.*", interp.read("::inferior_exited_re")?);
    interp.invoke_with("gdb_test", &[command, &pattern, &name])
}

fn yes_if_asked() -> Option<Answer> {
    Some(Answer::if_asked("y"))
}

impl Interp {
    pub(super) fn ensure_debugger(&mut self) -> Outcome<()> {
        if self.state.session.debugger_running { Ok(()) } else { self.start_debugger(false, &[]) }
    }

    pub(super) fn start_debugger(&mut self, is_mi: bool, more_flags: &[&str]) -> Outcome<()> {
        let debugger = self.read("::GDB")?;
        let is_usual = self.holes.whole(&debugger) == Some(&Hole::Path(variable("debugger.path")));
        if !is_usual || self.read("::INTERNAL_GDBFLAGS")? != INTERNAL_FLAGS {
            return todo("the script changes how the debugger is started");
        }
        let flags = self.read("::GDBFLAGS")?;
        let mut flags = self.holes.split(&flags)?;
        self.suite.needed.in_scratch |= flags.iter().any(|flag| flag.ends_with("-write"));
        if self.suite.layout.searches_folder {
            flags.splice(..0, ["-d".into(), self.source_path("")]);
        }
        flags.extend(more_flags.iter().map(|&flag| flag.into()));
        let debugger_args = flags.iter().map(|flag| self.template(flag)).collect::<Outcome<_>>()?;
        let mut env = self.environment();
        for value in env.iter_mut().flat_map(|(_, value)| value) {
            *value = self.template(value)?;
        }
        self.emit(Action::Restart(Restart { load: Load::Nothing, is_mi, debugger_args, env }))?;
        let session = &mut self.state.session;
        session.end_debugger();
        (session.debugger_running, session.is_mi) = (true, is_mi);
        flags.iter().for_each(|flag| session.note_command(flag));
        Ok(())
    }

    /// The environment variables that the script has set, or with `None` unset.
    pub(super) fn environment(&self) -> Vec<(String, Option<String>)> {
        let mut env: Vec<_> = self.state.elements("::unset_env").into_iter().map(|(name, _)| (name, None)).collect();
        for (name, value) in self.state.elements("::env") {
            env.retain(|(unset, _)| *unset != name);
            env.push((name, Some(value)));
        }
        env
    }

    /// The last step, if it starts the debugger whenever the next step runs.
    pub(super) fn fresh_start(&mut self) -> Option<&mut Restart> {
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
        name => load(interp, &[interp.arg(output_file(name))]),
    }
}

/// The value is 1 if the debugger has attached.
fn attach_at_start(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let (pid, name) = (optional(args, 0), "gdb_spawn_attach_cmdline");
    interp.start_debugger(false, &[&format!("--pid={pid}")])?;
    let pattern = interp.template(&format!("Attaching to process {pid}$"))?;
    let wait = Action::Wait(Wait { pattern, count: 1, collect: None });
    interp.emit(Draft { name: Some(format!("{name}: start gdb with --pid")), ..wait.into() })?;
    let sent = interp.send("info thread")?;
    interp.wanted = true;
    let failed = interp.check(&sent, &format!("{name}: info thread"), Check::expect("Id"))?;
    interp.binary("==", &failed, "0")
}

fn load(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let path = optional(args, 0);
    if path.is_empty() {
        return flag(false);
    }
    interp.ensure_debugger()?;
    interp.state.session.has_stale_program = false;
    let product = interp.loadable(path);
    let is_mi = interp.state.session.is_mi;
    let start = interp.fresh_start().filter(|restart| restart.load == Load::Nothing);
    // Only options that set something leave the command line free for the program.
    let is_free =
        |restart: &Restart| !restart.debugger_args.iter().any(|arg| arg.ends_with("-args") || arg.contains("${"));
    match (start, product) {
        (Some(restart), Some(product)) if is_free(restart) => restart.load = product,
        _ if is_mi => {
            let sent = interp.send(&format!("-file-exec-and-symbols {path}"))?;
            let step = interp.command_step(&sent, "load the program", Check::expect(r"^\^done$"))?;
            interp.emit(step)?;
        }
        (Some(_), _) => call(interp, "gdb_file_cmd", &[("path", path)])?,
        (None, _) => call(interp, "gdb_load", &[("path", path)])?,
    }
    flag(false)
}

/// Newer scripts write these options with a hyphen.
fn has_option(args: &[Arg], option: &str) -> bool {
    args.iter().skip(1).any(|arg| arg.trim_start_matches('-') == option)
}

/// The value is 1 if the breakpoint is set.
fn breakpoint(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let has = |option| has_option(args, option);
    let location = format!("{}{}", if has("qualified") { "-qualified " } else { "" }, optional(args, 0));
    let name = format!("gdb_breakpoint: set breakpoint at {}", optional(args, 0));
    // Only with `message` does a pass use up an expected failure.
    let is_plain = if has("message") { is_plain_check(interp) } else { !interp.wanted };
    if !["qualified", "allow-pending", "no-message"].into_iter().any(has) && is_plain {
        let proc = if has("temporary") { "gdb_tbreak" } else { "gdb_breakpoint" };
        return call(interp, proc, &[("location", &location)]).and_then(|()| done());
    }
    let (verb, reply) = if has("temporary") { ("tbreak", "Temporary breakpoint") } else { ("break", "Breakpoint") };
    let mut sent = interp.send(&format!("{verb} {location}"))?;
    if has("allow-pending") && !has("temporary") && !has("no-message") && is_plain {
        let action = Action::Break(interp.template(&location)?);
        let name = Some(interp.template(&name)?);
        return interp.emit(Draft { name, ..action.into() }).and_then(|()| done());
    }
    let pending = if has("allow-pending") { r"| \(.*\) pending" } else { "" };
    if has("allow-pending") || has("no-message") {
        sent.answer = Some(Answer::if_asked(if has("allow-pending") { "y" } else { "n" }));
    }
    interp.wanted |= has("no-message");
    let (mut check, failed) = interp.with_outcome(Check::expect(&format!(r"{reply} \d+( at |: file {pending})")))?;
    if let (Check::Cases(cases), true) = (&mut check, has("no-message")) {
        cases.iter_mut().for_each(|case| *case = Case { result: CaseResult::Pass, ..case.clone() });
    }
    let mut step = interp.command_step(&sent, &name, check)?;
    if has("message") {
        (step.xfail, step.kfail) = (interp.state.session.xfail.take(), interp.state.session.kfail.take());
    }
    interp.emit(step)?;
    interp.binary("==", &failed, "0").or(Ok(failed))
}

/// Calls one of the procs that imported scenarios share.
pub fn call(interp: &mut Interp, proc: &str, arguments: &[(&str, &str)]) -> Outcome<()> {
    interp.send(proc)?;
    let mut with = Vec::new();
    for (name, value) in arguments {
        with.push(((*name).to_owned(), Value::Text(interp.template(value)?)));
    }
    call_with(interp, proc, with)
}

fn call_with(interp: &mut Interp, proc: &str, with: Vec<(String, Value)>) -> Outcome<()> {
    interp.emit(Draft { timeout: interp.timeout(None), ..Action::Call { proc: proc.into(), with }.into() })
}

/// A failure ends the scenario, so the script may take success for granted.
fn run_to(interp: &mut Interp, args: &[Arg]) -> Outcome {
    let options = ["qualified", "allow-pending", "temporary", "no-delete-breakpoints"];
    let options: Vec<_> = options.into_iter().filter(|option| has_option(args, option)).collect();
    if has_option(args, "message") {
        interp.state.session.refuse_excuse()?;
    }
    let location = optional(args, 0);
    match (location, &options[..]) {
        ("main", ["qualified"]) => call(interp, "runto_main", &[])?,
        (_, []) => call(interp, "runto", &[("location", location)])?,
        _ => {
            if !options.contains(&"no-delete-breakpoints") {
                call(interp, "delete_breakpoints", &[])?;
            }
            interp.wanted = false;
            interp.invoke_with("gdb_breakpoint", &[&[location], &options[..]].concat())?;
            call(interp, "run_to_breakpoint", &[("location", location)])?;
        }
    }
    flag(true)
}

/// Sends the command and leaves its reply to the next check.
fn start(interp: &mut Interp, command: &str, arguments: &str) -> Outcome {
    let sent = interp.send(format!("{command} {arguments}").trim_end())?;
    interp.state.session.sent = Some(Sent { answer: yes_if_asked(), ..sent });
    flag(false)
}
