//! A partial evaluator for Tcl. What the script knows by itself is computed; what it would learn
//! from the debugger stays symbolic (`holes`) and steers the scenario through `when` (`branch`).
//! It can read the test suite's files and do nothing else: it has no command that writes or runs.

mod branch;
mod control;
mod expr;
pub mod holes;
mod lists;
pub mod procs;
pub mod run_time;
pub mod state;
mod strings;
mod variables;

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::LazyLock;

use super::dejagnu::{self, Suite};
use super::steps::{Action, Draft, Scenario, Todo};
use super::tcl::script::{self, Command, Piece, Script, Word};
pub use branch::{Body, Truth};
pub use control::UNDECIDED;
use holes::Holes;
use state::{Frame, State};
pub use strings::glob_matches;

const MAX_COMMANDS: usize = 400_000;
const MAX_DEPTH: usize = 200;
const MAX_VALUE: usize = 1 << 20;

/// Why evaluation left a command early.
#[derive(Debug)]
pub enum Stop {
    Return(String),
    Break,
    Continue,
    /// A reply decides whether the loop around goes on, so that it cannot be unrolled.
    Undecided,
    /// This statement cannot be converted; the next may be.
    Todo(String),
    /// Nothing more can be converted.
    Exhausted,
}

pub type Outcome<T = String> = Result<T, Stop>;
pub type Builtin = fn(&mut Interp, &[Arg]) -> Outcome;
pub type Commands = &'static [(&'static str, Builtin)];

pub fn todo<T>(reason: impl Into<String>) -> Outcome<T> {
    Err(Stop::Todo(reason.into()))
}

pub fn done() -> Outcome {
    Ok(String::new())
}

pub fn flag(value: bool) -> Outcome {
    Ok(u8::from(value).to_string())
}

pub fn wrong_arguments<T>() -> Outcome<T> {
    todo("a command has arguments that are not understood")
}

/// An argument, which remembers how it was written in case it is a script.
#[derive(Clone, Debug)]
pub struct Arg {
    pub text: String,
    braced: Option<Rc<str>>,
    line: usize,
}

impl Deref for Arg {
    type Target = str;
    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Arg {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Arg {
    pub fn source(&self) -> &str {
        self.braced.as_deref().unwrap_or(&self.text)
    }
}

/// An optional argument, or the empty string.
pub fn optional(args: &[Arg], index: usize) -> &str {
    args.get(index).map_or("", |arg| arg)
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Rc<str>,
    pub line: usize,
}

pub struct Interp<'a> {
    pub suite: Suite<'a>,
    pub scenario: Scenario,
    pub holes: Holes,
    pub state: State,
    pub out: branch::Output,
    pub loops: run_time::Loops,
    pub procs: HashMap<String, Rc<procs::Proc>>,
    pub place: Place,
    /// The running command's result is used.
    pub wanted: bool,
    /// The variable that the running command's result is about to replace.
    pub target: Option<String>,
    /// Inside the suite's library, whose lines and comments mean nothing to the script's reader.
    pub in_library: bool,
    /// A part that cannot be converted spoils the statement around it.
    pub all_or_nothing: bool,
    pub comments: Vec<String>,
    commented: HashSet<Place>,
    fuel: usize,
    depth: usize,
    substituting: usize,
}

/// A point that evaluation can go back to, to try another way.
pub struct Saved {
    mark: branch::Mark,
    state: State,
    comments: Vec<String>,
    commented: HashSet<Place>,
}

static BUILTINS: LazyLock<HashMap<&str, Builtin>> = LazyLock::new(|| {
    let tcl = [control::COMMANDS, lists::COMMANDS, procs::COMMANDS, strings::COMMANDS, variables::COMMANDS];
    tcl.iter().chain(&dejagnu::COMMANDS).copied().flatten().copied().collect()
});

impl<'a> Interp<'a> {
    pub fn new(suite: Suite<'a>, file: &str) -> Self {
        Interp {
            suite,
            scenario: Scenario::default(),
            holes: Holes::new(),
            state: State { frames: vec![Frame::default()], ..State::default() },
            out: branch::Output::default(),
            loops: run_time::Loops::default(),
            procs: HashMap::new(),
            place: Place { file: file.into(), line: 1 },
            wanted: false,
            target: None,
            in_library: false,
            all_or_nothing: false,
            comments: Vec::new(),
            commented: HashSet::new(),
            fuel: MAX_COMMANDS,
            depth: 0,
            substituting: 0,
        }
    }

