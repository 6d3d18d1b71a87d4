//! The scenario being written. Its texts are final: they already hold their `${...}`.

mod parts;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::formula::Formula;
use crate::scenario::format::file::{Gpu, ImportedFor};
pub use crate::scenario::format::tables::CaseResult;
pub use parts::Part;

pub const ANYTHING: &str = ".*";
/// The file under `programs/` that runs a command as Tcl's `exec` does.
pub const EXEC_SCRIPT: &str = "tcl-exec.sh";

#[derive(Default)]
pub struct Scenario {
    pub header: Vec<String>,
    /// The answers that the script got from the import, and not from the run.
    pub answers: ImportedFor,
    pub program: Option<Build>,
    pub builds: IndexMap<String, Build>,
    pub gpu: Option<Gpu>,
    /// The debugger uses MI, unless a `restart` says otherwise.
    pub is_mi: bool,
    pub vars: IndexMap<String, Value>,
    pub steps: Vec<Draft>,
    pub procs: IndexMap<String, Proc>,
    pub scopes: Vec<Scope>,
    pub footer: Vec<String>,
    /// What belongs under `programs/`, relative to the test suite's root.
    pub files: BTreeSet<PathBuf>,
    /// The same for the sources that the script writes, with their text.
    pub generated: BTreeMap<PathBuf, String>,
    /// The Tcl files that the script sources, and as `FILE:NAME` the library procs that were written out.
    pub sourced: BTreeSet<PathBuf>,
    /// The files that the script looked for in vain.
    pub absent: BTreeSet<String>,
}

pub struct Proc {
    pub params: Vec<String>,
    pub defaults: Vec<(String, Value)>,
    pub steps: Vec<Draft>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Build {
    pub sources: Vec<String>,
    /// `None` if each source's extension tells.
    pub language: Option<&'static str>,
    pub kind: &'static str,
    pub flags: Vec<String>,
    pub debug_info: bool,
    pub by_full_path: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: Rc<str>,
    pub line: usize,
}

/// One call of a proc, one run of a loop, or one turn of that run. Each is evaluated by itself, and
/// `output::fold` makes procs and loops of them again.
pub struct Scope {
    pub kind: ScopeKind,
    pub origin: Origin,
    pub comments: Vec<String>,
    /// How many conditions its steps have from the branches around it.
    pub conditions: usize,
    /// Its arguments or loop variables, and what it went on to set.
    pub variables: Vec<Assignment>,
}

/// `innermost` and the scopes around it, from the inside out.
pub fn enclosing(scopes: &[Scope], innermost: Option<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(innermost, |&scope| scopes[scope].origin.scope)
}

#[derive(Clone, PartialEq)]
pub enum ScopeKind {
    Call { name: String, keep: Keep },
    Loop,
    Turn,
}

/// When a Tcl proc stays a proc.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    /// It runs its caller's code.
    Never,
    IfShorter,
    UnlessLonger,
    /// It has a `return` step.
    Always,
}

pub struct Assignment {
    pub name: String,
    /// Tcl's value while the script is evaluated. Afterwards a scenario string, if there is one for it.
    pub text: Option<String>,
    /// What the value becomes as a part of a pattern.
    pub regex: Option<String>,
}

/// A step that may still be changed, merged or dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Draft {
    pub comments: Aside<Vec<String>>,
    pub origin: Aside<Origin>,
    pub name: Option<String>,
    /// Conditions that must all hold. Each may read what only the steps under those before it set.
    pub when: Vec<Formula>,
    pub xfail: Option<Excuse>,
    pub kfail: Option<Excuse>,
    pub timeout: Option<Timeout>,
    pub action: Action,
}

/// What never makes two steps differ.
#[derive(Clone, Debug, Default)]
pub struct Aside<T>(pub T);

impl<T> PartialEq for Aside<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Aside<T> {}

