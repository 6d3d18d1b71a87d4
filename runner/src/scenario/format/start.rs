//! How a debugger starts: for the scenario, and in a `restart`.

use super::values::{EnvValue, TextOrFalse, Word};
use crate::expr::template::Template;
use crate::toml_file::{Errors, Field, List, Map, Parse, Place};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(inline)]
pub struct RestartTable {
    /// The name of the build to debug instead of the program; `false` loads nothing.
    pub build: Field<TextOrFalse>,
    /// Further arguments for the debugger, in place of the scenario's.
    pub debugger_args: Field<List<Word>>,
    /// Environment variables, over the scenario's. `false` unsets one.
    pub env: Field<EnvTable>,
    /// The debugger's command line or its machine interface. The default is the scenario's.
    pub interpreter: Field<Interpreter>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct EnvTable(pub Map<EnvValue>);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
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

impl Start {
    /// The name of the build that it loads in place of the program.
    pub fn build(&self) -> Option<&Template> {
        match &self.load {
            Load::Build(name) => Some(name),
            Load::Program | Load::Nothing => None,
        }
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let values = self.env.iter().flat_map(|(_, value)| value);
        self.debugger_args.iter().flatten().chain(values).chain(self.build())
    }
}

impl Parse for RestartTable {
    type Parsed = Start;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Start> {
        Some(Start {
            debugger_args: self.debugger_args.parse(errors),
            env: self.env.parse(errors).unwrap_or_default(),
            interpreter: self.interpreter.get().copied(),
            load: match self.build.parse(errors) {
                Some(Some(name)) => Load::Build(name),
                Some(None) => Load::Nothing,
                None => Load::Program,
            },
        })
    }
}

impl Parse for EnvTable {
    type Parsed = Vec<(String, Option<Template>)>;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Self::Parsed> {
        Some(self.0.parse_each(|name, item| {
            check_env_name(name, &item.place, errors);
            item.parse(errors)
        }))
    }
}

pub fn check_env_name(name: &str, place: &Place, errors: &mut Errors) {
    if name.is_empty() || name.contains(['=', '\0']) {
        errors.add(&place.key, "this cannot be the name of an environment variable");
    }
}