    pub fn save(&self) -> Saved {
        let (comments, commented) = (self.comments.clone(), self.commented.clone());
        Saved { mark: self.out.mark(), state: self.state.clone(), comments, commented }
    }

    pub fn restore(&mut self, saved: Saved) {
        self.out.roll_back(saved.mark);
        self.out.release_names(saved.mark);
        (self.state, self.comments, self.commented) = (saved.state, saved.comments, saved.commented);
    }

    pub fn arg(&self, text: impl Into<String>) -> Arg {
        Arg { text: text.into(), braced: None, line: self.place.line }
    }

    pub fn parse(&self, body: &Arg) -> Outcome<Script> {
        script::parse(&self.holes.as_script(body.source()), body.line).or_else(|error| todo(error.message))
    }

    /// The words of a list of arms, as `switch` and `expect` take them.
    pub fn arms(&mut self, list: &Arg) -> Outcome<Vec<Arg>> {
        let words = script::words(list.source(), list.line).or_else(|error| todo(error.message))?;
        self.arguments(&words)
    }

    pub fn body(&mut self, body: &Arg) -> Outcome {
        let script = self.parse(body)?;
        self.run(&script)
    }

    /// Runs statements. One that cannot be converted leaves a `todo` step, and the rest go on.
    pub fn run(&mut self, script: &Script) -> Outcome {
        self.run_for_value(script, false)
    }

    fn run_for_value(&mut self, script: &Script, wanted: bool) -> Outcome {
        let mut value = String::new();
        for (at, command) in script.commands.iter().enumerate() {
            let place = Place { file: self.place.file.clone(), line: command.line };
            if !self.in_library && !command.comments.is_empty() && self.commented.insert(place.clone()) {
                self.comment(&command.comments);
            }
            let (mark, comments) = (self.out.mark(), self.comments.clone());
            value = match self.command(command, wanted && at + 1 == script.commands.len()) {
                Err(Stop::Todo(reason)) if !self.in_library && !self.all_or_nothing => {
                    self.out.roll_back(mark);
                    self.comments = comments;
                    self.give_up(command, &place, reason)?
                }
                other => other?,
            };
            if self.substituting == 0 {
                self.out.release_names(mark);
            }
        }
        Ok(value)
    }

    pub fn comment(&mut self, lines: &[String]) {
        if !self.comments.is_empty() {
            self.comments.push(String::new());
        }
        self.comments.extend_from_slice(lines);
        self.comments.pop_if(|last| last.is_empty());
    }

    pub fn leave_todo(&mut self, place: &Place, reason: String) {
        self.state.sent = None;
        let todo =
            Todo { place: format!("{}:{}", place.file, place.line), reason: reason.replace(holes::is_mark, "...") };
        self.push(Draft::from(Action::Todo(todo)));
    }

    /// Leaves a `todo`, and forgets every variable that the statement might have set.
    fn give_up(&mut self, command: &Command, place: &Place, reason: String) -> Outcome {
        let unknown = self.holes.unknown("uses a value from an earlier todo").or(Err(Stop::Exhausted))?;
        for name in self.may_set(&command.source) {
            self.state.set(&name, unknown.clone());
        }
        (self.state.xfail, self.state.kfail) = (None, None);
        self.comment(&excerpt(&command.source));
        self.leave_todo(place, reason);
        Ok(unknown)
    }

    /// The variables that `source` seems to set, by itself or through the script's procs.
    fn may_set(&self, source: &str) -> Vec<String> {
        let assigned = |source: &str| -> Vec<String> {
            let assignment = fixed!(r"\b(?:set|append|lappend|incr)\s+([\w:]+(?:\(\w+\))?)");
            let mut names: Vec<_> = assignment.captures_iter(source).map(|found| found[1].to_owned()).collect();
            for output in fixed!(r"\b(?:regexp|regsub|scan|lassign|gets|catch)\b(?:.|\\\n)*").find_iter(source) {
                let words = output.as_str().split([' ', '\t', '\n', ']']);
                names.extend(words.filter(|word| self.state.get(word).is_some()).map(String::from));
            }
            names
        };
        let mut names = assigned(source);
        let (mut pending, mut seen) = (vec![source], HashSet::new());
        while let Some(source) = pending.pop() {
            for word in source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
                let Some(body) = self.procs.get(word).and_then(|proc| proc.own_body()) else { continue };
                if seen.insert(word) {
                    let globals: Vec<_> = body.lines().filter(|line| line.contains("global ")).collect();
                    let is_global =
                        |name: &String| name.starts_with("::") || globals.iter().any(|line| line.contains(name));
                    names.extend(
                        assigned(body)
                            .into_iter()
                            .filter(is_global)
                            .map(|name| format!("::{}", name.trim_start_matches(':'))),
                    );
                    pending.push(body);
                }
            }
        }
        names
    }

