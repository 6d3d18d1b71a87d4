//! A run's options as they were given, so that a later run can go on with the same ones.

use crate::process::shell_words;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The key of the words that are no option.
pub const FILTERS: &str = "filters";
/// Their values may hold commas, so their variables hold shell words.
const REPEATED: [&str; 3] = ["debugger-arg", "flag", "label"];

/// Each option's values by its long name. A flag has none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OptionWords(pub BTreeMap<String, Vec<String>>);

impl OptionWords {
    pub fn set(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        self.0.insert(name.to_string(), values.into_iter().collect());
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn without(&self, names: &[&str]) -> Self {
        let mut rest = self.clone();
        rest.0.retain(|name, _| !names.contains(&name.as_str()));
        rest
    }

    /// As arguments of `wavetest run`.
    pub fn arguments(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (name, values) in self.0.iter().filter(|(name, _)| *name != FILTERS) {
            if values.is_empty() {
                words.push(format!("--{name}"));
            }
            words.extend(values.iter().map(|value| format!("--{name}={value}")));
        }
        if let Some(filters) = self.0.get(FILTERS) {
            words.push("--".to_string());
            words.extend(filters.iter().cloned());
        }
        words
    }

    /// As `WAVETEST_NAME=VALUE` words.
    pub fn variables(&self) -> Vec<String> {
        let variable = |(name, values): (&String, &Vec<String>)| {
            let value = match values.is_empty() {
                true => "1".to_string(),
                false if REPEATED.contains(&name.as_str()) => shell_words(values),
                false => values.join(","),
            };
            format!("WAVETEST_{}={value}", name.to_uppercase().replace('-', "_"))
        };
        self.0.iter().map(variable).collect()
    }
}
