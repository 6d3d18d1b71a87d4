//! A scenario, as typed data.

use crate::diagnostics::source::{Located, Span};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use minijinja::Value;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const MAX_NESTING: usize = 32;
pub const MAX_STEPS: usize = 1_000_000;

pub type Bindings = Vec<(String, Data)>;
pub type Procs = BTreeMap<String, Proc>;

#[derive(Debug)]
pub struct Scenario {
    /// The start of the file.
    pub span: Span,
    pub description: String,
    pub tags: Vec<String>,
    /// Has no sources when the debugger starts empty.
    pub program: Build,
    pub builds: Vec<(String, Build)>,
    pub args: Vec<Template>,
    pub start: Start,
    pub vars: Bindings,
    pub matrix: Vec<(String, Vec<Value>)>,
    pub requires: Option<Data>,
    pub gpu: Gpu,
    pub timeout: Option<f64>,
    pub procs: Procs,
    pub steps: Vec<Step>,
}

impl Scenario {
    pub fn all_builds(&self) -> impl Iterator<Item = &Build> {
        std::iter::once(&self.program).chain(self.builds.iter().map(|(_, build)| build))
    }

    pub fn build(&self, wanted: &str) -> Option<&Build> {
        self.builds.iter().find(|(name, _)| name == wanted).map(|(_, build)| build)
    }
}

#[derive(Debug)]
pub struct Build {
    pub sources: Vec<Template>,
    pub language: Option<Language>,
    pub defines: Bindings,
    pub flags: Vec<Template>,
    pub debug_info: bool,
    pub kind: BuildKind,
}

impl Build {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let defines = self.defines.iter().flat_map(|(_, data)| data.templates());
        self.sources.iter().chain(&self.flags).chain(defines)
    }

    pub fn language_of(&self, source: &str) -> Option<Language> {
        self.language.or(match source.rsplit_once('.')?.1 {
            "cpp" | "hip" => Some(Language::Hip),
            "cc" | "cxx" => Some(Language::Cxx),
            "c" => Some(Language::C),
            "s" | "S" => Some(Language::Assembly),
            _ => None,
        })
    }
}

