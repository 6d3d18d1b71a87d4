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
}

/// How a test is written. Each kind has a module in `kinds`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestKind {
    #[default]
    Scenario,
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
}
