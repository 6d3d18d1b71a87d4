//! What the commands of DejaGnu and of GDB's library remember, for a whole script and along one way through it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use regex::Regex;

use super::files::Library;
use crate::import::eval::holes::Holes;
use crate::import::eval::{self, Application, Arg, Outcome, state, todo};
use crate::import::formula::{self, Formula};
use crate::import::steps::{Answer, Excuse, Load, Place};
use crate::import::tcl::script::Command;

pub type Interp = eval::Interp<Suite>;
pub type Commands = eval::Commands<Suite>;

/// The one spawn id of a native run: the program shares the debugger's terminal.
pub const TERMINAL: &str = "terminal";
pub const PROMPT: &str = r"\(gdb\) $";
pub const MI_PROMPT: &str = "\\(gdb\\) \r\n";
/// As a command's text: Ctrl-C.
pub const INTERRUPT: &str = "\x03";
pub const DEFAULT_TIMEOUT: i128 = 10;
pub const INTERNAL_FLAGS: &str = r#"-nw -nx -q -iex "set height 0" -iex "set width 0""#;
pub const UNMATCHED: &str = "the reply to `send_gdb` is not matched at once";

/// Tcl variables, so that branches and loops treat them like any other: the part of Expect's buffer that no
/// pattern has taken yet, and what follows each question that is still to be answered.
pub const UNREAD: &str = "::expect unread";
pub const AFTER_QUESTIONS: &str = "::expect later";

/// The Tcl variable that counts the warnings in loops that the scenario runs.
pub const WARNINGS_IN_LOOPS: &str = "::loop warnings";
/// A Tcl array with an element for each file of `lib/` that has been loaded.
pub const LOADED_LIBRARIES: &str = "::loaded_libraries";
/// What Expect, `runtest` and `site.exp` define.
const DEJAGNU_GLOBALS: &str =
    r"\A((tool|host|build|target|board|frame|pf|spawn|tcl|exp)(_.*)?|tracelevel|outdir|base_dir|[A-Z_]+)\z";

#[derive(clap::Args, Clone, Debug)]
pub struct Platform {
    /// The machine that `istarget` and its kin are answered for
    #[arg(long, default_value = "x86_64-pc-linux-gnu")]
    pub triplet: String,
    /// The compiler that `test_compiler_info` is answered for, where the run cannot be asked
    #[arg(long, value_name = "ID", default_value = "gcc-12-2-0")]
    pub compiler_id: String,
}

/// Where a script lies: `ROOT/FOLDER/NAME.exp`.
#[derive(Clone)]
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

/// What one evaluation finds that a script needs, and the next is given from its start.
#[derive(Clone, Default, PartialEq)]
pub struct Layout {
    /// The name under which the scenario's `program` is built, where it is not its source's.
    pub main: Option<String>,
    /// Every product is copied to the scratch folder.
    pub in_scratch: bool,
    /// The debugger looks for files in the script's folder.
    pub searches_folder: bool,
    /// The matches after which the script goes on to read `expect_out`, or the rest of the reply.
    pub keeps_buffer: RefCell<BTreeSet<Place>>,
}

/// What `exp_continue` does with a command that its arm has sent.
#[derive(Clone, Default, PartialEq)]
pub enum Resending {
    #[default]
    Refused,
    /// The next turn sends it.
    NextTurn,
    /// Its reply is added to the buffer, by a step with this name.
    IntoBuffer(String),
}

pub struct Suite {
    pub origin: Origin,
    pub platform: Platform,
    pub library: Library,
    pub layout: Layout,
    pub needed: Layout,
    /// From GDB 14 on, `gdb_test` wants exactly one line end before the prompt.
    pub one_newline: bool,
    /// Questions about the compiler are answered now, and not by the run.
    pub freezes_compiler: bool,
    pub asked_compiler: bool,
    /// The statement that last matched a reply, and whether it may have left a part of it.
    pub last_match: Option<(Place, bool)>,
    /// An arm is running that stopped short of the prompt, and the rest of its reply is not kept.
    pub is_inside_reply: bool,
    pub resending: Resending,
    pub files_opened: usize,
    /// GDB's own library is loaded, and the script is running.
    pub has_begun: bool,
    /// How many there were since the last result, on all ways together.
    pub warnings: usize,
}

