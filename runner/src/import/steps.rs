//! The scenario being written. Its texts are final: they already hold their `${...}`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use indexmap::IndexMap;

#[derive(Default)]
pub struct Scenario {
    pub header: Vec<String>,
    /// The script asked about the machine or the compiler.
    pub asked_platform: bool,
    pub program: Option<Build>,
    pub builds: IndexMap<String, Build>,
    pub vars: IndexMap<String, String>,
    pub steps: Vec<Step>,
    pub footer: Vec<String>,
    /// What belongs under `programs/`, relative to the test suite's root.
    pub files: BTreeSet<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Build {
    pub sources: Vec<String>,
    pub language: &'static str,
    pub kind: &'static str,
    pub flags: Vec<String>,
    pub debug_info: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub comments: Comments,
    pub name: Option<String>,
    /// Conditions that must all hold.
    pub when: Vec<String>,
    pub xfail: Option<Excuse>,
    pub kfail: Option<Excuse>,
    pub timeout: Option<i128>,
    pub action: Action,
}

/// Comments never make two steps differ.
#[derive(Clone, Debug, Default)]
pub struct Comments(pub Vec<String>);

impl PartialEq for Comments {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Excuse {
    pub reason: String,
    pub when: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Action {
    Command(Command),
    Break(String),
    /// DejaGnu's `runto main`: the steps that do it exactly, for when `run-to` would not.
    RunToMain(Vec<Step>),
    RunTo(String),
    Restart(Restart),
    Shell(Vec<String>),
    Wait(String),
    Quiet(f64),
    Assert(String),
    /// A result that the script reports by itself: `pass`, `fail`, `unsupported` and the like.
    Verdict {
        result: &'static str,
        reason: Option<String>,
    },
    Group {
        each: Option<(String, Vec<String>)>,
        steps: Vec<Step>,
    },
    Todo(Todo),
    #[default]
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub text: String,
    pub answer: Option<Answer>,
    pub collect: Option<Collect>,
    pub check: Check,
}

/// Puts every match of `pattern`, if there are any, into the variable `list`.
#[derive(Clone, Debug, PartialEq)]
pub struct Collect {
    pub pattern: String,
    pub list: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub text: String,
    pub question: Option<String>,
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    Silent,
    Expect(Vec<String>),
    Value(String),
    Cases(Vec<Case>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub pattern: String,
    pub result: &'static str,
    pub reason: Option<String>,
    pub set: Option<(String, usize)>,
    pub end: bool,
}

impl Case {
    pub fn new(pattern: impl Into<String>, result: &'static str) -> Self {
        Case { pattern: pattern.into(), result, reason: None, set: None, end: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restart {
    pub load: Load,
    pub debugger_args: Vec<String>,
    /// `None` unsets the variable.
    pub env: Vec<(String, Option<String>)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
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

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        Step { action, ..Step::default() }
    }
}

impl Step {
    pub fn group(steps: Vec<Step>) -> Step {
        Action::Group { each: None, steps }.into()
    }

    pub fn children(&self) -> &[Step] {
        match &self.action {
            Action::Group { steps, .. } => steps,
            _ => &[],
        }
    }
}

/// Every step, with each group before its own steps.
pub fn flatten(steps: &[Step]) -> Vec<&Step> {
    steps.iter().flat_map(|step| std::iter::once(step).chain(flatten(step.children()))).collect()
}
