//! The top of the page, which names every test that keeps the run from passing.

use super::address;
use crate::report::failure;
use crate::results::cause::Group;
use crate::results::{Results, TestResult};
use crate::text::{counted, visible};
use serde::Serialize;

/// More than these would not fit a screen. The list of tests has them all.
const MAX_CAUSES: usize = 8;
const MAX_NAMED: usize = 30;

#[derive(Serialize)]
pub struct Entry {
    /// A class of `page.css`.
    kind: &'static str,
    /// Absent for a single test.
    count: Option<String>,
    text: String,
    /// Each with its anchor and its name.
    tests: Vec<[String; 2]>,
    left_out: usize,
}

/// `failures` has the tests that fail the run.
pub fn entries(results: &Results, failures: &[Group]) -> Vec<Entry> {
    let labels = |tests: &[&TestResult]| tests.iter().map(|test| test.id.label()).collect::<Vec<_>>();
    let (shown, others) = failures.split_at(failures.len().min(MAX_CAUSES));
    let mut entries = Vec::new();
    for group in shown {
        entries.push(match group.tests[..] {
            [test] => Entry { count: None, ..Entry::new("failed", &failure::headline(test), labels(&[test])) },
            _ => Entry::new("failed", &format!("with one cause: {}", group.cause), labels(&group.tests)),
        });
    }
    entries.push(Entry::new("failed", "with other causes", others.iter().flat_map(|it| labels(&it.tests)).collect()));
    let (begun, not_run): (Vec<_>, Vec<_>) =
        results.unfinished().into_iter().partition(|test| results.progress_of(test).is_some());
    for (words, tests) in [("did not finish", begun), ("did not run", not_run)] {
        let names = tests.iter().map(|test| test.label()).collect();
        entries.push(Entry::new("not-run", &format!("{words}: {}", results.why_unfinished()), names));
    }
    let old: Vec<&TestResult> = results.old_failures().collect();
    entries.push(Entry::new("old-failure", "failed in the baseline too", labels(&old)));
    entries.retain(|entry| !entry.tests.is_empty());
    entries
}

impl Entry {
    fn new(kind: &'static str, text: &str, names: Vec<String>) -> Self {
        Self {
            kind,
            count: Some(counted(names.len(), "test")),
            text: visible(text),
            left_out: names.len().saturating_sub(MAX_NAMED),
            tests: names.into_iter().take(MAX_NAMED).map(|name| [address::of_test(&name), name]).collect(),
        }
    }
}
