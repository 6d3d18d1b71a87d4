//! Reads a known-failures file: our TOML, or the JSON ignore list of AMD's nightly script.

use crate::diagnostics::source::{Located, Source};
use crate::diagnostics::{Diagnostic, render_all};
use crate::expr::data::Data;
use crate::files::{self, text_of};
use crate::scenario::format::values::Condition;
use crate::toml_file::{self, Errors, Field, List, Parse, Partial, Place};
use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Default)]
pub struct KnownFile {
    pub entries: Vec<Entry>,
    pub warnings: Vec<String>,
}

pub struct Entry {
    /// A test's name, its scenario's, or its `.exp` name.
    pub test: String,
    /// If given, only these may fail.
    pub steps: Option<Vec<String>>,
    pub reason: String,
    /// The host toolchain that the run must have.
    pub toolchain: Option<&'static str>,
    pub when: Option<Located<Data>>,
}

impl KnownFile {
    /// `check` finds the error in a condition, if it has one.
    pub fn read(path: &Path, check: impl Fn(&Located<Data>) -> Result<(), Diagnostic>) -> Result<Self> {
        let text = files::read_text(path)?;
        if text.trim_start().starts_with('{') {
            return Self::from_json(path, &text);
        }
        let Partial { value, mut errors } = toml_file::read::<FileTable>(&Source::new(text_of(path), text));
        let entries = value.unwrap_or_default();
        errors.extend(entries.iter().filter_map(|entry| check(entry.when.as_ref()?).err()));
        if !errors.is_empty() {
            bail!("{} is not a valid known-failures file\n\n{}", path.display(), render_all(&errors).trim_end());
        }
        Ok(Self { entries, warnings: Vec::new() })
    }

    /// The ignore list of AMD's nightly script.
    fn from_json(path: &Path, text: &str) -> Result<Self> {
        let lists: BTreeMap<String, Vec<String>> = serde_json::from_str(text)
            .map_err(|cause| anyhow!("{} is not a valid ignore list: {cause}", path.display()))?;
        let mut known = Self::default();
        for (list, tests) in lists {
            let toolchain = match list.as_str() {
                "Generic" => None,
                "GCC" => Some("GCC"),
                "LLVM" => Some("LLVM"),
                _ => {
                    let file = path.display();
                    known
                        .warnings
                        .push(format!("{file}: the list `{list}` is not used; only Generic, GCC and LLVM are"));
                    continue;
                }
            };
            let reason = format!("in the {list} ignore list");
            let entry = |test| Entry { test, steps: None, reason: reason.clone(), toolchain, when: None };
            known.entries.extend(tests.into_iter().map(entry));
        }
        Ok(known)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FileTable {
    failures: Field<List<EntryTable>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EntryTable {
    test: Field<String>,
    steps: Field<List<String>>,
    reason: Field<String>,
    when: Field<Condition>,
}

impl Parse for FileTable {
    type Parsed = Vec<Entry>;

    fn parse(&self, _: &Place, errors: &mut Errors) -> Option<Self::Parsed> {
        Some(self.failures.parse(errors).unwrap_or_default())
    }
}

impl Parse for EntryTable {
    type Parsed = Entry;

    /// An entry with errors is kept, so that those of its condition are found too.
    fn parse(&self, place: &Place, errors: &mut Errors) -> Option<Entry> {
        Some(Entry {
            test: self.test.required("test", place, errors).get().cloned().unwrap_or_default(),
            reason: self.reason.required("reason", place, errors).get().cloned().unwrap_or_default(),
            steps: self.steps.get().map(|steps| steps.values().cloned().collect()),
            toolchain: None,
            when: self
                .when
                .item()
                .and_then(|when| Some(Located { value: when.parse(errors)?, span: errors.span(&when.place.value) })),
        })
    }
}
