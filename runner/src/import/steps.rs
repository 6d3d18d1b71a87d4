//! The scenario being written. Its texts are final: they already hold their `${...}`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};

use super::jinja;

/// As a command's text: Ctrl-C.
pub const INTERRUPT: &str = "\x03";

#[derive(Default)]
pub struct Scenario {
    pub header: Vec<String>,
    /// The script asked about the machine or the compiler.
    pub asked_platform: bool,
    pub program: Option<Build>,
    pub builds: IndexMap<String, Build>,
    pub vars: IndexMap<String, String>,
    pub steps: Vec<Draft>,
    pub procs: IndexMap<String, Vec<Draft>>,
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
    pub by_full_path: bool,
}

/// A step that may still be changed, merged or dropped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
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
    /// A proc of the scenario. The only parameter that any has is `location`.
    Call {
        proc: String,
        location: Option<String>,
    },
    /// A command whose reply is not waited for.
    Send(String),
    /// Names and expressions, set in order.
    Let(Vec<(String, String)>),
    Spawn {
        name: String,
        words: Vec<String>,
    },
    Stop(String),
    RunTo(String),
    Restart(Restart),
    Shell {
        words: Vec<String>,
        expect: Option<String>,
    },
    Wait(Wait),
    Quiet(f64),
    Assert(String),
    /// A result that the script reports by itself: `pass`, `fail`, `unsupported` and the like.
    Verdict {
        result: &'static str,
        reason: Option<String>,
    },
    Group {
        each: Option<(String, Each)>,
        steps: Vec<Draft>,
    },
    Todo(Todo),
    #[default]
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Each {
    Value(Vec<String>),
    Expression(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub pattern: String,
    pub count: usize,
    pub collect: Option<String>,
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
    /// How many questions get it.
    pub times: usize,
}

impl Answer {
    pub fn new(text: &str) -> Self {
        Answer { text: text.into(), question: None, optional: false, times: 1 }
    }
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

impl From<Action> for Draft {
    fn from(action: Action) -> Self {
        Draft { action, ..Draft::default() }
    }
}

impl Draft {
    pub fn group(steps: Vec<Draft>) -> Draft {
        Action::Group { each: None, steps }.into()
    }

    /// The step's own patterns.
    pub fn patterns(&self) -> Vec<&String> {
        match &self.action {
            Action::Command(Command { collect, check, .. }) => {
                let checked = match check {
                    Check::Expect(patterns) => patterns.iter().collect(),
                    Check::Cases(cases) => cases.iter().map(|case| &case.pattern).collect(),
                    Check::Silent | Check::Value(_) => Vec::new(),
                };
                checked.into_iter().chain(collect.iter().map(|collect| &collect.pattern)).collect()
            }
            Action::Wait(wait) => vec![&wait.pattern],
            Action::Shell { expect, .. } => expect.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The step's own strings that may hold `${...}`, its name first.
    pub fn templates(&self) -> Vec<&String> {
        let mut texts: Vec<_> = self.name.iter().chain(self.patterns()).collect();
        match &self.action {
            Action::Command(Command { text, answer, check, .. }) => {
                texts.push(text);
                texts.extend(answer.iter().flat_map(|answer| answer.question.iter().chain([&answer.text])));
                if let Check::Value(value) = check {
                    texts.push(value);
                }
            }
            Action::Break(text) | Action::RunTo(text) | Action::Send(text) => texts.push(text),
            Action::Call { location: text, .. } | Action::Verdict { reason: text, .. } => texts.extend(text),
            Action::Shell { words, .. } | Action::Spawn { words, .. } => texts.extend(words),
            Action::Restart(restart) => {
                texts.extend(restart.debugger_args.iter().chain(restart.env.iter().flat_map(|(_, value)| value)));
            }
            _ => {}
        }
        texts
    }

    /// Whether the step itself may read the scenario variable `name`.
    pub fn mentions(&self, name: &str) -> bool {
        let own = match &self.action {
            Action::Assert(own) | Action::Group { each: Some((_, Each::Expression(own))), .. } => vec![own],
            Action::Let(bindings) => bindings.iter().map(|(_, expression)| expression).collect(),
            _ => Vec::new(),
        };
        let excuses = [&self.xfail, &self.kfail].into_iter().flatten().flat_map(|excuse| &excuse.when);
        let holes = self.templates().into_iter().filter_map(|text| Some(text.split_once("${")?.1));
        let mut expressions = self.when.iter().chain(own).chain(excuses).map(String::as_str).chain(holes);
        expressions.any(|expression| jinja::mentions(expression, name))
    }

    /// The scenario variables that the step itself may set.
    pub fn sets(&self) -> Vec<&str> {
        let groups = self.patterns().into_iter().flat_map(|pattern| pattern.split("(?<").skip(1));
        let mut names: Vec<_> = groups.filter_map(|rest| Some(rest.split_once('>')?.0)).collect();
        match &self.action {
            Action::Command(Command { collect, check, .. }) => {
                names.extend(collect.iter().map(|collect| collect.list.as_str()));
                if let Check::Cases(cases) = check {
                    names.extend(cases.iter().flat_map(|case| &case.set).map(|(name, _)| name.as_str()));
                }
            }
            Action::Wait(wait) => names.extend(wait.collect.as_deref()),
            Action::Let(bindings) => names.extend(bindings.iter().map(|(name, _)| name.as_str())),
            Action::Spawn { name, .. } => names.push(name),
            _ => {}
        }
        names
    }

    /// Whether a case of this step can give the result of `verdict`, expected failures included.
    pub fn can_excuse(&self, verdict: &Draft) -> bool {
        let is_excused_alone = matches!(verdict.action, Action::Verdict { result, .. } if result != "pass")
            && [&verdict.xfail, &verdict.kfail].into_iter().flatten().all(|excuse| excuse.when.is_none());
        is_excused_alone || (&verdict.xfail, &verdict.kfail) == (&self.xfail, &self.kfail)
    }

    pub fn children(&self) -> &[Draft] {
        match &self.action {
            Action::Group { steps, .. } => steps,
            _ => &[],
        }
    }
}

/// Every step, with each group before its own steps.
pub fn flatten(steps: &[Draft]) -> Vec<&Draft> {
    steps.iter().flat_map(|step| std::iter::once(step).chain(flatten(step.children()))).collect()
}

/// What is left to do, each thing once.
pub fn todos(steps: &[Draft]) -> Vec<Todo> {
    let left = flatten(steps).into_iter().filter_map(|step| match &step.action {
        Action::Todo(todo) => Some(todo.clone()),
        _ => None,
    });
    left.collect::<IndexSet<_>>().into_iter().collect()
}
