//! The history as text.

use super::sample::State;
use super::wording::Topic;
use super::{History, TestHistory};
use crate::results::labels_text;
use crate::text::{counted, visible};
use anstyle::Style;
use indexmap::IndexMap;
use std::collections::BTreeMap;

const BOLD: Style = Style::new().bold();
const LEGEND: &str =
    "A letter a run, oldest first: . passed, ~ flaky, F failed, k known, s skipped, ? did not run, - absent";

/// Tests of which the same is said, by what is said.
type Groups<'a> = IndexMap<Vec<String>, Vec<&'a TestHistory>>;

impl History {
    /// It names only the tests and devices about which there is something to say.
    pub fn to_text(&self) -> String {
        let mut lines = self.run_lines();
        let mut topics: BTreeMap<Topic, Groups> = BTreeMap::new();
        for test in &self.tests {
            for (topic, words) in test.findings.in_words() {
                topics.entry(topic).or_default().entry(words).or_default().push(test);
            }
        }
        if !self.bad_devices.is_empty() {
            lines.push(heading("Bad devices", self.bad_devices.len()));
            lines.extend(self.bad_devices.iter().map(|it| visible(&format!("  {}: {}", it.device, it.in_words()))));
        }
        for (topic, groups) in &topics {
            lines.push(heading(topic.heading(), groups.values().map(Vec::len).sum()));
            for (words, tests) in groups {
                lines.extend(tests.iter().map(|test| format!("  {}  {}", letters(test), visible(&test.name))));
                lines.extend(words.iter().map(|line| format!("    {}", visible(line))));
            }
        }
        let others = self.tests.iter().filter(|test| test.findings.in_words().is_empty()).count();
        let all = counted(self.tests.len(), "test");
        lines.push(if others == 0 { String::new() } else { format!("\nNothing to report on {others} of {all}.") });
        lines.extend((!topics.is_empty()).then(|| LEGEND.to_string()));
        lines.join("\n")
    }

    fn run_lines(&self) -> Vec<String> {
        let mut lines = vec![format!("{BOLD}Runs ({}){BOLD:#}", self.runs.len())];
        let width = self.runs.iter().map(|run| run.name.chars().count()).max().unwrap_or(0).min(100);
        for run in &self.runs {
            let labels = if run.labels.is_empty() { String::new() } else { format!("  {}", labels_text(&run.labels)) };
            let incomplete = run.incomplete.as_ref().map(|why| format!("; {why}")).unwrap_or_default();
            lines.push(visible(&format!("  {:width$}{labels}  {}{incomplete}", run.name, run.totals)));
        }
        if !self.unread.is_empty() {
            lines.push(heading("Left out", self.unread.len()));
            lines.extend(self.unread.iter().map(|run| visible(&format!("  {}: {}", run.path, run.cause))));
        }
        lines
    }
}

fn heading(title: &str, count: usize) -> String {
    format!("\n{BOLD}{title} ({count}){BOLD:#}")
}

fn letters(test: &TestHistory) -> String {
    let letter = |state: &State| match state {
        State::Passed => '.',
        State::Flaky => '~',
        State::Failed => 'F',
        State::Known => 'k',
        State::Skipped => 's',
        State::NotRun => '?',
        State::Absent => '-',
    };
    test.results.iter().map(letter).collect()
}
