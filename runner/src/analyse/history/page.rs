//! `history.html`. It has the style and the script of `report.html`.

use super::load::RunSummary;
use super::sample::State;
use super::wording::Topic;
use super::{History, TestHistory, Unread};
use crate::files::{self, Cannot, text_of};
use crate::report::html::{self, address};
use crate::report::{own_files, time_of};
use crate::results::{label, labels_text};
use crate::text::counted;
use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const FILE: &str = "history.html";
/// A test's row links to the runs of its latest stretches.
const MAX_LINKED_STRETCHES: usize = 20;
/// How many tests of one topic the overview names.
const MAX_NAMED: usize = 10;

#[derive(Serialize)]
struct Page<'a> {
    totals: String,
    is_green: bool,
    runs: Vec<RunView<'a>>,
    unread: &'a [Unread],
    /// Each with what is wrong with it.
    bad_devices: Vec<(&'a str, String)>,
    topics: Vec<TopicView>,
    kinds: Vec<(&'static str, usize)>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct RunView<'a> {
    name: &'a str,
    link: Option<String>,
    started: String,
    labels: String,
    totals: &'a str,
    incomplete: Option<&'a str>,
    is_green: bool,
}

#[derive(Serialize)]
struct TopicView {
    heading: &'static str,
    kind: &'static str,
    /// Each with its anchor, its name and the finding.
    tests: Vec<[String; 3]>,
    left_out: usize,
}

#[derive(Serialize)]
struct Row<'a> {
    anchor: String,
    name: &'a str,
    kind: &'static str,
    /// Also those of its further findings, for the filter.
    kinds: Vec<&'static str>,
    findings: Vec<String>,
    /// Runs in a row with the same result.
    stretches: Vec<Stretch>,
    /// The latest of them, newest first.
    listed: Vec<ListedStretch<'a>>,
}

#[derive(Serialize)]
struct Stretch {
    state: State,
    runs: usize,
}

#[derive(Serialize)]
struct ListedStretch<'a> {
    state: State,
    /// Its first run and perhaps its last, each with a link to the test in its report.
    ends: Vec<(&'a str, Option<String>)>,
}

impl History {
    /// Gives the page's path.
    pub fn write_page(&self, out: &Path) -> Result<PathBuf> {
        let path = out.join(FILE);
        files::create_folder(out)?;
        own_files::check_replaceable(&path)?;
        let out = out.canonicalize().cannot("open", out)?;
        let runs: Vec<RunView> = self.runs.iter().map(|run| RunView::new(run, &out)).collect();

        let mut tests: Vec<_> = self.tests.iter().map(|test| (test, test.findings.in_words())).collect();
        tests.sort_by_key(|(_, words)| (words.is_empty(), words.keys().next().copied()));
        let (mut topics, mut rows) = (BTreeMap::new(), Vec::new());
        for (test, words) in tests {
            for (topic, lines) in &words {
                topics.entry(*topic).or_insert_with(|| TopicView::new(*topic)).add(test, &lines[0]);
            }
            let mut kinds: Vec<_> = words.keys().map(|topic| kind(*topic)).collect();
            kinds.extend(kinds.is_empty().then_some("steady"));
            rows.push(Row {
                anchor: address::of_test(&test.name),
                name: &test.name,
                kind: kinds[0],
                kinds,
                findings: words.into_values().flatten().chain(self.excuses(test)).collect(),
                stretches: test
                    .results
                    .chunk_by(State::eq)
                    .map(|it| Stretch { state: it[0], runs: it.len() })
                    .collect(),
                listed: self.listed_stretches(test, &runs),
            });
        }
        let mut kinds: IndexMap<&str, usize> = topics.keys().map(|topic| (kind(*topic), 0)).collect();
        rows.iter().flat_map(|row| &row.kinds).for_each(|kind| *kinds.entry(kind).or_default() += 1);
        let page = Page {
            totals: format!("{} in {}", counted(self.tests.len(), "test"), counted(self.runs.len(), "run")),
            is_green: self.unread.is_empty()
                && self.bad_devices.is_empty()
                && topics.keys().all(|it| *it > Topic::Slower),
            runs,
            unread: &self.unread,
            bad_devices: self.bad_devices.iter().map(|it| (it.device.as_str(), it.in_words())).collect(),
            topics: topics.into_values().collect(),
            kinds: kinds.into_iter().collect(),
            rows,
        };
        html::render(include_str!("page.html"), &page, &path)?;
        Ok(path)
    }

    /// Why a test whose strip shows failures may have no finding.
    fn excuses(&self, test: &TestHistory) -> impl Iterator<Item = String> {
        let guilty = self.bad_devices.iter().filter(|it| it.tests.contains(&test.name));
        guilty.map(|it| format!("its failures on {} are put down to that device", it.device))
    }

    fn listed_stretches(&self, test: &TestHistory, views: &[RunView]) -> Vec<ListedStretch<'_>> {
        let end = |index: usize| {
            let run = &self.runs[index];
            let anchor = address::of_test(&label(&test.plain_name, run.has_several_targets.then_some(&test.target)));
            let report = views[index].link.as_ref().filter(|_| test.results[index] != State::Absent);
            (run.name.as_str(), report.map(|report| format!("{report}#{anchor}")))
        };
        let (mut listed, mut after) = (Vec::new(), test.results.len());
        for stretch in test.results.chunk_by(State::eq).rev().take(MAX_LINKED_STRETCHES) {
            let mut ends = vec![after - stretch.len(), after - 1];
            ends.dedup();
            listed.push(ListedStretch { state: stretch[0], ends: ends.into_iter().map(end).collect() });
            after -= stretch.len();
        }
        listed
    }
}

/// A class of `page.css`, and a row's label.
fn kind(topic: Topic) -> &'static str {
    match topic {
        Topic::Failing => "failing",
        Topic::OneDevice => "one-device",
        Topic::Unchecked => "unchecked",
        Topic::Flaky => "flaky",
        Topic::Slower => "slower",
        Topic::Known => "known",
        Topic::Fixed => "fixed",
    }
}

impl TopicView {
    fn new(topic: Topic) -> Self {
        Self { heading: topic.heading(), kind: kind(topic), tests: Vec::new(), left_out: 0 }
    }

    fn add(&mut self, test: &TestHistory, finding: &str) {
        if self.tests.len() < MAX_NAMED {
            self.tests.push([address::of_test(&test.name), test.name.clone(), finding.to_string()]);
        } else {
            self.left_out += 1;
        }
    }
}

impl<'a> RunView<'a> {
    fn new(run: &'a RunSummary, out: &Path) -> Self {
        let report = Path::new(&run.path).join(html::FILE).canonicalize().ok();
        Self {
            name: &run.name,
            link: report.map(|report| address::of_file(&text_of(&relative(&report, out)))),
            started: time_of(run.started).strftime("%Y-%m-%d %H:%M UTC").to_string(),
            labels: labels_text(&run.labels),
            totals: &run.totals,
            incomplete: run.incomplete.as_deref(),
            is_green: run.verdict == "passed",
        }
    }
}

/// Both paths are absolute and have no links.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}
