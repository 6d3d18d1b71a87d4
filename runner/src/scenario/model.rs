//! A scenario, as typed data.

pub use super::format::actions::Action;
pub use super::format::file::{BuildKind, Gpu};
pub use super::format::language::{Extensions, Language};
pub use super::format::start::{Interpreter, Load, Start};
pub use super::format::tables::{Case, CaseResult, Count, Excuse};
pub use super::format::values::Bindings;

use super::format::outline::{Gives, Outline};
use crate::diagnostics::source::{Located, Source, Span};
use crate::expr::data::Data;
use crate::expr::template::Template;
use crate::matching::fields::Fields;
use crate::matching::pattern::Pattern;
use minijinja::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

pub const MAX_NESTING: usize = 32;
pub const MAX_STEPS: usize = 1_000_000;

/// How the comment that marks an imported scenario begins.
pub const IMPORTED_FROM: &str = "# Imported from ";

pub type Procs = BTreeMap<String, Proc>;

#[derive(Debug)]
pub struct Scenario {
    /// The start of the file.
    pub span: Span,
    pub description: String,
    pub tags: Vec<String>,
    pub imported_for: super::format::file::ImportedFor,
    /// Has no sources when the debugger starts empty.
    pub program: Build,
    pub builds: Vec<(String, Build)>,
    pub args: Vec<Template>,
    pub start: Start,
    pub vars: Bindings,
    pub matrix: Matrix,
    pub requires: Option<Data>,
    /// Without it, the languages of its sources decide.
    pub gpu: Option<Gpu>,
    pub timeout: Option<f64>,
    pub library: Library,
    /// The files that it includes, also through one another. `plan` reads them.
    pub included: Vec<Library>,
    pub steps: Vec<Step>,
}

/// What a scenario, or a file under `procs/`, defines for steps to use.
#[derive(Debug)]
pub struct Library {
    pub source: Arc<Source>,
    pub include: Vec<Located<String>>,
    pub exact_replies: bool,
    /// Compiler flags. Only a file under `procs/` has them.
    pub flags: Vec<(Located<Language>, Vec<String>)>,
    pub forbid: Vec<Pattern>,
    pub patterns: Vec<(String, Pattern)>,
    pub procs: Procs,
}

#[derive(Debug)]
pub enum Matrix {
    /// Each variable's list, which may be an expression.
    Lists(Vec<(String, Located<Data>)>),
    Rows(Vec<Located<Row>>),
}

/// The matrix variables of one test.
pub type Row = Vec<(String, Value)>;

impl Matrix {
    /// A name may come more than once.
    pub fn variables(&self) -> Vec<&str> {
        match self {
            Matrix::Lists(lists) => lists.iter().map(|(name, _)| name.as_str()).collect(),
            Matrix::Rows(rows) => rows.iter().flat_map(|row| &row.value).map(|(name, _)| name.as_str()).collect(),
        }
    }
}

impl Scenario {
    /// Whether `import` wrote it. It then means what its script means in Tcl.
    pub fn is_imported(&self) -> bool {
        self.imported_from().is_some()
    }

    /// The script's name, without `.exp`.
    pub fn imported_from(&self) -> Option<&str> {
        let mut lines = self.span.source.text.lines();
        lines.find_map(|line| Some(line.strip_prefix(IMPORTED_FROM)?.rsplit_once(".exp")?.0))
    }

    /// What the files that it includes give every build in this language.
    pub fn included_flags<'s>(&'s self, language: &'s Language) -> impl Iterator<Item = &'s String> {
        let all = self.included.iter().flat_map(|library| &library.flags);
        all.filter(move |(own, _)| own.value == *language).flat_map(|(_, flags)| flags)
    }

    pub fn has_exact_replies(&self) -> bool {
        self.libraries().any(|library| library.exact_replies)
    }

    /// What it includes and then its own, which wins over those.
    pub fn libraries(&self) -> impl DoubleEndedIterator<Item = &Library> {
        self.included.iter().chain([&self.library])
    }

    /// The text of its own file, and of each that it includes.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.libraries().map(|library| library.source.text.as_str())
    }

    pub fn own_patterns(&self) -> impl Iterator<Item = &(String, Pattern)> {
        self.libraries().flat_map(|library| &library.patterns)
    }

    /// How it uses devices. A source with a hole for its extension is taken for HIP.
    pub fn gpu_use(&self, extensions: &Extensions) -> Gpu {
        let uses_hip = |build: &Build| {
            let mut languages = build.sources.iter().map(|source| build.language_of(&source.written(), extensions));
            languages.any(|language| language.is_none_or(|language| language == Language::Hip))
        };
        self.gpu.unwrap_or(if self.all_builds().any(uses_hip) { Gpu::Exclusive } else { Gpu::None })
    }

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
    pub language: Option<Located<Language>>,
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

    pub fn language_of(&self, source: &str, extensions: &Extensions) -> Option<Language> {
        match &self.language {
            Some(named) => Some(named.value.clone()),
            None => extensions.get(source.rsplit_once('.')?.1).cloned(),
        }
    }
}

#[derive(Debug)]
pub struct Proc {
    /// Its name, where it is defined.
    pub span: Span,
    pub params: Vec<String>,
    /// Further parameters, which a call may leave out.
    pub defaults: Vec<(String, Value)>,
    pub steps: Vec<Step>,
}

impl Proc {
    pub fn all_params(&self) -> impl Iterator<Item = &String> {
        self.params.iter().chain(self.defaults.iter().map(|(name, _)| name))
    }
}

#[derive(Debug)]
pub struct Step {
    pub span: Span,
    pub name: Option<Template>,
    pub when: Option<Data>,
    pub requires: Option<Data>,
    pub timeout: Option<f64>,
    pub timeout_factor: Option<f64>,
    pub xfail: Option<Box<Excuse>>,
    pub kfail: Option<Box<Excuse>>,
    pub action: Action,
    pub checks: Option<Box<Checks>>,
    /// The steps inside it, if it is a group.
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Checks {
    /// `expect`, or `contains` if the step has only that. `count` and `collect` go by this.
    pub expect: Vec<Pattern>,
    /// `contains`, beside an `expect`. Each of the two lists has an order of its own.
    pub also_contains: Vec<Pattern>,
    pub fields: Option<Fields>,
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
        let of_cases = self.cases.iter().flat_map(|case| &case.expect);
        self.expect
            .iter()
            .chain(&self.also_contains)
            .chain(of_cases)
            .chain(self.fields.iter().flat_map(Fields::patterns))
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let patterns = self.capturing_patterns().chain(&self.forbid).map(|pattern| &pattern.template);
        let bounds = self.count.iter().flat_map(|count| count.min.iter().chain(&count.max));
        self.value.iter().chain(&self.expect_file).chain(patterns).chain(bounds.flat_map(Data::templates))
    }
}
