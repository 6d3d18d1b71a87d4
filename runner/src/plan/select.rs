//! Which tests a run takes.

use super::define::{Define, Defines};
use super::filters::{Names, TestList, without_path};
use super::glob;
use super::suite::Suite;
use crate::results::Shard;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Selection {
    /// Take only these tests: by part of a name, an .exp name, a path or a glob
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Filters and --skip must equal whole names
    #[arg(long)]
    pub exact: bool,
    /// Leave out the tests that this filter would take
    #[arg(long, value_name = "TEXT")]
    pub skip: Vec<String>,
    /// Take only the tests that this file lists: names or globs, one a line; `!` leaves out
    #[arg(long, value_name = "FILE", env = "WAVETEST_TESTS_FROM")]
    pub tests_from: Option<PathBuf>,
    /// Take only tests with one of these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',', env = "WAVETEST_TAG")]
    pub tag: Vec<String>,
    /// Take the Kth of N parts, from 1; together they cover every test once
    #[arg(long, value_name = "K/N", env = "WAVETEST_SHARD")]
    pub shard: Option<Shard>,
    /// Override a define in the scenarios that have it
    #[arg(long, value_name = "K=V", env = "WAVETEST_DEFINE")]
    pub define: Vec<Defines>,
}

impl Selection {
    pub fn defines(&self) -> impl Iterator<Item = &Define> {
        self.define.iter().flat_map(|defines| &defines.0)
    }

    /// Whether no name or tag narrows it.
    pub fn is_everything(&self) -> bool {
        self.filters.is_empty() && self.skip.is_empty() && self.tag.is_empty() && self.tests_from.is_none()
    }

    /// The same defines, for just the tests with these names.
    pub fn only(&self, names: Vec<String>) -> Self {
        Self { filters: names, exact: true, define: self.define.clone(), ..Self::default() }
    }
}

/// A selection with its paths resolved and its list read. It decides all but the shard.
pub struct Selector<'a> {
    pub selection: &'a Selection,
    pub filters: Vec<String>,
    skip: Vec<String>,
    list: TestList,
}

/// The filters and the lines of `--tests-from` that have met a test, by their positions.
#[derive(Default)]
pub struct Matched {
    filters: BTreeSet<usize>,
    lines: BTreeSet<usize>,
}

impl Matched {
    pub fn extend(&mut self, other: Matched) {
        self.filters.extend(other.filters);
        self.lines.extend(other.lines);
    }
}

impl<'a> Selector<'a> {
    pub fn new(selection: &'a Selection, suite: &Suite) -> Result<Self> {
        let resolved = |texts: &[String]| texts.iter().map(|text| without_path(text, suite)).collect();
        let list = selection.tests_from.as_ref().map(|path| TestList::read(path, suite)).transpose()?;
        Ok(Self {
            selection,
            filters: resolved(&selection.filters),
            skip: resolved(&selection.skip),
            list: list.unwrap_or_default(),
        })
    }

    /// Also notes in `matched` what refers to the test, whether or not it is taken.
    pub fn takes(&self, names: &Names, tags: &[String], matched: &mut Matched) -> bool {
        let Selection { exact, tag, .. } = self.selection;
        let means_it = |text: &String| if *exact { names.are_equal_to(text) } else { names.are_matched_by(text) };
        let filters: Vec<usize> = (0..self.filters.len()).filter(|index| means_it(&self.filters[*index])).collect();
        matched.filters.extend(&filters);
        let lines = self.list.wanted.iter().filter(|(_, text)| names.are_covered_by(text));
        matched.lines.extend(lines.map(|(line, _)| line));

        (self.filters.is_empty() || !filters.is_empty())
            && !self.skip.iter().any(means_it)
            && self.list.takes(names)
            && (tag.is_empty() || tag.iter().any(|tag| tags.contains(tag)))
    }

    /// For a file whose tags and tests are not known, since it does not load or is gone. `matrix` is the
    /// text that its matrix may be in.
    pub fn may_take_file(&self, id: &str, matrix: &str, target: Option<&str>) -> bool {
        let names = Names::new(id, id, target);
        let means_it =
            |text: &String| if self.selection.exact { names.are_equal_to(text) } else { names.are_matched_by(text) };
        let may_mean_it = |text: &String| may_mean_a_row(text, id, matrix);
        (self.filters.is_empty() || self.filters.iter().any(|text| means_it(text) || may_mean_it(text)))
            && !self.skip.iter().any(means_it)
            && (self.list.takes(&names) || self.list.wanted.iter().any(|(_, text)| may_mean_it(text)))
    }

    /// As the user wrote them.
    pub fn unmatched_filters(&self, matched: &Matched) -> Vec<String> {
        let filters = self.selection.filters.iter().enumerate();
        filters.filter(|(index, _)| !matched.filters.contains(index)).map(|(_, filter)| filter.clone()).collect()
    }

    /// In words: the first line of `--tests-from` that refers to nothing.
    pub fn unmatched_line(&self, matched: &Matched) -> Option<String> {
        let (line, text) = self.list.wanted.iter().find(|(line, _)| !matched.lines.contains(line))?;
        Some(format!("{}:{line}: no test's name matches `{text}`", self.selection.tests_from.as_ref()?.display()))
    }
}

/// Whether a filter may mean a test of the file `id` by its matrix values.
fn may_mean_a_row(filter: &str, id: &str, matrix: &str) -> bool {
    if let Some((file, _)) = filter.split_once('[') {
        return glob::matches(&format!("*{file}"), id);
    }
    // A number may come from a computed list.
    let may_be_there = |word: &str| matrix.contains(word) || word.parse::<f64>().is_ok();
    let last_part = filter.trim_end_matches('*').rsplit('*').next().unwrap_or_default();
    !matrix.is_empty() && (filter.contains('=') || last_part.split([',', ']', '?']).all(may_be_there))
}
