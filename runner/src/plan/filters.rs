//! Whether a filter, a `--skip` or a line of `--tests-from` means a test.

use super::glob;
use super::suite::Suite;
use crate::files::{self, text_of};
use crate::results::{exp_name, label};
use anyhow::{Result, bail};
use std::path::Path;

/// All the names that one test goes by.
pub struct Names<'a> {
    name: &'a str,
    /// The name without matrix values.
    id: &'a str,
    exp: String,
    /// In a run on several targets, the name with its target.
    label: String,
}

impl<'a> Names<'a> {
    pub fn new(name: &'a str, id: &'a str, target: Option<&str>) -> Self {
        Self { name, id, exp: exp_name(id), label: label(name, target) }
    }

    /// As under `--exact`.
    pub fn are_equal_to(&self, text: &str) -> bool {
        [self.name, &self.exp, &self.label].contains(&text)
    }

    /// Whether `text` is a whole name, a folder above the test, or a glob for a whole name.
    pub fn are_covered_by(&self, text: &str) -> bool {
        let is_folder = self.id.strip_prefix(text.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'));
        // DejaGnu takes a script's file name with no folder.
        let is_file_name = self.exp.rsplit('/').next() == Some(text);
        let fits = |name: &str| glob::matches(text, name);
        self.are_equal_to(text)
            || self.id == text
            || is_folder
            || is_file_name
            || glob::is_glob(text) && ([self.shown_to(text), self.id, &self.exp].into_iter().any(fits))
    }

    /// As for a filter, which may also be any part of the name.
    pub fn are_matched_by(&self, text: &str) -> bool {
        self.shown_to(text).contains(text) || self.are_covered_by(text)
    }

    /// Only a text with an `@` sees the target, so that `rocm` does not mean every test on `rocm`.
    fn shown_to(&self, text: &str) -> &str {
        if text.contains('@') { &self.label } else { self.name }
    }
}

/// Turns the path of a test's file or folder, or a glob in such a folder, into a name or a glob.
/// Any other text stays as it is.
pub fn without_path(text: &str, suite: &Suite) -> String {
    in_suite(text, suite).unwrap_or_else(|| text.to_string())
}

fn in_suite(text: &str, suite: &Suite) -> Option<String> {
    let (folder, last) = match text.rsplit_once('/') {
        Some(_) if Path::new(text).is_dir() => (text, "*"),
        Some(parts) => parts,
        None if text.ends_with(".toml") || text.ends_with(".exp") && Path::new(text).exists() => (".", text),
        None => return None,
    };
    let scenarios = suite.root.join("scenarios");
    let roots = [Some(&scenarios), suite.testsuite.as_ref().map(|testsuite| &testsuite.root)];
    let relative_to_a_root = |base: &Path| {
        let folder = base.join(folder).canonicalize().ok()?;
        let mut roots = roots.iter().flatten().filter_map(|root| root.canonicalize().ok());
        roots.find_map(|root| Some(text_of(&folder.strip_prefix(root).ok()?.join(last))))
    };
    // Reports give a scenario's path from the suite, wherever the user is.
    let from_suite = || text.ends_with(".toml").then(|| relative_to_a_root(&suite.root)).flatten();
    let inside = relative_to_a_root(Path::new(".")).or_else(from_suite)?;
    match inside.strip_suffix(".toml").or(inside.strip_suffix(".exp")) {
        Some(id) => Some(exp_name(id)),
        None => glob::is_glob(&inside).then_some(inside),
    }
}

/// The file of `--tests-from`.
#[derive(Default)]
pub struct TestList {
    /// Each with its line number.
    pub wanted: Vec<(usize, String)>,
    left_out: Vec<String>,
}

impl TestList {
    pub fn read(path: &Path, suite: &Suite) -> Result<Self> {
        let mut list = Self::default();
        for (index, line) in files::read_text(path)?.lines().enumerate() {
            let entry = without_comment(line).trim();
            match entry.strip_prefix('!') {
                Some(name) => list.left_out.push(without_path(name.trim(), suite)),
                None if entry.is_empty() => {}
                None => list.wanted.push((index + 1, without_path(entry, suite))),
            }
        }
        if list.wanted.is_empty() && list.left_out.is_empty() {
            bail!("{} names no test", path.display());
        }
        Ok(list)
    }

    /// A list that only leaves tests out takes all others.
    pub fn takes(&self, names: &Names) -> bool {
        (self.wanted.is_empty() || self.wanted.iter().any(|(_, text)| names.are_covered_by(text)))
            && !self.left_out.iter().any(|text| names.are_covered_by(text))
    }
}

/// A `#` inside a word belongs to the name.
fn without_comment(line: &str) -> &str {
    let starts_word = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    let start = line.match_indices('#').map(|(at, _)| at).find(starts_word);
    &line[..start.unwrap_or(line.len())]
}
