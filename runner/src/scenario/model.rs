//! A scenario, as typed data.

pub use super::format::actions::Action;
pub use super::format::file::{BuildKind, Gpu, Language};
pub use super::format::start::{Interpreter, Load, Start};
pub use super::format::tables::{Case, CaseResult, Count, Excuse};
pub use super::format::values::Bindings;

use super::format::outline::{Gives, Outline};
use crate::diagnostics::source::Span;
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::pattern::Pattern;
use minijinja::Value;
use std::collections::BTreeMap;

pub const MAX_NESTING: usize = 32;
pub const MAX_STEPS: usize = 1_000_000;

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
    pub xfail: Option<Box<Excuse>>,
    pub kfail: Option<Box<Excuse>>,
    pub action: Action,
    pub checks: Option<Box<Checks>>,
    /// The steps inside it, if it is a group.
    pub steps: Vec<Step>,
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

impl Step {
    pub fn outline(&self) -> Outline<'_> {
        self.action.outline()
    }

    /// Whether the step itself gives a result. A group or a call gives only its steps' results.
    pub fn gives_result(&self) -> bool {
        self.outline().gives != Gives::Nothing
    }

    /// Whether that result comes from a check, unlike that of a `todo`.
    pub fn checks_something(&self) -> bool {
        self.outline().gives == Gives::Check
    }

    /// Whether later steps may be left out although it did not fail.
    pub fn may_skip_the_rest(&self) -> bool {
        self.outline().skips_the_rest || self.cases().iter().any(|case| case.end)
    }

    /// The conditions that decide whether it runs.
    pub fn guards(&self) -> impl Iterator<Item = &Data> {
        self.when.iter().chain(&self.requires)
    }

    pub fn cases(&self) -> &[Case] {
        self.checks.as_ref().map_or(&[], |checks| &checks.cases)
    }

    /// The patterns whose named groups become variables.
    pub fn capturing_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.outline().captures.into_iter().chain(self.checks.iter().flat_map(|checks| checks.capturing_patterns()))
    }

    /// Every string that is filled in when the step runs. Leaves out the guards, which come before,
    /// `let` and `for` tables, whose entries see each other, and nested steps.
    pub fn templates(&self) -> Vec<&Template> {
        let Outline { mut templates, captures, .. } = self.outline();
        templates.extend(captures.map(|pattern| &pattern.template));
        templates.extend(&self.name);
        for excuse in self.kfail.iter().chain(&self.xfail) {
            templates.push(&excuse.reason);
            templates.extend(excuse.when.iter().flat_map(Data::templates));
        }
        if let Some(checks) = &self.checks {
            templates.extend(checks.templates());
        }
        templates
    }
}

impl Checks {
    fn capturing_patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.expect.iter().chain(self.cases.iter().flat_map(|case| &case.expect))
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let patterns = self.capturing_patterns().chain(&self.forbid).map(|pattern| &pattern.template);
        let bounds = self.count.iter().flat_map(|count| count.min.iter().chain(&count.max));
        self.value.iter().chain(&self.expect_file).chain(patterns).chain(bounds.flat_map(Data::templates))
    }
}
