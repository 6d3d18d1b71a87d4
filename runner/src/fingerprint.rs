//! What a build or a result came from, so that nothing old passes for something new.
//!
//! The cache, `--resume`, `--rerun-failed`, `--replay` and `merge` all call `Fingerprint::differences`,
//! each with the parts that must agree.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt::Debug;

/// Stands for the hash of a part that cannot be known, and so agrees with nothing.
const UNKNOWN: &str = "unknown";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    /// The scenario file, `wavetest.toml`, and the expected files that it names.
    Scenario,
    /// The suite's files that a program is built from or that a test reads, by their contents.
    Program,
    /// The rest of what went into a build: its commands, the tools, and the system's headers and libraries.
    Toolchain,
    /// The target's compiler, by its contents.
    Compiler,
    /// The debugger by its contents, with its wrapper and arguments.
    Debugger,
    /// The options that can change a result.
    Options,
    KnownFailures,
    /// The variables that get through to tests, but for the search paths.
    Environment,
    /// What may differ between the hosts of one run: search paths, the debugger's libraries, host commands.
    Machine,
    /// wavetest's version, and its built-in targets.
    Wavetest,
}

impl Part {
    /// For messages: "its NOUN changed".
    pub fn noun(self) -> &'static str {
        match self {
            Part::Scenario => "scenario",
            Part::Program => "program",
            Part::Toolchain => "build",
            Part::Compiler => "compiler",
            Part::Debugger => "debugger",
            Part::Options => "options",
            Part::KnownFailures => "known failures",
            Part::Environment => "environment",
            Part::Machine => "system's programs, libraries or search paths",
            Part::Wavetest => "version of wavetest",
        }
    }
}

/// A hash for each part. What version 0.1 stored has no part at all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<Part, String>);

impl Fingerprint {
    /// Mixes `what` into the part. The hash is salted with the part and all that came before.
    pub fn add(&mut self, part: Part, what: &impl Debug) {
        let hash = self.0.entry(part).or_default();
        if hash != UNKNOWN {
            *hash = blake3::hash(format!("{part:?} {hash} {what:?}").as_bytes()).to_hex()[..16].to_string();
        }
    }

    pub fn add_unknown(&mut self, part: Part) {
        self.0.insert(part, UNKNOWN.to_string());
    }

    /// Mixes in each part of `other`.
    pub fn include(&mut self, other: &Fingerprint) {
        for (part, hash) in &other.0 {
            if hash == UNKNOWN { self.add_unknown(*part) } else { self.add(*part, hash) }
        }
    }

    /// Those of `parts` in which the two differ, or which cannot be known.
    pub fn differences(&self, other: &Fingerprint, parts: &[Part]) -> Vec<Part> {
        let differs = |part: &Part| {
            let ours = self.0.get(part);
            ours != other.0.get(part) || ours.is_some_and(|hash| hash == UNKNOWN)
        };
        parts.iter().copied().filter(differs).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(program: &str, debugger: &str) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(Part::Program, &program);
        fingerprint.add(Part::Debugger, &debugger);
        fingerprint
    }

    #[test]
    fn only_the_named_parts_must_agree() {
        let both = [Part::Program, Part::Debugger];
        assert_eq!(of("a", "x").differences(&of("a", "x"), &both), []);
        assert_eq!(of("a", "x").differences(&of("a", "y"), &both), [Part::Debugger]);
        assert_eq!(of("a", "x").differences(&of("a", "y"), &[Part::Program]), []);
        assert_eq!(Fingerprint::default().differences(&of("a", "x"), &both), both);
    }

    #[test]
    fn an_unknown_part_agrees_with_nothing() {
        let mut build = Fingerprint::default();
        build.add_unknown(Part::Program);
        let mut result = of("a", "x");
        result.include(&build);
        result.add(Part::Program, &"more");
        assert_eq!(result.differences(&result, &[Part::Program, Part::Debugger]), [Part::Program]);
    }
}