/// In rising order: a program is linked as the highest language among its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Assembly,
    C,
    #[serde(rename = "c++")]
    Cxx,
    Hip,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuildKind {
    #[default]
    Executable,
    #[serde(alias = "shared library")]
    SharedLibrary,
    #[serde(alias = "code object")]
    CodeObject,
    Object,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gpu {
    Exclusive,
    Shared,
    All,
    None,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Interpreter {
    #[default]
    Cli,
    Mi,
}

/// How to start a debugger. In a `restart`, what is left out is as in the scenario.
#[derive(Debug, Default)]
pub struct Start {
    pub debugger_args: Option<Vec<Template>>,
    /// `None` unsets.
    pub env: Vec<(String, Option<Template>)>,
    pub interpreter: Option<Interpreter>,
    pub load: Load,
}

#[derive(Debug, Default)]
pub enum Load {
    #[default]
    Program,
    Build(Template),
    Nothing,
}

#[derive(Debug)]
pub struct Proc {
    pub params: Vec<String>,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Step {
    pub span: Span,
    pub name: Option<Template>,
    pub when: Option<Data>,
    pub requires: Option<Data>,
    pub timeout: Option<f64>,
    pub excuses: Vec<Excuse>,
    pub action: Action,
    pub checks: Option<Box<Checks>>,
}

/// An `xfail` or a `kfail`.
#[derive(Debug)]
pub struct Excuse {
    pub known_bug: bool,
    pub reason: Template,
    pub when: Option<Data>,
}

#[derive(Debug)]
pub enum Action {
    Command(Box<Command>),
    Print(Template),
    Break(Template),
    RunTo(Template),
    ContinueTo(Template),
    ContinueToExit(Data),
    Wait(Pattern),
    Interrupt,
    Quiet(f64),
    Restart(Box<Start>),
    Shell { argv: Vec<Template>, exit: Option<Data> },
    Spawn { argv: Vec<Template>, name: String, ready: Option<Box<Pattern>> },
    Stop(Located<String>),
    Let(Bindings),
    Assert(Data),
    Group { each: Bindings, steps: Vec<Step> },
    Call { name: Located<String>, with: Bindings },
    Todo(Template),
    End,
}

#[derive(Debug)]
pub struct Command {
    pub text: Template,
    pub answers: Vec<Answer>,
    pub until: Option<Pattern>,
    pub limit: Option<Data>,
    pub no_wait: bool,
}

#[derive(Debug)]
pub struct Answer {
    pub text: Template,
    pub question: Option<Pattern>,
    pub optional: bool,
}

#[derive(Debug)]
pub struct Checks {
    pub expect: Vec<Pattern>,
    pub value: Option<Template>,
    pub forbid: Vec<Pattern>,
    pub count: Option<Count>,
    pub collect: Option<String>,
    pub expect_file: Option<Template>,
    pub cases: Vec<Case>,
}

#[derive(Debug)]
pub struct Count {
    pub min: Option<Data>,
    pub max: Option<Data>,
}

#[derive(Debug)]
pub struct Case {
    pub expect: Vec<Pattern>,
    pub result: CaseResult,
    pub reason: Option<Template>,
    pub bindings: Bindings,
    pub end: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CaseResult {
    #[default]
    Pass,
    Fail,
    Xfail,
    Kfail,
    Unsupported,
    Untested,
}

impl Step {
    /// Whether the step itself gives a result. A group or a call gives only its steps' results.
    pub fn gives_result(&self) -> bool {
        use Action::*;
        match &self.action {
            Command(command) => !command.no_wait,
            Quiet(_) => self.checks.is_some(),
            Restart(_) | Spawn { .. } | Stop(_) | Let(_) | Group { .. } | Call { .. } | End => false,
            _ => true,
        }
    }

    /// Whether it can end the test without failing it.
    pub fn may_end_test(&self) -> bool {
        matches!(self.action, Action::End) || self.checks.iter().flat_map(|checks| &checks.cases).any(|case| case.end)
    }

    /// The patterns whose named groups become variables.
    pub fn capturing_patterns(&self) -> Vec<&Pattern> {
        let mut patterns = match &self.action {
            Action::Command(command) => command.until.iter().collect(),
            Action::Wait(pattern) => vec![pattern],
            Action::Spawn { ready, .. } => ready.as_deref().into_iter().collect(),
            _ => Vec::new(),
        };
        if let Some(checks) = &self.checks {
            patterns.extend(checks.expect.iter().chain(checks.cases.iter().flat_map(|case| &case.expect)));
        }
        patterns
    }

    /// Every string that is filled in when the step runs. Leaves out `when` and `requires`,
    /// which come before, `let` tables, which see each other, and nested steps.
    pub fn templates(&self) -> Vec<&Template> {
        let mut patterns = self.capturing_patterns();
        let mut data: Vec<&Data> = self.excuses.iter().flat_map(|excuse| &excuse.when).collect();
        let mut texts: Vec<&Template> = self.excuses.iter().map(|excuse| &excuse.reason).collect();
        texts.extend(&self.name);
        match &self.action {
            Action::Command(command) => {
                texts.push(&command.text);
                texts.extend(command.answers.iter().map(|answer| &answer.text));
                patterns.extend(command.answers.iter().flat_map(|answer| &answer.question));
                data.extend(&command.limit);
            }
            Action::Print(text)
            | Action::Break(text)
            | Action::RunTo(text)
            | Action::ContinueTo(text)
            | Action::Todo(text) => texts.push(text),
            Action::ContinueToExit(value) | Action::Assert(value) => data.push(value),
            Action::Restart(start) => texts.extend(start.templates()),
            Action::Shell { argv, exit } => {
                texts.extend(argv);
                data.extend(exit);
            }
            Action::Spawn { argv, .. } => texts.extend(argv),
            Action::Call { with, .. } => data.extend(with.iter().map(|(_, value)| value)),
            _ => {}
        }
        if let Some(checks) = &self.checks {
            texts.extend(checks.value.iter().chain(&checks.expect_file));
            patterns.extend(&checks.forbid);
            data.extend(checks.count.iter().flat_map(|count| count.min.iter().chain(&count.max)));
        }
        texts.extend(patterns.into_iter().map(|pattern| &pattern.template));
        texts.extend(data.into_iter().flat_map(Data::templates));
        texts
    }
}

impl Start {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let load = match &self.load {
            Load::Build(name) => Some(name),
            _ => None,
        };
        let values = self.env.iter().flat_map(|(_, value)| value);
        self.debugger_args.iter().flatten().chain(values).chain(load)
    }
}
