//! The language of a source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

/// In rising order: a program is linked as the highest language among its sources.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(from = "String", into = "String")]
#[schemars(inline, extend("examples" = ["hip", "c", "c++", "assembly", "fortran"]))]
pub enum Language {
    Assembly,
    C,
    Cxx,
    /// One that only a target's data knows, such as Fortran.
    Other(String),
    Hip,
}

/// One target's languages, by the extensions of their sources, without the dot.
pub type Extensions = BTreeMap<String, Language>;

impl From<String> for Language {
    fn from(name: String) -> Self {
        match name.as_str() {
            "assembly" => Self::Assembly,
            "c" => Self::C,
            "c++" => Self::Cxx,
            "hip" => Self::Hip,
            _ => Self::Other(name),
        }
    }
}

impl From<Language> for String {
    fn from(language: Language) -> Self {
        language.to_string()
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Assembly => "assembly",
            Self::C => "c",
            Self::Cxx => "c++",
            Self::Hip => "hip",
            Self::Other(name) => name,
        })
    }
}