impl Suite {
    pub fn new(
        origin: &Origin,
        platform: &Platform,
        library: &Library,
        layout: Layout,
        freezes_compiler: bool,
    ) -> Self {
        Suite {
            origin: origin.clone(),
            platform: platform.clone(),
            library: library.clone(),
            needed: layout.clone(),
            layout,
            one_newline: false,
            freezes_compiler,
            asked_compiler: false,
            last_match: None,
            is_inside_reply: false,
            resending: Resending::Refused,
            files_opened: 0,
            has_begun: false,
            warnings: 0,
        }
    }

    /// Has the next evaluation keep the buffer of the last match.
    pub fn want_buffer(&self) {
        self.needed.keeps_buffer.borrow_mut().extend(self.last_match.iter().map(|(place, _)| place.clone()));
    }
}

pub fn is_about_a_build(condition: &str) -> bool {
    fixed!(r"\[\s*(gdb_compile|build_executable|prepare_for_testing)").is_match(condition)
}

impl Application for Suite {
    type Session = Session;

    fn may_check(code: &str) -> bool {
        ["gdb_", "test", "fail "].iter().any(|word| code.contains(word))
    }

    fn may_fail(test: &str, branches: &[Arg]) -> bool {
        let has = |command: &Regex| branches.iter().any(|branch| command.is_match(branch));
        let reports_failure = has(fixed!(r"(?m)(^|[{;])\s*(fail|perror|unresolved|error)\s"));
        let gives_up = || has(fixed!(r"(?m)(^|[{;])\s*(untested|unsupported|return|continue)\b"));
        reports_failure || (is_about_a_build(test) && !gives_up())
    }

    fn with_paths(interp: &Interp, text: &str) -> String {
        interp.link_products(text)
    }

    fn may_set_global(interp: &Interp, name: &str) -> bool {
        let declaration = Regex::new(&format!(r"(\bglobal\b.*\b|::){name}\b"));
        let sets = |command: &Command| match command.name().contains("proc") {
            true => command.source.contains(name) && declaration.as_ref().is_ok_and(|it| it.is_match(&command.source)),
            false => command.source.contains(name),
        };
        let Suite { library, origin, .. } = &interp.suite;
        let libraries = interp.state.elements(LOADED_LIBRARIES).into_iter();
        let mut scripts = libraries.filter_map(|(file, _)| library.script(&origin.root.join("lib").join(file)).ok());
        fixed!(DEJAGNU_GLOBALS).is_match(name) || scripts.any(|script| script.commands.iter().any(sets))
    }

    fn note_missing(&self, variable: &str) {
        if variable.trim_start_matches(':').starts_with("expect_out(") {
            self.want_buffer();
        }
    }
}

/// A command that was sent and whose reply has not been matched yet.
#[derive(Clone, Default, PartialEq)]
pub struct Sent {
    pub command: String,
    /// Nothing was sent, and the reply tells of the next stop under MI: up to the prompt, or only its record.
    pub stop_to_prompt: Option<bool>,
    /// Its text is empty while the question waits for it.
    pub answer: Option<Answer>,
    /// The pattern for what a command such as `define` says before it reads more lines.
    pub banner: Option<String>,
    /// The seconds that its match was given, in place of the script's `timeout`.
    pub seconds: Option<i128>,
}

impl Sent {
    pub fn new(command: &str) -> Self {
        Sent { command: command.into(), ..Sent::default() }
    }

    /// Nothing has been asked of its reply so far.
    pub fn is_plain(&self) -> bool {
        self.banner.is_none() && self.answer.as_ref().is_none_or(|answer| answer.optional)
    }
}

#[derive(Clone, PartialEq)]
pub struct Product {
    /// `None` if a branch decides how it was built.
    pub load: Option<Load>,
    /// Stands for its path.
    pub mark: String,
    /// Its flags, which may hold values from replies.
    pub flags: String,
}

#[derive(Clone, Default)]
pub struct Session {
    pub debugger_running: bool,
    pub is_mi: bool,
    /// `mi-async` is on, so no prompt follows a stop.
    pub is_mi_async: bool,
    /// Output may come after a prompt.
    pub is_asynchronous: bool,
    /// A program was built anew while this debugger ran.
    pub has_stale_program: bool,
    /// The program was left running in the foreground.
    pub awaits_prompt: bool,
    /// A wait was expected to time out. The runner would then give this debugger up.
    pub may_hang: bool,
    pub sent: Option<Sent>,
    pub xfail: Option<Excuse>,
    pub kfail: Option<Excuse>,
    /// What the script has built, by file name.
    pub products: Rc<BTreeMap<String, Product>>,
}

