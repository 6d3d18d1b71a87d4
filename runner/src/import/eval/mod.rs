//! A partial evaluator for Tcl. What the script knows by itself is computed; what it would learn
//! from the debugger stays symbolic (`holes`) and steers the scenario through `when` (`branch`).
//!
//! It knows Tcl alone. An [`Application`] adds its own commands, as DejaGnu does. Nothing here writes a file
//! or starts a process.

mod branch;
mod control;
mod definitions;
mod dicts;
mod errors;
mod expr;
pub mod holes;
mod lists;
mod loops;
pub mod procs;
mod regexps;
pub mod run_time;
mod scopes;
pub mod state;
mod stop;
mod strings;
mod unconverted;
mod variables;

use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;

use indexmap::IndexSet;

use super::steps::{Place, Scenario};
use super::tcl::script::{self, Command, Piece, Script, Word};
pub use branch::{Body, Truth};
use holes::Holes;
pub use loops::UNDECIDED;
use state::{Session, State};
pub use stop::{Outcome, Stop, check_size, done, flag, todo, within_limit, wrong_arguments};
pub use strings::{glob_as_part, glob_matches, glob_regex};

const MAX_COMMANDS: usize = 400_000;
const MAX_DEPTH: usize = 200;

pub type Builtin<A> = fn(&mut Interp<A>, &[Arg]) -> Outcome;
pub type Commands<A> = &'static [(&'static str, Builtin<A>)];

/// The program that Tcl is a part of.
pub trait Application: Sized + 'static {
    type Session: Session;

    /// Whether leaving this code out would lose a check.
    fn may_check(code: &str) -> bool;
    /// Whether the script may fail if a command in the condition `test` does.
    fn may_fail(test: &str, branches: &[Arg]) -> bool;
    /// `text` with each path as the scenario knows it.
    fn with_paths(interp: &Interp<Self>, text: &str) -> String;
    /// Whether the application or its library may give this global a value that the import does not see.
    fn may_set_global(interp: &Interp<Self>, name: &str) -> bool;
    /// The script has asked for a variable that has no value.
    fn note_missing(&self, variable: &str);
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

    /// Other code that begins on the same line.
    pub fn with_source(&self, text: String) -> Arg {
        Arg { text, braced: None, line: self.line }
    }
}

/// An optional argument, or the empty string.
pub fn optional(args: &[Arg], index: usize) -> &str {
    args.get(index).map_or("", |arg| arg)
}

pub struct Interp<A: Application> {
    pub suite: A,
    builtins: &'static HashMap<&'static str, Builtin<A>>,
    pub scenario: Scenario,
    pub holes: Holes,
    pub state: State<A::Session>,
    pub out: branch::Output<A::Session>,
    pub loops: run_time::Loops,
    pub place: Place,
    /// The innermost call, loop or turn, and the frame that it runs in.
    scope: Option<(usize, usize)>,
    /// How often the script got an answer about the platform from the import.
    pub questions: usize,
    /// The running command's result is used.
    pub wanted: bool,
    /// A condition is being computed, and the script may fail if a command in it does.
    pub decides_failure: bool,
    /// The variable that the running command's result is about to replace.
    pub target: Option<String>,
    /// Inside the suite's library, whose lines and comments mean nothing to the script's reader.
    pub in_library: bool,
    /// A part that cannot be converted spoils the statement around it.
    pub all_or_nothing: bool,
    pub comments: Vec<String>,
    commented: IndexSet<Place>,
    /// Bodies are parsed once, however often they run.
    parsed: HashMap<(Rc<str>, usize), Rc<Script>>,
    /// How many of the script's own `catch` commands are running.
    catches: usize,
    /// A reply can make the running arithmetic an error.
    may_raise: bool,
    fuel: usize,
    depth: usize,
}

/// A point that evaluation can go back to, to try another way.
pub struct Saved<S> {
    mark: branch::Mark,
    leaves: branch::Leaves,
    state: State<S>,
    comments: Vec<String>,
    commented: usize,
    line: usize,
    wanted: bool,
    target: Option<String>,
}