    pub fn command(&mut self, command: &Command, wanted: bool) -> Outcome {
        let target = self.target.take();
        self.place.line = command.line;
        let args = match variables::assigned_by(command) {
            Some(name) => {
                self.target = Some(name.to_owned());
                let args = self.arguments(&command.words);
                self.target = None;
                args?
            }
            None => self.arguments(&command.words)?,
        };
        let Some((name, args)) = args.split_first() else { return done() };
        (self.place.line, self.wanted, self.target) = (command.line, wanted, target);
        let value = self.invoke(name, args);
        self.target = None;
        value
    }

    pub fn spend(&mut self, work: usize) -> Outcome<()> {
        self.fuel = self.fuel.checked_sub(work).ok_or(Stop::Exhausted)?;
        Ok(())
    }

    pub fn invoke(&mut self, name: &str, args: &[Arg]) -> Outcome {
        self.spend(1 + args.iter().map(|arg| arg.len()).sum::<usize>() / 500)?;
        if self.depth == MAX_DEPTH {
            return todo("commands are nested too deeply");
        }
        let name = self.holes.known(name)?;
        let name = name.trim_start_matches("::");
        self.depth += 1;
        let value = match (self.procs.get(name).cloned(), BUILTINS.get(name), dejagnu::constant(name)) {
            (Some(proc), ..) if !proc.in_library => self.call(name, &proc, args),
            (_, Some(builtin), _) => builtin(self, args),
            (_, _, Some(answer)) => flag(answer),
            (Some(proc), ..) => self.call(name, &proc, args),
            _ => todo(format!("`{name}` has no equivalent")),
        };
        self.depth -= 1;
        value.and_then(within_limit)
    }

    /// Runs a command given as text.
    pub fn invoke_with(&mut self, name: &str, args: &[&str]) -> Outcome {
        let args: Vec<_> = args.iter().map(|text| self.arg(*text)).collect();
        self.invoke(name, &args)
    }

    fn arguments(&mut self, words: &[Word]) -> Outcome<Vec<Arg>> {
        let mut args = Vec::with_capacity(words.len());
        for word in words {
            let text = self.substitute(&word.pieces)?;
            if word.expand {
                args.extend(self.holes.split(&text)?.into_iter().map(|text| self.arg(text)));
            } else {
                args.push(Arg { text, braced: word.braced.clone(), line: word.line });
            }
        }
        Ok(args)
    }

    pub fn substitute(&mut self, pieces: &[Piece]) -> Outcome {
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(literal) => text += literal,
                Piece::Variable { name, index: None } => text += &self.read(name)?,
                Piece::Variable { name, index: Some(index) } => {
                    let index = self.substitute(index)?;
                    text += &self.read(&format!("{name}({index})"))?;
                }
                Piece::Script(script) => {
                    self.substituting += 1;
                    let value =
                        script.commands.iter().try_fold(String::new(), |_, command| self.command(command, true));
                    self.substituting -= 1;
                    text += &value?;
                }
            }
            text = within_limit(text)?;
        }
        Ok(text)
    }
}

pub fn within_limit(value: String) -> Outcome {
    check_size(value.len()).map(|()| value)
}

pub fn check_size(bytes: usize) -> Outcome<()> {
    if bytes > MAX_VALUE { todo("a value grows past 1 MiB") } else { Ok(()) }
}

/// The statement as a comment, for whoever finishes the conversion.
fn excerpt(source: &str) -> Vec<String> {
    const LINES: usize = 40;
    let mut lines: Vec<_> =
        source.lines().take(LINES).map(|line| format!("# | {}", line.replace(holes::is_mark, "..."))).collect();
    if source.lines().count() > LINES {
        lines.push("# | ...".into());
    }
    lines
}
