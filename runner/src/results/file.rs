//! Reading and writing `results.json` and `journal.jsonl`.

use super::event::Event;
use super::layout::{JOURNAL, RESULTS};
use super::run::Run;
use super::summary::Results;
use super::test::TestResult;
use crate::files::{self, Cannot};
use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::Path;

/// Fields may be added within a version.
const FORMAT: u32 = 1;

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
}

pub fn exist_in(folder: &Path) -> bool {
    [JOURNAL, RESULTS].iter().any(|name| folder.join(name).exists())
}

/// From the journal if there is one, since that is never behind.
pub fn read_folder(folder: &Path) -> Result<Results> {
    let journal = folder.join(JOURNAL);
    if journal.exists() { read_journal(&journal) } else { read(&folder.join(RESULTS)) }
}

pub fn read(path: &Path) -> Result<Results> {
    let text = std::fs::read_to_string(path).cannot("read", path)?;
    let text = text.trim_start_matches('\u{feff}');
    Version::check(text, path)?;
    let mut results: Results = serde_json::from_str(text).cannot("read", path)?;
    results.tests.iter_mut().for_each(|test| complete_identity(test, &results.run));
    Ok(results)
}

fn read_journal(path: &Path) -> Result<Results> {
    let bytes = std::fs::read(path).cannot("read", path)?;
    let text = String::from_utf8_lossy(&bytes);
    // A last line with no end was cut off by a kill or a full disk.
    let mut lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    Version::check(lines.next().unwrap_or_default(), path)?;
    let mut results = Results::default();
    for (number, line) in (2..).zip(lines) {
        let damaged = |cause| anyhow!("{}:{number} is damaged: {cause}", path.display());
        let mut event = serde_json::from_str(line).map_err(damaged)?;
        if let Event::Finished(test) = &mut event {
            complete_identity(test, &results.run);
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

pub fn write(results: &Results, folder: &Path) -> Result<()> {
    files::replace(&folder.join(RESULTS), |file| {
        serde_json::to_writer_pretty(&mut *file, &Stored { version: Version::CURRENT, results })?;
        file.write_all(b"\n")
    })
}
