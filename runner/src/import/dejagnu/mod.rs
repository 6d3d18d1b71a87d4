//! The vocabulary of DejaGnu and of GDB's test library, as commands that write steps.
//! A library proc that has no entry here is evaluated from the suite's own `lib/` folder.

mod arm;
mod buffer;
mod builds;
mod cases;
mod channels;
mod checks;
mod classes;
mod context;
mod expect;
mod files;
mod groups;
mod host;
mod library;
mod mi;
mod paths;
mod pieces;
mod platform;
mod probes;
mod processes;
mod products;
mod rocm;
mod sending;
mod session;
mod sources;
mod verdicts;
mod waits;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::eval::holes::{Hole, PROGRAMS, SCRATCH};
use super::eval::{Builtin, Outcome, Stop, UNDECIDED};
use super::formula::variable;
use super::steps::{Action, CaseResult, Draft, Scenario, flatten, todos};
use super::tcl::script::{self, Script, SyntaxError};
use crate::plan::script_or_scenario::TOP_LEVEL;
use context::{
    AFTER_QUESTIONS, DEFAULT_TIMEOUT, INTERNAL_FLAGS, Interp, Layout, MI_PROMPT, Suite, TERMINAL, UNREAD,
    WARNINGS_IN_LOOPS,
};
pub use context::{Origin, Platform};
pub use files::{Library, read_script};

/// Each evaluation may show more of what the script needs.
const MOST_EVALUATIONS: usize = 4;

static BUILTINS: LazyLock<HashMap<&str, Builtin<Suite>>> = LazyLock::new(|| {
    let expect_and_dejagnu =
        [channels::COMMANDS, host::COMMANDS, library::COMMANDS, processes::COMMANDS, verdicts::COMMANDS];
    let gdb = [builds::COMMANDS, checks::COMMANDS, expect::COMMANDS, groups::COMMANDS, platform::COMMANDS];
    let on_top = [classes::COMMANDS, probes::COMMANDS, session::COMMANDS, mi::COMMANDS, rocm::COMMANDS];
    let all = expect_and_dejagnu.into_iter().chain(gdb).chain(on_top).flatten().copied();
    Interp::core_commands().chain(all).chain(platform::constants()).collect()
});

/// The run answers questions about the compiler, unless only the import's own answers make the script whole.
pub fn convert(text: &str, origin: &Origin, platform: &Platform, library: &Library) -> Scenario {
    let script = script::parse(text, 1);
    let attempt = |freezes_compiler| {
        let evaluate = |layout| evaluate(&script, Suite::new(origin, platform, library, layout, freezes_compiler));
        let mut interp = evaluate(Layout::default());
        for _ in 1..MOST_EVALUATIONS {
            if interp.suite.needed == interp.suite.layout {
                break;
            }
            interp = evaluate(interp.suite.needed);
        }
        interp
    };
    let mut interp = attempt(false);
    let left = |interp: &Interp| todos(&interp.out.steps).len();
    if interp.suite.asked_compiler && left(&interp) > 0 {
        interp = Some(attempt(true)).filter(|frozen| left(frozen) < left(&interp)).unwrap_or(interp);
    }
    interp.finish();
    interp.scenario
}

fn evaluate(script: &Result<Script, SyntaxError>, suite: Suite) -> Interp {
    let name = suite.origin.script();
    let mut interp = Interp::new(suite, &BUILTINS, &name);
    let reason = match run(&mut interp, script) {
        Ok(_) | Err(Stop::Return(_) | Stop::Continue | Stop::Break) if interp.state.session.sent.is_none() => None,
        Err(Stop::Todo(reason)) => Some(reason),
        Err(Stop::Undecided) => Some(UNDECIDED.into()),
        Err(Stop::Exhausted) => Some("the script runs too long to be imported; the rest is left out".into()),
        _ => Some("the reply to `send_gdb` is never matched".into()),
    };
    let checks_nothing = !flatten(&interp.out.steps).into_iter().any(is_check);
    let reason = reason.or(checks_nothing.then(|| "the script checks nothing on this platform".into()));
    let asks_for_sanitizer = interp.scenario.answers.unset.iter().any(|name| name == "ASAN_OPTIONS");
    let reason =
        reason.or(asks_for_sanitizer.then(|| "the script asks for `ASAN_OPTIONS`, which every target sets".into()));
    if let Some(reason) = reason {
        interp.leave_todo(&interp.place.clone(), reason);
    }
    interp
}