impl Session {
    /// Whether the next result is expected to be a failure.
    pub fn is_excused(&self) -> bool {
        self.xfail.is_some() || self.kfail.is_some()
    }

    /// For a check whose results are not those of its steps, so that another step would use up the excuse.
    pub fn refuse_excuse(&self) -> Outcome<()> {
        if self.is_excused() {
            todo("a failure is expected of a check that has no result of its own, or several")
        } else {
            Ok(())
        }
    }

    pub fn end_debugger(&mut self) {
        let Session { xfail, kfail, products, .. } = std::mem::take(self);
        *self = Session { xfail, kfail, products, ..Session::default() };
    }

    /// Notes what a command, or an argument of the debugger, means for when output comes.
    pub fn note_command(&mut self, command: &str) {
        self.is_mi_async |=
            command.contains("-async") && fixed!(r"set (mi|target)-async( +(on|1))? *$").is_match(command);
        let is_non_stop = command.contains("non-stop") && fixed!(r"set non-stop( +(on|1))? *$").is_match(command);
        self.is_asynchronous |= self.is_mi_async || is_non_stop || command.ends_with('&');
    }
}

impl state::Session for Session {
    fn merge(&mut self, condition: &Formula, yes: Session, holes: &mut Holes) -> Outcome<()> {
        if self.sent != yes.sent {
            return todo("a reply decides what `send_gdb` sends");
        } else if self.debugger_running && yes.debugger_running && self.is_mi != yes.is_mi {
            return todo("a reply decides whether the debugger uses MI");
        }
        self.debugger_running &= yes.debugger_running;
        self.is_mi_async |= yes.is_mi_async;
        self.is_asynchronous |= yes.is_asynchronous;
        self.awaits_prompt |= yes.awaits_prompt;
        self.may_hang |= yes.may_hang;
        self.has_stale_program |= yes.has_stale_program;
        self.xfail = merge_excuses(condition, yes.xfail, self.xfail.take());
        self.kfail = merge_excuses(condition, yes.kfail, self.kfail.take());
        for (name, product) in
            yes.products.iter().filter(|(name, it)| self.products.get(*name) != Some(it)).collect::<Vec<_>>()
        {
            let mut merged = product.clone();
            if self.products.contains_key(name) {
                (merged.load, merged.mark) = (None, holes.unknown("a reply decides how a program is built")?);
            }
            Rc::make_mut(&mut self.products).insert(name.clone(), merged);
        }
        Ok(())
    }

    fn is_like(&self, other: &Session) -> bool {
        (self.debugger_running, self.is_mi, self.awaits_prompt, &self.sent, &self.xfail, &self.kfail, &self.products)
            == (
                other.debugger_running,
                other.is_mi,
                other.awaits_prompt,
                &other.sent,
                &other.xfail,
                &other.kfail,
                &other.products,
            )
    }

    fn needs(&self, variable: &str, holes: &Holes) -> bool {
        let mut conditions = [&self.xfail, &self.kfail].into_iter().flatten().filter_map(|excuse| excuse.when.as_ref());
        let mut texts = self.sent.iter().map(|sent| &sent.command).chain(self.products.values().map(|it| &it.flags));
        conditions.any(|when| when.mentions(variable)) || texts.any(|text| holes.mentions(text, variable))
    }

    fn allows_step(&self) -> Outcome<()> {
        if self.sent.is_some() { todo(UNMATCHED) } else { Ok(()) }
    }

    fn skip_statement(&mut self) {
        (self.sent, self.xfail, self.kfail) = (None, None, None);
    }

    fn is_transient(variable: &str) -> bool {
        variable.starts_with("expect_out(")
    }
}

fn merge_excuses(condition: &Formula, yes: Option<Excuse>, no: Option<Excuse>) -> Option<Excuse> {
    if yes == no {
        return yes;
    }
    let on_its_side = |(excuse, side): (Option<Excuse>, Formula)| {
        let Excuse { reason, when } = excuse?;
        Some((reason, formula::all([side].into_iter().chain(when))))
    };
    let sides = [(yes, condition.clone()), (no, condition.negated())].into_iter().filter_map(on_its_side);
    let (reason, when) = sides.reduce(|(reason, a), (_, b)| (reason, formula::any([a, b])))?;
    Some(Excuse { reason, when: Some(when) })
}
