//! The procs of `mi-support.exp` that start the debugger or send it a command. Those that build on these,
//! such as `mi_expect_stop`, are evaluated from the library.

use super::context::{Commands, Interp, MI_PROMPT, Sent};
use super::session::call;
use crate::import::eval::{Arg, Outcome, done, flag, optional, todo, wrong_arguments};
use crate::import::regex::Context;
use crate::import::steps::{ANYTHING, Check};

pub const COMMANDS: Commands = &[
    ("mi_gdb_start", start),
    ("mi_gdb_exit", |interp, _| interp.invoke("gdb_exit", &[])),
    ("mi_gdb_reinitialize_dir", |_, _| done()),
    ("mi_gdb_load", load),
    ("mi_gdb_file_cmd", load),
    ("mi_load_shlibs", |_, _| done()),
    ("mi_gdb_test", test),
    ("mi_delete_breakpoints", |interp, _| match interp.fresh_start() {
        // A debugger that has just started has none, unless its arguments set some.
        Some(restart) if restart.debugger_args.is_empty() => done(),
        _ => call(interp, "mi_delete_breakpoints", &[]).and_then(|()| done()),
    }),
    // A failure ends the scenario, so the script may take success for granted.
    ("mi_run_cmd", |interp, args| run(interp, "-exec-run", args)),
    ("mi_run_with_cli", |interp, args| run(interp, "run", args)),
    ("mi_send_resuming_command_raw", |interp, args| resume(interp, optional(args, 0), optional(args, 1))),
    ("mi_send_resuming_command", |interp, args| resume(interp, &format!("-{}", optional(args, 0)), optional(args, 1))),
    ("mi_detect_async", |interp, _| {
        // The script's later patterns were chosen for this answer.
        let state = if interp.state.session.is_mi_async { "on" } else { "off" };
        let sent = interp.send("-gdb-show mi-async")?;
        let step = interp.command_step(&sent, "", Check::expect(&format!(r#"\^done,value="{state}""#)))?;
        interp.emit(step)?;
        note_async(interp)
    }),
];

fn note_async(interp: &mut Interp) -> Outcome {
    interp.write("::async", flag(interp.state.session.is_mi_async)?)
}

fn start(interp: &mut Interp, args: &[Arg]) -> Outcome {
    if args.iter().any(|flags| !flags.is_empty()) {
        return todo("MI or the program gets a terminal of its own");
    } else if interp.state.session.debugger_running {
        return if interp.state.session.is_mi { flag(false) } else { todo("MI is started beside the command line") };
    }
    let flags = interp.read_or("::MIFLAGS", "-i=mi")?;
    match interp.holes.known(&flags)?.as_str() {
        "-i=mi" => interp.start_debugger(true, &[])?,
        version @ ("-i=mi2" | "-i=mi3" | "-i=mi4") => interp.start_debugger(true, &[version])?,
        other => return todo(format!("MI is started with `{other}`")),
    }
    note_async(interp).and_then(|_| flag(false))
}

fn require_mi(interp: &Interp) -> Outcome<()> {
    let session = &interp.state.session;
    if session.debugger_running && session.is_mi { Ok(()) } else { todo("the debugger was not started for MI") }
}

fn load(interp: &mut Interp, args: &[Arg]) -> Outcome {
    require_mi(interp)?;
    interp.invoke("gdb_load", args)
}

fn run(interp: &mut Interp, command: &str, args: &[Arg]) -> Outcome {
    require_mi(interp)?;
    let command = format!("{command} {}", interp.holes.list(args));
    call(interp, "mi_run", &[("command", command.trim_end())]).and_then(|()| flag(false))
}

fn resume(interp: &mut Interp, command: &str, name: &str) -> Outcome {
    require_mi(interp)?;
    call(interp, "mi_resume", &[("command", command), ("name", &format!("{name}: resume"))]).and_then(|()| flag(false))
}

fn test(interp: &mut Interp, args: &[Arg]) -> Outcome {
    require_mi(interp)?;
    let ([command] | [command, _] | [command, _, _]) = args else { return wrong_arguments() };
    let (pattern, name) = (args.get(1).map_or(".*", |it| it), args.get(2).map_or(&**command, |it| it));
    if pattern.contains(r"\^running") && pattern.contains(r"\*stopped") {
        return todo("a pattern spans more than one prompt");
    }
    let is_async = interp.read_or("::async", "0")? == "1";
    if command.is_empty() || interp.suite.layout.keeps_buffer.borrow().contains(&interp.place) {
        return test_with_arm(interp, command, pattern, name, is_async);
    }
    interp.state.unset("::expect_out");
    interp.suite.last_match = Some((interp.place.clone(), false));
    let sent = interp.send(command)?;
    // With no name the library reports nothing, and so scripts leave out the pattern too.
    let pattern = if name.is_empty() && pattern.is_empty() {
        ANYTHING.into()
    } else {
        reply_pattern(interp, &sent, pattern, is_async)?
    };
    interp.check(&sent, name, Check::expect(&pattern))
}

/// The pattern must match from the reply's start, or with `mi-async` from that of a line.
fn reply_pattern(interp: &mut Interp, sent: &Sent, pattern: &str, is_async: bool) -> Outcome {
    let context = interp.context(sent);
    let pattern = pattern.strip_prefix(&format!("{}\r\n", sent.command)).unwrap_or(pattern);
    let (start, context) = if pattern.starts_with(".*") {
        ("", context)
    } else if is_async {
        ("\r\n", context)
    } else {
        let after_first_line = context.echo.split_once('\n').map_or("", |(_, rest)| rest).to_owned();
        ("^", Context { echo: after_first_line, ..context })
    };
    let regex = interp.regex(&format!("{start}(?:{pattern})[\r\n]+{MI_PROMPT}"))?;
    interp.pattern(regex.whole_reply(&context))
}

/// The script reads the global `expect_out` afterwards, whose first two groups are the library's.
fn test_with_arm(interp: &mut Interp, command: &str, pattern: &str, name: &str, is_async: bool) -> Outcome {
    let echo = if is_async { ".*".into() } else { interp.holes.quote_regex(command)? };
    let start =
        if command.is_empty() && pattern.starts_with(".*") { "()".into() } else { format!("^({echo}[\r\n]+)?") };
    let arm = interp.holes.list(&["-re", &format!("{start}((?:{pattern})[\r\n]+{MI_PROMPT})"), "pass $gdb_test_name"]);
    let level = std::mem::replace(&mut interp.state.level, 0);
    let value = interp.invoke_with("gdb_test_multiple", &[command, name, &arm]);
    interp.state.level = level;
    value
}