fn is_check(step: &Draft) -> bool {
    match &step.action {
        Action::Verdict { result, .. } => !matches!(result, CaseResult::Unsupported | CaseResult::Untested),
        Action::Command(_) | Action::Break(_) | Action::Call { .. } | Action::Wait(_) => true,
        Action::Assert(_) | Action::Todo(_) => true,
        _ => false,
    }
}

fn run(interp: &mut Interp, script: &Result<Script, SyntaxError>) -> Outcome {
    let script = script.as_ref().map_err(|error| {
        interp.place.line = error.line;
        Stop::Todo(format!("Tcl syntax: {}", error.message))
    })?;
    define_globals(interp)?;
    interp.load_library("gdb.exp")?;
    interp.state.unset("env");
    define_globals(interp)?;
    // What the library did as it was loaded is not the script's doing.
    interp.scenario = Scenario::default();
    interp.scenario.sourced.insert(format!("lib/gdb.exp:{TOP_LEVEL}").into());
    interp.suite.has_begun = true;
    interp.take_header(script);
    let value = interp.run(script);
    if !script.comments.is_empty() {
        interp.comment(&script.comments);
    }
    rocm::choose_devices(interp);
    interp.finish_builds()?;
    value
}

fn define_globals(interp: &mut Interp) -> Outcome<()> {
    let hex = interp.holes.mark(Hole::Pattern { name: "hex", regex: "0x[0-9A-Fa-f]+" })?;
    let decimal = interp.holes.mark(Hole::Pattern { name: "decimal", regex: "[0-9]+" })?;
    let debugger = interp.holes.mark(Hole::Path(variable("debugger.path")))?;
    interp.define_own_variables();
    let Suite { origin, platform, .. } = &interp.suite;
    for (name, value) in [
        ("hex", hex.as_str()),
        ("decimal", &decimal),
        ("octal", "[0-7]+"),
        ("valnum_re", &format!(r"\${decimal}")),
        ("bkptno_num_re", &format!(r"{decimal}\.{decimal}")),
        ("bkptno_numopt_re", &format!(r"({decimal}\.{decimal}|{decimal})")),
        ("inferior_exited_re", r"(?:\[Inferior [0-9]+ \([^\n\r]*\) exited)"),
        // The library also allows for the paths of Windows.
        ("fullname_syntax", r"(/[^\n]*/)"),
        ("gdb_prompt", r"\(gdb\)"),
        ("mi_gdb_prompt", MI_PROMPT),
        ("srcdir", &PROGRAMS.to_string()),
        ("objdir", &SCRATCH.to_string()),
        ("subdir", &origin.folder),
        ("gdb_test_file_name", &origin.name),
        ("target_triplet", &platform.triplet),
        ("host_triplet", &platform.triplet),
        ("timeout", &DEFAULT_TIMEOUT.to_string()),
        ("gdb_spawn_id", TERMINAL),
        ("inferior_spawn_id", TERMINAL),
        ("mi_spawn_id", TERMINAL),
        ("gdb_main_spawn_id", TERMINAL),
        ("GDB", &debugger),
        ("INTERNAL_GDBFLAGS", INTERNAL_FLAGS),
        ("GDBFLAGS", ""),
        ("EXEEXT", ""),
        ("enable_libctf", "yes"),
        ("use_gdb_stub", "0"),
        ("verbose", "0"),
        (WARNINGS_IN_LOOPS, "0"),
        (UNREAD, ""),
        (AFTER_QUESTIONS, ""),
    ] {
        interp.state.set(name, value.into());
    }
    Ok(())
}
