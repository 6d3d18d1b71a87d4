//! A scenario file's top-level keys.

use super::actions::StepTable;
use super::start::{EnvTable, Interpreter};
use super::values::{AnyValue, Condition, DefineValue, NewVariable, Scalar, Seconds, Text, Variables, Word};
use crate::toml_file::{Field, List, Map, OneOrMore};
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
    /// A source under programs/, or a list. `.cpp` and `.hip` are HIP, `.c` is C and `.cc` is C++.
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
    /// Starting variables.
    pub vars: Field<Variables<AnyValue>>,
    /// Lists of values. Each combination is a test of its own; the values are variables, and override defines.
    pub matrix: Field<Map<MatrixValues>>,
    /// Further build products by name. `${builds.NAME}` is the path of one.
    pub builds: Field<Map<BuildTable>>,
    /// What the test does, in order. Each step has exactly one action.
    #[schemars(length(min = 1))]
    pub steps: Field<List<StepTable>>,
    /// Reusable groups of steps by name, run with `call`.
    pub procs: Field<Map<ProcTable>>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct MatrixValues(#[schemars(length(min = 1))] pub List<Scalar>);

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
    /// What the proc does.
    #[schemars(length(min = 1))]
    pub steps: Field<List<StepTable>>,
}

/// In rising order: a program is linked as the highest language among its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Language {
    Assembly,
    C,
    #[serde(rename = "c++")]
    Cxx,
    Hip,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum BuildKind {
    #[default]
    Executable,
    SharedLibrary,
    CodeObject,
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
