//! A scenario file's top-level keys.

use super::actions::StepTable;
use super::language::Language;
use super::start::{EnvTable, Interpreter};
use super::values::*;
use crate::toml_file::{Field, List, Map, OneOrMore, OrTable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "wavetest scenario", extend("required" = ["steps"]))]
pub struct ScenarioFile {
    /// What the test shows. Appears in listings and reports.
    pub description: Field<String>,
    /// Words that select the test, as in `--tag non-stop`.
    pub tags: Field<List<String>>,
    /// Written by `import`: the answers that it gave to the script's questions about the machine.
    pub imported_for: Field<ImportedFor>,
    /// A source under programs/, or a list. `.cpp` and `.hip` are HIP, `.c` is C, `.cc` is C++ and `.f90`
    /// is Fortran.
    pub program: Field<OneOrMore<Text>>,
    /// The sources' language, whatever their extension.
    pub language: Field<Language>,
    /// `-D` values, which are also variables. `--define K=V` overrides them.
    pub defines: Field<Variables<DefineValue>>,
    /// False builds without `-g`.
    pub debug_info: Field<bool>,
    /// Further compiler flags.
    pub flags: Field<List<Text>>,
    /// The program's arguments.
    pub args: Field<List<Word>>,
    /// Further arguments for the debugger.
    pub debugger_args: Field<List<Word>>,
    /// Environment variables for the debugger and the program. `false` unsets one.
    pub env: Field<EnvTable>,
    /// The debugger's command line (the default) or its machine interface.
    pub interpreter: Field<Interpreter>,
    /// An expression. If it is false the test is UNSUPPORTED.
    pub requires: Field<Condition>,
    /// How the test uses devices. The default is `exclusive` for HIP programs, else `none`.
    pub gpu: Field<Gpu>,
    /// Seconds for each step. The default is 10 on `host` and 60 on a GPU.
    pub timeout: Field<Seconds>,
    /// True also fails a step for a line after its `value`, for a blank line where it has no check, and for a reply
    /// that ends in mid-line where its `expect` has no `\z`.
    pub exact_replies: Field<bool>,
    /// Patterns that no output may hold, whatever the steps expect.
    pub forbid: Field<OneOrMore<SharedPattern>>,
    /// Starting variables.
    pub vars: Field<Variables<AnyValue>>,
    /// Lists of values, or a list of rows. Each combination or row is a test of its own; the values are
    /// variables, and override defines.
    pub matrix: Field<MatrixTable>,
    /// Files under procs/, whose procs and patterns the scenario uses.
    pub include: Field<List<Name>>,
    /// Named regexes, used as `${re.NAME}`.
    pub patterns: Field<Map<SharedPattern>>,
    /// Further build products by name. `${builds.NAME}` is the path of one.
    pub builds: Field<Map<BuildTable>>,
    /// What the test does, in order. Each step has exactly one action.
    #[schemars(length(min = 1))]
    pub steps: Field<List<StepTable>>,
    /// Reusable groups of steps by name, run with `call`.
    pub procs: Field<Map<ProcTable>>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct ImportedFor {
    /// The machine, as in `x86_64-pc-linux-gnu`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triplet: Option<String>,
    /// The C compiler, as in `gcc-12-2-0`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    /// The family of the Fortran compiler, as in `gfortran`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fortran: Option<String>,
    /// Environment variables that were taken to be unset.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unset: Vec<String>,
}

pub type MatrixTable = OrTable<List<Map<Constant>>, Map<MatrixValues>>;

/// A file under `procs/`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LibraryFile {
    pub include: Field<List<Name>>,
    pub exact_replies: Field<bool>,
    pub forbid: Field<OneOrMore<SharedPattern>>,
    pub languages: Field<Map<LanguageFlags>>,
    pub patterns: Field<Map<SharedPattern>>,
    pub procs: Field<Map<ProcTable>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LanguageFlags {
    pub flags: Field<List<String>>,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline, extend("required" = ["program"]))]
pub struct BuildTable {
    /// This build's source under programs/, or a list.
    pub program: Field<OneOrMore<Text>>,
    /// The sources' language, whatever their extension.
    pub language: Field<Language>,
    /// What to make. The default is an executable.
    pub kind: Field<BuildKind>,
    /// `-D` values for this build. `--define K=V` overrides them.
    pub defines: Field<Variables<DefineValue>>,
    /// False builds without `-g`.
    pub debug_info: Field<bool>,
    /// Further compiler flags for this build.
    pub flags: Field<List<Text>>,
}

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline, extend("required" = ["steps"]))]
pub struct ProcTable {
    /// The variables that a caller must give in `with`.
    pub params: Field<List<NewVariable>>,
    /// Further parameters, with the values that they have where a caller gives none.
    pub defaults: Field<Map<Constant>>,
    /// What the proc does.
    #[schemars(length(min = 1))]
    pub steps: Field<List<StepTable>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum BuildKind {
    #[default]
    Executable,
    SharedLibrary,
    CodeObject,
    DeviceElf,
    Object,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Gpu {
    Exclusive,
    Shared,
    All,
    None,
}
