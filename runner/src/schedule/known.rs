//! `--known-failures`: tests whose failures do not fail the run.

use crate::diagnostics::source::Source;
use crate::diagnostics::{Diagnostic, render_all};
use crate::expr::Vars;
use crate::files::{self, text_of};
use crate::results::{Attempt, Listing, Outcome, TestResult, exp_name};
use crate::scenario::load::reader::{Node, Reader};
use anyhow::{Result, anyhow};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Default)]
pub struct KnownFailures {
    /// Those whose conditions hold.
    entries: Vec<Entry>,
    pub warnings: Vec<String>,
}

struct Entry {
    /// A test's name, its scenario's, or its `.exp` name.
    test: String,
    /// When there are any, only these may fail.
    steps: Vec<String>,
    reason: String,
    /// Whether the compiler must be Clang, or must not.
    with_clang: Option<bool>,
}

impl KnownFailures {
    /// `target` has the variables that conditions may use.
    pub fn read(path: &Path, target: &Vars) -> Result<Self> {
        let text = files::read_text(path)?;
        if text.trim_start().starts_with('{') {
            return Self::from_json(path, &text);
        }
        let entries = Reader::document(&Source::new(text_of(path), text), |reader, root| {
            let list = reader.table(root, &[&["failures"]])?.get("failures");
            Some(reader.list(list, |reader, node| entry(reader, node, target)).into_iter().flatten().collect())
        });
        let invalid = |errors: Vec<Diagnostic>| {
            anyhow!("{} is not a valid known-failures file\n\n{}", path.display(), render_all(&errors).trim_end())
        };
        Ok(Self { entries: entries.map_err(invalid)?.unwrap_or_default(), warnings: Vec::new() })
    }

    /// The ignore list of AMD's nightly script.
    fn from_json(path: &Path, text: &str) -> Result<Self> {
        let lists: BTreeMap<String, Vec<String>> = serde_json::from_str(text)
            .map_err(|cause| anyhow!("{} is not a valid ignore list: {cause}", path.display()))?;
        let mut known = Self::default();
        for (list, tests) in lists {
            let with_clang = match list.as_str() {
                "Generic" => None,
                "GCC" => Some(false),
                "LLVM" => Some(true),
                _ => {
                    let file = path.display();
                    known
                        .warnings
                        .push(format!("{file}: the list `{list}` is not used; only Generic, GCC and LLVM are"));
                    continue;
                }
            };
            let reason = format!("in the {list} ignore list");
            let entry = |test| Entry { test, steps: Vec::new(), reason: reason.clone(), with_clang };
            known.entries.extend(tests.into_iter().map(entry));
        }
        Ok(known)
    }

    /// The entries that name no scenario file of the suite.
    pub fn strays(&self, suite: &crate::plan::suite::Suite) -> Vec<&str> {
        let exists = |test: &str| {
            let id = test.strip_suffix(".exp").map(|id| id.strip_prefix("scenarios/").unwrap_or(id));
            !suite.ids_of(&[id.unwrap_or(test).to_string()]).is_empty()
        };
        self.entries.iter().map(|entry| entry.test.as_str()).filter(|test| !exists(test)).collect()
    }

    fn listing<'k>(&'k self, name: &str, id: &str, attempt: &Attempt) -> Vec<&'k Entry> {
        let (exp, is_clang) = (exp_name(id), attempt.compiler.contains("clang"));
        let applies = |entry: &&Entry| {
            [name, id, &exp].contains(&entry.test.as_str()) && entry.with_clang.is_none_or(|wanted| wanted == is_clang)
        };
        self.entries.iter().filter(applies).collect()
    }

    /// Whether every failure of the attempt is listed.
    pub fn covers(&self, name: &str, id: &str, attempt: &Attempt) -> bool {
        let entries = self.listing(name, id, attempt);
        // A step may be named with or without the matrix values that lead its full name.
        let label = name.strip_prefix(id).and_then(|rest| rest.strip_prefix('[')?.strip_suffix(']'));
        let short =
            |step: &'_ str| label.and_then(|label| Some(step.strip_prefix(label)?.strip_prefix(": ")?.to_string()));
        attempt.failures().all(|step| {
            let names = |listed: &String| *listed == step.name || Some(listed) == short(&step.name).as_ref();
            entries.iter().any(|entry| entry.steps.is_empty() || entry.steps.iter().any(names))
        })
    }

    pub fn apply(&self, result: &mut TestResult) {
        let (name, id) = (&result.name, &result.scenario);
        let Some(deciding) = result.deciding() else { return };
        let Some(entry) = self.listing(name, id, deciding).into_iter().next() else { return };
        let all_listed = match result.outcome {
            Outcome::Failed => self.covers(name, id, deciding),
            Outcome::Inconsistent => result.counted().all(|attempt| self.covers(name, id, attempt)),
            _ => false,
        };
        if all_listed {
            result.outcome = Outcome::KnownFailure;
        }
        result.known_failure = Some(Listing { entry: entry.test.clone(), reason: entry.reason.clone() });
    }
}

/// `Some(None)` for a valid entry whose condition is false.
fn entry(reader: &mut Reader, node: &Node, target: &Vars) -> Option<Option<Entry>> {
    let table = reader.table(node, &[&["test", "steps", "reason", "when"]])?;
    let mut required = |key: &str| reader.required(&table, key, node).and_then(|node| Some(reader.text(node)?.value));
    let (test, reason) = (required("test"), required("reason"));
    let steps = reader.list(table.get("steps"), |reader, node| reader.text(node).map(|text| text.value));
    let applies = match table.get("when") {
        Some(node) => {
            let holds = reader.condition(node)?.holds(target);
            reader.keep(holds.map_err(|cause| Diagnostic::error(&reader.span(node), cause)))?
        }
        None => true,
    };
    let entry = Entry { test: test?, steps, reason: reason?, with_clang: None };
    Some(applies.then_some(entry))
}