impl<A: Application> Interp<A> {
    /// Tcl's own commands.
    pub fn core_commands() -> impl Iterator<Item = (&'static str, Builtin<A>)> {
        let flow = [Self::CONTROL, Self::ERRORS, Self::LOOPS, Self::PROCS];
        let data = [Self::DICTS, Self::LISTS, Self::REGEXPS, Self::STRINGS, Self::VARIABLES];
        flow.into_iter().chain(data).flatten().copied()
    }

    pub fn new(suite: A, builtins: &'static HashMap<&'static str, Builtin<A>>, file: &str) -> Self {
        Interp {
            suite,
            builtins,
            scenario: Scenario::default(),
            holes: Holes::new(),
            state: State { frames: vec![Rc::default()], ..State::default() },
            out: branch::Output::default(),
            loops: run_time::Loops::default(),
            place: Place { file: file.into(), line: 1 },
            scope: None,
            questions: 0,
            wanted: false,
            decides_failure: false,
            target: None,
            in_library: false,
            all_or_nothing: false,
            comments: Vec::new(),
            commented: IndexSet::new(),
            parsed: HashMap::new(),
            catches: 0,
            may_raise: false,
            fuel: MAX_COMMANDS,
            depth: 0,
        }
    }

    pub fn save(&self) -> Saved<A::Session> {
        Saved {
            mark: self.out.mark(),
            leaves: self.out.leaves.clone(),
            state: self.state.clone(),
            comments: self.comments.clone(),
            commented: self.commented.len(),
            line: self.place.line,
            wanted: self.wanted,
            target: self.target.clone(),
        }
    }

    pub fn restore(&mut self, saved: Saved<A::Session>) {
        self.out.roll_back(saved.mark);
        self.out.release_names(saved.mark);
        self.commented.truncate(saved.commented);
        (self.state, self.comments, self.place.line) = (saved.state, saved.comments, saved.line);
        (self.wanted, self.target, self.out.leaves) = (saved.wanted, saved.target, saved.leaves);
    }

    pub fn arg(&self, text: impl Into<String>) -> Arg {
        Arg { text: text.into(), braced: None, line: self.place.line }
    }

    pub fn parse(&mut self, body: &Arg) -> Outcome<Rc<Script>> {
        let key = body.braced.clone().map(|text| (text, body.line));
        if let Some(script) = key.as_ref().and_then(|key| self.parsed.get(key)) {
            return Ok(script.clone());
        }
        let script = Rc::new(script::parse(body.source(), body.line).or_else(|error| todo(error.message))?);
        self.parsed.extend(key.map(|key| (key, script.clone())));
        Ok(script)
    }

    /// The words of a list of arms, as `expect` takes them.
    pub fn arms(&mut self, list: &Arg) -> Outcome<Vec<Arg>> {
        let mut arms = Vec::new();
        for command in &self.parse(list)?.commands {
            arms.extend(self.arguments(&command.words)?);
        }
        Ok(arms)
    }

    /// Runs a body, whose value is that of the running command.
    pub fn body_for_value(&mut self, body: &Arg, wanted: bool) -> Outcome {
        let script = self.parse(body)?;
        self.run_for_value(&script, wanted)
    }

