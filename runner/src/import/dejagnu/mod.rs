//! The vocabulary of DejaGnu and of GDB's test library, as commands that write steps.
//! A library proc that has no entry here is evaluated from the suite's own `lib/` folder.

mod arms;
mod builds;
mod cases;
mod checks;
mod groups;
mod host;
mod library;
mod pieces;
mod platform;
mod processes;
mod products;
mod session;
mod sources;
mod verdicts;
mod waits;

use std::collections::HashMap;
use std::path::PathBuf;

use super::eval::holes::{Hole, PROGRAMS, SCRATCH};
use super::eval::{Commands, Interp, Outcome, Stop, UNDECIDED};
use super::steps::{Action, Draft, Scenario, flatten};
use super::tcl::script;
pub use library::Library;
pub use platform::{Platform, constant};
use products::Layout;
pub use session::{DELETE_BREAKPOINTS, RUNTO_MAIN};

pub const COMMANDS: [Commands; 10] = [
    arms::COMMANDS,
    builds::COMMANDS,
    checks::COMMANDS,
    groups::COMMANDS,
    host::COMMANDS,
    library::COMMANDS,
    platform::COMMANDS,
    processes::COMMANDS,
    session::COMMANDS,
    verdicts::COMMANDS,
];

const DEFAULT_TIMEOUT: i128 = 10;

/// Where a script lies: `ROOT/FOLDER/NAME.exp`.
pub struct Origin {
    pub root: PathBuf,
    pub folder: String,
    pub name: String,
}

impl Origin {
    pub fn script(&self) -> String {
        format!("{}/{}.exp", self.folder, self.name)
    }
}

pub struct Suite<'a> {
    origin: &'a Origin,
    platform: &'a Platform,
    library: &'a Library,
    /// How often the script has asked about the platform.
    pub questions: usize,
    /// What the script has built, by file name.
    products: HashMap<String, products::Product>,
    layout: Layout,
    needed: Layout,
    /// From GDB 14 on, `gdb_test` wants exactly one line end before the prompt.
    one_newline: bool,
}

pub fn convert(text: &str, origin: &Origin, platform: &Platform, library: &Library) -> Scenario {
    let suite = |layout| Suite {
        origin,
        platform,
        library,
        questions: 0,
        products: HashMap::new(),
        layout,
        needed: Layout::default(),
        one_newline: false,
    };
    match evaluate(text, suite(Layout::default())) {
        (scenario, needed) if needed == Layout::default() => scenario,
        (_, needed) => evaluate(text, suite(needed)).0,
    }
}

fn evaluate(text: &str, suite: Suite) -> (Scenario, Layout) {
    let origin = suite.origin;
    let mut interp = Interp::new(suite, &origin.script());
    let reason = match run(&mut interp, text) {
        Ok(_) | Err(Stop::Return(_) | Stop::Continue | Stop::Break) if interp.state.sent.is_none() => None,
        Err(Stop::Todo(reason)) => Some(reason),
        Err(Stop::Undecided) => Some(UNDECIDED.into()),
        Err(Stop::Exhausted) => Some("the script runs too long to be imported; the rest is left out".into()),
        _ => Some("the reply to `send_gdb` is never matched".into()),
    };
    let checks_nothing = !flatten(&interp.out.steps).into_iter().any(is_check);
    let reason = reason.or(checks_nothing.then(|| "the script checks nothing on this platform".into()));
    if let Some(reason) = reason {
        interp.leave_todo(&interp.place.clone(), reason);
    }
    interp.scenario.asked_platform = interp.suite.questions > 0;
    interp.scenario.steps = interp.out.steps;
    interp.scenario.footer = interp.comments;
    (interp.scenario, interp.suite.needed)
}

fn is_check(step: &Draft) -> bool {
    match &step.action {
        Action::Verdict { result, .. } => !matches!(*result, "unsupported" | "untested"),
        Action::Command(_) | Action::Break(_) | Action::Call { .. } | Action::Wait(_) => true,
        Action::Assert(_) | Action::Todo(_) => true,
        _ => false,
    }
}

fn run(interp: &mut Interp, text: &str) -> Outcome {
    let mut script = script::parse(text, 1).map_err(|error| {
        interp.place.line = error.line;
        Stop::Todo(format!("Tcl syntax: {}", error.message))
    })?;
    if let Some(first) = script.commands.first_mut() {
        interp.scenario.header = std::mem::take(&mut first.comments);
    }
    define_globals(interp)?;
    interp.load_library("gdb.exp")?;
    interp.state.unset("env");
    define_globals(interp)?;
    interp.suite.questions = 0;
    let value = interp.run(&script);
    if !script.comments.is_empty() {
        interp.comment(&script.comments);
    }
    interp.finish_builds()?;
    value
}

fn define_globals(interp: &mut Interp) -> Outcome<()> {
    let Suite { origin, platform, .. } = interp.suite;
    let hex = interp.holes.mark(Hole::Pattern { expr: "re.hex", regex: "0x[0-9A-Fa-f]+" })?;
    let decimal = interp.holes.mark(Hole::Pattern { expr: "re.decimal", regex: "[0-9]+" })?;
    for (name, value) in [
        ("hex", hex.as_str()),
        ("decimal", &decimal),
        ("octal", "[0-7]+"),
        ("valnum_re", &format!(r"\${decimal}")),
        ("bkptno_num_re", &format!(r"{decimal}\.{decimal}")),
        ("bkptno_numopt_re", &format!(r"({decimal}\.{decimal}|{decimal})")),
        ("inferior_exited_re", r"(?:\[Inferior [0-9]+ \([^\n\r]*\) exited)"),
        ("gdb_prompt", r"\(gdb\)"),
        ("srcdir", &PROGRAMS.to_string()),
        ("objdir", &SCRATCH.to_string()),
        ("subdir", &origin.folder),
        ("gdb_test_file_name", &origin.name),
        ("target_triplet", &platform.triplet),
        ("host_triplet", &platform.triplet),
        ("timeout", &DEFAULT_TIMEOUT.to_string()),
        ("gdb_spawn_id", arms::TERMINAL),
        ("inferior_spawn_id", arms::TERMINAL),
        ("GDBFLAGS", ""),
        ("EXEEXT", ""),
        ("enable_libctf", "yes"),
        ("use_gdb_stub", "0"),
        ("verbose", "0"),
    ] {
        interp.state.set(name, value.into());
    }
    Ok(())
}
