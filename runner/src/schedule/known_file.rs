//! Reads a known-failures file: our TOML, or the JSON ignore list of AMD's nightly script.

use crate::diagnostics::source::Source;
use crate::diagnostics::{Diagnostic, render_all};
use crate::expr::Vars;
use crate::files::{self, text_of};
use crate::scenario::load::reader::{Node, Reader};
use anyhow::{Result, anyhow};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Default)]
pub struct KnownFile {
    /// Those whose conditions hold.
    pub entries: Vec<Entry>,
    pub warnings: Vec<String>,
}

pub struct Entry {
    /// A test's name, its scenario's, or its `.exp` name.
    pub test: String,
    /// When there are any, only these may fail.
    pub steps: Vec<String>,
    pub reason: String,
    /// Whether the compiler must be Clang, or must not.
    pub with_clang: Option<bool>,
}

impl KnownFile {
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