impl<T> Hash for Aside<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// The statement that wrote a step, and the innermost scope around it.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub place: Place,
    pub scope: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timeout {
    Seconds(i128),
    Factor(i128),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Excuse {
    pub reason: String,
    pub when: Option<Formula>,
}

/// A proc's argument, a loop's item or a variable's starting value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Text(String),
    Integer(i64),
    Bool(bool),
    List(Vec<Value>),
    Table(Vec<(String, Value)>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    Command(Command),
    Break(String),
    Call {
        proc: String,
        with: Vec<(String, Value)>,
    },
    Return,
    /// A command whose reply is not waited for.
    Send(String),
    /// Names and expressions, set in order.
    Let(Vec<(String, Formula)>),
    Spawn {
        name: String,
        words: Vec<String>,
    },
    Stop(String),
    Restart(Restart),
    Shell {
        words: Vec<String>,
        /// The variable for its status and output.
        keep: Option<String>,
        must_succeed: bool,
    },
    Write {
        path: String,
        text: String,
    },
    Wait(Wait),
    Quiet {
        milliseconds: u64,
    },
    Assert(Formula),
    /// A result that the script reports by itself: `pass`, `fail`, `unsupported` and the like.
    Verdict {
        result: CaseResult,
        reason: Option<String>,
    },
    Group {
        repeat: Option<Repeat>,
        steps: Vec<Draft>,
    },
    Todo(Todo),
    #[default]
    End,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Repeat {
    /// A variable, and its values as they are written.
    Values(String, Value),
    /// A variable, and the list that the scenario computes for it.
    List(String, Formula),
    While(Formula),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    pub pattern: String,
    pub count: usize,
    pub collect: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    pub input: Input,
    pub answer: Option<Answer>,
    pub collect: Option<Collect>,
    pub check: Check,
}

/// What a reply answers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Line(String),
    Interrupt,
    /// Nothing is sent: under MI, the reply tells of the next stop.
    AwaitStop {
        to_prompt: bool,
    },
}

/// Puts every match of `pattern`, if there are any, into the variable `list`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Collect {
    pub pattern: String,
    pub list: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Answer {
    pub text: String,
    pub question: Option<String>,
    pub optional: bool,
    /// How many questions get it.
    pub times: usize,
}

impl Answer {
    pub fn new(text: &str) -> Self {
        Answer { text: text.into(), question: None, optional: false, times: 1 }
    }

    pub fn if_asked(text: &str) -> Self {
        Answer { optional: true, ..Answer::new(text) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    Silent,
    Expect(Vec<String>),
    Value(String),
    Cases(Vec<Case>),
}

impl Check {
    pub fn expect(pattern: &str) -> Check {
        Check::Expect(vec![pattern.into()])
    }

    /// The plainest check that does what `cases` do.
    pub fn of_cases(mut cases: Vec<Case>) -> Check {
        let is_plain = |case: &Case, result| *case == Case::new(&case.pattern, result) && !case.pattern.contains("(?<");
        // A reply that no case matches fails anyway.
        while cases.len() > 1 && cases.pop_if(|last| is_plain(last, CaseResult::Fail)).is_some() {}
        match &cases[..] {
            [only] if *only == Case::new(&only.pattern, CaseResult::Pass) => Check::expect(&only.pattern),
            _ => Check::Cases(cases),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub pattern: String,
    pub result: CaseResult,
    pub reason: Option<String>,
    pub set: Option<(String, usize)>,
    pub end: bool,
}

impl Case {
    pub fn new(pattern: &str, result: CaseResult) -> Self {
        Case { pattern: pattern.into(), result, reason: None, set: None, end: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Restart {
    pub load: Load,
    pub is_mi: bool,
    pub debugger_args: Vec<String>,
    /// `None` unsets the variable.
    pub env: Vec<(String, Option<String>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Load {
    #[default]
    Nothing,
    Program,
    Build(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Todo {
    /// `file:line`
    pub place: String,
    pub reason: String,
}

impl From<Action> for Draft {
    fn from(action: Action) -> Self {
        Draft { action, ..Draft::default() }
    }
}

impl Value {
    pub fn texts(&self) -> Vec<&String> {
        match self {
            Value::Text(text) => vec![text],
            Value::List(items) => items.iter().flat_map(Value::texts).collect(),
            Value::Table(fields) => fields.iter().flat_map(|(_, value)| value.texts()).collect(),
            Value::Integer(_) | Value::Bool(_) => Vec::new(),
        }
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Value::Text(text) => vec![text],
            Value::List(items) => items.iter_mut().flat_map(Value::texts_mut).collect(),
            Value::Table(fields) => fields.iter_mut().flat_map(|(_, value)| value.texts_mut()).collect(),
            Value::Integer(_) | Value::Bool(_) => Vec::new(),
        }
    }
}

impl Draft {
    pub fn group(steps: Vec<Draft>) -> Draft {
        Action::Group { repeat: None, steps }.into()
    }

    /// Whether a case of this step can give the result of `verdict`, expected failures included.
    pub fn can_excuse(&self, verdict: &Draft) -> bool {
        let is_excused_alone = matches!(verdict.action, Action::Verdict { result, .. } if result != CaseResult::Pass)
            && [&verdict.xfail, &verdict.kfail].into_iter().flatten().all(|excuse| excuse.when.is_none());
        is_excused_alone || (&verdict.xfail, &verdict.kfail) == (&self.xfail, &self.kfail)
    }

    pub fn is_verdict(&self, wanted: CaseResult) -> bool {
        matches!(self.action, Action::Verdict { result, .. } if result == wanted)
    }

    pub fn children(&self) -> &[Draft] {
        match &self.action {
            Action::Group { steps, .. } => steps,
            _ => &[],
        }
    }

    pub fn children_mut(&mut self) -> Option<&mut Vec<Draft>> {
        match &mut self.action {
            Action::Group { steps, .. } => Some(steps),
            _ => None,
        }
    }
}

/// Every step, with each group before its own steps.
pub fn flatten(steps: &[Draft]) -> Vec<&Draft> {
    fn add<'a>(steps: &'a [Draft], all: &mut Vec<&'a Draft>) {
        for step in steps {
            all.push(step);
            add(step.children(), all);
        }
    }
    let mut all = Vec::new();
    add(steps, &mut all);
    all
}

/// Changes every step, and each group before its own steps.
pub fn edit_all(steps: &mut [Draft], edit: &mut impl FnMut(&mut Draft)) {
    for step in steps {
        edit(step);
        if let Some(children) = step.children_mut() {
            edit_all(children, edit);
        }
    }
}

/// What is left to do, each thing once.
pub fn todos(steps: &[Draft]) -> Vec<Todo> {
    let left = flatten(steps).into_iter().filter_map(|step| match &step.action {
        Action::Todo(todo) => Some(todo.clone()),
        _ => None,
    });
    left.collect::<IndexSet<_>>().into_iter().collect()
}

impl Scenario {
    pub fn set_by_procs(&self) -> HashSet<String> {
        let in_procs = self.procs.values().flat_map(|proc| flatten(&proc.steps));
        in_procs.flat_map(Draft::sets).map(String::from).collect()
    }

    /// Its own steps and those of its procs.
    pub fn all_steps(&self) -> Vec<&Draft> {
        let in_procs = self.procs.values().flat_map(|proc| flatten(&proc.steps));
        flatten(&self.steps).into_iter().chain(in_procs).collect()
    }

    /// The variables in the flags of its builds.
    pub fn read_by_builds(&self) -> impl Iterator<Item = &str> {
        self.builds.values().flat_map(|build| &build.flags).flat_map(|flag| super::template::variables(flag))
    }
}