    pub fn body(&mut self, body: &Arg) -> Outcome {
        self.body_for_value(body, false)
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
            let may_give_up = !self.in_library && !self.all_or_nothing;
            let (mark, comments) = (self.out.mark(), may_give_up.then(|| self.comments.clone()));
            let is_last = at + 1 == script.commands.len();
            let is_in_loop = self.loops.unrolled > 0 || self.loops.current.is_some();
            let outcome = match self.command(command, wanted && is_last) {
                Err(Stop::Undecided) if !is_in_loop => todo(UNDECIDED),
                other => other,
            };
            value = match (outcome, comments) {
                (Err(Stop::Todo(reason)), Some(comments)) => {
                    self.out.roll_back(mark);
                    self.comments = comments;
                    self.give_up(command, &place, reason)?
                }
                (other, _) => other?,
            };
            self.out.release_names(mark);
            if is_last && wanted {
                self.hold_value(&value);
            } else {
                self.place.line = command.line;
                self.store_long_values()?;
            }
        }
        Ok(value)
    }

    /// Makes the comments above the script's first statement the scenario's header.
    pub fn take_header(&mut self, script: &Script) {
        if let Some(first) = script.commands.first() {
            self.scenario.header = first.comments.clone();
            self.commented.insert(Place { file: self.place.file.clone(), line: first.line });
        }
    }

    pub fn comment(&mut self, lines: &[String]) {
        if !self.comments.is_empty() {
            self.comments.push(String::new());
        }
        self.comments.extend_from_slice(lines);
        self.comments.pop_if(|last| last.is_empty());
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
        let name = self.qualified(&self.holes.known(name)?);
        self.depth += 1;
        let value = self.invoke_defined(&name, self.state.procs.get(&name).cloned(), args);
        self.depth -= 1;
        value.and_then(within_limit)
    }

    /// A script's own proc wins over a builtin, and that over the library's proc.
    fn invoke_defined(&mut self, name: &str, definition: Option<definitions::Definition>, args: &[Arg]) -> Outcome {
        use definitions::Definition::{Either, One};
        match (definition, self.builtins.get(name)) {
            (Some(Either(condition, ways)), _) => {
                let way = |interp: &mut Self, at: usize| interp.invoke_defined(name, ways[at].clone(), args);
                self.branch(Truth::When(condition), &mut |interp| way(interp, 0), &mut |interp| way(interp, 1))
            }
            (Some(One(proc)), builtin) if !proc.in_library || builtin.is_none() => self.call(name, &proc, args),
            (_, Some(builtin)) if args.iter().all(|arg| arg.is_ascii()) => builtin(self, args),
            // These have used their arguments by the time that they write.
            (_, Some(builtin)) if matches!(name, "set" | "incr" | "append" | "lappend" | "return") => {
                self.run_builtin(args, *builtin)
            }
            (_, Some(builtin)) => self.with_steady_arguments(args, *builtin),
            _ => todo(format!("`{name}` has no equivalent")),
        }
    }

    fn run_builtin(&mut self, args: &[Arg], builtin: Builtin<A>) -> Outcome {
        if args.iter().any(|arg| self.holes.has_choice(arg)) {
            self.on_each_way(args, builtin)
        } else {
            builtin(self, args)
        }
    }

    /// Runs the library's own proc, for a use that the builtin of its name does not cover.
    pub fn invoke_in_library(&mut self, name: &str, args: &[Arg]) -> Outcome {
        match self.state.procs.get(name).cloned() {
            Some(definitions::Definition::One(proc)) => self.call(name, &proc, args),
            _ => wrong_arguments(),
        }
    }

    /// Runs a command given as text.
    pub fn invoke_with(&mut self, name: &str, args: &[&str]) -> Outcome {
        let args: Vec<_> = args.iter().map(|text| self.arg(*text)).collect();
        self.invoke(name, &args)
    }

    fn arguments(&mut self, words: &[Word]) -> Outcome<Vec<Arg>> {
        self.keeping(Vec::new(), |interp| interp.substitute_each(words))
    }

    fn substitute_each(&mut self, words: &[Word]) -> Outcome<Vec<Arg>> {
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
            let start = text.len();
            match piece {
                Piece::Text(literal) => text += literal,
                Piece::Variable { name, index: None } => text += &self.read(name)?,
                Piece::Variable { name, index: Some(index) } => {
                    let index = self.substitute(index)?;
                    text += &self.read(&format!("{name}({index})"))?;
                }
                Piece::Script(script) => {
                    let value =
                        script.commands.iter().try_fold(String::new(), |_, command| self.command(command, true))?;
                    self.hold_value(&value);
                    text += &value;
                }
            }
            // A later command in brackets may set the variable that this came from.
            self.out.waiting.extend(Some(&text[start..]).filter(|part| !part.is_ascii()).map(String::from));
            check_size(text.len())?;
        }
        Ok(text)
    }
}
