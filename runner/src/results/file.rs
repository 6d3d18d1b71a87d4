//! Reading and writing `results.json` and `journal.jsonl`.

use super::event::Event;
use super::layout::{JOURNAL, RESULTS};
use super::options::{FILTERS, OptionWords};
use super::run::Run;
use super::summary::Results;
use super::test::TestResult;
use super::verdict::RunVerdict;
use crate::files::{self, Cannot};
use aho_corasick::AhoCorasick;
use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

/// Fields may be added within a version.
const FORMAT: u32 = 1;
/// `run.started` is written within these.
const HEAD_BYTES: u64 = 1024;

/// The first field of `results.json`, and the first line of the journal.
#[derive(Serialize, Deserialize)]
pub struct Version {
    format_version: u32,
}

impl Version {
    pub const CURRENT: Self = Self { format_version: FORMAT };

    fn check(text: &str, path: &Path) -> Result<()> {
        match serde_json::from_str::<Self>(text).cannot("read", path)?.format_version {
            1..=FORMAT => Ok(()),
            other => bail!("{} has format version {other}, which needs a newer wavetest", path.display()),
        }
    }
}

#[derive(Serialize)]
struct Stored<'a> {
    #[serde(flatten)]
    version: Version,
    #[serde(flatten)]
    results: &'a Results,
    /// For readers. wavetest works it out afresh.
    verdict: &'static str,
}

pub fn exist_in(folder: &Path) -> bool {
    [JOURNAL, RESULTS].iter().any(|name| folder.join(name).exists())
}

/// From the journal if there is one, since that is never behind.
pub fn read_folder(folder: &Path) -> Result<Results> {
    let journal = folder.join(JOURNAL);
    if journal.exists() { read_journal(&journal, |_| true) } else { read(&folder.join(RESULTS)) }
}

/// The retired devices in a folder's journal, and the results of at least the tests with these names.
/// Each of nextest's processes reads the journal, so the other lines are not parsed.
pub fn read_journal_for(folder: &Path, names: &[&str]) -> Result<Results> {
    let mut signs = vec![r#"{"retired":"#.to_string()];
    for name in names {
        signs.push(format!(r#""name":{}"#, serde_json::to_string(name)?));
    }
    let signs = AhoCorasick::new(signs)?;
    read_journal(&folder.join(JOURNAL), |line| signs.is_match(line))
}

pub fn read(path: &Path) -> Result<Results> {
    let text = std::fs::read_to_string(path).cannot("read", path)?;
    let text = text.trim_start_matches('\u{feff}');
    // The check reads the whole text, which `history` cannot afford for each of its files.
    if !text.starts_with(&format!("{{\n  \"format_version\": {FORMAT},")) {
        Version::check(text, path)?;
    }
    let mut results: Results = serde_json::from_str(text).cannot("read", path)?;
    complete_options(&mut results.run);
    results.tests.iter_mut().for_each(|test| complete_identity(test, &results.run));
    Ok(results)
}

/// When the run in `folder` started, mostly without reading all its results.
pub fn start_time(folder: &Path) -> Option<f64> {
    let mut head = Vec::new();
    File::open(folder.join(RESULTS)).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let written = head.split_once("\n    \"started\": ").and_then(|(_, rest)| rest.split_once(',')?.0.parse().ok());
    written.or_else(|| Some(read_folder(folder).ok()?.run.started))
}

/// The first event, which begins the run, is always read.
fn read_journal(path: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Results> {
    let bytes = std::fs::read(path).cannot("read", path)?;
    let text = String::from_utf8_lossy(&bytes);
    // A last line with no end was cut off by a kill or a full disk.
    let mut lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    Version::check(lines.next().unwrap_or_default(), path)?;
    let mut results = Results::default();
    for (number, line) in (2..).zip(lines).filter(|(number, line)| *number == 2 || is_wanted(line)) {
        let damaged = |cause| anyhow!("{}:{number} is damaged: {cause}", path.display());
        let mut event = serde_json::from_str(line).map_err(damaged)?;
        match &mut event {
            Event::Began(run) => complete_options(run),
            Event::Finished(test) => complete_identity(test, &results.run),
            _ => {}
        }
        results.apply(event);
    }
    Ok(results)
}

/// Version 0.1 knew a test by its name alone, and its runs had one target.
fn complete_identity(test: &mut TestResult, run: &Run) {
    if test.id.target.is_empty() {
        test.id.target = run.listed(|part| part.facts.name.clone());
        test.id.arch = test.deciding_arch();
    }
}

/// Version 0.1 kept its options only in the command that reruns a test, and its choice of tests
/// only as their names.
fn complete_options(run: &mut Run) {
    if run.options != OptionWords::default() {
        return;
    }
    let mut words = run.rerun.iter().peekable();
    while let Some(word) = words.next() {
        if let Some((name, value)) = word.strip_prefix("WAVETEST_").and_then(|setting| setting.split_once('=')) {
            run.options.set(&name.to_lowercase().replace('_', "-"), [value.to_string()]);
        } else if let Some(name) = word.strip_prefix("--").filter(|name| !["", "exact"].contains(name)) {
            run.options.set(name, words.next_if(|value| !value.starts_with("--")).cloned());
        }
    }
    if let Some(shard) = run.shard {
        run.options.set("shard", [format!("{}/{}", shard.index, shard.count)]);
    } else {
        let names: Vec<String> = run.planned().map(|test| test.name.to_string()).collect();
        run.options.set("exact", []);
        run.options.set(FILTERS, names);
    }
}

pub fn write(results: &Results, folder: &Path) -> Result<()> {
    files::replace(&folder.join(RESULTS), |file| {
        serde_json::to_writer_pretty(
            &mut *file,
            &Stored { version: Version::CURRENT, results, verdict: RunVerdict::of(results).word() },
        )?;
        file.write_all(b"\n")
    })
}
