//! What tells one test from another.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// With its matrix values, as in `lanes[BLOCKS=2]`.
    pub name: String,
    #[serde(default)]
    pub target: String,
    /// The architecture that it ran on. Empty until it starts: in a mixed pool, its device decides.
    #[serde(default)]
    pub arch: String,
    #[serde(default)]
    pub kind: TestKind,
    /// Its run has several targets, so its name alone does not tell which test it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shows_target: bool,
}

impl TestId {
    /// What the test is called in reports and filters. No two tests of a run share it.
    pub fn label(&self) -> String {
        label(&self.name, self.shows_target.then_some(&self.target))
    }
}

/// `finish`, or in a run on several targets `finish@rocm`.
pub fn label(name: &str, target: Option<&str>) -> String {
    match target {
        Some(target) => format!("{name}@{target}"),
        None => name.to_string(),
    }
}

/// `BLOCKS=2` for the test `lanes[BLOCKS=2]`.
pub fn matrix_values<'a>(name: &'a str, scenario: &str) -> Option<&'a str> {
    name.strip_prefix(scenario)?.strip_prefix('[')?.strip_suffix(']')
}

/// How a test is written. Each kind has a module in `kinds`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestKind {
    #[default]
    Scenario,
    /// A DejaGnu `.exp` file.
    Script,
}

/// What is known of a test before it runs.
#[derive(Debug, Clone, Default)]
pub struct TestInfo {
    pub id: TestId,
    /// Its file's path, without the extension. The tests of one matrix share it.
    pub scenario: String,
    pub description: String,
    pub tags: Vec<String>,
    /// Where it is written, relative to the suite.
    pub file: String,
    /// For a script that has a scenario of the same name: why the script is the one that runs.
    pub why_not_scenario: Option<String>,
}
